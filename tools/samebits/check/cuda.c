#include "cuda.h"

#include "../gpu.h"
#include "judge.h"

#include <stdlib.h>
#include <string.h>

typedef enum Launch { ON_DEFAULT_STREAM, ON_SIDE_STREAM, AS_GRAPH } Launch;

typedef struct Run {
    CudaRunner *runner;
    Trial *trial;
    FILE *why;
    Launch launch;
    unsigned char dirt; /* what the workspace starts with */
    SamebitsContext context;
} Run;

bool driver_did(FILE *why, bool succeeded) {
    if (!succeeded)
        (void)fputs(gpu_error(), why);
    return succeeded;
}

/* Each has an allocation of its exact size, so that compute-sanitizer sees an overrun. */
bool cuda_upload_input(Buffer *buffers, DLDeviceType kind, const Input *input) {
    for (int32_t i = 0; i < input->stored_count; i++) {
        const Stored *stored = &input->stored[i];
        if (!buffers[i].memory && !(buffer_reserve(&buffers[i], kind, stored->bytes) &&
                                    gpu_upload(buffers[i].memory, stored->storage, stored->bytes)))
            return false;
    }
    return true;
}

bool cuda_lend_workspace(CudaRunner *runner, size_t bytes, unsigned char dirt,
                         SamebitsContext *context, FILE *why) {
    if (bytes == 0)
        return true;
    /* The ABI promises the workspace 16-byte alignment, so it gets no more. */
    if (!driver_did(why, buffer_reserve(&runner->workspace, kDLCUDA, 16 + bytes + GUARD_BYTES)))
        return false;
    context->workspace = runner->workspace.memory + 16;
    context->workspace_bytes = bytes;
    return driver_did(why, gpu_fill(context->workspace, dirt, bytes + GUARD_BYTES));
}

bool cuda_judge_workspace(const SamebitsContext *context, unsigned char dirt, FILE *why) {
    if (!context->workspace)
        return true;
    unsigned char guard[GUARD_BYTES];
    const unsigned char *end = (unsigned char *)context->workspace + context->workspace_bytes;
    return driver_did(why, gpu_download(guard, end, sizeof guard)) &&
           judge_guard(guard, dirt, "workspace", why);
}

static DLDeviceType memory_kind(const Input *input) {
    const int64_t turn = input->source->number % 24;
    if (turn == 20 && !input->source->is_for_gpu) /* the CPU works on pinned memory */
        return kDLCUDAHost;
    return turn == 7 ? kDLCUDAManaged : kDLCUDA;
}

static bool prepare(Run *run, bool lends_workspace) {
    CudaRunner *runner = run->runner;
    const Input *input = run->trial->input;
    if (!driver_did(run->why, cuda_upload_input(runner->inputs, memory_kind(input), input) &&
                                  buffer_reserve(&runner->output, runner->inputs[0].kind,
                                                 run->trial->output_bytes)))
        return false;
    unsigned char *storages[PROMISE_MAX_INPUTS];
    for (int32_t i = 0; i < PROMISE_MAX_INPUTS; i++)
        storages[i] = runner->inputs[i].memory;
    trial_bind(run->trial, runner->inputs[0].kind, storages, runner->output.memory);

    size_t bytes = 0;
    return judge_query(run->trial, &bytes, run->why) &&
           (!lends_workspace ||
            cuda_lend_workspace(runner, bytes, run->dirt, &run->context, run->why));
}

static bool reset_output(const Run *run) {
    return driver_did(run->why, gpu_upload(run->runner->output.memory, run->trial->before,
                                           run->trial->output_bytes));
}

static bool judge_download(const Run *run) {
    const size_t bytes = run->trial->output_bytes;
    unsigned char *output = check_allocate(1, bytes);
    const bool passed =
        driver_did(run->why, gpu_download(output, run->runner->output.memory, bytes)) &&
        judge_output(run->trial, output, run->why);
    free(output);
    return passed;
}

static bool call(const Run *run) {
    const SamebitsStatus status = invocation_call(&run->trial->call, &run->context);
    return judge_status(run->trial, status, run->why);
}

/* The output is reset after the capture, so work that went to another stream is missed. The
 * second launch finds the workspace as the first left it. */
static bool capture_and_replay(const Run *run) {
    if (!driver_did(run->why, gpu_capture_begin()))
        return false;
    bool passed = call(run);
    GpuGraph *graph = gpu_capture_end();
    passed = passed && driver_did(run->why, graph != NULL);
    for (int replay = 0; replay < 2 && passed; replay++)
        passed = reset_output(run) && driver_did(run->why, gpu_graph_launch(graph)) &&
                 judge_download(run);
    const bool freed = gpu_graph_free(graph);
    return passed && driver_did(run->why, freed);
}

static void print_run(const Run *run) {
    static const char *const launches[] = {"default stream", "side stream", "captured graph"};
    const DLDeviceType kind = run->runner->inputs[0].kind;
    const char *memory = kind == kDLCUDAManaged ? "managed" : "device";
    (void)fprintf(run->why, "\n  run with: %s memory, %s, ",
                  kind == kDLCUDAHost ? "pinned" : memory, launches[run->launch]);
    if (run->context.workspace)
        (void)fprintf(run->why, "a workspace of %zu bytes of 0x%02x", run->context.workspace_bytes,
                      run->dirt);
    else
        (void)fputs("no workspace", run->why);
}

bool check_on_cuda(CudaRunner *runner, Trial *trial, FILE *why) {
    static const unsigned char dirts[] = {0xff, 0x7b, 0x01, 0x00};
    Random random = trial->random;
    Run run = {runner, trial, why, ON_SIDE_STREAM, 0, {.size = sizeof run.context}};
    run.dirt = dirts[random_below(&random, sizeof dirts)];
    if (random_one_in(&random, 4))
        run.launch = random_one_in(&random, 6) ? AS_GRAPH : ON_DEFAULT_STREAM;

    bool passed = prepare(&run, !random_one_in(&random, 3));
    /* The CPU reduces pinned memory, and a refusal enqueues nothing: neither has a graph. */
    if (run.launch == AS_GRAPH && (runner->inputs[0].kind == kDLCUDAHost || trial->must_be_refused))
        run.launch = ON_SIDE_STREAM;
    run.context.stream = run.launch == ON_DEFAULT_STREAM ? NULL : gpu_stream();

    if (run.launch == AS_GRAPH)
        passed = passed && capture_and_replay(&run);
    else
        passed = passed && reset_output(&run) && call(&run) && judge_download(&run);
    if (passed && cuda_judge_workspace(&run.context, run.dirt, why))
        return true;
    print_run(&run);
    runner->is_lost = !gpu_synchronize();
    return false;
}

bool cuda_runner_drop_input(CudaRunner *runner) {
    bool freed = true;
    for (int32_t i = 0; i < PROMISE_MAX_INPUTS; i++) {
        freed &= buffer_release(&runner->inputs[i]);
        freed &= buffer_release(&runner->chunked[i]);
    }
    return freed;
}

bool cuda_runner_free(CudaRunner *runner) {
    for (size_t i = 0; i < sizeof runner->states / sizeof *runner->states; i++)
        if (!buffer_release(&runner->states[i]))
            return false;
    return cuda_runner_drop_input(runner) && buffer_release(&runner->output) &&
           buffer_release(&runner->workspace);
}
