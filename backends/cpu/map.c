#include "backends/cpu/map.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/gather.h"
#include "backends/cpu/tuning.h"
#include "runtime/threads/threads.h"

typedef struct MapJob {
    const Map *map;
    CpuMap *loop;
    bool rounds;
    int threads;
} MapJob;

/* Maps some of the `length` elements at `at`, and returns how many. Operands that are strided, or
 * end within a step, go through buffers. */
static int64_t map_piece(const MapJob *job, Offsets at, int64_t length) {
    const Map *map = job->map;
    const Plan *plan = &map->plan;
    const int64_t *stride = plan->axes[0].stride.of;
    int bytes = map->rule.input.bytes;
    int64_t lanes = MAP_STEP_BYTES / bytes;
    bool adjacent = true;
    for (int i = 0; i <= map->input_count; i++)
        adjacent &= stride[i] == bytes || stride[i] == 0;
    if (!adjacent)
        length = smaller(length, MAP_PIECE_BYTES / bytes);
    bool whole = length >= lanes;
    int64_t padded = whole ? length & -lanes : lanes;
    length = smaller(length, padded);

    _Alignas(MAP_STEP_BYTES) char buffers[MAP_OPERANDS][MAP_PIECE_BYTES];
    const char *inputs[MAX_INPUTS];
    bool moves[MAX_INPUTS];
    for (int i = 0, operand = MAP_INPUT; i < map->input_count; i++, operand++) {
        inputs[i] = plan->data[operand] ? plan->data[operand] + at.of[operand]
                                        : (const char *)&map->constants[operand];
        moves[i] = stride[operand] != 0;
        if (whole && stride[operand] == bytes)
            continue;
        gather(buffers[operand], moves[i] ? padded : lanes,
               (Strided){inputs[i], 0, stride[operand], bytes}, 1, moves[i] ? length : lanes);
        inputs[i] = buffers[operand];
    }
    char *output = plan->data[MAP_OUTPUT] + at.of[MAP_OUTPUT];
    bool in_place = whole && stride[MAP_OUTPUT] == bytes;
    job->loop(&map->rule, in_place ? output : buffers[MAP_OUTPUT], inputs, moves, map->input_count,
              padded * bytes);
    for (int64_t i = 0; !in_place && i < length; i++)
        store_bits(output + i * stride[MAP_OUTPUT], bytes,
                   load_bits(buffers[MAP_OUTPUT] + i * bytes, bytes));
    return length;
}

static void map_share(void *closure, int32_t thread) {
    const MapJob *job = closure;
    const Plan *plan = &job->map->plan;
    FloatMode found = job->rounds ? float_mode_swap(ROUND_NEAREST) : 0;
    int64_t extent = plan->axes[0].extent, end = plan->slice_count * (thread + 1) / job->threads;
    for (int64_t position = plan->slice_count * thread / job->threads; position < end;)
        position += map_piece(job, locate(plan->axes, plan->kept_rank, position),
                              smaller(end - position, extent - position % extent));
    if (job->rounds)
        float_mode_set(found);
}

void cpu_map(const Call *call, Map *map, CpuMap *loop, bool rounds, int threads) {
    Plan *plan = &map->plan;
    if (plan->axes[0].extent < SHORT_MAP_AXIS)
        plan_put_longest_first(plan->axes, plan->kept_rank);
    int64_t work = plan->slice_count * map->rule.input.bytes * (rounds ? FUNCTION_COST : 1);
    MapJob job = {map, loop, rounds, threads_for(work, threads)};
    threads_run(&call->context, job.threads, map_share, &job);
}
