/* Draws the call of an op whose shape rule is "reduce". */
#ifndef SAMEBITS_TOOL_CHECK_SLICES_H
#define SAMEBITS_TOOL_CHECK_SLICES_H

#include "kind.h"

/* The result for a slice and the `term_count` terms of `initial` and `accumulate`, which have the
 * output's type. It is not asked for in a call that must be refused. */
typedef Answer SliceAnswer(void *closure, const Question *question, int64_t slice,
                           const uint64_t *terms, int term_count);

/* Passes the inputs as the trial's `layouts` has them, with random options. */
void slices_draw_call(Trial *trial, SliceAnswer *answer, void *closure);

/* Spells the case's axes in one of the ways that mean the same: None, in any order, from the end.
 */
void slices_draw_axes(Trial *trial);

/* Returns whether the op has the flag. */
bool slices_set_flag(Trial *trial, const char *name);

/* Sets one now and then, if the op has the option. Returns it, or 0. */
double slices_draw_correction(Trial *trial);

int64_t slices_operand_count(const Trial *trial);
Operand slices_operand(const Trial *trial, int64_t result, int64_t index);

#endif
