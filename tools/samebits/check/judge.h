/* Compares what the library did in a trial with what was wanted, and words the difference. */
#ifndef SAMEBITS_TOOL_CHECK_JUDGE_H
#define SAMEBITS_TOOL_CHECK_JUDGE_H

#include "trial.h"

/* These return whether the library did as the row says, and otherwise write to `why` how not. */
bool judge_query(const Trial *trial, size_t *workspace_bytes, FILE *why);
bool judge_status(const Trial *trial, SamebitsStatus status, FILE *why);
bool judge_type(const Trial *trial, DLDataType dtype, FILE *why);
bool judge_output(const Trial *trial, const unsigned char *output, FILE *why);

/* Passes on whether a call of the library succeeded, and writes the reason to `why` if not. */
bool call_did(FILE *why, SamebitsStatus status);

/* The bytes after a state or a workspace must still be `dirt`. */
enum { GUARD_BYTES = 256 };
bool judge_guard(const unsigned char *guard, unsigned char dirt, const char *of_what, FILE *why);

/* Lines that say what was called on what. */
void judge_print_trial(const Trial *trial, FILE *file);

#endif
