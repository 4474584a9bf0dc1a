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

/* A carried number, which is read from its leading digit down. */
typedef struct Digits {
    const int64_t *digits;
    int lowest;     /* the weight of the lowest is 2^lowest */
    int left;       /* how many are still to be read */
    int64_t borrow; /* to be taken from the next one, for the sign */
} Digits;

INLINE Digits digits_of(const int64_t *digits, int count, int lowest) {
    bool negative = digits[count - 1] < 0;
    int left = count - 1;
    while (left > 1 && digits[left - 1] == (negative ? DIGIT_MASK : 0))
        left--;
    return (Digits){digits, lowest, left, negative ? DIGIT_MASK + 1 : 0};
}

/* As a count: more than a pair can use, and then a bound for the rest. */
enum { ALL_DIGITS = 6 };

/* Adds the next `count` digits, times the factor. */
INLINE Enclosure enclosure_add_digits(Enclosure sum, Digits *x, int count, Real factor) {
    SHORT_LOOP
    for (int i = 0; i < count && x->left > 0; i++, x->borrow = 0) {
        bool is_rest = i == ALL_DIGITS - 1;
        int exponent = x->lowest + 32 * (x->left - !is_rest);
        int64_t digit =
            is_rest ? digits_used(x->digits, x->left) > 0 : x->digits[--x->left] - x->borrow;
        Enclosure term = enclosure_of_digit(digit, exponent);
        if (is_rest)
            term = (Enclosure){0, term.head, 0};
        sum = enclosure_add(sum, enclosure_multiply(term, enclosure_of(factor)));
    }
    return sum;
}

INLINE Enclosure enclosure_of_digits(Digits x) {
    return enclosure_add_digits(enclosure_of(0), &x, ALL_DIGITS, 1);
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
