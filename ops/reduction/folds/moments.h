/* Exact sums of narrow elements and of their squares: the states of var, norm and sum_squares. */
#include "ops/math/tiered_sum.h"

#define FOLD_READS READS_REALS
#define FOLD_MAX_STEPS 256
#define MOMENT_NUMBERS 2
#define FOLD_VARIANTS(X) FLOAT_VARIANTS(X, 0) FLOAT_VARIANTS(X, SKIP_NAN) FLOAT_VARIANTS(X, SQUARE)

/* An element's square must be a Real. */
INLINE bool fold_prepare(Rule *rule) {
    bool wants_squares = rule->flags & SQUARE || rule->second_number > EXACT_DIGITS;
    if (!wants_squares || rule->input.bytes > (rule->input.category == CATEGORY_FLOAT ? 4 : 2))
        return false;
    rule->variant = real_variant(rule, SKIP_NAN | SQUARE);
    return true;
}

typedef struct Lanes {
    Running sum;
    TieredSum squares;
    Count skipped;
} Lanes;

INLINE Lanes lanes_start(void) { return (Lanes){running_zero(), tiered_zero(), count_of(0)}; }

INLINE void lanes_step(Lanes *lanes, Real x, Step step) {
    if (step.variant & SKIP_NAN) {
        Mask nan = is_nan(x);
        lanes->skipped = count_if(lanes->skipped, nan);
        x = real_select(nan, real_of(0), x);
    }
    if (!(step.variant & SQUARE))
        lanes->sum = running_add(lanes->sum, x);
    lanes->squares = tiered_add(lanes->squares, multiply_up(x, negate(x)));
}

typedef struct Total {
    Enclosure sum;
    TieredTotal squares;
    Wide count;
} Total;

INLINE Total total_empty(void) {
    return (Total){enclosure_of(real_of(0)), tiered_total(tiered_zero()), wide_of(0)};
}

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    return (Total){running_enclosure(lanes->sum), tiered_total(lanes->squares),
                   taken.count - count_part(&lanes->skipped, part)};
}

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
    return (Total){enclosure_add(a.sum, b.sum), tiered_merge(a.squares, b.squares),
                   a.count + b.count};
}

#ifdef ONE_LANE
INLINE bool total_is_exact(Total total, const Rule *rule) {
    return !is_finite(total.squares.coarse.head) ||
           (tiered_is_exact(total.squares) && is_point(total.sum));
}

INLINE void exact_add_total(int64_t *words, Total total, Real hint, const Rule *rule) {
    bool has_sum = !(rule->flags & SQUARE);
    word_add(&words[EXACT_COUNT], total.count);
    if (exact_note_special_sum(words, has_sum ? total.sum.head : negate(total.squares.coarse.head)))
        return;
    if (has_sum)
        digits_add_point(words + EXACT_DIGITS, rule->exact_exponent, total.sum);
    digits_add_tiered(words + rule->second_number, square_exponent(rule), total.squares);
}

INLINE void exact_add(int64_t *words, Number x, Real hint, const Rule *rule) {
    exact_add_moments(words, x, rule);
}
#endif

#include "ops/reduction/states/sums.h"

#include "ops/reduction/classes/state_maker.h"
