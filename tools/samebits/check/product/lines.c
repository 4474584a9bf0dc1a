/* The values in the lines of a product's factors, and in its bias. */
#include "product.h"

#include <math.h>

const char *line_data_name(LineData data) {
    static const char *const names[] = {[LINES_NORMAL] = "normal",
                                        [LINES_TIES] = "tied and nearly tied",
                                        [LINES_CANCELLING] = "cancelling",
                                        [LINES_WHOLE_NUMBERS] = "whole-number",
                                        [LINES_SPARSE] = "sparse",
                                        [LINES_ONE_HOT] = "one-hot",
                                        [LINES_IDENTITY] = "identity",
                                        [LINES_TRIANGULAR] = "triangular",
                                        [LINES_OUTLIERS] = "outlier",
                                        [LINES_ZEROS] = "zero-line",
                                        [LINES_CONSTANT] = "constant-line",
                                        [LINES_PARALLEL] = "parallel-line",
                                        [LINES_SUBNORMALS] = "subnormal",
                                        [LINES_OVERFLOW] = "overflowing",
                                        [LINES_ANY_SCALE] = "any-scale",
                                        [LINES_ANY_BITS] = "any-bits",
                                        [LINES_NONFINITE] = "NaN and infinite",
                                        [LINES_ZERO_TIMES_INFINITY] = "zero times infinite",
                                        [LINES_MIXED] = "mixed",
                                        [LINES_RARELY_HARD] = "rarely hard"};
    return names[data];
}

/* One line to fill, and what it must agree on with the other factor's. */
typedef struct Line {
    uint64_t *elements; /* they start as zeros */
    int64_t length;
    const Encoding *type, *output;
    int factor;
    bool is_special; /* where only one factor is special, such as an identity, it is this one */
    int64_t index, count; /* in the pool */
    Random *random;
    Random shared; /* the same for all lines of both factors */
} Line;

static int exponent_limit(const Encoding *type) {
    return type->least_exponent + encoding_greatest_shift(type) + type->fraction_bits - 1;
}

static double random_sign(Random *random) { return random_one_in(random, 2) ? -1 : 1; }

static double random_fraction(Random *random) {
    return (double)(random_bits(random) >> 11) * 0x1p-53;
}

/* A bell curve whose deviation is about 1, with all 53 bits in use. */
static double random_normal(Random *random) {
    const double sum = random_fraction(random) + random_fraction(random) + random_fraction(random);
    return (sum - 1.5) * 2.0123456789;
}

static int random_between(Random *random, int least, int most) {
    return least + (int)random_below(random, most - least + 1);
}

static uint64_t random_nonfinite(const Encoding *type, Random *random) {
    const uint64_t sign = random_one_in(random, 2) ? type->sign : 0;
    return sign | (random_one_in(random, 3) ? type->nan | 1 : type->highest);
}

static int64_t any_position(const Line *line) { return random_below(line->random, line->length); }

static void put(const Line *line, int64_t position, double value) {
    line->elements[position] = encoding_from_double(line->type, value);
}

static void fill_normal(const Line *line, int exponent) {
    const double scale = ldexp(1, exponent);
    for (int64_t i = 0; i < line->length; i++)
        put(line, i, random_normal(line->random) * scale);
}

static void fill_ordinary(const Line *line) {
    fill_normal(line, random_between(line->random, -4, 2));
}

static void thin_out(const Line *line, int64_t odds) {
    for (int64_t i = 0; i < line->length; i++)
        if (!random_one_in(line->random, odds))
            line->elements[i] = random_one_in(line->random, 8) ? line->type->sign : 0;
}

/* The products at a position and at its mirror image are x * 2y and 2x * -y. They cancel, but not
 * before the sum's far end, and their factors are not rounded alike. */
static void fill_noise_that_cancels(const Line *line, int exponent) {
    for (int64_t i = 0; i < line->length / 2; i++) {
        put(line, i, ldexp(random_normal(line->random), exponent));
        const double value = (double)encoding_value(line->type, line->elements[i]);
        put(line, i, line->factor ? 2 * value : value);
        put(line, line->length - 1 - i, line->factor ? -value : 2 * value);
    }
}

