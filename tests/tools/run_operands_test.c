/* `samebits run` with several inputs, masks, numbers, old values and two outputs. */
#include "npy_sample.h"
#include "run_tool.h"
#include "tests/mutants/mutant_run.h"
#include "tests/support/calls.h"

#include <math.h>

static void write_samples(void) {
    const float x[] = {-2, 0.5F, 3, 1, NAN, -4};
    write_npy("x.npy", "<f4", "(2, 3)", x, sizeof x);
    const float row[] = {0, 1, 2};
    write_npy("row.npy", "<f4", "(3,)", row, sizeof row);
    write_npy("mask.npy", "|b1", "(3,)", "\1\0\1", 3);
    write_npy("bytes.npy", "|i1", "(2,)", "\x64\x64", 2);
}

TestSuite(tool_operands, .init = write_samples);

Test(tool_operands, files_and_numbers_are_broadcast) {
    expect_output(run_tool("samebits run fmax x.npy row.npy"),
                  "[[0.0, 1.0, 3.0],\n [1.0, 1.0, 2.0]]\n");
    expect_output(run_tool("samebits run clip x.npy -1 row.npy"),
                  "[[-1.0, 0.5, 2.0],\n [0.0, nan, -1.0]]\n");
    expect_output(run_tool("samebits run clip row.npy -inf 1.5"), "[0.0, 1.0, 1.5]\n");
    expect_output(run_tool("samebits run minimum -0 row.npy"), "[-0.0, -0.0, -0.0]\n");
    expect_output(run_tool("cp row.npy 1; samebits run maximum ./1 1; samebits run sum 1"),
                  "[1.0, 1.0, 2.0]\n3.0\n");
}

Test(tool_operands, options_take_masks_and_numbers) {
    expect_output(run_tool("samebits run sum x.npy --axis 1 --where mask.npy"), "[1.0, -3.0]\n");
    expect_output(run_tool("samebits run min x.npy --axis 1 --where mask.npy --initial -3"),
                  "[-3.0, -4.0]\n");
    expect_output(run_tool("samebits run var row.npy --correction 1"), "1.0\n");
    expect_output(run_tool("samebits run sum bytes.npy --output-type int8"), "-56\n");
    expect_output(run_tool("samebits run --output-type float16 var row.npy"), "0.6665\n");
}

Test(tool_operands, dtype_names_the_input_and_not_the_mask) {
    write_npy("raw.npy", "<V1", "(3,)", "\x38\x40\x48", 3);
    expect_output(run_tool("samebits run sum raw.npy --dtype float8_e4m3fn --where mask.npy"),
                  "5.0\n");
}

Test(tool_operands, a_function_takes_one_file) {
    expect_output(run_tool("samebits run exp row.npy"), "[1.0, 2.7182817, 7.389056]\n");
    expect_refusal(run_tool("samebits run exp bytes.npy"), 1, "int8");
    expect_refusal(run_tool("samebits run exp row.npy row.npy"), 2, "exp takes 1 .npy file; got 2");
    expect_refusal(run_tool("samebits run exp row.npy --axis 0"), 2, "exp has no option --axis");
}

Test(tool_operands, an_axis_that_is_left_out_gets_the_rows_default) {
    const int8_t values[] = {1, 2, 3, 4};
    write_npy("square.npy", "|i1", "(2, 2)", values, sizeof values);
    expect_output(run_tool("samebits run vecdot square.npy square.npy"), "[5, 25]\n");
    expect_output(run_tool("samebits run vecdot square.npy square.npy --axis 0"), "[10, 20]\n");
    expect_output(run_tool("samebits run vecdot square.npy square.npy --axis None"), "30\n");
    expect_output(run_tool("samebits run --axis all vecdot square.npy square.npy --memory 1"),
                  "30\n");
}

