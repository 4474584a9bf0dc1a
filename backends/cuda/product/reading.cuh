/* Reading a few neighbours of any float type and stride.
 *
 * A fetch only starts the loads, and `unpack` is the first to wait for them. So a kernel can fetch
 * its next run before it computes with this one. */
#pragma once

#include "backends/cuda/packets.cuh"

struct Reader {
    Dtype dtype;
    int bytes;
    int64_t step;
    bool is_packed;
};

INLINE Reader reader_of(const ProductJob &job, int factor) {
    const Format *format = input_format(&job.product.rule, factor);
    return {format->dtype, format->bytes, job.product.inner.stride.of[factor],
            job.is_packed[factor]};
}

/* The start of a line. Past the last line it gives the last again, whose results nobody keeps. */
INLINE const char *line_start(const Product &product, const Offsets &batch, int factor,
                              int64_t line) {
    const Axis &lines = product.lines[factor];
    return product.data[factor] + (factor ? batch.of[1] : batch.of[0]) +
           smaller(line, lines.extent - 1) * lines.stride.of[factor];
}

/* N elements of a type narrower than float64. If they are packed and of 2 bytes, two share a word.
 */
template <int N>
struct Run {
    uint32_t words[N];
};

template <int BYTES, int N>
INLINE void fetch_words(const char *at, Run<N> &run) {
    constexpr int PACKET = BYTES < LOAD_BYTES ? BYTES : LOAD_BYTES;
#pragma unroll
    for (int offset = 0; offset < BYTES; offset += PACKET) {
        Packet<PACKET> packet = load_packet<PACKET>(at + offset);
#pragma unroll
        for (int i = 0; i < PACKET / 4; i++)
            run.words[offset / 4 + i] = packet.words[i];
    }
}

/* Written out, since the compiler would branch around each load, and keep each multiple of the step
 * in registers. */
#define LOAD_AND_STEP(type, place)                                                                 \
    asm volatile("{ .reg .pred exists; setp.lt.s32 exists, %2, %3;"                                \
                 "@exists ld.global.nc." type " %0, [%1]; add.s64 %1, %1, %4; }"                   \
                 : place(words[i]), "+l"(at)                                                       \
                 : "r"(i), "r"(count), "l"(step))

template <int BYTES, int N, class Word>
INLINE void fetch_each(const char *at, int64_t step, int count, Word (&words)[N]) {
#pragma unroll
    for (int i = 0; i < N; i++)
        if constexpr (BYTES == 8)
            LOAD_AND_STEP("u64", "+l");
        else if constexpr (BYTES == 4)
            LOAD_AND_STEP("u32", "+r");
        else if constexpr (BYTES == 2)
            LOAD_AND_STEP("u16", "+r");
        else
            LOAD_AND_STEP("u8", "+r");
}

template <int N>
INLINE Run<N> fetch_packed(const char *at, const Reader &reader) {
    Run<N> run = {};
    if (reader.bytes == 4)
        fetch_words<4 * N>(at, run);
    else
        fetch_words<2 * N>(at, run);
    return run;
}

template <int N>
INLINE Run<N> fetch_singly(const char *at, int left, const Reader &reader) {
    Run<N> run = {};
    if (reader.bytes == 4) {
        fetch_each<4>(at, reader.step, left, run.words);
    } else if (reader.bytes == 1) {
        fetch_each<1>(at, reader.step, left, run.words);
    } else {
        fetch_each<2>(at, reader.step, left, run.words);
        if (reader.is_packed)
#pragma unroll
            for (int i = 0; i < N / 2; i++)
                run.words[i] = run.words[2 * i] | run.words[2 * i + 1] << 16;
    }
    return run;
}

/* The line has `left` elements from `at` on. The run has zeros for any that it lacks. */
template <int N>
INLINE Run<N> fetch(const char *at, int left, const Reader &reader) {
    return reader.is_packed && left >= N ? fetch_packed<N>(at, reader)
                                         : fetch_singly<N>(at, left, reader);
}

