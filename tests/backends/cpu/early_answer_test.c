/* Long rows whose answer is known before their end. */
#include "tests/support/calls.h"

enum { ROWS = 2, LENGTH = 33000 };

static const char *const ops[] = {"any", "all", "max", "min", "argmax", "argmin"};

/* Each row is all `usual`, but for one element at `place` and one near its end. */
static TestTensor *rows_with_exceptions(const char *type, bool usual, int64_t place) {
    TestTensor *input = test_tensor(type_named(type), SHAPE(ROWS, LENGTH));
    const uint64_t zero = element_bits(input->type, 0), one = element_bits(input->type, 1);
    for (int64_t i = 0; i < (int64_t)ROWS * LENGTH; i++) {
        bool is_exception = place < LENGTH && (i % LENGTH == place || i % LENGTH == LENGTH - 2);
        test_tensor_set(input, i, usual != is_exception ? one : zero);
    }
    return input;
}

TEST_EACH_ISA(early_answer, is_the_whole_rows_wherever_the_deciding_element_lies) {
    static const int64_t places[] = {0, 511, 512, 1535, 1536, 20001, LENGTH - 1, LENGTH};
    const SamebitsContext context = cpu_context(isa, 1);
    for (int draw = 0; draw < COUNT_OF(places) * 4; draw++) {
        const bool usual = draw & 1, is_bool = draw & 2;
        TestTensor *input =
            rows_with_exceptions(is_bool ? "bool" : "float32", usual, places[draw / 4]);
        for (int i = 0; i < COUNT_OF(ops) * 2; i++) {
            Reduction call = {.op = ops[i / 2], .input = input, .axes = AXIS(1), .last = i % 2};
            assert_matches_oracle(&call, &context);
        }
        test_tensor_free(input);
    }
}
