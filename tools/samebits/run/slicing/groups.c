/* Groups, a bucket at a time. A bucket is neighbouring groups whose states fit in memory together.
 * If one has them all, its positions are the files' own. Otherwise a spill sorts the positions by
 * bucket first, so the files are read only once however many buckets there are. */
#include "../../progress.h"
#include "../../report.h"
#include "shortage.h"
#include "spill.h"

/* `spill` is NULL for the files themselves. */
static bool load(Job *job, Spill *spill, Range positions) {
    return spill ? spill_load(spill, positions) : load_positions(job, positions);
}

static bool done_with(Job *job, const Spill *spill, Range positions) {
    Stream *stream = &job->stream;
    if (!spill)
        return blocks_done_with_inputs(stream);
    stream->blocks_done += (double)positions.count / (double)job->span;
    if (positions.count > 0)
        progress_update(stream->blocks_done / stream->block_count);
    return true;
}

static bool reduce_at_once(Job *job, Spill *spill, Range positions) {
    job->slicing->offset = positions.start;
    job->slicing->min_count = job->asked.min_count;
    return load(job, spill, positions) &&
           library_did(invocation_call(job->stream.file_call->call, NULL)) &&
           done_with(job, spill, positions) && blocks_fetch_outputs(&job->stream);
}

static bool reduce_in_chunks(Job *job, Spill *spill, Range positions) {
    Stream *stream = &job->stream;
    job->slicing->offset = job->slicing->min_count = 0;
    if (!shortage_begin(job, job->slicing->count))
        return false;
    for (int64_t done = 0; done < positions.count; done += job->span) {
        const Range chunk = {positions.start + done, smaller(job->span, positions.count - done)};
        if (!load(job, spill, chunk) ||
            !blocks_add_to_total(stream, (ChunkPlace){chunk.start, NULL}, done == 0))
            return false;
        shortage_count_groups(job);
        if (!done_with(job, spill, chunk))
            return false;
    }
    if (!library_did(invocation_finish(stream->file_call->call, NULL, shortage_allow_empty(job))) ||
        !blocks_fetch_outputs(stream))
        return false;
    shortage_blank_groups(job);
    return true;
}

static bool write_bucket(Job *job, Spill *spill, Range groups, Range positions) {
    Stream *stream = &job->stream;
    const Box box = box_of_range(job, groups);
    if (!outputs_need(&stream->file_call->outputs, &box))
        return true;
    job->slicing->count = groups.count;
    return blocks_provide_outputs(stream, &box) &&
           (positions.count <= job->span ? reduce_at_once : reduce_in_chunks)(job, spill,
                                                                              positions) &&
           (!spill || !job->gives_indices || spill_restore_indices(spill, positions)) &&
           blocks_store_outputs(stream, &box);
}

bool write_groups(Job *job) {
    const int64_t count = job->asked.count, size = INT64_C(1) << job->bucket_bits;
    if (count <= size)
        return write_bucket(job, NULL, (Range){0, count}, (Range){0, job->length});
    Spill spill;
    bool succeeded = spill_open(&spill, job);
    for (int64_t bucket = 0; succeeded && bucket < spill.bucket_count; bucket++) {
        const Range groups = {bucket * size, smaller(size, count - bucket * size)};
        succeeded = write_bucket(job, &spill, groups, spill_records_of(&spill, bucket));
    }
    spill_close(&spill);
    return succeeded;
}