Test(tool_operands, a_vector_lies_along_the_axis) {
    const char *const cases[][2] = {
        {"x.npy row.npy", "[6.5, nan]\n"},
        {"bytes.npy x.npy --axis 0", "[-100.0, nan, -100.0]\n"},
        {"x.npy bytes.npy --axis 0 --where mask.npy", "[-100.0, 0.0, -100.0]\n"},
        {"x.npy row.npy --where mask.npy --initial 0.5 --keepdims", "[[6.5],\n [-7.5]]\n"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_output(run_tool("samebits run vecdot %s", cases[i][0]), cases[i][1]);
        expect_output(run_tool("samebits run vecdot %s --memory 1", cases[i][0]), cases[i][1]);
    }
    expect_output(run_tool("samebits run vecdot x.npy bytes.npy --axis 0 --where mask.npy "
                           "--accumulate -o row.npy --memory 1; samebits run max row.npy --axis="),
                  "[-100.0, 1.0, -98.0]\n");
    expect_refusal(run_tool("samebits run vecdot x.npy bytes.npy"), 1, "x2 has 2 elements");
    expect_refusal(run_tool("samebits run vecdot x.npy 2"), 1, "2: No such file");
    expect_refusal(run_tool("samebits run rms_norm x.npy --weight 2"), 1,
                   "a plain number cannot stand there");
}

Test(tool_operands, statistics_of_two_files) {
    write_npy("x.npy", "<f4", "(2, 3)", (float[]){1, 2, 6, 4, __builtin_nanf(""), 0}, 24);
    write_npy("w.npy", "<i2", "(3,)", (short[]){1, 1, 2}, 6);
    static const char *const cases[][2] = {
        {"average x.npy w.npy --axis 1", "[3.75, nan]\n"},
        {"nanaverage x.npy w.npy --axis 1", "[3.75, 1.3333334]\n"},
        {"covariance x.npy w.npy --axis 1 --ddof 1", "[1.5, nan]\n"},
        {"nancovariance x.npy w.npy --axis 1", "[1.0, -1.0]\n"},
        {"correlation w.npy w.npy", "1.0\n"},
        {"nancorrelation x.npy w.npy --axis 1", "[0.9819805, -1.0]\n"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_output(run_tool("samebits run %s", cases[i][0]), cases[i][1]);
        expect_output(run_tool("samebits run %s --memory 1", cases[i][0]), cases[i][1]);
    }
}

Test(tool_operands, dtype_names_the_raw_bytes_of_each_input) {
    write_npy("e4m3.npy", "<V1", "(3,)", "\x38\x40\x48", 3);         /* 1, 2, 4 */
    write_npy("bf16.npy", "<V2", "(3,)", "\0\x40\0\x40\x80\x3f", 6); /* 2, 2, 1 */
    expect_output(run_tool("samebits run vecdot e4m3.npy bf16.npy --dtype e4m3fn,bf16"), "10.0\n");
    expect_output(run_tool("samebits run vecdot row.npy bf16.npy --dtype bf16"), "4.0\n");
    expect_output(run_tool("samebits run vecdot bf16.npy bf16.npy --dtype bf16"), "9.0\n");
    expect_refusal(run_tool("samebits run vecdot row.npy row.npy --dtype bf16"), 1,
                   "row.npy: holds float32, not bfloat16");
    expect_refusal(run_tool("samebits run vecdot row.npy bf16.npy --dtype bf16,bf16"), 1,
                   "row.npy: holds float32, not bfloat16");
    expect_refusal(run_tool("samebits run fmax row.npy bf16.npy --dtype bf16"), 1,
                   "row.npy: holds float32, not bfloat16");
    expect_refusal(run_tool("samebits run sum bf16.npy --dtype bf16,bf16"), 2,
                   "--dtype has 2 types, but sum has 1 input");
    expect_refusal(run_tool("samebits run vecdot bf16.npy row.npy --dtype bf16,"), 2, "got ''");
}

#define WITH_CHANGED_ROW(change) "MUTATION='" change "' " WITH_MUTANT("changed_row")

Test(tool_operands, an_op_is_served_by_its_shape_rule_whatever_its_kind) {
    expect_output(
        run_tool(WITH_CHANGED_ROW("fmax kind new") "samebits run fmax row.npy 1 --memory 1"),
        "[1.0, 1.0, 2.0]\n");
    expect_output(run_tool(WITH_CHANGED_ROW(
                      "vecdot kind new") "samebits run vecdot row.npy row.npy --memory 1"),
                  "5.0\n");
    const char *const commands[] = {"run sum row.npy", "fold sum 1", "bench sum"};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        expect_refusal(run_tool(WITH_CHANGED_ROW("sum shape_rule new") "samebits %s", commands[i]),
                       1, "sum has a shape rule or an input rule that this tool does not know");
}

Test(tool_operands, two_outputs_are_printed_or_written) {
    expect_output(run_tool("samebits run minmax row.npy"), "0.0\n2.0\n");
    expect_output(run_tool("samebits run minmax row.npy -o low.npy -o high.npy; "
                           "samebits run sum low.npy; samebits run sum high.npy"),
                  "0.0\n2.0\n");
}

Test(tool_operands, neither_output_is_written_if_one_cannot_be) {
    expect_output(run_tool("mkdir out; echo old >out/low.npy"), "");
    expect_refusal(run_tool("samebits run minmax row.npy -o out/low.npy -o no/high.npy"), 1,
                   "cannot write no/high.npy");
    expect_refusal(run_tool("samebits run minmax row.npy -o out/new.npy -o out/./new.npy"), 1,
                   "the same file");
    expect_output(run_tool("ls -A out; cat out/low.npy"), "low.npy\nold\n");
}

Test(tool_operands, accumulate_keeps_an_old_nan) {
    expect_output(run_tool("samebits run max x.npy --axis 0 -o out.npy; "
                           "samebits run max row.npy --axis= --accumulate -o out.npy; "
                           "samebits run max out.npy --axis="),
                  "[1.0, nan, 3.0]\n");
}

Test(tool_operands, old_values_may_be_in_any_order) {
    write_npy_with_header("out.npy", "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3)}",
                          "\0\1\0\2\0\3\0\4\0\5\0\6", 12);
    const int16_t tens[] = {10, 20, 30, 40, 50, 60};
    write_npy("tens.npy", "<i2", "(2, 3)", tens, sizeof tens);
    expect_output(run_tool("samebits run sum tens.npy --axis= --output-type int16 --accumulate "
                           "-o out.npy; samebits run max out.npy --axis="),
                  "[[11, 23, 35],\n [42, 54, 66]]\n");
}

Test(tool_operands, a_refused_accumulation_leaves_the_file) {
    expect_output(run_tool("cp row.npy out.npy"), "");
    expect_refusal(run_tool("samebits run sum x.npy --accumulate"), 2, "--accumulate needs -o");
    expect_refusal(run_tool("samebits run sum x.npy --accumulate -o new.npy"), 1,
                   "needs the old values there, as float32 ()");
    expect_refusal(run_tool("samebits run sum x.npy --axis 1 --accumulate -o out.npy"), 1,
                   "out.npy: has shape (3,); to accumulate, wanted the result's, (2,)");
    expect_refusal(
        run_tool("samebits run sum x.npy --axis 0 --output-type float64 --accumulate -o out.npy"),
        1, "out.npy: holds float32");
    expect_output(run_tool("cmp row.npy out.npy && test ! -e new.npy"), "");
}

Test(tool_operands, mistakes_are_named) {
    expect_refusal(run_tool("samebits run clip x.npy 0"), 2, "3 .npy files or numbers; got 2");
    expect_refusal(run_tool("samebits run fmax 1 2"), 1, "every input is a plain number");
    expect_refusal(run_tool("samebits run fmax x.npy bytes.npy"), 1, "x2 has type int8");
    expect_refusal(run_tool("samebits run fmax bytes.npy 0.5"), 1, "int8 cannot hold");
    expect_refusal(run_tool("samebits run minmax x.npy -o a.npy"), 2, "has 2 outputs");
    expect_refusal(run_tool("samebits run sum x.npy --where row.npy"), 1, "wanted bool");
    expect_refusal(run_tool("samebits run max x.npy --where mask.npy"), 1, "wanted initial");
    expect_refusal(run_tool("samebits run sum x.npy --initial 1,5"), 1, "initial is '1,5'");
    expect_refusal(run_tool("samebits run sum x.npy --initial 1 --initial 2"), 2, "came twice");
    expect_refusal(run_tool("samebits run mean x.npy --initial 1"), 2, "no option --initial");
    expect_refusal(run_tool("samebits run max x.npy --output-type float64"), 1, "wanted float32");
    expect_refusal(run_tool("samebits run sum x.npy --output-type f8"), 2, "--output-type wants");
}

static void expect_the_same_files_from_cuda(const char *environment) {
    const char *const calls[] = {
        "clip x.npy -1 row.npy -o $a", "exp x.npy -o $a",
        "vecdot bytes.npy x.npy --axis 0 --where mask.npy --accumulate -o $a --memory 1",
        "sum x.npy --axis 0 --initial 1 --accumulate -o $a",
        "minmax x.npy --axis 0 --where mask.npy --accumulate -o $a -o $b"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        expect_output(run_tool("set -e; for device in cpu cuda; do a=$device-a.npy b=$device-b.npy;"
                               "cp row.npy $a; cp row.npy $b; %s samebits run %s --device $device;"
                               "done; cmp cpu-a.npy cuda-a.npy; cmp cpu-b.npy cuda-b.npy",
                               environment, calls[i]),
                      "");
}

Test(tool_operands, a_fake_gpu_writes_the_same_files) {
    expect_the_same_files_from_cuda(WITH_MUTANT("fake_gpu"));
}

Test(tool_operands, a_gpu_writes_the_same_files) {
    backend_or_skip("cuda");
    expect_the_same_files_from_cuda("");
}

Test(tool_operands, pow_takes_a_number_on_either_side_and_sqrt_takes_float64) {
    write_npy("x.npy", "<f4", "(3,)", (float[]){4, 0.25F, -1}, 12);
    write_npy("column.npy", "<f4", "(2, 1)", (float[]){2, -1}, 8);
    write_npy("wide.npy", "<f8", "(2,)", (double[]){2, -0.0}, 16);
    expect_output(run_tool("samebits run pow x.npy 0.5"), "[2.0, 0.5, nan]\n");
    expect_output(run_tool("samebits run pow 16 x.npy"), "[65536.0, 2.0, 0.0625]\n");
    expect_output(run_tool("samebits run pow x.npy column.npy --memory 1"),
                  "[[16.0, 0.0625, 1.0],\n [0.25, 4.0, -1.0]]\n");
    expect_output(run_tool("samebits fold pow 1 nan --dtype bfloat16"), "1.0\n");
    expect_output(run_tool("samebits run sqrt wide.npy"), "[1.4142135623730951, -0.0]\n");
    expect_output(run_tool("samebits fold sqrt 2"), "1.4142135623730951\n");
    expect_refusal(run_tool("samebits run pow wide.npy 2"), 1, "float64");
    expect_refusal(run_tool("samebits run rsqrt wide.npy"), 1, "float64");
}
