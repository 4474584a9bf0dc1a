#include "words.h"

#include "constants.h"

#include <math.h>
#include <string.h>

/* Pairs take the most telling specials. */
enum { MOST_FOR_PAIRS = 32 };

typedef struct Operands {
    int32_t count;
    uint64_t bits[CONSTANTS_MAX];
} Operands;

typedef struct Subject {
    const SamebitsOp *op;
    const SamebitsRow *row;
    int32_t output; /* each is held to the words */
    const Promise *promise;
    const Specials *specials;
    FILE *why;
    int32_t pair_size; /* the operands of a call that takes two elements */
    bool has_failed;
} Subject;

static long double evaluate(Subject *subject, const SamebitsOp *op, const Operands *operands) {
    const Encoding *type = &subject->promise->input;
    SamebitsValue values[CONSTANTS_MAX] = {0};
    char texts[CONSTANTS_MAX][NUMBER_TEXT_SIZE];
    for (int32_t i = 0; i < operands->count; i++)
        values[i] = number_value(type, operands->bits[i], texts[i]);
    SamebitsFolded folded;
    Encoding output;
    if (constants_evaluate(op, type->dtype, values, operands->count, &folded) == SAMEBITS_OK &&
        encoding_init(&output, folded.dtype))
        return encoding_value(&output, folded.bits[subject->output]);
    if (!subject->has_failed)
        (void)fprintf(subject->why, "a fold for the row's words failed: %s", samebits_last_error());
    subject->has_failed = true;
    return 0;
}

static bool are_equal(long double x, long double y) { return isnan(x) ? isnan(y) : x == y; }

static void fail(Subject *subject, const char *field, const char *word, const Operands *operands,
                 long double got, long double wanted) {
    if (subject->has_failed)
        return;
    subject->has_failed = true;
    (void)fprintf(subject->why, "the row's `%s` is '%s', but got %.17Lg and wanted %.17Lg for",
                  field, word, got, wanted);
    for (int32_t i = 0; i < operands->count; i++) {
        (void)fputs(i ? ", " : " ", subject->why);
        number_print(&subject->promise->input, operands->bits[i], subject->why);
    }
}

static bool gives_index(const Subject *subject) { return strcmp(subject->row->ties, "first") == 0; }

/* Puts a NaN at `place` among the numbers. */
static void test_nan_at(Subject *subject, const Operands *numbers, int32_t place) {
    const Encoding *type = &subject->promise->input;
    Operands with = {.count = numbers->count + 1};
    for (int32_t i = 0; i < with.count; i++)
        with.bits[i] = i == place ? type->nan : numbers->bits[i - (i > place)];
    Operands with_one = with;
    with_one.bits[place] = type->one;

    const NanRule nan = subject->promise->nan;
    long double wanted = evaluate(subject, subject->op, nan == NAN_IS_TRUE ? &with_one : numbers);
    if (nan == NAN_IS_COUNTED || (nan == NAN_IS_SKIPPED && gives_index(subject) && wanted >= place))
        wanted++;
    const long double got = evaluate(subject, subject->op, &with);
    if (!are_identical(got, wanted))
        fail(subject, "nan", subject->row->nan, &with, got, wanted);
}

/* The rules that are left out give a result by themselves, so every trial tests them. */
static void test_nan(Subject *subject) {
    const Promise *promise = subject->promise;
    if (promise->nan == NAN_PROPAGATES || promise->nan == NAN_INDEX_WINS)
        return;
    for (int64_t first = 0; first < subject->specials->count && first < MOST_FOR_PAIRS; first++) {
        Operands numbers = {0};
        const int32_t length = first % 8 == 7 ? CONSTANTS_MAX - 1 : 1 + (int32_t)(first % 3);
        while (numbers.count < length) {
            const uint64_t bits =
                subject->specials->values[(first + numbers.count) % subject->specials->count];
            const bool is_tame = length <= 3 ? !encoding_is_nan(&promise->input, bits)
                                             : encoding_is_finite(&promise->input, bits);
            numbers.bits[numbers.count++] = is_tame ? bits : promise->input.one;
        }
        for (int32_t place = 0; place <= length; place++)
            test_nan_at(subject, &numbers, place);
    }
}

