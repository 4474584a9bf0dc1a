/* As page_edges_test.c, for the kinds that are not reductions, and for every sample. */
#include "tests/backends/cpu/page_edges.h"
#include "tests/support/matmul.h"
#include "tests/support/normalisation.h"
#include "tests/support/oracle.h"
#include "tests/support/samples.h"

#include <samebits/accumulate.h>
#include <string.h>

TestSuite(other_page_edges, .init = map_rooms);

/* ---- Elementwise ops and functions ---- */

/* Clips to the widest bounds: a vector of zeros, and one broadcast element with all bits set. */
static void check_clip(const ElementType *type, int64_t length, bool at_end, const char *isa) {
    TestTensor *tensors[] = {test_tensor(type, SHAPE(length)), test_tensor(type, SHAPE(length)),
                             test_tensor(type, SHAPE(1)), test_tensor(type, SHAPE(length))};
    fill_slices(tensors[0], ALL_AXES, DATA_FULL_RANGE, &(Random){1});
    fill_slices(tensors[1], ALL_AXES, DATA_ZEROS, &(Random){1});
    test_tensor_set(tensors[2], 0, type_all_bits(type));
    SamebitsValue arguments[COUNT_OF(tensors)];
    for (int i = 0; i < COUNT_OF(tensors); i++) {
        move_to_edge(tensors[i], rooms[i], at_end);
        arguments[i] = TENSOR_VALUE(&tensors[i]->dl);
    }
    SamebitsContext context = cpu_context(isa, 1);
    if (samebits_call(samebits_op_find("clip"), &context, arguments, COUNT_OF(tensors), NULL) !=
            SAMEBITS_OK ||
        memcmp(tensors[3]->dl.data, tensors[0]->memory, tensors[0]->memory_bytes) != 0)
        cr_assert_fail("%d of %s: %s", (int)length, type->name, samebits_last_error());
    for (int i = 0; i < COUNT_OF(tensors); i++)
        test_tensor_free(tensors[i]);
}

TEST_EACH_ISA(other_page_edges, elementwise_tensors_may_start_or_end_at_an_unmapped_page) {
    const char *types[] = {"uint8", "uint16", "uint32", "uint64"};
    for (int t = 0; t < COUNT_OF(types); t++)
        for (int length = 1; length <= 257; length++)
            for (int at_end = 0; at_end < 2; at_end++)
                check_clip(type_named(types[t]), length, at_end, isa);
}

/* A second input is the first one again. */
static bool call_function(const char *op, const SamebitsContext *context, const TestTensor *x,
                          TestTensor *out) {
    SamebitsValue arguments[] = {TENSOR_VALUE(&x->dl), TENSOR_VALUE(&x->dl), NONE_VALUE};
    const int inputs = oracle_function_input_count(op);
    arguments[inputs] = TENSOR_VALUE(&out->dl);
    return samebits_call(samebits_op_find(op), context, arguments, inputs + 1, NULL) == SAMEBITS_OK;
}

static void check_function(const char *op, const ElementType *type, int64_t length,
                           const char *isa) {
    TestTensor *x = test_tensor(type, SHAPE(length)), *out = test_tensor_like(x);
    TestTensor *expected = test_tensor_like(x);
    fill_slices(x, ALL_AXES, DATA_NORMAL, &(Random){1});
    SamebitsContext context = cpu_context(isa, 1);
    bool is_right = call_function(op, &context, x, expected);
    for (int at_end = 0; at_end < 2; at_end++) {
        move_to_edge(x, rooms[INPUT_ROOM], at_end);
        move_to_edge(out, rooms[OUTPUT_ROOM], at_end);
        is_right &= call_function(op, &context, x, out) &&
                    memcmp(out->dl.data, expected->memory, expected->memory_bytes) == 0;
    }
    if (!is_right)
        cr_assert_fail("%s of %d %s differs at the edges", op, (int)length, type->name);
    test_tensor_free(expected);
    test_tensor_free(out);
    test_tensor_free(x);
}

TEST_EACH_ISA(other_page_edges, a_functions_tensors_may_start_or_end_at_an_unmapped_page) {
    for (int op = 0; op < oracle_function_count(); op++)
        for (int type = 0; type < oracle_function_type_count(oracle_function_name(op)); type++)
            for (int length = 1; length <= 257; length++)
                check_function(oracle_function_name(op), &element_types[type], length, isa);
}

