/* Correctly rounded products. The exponent is carried apart, so only the result can overflow.
 *
 * A product has no small exact state. A slice that about 90 bits leave undecided is multiplied
 * again with 256 bits, in logical order, by one thread. A tie is exact in those. */
#include "ops/math/enclosure.h"
#include "ops/math/exact.h"

#define FOLD_READS READS_REALS
#define FOLD_MAX_STEPS 1024
#define PRODUCT_VARIANTS(X, flags)                                                                 \
    X(DTYPE_FLOAT64 | (flags))                                                                     \
    X(DTYPE_FLOAT32 | (flags)) X(DTYPE_BFLOAT16 | (flags)) X(DTYPE_FLOAT16 | (flags))
#define FOLD_VARIANTS(X) PRODUCT_VARIANTS(X, 0) PRODUCT_VARIANTS(X, SKIP_NAN)
#define VARIANT_TAKES_HANDFULS(variant)                                                            \
    (IS_HALF(variant) || ((variant)&VARIANT_DTYPE) == DTYPE_FLOAT32)
#define HANDFUL_HEADER "ops/reduction/handfuls/real_product.h"

/* The exact state. The limbs are all 0 until the first factor, and then their top bit is set. */
enum {
    PRODUCT_ZEROS = EXACT_DIGITS,
    PRODUCT_NEGATIVE,
    PRODUCT_INEXACT,
    PRODUCT_EXPONENT,
    PRODUCT_LIMBS,
    LIMB_COUNT = 4
};

INLINE bool fold_prepare(Rule *rule) {
    rule->variant = real_variant(rule, SKIP_NAN);
    rule->needs_index = true; /* for the exact path */
    rule->exact_words = PRODUCT_LIMBS + LIMB_COUNT;
    return rule->output.category == CATEGORY_FLOAT;
}

/* The head is in [1, 2), unless a factor has made it 0, infinite or NaN, as it does the result. */
typedef struct Lanes {
    Enclosure magnitude;
    Wide exponent;
    Wide signs; /* the top bit is their product */
} Lanes;
typedef Lanes Total;

INLINE Lanes lanes_start(void) { return (Lanes){enclosure_of(real_of(1)), wide_of(0), wide_of(0)}; }
INLINE Total total_empty(void) { return lanes_start(); }

/* The power of two that brings a normal x below 2^1023 into [1, 2). Counts it in `exponent`. */
INLINE Real take_exponent(Real x, Wide *exponent) {
    Wide field = bits_of(x) & EXPONENT_BITS;
    *exponent += shift_right(field, 52) - 1023;
    return real_with_bits(wide_of(INT64_C(2046) << 52) - field);
}

INLINE void normalise(Lanes *lanes) {
    lanes->magnitude =
        enclosure_shift(lanes->magnitude, take_exponent(lanes->magnitude.head, &lanes->exponent));
}

INLINE void multiply_by(Lanes *lanes, Real x, bool skip_nan, bool full_range) {
    if (skip_nan)
        x = real_select(is_nan(x), real_of(1), x);
    lanes->signs ^= bits_of(x);
    x = real_abs(x);
    if (full_range) { /* keep clear of both ends, where the tails would lose bits */
        Wide shift = wide_select(x < 1, wide_of(512), wide_of(-512));
        x = multiply_up(x, power_of_two(shift));
        lanes->exponent -= shift;
    }
    lanes->magnitude = enclosure_scale(lanes->magnitude, x);
    normalise(lanes);
}

INLINE void lanes_step(Lanes *lanes, Real x, Step step) {
    multiply_by(lanes, x, step.variant & SKIP_NAN, (step.variant & VARIANT_DTYPE) == DTYPE_FLOAT64);
}

INLINE Total tidied(Total total) {
    Real head = real_abs(total.magnitude.head);
    total.magnitude =
        enclosure_select(is_finite(head), enclosure_tighten(total.magnitude), enclosure_of(head));
    normalise(&total);
    return total;
}

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    return tidied(*lanes);
}

INLINE Total total_of_term(Wide bits, const Rule *rule) {
    Total total = total_empty();
    multiply_by(&total, real_from_bits(bits, &rule->output), rule->flags & SKIP_NAN, true);
    return total;
}

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
    return tidied((Total){enclosure_multiply(a.magnitude, b.magnitude), a.exponent + b.exponent,
                          a.signs ^ b.signs});
}

INLINE Wide clamped(Wide x, int64_t limit) {
    return wide_max(wide_min(x, wide_of(limit)), wide_of(-limit));
}

