/* What the functions do to an argument or a result: signs, limits, and tiny values. */
#ifndef SAMEBITS_OPS_MATH_ARGUMENTS_H
#define SAMEBITS_OPS_MATH_ARGUMENTS_H

INLINE Single single_select(SingleMask mask, Single yes, Single no) {
    return single_with_bits(single_bits_select(mask, single_bits(yes), single_bits(no)));
}

/* These keep a NaN. The Real must be a float32. */
INLINE Real real_between(Real x, float least, float most) {
    return real_at_most(real_at_least(x, least), most);
}

INLINE Single single_between(Single x, float least, float most) {
    return single_at_most(single_at_least(x, least), most);
}

INLINE Real real_with_sign_of(Real magnitude, Real x) {
    return real_with_bits(bits_of(magnitude) | (bits_of(x) & INT64_MIN));
}

/* a * b, rounded once, and as quick as single_fma_of_small. */
INLINE Single single_product_of_small(Single a, Single b) {
    return single_fma_of_small(a, b, single_of(-0.0f));
}

/* Powers of a tiny x are subnormal, which slows some CPUs and no GPU. So on a CPU, an estimate
 * works on zero_if_tiny(x), and takes its result for a tiny x from elsewhere. */
INLINE Single unless_tiny(Single x, Single usual, Single if_tiny) {
#ifdef __CUDACC__
    return usual;
#else
    return single_select(single_abs(x) < single_of(0x1p-30f), if_tiny, usual);
#endif
}

INLINE Single zero_if_tiny(Single x) { return unless_tiny(x, x, single_of(0)); }

/* x (1 + change), for the ends of an estimate's bracket. A CPU leaves a subnormal as it is, to save
 * time. Its arithmetic is IEEE's, so trying every input shows that those round correctly. */
INLINE Single single_nudged(Single x, float change) {
#ifdef __CUDACC__
    return x * (1 + change);
#else
    Single normal = single_select(single_abs(x) < single_of(0x1p-126f), single_of(0), x);
    return single_with_bits(single_bits(x) - single_bits(normal) +
                            single_bits(normal * single_of(1 + change)));
#endif
}

#endif
