/* Callers' structs that start with `size`. A later release may add fields, so a caller's can be
 * shorter than the library's: touch only the first release's fields in place, or take a copy. */
#ifndef SAMEBITS_RUNTIME_SIZED_H
#define SAMEBITS_RUNTIME_SIZED_H

#include "runtime/error.h"

#include <string.h>

/* A struct's name, and its size in the first release, which must be taken for good. */
typedef struct SizedType {
    const char *name;
    size_t least;
} SizedType;

#define SIZED_FOLDED ((SizedType){"SamebitsFolded", 32})
#define SIZED_KERNEL ((SizedType){"SamebitsKernel", 40})
#define SIZED_LAWS ((SizedType){"SamebitsLaws", 40})
#define SIZED_NEEDS ((SizedType){"SamebitsNeeds", 536})
#define SIZED_OPTION ((SizedType){"SamebitsOption", 32})
#define SIZED_PLUGIN ((SizedType){"SamebitsPlugin", 40})
#define SIZED_ROW ((SizedType){"SamebitsRow", 176})
#define SIZED_SLICING ((SizedType){"SamebitsSlicing", 72})
#define SIZED_STATE ((SizedType){"SamebitsState", 48})

static inline size_t sized_size(const void *given) { return *(const size_t *)given; }

/* Refuses a null pointer or too small a size, in the name of `subject`'s argument `name`. */
static inline SamebitsStatus sized_check(const char *subject, const char *name, const void *given,
                                         SizedType type) {
    if (given && sized_size(given) >= type.least)
        return SAMEBITS_OK;
    return FAIL(SAMEBITS_ERROR_VALUE, subject,
                "%s is null or its size is too small; wanted sizeof(%s)", name, type.name);
}

/* Fills a struct of `size` bytes from `given`. The fields that the caller lacks become zero. */
static inline void sized_copy(void *copy, size_t size, const void *given) {
    memset(copy, 0, size);
    memcpy(copy, given, sized_size(given) < size ? sized_size(given) : size);
    *(size_t *)copy = size;
}

#endif
