/* A pair's precision for a handful of float64 terms, in four operations a term.
 *
 * The sum starts from an anchor that is larger than the terms can be together. So what an addition
 * kept of its term is known exactly, without sorting by magnitude, and the rest goes to the tail.
 * Rounding upwards makes every such rest negative or 0, so the tail also bounds its own errors. */
#ifndef SAMEBITS_OPS_REDUCTION_HANDFULS_ANCHORED_H
#define SAMEBITS_OPS_REDUCTION_HANDFULS_ANCHORED_H

typedef struct Anchored {
    Real anchor, head, tail;
} Anchored;

/* Squares of smaller terms still count, as part of an interval. With this least anchor no step
 * makes a subnormal, which takes some processors a hundred times as long. */
#define LEAST_ANCHORED 0x1p-430
#define ANCHORED_LIMIT 0x1p480 /* the terms must be smaller than this */

/* The power of two that is above half of every term, where `most` is their largest magnitude. */
INLINE Real binade_of(Real most) {
    return real_with_bits(bits_of(real_max(most, real_of(LEAST_ANCHORED))) & EXPONENT_BITS);
}

INLINE Anchored anchored_at(Real anchor) { return (Anchored){anchor, anchor, real_of(0)}; }

INLINE Anchored anchored_for_sum(Real binade) {
    return anchored_at(multiply_up(binade, real_of(12 * HANDFUL_STEPS)));
}

INLINE Anchored anchored_for_squares(Real binade) {
    return anchored_at(multiply_up(binade, multiply_up(binade, real_of(4 * HANDFUL_STEPS))));
}

INLINE Anchored anchored_add(Anchored sum, Real x) {
    Real head = add_up(sum.head, x);
    return (Anchored){sum.anchor, head, add_up(sum.tail, add_up(x, subtract_up(sum.head, head)))};
}

INLINE Anchored anchored_add_square(Anchored sum, Real x) {
    Real head = fma_up(x, x, sum.head);
    return (Anchored){sum.anchor, head,
                      add_up(sum.tail, fma_up(x, x, subtract_up(sum.head, head)))};
}

/* The tail was rounded twice a step, each time by under 2^-52 of what it is now. */
INLINE Enclosure anchored_enclosure(Anchored sum) {
    return (Enclosure){subtract_up(sum.head, sum.anchor), sum.tail,
                       multiply_up(sum.tail, real_of(-1 - 4 * HANDFUL_STEPS * 0x1p-52))};
}

#endif
