/* How matmul lines its inputs up, what it refuses, and what it takes from the machine. */
#include "tests/support/calls.h"
#include "tests/support/kept.h"
#include "tests/support/matmul.h"
#include "tests/support/shortage.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

TestSuite(matmul, .fini = free_kept_tensors);

#define VALUES(...)                                                                                \
    COUNT_OF(((long double[]){__VA_ARGS__})), (long double[]) { __VA_ARGS__ }

static TestTensor *vector(const char *type, int count, const long double *values) {
    return keep(test_vector(type_named(type), count, values));
}

/* 1, 2, 3 and so on, in row-major order. */
static TestTensor *counting(Shape shape) {
    TestTensor *tensor = keep(test_tensor(type_named("float32"), shape));
    for (int64_t i = 0; i < shape_count(&shape); i++)
        test_tensor_set(tensor, i, element_bits(tensor->type, (long double)i + 1));
    return tensor;
}

/* One element, which zero strides show everywhere. */
static TestTensor *spread(const char *type, Shape shape) {
    TestTensor *tensor = vector(type, VALUES(1));
    tensor->shape = shape;
    tensor->dl.ndim = shape.rank;
    tensor->strides[0] = 0;
    return tensor;
}

static SamebitsStatus query(const Matmul *matmul, SamebitsNeeds *needs) {
    *needs = (SamebitsNeeds){.size = sizeof *needs};
    return samebits_query(samebits_op_find("matmul"),
                          ARGUMENTS(TENSOR_VALUE(&matmul->x1->dl), TENSOR_VALUE(&matmul->x2->dl),
                                    matmul->bias ? TENSOR_VALUE(&matmul->bias->dl) : NONE_VALUE,
                                    NONE_VALUE),
                          needs);
}

static void assert_gives(const TestTensor *x1, const TestTensor *x2, const TestTensor *bias,
                         Shape shape, int count, const long double *values) {
    const Matmul matmul = {x1, x2, bias, NULL};
    TestTensor *expected = test_tensor(matmul_output_type(&matmul), shape);
    TestTensor *output = test_tensor_like(expected);
    cr_assert_eq(count, shape_count(&shape));
    for (int i = 0; i < count; i++)
        test_tensor_set(expected, i, element_bits(expected->type, values[i]));
    assert_matmul_gives(&matmul, output, expected, 0);
    assert_matmul_matches_oracle(&matmul);
    test_tensor_free(output);
    test_tensor_free(expected);
}

Test(matmul, shapes_are_numpys) {
    TestTensor *matrix = counting(SHAPE(2, 3)), *two = counting(SHAPE(2));
    TestTensor *three = counting(SHAPE(3));
    assert_gives(matrix, counting(SHAPE(3, 2)), NULL, SHAPE(2, 2), VALUES(22, 28, 49, 64));
    assert_gives(matrix, three, NULL, SHAPE(2), VALUES(14, 32));
    assert_gives(two, matrix, NULL, SHAPE(3), VALUES(9, 12, 15));
    assert_gives(three, three, NULL, SCALAR_SHAPE, VALUES(14));
    assert_gives(two, counting(SHAPE(2, 2, 1)), NULL, SHAPE(2, 1), VALUES(5, 11));
    assert_gives(counting(SHAPE(2, 1, 1, 2)), counting(SHAPE(2, 2, 1)), NULL, SHAPE(2, 2, 1, 1),
                 VALUES(5, 11, 11, 25));
}

Test(matmul, the_bias_is_broadcast_to_the_result) {
    TestTensor *square = counting(SHAPE(2, 2));
    assert_gives(square, square, counting(SHAPE(2)), SHAPE(2, 2), VALUES(8, 12, 16, 24));
    assert_gives(square, square, counting(SHAPE(2, 1)), SHAPE(2, 2), VALUES(8, 11, 17, 24));
    assert_gives(square, counting(SHAPE(2)), counting(SHAPE(2)), SHAPE(2), VALUES(6, 13));
    assert_gives(counting(SHAPE(2, 0)), counting(SHAPE(0, 1)), counting(SCALAR_SHAPE), SHAPE(2, 1),
                 VALUES(1, 1));
}

Test(matmul, the_bias_is_added_before_the_one_rounding) {
    TestTensor *tie = vector("float32", VALUES(1, 0x1p-24)), *ones = spread("float32", SHAPE(2, 1));
    assert_gives(tie, ones, NULL, SHAPE(1), VALUES(1));
    assert_gives(tie, ones, vector("float64", VALUES(0x1p-1074)), SHAPE(1), VALUES(1 + 0x1p-23));
    assert_gives(tie, ones, vector("float8_e5m2", VALUES(-1)), SHAPE(1), VALUES(0x1p-24));
    assert_gives(tie, ones, vector("float64", VALUES(-1e300)), SHAPE(1), VALUES(-INFINITY));
    assert_gives(vector("float32", VALUES(INFINITY, 0)), ones, vector("float16", VALUES(-INFINITY)),
                 SHAPE(1), VALUES(NAN));
}

