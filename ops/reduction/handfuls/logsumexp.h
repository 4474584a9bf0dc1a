/* The handfuls of folds/logsumexp.h. Their largest element is known first, so no step compares.
 *
 * Those of float32 add the same terms as lanes_step. Those of 16-bit elements take exp in float32,
 * and widen the sum by its errors, so that it still encloses the sum of the usual terms. */

#include "ops/math/coefficients.h"

#define SINGLE_REACH 0x1p14f /* beyond this, float32 is too coarse to reduce an element */

#ifndef HAS_SINGLE_EXP2_AND_LOG2
/* Within 6 * 2^-23, but at least 2^-120. The polynomial is that of exponential(). */
INLINE Single single_exp2(Single x) {
    x = single_at_least(x, -120);
    Single shifted = single_add_up(x, single_of(SINGLE_SHIFTER + 127));
    Single r = single_subtract_up(x, single_subtract_up(shifted, single_of(SINGLE_SHIFTER + 127)));
    SINGLE_COEFFICIENTS terms[] = {EXP2_COEFFICIENT_6, EXP2_COEFFICIENT_5, EXP2_COEFFICIENT_4,
                                   EXP2_COEFFICIENT_3, EXP2_COEFFICIENT_2, EXP2_COEFFICIENT_1};
    Single sum = single_of(terms[0]);
    UNROLLED_LOOP
    for (int i = 1; i < 6; i++)
        sum = single_fma_up(sum, r, single_of(terms[i]));
    return single_multiply_up(single_fma_up(sum, r, single_of(1)),
                              single_with_bits(single_bits(shifted) << 23));
}

/* Within 2^-19 for x from 1/4 to 256. As logarithm(), by the series of atanh. */
INLINE Single single_log2(Single x) {
    SingleMask binade = (SingleMask)(single_bits(x) - single_bits(single_of(0.7071f))) >> 23;
    Single m = single_with_bits(single_bits(x) - ((SingleBits)binade << 23));
    Single s = (m - 1) / (m + 1), square = s * s;
    Single series = single_fma(single_fma(square, single_of(0.14285715f), single_of(0.2f)), square,
                               single_of(0.33333334f));
    Single result = single_fma(single_fma(series, square, single_of(1)), s * (2 * SINGLE_LOG2_E),
                               __builtin_convertvector(binade, Single));
    return single_select(single_is_nan(x), x, result);
}
#endif

enum { HANDFUL_LOOKS = true, HANDFUL_IS_LIGHT = false };

typedef struct Handful {
    Single largest;
    /* For 16-bit elements: the sum of 2^(x / ln 2 - binade). */
    Single binade, sum;
    /* For float32: those of the Lanes. */
    SingleMask has_nan;
    Single floor;
    Real exponents[MORSEL_PARTS];
    Running sums[MORSEL_PARTS];
} Handful;

INLINE Handful handful_start(void) {
    Handful handful;
    memset(&handful, 0, sizeof handful);
    handful.largest = single_negate(single_infinity());
    return handful;
}

/* Among 16-bit elements, a NaN may or may not be the largest. It makes their sum NaN. */
INLINE void handful_look(Handful *handful, Single x, int variant) {
    handful->largest = single_max(x, handful->largest);
    if (variant == DTYPE_FLOAT32)
        handful->has_nan |= single_is_nan(x);
}

/* Whether the largest element so far is in reach of float32. Those far below it need not be. */
INLINE bool lanes_stay_in_reach(const Lanes *lanes, const Handful *handful) {
    Mask strays = wide_of(0) != 0;
    UNROLLED_LOOP
    for (int part = 0; part < MORSEL_PARTS; part++) {
        Real largest = real_max(single_part(handful->largest, part), lanes[part].largest);
        strays |= (bits_of(largest) & INT64_MAX) >= bits_of(real_of(SINGLE_REACH / 2));
    }
    return !any_lane(strays);
}

INLINE bool handful_aim(Handful *handful, Lanes *lanes, int taken, int variant) {
    if (variant != DTYPE_FLOAT32) {
        Single largest = single_at_least(handful->largest, -SINGLE_REACH);
        Single shifter = single_of(SINGLE_SHIFTER);
        handful->binade =
            single_subtract_up(single_fma_up(largest, single_of(SINGLE_LOG2_E), shifter), shifter);
        return true;
    }
    if (any_single_lane(handful->has_nan) || !lanes_stay_in_reach(lanes, handful))
        return false;
    UNROLLED_LOOP
    for (int part = 0; part < MORSEL_PARTS; part++) {
        lanes_expect(&lanes[part], single_part(handful->largest, part));
        handful->exponents[part] = lanes[part].exponent;
        handful->sums[part] = lanes[part].sum;
    }
#ifdef ONE_LANE
    handful->floor = (Single)lanes->floor;
#else
    handful->floor = joined(lanes[0].floor, lanes[1].floor);
#endif
    return true;
}

