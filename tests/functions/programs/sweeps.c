#include "tests/functions/programs/sweeps.h"

#include "tests/functions/programs/near_ties.h"
#include "tests/support/random.h"

#include <math.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* Multiplying by an odd number only shuffles the words, so a sample has no input twice. */
static uint32_t word_at(const Sweep *sweep, int64_t number, int bits) {
    return (uint32_t)number * (sweep->count == INT64_C(1) << bits ? 1 : 0x9e3779b1U);
}

static void fill_words(const Sweep *sweep, int64_t first, int count, uint32_t *x, uint32_t *y) {
    const uint32_t step = word_at(sweep, 1, sweep->type->dlpack.bits);
    const uint32_t exponent = encoded(sweep->type, sweep->exponent);
    for (int i = 0; i < count; i++)
        x[i] = ((uint32_t)first + (uint32_t)i) * step;
    for (int i = 0; exponent && i < count; i++)
        y[i] = exponent;
}

static void fill_near_ties(const Sweep *sweep, int64_t first, int count, uint32_t *x, uint32_t *y) {
    const KnownTies known = known_near_ties(sweep->function);
    const int64_t inputs = sweep->function->exact ? 1 : 2;
    for (int64_t i = 0; i < count; i++) {
        x[i] = known.words[(first + i) * inputs];
        y[i] = known.words[(first + i + 1) * inputs - 1];
    }
}

/* ---- pow ---- */

static void fill_halves(const Sweep *sweep, int64_t first, int count, uint32_t *x, uint32_t *y) {
    for (int i = 0; i < count; i++) {
        uint32_t word = word_at(sweep, first + i, 32);
        x[i] = word & 0xffff;
        y[i] = word >> 16;
    }
}

/* With either sign, and a neighbour on each side. The large ones are where the types run out of
 * fractions and of odd numbers. */
static const double specials[] = {0,      0x1p-149, 0x1p-133, 0x1p-126, 0x1p-24,  0x1p-14, 0.25,
                                  0.5,    1,        1.5,      2,        3,        15,      16,
                                  0x1p7,  0x1p8,    0x1p10,   0x1p11,   0x1p22,   0x1p23,  0x1p24,
                                  0x1p31, 0x1p40,   0x1p52,   0x1p127,  INFINITY, NAN};
enum { SPECIAL_COUNT = 6 * COUNT_OF(specials) };

static uint32_t special(const Type *type, int64_t number) {
    uint32_t bits = encoded(type, number % 2 ? -specials[number / 6] : specials[number / 6]);
    return (bits + (uint32_t)(number % 3) - 1) & UINT32_MAX >> (32 - type->dlpack.bits);
}

static void fill_specials(const Sweep *sweep, int64_t first, int count, uint32_t *x, uint32_t *y) {
    for (int i = 0; i < count; i++) {
        x[i] = special(sweep->type, (first + i) % SPECIAL_COUNT);
        y[i] = special(sweep->type, (first + i) / SPECIAL_COUNT);
    }
}

static double uniform(Random *random, double low, double high) {
    return low + (high - low) * (double)(random_bits(random) >> 11) * 0x1p-53;
}

/* From a little below the type's range to a little above it. */
static double any_logarithm(const Type *type, Random *random) {
    return uniform(random, -type->bias - type->precision - 1, type->bias + 2);
}

/* x = r^(2^roots) and y = times / 2^roots, where r is an odd number times a power of two. Its power
 * has about as many bits as a tie, or fewer. With 1 for that number, `times` may be anything. */
