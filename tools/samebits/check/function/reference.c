#include "reference.h"

#include <math.h>

typedef struct FunctionReference {
    Reference words;
    long double (*value)(long double x); /* NULL for pow */
    int trusted_error;                   /* in units of the 64th bit */
} FunctionReference;

static long double inverse_root(long double x) { return 1 / sqrtl(x); }
static long double sigmoid(long double x) { return 1 / (1 + expl(-x)); }

/* x times a gate that is 1/2 at 0, and rises. Half of a tiny x can be a tie. The true value is a
 * little above that, and so is this one. */
static long double gated(long double x, long double gate) {
    if (fabsl(x) < 0x1p-40L)
        gate = 0.5L + copysignl(0x1p-44L, x);
    return isinf(x) && x < 0 ? -0.0L : x * gate;
}

static long double silu(long double x) { return gated(x, sigmoid(x)); }
static long double gelu(long double x) { return gated(x, erfcl(-x * sqrtl(0.5L)) / 2); }

/* C libraries stay within a few units. erfc magnifies its argument's error up to 200 times. */
enum { LIBRARY_ERROR = 64, TAIL_ERROR = 1024 };

#define FUNCTION(name, value, signed_zeros, error)                                                 \
    { {#name, "propagate", "even", "rounded", signed_zeros, 1}, value, error }

static const FunctionReference references[] = {
    FUNCTION(exp, expl, "equal", LIBRARY_ERROR),
    FUNCTION(expm1, expm1l, "kept", LIBRARY_ERROR),
    FUNCTION(log, logl, "equal", LIBRARY_ERROR),
    FUNCTION(log1p, log1pl, "kept", LIBRARY_ERROR),
    FUNCTION(sin, sinl, "kept", LIBRARY_ERROR),
    FUNCTION(cos, cosl, "equal", LIBRARY_ERROR),
    FUNCTION(tanh, tanhl, "kept", LIBRARY_ERROR),
    FUNCTION(erf, erfl, "kept", LIBRARY_ERROR),
    FUNCTION(sqrt, sqrtl, "kept", 1),
    FUNCTION(rsqrt, inverse_root, "ieee", 3),
    FUNCTION(sigmoid, sigmoid, "equal", LIBRARY_ERROR),
    FUNCTION(silu, silu, "kept", LIBRARY_ERROR),
    FUNCTION(gelu, gelu, "kept", TAIL_ERROR),
    {{"pow", "ieee", "even", "rounded", "ieee", 2}, NULL, LIBRARY_ERROR},
};

const Reference *function_reference_at(size_t index) {
    return index < COUNT(references) ? &references[index].words : NULL;
}

const Reference *function_find_reference(const char *computes) {
    return reference_find(references, COUNT(references), sizeof *references, computes);
}

/* `value` is within `error` units of its 64th bit. */
static Answer rounded(const Encoding *output, long double value, int error) {
    if (!isfinite(value) || value == 0)
        return answer_of(encoding_from_double(output, (double)value));
    int exponent = 0;
    const Uint128 significand = (uint64_t)(frexpl(fabsl(value), &exponent) * 0x1p64L);
    const uint64_t inner =
        encoding_round(output, value < 0, significand - (Uint128)error, exponent - 64, false);
    const uint64_t outer =
        encoding_round(output, value < 0, significand + (Uint128)error, exponent - 64, false);
    return inner == outer ? answer_of(inner) : no_answer;
}

/* Decides the ties of x^y, where y is whole after taking some exact square roots of x. */
static Answer multiplied_out(const Encoding *output, long double x, long double y) {
    if (y <= 0 || y > 200)
        return no_answer;
    while (y != floorl(y)) {
        const long double root = sqrtl(x);
        if (x == 1 || fmal(root, root, -x) != 0)
            return no_answer;
        x = root;
        y *= 2;
    }
    long double power = 1;
    for (int i = 0; i < (int)y; i++) {
        if (fmal(power, x, -(power * x)) != 0)
            return no_answer;
        power *= x;
    }
    return rounded(output, power, 0);
}

Answer function_answer(const Reference *reference, const Question *question,
                       const uint64_t *operands) {
    const FunctionReference *function = (const FunctionReference *)reference;
    const long double x = encoding_value(question->input, operands[0]);
    if (function->value)
        return rounded(question->output, function->value(x), function->trusted_error);
    const long double y = encoding_value(question->input, operands[1]);
    const Answer answer = rounded(question->output, powl(x, y), function->trusted_error);
    return answer.is_known ? answer : multiplied_out(question->output, x, y);
}
