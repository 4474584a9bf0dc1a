#include "stream.h"

#include "../gpu.h"
#include "../progress.h"
#include "../report.h"
#include "../row.h"
#include "blocking.h"

/* The current block of one tensor. */
typedef struct Piece {
    Array array;
    Buffer on_host; /* for an output */
    Buffer on_gpu;
} Piece;

enum { TOTAL, LATEST, STATE_COUNT };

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

/* A function here that returns false has reported why. */

static bool reserve(Buffer *buffer, DLDeviceType device, size_t bytes) {
    if (buffer_reserve(buffer, device, bytes))
        return true;
    report_error("cannot allocate %zu bytes for a block (see --memory): %s", bytes,
                 device == kDLCPU ? "too little memory" : gpu_error());
    return false;
}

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

/* Moves to the next block on `axes`, in the order of the input's bytes. After the last, goes back
 * to the first and returns false. */
static bool advance(Stream *stream, uint64_t axes) {
    Box *block = &stream->block;
    for (int32_t i = 0; i < block->rank; i++) {
        const int32_t axis = array_nth_fastest(stream->work.whole, i);
        if (!(axes >> axis & 1))
            continue;
        const int64_t step = stream->blocking.block.extents[axis];
        const int64_t left =
            stream->work.whole->shape[axis] - block->start[axis] - block->extents[axis];
        block->start[axis] = left > 0 ? block->start[axis] + step : 0;
        block->extents[axis] = left > 0 && left < step ? left : step;
        if (left > 0)
            return true;
    }
    return false;
}

static double count_blocks(const Stream *stream, uint64_t axes) {
    double count = 1;
    for (int32_t axis = 0; axis < stream->block.rank; axis++) {
        const int64_t step = stream->blocking.block.extents[axis];
        const int64_t steps = step ? (stream->work.whole->shape[axis] - 1) / step + 1 : 1;
        if (axes >> axis & 1)
            count *= (double)steps;
    }
    return count;
}

/* ---- Moving one block ---- */

static bool put_on_device(const Stream *stream, Piece *piece, bool with_values, DLTensor *tensor) {
    *tensor = array_tensor(&piece->array);
    if (stream->file_call->device == kDLCPU)
        return true;
    if (!reserve(&piece->on_gpu, kDLCUDA, piece->array.bytes))
        return false;
    tensor->device = (DLDevice){kDLCUDA, 0};
    tensor->data = piece->on_gpu.memory;
    return !with_values || gpu_did(gpu_upload(tensor->data, piece->array.data, piece->array.bytes));
}

static bool load_inputs(Stream *stream) {
    FileCall *file_call = stream->file_call;
    const bool may_scatter = stream->blocking.is_oversized && file_call->device == kDLCPU;
    for (int32_t i = 0; i < INVOCATION_MAX_ARGUMENTS; i++) {
        if (!file_call->files[i].path)
            continue;
        const Box part =
            box_project(&stream->block, stream->absent_from_files[i], &file_call->files[i].array);
        if (!npy_read(&file_call->files[i], &part, may_scatter, &stream->inputs[i].array) ||
            !put_on_device(stream, &stream->inputs[i], true, &file_call->tensors[i]))
            return false;
    }
    return true;
}

static bool done_with_inputs(Stream *stream) {
    for (int32_t i = 0; i < INVOCATION_MAX_ARGUMENTS; i++)
        if (stream->file_call->files[i].path && !npy_confirm(&stream->file_call->files[i]))
            return false;
    progress_update(++stream->blocks_done / stream->block_count);
    return true;
}

static bool read_old_values(NpyFile *file, const Box *box, void *target) {
    Array old;
    if (!npy_read(file, box, false, &old))
        return false;
    array_copy_out(&old, target);
    return npy_confirm(file);
}

