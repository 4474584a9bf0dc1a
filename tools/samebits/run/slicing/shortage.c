#include "shortage.h"

#include "labels.h"
#include "strip.h"

/* How many numbers a slice needs. */
static int64_t least_count(const Job *job) {
    const FileCall *file_call = job->stream.file_call;
    const Invocation *call = file_call->call;
    const int32_t initial = invocation_find_option(call, "initial", SAMEBITS_OPTION_NUMBER);
    const bool may_be_empty = job->asked.kind == SAMEBITS_GROUPED || job->mask_position >= 0;
    const bool needs_one = may_be_empty && strcmp(call->row->empty, "error") == 0 &&
                           !job->gives_indices &&
                           (initial < 0 || call->arguments[initial].type == SAMEBITS_VALUE_NONE);
    return larger(job->asked.min_count, needs_one);
}

bool shortage_begin(Job *job, int64_t slices) {
    if (least_count(job) == 0)
        return true;
    const size_t bytes = (size_t)(slices * lines_in_tile(job)) * sizeof(int64_t);
    if (!blocks_reserve(&job->counts, kDLCPU, bytes))
        return false;
    memset(job->counts.memory, 0, bytes);
    return true;
}

State *shortage_allow_empty(Job *job) {
    State *total = &job->stream.states[TOTAL];
    total->state.masked = false;
    return total;
}

/* A strip of the loaded block. */
typedef struct Inputs {
    Encoding type;
    Strip values, mask;
} Inputs;

static Inputs inputs_from(const Job *job, int64_t first_line) {
    Inputs inputs = {.values = strip_of(job, &job->stream.inputs[0].array, first_line),
                     .mask = strip_of(job, loaded_mask(job), first_line)};
    (void)encoding_init(&inputs.type, job->stream.whole.dtype); /* the file's reader knew it */
    return inputs;
}

static bool has_number(const Inputs *inputs, int line, int64_t position) {
    const uint64_t bits =
        encoding_load(&inputs->type, strip_element(&inputs->values, line, position));
    return *strip_element(&inputs->mask, line, position) && !encoding_is_nan(&inputs->type, bits);
}

/* The same strip of each fetched output. */
typedef struct Results {
    Encoding type;
    int32_t count;
    Strip strips[MAX_OUTPUTS];
} Results;

static Results results_from(const Job *job, int64_t first_line) {
    const Outputs *outputs = &job->stream.file_call->outputs;
    Results results = {.count = outputs->count};
    (void)encoding_init(&results.type, outputs->array.dtype);
    for (int32_t i = 0; i < results.count; i++)
        results.strips[i] = strip_of(job, &job->stream.outputs[i].array, first_line);
    return results;
}

static void blank(const Results *results, int line, int64_t position) {
    for (int32_t i = 0; i < results->count; i++)
        encoding_store(&results->type, strip_element(&results->strips[i], line, position),
                       results->type.nan);
}

/* A running count never falls, so a line is read only until it has enough. */
void shortage_blank_running(Job *job) {
    const int64_t least = least_count(job), lines = lines_in_tile(job);
    const int64_t span = job->stream.block.extents[job->axis];
    for (int64_t first = 0; least > 0 && first < lines; first += STRIP_LINES) {
        const Inputs inputs = inputs_from(job, first);
        const Results results = results_from(job, first);
        int64_t *counts = (int64_t *)job->counts.memory + first;
        bool is_short = true;
        for (int64_t i = 0; is_short && i < span; i++) {
            const int64_t position = job->asked.reverse ? span - 1 - i : i;
            is_short = false;
            for (int line = 0; line < inputs.values.count; line++) {
                counts[line] += has_number(&inputs, line, position);
                if (counts[line] >= least)
                    continue;
                blank(&results, line, position);
                is_short = true;
            }
        }
    }
}

void shortage_count_groups(Job *job) {
    if (least_count(job) == 0)
        return;
    const Array *vector = &job->stream.inputs[job->labels_position].array;
    const Labels labels = labels_in(vector);
    const int64_t lines = lines_in_tile(job);
    for (int64_t first = 0; first < lines; first += STRIP_LINES) {
        const Inputs inputs = inputs_from(job, first);
        int64_t *counts = (int64_t *)job->counts.memory + first;
        for (int64_t position = 0; position < vector->shape[0]; position++) {
            const int64_t group = labels_group_at(&labels, position, job->slicing->count);
            for (int line = 0; group >= 0 && line < inputs.values.count; line++)
                counts[group * lines + line] += has_number(&inputs, line, position);
        }
    }
}

void shortage_blank_groups(Job *job) {
    const int64_t least = least_count(job), lines = lines_in_tile(job);
    for (int64_t first = 0; least > 0 && first < lines; first += STRIP_LINES) {
        const Results results = results_from(job, first);
        const int64_t *counts = (const int64_t *)job->counts.memory + first;
        for (int64_t group = 0; group < job->slicing->count; group++)
            for (int line = 0; line < results.strips[0].count; line++)
                if (counts[group * lines + line] < least)
                    blank(&results, line, group);
    }
}
