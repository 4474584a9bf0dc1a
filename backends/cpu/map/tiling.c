#include "backends/cpu/map/tiling.h"

#include "backends/cpu/isa.h"
#include "backends/cpu/prefetch.h"
#include "backends/cpu/tuning.h"

static void swap_axes(Axis *axes, int one, int other) {
    Axis moved = axes[one];
    axes[one] = axes[other];
    axes[other] = moved;
}

/* How many operands would be read or written in place if rows ran along this axis, and would be
 * transposed if they ran along the other. */
static int count_preferring(const Map *map, const Axis *axis, const Axis *other) {
    int count = 0, bytes = map->rule.input.bytes;
    for (int i = 0; i <= map->input_count; i++)
        count +=
            axis->stride.of[i] == bytes && other->stride.of[i] != bytes && other->stride.of[i] != 0;
    return count;
}

/* If an operand is transposed, makes axes 0 and 1 the two along which operands are adjacent. Rows
 * run along the one that leaves fewer to transpose: with two Fortran inputs, only the output. */
static bool put_transposed_axes_first(Map *map) {
    Axis *axes = map->plan.axes;
    for (int axis = 1; axis < map->plan.kept_rank; axis++) {
        int preferring = count_preferring(map, &axes[axis], axes);
        if (preferring == 0)
            continue;
        swap_axes(axes, 1, axis);
        if (preferring >= count_preferring(map, axes, &axes[1]))
            swap_axes(axes, 0, 1);
        return true;
    }
    return false;
}

/* As many steps along an axis as fit, where each takes `bytes`. If it is not the whole axis, they
 * fill whole steps of a CpuMap where they can. */
static int64_t steps_that_fit(const Axis *axis, int64_t bytes, int64_t room) {
    int64_t most = room / bytes, unit = MAP_STEP_BYTES / smaller(bytes & -bytes, MAP_STEP_BYTES);
    return axis->extent <= most ? axis->extent : most >= unit ? most & -unit : most;
}

/* An odd number of cache lines, so that the elements of a column do not evict each other. */
static int64_t pitch_for(int64_t row_bytes) {
    return (divide_up(row_bytes, CACHE_LINE_BYTES) | 1) * CACHE_LINE_BYTES;
}

/* Bit k: operand k moves within a tile, and its rows are not adjacent elements. */
static unsigned copied_operands(const Map *map) {
    const Axis *axes = map->plan.axes;
    unsigned copied = 0;
    for (int i = 0; i <= map->input_count; i++)
        if (axes[0].stride.of[i] != map->rule.input.bytes &&
            (axes[0].stride.of[i] != 0 || axes[1].stride.of[i] != 0))
            copied |= 1U << i;
    return copied;
}

/* Whether one call of the loop can take so many whole rows, as they lie in memory and with nothing
 * between them in the buffers. There, rows a large power of two apart would evict each other. */
static bool joins_rows(const Map *map, unsigned copied, int64_t rows) {
    const Axis *axes = map->plan.axes;
    const int64_t row_bytes = axes[0].extent * map->rule.input.bytes;
    bool joins = row_bytes < LONG_MAP_ROW_BYTES && (row_bytes & -row_bytes) * rows < CROWDED_BYTES;
    for (int i = 0; i <= map->input_count; i++)
        joins &= copied >> i & 1 || axes[0].stride.of[i] == 0 || axes[1].stride.of[i] == row_bytes;
    return joins;
}

/* Memory is fastest in long runs. So rows are as long as a tile in L2 allows, while the transposed
 * operands still get a few cache lines at a time. */
static MapTiling large_tiles(const Map *map, int64_t large_bytes) {
    const Axis *axes = map->plan.axes;
    const int bytes = map->rule.input.bytes;
    const unsigned copied = copied_operands(map);
    const int64_t room = large_bytes / __builtin_popcount(copied);
    int64_t rows = smaller(axes[1].extent, smaller(LARGE_MAP_RUN_BYTES / bytes, LARGE_MAP_ROWS));
    int64_t width = steps_that_fit(axes, bytes, smaller(room / rows, LARGE_MAP_ROW_BYTES));
    bool joins = width == axes[0].extent && joins_rows(map, copied, rows);
    return (MapTiling){
        {width, rows, 1}, .pitch = joins ? 0 : pitch_for(width * bytes), .large_buffers = copied};
}

/* Whether an input has one element for each row. */
static bool has_column(const Map *map) {
    const Axis *axes = map->plan.axes;
    for (int i = MAP_INPUT; i <= map->input_count; i++)
        if (axes[0].stride.of[i] == 0 && axes[1].stride.of[i] != 0)
            return true;
    return false;
}

/* Rows of middling length, which no operand needs a copy of, are passed to the loop where they lie.
 * Copying out a column costs more than copying a row, which is done only once. */
