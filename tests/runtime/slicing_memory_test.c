/* Beyond its output, a call with a slicing allocates at most 16 bytes an element and a Total a
 * group, and a fixed amount for each thread. */
#include "tests/support/calls.h"
#include "tests/support/oracle.h"
#include "tests/support/shortage.h"
#include "tests/support/slicings.h"

enum { ELEMENTS = 1 << 18, BYTES_AN_ELEMENT = 16, TOTAL_BYTES = 64, BYTES_A_THREAD = 256 << 10 };

/* One op for each fold. */
static const char *const ops[] = {"max", "minmax",  "argmax", "count_nonzero",
                                  "sum", "nanmean", "nanvar", "logsumexp"};

static void assert_within_bound(const TestTensor *input, SamebitsSlicing slicing, int threads) {
    const SamebitsContext context = cpu_context(NULL, threads);
    const int64_t lines = ELEMENTS / input->shape.extents[slicing.axis];
    const int64_t bound = (int64_t)BYTES_AN_ELEMENT * ELEMENTS +
                          TOTAL_BYTES * lines * slicing.count + (int64_t)BYTES_A_THREAD * threads;
    for (int op = 0; op < COUNT_OF(ops); op++) {
        const Reduction reduction = sliced_reduction(ops[op], input, &slicing);
        const ElementType *type = oracle_output_type(&reduction);
        slicing.min_count = type_is_float(type) ? 2 : 0;
        const Shape shape = reduction_output_shape(&reduction);
        TestTensor *outputs[] = {test_tensor(type, shape), test_tensor(type, shape)};
        const int64_t before = bytes_requested();
        cr_assert_eq(call_with_outputs(&reduction, &context, outputs), SAMEBITS_OK);
        const int64_t bytes = bytes_requested() - before;
        cr_expect(bytes > 0 && bytes <= bound, "%s on %d threads: %jd bytes, and the bound is %jd",
                  reduction_text(&reduction), threads, (intmax_t)bytes, (intmax_t)bound);
        test_tensor_free(outputs[0]);
        test_tensor_free(outputs[1]);
    }
}

static void check_shape(const char *type, Shape shape, int axis) {
    const int64_t length = shape.extents[axis];
    TestTensor *input = test_tensor(type_named(type), shape);
    TestTensor *labels = test_tensor(type_named("int32"), SHAPE(length));
    fill_slices(input, AXIS(axis), DATA_NORMAL, &(Random){1});
    const int64_t sizes[] = {2, length / 32 + 1, length / 4, length - 1};
    for (int threads = 1; threads <= 7; threads += 6) {
        assert_within_bound(input, slicing_running(axis, false), threads);
        for (int i = 0; i < COUNT_OF(sizes); i++) {
            for (int64_t position = 0; position < length; position++)
                test_tensor_set(labels, position, (uint64_t)(position * 7 % sizes[i]));
            assert_within_bound(input, slicing_grouped(axis, labels, sizes[i]), threads);
            assert_within_bound(input, slicing_rolling(axis, sizes[i]), threads);
        }
    }
    test_tensor_free(labels);
    test_tensor_free(input);
}

Test(slicing_memory, vector) { check_shape("float64", SHAPE(ELEMENTS), 0); }
Test(slicing_memory, rows) { check_shape("float32", SHAPE(4, ELEMENTS / 4), 1); }
Test(slicing_memory, columns) { check_shape("float64", SHAPE(ELEMENTS / 256, 256), 0); }
