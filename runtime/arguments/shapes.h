/* The steps from the shapes of a call's inputs to the shape of its outputs. */
#ifndef SAMEBITS_RUNTIME_ARGUMENTS_SHAPES_H
#define SAMEBITS_RUNTIME_ARGUMENTS_SHAPES_H

#include "runtime/call.h"

/* False if there are more than a tensor may have. As for a tensor, the extents other than 0 must
 * have a product that fits in 64 bits, so that no product of some of them overflows later. */
bool shapes_count_elements(const int64_t *shape, int rank, int64_t *count);

/* Writes to `shape` what the inputs broadcast to, and makes that the call's shape. */
SamebitsStatus shapes_broadcast(Call *call, int64_t *shape);

/* A Kind's infer_outputs for the shape rule "broadcast". */
SamebitsStatus shapes_infer_broadcast(Call *call);

/* The same for "reduce", once the call's shape is set. */
SamebitsStatus shapes_infer_reduced(Call *call);

/* Refuses slices of `length` that are or may be empty, if the op has no result for those. */
SamebitsStatus shapes_refuse_empty(const Call *call, bool masked, int64_t length);

/* For the shape rule "slices": the outputs have the shape of the lead input. */
SamebitsStatus shapes_infer_slices(Call *call);

/* Refuses a tensor that does not broadcast to `shape`. In the message, `whose` comes before that.
 */
SamebitsStatus shapes_require_fit(const Call *call, const Tensor *tensor, const char *whose,
                                  const int64_t *shape, int rank);

#endif