static void fill_exact(const Sweep *sweep, int64_t first, int count, uint32_t *x, uint32_t *y) {
    const Type *type = sweep->type;
    Random random = {(uint64_t)first};
    for (int i = 0; i < count; i++) {
        int roots = random_one_in(&random, 2) ? 0 : (int)random_below(&random, 4);
        int times = 1 + (int)random_below(&random, random_one_in(&random, 2) ? 4 : 16);
        double bits = type->precision + 1 - uniform(&random, 0, random_one_in(&random, 4) ? 20 : 1);
        int64_t odd = (int64_t)exp2(fmin(bits / times, (double)type->precision / (1 << roots))) | 1;
        if (random_one_in(&random, 16)) {
            odd = 1;
            times = (int)random_below(&random, 301) - 150;
        }
        double scale = any_logarithm(type, &random) / (times ? times : 1) - log2((double)odd);
        double base = ldexp((double)odd, (int)lrint(scale));
        for (int root = 0; root < roots; root++)
            base *= base;
        x[i] = encoded(type, roots == 0 && random_one_in(&random, 2) ? -base : base);
        y[i] = encoded(type, (double)times / (1 << roots));
    }
}

/* It draws the base and the result's logarithm, so nearly every result is finite and not 1. */
static void fill_random(const Sweep *sweep, int64_t first, int count, uint32_t *x, uint32_t *y) {
    const Type *type = sweep->type;
    Random random = {(uint64_t)first};
    for (int i = 0; i < count; i++) {
        int64_t way = random_below(&random, 4);
        double base = way == 0   ? exp2(any_logarithm(type, &random))
                      : way == 1 ? 1 + uniform(&random, -1, 1) * exp2(uniform(&random, -22, 0))
                                 : exp2(uniform(&random, -4, 4));
        x[i] = encoded(type, base);
        double logarithm =
            random_one_in(&random, 2) ? any_logarithm(type, &random) : uniform(&random, -8, 8);
        double exponent = logarithm / log2(decoded(type, x[i]));
        if (fabs(exponent) > 2 && random_one_in(&random, 4)) {
            exponent = rint(exponent);
            x[i] = encoded(type, -base);
        }
        y[i] = encoded(type, exponent);
    }
}

/* ---- The list ---- */

static int list_powers(Sweep sweep, bool quick, Sweep *sweeps) {
    static const struct {
        const char *name;
        double exponent;
    } plain[] = {{"to the 2", 2}, {"to the 3", 3}, {"to the 0.5", 0.5}, {"to the -1", -1}};
    const bool is_narrow = sweep.type->dlpack.bits == 16;
    const int64_t every = INT64_C(1) << 32, sample = quick ? BATCH : 1 << 24;
    int count = 0;
#define ADD(...) sweeps[count++] = (Sweep){sweep.function, sweep.type, __VA_ARGS__}
    ADD("special pairs", (int64_t)SPECIAL_COUNT * SPECIAL_COUNT, fill_specials, 0);
    ADD("exact powers", quick ? BATCH / 2 : 1 << 22, fill_exact, 0);
    if (is_narrow)
        ADD("pairs", quick ? sample : every, fill_halves, 0);
    else
        ADD("random pairs", quick ? 4 * sample : 100000000, fill_random, 0);
    /* Only the cube takes more than one IEEE operation. */
    for (int i = 0; i < COUNT_OF(plain); i++)
        ADD(plain[i].name,
            is_narrow                          ? BATCH
            : plain[i].exponent == 3 && !quick ? every
                                               : sample,
            fill_words, plain[i].exponent);
#undef ADD
    return count;
}

int list_sweeps(const TrueFunction *function, bool quick, Sweep sweeps[MAX_SWEEPS]) {
    int count = 0;
    for (const Type *type = types; type < types + TYPE_COUNT; type++) {
        Sweep sweep = {function, type, "inputs", INT64_C(1) << type->dlpack.bits, fill_words, 0};
        sweep.count = quick ? BATCH : sweep.count;
        if (function->exact)
            sweeps[count++] = sweep;
        else
            count += list_powers(sweep, quick, sweeps + count);
    }
    int64_t known = known_near_ties(function).count / (function->exact ? 1 : 2);
    sweeps[count++] = (Sweep){function, &types[FLOAT32], "near ties", known, fill_near_ties, 0};
    return count;
}
