/* The exact sum of logsumexp's terms.
 *
 * A term's exponent alone decides its bin. The sum is that of two bins: the largest element's and
 * the one below. So which terms count does not depend on the order in which they came. */
#ifndef SAMEBITS_OPS_REDUCTION_TERM_BINS_H
#define SAMEBITS_OPS_REDUCTION_TERM_BINS_H

#include "ops/math/exact_real.h"
#include "ops/math/ratio.h"
#include "ops/math/wide_integer.h"
#include "ops/reduction/exp_log.h"

/* From LARGE on, an element is beyond the fast path. From HUGE on, no count of elements can move
 * the result by an ulp. */
#define LARGE 0x1p40
#define HUGE_ELEMENT (FOLD_PAIR ? 0x1p60 : LARGE)

enum {
    BIN_BITS = 8,
    BIN_BINADES = 1 << BIN_BITS, /* bin 0 is centred on 2^0 */
    TWO_BINS = 400,              /* an element this far below the largest is in neither */
    TERM_BITS = 80,              /* a term is a multiple of 2^(its exponent - TERM_BITS) */
    BIN_DIGITS = (TERM_BITS + BIN_BINADES + 1 + EXACT_COUNT_BITS) / 32 + 3,
    LOWER_BIN = EXACT_DIGITS,
    TOP_BIN = LOWER_BIN + BIN_DIGITS
};

/* The nearest Real to a 64-bit integer. For a narrower output it rounds to odd instead, since a
 * second rounding to nearest could end below the largest element. */
INLINE Real real_for_integer(Wide integer, const Rule *rule) {
    Wide high = shift_right(integer, 32), low = integer & DIGIT_MASK;
    if (rule->input.category == CATEGORY_SIGNED)
        high = (high ^ 0x80000000) - 0x80000000;
    Real head = multiply_up(real_from_integer(high), real_of(0x1p32));
    if (!is_precise(rule))
        low = wide_select(real_abs(head) < real_of(0x1p53), low,
                          (low | ((low & 0x7ff) + 0x7ff)) & ~INT64_C(0x7ff));
    return add_nearest(head, real_from_integer(low));
}

/* Many terms at a time, for the exact path. They are in units of 2^(the top bin's first exponent).
 * Each goes to its bin's place, and 0 to the other. */
#define HAS_BINNED_TERMS
enum { BINNED_PARTS = FOLD_PAIR ? 2 : 1, BINNED_TERMS = 2 * BINNED_PARTS };

typedef struct BinnedTerms {
    Real of[BINNED_TERMS]; /* the top bin's head and tail, then the lower bin's */
} BinnedTerms;

typedef struct Bins {
    Real floor, top_exponent;
} Bins;

/* For a largest element below LARGE / 2 in magnitude. */
INLINE Bins bins_beside(Real largest) {
    Wide place = bits_of(exponent_near(largest)) + BIN_BINADES / 2;
    return (Bins){subtract_up(largest, real_of(TWO_BINS)),
                  real_with_bits((place & -BIN_BINADES) - BIN_BINADES / 2)};
}

INLINE BinnedTerms binned_terms(Real x, Bins bins) {
    Exponential term = exponential(real_max(x, bins.floor));
    Mask is_top = term.exponent >= bins.top_exponent;
    Mask counts = term.exponent >= subtract_up(bins.top_exponent, real_of(BIN_BINADES));
    Real parts[2] = {head_in(term, bins.top_exponent),
                     multiply_up(term.tail, power_in(term, bins.top_exponent))};
    BinnedTerms terms;
    for (int part = 0; part < BINNED_PARTS; part++) {
        terms.of[part] = real_select(is_top, parts[part], real_of(0));
        terms.of[BINNED_PARTS + part] =
            real_select(counts & mask_not(is_top), parts[part], real_of(0));
    }
    return terms;
}

/* The first word of that term's number in a state, and the weight of its lowest digit. */
INLINE int binned_word(int term) { return term < BINNED_PARTS ? TOP_BIN : LOWER_BIN; }
INLINE int binned_lowest(int term) { return -TERM_BITS - (term < BINNED_PARTS ? 0 : BIN_BINADES); }

