#include "runtime/sized.h"

#include "runtime/error.h"

#include <string.h>

static size_t size_of(const void *given) { return *(const size_t *)given; }

SamebitsStatus sized_check(const char *subject, const char *name, const void *given,
                           SizedType type) {
    if (given && size_of(given) >= type.least)
        return SAMEBITS_OK;
    return FAIL(SAMEBITS_ERROR_VALUE, subject,
                "%s is null or its size is too small; wanted sizeof(%s)", name, type.name);
}

void sized_copy(void *copy, size_t size, const void *given) {
    memset(copy, 0, size);
    memcpy(copy, given, size_of(given) < size ? size_of(given) : size);
    *(size_t *)copy = size;
}
