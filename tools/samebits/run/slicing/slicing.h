/* Groups, running totals and windows of files, block by block, with the bits of the single call.
 *
 * A line is the elements along the slicing's axis, and a position is a place along it. A block has
 * some positions of some lines, which are its tile. */
#ifndef SAMEBITS_TOOL_RUN_SLICING_SLICING_H
#define SAMEBITS_TOOL_RUN_SLICING_SLICING_H

#include "../stream.h"

/* As stream_files, for a call with a slicing. */
bool stream_slicing(FileCall *file_call, size_t memory);

#endif
