/* `samebits bench` times what it is asked to. No test depends on how fast anything is. */
#include "run_tool.h"
#include "tests/mutants/mutant_run.h"

/* Prints a Python expression for each cell `c` of out.json. */
static ToolRun print_cells(const char *expression) {
    return run_tool("python3 -c \"import json\nfor c in json.load(open('out.json'))['cells']: "
                    "print(%s)\"",
                    expression);
}

Test(bench, times_float32_max_and_sum_on_rows_and_columns_by_default) {
    expect_output(run_tool("samebits bench --size 1 --json >out.json"), "");
    expect_output(print_cells("c['op'], c['dtype'], c['shape']"),
                  "max float32 rows\nmax float32 columns\nsum float32 rows\nsum float32 columns\n");
}

Test(bench, has_every_shape_at_its_size) {
    expect_output(run_tool("samebits bench argmax --dtype int8 --size 2 --threads 2 --json --shape "
                           "all,rows,columns,short-rows,thin-columns,odd-rows,channels,transposed,"
                           "logits,l2-rows,tiny >out.json"),
                  "");
    expect_output(print_cells("c['shape'], c['bytes']"),
                  "all 2097152\nrows 2097152\ncolumns 2097152\nshort-rows 2097152\n"
                  "thin-columns 2097152\nodd-rows 2097095\nchannels 2097152\ntransposed 2097152\n"
                  "logits 1048576\nl2-rows 65536\ntiny 32\n");
}

Test(bench, times_every_op) {
    expect_output(run_tool("samebits list | awk '$1 != \"matmul\" { print $1 }' >ops; "
                           "samebits bench $(cat ops) --shape tiny --threads 1 | "
                           "awk 'NR > 3 { print $1 }' | diff ops - && grep minmax ops"),
                  "minmax\n");
}

Test(bench, counts_the_bytes_of_every_input) {
    expect_output(run_tool("samebits bench exp vecdot --size 1 --threads 1 --json "
                           "--shape tiny,rows,matrix-vector,vector-matrix >out.json"),
                  "");
    expect_output(print_cells("c['op'], c['shape'], c['bytes']"),
                  "exp tiny 128\nexp rows 1048576\nexp matrix-vector 1048576\n"
                  "exp vector-matrix 1048576\nvecdot tiny 256\nvecdot rows 1048576\n"
                  "vecdot matrix-vector 1064960\nvecdot vector-matrix 1048832\n");
}

Test(bench, derives_its_figures_from_the_times) {
    expect_output(
        run_tool("samebits bench mean --dtype bfloat16,bool --shape tiny --json >out.json"), "");
    expect_output(print_cells("c['dtype'], round(c['gb_per_s'] * c['seconds'] * 1e9), "
                              "round(c['share'] * c['read_gb_per_s'] / c['gb_per_s'], 3)"),
                  "bfloat16 64 1.0\nbool 32 1.0\n");
}

Test(bench, prints_a_table) {
    const ToolRun run = run_tool("SAMEBITS_ISA=scalar samebits bench min --shape tiny --threads 1");
    cr_expect_eq(run.status, 0, "%s", run.err);
    expect_contains(run.out, "scalar: ");
    expect_contains(run.out, ", 1 thread\n");
    expect_contains(run.out,
                    "us/call      GB/s read GB/s  share\nmin             float32       tiny");
}

Test(bench, drives_a_gpu) {
    const ToolRun run = run_tool(WITH_MUTANT("fake_gpu") "samebits bench sum --device cuda "
                                                         "--size 5 --shape odd-rows");
    if (strstr(run.err, "built without the CUDA Toolkit"))
        cr_skip_test("this build has no plain-read kernel");
    cr_expect_eq(run.status, 0, "%s", run.err);
    expect_contains(run.out, "2000.000       2.6       2.6   100%\n"); /* by the fake's clock */
}

Test(bench, fails_without_the_gpu_that_it_was_asked_for) {
    expect_refusal(run_tool("CUDA_VISIBLE_DEVICES= samebits bench --device cuda"), 1,
                   "cannot time cuda");
}

Test(bench, refuses_a_wrong_command_line) {
    expect_refusal(run_tool("samebits bench max,"), 2, "no op is named ''");
    expect_refusal(run_tool("samebits bench exp --dtype float64"), 2, "exp does not take float64");
    expect_refusal(run_tool("samebits bench absmax --dtype int8"), 2, "does not take int8");
    expect_refusal(run_tool("samebits bench --shape row"), 2, "there are: all rows columns");
    expect_refusal(run_tool("samebits bench --size 0"), 2, "--size wants a whole number from 1");
    expect_refusal(run_tool("samebits bench --threads -1"), 2, "--threads wants");
    expect_refusal(run_tool("samebits bench --device cuda --threads 2"), 2, "is for the CPU");
    expect_refusal(run_tool("samebits bench --size"), 2, "--size needs a value");
}

Test(bench, has_help_with_examples) {
    const ToolRun run = run_tool("samebits bench --help");
    cr_expect_eq(run.status, 0);
    expect_contains(run.out, "samebits bench --threads 1");
}