/* An elementwise op has no shorter form to compare with, but a skipped NaN gives no NaN. */
static void test_elementwise_nan(Subject *subject) {
    const Encoding *type = &subject->promise->input;
    const int32_t count = subject->row->input_count;
    for (int32_t place = 0; count > 1 && place < count; place++) {
        Operands operands = {count, {type->one, type->one, type->one}};
        const long double plain = evaluate(subject, subject->op, &operands);
        operands.bits[place] = type->nan;
        const long double got = evaluate(subject, subject->op, &operands);
        if (subject->promise->nan != NAN_PROPAGATES && isnan(got) && !isnan(plain))
            fail(subject, "nan", subject->row->nan, &operands, got, plain);
    }
}

static void test_zeros(Subject *subject) {
    const char *word = subject->row->signed_zeros;
    Operands zeros = {.count = subject->pair_size};
    const long double plain = evaluate(subject, subject->op, &zeros);
    for (unsigned signs = 0; signs < 1U << zeros.count; signs++) {
        for (int32_t i = 0; i < zeros.count; i++)
            zeros.bits[i] = signs >> i & 1 ? subject->promise->input.sign : 0;
        const long double got = evaluate(subject, subject->op, &zeros);
        long double wanted = got;
        if (strcmp(word, "equal") == 0 && !are_equal(got, plain))
            wanted = plain;
        if (strcmp(word, "positive") == 0 && got == 0)
            wanted = 0;
        if (strcmp(word, "product") == 0 && got == 0)
            wanted = __builtin_parity(signs) ? -0.0L : 0;
        if (!are_identical(got, wanted))
            fail(subject, "signed_zeros", word, &zeros, got, wanted);
    }
}

static void test_computes(Subject *subject) {
    const Encoding *type = &subject->promise->input;
    const SamebitsOp *other = samebits_op_find(subject->row->computes);
    if (other == subject->op || !samebits_op_has_kernel(other, "scalar", type->dtype))
        return;
    const int64_t count =
        subject->specials->count < MOST_FOR_PAIRS ? subject->specials->count : MOST_FOR_PAIRS;
    for (int64_t i = 0; i < count * count; i++) {
        const uint64_t a = subject->specials->values[i / count];
        const uint64_t b = subject->specials->values[i % count];
        if (encoding_is_nan(type, a) || encoding_is_nan(type, b))
            continue;
        const Operands pair = {subject->pair_size, {a, b, a}};
        const long double got = evaluate(subject, subject->op, &pair);
        const long double wanted = evaluate(subject, other, &pair);
        if (!are_identical(got, wanted))
            fail(subject, "computes", subject->row->computes, &pair, got, wanted);
    }
}

static bool test_words(Subject subject, void (*test_nan_rule)(Subject *subject)) {
    for (; subject.output < subject.row->output_count; subject.output++) {
        test_computes(&subject);
        if (!subject.promise->input.is_float)
            continue;
        test_nan_rule(&subject);
        test_zeros(&subject);
    }
    return !subject.has_failed;
}

bool check_words_of_slices(const SamebitsOp *op, const Promise *promise, const Specials *specials,
                           FILE *why) {
    return test_words((Subject){op, samebits_op_row(op), 0, promise, specials, why, 2, false},
                      test_nan);
}

bool check_words_of_maps(const SamebitsOp *op, const Promise *promise, const Specials *specials,
                         FILE *why) {
    const SamebitsRow *row = samebits_op_row(op);
    return test_words((Subject){op, row, 0, promise, specials, why, row->input_count, false},
                      test_elementwise_nan);
}
