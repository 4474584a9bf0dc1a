#include "specials.h"

static void add_special(Specials *specials, uint64_t value) {
    for (int64_t i = 0; i < specials->count; i++)
        if (specials->values[i] == value)
            return;
    specials->values[specials->count++] = value;
}

static void add_float_specials(const Encoding *type, Specials *specials) {
    const uint64_t least_normal = UINT64_C(1) << type->fraction_bits;
    const uint64_t half_ulp_of_one =
        encoding_round(type, false, 1, -type->fraction_bits - 1, false);
    const uint64_t magnitudes[] = {type->largest,
                                   0,
                                   type->one,
                                   type->nan,
                                   type->highest,
                                   1,
                                   type->highest + 1,
                                   least_normal - 1,
                                   least_normal,
                                   type->one + 1,
                                   type->one - 1,
                                   type->one + (least_normal / 2),
                                   type->one + least_normal,
                                   type->one - least_normal,
                                   half_ulp_of_one,
                                   type->largest - 1};
    for (size_t i = 0; i < sizeof magnitudes / sizeof *magnitudes; i++) {
        add_special(specials, magnitudes[i]);
        add_special(specials, magnitudes[i] | type->sign);
    }
}

/* With those that a float32 or a float64 cannot hold. */
static void add_integer_specials(const Encoding *type, Specials *specials) {
    const uint64_t values[] = {type->highest,
                               type->lowest,
                               0,
                               1,
                               2,
                               type->mask,
                               type->mask - 1,
                               type->highest - 1,
                               type->lowest + 1,
                               type->highest / 2,
                               (type->highest / 2) + 1,
                               3,
                               (1 << 24) + 1,
                               UINT64_C(1) << 32,
                               UINT64_C(1) << 53,
                               (UINT64_C(1) << 53) + 1,
                               ~(UINT64_C(1) << 53)};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++)
        add_special(specials, values[i] & type->mask);
}

void specials_init(Specials *specials, const Encoding *encoding, bool quick) {
    enum { QUICK_COUNT = 11 };
    specials->count = 0;
    (encoding->is_float ? add_float_specials : add_integer_specials)(encoding, specials);
    if (quick && specials->count > QUICK_COUNT)
        specials->count = QUICK_COUNT;
    if (!quick && encoding->is_float && encoding->size == 1)
        for (uint64_t value = 0; value <= encoding->mask; value++)
            add_special(specials, value);
}

uint64_t specials_pair_member(const Specials *specials, int64_t index, int64_t operand) {
    const int64_t first = index / specials->count;
    const int64_t members[] = {first, index, first + index + 1};
    return specials->values[members[operand] % specials->count];
}
