#include "tests/support/hard_products.h"

#include <math.h>
#include <stdlib.h>

/* Both inputs, broadcast. Every slice has the same pattern at the same shuffled positions. */
typedef struct Factors {
    TestTensor inputs[2];
    Reduction slicing;
    int64_t slice_count, length;
    int64_t *positions;
    Random *random;
} Factors;

static int64_t index_of(const Factors *factors, int64_t slice, int64_t place) {
    return reduction_input_index(&factors->slicing, slice, factors->positions[place]);
}

static long double get(const Factors *factors, int which, int64_t slice, int64_t place) {
    return test_tensor_value(&factors->inputs[which], index_of(factors, slice, place));
}

/* What does not fit in the slice is dropped. */
static void set(Factors *factors, int which, int64_t slice, int64_t place, long double value) {
    TestTensor *input = &factors->inputs[which];
    if (place < factors->length)
        test_tensor_set(input, index_of(factors, slice, place), element_bits(input->type, value));
}

static void fill(Factors *factors, int which, DataKind kind) {
    fill_slices(&factors->inputs[which], factors->slicing.axes, kind, factors->random);
}

static void fill_both(Factors *factors, DataKind kind) {
    fill(factors, 0, kind);
    fill(factors, 1, kind);
}

static DataKind any_kind(Factors *factors) {
    return (DataKind)random_below(factors->random, DATA_KIND_COUNT);
}

static bool has_sign(const ElementType *type) {
    return type_is_float(type) || type->dlpack.code == kDLInt;
}

/* The type holds the powers of two from the first to the second. */
static int lowest_power(const ElementType *type) {
    return type_is_float(type) ? type_lowest_exponent(type) : 0;
}

static int highest_power(const ElementType *type) {
    if (type_is_float(type))
        return type_exponent_bias(type);
    return type->dlpack.code == kDLBool ? 0 : 8 * type->bytes - 1 - has_sign(type);
}

static int random_between(int low, int high, Random *random) {
    return low + (int)random_below(random, high - low + 1);
}

/* Two powers of two, one for each input, whose product is 2^power; or zeros if there are none. */
static void split_power(Factors *factors, int power, long double parts[2]) {
    const ElementType *a = factors->inputs[0].type, *b = factors->inputs[1].type;
    int low = (int)fmax(lowest_power(a), power - highest_power(b));
    int high = (int)fmin(highest_power(a), power - lowest_power(b));
    int first = random_between(low, high, factors->random);
    parts[0] = low <= high ? ldexpl(1, first) : 0;
    parts[1] = low <= high ? ldexpl(1, power - first) : 0;
}

static void put_power(Factors *factors, int64_t place, int power) {
    long double parts[2];
    split_power(factors, power, parts);
    for (int64_t slice = 0; slice < factors->slice_count; slice++)
        for (int which = 0; which < 2; which++) {
            bool flips = has_sign(factors->inputs[which].type) && random_one_in(factors->random, 4);
            set(factors, which, slice, place, flips ? -parts[which] : parts[which]);
        }
}

/* From `first` on, the products of each two places cancel. */
static void put_cancelling(Factors *factors, int64_t first) {
    const DataKind kinds[] = {DATA_FULL_RANGE, DATA_NORMAL, DATA_ZEROS, DATA_SPREAD, DATA_HUGE};
    fill_both(factors, kinds[random_below(factors->random, COUNT_OF(kinds))]);
    int negated = !has_sign(factors->inputs[0].type);
    bool can_negate = has_sign(factors->inputs[negated].type);
    for (int64_t slice = 0; slice < factors->slice_count; slice++)
        for (int64_t place = first; place < factors->length; place += 2) {
            if (!can_negate || place + 1 == factors->length)
                set(factors, negated, slice, place, 0);
            set(factors, negated, slice, place + 1, -get(factors, negated, slice, place));
            set(factors, !negated, slice, place + 1, get(factors, !negated, slice, place));
        }
}

static void put_tie(Factors *factors, const ElementType *output, bool is_nudged) {
    const ElementType *a = factors->inputs[0].type, *b = factors->inputs[1].type;
    int lowest = lowest_power(a) + lowest_power(b), highest = highest_power(a) + highest_power(b);
    int low = (int)fmax(lowest + output->fraction_bits + 2, lowest_power(output));
    int high = (int)fmin(highest, highest_power(output));
    int top = random_one_in(factors->random, 4) ? low : random_between(low, high, factors->random);
    int last_place = (int)fmax(top - output->fraction_bits, lowest_power(output));
    put_cancelling(factors, 3 + is_nudged);
    put_power(factors, 0, top);
    put_power(factors, 1, last_place - 1);
    put_power(factors, 2, last_place + random_one_in(factors->random, 2)); /* odd, or even */
    if (is_nudged)
        put_power(factors, 3, lowest);
}

