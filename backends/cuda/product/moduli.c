#include "backends/cuda/product/moduli.h"

#include "runtime/numbers/number.h"

#include <float.h>
#include <math.h>

/* The largest numbers that have no common factor, and whose residues fit in a byte. */
static const uint32_t values[MAX_MODULI] = {256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223};

enum {
    SPARE_BITS = 19, /* of a line's norm, beyond an element's own: few elements then lose any */
    WIDER_OUTPUT_BITS = 6, /* further ones, where the output would notice each such loss */
    LEAST_PRECISION = 11,  /* with less, real activations have too many strays */
    NARROW_BITS = 31,      /* of an integer's magnitude in four bytes */
    WIDE_BITS = 47,        /* in six */
    LOW_BITS = 40          /* of the low half of a constant */
};

/* The norm of a scaled line of that factor has at least this many bits. */
static int norm_bits(const Product *product, int factor) {
    int precision = input_format(&product->rule, factor)->precision;
    if (product->rule.output.precision > precision)
        precision += WIDER_OUTPUT_BITS;
    return (int)smaller(larger(precision, LEAST_PRECISION), FLT_MANT_DIG) + SPARE_BITS;
}

static Bits128 product_of_first(int count) {
    Bits128 all = 1;
    for (int i = 0; i < count; i++)
        all *= values[i];
    return all;
}

int moduli_count(const Product *product) {
    Bits128 range = (Bits128)2 << (norm_bits(product, 0) + norm_bits(product, 1));
    int count = 1;
    while (product_of_first(count) < range)
        count++;
    return count;
}

static void split_exactly(Bits128 number, double *high, double *low) {
    *high = ldexp((double)(uint64_t)(number >> LOW_BITS), LOW_BITS);
    *low = (double)(uint64_t)(number % ((Bits128)1 << LOW_BITS));
}

static uint32_t inverse_of(uint32_t residue, uint32_t modulus) {
    uint32_t inverse = 1;
    for (uint32_t multiple = residue; multiple != 1; inverse++)
        multiple += multiple + residue < modulus ? residue : residue - modulus;
    return inverse;
}

static Modulus describe_modulus(uint32_t value, Bits128 others, const bool is_wide[2]) {
    Modulus modulus = {.value = value,
                       .small_reciprocal = (uint32_t)divide_up(INT64_C(1) << 32, value),
                       .large_reciprocal = (uint32_t)divide_up(INT64_C(1) << 39, value)};
    split_exactly(others, &modulus.high, &modulus.low);
    for (int factor = 0; factor < 2; factor++) {
        uint32_t weight = factor ? 1 : inverse_of((uint32_t)(others % value), value);
        uint64_t offset = (uint64_t)weight << (is_wide[factor] ? WIDE_BITS : NARROW_BITS);
        modulus.start[factor] = value - (uint32_t)(offset % value);
        for (int byte = 0; byte < (WIDE_BITS + 1) / 8; byte++, weight = weight * 256 % value)
            modulus.byte_weights[factor][byte / 4] |= weight << byte % 4 * 8;
    }
    return modulus;
}

void moduli_choose(const Product *product, Moduli *moduli) {
    moduli->count = moduli_count(product);
    Bits128 all = product_of_first(moduli->count);
    split_exactly(all, &moduli->high, &moduli->low);
    moduli->reciprocal = 1 / (double)all;

    /* The factors share what room the last modulus leaves, less a margin for the quotient that
     * rebuilding estimates. Rounding to integers can add half to each element of a line. */
    int bits[2] = {norm_bits(product, 0), norm_bits(product, 1)};
    double room = sqrt(ldexp((double)all, -1 - bits[0] - bits[1])) * (1 - 0x1p-20);
    for (int factor = 0; factor < 2; factor++) {
        moduli->is_wide[factor] = bits[factor] > NARROW_BITS;
        double most = ldexp(1, moduli->is_wide[factor] ? WIDE_BITS : NARROW_BITS) - 1;
        moduli->limit[factor] =
            fmin(ldexp(room, bits[factor]), most) - sqrt((double)product->inner.extent) / 2;
    }
    for (int i = 0; i < moduli->count; i++)
        moduli->list[i] = describe_modulus(values[i], all / values[i], moduli->is_wide);
}
