/* Gives samebits_accumulate on the scalar back end the fault that MUTATION names. */
#include "mutant.h"

#include <samebits/accumulate.h>

static void *first_byte(const SamebitsValue *value) {
    return (unsigned char *)value->as.tensor->data + value->as.tensor->byte_offset;
}

SamebitsStatus samebits_accumulate(const SamebitsContext *context, const SamebitsValue *arguments,
                                   int32_t count) {
    if (!context || !context->isa || strcmp(context->isa, "scalar") != 0)
        return REAL(samebits_accumulate)(context, arguments, count);
    const size_t length = (size_t)arguments[1].as.tensor->shape[1];
    const size_t refused_bytes = 4 * (size_t)arguments[2].as.tensor->shape[0];
    uint64_t *levels = first_byte(&arguments[1]);
    uint32_t *refused = first_byte(&arguments[2]);
    if (mutation_is("refuse_all")) {
        memset(refused, 0xff, refused_bytes);
        refused[0] = 1;
        return SAMEBITS_OK;
    }
    if (mutation_is("clear_refused"))
        memset(refused, 0, refused_bytes);
    const SamebitsStatus status = REAL(samebits_accumulate)(context, arguments, count);
    if (mutation_is("one_level"))
        memset(levels + length, 0, length * sizeof *levels);
    if (mutation_is("no_first_word"))
        refused[0] = 0;
    if (mutation_is("overrun"))
        levels[2 * length] = 0;
    return status;
}
