/* Beyond its output, a plain reduction takes under 1 MiB for each thread, whatever its input. */
#include "tests/support/calls.h"
#include "tests/support/hard_data.h"
#include "tests/support/oracle.h"
#include "tests/support/samples.h"
#include "tests/support/shortage.h"

/* So many that a byte for each element, or for each of two elements, would pass the bound. */
enum { ELEMENTS = 1 << 21 };
enum { STACK_BYTES = 64 << 10, HEAP_BYTES_A_THREAD = (1 << 20) - STACK_BYTES };

/* One op for each fold. */
static const char *const ops[] = {"max",     "minmax", "argmax",    "count_nonzero", "sum",
                                  "nanmean", "var",    "logsumexp", "prod"};

/* Returns the bytes that the call asked for. */
static int64_t assert_within_bound(const Reduction *reduction, int threads) {
    const SamebitsContext context = context_in_turn(threads); /* only this thread is counted */
    const ElementType *type = oracle_output_type(reduction);
    const Shape shape = reduction_output_shape(reduction);
    TestTensor *outputs[] = {test_tensor(type, shape), test_tensor(type, shape)};
    const int64_t before = bytes_requested();
    cr_assert_eq(call_with_outputs(reduction, &context, outputs), SAMEBITS_OK, "%s",
                 samebits_last_error());
    const int64_t bytes = bytes_requested() - before;
    cr_expect_lt(bytes, (int64_t)HEAP_BYTES_A_THREAD * threads, "%s on %d threads: %jd bytes",
                 reduction_text(reduction), threads, (intmax_t)bytes);
    test_tensor_free(outputs[0]);
    test_tensor_free(outputs[1]);
    return bytes;
}

/* Repeats a few thousand elements, which is quicker than drawing them all. */
static TestTensor *normal_tensor(const char *type, Shape shape) {
    TestTensor *input = test_tensor(type_named(type), shape);
    TestTensor *some = test_tensor(input->type, SHAPE(4099));
    fill_slices(some, AXIS(0), DATA_NORMAL, &(Random){1});
    for (size_t byte = 0; byte < input->memory_bytes; byte++)
        input->memory[byte] = some->memory[byte % some->memory_bytes];
    test_tensor_free(some);
    return input;
}

static void check_layouts(const char *type) {
    const Shape shapes[] = {SHAPE(16, 2, ELEMENTS / 32), SHAPE(ELEMENTS / 32, 2, 16)};
    const uint64_t axes[] = {ALL_AXES, AXIS(0), AXIS(1) | AXIS(2)};
    int64_t bytes = 0;
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        TestTensor *input = normal_tensor(type, shapes[i]);
        for (int choice = 0; choice < COUNT_OF(axes); choice++)
            for (int op = 0; op < COUNT_OF(ops); op++) {
                if (!type_is_float(input->type) && strcmp(ops[op], "logsumexp") == 0)
                    continue;
                const Reduction reduction = {.op = ops[op], .input = input, .axes = axes[choice]};
                bytes += assert_within_bound(&reduction, (op + i) % 2 ? 1 : 4);
            }
        test_tensor_free(input);
    }
    cr_expect_gt(bytes, 0, "the library's requests are not being counted");
}

Test(reduction_memory, float64) { check_layouts("float64"); }
Test(reduction_memory, bfloat16) { check_layouts("bfloat16"); }
Test(reduction_memory, int8) { check_layouts("int8"); }

Test(reduction_memory, masked_views_on_the_exact_path) {
    Random random = {1};
    const Shape shape = SHAPE(512, 1024);
    TestTensor *input = test_tensor_scrambled(type_named("float32"), shape, &random);
    TestTensor *mask = test_tensor(type_named("bool"), SHAPE(512, 1));
    memset(mask->memory, 1, mask->memory_bytes);
    for (int axis = 0; axis < shape.rank; axis++) {
        fill_slices(input, AXIS(axis), DATA_NEAR_TIE, &random);
        const Reduction sum = {.op = "sum", .input = input, .axes = AXIS(axis), .where = mask};
        assert_within_bound(&sum, 1);
    }
    test_tensor_free(mask);
    test_tensor_free(input);
}
