/* Which files `samebits run` reads, and how it refuses the others. */
#include "npy_sample.h"
#include "run_tool.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Copies the string value of `key` from a line of JSON. False if the line has no such key. */
static bool manifest_field(const char *line, const char *key, char value[64]) {
    char quoted[32];
    const int length = snprintf(quoted, sizeof quoted, "\"%s\": \"", key);
    const char *found = strstr(line, quoted);
    return found && sscanf(found + length, "%63[^\"]", value) == 1;
}

Test(tool_npy, files_of_other_projects) {
    const char *data = getenv("SAMEBITS_TEST_DATA");
    if (!data) {
        cr_skip_test("SAMEBITS_TEST_DATA is not set");
        return;
    }
    char line[2048];
    (void)snprintf(line, sizeof line, "%s/suites/npy/manifest.json", data);
    FILE *manifest = fopen(line, "r");
    cr_assert_not_null(manifest, "cannot open %s", line);
    int seen = 0;
    while (fgets(line, sizeof line, manifest)) {
        char file[64];
        char want[64];
        if (!manifest_field(line, "file", file))
            continue;
        seen++;
        /* The copy's name must not be what matches the cause. */
        const ToolRun run = run_tool(
            "cp -f '%s/suites/npy/%s' in.npy && samebits run sum in.npy -o out.npy", data, file);
        if (manifest_field(line, "refuse", want)) {
            expect_refusal(run, 1, want);
            continue;
        }
        cr_assert(manifest_field(line, "sum", want));
        expect_output(run, "");
        expect_output(run_tool("od -An -tx1 -j128 out.npy | tr -d ' \\n'"), want);
    }
    cr_assert_eq(fclose(manifest), 0);
    cr_expect_eq(seen, 18);
}

Test(tool_npy, big_endian_data_is_swapped_and_the_file_is_not) {
    write_npy("x.npy", ">i2", "(2,)", "\x01\x00\xff\xfe", 4);
    expect_output(run_tool("cp x.npy old.npy; samebits run sum x.npy; cmp x.npy old.npy"), "254\n");
    write_npy("x.npy", ">f8", "()", "\x3f\xf8\0\0\0\0\0\0", 8);
    expect_output(run_tool("samebits run max x.npy"), "1.5\n");
}

Test(tool_npy, fortran_order_and_other_writers_headers) {
    const char *const headers[] = {
        "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }   \n",
        "{\"shape\":(2,3,),\"fortran_order\":True,\"descr\":\"u1\"}",
        "{u'descr': u'=u1',\n u'fortran_order': True, u'shape': (2L, 3L)}\n"};
    for (size_t i = 0; i < sizeof headers / sizeof *headers; i++) {
        write_npy_with_header("x.npy", headers[i], "\1\2\3\4\5\6", 6);
        expect_output(run_tool("samebits run sum x.npy --axis 1"), "[9, 12]\n");
    }
}

Test(tool_npy, raw_bytes_need_a_type) {
    const uint16_t bfloats[] = {0x3fc0, 0x4000};
    const char *const descrs[] = {"|V2", "<V2"};
    for (int i = 0; i < 2; i++) {
        write_npy("x.npy", descrs[i], "(2,)", bfloats, sizeof bfloats);
        expect_output(run_tool("samebits run sum x.npy --dtype bfloat16"), "3.5\n");
        expect_refusal(run_tool("samebits run sum x.npy"), 1, "--dtype bfloat16");
        expect_refusal(run_tool("samebits run sum x.npy --dtype float32"), 1, "has 4 bytes");
    }
    expect_output(run_tool("samebits run max examples/nan_row.npy --dtype float32"), "nan\n");
    expect_refusal(run_tool("samebits run max examples/nan_row.npy --dtype int32"), 1,
                   "holds float32, not int32");
}