Test(matmul, an_exact_zero_is_positive_and_an_underflow_keeps_its_sign) {
    TestTensor *tiny = vector("float32", VALUES(0x1p-100)), *zero = vector("float32", VALUES(-0.0));
    assert_gives(zero, tiny, spread("float32", SCALAR_SHAPE), SCALAR_SHAPE, VALUES(1));
    assert_gives(zero, spread("float32", SHAPE(1, 1)), zero, SHAPE(1), VALUES(0));
    assert_gives(vector("float32", VALUES(-0x1p-100)), tiny, NULL, SCALAR_SHAPE, VALUES(-0.0));
}

Test(matmul, the_results_type_follows_the_two_factors) {
    for (int pair = 0; pair < FLOAT_TYPE_COUNT * FLOAT_TYPE_COUNT; pair++) {
        TestTensor *x1 = test_tensor(&element_types[pair / FLOAT_TYPE_COUNT], SHAPE(5, 1, 2, 3));
        TestTensor *x2 = test_tensor(&element_types[pair % FLOAT_TYPE_COUNT], SHAPE(6, 3, 4));
        TestTensor *bias = test_tensor(type_named("float64"), SHAPE(4));
        const Matmul matmul = {x1, x2, bias, NULL};
        SamebitsNeeds needs;
        cr_assert_eq(query(&matmul, &needs), SAMEBITS_OK, "%s", samebits_last_error());
        cr_assert_arr_eq(&needs.dtype, &matmul_output_type(&matmul)->dlpack, sizeof needs.dtype);
        cr_assert_eq(needs.rank, 4);
        cr_assert_arr_eq(needs.shape, ((int64_t[]){5, 6, 2, 4}), 4 * sizeof(int64_t));
        test_tensor_free(bias);
        test_tensor_free(x2);
        test_tensor_free(x1);
    }
}

/* ---- Refusals ---- */

static void assert_refused(const TestTensor *x1, const TestTensor *x2, const TestTensor *bias,
                           SamebitsStatus wanted, const char *const *mentions) {
    TestTensor *out = test_tensor(type_named("float32"), SHAPE(2, 2));
    cr_assert_eq(call_matmul(&(Matmul){x1, x2, bias, NULL}, NULL, out), wanted, "%s: %s", *mentions,
                 samebits_last_error());
    ASSERT_MENTIONS(samebits_last_error(), "matmul");
    assert_mentions(samebits_last_error(), mentions);
    cr_assert(test_tensor_is_unwritten(out));
    test_tensor_free(out);
}

Test(matmul, shapes_that_do_not_fit_are_refused_with_both) {
    TestTensor *matrix = counting(SHAPE(2, 3));
    assert_refused(matrix, counting(SHAPE(4, 2)), NULL, REFUSAL(VALUE, "[2, 3]", "[4, 2]"));
    assert_refused(matrix, counting(SHAPE(1, 2)), NULL, REFUSAL(VALUE, "[2, 3]", "[1, 2]"));
    assert_refused(matrix, counting(SHAPE(2)), NULL, REFUSAL(VALUE, "[2, 3]", "[2]"));
    assert_refused(counting(SHAPE(3)), matrix, NULL, REFUSAL(VALUE, "[3]", "[2, 3]"));
    assert_refused(counting(SCALAR_SHAPE), matrix, NULL, REFUSAL(VALUE, "[]", "[2, 3]"));
    assert_refused(matrix, counting(SCALAR_SHAPE), NULL, REFUSAL(VALUE, "[2, 3]", "[]"));
    assert_refused(counting(SHAPE(2, 2, 3)), counting(SHAPE(3, 3, 2)), NULL,
                   REFUSAL(VALUE, "[2, 2, 3]", "[3, 3, 2]", "broadcast"));
    assert_refused(matrix, counting(SHAPE(3, 5)), NULL, REFUSAL(VALUE, "[2, 2]", "[2, 5]"));
}

Test(matmul, a_bias_may_not_widen_the_result) {
    TestTensor *square = counting(SHAPE(2, 2));
    assert_refused(square, square, counting(SHAPE(3)), REFUSAL(VALUE, "bias", "[3]", "[2, 2]"));
    assert_refused(square, square, counting(SHAPE(1, 2, 2)),
                   REFUSAL(VALUE, "bias", "[1, 2, 2]", "[2, 2]"));
}

Test(matmul, only_floats_are_taken) {
    TestTensor *square = counting(SHAPE(2, 2)), *integers = spread("int32", SHAPE(2, 2));
    assert_refused(integers, square, NULL, REFUSAL(TYPE, "x1", "int32"));
    assert_refused(square, integers, NULL, REFUSAL(TYPE, "x2", "int32"));
    assert_refused(square, square, integers, REFUSAL(TYPE, "bias", "int32"));
}

Test(matmul, work_that_would_never_end_is_refused) {
    const int64_t side = 1 << 20;
    assert_refused(spread("float32", SHAPE(side, side)), spread("float32", SHAPE(side, side)), NULL,
                   REFUSAL(VALUE, "[1048576, 1048576]", "multiplications"));
    assert_refused(spread("float32", SHAPE(side * side, 1)),
                   spread("float32", SHAPE(1, side * side)), NULL,
                   REFUSAL(VALUE, "[1099511627776, 1]", "[1, 1099511627776]", "elements"));
}

