#include "long_sum.h"

void long_sum_clear(LongSum *sum, int greatest_shift) {
    sum->count = (greatest_shift / 32) + 5;
    memset(sum->digits, 0, (size_t)sum->count * sizeof *sum->digits);
}

/* Multiplies by `sign` and brings every digit into range. Returns whether that overdrew the top,
 * which leaves the two's complement of a negative number. */
static bool carry_all(LongSum *sum, int64_t sign) {
    int64_t carry = 0;
    for (int i = 0; i < sum->count; i++) {
        carry += sign * sum->digits[i];
        sum->digits[i] = (uint32_t)carry;
        carry >>= 32;
    }
    return carry < 0;
}

LeadingBits long_sum_finish(LongSum *sum, int unit_exponent) {
    LeadingBits leading = {.negative = carry_all(sum, 1)};
    if (leading.negative)
        carry_all(sum, -1);
    int top = sum->count - 1;
    while (top >= 0 && sum->digits[top] == 0)
        top--;
    sum->count = top + 1;
    if (top < 0)
        return leading;

    for (int i = top; i > top - 4; i--)
        leading.significand = leading.significand << 32 | (uint32_t)(i >= 0 ? sum->digits[i] : 0);
    const int zeros = __builtin_clz((uint32_t)sum->digits[top]);
    const uint64_t next = (uint64_t)(top >= 4 ? sum->digits[top - 4] : 0) << zeros;
    leading.significand = leading.significand << zeros | next >> 32;
    leading.exponent = unit_exponent + (32 * (top - 3)) - zeros;
    leading.inexact = (uint32_t)next != 0;
    for (int i = 0; i < top - 4; i++)
        leading.inexact |= sum->digits[i] != 0;
    return leading;
}
