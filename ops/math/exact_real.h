/* Between the fast path's Reals and the exact path's digits. */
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

/* digit * 2^exponent, for a digit below 2^33 in magnitude and any exponent. */
INLINE Enclosure enclosure_of_digit(int64_t digit, int exponent) {
    int half = (int)smaller(larger(exponent / 2, -1021), 1022);
    Real value = multiply_up(real_from_integer(digit), power_of_two(half + exponent % 2));
    Real upper = multiply_up(value, power_of_two(half));
    return (Enclosure){upper, 0, add_up(upper, multiply_up(negate(value), power_of_two(half)))};
}

/* The carried number whose lowest digit has the weight 2^lowest, to at least 96 bits. */
INLINE Enclosure enclosure_of_digits(const int64_t *digits, int count, int lowest) {
    bool negative = digits[count - 1] < 0;
    int top = count - 2;
    while (top > 0 && digits[top] == (negative ? DIGIT_MASK : 0))
        top--;
    int bottom = (int)larger(top - 4, 0);
    Enclosure sum = enclosure_of(0);
    SHORT_LOOP
    for (int i = top; i >= bottom; i--) {
        int64_t borrow = negative && i == top ? DIGIT_MASK + 1 : 0;
        if (digits[i] != borrow)
            sum = enclosure_add(sum, enclosure_of_digit(digits[i] - borrow, lowest + 32 * i));
    }
    if (digits_used(digits, bottom) > 0)
        sum.above = add_up(sum.above, enclosure_of_digit(1, lowest + 32 * bottom).head);
    return sum;
}

/* The inverse of exact_note_special_sum, for a tidied state. */
INLINE Real special_sum_of(const int64_t *state) {
    return add_up(state[EXACT_PLUS_INFINITIES] ? REAL_INFINITY : 0,
                  state[EXACT_MINUS_INFINITIES] ? -REAL_INFINITY : 0);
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
