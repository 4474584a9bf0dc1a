/* Sums of two Reals, which have about 100 bits.
 *
 * Rounding is to nearest. Nothing here may overflow or underflow. */
#ifndef SAMEBITS_OPS_MATH_PAIR_H
#define SAMEBITS_OPS_MATH_PAIR_H

/* The tail is far smaller than the head. */
typedef struct Pair {
    Real head, tail;
} Pair;

INLINE Pair pair_of(Real x) { return (Pair){x, real_of(0)}; }

/* Dekker's sum, which is exact if `large` is 0 or at least as large as `small`. */
INLINE Pair pair_of_sum(Real large, Real small) {
    Real head = large + small;
    return (Pair){head, small - (head - large)};
}

INLINE Pair pair_of_product(Real a, Real b) {
    Real head = a * b;
    return (Pair){head, real_fma(a, b, negate(head))};
}

/* Knuth's sum of the heads is exact in either order. */
INLINE Pair pair_add(Pair a, Pair b) {
    Real head = a.head + b.head, from_b = head - a.head;
    Real lost = (a.head - (head - from_b)) + (b.head - from_b);
    return pair_of_sum(head, lost + (a.tail + b.tail));
}

INLINE Pair pair_multiply(Pair a, Pair b) {
    Pair product = pair_of_product(a.head, b.head);
    return (Pair){product.head, real_fma(a.head, b.tail, real_fma(a.tail, b.head, product.tail))};
}

/* By a divisor that suits real_quotient. */
INLINE Pair pair_divide(Pair a, Pair b) {
    Real inverse = real_quotient(real_of(1), b.head), head = a.head * inverse;
    Real rest = real_fma(negate(head), b.head, a.head) + real_fma(negate(head), b.tail, a.tail);
    return pair_of_sum(head, rest * inverse);
}

/* The array has the head and the tail of each coefficient, from the highest power down. */
INLINE Pair pair_polynomial(const double *coefficients, int count, Pair x) {
    Pair sum = pair_of(real_of(0));
    SHORT_LOOP
    for (int i = 0; i < count; i += 2)
        sum = pair_add(pair_multiply(sum, x),
                       (Pair){real_of(coefficients[i]), real_of(coefficients[i + 1])});
    return sum;
}

#ifndef HAS_TRUNCATED_SUM
INLINE Real real_truncated_sum(Real large, Real small) {
    Pair sum = pair_of_sum(large, small);
    Mask went_outwards = sum.head * sum.tail < real_of(0);
    return real_with_bits(bits_of(sum.head) - wide_select(went_outwards, wide_of(1), wide_of(0)));
}
#endif

/* large + small, rounded towards zero, with its last bit then set. That is never a tie of a
 * narrower type, and lies on the same side of each tie as the sum, so it rounds as the sum does.
 * Rounded to nearest, the sum might land on a tie. It must be finite, and no tie itself. */
INLINE Real odd_sum(Real large, Real small) {
    return real_with_bits(bits_of(real_truncated_sum(large, small)) | 1);
}

#endif
