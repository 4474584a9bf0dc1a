#include "tests/backends/cuda/staged_map.h"

#include "tests/support/random.h"

#include <criterion/criterion.h>
#include <string.h>

uint64_t hash_of_result(const Map *map, const Offsets *at) {
    uint64_t hash = 0;
    for (int operand = 0; operand <= map->input_count; operand++) {
        uintptr_t data = (uintptr_t)map->plan.data[operand];
        hash = random_bits(
            &(Random){hash ^ (data ? data + at->of[operand] : map->constants[operand])});
    }
    return hash;
}

static bool is_as_promised(const StagedMap *job, int64_t point, const Offsets *at) {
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

static uint64_t packet_accesses(const StagedMap *job) {
    const Map *map = &job->map;
    uint64_t sum = 0;
    for (int64_t point = 0; point < map->plan.slice_count; point++) {
        Offsets at = locate(map->plan.axes, map->plan.kept_rank, point);
        if (!is_as_promised(job, point, &at))
            cr_assert_fail("packet %jd", (intmax_t)point);
        for (int i = 0; i < LOAD_BYTES / map->rule.input.bytes; i++) {
            if (at.of[PACKED_POSITION] < job->packed_extent)
                sum += hash_of_result(map, &at);
            for (int operand = 0; operand < MAX_OPERANDS; operand++)
                at.of[operand] += job->element_stride.of[operand];
        }
    }
    return sum;
}

/* What the threads of a block leave at one byte of shared memory. */
typedef struct Place {
    Offsets at;
    unsigned visited, filled; /* bit k is operand k's */
} Place;

static void sweep_tile(const StagedMap *job, const MapTile *tile, int operand, Place *places) {
    const int bytes = job->map.rule.input.bytes;
    const bool has_quads = job->tiles.sweeps[operand].has_quads;
    const int together = has_quads ? QUAD_BYTES : 1;
    for (int thread = 0; thread < BLOCK_THREADS; thread++) {
        ThreadSteps steps = thread_steps(&job->map.plan, &job->tiles, tile, operand, thread, bytes);
        const int64_t first = (intptr_t)job->map.plan.data[operand] + steps.offset;
        const int place_bits = steps.quad_step == 1 ? steps.place | steps.place_step : 0;
        if (has_quads && (bytes != 1 || (first | steps.step | place_bits) % QUAD_BYTES != 0))
            cr_assert_fail("the quads of thread %d are not aligned", thread);
        if (steps.count > TILE_STEPS(bytes) / together)
            cr_assert_fail("thread %d has %d steps", thread, steps.count);
        for (int element = 0; element < TILE_STEPS(bytes); element++) {
            int i = element / together, in_quad = element % together;
            int byte = steps.place + i * steps.place_step + in_quad * steps.quad_step;
            if (byte % bytes != 0 || byte + bytes > PADDED_MAP_TILE_BYTES ||
                places[byte].visited >> operand & 1)
                cr_assert_fail("step %d of thread %d is at byte %d", i, thread, byte);
            places[byte].visited |= 1U << operand;
            places[byte].filled |= (unsigned)(i < steps.count) << operand;
            places[byte].at.of[operand] = steps.offset + i * steps.step + in_quad;
        }
    }
}

static uint64_t tile_accesses(const StagedMap *job, unsigned block) {
    static Place places[PADDED_MAP_TILE_BYTES];
    const Map *map = &job->map;
    const MapTile tile = map_tile_at(&map->plan, &job->tiles, block);
    memset(places, 0, sizeof places);
    for (int operand = 0; operand <= map->input_count; operand++)
        sweep_tile(job, &tile, operand, places);
    const int computed = tile_packets(&job->tiles, &tile, map->rule.input.bytes) * LOAD_BYTES;
    uint64_t sum = 0;
    for (int byte = 0; byte < PADDED_MAP_TILE_BYTES; byte++) {
        if (!places[byte].filled)
            continue;
        if (places[byte].filled != (2U << map->input_count) - 1 || byte >= computed ||
            computed > PADDED_MAP_TILE_BYTES)
            cr_assert_fail("byte %d of tile %u", byte, block);
        sum += hash_of_result(map, &places[byte].at);
    }
    return sum;
}

uint64_t staged_accesses(const StagedMap *job, int64_t blocks) {
    if (!job->has_tiles) {
        cr_assert_eq(blocks, divide_up(job->map.plan.slice_count,
                                       (int64_t)BLOCK_THREADS * job->packets_per_thread));
        return packet_accesses(job);
    }
    cr_assert_eq(job->flat_blocks, 0);
    uint64_t sum = 0;
    for (unsigned block = 0; block < blocks; block++)
        sum += tile_accesses(job, block);
    return sum;
}
