/* Compiled once for each element size and instruction set: its CpuMap, named MAP_SYMBOL. */
#include "backends/cpu/lanes.h"

#include "backends/cpu/isa.h"
#include "ops/elementwise/body.h"

enum { STEP_BYTES = KEY_LANES * FOLD_LANE_BYTES };

INLINE void map_all(Rule rule, char *output, const char *const *inputs, const bool *moves,
                    int count, int variant, int64_t bytes) {
    const char *at[MAX_INPUTS];
    int64_t steps[MAX_INPUTS];
    for (int i = 0; i < count; i++) {
        at[i] = inputs[i];
        steps[i] = moves[i] ? STEP_BYTES : 0;
    }
    for (int64_t done = 0; done < bytes; done += STEP_BYTES) {
        Key operands[MAX_INPUTS];
#pragma GCC unroll 3
        for (int i = 0; i < count; at[i] += steps[i], i++)
#if CPU_VECTORS
            operands[i] = load_keys(at[i]);
        Key result = elementwise(operands, count, variant, &rule);
        memcpy(output + done, &result, sizeof result);
#else
            operands[i] = key_element(load_bits(at[i], FOLD_LANE_BYTES));
        store_bits(output + done, FOLD_LANE_BYTES,
                   key_bits(elementwise(operands, count, variant, &rule)));
#endif
    }
}

CpuMap MAP_SYMBOL;

void MAP_SYMBOL(const Rule *rule, char *output, const char *const *inputs, const bool *moves,
                int input_count, int64_t bytes) {
    if (input_count == 2 && rule->variant)
        map_all(*rule, output, inputs, moves, 2, ORDER_FLOATS, bytes);
    else if (input_count == 2)
        map_all(*rule, output, inputs, moves, 2, 0, bytes);
    else if (rule->variant)
        map_all(*rule, output, inputs, moves, 3, ORDER_FLOATS, bytes);
    else
        map_all(*rule, output, inputs, moves, 3, 0, bytes);
}