/* ---- Normalisations ---- */

/* The results are held to those away from any edge. Cancelling data takes the exact path. */
static void check_normalisation(const char *op, int turn, Shape shape, int axis, const char *isa) {
    const ElementType *type = &element_types[turn % NORMALISED_TYPE_COUNT];
    const ElementType *other = &element_types[turn / 2 % NORMALISED_TYPE_COUNT];
    TestTensor *tensors[] = {test_tensor(type, shape), test_tensor(other, SHAPE(shape.extents[1])),
                             test_tensor(type, turn % 5 ? SHAPE(shape.extents[1]) : shape),
                             test_tensor(other, shape)};
    TestTensor *output = tensors[3], *expected = test_tensor_like(output);
    fill_slices(tensors[0], AXIS(axis), turn % 4 ? DATA_NORMAL : DATA_CANCELLING, &(Random){1});
    fill_slices(tensors[1], ALL_AXES, DATA_NORMAL, &(Random){2});
    fill_slices(tensors[2], ALL_AXES, DATA_NORMAL, &(Random){3});
    const NormalisationCall call = {op, tensors[0], AXIS(axis), tensors[1], tensors[2], 1e-5};
    SamebitsContext context = cpu_context(isa, 1);
    bool is_right = call_normalisation(&call, &context, expected) == SAMEBITS_OK;
    for (int at_end = 0; at_end < 2; at_end++) {
        for (int i = 0; i < COUNT_OF(tensors); i++)
            move_to_edge(tensors[i], rooms[i], at_end);
        is_right &= call_normalisation(&call, &context, output) == SAMEBITS_OK &&
                    memcmp(output->dl.data, expected->memory, expected->memory_bytes) == 0;
    }
    if (!is_right)
        cr_assert_fail("%s of %d x %d %s along axis %d differs at the edges", op,
                       (int)shape.extents[0], (int)shape.extents[1], type->name, axis);
    test_tensor_free(expected);
    for (int i = 0; i < COUNT_OF(tensors); i++)
        test_tensor_free(tensors[i]);
}

TEST_EACH_ISA(other_page_edges, a_normalisations_tensors_may_start_or_end_at_an_unmapped_page) {
    for (int op = 0; op < NORMALISATION_COUNT; op++) {
        const char *name = normalisation_names[op];
        for (int n = 1; n <= 130; n++)
            for (int axis = 0; axis < 2; axis++) {
                check_normalisation(name, n + op, SHAPE(1 + n % 3, n), axis, isa);
                check_normalisation(name, n + op + 1, SHAPE(n, 1 + n % 7), axis, isa);
            }
        check_normalisation(name, op, SHAPE(1, 70001), 1, isa);
    }
}

/* ---- Products ---- */

/* The last two axes of `shape` may lie in memory the other way round. */
static TestTensor *matrices(const ElementType *type, Shape shape, bool is_transposed,
                            DataKind kind) {
    TestTensor *tensor = test_tensor(type, shape);
    if (is_transposed) {
        tensor->strides[1] = 1;
        tensor->strides[2] = shape.extents[1];
    }
    fill_slices(tensor, ALL_AXES, kind, &(Random){1});
    return tensor;
}

/* The oracle would take too long, so the results are held to those away from any edge. */
static void check_matmul(const ElementType *type, const int64_t sizes[4], int turn,
                         const char *isa) {
    const Shape shapes[] = {SHAPE(sizes[0], sizes[1], sizes[2]),
                            SHAPE(sizes[0], sizes[2], sizes[3]),
                            SHAPE(sizes[0], sizes[1], sizes[3])};
    DataKind kind = turn % 3 ? DATA_NORMAL : DATA_EDGES;
    TestTensor *tensors[] = {matrices(type, shapes[0], turn & 1, kind),
                             matrices(type, shapes[1], turn & 2, kind),
                             matrices(type, shapes[2], false, kind), NULL};
    const Matmul matmul = {tensors[0], tensors[1], tensors[2], NULL};
    TestTensor *output = tensors[3] = test_tensor(matmul_output_type(&matmul), shapes[2]);
    TestTensor *expected = test_tensor_like(output);
    SamebitsContext context = cpu_context(isa, 1);
    bool is_right = call_matmul(&matmul, &context, expected) == SAMEBITS_OK;
    for (int at_end = 0; at_end < 2; at_end++) {
        for (int i = 0; i < COUNT_OF(tensors); i++)
            move_to_edge(tensors[i], rooms[i], at_end);
        is_right &= call_matmul(&matmul, &context, output) == SAMEBITS_OK &&
                    memcmp(output->dl.data, expected->memory, expected->memory_bytes) == 0;
    }
    if (!is_right)
        cr_assert_fail("%d x %d x %d of %s differs at the edges", (int)sizes[1], (int)sizes[2],
                       (int)sizes[3], type->name);
    test_tensor_free(expected);
    for (int i = 0; i < COUNT_OF(tensors); i++)
        test_tensor_free(tensors[i]);
}

