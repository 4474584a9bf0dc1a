/* Moves a map's operands between memory and shared memory, where its kernel computes on packets.
 * All of a thread's loads are then in flight at once, and take no registers from the op.
 *
 * The kernel first defines STAGED_INPUTS, and STAGED_PACKETS: the most of each that a thread has
 * without tiles. BYTES is an element's size. */
#pragma once

#include "backends/cuda/copies.cuh"
#include "backends/cuda/map/points.cuh"
#include "backends/cuda/map/staged_job.h"

enum {
    PLAIN_PLACES = STAGED_PACKETS * BLOCK_THREADS,
    TILE_PLACES = PADDED_MAP_TILE_BYTES / LOAD_BYTES
};

__shared__ Whole
    staged_packets[STAGED_INPUTS][PLAIN_PLACES > TILE_PLACES ? PLAIN_PLACES : TILE_PLACES];

/* This thread's packet k of an input. The first input's is later replaced by the results. */
INLINE Whole &staged(int k, int input) {
    return staged_packets[input][k * BLOCK_THREADS + threadIdx.x];
}

/* Only an op of three inputs has a third. */
INLINE bool has_input(const StagedMap &job, int input) {
    return input < 2 || input < job.map.input_count;
}

/* ---- In a flat block ---- */

enum { FLAT_STEP_BYTES = BLOCK_THREADS * LOAD_BYTES };

INLINE char *first_flat_packet(const StagedMap &job, int operand) {
    return job.map.plan.data[operand] + first_point(job.packets_per_thread) * LOAD_BYTES;
}

template <int BYTES>
INLINE void stage_flat(const StagedMap &job) {
#pragma unroll
    for (int input = 0; input < STAGED_INPUTS; input++) {
        const char *first = first_flat_packet(job, MAP_INPUT + input);
#pragma unroll
        for (int k = 0; k < STAGED_PACKETS; k++)
            if (STAGED_INPUTS > 1 && !(job.whole_operands >> (MAP_INPUT + input) & 1))
                staged(k, input) = repeated<BYTES>(job.map, MAP_INPUT + input, 0);
            else if (k == 0 || k < job.packets_per_thread)
                start_copy(staged(k, input), first + k * FLAT_STEP_BYTES);
    }
}

/* ---- In a tile ---- */

INLINE MapTile own_tile(const StagedMap &job) {
    return map_tile_at(&job.map.plan, &job.tiles, blockIdx.x);
}

template <int BYTES>
INLINE ThreadSteps own_steps(const StagedMap &job, const MapTile &tile, int operand) {
    return thread_steps(&job.map.plan, &job.tiles, &tile, operand, threadIdx.x, BYTES);
}

/* Stages STEPS elements, with all their loads in flight at once. The first `count` exist. */
template <int BYTES, int STEPS>
INLINE void stage_elements(char *to, const char *from, const ThreadSteps &steps, int count) {
    uint64_t bits[STEPS];
#pragma unroll
    for (int i = 0; i < STEPS; i++, from += steps.step)
        bits[i] = i < count ? load_bits(from, BYTES) : 0;
#pragma unroll
    for (int i = 0; i < STEPS; i++, to += steps.place_step)
        store_bits(to, BYTES, bits[i]);
}

template <int BYTES, int STEPS>
INLINE void unstage_elements(char *to, const char *from, const ThreadSteps &steps, int count) {
#pragma unroll
    for (int i = 0; i < STEPS; i++, from += steps.place_step, to += steps.step) {
        const uint64_t bits = load_bits(from, BYTES);
        if (i < count)
            store_bits(to, BYTES, bits);
    }
}

/* Moving 1-byte elements is bound by instructions. So they go in quads where they can, and else a
 * thread that has all its elements tests none. Any other thread takes a few at a time. */
enum {
    BYTE_STEPS = TILE_STEPS(1),
    QUAD_STEPS = TILE_STEPS(QUAD_BYTES),
    FEW_STEPS = BYTE_STEPS / 4
};

