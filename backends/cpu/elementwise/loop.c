/* Compiled once for each element size and instruction set: its CpuMap, named MAP_SYMBOL. */
#include "backends/cpu/lanes.h"

#include "backends/cpu/isa.h"
#include "backends/cpu/prefetch.h"
#include "ops/elementwise/body.h"

enum { KEY_BYTES = KEY_LANES * FOLD_LANE_BYTES };

#if CPU_VECTORS
INLINE Key keys_at(const char *at) { return load_keys(at); }
INLINE void store_keys(char *to, Key keys) { memcpy(to, &keys, sizeof keys); }
#else
INLINE Key keys_at(const char *at) { return key_element(load_bits(at, FOLD_LANE_BYTES)); }
INLINE void store_keys(char *to, Key keys) { store_bits(to, FOLD_LANE_BYTES, key_bits(keys)); }
#endif

/* Only the first `moving` inputs may move. What the body does to the others is done once. */
INLINE void map_steps(Rule rule, const MapRuns *runs, int count, int moving, int variant,
                      int64_t bytes) {
    char *output = runs->data[MAP_OUTPUT];
    const int64_t output_ahead = runs->ahead[MAP_OUTPUT];
    const char *at[MAX_INPUTS];
    int64_t steps[MAX_INPUTS], ahead[MAX_INPUTS];
    Key operands[MAX_INPUTS];
    for (int i = 0; i < count; i++) {
        at[i] = runs->data[MAP_INPUT + i];
        ahead[i] = runs->ahead[MAP_INPUT + i];
        steps[i] = runs->moves[MAP_INPUT + i] ? MAP_STEP_BYTES : 0;
        operands[i] = keys_at(at[i]);
    }
    for (const char *end = output + bytes; output < end; output += MAP_STEP_BYTES) {
        prefetch(output, output_ahead);
#pragma GCC unroll 4
        for (int done = 0; done < MAP_STEP_BYTES; done += KEY_BYTES) {
#pragma GCC unroll 3
            for (int i = 0; i < moving; i++)
                operands[i] = keys_at(at[i] + done);
            store_keys(output + done, elementwise(operands, count, variant, &rule));
        }
#pragma GCC unroll 3
        for (int i = 0; i < moving; i++) {
            prefetch(at[i], ahead[i]);
            at[i] += steps[i];
        }
    }
}

INLINE void map_all(Rule rule, const MapRuns *runs, int count, int variant, int64_t bytes) {
    if (runs->moves[MAP_INPUT + 1] || runs->moves[MAP_INPUT + count - 1])
        map_steps(rule, runs, count, count, variant, bytes);
    else
        map_steps(rule, runs, count, 1, variant, bytes);
}

CpuMap MAP_SYMBOL;

void MAP_SYMBOL(const Rule *rule, const MapRuns *runs, int input_count, int64_t bytes) {
    if (input_count == 2 && rule->variant)
        map_all(*rule, runs, 2, ORDER_FLOATS, bytes);
    else if (input_count == 2)
        map_all(*rule, runs, 2, 0, bytes);
    else if (rule->variant)
        map_all(*rule, runs, 3, ORDER_FLOATS, bytes);
    else
        map_all(*rule, runs, 3, 0, bytes);
}