/* From two lines at once, which spares a branch. */
template <int N>
INLINE void fetch_twins(const char *const (&at)[2], int left, const Reader &reader,
                        Run<N> (&runs)[2]) {
    if (reader.is_packed && left >= N) {
        runs[0] = fetch_packed<N>(at[0], reader);
        runs[1] = fetch_packed<N>(at[1], reader);
    } else {
        runs[0] = fetch_singly<N>(at[0], left, reader);
        runs[1] = fetch_singly<N>(at[1], left, reader);
    }
}

/* As `left` for a fetch. */
INLINE int clamped(int64_t left) { return (int)smaller(left, INT32_MAX); }

/* From the low half of `bits`. */
INLINE float from_float16(uint32_t bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((uint16_t)bits));
    return value;
}

/* Both kinds are float16s with fewer bits. The one without infinities has another bias. */
INLINE float from_float8(uint32_t bits, bool has_infinity) {
    uint32_t magnitude = bits & 0x7f;
    uint32_t without = magnitude == 0x7f ? 0x7e00 : (bits & 0x80) << 8 | magnitude << 7;
    return from_float16(has_infinity ? bits << 8 : without) * (has_infinity ? 1.0f : 256.0f);
}

template <int N>
INLINE void unpack(const Run<N> &run, const Reader &reader, float (&values)[N]) {
    auto each = [&](auto value_at) {
#pragma unroll
        for (int i = 0; i < N; i++)
            values[i] = value_at(i);
    };
    auto top_half = [&](int i) {
        return __byte_perm(reader.is_packed ? run.words[i / 2] : run.words[i], 0,
                           reader.is_packed && i % 2 ? 0x3244 : 0x1044);
    };
    if (reader.bytes == 4)
        each([&](int i) { return __uint_as_float(run.words[i]); });
    else if (reader.dtype == DTYPE_BFLOAT16)
        each([&](int i) { return __uint_as_float(top_half(i)); });
    else if (reader.dtype == DTYPE_FLOAT16)
        each([&](int i) { return from_float16(top_half(i) >> 16); });
    else
        each([&](int i) { return from_float8(run.words[i], reader.dtype == DTYPE_FLOAT8_E5M2); });
}

/* N elements of any float type, for the kernels whose loads are not what limits them. */
template <int N>
struct WideRun {
    Run<N> low, high;
};

INLINE Reader one_by_one(Reader reader) {
    reader.is_packed = false;
    return reader;
}

template <int N>
INLINE WideRun<N> fetch_wide(const char *at, int left, const Reader &reader) {
    if (reader.bytes < 8)
        return {fetch_singly<N>(at, left, one_by_one(reader)), {}};
    uint64_t words[N] = {};
    fetch_each<8>(at, reader.step, left, words);
    WideRun<N> run;
#pragma unroll
    for (int i = 0; i < N; i++)
        asm("mov.b64 {%0, %1}, %2;"
            : "=r"(run.low.words[i]), "=r"(run.high.words[i])
            : "l"(words[i]));
    return run;
}

template <int N>
INLINE void unpack(const WideRun<N> &run, const Reader &reader, double (&values)[N]) {
    if (reader.bytes == 8) {
#pragma unroll
        for (int i = 0; i < N; i++)
            values[i] = __hiloint2double((int)run.high.words[i], (int)run.low.words[i]);
        return;
    }
    float singles[N];
    unpack(run.low, one_by_one(reader), singles);
#pragma unroll
    for (int i = 0; i < N; i++)
        values[i] = singles[i];
}

INLINE double read_element(const char *at, const Format &format) {
    const Reader reader = {format.dtype, format.bytes, 0, false};
    const uint64_t bits = load_bits(at, format.bytes);
    double value[1];
    unpack(WideRun<1>{{{(uint32_t)bits}}, {{(uint32_t)(bits >> 32)}}}, reader, value);
    return value[0];
}
