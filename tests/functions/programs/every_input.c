/* Holds a function to the correctly rounded result for every input, on each instruction set.
 *
 * Usage: every_input FUNCTION TYPE [PART PARTS]
 *
 * The C library's float64 function decides the results that are clearly away from a tie, and MPFR
 * the rest. Both are found by the function's name. With PARTS, it tries only every PARTS-th
 * run of 2^16 inputs, from number PART on. */
#include "samebits/samebits.h"

#include <dlfcn.h>
#include <math.h>
#include <mpfr.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 1 << 16 };

typedef struct Type {
    const char *name;
    DLDataType dlpack;
    int precision, bias;
} Type;

static const Type types[] = {{"float16", {kDLFloat, 16, 1}, 11, 15},
                             {"bfloat16", {kDLBfloat, 16, 1}, 8, 127},
                             {"float32", {kDLFloat, 32, 1}, 24, 127}};

static const Type *type;
static double (*approximate)(double);
static int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);

static uint32_t sign_bit(void) { return UINT32_C(1) << (type->dlpack.bits - 1); }
static uint32_t infinity_bits(void) {
    return (uint32_t)(2 * type->bias + 1) << (type->precision - 1);
}

static double power_of_two(int exponent) {
    union {
        uint64_t bits;
        double value;
    } power = {(uint64_t)(exponent + 1023) << 52};
    return power.value;
}

static double decoded(uint32_t bits) {
    uint32_t rest = bits & (sign_bit() - 1), field = rest >> (type->precision - 1),
             binade = field ? field - 1 : 0;
    double magnitude = (rest - (binade << (type->precision - 1))) *
                       power_of_two((int)binade + 2 - type->bias - type->precision);
    if (rest >= infinity_bits())
        magnitude = rest > infinity_bits() ? NAN : INFINITY;
    return bits & sign_bit() ? -magnitude : magnitude;
}

/* Rounds to nearest even. `from_tie` is how far the value is from a tie, in the type's last places.
 */
static uint32_t rounded(double value, double *from_tie) {
    uint32_t sign = signbit(value) ? sign_bit() : 0;
    double magnitude = fabs(value);
    *from_tie = 0.5;
    if (isnan(value))
        return infinity_bits() | UINT32_C(1) << (type->precision - 2);
    if (magnitude >= power_of_two(type->bias + 1))
        return sign | infinity_bits();
    int exponent = magnitude < power_of_two(1 - type->bias) ? 1 - type->bias : ilogb(magnitude);
    double scaled = magnitude * power_of_two(type->precision - 1 - exponent);
    long whole = lrint(scaled);
    *from_tie = 0.5 - fabs(scaled - (double)whole);
    return sign |
           (((uint32_t)(exponent + type->bias - 1) << (type->precision - 1)) + (uint32_t)whole);
}

/* Rounded to odd in 53 bits, so that rounding it again gives the nearest. */
static double exact_value(double x) {
    MPFR_DECL_INIT(number, 53);
    mpfr_set_d(number, x, MPFR_RNDN);
    bool inexact = exact(number, number, MPFR_RNDZ) != 0;
    union {
        double value;
        uint64_t bits;
    } result = {mpfr_get_d(number, MPFR_RNDZ)};
    result.bits |= inexact;
    return result.value;
}

static uint32_t wanted_result(uint32_t bits) {
    double x = decoded(bits), from_tie;
    uint32_t result = rounded(approximate(x), &from_tie);
    if (from_tie > 0x1p-20) /* 2^8 times the C library's error, or more */
        return result;
    return rounded(exact_value(x), &from_tie);
}

/* Returns how many results are wrong. A 16-bit element is the low half of its word. */
static int64_t check_batch(const SamebitsOp *op, const char *isa, uint32_t *inputs,
                           const uint32_t *wanted) {
    static uint32_t results[BATCH];
    memset(results, 0, sizeof results);
    int64_t length = BATCH, stride = 32 / type->dlpack.bits, wrong = 0;
    DLTensor x = {inputs, {kDLCPU, 0}, 1, type->dlpack, &length, &stride, 0}, out = x;
    out.data = results;
    SamebitsValue arguments[] = {{SAMEBITS_VALUE_TENSOR, .as.tensor = &x},
                                 {SAMEBITS_VALUE_TENSOR, .as.tensor = &out}};
    SamebitsContext context = {sizeof context, .isa = isa, .threads = 1};
    if (samebits_call(op, &context, arguments, 2, NULL) != SAMEBITS_OK) {
        printf("%s\n", samebits_last_error());
        return BATCH;
    }
    for (int i = 0; i < BATCH; i++)
        if (results[i] != wanted[i] && wrong++ < 4)
            printf("WRONG on %s: %#010x gives %#010x; wanted %#010x\n", isa, inputs[i], results[i],
                   wanted[i]);
    return wrong;
}

static bool find_references(const char *name) {
    char symbol[80];
    (void)snprintf(symbol, sizeof symbol, "mpfr_%s", name);
    approximate = dlsym(RTLD_DEFAULT, name);
    exact = dlsym(RTLD_DEFAULT, symbol);
    return approximate && exact;
}

int main(int argc, char **argv) {
    const SamebitsOp *op = argc == 3 || argc == 5 ? samebits_op_find(argv[1]) : NULL;
    for (size_t i = 0; op && i < sizeof types / sizeof *types; i++)
        type = strcmp(argv[2], types[i].name) == 0 ? &types[i] : type;
    if (!type || !find_references(argv[1])) {
        (void)fputs("usage: every_input FUNCTION TYPE [PART PARTS], for a function that the C "
                    "library and MPFR have\n",
                    stderr);
        return 2;
    }
    int64_t part = argc == 5 ? strtol(argv[3], NULL, 10) : 0,
            parts = argc == 5 ? strtol(argv[4], NULL, 10) : 1;
    int64_t tried = 0, wrong = 0;
    static uint32_t inputs[BATCH], wanted[BATCH];
    for (int64_t first = part * BATCH; first < INT64_C(1) << type->dlpack.bits;
         first += parts * BATCH, tried += BATCH) {
        for (int i = 0; i < BATCH; i++)
            wanted[i] = wanted_result(inputs[i] = (uint32_t)(first + i));
        const SamebitsBackend *backend;
        for (int i = 0; strcmp((backend = samebits_backend_at(i))->device, "cpu") == 0; i++)
            wrong += backend->device_count ? check_batch(op, backend->name, inputs, wanted) : 0;
    }
    printf("%s of %s: %jd inputs, %jd wrong results\n", argv[1], type->name, (intmax_t)tried,
           (intmax_t)wrong);
    return wrong != 0;
}
