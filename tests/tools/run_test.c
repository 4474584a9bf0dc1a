/* The flags of `samebits run`, and how it prints. */
#include "npy_sample.h"
#include "run_tool.h"
#include "tests/support/calls.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* numpy.arange(12).reshape(2, 3, 2) */
static void write_cube(void) {
    const int8_t values[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    write_npy("cube.npy", "|i1", "(2, 3, 2)", values, sizeof values);
}

Test(tool_run, a_nan_reaches_max_and_not_nanmax) {
    expect_output(run_tool("samebits run max examples/nan_row.npy --axis 1"),
                  "[1.5792128, nan, 1.4656488, 1.8522782]\n");
    expect_output(run_tool("samebits run nanmax examples/nan_row.npy --axis 1 --device cpu"),
                  "[1.5792128, 0.54256004, 1.4656488, 1.8522782]\n");
}

Test(tool_run, axes_are_read_as_people_type_them) {
    write_cube();
    const char *const outer_axes[] = {"--axis 0,2",      "--axis=0,2",        "--axis=0, 2",
                                      "--axis '0, 2'",   "--axis 0 2",        "--axis -1,0",
                                      "--axis '(0, 2)'", "--axis [0, -1]",    "--axis 0 , -1",
                                      "--axis '(2,0,)'", "--axis 0 --axis 2", "--axis +0,2"};
    for (size_t i = 0; i < sizeof outer_axes / sizeof *outer_axes; i++) {
        expect_output(run_tool("set -f; samebits run sum cube.npy %s", outer_axes[i]),
                      "[14, 22, 30]\n");
        expect_output(run_tool("set -f; samebits run %s sum cube.npy", outer_axes[i]),
                      "[14, 22, 30]\n");
    }
    expect_output(run_tool("samebits run sum cube.npy --axis -1"), "[[1, 5, 9],\n [13, 17, 21]]\n");
    expect_output(run_tool("samebits run sum cube.npy"), "66\n");
    expect_output(run_tool("samebits run sum --axis None -- cube.npy"), "66\n");
    const char *const no_axes[] = {"--axis=", "--axis ''", "--axis '()'", "--axis '[]'"};
    for (size_t i = 0; i < sizeof no_axes / sizeof *no_axes; i++)
        expect_output(run_tool("samebits run sum cube.npy %s", no_axes[i]),
                      "[[[0, 1],\n  [2, 3],\n  [4, 5]],\n [[6, 7],\n  [8, 9],\n  [10, 11]]]\n");
}

/* As in a script that was saved with CR LF. */
Test(tool_run, a_carriage_return_is_a_space_among_axes_and_is_shown_elsewhere) {
    expect_output(run_tool("samebits run nanmax examples/nan_row.npy --axis '0,\t1\r'"),
                  "1.8522782\n");
    expect_output(run_tool("samebits run nanmax examples/nan_row.npy --axis 0, '1\r\n'"),
                  "1.8522782\n");
    expect_refusal(run_tool("samebits run max 'x.npy\r'"), 1, "x.npy\\r: No such file");
    expect_refusal(run_tool("samebits fold max '1\0332'"), 1, "'1\\x1b2'");
}

Test(tool_run, options_of_the_row_are_flags) {
    const int8_t ties[] = {7, 1, 7};
    write_npy("ties.npy", "|i1", "(3,)", ties, sizeof ties);
    expect_output(run_tool("samebits run argmax ties.npy"), "0\n");
    expect_output(run_tool("samebits run argmax ties.npy --last --keepdims"), "[2]\n");
    expect_refusal(run_tool("samebits run max ties.npy --last"), 2, "max has no option --last");
}

Test(tool_run, mistakes_are_named) {
    write_cube();
    const char *const bad_axes[] = {"none", "1.5", "0,,2", "0-2", ",", "99999999999999999999"};
    for (size_t i = 0; i < sizeof bad_axes / sizeof *bad_axes; i++)
        expect_refusal(run_tool("samebits run sum cube.npy --axis %s", bad_axes[i]), 2,
                       bad_axes[i]);
    expect_refusal(run_tool("samebits run sum cube.npy --axis $(seq 65)"), 2, "up to 64");
    expect_refusal(run_tool("samebits run sum cube.npy --axis 3"), 1, "axis");
    expect_refusal(run_tool("samebits run sum cube.npy --axis 0,0"), 1, "axis");
    expect_refusal(run_tool("samebits run sum cube.npy --axis"), 2, "--axis needs a value");
    expect_refusal(run_tool("samebits run sum cube.npy --dim 0"), 2, "no flag --dim");
    expect_refusal(run_tool("samebits run nansun cube.npy"), 1, "nansum");
    expect_refusal(run_tool("samebits run cube.npy sum"), 2, "the op comes first");
    expect_refusal(run_tool("samebits run"), 2, "needs an op");
    expect_refusal(run_tool("samebits run sum"), 2, "takes 1 .npy file; got 0");
    expect_refusal(run_tool("samebits run sum $(seq 40)"), 2, "takes 1 .npy file; got 40");
    expect_refusal(run_tool("samebits run sum cube.npy -o a -o b"), 2, "-o came 2 times");
    expect_refusal(run_tool("samebits run sum cube.npy --dtype quarter"), 2, "float16");
    expect_refusal(run_tool("samebits run sum cube.npy --device tpu"), 2, "got 'tpu'");
    expect_refusal(run_tool("samebits run sum cube.npy --device cuda:-1"), 2, "got 'cuda:-1'");
}

Test(tool_run, a_missing_gpu_is_an_error_and_not_a_fallback) {
    expect_refusal(
        run_tool("CUDA_VISIBLE_DEVICES= samebits run max examples/nan_row.npy --device cuda"), 1,
        "cannot use cuda:0");
    expect_refusal(run_tool("samebits run max examples/nan_row.npy --device cuda:99"), 1,
                   "cannot use cuda:99");
}

Test(tool_run, a_gpu_writes_the_same_file) {
    backend_or_skip("cuda");
    expect_output(run_tool("for device in cpu cuda cuda:0; do samebits run nanmean "
                           "examples/nan_row.npy --axis 1 --device $device -o $device.npy; done; "
                           "cmp cpu.npy cuda.npy && cmp cpu.npy cuda:0.npy"),
                  "");
}

/* Prints the elements as they are: the maximum over no axes. */
static ToolRun print_elements(const char *descr, const char *shape, const void *data, size_t size) {
    write_npy("values.npy", descr, shape, data, size);
    return run_tool("samebits run max values.npy --axis= %s",
                    strchr(descr, 'V') ? "--dtype bfloat16" : "");
}

Test(tool_print, floats_have_the_fewest_digits) {
    const float singles[] = {0.1F, -0.0F, 42, 0x1p-149F, FLT_MAX, -INFINITY, 1e-4F, 1e-5F, 0x1p90F};
    expect_output(print_elements("<f4", "(9,)", singles, sizeof singles),
                  "[0.1, -0.0, 42.0, 1e-45, 3.4028235e+38, -inf, 0.0001, 1e-05, 1.2379401e+27]\n");
    const double doubles[] = {0.1 + 0.2, 0x1p-1074, -DBL_MAX, 1e23, 1e15, -123.5};
    expect_output(print_elements("<f8", "(6,)", doubles, sizeof doubles),
                  "[0.30000000000000004, 5e-324, -1.7976931348623157e+308, 1e+23, "
                  "1000000000000000.0, -123.5]\n");
    const uint16_t narrow[] = {0x0001, 0x3555, 0x7bff, 0x7c00, 0xffff};
    expect_output(print_elements("<f2", "(5,)", narrow, sizeof narrow),
                  "[6e-08, 0.3333, 65504.0, inf, nan]\n");
    expect_output(print_elements("|V2", "(5,)", narrow, sizeof narrow),
                  "[9e-41, 7.93e-07, 2.65e+36, 2.66e+36, nan]\n");
}

Test(tool_print, float8_is_read_as_numpy_saves_it) {
    static const char bytes[] = "\x01\x39\x7c\x7e\x7f\x80\xfc";
    write_npy("e4m3.npy", "<V1", "(7,)", bytes, 7);
    write_npy("e5m2.npy", "<f1", "(7,)", bytes, 7);
    expect_output(run_tool("samebits run max e4m3.npy --axis= --dtype float8_e4m3fn"),
                  "[0.002, 1.1, 384.0, 448.0, nan, -0.0, -384.0]\n");
    expect_output(run_tool("samebits run max e5m2.npy --axis= --dtype float8_e5m2"),
                  "[2e-05, 0.6, inf, nan, nan, -0.0, -inf]\n");
    expect_output(run_tool("samebits run max e5m2.npy --axis="),
                  "[2e-05, 0.6, inf, nan, nan, -0.0, -inf]\n");
}

Test(tool_print, doubles_of_every_size_read_back) {
    uint64_t bits[1000];
    for (uint64_t i = 0; i < 1000; i++)
        bits[i] = (i * 0x9e3779b97f4a7c15U) % 0x7ff0000000000000U;
    const char *text = print_elements("<f8", "(1000,)", bits, sizeof bits).out;
    for (int i = 0; i < 1000; i++) {
        cr_assert_str_not_empty(text);
        char *end = NULL;
        const union {
            double value;
            uint64_t bits;
        } read = {strtod(text + 1, &end)};
        cr_assert_eq(read.bits, bits[i], "element %d", i);
        text = end;
    }
    cr_expect_str_eq(text, "]\n");
}

Test(tool_print, integers_and_bools_are_exact) {
    const int64_t words[] = {INT64_MIN, -1};
    expect_output(print_elements("<i8", "(2,)", words, sizeof words),
                  "[-9223372036854775808, -1]\n");
    expect_output(print_elements("<u8", "(2,)", words, sizeof words),
                  "[9223372036854775808, 18446744073709551615]\n");
    expect_output(print_elements("|i1", "(2,)", "\x80\x7f", 2), "[-128, 127]\n");
    expect_output(print_elements("|b1", "(2,)", "\x00\x02", 2), "[false, true]\n");
}

Test(tool_print, many_values_are_shortened) {
    int16_t values[4096];
    for (int16_t i = 0; i < 4096; i++)
        values[i] = i;
    expect_output(
        print_elements("<i2", "(2, 2048)", values, sizeof values),
        "[[0, 1, 2, ..., 2045, 2046, 2047],\n [2048, 2049, 2050, ..., 4093, 4094, 4095]]\n"
        "shortened from int16 (2, 2048); -o FILE.npy writes all of it\n");
    const ToolRun deep = print_elements("<i2", "(4, 4, 4, 4, 4, 4)", values, sizeof values);
    expect_contains(deep.out, "998, 999],\n     ...]");
    expect_output(print_elements("<i2", "(1000000000, 0)", "", 0), "[]\n");
}
