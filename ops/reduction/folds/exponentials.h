/* Exact sums of logsumexp's terms, for its states, where all that matter lie in bin 0. */
#include "ops/math/tiered_sum.h"
#include "ops/reduction/term_bins.h"

#define FOLD_READS READS_REALS
#define FOLD_MAX_STEPS 256
#define FOLD_VARIANTS(X) FLOAT_VARIANTS(X, 0)

#define BIN_0_REACH 88    /* elements of smaller magnitude are in bin 0 */
#define NEGLIGIBLE (-300) /* and those below this at least two bins lower */

/* The terms must be those of logsumexp's narrow build. */
INLINE bool fold_prepare(Rule *rule) { return rule->input.bytes < 8 && !is_precise(rule); }

typedef struct Lanes {
    TieredSum sum;
    Real largest, smallest; /* the smallest that is not negligible, or 0 */
} Lanes;

INLINE Lanes lanes_start(void) {
    return (Lanes){tiered_zero(), real_of(-REAL_INFINITY), real_of(0)};
}

/* Only a NaN makes the sum NaN. */
INLINE void lanes_step(Lanes *lanes, Real x, Step step) {
    lanes->largest = real_max(x, lanes->largest);
    Mask negligible = x < real_of(NEGLIGIBLE);
    x = real_min(real_of(BIN_0_REACH), real_select(negligible, real_of(0), x));
    lanes->smallest = real_min(x, lanes->smallest);
    Exponential term = exponential(x);
    Real negated_power =
        real_with_bits(wide_add(bits_of(real_of(-1)), shift_left(bits_of(term.exponent), 52)));
    lanes->sum = tiered_add(
        lanes->sum, multiply_up(term.head, real_select(negligible, real_of(0), negated_power)));
}

typedef struct Total {
    TieredTotal sum;
    Real largest, smallest;
} Total;

INLINE Total total_empty(void) {
    return (Total){tiered_total(tiered_zero()), real_of(-REAL_INFINITY), real_of(0)};
}

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    return (Total){tiered_total(lanes->sum), lanes->largest, lanes->smallest};
}

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
    return (Total){tiered_merge(a.sum, b.sum), real_max(a.largest, b.largest),
                   real_min(a.smallest, b.smallest)};
}

#ifdef ONE_LANE
INLINE Real total_hint(Total total) {
    return is_nan(total.sum.coarse.head) ? real_nan() : total.largest;
}

INLINE bool total_is_exact(Total total, const Rule *rule) {
    return !has_term(total_hint(total)) ||
           (real_abs(total.largest) < BIN_0_REACH && total.smallest > -BIN_0_REACH &&
            tiered_is_exact(total.sum));
}

INLINE void exact_add_total(int64_t *words, Total total, Real largest, const Rule *rule) {
    int64_t *digits = has_term(total_hint(total)) ? digits_of_bin(words, 0, largest) : NULL;
    if (digits)
        digits_add_tiered(digits, -BIN_BINADES / 2 - TERM_BITS, total.sum);
}
#endif

#include "ops/reduction/states/bins.h"

#include "ops/reduction/classes/state_maker.h"
