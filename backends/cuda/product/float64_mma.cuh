/* A warp's product of a 16 x 4 and a 4 x 8 matrix in float64, on tensor cores where they can.
 *
 * Each product is added to its sum by one fused multiply-add, as IEEE 754 defines it. */
#pragma once

/* A lane's place. It holds `top` from row `group` of the first matrix and `bottom` from row
 * `group` + 8, both at column `member`, and from the second matrix row `member` of column `group`.
 * Its sums are those two rows at columns 2 * `member` and the next. */
INLINE int lane_group() { return threadIdx.x % 32 / 4; }
INLINE int lane_member() { return threadIdx.x % 4; }

enum Rounding { TO_NEAREST, UPWARDS };

#if __CUDA_ARCH__ >= 900
#define FLOAT64_MMA(rounding)                                                                      \
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64" rounding                       \
                 " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"                            \
                 : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])                      \
                 : "d"(top), "d"(bottom), "d"(second))
#else
#define FLOAT64_MMA(rounding)                                                                      \
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64" rounding                        \
                 " {%0, %1}, {%4}, {%6}, {%0, %1};\n"                                              \
                 "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64" rounding                        \
                 " {%2, %3}, {%5}, {%6}, {%2, %3};"                                                \
                 : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])                      \
                 : "d"(top), "d"(bottom), "d"(second))
#endif

template <Rounding ROUNDING>
INLINE void multiply_add(double (&sums)[4], double top, double bottom, double second) {
#if __CUDA_ARCH__ >= 800
    if constexpr (ROUNDING == UPWARDS)
        FLOAT64_MMA(".rp");
    else
        FLOAT64_MMA(".rn");
#else
#pragma unroll 1
    for (int position = 0; position < 4; position++) {
        double rows[2] = {__shfl_sync(~0U, top, position, 4),
                          __shfl_sync(~0U, bottom, position, 4)};
#pragma unroll
        for (int column = 0; column < 2; column++) {
            double factor = __shfl_sync(~0U, second, 4 * (2 * lane_member() + column) + position);
#pragma unroll
            for (int row = 0; row < 2; row++) {
                double &sum = sums[2 * row + column];
                sum = ROUNDING == UPWARDS ? fma_up(rows[row], factor, sum)
                                          : fma(rows[row], factor, sum);
            }
        }
    }
#endif
}
