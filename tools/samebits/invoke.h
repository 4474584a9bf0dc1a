/* Packs the arguments of one call in the order that the op's row declares. */
#ifndef SAMEBITS_TOOL_INVOKE_H
#define SAMEBITS_TOOL_INVOKE_H

#include <samebits/state.h>
#include <stdbool.h>

/* Room for the inputs, options and outputs of any op. */
enum { INVOCATION_MAX_ARGUMENTS = 16 };

/* Borrows the tensors that it is given. It points into itself, so do not copy it. */
typedef struct Invocation {
    const SamebitsOp *op;
    const SamebitsRow *row;
    SamebitsValue arguments[INVOCATION_MAX_ARGUMENTS];
    int64_t axes[SAMEBITS_MAX_RANK];
    int64_t axis_count;
    DLTensor axes_tensor;
    SamebitsValue output_type; /* what a query asks for: None, or the chosen dtype */
} Invocation;

SamebitsValue tensor_value(const DLTensor *tensor);
SamebitsValue text_value(const char *text);

/* Starts with no tensors, and every option at its default, which for the axes need not be all. */
void invocation_init(Invocation *call, const SamebitsOp *op);

void invocation_set_input(Invocation *call, int32_t index, const DLTensor *tensor);
void invocation_set_output(Invocation *call, int32_t index, const DLTensor *tensor);

/* The option's position in `arguments`, or -1 if the op has none of that name and kind. */
int32_t invocation_find_option(const Invocation *call, const char *name, SamebitsOptionKind kind);

/* That of the option `axis`. */
int32_t invocation_axis_position(const Invocation *call);

/* These two return false, and change nothing, if the op has no option of that name and kind.
 * The axes are copied; there are at most SAMEBITS_MAX_RANK, and none means "reduce nothing". */
bool invocation_set_flag(Invocation *call, const char *name, bool on);
bool invocation_set_axes(Invocation *call, const char *name, const int64_t *axes, int32_t count);

/* Passes None for the axes. Returns as the two above do. */
bool invocation_set_all_axes(Invocation *call, const char *name);

/* samebits_query, whatever outputs are set. It sets needs->size itself. */
SamebitsStatus invocation_query(const Invocation *call, SamebitsNeeds *needs);

/* samebits_call. `context` may be NULL. */
SamebitsStatus invocation_call(const Invocation *call, const SamebitsContext *context);

/* The highest rank of an input, which is the rank of the inputs once they are broadcast. */
int32_t invocation_rank(const Invocation *call);

/* The axes of a slice, for inputs of that rank, as a bit set. The call must be valid. */
uint64_t invocation_reduced_axes(const Invocation *call, int32_t rank);

/* ---- The same reduction in chunks. Each stage gets the options that it takes. ---- */

/* Where the call's inputs, once broadcast, lie in the whole that they were cut from. */
typedef struct ChunkPlace {
    int64_t offset;
    const int64_t *whole_shape; /* or NULL */
} ChunkPlace;

/* The offset of the chunk that begins at index `start` of a tensor of that shape. */
int64_t chunk_offset(const int64_t *start, const int64_t *shape, int32_t rank, uint64_t reduced);

/* A state with the description of its tensor. It points into itself, so do not copy it. */
typedef struct State {
    SamebitsState state;
    DLTensor tensor;
    SamebitsNeeds needs;
    size_t bytes;
} State;

/* Describes the state of the call's inputs, on their device. The caller then sets `tensor.data`. */
SamebitsStatus invocation_partial_query(const Invocation *call, State *state);

SamebitsStatus invocation_partial(const Invocation *call, const SamebitsContext *context,
                                  ChunkPlace place, State *state);
SamebitsStatus invocation_merge(const Invocation *call, const SamebitsContext *context, State *a,
                                State *b, State *merged);

/* Writes the call's outputs. */
SamebitsStatus invocation_finish(const Invocation *call, const SamebitsContext *context,
                                 State *state);

#endif
