/* The packets of a function's kernel, read as backends/cuda/function/job.h describes them. */
#include "backends/cuda/function/job.h"
#include "tests/support/draws.h"
#include "tests/support/random.h"

#include <criterion/criterion.h>

static char *address(int64_t number) { return (char *)number; } // NOLINT(*-int-to-ptr)

/* Of the addresses that meet in one result. */
static uint64_t hash_of(const Map *map, const Offsets *at, const Offsets *step, int steps) {
    uint64_t hash = 0;
    for (int operand = 0; operand <= map->input_count; operand++)
        hash = random_bits(&(Random){hash ^ ((uintptr_t)map->plan.data[operand] + at->of[operand] +
                                             steps * step->of[operand])});
    return hash;
}

static uint64_t wanted_accesses(const Map *map) {
    uint64_t sum = 0;
    for (int64_t point = 0; point < map->plan.slice_count; point++) {
        Offsets at = locate(map->plan.axes, map->plan.kept_rank, point);
        sum += hash_of(map, &at, &at, 0);
    }
    return sum;
}

static bool is_as_promised(const GpuFunction *job, int64_t point, const Offsets *at) {
    const Map *map = &job->map;
    bool is_flat = point < (int64_t)job->flat_blocks * BLOCK_THREADS * job->packets_per_thread;
    bool holds = !is_flat ||
                 at->of[PACKED_POSITION] + LOAD_BYTES / map->rule.input.bytes <= job->packed_extent;
    for (int operand = 0; operand <= map->input_count; operand++) {
        bool is_whole = job->whole_operands >> operand & 1;
        holds &=
            !is_whole || (job->element_stride.of[operand] == map->rule.input.bytes &&
                          ((uintptr_t)map->plan.data[operand] + at->of[operand]) % LOAD_BYTES == 0);
        holds &= !is_flat || at->of[operand] == (is_whole ? point * LOAD_BYTES : 0);
    }
    return holds;
}

static uint64_t planned_accesses(const GpuFunction *job) {
    const Map *map = &job->map;
    const Offsets *step = &job->element_stride;
    uint64_t sum = 0;
    for (int64_t point = 0; point < map->plan.slice_count; point++) {
        Offsets at = locate(map->plan.axes, map->plan.kept_rank, point);
        if (!is_as_promised(job, point, &at))
            cr_assert_fail("packet %jd", (intmax_t)point);
        for (int i = 0; i < LOAD_BYTES / map->rule.input.bytes; i++)
            if (at.of[PACKED_POSITION] + i * step->of[PACKED_POSITION] < job->packed_extent)
                sum += hash_of(map, &at, step, i);
    }
    return sum;
}

/* Each operand starts at one of the axes and goes round them, now and then with gaps. */
static void draw_map(Map *map, Random *random) {
    Plan *plan = &map->plan;
    int bytes = 2 << random_below(random, 3), rank = 1 + (int)random_below(random, 3);
    *map = (Map){.rule.input.bytes = bytes,
                 .input_count = 1 + (int)random_below(random, 2),
                 .plan = {.kept_rank = rank, .slice_count = 1}};
    for (int axis = 0; axis < rank; axis++) {
        int64_t extent = 1 + random_below(random, rank == 1 ? 5000 : 60 / rank);
        plan->axes[axis].extent = random_one_in(random, 2) ? extent : (extent + 7) & -8;
        plan->slice_count *= plan->axes[axis].extent;
    }
    for (int operand = 0; operand <= map->input_count; operand++) {
        plan->data[operand] =
            address(((int64_t)(operand + 1) << 32) + (random_one_in(random, 4) ? bytes : 0));
        int64_t first = operand == MAP_OUTPUT ? 0 : random_below(random, rank), stride = bytes;
        for (int i = 0; i < rank; i++) {
            Axis *axis = &plan->axes[(first + i) % rank];
            stride *= 1 + random_one_in(random, 6);
            axis->stride.of[operand] =
                operand != MAP_OUTPUT && random_one_in(random, 6) ? 0 : stride;
            stride *= axis->extent;
        }
    }
}

Test(function_job, reaches_each_element_once_in_any_layout) {
    int flat = 0, transposed = 0, in_stretches = 0;
    for (uint64_t seed = 0; seed < draw_count(2000); seed++) {
        GpuFunction job;
        draw_map(&job.map, &(Random){seed});
        uint64_t wanted = wanted_accesses(&job.map);
        int64_t blocks = function_job_plan(&job);
        if (planned_accesses(&job) != wanted || job.packets_per_thread > FUNCTION_LOADS ||
            blocks != divide_up(job.map.plan.slice_count,
                                (int64_t)BLOCK_THREADS * job.packets_per_thread))
            cr_assert_fail("seed %ju", (uintmax_t)seed);
        flat += job.flat_blocks > 0;
        transposed +=
            job.whole_operands != 0 && job.map.plan.axes[0].stride.of[PACKED_POSITION] == 0;
        in_stretches += job.element_stride.of[PACKED_POSITION] > 1;
    }
    cr_assert(flat > 0 && transposed > 0 && in_stretches > 0);
}
