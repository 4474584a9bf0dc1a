/* Fails one allocation or new thread of a process, be it the C library's own. */
#include "scarce.h"

#include <link.h>
#include <locale.h>
#include <pthread.h>
#include <sys/mman.h>

enum { MOST_SEGMENTS = 16 };

/* If there are any, only calls from this code count. */
static struct { uintptr_t start, bytes; } segments[MOST_SEGMENTS];
static int segment_count;

static int add_our_code(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    for (int i = 0; strstr(library->dlpi_name, "/libsamebits") && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_flags & PF_X && segment_count < MOST_SEGMENTS) {
            segments[segment_count].start = library->dlpi_addr + segment->p_vaddr;
            segments[segment_count++].bytes = segment->p_memsz;
        }
    }
    return 0;
}

/* For a host, which would not survive the failure of its own: fails allocation `number` of the
 * libsamebits libraries that are loaded now, or with 0, none. */
void fail_our_allocation(long number) {
    requests_left = 0;
    segment_count = 0;
    dl_iterate_phdr(add_our_code, NULL);
    requests_left = number;
}

static _Thread_local bool is_spared __attribute__((tls_model("initial-exec")));

/* Only a sanitizer calls this, as it starts a thread, and it aborts if an allocation here fails. */
int pthread_getattr_np(pthread_t th, pthread_attr_t *attr) {
    is_spared = true;
    const int error = REAL(pthread_getattr_np)(th, attr);
    is_spared = false;
    return error;
}

static bool fails_for(const void *caller) {
    if (requests_left <= 0 || is_spared)
        return false;
    bool counts = segment_count == 0;
    for (int i = 0; i < segment_count; i++)
        counts |= (uintptr_t)caller - segments[i].start < segments[i].bytes;
    return counts && refuses_with(ENOMEM);
}

/* A function's whole body. */
#define FAIL_OR_CALL(failure, function, ...)                                                       \
    static __typeof__(&(function)) _Atomic real;                                                   \
    if (!real)                                                                                     \
        real = REAL(function);                                                                     \
    return fails_for(__builtin_return_address(0)) ? (failure) : real(__VA_ARGS__)

void *malloc(size_t size) { FAIL_OR_CALL(NULL, malloc, size); }
void *calloc(size_t nmemb, size_t size) { FAIL_OR_CALL(NULL, calloc, nmemb, size); }
void *realloc(void *ptr, size_t size) { FAIL_OR_CALL(NULL, realloc, ptr, size); }
char *strdup(const char *s) { FAIL_OR_CALL(NULL, strdup, s); }
char *strndup(const char *string, size_t n) { FAIL_OR_CALL(NULL, strndup, string, n); }

void *aligned_alloc(size_t alignment, size_t size) {
    FAIL_OR_CALL(NULL, aligned_alloc, alignment, size);
}

locale_t newlocale(int category_mask, const char *locale, locale_t base) {
    FAIL_OR_CALL(NULL, newlocale, category_mask, locale, base);
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset) {
    FAIL_OR_CALL(MAP_FAILED, mmap, addr, len, prot, flags, fd, offset);
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg) {
    FAIL_OR_CALL(EAGAIN, pthread_create, newthread, attr, start_routine, arg);
}
