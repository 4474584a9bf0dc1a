/* The thread's floating-point mode: set as folds need it, and left as it was found.
 *
 * fenv.h has no word for flush-to-zero. Compilers move arithmetic across these, so all of it must
 * be in functions called through pointers. */
#ifndef SAMEBITS_BACKENDS_CPU_FLOAT_MODE_H
#define SAMEBITS_BACKENDS_CPU_FLOAT_MODE_H

#include "runtime/inline.h"

#include <stdint.h>

/* The two modes below also turn off traps and flush-to-zero. */
#if defined(__x86_64__)
typedef uint32_t FloatMode; /* MXCSR */
#define ROUND_NEAREST ((FloatMode)0x1fbf)
#define ROUND_UPWARD ((FloatMode)0x5fbf)

INLINE FloatMode float_mode(void) { return __builtin_ia32_stmxcsr(); }
INLINE void float_mode_set(FloatMode mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
typedef uint64_t FloatMode; /* FPSR, then FPCR in the low half */
#define ROUND_NEAREST ((FloatMode)0)
#define ROUND_UPWARD ((FloatMode)1 << 22)

INLINE FloatMode float_mode(void) {
    uint64_t control, status;
    __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(control), "=r"(status) : : "memory");
    return status << 32 | control;
}

INLINE void float_mode_set(FloatMode mode) {
    __asm__ volatile("msr fpcr, %0; msr fpsr, %1"
                     :
                     : "r"(mode & UINT32_MAX), "r"(mode >> 32)
                     : "memory");
}
#else
#error "samebits has CPU back ends for x86-64 and aarch64 only"
#endif

/* Returns the mode that it found. */
INLINE FloatMode float_mode_swap(FloatMode mode) {
    FloatMode found = float_mode();
    float_mode_set(mode);
    return found;
}

#endif
