#include "backends/cuda/elementwise/job.h"

static bool fits_packets(const Map *map, int bytes) {
    const Plan *plan = &map->plan;
    uint64_t offsets = 0;
    for (int operand = 0; operand <= map->input_count; operand++) {
        int64_t stride = plan->axes[0].stride.of[operand];
        if (stride == 0 && operand != MAP_OUTPUT)
            continue;
        offsets |= (uintptr_t)plan->data[operand] | (stride != bytes);
        for (int axis = 1; axis < plan->kept_rank; axis++)
            offsets |= (uint64_t)plan->axes[axis].stride.of[operand];
    }
    return offsets % LOAD_BYTES == 0;
}

unsigned elementwise_job_plan(GpuMap *job) {
    Plan *plan = &job->map.plan;
    int bytes = job->map.rule.input.bytes, elements = LOAD_BYTES / bytes;
    if (!fits_packets(&job->map, bytes))
        return 0;
    job->only_first_moves = map_only_first_moves(&job->map);
    Axis *first = plan->axes;
    int64_t packets = divide_up(first->extent, elements);
    job->last_packet_elements = (int)(first->extent - (packets - 1) * elements);
    plan->slice_count = plan->slice_count / first->extent * packets;
    first->extent = packets;
    for (int operand = 0; operand < MAP_OPERANDS; operand++)
        first->stride.of[operand] *= elements;
    return (unsigned)divide_up(plan->slice_count, (int64_t)BLOCK_THREADS * MAP_LOADS);
}
