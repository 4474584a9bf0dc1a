/* Compiled once for each element size: the elementwise ops on a GPU. An input may be the output, so
 * nothing is read through the read-only cache. */
#include "ops/lane.h"

#include "backends/cuda/grid.cuh"
#include "backends/cuda/packets.cuh"
#include "ops/elementwise.h"

enum { BYTES = FOLD_LANE_BYTES, ELEMENTS = LOAD_BYTES / BYTES };
typedef Packet<LOAD_BYTES> Whole;

INLINE uint64_t operand_bits(const MapPlan &plan, int operand, int64_t offset) {
    return plan.data[operand] ? load_bits(plan.data[operand] + offset, BYTES)
                              : plan.constants[operand];
}

INLINE void map_elements(const GpuMap &job, Offsets at, int count) {
    const MapPlan &plan = job.plan;
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        Key keys[OPERAND_COUNT] = {};
#pragma unroll
        for (int operand = MAP_INPUT; operand < OPERAND_COUNT; operand++)
            if (operand <= plan.input_count)
                keys[operand] = key_element(
                    operand_bits(plan, operand,
                                 at.of[operand] + (plan.axes[0].step.of[operand] ? i * BYTES : 0)));
        Key result = elementwise(keys + MAP_INPUT, plan.input_count, job.rule.variant, &job.rule);
        store_bits(plan.data[MAP_OUTPUT] + at.of[MAP_OUTPUT] + i * BYTES, BYTES, key_bits(result));
    }
}

INLINE Whole operand_packet(const MapPlan &plan, int operand, int64_t offset) {
    if (plan.axes[0].step.of[operand])
        return *(const Whole *)(plan.data[operand] + offset);
    uint64_t repeated =
        operand_bits(plan, operand, offset) * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * BYTES)));
    uint32_t low = (uint32_t)repeated, high = (uint32_t)(repeated >> 32);
    return {{low, high, low, high}};
}

INLINE bool is_partial(const GpuMap &job, int64_t packet) {
    int64_t extent = job.plan.axes[0].extent;
    return job.last_packet_elements < ELEMENTS &&
           (job.plan.rank == 1 ? packet : packet % extent) == extent - 1;
}

/* Only the first MOVING inputs differ from point to point. */
template <int INPUTS, int MOVING, int VARIANT, int LOADS>
INLINE void map_packets(const GpuMap &job, int64_t first) {
    const MapPlan &plan = job.plan;
    Whole inputs[LOADS][MOVING];
    char *outputs[LOADS] = {};
#pragma unroll
    for (int k = 0; k < LOADS; k++) {
        int64_t point = first + k * BLOCK_THREADS;
        if (point >= plan.count || is_partial(job, point))
            continue;
        Offsets at = locate(plan.axes, plan.rank, point);
        outputs[k] = plan.data[MAP_OUTPUT] + at.of[MAP_OUTPUT];
#pragma unroll
        for (int i = 0; i < MOVING; i++)
            inputs[k][i] = operand_packet(plan, MAP_INPUT + i, at.of[MAP_INPUT + i]);
    }
    Key keys[INPUTS];
#pragma unroll
    for (int i = MOVING; i < INPUTS; i++)
        keys[i] = key_element(operand_bits(plan, MAP_INPUT + i, 0));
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
            result.set<BYTES>(element, key_bits(elementwise(keys, INPUTS, VARIANT, &job.rule)));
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
    const MapPlan &plan = job.plan;
    int64_t first = (int64_t)blockIdx.x * (BLOCK_THREADS * MAP_LOADS) + threadIdx.x;
    await_earlier_kernels(false);
    if (job.packets && plan.input_count == 2)
        job.rule.variant ? map_all_packets<2, ORDER_FLOATS>(job, first)
                         : map_all_packets<2, 0>(job, first);
    else if (job.packets)
        job.rule.variant ? map_all_packets<3, ORDER_FLOATS>(job, first)
                         : map_all_packets<3, 0>(job, first);
    if (job.packets && job.last_packet_elements == ELEMENTS)
        return;
#pragma unroll 1
    for (int k = 0; k < MAP_LOADS && first < plan.count; k++, first += BLOCK_THREADS)
        if (!job.packets || is_partial(job, first))
            map_elements(job, locate(plan.axes, plan.rank, first),
                         job.packets ? job.last_packet_elements : 1);
}
