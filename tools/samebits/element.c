#include "element.h"

#include "encoding.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool is_none_text(const char *word) {
    word += strspn(word, SPACES);
    return strncasecmp(word, "None", 4) == 0 && !word[4 + strspn(word + 4, SPACES)];
}

bool is_number_text(const char *word) {
    char *end = NULL;
    (void)strtod(word, &end);
    return (end != word && !end[strspn(end, SPACES)]) || strcasecmp(word, "true") == 0 ||
           strcasecmp(word, "false") == 0;
}

/* The value of a float's bits without the sign, reading the top exponent as one more binade. */
static double finite_magnitude(const Encoding *type, uint64_t bits) {
    const Parts parts = encoding_parts(type, bits);
    return ldexp((double)parts.magnitude, type->least_exponent + parts.shift);
}

/* significand * 10^exponent */
typedef struct Decimal {
    uint64_t significand;
    int exponent;
} Decimal;

static Decimal nearest_decimal(double magnitude, int digits) {
    char text[ELEMENT_TEXT_SIZE];
    (void)snprintf(text, sizeof text, "%.*e", digits - 1, magnitude);
    Decimal decimal = {0};
    const char *cursor = text;
    for (; *cursor != 'e'; cursor++) {
        if (*cursor != '.')
            decimal.significand = 10 * decimal.significand + (uint64_t)(*cursor - '0');
    }
    decimal.exponent = (int)strtol(cursor + 1, NULL, 10) - (digits - 1);
    return decimal;
}

/* Whether the decimal rounds to the positive finite float with these bits. A narrow type is read
 * through a double, as Python does. */
static bool reads_back(Decimal decimal, const Encoding *type, uint64_t bits) {
    char text[ELEMENT_TEXT_SIZE];
    (void)snprintf(text, sizeof text, "%" PRIu64 "e%d", decimal.significand, decimal.exponent);
    const double value = finite_magnitude(type, bits);
    const double read = strtod(text, NULL);
    if (type->size == 8)
        return read == value;
    /* Rounding twice can differ from rounding once, and the text must serve both readers. */
    if (type->size == 4)
        return (float)read == (float)value && strtof(text, NULL) == (float)value;
    const double low = (finite_magnitude(type, bits - 1) + value) / 2;
    const double high = (finite_magnitude(type, bits + 1) + value) / 2;
    return bits % 2 == 0 ? low <= read && read <= high : low < read && read < high;
}

static Decimal shortest_decimal(const Encoding *type, uint64_t bits) {
    const double magnitude = finite_magnitude(type, bits);
    for (int digits = 1; digits < DBL_DECIMAL_DIG; digits++) {
        Decimal decimal = nearest_decimal(magnitude, digits);
        if (reads_back(decimal, type, bits))
            return decimal;
        /* At a power of two the gap above is the wider, so the farther decimal may do. */
        decimal.significand++;
        if (reads_back(decimal, type, bits))
            return decimal;
    }
    return nearest_decimal(magnitude, DBL_DECIMAL_DIG);
}

/* Lays the digits out as Python's repr does. */
static void format_float(const Encoding *type, uint64_t bits, char text[ELEMENT_TEXT_SIZE]) {
    const double value = (double)encoding_value(type, bits);
    if (!isfinite(value) || value == 0) {
        (void)snprintf(text, ELEMENT_TEXT_SIZE, "%.1f", value);
        return;
    }
    const Decimal decimal = shortest_decimal(type, bits & ~type->sign);
    const char *sign = value < 0 ? "-" : "";
    char digits[DBL_DECIMAL_DIG + 4];
    const int count = snprintf(digits, sizeof digits, "%" PRIu64, decimal.significand);
    const int before_point = count + decimal.exponent;
    if (before_point < -3 || before_point > 16)
        (void)snprintf(text, ELEMENT_TEXT_SIZE, "%s%c%s%se%+03d", sign, digits[0],
                       count > 1 ? "." : "", digits + 1, before_point - 1);
    else if (decimal.exponent >= 0) /* its own digits are no longer than padding with zeros */
        (void)snprintf(text, ELEMENT_TEXT_SIZE, "%.1f", value);
    else if (before_point > 0)
        (void)snprintf(text, ELEMENT_TEXT_SIZE, "%s%.*s.%.16s", sign, before_point, digits,
                       digits + before_point);
    else
        (void)snprintf(text, ELEMENT_TEXT_SIZE, "%s0.%.*s%s", sign, -before_point, "000", digits);
}

char *element_format(DLDataType dtype, const void *element, char text[ELEMENT_TEXT_SIZE]) {
    Encoding type;
    (void)encoding_init(&type, dtype);
    const uint64_t bits = encoding_load(&type, element);
    if (type.is_float) {
        format_float(&type, bits, text);
    } else if (dtype.code == kDLBool) {
        (void)snprintf(text, ELEMENT_TEXT_SIZE, "%s", bits ? "true" : "false");
    } else {
        const Parts parts = encoding_parts(&type, bits);
        (void)snprintf(text, ELEMENT_TEXT_SIZE, "%s%" PRIu64, parts.negative ? "-" : "",
                       parts.magnitude);
    }
    return text;
}