INLINE void stage_bytes(char *to, const char *from, const ThreadSteps &steps, bool has_quads) {
    if (has_quads) {
        uint32_t quads[QUAD_STEPS];
#pragma unroll
        for (int i = 0; i < QUAD_STEPS; i++, from += steps.step)
            quads[i] = i < steps.count ? (uint32_t)load_bits(from, QUAD_BYTES) : 0;
#pragma unroll
        for (int i = 0; i < QUAD_STEPS; i++, to += steps.place_step)
#pragma unroll
            for (int j = 0; j < QUAD_BYTES; j++)
                store_bits(to + j * steps.quad_step, 1, quads[i] >> 8 * j);
    } else if (steps.count == BYTE_STEPS) {
        stage_elements<1, BYTE_STEPS>(to, from, steps, BYTE_STEPS);
    } else {
#pragma unroll 1
        for (int i = 0; i < steps.count; i += FEW_STEPS)
            stage_elements<1, FEW_STEPS>(to + i * steps.place_step, from + i * steps.step, steps,
                                         steps.count - i);
    }
}

INLINE void unstage_bytes(char *to, const char *from, const ThreadSteps &steps, bool has_quads) {
    if (has_quads && steps.quad_step == 1) {
        unstage_elements<QUAD_BYTES, QUAD_STEPS>(to, from, steps, steps.count);
    } else if (has_quads) {
#pragma unroll
        for (int i = 0; i < QUAD_STEPS; i++, from += steps.place_step, to += steps.step) {
            uint32_t quad = 0;
#pragma unroll
            for (int j = 0; j < QUAD_BYTES; j++)
                quad |= (uint32_t)load_bits(from + j * steps.quad_step, 1) << 8 * j;
            if (i < steps.count)
                store_bits(to, QUAD_BYTES, quad);
        }
    } else if (steps.count == BYTE_STEPS) {
        unstage_elements<1, BYTE_STEPS>(to, from, steps, BYTE_STEPS);
    } else {
#pragma unroll 1
        for (int i = 0; i < steps.count; i += FEW_STEPS)
            unstage_elements<1, FEW_STEPS>(to + i * steps.step, from + i * steps.place_step, steps,
                                           steps.count - i);
    }
}

/* Returns how many packets this thread has. Absent elements wider than a byte are staged as zeros.
 * Other absent ones and the gaps between rows may hold any bits, and their results go nowhere. */
template <int BYTES>
INLINE int stage_tile(const StagedMap &job) {
    const Plan &plan = job.map.plan;
    const MapTile tile = own_tile(job);
    const int packets =
        (tile_packets(&job.tiles, &tile, BYTES) + BLOCK_THREADS - 1 - (int)threadIdx.x) /
        BLOCK_THREADS;
#pragma unroll
    for (int input = 0; input < STAGED_INPUTS; input++) {
        const int operand = MAP_INPUT + input;
        if (!has_input(job, input))
            continue;
        if (plan.axes[0].stride.of[operand] == 0 && plan.axes[1].stride.of[operand] == 0) {
            const Whole copies = repeated<BYTES>(job.map, operand, tile.at.of[operand]);
#pragma unroll 1
            for (int k = 0; k < packets; k++)
                staged(k, input) = copies;
            continue;
        }
        const ThreadSteps steps = own_steps<BYTES>(job, tile, operand);
        const char *from = plan.data[operand] + steps.offset;
        char *to = (char *)staged_packets[input] + steps.place;
        if constexpr (BYTES == 1)
            stage_bytes(to, from, steps, job.tiles.sweeps[operand].has_quads);
        else
            stage_elements<BYTES, TILE_STEPS(BYTES)>(to, from, steps, steps.count);
    }
    __syncthreads();
    return packets;
}

