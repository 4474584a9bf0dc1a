/* Compiled once for each element size: the elementwise ops on a GPU. */
#include "backends/cuda/elementwise/words.cuh"

#define STAGED_INPUTS 3
#define STAGED_PACKETS STAGED_MAP_LOADS
#include "backends/cuda/elementwise/job.h"
#include "backends/cuda/map/staging.cuh"

enum { BYTES = FOLD_LANE_BYTES, WORD_BYTES = sizeof(words::Word) };

INLINE Whole computed_packet(const Whole *inputs, int count, int variant, const Rule &rule) {
    Whole result = {};
#pragma unroll
    for (int word = 0; word < LOAD_BYTES / WORD_BYTES; word++) {
        words::Key keys[STAGED_INPUTS] = {};
#pragma unroll
        for (int i = 0; i < count; i++)
            keys[i] = words::key_in(inputs[i].bits<WORD_BYTES>(word));
        result.set<WORD_BYTES>(word,
                               words::word_of(words::elementwise(keys, count, variant, &rule)));
    }
    return result;
}

template <int VALUE>
struct Constant {
    static constexpr int value = VALUE;
};

/* Calls run(count, variant) with the map's number of inputs and its variant, as Constants. */
template <class Run>
INLINE void specialise(const Map &map, Run run) {
    if (map.input_count == 2)
        map.rule.variant ? run(Constant<2>(), Constant<ORDER_FLOATS>())
                         : run(Constant<2>(), Constant<0>());
    else
        map.rule.variant ? run(Constant<3>(), Constant<ORDER_FLOATS>())
                         : run(Constant<3>(), Constant<0>());
}

/* ---- Aligned operands, which go straight to registers ---- */

INLINE bool moves_in_packet(const Map &map, int operand) {
    return map.plan.axes[0].stride.of[operand] != 0;
}

/* Of an input that does not move, it has only the first element. Copying that here would wait for
 * the load, and hold up the loads after it. */
INLINE Whole operand_packet(const Map &map, int operand, int64_t offset) {
    if (moves_in_packet(map, operand))
        return *(const Whole *)(map.plan.data[operand] + offset);
    Whole packet = {};
    packet.set<BYTES>(0, operand_bits<BYTES>(map, operand, offset));
    return packet;
}

INLINE bool is_partial(const GpuMap &job, int64_t packet) {
    int64_t extent = job.map.plan.axes[0].extent;
    return job.last_packet_elements < LOAD_BYTES / BYTES &&
           (job.map.plan.kept_rank == 1 ? packet : packet % extent) == extent - 1;
}

/* Does this thread's elements that are in no whole packet, one at a time. */
INLINE void map_leftovers(const GpuMap &job) {
    const Plan &plan = job.map.plan;
    const int count = job.map.input_count;
    if (job.last_packet_elements == LOAD_BYTES / BYTES)
        return;
    int64_t point = first_point(MAP_LOADS);
#pragma unroll 1
    for (int k = 0; k < MAP_LOADS && point < plan.slice_count; k++, point += BLOCK_THREADS) {
        if (!is_partial(job, point))
            continue;
        Offsets at = locate_point(plan, point);
#pragma unroll 1
        for (int done = 0; done < job.last_packet_elements * BYTES; done += BYTES) {
            words::Key keys[STAGED_INPUTS] = {};
#pragma unroll
            for (int i = 0; i < STAGED_INPUTS; i++) {
                const int operand = MAP_INPUT + i;
                int64_t offset = at.of[operand] + (moves_in_packet(job.map, operand) ? done : 0);
                if (i < count)
                    keys[i] = words::key_in(operand_bits<BYTES>(job.map, operand, offset));
            }
            store_bits(plan.data[MAP_OUTPUT] + at.of[MAP_OUTPUT] + done, BYTES,
                       words::word_of(
                           words::elementwise(keys, count, job.map.rule.variant, &job.map.rule)));
        }
    }
}

/* Only the first MOVING inputs differ from point to point. */
template <int INPUTS, int MOVING, int VARIANT, int LOADS>
INLINE void map_packets(const GpuMap &job, int64_t first) {
    const Plan &plan = job.map.plan;
    Whole inputs[LOADS][MOVING];
    char *outputs[LOADS] = {};
#pragma unroll
    for (int k = 0; k < LOADS; k++) {
        int64_t point = first + k * BLOCK_THREADS;
        if (point >= plan.slice_count || is_partial(job, point))
            continue;
        Offsets at = locate_point(plan, point);
        outputs[k] = plan.data[MAP_OUTPUT] + at.of[MAP_OUTPUT];
#pragma unroll
        for (int i = 0; i < MOVING; i++)
            inputs[k][i] = operand_packet(job.map, MAP_INPUT + i, at.of[MAP_INPUT + i]);
    }
    Whole packets[INPUTS];
#pragma unroll
    for (int i = MOVING; i < INPUTS; i++)
        packets[i] = repeated<BYTES>(job.map, MAP_INPUT + i, 0);
#pragma unroll
    for (int k = 0; k < LOADS; k++) {
        if (!outputs[k])
            continue;
#pragma unroll
        for (int i = 0; i < MOVING; i++)
            packets[i] = moves_in_packet(job.map, MAP_INPUT + i)
                             ? inputs[k][i]
                             : copies_of<BYTES>(inputs[k][i].template bits<BYTES>(0));
        *(Whole *)outputs[k] = computed_packet(packets, INPUTS, VARIANT, job.map.rule);
    }
}

template <int INPUTS, int VARIANT>
INLINE void map_all_packets(const GpuMap &job, int64_t first) {
    constexpr int loads = INPUTS == 3 ? MAP_LOADS / 2 : MAP_LOADS;
    if (job.only_first_moves)
        return map_packets<INPUTS, 1, VARIANT, MAP_LOADS>(job, first);
#pragma unroll 1
    for (int k = 0; k < MAP_LOADS; k += loads)
        map_packets<INPUTS, INPUTS, VARIANT, loads>(job, first + k * BLOCK_THREADS);
}

KERNEL(BYTES == 8 ? 2 : 3) map(const __grid_constant__ GpuMap job) {
    await_earlier_kernels(false);
    specialise(job.map, [&](auto count, auto variant) {
        map_all_packets<count.value, variant.value>(job, first_point(MAP_LOADS));
    });
    map_leftovers(job);
}

/* ---- Any other operands ---- */

KERNEL(STAGED_MAP_BLOCKS) map_staged(const __grid_constant__ StagedMap job) {
    await_earlier_kernels(false);
    int packet_count = job.packets_per_thread;
    if (job.has_tiles)
        packet_count = stage_tile<BYTES>(job);
    else
        stage_scattered<BYTES>(job);
    await_copies();
    specialise(job.map, [&](auto count, auto variant) {
#pragma unroll 1
        for (int k = 0; k < packet_count; k++) {
            Whole packets[count.value];
#pragma unroll
            for (int i = 0; i < count.value; i++)
                packets[i] = staged(k, i);
            staged(k, 0) = computed_packet(packets, count.value, variant.value, job.map.rule);
        }
    });
    if (job.has_tiles)
        unstage_tile<BYTES>(job);
    else
        unstage_scattered<BYTES>(job);
}