/* Puts `count` values at positions that all lines share, and clears their mirror images. */
static void put_survivors(const Line *line, const double *values, int64_t count) {
    Random shared = line->shared;
    const int64_t half = (line->length + 1) / 2, first = random_below(&shared, half);
    const int64_t step = half > count ? half / count : 1;
    for (int64_t i = 0; i < count && i < half; i++) {
        const int64_t near = (first + (i * step)) % half, far = line->length - 1 - near;
        line->elements[near] = line->elements[far] = 0;
        put(line, random_one_in(&shared, 2) ? near : far, values[i]);
    }
}

/* Three products survive: a number of the output's type, an odd multiple of half its last place,
 * and either zero or a far smaller term that breaks the tie. */
static void fill_ties(const Line *line) {
    enum { TOP = 7 }; /* an exponent that every type has, and twice which float16 has */
    Random *random = line->random;
    if (!random_one_in(random, 3))
        fill_noise_that_cancels(line, random_between(random, 0, 4));
    const int precision = line->output->fraction_bits + 1;
    const int depth = line->factor ? precision / 2 : precision - (precision / 2);
    const double leading =
        ldexp(floor(ldexp(1 + random_fraction(random), precision - 1)), TOP + 1 - precision);
    int tiny = TOP - depth - random_between(random, 1, random_one_in(random, 4) ? 100 : 24);
    if (tiny < line->type->least_exponent)
        tiny = line->type->least_exponent;
    const double values[] = {random_sign(random) * (line->is_special ? leading : ldexp(1, TOP)),
                             random_sign(random) *
                                 ldexp(random_one_in(random, 2) ? 3 : 1, TOP - depth),
                             random_one_in(random, 4) ? 0 : ldexp(random_sign(random), tiny)};
    put_survivors(line, values, COUNT(values));
}

static void fill_cancelling(const Line *line) {
    fill_noise_that_cancels(line, 0);
    const double rest = ldexp(random_normal(line->random), -random_between(line->random, 0, 40));
    put_survivors(line, &(double){random_one_in(line->random, 4) ? 0 : rest}, 1);
}

static void fill_whole_numbers(const Line *line) {
    const double scale = ldexp(1, random_between(line->random, 0, 9));
    for (int64_t i = 0; i < line->length; i++)
        put(line, i, round(random_normal(line->random) * scale));
}

/* Where the diagonal crosses the line. */
static int64_t diagonal(const Line *line) { return line->index * line->length / line->count; }

/* Both factors are lower triangles, so the results above the diagonal are exactly zero. */
static void fill_triangular(const Line *line) {
    fill_ordinary(line);
    for (int64_t i = 0, edge = diagonal(line); i < line->length; i++)
        if (line->factor ? i < edge : i > edge)
            line->elements[i] = 0;
}

static void fill_outliers(const Line *line) {
    Random shared = line->shared;
    fill_normal(line, -3);
    for (int i = 0; i < 3 && (line->is_special || random_one_in(line->random, 4)); i++)
        put(line, i ? any_position(line) : random_below(&shared, line->length),
            125 * random_normal(line->random));
}

/* These two make each result as large as the norms of its lines allow. */
static void fill_constant(const Line *line) {
    put(line, 0, random_normal(line->random) / 4);
    for (int64_t i = 1; i < line->length; i++)
        line->elements[i] = line->elements[0];
}

static void fill_parallel(const Line *line) {
    Random shared = line->shared;
    const double scale = random_sign(line->random) * (0.25 + random_fraction(line->random));
    for (int64_t i = 0; i < line->length; i++)
        put(line, i, random_normal(&shared) * scale);
}

/* The special factor is subnormal, or else the results are. */
static void fill_subnormals(const Line *line) {
    const int least = line->type->least_exponent;
    if (random_one_in(line->random, 3))
        fill_normal(line, (line->output->least_exponent / 2) + random_between(line->random, -4, 4));
    else if (line->is_special)
        fill_normal(line, least + random_between(line->random, 0, line->type->fraction_bits));
    else
        fill_normal(line, random_between(line->random, -8, 4));
}

/* The results are about as large as the output's type allows, or the products are far larger. */
static void fill_overflowing(const Line *line) {
    const int most = exponent_limit(line->type) - 4;
    const int wanted = (exponent_limit(line->output) / 2) - (ilogb((double)line->length) / 4) +
                       random_between(line->random, -2, 1);
    if (random_one_in(line->random, 3))
        fill_noise_that_cancels(line, most);
    else
        fill_normal(line, wanted < most ? wanted : most);
}

