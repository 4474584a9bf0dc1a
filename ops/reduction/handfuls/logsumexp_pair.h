/* The handfuls of float64s in folds/logsumexp.h. They add the same terms as lanes_step. Their
 * largest is known first, so no step looks for it, or sorts its term and the sum by magnitude. */
enum { HANDFUL_LOOKS = true, HANDFUL_IS_LIGHT = false };

typedef struct Handful {
    Real largest;
    Real floor, exponent; /* those of the Lanes */
    Real anchor;
    Enclosure sum; /* with the anchor in its head */
} Handful;

INLINE Handful handful_start(void) {
    Real zero = real_of(0);
    return (Handful){real_of(-REAL_INFINITY), zero, zero, zero, enclosure_of(zero)};
}

INLINE void handful_look(Handful *handful, Real x, int variant) {
    handful->largest = real_max(x, handful->largest);
}

INLINE bool handful_aim(Handful *handful, Lanes *lanes, int taken, int variant) {
    Real largest = real_max(handful->largest, lanes->largest);
    if (any_lane(mask_not(real_abs(largest) < real_of(LARGE))))
        return false;
    lanes_expect(lanes, handful->largest);
    handful->floor = lanes->floor;
    handful->exponent = lanes->exponent;
    Real top = exponent_near(real_max(handful->largest, lanes->floor));
    handful->anchor = anchored_for_sum(rescaling(top, lanes->exponent)).anchor;
    handful->sum.head = handful->anchor;
    return true;
}

/* A NaN makes its term's tail NaN. */
INLINE void handful_add(Handful *handful, Real x, int variant) {
    Exponential term = exponential(real_max(handful->floor, x));
    Real value = head_in(term, handful->exponent), power = power_in(term, handful->exponent);
    Enclosure sum = handful->sum;
    Real head = add_up(sum.head, value), kept = subtract_up(head, sum.head);
    handful->sum =
        (Enclosure){head, add_up(sum.above, fma_up(term.tail, power, subtract_up(value, kept))),
                    add_up(sum.below, fma_up(negate(term.tail), power, subtract_up(kept, value)))};
}

INLINE bool handful_is_sound(const Handful *handful, const Lanes *lanes, int count, int variant) {
    return !any_lane(is_nan(handful->sum.above));
}

INLINE void lanes_take_handful(Lanes *lanes, const Handful *handful, int count, int variant) {
    Enclosure sum = handful->sum;
    sum.head = subtract_up(sum.head, handful->anchor);
    lanes->sum = enclosure_add(lanes->sum, sum);
}
