#include "blocks.h"

#include "../gpu.h"
#include "../progress.h"
#include "../report.h"

bool blocks_reserve(Buffer *buffer, DLDeviceType device, size_t bytes) {
    if (buffer_reserve(buffer, device, bytes))
        return true;
    report_error("cannot allocate %zu bytes for a block (see --memory): %s", bytes,
                 device == kDLCPU ? "too little memory" : gpu_error());
    return false;
}

bool blocks_advance(Stream *stream, uint64_t axes) {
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

double blocks_count(const Stream *stream, uint64_t axes) {
    double count = 1;
    for (int32_t axis = 0; axis < stream->block.rank; axis++) {
        const int64_t step = stream->blocking.block.extents[axis];
        const int64_t steps = step ? (stream->work.whole->shape[axis] - 1) / step + 1 : 1;
        if (axes >> axis & 1)
            count *= (double)steps;
    }
    return count;
}

bool blocks_put_on_device(const Stream *stream, Piece *piece, bool with_values, DLTensor *tensor) {
    *tensor = array_tensor(&piece->array);
    if (stream->file_call->device == kDLCPU)
        return true;
    if (!blocks_reserve(&piece->on_gpu, kDLCUDA, piece->array.bytes))
        return false;
    tensor->device = (DLDevice){kDLCUDA, 0};
    tensor->data = piece->on_gpu.memory;
    return !with_values || gpu_did(gpu_upload(tensor->data, piece->array.data, piece->array.bytes));
}

bool blocks_load_inputs(Stream *stream) {
    FileCall *file_call = stream->file_call;
    const bool is_oversized = stream->blocking.is_oversized && file_call->device == kDLCPU;
    for (int32_t i = 0; i < INVOCATION_MAX_ARGUMENTS; i++) {
        if (!file_call->files[i].path)
            continue;
        const Box part =
            box_project(&stream->block, stream->absent_from_files[i], &file_call->files[i].array);
        const Runs runs = box_runs(&part, &file_call->files[i].array);
        const bool may_scatter =
            is_oversized || (stream->work.maps_long_runs && npy_runs_are_long(runs));
        if (!npy_read(&file_call->files[i], &part, may_scatter, &stream->inputs[i].array) ||
            !blocks_put_on_device(stream, &stream->inputs[i], true, &file_call->tensors[i]))
            return false;
    }
    return true;
}

bool blocks_done_with_inputs(Stream *stream) {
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

bool blocks_provide_outputs(Stream *stream, const Box *box) {
    FileCall *file_call = stream->file_call;
    for (int32_t i = 0; i < file_call->outputs.count; i++) {
        Piece *output = &stream->outputs[i];
        output->array = box_array(box, &file_call->outputs.array);
        if (!blocks_reserve(&output->on_host, kDLCPU, output->array.bytes))
            return false;
        output->array.data = output->on_host.memory;
        const bool accumulates = file_call->old_values[i].path != NULL;
        if ((accumulates && !read_old_values(&file_call->old_values[i], box, output->array.data)) ||
            !blocks_put_on_device(stream, output, accumulates, &stream->output_tensors[i]))
            return false;
        invocation_set_output(file_call->call, i, &stream->output_tensors[i]);
    }
    return true;
}

bool blocks_fetch_outputs(Stream *stream) {
    const FileCall *file_call = stream->file_call;
    for (int32_t i = 0; i < file_call->outputs.count && file_call->device == kDLCUDA; i++) {
        const Piece *output = &stream->outputs[i];
        if (!gpu_did(gpu_download(output->array.data, output->on_gpu.memory, output->array.bytes)))
            return false;
    }
    return true;
}

bool blocks_store_outputs(Stream *stream, const Box *box) {
    Outputs *outputs = &stream->file_call->outputs;
    for (int32_t i = 0; i < outputs->count; i++)
        if (!outputs_put(outputs, i, box, stream->outputs[i].array.data))
            return false;
    return true;
}

bool blocks_add_to_total(Stream *stream, ChunkPlace place, bool is_first) {
    const Invocation *call = stream->file_call->call;
    const int which = is_first ? TOTAL : LATEST;
    State *state = &stream->states[which], *total = &stream->states[TOTAL];
    if (!library_did(invocation_partial_query(call, state)) ||
        !blocks_reserve(&stream->state_memory[which], stream->file_call->device, state->bytes))
        return false;
    state->tensor.data = stream->state_memory[which].memory;
    return library_did(invocation_partial(call, NULL, place, state)) &&
           (is_first || library_did(invocation_merge(call, NULL, total, state, total)));
}

void blocks_release(Stream *stream) {
    for (int i = 0; i < INVOCATION_MAX_ARGUMENTS; i++)
        (void)buffer_release(&stream->inputs[i].on_gpu);
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        (void)buffer_release(&stream->outputs[i].on_host);
        (void)buffer_release(&stream->outputs[i].on_gpu);
    }
    for (int i = 0; i < STATE_COUNT; i++)
        (void)buffer_release(&stream->state_memory[i]);
}
