#include "backends/cuda/map/tiles.h"

#include <stdlib.h>

/* Whether the operand moves along `axis`, and by less than along `other`, if at all along that. */
static bool is_nearer(const Axis *axis, const Axis *other, int operand) {
    int64_t stride = llabs(axis->stride.of[operand]),
            other_stride = llabs(other->stride.of[operand]);
    return stride != 0 && (other_stride == 0 || stride < other_stride);
}

/* The axis along which a transposed input's elements are closest, or 0 if no input is transposed.
 * The output's is axis 0. */
static int transposed_axis(const Map *map) {
    const Axis *axes = map->plan.axes;
    int nearest = 0;
    for (int operand = MAP_INPUT; operand <= map->input_count && nearest == 0; operand++)
        for (int axis = 1; axis < map->plan.kept_rank && axes[0].stride.of[operand] != 0; axis++)
            if (is_nearer(&axes[axis], &axes[nearest], operand))
                nearest = axis;
    return nearest;
}

static bool has_quads(const Map *map, int operand, int fast) {
    const Plan *plan = &map->plan;
    uint64_t offsets = (uintptr_t)plan->data[operand] | (uint64_t)plan->axes[fast].extent;
    for (int axis = 0; axis < plan->kept_rank; axis++)
        offsets |= axis == fast ? 0 : (uint64_t)plan->axes[axis].stride.of[operand];
    return map->rule.input.bytes == 1 && plan->axes[fast].stride.of[operand] == 1 &&
           offsets % QUAD_BYTES == 0;
}

static Sweep sweep_of(const Map *map, const int *side_bits, int operand) {
    const Axis *axes = map->plan.axes;
    const int fast = is_nearer(&axes[1], &axes[0], operand), slow = !fast;
    const bool quads = has_quads(map, operand, fast);
    const int quad_bits = quads ? QUAD_BITS : 0, side = side_bits[fast] - quad_bits;
    if (side <= BLOCK_BITS)
        return (Sweep){fast, side, slow, BLOCK_BITS - side, quads};
    const int stretch = BLOCK_BITS - side_bits[slow];
    return (Sweep){fast, stretch, fast, stretch + quad_bits, quads};
}

int64_t map_tiles_plan(Map *map, MapTiles *tiles) {
    Plan *plan = &map->plan;
    const int bytes = map->rule.input.bytes, transposed = transposed_axis(map);
    if (transposed == 0)
        return 0;
    const bool is_longer = plan->axes[transposed].extent > plan->axes[0].extent;
    const Axis sides[2] = {plan->axes[is_longer ? transposed : 0],
                           plan->axes[is_longer ? 0 : transposed]};
    const int bits = BLOCK_BITS + __builtin_ctz((unsigned)TILE_STEPS(bytes));
    int row_bits = 1;
    while (row_bits < bits / 2 && INT64_C(1) << row_bits < sides[1].extent)
        row_bits++;
    *tiles = (MapTiles){.side_bits = {bits - row_bits, row_bits}};

    int64_t count = plan->slice_count;
    for (int axis = 0; axis < 2; axis++) {
        int64_t along = divide_up(sides[axis].extent, INT64_C(1) << tiles->side_bits[axis]);
        tiles->counts[axis] = (unsigned)along;
        count = count / sides[axis].extent * along;
    }
    /* A tile of 1-byte elements may be emptier, because its threads skip the absent ones. */
    if (count << bits > plan->slice_count * EMPTIEST_MAP_TILE * (bytes == 1 ? 2 : 1))
        return 0;

    /* A warp that goes down the columns has a part of each row. With this gap, no two of those
     * parts start in the same one of the 32 banks of 4 bytes. */
    const int64_t gap = larger(larger(bytes, 4), 32 * 4 >> row_bits);
    tiles->pitch = (bytes << tiles->side_bits[0]) + (int)gap;
    plan->axes[transposed] = plan->axes[1];
    plan->axes[0] = sides[0];
    plan->axes[1] = sides[1];
    if (plan->kept_rank == 2)
        plan->axes[plan->kept_rank++] = (Axis){.extent = 1};
    for (int operand = 0; operand < MAP_OPERANDS; operand++)
        tiles->sweeps[operand] = sweep_of(map, tiles->side_bits, operand);
    return count;
}
