/* Groups, running totals and windows have the same bits however --memory cuts the files, and stay
 * within it. */
#include "drawn_call.h"
#include "npy_sample.h"
#include "run_tool.h"
#include "tests/mutants/mutant_run.h"

#include <stdio.h>
#include <sys/resource.h>

typedef enum Kind { GROUPED, RUNNING, ROLLING } Kind;

/* Of a random integer type and byte order. Some are negative, or for unsigned types 100. */
static void write_labels(int64_t length, int64_t groups, Random *random) {
    const int size = 1 << random_below(random, 4);
    const bool is_signed = random_one_in(random, 2), big_endian = random_one_in(random, 3);
    const int64_t pattern = random_below(random, 4), favourite = random_below(random, groups);
    unsigned char bytes[MAX_ELEMENTS * 8];
    for (int64_t i = 0; i < length; i++) {
        int64_t label = random_below(random, groups);
        if (pattern == 0)
            label = i * groups / length;
        else if (pattern == 1 && !random_one_in(random, 5))
            label = favourite;
        if (random_one_in(random, 12))
            label = is_signed ? -1 - random_below(random, 128) : 100;
        for (int byte = 0; byte < size; byte++)
            bytes[i * size + (big_endian ? size - 1 - byte : byte)] =
                (unsigned char)((uint64_t)label >> 8 * byte);
    }
    char type[TEXT_SIZE] = "", shape[TEXT_SIZE] = "";
    append(type, "%c%c%d", big_endian ? '>' : '<', is_signed ? 'i' : 'u', size);
    append(shape, "(%d,)", (int)length);
    write_npy("labels.npy", type, shape, bytes, (size_t)(length * size));
}

static void draw_slicing(Kind kind, int64_t length, Random *random, char call[TEXT_SIZE]) {
    const int64_t size = 1 + random_below(random, random_one_in(random, 2) ? 4 : length / 3 + 4);
    if (kind == RUNNING)
        append(call, " --running%s", random_one_in(random, 2) ? " --reverse" : "");
    if (kind == ROLLING)
        append(call, " --window %d", (int)size);
    if (kind != GROUPED)
        return;
    write_labels(length, size, random);
    append(call, " --groups labels.npy");
    if (!random_one_in(random, 3))
        append(call, " --count %d", (int)(size - 1 + random_below(random, 4)));
}

static void draw_call(const SamebitsOp *op, Kind kind, Random *random, char call[TEXT_SIZE]) {
    const SamebitsRow *row = samebits_op_row(op);
    const char *type = draw_type(op, random);
    const Shape shape = draw_shape(random);
    const int axis = (int)random_below(random, shape.rank);
    write_random("x.npy", type, shape, random);
    append(call, "%s x.npy --axis %d", row->name,
           random_one_in(random, 2) ? axis : axis - shape.rank);
    draw_slicing(kind, shape.extents[axis], random, call);
    if (draws_option(row, "where", 2, random)) {
        write_random("mask.npy", "b1", draw_broadcast(shape, random), random);
        append(call, " --where mask.npy");
    }
    static const char *const options[][2] = {{"last", ""}, {"initial", "2"}, {"correction", "1"}};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        if (draws_option(row, options[i][0], 3, random))
            append(call, " --%s %s", options[i][0], options[i][1]);
    const bool may_choose = !strcmp(row->output_type, "total") || !strcmp(row->output_type, "real");
    const bool chooses = may_choose && random_one_in(random, 3);
    if (chooses)
        append(call, " --output-type %s", random_one_in(random, 2) ? "float64" : "float16");
    const bool keeps_floats = *type == 'f' && (may_choose || !strcmp(row->output_type, "input"));
    if ((chooses || keeps_floats) && random_one_in(random, 2))
        append(call, " --min-count %d", (int)random_below(random, 6));
    append(call, " -o /dev/fd/3%s", row->output_count == 2 ? " -o /dev/fd/4" : "");
}

static void expect_the_single_call(Kind kind, const char *environment, const char *device,
                                   uint64_t seed, int rounds) {
    Random random = {seed};
    int calls = 0, refused = 0;
    write_sample("old.npy", "old", 3);
    for (int round = 0; round < rounds; round++)
        for (int32_t i = 0; samebits_op_at(i); i++) {
            const SamebitsRow *row = samebits_op_row(samebits_op_at(i));
            if (strcmp(row->kind, "reduction") != 0 || strcmp(row->cuts, "states") != 0)
                continue;
            char call[TEXT_SIZE] = "";
            draw_call(samebits_op_at(i), kind, &random, call);
            const int memory = draw_memory(&random) * (kind == GROUPED ? 16 : 2);
            refused += compare_with_single_call(call, environment, device, memory);
            calls++;
        }
    cr_expect_geq(calls, 27 * rounds);
    cr_expect_lt(refused, calls / 5);
}

Test(tool_slicing_blocks, groups_are_the_single_calls) {
    expect_the_single_call(GROUPED, "", "cpu", 1, 6);
}

Test(tool_slicing_blocks, running_totals_are_the_single_calls) {
    expect_the_single_call(RUNNING, "", "cpu", 2, 4);
}

Test(tool_slicing_blocks, windows_are_the_single_calls) {
    expect_the_single_call(ROLLING, "", "cpu", 3, 3);
}

Test(tool_slicing_blocks, so_are_those_of_a_fake_gpu) {
    for (Kind kind = GROUPED; kind <= ROLLING; kind++)
        expect_the_single_call(kind, WITH_MUTANT("fake_gpu"), "cuda", 4, 1);
}

