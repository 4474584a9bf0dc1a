#include "labels.h"

#include "../../report.h"
#include "job.h"

#include <inttypes.h>

/* The last block stays in memory until the next read, and a larger one is no quicker. */
enum { MOST_BLOCK_BYTES = 1 << 20 };

Labels labels_in(const Array *vector) {
    Labels labels = {.data = vector->data};
    (void)encoding_init(&labels.type, vector->dtype); /* it knows every integer */
    labels.step = vector->strides[0] * (int64_t)labels.type.size;
    return labels;
}

bool labels_find_count(NpyFile *file, size_t memory, int64_t *count) {
    const int64_t length = file->array.shape[0];
    const size_t bytes = memory < MOST_BLOCK_BYTES ? memory : MOST_BLOCK_BYTES;
    const int64_t span = larger((int64_t)(bytes / sizeof(int64_t)), 1);
    uint64_t highest = 0;
    bool has_group = false;
    for (int64_t start = 0; start < length; start += span) {
        const Box box = {.rank = 1, .start = {start}, .extents = {smaller(span, length - start)}};
        Array block;
        if (!npy_read(file, &box, false, &block))
            return false;
        const Labels labels = labels_in(&block);
        for (int64_t i = 0; i < box.extents[0]; i++) {
            const uint64_t bits = encoding_load(&labels.type, labels.data + i * labels.step);
            if (bits & labels.type.sign)
                continue;
            has_group = true;
            highest = bits > highest ? bits : highest;
        }
        if (!npy_confirm(file))
            return false;
    }
    if (highest >= SAMEBITS_MAX_ELEMENTS) {
        report_error("%s: the highest label is %" PRIu64 "; wanted less than 2^42, or a --count "
                     "that leaves it out",
                     file->path, highest);
        return false;
    }
    *count = has_group ? (int64_t)highest + 1 : 0;
    return true;
}
