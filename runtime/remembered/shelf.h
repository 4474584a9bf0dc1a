/* A shelf is the memory in which one thread at a time keeps its recent calls.
 *
 * Threads use one shelf until they meet on it, and then one of them moves to the next. So there are
 * about as many shelves as calls have ever run at once, and none needs freeing when a thread ends.
 * Thread-local storage would not do: in a library that was loaded with dlopen, a thread's first use
 * of it allocates, and ends the process if that fails. */
#ifndef SAMEBITS_RUNTIME_REMEMBERED_SHELF_H
#define SAMEBITS_RUNTIME_REMEMBERED_SHELF_H

#include <stdatomic.h>
#include <stddef.h>

typedef struct Shelf {
    _Alignas(128) atomic_bool claimed; /* processors fetch cache lines in pairs */
    void *memory;                      /* all zeros at first, and then as the last claim left it */
    size_t bytes;
    atomic_uchar *preference; /* of the thread that has the claim */
} Shelf;

/* Never waits. NULL if the thread's shelf is in use, even by this thread, or if there is no memory
 * for it. `bytes` is the same in every call. */
Shelf *shelf_claim(size_t bytes);

void shelf_release(Shelf *shelf);

#endif