/* Each file holds [1, 2, 4], with the descr that NumPy 2.4 and ml_dtypes 0.7 give it. */
Test(tool_npy, a_type_that_the_file_rules_out_is_refused) {
    write_npy("e5m2.npy", "<f1", "(3,)", "\x3c\x40\x44", 3);
    write_npy("e4m3.npy", "<V1", "(3,)", "\x38\x40\x48", 3);
    write_npy("bf16.npy", ">V2", "(3,)", "\x3f\x80\x40\x00\x40\x80", 6);
    expect_output(run_tool("samebits run sum e5m2.npy"), "7.0\n");
    expect_output(run_tool("samebits run sum e4m3.npy --dtype float8_e4m3fn"), "7.0\n");
    expect_output(run_tool("samebits run sum bf16.npy --dtype bfloat16"), "7.0\n");
    const char *const cases[][2] = {
        {"e5m2.npy --dtype float8_e4m3fn", "holds float8_e5m2, not float8_e4m3fn"},
        {"e5m2.npy --dtype uint8", "holds float8_e5m2, not uint8"},
        {"e4m3.npy", "as in --dtype float8_e4m3fn. Other"},
        {"e4m3.npy --dtype float8_e5m2", "such as float8_e4m3fn, not float8_e5m2"},
        {"e4m3.npy --dtype int8", "such as float8_e4m3fn, not int8"},
        {"bf16.npy --dtype float16", "such as bfloat16, not float16"},
        {"bf16.npy --dtype bfloat16 --axis= --output-type float16 --accumulate -o bf16.npy",
         "such as bfloat16, not float16"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_refusal(run_tool("samebits run sum %s", cases[i][0]), 1, cases[i][1]);
}

Test(tool_npy, bytes_without_an_order_may_be_any_type) {
    write_npy("x.npy", "|V1", "(3,)", "\x3c\x40\x44", 3);
    expect_output(run_tool("samebits run sum x.npy --dtype float8_e5m2"), "7.0\n");
    expect_output(run_tool("samebits run sum x.npy --dtype uint8"), "192\n");
    expect_refusal(run_tool("samebits run sum x.npy"), 1, "float8_e4m3fn or float8_e5m2");
}

Test(tool_npy, a_second_array_in_the_file_gets_a_warning) {
    const ToolRun run = run_tool("cat examples/nan_row.npy examples/nan_row.npy >x.npy; "
                                 "samebits run nanmax x.npy");
    cr_expect_eq(run.status, 0);
    cr_expect_str_eq(run.out, "1.8522782\n");
    expect_contains(run.err, "ignoring 256 bytes");
}

static void expect_file_refused(const char *cause) {
    const ToolRun run = run_tool("samebits run sum x.npy");
    expect_refusal(run, 1, cause);
    expect_contains(run.err, "x.npy: ");
}

Test(tool_npy, other_formats_are_named) {
    expect_file_refused("No such file");
    expect_output(run_tool("mkdir x.npy"), "");
    expect_file_refused("directory");
    expect_output(run_tool("rmdir x.npy; mkfifo x.npy"), "");
    expect_file_refused("pipe");
    expect_output(run_tool("rm x.npy"), "");
    const char *const files[][2] = {{"", "is empty"},
                                    {"PK\3\4 and more", ".npz"},
                                    {"a;b\r\n1,5;2\r\n", "CSV"},
                                    {"\x80\x04\x95", "pickle"},
                                    {"\x1f\x8b\x08", "gzip"},
                                    {"\1\2\3", "binary data"},
                                    {"version https://git-lfs", "Git LFS"},
                                    {"\x93NUMPY\4\1 and more", "version 4.1"}};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        write_sample("x.npy", files[i][0], strlen(files[i][0]));
        expect_file_refused(files[i][1]);
    }
    write_sample("x.npy", "\x93NUMPY\2\0\xff\xff\xff\xff{", 13);
    expect_file_refused("the header claims 4294967307 bytes");
    expect_output(run_tool("LC_ALL=C sed 's/$/\\r/' examples/nan_row.npy >x.npy"), "");
    expect_file_refused("text mode");
}

Test(tool_npy, unusable_types_and_shapes_are_named) {
    const char *const files[][3] = {
        {"|O", "(1,)", "pickle"},
        {"<c8", "(1,)", "complex"},
        {"|S3", "(1,)", "strings"},
        {"<M8[ns]", "(1,)", "datetime64"},
        {"<f16", "(1,)", "long double"},
        {"<i3", "(1,)", "'<i3'"},
        {"<i36", "(1,)", "'<i36'"},
        {"<", "(1,)", "'descr'"},
        {"<f4", "(-1,)", "extent 0"},
        {"<f4", "(1, 2.5)", "extent 1"},
        {"<f4", "(9223372036854775808,)", "extent 0"},
        {"<f4", "4", "not a tuple"},
        {"<f4", "(4294967296, 4294967296)", "overflows"},
        {"<f4", "(4611686018427387904,)", "overflows"},
        {"<f4", "(1000000000000,)", "needs 4000000000000 bytes of data, but the file has 4"}};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        write_npy("x.npy", files[i][0], files[i][1], "data", 4);
        expect_file_refused(files[i][2]);
    }
}

