#include "backends/cpu/map.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/gather.h"
#include "backends/cpu/prefetch.h"
#include "backends/cpu/tuning.h"
#include "runtime/threads/threads.h"

#include <string.h>

enum { MAP_TILE_BYTES = 8192, SHORT_MAP_ROW_BYTES = 256 };

typedef struct MapJob {
    const Map *map;
    const CpuIsa *isa;
    CpuMap *loop;
    bool rounds;
    int threads;
    /* A tile has rows along axis 0, one for each step along axis 1. With 0 rows there are no tiles,
     * and each piece is a part of one row. */
    int64_t tile_rows, tile_width;
} MapJob;

static inline Strided piece_of(const Map *map, int operand, const Offsets *at, int64_t rows) {
    const Plan *plan = &map->plan;
    const char *data = plan->data[operand] ? plan->data[operand] + at->of[operand]
                                           : (const char *)&map->constants[operand];
    return (Strided){data, rows > 1 ? plan->axes[1].stride.of[operand] : 0,
                     plan->axes[0].stride.of[operand], map->rule.input.bytes};
}

/* Whether its elements are all adjacent, and fill whole steps. Other pieces go through buffers. */
static inline bool is_in_place(Strided piece, int64_t rows, int64_t width) {
    return rows * width * piece.bytes % MAP_STEP_BYTES == 0 && piece.column_stride == piece.bytes &&
           (rows == 1 || piece.row_stride == width * piece.bytes);
}

static void map_piece(const MapJob *job, Offsets at, int64_t rows, int64_t width) {
    const Map *map = job->map;
    int bytes = map->rule.input.bytes, lanes = MAP_STEP_BYTES / bytes;
    int64_t padded = (rows * width * bytes + MAP_STEP_BYTES - 1) & -MAP_STEP_BYTES;
    _Alignas(MAP_STEP_BYTES) char buffers[MAP_OPERANDS][MAP_TILE_BYTES];
    const char *inputs[MAX_INPUTS] = {0};
    bool moves[MAX_INPUTS] = {0};
    for (int i = 0, operand = MAP_INPUT; i < map->input_count; i++, operand++) {
        Strided from = piece_of(map, operand, &at, rows);
        moves[i] = from.row_stride != 0 || from.column_stride != 0;
        inputs[i] = buffers[operand];
        if (!moves[i]) {
            gather(job->isa, buffers[operand], lanes, from, 1, lanes);
        } else if (is_in_place(from, rows, width)) {
            inputs[i] = from.data;
        } else {
            memset(buffers[operand] + padded - MAP_STEP_BYTES, 0, MAP_STEP_BYTES);
            gather(job->isa, buffers[operand], width, from, rows, width);
        }
    }
    Strided to = piece_of(map, MAP_OUTPUT, &at, rows);
    bool writes_in_place = is_in_place(to, rows, width);
    char *output = writes_in_place ? (char *)to.data : buffers[MAP_OUTPUT];
    job->loop(&map->rule, output, inputs, moves, map->input_count, padded);
    if (!writes_in_place)
        scatter(job->isa, to, output, width * to.bytes, rows, width);
}

static bool is_adjacent(const Map *map, int operand) {
    int64_t stride = map->plan.axes[0].stride.of[operand];
    return stride == map->rule.input.bytes || stride == 0;
}

static void map_rows(const MapJob *job, int32_t thread) {
    const Plan *plan = &job->map->plan;
    int bytes = job->map->rule.input.bytes;
    int64_t lanes = MAP_STEP_BYTES / bytes, longest = INT64_MAX;
    for (int i = 0; i <= job->map->input_count; i++)
        longest = is_adjacent(job->map, i) ? longest : MAP_PIECE_BYTES / bytes;
    int64_t extent = plan->axes[0].extent, end = plan->slice_count * (thread + 1) / job->threads;
    for (int64_t position = plan->slice_count * thread / job->threads; position < end;) {
        int64_t length = smaller(smaller(end - position, extent - position % extent), longest);
        length = length >= lanes ? length & -lanes : length;
        map_piece(job, locate(plan->axes, plan->kept_rank, position), 1, length);
        position += length;
    }
}

