/* An exact sum of many arrays, element by element, in 16 bytes an element. Since ABI version 3.
 *
 * The promises at the top of samebits.h hold here too. */
#ifndef SAMEBITS_ACCUMULATE_H
#define SAMEBITS_ACCUMULATE_H

#include "samebits/samebits.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Adds each of the n elements of x to its two levels, with no rounding. The arguments are three
 * tensors, compact and in C order, on one CPU or CUDA device:
 *
 *   x        of any shape and type
 *   levels   of shape (2, n), and all zeros before the first call. For floats they are float64, and
 *            an element's sum is levels[0] + levels[1]: `sum` along axis 0 rounds it once. An
 *            infinity or NaN is in levels[0]. For integers and bool they are int64, and the sum is
 *            levels[0] + 2^64 levels[1]
 *   refused  int32, of shape (1 + ceil(n / 32)). Where two float64s cannot take an element, its
 *            levels stay as they were, and the caller must keep it some other way. For element i,
 *            that sets refused[0] to 1, and bit i % 32 of refused[1 + i / 32]. Nothing is cleared
 *
 * It needs no workspace. */
SAMEBITS_API SamebitsStatus samebits_accumulate(const SamebitsContext *context,
                                                const SamebitsValue *arguments, int32_t count);

#ifdef __cplusplus
}
#endif

#endif
