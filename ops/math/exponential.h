/* e^x, at each of the precisions that the functions need. Rounding is to nearest.
 *
 * All but a GPU's estimate take out the power of two nearest to the result. What is left is between
 * 0.7 and 1.42, and a polynomial gives it. Kept as its excess over 1, it suits e^x - 1 too. */
#ifndef SAMEBITS_OPS_MATH_EXPONENTIAL_H
#define SAMEBITS_OPS_MATH_EXPONENTIAL_H

#include "ops/math/arguments.h"
#include "ops/math/pair.h"
#include "ops/math/polynomial.h"

/* x * factor = whole + fraction, where `power` is 2^whole and |fraction| is at most 1/2. */
typedef struct Octaves {
    Real whole, power, fraction;
} Octaves;

/* For a product up to 1000 in magnitude. */
INLINE Octaves octaves_of(Real x, double factor) {
    Real shifted = real_fma(x, real_of(factor), real_of(INTEGER_SHIFTER));
    Real whole = shifted - real_of(INTEGER_SHIFTER);
    return (Octaves){whole, power_of_two(bits_of(shifted)),
                     real_fma(x, real_of(factor), negate(whole))};
}

/* Beyond these, e^x rounds to 0 or to infinity in every type. */
#define LEAST_EXP_ARGUMENT (-110)
#define MOST_EXP_ARGUMENT 90

/* As real_exp, for x between those, or NaN. */
INLINE Real real_exp_within(Real x) {
    Octaves o = octaves_of(x, LOG2_E);
    return o.power * real_polynomial_in_halves(TERMS(real_exp2), o.fraction);
}

/* For an x that is a float32. It rounds to float32 or a 16-bit type as e^x does. Its error is up to
 * 2^-48, and a few results are closer than that to a tie, but all on the right side: after any
 * change, try every input. */
INLINE Real real_exp(Real x) {
    return real_exp_within(real_between(x, LEAST_EXP_ARGUMENT, MOST_EXP_ARGUMENT));
}

/* power * (1 + excess) */
typedef struct RealExponential {
    Real power, excess;
} RealExponential;

/* 2^(x * factor), up to 2^200. The excess is within 2^-42. */
INLINE RealExponential real_exponential(Real x, double factor) {
    Octaves o = octaves_of(x, factor);
    return (RealExponential){o.power,
                             o.fraction * real_polynomial(TERMS(real_exp2_slope), o.fraction)};
}

/* The exponential plus a small integer. The form of the last term keeps the sign of e^-0 - 1. */
INLINE Real exponential_plus(RealExponential e, double addend) {
    return real_fma(e.power, e.excess, negate(real_of(-addend) - e.power));
}

/* e^x + addend within 2^-78, for an x up to 200 in magnitude that has at most 48 bits. Then the
 * head of what is left of x is exact. */
INLINE Pair pair_exp_plus(Real x, double addend) {
    Octaves o = octaves_of(x, LOG2_E);
    Pair rest = {real_fma(o.whole, real_of(-LN2), x), o.whole * real_of(-LN2_TAIL)};
    Pair excess = pair_multiply(rest, pair_polynomial(TERMS(pair_exp_slope), rest));
    return pair_add(pair_multiply(excess, pair_of(o.power)),
                    pair_add(pair_of(o.power), pair_of(real_of(addend))));
}

typedef struct SingleExponential {
    Single power, excess;
} SingleExponential;

/* e^x * 2^shift = power * (1 + excess), for a power up to 2^127. That of 2^-127 is 0. */
INLINE SingleExponential single_exponential(Single x, int shift) {
    Single shifter = single_of(0x1.8p23f + (float)(127 + shift));
    Single shifted = single_fma(x, single_of(SINGLE_LOG2_E), shifter);
    Single rest = single_fma(shifted - shifter, single_of(-SINGLE_LN2), x);
    return (SingleExponential){single_with_bits(single_bits(shifted) << 23),
                               rest * single_polynomial(TERMS(single_exp_slope), rest)};
}

/* e^x * 2^shift, in the same range. The error is within 2^-22 + 2^-24, and 2^-28 |x| more. */
INLINE Single single_scaled_exp(Single x, int shift) {
#ifdef HAS_SINGLE_EXP2_AND_LOG2
    /* The rest is what rounding the exponent has lost. It is so small that e^rest is 1 + rest. The
     * shift is added apart from the product, or taking it away again would not be exact. */
    Single exponent = shift ? x * SINGLE_LOG2_E + (float)shift : x * SINGLE_LOG2_E;
    Single rest = single_fma(exponent - (float)shift, -SINGLE_LN2, x);
    Single power = single_exp2(exponent);
    return single_fma(power, rest, power);
#else
    SingleExponential e = single_exponential(x, shift);
    return single_fma(e.power, e.excess, e.power);
#endif
}

#endif