static bool provide_outputs(Stream *stream, const Box *box) {
    FileCall *file_call = stream->file_call;
    for (int32_t i = 0; i < file_call->outputs.count; i++) {
        Piece *output = &stream->outputs[i];
        output->array = box_array(box, &file_call->outputs.array);
        if (!reserve(&output->on_host, kDLCPU, output->array.bytes))
            return false;
        output->array.data = output->on_host.memory;
        const bool accumulates = file_call->old_values[i].path != NULL;
        if ((accumulates && !read_old_values(&file_call->old_values[i], box, output->array.data)) ||
            !put_on_device(stream, output, accumulates, &stream->output_tensors[i]))
            return false;
        invocation_set_output(file_call->call, i, &stream->output_tensors[i]);
    }
    return true;
}

static bool store_outputs(Stream *stream, const Box *box) {
    FileCall *file_call = stream->file_call;
    for (int32_t i = 0; i < file_call->outputs.count; i++) {
        const Piece *output = &stream->outputs[i];
        if (file_call->device == kDLCUDA &&
            !gpu_did(gpu_download(output->array.data, output->on_gpu.memory, output->array.bytes)))
            return false;
        if (!outputs_put(&file_call->outputs, i, box, output->array.data))
            return false;
    }
    return true;
}

/* ---- Computing ---- */

static bool make_state(Stream *stream, int which) {
    const Invocation *call = stream->file_call->call;
    State *state = &stream->states[which];
    if (!library_did(invocation_partial_query(call, state)) ||
        !reserve(&stream->state_memory[which], stream->file_call->device, state->bytes))
        return false;
    state->tensor.data = stream->state_memory[which].memory;
    const int64_t *shape = stream->work.whole->shape;
    const ChunkPlace place = {
        chunk_offset(stream->block.start, shape, stream->block.rank, stream->work.reduced), shape};
    return library_did(invocation_partial(call, NULL, place, state));
}

static bool compute_in_chunks(Stream *stream) {
    const Invocation *call = stream->file_call->call;
    State *total = &stream->states[TOTAL], *latest = &stream->states[LATEST];
    if (!load_inputs(stream) || !make_state(stream, TOTAL) || !done_with_inputs(stream))
        return false;
    while (advance(stream, stream->work.reduced))
        if (!load_inputs(stream) || !make_state(stream, LATEST) || !done_with_inputs(stream) ||
            !library_did(invocation_merge(call, NULL, total, latest, total)))
            return false;
    return library_did(invocation_finish(call, NULL, total));
}

static bool compute_at_once(Stream *stream) {
    return load_inputs(stream) && library_did(invocation_call(stream->file_call->call, NULL)) &&
           done_with_inputs(stream);
}

/* All the blocks that lead to one box of the outputs. */
static bool compute_slices(Stream *stream) {
    const Outputs *outputs = &stream->file_call->outputs;
    const Box box = box_project(&stream->block, stream->absent_from_results, &outputs->array);
    if (!outputs_need(outputs, &box)) {
        stream->blocks_done += count_blocks(stream, stream->work.reduced);
        return true;
    }
    return provide_outputs(stream, &box) &&
           (stream->blocking.cuts_slices ? compute_in_chunks : compute_at_once)(stream) &&
           store_outputs(stream, &box);
}

static void release(Stream *stream) {
    for (int i = 0; i < INVOCATION_MAX_ARGUMENTS; i++)
        (void)buffer_release(&stream->inputs[i].on_gpu);
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        (void)buffer_release(&stream->outputs[i].on_host);
        (void)buffer_release(&stream->outputs[i].on_gpu);
    }
    for (int i = 0; i < STATE_COUNT; i++)
        (void)buffer_release(&stream->state_memory[i]);
}

bool stream_files(FileCall *file_call, size_t memory) {
    if (file_call->outputs.array.bytes == 0)
        return true;
    Stream stream = {.file_call = file_call};
    cut_into_blocks(&stream, memory);
    stream.block_count = count_blocks(&stream, UINT64_MAX);
    progress_begin(file_call->call->row->name);
    bool succeeded = compute_slices(&stream);
    while (succeeded && advance(&stream, ~stream.work.reduced))
        succeeded = compute_slices(&stream);
    progress_erase();
    release(&stream);
    return succeeded;
}
