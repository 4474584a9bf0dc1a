/* The handfuls of folds/real_sum.h: of 16-bit elements, and of the squares of float64s. */
enum { HANDFUL_LOOKS = FOLD_PAIR, HANDFUL_IS_LIGHT = true };

#if FOLD_PAIR
typedef struct Handful {
    Real most;
    Anchored squares;
} Handful;

INLINE Handful handful_start(void) { return (Handful){real_of(0), anchored_at(real_of(0))}; }

INLINE void handful_look(Handful *handful, Real x, int variant) {
    handful->most = real_max(real_abs(x), handful->most);
}

INLINE bool handful_aim(Handful *handful, Lanes *lanes, int taken, int variant) {
    handful->squares = anchored_for_squares(binade_of(handful->most));
    return !any_lane(handful->most >= real_of(ANCHORED_LIMIT));
}

INLINE void handful_add(Handful *handful, Real x, int variant) {
    handful->squares = anchored_add_square(handful->squares, x);
}

INLINE bool handful_is_sound(const Handful *handful, const Lanes *lanes, int count, int variant) {
    return true;
}

INLINE void lanes_take_handful(Lanes *lanes, const Handful *handful, int count, int variant) {
    lanes->sum = enclosure_add(lanes->sum, anchored_enclosure(handful->squares));
    lanes->witness = witness_add(lanes->witness, handful->squares.head);
}
#else
typedef struct Handful {
    SingleBounds sum;
    SingleBits skipped;
} Handful;

INLINE Handful handful_start(void) { return (Handful){bounds_zero(), single_bits_of(0)}; }
INLINE void handful_look(Handful *handful, Single x, int variant) {}
INLINE bool handful_aim(Handful *handful, Lanes *lanes, int taken, int variant) { return true; }

INLINE void handful_add(Handful *handful, Single x, int variant) {
    x = without_skipped(x, &handful->skipped, variant);
    handful->sum = variant & SQUARE
                       ? bounds_add_square(handful->sum, x)
                       : bounds_add(handful->sum, variant & ABSOLUTE ? single_abs(x) : x);
}

INLINE bool handful_is_sound(const Handful *handful, const Lanes *lanes, int count, int variant) {
    return !any_single_lane(bounds_overflowed(handful->sum));
}

INLINE void lanes_take_handful(Lanes *lanes, const Handful *handful, int count, int variant) {
    UNROLLED_LOOP
    for (int part = 0; part < MORSEL_PARTS; part++) {
        lanes[part].sum = running_add_bounds(lanes[part].sum, handful->sum, part);
        if (variant & SKIP_NAN)
            lanes[part].skipped += tally_part(&handful->skipped, part);
    }
}

INLINE SingleBounds handful_bounds(const Handful *handful, int count, const Rule *rule) {
    SingleBounds result = handful->sum;
    if (rule->flags & AVERAGE)
        result = bounds_divide(result, single_of_tally((uint32_t)count - handful->skipped));
    return rule->flags & ROOT ? bounds_root(result) : result;
}
#endif
