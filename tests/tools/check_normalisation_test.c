/* `samebits check` fails once a normalisation's kernel is wrong, even if only on hard data. */
#include "run_tool.h"
#include "tests/mutants/mutant_run.h"

static ToolRun with_broken_normalisation(const char *fault, const char *arguments) {
    return run_tool(WITH_MUTANT("broken_normalisation") "MUTATION=%s samebits check %s "
                                                        "--dtype float32 --device cpu",
                    fault, arguments);
}

Test(check_normalisation, passes_under_mutants_that_change_nothing) {
    const ToolRun runs[] = {
        with_broken_normalisation("none", "softmax log_softmax layer_norm rms_norm --quick"),
        run_tool(
            WITH_MUTANT("fake_gpu") "samebits check softmax layer_norm --quick --device cuda")};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        cr_expect_eq(runs[i].status, 0, "%s%s", runs[i].out, runs[i].err);
        expect_contains(runs[i].out, "\npassed: ");
    }
}

Test(check_normalisation, fails_with_a_broken_kernel) {
    static const struct {
        const char *fault, *arguments, *evidence;
    } faults[] = {
        {"sum_in_float64", "softmax --named 'short rows'", ", nearly tied; x is "},
        {"sum_in_float64", "softmax --named rows", ", wide-ranging; x is "},
        {"mean_in_float64", "layer_norm --named rows", ", nearly tied; x is "},
        {"mean_in_float64", "layer_norm --named rows", ", wide-ranging; x is "},
        {"scale_in_float64", "rms_norm --named 'short rows'", " (ties r)\n"},
        {"squares_in_float32", "rms_norm --named 'short rows'", ", huge; x is "},
        {"eps_in_float32", "layer_norm --named 'each eps'", ", eps=0x1p+280\n"},
        {"fuse_the_bias", "layer_norm --named 'short rows'", ", float32 bias of extents "},
        {"flush_subnormals", "softmax --quick", ": got 0.0 (0x00000000)"},
        {"positive_zero", "rms_norm --quick", "wanted -0.0 (0x80000000)"},
        {"read_after_writing", "softmax --quick", ", x in place\n"},
        {"wrong_tail", "log_softmax --named 'long rows'", " = [0, 50256] (slice 0, "},
        {"overrun", "softmax --quick", "wrote outside the output"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        const ToolRun run = with_broken_normalisation(faults[i].fault, faults[i].arguments);
        cr_expect_eq(run.status, 1, "with %s:\n%s%s", faults[i].fault, run.out, run.err);
        cr_expect_not_null(strstr(run.out, faults[i].evidence), "with %s, no \"%s\" in:\n%.900s",
                           faults[i].fault, faults[i].evidence, run.out);
        cr_expect_null(strstr(run.out, "on avx"), "only scalar is broken:\n%s", run.out);
    }
}
