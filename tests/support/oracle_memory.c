/* GMP and MPFR allocate for each term. They get the C library's own allocator, since ASan's is many
 * times slower, and the library under test never sees that memory. */
#include <gmp.h>

void *plain_malloc(size_t size) __asm__("__libc_malloc");
void *plain_realloc(void *memory, size_t size) __asm__("__libc_realloc");
void plain_free(void *memory) __asm__("__libc_free");

static void *resize(void *memory, size_t old_size, size_t size) {
    (void)old_size;
    return plain_realloc(memory, size);
}

static void release(void *memory, size_t size) {
    (void)size;
    plain_free(memory);
}

__attribute__((constructor)) static void give_gmp_plain_memory(void) {
    mp_set_memory_functions(plain_malloc, resize, release);
}
