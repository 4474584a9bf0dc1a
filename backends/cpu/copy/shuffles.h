/* The words that copy/loops.c is written in. A vector is taken as a few sectors of 16 bytes, and no
 * shuffle moves a byte out of its sector: those are the cheap ones on every processor. */
#ifndef SAMEBITS_BACKENDS_CPU_COPY_SHUFFLES_H
#define SAMEBITS_BACKENDS_CPU_COPY_SHUFFLES_H

#define FOLD_LANE_BYTES 1
#define FOLD_PAIR 0
#include "backends/cpu/vector.h"

enum { SECTOR_BYTES = 16, SECTORS = VECTOR_BYTES / SECTOR_BYTES };

typedef uint8_t Bytes VECTOR;
typedef uint8_t SectorBytes __attribute__((vector_size(SECTOR_BYTES)));
typedef uint64_t SectorLongs __attribute__((vector_size(SECTOR_BYTES)));

/* Reads `length` bytes, which is a power of two, into the start of a sector. */
INLINE SectorBytes load_sector(const char *at, int length) {
    if (length < SECTOR_BYTES)
        return (SectorBytes)(SectorLongs){load_bits(at, length), 0};
    SectorBytes sector;
    memcpy(&sector, at, sizeof sector);
    return sector;
}

INLINE void store_sector(char *at, SectorBytes sector, int length) {
    if (length < SECTOR_BYTES)
        store_bits(at, length, ((SectorLongs)sector)[0]);
    else
        memcpy(at, &sector, sizeof sector);
}

/* The same for each sector of a vector. In memory they lie `gap` bytes apart. */
INLINE Bytes load_sectors(const char *at, int64_t gap, int length) {
#if VECTOR_BYTES == 64
    __m512i sectors = _mm512_castsi128_si512((__m128i)load_sector(at, length));
    sectors = _mm512_inserti32x4(sectors, (__m128i)load_sector(at + gap, length), 1);
    sectors = _mm512_inserti32x4(sectors, (__m128i)load_sector(at + 2 * gap, length), 2);
    return (Bytes)_mm512_inserti32x4(sectors, (__m128i)load_sector(at + 3 * gap, length), 3);
#elif VECTOR_BYTES == 32
    return (Bytes)_mm256_set_m128i((__m128i)load_sector(at + gap, length),
                                   (__m128i)load_sector(at, length));
#else
    return load_sector(at, length);
#endif
}

INLINE void store_sectors(char *at, int64_t gap, Bytes sectors, int length) {
#if VECTOR_BYTES == 64
    store_sector(at, (SectorBytes)_mm512_castsi512_si128((Native)sectors), length);
    store_sector(at + gap, (SectorBytes)_mm512_extracti32x4_epi32((Native)sectors, 1), length);
    store_sector(at + 2 * gap, (SectorBytes)_mm512_extracti32x4_epi32((Native)sectors, 2), length);
    store_sector(at + 3 * gap, (SectorBytes)_mm512_extracti32x4_epi32((Native)sectors, 3), length);
#elif VECTOR_BYTES == 32
    store_sector(at, (SectorBytes)_mm256_castsi256_si128((Native)sectors), length);
    store_sector(at + gap, (SectorBytes)_mm256_extracti128_si256((Native)sectors, 1), length);
#else
    store_sector(at, sectors, length);
#endif
}

INLINE Bytes load_vector(const char *at) { return (Bytes)load_keys(at); }
INLINE void store_vector(char *at, Bytes vector) { memcpy(at, &vector, sizeof vector); }

/* Each byte's place in its sector. */
INLINE Bytes byte_places(void) {
#define PLACES 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#if VECTOR_BYTES == 64
    return (Bytes){PLACES, PLACES, PLACES, PLACES};
#elif VECTOR_BYTES == 32
    return (Bytes){PLACES, PLACES};
#else
    return (Bytes){PLACES};
#endif
#undef PLACES
}

/* Each byte becomes the one at that place in its sector, or 0 if the sector has no such place. */
INLINE Bytes pick(Bytes from, Bytes places) {
#ifdef __aarch64__
    return (Bytes)vqtbl1q_u8((uint8x16_t)from, (uint8x16_t)places);
#else
    return (Bytes)X86(shuffle_epi8)((Native)from, (Native)(places | (Bytes)(places > 15)));
#endif
}

/* Interleaves the elements of each sector of a and b: the lower halves, and then the upper ones. */
INLINE void zip(Bytes a, Bytes b, int bytes, Bytes *zipped) {
#ifdef __aarch64__
#define ZIP(bits, Lanes)                                                                           \
    (zipped[0] = (Bytes)vzip1q_u##bits((Lanes)a, (Lanes)b),                                        \
     zipped[1] = (Bytes)vzip2q_u##bits((Lanes)a, (Lanes)b))
#else
#define ZIP(bits, Lanes)                                                                           \
    (zipped[0] = (Bytes)X86(unpacklo_epi##bits)((Native)a, (Native)b),                             \
     zipped[1] = (Bytes)X86(unpackhi_epi##bits)((Native)a, (Native)b))
#endif
    if (bytes == 1)
        ZIP(8, uint8x16_t);
    else if (bytes == 2)
        ZIP(16, uint16x8_t);
    else if (bytes == 4)
        ZIP(32, uint32x4_t);
    else
        ZIP(64, uint64x2_t);
#undef ZIP
}

/* A vector full of one element. */
INLINE Bytes repeated(const char *at, int bytes) {
    typedef uint16_t Shorts VECTOR;
    typedef uint32_t Words VECTOR;
    uint64_t bits = load_bits(at, bytes);
    if (bytes == 1)
        return (Bytes){0} + (uint8_t)bits;
    if (bytes == 2)
        return (Bytes)((Shorts){0} + (uint16_t)bits);
    if (bytes == 4)
        return (Bytes)((Words){0} + (uint32_t)bits);
    return (Bytes)((UnsignedWide){0} + bits);
}

#endif