template <int BYTES>
INLINE void unstage_tile(const StagedMap &job) {
    const ThreadSteps steps = own_steps<BYTES>(job, own_tile(job), MAP_OUTPUT);
    const char *from = (const char *)staged_packets[0] + steps.place;
    char *to = job.map.plan.data[MAP_OUTPUT] + steps.offset;
    __syncthreads();
    if constexpr (BYTES == 1)
        unstage_bytes(to, from, steps, job.tiles.sweeps[MAP_OUTPUT].has_quads);
    else
        unstage_elements<BYTES, TILE_STEPS(BYTES)>(to, from, steps, steps.count);
}

/* ---- In any other block ---- */

/* Calls visit(k, at, count) for each of this thread's packets, of which `count` elements exist. */
template <int BYTES, class Visit>
INLINE void visit_packets(const StagedMap &job, Visit visit) {
    constexpr int elements = LOAD_BYTES / BYTES;
    int64_t point = first_point(job.packets_per_thread);
#pragma unroll 1
    for (int k = 0; k < job.packets_per_thread; k++, point += BLOCK_THREADS) {
        Offsets at = locate_point(job.map.plan, point);
        int64_t step = job.element_stride.of[PACKED_POSITION];
        int count = point < job.map.plan.slice_count ? elements : 0;
#pragma unroll 1
        while (count > 0 && at.of[PACKED_POSITION] + (count - 1) * step >= job.packed_extent)
            count--;
        visit(k, at, count);
    }
}

template <int BYTES>
INLINE bool is_whole(const StagedMap &job, int operand, int count) {
    return job.whole_operands >> operand & 1 && count == LOAD_BYTES / BYTES;
}

/* No such copy can be smaller than 4 bytes. */
template <int BYTES>
INLINE void start_element_copies(Whole &to, const char *from, int64_t stride) {
#pragma unroll
    for (int i = 0; i < LOAD_BYTES / BYTES; i++, from += stride)
        start_copy(((Packet<BYTES> *)&to)[i], from);
}

/* Absent elements are staged as zeros. */
template <int BYTES>
INLINE void stage_scattered(const StagedMap &job) {
    visit_packets<BYTES>(job, [&](int k, const Offsets &at, int count) {
#pragma unroll
        for (int input = 0; input < STAGED_INPUTS; input++) {
            const int operand = MAP_INPUT + input;
            if (!has_input(job, input))
                continue;
            const char *from = job.map.plan.data[operand] + at.of[operand];
            Whole packet = {};
            if (is_whole<BYTES>(job, operand, count)) {
                start_copy(staged(k, input), from);
                continue;
            }
            if constexpr (BYTES >= 4) {
                if (count == LOAD_BYTES / BYTES && job.map.plan.data[operand]) {
                    start_element_copies<BYTES>(staged(k, input), from,
                                                job.element_stride.of[operand]);
                    continue;
                }
            }
            if (count > 0 && job.element_stride.of[operand] == 0) {
                packet = repeated<BYTES>(job.map, operand, at.of[operand]);
            } else {
                uint64_t bits[LOAD_BYTES / BYTES];
#pragma unroll
                for (int i = 0; i < LOAD_BYTES / BYTES; i++, from += job.element_stride.of[operand])
                    bits[i] = i < count ? load_bits(from, BYTES) : 0;
#pragma unroll
                for (int i = 0; i < LOAD_BYTES / BYTES; i++)
                    packet.set<BYTES>(i, bits[i]);
            }
            staged(k, input) = packet;
        }
    });
}

template <int BYTES>
INLINE void unstage_scattered(const StagedMap &job) {
    visit_packets<BYTES>(job, [&](int k, const Offsets &at, int count) {
        char *to = job.map.plan.data[MAP_OUTPUT] + at.of[MAP_OUTPUT];
        Whole packet = staged(k, 0);
        if (is_whole<BYTES>(job, MAP_OUTPUT, count)) {
            *(Whole *)to = packet;
            return;
        }
#pragma unroll
        for (int i = 0; i < LOAD_BYTES / BYTES; i++, to += job.element_stride.of[MAP_OUTPUT])
            if (i < count)
                store_bits(to, BYTES, packet.bits<BYTES>(i));
    });
}
