#include "tests/support/rational.h"

#include <math.h>

/* Gives the range of `type`, with its subnormals and its overflow, to a number of its precision.
 * `direction` is the ternary value of the rounding that made it. Clears the number. */
static long double into_range(mpfr_t rounded, int direction, const ElementType *type) {
    mpfr_exp_t usual_lowest = mpfr_get_emin(), usual_highest = mpfr_get_emax();
    mpfr_set_emin(type_lowest_exponent(type) + 1); /* MPFR's digits lie in [1/2, 1) */
    mpfr_set_emax(type_exponent_bias(type) + 1);
    direction = mpfr_check_range(rounded, direction, MPFR_RNDN);
    mpfr_subnormalize(rounded, direction, MPFR_RNDN);
    mpfr_set_emin(usual_lowest);
    mpfr_set_emax(usual_highest);
    double result = mpfr_get_d(rounded, MPFR_RNDN);
    mpfr_clear(rounded);
    return result;
}

long double rounded_to(long double value, const ElementType *type) {
    mpfr_t rounded;
    mpfr_init2(rounded, type->fraction_bits + 1);
    return into_range(rounded, mpfr_set_ld(rounded, value, MPFR_RNDN), type);
}

long double rounded_function(MpfrFunction *function, long double x, const ElementType *type) {
    MPFR_DECL_INIT(argument, 64);
    mpfr_set_ld(argument, x, MPFR_RNDN);
    mpfr_t rounded;
    mpfr_init2(rounded, type->fraction_bits + 1);
    return into_range(rounded, function(rounded, argument, MPFR_RNDN), type);
}

static long double round_scaled(const mpz_t digits, long exponent, const ElementType *type) {
    mpfr_t rounded;
    mpfr_init2(rounded, type->fraction_bits + 1);
    return into_range(rounded, mpfr_set_z_2exp(rounded, digits, exponent, MPFR_RNDN), type);
}

/* Takes the root to far below any type's last place, and appends a bit that is set if more follow.
 */
static long double round_root(const mpq_t square, const ElementType *type) {
    long places = 8 - type_lowest_exponent(type);
    mpz_t root, remainder;
    mpz_inits(root, remainder, NULL);
    mpz_mul_2exp(root, mpq_numref(square), (mp_bitcnt_t)(2 * places));
    mpz_fdiv_qr(root, remainder, root, mpq_denref(square));
    bool inexact = mpz_sgn(remainder) != 0;
    mpz_sqrtrem(root, remainder, root);
    mpz_mul_2exp(root, root, 1);
    mpz_add_ui(root, root, inexact || mpz_sgn(remainder) != 0);
    long double result = round_scaled(root, -places - 1, type);
    mpz_clears(root, remainder, NULL);
    return result;
}

static long double wrapped(const mpz_t integer) {
    uint64_t low = mpz_get_ui(integer);
    return (long double)(mpz_sgn(integer) < 0 ? 0 - low : low);
}

static long double result_from(const mpq_t exact, bool root, const ElementType *type) {
    if (!type_is_float(type))
        return wrapped(mpq_numref(exact));
    if (root)
        return round_root(exact, type);
    mpfr_t rounded;
    mpfr_init2(rounded, type->fraction_bits + 1);
    return into_range(rounded, mpfr_set_q(rounded, exact, MPFR_RNDN), type);
}

/* Sets `digits` to an odd number or 0, so that a finite `value` is digits * 2^(what it returns). */
static int split(mpz_t digits, long double value) {
    int exponent;
    uint64_t magnitude = (uint64_t)(frexpl(fabsl(value), &exponent) * 0x1p64L);
    int zeros = magnitude ? __builtin_ctzll(magnitude) : 64;
    mpz_set_ui(digits, magnitude ? magnitude >> zeros : 0);
    if (value < 0)
        mpz_neg(digits, digits);
    return exponent - 64 + zeros;
}

/* Sets `sum` to that of the finite values or their squares. Gives the IEEE sum of the others. */
static long double add_up(mpq_t sum, Values values, bool squares) {
    int power = squares ? 2 : 1;
    long double nonfinite = 0;
    mpz_t total, term;
    mpz_inits(total, term, NULL);
    for (const long double *value = values.at; value < values.at + values.count; value++) {
        if (!isfinite(*value)) {
            nonfinite += squares ? fabsl(*value) : *value;
            continue;
        }
        int shift = split(term, *value) - values.unit_exponent;
        if (squares)
            mpz_mul(term, term, term);
        mpz_mul_2exp(term, term, (mp_bitcnt_t)power * (mp_bitcnt_t)shift);
        mpz_add(total, total, term);
    }
    mpq_set_z(sum, total);
    mpq_div_2exp(sum, sum, (mp_bitcnt_t)power * (mp_bitcnt_t)-values.unit_exponent);
    mpz_clears(total, term, NULL);
    return nonfinite;
}

