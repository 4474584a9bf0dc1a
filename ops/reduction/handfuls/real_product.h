/* The handfuls of folds/real_product.h, for float32 and 16-bit factors. So few of those seldom
 * leave float64's range, so their product keeps its sign and its exponent until the end. */
enum { HANDFUL_LOOKS = false, HANDFUL_IS_LIGHT = false };

#define LEAST_HANDFUL_PRODUCT 0x1p-800 /* below this, a tail could lose bits */

typedef struct Handful {
    Real head, tail;
    Real least;   /* of the heads' magnitudes */
    Wide rounded; /* 0 unless a head was */
} Handful;

INLINE Handful handful_start(void) {
    return (Handful){real_of(1), real_of(0), real_of(1), wide_of(0)};
}
INLINE void handful_look(Handful *handful, Real x, int variant) {}
INLINE bool handful_aim(Handful *handful, Lanes *lanes, int taken, int variant) { return true; }

INLINE void handful_add(Handful *handful, Real x, int variant) {
    if (variant & SKIP_NAN)
        x = real_select(is_nan(x), real_of(1), x);
    Real head = multiply_up(handful->head, x), error = fma_up(handful->head, x, negate(head));
    handful->tail = fma_up(handful->tail, x, error);
    handful->rounded |= bits_of(error);
    handful->head = head;
    handful->least = real_min(real_abs(head), handful->least);
}

/* Rounding upwards stops a negative product at the largest number, but its tail then overflows or
 * is as large. */
INLINE bool handful_is_sound(const Handful *handful, const Lanes *lanes, int count, int variant) {
    Real magnitude = real_abs(handful->head);
    return !any_lane(
        mask_not((handful->least > real_of(LEAST_HANDFUL_PRODUCT)) &
                 (magnitude < real_of(1 / LEAST_HANDFUL_PRODUCT)) &
                 (real_abs(handful->tail) < multiply_up(magnitude, real_of(0x1p-46)))));
}

/* The tail stays below 2^-46 of the head, and each step rounds it once. */
INLINE void lanes_take_handful(Lanes *lanes, const Handful *handful, int count, int variant) {
    Real head = real_abs(handful->head),
         slack = multiply_up(head, real_of(HANDFUL_STEPS * 0x1p-97));
    slack = real_select(handful->rounded == 0, real_of(0), slack); /* so exact ties are decided */
    Real tail = real_with_bits(bits_of(handful->tail) ^ (bits_of(handful->head) & INT64_MIN));
    lanes->magnitude = enclosure_multiply(
        lanes->magnitude, (Enclosure){head, add_up(slack, tail), subtract_up(slack, tail)});
    lanes->signs ^= bits_of(handful->head);
    normalise(lanes);
}
