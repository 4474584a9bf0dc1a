/* The SPAN places of a line that one thread scans.
 *
 * Along a row, neighbouring threads' spans are far apart for a load or a store: each would touch
 * its own cache line. So the threads of a warp that share a line move their spans together, and
 * keep them in shared memory. Elements of eight bytes would not fit there, and are used in place.
 */
#pragma once

#include "backends/cuda/copies.cuh"

constexpr bool ARE_SPANS_STAGED = FOLD_ROUNDS ? !FOLD_PAIR : FOLD_LANE_BYTES <= 4;

typedef uint4 Stage[BLOCK_THREADS * SPAN / QUAD];

template <class Track, bool IS_TAIL>
struct Span {
    static constexpr bool stages_results =
        ARE_SPANS_STAGED && (Track::is_plain || (FOLD_CLASS == CLASS_EXACT &&
                                                 FOLD_READS == READS_KEYS && FOLD_OUTPUTS == 1));

    const Track &track;
    uint4 *stage;
    Stretch own;

    /* Every thread of the warp must make one, each for the span after its neighbour's. */
    __device__ Span(const Track &track, uint4 *stage, int64_t first, Places bounds,
                    bool is_used = true)
        : track(track), stage(stage), own(stretch_of(first, SPAN, bounds)) {
        if (ARE_SPANS_STAGED && is_used) {
            Stretch shared = shared_stretch(bounds);
            __syncwarp();
            if (const uint4 *packets = as_packets(shared, INPUT, track.bytes())) {
#pragma unroll
                for (int turn = 0; turn < SPAN / QUAD; turn++)
                    start_copy(shared_slot(turn), (const char *)(packets + turn * sharers()));
            } else {
#pragma unroll(Track::is_plain ? SPAN / QUAD : 1)
                for (int turn = 0; turn < SPAN / QUAD; turn++)
                    stage_quad(shared.from(shared_offset(turn)), shared_slot(turn));
            }
        }
    }

    /* Between making spans and using them. */
    static __device__ void await_all() {
        if constexpr (ARE_SPANS_STAGED) {
            await_copies();
            __syncwarp();
        }
    }

    /* From that many places into the span. */
    __device__ Quad quad_at(int offset) const {
        if constexpr (!ARE_SPANS_STAGED)
            return track.read(own.from(offset));
        uint4 words = slot(threadIdx.x * SPAN + offset);
        Quad quad = {{words.x, words.y, words.z, words.w}};
        /* Places past the line's end are in no slice that is written, so only a mask needs that
         * end. */
        Stretch stretch = own.from(offset);
        track.describe(
            {stretch.first, IS_TAIL ? stretch.begin : 0, track.has_mask() ? stretch.end : QUAD},
            quad);
        return quad;
    }

    /* Of the places from that offset on. */
    __device__ typename Track::Sum fold(int offset) const {
        return track.template fold<1>(offset, SPAN, QUAD, [&](int next) { return quad_at(next); });
    }

    /* In place of that quad of elements. */
    __device__ void put(int offset, int output, QuadBits &bits) const {
        if constexpr (stages_results)
            slot(threadIdx.x * SPAN + offset) = words_of(bits);
        else
            store(own.from(offset), output, bits);
    }

    /* Every thread of the warp must call this, after its last `put`. */
    __device__ void write_results(Places bounds) const {
        if constexpr (stages_results) {
            Stretch shared = shared_stretch(bounds);
            __syncwarp();
            if (uint4 *packets = as_packets(shared, OUTPUT, track.rule.output.bytes)) {
#pragma unroll
                for (int turn = 0; turn < SPAN / QUAD; turn++)
                    packets[turn * sharers()] = shared_slot(turn);
                return;
            }
#pragma unroll 1
            for (int turn = 0; turn < SPAN / QUAD; turn++) {
                uint4 words = shared_slot(turn);
                QuadBits bits = {words.x, words.y, words.z, words.w};
                store(shared.from(shared_offset(turn)), 0, bits);
            }
        }
    }

  private:
    static __device__ uint4 words_of(const QuadBits &bits) {
        return {(uint32_t)bits[0], (uint32_t)bits[1], (uint32_t)bits[2], (uint32_t)bits[3]};
    }

    /* This thread's first packet, if the shared places are all there, as aligned words. */
    __device__ uint4 *as_packets(Stretch shared, int operand, int bytes) const {
        const Lines &lines = track.job.lines;
        char *at = along_line(&lines, &track.at, operand, shared.first);
        bool is_whole = shared.begin == 0 && shared.end == sharers() * SPAN;
        return bytes == 4 && is_whole && is_packet(at, lines.plan.axes[0].stride.of[operand], 4)
                   ? (uint4 *)at + sharer()
                   : nullptr;
    }

    __device__ void stage_quad(Stretch stretch, uint4 &words) const {
        const Lines &lines = track.job.lines;
        if (track.bytes() != 4) {
            QuadBits bits;
            track.load(stretch, bits);
            words = words_of(bits);
            return;
        }
        const char *at = along_line(&lines, &track.at, INPUT, stretch.first);
#pragma unroll
        for (int i = 0; i < QUAD; i++, at += lines.plan.axes[0].stride.of[INPUT])
            if (stretch.has(i))
                start_copy((&words.x)[i], at);
            else
                (&words.x)[i] = 0;
    }

    __device__ void store(Stretch stretch, int output, QuadBits &bits) const {
        track.store(stretch.first, output, track.job.lines.plan.axes[0], stretch.end, bits);
    }

    /* Of the block's `element`th. A thread's quads change places, or neighbours would meet in a
     * bank. */
    __device__ uint4 &slot(int element) const {
        return stage[element / QUAD ^ (element / (2 * SPAN) & 3)];
    }

    /* The threads that move their spans together, and this one's number among them. */
    __device__ int sharers() const {
        const Seating &seating = track.job.seating;
        return seating.lines_first ? 1 : 1 << min(BLOCK_BITS - seating.line_bits, (int)WARP_BITS);
    }
    __device__ int sharer() const { return (int)threadIdx.x & (sharers() - 1); }

    __device__ Stretch shared_stretch(Places bounds) const {
        return stretch_of(own.first - sharer() * SPAN, sharers() * SPAN, bounds);
    }
    __device__ int shared_offset(int turn) const { return (turn * sharers() + sharer()) * QUAD; }
    __device__ uint4 &shared_slot(int turn) const {
        return slot(((int)threadIdx.x - sharer()) * SPAN + shared_offset(turn));
    }
};
