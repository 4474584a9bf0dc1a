#include "reference.h"

#include <math.h>

typedef struct FunctionReference {
    Reference words;
    long double (*value)(long double x);
} FunctionReference;

#define FUNCTION(name, value, signed_zeros)                                                        \
    { {#name, "propagate", "even", "rounded", signed_zeros, 1}, value }

static const FunctionReference references[] = {
    FUNCTION(exp, expl, "equal"),
    FUNCTION(tanh, tanhl, "kept"),
};

const Reference *function_reference_at(size_t index) {
    return index < COUNT(references) ? &references[index].words : NULL;
}

const Reference *function_find_reference(const char *computes) {
    return reference_find(references, COUNT(references), sizeof *references, computes);
}

Answer function_answer(const Reference *reference, const Question *question,
                       const uint64_t *operands) {
    /* In units of the 64th bit. C libraries stay within a few. */
    enum { TRUSTED_ERROR = 256 };
    const Encoding *output = question->output;
    const long double value =
        ((const FunctionReference *)reference)->value(encoding_value(question->input, operands[0]));
    if (!isfinite(value) || value == 0)
        return answer_of(encoding_from_double(output, (double)value));

    int exponent = 0;
    const Uint128 significand = (uint64_t)(frexpl(fabsl(value), &exponent) * 0x1p64L);
    const uint64_t inner =
        encoding_round(output, value < 0, significand - TRUSTED_ERROR, exponent - 64, false);
    const uint64_t outer =
        encoding_round(output, value < 0, significand + TRUSTED_ERROR, exponent - 64, false);
    return inner == outer ? answer_of(inner) : no_answer;
}