/* A point, or unknown. No Real holds the tails at the edges of its range, so this rounds first and
 * scales afterwards. */
INLINE Enclosure rounded_to_real(Enclosure magnitude, Wide exponent) {
    exponent = clamped(exponent, 1100);
    Real least_normal = power_of_two(wide_max(-1022 - exponent, wide_of(-8)));
    Mask subnormal = negated_lower_bound(magnitude) > negate(least_normal);
    Real shifter = real_select(subnormal, least_normal, real_of(0));
    Enclosure shifted = enclosure_add_real(magnitude, shifter);
    Real upper = add_nearest(shifted.head, shifted.above);
    Real lower = add_nearest(shifted.head, negate(shifted.below));
    Mask decided = (upper == lower) & mask_not(subnormal & (upper_bound(magnitude) > least_normal));
    Wide most = clamped(exponent, 900);
    Real value = multiply_up(subtract_up(upper, shifter), power_of_two(most));
    value = multiply_up(value, power_of_two(exponent - most));
    return enclosure_select(decided, enclosure_of(value), enclosure_unknown());
}

INLINE Enclosure total_finish(Total total, const Rule *rule) {
    Real head = real_abs(total.magnitude.head);
    Enclosure result = is_precise(rule)
                           ? rounded_to_real(total.magnitude, total.exponent)
                           : enclosure_flatten(enclosure_shift(
                                 total.magnitude, power_of_two(clamped(total.exponent, 900))));
    Mask zero = (head == 0) | (upper_bound(result) == 0);
    Mask negative = total.signs < 0;
    result = enclosure_select(negative, enclosure_negate(result), result);
    Real signed_zero = real_with_bits(total.signs & INT64_MIN);
    result = enclosure_select(zero, (Enclosure){signed_zero, signed_zero, real_of(0)}, result);
    Enclosure special = rule->input.category == CATEGORY_FLOAT
                            ? enclosure_of(real_select(negative, negate(head), head))
                            : enclosure_unknown();
    return enclosure_select(is_finite(head), result, special);
}

#ifdef ONE_LANE
INLINE void exact_add_term(int64_t *words, Number x, const Rule *rule) {
    words[PRODUCT_NEGATIVE] ^= x.negative && x.finiteness != NOT_A_NUMBER;
    if (exact_note_special(words, x))
        return;
    if (x.magnitude == 0) {
        words[PRODUCT_ZEROS]++;
        return;
    }
    uint64_t *limbs = (uint64_t *)words + PRODUCT_LIMBS, product[LIMB_COUNT + 1];
    if (limbs[LIMB_COUNT - 1] == 0)
        limbs[LIMB_COUNT - 1] = UINT64_C(1) << 63;
    int length = bit_length(x.magnitude);
    Bits128 carry = 0;
    for (int i = 0; i <= LIMB_COUNT; i++, carry >>= 64) {
        carry += i < LIMB_COUNT ? (Bits128)limbs[i] * (x.magnitude << (64 - length)) : 0;
        product[i] = (uint64_t)carry;
    }
    int shift = !(product[LIMB_COUNT] >> 63);
    for (int i = 0; i < LIMB_COUNT; i++)
        limbs[i] = product[i + 1] << shift | (shift ? product[i] >> 63 : 0);
    words[PRODUCT_INEXACT] |= product[0] << shift != 0;
    words[PRODUCT_EXPONENT] += x.exponent + length - shift;
}

INLINE void exact_add(int64_t *words, Number x, Real hint, const Rule *rule) {
    exact_add_term(words, x, rule);
}

INLINE uint64_t exact_finish(int64_t *words, Real hint, const Rule *rule) {
    const uint64_t *limbs = (const uint64_t *)words + PRODUCT_LIMBS;
    bool infinite = words[EXACT_PLUS_INFINITIES] || words[EXACT_MINUS_INFINITIES];
    bool nan =
        (words[EXACT_NANS] && !(rule->flags & SKIP_NAN)) || (infinite && words[PRODUCT_ZEROS]);
    Number product = {nan        ? NOT_A_NUMBER
                      : infinite ? INFINITE
                                 : FINITE,
                      words[PRODUCT_NEGATIVE] != 0,
                      (int)larger(smaller(words[PRODUCT_EXPONENT], 4096), -4096) - 63,
                      words[PRODUCT_ZEROS] ? 0 : limbs[3] | UINT64_C(1) << 63};
    return round_number(product, words[PRODUCT_INEXACT] || limbs[0] || limbs[1] || limbs[2],
                        &rule->output);
}
#endif

#include "ops/reduction/classes/ordered.h"
