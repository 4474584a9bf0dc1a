/* `samebits run` with --groups, --running and --window: results, refusals, and other libraries'
 * names for them. */
#include "npy_sample.h"
#include "run_tool.h"

#include <stdint.h>
#include <stdio.h>

static void write_samples(void) {
    write_npy("x.npy", "<f4", "(5,)", (float[]){1e8F, 1, 2, -1e8F, 4}, 20);
    write_npy("gaps.npy", "<f4", "(5,)", (float[]){3, __builtin_nanf(""), 1, 5, 5}, 20);
    write_npy("rows.npy", "<i2", "(2, 5)", (int16_t[]){1, 2, 3, 4, 5, 10, 20, 30, 40, 50}, 20);
    write_npy("mask.npy", "|b1", "(5,)", "\0\0\1\0\1", 5);
    write_npy("labels.npy", "|i1", "(5,)", (int8_t[]){2, 2, 0, 2, -1}, 5);
    write_npy("pair.npy", ">u2", "(2,)", "\0\1\0\1", 4);
}

TestSuite(tool_slicing, .init = write_samples);

Test(tool_slicing, results_are_those_of_the_slices_in_any_memory) {
    const char *const cases[][2] = {
        {"sum x.npy --groups labels.npy", "[2.0, 0.0, 1.0]\n"},
        {"sum x.npy --groups labels.npy --count None", "[2.0, 0.0, 1.0]\n"},
        {"sum x.npy --groups labels.npy --count 1 --initial 5", "[7.0]\n"},
        {"sum x.npy --groups labels.npy --count 0", "[]\n"},
        {"minmax gaps.npy --groups labels.npy", "[1.0, nan, nan]\n[1.0, nan, nan]\n"},
        {"max x.npy --groups labels.npy --where mask.npy", "[2.0, nan, nan]\n"},
        {"argmin x.npy --groups labels.npy --count 4", "[2, -1, 3, -1]\n"},
        {"nanmean gaps.npy --groups labels.npy --min-count 2", "[nan, nan, 4.0]\n"},
        {"sum rows.npy --groups labels.npy", "[[3, 0, 7],\n [30, 0, 70]]\n"},
        {"sum rows.npy --groups pair.npy --axis 0", "[[0, 0, 0, 0, 0],\n [11, 22, 33, 44, 55]]\n"},
        {"sum x.npy --running", "[100000000.0, 100000000.0, 100000000.0, 3.0, 7.0]\n"},
        {"sum rows.npy --running --reverse", "[[15, 14, 12, 9, 5],\n [150, 140, 120, 90, 50]]\n"},
        {"nanargmax gaps.npy --running --last", "[0, 0, 0, 3, 4]\n"},
        {"nanargmax gaps.npy --running --reverse", "[3, 3, 3, 3, 4]\n"},
        {"max x.npy --running --where mask.npy", "[nan, nan, 2.0, 2.0, 4.0]\n"},
        {"nansum gaps.npy --running --min-count 2", "[nan, nan, 4.0, 9.0, 14.0]\n"},
        {"nansum gaps.npy --window 2", "[3.0, 3.0, 1.0, 6.0, 10.0]\n"},
        {"nanmean gaps.npy --window ' +2 ' --min-count 2", "[nan, nan, nan, 3.0, 5.0]\n"},
        {"argmin x.npy --window 2", "[0, 1, 1, 3, 3]\n"},
        {"nansum gaps.npy --window 9223372036854775807", "[3.0, 3.0, 4.0, 9.0, 14.0]\n"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_output(run_tool("samebits run %s", cases[i][0]), cases[i][1]);
        expect_output(run_tool("samebits run %s --memory 1", cases[i][0]), cases[i][1]);
    }
}

Test(tool_slicing, groups_may_have_no_positions) {
    write_npy("empty.npy", "<f4", "(0,)", "", 0);
    write_npy("none.npy", "<i8", "(0,)", "", 0);
    write_npy("negative.npy", "|i1", "(5,)", "\xff\xff\x80\xff\xff", 5);
    expect_output(run_tool("samebits run sum empty.npy --groups none.npy"), "[]\n");
    expect_output(run_tool("samebits run sum x.npy --groups negative.npy"), "[]\n");
    expect_output(run_tool("samebits run argmax empty.npy --groups none.npy --count 2"),
                  "[-1, -1]\n");
    expect_output(run_tool("samebits run argmax empty.npy --groups none.npy --count 2000 "
                           "--memory 4K | head -n 1"),
                  "[-1, -1, -1, ..., -1, -1, -1]\n");
}

Test(tool_slicing, the_highest_rank_and_raw_bytes_are_served) {
    char shape[256] = "(", *end = shape + 1;
    for (int axis = 0; axis < 63; axis++)
        end = stpcpy(end, "1,");
    (void)stpcpy(end, "5)");
    write_npy("deep.npy", "<V2", shape, (uint16_t[]){0x3f80, 0x4000, 0x4040, 0x4080, 0x40a0}, 10);
    const char *call = "samebits run sum deep.npy --dtype bf16 --memory 1";
    expect_output(run_tool("%s --groups labels.npy | tr -d '[] \\n'", call), "3.0,0.0,7.0");
    expect_output(run_tool("%s --running | tr -d '[] \\n'", call), "1.0,3.0,6.0,10.0,15.0");
}

Test(tool_slicing, a_refusal_names_the_cause_and_leaves_the_old_file) {
    write_npy("huge.npy", "<u8", "(5,)", (uint64_t[]){0, UINT64_MAX, 0, 0, 0}, 40);
    write_npy("high.npy", "<i8", "(5,)", (int64_t[]){0, (INT64_C(1) << 42) - 1, 0, 0, 0}, 40);
    const struct {
        const char *call;
        int status;
        const char *cause;
    } cases[] = {
        {"sum x.npy --groups pair.npy", 1, "labels has shape [2]; wanted a vector of 5"},
        {"sum x.npy --groups rows.npy", 1, "labels has shape [2, 5]"},
        {"sum x.npy --groups gaps.npy", 1, "labels has type float32; wanted integers"},
        {"sum x.npy --groups mask.npy --count 2", 1, "labels has type bool"},
        {"sum x.npy --groups absent.npy", 1, "absent.npy: No such file"},
        {"sum x.npy --groups huge.npy", 1, "the highest label is 18446744073709551615"},
        {"sum rows.npy --groups high.npy", 1, "the highest label plus one is 4398046511104"},
        {"sum x.npy --groups labels.npy --count 4398046511105", 1, "--count is 4398046511105"},
        {"sum x.npy --groups labels.npy --count -1", 2, "--count wants a whole number"},
        {"sum x.npy --window 0", 2, "--window wants a whole number in digits, from 1"},
        {"sum x.npy --window -3", 2, "got '-3'"},
        {"sum x.npy --window 2.5", 2, "got '2.5'"},
        {"sum x.npy --window 7D", 2, "got '7D'"},
        {"sum x.npy --window ''", 2, "got ''"},
        {"sum x.npy --window None", 2, "got 'None'"},
        {"sum x.npy --window 9223372036854775808", 2, "--window wants"},
        {"sum x.npy --window 2 --window 3", 2, "--window came twice"},
        {"sum x.npy --window 2 --min-count -1", 2, "--min-count wants"},
        {"sum x.npy --window 2 --running", 2, "--running and --window both choose the slices"},
        {"sum x.npy --running --groups labels.npy", 2, "--groups and --running both"},
        {"sum x.npy --window 2 --reverse", 2, "--reverse needs --running"},
        {"sum x.npy --running --count 2", 2, "--count needs --groups"},
        {"sum x.npy --min-count 2", 2, "--min-count needs --groups, --running or --window"},
        {"sum rows.npy --running --axis 0,1", 2, "--axis wants one axis; got several"},
        {"sum rows.npy --running --axis None", 2, "--axis wants one axis; got all"},
        {"sum rows.npy --running --axis 2", 1, "axis"},
        {"sum x.npy --running --keepdims", 1, "keepdims is set"},
        {"sum x.npy --running --accumulate", 1, "accumulate is set"},
        {"sum rows.npy --running --min-count 2", 1, "--min-count is set, but a result of type"},
        {"max rows.npy --groups labels.npy", 1, "wanted initial too"},
        {"prod x.npy --running", 1, "prod: running cannot take this op"},
        {"nanprod x.npy --groups labels.npy", 1, "no small exact state"},
        {"vecdot x.npy x.npy --window 2", 1, "two inputs"},
        {"exp x.npy --running", 2, "--running wants a reduction, such as sum; got exp"},
        {"softmax x.npy --window 2", 2, "--window wants a reduction"}};
    expect_output(run_tool("mkdir out; echo old >out/y.npy"), "");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_refusal(run_tool("samebits run %s -o out/y.npy", cases[i].call), cases[i].status,
                       cases[i].cause);
    expect_output(run_tool("ls -A out; cat out/y.npy"), "y.npy\nold\n");
    expect_refusal(run_tool("samebits fold sum 1 2 --running"), 2, "fold has no flag --running");
}

Test(tool_slicing, the_prefixes_of_older_flags_keep_their_meaning) {
    expect_output(run_tool("samebits run var x.npy --w mask.npy --c 1 --m 1K"), "2.0\n");
    expect_output(run_tool("samebits run var x.npy --wh mask.npy --co 1"), "2.0\n");
}

Test(tool_slicing, other_libraries_names_lead_to_the_flags) {
    const char *const cases[][3] = {
        {"cumsum", "sum X.npy --running`", "samebits.running(\"sum\", x)"},
        {"CumSum", "sum X.npy --running`", "running"},
        {"torch.cummax", "max X.npy --running`", "samebits.running(\"max\", x)"},
        {"numpy.nancumsum", "nansum X.npy --running`", "running"},
        {"logcumsumexp", "logsumexp X.npy --running`", "running"},
        {"cumulative_sum", "sum X.npy --running`", "running"},
        {"scan", "sum X.npy --running`", "running"},
        {"running", "sum X.npy --running`", "running"},
        {"groupby", "sum X.npy --groups LABELS.npy`", "samebits.grouped(\"sum\", x, labels)"},
        {"grouped", "sum X.npy --groups", "grouped"},
        {"index_add", "sum X.npy --groups", "grouped"},
        {"scatter_add", "sum X.npy --groups", "grouped"},
        {"segment_max", "max X.npy --groups", "grouped"},
        {"bincount", "sum X.npy --groups", "grouped"},
        {"scatter_add_", "sum X.npy --groups", "grouped"},
        {"moving_average", "mean X.npy --window N`", "rolling"},
        {"move_mean", "mean X.npy --window N`", "samebits.rolling(\"mean\", x, window)"},
        {"rolling", "sum X.npy --window", "rolling"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const ToolRun described = run_tool("samebits describe %s", cases[i][0]);
        char command[64];
        (void)snprintf(command, sizeof command, "`samebits run %s", cases[i][1]);
        expect_refusal(described, 1, command);
        expect_contains(described.err, cases[i][2]);
        expect_refusal(run_tool("samebits run %s x.npy", cases[i][0]), 1, described.err);
    }
    expect_refusal(run_tool("samebits describe cumprod"), 1, "and prod is not one");
    expect_refusal(run_tool("samebits describe summ"), 1, "did you mean 'sum'?");
    expect_contains(run_tool("samebits describe sum").out, "--running");
    cr_expect_null(strstr(run_tool("samebits describe prod").out, "--running"));
}

Test(tool_slicing, a_name_for_something_else_leads_to_no_flag) {
    const char *const names[] = {"rolling_median", "cummedian", "group_norm", "remove", "document"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const ToolRun run = run_tool("samebits describe %s", names[i]);
        expect_refusal(run, 1, names[i]);
        cr_expect_null(strstr(run.err, "give a reduction the flag"), "%s", run.err);
    }
}
