#include "runtime/remembered/recent_calls.h"

#include "runtime/arguments/outputs.h"
#include "runtime/call.h"
#include "runtime/error.h"
#include "runtime/remembered/shelf.h"
#include "runtime/remembered/ties.h"

/* A tensor of the call that kernels read or write, and the argument that gives it. */
typedef struct Operand {
    Tensor *tensor;
    int argument;
} Operand;

/* Its parts point at each other, so it never moves. */
typedef struct Entry {
    const Runner *runner;
    JobRun *run_job; /* NULL if the runner has prepared no job */
    int operand_count, first_output;
    Operand operands[MAX_INPUTS + 1 + MAX_OUTPUTS]; /* in the order of the arguments */
    Ties ties;
    Outline outline;
    Call call; /* bound to the outline's arguments */
    JobRoom job;
} Entry;

typedef struct RecentCalls {
    uint32_t digests[RECENT_CALL_COUNT]; /* 0 for an entry that is empty */
    int latest;
    uint32_t random;
    Entry entries[RECENT_CALL_COUNT];
} RecentCalls;

static SamebitsStatus run(Entry *entry) {
    if (entry->run_job)
        return entry->run_job(&entry->call, &entry->job);
    return call_run(&entry->call, entry->runner);
}

/* Makes the checks that depend on addresses, in the order in which binding makes them. */
static SamebitsStatus run_again(Entry *entry, const Request *request) {
    Call *call = &entry->call;
    call->context = *request->context;
    for (int i = 0; i < entry->operand_count; i++) {
        Tensor *tensor = entry->operands[i].tensor;
        const SamebitsValue *value = &request->arguments[entry->operands[i].argument];
        TRY(tensor_read_data(call->name, value_tensor(value), tensor));
        if (i >= entry->first_output)
            TRY(output_check_apart(call, tensor));
    }
    if (entry->run_job)
        ties_follow(&entry->ties);
    return run(entry);
}

/* NULL if binding has read the elements of `source` itself. */
static Tensor *operand_from(Call *call, const DLTensor *source) {
    for (Tensor *input = call->inputs; input < call->inputs + call->input_count; input++)
        if (!input->is_constant && input->source == source)
            return input;
    if (call->options.has_mask && call->mask.source == source)
        return &call->mask;
    for (int i = 0; i < call->op->row->output_count; i++)
        if (call->outputs[i].source == source)
            return &call->outputs[i];
    return NULL;
}

/* Each tensor is an operand, or else its elements belong in the outline. False if they cannot. */
static bool sort_tensors(Entry *entry) {
    Outline *outline = &entry->outline;
    entry->operand_count = 0;
    for (int i = 0; i < outline->count; i++) {
        if (!value_is_tensor(&outline->arguments[i]))
            continue;
        Tensor *tensor = operand_from(&entry->call, value_tensor(&outline->arguments[i]));
        if (tensor)
            entry->operands[entry->operand_count++] = (Operand){tensor, i};
        else if (!outline_keep_elements(outline, i))
            return false;
    }
    entry->first_output = entry->operand_count - outline->op->row->output_count;
    return true;
}

static void prepare_job(Entry *entry) {
    Call *call = &entry->call;
    entry->run_job = NULL;
    if (!entry->runner->prepare || call->slice_count == 0)
        return;
    call->ties = &entry->ties;
    entry->run_job = entry->runner->prepare(entry->runner, call, &entry->job);
    call->ties = NULL;
}

/* An empty entry, or else any. Dropping the oldest would leave nothing to a loop of one call more
 * than there are entries. */
static int choose_entry(RecentCalls *recent) {
    for (int i = 0; i < RECENT_CALL_COUNT; i++)
        if (!recent->digests[i])
            return i;
    recent->random = recent->random * 1664525 + 1013904223;
    return (int)((recent->random >> 16) % RECENT_CALL_COUNT);
}

static SamebitsStatus run_and_keep(RecentCalls *recent, const Request *request, uint32_t digest) {
    recent->latest = choose_entry(recent);
    Entry *entry = &recent->entries[recent->latest];
    outline_copy(&entry->outline, request);
    entry->call.is_query = false;
    SamebitsStatus status = call_bind(request->op, request->context, entry->outline.arguments,
                                      request->count, &entry->call, &entry->runner);
    if (status != SAMEBITS_OK || !sort_tensors(entry)) {
        digest = 0;
        entry->outline.op = NULL;
    }
    recent->digests[recent->latest] = digest;
    TRY(status);
    prepare_job(entry);
    return run(entry);
}

/* NULL if there is none, and then it has set `digest`. */
static Entry *find_entry(RecentCalls *recent, const Request *request, uint32_t *digest) {
    if (outline_matches(&recent->entries[recent->latest].outline, request))
        return &recent->entries[recent->latest];
    *digest = outline_digest(request);
    for (int i = 0; *digest && i < RECENT_CALL_COUNT; i++)
        if (recent->digests[i] == *digest &&
            outline_matches(&recent->entries[i].outline, request)) {
            recent->latest = i;
            return &recent->entries[i];
        }
    return NULL;
}

SamebitsStatus recent_calls_run(const Request *request) {
    Shelf *shelf = shelf_claim(sizeof(RecentCalls));
    uint32_t digest = 0;
    Entry *entry = shelf ? find_entry(shelf->memory, request, &digest) : NULL;
    if (entry || digest) {
        SamebitsStatus status =
            entry ? run_again(entry, request) : run_and_keep(shelf->memory, request, digest);
        shelf_release(shelf);
        return status;
    }
    if (shelf)
        shelf_release(shelf);
    return call_afresh(request->op, request->context, request->arguments, request->count);
}
