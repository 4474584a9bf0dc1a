/* `samebits run` gives the same files and text however --memory makes it cut its files. */
#include "drawn_call.h"
#include "npy_sample.h"
#include "run_tool.h"
#include "tests/mutants/mutant_run.h"

/* Returns the shape of the result. Inputs of unequal rank need `from_the_end`. */
static Shape draw_axes(Shape shape, bool from_the_end, Random *random, char call[TEXT_SIZE]) {
    const bool keepdims = random_one_in(random, 3), all = random_one_in(random, 5);
    append(call, "%s --axis=%s", keepdims ? " --keepdims" : "", all ? "None" : "");
    Shape result = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        const bool is_reduced = all || random_one_in(random, 2);
        if (is_reduced && !all)
            append(call, "%d,",
                   random_one_in(random, 2) && !from_the_end ? axis : axis - shape.rank);
        if (!is_reduced || keepdims)
            result.extents[result.rank++] = is_reduced ? 1 : shape.extents[axis];
    }
    return result;
}

static void append_extent(Shape *shape, int64_t extent) { shape->extents[shape->rank++] = extent; }

/* Either factor may be a vector, or lack the batch axis, or have an extent of 1 on it. */
static void draw_product(const SamebitsRow *row, Random *random, char call[TEXT_SIZE]) {
    const int64_t batches = 1 + random_below(random, 3), inner = random_below(random, 8);
    Shape factors[2] = {0}, result = {0};
    int64_t lines[2];
    for (int i = 0; i < 2; i++) {
        const int64_t rank = 1 + random_below(random, 3);
        lines[i] = rank > 1 ? 1 + random_below(random, 8) : 0;
        if (rank == 3) {
            append_extent(&factors[i], random_one_in(random, 4) ? 1 : batches);
            result.rank = 1;
            if (result.extents[0] < factors[i].extents[0])
                result.extents[0] = factors[i].extents[0];
        }
        if (rank > 1)
            append_extent(&factors[i], i ? inner : lines[i]);
        append_extent(&factors[i], i && rank > 1 ? lines[i] : inner);
        write_random(i ? "y.npy" : "x.npy", random_one_in(random, 2) ? "f4" : "f8", factors[i],
                     random);
    }
    for (int i = 0; i < 2; i++)
        if (lines[i])
            append_extent(&result, lines[i]);
    write_random("bias.npy", "f4", draw_broadcast(result, random), random);
    write_sample("old.npy", "old", 3);
    append(call, "%s x.npy y.npy%s", row->name, random_one_in(random, 2) ? " --bias bias.npy" : "");
}

/* Writes the files, and the words after `samebits run`. Any old values are in old.npy. */
static void draw_call(const SamebitsOp *op, Random *random, char call[TEXT_SIZE]) {
    const SamebitsRow *row = samebits_op_row(op);
    if (strcmp(row->shape_rule, "matmul") == 0) {
        draw_product(row, random, call);
        return;
    }
    const char *type = draw_type(op, random);
    bool mixes_types = false;
    const Shape shape = draw_shape(random);
    write_random("x.npy", type, shape, random);
    write_sample("old.npy", "old", 3);
    append(call, "%s x.npy", row->name);
    for (int32_t i = 1; i < row->input_count; i++) {
        const char *name = i == 1 ? "y.npy" : "z.npy";
        const bool has_own_type = strcmp(row->input_rules[i]->type_rule, "own") == 0;
        const char *own_type = has_own_type ? draw_type(op, random) : type;
        mixes_types |= own_type != type;
        write_random(name, own_type, draw_broadcast(shape, random), random);
        append(call, " %s", !has_own_type && random_one_in(random, 4) ? "1" : name);
    }
    if (strcmp(row->shape_rule, "reduce") != 0)
        return;
    const Shape result = draw_axes(shape, row->input_count > 1, random, call);
    if (draws_option(row, "where", 3, random)) {
        write_random("mask.npy", "b1", draw_broadcast(shape, random), random);
        append(call, " --where mask.npy");
    }
    static const char *const options[][2] = {{"last", ""}, {"initial", "2"}, {"correction", "1"}};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        if (draws_option(row, options[i][0], 2, random))
            append(call, " --%s %s", options[i][0], options[i][1]);
    const bool may_choose = !strcmp(row->output_type, "total") || !strcmp(row->output_type, "real");
    if (may_choose && (*type == 'i' || mixes_types || random_one_in(random, 3))) {
        append(call, " --output-type float64");
        type = "f8";
    }
    if (draws_option(row, "accumulate", 3, random)) {
        write_random("old.npy", type, result, random);
        append(call, " --accumulate");
    }
}

