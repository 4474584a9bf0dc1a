/* What partial, merge and finish refuse. A refusal names its cause and writes nothing. */
#include "tests/support/hard_data.h"
#include "tests/support/kept.h"
#include "tests/support/states.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

TestSuite(states, .fini = free_kept_tensors);

static TestTensor *normal(const char *type, Shape shape) {
    TestTensor *tensor = keep(test_tensor(type_named(type), shape));
    fill_slices(tensor, ALL_AXES, DATA_NORMAL, &(Random){1});
    return tensor;
}

static TestState made(Reduction reduction) {
    reduction.axes = AXIS(1);
    TestState state = state_of(&reduction, NULL, 0, NULL);
    keep(state.words);
    return state;
}

static TestState rows_of(const char *op) {
    return made((Reduction){.op = op, .input = normal("float32", SHAPE(4, 8))});
}

static TestState blank(Shape shape) {
    TestState state = state_with_shape(shape);
    keep(state.words);
    return state;
}

static void assert_refusal(SamebitsStatus status, const TestTensor *output, SamebitsStatus wanted,
                           const char *const *mentions) {
    cr_assert_eq(status, wanted, "status %d, not %d: %s", status, wanted, samebits_last_error());
    assert_mentions(samebits_last_error(), mentions);
    cr_assert(test_tensor_is_unwritten(output));
}

/* Takes the arguments between x and the state. */
#define PARTIAL_INTO(into, op, ...)                                                                \
    samebits_partial(samebits_op_find(op), NULL,                                                   \
                     ARGUMENTS(TENSOR_VALUE(&normal("float32", SHAPE(4, 8))->dl), __VA_ARGS__,     \
                               STATE_VALUE(&(into).state))),                                       \
        (into).words
#define ROWS NONE_VALUE, NONE_VALUE, NONE_VALUE, INT_VALUE(1)

Test(states, ops_without_one_are_refused_by_name) {
    const char *ops[] = {"prod", "nanprod", "maximum"};
    TestState out = blank(SHAPE(4, 1));
    for (int i = 0; i < COUNT_OF(ops); i++)
        assert_refusal(PARTIAL_INTO(out, ops[i], ROWS),
                       REFUSAL(UNSUPPORTED, ops[i], "no small exact state"));
}

Test(states, partial_refuses_bad_arguments) {
    TestState out = blank(SHAPE(4, 2));
    assert_refusal(PARTIAL_INTO(out, "argmax", NONE_VALUE), REFUSAL(TYPE, "got 3", "offset"));
    assert_refusal(PARTIAL_INTO(out, "argmax", INT_VALUE(1), NONE_VALUE, NONE_VALUE),
                   REFUSAL(TYPE, "dtype is an integer"));
    assert_refusal(PARTIAL_INTO(out, "argmax", DTYPE_VALUE(type_named("int8")->dlpack), NONE_VALUE,
                                NONE_VALUE),
                   REFUSAL(TYPE, "dtype is int8; wanted int64"));
    assert_refusal(PARTIAL_INTO(out, "argmax", NONE_VALUE, INT_VALUE(-1), NONE_VALUE),
                   REFUSAL(VALUE, "offset is -1"));
    assert_refusal(PARTIAL_INTO(out, "argmax", NONE_VALUE, FLOAT_VALUE(1), NONE_VALUE),
                   REFUSAL(TYPE, "offset is a float"));
    assert_refusal(PARTIAL_INTO(out, "sum", ROWS, NONE_VALUE, NONE_VALUE, INT_VALUE(0)),
                   REFUSAL(TYPE, "initial", "finish"));
    assert_refusal(PARTIAL_INTO(out, "max", ROWS), REFUSAL(VALUE, "[4, 2]", "1 words"));
    assert_refusal(PARTIAL_INTO(out, "argmax", NONE_VALUE, NONE_VALUE, NONE_VALUE, INT_VALUE(0)),
                   REFUSAL(VALUE, "[4, 2]", "[8, 2]"));
    out.words->strides[0] = 1;
    out.words->strides[1] = 4;
    assert_refusal(PARTIAL_INTO(out, "argmax", ROWS), REFUSAL(VALUE, "compact"));
    out.state.size = 8;
    assert_refusal(PARTIAL_INTO(out, "argmax", ROWS), REFUSAL(VALUE, "sizeof(SamebitsState)"));
}

static SamebitsValue list_of(const char *type, int count, const long double *values) {
    return TENSOR_VALUE(&keep(test_vector(type_named(type), count, values))->dl);
}