Test(matmul, the_output_may_not_lie_on_an_input) {
    TestTensor *square = counting(SHAPE(2, 2)), *out = counting(SHAPE(2, 2));
    const Matmul calls[] = {
        {out, square, NULL, NULL}, {square, out, NULL, NULL}, {square, square, out, NULL}};
    for (int i = 0; i < COUNT_OF(calls); i++) {
        cr_assert_eq(call_matmul(&calls[i], NULL, out), SAMEBITS_ERROR_VALUE);
        cr_assert_arr_eq(out->memory, square->memory, out->memory_bytes);
    }
}

/* ---- Memory and threads ---- */

/* The refusal of a call that gets no memory says how much it wanted. Its output faults if written.
 */
static long long wanted_bytes(const char *type, const int64_t sizes[4], bool is_transposed,
                              const char *isa, int threads) {
    TestTensor *x1 = spread(type, SHAPE(sizes[0], sizes[1], sizes[2]));
    TestTensor *x2 = spread(type, SHAPE(sizes[0], sizes[2], sizes[3]));
    TestTensor *out = spread(type, SHAPE(sizes[0], sizes[1], sizes[3]));
    size_t bytes = (size_t)(shape_count(&out->shape) + sizes[3] + sizes[0]) * 8;
    out->dl.data = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(out->dl.data, MAP_FAILED);
    out->dl.strides = NULL;
    x1->dl.data = x2->dl.data = (char *)out->dl.data + bytes - (size_t)(sizes[3] + sizes[0]) * 8;
    x1->strides[0] = x2->strides[0] = 1;
    x2->strides[2] = is_transposed;
    SamebitsContext context = cpu_context(isa, threads);
    shortage_begin(ALLOCATION, 1);
    SamebitsStatus status = call_matmul(&(Matmul){x1, x2, NULL, NULL}, &context, out);
    cr_assert(shortage_end() && status == SAMEBITS_ERROR_MEMORY, "%s", samebits_last_error());
    munmap(out->dl.data, bytes);
    free_kept_tensors();
    const char *words = "could not allocate ";
    return strtoll(strstr(samebits_last_error(), words) + strlen(words), NULL, 10);
}

TEST_EACH_ISA(matmul, a_thread_needs_at_most_16_mib_at_any_size) {
    /* Batches, rows, the inner axis, columns. */
    const int64_t sizes[][4] = {{1, 768, 1 << 24, 768},   {1, 12288, 1 << 24, 12288},
                                {1, 9, 1 << 20, 1 << 20}, {1, 1 << 20, 256, 9},
                                {1, 8, 1 << 22, 1 << 20}, {1, 1, 1 << 22, 1 << 20},
                                {1, 1, 1L << 36, 1},      {1 << 20, 1, 31, 100},
                                {1 << 20, 100, 31, 1},    {1, 4096, 0, 4096}};
    for (int turn = 0; turn < 8 * COUNT_OF(sizes); turn++) {
        int threads = turn & 1 ? 1 : 7;
        long long bytes =
            wanted_bytes(turn & 2 ? "float64" : "float32", sizes[turn / 8], turn & 4, isa, threads);
        cr_assert(bytes > 0 && bytes <= threads * (16LL << 20), "turn %d: %lld", turn, bytes);
    }
    cr_assert_leq(wanted_bytes("float32", (int64_t[]){1, 4, 4, 4}, false, isa, 7), 16 << 10);
}

static void run_backwards(void *tasks, int32_t count, void (*task)(void *, int32_t),
                          void *closure) {
    *(int32_t *)tasks += count;
    while (count-- > 0)
        task(closure, count);
}

Test(matmul, every_method_runs_on_the_hosts_parallel_for) {
    const Shape shapes[][2] = {{SHAPE(40, 900), SHAPE(900, 70)},
                               {SHAPE(2, 900), SHAPE(900, 300)},
                               {SHAPE(3000, 2, 9), SHAPE(3000, 9, 3)}};
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        const Matmul matmul = {counting(shapes[i][0]), counting(shapes[i][1]), NULL, NULL};
        TestTensor *alone = keep(test_tensor(matmul.x1->type, matmul_output_shape(&matmul)));
        TestTensor *shared = keep(test_tensor_like(alone));
        int32_t tasks = 0;
        SamebitsContext context = cpu_context(NULL, 1);
        cr_assert_eq(call_matmul(&matmul, &context, alone), SAMEBITS_OK);
        context = (SamebitsContext){
            .size = sizeof context, .parallel_for = run_backwards, .pool = &tasks, .threads = 3};
        cr_assert_eq(call_matmul(&matmul, &context, shared), SAMEBITS_OK);
        cr_assert_eq(tasks, 3);
        cr_assert_arr_eq(shared->memory, alone->memory, alone->memory_bytes);
    }
}