static void expect_the_single_call(const char *environment, const char *device, uint64_t seed,
                                   int rounds) {
    Random random = {seed};
    int calls = 0, refused = 0;
    for (int round = 0; round < rounds; round++) {
        for (int32_t op = 0; samebits_op_at(op); op++, calls++) {
            const SamebitsRow *row = samebits_op_row(samebits_op_at(op));
            char call[TEXT_SIZE] = "";
            draw_call(samebits_op_at(op), &random, call);
            append(call, " -o /dev/fd/3%s", row->output_count == 2 ? " -o /dev/fd/4" : "");
            refused += compare_with_single_call(call, environment, device, draw_memory(&random));
        }
    }
    cr_expect_lt(refused, calls / 5);
}

Test(tool_blocks, every_op_gives_the_single_calls_files) {
    expect_the_single_call("", "cpu", 1, 3);
}

Test(tool_blocks, so_does_a_fake_gpu) {
    expect_the_single_call(WITH_MUTANT("fake_gpu"), "cuda", 2, 1);
}

/* Either input may be the vector, or have an extent of 1 where the other has not. */
Test(tool_blocks, two_inputs_are_cut_together) {
    const SamebitsOp *op = samebits_op_find("vecdot");
    Random random = {4};
    write_sample("old.npy", "old", 3);
    for (int round = 0; round < 40; round++) {
        const Shape shape = draw_shape(&random);
        const int axis = (int)random_below(&random, shape.rank);
        Shape first = shape, second = {.rank = 1, .extents = {shape.extents[axis]}};
        if (round % 2)
            second = shape;
        for (int i = 0; i < shape.rank && round % 2; i++)
            if (random_one_in(&random, 2))
                (random_one_in(&random, 2) ? &first : &second)->extents[i] = 1;
        write_random("x.npy", draw_type(op, &random), first, &random);
        write_random("y.npy", draw_type(op, &random), second, &random);
        write_random("mask.npy", "b1", draw_broadcast(shape, &random), &random);
        char call[TEXT_SIZE] = "";
        append(call, "vecdot %s --axis %d -o /dev/fd/3",
               random_one_in(&random, 2) ? "x.npy y.npy" : "y.npy x.npy", axis);
        append(call, "%s", random_one_in(&random, 3) ? " --where mask.npy" : "");
        cr_expect_not(compare_with_single_call(call, "", "cpu", draw_memory(&random)), "%s", call);
    }
}

Test(tool_blocks, a_product_is_cut_along_its_rows_columns_and_batches) {
    Random random = {5};
    for (int round = 0; round < 60; round++) {
        char call[TEXT_SIZE] = "";
        draw_call(samebits_op_find("matmul"), &random, call);
        append(call, " -o /dev/fd/3");
        cr_expect_not(compare_with_single_call(call, "", "cpu", draw_memory(&random)), "%s", call);
    }
}

