#include "states.h"

#include "../gpu.h"
#include "cuts.h"
#include "judge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STATES = 2 * CUTS_MAX_CHUNKS - 1 };

/* What runs on the GPU: a bit for each chunk, a bit for each merge, and the finish. */
typedef struct Route {
    unsigned partials, merges;
    bool finish;
} Route;

/* States rest on the host, each before a guard, and visit the GPU for one stage at a time. So any
 * stage can run on either device, and a fault shows in the stage that has it. */
typedef struct Slot {
    State state;
    unsigned char *words;
} Slot;

typedef struct Run {
    Trial *trial;
    CudaRunner *runner; /* NULL on the CPU */
    FILE *why;
    Cuts cuts;
    Route route;
    SamebitsContext context;
    bool lends_workspace;
    unsigned char dirt; /* what a new state and a workspace start with */
    Slot slots[MAX_STATES];
    char stage[64]; /* the latest one */
} Run;

bool check_has_states(const SamebitsOp *op, const Encoding *type) {
    const DLTensor element = {.device = {kDLCPU, 0}, .dtype = type->dtype};
    Invocation call;
    State state;
    invocation_init(&call, op);
    invocation_set_input(&call, 0, &element);
    return invocation_partial_query(&call, &state) == SAMEBITS_OK;
}

int64_t check_state_bytes(Trial *trial) {
    State state;
    trial_bind_on_cpu(trial, NULL);
    return invocation_partial_query(&trial->call, &state) == SAMEBITS_OK ? (int64_t)state.bytes
                                                                         : -1;
}

static const char *device_name(bool on_gpu) { return on_gpu ? "cuda" : "cpu"; }

/* ---- Moving states ---- */

/* Makes room for the state of the call's input. */
static bool slot_create(const Run *run, const Invocation *call, Slot *slot) {
    if (!call_did(run->why, invocation_partial_query(call, &slot->state)))
        return false;
    const size_t bytes = slot->state.bytes + GUARD_BYTES;
    slot->words = memset(check_allocate(1, bytes), run->dirt, bytes);
    return true;
}

/* `position` is the state's among those of one call. */
static bool slot_send(const Run *run, Slot *slot, bool to_gpu, int position) {
    DLTensor *tensor = &slot->state.tensor;
    tensor->device = (DLDevice){to_gpu ? kDLCUDA : kDLCPU, 0};
    tensor->data = slot->words;
    if (!to_gpu)
        return true;
    Buffer *buffer = &run->runner->states[position];
    const size_t bytes = slot->state.bytes + GUARD_BYTES;
    if (!driver_did(run->why, buffer_reserve(buffer, kDLCUDA, bytes)))
        return false;
    tensor->data = buffer->memory;
    return driver_did(run->why, gpu_upload(buffer->memory, slot->words, bytes));
}

static bool slot_fetch(const Run *run, Slot *slot) {
    const State *state = &slot->state;
    return (state->tensor.device.device_type == kDLCPU ||
            driver_did(run->why, gpu_download(slot->words, state->tensor.data,
                                              state->bytes + GUARD_BYTES))) &&
           judge_guard(slot->words + state->bytes, run->dirt, "state", run->why);
}

/* ---- Partial ---- */

/* The call of one chunk. It points into itself, and at the trial's axes and numbers. */
typedef struct ChunkCall {
    Invocation call;
    Layout layouts[PROMISE_MAX_INPUTS];
    DLTensor tensors[PROMISE_MAX_INPUTS]; /* with zero strides where they are broadcast */
    SamebitsSlicing slicing;
    ChunkPlace place;
} ChunkCall;

/* The labels as a tensor of the whole's shape, so that they are cut as the others are. */
static Layout broadcast_labels(const Layout *labels, const Layout *whole) {
    Layout view = *whole;
    memset(view.strides, 0, sizeof view.strides);
    view.strides[__builtin_ctz(whole->reduced)] = labels->strides[0];
    return view;
}

/* `labels` is such a tensor, and becomes a vector again. */
static void pass_labels(const Trial *trial, DLTensor *labels, ChunkCall *cut) {
    const int32_t axis = __builtin_ctz(trial->input->source->layout.reduced);
    labels->ndim = 1;
    labels->shape += axis;
    labels->strides += axis;
    cut->slicing = trial->slicing;
    cut->slicing.labels = labels;
    cut->place.whole_shape = NULL;
    cut->call.arguments[invocation_find_option(&cut->call, "axis", SAMEBITS_OPTION_AXES)]
        .as.slicing = &cut->slicing;
}

