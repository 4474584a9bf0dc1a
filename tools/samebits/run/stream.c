#include "stream.h"

#include "../progress.h"
#include "../report.h"
#include "../row.h"
#include "blocks.h"

/* A function here that returns false has reported why. */

/* ---- Choosing the blocks ---- */

/* 0 for an op without states. Empty slices need no cutting. */
static size_t state_bytes_per_slice(const FileCall *file_call, const Workload *work) {
    State state;
    if (!row_has_states(file_call->call->row) || work->reduced == 0 || work->whole->bytes == 0 ||
        invocation_partial_query(file_call->call, &state) != SAMEBITS_OK)
        return 0;
    return (size_t)state.needs.shape[state.needs.rank - 1] * sizeof(int64_t);
}

/* The axes of the whole that a file does not have, apart from leading ones. Under the shape rule
 * "reduce" with one axis, an input of rank 1 lies along that axis. */
static uint64_t absent_from_file(const FileCall *file_call, int32_t position, uint64_t reduced) {
    const bool lies_along_axis = position < file_call->call->row->input_count &&
                                 file_call->files[position].array.rank == 1 &&
                                 __builtin_popcountll(reduced) == 1;
    return lies_along_axis ? ~reduced : 0;
}

/* The shape of the inputs of an op with slices, once they are broadcast. It has the type and order
 * of the largest, so that blocks follow the bytes of that file. */
static Array broadcast_inputs(const Stream *stream) {
    const FileCall *file_call = stream->file_call;
    const int32_t rank = invocation_rank(file_call->call);
    Array whole = {.rank = rank};
    for (int32_t axis = 0; axis < rank; axis++)
        whole.shape[axis] = 1;
    const Array *largest = &file_call->files[0].array;
    for (int32_t i = 0; i < file_call->call->row->input_count; i++) {
        const Array *input = &file_call->files[i].array;
        for (int32_t axis = rank - 1, own = input->rank - 1; own >= 0; axis--) {
            if (stream->absent_from_files[i] >> axis & 1)
                continue;
            if (input->shape[own] != 1)
                whole.shape[axis] = input->shape[own];
            own--;
        }
        if (input->bytes > largest->bytes)
            largest = input;
    }
    whole.dtype = largest->dtype;
    (void)array_lay_out(&whole, array_is_fortran(largest)); /* the query has limited its size */
    return whole;
}

/* These two set `whole`, `absent_from_files` and the reduced axes. */
static void describe_broadcast(Stream *stream) {
    const FileCall *file_call = stream->file_call;
    const Invocation *call = file_call->call;
    stream->work.reduced = invocation_reduced_axes(call, invocation_rank(call));
    for (int32_t i = 0; i < INVOCATION_MAX_ARGUMENTS; i++)
        stream->absent_from_files[i] = absent_from_file(file_call, i, stream->work.reduced);
    stream->whole =
        row_is_elementwise(call->row) ? file_call->outputs.array : broadcast_inputs(stream);
}

/* The whole of a product has the result's axes, with the inner one between the rows and the
 * columns. So each file has some of its axes, in the same order. */
static void describe_product(Stream *stream) {
    const Array *x1 = &stream->file_call->files[0].array, *x2 = &stream->file_call->files[1].array;
    Array *whole = &stream->whole;
    *whole = stream->file_call->outputs.array;
    const int32_t inner_axis = whole->rank++ - (x2->rank > 1);
    whole->shape[whole->rank - 1] = whole->shape[inner_axis];
    whole->shape[inner_axis] = x1->shape[x1->rank - 1];
    (void)array_lay_out(whole, false); /* the query has limited its size */
    const uint64_t inner = stream->work.reduced = UINT64_C(1) << inner_axis;
    for (int32_t i = 0; i < INVOCATION_MAX_ARGUMENTS; i++)
        stream->absent_from_files[i] = inner;
    stream->absent_from_files[0] = x2->rank > 1 ? inner << 1 : 0;
    stream->absent_from_files[1] = x1->rank > 1 ? inner >> 1 : 0;
}

static void cut_into_blocks(Stream *stream, size_t memory) {
    const FileCall *file_call = stream->file_call;
    const Array *result = &file_call->outputs.array;
    Workload *work = &stream->work;
    (row_multiplies(file_call->call->row) ? describe_product : describe_broadcast)(stream);
    work->whole = &stream->whole;
    work->state_bytes = state_bytes_per_slice(file_call, work);
    work->memory = memory;
    work->maps_long_runs = file_call->device == kDLCPU;
    const uint64_t absent = result->rank == work->whole->rank ? 0 : work->reduced;
    stream->absent_from_results = absent;
    for (int32_t i = 0; i < INVOCATION_MAX_ARGUMENTS; i++)
        if (file_call->files[i].path)
            work->files[work->file_count++] =
                (Traffic){&file_call->files[i].array, stream->absent_from_files[i], false};
    for (int32_t i = 0; i < file_call->outputs.count; i++) {
        work->files[work->file_count++] = (Traffic){result, absent, true};
        if (file_call->old_values[i].path)
            work->files[work->file_count++] =
                (Traffic){&file_call->old_values[i].array, absent, true};
    }
    stream->blocking = choose_blocking(work);
    stream->block = stream->blocking.block;
}

/* ---- Computing ---- */

static bool compute_in_chunks(Stream *stream) {
    const int64_t *shape = stream->whole.shape;
    bool is_first = true;
    do {
        const Box *block = &stream->block;
        const ChunkPlace place = {
            chunk_offset(block->start, shape, block->rank, stream->work.reduced), shape};
        if (!blocks_load_inputs(stream) || !blocks_add_to_total(stream, place, is_first) ||
            !blocks_done_with_inputs(stream))
            return false;
        is_first = false;
    } while (blocks_advance(stream, stream->work.reduced));
    return library_did(invocation_finish(stream->file_call->call, NULL, &stream->states[TOTAL]));
}

static bool compute_at_once(Stream *stream) {
    return blocks_load_inputs(stream) &&
           library_did(invocation_call(stream->file_call->call, NULL)) &&
           blocks_done_with_inputs(stream);
}

/* All the blocks that lead to one box of the outputs. */
static bool compute_slices(Stream *stream) {
    const Outputs *outputs = &stream->file_call->outputs;
    const Box box = box_project(&stream->block, stream->absent_from_results, &outputs->array);
    if (!outputs_need(outputs, &box)) {
        stream->blocks_done += blocks_count(stream, stream->work.reduced);
        return true;
    }
    return blocks_provide_outputs(stream, &box) &&
           (stream->blocking.cuts_slices ? compute_in_chunks : compute_at_once)(stream) &&
           blocks_fetch_outputs(stream) && blocks_store_outputs(stream, &box);
}

bool stream_files(FileCall *file_call, size_t memory) {
    if (file_call->outputs.array.bytes == 0)
        return true;
    Stream stream = {.file_call = file_call};
    cut_into_blocks(&stream, memory);
    stream.block_count = blocks_count(&stream, UINT64_MAX);
    progress_begin(file_call->call->row->name);
    bool succeeded = compute_slices(&stream);
    while (succeeded && blocks_advance(&stream, ~stream.work.reduced))
        succeeded = compute_slices(&stream);
    progress_erase();
    blocks_release(&stream);
    return succeeded;
}
