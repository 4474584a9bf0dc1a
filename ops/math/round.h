/* From a finisher's Enclosure to the output's bits.
 *
 * Unlike the folds, this rounds to nearest: plain + and - on CUDA, another mode on the CPU. */
#ifndef SAMEBITS_OPS_MATH_ROUND_H
#define SAMEBITS_OPS_MATH_ROUND_H

#include "ops/math/enclosure.h"

/* Adding a power of two whose last place is the format's leaves the rounded significand in the low
 * bits, subnormals too. A carry out of it steps the exponent, up to infinity. Not for NaN. */
INLINE Wide round_narrow(Real value, const Format *format) {
#ifdef __CUDACC__
    uint16_t half;
    if (format->dtype == DTYPE_FLOAT32)
        return __float_as_uint(__double2float_rn(value));
    if (format->dtype == DTYPE_FLOAT16) {
        asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half) : "d"(value));
        return half;
    }
#if __CUDA_ARCH__ >= 900
    asm("cvt.rn.bf16.f64 %0, %1;" : "=h"(half) : "d"(value));
    return half;
#endif
#endif
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ < 900
    int dropped = 53 - format->precision;
    Real smallest_normal = power_of_two(wide_of(1 - format->bias));
    Real overflow = power_of_two(wide_of(format->bias + 1));
    Real magnitude = real_abs(value);
    magnitude = real_select(magnitude < overflow, magnitude, overflow);
    Wide binade = bits_of(real_select(magnitude > smallest_normal, magnitude, smallest_normal)) &
                  EXPONENT_BITS;
    Wide shifter = binade + ((int64_t)dropped << 52);
    Wide significand = bits_of(magnitude + real_with_bits(shifter)) - shifter;
    Wide bits = shift_right(binade - bits_of(smallest_normal), dropped) + significand;
    return bits | shift_right(bits_of(value) & INT64_MIN, 64 - 8 * format->bytes);
#endif
}

/* Rounding is monotonic: if both ends give the same bits, so does everything between them. */
INLINE Wide round_enclosure(Enclosure e, const Format *format) {
    Real upper = e.head + e.above, lower = e.head - e.below;
    Wide high = bits_of(upper), low = bits_of(lower);
    if (format->bytes < 8) {
        bool is_point = !any_lane(high != low);
        high = round_narrow(upper, format);
        low = is_point ? high : round_narrow(lower, format);
    }
    return wide_select(is_nan(e.head), wide_of(format->nan),
                       wide_select(high == low, high, wide_of(UNDECIDED)));
}

#endif
