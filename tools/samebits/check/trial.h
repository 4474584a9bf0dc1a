/* One call of one op on an input: its arguments, and every byte that its output must end up with.
 *
 * The same trial goes to each back end, so those that pass it have the same bits. */
#ifndef SAMEBITS_TOOL_CHECK_TRIAL_H
#define SAMEBITS_TOOL_CHECK_TRIAL_H

#include "../invoke.h"
#include "input.h"
#include "number.h"

#include <samebits/slicing.h>

/* It points into itself, so do not copy it. */
typedef struct Trial {
    const Input *input;
    const Promise *promise;
    Random random; /* for choices about what to call, and then how to run it */
    Invocation call;
    char options[512];  /* in words, for a report */
    char obstacle[256]; /* why its results could not be worked out, which fails it; or empty */
    bool must_be_refused;
    bool accumulates;

    /* The input's tensors as they are passed. One that goes as a plain number has rank 0. */
    Layout layouts[PROMISE_MAX_INPUTS];
    DLTensor tensors[PROMISE_MAX_INPUTS];
    char number_texts[PROMISE_MAX_INPUTS][NUMBER_TEXT_SIZE];
    int32_t in_place; /* the operand that is read from the output, or -1 */

    SamebitsSlicing slicing; /* of kind 0 if the call has none */
    State start;             /* the slicing's, if it has one. It lies in the outputs' memory */

    /* The outputs lie one after another in one piece of memory, each with this layout. Its margins
     * are the guards. Results are numbered through the first output and on through the second. */
    Encoding output_type;
    Layout output_layout;
    DLTensor outputs[PROMISE_MAX_OUTPUTS];
    int64_t output_length;
    int64_t result_count;
    int64_t *places; /* the byte where each result goes */
    size_t output_bytes;
    unsigned char *before; /* what that memory starts with */
    unsigned char *wanted;
    bool *is_known; /* for each result: it was worked out, not taken from the scalar back end */
    unsigned char *scalar_output; /* what that left, if it was asked and did not fail */
} Trial;

/* Draws the arguments, and works out what the row promises. The case of `input` must suit the op.
 */
void trial_draw(Trial *trial, const SamebitsOp *op, const Promise *promise, const Input *input,
                Random random);
void trial_free(Trial *trial);

/* ---- For a kind's draw_call, in this order ---- */

/* True one time in `odds`, but never in a case that keeps to the defaults. */
bool trial_happens(Trial *trial, int64_t odds);

/* Asks for outputs of that type, in place of the default. */
void trial_choose_output_type(Trial *trial, const Encoding *type);

/* Returns whether the op has the option. */
bool trial_set_option(Trial *trial, const char *name, SamebitsOptionKind kind, SamebitsValue value);

/* These three add to `options`. `index` is that of a tensor of the input. */
void trial_note_tensor(Trial *trial, const char *name, int32_t index);
void trial_note_number(Trial *trial, const char *name, const Encoding *type, uint64_t bits);
void trial_note(Trial *trial, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Describes tensor `index` of the input, as `layouts` has it. */
SamebitsValue trial_tensor(Trial *trial, int32_t index);

/* Lays out outputs of `output_type` and the shape in `output_layout`, and fills them with poison.
 */
void trial_lay_out(Trial *trial);

/* The same with given strides. The guards are added to the layout's margin. */
void trial_lay_out_as(Trial *trial, Layout layout);

/* Adds bytes at the end of the outputs' memory. Returns where they start, at a multiple of 8. */
size_t trial_extend_output(Trial *trial, size_t bytes);

void trial_expect(Trial *trial, int64_t result, Answer answer);

/* Makes `output` the standard for the results that had no answer. */
void trial_take_unknown(const Trial *trial, const unsigned char *output);

/* ---- Running it ---- */

/* Points the call at copies of the input's storages, and at a copy of `before`. */
void trial_bind(Trial *trial, DLDeviceType device, unsigned char *const *storages,
                unsigned char *output);
void trial_bind_outputs(Trial *trial, DLDeviceType device, unsigned char *output);
void trial_bind_on_cpu(Trial *trial, unsigned char *output);

#endif
