/* exp and log from IEEE basic operations, since libm's and CUDA's differ.
 *
 * The bits of logsumexp follow from these, and must not change from release to release. */
#ifndef SAMEBITS_OPS_REDUCTION_EXP_LOG_H
#define SAMEBITS_OPS_REDUCTION_EXP_LOG_H

#include "ops/math/enclosure.h"

#define LOG2_E 0x1.71547652b82fep0
#define LN2_HEAD 0x1.62e42fefa39efp-1
#define LN2_TAIL 0x1.abc9e3b39803fp-56

/* Rounded upwards. A division here would round one way on the CPU and another on CUDA. */
#define INVERSE_FACTORIAL_3 0x1.5555555555556p-3
#define INVERSE_FACTORIAL_4 0x1.5555555555556p-5
#define INVERSE_FACTORIAL_5 0x1.1111111111112p-7
#define INVERSE_FACTORIAL_6 0x1.6c16c16c16c17p-10
#define INVERSE_FACTORIAL_7 0x1.a01a01a01a01bp-13
#define INVERSE_FACTORIAL_8 0x1.a01a01a01a01bp-16
#define INVERSE_FACTORIAL_9 0x1.71de3a556c734p-19
#define INVERSE_FACTORIAL_10 0x1.27e4fb7789f5dp-22
#define INVERSE_FACTORIAL_11 0x1.ae64567f544e4p-26
#define INVERSE_FACTORIAL_12 0x1.1eed8eff8d898p-29
#define INVERSE_FACTORIAL_13 0x1.6124613a86d0ap-33
#define TWO_OVER_3 0x1.5555555555556p-1
#define TWO_OVER_5 0x1.999999999999ap-2
#define TWO_OVER_7 0x1.2492492492493p-2
#define TWO_OVER_9 0x1.c71c71c71c71dp-3
#define TWO_OVER_11 0x1.745d1745d1746p-3
#define TWO_OVER_13 0x1.3b13b13b13b14p-3
#define TWO_OVER_15 0x1.1111111111112p-3
#define TWO_OVER_17 0x1.e1e1e1e1e1e1fp-4
#define TWO_OVER_19 0x1.af286bca1af29p-4
#define TWO_OVER_21 0x1.8618618618619p-4

/* Of a minimax fit to 2^r on (-1, 0], within 2.1e-9 of it. The constant term is 1. */
#define EXP2_COEFFICIENT_1 0x1.62e42c0934e9cp-1
#define EXP2_COEFFICIENT_2 0x1.ebfac0dbd4866p-3
#define EXP2_COEFFICIENT_3 0x1.c6948d5a86a30p-5
#define EXP2_COEFFICIENT_4 0x1.39e3fba956fe2p-7
#define EXP2_COEFFICIENT_5 0x1.4e2ae898e0fe4p-10
#define EXP2_COEFFICIENT_6 0x1.c946cac5c0dbdp-14

/* (head + tail) * 2^exponent. Only the pair build has a tail, a multiple of 2^-80. */
typedef struct Exponential {
    Real head, tail;
    Real exponent; /* a whole number, plus INTEGER_SHIFTER */
} Exponential;

INLINE Real horner(Real sum, Real x, double coefficient) {
    return fma_up(sum, x, real_of(coefficient));
}

#if FOLD_PAIR
INLINE Real exponent_near(Real x) {
    return add_up(fma_up(x, real_of(LOG2_E), real_of(-0.5)), real_of(INTEGER_SHIFTER));
}

