#include "outputs.h"

#include "../npy_format.h"
#include "../report.h"

#include <assert.h>
#include <string.h>
#include <strings.h>

static bool are_printed(const Outputs *outputs) { return outputs->replacement.count == 0; }

static void warn_of_other_format(const char *path) {
    static const char *const endings[] = {".csv",     ".tsv",         ".txt", ".json", ".xlsx",
                                          ".npz",     ".mat",         ".h5",  ".hdf5", ".pt",
                                          ".parquet", ".safetensors", ".gz"};
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < sizeof endings / sizeof *endings; i++)
        if (strcasecmp(ending, endings[i]) == 0)
            report_error("%s: warning: -o writes the .npy format, not %s; numpy.load reads it",
                         path, ending);
}

bool outputs_open(Outputs *outputs, const Array *array, int32_t count, const char *const *paths) {
    assert(count <= MAX_OUTPUTS);
    char header[NPY_HEADER_SIZE];
    outputs->array = *array;
    outputs->count = count;
    outputs->header_bytes = npy_format_header(array, header);
    for (int32_t i = 0; paths && i < count; i++)
        if (!replacement_add(&outputs->replacement, paths[i],
                             outputs->header_bytes + array->bytes) ||
            !replacement_write(&outputs->replacement.files[i], 0, header, outputs->header_bytes))
            return false;
    for (int32_t i = 0; paths && i < count; i++)
        warn_of_other_format(paths[i]);
    return true;
}

bool outputs_need(const Outputs *outputs, const Box *box) {
    return !are_printed(outputs) || preview_shows(&outputs->array, box);
}

bool outputs_put(Outputs *outputs, int32_t index, const Box *box, const void *elements) {
    if (are_printed(outputs)) {
        preview_take(&outputs->previews[index], &outputs->array, box, elements);
        return true;
    }
    const Runs runs = box_runs(box, &outputs->array);
    for (size_t done = 0; done < runs.count * runs.bytes_each; done += runs.bytes_each)
        if (!replacement_write(&outputs->replacement.files[index],
                               outputs->header_bytes + box_offset(box, &outputs->array, done),
                               (const char *)elements + done, runs.bytes_each))
            return false;
    return true;
}

bool outputs_deliver(Outputs *outputs) {
    if (!are_printed(outputs))
        return replacement_commit(&outputs->replacement);
    for (int32_t i = 0; i < outputs->count; i++)
        preview_print(&outputs->previews[i], &outputs->array);
    return true;
}

void outputs_close(Outputs *outputs) { replacement_end(&outputs->replacement); }
