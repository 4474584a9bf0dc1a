#include "tests/backends/cpu/drawn_options.h"

#include "tests/support/draws.h"
#include "tests/support/oracle.h"
#include "tests/support/setting.h"
#include "tests/support/states.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* An output in some layout, and all of its memory before and after a call. Comparing all of it also
 * finds writes between the elements. */
typedef struct Output {
    TestTensor *tensor, *before, *after;
} Output;

static void assert_query_describes(const Reduction *reduction, const TestTensor *expected) {
    SamebitsNeeds needs = {.size = sizeof needs};
    if (query_reduction(reduction, &needs) != SAMEBITS_OK)
        cr_assert_fail("%s: %s", reduction_text(reduction), samebits_last_error());
    if (memcmp(&needs.dtype, &expected->type->dlpack, sizeof needs.dtype) != 0 ||
        needs.rank != expected->shape.rank ||
        memcmp(needs.shape, expected->shape.extents, sizeof(int64_t) * (size_t)needs.rank) != 0)
        cr_assert_fail("%s: the query gives another type or shape", reduction_text(reduction));
}

static Output draw_output(const Reduction *reduction, int which, Random *random) {
    TestTensor *expected = expected_output(reduction, which);
    assert_query_describes(reduction, expected);
    TestTensor *tensor = test_tensor_any_layout(expected->type, expected->shape, random);
    Output output = {tensor, test_tensor_like(tensor), test_tensor_like(tensor)};
    if (reduction->old[which])
        test_tensor_copy(output.before, reduction->old[which]);
    test_tensor_copy(output.after, expected);
    test_tensor_free(expected);
    return output;
}

/* Without `cuts`, it is one call. */
static void assert_right(const Reduction *reduction, const Output *outputs, int count,
                         const char *isa, int setting, uint64_t seed, Random *cuts) {
    TestTensor *tensors[MOST_OUTPUTS] = {0};
    for (int i = 0; i < count; i++) {
        tensors[i] = outputs[i].tensor;
        memcpy(tensors[i]->memory, outputs[i].before->memory, tensors[i]->memory_bytes);
    }
    SamebitsContext context = cpu_context(isa, settings[setting].threads);
    setting_enter(&settings[setting]);
    SamebitsStatus status = cuts ? call_in_chunks(reduction, &context, tensors, cuts)
                                 : call_with_outputs(reduction, &context, tensors);
    setting_leave(&settings[setting]);
    if (status != SAMEBITS_OK)
        cr_assert_fail("%s: %s", reduction_text(reduction), samebits_last_error());
    for (int i = 0; i < count; i++) {
        if (memcmp(tensors[i]->memory, outputs[i].after->memory, tensors[i]->memory_bytes) == 0)
            continue;
        char circumstances[80];
        snprintf(circumstances, sizeof circumstances, "seed %ju, %s, setting %d, output %d%s",
                 (uintmax_t)seed, isa, setting, i, cuts ? ", in chunks" : "");
        assert_same_elements(reduction, tensors[i], outputs[i].after, circumstances);
        cr_assert_fail("%s, %s: wrote outside the output's elements", reduction_text(reduction),
                       circumstances);
    }
}

void assert_right_everywhere(const Reduction *reduction, uint64_t seed, Random *random) {
    Output outputs[MOST_OUTPUTS];
    int count = oracle_output_count(reduction->op);
    for (int i = 0; i < count; i++)
        outputs[i] = draw_output(reduction, i, random);
    const char *isa;
    for (int i = 0; (isa = usable_isa(i)); i++) {
        for (int setting = 0; setting < SETTING_COUNT; setting++)
            assert_right(reduction, outputs, count, isa, setting, seed, NULL);
        if (can_be_cut(reduction))
            assert_right(reduction, outputs, count, isa, (int)random_below(random, SETTING_COUNT),
                         seed, random);
    }
    for (int i = 0; i < count; i++) {
        test_tensor_free(outputs[i].tensor);
        test_tensor_free(outputs[i].before);
        test_tensor_free(outputs[i].after);
    }
}

static double random_correction(int64_t length, Random *random) {
    double count = (double)length, any = ldexp((double)(random_bits(random) >> 11), -53);
    const double corrections[] = {0,           0,       0,         0,     1,
                                  1,           0.5,     1.5,       0.1,   any,
                                  any * count, 0x1p-60, 0x1p-1074, count, nextafter(count, 0),
                                  0x1p70};
    return corrections[random_below(random, COUNT_OF(corrections))];
}

static TestTensor *random_terms(const ElementType *type, Shape shape, Random *random) {
    TestTensor *terms = test_tensor(type, shape);
    fill_slices(terms, ALL_AXES, random_data_kind(random), random);
    return terms;
}

void check_with_drawn_options(Reduction reduction, uint64_t seed, Random *random) {
    const Shape shape = reduction_shape(&reduction);
    const ElementType *input = oracle_input_type(&reduction);
    reduction.keepdims = !reduction.slicing && random_one_in(random, 3);
    reduction.last = random_one_in(random, 2);
    reduction.correction = random_correction(reduction_slice_length(&reduction), random);
    TestTensor *mask = random_one_in(random, 4) ? random_mask(&shape, random) : NULL;
    reduction.where = mask;
    const ElementType *chosen =
        random_one_in(random, 8) ? input : &element_types[random_below(random, OUTPUT_FLOAT_COUNT)];
    if (!reduction.output_type && random_one_in(random, 2) &&
        oracle_allows_output(reduction.op, input, chosen))
        reduction.output_type = chosen;

    const ElementType *type = oracle_output_type(&reduction);
    char initial[64];
    if (oracle_takes_terms(reduction.op) && random_one_in(random, mask ? 2 : 5)) {
        TestTensor *term = random_terms(type, SCALAR_SHAPE, random);
        snprintf(initial, sizeof initial, "%La", test_tensor_value(term, 0));
        test_tensor_free(term);
        reduction.initial = initial;
    }
    SamebitsSlicing slicing;
    if (reduction.slicing && type_is_float(type) && random_one_in(random, 4)) {
        slicing = *reduction.slicing;
        slicing.min_count = 1 + random_below(random, random_one_in(random, 2) ? 3 : 60);
        reduction.slicing = &slicing;
    }
    TestTensor *old[MOST_OUTPUTS] = {0};
    if (oracle_takes_terms(reduction.op) && !reduction.slicing &&
        random_one_in(random, mask ? 2 : 5))
        for (int i = 0; i < MOST_OUTPUTS; i++)
            reduction.old[i] = old[i] =
                random_terms(type, reduction_output_shape(&reduction), random);

    if (oracle_has_result(&reduction))
        assert_right_everywhere(&reduction, seed, random);
    else
        cr_assert_eq(query_reduction(&reduction, &(SamebitsNeeds){.size = sizeof(SamebitsNeeds)}),
                     SAMEBITS_ERROR_VALUE, "%s", reduction_text(&reduction));
    for (int i = 0; i < MOST_OUTPUTS; i++)
        test_tensor_free(old[i]);
    test_tensor_free(mask);
}
