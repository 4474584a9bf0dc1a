/* A packed call after its arguments are bound and checked: what a kernel gets. */
#ifndef SAMEBITS_RUNTIME_CALL_H
#define SAMEBITS_RUNTIME_CALL_H

#include "runtime/arguments/tensor.h"
#include "runtime/registry.h"
#include "samebits/slicing.h"

typedef struct Options {
    uint64_t axes;       /* bit i: axis i is reduced */
    bool has_front_axis; /* one of them was counted from the front */
    bool keepdims;
    bool last;
    bool accumulate;
    bool has_mask;
    bool has_slicing;
    const SamebitsValue *initial; /* or NULL; `initial_bits` is set once the output type is known */
    uint64_t initial_bits;
    uint64_t real_bits; /* of the option that is a float64, if the row has one */
} Options;

/* A state is a tensor of words, among the call's inputs or outputs. */
typedef enum Stage {
    STAGE_WHOLE,
    STAGE_PARTIAL, /* every output is the state */
    STAGE_MERGE,   /* the inputs are two states, and every output is the state */
    STAGE_FINISH   /* the input is a state, whose last axis is the one reduced */
} Stage;

struct Call {
    const SamebitsOp *op;
    const char *name; /* the op's */
    bool is_query;    /* then there are no outputs, and no data may be read */
    Stage stage;
    SamebitsContext context;
    struct Ties *ties; /* for plan_make to fill, while a job is prepared to run again; else NULL */
    Options options;
    SamebitsSlicing slicing;           /* if the options have one; its axis counts from the front */
    int64_t slice_count, slice_length; /* without slices: the outputs, and 1 */
    /* The shape to which the inputs are broadcast. */
    int rank;
    const int64_t *shape;
    /* Where a chunk lies, for indices: the first element's, and the whole's shape or NULL. */
    int64_t offset;
    const int64_t *whole_shape;
    /* Of the elements and the result, at every stage. If the inputs differ in type, input_dtype is
     * one with the range of them all. */
    Dtype input_dtype, output_dtype;
    int output_rank;
    int64_t output_shape[SAMEBITS_MAX_RANK];
    const Tensor *lead; /* the input that gives the call its device and type */
    int input_count; /* the row's inputs, then the tensors that its options gave, but for the mask
                      */
    Tensor inputs[MAX_INPUTS];
    Tensor mask;
    Tensor outputs[MAX_OUTPUTS];
    /* Room for shapes that no tensor has: `shape`, and that of an input which was given more axes.
     */
    int64_t common_shape[SAMEBITS_MAX_RANK], widened_shape[SAMEBITS_MAX_RANK];
};

/* Starts a call, whose `is_query` is set. `context` may be NULL. */
SamebitsStatus call_begin(const SamebitsOp *op, const SamebitsContext *context, Stage stage,
                          Call *call);

/* `signature` lists the arguments for the message, or is NULL for those of the op's row. */
SamebitsStatus call_check_count(const Call *call, const SamebitsValue *arguments, int32_t count,
                                int least, int optional, const char *signature);

/* Binds and checks the arguments of a whole call, whose `is_query` is set. */
SamebitsStatus call_bind(const SamebitsOp *op, const SamebitsContext *context,
                         const SamebitsValue *arguments, int32_t count, Call *call,
                         const Runner **runner);

static inline SamebitsStatus call_run(const Call *call, const Runner *runner) {
    return call->slice_count > 0 ? runner->run(runner, call) : SAMEBITS_OK;
}

/* As samebits_call, but it neither uses nor changes what is remembered of other calls. */
SamebitsStatus call_afresh(const SamebitsOp *op, const SamebitsContext *context,
                           const SamebitsValue *arguments, int32_t count);

/* Sets options.initial_bits, once the output type is known. */
SamebitsStatus call_read_initial(Call *call);

/* Describes the call's output, of that type, and its workspace. `runner` may be NULL. */
void needs_fill(const Call *call, const Runner *runner, Dtype dtype, SamebitsNeeds *needs);

#endif