TEST_EACH_ISA(other_page_edges, a_products_tensors_may_start_or_end_at_an_unmapped_page) {
    for (int type = 0; type < FLOAT_TYPE_COUNT; type++)
        for (int n = 1; n <= 17; n++) {
            /* Batches, rows, the inner axis and columns: packed, streamed, and batched. */
            const int64_t sizes[][4] = {
                {1, 8 + n, 18 - n, 8 + n}, {1, 1 + n % 2, 31 + n, 8 + n}, {7 + n, 2, 1 + n % 9, 2}};
            for (int turn = 0; turn < 4 * COUNT_OF(sizes); turn++)
                check_matmul(&element_types[type], sizes[turn / 4], turn, isa);
        }
}

/* ---- Accumulating ---- */

/* Three terms of any size, so that the last often has to be refused. */
static void check_accumulate(const ElementType *type, int64_t count, const char *isa) {
    TestTensor *tensors[] = {
        test_tensor(type, SHAPE(count)),
        test_tensor(type_named(type_is_float(type) ? "float64" : "int64"), SHAPE(2, count)),
        test_tensor(type_named("int32"), SHAPE((count + 63) / 32))};
    const SamebitsContext context = cpu_context(isa, 1);
    for (int i = 1; i < COUNT_OF(tensors); i++)
        memset(tensors[i]->memory, 0, tensors[i]->memory_bytes);
    for (int at_end = 0; at_end < 2; at_end++) {
        for (int i = 1; i < COUNT_OF(tensors); i++)
            move_to_edge(tensors[i], rooms[i], at_end);
        for (uint64_t term = 0; term < 3; term++) {
            tensors[0]->dl.data = tensors[0]->memory;
            fill_slices(tensors[0], ALL_AXES, DATA_FULL_RANGE, &(Random){term});
            move_to_edge(tensors[0], rooms[0], at_end);
            if (samebits_accumulate(&context, ARGUMENTS(TENSOR_VALUE(&tensors[0]->dl),
                                                        TENSOR_VALUE(&tensors[1]->dl),
                                                        TENSOR_VALUE(&tensors[2]->dl))))
                cr_assert_fail("%s", samebits_last_error());
        }
    }
    for (int i = 0; i < COUNT_OF(tensors); i++) {
        if (memcmp(rooms[i], tensors[i]->dl.data, tensors[i]->memory_bytes) != 0)
            cr_assert_fail("%d of %s differ at the edges", (int)count, type->name);
        test_tensor_free(tensors[i]);
    }
}

TEST_EACH_ISA(other_page_edges, accumulated_tensors_may_start_or_end_at_an_unmapped_page) {
    for (int type = 0; type < ELEMENT_TYPE_COUNT; type++)
        for (int count = 1; count <= 65; count++)
            check_accumulate(&element_types[type], count, isa);
}

/* ---- Larger calls, with the tiles and the shares of several threads ---- */

Test(other_page_edges, every_sample) {
    _Static_assert((int)MOST_SAMPLE_TENSORS <= (int)ROOM_COUNT, "each tensor has a room");
    const SamebitsContext context = context_in_turn(3);
    Sample *sample;
    for (int i = 0; (sample = sample_at(i, (Sampling){kDLCPU, 1, DATA_NORMAL})); i++) {
        uint64_t results[2];
        for (int at_end = 0; at_end < 2; at_end++) {
            for (int j = 0; j < sample->tensor_count; j++)
                move_to_edge(sample->tensors[j], rooms[j], at_end);
            results[at_end] = sample_result(sample, &context);
        }
        cr_assert_eq(results[0], results[1], "%s differs at the edges", sample->text);
        sample_free(sample);
    }
}