/* By Taylor's series, for |x| up to 2^42. */
INLINE Exponential exponential(Real x) {
    Real exponent = exponent_near(x), minus_k = subtract_up(real_of(INTEGER_SHIFTER), exponent);
    Real r = fma_up(minus_k, real_of(LN2_HEAD), x);
    Real series = horner(real_of(INVERSE_FACTORIAL_13), r, INVERSE_FACTORIAL_12);
    series = horner(horner(series, r, INVERSE_FACTORIAL_11), r, INVERSE_FACTORIAL_10);
    series = horner(horner(horner(series, r, INVERSE_FACTORIAL_9), r, INVERSE_FACTORIAL_8), r,
                    INVERSE_FACTORIAL_7);
    series = horner(horner(horner(series, r, INVERSE_FACTORIAL_6), r, INVERSE_FACTORIAL_5), r,
                    INVERSE_FACTORIAL_4);
    series = horner(horner(series, r, INVERSE_FACTORIAL_3), r, 0.5);
    Real linear = add_up(real_of(1), r);
    Real rest = add_up(subtract_up(real_of(1), linear), r);
    rest = fma_up(multiply_up(minus_k, real_of(LN2_TAIL)), linear, rest);
    rest = fma_up(multiply_up(r, r), series, rest);
    Real head = add_up(linear, rest), grid = real_of(INTEGER_SHIFTER * 0x1p-80);
    Real tail = add_up(subtract_up(linear, head), rest);
    return (Exponential){head, subtract_up(add_up(tail, grid), grid), exponent};
}
#else
INLINE Real exponent_near(Real x) { return fma_up(x, real_of(LOG2_E), real_of(INTEGER_SHIFTER)); }

/* 2^(a * b). Only the exact product matters, not how it is split. */
INLINE Exponential power_of_product(Real a, double b) {
    Real exponent = fma_up(a, real_of(b), real_of(INTEGER_SHIFTER));
    Real r = fma_up(a, real_of(b), subtract_up(real_of(INTEGER_SHIFTER), exponent));
    Real sum = horner(real_of(EXP2_COEFFICIENT_6), r, EXP2_COEFFICIENT_5);
    sum = horner(horner(sum, r, EXP2_COEFFICIENT_4), r, EXP2_COEFFICIENT_3);
    sum = horner(horner(sum, r, EXP2_COEFFICIENT_2), r, EXP2_COEFFICIENT_1);
    return (Exponential){horner(sum, r, 1), real_of(0), exponent};
}

/* For |x| up to 2^42. */
INLINE Exponential exponential(Real x) { return power_of_product(x, LOG2_E); }
#endif

/* A term's head, in units of 2^(exponent - INTEGER_SHIFTER). It must be a normal number there. */
INLINE Real head_in(Exponential term, Real exponent) {
    Wide shift = shift_left(bits_of(term.exponent) - bits_of(exponent), 52);
    return real_with_bits(wide_add(bits_of(term.head), shift));
}

/* 1 in place of the head: the factor for the term's tail. */
INLINE Real power_in(Exponential term, Real exponent) {
    term.head = real_of(1);
    return head_in(term, exponent);
}

/* log((coarse + fine) * 2^k), where coarse is in [1, 2) with 29 bits, and fine is below its last.
 */
INLINE Real logarithm(Real coarse, Real fine, Real k) {
    Mask high = coarse > real_of(1.4142);
    Real m = real_select(high, multiply_up(coarse, real_of(0.5)), coarse);
    k = real_select(high, add_up(k, real_of(1)), k);
    /* log m = 2 atanh s = 2s + 2s^3/3 + ... */
    Real numerator = subtract_up(m, real_of(1)), denominator = add_up(m, real_of(1));
    Real s = divide_upward(numerator, denominator), square = multiply_up(s, s);
#if FOLD_PAIR
    Real series = horner(horner(real_of(TWO_OVER_21), square, TWO_OVER_19), square, TWO_OVER_17);
    series = horner(horner(horner(series, square, TWO_OVER_15), square, TWO_OVER_13), square,
                    TWO_OVER_11);
#else
    Real series = real_of(TWO_OVER_11);
#endif
    series = horner(horner(series, square, TWO_OVER_9), square, TWO_OVER_7);
    series = multiply_up(horner(horner(series, square, TWO_OVER_5), square, TWO_OVER_3), square);
#if FOLD_PAIR
    Real lost = divide_upward(fma_up(negate(s), denominator, numerator), denominator);
    Real rest = fma_up(series, s, fma_up(real_of(2), lost, divide_upward(fine, coarse)));
    Enclosure sum = enclosure_add_real(product_of(k, real_of(LN2_HEAD)), add_up(s, s));
    return add_nearest(sum.head, add_up(fma_up(k, real_of(LN2_TAIL), sum.above), rest));
#else
    return fma_up(k, real_of(LN2_HEAD), multiply_up(add_up(series, real_of(2)), s));
#endif
}

#endif
