/* States as bytes: the stored version 1, the manual's sizes, and bytes that went wrong. */
#include "runtime/registry.h"
#include "tests/support/hard_data.h"
#include "tests/support/oracle.h"
#include "tests/support/states.h"
#include "tests/support/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STORED SAMEBITS_SOURCE_DIR "/tests/suites/states_v1/"

Test(state_format, version_1_from_three_machines_merges) {
    char *count = program_output((const char *[]){SAMEBITS_BUILD_DIR "/tests/portable_states",
                                                  "merge", STORED "aarch64.txt", STORED "cuda.txt",
                                                  STORED "x86.txt", NULL});
    cr_assert_str_eq(count, "42\n");
    free(count);
}

Test(state_format, version_1_of_vecdot_merges) {
    char *count = program_output(
        (const char *[]){SAMEBITS_BUILD_DIR "/tests/portable_states", "merge", STORED "aarch64.txt",
                         STORED "cuda.txt", STORED "x86.txt", STORED "vecdot_0.txt",
                         STORED "vecdot_1.txt", STORED "vecdot_2.txt", NULL});
    cr_assert_str_eq(count, "52\n");
    free(count);
}

static TestState state_of_normal(const char *op, const char *type, Shape shape) {
    TestTensor *input = test_tensor(type_named(type), shape);
    fill_slices(input, AXIS(0), DATA_NORMAL, &(Random){1});
    const TestTensor *second = oracle_binary_reduction(op) ? input : NULL;
    TestState state =
        state_of(&(Reduction){.op = op, .input = input, .second_input = second, .axes = AXIS(0)},
                 NULL, 0, NULL);
    test_tensor_free(input);
    return state;
}

static unsigned char *bytes_of_normal(const char *op, const char *type, Shape shape, size_t *size) {
    TestState state = state_of_normal(op, type, shape);
    unsigned char *bytes = state_bytes(&state, size);
    state_free(state);
    return bytes;
}

/* From memory that ends where they do, for the sanitizer. */
static void assert_bytes_refused(const unsigned char *bytes, size_t size, const char *cause) {
    unsigned char *copy = memcpy(malloc(size + !size), bytes, size);
    TestState state = state_with_shape(SHAPE(3, 17));
    cr_assert_eq(samebits_state_decode(copy, size, NULL, &state.state), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), cause);
    cr_assert(test_tensor_is_unwritten(state.words) && !state.state.op);
    state_free(state);
    free(copy);
}

Test(state_format, is_refused_by_cause) {
    size_t size;
    unsigned char *bytes = bytes_of_normal("sum", "float32", SHAPE(50, 3), &size);
    for (size_t kept = 0; kept < size; kept++)
        assert_bytes_refused(bytes, kept, "truncated");
    enum { VERSION_AT = 4, BODY_AT = 7 }; /* a changed size before the body may look like a cut */
    for (size_t at = 0; at < size; at++) {
        bytes[at] ^= 2;
        assert_bytes_refused(bytes, size,
                             at < VERSION_AT    ? "not a state"
                             : at == VERSION_AT ? "version 3, from a newer"
                             : at < BODY_AT     ? "the bytes are"
                                                : "checksum");
        bytes[at] ^= 2;
    }
    bytes = realloc(bytes, size + 1);
    bytes[size] = '\n';
    assert_bytes_refused(bytes, size + 1, "more follow");
    free(bytes);
}

static void seal(unsigned char *bytes, size_t size) {
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * (size - 4); bit++)
        crc = crc >> 1 ^ ((crc ^ bytes[bit / 8] >> bit % 8) & 1 ? 0xedb88320 : 0);
    for (int i = 0; i < 4; i++)
        bytes[size - 4 + i] = (unsigned char)(~crc >> 8 * i);
}

/* Decodes a state of max with these numbers after its names and flags. */
static SamebitsStatus decode_max(const char *numbers, size_t count) {
    static const char start[] = "SBST\1?\3max\4int8\4int8\0";
    enum { SIZE_AT = 5, BODY_AT };
    unsigned char bytes[128];
    const size_t size = sizeof start - 1 + count + 4;
    memcpy(mempcpy(bytes, start, sizeof start - 1), numbers, count);
    bytes[SIZE_AT] = (unsigned char)(size - BODY_AT - 4);
    seal(bytes, size);
    SamebitsNeeds needs = {.size = sizeof needs};
    return samebits_state_decode(bytes, size, &needs, NULL);
}

#define DECODE_MAX(numbers) decode_max(numbers, sizeof(numbers) - 1)
#define ASSERT_MAX_REFUSED(numbers, cause)                                                         \
    do {                                                                                           \
        cr_assert_eq(DECODE_MAX(numbers), SAMEBITS_ERROR_VALUE);                                   \
        ASSERT_MENTIONS(samebits_last_error(), cause);                                             \
    } while (0)
#define TWO_TO_42 "\x80\x80\x80\x80\x80\x80\1"
#define ONES_8 "\1\1\1\1\1\1\1\1"
#define ONES_64 ONES_8 ONES_8 ONES_8 ONES_8 ONES_8 ONES_8 ONES_8 ONES_8
#define LOW_63_BITS "\x81\x80\x80\x80\x80\x80\x80\x80\x80"

