#include "spill.h"

#include "../../dtype.h"
#include "../../report.h"
#include "labels.h"
#include "strip.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int64_t round_up(int64_t bytes, int64_t unit) { return (bytes + unit - 1) / unit * unit; }

static RecordLayout lay_out_record(const Job *job) {
    const int64_t lines = lines_in_tile(job), size = (int64_t)dtype_size(job->stream.whole.dtype);
    const int64_t label_size = sizeof(int32_t);
    RecordLayout layout = {.values = job->gives_indices ? sizeof(int64_t) : 0};
    layout.label = round_up(layout.values + lines * size, label_size);
    layout.mask = layout.label + label_size;
    layout.bytes =
        round_up(layout.mask + (job->mask_position < 0 ? 0 : lines), larger(size, label_size));
    return layout;
}

static bool give_up(const Spill *spill, const char *verb, int error) {
    report_error("cannot %s %s: %s", verb, spill->name, strerror(error));
    return false;
}

static bool reserve_records(Spill *spill, int64_t count) {
    Piece *records = &spill->records;
    records->array =
        (Array){.dtype = {kDLUInt, 8, 1}, .rank = 1, .shape = {count * spill->layout.bytes}};
    (void)array_lay_out(&records->array, false); /* they are no more than a block's */
    if (!blocks_reserve(&records->on_host, kDLCPU, records->array.bytes))
        return false;
    records->array.data = records->on_host.memory;
    return true;
}

/* ---- Writing ---- */

static Range block_from(const Job *job, int64_t start) {
    return (Range){start, smaller(job->span, job->length - start)};
}

/* Sets `firsts`, from a pass over the labels alone. */
static bool measure_buckets(Spill *spill) {
    const Job *job = spill->job;
    NpyFile *file = &job->stream.file_call->files[job->labels_position];
    for (int64_t start = 0; start < job->length; start += job->span) {
        const Box box = {.rank = 1, .start = {start}, .extents = {block_from(job, start).count}};
        Array block;
        if (!npy_read(file, &box, false, &block))
            return false;
        const Labels labels = labels_in(&block);
        for (int64_t i = 0; i < box.extents[0]; i++) {
            const int64_t group = labels_group_at(&labels, i, job->asked.count);
            if (group >= 0)
                spill->firsts[(group >> job->bucket_bits) + 1]++;
        }
        if (!npy_confirm(file))
            return false;
    }
    for (int64_t bucket = 0; bucket < spill->bucket_count; bucket++)
        spill->firsts[bucket + 1] += spill->firsts[bucket];
    return true;
}

/* A disk that is too small is refused here, and not once it is full. */
static bool create_file(Spill *spill) {
    const char *folder = temporary_folder();
    (void)snprintf(spill->name, sizeof spill->name,
                   "a temporary file in %s (TMPDIR), for more groups than --memory holds", folder);
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/.samebits-XXXXXX", folder) >= PATH_MAX)
        return give_up(spill, "write", ENAMETOOLONG);
    spill->file.descriptor = mkostemp(path, O_CLOEXEC);
    if (spill->file.descriptor < 0 || unlink(path) != 0)
        return give_up(spill, "write", errno);
    const off_t bytes = spill->firsts[spill->bucket_count] * spill->layout.bytes;
    const int error = bytes ? posix_fallocate(spill->file.descriptor, 0, bytes) : 0;
    return !error || give_up(spill, "write", error);
}

/* A counting sort of the loaded block. It sets `places`, and each record's label and position.
 * `ends` gets the end of each bucket's records. */
