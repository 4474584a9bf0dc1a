#include "tests/support/matmul.h"

#include "tests/support/calls.h"
#include "tests/support/oracle.h"
#include "tests/support/setting.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int64_t extent_from_end(const Shape *shape, int back) {
    return back <= shape->rank ? shape->extents[shape->rank - back] : 1;
}

static int64_t line_length(const TestTensor *factor, int which) {
    return extent_from_end(&factor->shape, factor->shape.rank > 1 ? 1 + which : 1);
}

static int64_t lines_of_a_matrix(const TestTensor *factor, int which) {
    return factor->shape.rank > 1 ? extent_from_end(&factor->shape, 2 - which) : 1;
}

static Shape batch_shape(const TestTensor *factor) {
    Shape shape = factor->shape;
    shape.rank = shape.rank > 2 ? shape.rank - 2 : 0;
    return shape;
}

static Shape common_batch_shape(const Matmul *matmul) {
    Shape a = batch_shape(matmul->x1), b = batch_shape(matmul->x2);
    Shape shape = a.rank > b.rank ? a : b;
    for (int back = 1; back <= shape.rank; back++)
        shape.extents[shape.rank - back] =
            extent_from_end(extent_from_end(&a, back) == 1 ? &b : &a, back);
    return shape;
}

Shape matmul_output_shape(const Matmul *matmul) {
    Shape shape = common_batch_shape(matmul);
    if (matmul->x1->shape.rank > 1)
        shape.extents[shape.rank++] = lines_of_a_matrix(matmul->x1, 0);
    if (matmul->x2->shape.rank > 1)
        shape.extents[shape.rank++] = lines_of_a_matrix(matmul->x2, 1);
    return shape;
}

const ElementType *matmul_output_type(const Matmul *matmul) {
    const ElementType *wider = oracle_promoted_type(matmul->x1->type, matmul->x2->type);
    if (matmul->output_type)
        return matmul->output_type;
    return wider->bytes == 1 ? type_named("float32") : wider;
}

int64_t matmul_line_count(const TestTensor *factor, int which) {
    Shape batches = batch_shape(factor);
    return shape_count(&batches) * lines_of_a_matrix(factor, which);
}

int64_t matmul_element_index(const TestTensor *factor, int which, int64_t line, int64_t position) {
    int64_t length = line_length(factor, which), columns = lines_of_a_matrix(factor, which);
    if (which == 0)
        return line * length + position;
    return (line / columns * length + position) * columns + line % columns;
}

Sources matmul_sources(const Matmul *matmul, int64_t result) {
    Sources sources = {{0, 0}, 0};
    if (matmul->bias) {
        Shape output = matmul_output_shape(matmul);
        sources.bias = shape_broadcast_index(&matmul->bias->shape, &output, result);
    }
    const TestTensor *factors[] = {matmul->x1, matmul->x2};
    for (int which = 1; which >= 0; which--) {
        sources.lines[which] = result % lines_of_a_matrix(factors[which], which);
        result /= lines_of_a_matrix(factors[which], which);
    }
    for (int which = 0; which < 2 && result > 0; which++) {
        Shape own = batch_shape(factors[which]), common = common_batch_shape(matmul);
        sources.lines[which] +=
            shape_broadcast_index(&own, &common, result) * lines_of_a_matrix(factors[which], which);
    }
    return sources;
}

static Values line_values(const TestTensor *factor, int which, int64_t line) {
    int64_t length = line_length(factor, which);
    Values values = {calloc((size_t)length + 1, sizeof *values.at), length,
                     type_lowest_exponent(factor->type)};
    if (!values.at)
        abort();
    for (int64_t i = 0; i < length; i++)
        values.at[i] = test_tensor_value(factor, matmul_element_index(factor, which, line, i));
    return values;
}

uint64_t oracle_matmul_element(const Matmul *matmul, const Sources *sources) {
    const ElementType *output = matmul_output_type(matmul);
    Values row = line_values(matmul->x1, 0, sources->lines[0]);
    Values column = line_values(matmul->x2, 1, sources->lines[1]);
    long double bias = matmul->bias ? test_tensor_value(matmul->bias, sources->bias) : 0;
    Values terms = {&bias, 1, type_lowest_exponent(type_named("float64"))};
    long double result = rational_dot(&(PairedValues){row, column, terms, 0}, output);
    free(row.at);
    free(column.at);
    return element_bits(output, result);
}

TestTensor *oracle_matmul(const Matmul *matmul) {
    TestTensor *output = test_tensor(matmul_output_type(matmul), matmul_output_shape(matmul));
    for (int64_t i = 0, count = shape_count(&output->shape); i < count; i++) {
        Sources sources = matmul_sources(matmul, i);
        test_tensor_set(output, i, oracle_matmul_element(matmul, &sources));
    }
    return output;
}

SamebitsStatus call_matmul(const Matmul *matmul, const SamebitsContext *context,
                           TestTensor *output) {
    return samebits_call(samebits_op_find("matmul"), context,
                         ARGUMENTS(TENSOR_VALUE(&matmul->x1->dl), TENSOR_VALUE(&matmul->x2->dl),
                                   matmul->bias ? TENSOR_VALUE(&matmul->bias->dl) : NONE_VALUE,
                                   TENSOR_VALUE(&output->dl)),
                         NULL);
}

static void fail_on_difference(const Matmul *matmul, const TestTensor *output,
                               const TestTensor *expected, const char *isa, uint64_t turn) {
    for (int64_t i = 0, count = shape_count(&expected->shape); i < count; i++)
        if (test_tensor_get(output, i) != test_tensor_get(expected, i))
            cr_assert_fail("%" PRId64 " x %" PRId64 " of %s by %" PRId64 " columns of %s, bias %s, "
                           "%s, turn %" PRIu64 ": %s %" PRId64 " is %La, not %La",
                           lines_of_a_matrix(matmul->x1, 0), line_length(matmul->x1, 0),
                           matmul->x1->type->name, lines_of_a_matrix(matmul->x2, 1),
                           matmul->x2->type->name, matmul->bias ? matmul->bias->type->name : "none",
                           isa, turn, output->type->name, i, test_tensor_value(output, i),
                           test_tensor_value(expected, i));
    cr_assert_fail("%s, turn %" PRIu64 ": wrote outside the output's elements", isa, turn);
}

void assert_matmul_gives(const Matmul *matmul, TestTensor *output, const TestTensor *expected,
                         uint64_t turn) {
    TestTensor *wanted = test_tensor_like(output);
    test_tensor_copy(wanted, expected);
    const char *isa;
    for (int i = 0; (isa = usable_isa(i)); i++) {
        const Setting *setting = &settings[(turn + 3 * (uint64_t)i) % SETTING_COUNT];
        SamebitsContext context = cpu_context(isa, setting->threads);
        test_tensor_wipe(output);
        setting_enter(setting);
        SamebitsStatus status = call_matmul(matmul, &context, output);
        setting_leave(setting);
        if (status != SAMEBITS_OK)
            cr_assert_fail("turn %" PRIu64 ": %s", turn, samebits_last_error());
        if (memcmp(output->memory, wanted->memory, output->memory_bytes) != 0)
            fail_on_difference(matmul, output, expected, isa, turn);
    }
    test_tensor_free(wanted);
}

void assert_matmul_matches_oracle(const Matmul *matmul) {
    TestTensor *expected = oracle_matmul(matmul), *output = test_tensor_like(expected);
    assert_matmul_gives(matmul, output, expected, 0);
    test_tensor_free(output);
    test_tensor_free(expected);
}