/* x.npy and f.npy are 6000 x 70 float32, in C and in Fortran order. A third of the labels are 5. */
static void write_wide_samples(void) {
    enum { ROWS = 6000, COLUMNS = 70 };
    static float values[ROWS * COLUMNS];
    static bool mask[ROWS * COLUMNS];
    static int32_t labels[ROWS];
    Random random = {5};
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        values[i] = random_one_in(&random, 50) ? __builtin_nanf("")
                                               : (float)random_below(&random, 200) * 0.1F - 10;
        mask[i] = random_one_in(&random, 2);
    }
    for (int i = 0; i < ROWS; i++)
        labels[i] = random_one_in(&random, 3) ? 5 : (int32_t)random_below(&random, 1500);
    write_npy("x.npy", "<f4", "(6000, 70)", values, sizeof values);
    write_npy_with_header("f.npy", "{'descr': '<f4', 'fortran_order': True, 'shape': (6000, 70)}",
                          values, sizeof values);
    write_npy("mask.npy", "|b1", "(6000, 70)", mask, sizeof mask);
    write_npy("labels.npy", "<i4", "(6000,)", labels, sizeof labels);
}

/* These blocks are mapped and not copied, and have many lines. Printing leaves some of them out. */
Test(tool_slicing_blocks, large_blocks_and_shortened_text_are_the_same) {
    write_wide_samples();
    const char *const calls[] = {"nansum x.npy --groups labels.npy --min-count 3",
                                 "nanargmax x.npy --groups labels.npy --where mask.npy",
                                 "minmax f.npy --groups labels.npy --count 20 --where mask.npy",
                                 "argmin f.npy --groups labels.npy --last",
                                 "nanmean x.npy --running --where mask.npy --min-count 2000",
                                 "nanargmin f.npy --running --reverse",
                                 "nanvar x.npy --window 300 --min-count 295",
                                 "argmax f.npy --window 7"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        const char *outputs = strstr(calls[i], "minmax") ? "-o - -o /dev/stdout" : "-o -";
        const ToolRun whole = run_tool("samebits run %s --axis 0", calls[i]);
        cr_assert_eq(whole.status, 0, "%s", whole.err);
        expect_output(run_tool("samebits run %s --axis 0 --memory 600K", calls[i]), whole.out);
        expect_output(
            run_tool("samebits run %s --axis 0 --memory 600K %s | cksum", calls[i], outputs),
            run_tool("samebits run %s --axis 0 %s | cksum", calls[i], outputs).out);
    }
}

Test(tool_slicing_blocks, only_groups_that_pass_the_memory_need_a_temporary_file) {
    write_wide_samples();
    const char *call = "samebits run nansum x.npy --axis 0 --groups labels.npy --memory 1M";
    expect_output(run_tool("mkdir spills; TMPDIR=spills %s -o y.npy; ls -A spills", call), "");
    expect_output(run_tool("TMPDIR=absent %s --count 6 -o y.npy; cp y.npy old.npy", call), "");
    expect_refusal(run_tool("TMPDIR=absent %s --count 20000 -o y.npy", call), 1,
                   "cannot write a temporary file in absent (TMPDIR), for more groups than "
                   "--memory holds: No such file");
    expect_output(run_tool("cmp y.npy old.npy; ls -A | grep -c samebits; true"), "0\n");
}

/* Sparse files of zeros: x.npy has 2^23 float64, and labels.npy as many int64. */
static void write_long_zeros(void) {
    write_npy("x.npy", "<f8", "(8388608,)", "", 0);
    write_npy("labels.npy", "<i8", "(8388608,)", "", 0);
    expect_output(run_tool("truncate -s +64M x.npy labels.npy"), "");
}

/* ASan would keep the memory that the library frees after each block. */
Test(tool_slicing_blocks, resident_memory_is_bounded) {
    enum { FILE_KIB = 64 << 10 };
    write_long_zeros();
    const char *const calls[] = {"--running --min-count 2", "--window 20000", "--window 8388608",
                                 "--groups labels.npy", "--groups labels.npy --count 8388608"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        expect_output(run_tool("ASAN_OPTIONS=$ASAN_OPTIONS:quarantine_size_mb=0 TMPDIR=. "
                               "samebits run max x.npy %s --memory 2M -o /dev/null",
                               calls[i]),
                      "");
        struct rusage usage;
        cr_assert_eq(getrusage(RUSAGE_CHILDREN, &usage), 0);
        cr_assert_lt(usage.ru_maxrss, FILE_KIB * 3 / 4, "%s took %ld KiB", calls[i],
                     usage.ru_maxrss);
    }
}

Test(tool_slicing_blocks, what_cannot_fit_is_refused_with_a_size_that_is_enough) {
    write_long_zeros();
    const char *window = "samebits run max x.npy --window 100000";
    expect_refusal(run_tool("echo old >y.npy; %s --memory 2M -o y.npy", window), 1,
                   "max: a window of 100000 positions does not fit in 2097152 bytes; wanted more, "
                   "such as --memory 8M");
    expect_output(run_tool("%s --memory 8M | head -n 1", window),
                  "[0.0, 0.0, 0.0, ..., 0.0, 0.0, 0.0]\n");
    expect_refusal(run_tool("samebits run sum x.npy --groups labels.npy --count 1000000000000"), 1,
                   "sum: a count of 1000000000000 groups does not fit in 100663296 bytes");
    expect_output(run_tool("cat y.npy; ls -A | grep -c samebits; true"), "old\n0\n");
}

/* One column's windows would fit, but it would take a read and a write for each element. */
Test(tool_slicing_blocks, a_window_that_leaves_room_for_too_few_columns_is_refused) {
    write_npy("x.npy", "<f4", "(1048576, 16)", "", 0);
    expect_refusal(run_tool("truncate -s +64M x.npy; "
                            "samebits run max x.npy --axis 0 --window 100000 --memory 8M"),
                   1, "a window of 100000 positions does not fit");
}
