/* From the fast path's Reals to the exact path's digits, where nothing was rounded. */
#ifndef SAMEBITS_OPS_MATH_EXACT_REAL_H
#define SAMEBITS_OPS_MATH_EXACT_REAL_H

#include "ops/math/enclosure.h"
#include "ops/math/exact.h"

#ifdef ONE_LANE
/* `x` must be a multiple of 2^lowest, the weight of the lowest digit. */
INLINE void digits_add_real(int64_t *digits, int lowest, Real x) {
    Format format = format_of(DTYPE_FLOAT64);
    Number number = number_from_bits((uint64_t)bits_of(x), &format);
    if (number.magnitude == 0)
        return;
    int zeros = (int)larger(lowest - number.exponent, 0);
    digits_add(digits, number.exponent + zeros - lowest, number.magnitude >> zeros,
               number.negative);
}

INLINE bool is_point(Enclosure e) { return is_finite(e.head) && add_up(e.above, e.below) == 0; }

INLINE void digits_add_point(int64_t *digits, int lowest, Enclosure point) {
    digits_add_real(digits, lowest, point.head);
    digits_add_real(digits, lowest, point.above);
}

/* Counts an infinite or NaN sum, a NaN as both infinities. False for a finite one. */
INLINE bool exact_note_special_sum(int64_t *words, Real sum) {
    if (is_finite(sum))
        return false;
    word_add(&words[EXACT_PLUS_INFINITIES], !(sum < 0));
    word_add(&words[EXACT_MINUS_INFINITIES], !(sum > 0));
    return true;
}
#endif

#endif
