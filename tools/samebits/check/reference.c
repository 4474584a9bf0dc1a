#include "reference.h"

const Reference *reference_find(const void *records, size_t count, size_t size,
                                const char *computes) {
    for (size_t i = 0; i < count; i++) {
        const Reference *reference = (const void *)((const char *)records + (i * size));
        if (strcmp(reference->computes, computes) == 0)
            return reference;
    }
    return NULL;
}

uint64_t reference_choose(const Question *question, uint64_t a, uint64_t b, bool greater) {
    const Encoding *type = question->output;
    a = encoding_canonical(type, a);
    b = encoding_canonical(type, b);
    if (encoding_is_nan(type, a))
        return question->skips_nan ? b : a;
    if (encoding_is_nan(type, b))
        return question->skips_nan ? a : b;
    return (encoding_rank(type, a) > encoding_rank(type, b)) == greater ? a : b;
}
