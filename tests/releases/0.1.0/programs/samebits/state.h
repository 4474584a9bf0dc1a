/* States: a reduction made in chunks, on any devices, with the bits of the single call.
 *
 * Every built-in reduction but prod and nanprod has one. The promises at the top of samebits.h hold
 * here too. */
#ifndef SAMEBITS_STATE_H
#define SAMEBITS_STATE_H

#include "samebits/samebits.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The caller sets `size` and `tensor`, and owns the memory. Whatever writes the tensor sets the
 * rest, which says what it holds; to move a state, copy the tensor and keep those fields. */
typedef struct SamebitsState {
    size_t size;
    /* int64, compact and in C order: the result's shape, then one axis of words. */
    const DLTensor *tensor;
    const SamebitsOp *op;
    DLDataType input, output; /* the types of the elements and of the result */
    int32_t last;             /* it was made with `last` */
    int32_t masked;           /* some chunk had `where` */
    int64_t length;           /* the elements of each slice, left out by `where` or not */
} SamebitsState;

/* Reduces one chunk, which may be empty, to a state on the chunk's device. The arguments are:
 *
 *   x
 *   dtype    None, or the chosen type of the result
 *   offset   None for 0, or an Int: the index that the first element of each of x's slices has in
 *            the whole slice. Only the index ops use it
 *   shape    None, or the shape of the tensor that x is cut from, as a CPU tensor of integers. The
 *            index ops need it if x is cut on any reduced axis but the first
 *   options  as for samebits_call. `initial`, `accumulate` and `correction` must be None
 *   state */
SAMEBITS_API SamebitsStatus samebits_partial(const SamebitsOp *op, const SamebitsContext *context,
                                             const SamebitsValue *arguments, int32_t count);

/* As samebits_query, for samebits_partial with None in place of the state: `needs` describes the
 * state's tensor. The other two packed functions need no workspace. */
SAMEBITS_API SamebitsStatus samebits_partial_query(const SamebitsOp *op,
                                                   const SamebitsValue *arguments, int32_t count,
                                                   SamebitsNeeds *needs);

/* The arguments are three states on one device: a, b, and the one to write, which may be a or b.
 * The first two must agree in op, types, shape and `last`. */
SAMEBITS_API SamebitsStatus samebits_merge(const SamebitsOp *op, const SamebitsContext *context,
                                           const SamebitsValue *arguments, int32_t count);

/* The arguments are a state, the options, then the outputs. Those have the state's device, its
 * `output` type, and its shape without the last axis. Of the options, only `initial`, `accumulate`
 * and `correction` may be other than None. */
SAMEBITS_API SamebitsStatus samebits_finish(const SamebitsOp *op, const SamebitsContext *context,
                                            const SamebitsValue *arguments, int32_t count);

/* Sets *size to the bytes that a CPU state takes in the portable format of docs/states.md. Unless
 * `bytes` is NULL, also writes them there; *size must then come in as the room that it has. Here
 * and below, the bytes must not overlap the tensor. */
SAMEBITS_API SamebitsStatus samebits_state_encode(const SamebitsState *state, void *bytes,
                                                  size_t *size);

/* Checks such bytes. If `needs` is not NULL, describes in it the tensor that they need. If `state`
 * is not NULL, fills it in, with its tensor, which must be such a one on the CPU. */
SAMEBITS_API SamebitsStatus samebits_state_decode(const void *bytes, size_t size,
                                                  SamebitsNeeds *needs, SamebitsState *state);

#ifdef __cplusplus
}
#endif

#endif
