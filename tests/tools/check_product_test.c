/* `samebits check matmul` fails once the kernel is wrong, and says enough to find the fault. */
#include "npy_sample.h"
#include "run_tool.h"
#include "tests/mutants/mutant_run.h"

static ToolRun with_broken_product(const char *fault, const char *arguments) {
    return run_tool(WITH_MUTANT("broken_product") "MUTATION=%s samebits check matmul %s "
                                                  "--dtype float32 --device cpu",
                    fault, arguments);
}

Test(check_product, passes_under_mutants_that_change_nothing) {
    const ToolRun runs[] = {
        with_broken_product("none", "--quick"),
        run_tool(WITH_MUTANT("fake_gpu") "samebits check matmul --named random --device cuda")};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        cr_expect_eq(runs[i].status, 0, "%s%s", runs[i].out, runs[i].err);
        expect_contains(runs[i].out, "\npassed: ");
    }
}

Test(check_product, fails_with_a_broken_kernel) {
    static const struct {
        const char *fault, *arguments, *evidence;
    } faults[] = {
        {"add_in_float64", "--quick", "tied and nearly tied data"},
        {"pass_over_zeros", "--quick", "got 0.0 (0x00000000), wanted nan"},
        {"flush_subnormals", "--quick", "got 0.0 (0x00000000)"},
        {"round_before_the_bias", "--quick", ", float32 bias of extents (strides) 33 (1)\n"},
        {"overrun", "--quick", "wrote outside the output"},
        /* That column is a copy of another, so it is not worked out for itself. */
        {"one_wrong_result", "--named 'few lines'", " = [8, 517]: got "},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        const ToolRun run = with_broken_product(faults[i].fault, faults[i].arguments);
        cr_expect_eq(run.status, 1, "with %s:\n%s%s", faults[i].fault, run.out, run.err);
        expect_contains(run.out, faults[i].evidence);
        cr_expect_null(strstr(run.out, "on avx"), "only scalar is broken:\n%s", run.out);
    }
}

Test(check_product, shows_every_failing_case_with_several_results) {
    const ToolRun run = with_broken_product("add_in_float64", "--quick");
    write_sample("out", run.out, strlen(run.out));
    expect_contains(run.out, " results differ\n  and index ");
    expect_contains(run.out, "\n  x2: shape [");
    expect_output(
        run_tool("n=$(grep -c '^FAIL ' out); test $n -gt 2 && grep -c \"^FAILED: $n of\" out"),
        "1\n");
}
