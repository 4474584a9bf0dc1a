/* `samebits check` fails once samebits_accumulate is wrong. */
#include "run_tool.h"
#include "tests/mutants/mutant_run.h"

#define CHECK_LEVELS "samebits check sum --named accumulate "

Test(check_levels, passes_on_the_cpu_and_on_a_fake_gpu) {
    const ToolRun runs[] = {
        run_tool(WITH_MUTANT("broken_levels") CHECK_LEVELS "--quick --device cpu"),
        run_tool(WITH_MUTANT("fake_gpu") CHECK_LEVELS "--device cuda --dtype int8,float32")};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        cr_expect_eq(runs[i].status, 0, "%s%s", runs[i].out, runs[i].err);
        expect_contains(runs[i].out, "\npassed: ");
    }
}

Test(check_levels, fails_with_a_broken_kernel) {
    static const char *const faults[][3] = {
        {"one_level", "float32", "should have gained"},
        {"one_level", "uint64", "should have gained"},
        {"refuse_all", "float64", ", marked as refused\n"},
        {"clear_refused", "float32", ", marked as refused\n  after: "},
        {"no_first_word", "bfloat16", "refused[0] is 0; wanted 1"},
        {"overrun", "bool", "past the end of the levels"}};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        const ToolRun run = run_tool(
            WITH_MUTANT(
                "broken_levels") "MUTATION=%s samebits check sum --quick --dtype %s --device cpu",
            faults[i][0], faults[i][1]);
        cr_expect_eq(run.status, 1, "with %s:\n%s%s", faults[i][0], run.out, run.err);
        expect_contains(run.out, faults[i][2]);
        expect_contains(run.out, " --named samebits_accumulate --quick\n");
        expect_contains(run.out, "\nFAILED: 1 of ");
    }
}