static void describe_chunk(const Run *run, const Chunk *chunk, bool on_gpu, ChunkCall *cut) {
    const Input *input = run->trial->input;
    const Layout *whole = &input->source->layout;
    cut->call = run->trial->call;
    cut->place = (ChunkPlace){chunk_offset(chunk->start, whole->shape, whole->rank, whole->reduced),
                              run->cuts.gives_shape ? whole->shape : NULL};
    for (int32_t i = 0; i < input->stored_count; i++) {
        const Stored *stored = &input->stored[i];
        Layout *layout = &cut->layouts[i];
        const bool is_labels = run->trial->slicing.labels == &run->trial->tensors[i];
        *layout = (is_labels ? broadcast_labels : layout_broadcast)(&stored->layout, whole);
        memcpy(layout->shape, chunk->shape, sizeof layout->shape);
        int64_t first = layout_origin(&stored->layout);
        for (int32_t axis = 0; axis < layout->rank && layout_count(layout, ~0U) > 0; axis++)
            first += chunk->start[axis] * layout->strides[axis];
        cut->tensors[i] =
            (DLTensor){.data = on_gpu ? run->runner->chunked[i].memory : stored->storage,
                       .device = {on_gpu ? kDLCUDA : kDLCPU, 0},
                       .ndim = layout->rank,
                       .dtype = stored->type.dtype,
                       .shape = layout->shape,
                       .strides = layout->strides,
                       .byte_offset = (uint64_t)first * stored->type.size};
        const int32_t position =
            i == input_mask_index(input)
                ? invocation_find_option(&cut->call, "where", SAMEBITS_OPTION_MASK)
                : i;
        if (is_labels)
            pass_labels(run->trial, &cut->tensors[i], cut);
        else
            cut->call.arguments[position] = tensor_value(&cut->tensors[i]);
    }
}

static bool partial_on_gpu(const Run *run, const ChunkCall *cut, State *state) {
    const size_t bytes = run->lends_workspace ? state->needs.workspace_bytes : 0;
    SamebitsContext context = run->context;
    return cuda_lend_workspace(run->runner, bytes, run->dirt, &context, run->why) &&
           call_did(run->why, invocation_partial(&cut->call, &context, cut->place, state)) &&
           cuda_judge_workspace(&context, run->dirt, run->why);
}

static bool judge_words(const Run *run, const Slot *got, const Slot *wanted, const char *source) {
    const SamebitsNeeds *needs = &wanted->state.needs;
    const size_t per_slice = (size_t)needs->shape[needs->rank - 1];
    if (got->state.bytes != wanted->state.bytes) {
        (void)fprintf(run->why, "the state has %zu bytes, but %zu on %s", got->state.bytes,
                      wanted->state.bytes, source);
        return false;
    }
    const uint64_t *words = (const void *)got->words, *wanted_words = (const void *)wanted->words;
    for (size_t i = 0; i < wanted->state.bytes / sizeof *words; i++) {
        if (words[i] != wanted_words[i]) {
            (void)fprintf(
                run->why,
                "slice %zu, word %zu of %zu: got 0x%" PRIx64 ", wanted 0x%" PRIx64 " as %s gave",
                i / per_slice, i % per_slice, per_slice, words[i], wanted_words[i], source);
            return false;
        }
    }
    return true;
}

/* A state that has lost a low bit nearly always finishes to the right result. But exact sums of
 * floats have only one form, so their words can be compared with another back end's. So can those
 * of groups, which every back end makes by the exact path. */