#ifdef ONE_LANE
/* If the largest element has none, it is the result. */
INLINE bool has_term(Real x) { return real_abs(x) < HUGE_ELEMENT; }

/* An element as rest + binades * ln 2, with a rest that exponential can take. */
typedef struct Reduced {
    Real rest;
    int64_t binades;
} Reduced;

INLINE Reduced reduced(Real x) {
    if (!FOLD_PAIR || real_abs(x) < LARGE)
        return (Reduced){x, 0};
    Real shifter = INTEGER_SHIFTER * 0x1p30;
    Real binades = subtract_up(fma_up(x, LOG2_E, shifter), shifter), minus = negate(binades);
    return (Reduced){fma_up(minus, LN2_TAIL, fma_up(minus, LN2_HEAD, x)), (int64_t)binades};
}

/* The exponent of x's term, counted from the start of bin 0. */
INLINE int64_t place_of(Real x) {
    Reduced parts = reduced(x);
    return parts.binades + (bits_of(exponent_near(parts.rest)) - bits_of(INTEGER_SHIFTER)) +
           BIN_BINADES / 2;
}

/* The weight of the lowest digit of that place's bin, in units of the place. */
INLINE int lowest_from(int64_t place) { return -TERM_BITS - (int)(place & (BIN_BINADES - 1)); }

/* NULL if terms of that bin do not count beside `largest`. */
INLINE int64_t *digits_of_bin(int64_t *words, int64_t bin, Real largest) {
    int64_t depth = has_term(largest) ? (place_of(largest) >> BIN_BITS) - bin : -1;
    return depth == 0 ? words + TOP_BIN : depth == 1 ? words + LOWER_BIN : NULL;
}

INLINE void exact_add(int64_t *words, Number number, Real largest, const Rule *rule) {
    Format format = format_of(DTYPE_FLOAT64);
    Real x = real_with_bits((Wide)round_number(number, false, &format));
    if (rule->variant & WIDE_INTEGERS)
        x = real_for_integer((Wide)(number.negative ? 0 - number.magnitude : number.magnitude),
                             rule);
    if (!has_term(x) || subtract_up(largest, x) > TWO_BINS)
        return;
    int64_t place = place_of(x), *digits = digits_of_bin(words, place >> BIN_BITS, largest);
    if (!digits)
        return;
    Exponential term = exponential(reduced(x).rest);
    digits_add_real(digits, lowest_from(place), term.head);
    digits_add_real(digits, lowest_from(place), term.tail);
}

/* Sets `into` to the bins of `words`, which were made beside `old`, as they lie beside `largest`;
 * or with `add`, adds those to it. Without `add`, the two may be the same. */
INLINE void exact_realign(int64_t *into, const int64_t *words, Real old, Real largest, bool add) {
    int64_t *top = has_term(old) ? digits_of_bin(into, place_of(old) >> BIN_BITS, largest) : NULL;
    int drop = top ? (int)(into + TOP_BIN - top) : 2 * BIN_DIGITS;
    SHORT_LOOP
    for (int i = LOWER_BIN; i < TOP_BIN + BIN_DIGITS; i++)
        into[i] = (add ? into[i] : 0) + (i + drop < TOP_BIN + BIN_DIGITS ? words[i + drop] : 0);
}

/* Both bins as one number, in units of the largest element's power of two. */
INLINE Long join_bins(int64_t *words, Real largest) {
    SHORT_LOOP
    for (int i = 0; i < BIN_DIGITS; i++) {
        words[LOWER_BIN + BIN_BINADES / 32 + i] += words[TOP_BIN + i];
        words[TOP_BIN + i] = 0;
    }
    digits_carry(words + LOWER_BIN, 2 * BIN_DIGITS);
    return long_of(words + LOWER_BIN, 2 * BIN_DIGITS, lowest_from(place_of(largest)) - BIN_BINADES);
}
#endif

#endif
