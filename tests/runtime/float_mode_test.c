/* The library's floating-point mode never reaches the host's code, nor the host's traps its own. */
#include "tests/support/hard_data.h"
#include "tests/support/kept.h"
#include "tests/support/oracle.h"
#include "tests/support/setting.h"
#include "tests/support/states.h"

#include <fenv.h>

TestSuite(float_mode, .fini = free_kept_tensors);

typedef struct Host {
    const Setting *setting;
    int calls;
} Host;

/* Threads that a host started here would inherit the mode. */
static void run_in_hosts_mode(void *pool, int32_t count, void (*task)(void *closure, int32_t i),
                              void *closure) {
    Host *host = pool;
    host->calls++;
    for (int32_t i = 0; i < count; i++) {
        setting_leave(host->setting); /* which aborts in any other mode */
        setting_enter(host->setting);
        task(closure, i);
    }
}

/* Threads share the one slice: in the fast path, in the exact path, and for its state. */
Test(float_mode, the_hosts_parallel_for_runs_in_the_hosts_mode) {
    TestTensor *input = keep(test_tensor(type_named("float64"), SHAPE(1 << 17)));
    fill_slices(input, ALL_AXES, DATA_NEAR_TIE, &(Random){1});
    const Reduction sum = {.op = "sum", .input = input, .axes = ALL_AXES};
    TestTensor *expected = keep(oracle_reduce(&sum)), *output = keep(test_tensor_like(expected));
    for (int i = 0; i < SETTING_COUNT; i++) {
        Host host = {&settings[i], 0};
        SamebitsContext context = cpu_context(NULL, 2);
        context.parallel_for = run_in_hosts_mode;
        context.pool = &host;
        setting_enter(host.setting);
        SamebitsStatus status = call_reduction(&sum, &context, output);
        state_free(state_of(&sum, &context, 0, NULL));
        setting_leave(host.setting);
        cr_assert_eq(status, SAMEBITS_OK);
        cr_assert_eq(host.calls, 3);
        cr_assert_eq(test_tensor_get(output, 0), test_tensor_get(expected, 0));
    }
}

/* A state's words are checked before the library sets its own mode. Whatever raises a flag there
 * would end a host that has turned its trap on. */
Test(float_mode, the_state_of_special_values_raises_no_exception) {
    const DataKind kinds[] = {DATA_RARE_NAN, DATA_NONFINITE, DATA_EDGES};
    TestTensor *input = keep(test_tensor(type_named("float32"), SHAPE(8, 4)));
    const char *ops[] = {"logsumexp", "sum", "var", "max", "argmax"};
    for (int i = 0; i < COUNT_OF(kinds) * COUNT_OF(ops); i++) {
        fill_slices(input, AXIS(1), kinds[i % COUNT_OF(kinds)], &(Random){1});
        const Reduction reduction = {
            .op = ops[i / COUNT_OF(kinds)], .input = input, .axes = AXIS(1)};
        TestState state = state_of(&reduction, NULL, 0, NULL);
        size_t size;
        feclearexcept(FE_ALL_EXCEPT);
        SamebitsStatus merged = state_merge(&state, &state, &state, NULL);
        SamebitsStatus measured = samebits_state_encode(&state.state, NULL, &size);
        int raised = fetestexcept(FE_ALL_EXCEPT);
        state_free(state);
        cr_assert(merged == SAMEBITS_OK && measured == SAMEBITS_OK, "%s", samebits_last_error());
        cr_assert_eq(raised, 0, "%s", reduction.op);
    }
}
