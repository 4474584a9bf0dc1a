/* Walks over the blocks of a call, and moves each between the files and the device. A function
 * that fails has reported why. */
#ifndef SAMEBITS_TOOL_RUN_BLOCKS_H
#define SAMEBITS_TOOL_RUN_BLOCKS_H

#include "blocking.h"
#include "stream.h"

/* The current block of one tensor. */
typedef struct Piece {
    Array array;
    Buffer on_host; /* for an output */
    Buffer on_gpu;
} Piece;

enum { TOTAL, LATEST, STATE_COUNT };

/* Starts as zeros, and needs blocks_release. */
typedef struct Stream {
    FileCall *file_call;
    Array whole;
    Workload work;
    Blocking blocking;
    uint64_t absent_from_results;
    uint64_t absent_from_files[INVOCATION_MAX_ARGUMENTS]; /* as for box_project */
    Box block;
    double blocks_done, block_count;
    Piece inputs[INVOCATION_MAX_ARGUMENTS];
    Piece outputs[MAX_OUTPUTS];
    DLTensor output_tensors[MAX_OUTPUTS];
    State states[STATE_COUNT];
    Buffer state_memory[STATE_COUNT];
} Stream;

/* As buffer_reserve, but it reports a failure. */
bool blocks_reserve(Buffer *buffer, DLDeviceType device, size_t bytes);

/* Moves to the next block on `axes`, in the order of the input's bytes. After the last, goes back
 * to the first and returns false. */
bool blocks_advance(Stream *stream, uint64_t axes);

/* How many there are on `axes`. */
double blocks_count(const Stream *stream, uint64_t axes);

/* Makes `tensor` the piece's array, or on a GPU its twin there. */
bool blocks_put_on_device(const Stream *stream, Piece *piece, bool with_values, DLTensor *tensor);

/* Makes the call's tensors the current block of each file. */
bool blocks_load_inputs(Stream *stream);

/* Call after using the inputs. It confirms that they were whole, and counts a block as done. */
bool blocks_done_with_inputs(Stream *stream);

/* Gives the call room for that box of each output. */
bool blocks_provide_outputs(Stream *stream, const Box *box);

/* Brings what the call wrote to the arrays of `stream->outputs`. */
bool blocks_fetch_outputs(Stream *stream);

/* Writes those arrays, which hold the box. */
bool blocks_store_outputs(Stream *stream, const Box *box);

/* Merges the call's inputs into the state TOTAL, which starts anew if `is_first`. */
bool blocks_add_to_total(Stream *stream, ChunkPlace place, bool is_first);

void blocks_release(Stream *stream);

#endif
