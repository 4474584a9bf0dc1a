/* Two 16-bit floats in one word, for GPUs that round both with one instruction. */
#pragma once

#if __CUDA_ARCH__ >= 800
/* Any NaN becomes 0x7fff. */
template <Dtype DTYPE>
INLINE uint32_t rounded_together(Single low, Single high) {
    uint32_t word;
    if (DTYPE == DTYPE_BFLOAT16)
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    else
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
}

/* Of a word from rounded_together. */
template <Dtype DTYPE>
INLINE uint32_t with_canonical_nans(uint32_t word) {
    return __vmins2(word, (uint32_t)format_of(DTYPE).nan * 0x10001);
}
#endif
