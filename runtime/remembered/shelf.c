#include "runtime/remembered/shelf.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

enum { SHELF_COUNT = 128, PREFERENCE_BITS = 12 };

/* In the child of a fork, those of other threads stay claimed, so nobody reads half an entry. */
static Shelf shelves[SHELF_COUNT];

/* The shelf that a thread tries, by a hash of its id. Threads may share one, at a cost in speed. */
static atomic_uchar preferences[1 << PREFERENCE_BITS];

static void prefer(atomic_uchar *preference, ptrdiff_t shelf) {
    if (atomic_load_explicit(preference, memory_order_relaxed) != shelf)
        atomic_store_explicit(preference, (unsigned char)shelf, memory_order_relaxed);
}

/* Only the pages that calls touch take memory. */
static bool map_memory(Shelf *shelf, size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    shelf->memory = memory == MAP_FAILED ? NULL : memory;
    shelf->bytes = bytes;
    return shelf->memory;
}

Shelf *shelf_claim(size_t bytes) {
    uint64_t hash = (uint64_t)pthread_self() * UINT64_C(0x9e3779b97f4a7c15);
    atomic_uchar *preference = &preferences[hash >> (64 - PREFERENCE_BITS)];
    Shelf *shelf = &shelves[atomic_load_explicit(preference, memory_order_relaxed)];
    if (atomic_exchange_explicit(&shelf->claimed, true, memory_order_acquire)) {
        prefer(preference, (shelf - shelves + 1) % SHELF_COUNT);
        return NULL;
    }
    shelf->preference = preference;
    if (shelf->memory || map_memory(shelf, bytes))
        return shelf;
    shelf_release(shelf);
    return NULL;
}

/* A call inside this thread's call has moved the preference on, so it is put back. */
void shelf_release(Shelf *shelf) {
    prefer(shelf->preference, shelf - shelves);
    atomic_store_explicit(&shelf->claimed, false, memory_order_release);
}

/* For dlclose. At exit, other threads may still call: a shelf that is in use is left to its thread,
 * and the others stay claimed. */
__attribute__((destructor)) static void unmap_shelves(void) {
    for (Shelf *shelf = shelves; shelf < shelves + SHELF_COUNT; shelf++)
        if (!atomic_exchange(&shelf->claimed, true) && shelf->memory)
            (void)munmap(shelf->memory, shelf->bytes);
}
