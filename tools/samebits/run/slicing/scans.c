/* Running totals and windows. */
#include "../../dtype.h"
#include "../../report.h"
#include "shortage.h"

#include <string.h>

static bool call_and_fetch(Job *job) {
    return library_did(invocation_call(job->stream.file_call->call, NULL)) &&
           blocks_fetch_outputs(&job->stream);
}

/* ---- Running totals: each block starts from the state of those before it ---- */

/* That state is the plain op's, so for this call the axis stands in its own place. */
static bool add_to_start(Job *job, bool is_first) {
    SamebitsValue *axis = &job->stream.file_call->call->arguments[job->labels_position];
    const SamebitsValue slicing = *axis;
    *axis = (SamebitsValue){.type = SAMEBITS_VALUE_INT, .as.integer = job->axis};
    const bool succeeded =
        blocks_add_to_total(&job->stream, (ChunkPlace){job->slicing->offset, NULL}, is_first);
    *axis = slicing;
    return succeeded;
}

/* The block that comes after `done` positions, in the order of the scan. */
static bool continue_running(Job *job, int64_t done) {
    Stream *stream = &job->stream;
    const int64_t count = smaller(job->span, job->length - done);
    const Range positions = {job->asked.reverse ? job->length - done - count : done, count};
    const bool is_cut = count < job->length, is_last = done + count == job->length;
    job->slicing->offset = positions.start;
    job->slicing->start = done ? &shortage_allow_empty(job)->state : NULL;
    job->slicing->min_count = is_cut ? 0 : job->asked.min_count;
    if (!load_positions(job, positions) || !blocks_provide_outputs(stream, &stream->block))
        return false;
    const bool is_needed = outputs_need(&stream->file_call->outputs, &stream->block);
    if (is_needed && !call_and_fetch(job))
        return false;
    if (is_cut)
        shortage_blank_running(job);
    return (is_last || add_to_start(job, done == 0)) && blocks_done_with_inputs(stream) &&
           (!is_needed || blocks_store_outputs(stream, &stream->block));
}

bool write_running(Job *job) {
    if (job->span < job->length && !shortage_begin(job, 1))
        return false;
    for (int64_t done = 0; done < job->length; done += job->span)
        if (!continue_running(job, done))
            return false;
    return true;
}

/* ---- Windows: each block begins with the positions that its first window reaches back to ---- */

/* Leaves in C order only the results from position `dropped` on. */
static void drop_first_results(const Job *job, const Array *results, int64_t dropped) {
    const size_t step = (size_t)results->strides[job->axis] * dtype_size(results->dtype);
    const size_t all = (size_t)results->shape[job->axis] * step, gap = (size_t)dropped * step;
    unsigned char *bytes = results->data;
    for (size_t i = 0; gap > 0 && i < results->bytes / all; i++)
        memmove(bytes + i * (all - gap), bytes + i * all + gap, all - gap);
}

static bool write_some_windows(Job *job, Range positions, Range kept) {
    Stream *stream = &job->stream;
    const Box box = box_of_range(job, kept);
    if (!outputs_need(&stream->file_call->outputs, &box))
        return true;
    job->slicing->offset = positions.start;
    if (!load_positions(job, positions) || !blocks_provide_outputs(stream, &stream->block) ||
        !call_and_fetch(job) || !blocks_done_with_inputs(stream))
        return false;
    for (int32_t i = 0; i < stream->file_call->outputs.count; i++)
        drop_first_results(job, &stream->outputs[i].array, kept.start - positions.start);
    return blocks_store_outputs(stream, &box);
}

bool write_windows(Job *job) {
    for (int64_t done = 0, end; done < job->length; done = end) {
        const int64_t start = larger(done - (job->asked.window - 1), 0);
        end = smaller(start + job->span, job->length);
        if (!write_some_windows(job, (Range){start, end - start}, (Range){done, end - done}))
            return false;
    }
    return true;
}
