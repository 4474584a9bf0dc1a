/* Where the fast path has left results UNDECIDED in the outputs, so that the exact path need not
 * look at them all. */
#ifndef SAMEBITS_OPS_REDUCTION_SLICING_DOUBTS_H
#define SAMEBITS_OPS_REDUCTION_SLICING_DOUBTS_H

#include "ops/reduction/slicing/lines.h"

enum { EXACT_LEAF_BITS = 8 }; /* a tree of the largest exact states then takes 7 bytes a place */

typedef struct Doubts {
    /* A piece is neighbouring results that are settled together. A line of groups has no flags for
     * its pieces. */
    int piece_bits;
    int64_t piece_count; /* of a line */
    uint8_t *flags;      /* zeros at first: one for the call, each line's, then each piece's */
} Doubts;

/* All but its memory, which is doubts_bytes. */
INLINE Doubts doubts_for(const Lines *lines, int piece_bits) {
    return (Doubts){piece_bits, ((lines->result_count - 1) >> piece_bits) + 1, 0};
}

INLINE Places results_of_piece(const Doubts *doubts, const Lines *lines, int64_t piece) {
    return (Places){piece << doubts->piece_bits,
                    smaller((piece + 1) << doubts->piece_bits, lines->result_count)};
}

INLINE int64_t doubts_bytes(const Doubts *doubts, const Lines *lines) {
    return 1 + lines->plan.slice_count * (1 + (lines->is_grouped ? 0 : doubts->piece_count));
}

INLINE uint8_t *doubt_of_line(const Doubts *doubts, int64_t line) {
    return doubts->flags + 1 + line;
}

INLINE uint8_t *doubt_of_piece(const Doubts *doubts, const Lines *lines, int64_t line,
                               int64_t piece) {
    int64_t before = lines->is_grouped ? 0 : (1 + piece) * lines->plan.slice_count;
    return doubt_of_line(doubts, line) + before;
}

/* Several threads may raise one flag. */
INLINE void raise_flag(uint8_t *flag) {
#ifdef __CUDACC__
    if (!*flag)
        *flag = 1;
#else
    if (!__atomic_load_n(flag, __ATOMIC_RELAXED))
        __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
#endif
}

INLINE void note_doubt(const Doubts *doubts, const Lines *lines, int64_t line, int64_t result) {
    raise_flag(doubts->flags);
    raise_flag(doubt_of_line(doubts, line));
    raise_flag(doubt_of_piece(doubts, lines, line, result >> doubts->piece_bits));
}

#endif
