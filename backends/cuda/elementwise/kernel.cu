/* Compiled once for each element size: the elementwise ops on a GPU. */
#include "ops/math/lane.h"

#include "backends/cuda/map.cuh"
#include "backends/cuda/map_job.h"
#include "ops/elementwise/body.h"

enum { BYTES = FOLD_LANE_BYTES, ELEMENTS = LOAD_BYTES / BYTES };

INLINE Whole operand_packet(const Map &map, int operand, int64_t offset) {
    if (map.plan.axes[0].stride.of[operand])
        return *(const Whole *)(map.plan.data[operand] + offset);
    return repeated<BYTES>(map, operand, offset);
}

INLINE bool is_partial(const GpuMap &job, int64_t packet) {
    int64_t extent = job.map.plan.axes[0].extent;
    return job.last_packet_elements < LOAD_BYTES / BYTES &&
           (job.map.plan.kept_rank == 1 ? packet : packet % extent) == extent - 1;
}

/* Does this thread's elements that are in no whole packet, one at a time. result(bits_of) gives the
 * bits of one, from bits_of(operand). */
template <class Result>
INLINE void map_leftovers(const GpuMap &job, Result result) {
    const Plan &plan = job.map.plan;
    if (job.packets && job.last_packet_elements == LOAD_BYTES / BYTES)
        return;
    int64_t point = first_point(MAP_LOADS);
#pragma unroll 1
    for (int k = 0; k < MAP_LOADS && point < plan.slice_count; k++, point += BLOCK_THREADS) {
        if (job.packets && !is_partial(job, point))
            continue;
        Offsets at = locate_point(plan, point);
#pragma unroll 1
        for (int i = 0; i < (job.packets ? job.last_packet_elements : 1); i++)
            store_bits(plan.data[MAP_OUTPUT] + at.of[MAP_OUTPUT] + i * BYTES, BYTES,
                       result([&](int operand) {
                           int64_t offset =
                               at.of[operand] + (plan.axes[0].stride.of[operand] ? i * BYTES : 0);
                           return operand_bits<BYTES>(job.map, operand, offset);
                       }));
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
    Key keys[INPUTS];
#pragma unroll
    for (int i = MOVING; i < INPUTS; i++)
        keys[i] = key_element(operand_bits<BYTES>(job.map, MAP_INPUT + i, 0));
#pragma unroll
    for (int k = 0; k < LOADS; k++) {
        if (!outputs[k])
            continue;
        Whole result = {};
#pragma unroll
        for (int element = 0; element < ELEMENTS; element++) {
#pragma unroll
            for (int i = 0; i < MOVING; i++)
                keys[i] = key_element(inputs[k][i].template bits<BYTES>(element));
            result.set<BYTES>(element, key_bits(elementwise(keys, INPUTS, VARIANT, &job.map.rule)));
        }
        *(Whole *)outputs[k] = result;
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
    const Rule &rule = job.map.rule;
    int count = job.map.input_count;
    int64_t first = first_point(MAP_LOADS);
    await_earlier_kernels(false);
    if (job.packets && count == 2)
        rule.variant ? map_all_packets<2, ORDER_FLOATS>(job, first)
                     : map_all_packets<2, 0>(job, first);
    else if (job.packets)
        rule.variant ? map_all_packets<3, ORDER_FLOATS>(job, first)
                     : map_all_packets<3, 0>(job, first);
    map_leftovers(job, [&](auto bits_of) {
        Key keys[MAP_OPERANDS - MAP_INPUT] = {};
#pragma unroll
        for (int i = 0; i < MAP_OPERANDS - MAP_INPUT; i++)
            if (i < count)
                keys[i] = key_element(bits_of(MAP_INPUT + i));
        return key_bits(elementwise(keys, count, rule.variant, &rule));
    });
}
