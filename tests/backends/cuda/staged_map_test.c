/* The packets and tiles of the kernel `map_staged`. */
#include "tests/backends/cuda/staged_map.h"

#include "tests/support/draws.h"
#include "tests/support/random.h"

#include <criterion/criterion.h>

static char *address(int64_t number) { return (char *)number; } // NOLINT(*-int-to-ptr)

static uint64_t wanted_accesses(const Map *map) {
    uint64_t sum = 0;
    for (int64_t point = 0; point < map->plan.slice_count; point++) {
        Offsets at = locate(map->plan.axes, map->plan.kept_rank, point);
        sum += hash_of_result(map, &at);
    }
    return sum;
}

/* Each operand starts at one of the axes and goes round them, now and then with gaps. */
static void draw_map(Map *map, Random *random) {
    Plan *plan = &map->plan;
    int bytes = 1 << random_below(random, 4), rank = 1 + (int)random_below(random, 3);
    *map = (Map){.rule.input.bytes = bytes,
                 .input_count = 1 + (int)random_below(random, 3),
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

Test(staged_map, reaches_each_element_once_in_any_layout) {
    int flat = 0, tiled = 0, transposed = 0, in_stretches = 0;
    for (uint64_t seed = 0; seed < draw_count(2000); seed++) {
        StagedMap job;
        draw_map(&job.map, &(Random){seed});
        uint64_t wanted = wanted_accesses(&job.map);
        int64_t blocks = staged_map_plan(&job, FUNCTION_LOADS);
        if (staged_accesses(&job, blocks) != wanted || job.packets_per_thread > FUNCTION_LOADS)
            cr_assert_fail("seed %ju", (uintmax_t)seed);
        tiled += job.has_tiles;
        if (job.has_tiles)
            continue;
        flat += job.flat_blocks > 0;
        transposed +=
            job.whole_operands != 0 && job.map.plan.axes[0].stride.of[PACKED_POSITION] == 0;
        in_stretches += job.element_stride.of[PACKED_POSITION] > 1;
    }
    cr_assert(flat > 0 && tiled > 0 && transposed > 0 && in_stretches > 0);
}

/* Two batches of matrices: the output's in C order, one input's transposed, and one's a row. */
static StagedMap transposed_job(int64_t bytes, int64_t rows, int64_t columns) {
    int64_t matrix = rows * columns * bytes;
    return (StagedMap){
        .map = {.rule.input.bytes = (int)bytes,
                .input_count = 2,
                .plan = {.data = {address(1 << 28), address(2 << 28), address(3 << 28)},
                         .slice_count = 2 * rows * columns,
                         .kept_rank = 3,
                         .axes = {{columns, {{bytes, rows * bytes, bytes}}},
                                  {rows, {{columns * bytes, bytes, 0}}},
                                  {2, {{matrix, matrix, 0}}}}}}};
}

Test(staged_map, bytes_go_in_quads_where_those_are_whole_and_aligned) {
    const int64_t shorter_sides[] = {2, 3, 4, 8, 12, 30, 32, 68, 132};
    for (size_t i = 0; i < sizeof shorter_sides / sizeof *shorter_sides; i++)
        for (int variant = 0; variant < 16; variant++) {
            int64_t shorter = shorter_sides[i], longer = (140 + 9000 / shorter) & -4;
            longer += variant & 2;
            int64_t rows = variant & 1 ? shorter : longer, columns = shorter + longer - rows;
            StagedMap job = transposed_job(1, rows, columns);
            job.map.plan.data[MAP_INPUT] += variant & 4 ? 2 : 0;
            job.map.plan.axes[2].stride.of[MAP_OUTPUT] += variant & 8 ? 1 : 0;
            uint64_t wanted = wanted_accesses(&job.map);
            int64_t blocks = staged_map_plan(&job, FUNCTION_LOADS);
            cr_assert(job.has_tiles && staged_accesses(&job, blocks) == wanted);
            cr_assert_eq(job.tiles.sweeps[MAP_INPUT].has_quads, rows % 4 == 0 && !(variant & 4));
            cr_assert_eq(job.tiles.sweeps[MAP_OUTPUT].has_quads,
                         columns % 4 == 0 && !(variant & 8));
        }
}

Test(staged_map, a_transposed_input_of_any_proportions_goes_in_tiles) {
    const int64_t shorter_sides[] = {2, 3, 4, 5, 8, 11, 16, 17, 32, 49, 64, 130};
    for (int bytes = 1; bytes <= 8; bytes *= 2)
        for (size_t i = 0; i < 2 * (sizeof shorter_sides / sizeof *shorter_sides); i++) {
            int64_t shorter = shorter_sides[i / 2], longer = 131 + 9000 / shorter;
            StagedMap job =
                transposed_job(bytes, i % 2 ? shorter : longer, i % 2 ? longer : shorter);
            uint64_t wanted = wanted_accesses(&job.map);
            int64_t blocks = staged_map_plan(&job, FUNCTION_LOADS);
            cr_assert(job.has_tiles && staged_accesses(&job, blocks) == wanted,
                      "%jd by %jd of %d bytes", shorter, longer, bytes);
        }
}
