/* Four elements or results at a time: in one packet where they are adjacent and aligned. */
#pragma once

#include "backends/cuda/packets.cuh"

typedef uint64_t QuadBits[QUAD];

/* Drops the first of four. A loop that does so needs no index, which would take them out of
 * registers, and so it need not be unrolled. */
template <class Thing>
INLINE void shift_quad(Thing (&things)[QUAD]) {
#pragma unroll
    for (int i = 1; i < QUAD; i++)
        things[i - 1] = things[i];
}

struct Quad {
    QuadBits bits;
    int64_t positions[QUAD];
    bool wanted[QUAD]; /* it is there, and not masked */

    __device__ void shift() {
        shift_quad(bits);
        shift_quad(positions);
        shift_quad(wanted);
    }
};

/* The places that are `begin` to `end` after `first`, without the last. */
struct Stretch {
    int64_t first;
    int begin, end;

    /* The same places, counted from a later one. */
    __device__ Stretch from(int offset) const {
        return {first + offset, begin - offset, end - offset};
    }
    __device__ bool has(int i) const { return i >= begin && i < end; }
    __device__ bool has_quad() const { return begin <= 0 && end >= QUAD; }
};

/* Those of `count` places from `first` on that are within `bounds`. */
INLINE Stretch stretch_of(int64_t first, int count, Places bounds) {
    return {first, (int)smaller(larger(bounds.begin - first, 0), count),
            (int)smaller(larger(bounds.end - first, 0), count)};
}

template <int BYTES>
struct Size {
    static constexpr int bytes = BYTES;
};

/* Calls body(size) with those bytes as a constant. */
template <class Body>
INLINE void with_size(int bytes, Body body) {
    if (bytes == 4)
        body(Size<4>());
    else if (bytes == 2)
        body(Size<2>());
    else if (bytes == 8)
        body(Size<8>());
    else
        body(Size<1>());
}

INLINE bool is_packet(const char *at, int64_t stride, int bytes) {
    return stride == bytes && ((unsigned)(uintptr_t)at & (min(QUAD * bytes, LOAD_BYTES) - 1)) == 0;
}

/* Those of the four elements from `at` on that the stretch has. */
INLINE void load_quad(const char *at, int64_t stride, int bytes, Stretch stretch, QuadBits &bits) {
    with_size(bytes, [&](auto size) {
        constexpr int BYTES = decltype(size)::bytes;
        if (stretch.has_quad() && is_packet(at, stride, BYTES)) {
            auto packet = load_packet<QUAD * BYTES>(at);
#pragma unroll
            for (int i = 0; i < QUAD; i++)
                bits[i] = packet.template bits<BYTES>(i);
            return;
        }
#pragma unroll
        for (int i = 0; i < QUAD; i++, at += stride)
            bits[i] = stretch.has(i) ? load_bits(at, BYTES) : 0;
    });
}

/* The first `count` of them, if that is less than four. */
INLINE void store_quad(char *at, int64_t stride, int bytes, int count, const QuadBits &bits) {
    with_size(bytes, [&](auto size) {
        constexpr int BYTES = decltype(size)::bytes;
        if (count < QUAD || !is_packet(at, stride, BYTES)) {
#pragma unroll
            for (int i = 0; i < QUAD; i++, at += stride)
                if (i < count)
                    store_bits(at, BYTES, bits[i]);
        } else if constexpr (BYTES == 8) {
            ((ulonglong2 *)at)[0] = {bits[0], bits[1]};
            ((ulonglong2 *)at)[1] = {bits[2], bits[3]};
        } else {
            Packet<QUAD *BYTES> packet = {};
#pragma unroll
            for (int i = 0; i < QUAD; i++)
                packet.template set<BYTES>(i, bits[i] & (UINT64_MAX >> (64 - 8 * BYTES)));
            *(decltype(packet) *)at = packet;
        }
    });
}
