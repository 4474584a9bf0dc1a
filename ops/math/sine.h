/* sin x and cos x, for every float32. Rounding is to nearest.
 *
 * With x / pi = k + f, for an integer k and |f| up to 1/2, sin x is (-1)^k sin(pi f). The cosine is
 * the sine of x + pi / 2. A large x is a multiple of a large power of two, so the leading bits of
 * 1 / pi only add an even number to k. A table has 1 / pi without them, which keeps k below 2^41
 * and f within 2^-64. So every argument takes the same steps. */
#ifndef SAMEBITS_OPS_MATH_SINE_H
#define SAMEBITS_OPS_MATH_SINE_H

#include "ops/math/arguments.h"
#include "ops/math/pair.h"
#include "ops/math/polynomial.h"

/* f = x * (head + tail) - taken, and `sign` has the sign bit of (-1)^k. */
typedef struct HalfTurns {
    Real head, tail, taken;
    Wide sign;
} HalfTurns;

INLINE HalfTurns half_turns_of(Real x, bool is_cosine) {
    Wide entry = shift_right(bits_of(real_abs(x) + real_of(1)), 56);
    Real head = real_lookup(inverse_pi[0], entry), shifter = real_of(INTEGER_SHIFTER);
    Real shifted =
        is_cosine ? real_fma(x, head, real_of(0.5)) + shifter : real_fma(x, head, shifter);
    Real k = shifted - shifter;
    return (HalfTurns){head, real_lookup(inverse_pi[1], entry), is_cosine ? k - real_of(0.5) : k,
                       shift_left(bits_of(shifted), 63)};
}

/* (-1)^k f, which is NaN for an infinite x. */
INLINE Real real_angle(Real x, bool is_cosine) {
    HalfTurns t = half_turns_of(x, is_cosine);
    return real_with_bits(bits_of(real_fma(x, t.tail, real_fma(x, t.head, negate(t.taken)))) ^
                          t.sign);
}

INLINE Real real_sine(Real x, bool is_cosine) {
    Real f = real_angle(x, is_cosine);
    return f * real_polynomial(TERMS(real_sin_slope), f * f);
}

INLINE Pair precise_sine(Real x, bool is_cosine) {
    HalfTurns t = half_turns_of(x, is_cosine);
    Pair f = pair_add(pair_add(pair_of_product(x, t.head), pair_of(negate(t.taken))),
                      pair_of_product(x, t.tail));
    Pair y = pair_multiply(f, pair_polynomial(TERMS(pair_sin_slope), pair_multiply(f, f)));
    return pair_multiply(y, pair_of(real_with_bits(bits_of(real_of(1)) | t.sign)));
}

INLINE Real angle_of_sine(Real x) { return real_angle(x, false); }
INLINE Real angle_of_cosine(Real x) { return real_angle(x, true); }

/* As real_angle, for a 16-bit x. Two Singles hold enough of 1 / pi for every float16. */
INLINE Single single_angle(Single x, bool is_cosine) {
    Single head = single_of(SINGLE_INVERSE_PI), shifter = single_of(0x1.8p23f);
    Single shifted =
        is_cosine ? single_fma(x, head, single_of(0.5f)) + shifter : single_fma(x, head, shifter);
    Single k = shifted - shifter, taken = is_cosine ? k - single_of(0.5f) : k;
    Single f = single_fma(x, single_of(SINGLE_INVERSE_PI_TAIL), single_fma(x, head, -taken));
    f = single_with_bits(single_bits(f) + (single_bits(shifted) << 31));
    if (__builtin_expect(any_single_lane(single_abs(x) > single_of(0x1p16f)), 0))
        f = single_through_reals(is_cosine ? angle_of_cosine : angle_of_sine, x);
    return f;
}

INLINE Single single_sine(Single x, bool is_cosine) {
    Single f = single_angle(zero_if_tiny(x), is_cosine);
    return f * single_polynomial(TERMS(single_sin_slope), f * f);
}

#endif
