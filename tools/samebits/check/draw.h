/* Draws the arguments of a trial, and works out what the row promises for them. */
#ifndef SAMEBITS_TOOL_CHECK_DRAW_H
#define SAMEBITS_TOOL_CHECK_DRAW_H

#include "trial.h"

/* The case of `input` must suit the op. Free the trial with trial_free. */
void trial_draw(Trial *trial, const SamebitsOp *op, const Rule *rule, const Input *input,
                Random random);

#endif
