#include "slicing.h"

#include "../../progress.h"
#include "job.h"

static void describe_job(Job *job) {
    FileCall *file_call = job->stream.file_call;
    const Invocation *call = file_call->call;
    const Array *input = &file_call->files[0].array;
    SamebitsSlicing *slicing = job->slicing = &file_call->slicing;
    job->axis = (int32_t)(slicing->axis < 0 ? slicing->axis + input->rank : slicing->axis);
    job->length = input->shape[job->axis];
    if (slicing->kind == SAMEBITS_ROLLING && slicing->window >= job->length) {
        slicing->kind = SAMEBITS_RUNNING; /* the same slices, and no block must hold a window */
        slicing->window = 0;
    }
    job->asked = *slicing;
    job->labels_position = invocation_axis_position(call);
    const int32_t where = invocation_find_option(call, "where", SAMEBITS_OPTION_MASK);
    job->mask_position = where >= 0 && file_call->files[where].path ? where : -1;
    job->gives_indices = invocation_find_option(call, "last", SAMEBITS_OPTION_FLAG) >= 0;
    job->stream.whole = *input;
    job->stream.absent_from_files[job->labels_position] = ~(UINT64_C(1) << job->axis);
}

static bool write_tile(Job *job) {
    const Outputs *outputs = &job->stream.file_call->outputs;
    const Box results = box_of_range(job, (Range){0, outputs->array.shape[job->axis]});
    if (!outputs_need(outputs, &results))
        return true;
    if (job->asked.kind == SAMEBITS_GROUPED)
        return write_groups(job);
    return job->asked.kind == SAMEBITS_RUNNING ? write_running(job) : write_windows(job);
}

bool stream_slicing(FileCall *file_call, size_t memory) {
    if (file_call->outputs.array.bytes == 0)
        return true;
    Job job = {.stream.file_call = file_call};
    describe_job(&job);
    if (!plan_blocks(&job, memory))
        return false;
    Stream *stream = &job.stream;
    const uint64_t across = ~(UINT64_C(1) << job.axis);
    const double blocks_in_tile = stream->block_count / blocks_count(stream, across);
    progress_begin(file_call->call->row->name);
    bool succeeded;
    double tiles_done = 0;
    do {
        stream->blocks_done = tiles_done++ * blocks_in_tile; /* some may have been skipped */
        succeeded = write_tile(&job);
    } while (succeeded && blocks_advance(stream, across));
    progress_erase();
    blocks_release(stream);
    (void)buffer_release(&job.counts);
    return succeeded;
}