static void place_records(Spill *spill, Range positions, int64_t *ends) {
    const Job *job = spill->job;
    const Labels labels = labels_in(&job->stream.inputs[job->labels_position].array);
    int64_t *places = (int64_t *)spill->places.memory;
    memset(ends, 0, (size_t)spill->bucket_count * sizeof *ends);
    for (int64_t i = 0; i < positions.count; i++) {
        places[i] = labels_group_at(&labels, i, job->asked.count);
        if (places[i] >= 0)
            ends[places[i] >> job->bucket_bits]++;
    }
    for (int64_t bucket = 0, taken = 0; bucket < spill->bucket_count; bucket++) {
        const int64_t size = ends[bucket];
        ends[bucket] = taken;
        taken += size;
    }
    for (int64_t i = 0; i < positions.count; i++) {
        if (places[i] < 0)
            continue;
        const int32_t label = (int32_t)(places[i] & ((INT64_C(1) << job->bucket_bits) - 1));
        const int64_t position = positions.start + i;
        places[i] = ends[places[i] >> job->bucket_bits]++;
        unsigned char *record = spill->records.on_host.memory + places[i] * spill->layout.bytes;
        memcpy(record + spill->layout.label, &label, sizeof label);
        if (job->gives_indices)
            memcpy(record, &position, sizeof position);
    }
}

/* Copies the loaded block of one array to the field at byte `field` of each record. */
static void fill_field(const Spill *spill, const Array *array, int64_t field, int64_t count) {
    const int64_t *places = (const int64_t *)spill->places.memory;
    const int64_t lines = lines_in_tile(spill->job), record_bytes = spill->layout.bytes;
    Encoding type;
    (void)encoding_init(&type, array->dtype); /* the file's reader knew it */
    for (int64_t first = 0; first < lines; first += STRIP_LINES) {
        const Strip strip = strip_of(spill->job, array, first);
        unsigned char *start = spill->records.on_host.memory + field + (size_t)first * type.size;
        for (int64_t i = 0; i < count; i++)
            for (int line = 0; places[i] >= 0 && line < strip.count; line++)
                encoding_store(&type, start + places[i] * record_bytes + (size_t)line * type.size,
                               encoding_load(&type, strip_element(&strip, line, i)));
    }
}

/* `written` is each bucket's count of records in the file so far. */
static bool write_block(Spill *spill, Range positions, int64_t *ends, int64_t *written) {
    Job *job = spill->job;
    const int64_t bytes = spill->layout.bytes;
    if (!load_positions(job, positions))
        return false;
    place_records(spill, positions, ends);
    fill_field(spill, &job->stream.inputs[0].array, spill->layout.values, positions.count);
    if (loaded_mask(job))
        fill_field(spill, loaded_mask(job), spill->layout.mask, positions.count);
    for (int64_t bucket = 0, start = 0; bucket < spill->bucket_count; start = ends[bucket++]) {
        const int64_t count = ends[bucket] - start, place = spill->firsts[bucket] + written[bucket];
        if (!replacement_write(&spill->file, (size_t)(place * bytes),
                               spill->records.on_host.memory + start * bytes,
                               (size_t)(count * bytes)))
            return false;
        written[bucket] += count;
    }
    return blocks_done_with_inputs(&job->stream);
}

bool spill_open(Spill *spill, Job *job) {
    const int64_t buckets = count_buckets(job->asked.count, job->bucket_bits);
    *spill = (Spill){.job = job,
                     .file = {.path = spill->name, .descriptor = -1},
                     .layout = lay_out_record(job),
                     .bucket_count = buckets};
    const size_t table_bytes = (size_t)buckets * SPILL_BUCKET_BYTES + sizeof(int64_t);
    if (!blocks_reserve(&spill->tables, kDLCPU, table_bytes) ||
        !blocks_reserve(&spill->places, kDLCPU, (size_t)job->span * sizeof(int64_t)) ||
        !reserve_records(spill, job->span))
        return false;
    memset(spill->records.array.data, 0, spill->records.array.bytes); /* for the padding */
    spill->firsts = memset(spill->tables.memory, 0, table_bytes);
    int64_t *ends = spill->firsts + buckets + 1, *written = ends + buckets;
    if (!measure_buckets(spill) || !create_file(spill))
        return false;
    for (int64_t start = 0; start < job->length; start += job->span)
        if (!write_block(spill, block_from(job, start), ends, written))
            return false;
    return true;
}

