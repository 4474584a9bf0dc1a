#include "tests/functions/programs/reference.h"

#include <math.h>
#include <string.h>

const Type types[] = {[FLOAT16] = {"float16", {kDLFloat, 16, 1}, 11, 15},
                      [BFLOAT16] = {"bfloat16", {kDLBfloat, 16, 1}, 8, 127},
                      [FLOAT32] = {"float32", {kDLFloat, 32, 1}, 24, 127}};

/* In a float64's last places, so at least 2^-42 of its value. */
enum { TRUSTED_ERROR = 1 << 11 };

static inline uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double with_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t infinity_of(const Type *type) {
    return (uint32_t)(2 * type->bias + 1) << (type->precision - 1);
}

inline double decoded(const Type *type, uint32_t bits) {
    uint32_t sign = bits >> (type->dlpack.bits - 1), rest = bits ^ sign << (type->dlpack.bits - 1);
    uint32_t field = rest >> (type->precision - 1), binade = field ? field - 1 : 0;
    double last_place =
        with_bits((uint64_t)((int)binade + 1025 - type->bias - type->precision) << 52);
    double magnitude = (rest - (binade << (type->precision - 1))) * last_place;
    if (rest >= infinity_of(type))
        magnitude = rest > infinity_of(type) ? NAN : INFINITY;
    return with_bits(bits_of(magnitude) | (uint64_t)sign << 63);
}

/* `to_tie` is how far the nearest tie is from the value, outwards, in a float64's last places. */
static inline uint32_t rounded(const Type *type, double value, int64_t *to_tie) {
    const uint64_t bits = bits_of(value), implicit = UINT64_C(1) << 52;
    const uint32_t sign = (uint32_t)(bits >> 63) << (type->dlpack.bits - 1);
    const int field = (int)(bits >> 52 & 0x7ff) - 1023 + type->bias, binade = field < 1 ? 1 : field;
    const int dropped = 53 - type->precision + binade - field;
    *to_tie = INT64_MAX;
    if (isnan(value))
        return infinity_of(type) | UINT32_C(1) << (type->precision - 2);
    if (field > 2 * type->bias || dropped > 54)
        return sign | (field > 0 ? infinity_of(type) : 0);
    const uint64_t significand = bits % implicit + implicit, half = UINT64_C(1) << (dropped - 1);
    *to_tie = (int64_t)half - (int64_t)(significand & (2 * half - 1));
    const uint64_t whole = (significand + half - 1 + (significand >> dropped & 1)) >> dropped;
    return sign | (((uint32_t)(binade - 1) << (type->precision - 1)) + (uint32_t)whole);
}

uint32_t encoded(const Type *type, double value) {
    int64_t to_tie;
    return rounded(type, value, &to_tie);
}

/* The true value is cut to 53 bits, the last of which is set if any after it was. Rounding that
 * gives the nearest. */
static uint32_t hard_result(const TrueFunction *function, const Type *type, Hard *hard) {
    MPFR_DECL_INIT(value, 128);
    bool is_exact =
        !true_value(function, value, decoded(type, hard->x), decoded(type, hard->y), MPFR_RNDZ);
    double cut = mpfr_get_d(value, MPFR_RNDZ);
    is_exact &= mpfr_cmp_d(value, cut) == 0;
    int64_t to_tie;
    uint32_t result = rounded(type, with_bits(bits_of(cut) | !is_exact), &to_tie);
    double tie = with_bits((bits_of(cut) | !is_exact) + (uint64_t)to_tie);
    mpfr_sub_d(value, value, tie, MPFR_RNDN);
    hard->is_tie = is_exact && to_tie == 0;
    hard->distance = fabs(mpfr_get_d(value, MPFR_RNDN) / tie);
    return result;
}

static inline __attribute__((always_inline)) void
results_of_type(const TrueFunction *function, const Type *type, const uint32_t *x,
                const uint32_t *y, uint32_t *wanted, int count, HardVisitor *visit, void *closure) {
    for (int i = 0; i < count; i++) {
        double first = decoded(type, x[i]);
        double value = function->approximate
                           ? function->approximate(first)
                           : function->approximate_of_two(first, decoded(type, y[i]));
        int64_t to_tie;
        wanted[i] = rounded(type, value, &to_tie);
        if (to_tie < -TRUSTED_ERROR || to_tie > TRUSTED_ERROR)
            continue;
        Hard hard = {.x = x[i], .y = function->approximate ? 0 : y[i]};
        wanted[i] = hard_result(function, type, &hard);
        visit(closure, hard);
    }
}

/* The loop is compiled again for the type that has the most inputs. */
void wanted_results(const TrueFunction *function, const Type *type, const uint32_t *x,
                    const uint32_t *y, uint32_t *wanted, int count, HardVisitor *visit,
                    void *closure) {
    if (type == &types[FLOAT32])
        results_of_type(function, &types[FLOAT32], x, y, wanted, count, visit, closure);
    else
        results_of_type(function, type, x, y, wanted, count, visit, closure);
}
