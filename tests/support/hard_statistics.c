#include "tests/support/hard_statistics.h"

#include <math.h>
#include <stdlib.h>

__extension__ typedef unsigned __int128 Square;

/* One slice of both inputs, which are written a place at a time. */
typedef struct Slice {
    TestTensor inputs[2];
    Reduction slicing;
    int64_t number, length, written;
    int64_t *positions;
    int precision; /* of the ties */
    Random *own;   /* for x1 */
    Random common; /* for x2: it starts afresh in each slice */
} Slice;

/* What does not fit in the slice is dropped. An integer type gets 0 for a NaN. */
static void put(Slice *slice, long double x1, long double x2) {
    if (slice->written == slice->length)
        return;
    int64_t index =
        reduction_input_index(&slice->slicing, slice->number, slice->positions[slice->written++]);
    const long double values[] = {x1, x2};
    for (int i = 0; i < 2; i++) {
        const ElementType *type = slice->inputs[i].type;
        bool fits = type_is_float(type) || fabsl(values[i]) < 0x1p62;
        test_tensor_set(&slice->inputs[i], index, element_bits(type, fits ? values[i] : 0));
    }
}

static bool is_full(const Slice *slice) { return slice->written == slice->length; }

/* Bell-shaped, and for an integer type wide enough to survive rounding. */
static long double bell(const Slice *slice, int input, Random *random) {
    long double sum = 0;
    for (int i = 0; i < 4; i++)
        sum += ldexpl((long double)(int64_t)random_bits(random), -63);
    return type_is_float(slice->inputs[input].type) ? sum : 30 * sum;
}

static long double any_x1(Slice *slice) { return bell(slice, 0, slice->own); }
static long double any_x2(Slice *slice) { return bell(slice, 1, &slice->common); }

static long double near_mean(const Slice *slice, int input, Random *random) {
    const ElementType *type = slice->inputs[input].type;
    int bits = type_is_float(type) ? type->fraction_bits : (int)fmin(8 * type->bytes - 2, 50);
    return ldexpl(1, bits) + (long double)random_below(random, 8);
}

static void put_plain(Slice *slice, StatisticKind kind) {
    long double x1 = any_x1(slice), x2 = any_x2(slice);
    while (!is_full(slice)) {
        x1 = kind == STATISTICS_CONSTANT_X1 ? x1 : any_x1(slice);
        x2 = kind == STATISTICS_CONSTANT_X2 ? x2 : any_x2(slice);
        if (kind == STATISTICS_SAME)
            x1 = slice->number % 2 ? -x2 : x2;
        if (kind == STATISTICS_LARGE_MEANS) {
            x1 = near_mean(slice, 0, slice->own);
            x2 = near_mean(slice, 1, &slice->common);
        }
        if (kind == STATISTICS_GAPS) {
            x1 = random_one_in(slice->own, 5) ? NAN : x1;
            x2 = random_one_in(&slice->common, 5) ? NAN : x2;
        }
        put(slice, x1, x2);
    }
}

/* Fills the rest with twos that add nothing to x2 or to the products. Their sizes are far enough
 * apart that sums and differences round, and near enough that an interval is often of use. */
static void put_cancelling(Slice *slice) {
    int spread = 1 + (int)random_below(&slice->common, 50);
    while (slice->written + 1 < slice->length) {
        long double x1 = ldexpl(any_x1(slice), -(int)random_below(slice->own, spread));
        long double x2 = ldexpl(any_x2(slice), -(int)random_below(&slice->common, spread));
        put(slice, x1, x2);
        put(slice, x1, -x2);
    }
    put(slice, 0, 0);
}

/* Changes the products, and not the sum of x2. */
static void put_nudge(Slice *slice) {
    int depth = slice->precision + (int)random_below(slice->own, 90);
    long double x1 = ldexpl(random_one_in(slice->own, 2) ? 1 : -1, -depth);
    put(slice, random_one_in(slice->own, 4) ? 0 : x1, 0.5);
    put(slice, 0, -0.5);
}

/* A whole number with all the bits of an output. */
static uint64_t full_digits(const Slice *slice, Random *random) {
    return (random_bits(random) | UINT64_C(1) << 63) >> (64 - slice->precision);
}

/* Two neighbouring outputs each get that weight, so their sum needs one bit too many. */
static void put_neighbours(Slice *slice, long double weight) {
    uint64_t low = full_digits(slice, slice->own);
    put(slice, ldexpl((long double)low, -slice->precision), weight);
    put(slice, ldexpl((long double)(low + 1), -slice->precision), weight);
}

static void put_both_signs(Slice *slice, long double x1, uint64_t x2) {
    put(slice, x1, ldexpl((long double)x2, -slice->precision));
    put(slice, -x1, -ldexpl((long double)x2, -slice->precision));
}

/* Both means are 0, and both sums of squares are 8. So the correlation is a quarter of the sum of
 * two neighbouring outputs in x2. The other elements of x2 only fill up its squares. */
static void put_correlation_tie(Slice *slice) {
    uint64_t low = full_digits(slice, &slice->common);
    Square missing =
        ((Square)4 << 2 * slice->precision) - (Square)low * low - (Square)(low + 1) * (low + 1);
    long double sign = random_one_in(slice->own, 2) ? 1 : -1;
    put_both_signs(slice, sign, low);
    put_both_signs(slice, sign, low + 1);
    put_both_signs(slice, 1, 0);
    put_both_signs(slice, 1, 0);
    for (bool is_first = true; missing > 0; is_first = false) {
        uint64_t root = (uint64_t)sqrtl((long double)missing);
        root -= (Square)root * root > missing;
        root -= root >> slice->precision ? root % 2 : 0;
        int depth = slice->precision + (int)random_below(slice->own, 90);
        bool nudges = is_first && !random_one_in(slice->own, 4);
        put_both_signs(slice, nudges ? ldexpl(1, -depth) : 0, root);
        missing -= (Square)root * root;
    }
    while (!is_full(slice))
        put(slice, 0, 0);
}

static void put_slice(Slice *slice, StatisticKind kind) {
    long double length = (long double)slice->length;
    switch (kind) {
    case STATISTICS_UNCORRELATED:
        put_cancelling(slice);
        break;
    case STATISTICS_AVERAGE_TIE:
        put_neighbours(slice, random_one_in(&slice->common, 4) ? -3 : 3);
        put_nudge(slice);
        put_cancelling(slice);
        break;
    case STATISTICS_COVARIANCE_TIE:
        put_neighbours(slice, length);
        put(slice, 0, -2 * length); /* so that x2 has a mean of 0 */
        put_nudge(slice);
        put_cancelling(slice);
        break;
    case STATISTICS_CORRELATION_TIE:
        put_correlation_tie(slice);
        break;
    default:
        put_plain(slice, kind);
    }
}

void fill_statistics(const Reduction *reduction, const ElementType *output, StatisticKind kind,
                     Random *random) {
    Slice slice = {.length = reduction_slice_length(reduction),
                   .precision = output->fraction_bits + 1,
                   .own = random};
    for (int which = 0; which < 2; which++)
        reduction_broadcast_input(reduction, which, &slice.inputs[which]);
    int64_t count = shape_count(&slice.inputs[0].shape);
    if (count == 0)
        return;
    slice.slicing = (Reduction){.input = &slice.inputs[0], .axes = reduction->axes};
    slice.positions = random_order(random, slice.length);
    const Random common = {random_bits(random)};
    for (; slice.number < count / slice.length; slice.number++) {
        slice.written = 0;
        slice.common = common;
        put_slice(&slice, kind);
    }
    free(slice.positions);
}
