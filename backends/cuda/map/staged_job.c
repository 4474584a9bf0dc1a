/* Chooses the packets so that both a warp's reads and its writes fill whole sectors of memory. */
#include "backends/cuda/map/staged_job.h"

_Static_assert((int)PACKED_POSITION < (int)MAX_OPERANDS, "the plan has room for the position");

static bool has_whole_packets(const Map *map, int operand, int packed) {
    const Plan *plan = &map->plan;
    uint64_t offsets = (uintptr_t)plan->data[operand];
    for (int axis = 0; axis < plan->kept_rank; axis++)
        offsets |= axis == packed ? 0 : (uint64_t)plan->axes[axis].stride.of[operand];
    return plan->axes[packed].stride.of[operand] == map->rule.input.bytes &&
           offsets % LOAD_BYTES == 0;
}

/* The axis along which a packet's elements are neighbours, or -1 if none is worth it. Threads go
 * along axis 0, as the output does. So packets go along a transposed input, if there is one. */
static int axis_of_neighbours(const Map *map, int elements) {
    const Plan *plan = &map->plan;
    for (int axis = 1; axis < plan->kept_rank; axis++)
        for (int operand = MAP_INPUT; operand < MAP_INPUT + map->input_count; operand++)
            if (plan->axes[axis].stride.of[operand] == map->rule.input.bytes &&
                plan->axes[0].stride.of[operand] != 0 && plan->axes[axis].extent >= elements)
                return axis;
    return has_whole_packets(map, MAP_OUTPUT, 0) && plan->axes[0].extent >= elements ? 0 : -1;
}

static int longest_axis(const Plan *plan) {
    int longest = 0;
    for (int axis = 1; axis < plan->kept_rank; axis++)
        longest = plan->axes[axis].extent > plan->axes[longest].extent ? axis : longest;
    return longest;
}

static bool is_flat(const StagedMap *job) {
    const Plan *plan = &job->map.plan;
    bool flat = plan->kept_rank == 1 && job->whole_operands >> MAP_OUTPUT & 1;
    for (int operand = MAP_INPUT; operand < MAP_INPUT + job->map.input_count; operand++)
        flat &= job->whole_operands >> operand & 1 ||
                (job->map.input_count > 1 && plan->axes[0].stride.of[operand] == 0);
    return flat;
}

unsigned staged_map_plan(StagedMap *job, int most_packets) {
    Plan *plan = &job->map.plan;
    job->only_first_moves = map_only_first_moves(&job->map);
    job->flat_blocks = 0;
    job->packets_per_thread = 0;
    int64_t tile_count = map_tiles_plan(&job->map, &job->tiles);
    job->has_tiles = tile_count > 0;
    if (job->has_tiles)
        return (unsigned)tile_count;

    int elements = LOAD_BYTES / job->map.rule.input.bytes;
    int packed = axis_of_neighbours(&job->map, elements);
    bool are_neighbours = packed >= 0;
    job->whole_operands = 0;
    for (int operand = 0; are_neighbours && operand <= job->map.input_count; operand++)
        job->whole_operands |= (unsigned)has_whole_packets(&job->map, operand, packed) << operand;

    /* Otherwise the axis is cut into as many stretches as a packet has elements, and a packet takes
     * one from each. Neighbouring threads then have neighbouring elements. */
    Axis *axis = &plan->axes[are_neighbours ? packed : longest_axis(plan)];
    job->packed_extent = axis->extent;
    axis->extent = divide_up(job->packed_extent, elements);
    axis->stride.of[PACKED_POSITION] = 1;
    for (int operand = 0; operand < MAX_OPERANDS; operand++) {
        job->element_stride.of[operand] =
            axis->stride.of[operand] * (are_neighbours ? 1 : axis->extent);
        axis->stride.of[operand] *= are_neighbours ? elements : 1;
    }
    plan->slice_count = plan->slice_count / job->packed_extent * axis->extent;

    /* A thread takes fewer while the GPU has idle room. */
    int64_t packets = plan->slice_count / ((int64_t)BUSY_BLOCKS * BLOCK_THREADS);
    job->packets_per_thread = (int)smaller(larger(packets, 1), most_packets);
    int64_t block_packets = (int64_t)BLOCK_THREADS * job->packets_per_thread;
    job->flat_blocks = is_flat(job) ? (unsigned)(job->packed_extent / elements / block_packets) : 0;
    return (unsigned)divide_up(plan->slice_count, block_packets);
}