/* The numbers are the length, the rank, the extents and the words. */
Test(state_format, a_header_that_claims_too_much_is_refused) {
    cr_assert_eq(DECODE_MAX(TWO_TO_42 "\2\1\1\0"), SAMEBITS_OK, "%s", samebits_last_error());
    ASSERT_MAX_REFUSED("\x81\x80\x80\x80\x80\x80\1\2\1\1\0", "header is malformed");
    cr_assert_eq(DECODE_MAX("\1\x40" ONES_64 "\0"), SAMEBITS_OK, "%s", samebits_last_error());
    ASSERT_MAX_REFUSED("\1\x41" ONES_64 "\1\0", "header is malformed");
    ASSERT_MAX_REFUSED("\1\2\2\1\0", "more words than follow");
    ASSERT_MAX_REFUSED("\1\2" TWO_TO_42 "\1\0", "more words than follow");
    ASSERT_MAX_REFUSED("\1\3" TWO_TO_42 TWO_TO_42 "\1\0", "header is malformed");
    assert_bytes_refused((const unsigned char *)"SBST\1" TWO_TO_42 "body", 16, "truncated");
}

Test(state_format, a_number_past_64_bits_is_refused_and_not_cut) {
    cr_assert_eq(DECODE_MAX("\1\1\1" LOW_63_BITS "\1"), SAMEBITS_OK);
    ASSERT_MAX_REFUSED("\1\1\1" LOW_63_BITS "\2", "damaged");
    ASSERT_MAX_REFUSED(LOW_63_BITS "\2\1\1\0", "damaged");
    assert_bytes_refused((const unsigned char *)"SBST" LOW_63_BITS "\2\0sums", 19, "64 bits");
}

/* Whatever opens must also merge and finish, or be refused. */
static bool try_to_use(const unsigned char *bytes, size_t size) {
    SamebitsNeeds needs = {.size = sizeof needs};
    if (samebits_state_decode(bytes, size, &needs, NULL) != SAMEBITS_OK)
        return false;
    TestState state = state_from_bytes(bytes, size);
    Shape shape = state.words->shape;
    cr_assert_leq(shape_count(&shape), (int64_t)size);
    shape.rank--;
    const ElementType *type = element_types;
    while (memcmp(&type->dlpack, &state.state.output, sizeof type->dlpack) != 0)
        type++;
    TestTensor *outputs[] = {test_tensor(type, shape), test_tensor(type, shape)};
    Reduction reduction = {.op = samebits_op_row(state.state.op)->name};
    SamebitsStatus statuses[] = {state_finish(&state, &reduction, NULL, outputs),
                                 state_merge(&state, &state, &state, NULL),
                                 state_finish(&state, &reduction, NULL, outputs)};
    for (int i = 0; i < COUNT_OF(statuses); i++)
        if (statuses[i] != SAMEBITS_OK && statuses[i] != SAMEBITS_ERROR_VALUE)
            cr_assert_fail("%s", samebits_last_error());
    test_tensor_free(outputs[0]);
    test_tensor_free(outputs[1]);
    state_free(state);
    return true;
}

Test(state_format, damage_under_a_right_checksum_does_no_harm) {
    const char *ops[] = {"sum", "norm", "std", "logsumexp", "minmax", "argmax", "all"};
    Random random = {1};
    int opened = 0, trials = 0;
    for (int i = 0; i < 2 * COUNT_OF(ops); i++) {
        size_t size;
        unsigned char *bytes =
            bytes_of_normal(ops[i / 2], i % 2 ? "float32" : "float64", SHAPE(9, 2), &size);
        unsigned char *changed = malloc(size);
        for (int trial = 0; trial < 1000; trial++, trials++) {
            memcpy(changed, bytes, size);
            for (int64_t changes = 1 + random_below(&random, 3); changes > 0; changes--)
                changed[random_below(&random, (int64_t)size)] ^= 1 << random_below(&random, 8);
            seal(changed, size);
            opened += try_to_use(changed, size);
        }
        free(changed);
        free(bytes);
    }
    cr_assert(opened > trials / 100 && opened < trials / 2, "%d of %d opened", opened, trials);
}

Test(state_format, too_little_room_is_refused_and_left_as_it_was) {
    TestState state = state_of_normal("max", "int8", SHAPE(5));
    unsigned char room[8] = {0};
    size_t size = sizeof room;
    cr_assert_eq(samebits_state_encode(&state.state, room, &size), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "room for 8");
    cr_assert(size == sizeof room && room[0] == 0);
    state_free(state);
}

Test(state_format, the_manual_has_the_sizes) {
    const char *ops[] = {"max",       "argmax", "sum",     "mean",       "norm",       "var",
                         "logsumexp", "vecdot", "average", "covariance", "correlation"};
    const char *types[] = {"float16", "bfloat16", "float32", "float64", "int32"};
    enum { SLICES = 200 };
    char *manual = file_contents(SAMEBITS_SOURCE_DIR "/docs/states.md", NULL);
    for (int op = 0; op < COUNT_OF(ops); op++) {
        char row[256];
        int used = snprintf(row, sizeof row, "| `%s` |", ops[op]);
        for (int type = 0; type < COUNT_OF(types); type++) {
            TestState state = state_of_normal(ops[op], types[type], SHAPE(1000, SLICES));
            size_t size;
            free(state_bytes(&state, &size));
            used += snprintf(row + used, sizeof row - (size_t)used, " %d (%zu) |",
                             8 * (int)state.words->shape.extents[1], size / SLICES);
            state_free(state);
        }
        cr_expect_not_null(strstr(manual, row), "docs/states.md lacks %s", row);
    }
    free(manual);
}

Test(state_format, every_state_fits_the_readers_room) {
    for (int op = 0; op < oracle_total_count(); op++)
        for (int type = 0; type < ELEMENT_TYPE_COUNT; type++) {
            if (!oracle_reduces(oracle_op_name(op)) || !has_states(oracle_op_name(op)) ||
                !oracle_takes_type(oracle_op_name(op), &element_types[type]))
                continue;
            TestState state =
                state_of_normal(oracle_op_name(op), element_types[type].name, SHAPE(1));
            cr_assert_leq(state.words->shape.extents[0], MAX_STATE_WORDS);
            state_free(state);
        }
}