/* ASan needs more address space than any cap leaves. */
#ifdef __SANITIZE_ADDRESS__
#define IN_256_MIB ""
#else
#define IN_256_MIB "ulimit -v 262144; "
#endif

/* x.npy gets a hole of that size at its end. */
static ToolRun sum_in_256_mib(const char *hole) {
    return run_tool("truncate -s +%s x.npy; " IN_256_MIB "samebits run sum x.npy", hole);
}

/* A block has a long run of each row, so it spans nearly all 512 MiB. */
Test(tool_npy, runs_that_span_too_many_addresses_are_copied) {
    write_npy("x.npy", "<f8", "(16, 4194304)", "", 0);
    expect_output(
        run_tool("truncate -s +512M x.npy; " IN_256_MIB
                 "SAMEBITS_THREADS=1 samebits run sum x.npy --axis 0 --memory 9M | head -n 1"),
        "[0.0, 0.0, 0.0, ..., 0.0, 0.0, 0.0]\n");
}

Test(tool_npy, a_header_is_judged_in_little_memory_whatever_the_files_size) {
    const char *const files[][3] = {
        {"(1000000000000,)", "0", "needs 1000000000000 bytes of data, but the file has 1"},
        {"(1000000000000,)", "1G", "but the file has 1073741825"},
        {"(4294967296, 4294967296)", "1G", "overflows 64 bits"},
        {"(4398046511105,)", "4T", "wanted at most 2^42"}};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        write_npy("x.npy", "|u1", files[i][0], "\7", 1);
        expect_refusal(sum_in_256_mib(files[i][1]), 1, files[i][2]);
    }
    write_sample("x.npy", "\x93NUMPY\2\0\0\0\0\x40{", 13);
    expect_refusal(sum_in_256_mib("512M"), 1, "the header claims 1073741836 bytes");
    expect_refusal(sum_in_256_mib("1G"), 1, "has a header of 1073741836 bytes");
    write_npy("x.npy", "|u1", "(1,)", "\7", 1);
    cr_expect_str_eq(sum_in_256_mib("1G").out, "7\n");
}

Test(tool_npy, the_rank_may_be_64_and_no_more) {
#define ONES "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,"
    write_npy("x.npy", "|u1", "(" ONES ONES ONES ONES ")", "\7", 1);
    expect_output(run_tool("samebits run max x.npy --keepdims -o y.npy; samebits run sum y.npy"),
                  "7\n");
    write_npy("x.npy", "|u1", "(" ONES ONES ONES ONES "1)", "\7", 1);
    expect_file_refused("more than 64 axes");
}

Test(tool_npy, damaged_headers_are_named) {
    const char *const headers[][2] = {
        {"{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': ()}", "structured"},
        {"{'descr': '<f4', 'shape': ()}", "it needs"},
        {"{'descr': '<f4', 'fortran_order': 0, 'shape': ()}", "True or False"},
        {"{'descr': '<f4', 'order': False}", "unknown key 'order'"},
        {"{'descr': '<f4' 'shape': ()}", "after 'descr'"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': ()} x", "goes on"},
        {"{'descr': '<f4", "'descr'"},
        {"{'descr", "expected a key"},
        {"", "does not start"}};
    for (size_t i = 0; i < sizeof headers / sizeof *headers; i++) {
        write_npy_with_header("x.npy", headers[i][0], "data", 4);
        expect_file_refused(headers[i][1]);
    }
}

Test(tool_npy, a_file_cut_anywhere_is_truncated) {
    const int lengths[] = {1, 5, 6, 8, 9, 10, 11, 12, 60, 127, 128, 129, 255};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        expect_output(run_tool("head -c %d examples/nan_row.npy >x.npy", lengths[i]), "");
        expect_file_refused("truncated");
    }
}
