/* Marks for the headers that both the C compiler and nvcc read. */
#ifndef SAMEBITS_RUNTIME_INLINE_H
#define SAMEBITS_RUNTIME_INLINE_H

#ifdef __CUDACC__
#define INLINE static __device__ __forceinline__
#define OUT_OF_LINE static __device__ __noinline__ __attribute__((unused))
/* Before a loop that is seldom long. Unrolled, it would take registers from the whole kernel. */
#define SHORT_LOOP _Pragma("unroll 1")
#define UNROLLED_LOOP _Pragma("unroll")
#else
/* Always inlined, so that constant arguments specialise the body. */
#define INLINE static inline __attribute__((always_inline, unused))
#define OUT_OF_LINE static __attribute__((noinline, unused))
#define SHORT_LOOP
#define UNROLLED_LOOP _Pragma("GCC unroll 16")
#endif

#endif
