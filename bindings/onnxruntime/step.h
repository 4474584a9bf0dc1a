/* The nodes that rewrite(strict=True) writes. Each has the type "Step_" and its result's type, and
 * the attribute `step`, which names one of the functions below. Users save such models, so the
 * meaning of a step never changes. */
#ifndef SAMEBITS_BINDINGS_ONNXRUNTIME_STEP_H
#define SAMEBITS_BINDINGS_ONNXRUNTIME_STEP_H

#include "host.h"

enum { MAX_STEP_INPUTS = 6 };
#define ABSENT INT64_MIN

typedef struct Step Step;
/* `inputs` has MAX_STEP_INPUTS entries, of which those that the step must have are present. */
typedef OrtStatus *StepFunction(const Step *step, OrtKernelContext *context, Operand *inputs);

/* A node's attributes. Only read once it is made, since a session may run on several threads. */
struct Step {
    Host host;
    StepFunction *run;
    int least_inputs;
    const SamebitsOp *op; /* the built-in op that `op` names, or NULL */
    /* For each of that op's options, the attribute of the same name, or ABSENT. It is a flag's
     * value, and for any other option the index of the input that holds it. */
    int64_t options[MAX_ARGUMENTS];
    int64_t first_axis; /* in place of `axis`: this axis and all after it; or ABSENT */
    int64_t transposed; /* bit i swaps the last two axes of input i */
    bool reverse, exclusive;
};

OrtStatus *step_create(const OrtApi *api, const OrtKernelInfo *info, void **step);
OrtStatus *step_compute(void *opaque, OrtKernelContext *context);

/* "call": any op of the table that has one output. */
StepFunction step_call;
/* "running" (x, axis): the running totals of `op`. With `exclusive`, each leaves out its own
 * element, and the first is 0. */
StepFunction step_running;
/* "select" (condition, x, y): as Where, but the host's turns a chosen -0 into +0. */
StepFunction step_select;
/* "integer_power" (base, exponent): of int64s. It wraps, where the host's goes through pow(). */
StepFunction step_integer_power;
/* "scatter" (data, indices, updates, [axis]): as ScatterND, or with an axis as ScatterElements. An
 * element gets the reduction `op` of its old value and its updates, or without one the last. */
StepFunction step_scatter;
/* "window_places" (x, settings): x has the axes (sample, channel, *plane), and `settings` has a
 * WindowAxis of windows.c for each axis of the plane. The result has the axes (tap, *windows), and
 * says where in a flattened plane each tap of each window lies: -1 in the padding, -2 beyond it. */
StepFunction step_window_places;
/* "take" (x, places, fill): the elements at those places of each plane, or `fill` for a place
 * outside it. The result has the axes (sample, channel, *those of `places`). */
StepFunction step_take;

#endif