void spill_close(Spill *spill) {
    if (spill->file.descriptor >= 0)
        close(spill->file.descriptor);
    (void)buffer_release(&spill->tables);
    (void)buffer_release(&spill->places);
    (void)buffer_release(&spill->records.on_host);
    (void)buffer_release(&spill->records.on_gpu);
}

/* ---- Reading ---- */

Range spill_records_of(const Spill *spill, int64_t bucket) {
    return (Range){spill->firsts[bucket], spill->firsts[bucket + 1] - spill->firsts[bucket]};
}

static bool read_records(Spill *spill, Range records) {
    if (!reserve_records(spill, records.count))
        return false;
    spill->loaded = records;
    const int error =
        file_read(spill->file.descriptor, spill->records.array.data,
                  (size_t)(records.start * spill->layout.bytes), spill->records.array.bytes);
    return !error || give_up(spill, "read", error == EOF ? EIO : error);
}

/* A field that has an element for each line, without its data. */
static Array tile_field(const Spill *spill, DLDataType dtype) {
    const Job *job = spill->job;
    const Box position = box_of_range(job, (Range){0, 1});
    Array array = box_array(&position, &(Array){.dtype = dtype});
    array.shape[job->axis] = spill->loaded.count;
    array.strides[job->axis] = spill->layout.bytes / (int64_t)dtype_size(dtype);
    return array;
}

/* Makes the field at byte `field` the call's argument at `position`. */
static void show_field(Spill *spill, const DLTensor *records, int32_t position, int64_t field,
                       Array array) {
    Stream *stream = &spill->job->stream;
    const int64_t skipped = spill->loaded.count ? field : 0;
    array.data = spill->records.on_host.memory + skipped;
    stream->inputs[position].array = array;
    DLTensor *tensor = &stream->file_call->tensors[position];
    *tensor = array_tensor(&stream->inputs[position].array);
    tensor->device = records->device;
    tensor->data = (unsigned char *)records->data + skipped;
}

bool spill_load(Spill *spill, Range records) {
    const Job *job = spill->job;
    const RecordLayout *layout = &spill->layout;
    DLTensor bytes;
    if (!read_records(spill, records) ||
        !blocks_put_on_device(&job->stream, &spill->records, true, &bytes))
        return false;
    show_field(spill, &bytes, 0, layout->values, tile_field(spill, job->stream.whole.dtype));
    show_field(spill, &bytes, job->labels_position, layout->label,
               (Array){.dtype = {kDLInt, 32, 1},
                       .rank = 1,
                       .shape = {records.count},
                       .strides = {layout->bytes / (int64_t)sizeof(int32_t)}});
    if (job->mask_position >= 0)
        show_field(spill, &bytes, job->mask_position, layout->mask,
                   tile_field(spill, (DLDataType){kDLBool, 8, 1}));
    return true;
}

/* This goes through the blocks from the last, which is still loaded. Meanwhile a result that has
 * become position p is kept as -2 - p, so that it is not taken for the number of a record. */
bool spill_restore_indices(Spill *spill, Range records) {
    const Array *results = &spill->job->stream.outputs[0].array;
    int64_t *indices = results->data;
    const size_t count = results->bytes / sizeof *indices;
    for (const int64_t span = spill->job->span;;) {
        const Range loaded = spill->loaded;
        for (size_t i = 0; i < count; i++) {
            const int64_t record = indices[i] - loaded.start;
            if (record < 0 || record >= loaded.count)
                continue;
            memcpy(&indices[i], spill->records.on_host.memory + record * spill->layout.bytes,
                   sizeof *indices);
            indices[i] = -2 - indices[i];
        }
        if (loaded.start == records.start)
            break;
        if (!read_records(spill, (Range){loaded.start - span, span}))
            return false;
    }
    for (size_t i = 0; i < count; i++)
        indices[i] = -2 - indices[i]; /* which leaves -1 as it is */
    return true;
}
