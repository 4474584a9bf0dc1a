/* Fixed-point sums wide enough for a type's whole range: the state of the exact path.
 *
 * A state is an array of int64 words: the counters below, then the numbers that the rule lays out.
 * Digits have 32 bits and come lowest first; their spare bits hold carries. A state starts as
 * zeros, and states merge by adding them word by word.
 * Only integer arithmetic is used, so the floating-point environment does not matter. */
#ifndef SAMEBITS_OPS_MATH_EXACT_H
#define SAMEBITS_OPS_MATH_EXACT_H

#include "ops/rule.h"
#include "runtime/numbers/number.h"

/* The back end keeps EXACT_COUNT: all the elements that it gave to exact_add. */
enum { EXACT_COUNT, EXACT_NANS, EXACT_PLUS_INFINITIES, EXACT_MINUS_INFINITIES, EXACT_DIGITS };

/* In a state that outlives its call, a fold that needs a hint keeps it in a counter's place. */
enum { EXACT_HINT = EXACT_NANS };

enum { MAX_EXACT_WORDS = 1100 }; /* a float64 correlation needs the most */

/* A digit has room for this many elements. Then the back end must call exact_carry. */
#define EXACT_MAX_ADDS (INT64_C(1) << 29)

/* SAMEBITS_MAX_ELEMENTS and a few extra terms, as a power of two. */
#define EXACT_COUNT_BITS 43

#define DIGIT_MASK INT64_C(0xffffffff)

/* On CUDA, several threads add to one state, unless the module says that each has its own. Shared
 * memory has no 64-bit addition, only a loop that retries while threads contend. So there each half
 * is added by itself. */
INLINE void word_add(int64_t *word, int64_t value) {
#if defined(__CUDACC__) && !defined(HAS_PRIVATE_STATES)
    if (value && __isShared(word)) {
        unsigned *halves = (unsigned *)word, low = (unsigned)value;
        unsigned high = (unsigned)(value >> 32) + (atomicAdd(halves, low) > ~low);
        if (high)
            atomicAdd(halves + 1, high);
    } else if (value) {
        atomicAdd((unsigned long long *)word, (unsigned long long)value);
    }
#else
    *word += value;
#endif
}

/* The digits for values below 2^bits. Three more take the top of an add, and the sign. */
INLINE int digits_for(int bits) { return bits / 32 + 3; }

/* Adds or subtracts magnitude * 2^position. */
INLINE void digits_add(int64_t *digits, int position, uint64_t magnitude, bool negative) {
    int shift = position & 31;
    int64_t flip = -(int64_t)negative;
    uint64_t rest = magnitude >> (32 - shift);
    digits += position >> 5;
    word_add(digits, (((int64_t)(magnitude << shift) & DIGIT_MASK) ^ flip) - flip);
    word_add(digits + 1, (((int64_t)rest & DIGIT_MASK) ^ flip) - flip);
    if (rest >> 32)
        word_add(digits + 2, ((int64_t)(rest >> 32) ^ flip) - flip);
}

/* The same for a * b. */
INLINE void digits_add_product(int64_t *digits, int position, uint64_t a, uint64_t b,
                               bool negative) {
    Bits128 product = (Bits128)a * b;
    digits_add(digits, position, (uint64_t)product, negative);
    if (product >> 64)
        digits_add(digits, position + 64, (uint64_t)(product >> 64), negative);
}

/* Counts a NaN or an infinity. False for a finite number, which is the caller's to add. */
INLINE bool exact_note_special(int64_t *words, Number x) {
    if (x.finiteness == FINITE)
        return false;
    word_add(&words[x.finiteness == NOT_A_NUMBER ? EXACT_NANS : EXACT_PLUS_INFINITIES + x.negative],
             1);
    return true;
}

/* The weight of the second number's lowest digit, where that number is a sum of squares. */
INLINE int square_exponent(const Rule *rule) {
    return rule->exact_exponent * (rule->second_number > EXACT_DIGITS ? 2 : 1);
}

/* Adds x to the first number, if there is one, and its square to the second. */
INLINE void exact_add_moments(int64_t *words, Number x, const Rule *rule) {
    bool has_sum = rule->second_number > EXACT_DIGITS;
    x.negative &= has_sum;
    if (exact_note_special(words, x))
        return;
    if (has_sum)
        digits_add(words + EXACT_DIGITS, x.exponent - rule->exact_exponent, x.magnitude,
                   x.negative);
    digits_add_product(words + rule->second_number, 2 * x.exponent - square_exponent(rule),
                       x.magnitude, x.magnitude, false);
}

/* Leaves every digit but the last in [0, 2^32). The last has the sign. */
INLINE void digits_carry(int64_t *digits, int count) {
    int64_t carry = 0;
    SHORT_LOOP
    for (int i = 0; i < count - 1; i++) {
        carry += digits[i];
        digits[i] = carry & DIGIT_MASK;
        carry >>= 32;
    }
    digits[count - 1] += carry;
}

/* Of the number that starts at that word of a state. */
INLINE int number_length(int start, const Rule *rule) {
    if (start < rule->second_number)
        return rule->sum_digits ? rule->sum_digits : rule->second_number - start;
    return rule->product_digits ? rule->product_digits : rule->state_words - start;
}

INLINE void exact_carry(int64_t *words, const Rule *rule) {
    SHORT_LOOP
    for (int start = EXACT_DIGITS; start < rule->state_words; start += number_length(start, rule))
        digits_carry(words + start, number_length(start, rule));
}

/* Replaces the number by its magnitude, carried. Returns whether it was negative. */
INLINE bool digits_take_sign(int64_t *digits, int count) {
    digits_carry(digits, count);
    if (digits[count - 1] >= 0)
        return false;
    SHORT_LOOP
    for (int i = 0; i < count; i++)
        digits[i] = -digits[i];
    digits_carry(digits, count);
    return true;
}

/* The count without leading zeros. */
INLINE int digits_used(const int64_t *digits, int count) {
    while (count > 0 && digits[count - 1] == 0)
        count--;
    return count;
}

/* Rounds the carried magnitude digits * 2^exponent / divisor, for a divisor up to 2^42. */
INLINE uint64_t round_quotient(const int64_t *digits, int count, int exponent, uint64_t divisor,
                               const Format *format) {
    int lowest = digits_used(digits, count) - 4; /* 97 bits or more, so the quotient has 55 */
    Bits128 top = 0;
    for (int i = lowest + 3; i >= lowest; i--)
        top = top << 32 | (uint64_t)(i >= 0 ? digits[i] : 0);
    bool inexact = digits_used(digits, lowest) > 0;
    if (divisor > 1) {
        Bits128 quotient = top / divisor;
        inexact |= quotient * divisor != top;
        top = quotient;
    }
    return round_magnitude(top, exponent + 32 * lowest, inexact, format);
}

#endif