long double rational_sum(Values elements, Values terms, SumForm form, const ElementType *output) {
    if (form.mean && elements.count == 0)
        return NAN;
    mpq_t sum, other;
    mpq_inits(sum, other, NULL);
    long double nonfinite = add_up(sum, elements, form.squares) + add_up(other, terms, false);
    mpq_add(sum, sum, other);
    mpq_set_si(other, form.mean ? elements.count : 1, 1);
    mpq_div(sum, sum, other);
    long double result = nonfinite != 0 ? nonfinite : result_from(sum, form.root, output);
    mpq_clears(sum, other, NULL);
    return result;
}

/* As add_up, for the products. */
static long double add_up_products(mpq_t sum, Values x1, Values x2) {
    int unit_exponent = x1.unit_exponent + x2.unit_exponent;
    long double nonfinite = 0;
    mpz_t total, a, b;
    mpz_inits(total, a, b, NULL);
    for (int64_t i = 0; i < x1.count; i++) {
        if (!isfinite(x1.at[i]) || !isfinite(x2.at[i])) {
            nonfinite += x1.at[i] * x2.at[i];
            continue;
        }
        int shift = split(a, x1.at[i]) + split(b, x2.at[i]) - unit_exponent;
        mpz_mul(a, a, b);
        mpz_mul_2exp(a, a, (mp_bitcnt_t)shift);
        mpz_add(total, total, a);
    }
    mpq_set_z(sum, total);
    mpq_div_2exp(sum, sum, (mp_bitcnt_t)-unit_exponent);
    mpz_clears(total, a, b, NULL);
    return nonfinite;
}

long double rational_dot(const PairedValues *slice, const ElementType *output) {
    mpq_t sum, other;
    mpq_inits(sum, other, NULL);
    long double nonfinite =
        add_up_products(sum, slice->x1, slice->x2) + add_up(other, slice->terms, false);
    mpq_add(sum, sum, other);
    long double result = nonfinite != 0 ? nonfinite : result_from(sum, false, output);
    mpq_clears(sum, other, NULL);
    return result;
}

long double rational_average(const PairedValues *slice, const ElementType *output) {
    mpq_t products, weights;
    mpq_inits(products, weights, NULL);
    long double nonfinite = add_up_products(products, slice->x1, slice->x2), result = NAN;
    if (add_up(weights, slice->x2, false) == 0 && mpq_sgn(weights) != 0) {
        mpq_div(products, products, weights);
        result =
            nonfinite != 0 ? nonfinite * mpq_sgn(weights) : result_from(products, false, output);
    }
    mpq_clears(products, weights, NULL);
    return result;
}

/* Sets `sum` to that of the products of the distances from the means, for one element or more.
 * False if an element is not finite. */
static bool add_up_centred(mpq_t sum, Values x1, Values x2) {
    mpq_t first, second;
    mpq_inits(first, second, NULL);
    bool finite = add_up(first, x1, false) + add_up(second, x2, false) == 0;
    add_up_products(sum, x1, x2);
    mpq_mul(first, first, second);
    mpq_set_si(second, x1.count, 1);
    mpq_div(first, first, second);
    mpq_sub(sum, sum, first);
    mpq_clears(first, second, NULL);
    return finite;
}

long double rational_covariance(const PairedValues *slice, const ElementType *output) {
    if ((double)slice->x1.count <= slice->correction)
        return NAN;
    mpq_t sum, count, divisor;
    mpq_inits(sum, count, divisor, NULL);
    bool finite = add_up_centred(sum, slice->x1, slice->x2);
    mpq_set_si(count, slice->x1.count, 1);
    mpq_set_d(divisor, slice->correction);
    mpq_sub(divisor, count, divisor);
    mpq_div(sum, sum, divisor);
    long double result = finite ? result_from(sum, false, output) : NAN;
    mpq_clears(sum, count, divisor, NULL);
    return result;
}

