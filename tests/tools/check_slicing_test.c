/* `samebits check` fails once a grouped, running or rolling result is wrong. */
#include "run_tool.h"
#include "tests/mutants/mutant_run.h"

Test(check_slicing, passes_on_the_cpu_and_on_a_fake_gpu) {
    const ToolRun runs[] = {
        run_tool(WITH_MUTANT("broken_slicing") "samebits check sum argmin --dtype float32 "
                                               "--named 'running ' --device cpu"),
        run_tool(WITH_MUTANT("fake_gpu") "samebits check minmax nanmean --dtype float16,float32 "
                                         "--named rows --device cuda"),
        run_tool("samebits check mean --dtype int32 --named 'empty groups of rows' --device cpu"),
        run_tool("samebits check std --dtype float32 --named 'rolling large mean' --device cpu"),
        run_tool(WITH_MUTANT("fake_gpu") "samebits check argmax --dtype float32 "
                                         "--named 'two rounds' --device cuda")};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        cr_expect_eq(runs[i].status, 0, "%s%s", runs[i].out, runs[i].err);
        expect_contains(runs[i].out, "\npassed: ");
    }
}

Test(check_slicing, fails_with_a_broken_kernel) {
    static const struct {
        const char *fault, *arguments, *evidence;
    } faults[] = {{"longer_window", "sum,max --quick", ", window="},
                  {"window_of_16_bits", "sum --named 'windows of a vector'", ", window=40000"},
                  {"ignore_reverse", "max,min,sum,mean --quick", ", reverse"},
                  {"ignore_start", "max,min,sum,mean --quick", ", start from "},
                  {"ignore_offset", "argmax,argmin --quick", ", offset="},
                  {"lower_min_count", "nanmean,max,min,sum --quick", "wanted nan"},
                  {"unsigned_labels", "sum --named grouped", "int8 labels of extents "},
                  {"overrun", "sum --quick", "wrote outside the output"},
                  {"threads_spoil_one", "sum --named 'running long'", "index 99999: "}};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        const ToolRun run = run_tool(WITH_MUTANT("broken_slicing") "MUTATION=%s samebits check %s "
                                                                   "--dtype float32 --device cpu",
                                     faults[i].fault, faults[i].arguments);
        cr_expect_eq(run.status, 1, "with %s:\n%s%s", faults[i].fault, run.out, run.err);
        expect_contains(run.out, faults[i].evidence);
    }
}

Test(check_slicing, compares_the_states_of_groups_with_the_cpus) {
    const ToolRun run =
        run_tool(WITH_MUTANT("fake_gpu") "MUTATION=wrong_partial samebits check max --dtype "
                                         "float32 --named 'grouped states' --quick --device cuda");
    cr_expect_eq(run.status, 1, "%s%s", run.out, run.err);
    expect_contains(run.out, " as the CPU gave");
}
