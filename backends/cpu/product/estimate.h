/* From what a method knows of a result to its bits. Part of loops.c.
 *
 * All arithmetic here rounds to nearest. */
#ifndef SAMEBITS_BACKENDS_CPU_PRODUCT_ESTIMATE_H
#define SAMEBITS_BACKENDS_CPU_PRODUCT_ESTIMATE_H

#include "backends/cpu/product/loops.h"
#include "backends/cpu/product/words.h"
#include "ops/math/round.h"

/* The exact sum is within `error` of head + tail. If the error is not finite, nothing is known.
 * Otherwise a head that is not finite is the sum. */
typedef struct Estimate {
    Real head, tail, error;
} Estimate;

_Static_assert(sizeof(Estimate) == ESTIMATE_VECTORS * sizeof(Real), "the methods make room");

typedef struct Pair {
    Real head, tail;
} Pair;

/* Knuth's two-sum: the rounded sum, and exactly what it lacks. Overflow leaves the tail not finite.
 */
INLINE Pair two_sum(Real a, Real b) {
    Real sum = a + b, b_kept = sum - a;
    return (Pair){sum, (a - (sum - b_kept)) + (b - b_kept)};
}

/* `bias` may be NULL. */
INLINE Wide round_estimate(Estimate e, const Real *bias, const Format *format) {
    Mask known = is_finite(e.error);
    Real special = nonfinite_part(e.head);
    if (bias) {
        special += nonfinite_part(*bias);
        Pair head = two_sum(e.head, *bias), tail = two_sum(e.tail, head.tail);
        e = (Estimate){head.head, tail.head, e.error + real_abs(tail.tail)};
    }
    if (format->bytes < 8) { /* then the ends must be float64s, or they would be rounded twice */
        Pair sum = two_sum(e.head, e.tail);
        e = (Estimate){real_of(0), sum.head, e.error + real_abs(sum.tail)};
    }
    /* The margin also covers the roundings of the error, and of the two ends. */
    Real margin =
        real_select(e.error == 0, real_of(0), e.error * (1 + 0x1p-48) + real_abs(e.tail) * 0x1p-51);
    Enclosure ends = {e.head, e.tail + margin, margin - e.tail};
    Mask ordinary = special == 0, in_range = is_finite(e.head + (ends.above + ends.below));
    known &= mask_not(ordinary) | in_range;
    ends = enclosure_select(ordinary, ends, enclosure_of(special));
    return wide_select(known, round_enclosure(ends, format), wide_of(UNDECIDED));
}

/* A third of the work, for a format narrower than float64 and an error that covers the rounding of
 * value + error too. It is `sure` of most results, but of no tie, zero, infinity or NaN.
 *
 * As in round_narrow, a shifter does the rounding. The lower end's serves both: where the ends lie
 * in two binades, they can only agree on the power of two between them. */
INLINE Wide round_plain_value(Real value, Real error, const Format *format, Mask *sure) {
    int dropped = 53 - format->precision;
    Real smallest_normal = power_of_two(wide_of(1 - format->bias));
    Real low = real_abs(value) - error, high = real_abs(value) + error;
    Wide binade = bits_of(real_max(low, smallest_normal)) & EXPONENT_BITS;
    Real shifter = real_with_bits(wide_add(binade, wide_of((int64_t)dropped << 52)));
    Real rounded = low + shifter;
    *sure =
        (rounded == high + shifter) & (low > 0) & (high < power_of_two(wide_of(format->bias + 1)));
    Wide bits = wide_add(shift_right(binade - bits_of(smallest_normal), dropped),
                         bits_of(rounded) ^ bits_of(shifter));
    return bits | shift_right(bits_of(value) & INT64_MIN, 64 - 8 * format->bytes);
}

static bool round_estimates(const double *estimates, int64_t vectors, const double *biases,
                            const Format *output, int64_t *bits) {
    const Format format = *output;
    Mask undecided = wide_of(0) != 0;
    for (int64_t i = 0; i < vectors; i++) {
        Wide rounded = round_estimate(((const Estimate *)estimates)[i],
                                      biases ? (const Real *)biases + i : NULL, &format);
        undecided |= rounded == UNDECIDED;
        ((Wide *)bits)[i] = rounded;
    }
    return any_lane(undecided);
}

#endif