Test(states, a_chunk_must_lie_inside_the_whole) {
    TestState out = blank(SHAPE(2));
    const long double whole[] = {6, 10}, narrow[] = {6, 7}, vast[] = {0x1p30, 0x1p30};
    const int64_t outside[] = {3, 30, 60};
    for (int i = 0; i < COUNT_OF(outside); i++)
        assert_refusal(PARTIAL_INTO(out, "argmax", NONE_VALUE, INT_VALUE(outside[i]),
                                    list_of("int32", 2, whole)),
                       REFUSAL(VALUE, "[4, 8]", "[6, 10]"));
    assert_refusal(PARTIAL_INTO(out, "argmax", NONE_VALUE, NONE_VALUE, list_of("int32", 2, narrow)),
                   REFUSAL(VALUE, "[6, 7]"));
    assert_refusal(PARTIAL_INTO(out, "argmax", NONE_VALUE, NONE_VALUE, list_of("int32", 2, vast)),
                   REFUSAL(VALUE, "2^42"));
    assert_refusal(PARTIAL_INTO(out, "argmax", NONE_VALUE, NONE_VALUE, list_of("int32", 1, whole)),
                   REFUSAL(VALUE, "a list of 2"));
    assert_refusal(
        PARTIAL_INTO(out, "argmax", NONE_VALUE, NONE_VALUE, list_of("float32", 2, whole)),
        REFUSAL(TYPE, "integers"));
}

static void assert_merge_refused(TestState a, TestState b, SamebitsStatus wanted,
                                 const char *const *mentions) {
    TestState out = blank(a.words->shape);
    assert_refusal(state_merge(&a, &b, &out, NULL), out.words, wanted, mentions);
    cr_assert_null(out.state.op);
}

Test(states, merge_refuses_states_that_differ) {
    TestTensor *x = normal("float32", SHAPE(4, 8));
    assert_merge_refused(rows_of("sum"), rows_of("mean"), REFUSAL(VALUE, "sum", "mean"));
    assert_merge_refused(rows_of("max"),
                         made((Reduction){.op = "max", .input = normal("int8", SHAPE(4, 8))}),
                         REFUSAL(TYPE, "float32", "int8"));
    assert_merge_refused(
        rows_of("mean"),
        made((Reduction){.op = "mean", .input = x, .output_type = type_named("float16")}),
        REFUSAL(TYPE, "float32 to float16"));
    assert_merge_refused(rows_of("argmax"),
                         made((Reduction){.op = "argmax", .input = x, .last = true}),
                         REFUSAL(VALUE, "with last"));
    assert_merge_refused(rows_of("sum"),
                         made((Reduction){.op = "sum", .input = x, .keepdims = true}),
                         REFUSAL(VALUE, "[4, 1]"));
}

Test(states, merge_refuses_what_no_elements_give) {
    TestState a = rows_of("var"), b = rows_of("var"), longest = a;
    longest.state.length = SAMEBITS_MAX_ELEMENTS;
    assert_merge_refused(a, longest, REFUSAL(VALUE, "2^42"));
    for (int64_t word = 0; word < b.words->shape.extents[1]; word++) {
        uint64_t kept = test_tensor_get(b.words, word);
        test_tensor_set(b.words, word, UINT64_C(1) << 32);
        cr_assert_eq(state_merge(&a, &b, &a, NULL), SAMEBITS_ERROR_VALUE);
        ASSERT_MENTIONS(samebits_last_error(), "b is damaged");
        test_tensor_set(b.words, word, kept);
    }
    TestState narrow = blank(SHAPE(3, a.words->shape.extents[1]));
    assert_refusal(state_merge(&a, &b, &narrow, NULL), narrow.words, REFUSAL(VALUE, "out", "[3, "));
    assert_refusal(
        samebits_merge(a.state.op, NULL,
                       ARGUMENTS(STATE_VALUE(&a.state), TENSOR_VALUE(&b.words->dl), NONE_VALUE)),
        narrow.words, REFUSAL(TYPE, "b is a tensor", "a state"));
}

Test(states, a_count_or_index_out_of_range_is_refused) {
    TestState count = rows_of("count_nonzero"), index = rows_of("argmax");
    const int64_t counts[] = {-5, 9};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        test_tensor_set(count.words, 3, (uint64_t)counts[i]);
        assert_merge_refused(count, count, REFUSAL(VALUE, "damaged"));
    }
    test_tensor_set(index.words, 1, 12345);
    assert_merge_refused(index, index, REFUSAL(VALUE, "damaged"));
}

enum { LOGSUMEXP_WORDS = 32, LARGEST_WORD = 1 };

static TestState logsumexp_of(const char *type, long double element) {
    TestTensor *x = keep(test_tensor(type_named(type), SHAPE(1, 1)));
    test_tensor_set(x, 0, element_bits(type_named(type), element));
    return made((Reduction){.op = "logsumexp", .input = x});
}

