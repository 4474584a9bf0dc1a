/* The 64 KiB of stack that docs/c-api.md promises, where a scratch and the Sieve both want some. */
#include "tests/support/hard_data.h"
#include "tests/support/kept.h"
#include "tests/support/states.h"

#include <pthread.h>

TestSuite(stack, .fini = free_kept_tensors);

enum { PROMISED_BYTES = 64 << 10, OWN_BYTES = 8 << 10 /* the thread, and this test's frames */ };

typedef struct Trial {
    Reduction reduction;
    SamebitsContext context;
    TestTensor *output;
    TestState state;
    SamebitsStatus status;
} Trial;

static void *reduce_and_make_state(void *closure) {
    Trial *trial = closure;
    trial->status = call_reduction(&trial->reduction, &trial->context, trial->output);
    trial->state = state_of(&trial->reduction, &trial->context, 0, NULL);
    return NULL;
}

static void assert_fits(Reduction reduction, const char *isa, const pthread_attr_t *attributes) {
    TestTensor *expected = keep(expected_output(&reduction, 0));
    Trial trial = {reduction, cpu_context(isa, 1), .output = keep(test_tensor_like(expected))};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, attributes, reduce_and_make_state, &trial), 0);
    pthread_join(thread, NULL);
    cr_assert_eq(trial.status, SAMEBITS_OK);
    assert_same_elements(&reduction, trial.output, expected, "whole");
    test_tensor_wipe(trial.output);
    cr_assert_eq(state_finish(&trial.state, &reduction, NULL, &trial.output), SAMEBITS_OK);
    assert_same_elements(&reduction, trial.output, expected, "from its state");
    state_free(trial.state);
}

TEST_EACH_ISA(stack, hard_slices_and_their_states_fit) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    cr_skip_test("a sanitizer needs more");
#endif
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (pthread_attr_setstacksize(&attributes, PROMISED_BYTES + OWN_BYTES) != 0)
        cr_skip_test("no thread here can have so small a stack");
    const struct {
        const char *op;
        DataKind kind;
    } cases[] = {{"sum", DATA_NEAR_TIE},
                 {"norm", DATA_NORM_TIE},
                 {"var", DATA_LARGE_MEAN},
                 {"std", DATA_DEVIATION_TIE},
                 {"logsumexp", DATA_EXPONENTIAL_TIE}};
    const struct {
        Shape shape;
        int axis;
    } layouts[] = {{SHAPE(64, 64), 0}, {SHAPE(3, 1100), 1}, {SHAPE(1, 20000), 1}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        for (int variant = 0; variant < 2 * COUNT_OF(layouts); variant++) {
            uint64_t axes = AXIS(layouts[variant / 2].axis);
            TestTensor *input = keep(test_tensor(type_named(variant % 2 ? "float64" : "float32"),
                                                 layouts[variant / 2].shape));
            fill_slices(input, axes, cases[i].kind, &(Random){1});
            assert_fits((Reduction){.op = cases[i].op, .input = input, .axes = axes}, isa,
                        &attributes);
            free_kept_tensors();
        }
}
