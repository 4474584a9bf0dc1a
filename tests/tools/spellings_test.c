/* What people bring from Python and the shell: names of types, None, --ddof and sizes. */
#include "npy_sample.h"
#include "run_tool.h"

static void write_samples(void) {
    write_npy("x.npy", "<f4", "(3,)", (float[]){1, 2, 4}, 12);
    write_npy("bytes.npy", "|i1", "(3,)", "\x80\x00\x7f", 3);
}

TestSuite(tool_spellings, .init = write_samples);

Test(tool_spellings, each_name_of_a_type_gives_that_type) {
    const char *const cases[][2] = {{"bf16", "0.334\n"},
                                    {"BFloat16", "0.334\n"},
                                    {"fp16", "0.3333\n"},
                                    {"Half", "0.3333\n"},
                                    {"FP32", "0.33333334\n"},
                                    {"single", "0.33333334\n"},
                                    {"fp64", "0.3333333333333333\n"},
                                    {"double", "0.3333333333333333\n"},
                                    {"E4M3FN", "0.34\n"},
                                    {"fp8_e4m3fn", "0.34\n"},
                                    {"e5m2", "0.3\n"},
                                    {"fp8_e5m2", "0.3\n"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_output(run_tool("samebits fold max 0.3333333333333333 --dtype %s", cases[i][0]),
                      cases[i][1]);
    const char *const ambiguous[] = {"float", "int", "f8", "f16", "fp8", "float8_e4m3"};
    for (size_t i = 0; i < sizeof ambiguous / sizeof *ambiguous; i++)
        expect_refusal(run_tool("samebits fold max 1 --dtype %s", ambiguous[i]), 2, "wants one of");
}

Test(tool_spellings, every_command_takes_those_names) {
    expect_output(run_tool("samebits run mean x.npy --dtype Float32 --output-type half"),
                  "2.334\n");
    expect_output(run_tool("samebits emit fmax --lang cuda --dtype BF16"),
                  run_tool("samebits emit fmax --lang cuda --dtype bfloat16").out);
    const char *check = "samebits check max --quick --device cpu --case 1 --json --dtype";
    expect_output(run_tool("%s half,INT8", check), run_tool("%s float16,int8", check).out);
    expect_output(run_tool("samebits bench max --shape tiny --dtype double,BF16 --json | "
                           "grep -o '\"dtype\": [^,]*'"),
                  "\"dtype\": \"float64\"\n\"dtype\": \"bfloat16\"\n");
}

Test(tool_spellings, ddof_is_correction) {
    expect_output(run_tool("samebits run var x.npy --ddof 1"), "2.3333333\n");
    expect_output(run_tool("samebits fold --ddof=1 nanstd 1 3 5 nan"), "2.0\n");
    expect_refusal(run_tool("samebits run var x.npy --ddof 1 --correction 0"), 2,
                   "--ddof and --correction are the same");
}

Test(tool_spellings, none_is_no_bound) {
    expect_output(run_tool("samebits run clip x.npy None 3"), "[1.0, 2.0, 3.0]\n");
    expect_output(run_tool("samebits run clip x.npy 3 none"), "[3.0, 3.0, 4.0]\n");
    expect_output(run_tool("samebits run clip bytes.npy None None"), "[-128, 0, 127]\n");
    expect_output(run_tool("samebits run clip 3 None x.npy"), "[1.0, 2.0, 3.0]\n");
    expect_output(run_tool("cp x.npy None; samebits run clip 3 ./None None"), "[3.0, 3.0, 4.0]\n");
    const char *const cases[][2] = {
        {"-inf None 0", "-inf\n"},
        {"inf 0 None --dtype float8_e5m2", "inf\n"},
        {"nan None None", "nan\n"},
        {"-448 None 0 --dtype float8_e4m3fn", "-448.0\n"},
        {"true None None --dtype bool", "true\n"},
        {"-9223372036854775808 None 0 --dtype int64", "-9223372036854775808\n"},
        {"18446744073709551615 1 None --dtype uint64", "18446744073709551615\n"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_output(run_tool("samebits fold clip %s", cases[i][0]), cases[i][1]);
    expect_refusal(run_tool("samebits fold clip None 0 1"), 1, "value 1 is 'None'");
    expect_refusal(run_tool("samebits fold max 1 None"), 1, "value 2 is 'None'");
}

Test(tool_spellings, none_is_an_options_default) {
    expect_output(run_tool("samebits run sum x.npy --axis 'None\r' --initial None"), "7.0\n");
    expect_output(run_tool("samebits fold var 1 3 --axis None --ddof None"), "1.0\n");
    expect_refusal(run_tool("samebits run sum x.npy --axis none"), 2, "None for all axes");
}

Test(tool_spellings, sizes_take_units) {
    const char *const sizes[] = {"1GB", "1GiB", "'1 gb'", "1.5G", "64MB", "512kB", "8B", "1e6"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        expect_output(run_tool("samebits run sum x.npy --memory %s", sizes[i]), "7.0\n");
    const char *const two_mebibytes[] = {"2", "2MB", "2048KiB", "0.001953125GB"};
    for (size_t i = 0; i < sizeof two_mebibytes / sizeof *two_mebibytes; i++)
        expect_contains(
            run_tool("samebits bench max --shape all --json --size %s", two_mebibytes[i]).out,
            "\"bytes\": 2097152,");
    expect_refusal(run_tool("samebits bench --size 1.5"), 2, "got '1.5'");
}

Test(tool_spellings, a_refusal_names_the_flag_that_was_typed) {
    expect_refusal(run_tool("samebits run max x.npy --output-type float64"), 1,
                   "max: --output-type is float64; wanted float32");
    expect_refusal(run_tool("samebits fold minmax 1 --dtype int8 --output-type int16"), 1,
                   "minmax: --output-type is int16; wanted int8");
    expect_refusal(run_tool("samebits run var x.npy --ddof -1"), 1, "var: --ddof is -1; wanted");
    expect_refusal(run_tool("samebits fold var 1 --ddof one"), 1, "var: --ddof is 'one'; wanted");
    expect_refusal(run_tool("samebits run var x.npy --correction -1"), 1, "--correction is -1");
    expect_refusal(run_tool("samebits run sum x.npy --ddof 1"), 2, "sum has no option --ddof");
}