/* A GPU converts to float64 at a quarter of the rate at which it multiplies. Moving the bits
 * instead gives 2^-896 times the element, and the other factor makes up for that. */
INLINE Exponential exponential_of_single(Single x, int part) {
#ifdef __CUDACC__
    int bits = __float_as_int(x);
    return power_of_product(__hiloint2double(bits >> 3 & 0x8fffffff, (unsigned)bits << 29),
                            LOG2_E * 0x1p896);
#else
    return exponential(single_part(x, part));
#endif
}

INLINE void handful_add(Handful *handful, Single x, int variant) {
    if (variant != DTYPE_FLOAT32) {
        x = single_fma_up(x, single_of(SINGLE_LOG2_E), single_negate(handful->binade));
        handful->sum = single_add_up(handful->sum, single_exp2(x));
        return;
    }
    x = single_max(x, handful->floor);
    UNROLLED_LOOP
    for (int part = 0; part < MORSEL_PARTS; part++)
        handful->sums[part] = running_add(
            handful->sums[part], head_in(exponential_of_single(x, part), handful->exponents[part]));
}

/* The sum of `count` 16-bit elements' terms. In units of 2^-23 of it, exp2 is off by up to 6,
 * rounding its argument by 6 on the weighted average, and SINGLE_LOG2_E, which is 1.93e-8 too
 * small, by an eighth of the largest element. Each addition adds up to 1. The last term allows for
 * those that were too small. */
INLINE SingleBounds handful_sum(const Handful *handful, int count) {
    Single magnitude = single_abs(single_at_least(handful->largest, -SINGLE_REACH));
    Single error = single_fma_up(magnitude, single_of(0x1p-26f), single_of(13 * 0x1p-23f));
    Single excess = single_fma_up(single_of((float)count), single_of(0x1p-23f), error);
    Single sum = handful->sum, least = single_of(0x1p-100f);
    return (SingleBounds){single_fma_up(sum, error, single_add_up(sum, least)),
                          single_fma_up(sum, excess, single_subtract_up(least, sum))};
}

INLINE bool handful_is_sound(const Handful *handful, const Lanes *lanes, int count, int variant) {
    return variant == DTYPE_FLOAT32 ||
           (!any_single_lane(single_is_nan(handful->sum)) && lanes_stay_in_reach(lanes, handful));
}

/* The binade as a term's exponent, without float64 arithmetic. */
INLINE Real binade_as_exponent(const Handful *handful, int part) {
    SingleBits shifted = single_bits(single_add_up(handful->binade, single_of(SINGLE_SHIFTER)));
    Count own = tally_part(&shifted, part);
    int64_t base = INT64_C(0x4b400000); /* the bits of SINGLE_SHIFTER */
    return real_with_bits(bits_of(real_of(INTEGER_SHIFTER)) + (count_part(&own, 0) - base));
}

INLINE void lanes_take_handful(Lanes *lanes, const Handful *handful, int count, int variant) {
    SingleBounds sum = handful_sum(handful, count);
    UNROLLED_LOOP
    for (int part = 0; part < MORSEL_PARTS; part++) {
        Lanes *own = &lanes[part];
        if (variant == DTYPE_FLOAT32) {
            own->sum = handful->sums[part];
            continue;
        }
        lanes_expect(own, single_part(handful->largest, part));
        Real power = rescaling(binade_as_exponent(handful, part), own->exponent);
        own->sum =
            (Running){fma_up(single_part(sum.upper, part), power, own->sum.upper),
                      fma_up(single_part(sum.negated_lower, part), power, own->sum.negated_lower)};
    }
}

/* The sum's relative error is the logarithm's absolute one. The two products by constants, the
 * last addition and log2 err by under 2^-19, and 2^-21 of the largest element. */
INLINE SingleBounds handful_bounds(const Handful *handful, int count, const Rule *rule) {
    Single magnitude = single_abs(handful->largest), ln2 = single_of(SINGLE_LN2);
    Single result =
        single_fma_up(handful->binade, ln2, single_multiply_up(single_log2(handful->sum), ln2));
    Single error = single_fma_up(magnitude, single_of(0x1p-21f),
                                 single_of((float)(count + 13 + 32) * 0x1p-23f));
    SingleMask is_in_reach = magnitude < single_of(SINGLE_REACH);
    return (SingleBounds){
        single_select(is_in_reach, single_add_up(result, error), single_infinity()),
        single_select(is_in_reach, single_subtract_up(error, result), single_infinity())};
}
