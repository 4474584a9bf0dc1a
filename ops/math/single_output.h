/* From a Single to the bits of a result that is float32 or narrower. */
#ifndef SAMEBITS_OPS_MATH_SINGLE_OUTPUT_H
#define SAMEBITS_OPS_MATH_SINGLE_OUTPUT_H

/* `bits`, which are those of `value` in that type, unless it is NaN. */
INLINE SingleBits with_canonical_nan(Single value, SingleBits bits, Dtype dtype) {
    return single_bits_select(single_is_nan(value), single_bits_of((uint32_t)format_of(dtype).nan),
                              bits);
}

/* Rounded to nearest even. A bfloat16 is the top half of a float32. */
INLINE SingleBits output_bits(Single value, Dtype dtype) {
    SingleBits bits = single_bits(value);
    if (dtype == DTYPE_FLOAT16)
        bits = float16_bits(value);
    if (dtype == DTYPE_BFLOAT16)
        bits = top_half(bits + 0x7fffU + (top_half(bits) & 1U));
    return with_canonical_nan(value, bits, dtype);
}

#endif