static bool judge_exact_state(const Run *run, const Chunk *chunk, const Slot *slot) {
    const Trial *trial = run->trial;
    const SamebitsContext context = {.size = sizeof context, .isa = run->runner ? NULL : "scalar"};
    const bool is_other = run->runner ? slot->state.tensor.device.device_type == kDLCUDA
                                      : strcmp(run->context.isa, context.isa) != 0;
    const bool is_exact_sum =
        trial->promise->input.is_float && strcmp(trial->call.row->accuracy, "rounded") == 0;
    if (!is_other || !(is_exact_sum || trial->slicing.labels))
        return true;
    ChunkCall cut;
    describe_chunk(run, chunk, false, &cut);
    Slot wanted = {0};
    const bool passed =
        slot_create(run, &cut.call, &wanted) && slot_send(run, &wanted, false, 0) &&
        call_did(run->why, invocation_partial(&cut.call, &context, cut.place, &wanted.state)) &&
        judge_words(run, slot, &wanted, run->runner ? "the CPU" : context.isa);
    free(wanted.words);
    return passed;
}

static bool run_partial(Run *run, int32_t index) {
    const bool on_gpu = run->route.partials >> index & 1;
    (void)snprintf(run->stage, sizeof run->stage, "partial of s%d on %s", index,
                   device_name(on_gpu));
    const Chunk *chunk = &run->cuts.chunks[index];
    Slot *slot = &run->slots[index];
    ChunkCall cut;
    describe_chunk(run, chunk, on_gpu, &cut);
    return slot_create(run, &cut.call, slot) && slot_send(run, slot, on_gpu, 0) &&
           (on_gpu ? partial_on_gpu(run, &cut, &slot->state)
                   : call_did(run->why, invocation_partial(&cut.call, &run->context, cut.place,
                                                           &slot->state))) &&
           slot_fetch(run, slot) && judge_exact_state(run, chunk, slot);
}

/* ---- Merge and finish ---- */

static bool run_merge(Run *run, int32_t index) {
    const bool on_gpu = run->route.merges >> index & 1;
    const Merge *merge = &run->cuts.merges[index];
    (void)snprintf(run->stage, sizeof run->stage, "merge of s%d and s%d on %s", merge->a, merge->b,
                   device_name(on_gpu));
    Slot *a = &run->slots[merge->a], *b = &run->slots[merge->b];
    Slot *target = &run->slots[merge->target];
    if (!target->words &&
        !(slot_create(run, &run->trial->call, target) && slot_send(run, target, on_gpu, 2)))
        return false;
    return slot_send(run, a, on_gpu, 0) && slot_send(run, b, on_gpu, 1) &&
           call_did(run->why, invocation_merge(&run->trial->call, &run->context, &a->state,
                                               &b->state, &target->state)) &&
           slot_fetch(run, target);
}

/* `output` starts as the trial's `before`. */
static bool finish_into(Run *run, unsigned char *output) {
    Trial *trial = run->trial;
    Slot *slot = &run->slots[run->cuts.final_state];
    const bool on_gpu = run->route.finish;
    (void)snprintf(run->stage, sizeof run->stage, "finish on %s", device_name(on_gpu));
    unsigned char *target = output;
    if (on_gpu) {
        Buffer *buffer = &run->runner->output;
        if (!driver_did(run->why, buffer_reserve(buffer, kDLCUDA, trial->output_bytes) &&
                                      gpu_upload(buffer->memory, output, trial->output_bytes)))
            return false;
        target = buffer->memory;
    }
    trial_bind_outputs(trial, on_gpu ? kDLCUDA : kDLCPU, target);
    return slot_send(run, slot, on_gpu, 0) &&
           judge_status(trial, invocation_finish(&trial->call, &run->context, &slot->state),
                        run->why) &&
           (!on_gpu || driver_did(run->why, gpu_download(output, target, trial->output_bytes)));
}

static bool run_finish(Run *run) {
    const Trial *trial = run->trial;
    unsigned char *output =
        memcpy(check_allocate(1, trial->output_bytes), trial->before, trial->output_bytes);
    bool passed = finish_into(run, output);
    if (passed) {
        (void)snprintf(run->stage, sizeof run->stage, "the result of states");
        passed = judge_output(trial, output, run->why);
    }
    free(output);
    return passed;
}

static bool run_stages(Run *run) {
    trial_bind_on_cpu(run->trial, NULL);
    bool passed = true;
    for (int32_t i = 0; passed && i < run->cuts.count; i++)
        passed = run_partial(run, i);
    for (int32_t i = 0; passed && i + 1 < run->cuts.count; i++)
        passed = run_merge(run, i);
    passed = passed && run_finish(run);
    for (int i = 0; i < MAX_STATES; i++) {
        free(run->slots[i].words);
        run->slots[i].words = NULL;
    }
    if (!passed)
        (void)fprintf(run->why, "\n  stage: %s", run->stage);
    return passed;
}

