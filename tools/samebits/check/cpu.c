#include "cpu.h"

#include "judge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A host's pool may run tasks in any order. */
static void run_backwards(void *pool, int32_t count, void (*task)(void *closure, int32_t i),
                          void *closure) {
    (void)pool;
    for (int32_t i = count - 1; i >= 0; i--)
        task(closure, i);
}

bool check_on_cpu(Trial *trial, const char *isa, FILE *why) {
    /* The slowest calls are not made twice. Threads are the same code on every instruction set. */
    enum { SLOW_BYTES = 256 << 10 };
    if (trial->scalar_output && trial->input->stored[0].bytes >= SLOW_BYTES &&
        strcmp(isa, "scalar") == 0)
        return judge_output(trial, trial->scalar_output, why);

    static const int64_t thread_counts[] = {0, 1, 2, 7};
    Random random = trial->random;
    SamebitsContext context = {.size = sizeof context, .isa = isa};
    context.threads = thread_counts[random_below(&random, 4)];
    context.parallel_for = random_one_in(&random, 2) ? run_backwards : NULL;

    const size_t skew = trial->input->stored[0].skew;
    unsigned char *allocation = check_allocate(1, skew + trial->output_bytes);
    unsigned char *output = allocation + skew;
    memcpy(output, trial->before, trial->output_bytes);
    trial_bind_on_cpu(trial, output);

    size_t workspace_bytes = 0;
    const bool passed = judge_query(trial, &workspace_bytes, why) &&
                        judge_status(trial, invocation_call(&trial->call, &context), why) &&
                        judge_output(trial, output, why);
    free(allocation);
    if (!passed)
        (void)fprintf(why, "\n  run with: threads %" PRId64 ", %s pool, addresses off by %zu bytes",
                      context.threads, context.parallel_for ? "the host's" : "the library's", skew);
    return passed;
}
