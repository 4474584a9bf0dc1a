/* x^y in float32, for the 16-bit types. `tools/dev test-functions` tries every pair of them.
 *
 * |x| = 2^e m, with m within a factor of sqrt 2 of 1, so the result is 2^(y e + y log2 m). The
 * first product is exact, and the error grows only with the second. */
#ifndef SAMEBITS_OPS_FUNCTION_POWER_ESTIMATE_H
#define SAMEBITS_OPS_FUNCTION_POWER_ESTIMATE_H

#include "ops/function/power/coefficients.h"
#include "ops/math/arguments.h"
#include "ops/math/polynomial.h"

#define SINGLE_INFINITY __builtin_inff()
#define LARGE_EXPONENT 0x1p22f /* beyond it, and at infinity, y acts as any large even number */

/* The result is 2^(y (e + log2 m)), with the bits of `marks` set: its sign, or those of a NaN. */
typedef struct SinglePower {
    Single y, e, m;
    SingleBits marks;
} SinglePower;

/* For a positive, normal x. */
INLINE SinglePower usual_single_power(Single x, Single y) {
    const uint32_t one = 0x3f800000, root_of_half = 0x3f3504f3;
    SingleBits bits = single_bits(x) + (one - root_of_half);
    return (SinglePower){y, single_with_bits(bits >> 23 | 0x4b000000U) - single_of(0x1p23f + 127),
                         single_with_bits((bits & 0x7fffffU) + root_of_half), single_bits_of(0)};
}

/* For any x and y. Where the logarithm is infinite or NaN, e is. */
INLINE SinglePower unusual_single_power(Single x, Single y) {
    const Single zero = single_of(0), one = single_of(1), magnitude = single_abs(x);
    y = single_select(x == one, zero, single_between(y, -LARGE_EXPONENT, LARGE_EXPONENT));
    /* This scales a subnormal by 2^126 without a product, which some processors take long over. */
    SingleMask is_subnormal = magnitude < single_of(0x1p-126f);
    Single scaled = single_with_bits(single_bits(magnitude) | single_bits(one)) - one;
    SinglePower power = usual_single_power(single_select(is_subnormal, scaled, magnitude), y);
    Single e = single_select(is_subnormal, power.e - single_of(126), power.e);
    e = single_select(magnitude < single_of(SINGLE_INFINITY), e, magnitude);
    e = single_select(magnitude == zero, single_of(-SINGLE_INFINITY), e);
    power.e = single_select(y == zero, zero, e);

    Single whole_y = y + single_of(SINGLE_SHIFTER);
    SingleMask is_negative = (x < zero) & (x > single_of(-SINGLE_INFINITY));
    power.marks = single_bits_select(
        whole_y - single_of(SINGLE_SHIFTER) == y, single_bits(x) & single_bits(whole_y) << 31,
        single_bits_select(is_negative, single_bits_of(0x7fc00000), single_bits_of(0)));
    return power;
}

INLINE Bracket estimate(Single x, Single y) {
    const Single one = single_of(1), shifter = single_of(SINGLE_SHIFTER);
    /* Every tiny y of one sign, but for 0, gives the same results. */
    Single least =
        single_with_bits((single_bits(y) & 0x80000000U) | single_bits(single_of(0x1p-30f)));
    y = unless_tiny(y, y, single_select(y == single_of(0), y, least));
    SingleMask is_usual = (x >= single_of(0x1p-126f)) & (x < single_of(SINGLE_INFINITY)) &
                          (single_abs(y) < single_of(LARGE_EXPONENT));
    SinglePower power =
        any_single_lane(is_usual == 0) ? unusual_single_power(x, y) : usual_single_power(x, y);
    Single u = power.m - one, log2_m = u * single_polynomial(TERMS(single_power_log2_slope), u);
    Single exact = power.y * power.e, rounded = power.y * log2_m;

    /* 2^k is applied in two halves, which reach the subnormals. At the lower limit they are 0. */
    Single t = single_between(exact + rounded, -254, 254), shifted = t + shifter;
    Single r = single_between(single_fma(power.y, log2_m, exact - (shifted - shifter)), -1, 1);
    SingleBits both = single_bits(shifted) - single_bits(shifter) + 254, first = both >> 1;
    Single magnitude = single_fma(single_polynomial(TERMS(single_power_exp2_slope), r), r, one) *
                       single_with_bits(first << 23) * single_with_bits((both - first) << 23);
    Single middle = single_with_bits(single_bits(magnitude) | power.marks);

    /* A subnormal float32 has fewer places: 16 at the least tie between two bfloat16s. */
    Single error =
        single_fma(single_at_most(single_abs(rounded), 254), single_of(0x1p-22f),
                   single_select(t < single_of(-126), single_of(0x1p-14f), single_of(0x1p-22f)));
    return (Bracket){middle * (one + error), middle * (one - error)};
}

#endif
