/* The command line of `samebits emit`. tests/bindings/emit compiles and runs what it prints. */
#include "run_tool.h"

Test(tool_emit, a_reduction_also_has_an_identity) {
    const ToolRun reduction = run_tool("samebits emit nanmin --lang c --dtype float64");
    expect_contains(reduction.out, "double samebits_nanmin_float64(double a, double b)");
    expect_contains(reduction.out, "double samebits_nanmin_float64_identity(void)");
    const ToolRun elementwise = run_tool("samebits emit clip --lang c");
    expect_contains(elementwise.out, "float samebits_clip_float32(float x, float lo, float hi)");
    cr_expect_null(strstr(elementwise.out, "identity"));
}

Test(tool_emit, a_text_names_the_command_that_prints_it) {
    const char *const languages[] = {"c", "cuda", "opencl", "glsl", "llvm"};
    for (size_t i = 0; i < sizeof languages / sizeof *languages; i++) {
        const ToolRun run = run_tool("samebits emit --lang=%s fmax", languages[i]);
        const char *command = strstr(run.out, "samebits emit");
        cr_assert_not_null(command, "%s", run.err);
        expect_output(run_tool("%.*s", (int)strcspn(command, "\n"), command), run.out);
    }
}

Test(tool_emit, help_lists_the_ops_and_types) {
    const ToolRun help = run_tool("samebits emit --help");
    expect_contains(help.out, "max, min, nanmax, nanmin, maximum, minimum, fmax, fmin, clip\n");
    expect_contains(help.out, "cuda    float16, bfloat16, float32, float64\n");
}

Test(tool_emit, mistakes_are_named) {
    expect_refusal(run_tool("samebits emit --lang c"), 2, "emit needs an op: one of max, min");
    expect_refusal(run_tool("samebits emit fmax"), 2, "needs --lang: one of c, cuda, opencl");
    expect_refusal(run_tool("samebits emit fmax --lang"), 2, "--lang");
    expect_refusal(run_tool("samebits emit fmax --lang c --axis 1"), 2, "has no flag --axis");
    expect_refusal(run_tool("samebits emit fmax fmin --lang c"), 2, "did not expect 'fmin'");
    expect_refusal(run_tool("samebits emit fmax --lang metal"), 2, "no language is named 'metal'");
    expect_refusal(run_tool("samebits emit fmaz --lang c"), 1, "fmax");
    expect_refusal(run_tool("samebits emit sum --lang c"), 1, "no code for sum; wanted one of max");
    expect_refusal(run_tool("samebits emit absmax --lang c"), 1, "no code for absmax");
    expect_refusal(run_tool("samebits emit exp --lang c"), 1, "no code for exp");
    expect_refusal(run_tool("samebits emit vecdot --lang c"), 1, "no code for vecdot");
    expect_refusal(run_tool("samebits emit fmax --lang cuda --dtype int32"), 2, "got 'int32'");
    expect_refusal(run_tool("samebits emit fmax --lang glsl --dtype bfloat16"), 2,
                   "for glsl, --dtype wants one of float16, float32, float64; got 'bfloat16'");
    expect_refusal(run_tool("samebits emit fmax --lang c >/dev/full"), 1, "cannot write");
}
