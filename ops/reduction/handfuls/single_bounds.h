/* Interval arithmetic in float32. As with Reals, everything rounds upwards: a GPU has instructions
 * for that, and on the CPU the back end sets the mode. */
#ifndef SAMEBITS_OPS_REDUCTION_HANDFULS_SINGLE_BOUNDS_H
#define SAMEBITS_OPS_REDUCTION_HANDFULS_SINGLE_BOUNDS_H

#ifdef __CUDACC__
INLINE Single single_add_up(Single a, Single b) { return __fadd_ru(a, b); }
INLINE Single single_subtract_up(Single a, Single b) { return __fsub_ru(a, b); }
INLINE Single single_multiply_up(Single a, Single b) { return __fmul_ru(a, b); }
INLINE Single single_fma_up(Single a, Single b, Single c) { return __fmaf_ru(a, b, c); }
INLINE Single single_negate(Single x) { return -x; }
/* The built-in form is a slow subroutine, so this corrects the nearest quotient. */
INLINE Single single_divide_up(Single a, Single b) {
    Single nearest = a / b;
    return single_fma_up(-nearest, b, a) > 0 ? single_add_up(nearest, 0x1p-149f) : nearest;
}
INLINE Single single_sqrt(Single x) { return sqrtf(x); }
INLINE Real single_part(Single x, int part) { return x; }
INLINE SingleBits tally_if(SingleBits tally, SingleMask mask) { return tally + mask; }
INLINE Count tally_part(const SingleBits *tally, int part) { return (Count)*tally; }
INLINE Single single_of_tally(SingleBits tally) { return (Single)tally; }
#else
INLINE Single single_add_up(Single a, Single b) { return a + b; }
INLINE Single single_subtract_up(Single a, Single b) { return a - b; }
INLINE Single single_multiply_up(Single a, Single b) { return a * b; }
INLINE Single single_fma_up(Single a, Single b, Single c) { return single_fma(a, b, c); }
INLINE Single single_negate(Single x) { return single_with_bits(single_bits(x) ^ 0x80000000U); }
INLINE Single single_divide_up(Single a, Single b) { return a / b; }
INLINE Real single_part(Single x, int part) { return part ? upper_reals(x) : lower_reals(x); }
INLINE SingleBits tally_if(SingleBits tally, SingleMask mask) { return tally - (SingleBits)mask; }
INLINE Count tally_part(const SingleBits *tally, int part) {
    return load_wides((const uint32_t *)tally + (ptrdiff_t)part * WIDE_LANES, 4, false);
}
INLINE Single single_of_tally(SingleBits tally) {
    return __builtin_convertvector((SingleMask)tally, Single);
}
#endif

INLINE Single single_select(SingleMask mask, Single yes, Single no) {
    return single_with_bits(single_bits_select(mask, single_bits(yes), single_bits(no)));
}

INLINE Single single_infinity(void) { return single_of((float)REAL_INFINITY); }

typedef struct SingleBounds {
    Single upper, negated_lower;
} SingleBounds;

INLINE SingleBounds bounds_zero(void) { return (SingleBounds){single_of(0), single_of(0)}; }

INLINE SingleBounds bounds_unknown(void) {
    return (SingleBounds){single_infinity(), single_infinity()};
}

INLINE SingleBounds bounds_add(SingleBounds sum, Single x) {
    return (SingleBounds){single_add_up(sum.upper, x), single_subtract_up(sum.negated_lower, x)};
}

INLINE SingleBounds bounds_add_square(SingleBounds sum, Single x) {
    return (SingleBounds){single_fma_up(x, x, sum.upper),
                          single_fma_up(single_negate(x), x, sum.negated_lower)};
}

/* By a positive divisor. */
INLINE SingleBounds bounds_divide(SingleBounds x, Single divisor) {
    return (SingleBounds){single_divide_up(x.upper, divisor),
                          single_divide_up(x.negated_lower, divisor)};
}

/* single_sqrt rounds upwards on a CPU and to nearest on a GPU. The factors allow for either. */
INLINE SingleBounds bounds_root(SingleBounds x) {
    Single lower = single_subtract_up(single_of(0), x.negated_lower);
    return (SingleBounds){single_multiply_up(single_sqrt(x.upper), single_of(1 + 0x1p-23f)),
                          single_multiply_up(single_sqrt(lower), single_of(0x1p-23f - 1))};
}

/* True too if an element was infinite. Otherwise a sum that is NaN really is. */
INLINE SingleMask bounds_overflowed(SingleBounds sum) {
    return (sum.upper == single_infinity()) | (sum.negated_lower == single_infinity());
}

INLINE Running running_add_bounds(Running sum, SingleBounds more, int part) {
    return (Running){add_up(sum.upper, single_part(more.upper, part)),
                     add_up(sum.negated_lower, single_part(more.negated_lower, part))};
}

INLINE SingleBits rounded_to_half(Single x, Dtype dtype) {
    SingleBits bits = single_bits(x);
    return dtype == DTYPE_FLOAT16 ? float16_bits(x)
                                  : top_half(bits + 0x7fff + (top_half(bits) & 1));
}

/* Unlike the rest, this rounds to nearest. Where it returns true, `bits` is the 16-bit result. */
INLINE SingleMask bounds_round_alike(SingleBounds x, Dtype dtype, SingleBits *bits) {
    Single lower = single_of(0) - x.negated_lower;
    SingleMask is_nan = single_is_nan(x.upper) & single_is_nan(lower);
    uint32_t nan =
        (uint32_t)(dtype == DTYPE_FLOAT16 ? format_of(DTYPE_FLOAT16) : format_of(DTYPE_BFLOAT16))
            .nan;
    *bits = single_bits_select(is_nan, single_bits_of(nan), rounded_to_half(x.upper, dtype));
    return is_nan | ((*bits == rounded_to_half(lower, dtype)) & (x.upper >= lower));
}

/* Counts the NaNs that the variant skips, and puts 0 in their place. */
INLINE Single without_skipped(Single x, SingleBits *skipped, int variant) {
    if (!(variant & SKIP_NAN))
        return x;
    *skipped = tally_if(*skipped, single_is_nan(x));
    return single_select(single_is_nan(x), single_of(0), x);
}

#endif
