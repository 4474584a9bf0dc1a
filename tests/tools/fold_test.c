/* `samebits fold`. Its first examples are run with those of the manual. */
#include "npy_sample.h"
#include "run_tool.h"

static void expect_folds(const char *const cases[][2], size_t count) {
    for (size_t i = 0; i < count; i++)
        expect_output(run_tool("samebits fold %s", cases[i][0]), cases[i][1]);
}

Test(tool_fold, values_are_read_as_people_type_them) {
    const char *const cases[][2] = {
        {"maximum NaN 1", "nan\n"},
        {"fmax -nan -Infinity", "-inf\n"},
        {"max -inf -0 -.5 -1e3", "-0.0\n"},
        {"--dtype float32 max 0 1e-45", "1e-45\n"},
        {"min --dtype float32 -0x1p-149 +0", "-1e-45\n"},
        {"max -- -2 -1", "-1.0\n"},
        {"sum ' 1' '2 '", "3.0\n"},
        {"all TRUE false --dtype bool", "false\n"},
        {"min -9223372036854775807 0 --dtype int64", "-9223372036854775807\n"},
        {"max 0xfffffffffffffffe 1e19 --dtype uint64", "18446744073709551614\n"},
        /* Through a double it would be a tie, and round down. */
        {"max 16777217.0000000001 --dtype float32", "16777218.0\n"},
        {"max 460 --dtype float8_e4m3fn", "448.0\n"},
    };
    expect_folds(cases, sizeof cases / sizeof *cases);
}

Test(tool_fold, options_are_flags) {
    write_npy("mask.npy", "|b1", "(3,)", "\1\0\1", 3);
    const char *const cases[][2] = {
        {"argmax 7 1 7 --last", "2\n"},
        {"--initial -1 sum -2 -3", "-6.0\n"},
        {"sum 1 2 4 --where mask.npy", "5.0\n"},
        {"--output-type int8 sum 100 100 --dtype int8", "-56\n"},
        {"minmax 2 -3 1", "-3.0\n2.0\n"},
        {"sum $(seq 1000) --dtype int16", "500500\n"},
    };
    expect_folds(cases, sizeof cases / sizeof *cases);
}

Test(tool_fold, values_go_to_the_inputs_in_turn) {
    const char *const cases[][2] = {
        {"exp -inf --dtype bf16", "0.0\n"},
        {"vecdot 1e200 1e200 1  1e200 -1e200 3", "3.0\n"},
        {"vecdot 1 2  10 100 --initial 5 --axis None --dtype int8", "215\n"},
    };
    expect_folds(cases, sizeof cases / sizeof *cases);
    expect_refusal(run_tool("samebits fold vecdot 1 2 3"), 1, "as many for each of the 2 inputs");
    expect_refusal(run_tool("samebits fold vecdot 1 2 --dtype fp32,fp64"), 2, "wanted one");
    expect_refusal(run_tool("samebits fold exp 1"), 1,
                   "float64, the default; wanted --dtype with one of float16, bfloat16, float32");
}

Test(tool_fold, d_is_short_for_dtype) {
    const char *const cases[][2] = {{"sum 0x1p24 1 --d float32", "16777216.0\n"},
                                    {"var --d=int8 --dd 1 1 3", "2.0\n"}};
    expect_folds(cases, sizeof cases / sizeof *cases);
}

Test(tool_fold, no_values_give_the_empty_result_and_a_warning) {
    const char *const cases[][2] = {{"max --initial -inf", "-inf\n"}, {"sum", "0.0\n"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const ToolRun run = run_tool("echo 1 2 3 | samebits fold %s", cases[i][0]);
        cr_expect_eq(run.status, 0);
        cr_expect_str_eq(run.out, cases[i][1]);
        expect_contains(run.err, "warning: no values were given");
    }
}

Test(tool_fold, mistakes_are_named) {
    expect_refusal(run_tool("samebits fold"), 2, "fold needs an op");
    expect_refusal(run_tool("samebits fold -1 2"), 2, "the op comes first");
    expect_refusal(run_tool("samebits fold fmax 1"), 1, "got 1 values to fold; wanted 2");
    expect_refusal(run_tool("samebits fold sum 1 -1,5"), 1, "value 2 is '-1,5'");
    expect_refusal(run_tool("samebits fold sum 1 ''"), 1, "value 2 is ''");
    expect_refusal(run_tool("samebits fold max 256 --dtype uint8"), 1, "uint8 cannot hold");
    expect_refusal(run_tool("samebits fold max inf --dtype float8_e4m3fn"), 1, "would become NaN");
    expect_refusal(run_tool("samebits fold max"), 1, "empty");
    expect_refusal(run_tool("samebits fold sum 1 --accumulate"), 1, "wanted initial instead");
    expect_refusal(run_tool("samebits fold sum 1 --where no.npy"), 1, "no.npy: No such file");
    expect_refusal(run_tool("samebits fold sum 1 -o x.npy"), 2, "fold has no flag -o");
    expect_refusal(run_tool("samebits fold sum 1 --device cpu"), 2, "fold has no flag --device");
}
