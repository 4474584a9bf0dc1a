/* Copies from memory to shared memory that take no registers. */
#pragma once

/* From sm_80 on this only starts the copy, so all of a thread's loads are in flight at once. */
template <class Bytes>
INLINE void start_copy(Bytes &to, const char *from) {
#if __CUDA_ARCH__ >= 800
    unsigned at = (unsigned)__cvta_generic_to_shared(&to);
    if (sizeof(Bytes) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(at), "l"(from) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(at), "l"(from),
                     "n"(sizeof(Bytes))
                     : "memory");
#else
    to = *(const Bytes *)from;
#endif
}

INLINE void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