/* Merging would keep such a word from one side and drop it from the other. */
Test(states, logsumexp_refuses_words_beside_an_element_without_a_term) {
    const long double elements[] = {0x1p62, -0x1p62, INFINITY, -INFINITY, NAN};
    for (int i = 0; i < 2 * COUNT_OF(elements); i++) {
        const char *type = i % 2 ? "float32" : "float64";
        TestState sound = logsumexp_of(type, 1), other = logsumexp_of(type, elements[i / 2]);
        TestState out = blank(SHAPE(1, LOGSUMEXP_WORDS));
        for (int word = 0; word < LOGSUMEXP_WORDS; word++) {
            if (word == LARGEST_WORD && !isnan(elements[i / 2]))
                continue;
            uint64_t kept = test_tensor_get(other.words, word);
            test_tensor_set(other.words, word, kept + 1);
            assert_refusal(state_merge(&sound, &other, &out, NULL), out.words,
                           REFUSAL(VALUE, "b is damaged"));
            test_tensor_set(other.words, word, kept);
        }
        cr_assert_eq(state_merge(&sound, &other, &out, NULL), SAMEBITS_OK);
        free_kept_tensors();
    }
}

Test(states, logsumexp_merges_two_zeros_to_the_same_words_in_either_order) {
    TestState a = logsumexp_of("float64", -0.0L), b = logsumexp_of("float64", 0);
    TestState ab = blank(a.words->shape), ba = blank(a.words->shape);
    cr_assert_eq(state_merge(&a, &b, &ab, NULL), SAMEBITS_OK);
    cr_assert_eq(state_merge(&b, &a, &ba, NULL), SAMEBITS_OK);
    for (int word = 0; word < LOGSUMEXP_WORDS; word++)
        cr_assert_eq(test_tensor_get(ab.words, word), test_tensor_get(ba.words, word));
}

Test(states, merge_refuses_a_part_overlap) {
    TestState a = rows_of("max"), shifted = a;
    a.words->shape.extents[0] = 3;
    DLTensor later = a.words->dl;
    later.byte_offset += 8;
    shifted.state.tensor = &later;
    cr_assert_eq(state_merge(&a, &a, &shifted, NULL), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "out overlaps a");
}

Test(states, bytes_that_overlap_the_tensor_are_refused) {
    TestState state = rows_of("sum");
    size_t size, room = state.words->memory_bytes;
    unsigned char *bytes = state_bytes(&state, &size), *memory = state.words->memory;
    unsigned char *before = memcpy(malloc(room), memory, room);
    cr_assert_eq(samebits_state_encode(&state.state, memory, &room), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "overlap");
    cr_assert_eq(room, state.words->memory_bytes);
    cr_assert_arr_eq(memory, before, room);

    memcpy(memory, bytes, size);
    cr_assert_eq(samebits_state_decode(memory, size, NULL, &state.state), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "overlap");
    cr_assert_arr_eq(memory, bytes, size);
    free(before);
    free(bytes);
}

static void assert_finish_refused(TestState state, Reduction reduction, const char *type,
                                  SamebitsStatus wanted, const char *const *mentions) {
    TestTensor *out = keep(test_tensor(type_named(type), SHAPE(4)));
    assert_refusal(state_finish(&state, &reduction, NULL, &out), out, wanted, mentions);
}

Test(states, finish_refuses_what_the_single_call_does) {
    Reduction empty = {.op = "max", .input = normal("float32", SHAPE(4, 0))};
    assert_finish_refused(made(empty), empty, "float32", REFUSAL(VALUE, "empty"));
    Reduction masked = {
        .op = "max", .input = normal("float32", SHAPE(4, 8)), .where = normal("bool", SHAPE(8))};
    TestState plain = rows_of("max"), with_mask = made(masked);
    cr_assert_eq(state_merge(&plain, &with_mask, &plain, NULL), SAMEBITS_OK);
    assert_finish_refused(plain, masked, "float32", REFUSAL(VALUE, "where", "initial"));
}

Test(states, finish_refuses_another_op_type_or_stage) {
    TestState sum = rows_of("sum");
    assert_finish_refused(sum, (Reduction){.op = "mean"}, "float32",
                          REFUSAL(VALUE, "a state of sum"));
    assert_finish_refused(sum, (Reduction){.op = "sum"}, "float64",
                          REFUSAL(TYPE, "float64", "made for"));
    TestTensor *out = keep(test_tensor(type_named("float32"), SHAPE(4)));
    assert_refusal(
        samebits_finish(sum.state.op, NULL,
                        ARGUMENTS(STATE_VALUE(&sum.state), INT_VALUE(0), TENSOR_VALUE(&out->dl))),
        out, REFUSAL(TYPE, "axis", "partial"));
}

Test(states, an_offset_moves_indices_past_32_bits) {
    TestTensor *x = keep(test_vector(type_named("float32"), 3, (const long double[]){1, 5, 2}));
    TestTensor *out = keep(test_tensor(type_named("int64"), SCALAR_SHAPE));
    Reduction reduction = {.op = "argmax", .input = x, .axes = ALL_AXES};
    TestState state = state_of(&reduction, NULL, INT64_C(1) << 40, NULL);
    keep(state.words);
    cr_assert_eq(state_finish(&state, &reduction, NULL, &out), SAMEBITS_OK);
    cr_assert_eq(test_tensor_get(out, 0), (UINT64_C(1) << 40) + 1);
}
