/* round_ratio searches only near an estimate, so it is tried at and beside ties in every binade. */
#include "ops/math/ratio.h"
#include "tests/support/random.h"

#include <criterion/criterion.h>
#include <fenv.h>
#include <gmp.h>

enum { MOST_DIGITS = 16 };

/* `digits` has room for MOST_DIGITS. */
static Long long_from(const mpz_t number, int exponent, int64_t *digits) {
    size_t count;
    mpz_export(digits, &count, -1, sizeof *digits, 0, 32, number);
    return (Long){digits, (int)count, exponent};
}

/* The ratio is the tie above the value with these bits, or a hair to one `side` of it. */
static uint64_t round_near_tie(uint64_t bits, int side, bool root, const Format *format,
                               Random *random) {
    const int fraction_bits = format->precision - 1, power = root ? 2 : 1;
    const int binade = (int)larger((int64_t)(bits >> fraction_bits) - 1, 0);
    const uint64_t tie = 2 * (bits - ((uint64_t)binade << fraction_bits)) + 1;
    const int scale = (int)random_below(random, 200) - 100;
    mpz_t above, below;
    mpz_init_set_ui(below, random_bits(random) >> random_below(random, 64) | 1);
    mpz_mul_ui(below, below, random_bits(random) >> random_below(random, 64) | 1);
    mpz_init(above);
    mpz_ui_pow_ui(above, tie, (unsigned long)power);
    mpz_mul(above, above, below);
    mpz_mul_2exp(above, above, 64);
    (side < 0 ? mpz_sub_ui : mpz_add_ui)(above, above, side != 0);
    int64_t digits[3][MOST_DIGITS];
    const int exponent = power * (lowest_exponent(format) + binade - 1) - 64 + scale;
    const uint64_t found =
        round_ratio(long_from(above, exponent, digits[0]), long_from(below, scale, digits[1]), root,
                    digits[2], format->dtype);
    mpz_clears(above, below, NULL);
    return found;
}

/* It goes on for two binades past the largest finite value. */
static void check_type(Dtype dtype) {
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const Format format = format_of(dtype);
    const uint64_t binade = UINT64_C(1) << (format.precision - 1),
                   infinity = (uint64_t)format.largest;
    Random random = {dtype};
    for (uint64_t first = 0; first < infinity + 2 * binade; first += binade) {
        const uint64_t fractions[] = {0, 1, random_bits(&random) % binade, binade - 2, binade - 1};
        for (int i = 0; i < 5 * 3 * 2; i++) {
            const uint64_t bits = first + fractions[i / 6];
            const int side = i % 3 - 1;
            const bool root = i & 1;
            const uint64_t wanted =
                bits >= infinity ? infinity : bits + (side > 0 || (side == 0 && bits & 1));
            fesetround(modes[random_below(&random, 4)]);
            const uint64_t found = round_near_tie(bits, side, root, &format, &random);
            fesetround(FE_TONEAREST);
            if (found != wanted)
                cr_assert_fail("on side %d of the tie above %#jx, with root %d: %#jx", side,
                               (uintmax_t)bits, root, (uintmax_t)found);
        }
    }
}

Test(ratio, ties_of_float16) { check_type(DTYPE_FLOAT16); }
Test(ratio, ties_of_bfloat16) { check_type(DTYPE_BFLOAT16); }
Test(ratio, ties_of_float32) { check_type(DTYPE_FLOAT32); }
Test(ratio, ties_of_float64) { check_type(DTYPE_FLOAT64); }
