/* x^y by multiplying, where y is a small whole number or half of one. No bracket can decide a tie,
 * and squares, cubes and whole numbers give many. These are nearly all of them: a tie has at most
 * 25 bits, and 3^16 has 26. */
#ifndef SAMEBITS_OPS_FUNCTION_POWER_EXACT_H
#define SAMEBITS_OPS_FUNCTION_POWER_EXACT_H

/* Adds the magnitude of what was rounded off to `lost`. */
INLINE Real checked_product(Real a, Real b, Real *lost) {
    Real product = a * b;
    *lost += real_abs(real_fma(a, b, negate(product)));
    return product;
}

/* Where `is_exact`, it is the true value, or else both are far below any float32. */
INLINE Real exact_power(Real x, Real y, Mask *is_exact) {
    const Real zero = real_of(0), one = real_of(1), shifter = real_of(INTEGER_SHIFTER);
    Mask is_fraction = y + shifter - shifter != y;
    Real n = real_select(is_fraction, y + y, y), whole_n = n + shifter;
    *is_exact = (whole_n - shifter == n) & (n >= zero) & (n < real_of(16));
    if (!any_lane(*is_exact))
        return x;
    Real base = x, lost = zero;
    if (any_lane(is_fraction)) {
        Real root = real_sqrt(x + zero); /* which is +0 for -0 */
        base = real_select(is_fraction, root, x);
        lost = real_select(is_fraction, real_abs(real_fma(root, root, negate(x))), zero);
    }
    Real power = real_select((bits_of(whole_n) & 8) != 0, base, one);
    UNROLLED_LOOP
    for (int bit = 4; bit > 0; bit /= 2)
        power = checked_product(checked_product(power, power, &lost),
                                real_select((bits_of(whole_n) & bit) != 0, base, one), &lost);
    *is_exact &= lost == zero;
    return power;
}

#endif