static Run draw_run(Trial *trial, Random *random, FILE *why) {
    static const unsigned char dirts[] = {0xff, 0x7b, 0x01};
    static const int64_t thread_counts[] = {0, 1, 2, 7};
    Run run = {.trial = trial, .why = why, .context.size = sizeof run.context};
    run.cuts = cuts_draw(&trial->input->source->layout, random);
    run.dirt = dirts[random_below(random, sizeof dirts)];
    run.context.threads = thread_counts[random_below(random, 4)];
    return run;
}

bool check_states_on_cpu(Trial *trial, const char *isa, FILE *why) {
    Random random = trial->random;
    Run run = draw_run(trial, &random, why);
    run.context.isa = isa;
    if (run_stages(&run))
        return true;
    cuts_print(&run.cuts, trial->input->source->layout.rank, why);
    (void)fprintf(why, "\n  run with: threads %" PRId64, run.context.threads);
    return false;
}

/* ---- On CUDA ---- */

/* The largest chunk always goes to the GPU, so that long slices reach it. */
static Route draw_route(const Run *run, Random *random) {
    if (random_one_in(random, 3))
        return (Route){~0U, ~0U, true};
    Layout layout = run->trial->input->source->layout;
    int32_t largest = 0;
    int64_t most = 0;
    for (int32_t i = 0; i < run->cuts.count; i++) {
        memcpy(layout.shape, run->cuts.chunks[i].shape, sizeof layout.shape);
        if (layout_count(&layout, ~0U) > most) {
            most = layout_count(&layout, ~0U);
            largest = i;
        }
    }
    const uint64_t bits = random_bits(random);
    return (Route){(unsigned)bits | 1U << largest, (unsigned)(bits >> 32), bits >> 63};
}

static void print_route(const Run *run) {
    (void)fputs("\n  run with: partials on", run->why);
    for (int32_t i = 0; i < run->cuts.count; i++)
        (void)fprintf(run->why, " %s", device_name(run->route.partials >> i & 1));
    for (int32_t i = 0; i + 1 < run->cuts.count; i++)
        (void)fprintf(run->why, "%s %s", i ? "" : ", merges on",
                      device_name(run->route.merges >> i & 1));
    (void)fprintf(run->why, ", finish on %s; %s stream, %s workspace, memory filled with 0x%02x",
                  device_name(run->route.finish), run->context.stream ? "side" : "default",
                  run->lends_workspace ? "a lent" : "no", run->dirt);
}

/* Repeats a failed run with one kind of stage at a time on the GPU. */
static void trace_failure(Run *run) {
    static const struct {
        const char *name;
        Route route;
    } routes[] = {{"nothing", {0, 0, false}},
                  {"partial", {~0U, 0, false}},
                  {"merge", {0, ~0U, false}},
                  {"finish", {0, 0, true}}};
    FILE *why = run->why;
    char unread[1];
    run->why = fmemopen(unread, sizeof unread, "w");
    if (!run->why)
        return;
    (void)fputs("\n  alone on cuda:", why);
    for (size_t i = 0; i < sizeof routes / sizeof *routes && gpu_synchronize(); i++) {
        run->route = routes[i].route;
        (void)fprintf(why, "%s %s %s", i ? "," : "", routes[i].name,
                      run_stages(run) ? "passes" : "FAILS");
    }
    (void)fclose(run->why);
}

bool check_states_on_cuda(CudaRunner *runner, Trial *trial, FILE *why) {
    Random random = trial->random;
    Run run = draw_run(trial, &random, why);
    run.runner = runner;
    run.route = draw_route(&run, &random);
    run.lends_workspace = !random_one_in(&random, 3);
    run.context.stream = random_one_in(&random, 4) ? NULL : gpu_stream();
    if (driver_did(why, cuda_upload_input(runner->chunked, kDLCUDA, trial->input)) &&
        run_stages(&run))
        return true;
    cuts_print(&run.cuts, trial->input->source->layout.rank, why);
    print_route(&run);
    if (gpu_synchronize())
        trace_failure(&run);
    runner->is_lost = !gpu_synchronize();
    return false;
}