long double rational_correlation(const PairedValues *slice, const ElementType *output) {
    if (slice->x1.count == 0)
        return NAN;
    mpq_t products, first, second;
    mpq_inits(products, first, second, NULL);
    bool finite = add_up_centred(products, slice->x1, slice->x2);
    add_up_centred(first, slice->x1, slice->x1);
    add_up_centred(second, slice->x2, slice->x2);
    mpq_mul(first, first, second);
    long double result = NAN, sign = mpq_sgn(products) < 0 ? -1 : 1;
    if (finite && mpq_sgn(first) != 0) {
        mpq_mul(products, products, products);
        mpq_div(products, products, first);
        result = sign * result_from(products, true, output);
    }
    mpq_clears(products, first, second, NULL);
    return result;
}

/* (squares - sum^2 / count) / (count - correction) */
/* Sets `squares` to the variance of the finite elements, or without `centres` to their mean of
 * squares. Gives the IEEE sum of the others' squares. */
static long double second_moment(mpq_t squares, Values elements, bool centres, double correction) {
    mpq_t sum, count, divisor;
    mpq_inits(sum, count, divisor, NULL);
    long double nonfinite = add_up(squares, elements, true);
    if (centres)
        add_up(sum, elements, false);
    mpq_set_si(count, elements.count, 1);
    mpq_mul(sum, sum, sum);
    mpq_div(sum, sum, count);
    mpq_sub(squares, squares, sum);
    mpq_set_d(divisor, correction);
    mpq_sub(divisor, count, divisor);
    mpq_div(squares, squares, divisor);
    mpq_clears(sum, count, divisor, NULL);
    return nonfinite;
}

long double rational_variance(Values elements, double correction, bool root,
                              const ElementType *output) {
    if ((double)elements.count <= correction)
        return NAN;
    mpq_t variance;
    mpq_init(variance);
    long double nonfinite = second_moment(variance, elements, true, correction);
    long double result = nonfinite != 0 ? NAN : result_from(variance, root, output);
    mpq_clear(variance);
    return result;
}

long double rational_scale(Values elements, bool centres, double eps) {
    mpq_t moment, added;
    mpq_inits(moment, added, NULL);
    long double nonfinite = second_moment(moment, elements, centres, 0), result = INFINITY;
    mpq_set_d(added, eps);
    mpq_add(moment, moment, added);
    if (nonfinite != 0) {
        result = centres ? NAN : 1 / nonfinite;
    } else if (mpq_sgn(moment) != 0) {
        mpq_inv(moment, moment);
        result = round_root(moment, type_named("float32"));
    }
    mpq_clears(moment, added, NULL);
    return result;
}

double rational_tying_eps(Values elements, bool centres) {
    float above = (float)rational_scale(elements, centres, 0);
    if (!(above > 0))
        return 0;
    mpq_t moment, eps;
    mpq_inits(moment, eps, NULL);
    second_moment(moment, elements, centres, 0);
    mpq_set_d(eps, ((isinf(above) ? 0x1p128 : above) + nextafterf(above, 0)) / 2);
    mpq_mul(eps, eps, eps);
    mpq_inv(eps, eps);
    mpq_sub(eps, eps, moment);
    double result = mpq_get_d(eps); /* which truncates */
    mpq_clears(moment, eps, NULL);
    return result;
}

/* Multiplies by halves, which keeps long slices fast. The product is digits * 2^(what it returns).
 */
static long multiply_out(mpz_t digits, const long double *factors, int64_t count) {
    if (count <= 1)
        return split(digits, count ? *factors : 1);
    mpz_t second;
    mpz_init(second);
    long exponent = multiply_out(digits, factors, count / 2) +
                    multiply_out(second, factors + count / 2, count - count / 2);
    mpz_mul(digits, digits, second);
    mpz_clear(second);
    return exponent;
}

static long double wrapping_product(Values factors) {
    uint64_t product = 1;
    for (const long double *x = factors.at; x < factors.at + factors.count; x++)
        product *= *x < 0 ? 0 - (uint64_t) - *x : (uint64_t)*x;
    return (long double)product;
}

long double rational_product(Values factors, const ElementType *output) {
    if (!type_is_float(output))
        return wrapping_product(factors);
    long double special = 1; /* the IEEE product, with each ordinary factor as 1 or -1 */
    for (const long double *x = factors.at; x < factors.at + factors.count && !isnan(special); x++)
        special *= isfinite(*x) && *x != 0 ? copysignl(1, *x) : *x;
    if (fabsl(special) != 1)
        return special;
    mpz_t digits;
    mpz_init(digits);
    long exponent = multiply_out(digits, factors.at, factors.count);
    long double result = round_scaled(digits, exponent, output);
    mpz_clear(digits);
    return result;
}
