/* Runs a trial on one instruction set of the CPU. */
#ifndef SAMEBITS_TOOL_CHECK_CPU_H
#define SAMEBITS_TOOL_CHECK_CPU_H

#include "trial.h"

/* Returns whether it passed, and otherwise writes to `why` what happened and how it was run. */
bool check_on_cpu(Trial *trial, const char *isa, FILE *why);

#endif