static void map_tiles(const MapJob *job, int32_t thread) {
    const Plan *plan = &job->map->plan;
    int64_t columns = plan->axes[0].extent, rows = plan->axes[1].extent;
    int64_t across = divide_up(columns, job->tile_width), down = divide_up(rows, job->tile_rows);
    int64_t count = plan->slice_count / (rows * columns) * across * down;
    int64_t end = count * (thread + 1) / job->threads;
    for (int64_t tile = count * thread / job->threads; tile < end; tile++) {
        int64_t column = tile % across * job->tile_width,
                row = tile / across % down * job->tile_rows;
        int64_t position = (tile / across / down * rows + row) * columns + column;
        map_piece(job, locate(plan->axes, plan->kept_rank, position),
                  smaller(job->tile_rows, rows - row), smaller(job->tile_width, columns - column));
    }
}

static void map_share(void *closure, int32_t thread) {
    const MapJob *job = closure;
    FloatMode found = job->rounds ? float_mode_swap(ROUND_NEAREST) : 0;
    (job->tile_rows ? map_tiles : map_rows)(job, thread);
    if (job->rounds)
        float_mode_set(found);
}

/* An axis along which an operand is adjacent, though it is not along axis 0. Else 0. */
static int transposed_axis(const Map *map) {
    for (int axis = 1; axis < map->plan.kept_rank; axis++)
        for (int i = 0; i <= map->input_count; i++)
            if (!is_adjacent(map, i) && map->plan.axes[axis].stride.of[i] == map->rule.input.bytes)
                return axis;
    return 0;
}

/* A tile uses whole cache lines of a transposed operand, or joins rows that are too short to repay
 * a piece each. */
static void choose_tiles(Map *map, MapJob *job) {
    Axis *axes = map->plan.axes;
    int bytes = map->rule.input.bytes, transposed = transposed_axis(map);
    int64_t capacity = MAP_TILE_BYTES / bytes;
    if (transposed) {
        Axis moved = axes[transposed];
        axes[transposed] = axes[1];
        axes[1] = moved;
        int64_t rows = smaller(moved.extent, CACHE_LINE_BYTES / bytes);
        job->tile_width = smaller(axes[0].extent, capacity / rows & -(MAP_STEP_BYTES / bytes));
        job->tile_rows = capacity / job->tile_width;
    } else if (map->plan.kept_rank > 1 && axes[0].extent * bytes <= SHORT_MAP_ROW_BYTES) {
        job->tile_width = axes[0].extent;
        job->tile_rows = capacity / job->tile_width;
    }
}

typedef struct PreparedMap {
    Map map;
    MapJob job;
} PreparedMap;
_Static_assert(sizeof(PreparedMap) <= sizeof(JobRoom), "a job fits in its room");

static SamebitsStatus run_job(const Call *call, JobRoom *room) {
    MapJob *job = &((PreparedMap *)room)->job;
    threads_run(&call->context, job->threads, map_share, job);
    return SAMEBITS_OK;
}

JobRun *cpu_prepare_map(const CpuIsa *isa, Map *map, CpuMap *loop, bool rounds, int threads) {
    Plan *plan = &map->plan;
    if (plan->axes[0].extent < SHORT_MAP_AXIS)
        plan_put_longest_first(plan->axes, plan->kept_rank);
    int64_t work = plan->slice_count * map->rule.input.bytes * (rounds ? FUNCTION_COST : 1);
    MapJob job = {map, isa, loop, rounds, .threads = threads_for(work, threads)};
    choose_tiles(map, &job);
    ((PreparedMap *)map)->job = job;
    return run_job;
}
