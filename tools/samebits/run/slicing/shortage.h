/* Writes NaN for slices with too few numbers, where they are made through states.
 *
 * A slice needs --min-count elements that are neither masked nor NaN, and a float extreme without
 * --initial needs one. A state does not hold that count, so the tool keeps it. */
#ifndef SAMEBITS_TOOL_RUN_SLICING_SHORTAGE_H
#define SAMEBITS_TOOL_RUN_SLICING_SHORTAGE_H

#include "job.h"

/* Starts a count of 0 for each of `slices` on each line of the tile. */
bool shortage_begin(Job *job, int64_t slices);

/* The state TOTAL, in a form that the library takes although some of its slices may be empty. The
 * results of those are of no use until one of the `blank` functions has run. */
State *shortage_allow_empty(Job *job);

/* Counts the loaded block, and blanks its fetched running results. */
void shortage_blank_running(Job *job);

/* Counts the loaded block into its groups. */
void shortage_count_groups(Job *job);

/* Blanks the fetched results of the groups, once all their blocks are counted. */
void shortage_blank_groups(Job *job);

#endif