static void fill_any_bits(const Line *line) {
    for (int64_t i = 0; i < line->length; i++) {
        const uint64_t bits = random_bits(line->random) & line->type->mask;
        line->elements[i] = encoding_is_finite(line->type, bits) ? bits : line->type->largest;
    }
}

static void add_nonfinite(const Line *line) {
    if (line->index > 0 && !random_one_in(line->random, 3))
        return;
    const int64_t last = line->length - 1;
    for (int i = random_between(line->random, 1, 2); i > 0; i--)
        line->elements[random_one_in(line->random, 4) ? last : any_position(line)] =
            random_nonfinite(line->type, line->random);
}

static LineData choose_data(LineData data, Random *random) {
    if (data == LINES_RARELY_HARD && !random_one_in(random, 8))
        return LINES_NORMAL;
    return data >= LINES_MIXED ? (LineData)random_below(random, LINES_MIXED) : data;
}

static void fill_line(const Line *line, LineData data) {
    switch (data) {
    case LINES_TIES:
        fill_ties(line);
        break;
    case LINES_CANCELLING:
        fill_cancelling(line);
        break;
    case LINES_WHOLE_NUMBERS:
        fill_whole_numbers(line);
        break;
    case LINES_SPARSE:
        fill_ordinary(line);
        thin_out(line, random_one_in(line->random, 2) ? 10 : 100);
        break;
    case LINES_ONE_HOT:
    case LINES_IDENTITY:
        if (line->is_special)
            put(line, data == LINES_IDENTITY ? diagonal(line) : any_position(line), 1);
        else
            fill_ordinary(line);
        break;
    case LINES_TRIANGULAR:
        fill_triangular(line);
        break;
    case LINES_OUTLIERS:
        fill_outliers(line);
        break;
    case LINES_ZEROS:
        fill_normal(line, random_one_in(line->random, 2) ? 0 : INT16_MIN);
        break;
    case LINES_CONSTANT:
        fill_constant(line);
        break;
    case LINES_PARALLEL:
        fill_parallel(line);
        break;
    case LINES_SUBNORMALS:
        fill_subnormals(line);
        break;
    case LINES_OVERFLOW:
        fill_overflowing(line);
        break;
    case LINES_ANY_SCALE:
        fill_normal(line, random_between(line->random, line->type->least_exponent,
                                         exponent_limit(line->type) - 2));
        break;
    case LINES_ANY_BITS:
        fill_any_bits(line);
        break;
    case LINES_NONFINITE:
    case LINES_ZERO_TIMES_INFINITY:
        fill_ordinary(line);
        if (data == LINES_ZERO_TIMES_INFINITY)
            thin_out(line, 2);
        if (data == LINES_NONFINITE || line->is_special)
            add_nonfinite(line);
        break;
    default:
        fill_ordinary(line);
    }
}

void product_fill_pools(const Problem *problem, const Encoding *output, Pool *pools,
                        Random *random) {
    const bool is_second_special = random_one_in(random, 2);
    Line line = {.length = problem->inner,
                 .output = output,
                 .random = random,
                 .shared = {random_bits(random)}};
    for (line.factor = 0; line.factor < 2 && line.length > 0; line.factor++) {
        line.type = &problem->factors[line.factor].type;
        line.is_special = line.factor == is_second_special;
        line.count = pools[line.factor].count;
        for (line.index = 0; line.index < line.count; line.index++) {
            line.elements = pools[line.factor].elements + (line.index * line.length);
            memset(line.elements, 0, (size_t)line.length * sizeof *line.elements);
            fill_line(&line, choose_data(problem->data, random));
        }
    }
}

/* The tiny one breaks a tie, and the huge one leaves the products to break its own. */
void product_draw_bias_values(const Problem *problem, uint64_t *values, Random *random) {
    const Encoding *type = &problem->bias_type;
    for (int i = 0; i < BIAS_VALUE_COUNT; i++)
        values[i] = encoding_from_double(type, ldexp(random_normal(random), i));
    if (problem->data == LINES_NORMAL)
        return;
    values[0] = type->sign;
    values[1] = (random_bits(random) & type->sign) | 1;
    values[2] = problem->data == LINES_OVERFLOW
                    ? type->largest
                    : encoding_from_double(type, ldexp(random_normal(random), 30));
    for (int i = 3; i < 5 && problem->data >= LINES_NONFINITE; i++)
        values[i] = random_nonfinite(type, random);
}
