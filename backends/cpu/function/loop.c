/* Compiled once for each function and instruction set: its CpuMap, named MAP_SYMBOL.
 *
 * A step takes one vector from `x` and one from `y`. A function of one input ignores the second. */
#define FOLD_LANE_BYTES 8
#define FOLD_PAIR 0
#include "backends/cpu/lanes.h"

#if CPU_VECTORS
#include "backends/cpu/function/power_words.h"
#else
#include "ops/function/power_words.h"
#define SINGLE_LANES 1
#endif

#include "backends/cpu/isa.h"
#include "ops/function/function.h"

#if CPU_VECTORS
INLINE Real reals_at(const char *at, Dtype dtype) {
    Format format = format_of(dtype);
    return load_reals(at, dtype, &format);
}

INLINE Single singles_at(const char *at, Dtype dtype) {
    return dtype == DTYPE_FLOAT32 ? (Single)load_keys(at) : load_singles(at, dtype);
}

INLINE void store_single_bits(char *to, SingleBits bits, Dtype dtype) {
    if (dtype == DTYPE_FLOAT32)
        memcpy(to, &bits, sizeof bits);
    else
        store_halves(to, bits);
}
#else
INLINE Real reals_at(const char *at, Dtype dtype) {
    Format format = format_of(dtype);
    return real_element(load_bits(at, format.bytes), dtype, &format);
}

INLINE Single singles_at(const char *at, Dtype dtype) {
    uint32_t bits = (uint32_t)load_bits(at, DTYPE_BYTES(dtype));
    return dtype == DTYPE_FLOAT32 ? single_with_bits(bits) : single_element(bits, dtype);
}

INLINE void store_single_bits(char *to, SingleBits bits, Dtype dtype) {
    store_bits(to, DTYPE_BYTES(dtype), bits);
}

INLINE void store_as_float32(char *to, Real value) {
    Single rounded = (Single)value;
    store_bits(to, 4, with_canonical_nan(rounded, single_bits(rounded), DTYPE_FLOAT32));
}
#endif

INLINE void step_evaluated(char *to, const char *x, const char *y, Dtype dtype) {
    Wide bits = rounded_value(reals_at(x, dtype), reals_at(y, dtype), dtype);
    uint64_t lanes[WIDE_LANES];
    memcpy(lanes, &bits, sizeof lanes);
    for (int64_t lane = 0; lane < WIDE_LANES; lane++)
        store_bits(to + lane * DTYPE_BYTES(dtype), DTYPE_BYTES(dtype), lanes[lane]);
}

OUT_OF_LINE void settle_float32(char *to, const char *x, const char *y) {
    store_as_float32(
        to, value_of(reals_at(x, DTYPE_FLOAT32), reals_at(y, DTYPE_FLOAT32), DTYPE_FLOAT32));
}

INLINE void step_float32(char *to, const char *x, const char *y) {
    Mask unsure;
    Real value = float32_value(reals_at(x, DTYPE_FLOAT32), reals_at(y, DTYPE_FLOAT32), &unsure);
    if (__builtin_expect(any_lane(unsure), 0))
        settle_float32(to, x, y);
    else
        store_as_float32(to, value);
}

OUT_OF_LINE void settle_16_bits(char *to, const char *x, const char *y, Dtype dtype) {
    for (int done = 0; done < 2 * SINGLE_LANES; done += 2 * WIDE_LANES)
        if (dtype == DTYPE_FLOAT16)
            step_evaluated(to + done, x + done, y + done, DTYPE_FLOAT16);
        else
            step_evaluated(to + done, x + done, y + done, DTYPE_BFLOAT16);
}

INLINE void step_16_bits(char *to, const char *x, const char *y, Dtype dtype) {
    SingleMask unsure = {0};
    SingleBits bits = rounded_estimate(singles_at(x, dtype), singles_at(y, dtype), dtype, &unsure);
    if (__builtin_expect(any_single_lane(unsure), 0))
        settle_16_bits(to, x, y, dtype);
    else
        store_single_bits(to, bits, dtype);
}

/* With `is_shortcut`, every y is `only_y`. */
INLINE void map_steps(char *to, const char *const *inputs, const bool *moves, int64_t bytes,
                      Dtype dtype, bool is_shortcut, float only_y) {
    const bool in_singles = is_shortcut || DTYPE_BYTES(dtype) == 2;
    const int64_t step = (int64_t)DTYPE_BYTES(dtype) * (in_singles ? SINGLE_LANES : WIDE_LANES);
    const int64_t x_step = moves[0] ? step : 0, y_step = moves[FUNCTION_INPUTS - 1] ? step : 0;
    const char *x = inputs[0], *y = inputs[FUNCTION_INPUTS - 1];
    for (const char *end = to + bytes; to < end; to += step, x += x_step, y += y_step)
        if (is_shortcut)
            store_single_bits(to, rounded_shortcut(singles_at(x, dtype), only_y, dtype), dtype);
        else if (dtype == DTYPE_FLOAT64)
            step_evaluated(to, x, y, dtype);
        else if (dtype == DTYPE_FLOAT32)
            step_float32(to, x, y);
        else
            step_16_bits(to, x, y, dtype);
}

INLINE void map_all(char *to, const char *const *inputs, const bool *moves, int64_t bytes,
                    Dtype dtype) {
    const Single first_ys = singles_at(inputs[FUNCTION_INPUTS - 1], dtype);
    float first_y;
    memcpy(&first_y, &first_ys, sizeof first_y);
    if ((FUNCTION_INPUTS == 1 || !moves[1]) && has_shortcut(first_y))
        map_steps(to, inputs, moves, bytes, dtype, true, first_y);
    else
        map_steps(to, inputs, moves, bytes, dtype, false, 0);
}

CpuMap MAP_SYMBOL;

void MAP_SYMBOL(const Rule *rule, const MapRuns *runs, int input_count, int64_t bytes) {
    char *output = runs->data[MAP_OUTPUT];
    const char *const *inputs = (const char *const *)runs->data + MAP_INPUT;
    const bool *moves = runs->moves + MAP_INPUT;
    if (rule->input.dtype == DTYPE_FLOAT32)
        map_all(output, inputs, moves, bytes, DTYPE_FLOAT32);
    else if (rule->input.dtype == DTYPE_BFLOAT16)
        map_all(output, inputs, moves, bytes, DTYPE_BFLOAT16);
    else if (FUNCTION_IS_NATIVE && rule->input.dtype == DTYPE_FLOAT64)
        map_steps(output, inputs, moves, bytes, DTYPE_FLOAT64, false, 0);
    else
        map_all(output, inputs, moves, bytes, DTYPE_FLOAT16);
}