/* Reading one long column at a time would take a read for each element, so the block grows. */
Test(tool_blocks, the_long_lines_of_a_product_stay_whole) {
    enum { LENGTH = 40000, COUNT = 3 * LENGTH };
    static float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(i % 1001) - 499.9F;
    write_npy("wide.npy", "<f4", "(3, 40000)", values, sizeof values);
    write_npy("tall.npy", "<f4", "(40000, 3)", values, sizeof values);
    write_npy("vector.npy", "<f4", "(40000,)", values, LENGTH * sizeof *values);
    write_npy_with_header("f.npy", "{'descr': '<f4', 'fortran_order': True, 'shape': (3, 40000)}",
                          values, sizeof values);
    const char *const calls[] = {"wide.npy tall.npy", "f.npy tall.npy", "f.npy vector.npy",
                                 "vector.npy tall.npy"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        expect_output(run_tool("samebits run matmul %s --memory 330K", calls[i]),
                      run_tool("samebits run matmul %s", calls[i]).out);
}

static void write_counting(const char *name, const char *header) {
    static int32_t values[1 << 16];
    for (int32_t i = 0; i < 1 << 16; i++)
        values[i] = i % 1001 * 2 + 1;
    write_npy_with_header(name, header, values, sizeof values);
}

/* A block has runs of over 256 KiB from each row, which are mapped with the gaps between them. */
Test(tool_blocks, mapped_runs_give_the_single_calls_files) {
    enum { COUNT = 6 * 100003 };
    static double values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = i % 1001 * 0.1;
    write_npy("c.npy", "<f8", "(2, 3, 100003)", values, sizeof values);
    write_npy_with_header("f.npy", "{'descr': '<f8', 'fortran_order': True, 'shape': (100003, 6)}",
                          values, sizeof values);
    write_sample("old.npy", "old", 3);
    const char *const calls[] = {"var c.npy --axis 0,1", "sum c.npy --axis 1",
                                 "mean f.npy --axis 1", "prod c.npy --axis 0,1"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        char call[TEXT_SIZE] = "";
        append(call, "%s -o /dev/fd/3", calls[i]);
        cr_expect_not(compare_with_single_call(call, "", "cpu", 3 << 20), "%s", call);
    }
}

/* Blocks of 64 KiB are mapped and not copied, and those of prod are then not dense. */
Test(tool_blocks, mapped_blocks_and_shortened_text_are_the_same) {
    write_counting("c.npy", "{'descr': '<i4', 'fortran_order': False, 'shape': (8192, 2, 4)}");
    write_counting("f.npy", "{'descr': '<i4', 'fortran_order': True, 'shape': (4, 2, 8192)}");
    const char *const calls[] = {"sum c.npy --axis 0",
                                 "argmax f.npy --last",
                                 "prod c.npy --axis 0,1",
                                 "prod f.npy --axis 2",
                                 "prod c.npy",
                                 "minmax f.npy --axis 1",
                                 "fmax c.npy 900",
                                 "vecdot c.npy c.npy --axis 0",
                                 "vecdot f.npy f.npy --axis None"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        const ToolRun whole = run_tool("samebits run %s", calls[i]);
        cr_assert_eq(whole.status, 0, "%s", whole.err);
        expect_output(run_tool("samebits run %s --memory 100k", calls[i]), whole.out);
        expect_output(run_tool("samebits run %s --memory 3000", calls[i]), whole.out);
    }
}

/* The shares end inside rows. */
Test(tool_blocks, threads_share_the_copying_of_a_block) {
    enum { COUNT = 1700 * 1001 };
    static uint32_t values[COUNT];
    Random random = {3};
    for (size_t i = 0; i < COUNT; i++)
        values[i] = (uint32_t)random_bits(&random) | 1; /* or products would wrap to 0 */
    write_npy("little.npy", "<u4", "(1700, 1001)", values, sizeof values);
    for (size_t i = 0; i < COUNT; i++)
        values[i] = __builtin_bswap32(values[i]);
    write_npy("big.npy", ">u4", "(1700, 1001)", values, sizeof values);
    const char *const calls[] = {"prod big.npy --axis 0 --memory 5M", "sum big.npy"};
    const char *const plain[] = {"prod little.npy --axis 0", "sum little.npy"};
    for (size_t i = 0; i < 2; i++)
        expect_output(
            run_tool("SAMEBITS_THREADS=3 samebits run %s -o /dev/stdout | cksum", calls[i]),
            run_tool("samebits run %s -o /dev/stdout | cksum", plain[i]).out);
}

Test(tool_blocks, a_pipe_gets_the_bytes_in_order) {
    write_counting("f.npy", "{'descr': '<i4', 'fortran_order': True, 'shape': (256, 256)}");
    expect_output(
        run_tool("samebits run fmax f.npy 5 -o whole.npy && "
                 "samebits run fmax f.npy 5 --memory 20K -o /dev/stdout | cmp - whole.npy"),
        "");
}

Test(tool_blocks, the_ops_of_plugins_get_whole_slices) {
    expect_output(run_tool("samebits --plugin '" SAMEBITS_BUILD_DIR "/examples/plugin.so' run "
                           "count_negative examples/nan_row.npy --axis 1 --memory 1"),
                  "[3, 5, 5, 5]\n");
}

Test(tool_blocks, a_wrong_size_is_refused) {
    const char *const sizes[] = {"0",   "-1",  "1,5G", "1.5", "64MX", "1GBB",
                                 "1iB", "nan", "inf",  "M",   "''",   "99999999999999T"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        expect_refusal(run_tool("samebits run sum examples/nan_row.npy --memory %s", sizes[i]), 2,
                       "--memory wants bytes");
}