static void put_range_ends(Factors *factors, const ElementType *output) {
    const ElementType *type = random_one_in(factors->random, 3) ? type_named("float64") : output;
    const int ends[] = {lowest_power(type), lowest_power(type) + type->fraction_bits,
                        lowest_power(type) + 2 * type->fraction_bits, highest_power(type)};
    long double scales[2];
    int power = ends[random_below(factors->random, COUNT_OF(ends))];
    split_power(factors, power + random_between(-4, 2, factors->random), scales);
    for (int which = 0; which < 2; which++) {
        TestTensor *input = &factors->inputs[which];
        TestTensor *normal = test_tensor(input->type, input->shape);
        fill_slices(normal, ALL_AXES, DATA_NORMAL, factors->random);
        long double scale = type_is_float(input->type) && scales[which] > 0 ? scales[which] : 1;
        for (int64_t i = 0, count = shape_count(&input->shape); i < count; i++)
            test_tensor_set(input, i,
                            element_bits(input->type, test_tensor_value(normal, i) * scale));
        test_tensor_free(normal);
    }
}

static void put_residues(Factors *factors) {
    fill_both(factors, DATA_NORMAL);
    int negated = !type_is_float(factors->inputs[0].type);
    for (int64_t slice = 0; slice < factors->slice_count; slice++)
        for (int64_t place = 0; place + 1 < factors->length; place += 2) {
            long double product = get(factors, 0, slice, place) * get(factors, 1, slice, place);
            set(factors, negated, slice, place + 1, isfinite(product) ? -fmodl(product, 64) : 0);
            set(factors, !negated, slice, place + 1, 1);
        }
}

static void put_edges(Factors *factors) {
    const long double edges[] = {0, -0.0, INFINITY, -INFINITY, 1};
    fill_both(factors, DATA_NORMAL);
    for (int64_t slice = 0; slice < factors->slice_count; slice++)
        for (int i = 0; i < 4; i++) {
            long double edge = edges[random_below(factors->random, COUNT_OF(edges))];
            if (isfinite(edge) || type_is_float(factors->inputs[i % 2].type))
                set(factors, i % 2, slice, i / 2, edge);
        }
}

static void put_hard_sum(Factors *factors) {
    int ones = random_one_in(factors->random, 2);
    fill(factors, !ones, any_kind(factors));
    for (int64_t slice = 0; slice < factors->slice_count; slice++)
        for (int64_t place = 0; place < factors->length; place++)
            set(factors, ones, slice, place, 1);
}

static void put_pattern(Factors *factors, const ElementType *output, ProductKind kind) {
    switch (kind) {
    case PRODUCTS_UNRELATED:
        fill(factors, 0, any_kind(factors));
        fill(factors, 1, any_kind(factors));
        break;
    case PRODUCTS_HARD_SUM:
        put_hard_sum(factors);
        break;
    case PRODUCTS_EDGES:
        put_edges(factors);
        break;
    case PRODUCTS_RANGE_ENDS:
        put_range_ends(factors, output);
        break;
    case PRODUCTS_RESIDUES:
        put_residues(factors);
        break;
    case PRODUCTS_TIE:
    case PRODUCTS_NEAR_TIE:
        put_tie(factors, output, kind == PRODUCTS_NEAR_TIE);
        break;
    default:
        fill_both(factors, DATA_NORMAL);
    }
}

void fill_products(const Reduction *reduction, const ElementType *output, ProductKind kind,
                   Random *random) {
    Factors factors = {.length = reduction_slice_length(reduction), .random = random};
    for (int which = 0; which < 2; which++)
        reduction_broadcast_input(reduction, which, &factors.inputs[which]);
    if (shape_count(&factors.inputs[0].shape) == 0)
        return;
    factors.slicing = (Reduction){.input = &factors.inputs[0], .axes = reduction->axes};
    factors.slice_count = shape_count(&factors.inputs[0].shape) / factors.length;
    factors.positions = random_order(random, factors.length);
    put_pattern(&factors, output, kind);
    free(factors.positions);
}
