/* Adjacent elements, read at once, and loops that keep several reads in flight. */
#pragma once

template <int BYTES>
struct alignas(BYTES) Packet {
    uint32_t words[BYTES / 4];

    template <int ELEMENT_BYTES>
    __device__ uint64_t bits(int i) const {
        if constexpr (ELEMENT_BYTES == 8)
            return (uint64_t)words[2 * i + 1] << 32 | words[2 * i];
        else
            return words[i * ELEMENT_BYTES / 4] >> (i * ELEMENT_BYTES % 4 * 8) &
                   (uint32_t)((UINT64_C(1) << 8 * ELEMENT_BYTES) - 1);
    }

    /* The element must be zero so far. */
    template <int ELEMENT_BYTES>
    __device__ void set(int i, uint64_t bits) {
        words[i * ELEMENT_BYTES / 4] |= (uint32_t)bits << (i * ELEMENT_BYTES % 4 * 8);
        if constexpr (ELEMENT_BYTES == 8)
            words[2 * i + 1] = (uint32_t)(bits >> 32);
    }
};

/* For memory that no thread writes. */
template <int BYTES>
INLINE Packet<BYTES> load_packet(const char *at) {
    if constexpr (BYTES == 32) {
        uint4 v = __ldg((const uint4 *)at), w = __ldg((const uint4 *)at + 1);
        return {{v.x, v.y, v.z, v.w, w.x, w.y, w.z, w.w}};
    } else if constexpr (BYTES == 16) {
        uint4 v = __ldg((const uint4 *)at);
        return {{v.x, v.y, v.z, v.w}};
    } else if constexpr (BYTES == 8) {
        uint2 v = __ldg((const uint2 *)at);
        return {{v.x, v.y}};
    } else {
        return {{__ldg((const uint32_t *)at)}};
    }
}

/* Calls use(load(i), i) for i = first, first + stride, ... below end, with up to DEPTH loads in
 * flight. `meanwhile` runs before the first use, while the first loads are on their way. */
template <int DEPTH, class Load, class Use, class Meanwhile>
INLINE void stream(int first, int end, int stride, Load load, Use use, Meanwhile meanwhile) {
    decltype(load(0)) loaded[DEPTH] = {};
    auto fill = [&](int i) {
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
            if (i + k * stride < end)
                loaded[k] = load(i + k * stride);
    };
    int i = first;
    fill(i);
    meanwhile();
#pragma unroll 1
    while (i + (DEPTH - 1) * stride < end) {
#pragma unroll
        for (int k = 0; k < DEPTH; k++, i += stride)
            use(loaded[k], i);
        fill(i);
    }
#pragma unroll 1
    for (; i < end; i += stride) {
        use(loaded[0], i);
#pragma unroll
        for (int k = 0; k < DEPTH - 2; k++)
            loaded[k] = loaded[k + 1];
    }
}

template <int DEPTH, class Load, class Use>
INLINE void stream(int first, int end, int stride, Load load, Use use) {
    stream<DEPTH>(first, end, stride, load, use, [] {});
}

/* Drops the first. An index into the array would take it out of registers. */
template <class Item, int COUNT>
INLINE void shift_down(Item (&items)[COUNT]) {
#pragma unroll
    for (int k = 1; k < COUNT; k++)
        items[k - 1] = items[k];
}

/* at + jump. Left to itself, the compiler would keep each multiple of the jump in registers. */
INLINE const char *advanced(const char *at, int64_t jump) {
    asm volatile("add.s64 %0, %0, %1;" : "+l"(at) : "l"(jump));
    return at;
}
