/* Outputs and states that a call must not write to. */
#include "tests/support/samples.h"

/* Each call is first made with a writable output, so the library may have remembered it. */
Test(refused_outputs, every_sample_refuses_a_read_only_tensor) {
    const SamebitsContext context = cpu_context(NULL, 1);
    Sample *sample;
    for (int i = 0; (sample = sample_at(i, (Sampling){kDLCPU, 1, DATA_NORMAL})); i++) {
        SamebitsValue *last = &sample->arguments[sample->count - 1];
        if (last->type == SAMEBITS_VALUE_TENSOR && sample->is_first_of_kind) {
            DLManagedTensorVersioned output = {.version.major = DLPACK_MAJOR_VERSION,
                                               .dl_tensor = *last->as.tensor};
            *last = (SamebitsValue){SAMEBITS_VALUE_VERSIONED_TENSOR, .as.versioned = &output};
            const uint64_t unwritten = sample_digest(sample);
            cr_assert_neq(sample_result(sample, &context), unwritten, "%s", sample->text);
            sample_wipe(sample);
            output.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
            cr_assert_eq(sample_run(sample, &context), SAMEBITS_ERROR_VALUE, "%s", sample->text);
            ASSERT_MENTIONS(samebits_last_error(), sample->name, "read-only");
            cr_assert_eq(sample_digest(sample), unwritten, "%s", sample->text);
        }
        sample_free(sample);
    }
}

Test(refused_outputs, a_state_needs_int64_words_and_its_bytes_need_addresses) {
    TestTensor *input = test_vector(type_named("float32"), 2, (long double[]){1, 2});
    const Reduction sum = {.op = "sum", .input = input, .axes = ALL_AXES};
    TestState state = state_of(&sum, NULL, 0, NULL), out = state_with_shape(state.words->shape);
    out.words->dl.dtype = type_named("float64")->dlpack;
    cr_assert_eq(state_merge(&state, &state, &out, NULL), SAMEBITS_ERROR_TYPE);
    ASSERT_MENTIONS(samebits_last_error(), "float64", "int64");
    cr_assert(test_tensor_is_unwritten(out.words));
    cr_assert_eq(samebits_state_encode(&state.state, NULL, NULL), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "size is a null pointer");
    cr_assert_eq(samebits_state_decode(NULL, 40, NULL, NULL), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "bytes is a null pointer");
    state_free(out);
    state_free(state);
    test_tensor_free(input);
}
