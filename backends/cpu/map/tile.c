#include "backends/cpu/map/tile.h"

#include "backends/cpu/tuning.h"

#include <string.h>

static inline MapView view_of(const Map *map, int operand, const MapTile *tile) {
    const Plan *plan = &map->plan;
    MapView view = {.data = plan->data[operand] ? plan->data[operand] + tile->at.of[operand]
                                                : (char *)&map->constants[operand]};
    for (int axis = 0; axis < TILE_RANK; axis++) {
        view.extents[axis] = tile->extents[axis];
        view.strides[axis] = tile->extents[axis] > 1 ? plan->axes[axis].stride.of[operand] : 0;
    }
    return view;
}

/* Whether the elements on the first `rank` axes follow each other, as they do in a buffer. */
static inline bool is_compact(const MapView *view, int rank, int64_t bytes) {
    for (int axis = 0; axis < rank; bytes *= view->extents[axis++])
        if (view->extents[axis] > 1 && view->strides[axis] != bytes)
            return false;
    return true;
}

/* Copies to the buffer, or from it. Each copy takes the longer of the outer axes as its rows. */
static void copy_view(const MapWorker *worker, int operand, const MapView *view) {
    const int64_t *extents = view->extents;
    const int bytes = worker->map->rule.input.bytes;
    const int64_t width = extents[TILE_WIDTH];
    const int64_t pitch = worker->pitch ? worker->pitch : width * bytes;
    const int64_t pitches[TILE_RANK] = {bytes, pitch, extents[TILE_ROWS] * pitch};
    const bool has_small_layers =
        extents[TILE_LAYERS] > extents[TILE_ROWS] && pitches[TILE_LAYERS] < SMALL_MAP_LAYER_BYTES;
    const int inner = has_small_layers ? TILE_LAYERS : TILE_ROWS;
    const int outer = has_small_layers ? TILE_ROWS : TILE_LAYERS;
    for (int64_t i = 0; i < extents[outer]; i++) {
        Strided part = {view->data + i * view->strides[outer], view->strides[inner],
                        view->strides[TILE_WIDTH], bytes};
        char *buffer = worker->buffers[operand] + i * pitches[outer];
        if (operand == MAP_OUTPUT)
            scatter(worker->isa, part, buffer, pitches[inner], extents[inner], width);
        else
            worker->isa->copy_into_rows(buffer, pitches[inner], part, extents[inner], width);
    }
}

static void fill_buffer(MapWorker *worker, int operand, const MapView *view) {
    if (memcmp(&worker->held[operand], view, sizeof *view) == 0)
        return;
    worker->held[operand] = *view;
    copy_view(worker, operand, view);
}

static inline void run_steps(const MapWorker *worker, const MapRuns *runs, int64_t bytes) {
    worker->loop(&worker->map->rule, runs, worker->map->input_count, bytes);
}

/* What is left after the last whole step, padded with zeros. */
static void run_tail(const MapWorker *worker, const MapRuns *runs, int64_t first, int64_t end) {
    _Alignas(MAP_STEP_BYTES) char tails[MAP_OPERANDS][MAP_STEP_BYTES] = {0};
    MapRuns padded = *runs;
    for (int i = MAP_INPUT; i < MAP_OPERANDS; i++)
        if (runs->moves[i])
            padded.data[i] = memcpy(tails[i], runs->data[i] + first, (size_t)(end - first));
    padded.data[MAP_OUTPUT] = tails[MAP_OUTPUT];
    run_steps(worker, &padded, MAP_STEP_BYTES);
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a map always has its output
    memcpy(runs->data[MAP_OUTPUT] + first, tails[MAP_OUTPUT], (size_t)(end - first));
}

/* Where it can, the last step overlaps the one before it. */
static inline void run_any_length(const MapWorker *worker, const MapRuns *runs, int64_t bytes) {
    const int64_t whole = bytes & -MAP_STEP_BYTES;
    if (whole > 0)
        run_steps(worker, runs, whole);
    if (whole == bytes)
        return;
    bool overwrites_input = false;
    for (int i = MAP_INPUT; i < MAP_OPERANDS; i++)
        overwrites_input |= runs->data[i] == runs->data[MAP_OUTPUT];
    if (whole == 0 || overwrites_input) {
        run_tail(worker, runs, whole, bytes);
        return;
    }
    MapRuns last = *runs;
    for (int i = 0; i < MAP_OPERANDS; i++)
        if (last.moves[i])
            last.data[i] += bytes - MAP_STEP_BYTES;
    run_steps(worker, &last, MAP_STEP_BYTES);
}

void map_tile(MapWorker *worker, const MapTile *tile) {
    const Map *map = worker->map;
    const int bytes = map->rule.input.bytes;
    const int64_t *extents = tile->extents, row_bytes = extents[TILE_WIDTH] * bytes;
    MapRuns runs = {0};
    int64_t pitches[MAP_OPERANDS] = {0};
    for (int i = 0; i <= map->input_count; i++) {
        const MapView view = view_of(map, i, tile);
        runs.moves[i] = i == MAP_OUTPUT || view.strides[0] || view.strides[1] || view.strides[2];
        runs.data[i] = worker->buffers[i];
        pitches[i] = runs.moves[i] ? worker->pitch : 0;
        if (!runs.moves[i]) {
            fill_buffer(worker, i,
                        &(MapView){view.data, .extents = {MAP_STEP_BYTES / bytes, 1, 1}});
        } else if (is_compact(&view, worker->pitch ? 1 : TILE_RANK, bytes)) {
            runs.data[i] = view.data;
            pitches[i] = view.strides[TILE_ROWS];
            runs.ahead[i] = worker->pitch ? pitches[i] * worker->rows_ahead : PREFETCH_BYTES;
        } else if (worker->pitch && i != MAP_OUTPUT && view.strides[TILE_WIDTH] == 0) {
            MapView steps = view; /* one for each row */
            steps.extents[TILE_WIDTH] = MAP_STEP_BYTES / bytes;
            fill_buffer(worker, i, &steps);
            runs.moves[i] = false;
        } else if (i != MAP_OUTPUT) {
            fill_buffer(worker, i, &view);
        }
    }
    const bool is_output_copied = runs.data[MAP_OUTPUT] == worker->buffers[MAP_OUTPUT];
    const int64_t rows = extents[TILE_ROWS] * extents[TILE_LAYERS];
    run_any_length(worker, &runs, worker->pitch ? row_bytes : rows * row_bytes);
    for (int64_t row = 1; worker->pitch && row < rows; row++) {
        for (int i = 0; i <= map->input_count; i++)
            runs.data[i] += pitches[i];
        run_any_length(worker, &runs, row_bytes);
    }
    if (is_output_copied) {
        const MapView view = view_of(map, MAP_OUTPUT, tile);
        copy_view(worker, MAP_OUTPUT, &view);
    }
}
