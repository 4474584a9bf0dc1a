#include "dyadic.h"

#include <float.h>
#include <math.h>

void dyadic_finish(Dyadic *x, int unit) {
    LongSum *sum = &x->digits;
    x->leading = long_sum_finish(sum, unit);
    int zeros = 0; /* most of a sum's digits, and products are quicker without them */
    while (zeros < sum->count && sum->digits[zeros] == 0)
        zeros++;
    sum->count -= zeros;
    memmove(sum->digits, sum->digits + zeros, (size_t)sum->count * sizeof *sum->digits);
    x->unit = unit + (32 * zeros);
}

void dyadic_set(Dyadic *x, uint64_t magnitude, int unit) {
    long_sum_clear(&x->digits, 0);
    long_sum_add(&x->digits, false, magnitude, 0);
    dyadic_finish(x, unit);
}

/* A product's digits have the weights from 2^unit to below 2^top. */
typedef struct Span {
    int unit, top;
} Span;

static Span span_of(const Dyadic *a, const Dyadic *b) {
    const int unit = a->unit + b->unit;
    return (Span){unit, unit + (32 * (a->digits.count + b->digits.count))};
}

static void add_product(LongSum *sum, int unit, bool subtracts, const Dyadic *a, const Dyadic *b) {
    const bool negative = subtracts != (a->leading.negative != b->leading.negative);
    for (int i = 0; i < a->digits.count; i++)
        for (int j = 0; j < b->digits.count && a->digits.digits[i]; j++)
            long_sum_add(sum, negative,
                         (uint64_t)a->digits.digits[i] * (uint64_t)b->digits.digits[j],
                         (unsigned)(a->unit + b->unit - unit + (32 * (i + j))));
}

void dyadic_multiply(Dyadic *result, const Dyadic *a, const Dyadic *b) {
    const Span span = span_of(a, b);
    long_sum_clear(&result->digits, span.top - span.unit);
    add_product(&result->digits, span.unit, false, a, b);
    dyadic_finish(result, span.unit);
}

void dyadic_cross(Dyadic *result, const Dyadic *a, const Dyadic *b, const Dyadic *c,
                  const Dyadic *d) {
    const Span first = span_of(a, b), second = span_of(c, d);
    const int unit = first.unit < second.unit ? first.unit : second.unit;
    long_sum_clear(&result->digits, (first.top > second.top ? first.top : second.top) - unit);
    add_product(&result->digits, unit, false, a, b);
    add_product(&result->digits, unit, true, c, d);
    dyadic_finish(result, unit);
}

/* A few more than a float64 has, and so few that a long double's errors stay far below the last. */
enum { GUESSED_BITS = 56 };
_Static_assert(LDBL_MANT_DIG >= 64, "the guess must be off by less than one");

/* A guess in long double is less than one from the truth, and exact arithmetic says on which side.
 */
uint64_t dyadic_round_ratio(const Encoding *type, const Dyadic *numerator,
                            const Dyadic *denominator, bool root) {
    if (dyadic_is_zero(numerator))
        return 0;
    const LeadingBits *above = &numerator->leading, *below = &denominator->leading;
    long double ratio = (long double)above->significand / (long double)below->significand;
    int exponent = above->exponent - below->exponent, more;
    if (root) {
        ratio = sqrtl(exponent % 2 ? ldexpl(ratio, exponent % 2) : ratio);
        exponent /= 2;
    }
    uint64_t guess = (uint64_t)((frexpl(ratio, &more) * (UINT64_C(1) << GUESSED_BITS)) + 0.5L);
    exponent += more - GUESSED_BITS;

    const bool negative = above->negative != below->negative;
    Dyadic guessed, square, one, excess;
    dyadic_set(&guessed, guess, exponent);
    dyadic_set(&one, 1, 0);
    dyadic_multiply(&square, &guessed, root ? &guessed : &one);
    square.leading.negative = below->negative; /* so that both products are magnitudes */
    one.leading.negative = above->negative;
    dyadic_cross(&excess, &square, denominator, &one, numerator);
    const bool inexact = !dyadic_is_zero(&excess);
    guess -= inexact && !excess.leading.negative;
    return encoding_round(type, negative, (Uint128)guess << 64, exponent - 64, inexact);
}