static bool takes_rows_in_place(const Map *map) {
    const int64_t row_bytes = map->plan.axes[0].extent * map->rule.input.bytes;
    bool takes =
        row_bytes < ALIGNED_MAP_ROW_BYTES &&
        (has_column(map) ? row_bytes >= LONG_MAP_ROW_BYTES : row_bytes > SHORT_MAP_ROW_BYTES);
    for (int i = 0; i <= map->input_count; i++)
        takes &= map_is_adjacent(map, i);
    return takes;
}

/* A buffer has at most one step for each row. */
static MapTiling tiles_in_place(const Map *map) {
    const Axis *axes = map->plan.axes;
    int64_t rows = SHARED_MAP_TILE_BYTES / (axes[0].extent * map->rule.input.bytes);
    rows = smaller(smaller(rows, axes[1].extent), MAP_TILE_BYTES / MAP_STEP_BYTES);
    return (MapTiling){{axes[0].extent, rows, 1}, .pitch = MAP_STEP_BYTES};
}

/* These have whole rows, unless an operand is transposed. */
static MapTiling small_tiles(const Map *map, bool is_transposed) {
    const Axis *axes = map->plan.axes;
    const int bytes = map->rule.input.bytes;
    const int64_t room = MAP_TILE_BYTES;
    int64_t width = axes[0].extent;
    if (is_transposed)
        width =
            steps_that_fit(axes, bytes, room / smaller(axes[1].extent, CACHE_LINE_BYTES / bytes));
    int64_t rows = steps_that_fit(&axes[1], width * bytes, room);
    bool has_layers = width == axes[0].extent && rows == axes[1].extent;
    int64_t layers = has_layers ? steps_that_fit(&axes[2], rows * width * bytes, room) : 1;
    return (MapTiling){.extents = {width, rows, layers}};
}

static MapTiling counted(const Plan *plan, MapTiling tiling) {
    tiling.count = plan->slice_count;
    for (int axis = 0; axis < TILE_RANK; axis++) {
        int64_t extent = plan->axes[axis].extent;
        tiling.count = tiling.count / extent * divide_up(extent, tiling.extents[axis]);
    }
    return tiling;
}

MapTiling map_tiling_choose(Map *map, int64_t large_bytes) {
    Plan *plan = &map->plan;
    Axis *axes = plan->axes;
    const int bytes = map->rule.input.bytes;
    const bool is_transposed = put_transposed_axes_first(map);
    const int64_t row_bytes = axes[0].extent * bytes;
    const bool is_in_place = plan->kept_rank > 1 && takes_rows_in_place(map);
    if (!is_transposed && !is_in_place && (plan->kept_rank == 1 || row_bytes > SHORT_MAP_ROW_BYTES))
        return (MapTiling){0};
    for (; plan->kept_rank < TILE_RANK; plan->kept_rank++)
        axes[plan->kept_rank] = (Axis){.extent = 1};
    if (is_in_place)
        return counted(plan, tiles_in_place(map));
    if (row_bytes * axes[1].extent * axes[2].extent < SMALL_MAP_TILE_BYTES)
        plan_put_longest_first(axes + 2, plan->kept_rank - 2);

    const bool is_large = large_bytes > 0 && is_transposed && row_bytes > NARROW_MAP_ROW_BYTES &&
                          row_bytes * axes[1].extent > MAP_TILE_BYTES;
    return counted(plan,
                   is_large ? large_tiles(map, large_bytes) : small_tiles(map, is_transposed));
}

MapTiling map_tiling_without_large_buffers(const Map *map) {
    return counted(&map->plan, small_tiles(map, true));
}

TileCursor map_tile_at(const Plan *plan, const MapTiling *tiling, int64_t number) {
    TileCursor cursor = {.number = number};
    int64_t point = 0, points_per_step = 1;
    for (int axis = 0; axis < TILE_RANK; axis++) {
        int64_t extent = plan->axes[axis].extent, count = divide_up(extent, tiling->extents[axis]);
        cursor.first[axis] = number % count * tiling->extents[axis];
        cursor.tile.extents[axis] = smaller(tiling->extents[axis], extent - cursor.first[axis]);
        point += cursor.first[axis] * points_per_step;
        points_per_step *= extent;
        number /= count;
    }
    cursor.tile.at = locate(plan->axes, plan->kept_rank, point + number * points_per_step);
    return cursor;
}

void map_tile_advance(const Plan *plan, const MapTiling *tiling, TileCursor *cursor) {
    cursor->number++;
    for (int axis = 0; axis < TILE_RANK; axis++) {
        const Axis *along = &plan->axes[axis];
        int64_t old = cursor->first[axis], next = old + tiling->extents[axis];
        int64_t first = cursor->first[axis] = next < along->extent ? next : 0;
        cursor->tile.extents[axis] = smaller(tiling->extents[axis], along->extent - first);
        for (int i = 0; i < MAP_OPERANDS; i++)
            cursor->tile.at.of[i] += (first - old) * along->stride.of[i];
        if (first > 0)
            return;
    }
    *cursor = map_tile_at(plan, tiling, cursor->number);
}
