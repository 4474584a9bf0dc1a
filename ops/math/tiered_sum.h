/* A sum of terms of one sign that stays exact over about 95 bits, for folds that make states.
 *
 * Terms are kept negated, so that rounding upwards cuts bits off. What an add to `coarse` loses is
 * then the low part of a term or of the sum, which a Real holds exactly, and goes to `fine`. */
#ifndef SAMEBITS_OPS_MATH_TIERED_SUM_H
#define SAMEBITS_OPS_MATH_TIERED_SUM_H

#include "ops/math/exact_real.h"

typedef struct TieredSum {
    Real coarse;
    Running fine;
} TieredSum;

INLINE TieredSum tiered_zero(void) { return (TieredSum){real_of(0), running_zero()}; }

INLINE TieredSum tiered_add(TieredSum sum, Real negated_term) {
    Real large = real_min(sum.coarse, negated_term), small = real_max(sum.coarse, negated_term);
    Real coarse = add_up(sum.coarse, negated_term);
    return (TieredSum){coarse,
                       running_add(sum.fine, subtract_up(small, subtract_aside(coarse, large)))};
}

/* The same for a Total. The tiers stay apart, as one Enclosure could not hold both. */
typedef struct TieredTotal {
    Enclosure coarse, fine;
} TieredTotal;

INLINE TieredTotal tiered_total(TieredSum sum) {
    return (TieredTotal){enclosure_of(sum.coarse), running_enclosure(sum.fine)};
}

INLINE TieredTotal tiered_merge(TieredTotal a, TieredTotal b) {
    return (TieredTotal){enclosure_add(a.coarse, b.coarse), enclosure_add(a.fine, b.fine)};
}

#ifdef ONE_LANE
INLINE bool tiered_is_exact(TieredTotal total) {
    return is_point(total.coarse) && is_point(total.fine);
}

INLINE void digits_add_tiered(int64_t *digits, int lowest, TieredTotal total) {
    digits_add_point(digits, lowest, enclosure_negate(total.coarse));
    digits_add_point(digits, lowest, enclosure_negate(total.fine));
}
#endif

#endif
