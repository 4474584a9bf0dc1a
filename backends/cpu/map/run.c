#include "backends/cpu/map/run.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/map/tile.h"
#include "backends/cpu/tuning.h"
#include "runtime/threads/threads.h"

#include <stdlib.h>

typedef struct MapJob {
    const Map *map;
    const CpuIsa *isa;
    CpuMap *loop;
    bool rounds;
    int threads;
    MapTiling tiling;
    char *large_buffers; /* of all threads, or NULL if the tiling needs none */
} MapJob;

static void map_rows(const MapJob *job, MapWorker *worker, int32_t thread) {
    const Plan *plan = &job->map->plan;
    int bytes = job->map->rule.input.bytes;
    int64_t longest = INT64_MAX;
    for (int i = 0; i <= job->map->input_count; i++)
        longest = map_is_adjacent(job->map, i) ? longest : MAP_PIECE_BYTES / bytes;
    int64_t extent = plan->axes[0].extent, end = plan->slice_count * (thread + 1) / job->threads;
    for (int64_t position = plan->slice_count * thread / job->threads; position < end;) {
        int64_t length = smaller(smaller(end - position, extent - position % extent), longest);
        MapTile piece = {locate(plan->axes, plan->kept_rank, position), {length, 1, 1}};
        /* Up to where the output is aligned, so that no later vector straddles two cache lines. */
        int64_t head =
            -(intptr_t)(plan->data[MAP_OUTPUT] + piece.at.of[MAP_OUTPUT]) & (MAP_STEP_BYTES - 1);
        if (length * bytes >= ALIGNED_MAP_ROW_BYTES && head >= bytes)
            piece.extents[TILE_WIDTH] = head / bytes;
        map_tile(worker, &piece);
        position += piece.extents[TILE_WIDTH];
    }
}

static void map_tiles(const MapJob *job, MapWorker *worker, int32_t thread) {
    const Plan *plan = &job->map->plan;
    int64_t count = job->tiling.count, first = count * thread / job->threads;
    TileCursor cursor = map_tile_at(plan, &job->tiling, first);
    for (int64_t left = count * (thread + 1) / job->threads - first; left > 0; left--) {
        map_tile(worker, &cursor.tile);
        if (left > 1)
            map_tile_advance(plan, &job->tiling, &cursor);
    }
}

static int64_t large_buffer_bytes(const MapJob *job) {
    const MapTiling *tiling = &job->tiling;
    int64_t pitch = larger(tiling->pitch, tiling->extents[TILE_WIDTH] * job->map->rule.input.bytes);
    return divide_up(tiling->extents[TILE_ROWS] * pitch, MAP_STEP_BYTES) * MAP_STEP_BYTES;
}

static void map_share(void *closure, int32_t thread) {
    const MapJob *job = closure;
    const unsigned large = job->tiling.large_buffers;
    _Alignas(MAP_STEP_BYTES) char buffers[MAP_OPERANDS][MAP_TILE_BYTES];
    MapWorker worker = {job->map, job->isa, job->loop, .pitch = job->tiling.pitch};
    worker.rows_ahead = worker.pitch ? divide_up(PREFETCH_BYTES, job->tiling.extents[TILE_WIDTH] *
                                                                     job->map->rule.input.bytes)
                                     : 0;
    for (int i = 0, next = thread * __builtin_popcount(large); i < MAP_OPERANDS; i++)
        worker.buffers[i] =
            large >> i & 1 ? job->large_buffers + next++ * large_buffer_bytes(job) : buffers[i];
    FloatMode found = job->rounds ? float_mode_swap(ROUND_NEAREST) : 0;
    (job->tiling.count ? map_tiles : map_rows)(job, &worker, thread);
    if (job->rounds)
        float_mode_set(found);
}

/* For an output of `bytes`. */
static int64_t large_tile_bytes(int64_t bytes, int threads) {
    if (bytes <= LARGE_MAP_BYTES)
        return 0;
    int64_t share = bytes / threads / TILES_PER_THREAD;
    return threads == 1 ? LARGE_MAP_TILE_BYTES
                        : smaller(larger(share, SHARED_MAP_TILE_BYTES), LARGE_MAP_TILE_BYTES);
}

typedef struct PreparedMap {
    Map map;
    MapJob job;
} PreparedMap;
_Static_assert(sizeof(PreparedMap) <= sizeof(JobRoom), "a job fits in its room");

static SamebitsStatus run_job(const Call *call, JobRoom *room) {
    MapJob job = ((const PreparedMap *)room)->job;
    if (job.tiling.large_buffers) {
        int count = job.threads * __builtin_popcount(job.tiling.large_buffers);
        job.large_buffers =
            aligned_alloc(MAP_STEP_BYTES, (size_t)(count * large_buffer_bytes(&job)));
        if (!job.large_buffers)
            job.tiling = map_tiling_without_large_buffers(job.map);
    }
    threads_run(&call->context, job.threads, map_share, &job);
    free(job.large_buffers);
    return SAMEBITS_OK;
}

JobRun *cpu_prepare_map(const CpuIsa *isa, Map *map, CpuMap *loop, bool rounds, int threads) {
    int64_t bytes = map->plan.slice_count * map->rule.input.bytes;
    threads = threads_for(bytes * (rounds ? FUNCTION_COST : 1), threads);
    ((PreparedMap *)map)->job = (MapJob){
        map,    isa,     loop,
        rounds, threads, .tiling = map_tiling_choose(map, large_tile_bytes(bytes, threads))};
    return run_job;
}
