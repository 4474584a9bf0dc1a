/* The body of the elementwise ops, compiled in the namespace `words` for all the elements of a word
 * at once. Elements of one or two bytes would otherwise be too slow to keep up with memory. */
#pragma once

#include "ops/math/lane.h"
#include "ops/math/order_rule.h"

namespace words {

#if FOLD_LANE_BYTES >= 4
using ::Key;
typedef UnsignedKey Word;
INLINE Key key_in(Word word) { return (Key)word; }
INLINE Word word_of(Key key) { return (Word)key; }
#else
/* The part of the lane vocabulary that the body uses, with the lanes side by side in a Word. No sum
 * may carry from one lane into the next, so their top bits are dealt with apart. */
typedef uint32_t Word;
constexpr Word LOWEST_BITS = FOLD_LANE_BYTES == 1 ? 0x01010101 : 0x00010001;
constexpr Word TOP_BITS = LOWEST_BITS << (8 * FOLD_LANE_BYTES - 1);

struct Key {
    Word word;
};
typedef Key KeyMask;

INLINE Key key_in(Word word) { return {word}; }
INLINE Word word_of(Key key) { return key.word; }
INLINE Key key_of(int64_t value) {
    return {(Word)((uint64_t)value >> (64 - 8 * FOLD_LANE_BYTES)) * LOWEST_BITS};
}

INLINE Key operator&(Key a, Key b) { return {a.word & b.word}; }
INLINE Key operator^(Key a, Key b) { return {a.word ^ b.word}; }
INLINE void operator^=(Key &a, Key b) { a.word ^= b.word; }
INLINE Key key_select(KeyMask mask, Key yes, Key no) {
    return {(mask.word & yes.word) | (~mask.word & no.word)};
}

/* A digit of 8 or more fills a byte with the top bit of the byte that its low bits name. */
INLINE Key key_sign(Key key) {
    Word signs;
    asm("prmt.b32 %0, %1, 0, %2;"
        : "=r"(signs)
        : "r"(key.word), "n"(FOLD_LANE_BYTES == 1 ? 0xba98 : 0xbb99));
    return {signs};
}

INLINE Key key_add(Key a, Key b) {
#if FOLD_LANE_BYTES == 2 && __CUDA_ARCH__ >= 900
    return {__vadd2(a.word, b.word)};
#else
    return {((a.word & ~TOP_BITS) + (b.word & ~TOP_BITS)) ^ ((a.word ^ b.word) & TOP_BITS)};
#endif
}

/* Where the signs differ, they decide. Elsewhere, b's other bits less a's borrow its top bit. */
INLINE KeyMask operator>(Key a, Key b) {
    Word difference = (b.word | TOP_BITS) - (a.word & ~TOP_BITS);
    return key_sign(key_select(a ^ b, b, {~difference}));
}

INLINE KeyMask operator==(Key a, Key b) {
    Word differing = a.word ^ b.word;
    return key_sign({~(((differing & ~TOP_BITS) + ~TOP_BITS) | differing)});
}

/* The body does not use this, but its headers name it. */
__device__ Wide key_part(const Key *key, int part);
#endif

#include "ops/elementwise/body.h"

} // namespace words
