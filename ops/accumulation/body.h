/* Adding to two levels, in the words of ops/math/lane.h. Here + and - round to nearest. */
#ifndef SAMEBITS_OPS_ACCUMULATION_BODY_H
#define SAMEBITS_OPS_ACCUMULATION_BODY_H

/* What a + b loses to rounding (Knuth's two-sum). It is not finite if any step is not. Where it is
 * 0, a loop may add to the first level alone, and save reading the second. */
INLINE Real lost_in_adding(Real a, Real b) {
    Real sum = a + b, from_b = sum - a;
    return (a - (sum - from_b)) + (b - from_b);
}

/* Returns the lanes that it refuses, and leaves those as they were. An overflow is refused too,
 * since later elements may undo it. */
INLINE Mask levels_add_real(Real *first, Real *second, Real x) {
    Real plain_loss = lost_in_adding(*first, x);
    if (!any_lane(lost_in_adding(*second, plain_loss) != real_of(0))) {
        *first += x;
        *second += plain_loss;
        return wide_of(0) != 0;
    }
    Mask is_finite = (real_abs(x) < real_of(INFINITY)) & (real_abs(*first) < real_of(INFINITY));
    Real lost = real_select(is_finite, plain_loss, real_of(0));
    Mask is_refused = lost_in_adding(*second, lost) != real_of(0);
    /* Devices differ in which NaN a conversion or an addition gives. */
    Real sum = *first + x;
    sum = real_select(real_abs(sum) <= real_of(INFINITY), sum, real_of(NAN));
    *first = real_select(is_refused, *first, sum);
    *second = real_select(is_refused, *second, *second + lost);
    return is_refused;
}

/* What the second level gains when x is added to the first, which wraps. A uint64 comes as the
 * int64 with its bits. */
INLINE Wide levels_carry(Wide first, Wide x, Dtype dtype) {
    Wide sum = wide_add(first, x);
    Wide carry = wide_sign((sum ^ first) & (sum ^ x)) & (wide_sign(x) | 1);
    return dtype == DTYPE_UINT64 ? carry - wide_sign(x) : carry;
}

#endif
