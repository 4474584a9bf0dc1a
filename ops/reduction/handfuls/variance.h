/* The handfuls of folds/variance.h: of 16-bit elements, and of float64s. */
enum { HANDFUL_LOOKS = FOLD_PAIR, HANDFUL_IS_LIGHT = false };

#if FOLD_PAIR
typedef struct Handful {
    Real highest, lowest, origin;
    Anchored sum, squares;
    Count skipped;
} Handful;

INLINE Handful handful_start(void) {
    Anchored none = anchored_at(real_of(0));
    return (Handful){
        real_of(-REAL_INFINITY), real_of(REAL_INFINITY), real_of(0), none, none, count_of(0)};
}

INLINE void handful_look(Handful *handful, Real x, int variant) {
    handful->highest = real_max(x, handful->highest);
    handful->lowest = real_min(x, handful->lowest);
}

INLINE Real farthest_from(Real origin, const Handful *handful) {
    return real_max(subtract_up(handful->highest, origin), subtract_up(origin, handful->lowest));
}

/* For Lanes that have none yet. It is NaN if all the elements are. */
INLINE Real first_origin(const Handful *handful) {
    Real highest = handful->highest, spread = subtract_up(highest, handful->lowest);
    Mask are_close =
        real_max(spread, real_of(LEAST_ANCHORED)) < multiply_up(real_abs(highest), real_of(0.25));
    return real_select(spread < 0, real_nan(), real_select(are_close, highest, real_of(0)));
}

/* Measures the elements of those lanes from 0 instead. */
INLINE void lanes_drop_origin(Lanes *lanes, Mask which, int taken) {
    Real count = real_from_integer(wide_of(taken) - count_part(&lanes->skipped, 0));
    Real offset = real_select(which, lanes->origin, real_of(0));
    Total moved = moved_by((Total){enclosure_tighten(lanes->sum), lanes->squares, count, offset},
                           enclosure_of(offset));
    lanes->sum = moved.sum;
    lanes->squares = moved.squares;
    lanes->origin = subtract_up(lanes->origin, offset);
}

/* A distance is exact if the origin is 0, or over twice as large. Once an element is further away
 * than that, the variance is so large beside the mean that 0 serves as well. */
INLINE bool handful_aim(Handful *handful, Lanes *lanes, int taken, int variant) {
    if (any_lane(farthest_from(real_of(0), handful) >= real_of(ANCHORED_LIMIT / 2)))
        return false;
    if (any_lane(is_nan(lanes->origin)))
        lanes->origin = real_select(is_nan(lanes->origin), first_origin(handful), lanes->origin);
    Real most = farthest_from(lanes->origin, handful);
    Mask strays = (add_up(most, most) > real_abs(lanes->origin)) & (lanes->origin != 0);
    if (__builtin_expect(any_lane(strays), 0)) {
        lanes_drop_origin(lanes, strays, taken);
        most = farthest_from(lanes->origin, handful);
    }
    handful->origin = lanes->origin;
    handful->sum = anchored_for_sum(binade_of(most));
    handful->squares = anchored_for_squares(binade_of(most));
    return true;
}

INLINE void handful_add(Handful *handful, Real x, int variant) {
    Real distance = subtract_up(x, handful->origin);
    if (variant & SKIP_NAN) {
        handful->skipped = count_if(handful->skipped, is_nan(x));
        distance = real_select(is_nan(x), real_of(0), distance);
    }
    handful->sum = anchored_add(handful->sum, distance);
    handful->squares = anchored_add_square(handful->squares, distance);
}

INLINE bool handful_is_sound(const Handful *handful, const Lanes *lanes, int count, int variant) {
    return true;
}

INLINE void lanes_take_handful(Lanes *lanes, const Handful *handful, int count, int variant) {
    lanes->sum = enclosure_add(lanes->sum, anchored_enclosure(handful->sum));
    lanes->squares = enclosure_add(lanes->squares, anchored_enclosure(handful->squares));
    lanes->skipped += handful->skipped;
    lanes->witness = witness_add(lanes->witness, handful->sum.head);
}
#else
typedef struct Handful {
    SingleBounds sum, squares;
    SingleBits skipped;
} Handful;

INLINE Handful handful_start(void) {
    return (Handful){bounds_zero(), bounds_zero(), single_bits_of(0)};
}

INLINE void handful_look(Handful *handful, Single x, int variant) {}
INLINE bool handful_aim(Handful *handful, Lanes *lanes, int taken, int variant) { return true; }

INLINE void handful_add(Handful *handful, Single x, int variant) {
    x = without_skipped(x, &handful->skipped, variant);
    handful->sum = bounds_add(handful->sum, x);
    handful->squares = bounds_add_square(handful->squares, x);
}

/* Beside a large mean the squares nearly cancel, so they had better be exact. */
INLINE bool handful_is_sound(const Handful *handful, const Lanes *lanes, int count, int variant) {
    SingleBounds sum = handful->sum, squares = handful->squares;
    Single numbers = single_of_tally((uint32_t)count - handful->skipped);
    SingleMask cancel =
        single_multiply_up(sum.upper, sum.upper) >
        single_multiply_up(numbers, single_multiply_up(squares.upper, single_of(0.9375f)));
    SingleMask were_rounded = squares.upper > single_negate(squares.negated_lower);
    return !any_single_lane((cancel & were_rounded) | (squares.upper == single_infinity()));
}

INLINE void lanes_take_handful(Lanes *lanes, const Handful *handful, int count, int variant) {
    UNROLLED_LOOP
    for (int part = 0; part < MORSEL_PARTS; part++) {
        lanes[part].sum = running_add_bounds(lanes[part].sum, handful->sum, part);
        lanes[part].squares = running_add_bounds(lanes[part].squares, handful->squares, part);
        if (variant & SKIP_NAN)
            lanes[part].skipped += tally_part(&handful->skipped, part);
    }
}

/* As total_finish. `least` and `most` bound the magnitude of the sum. Only the two usual
 * corrections are sure to leave the divisor exact. An overflow makes at most one bound NaN. */
INLINE SingleBounds handful_bounds(const Handful *handful, int count, const Rule *rule) {
    if (rule->correction != 0 && rule->correction != 1)
        return bounds_unknown();
    SingleBounds sum = handful->sum, squares = handful->squares;
    Single numbers = single_of_tally((uint32_t)count - handful->skipped);
    Single most = single_max(sum.upper, sum.negated_lower);
    Single least = single_max(
        single_max(single_negate(sum.upper), single_negate(sum.negated_lower)), single_of(0));
    SingleBounds numerator = {
        single_fma_up(numbers, squares.upper, single_multiply_up(single_negate(least), least)),
        single_fma_up(numbers, squares.negated_lower, single_multiply_up(most, most))};
    Single corrected = single_subtract_up(numbers, single_of(rule->correction == 1));
    SingleBounds result = bounds_divide(numerator, single_multiply_up(numbers, corrected));
    return rule->flags & ROOT ? bounds_root(result) : result;
}
#endif
