/* The linker's --wrap sends the calls of the library and the tests here. */
#include "tests/support/shortage.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>

static _Thread_local Resource scarce;
static _Thread_local int requests_left;
static _Thread_local size_t requested;

void shortage_begin(Resource resource, int number) {
    scarce = resource;
    requests_left = number;
}

bool shortage_end(void) {
    bool has_failed = requests_left == 0;
    requests_left = 0;
    return has_failed;
}

static bool fails(Resource resource) {
    return resource == scarce && requests_left > 0 && --requests_left == 0;
}

int64_t bytes_requested(void) { return (int64_t)requested; }

static bool lacks(size_t bytes) {
    requested += bytes;
    return fails(ALLOCATION);
}

#define WRAP(function)                                                                             \
    __typeof__(function) real_##function __asm__("__real_" #function),                             \
        scarce_##function __asm__("__wrap_" #function)

WRAP(malloc);
void *scarce_malloc(size_t bytes) { return lacks(bytes) ? NULL : real_malloc(bytes); }

WRAP(calloc);
void *scarce_calloc(size_t count, size_t bytes) {
    return lacks(count * bytes) ? NULL : real_calloc(count, bytes);
}

WRAP(aligned_alloc);
void *scarce_aligned_alloc(size_t alignment, size_t bytes) {
    return lacks(bytes) ? NULL : real_aligned_alloc(alignment, bytes);
}

WRAP(newlocale);
locale_t scarce_newlocale(int categories, const char *name, locale_t base) {
    return fails(ALLOCATION) ? (locale_t)0 : real_newlocale(categories, name, base);
}

WRAP(pthread_create);
int scarce_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument) {
    return fails(THREAD) ? EAGAIN : real_pthread_create(thread, attributes, start, argument);
}
