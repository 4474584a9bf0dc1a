/* A CpuIsa's loops for plain sums (plain_sums.h): part of isa.c. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_PLAIN_SUM_LOOPS_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_PLAIN_SUM_LOOPS_H

#include "backends/cpu/prefetch.h"
#include "backends/cpu/singles.h"
#include "backends/cpu/tuning.h"

/* Adding +0 changes only a -0, which no sum of zeros may be. */
INLINE void add_once_as(Dtype input, Dtype output, bool absolute, const Block *block,
                        char *restrict outputs) {
    const int64_t rows = block->rows;
    const Key sign = input == DTYPE_FLOAT32 ? (Key)single_of(-0.0F) : (Key)real_of(-0.0);
    const Key kept = absolute ? ~sign : ~key_of(0);
    const char *first = block->data[0], *last = first + (rows - 1) * block->row_strides[0];
    int64_t bytes = block->width * DTYPE_BYTES(input);
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        Key a = load_keys(first + at) & kept,
            b = rows == 2 ? load_keys(last + at) & kept : key_of(0);
        if (input == DTYPE_FLOAT32) {
            Single sum = (Single)a + (Single)b + single_of(0);
            SingleBits bits = single_bits_select(
                single_is_nan(sum), single_bits_of((uint32_t)format_of(DTYPE_FLOAT32).nan),
                single_bits(sum));
            memcpy(outputs + at, &bits, sizeof bits);
        } else if (output == DTYPE_FLOAT32) {
            store_as_float32(outputs + at / 2, (Real)a + real_of(0));
        } else {
            Real sum = (Real)a + (Real)b + real_of(0);
            sum = real_select(is_nan(sum), real_nan(), sum);
            memcpy(outputs + at, &sum, sizeof sum);
        }
    }
}

static void add_once(const Rule *rule, const Block *block, char *outputs) {
    bool absolute = rule->flags & ABSOLUTE;
    if (rule->input.dtype != rule->output.dtype)
        add_once_as(DTYPE_FLOAT64, DTYPE_FLOAT32, absolute, block, outputs);
    else if (rule->input.dtype == DTYPE_FLOAT32)
        add_once_as(DTYPE_FLOAT32, DTYPE_FLOAT32, absolute, block, outputs);
    else
        add_once_as(DTYPE_FLOAT64, DTYPE_FLOAT64, absolute, block, outputs);
}

enum { WIDENING_CHAINS = 4 };
_Static_assert(PLAIN_SUM_LANES % (WIDENING_CHAINS * WIDE_LANES) == 0, "a block has whole steps");

INLINE Real widening_term(const char *at, Dtype dtype, int flags) {
    Real x = load_narrow_floats(at, dtype);
    if (flags & SKIP_NAN)
        x = real_select(is_nan(x), real_of(0), x);
    return flags & ABSOLUTE ? real_abs(x) : x;
}

/* Writes a sum whose bounds coincide, or are NaN. Returns the lanes that are neither. */
INLINE Mask store_if_exact(char *output, Running sum) {
    Mask open = sum.upper > negate(sum.negated_lower);
    Wide bits = bits_of(real_select(is_nan(sum.upper), real_nan(), sum.upper)) | open;
    memcpy(output, &bits, sizeof bits);
    return open;
}

INLINE bool add_widening_as(Dtype dtype, int flags, const Block *restrict block,
                            Running *restrict kept, char *restrict outputs) {
    const int64_t step = (int64_t)WIDE_LANES * DTYPE_BYTES(dtype), stride = block->row_strides[0];
    Mask open = wide_of(0);
    for (int64_t first = 0; first < block->rows; first += PASS_ROWS) {
        int64_t end = smaller(first + PASS_ROWS, block->rows);
        for (int64_t vector = 0; vector * WIDE_LANES < block->width; vector += WIDENING_CHAINS) {
            Running sums[WIDENING_CHAINS];
            UNROLLED_LOOP
            for (int i = 0; i < WIDENING_CHAINS; i++)
                sums[i] = first > 0 ? kept[vector + i] : running_zero();
            for (int64_t row = first; row < end; row++) {
                const char *at = block->data[0] + row * stride + vector * step;
                prefetch(at, COLUMN_PREFETCH_BYTES);
                UNROLLED_LOOP
                for (int i = 0; i < WIDENING_CHAINS; i++)
                    sums[i] = running_add(sums[i], widening_term(at + i * step, dtype, flags));
            }
            UNROLLED_LOOP
            for (int i = 0; i < WIDENING_CHAINS; i++)
                if (end < block->rows)
                    kept[vector + i] = sums[i];
                else
                    open |= store_if_exact(outputs + (vector + i) * VECTOR_BYTES, sums[i]);
        }
    }
    return !any_lane(open);
}

INLINE bool add_widening_of(Dtype dtype, int flags, const Block *block, void *room, char *outputs) {
    return flags & (SKIP_NAN | ABSOLUTE) ? add_widening_as(dtype, flags, block, room, outputs)
                                         : add_widening_as(dtype, 0, block, room, outputs);
}

static bool add_widening(const Rule *rule, const Block *block, void *room, char *outputs) {
    int flags = (int)rule->flags;
    if (rule->input.dtype == DTYPE_FLOAT32)
        return add_widening_of(DTYPE_FLOAT32, flags, block, room, outputs);
    if (rule->input.dtype == DTYPE_BFLOAT16)
        return add_widening_of(DTYPE_BFLOAT16, flags, block, room, outputs);
    return add_widening_of(DTYPE_FLOAT16, flags, block, room, outputs);
}

#endif
