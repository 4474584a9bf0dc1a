/* Compiled once for each function and instruction set: its CpuMap, named MAP_SYMBOL. */
#define FOLD_LANE_BYTES 8
#define FOLD_PAIR 0
#include "backends/cpu/lanes.h"

#if CPU_VECTORS
#include "backends/cpu/singles.h"
#else
#include "ops/math/single.h"
#define SINGLE_LANES 1
#endif

#include "backends/cpu/isa.h"
#include "ops/function/function.h"

#if CPU_VECTORS
INLINE void step_float32(char *to, const char *from) {
    store_as_float32(to, evaluate(load_narrow_floats(from, DTYPE_FLOAT32)));
}

OUT_OF_LINE void settle(char *to, const char *from, Dtype dtype) {
    for (int64_t done = 0; done < SINGLE_LANES; done += WIDE_LANES) {
        Real x = load_narrow_floats(from + 2 * done, dtype);
        Wide bits = dtype == DTYPE_FLOAT16 ? rounded_value(x, DTYPE_FLOAT16)
                                           : rounded_value(x, DTYPE_BFLOAT16);
        for (int64_t lane = 0; lane < WIDE_LANES; lane++)
            store_bits(to + 2 * (done + lane), 2, (uint64_t)bits[lane]);
    }
}

INLINE void step_16_bits(char *to, const char *from, Dtype dtype) {
    SingleMask unsure = {0};
    SingleBits bits = rounded_estimate(load_singles(from, dtype), dtype, &unsure);
    if (__builtin_expect(any_single_lane(unsure), 0))
        settle(to, from, dtype);
    else
        store_halves(to, bits);
}
#else
INLINE void step_float32(char *to, const char *from) {
    store_bits(to, 4,
               (uint64_t)rounded_value(real_element(load_bits(from, 4), DTYPE_FLOAT32, NULL),
                                       DTYPE_FLOAT32));
}

INLINE void step_16_bits(char *to, const char *from, Dtype dtype) {
    Single x = single_element((uint32_t)load_bits(from, 2), dtype);
    SingleMask unsure = false;
    SingleBits bits = rounded_estimate(x, dtype, &unsure);
    store_bits(to, 2, unsure ? (uint64_t)rounded_value(x, dtype) : bits);
}
#endif

INLINE void map_all(char *output, const char *input, bool moves, int64_t bytes, Dtype dtype) {
    int64_t step_bytes = dtype == DTYPE_FLOAT32 ? 4 * WIDE_LANES : 2 * SINGLE_LANES;
    for (int64_t done = 0; done < bytes; done += step_bytes, input += moves ? step_bytes : 0)
        if (dtype == DTYPE_FLOAT32)
            step_float32(output + done, input);
        else
            step_16_bits(output + done, input, dtype);
}

CpuMap MAP_SYMBOL;

void MAP_SYMBOL(const Rule *rule, char *output, const char *const *inputs, const bool *moves,
                int input_count, int64_t bytes) {
    if (rule->input.dtype == DTYPE_FLOAT32)
        map_all(output, inputs[0], moves[0], bytes, DTYPE_FLOAT32);
    else if (rule->input.dtype == DTYPE_BFLOAT16)
        map_all(output, inputs[0], moves[0], bytes, DTYPE_BFLOAT16);
    else
        map_all(output, inputs[0], moves[0], bytes, DTYPE_FLOAT16);
}
