#include "runtime/arguments/constant.h"

#include "runtime/error.h"
#include "runtime/numbers/number.h"

#include <fenv.h>
#include <float.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

_Static_assert(LDBL_MANT_DIG >= 64, "text is read through a type that holds any 64-bit integer");

/* If inexact, the value is a little further from zero than `number`. */
typedef struct Constant {
    Number number;
    bool inexact;
} Constant;

#define SPACES " \t\r\n"

bool value_is_number(const SamebitsValue *value) {
    return value->type == SAMEBITS_VALUE_INT || value->type == SAMEBITS_VALUE_BOOL ||
           value->type == SAMEBITS_VALUE_FLOAT || value->type == SAMEBITS_VALUE_TEXT;
}

static bool is_word(const char *text, const char *word) {
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && !text[length + strspn(text + length, SPACES)];
}

/* Reading downwards and upwards gives the leading bits, and tells whether more follow. So the text
 * is rounded only once, later. False if it is not a number. */
static bool parse(const char *text, locale_t locale, Constant *constant) {
    char *end;
    fesetround(FE_DOWNWARD);
    long double below = strtold_l(text, &end, locale);
    fesetround(FE_UPWARD);
    long double above = strtold_l(text, &end, locale);
    Number *number = &constant->number;
    number->negative = signbit(below) != 0;
    long double inner = fabsl(number->negative ? above : below);
    if (isfinite(inner)) {
        long double scaled = ldexpl(frexpl(inner, &number->exponent), 64);
        number->exponent -= 64;
        number->magnitude = (uint64_t)truncl(scaled);
        constant->inexact = below != above || scaled != truncl(scaled);
    } else {
        number->finiteness = isnan(inner) ? NOT_A_NUMBER : INFINITE;
    }
    return end != text && is_word(end, "");
}

static SamebitsStatus read_text(const char *op, const char *name, const char *text,
                                Constant *constant) {
    if (!text)
        return FAIL(SAMEBITS_ERROR_VALUE, op, "%s is a null pointer; wanted text", name);
    const char *start = text + strspn(text, SPACES);
    if (is_word(start, "true") || is_word(start, "false")) {
        constant->number.magnitude = is_word(start, "true");
        return SAMEBITS_OK;
    }
    locale_t locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!locale)
        return FAIL(SAMEBITS_ERROR_MEMORY, op, "could not allocate a locale to read %s", name);
    fenv_t found;
    feholdexcept(&found);
    bool parsed = parse(start, locale, constant);
    fesetenv(&found);
    freelocale(locale);
    if (parsed)
        return SAMEBITS_OK;
    return FAIL(SAMEBITS_ERROR_VALUE, op,
                "%s is '%.64s'; wanted a number in ASCII with no separators, such as 3, -0.5, "
                "1e-45, 0x1p-149, -inf or nan",
                name, text);
}

static SamebitsStatus read_value(const char *op, const char *name, const SamebitsValue *value,
                                 Constant *constant) {
    *constant = (Constant){{FINITE, false, 0, 0}, false};
    if (value->type == SAMEBITS_VALUE_TEXT)
        return read_text(op, name, value->as.text, constant);
    if (value_is_number(value)) {
        Dtype dtype = value->type == SAMEBITS_VALUE_FLOAT  ? DTYPE_FLOAT64
                      : value->type == SAMEBITS_VALUE_BOOL ? DTYPE_BOOL
                                                           : DTYPE_INT64;
        constant->number = number_from_bits((uint64_t)value->as.integer, dtype_format(dtype));
        return SAMEBITS_OK;
    }
    if (!value_is_tensor(value))
        return FAIL(SAMEBITS_ERROR_TYPE, op, "%s is %s; wanted a number", name,
                    value_kind_name(value));
    Tensor tensor;
    TRY(tensor_read_on_cpu(op, name, value, &tensor));
    if (tensor.rank != 0)
        return FAIL(SAMEBITS_ERROR_VALUE, op, "%s has rank %d; wanted one number, of rank 0", name,
                    tensor.rank);
    const Format *format = dtype_format(tensor.dtype);
    constant->number = number_from_bits(load_bits(tensor.data, format->bytes), format);
    return SAMEBITS_OK;
}

static uint64_t highest_integer(const Format *format) {
    uint64_t sign = (uint64_t)format->sign;
    return format->category == CATEGORY_BOOL
               ? 1
               : sign - 1 + (format->category == CATEGORY_UNSIGNED ? sign : 0);
}

static bool to_integer(Constant constant, const Format *format, uint64_t *bits) {
    Number x = constant.number;
    if (x.finiteness != FINITE || constant.inexact)
        return false;
    if (x.magnitude) {
        int zeros = __builtin_ctzll(x.magnitude);
        if (x.exponent + zeros < 0 || x.exponent + bit_length(x.magnitude) > 64)
            return false;
        x.magnitude = x.magnitude >> zeros << (x.exponent + zeros);
    }
    uint64_t most_negative = format->category == CATEGORY_SIGNED ? (uint64_t)format->sign : 0;
    *bits = (x.negative ? 0 - x.magnitude : x.magnitude) & (2 * (uint64_t)format->sign - 1);
    return x.magnitude <= (x.negative ? most_negative : highest_integer(format));
}

static void append_value(const SamebitsValue *value, Number x) {
    if (value->type == SAMEBITS_VALUE_TEXT)
        error_append("'%.64s'", value->as.text);
    else if (x.finiteness != FINITE)
        error_append("%s", x.finiteness == NOT_A_NUMBER ? "nan" : x.negative ? "-inf" : "inf");
    else if (x.exponent == 0)
        error_append("%s%" PRIu64, x.negative ? "-" : "", x.magnitude);
    else
        error_append("%s%.17g", x.negative ? "-" : "", ldexp((double)x.magnitude, x.exponent));
}

SamebitsStatus constant_read(const char *op, const char *name, const SamebitsValue *value,
                             Dtype dtype, uint64_t *bits) {
    const Format *format = dtype_format(dtype);
    Constant constant;
    TRY(read_value(op, name, value, &constant));
    if (format->category == CATEGORY_FLOAT) {
        *bits = round_number(constant.number, constant.inexact, format);
        if (*bits != (uint64_t)format->nan || constant.number.finiteness == NOT_A_NUMBER)
            return SAMEBITS_OK;
    } else if (to_integer(constant, format, bits)) {
        return SAMEBITS_OK;
    }
    error_set(op, "%s is ", name);
    append_value(value, constant.number);
    if (format->category == CATEGORY_FLOAT)
        error_append(
            ", which would become NaN; wanted a number in the range of %s, which has no infinity",
            dtype_name(dtype));
    else
        error_append(
            ", which %s cannot hold; wanted a whole number from %" PRId64 " to %" PRIu64,
            dtype_name(dtype),
            format->category == CATEGORY_SIGNED ? integer_value((uint64_t)format->sign, format) : 0,
            highest_integer(format));
    return SAMEBITS_ERROR_VALUE;
}
