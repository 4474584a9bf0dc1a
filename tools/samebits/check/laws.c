#include "laws.h"

#include "../dtype.h"
#include "constants.h"

#include <math.h>
#include <stdlib.h>

/* Only the most telling special values are used, since pairs and triples of them are many. */
enum { MOST_FOR_PAIRS = 32, MOST_FOR_TRIPLES = 12 };

/* An operand or a result. A result's type can be wider than its operands'. */
typedef struct Value {
    Encoding type;
    uint64_t bits;
} Value;

typedef struct Subject {
    const SamebitsOp *op;
    int32_t output; /* each is held to the laws */
    const Encoding *type;
    const Specials *specials;
    FILE *why;
    bool has_failed;
} Subject;

/* f(a, b), in the wider type if one of them is a result that has it. */
static Value apply(Subject *subject, Value a, Value b) {
    char texts[2][NUMBER_TEXT_SIZE];
    const SamebitsValue values[] = {number_value(&a.type, a.bits, texts[0]),
                                    number_value(&b.type, b.bits, texts[1])};
    const bool is_result = !dtype_equal(a.type.dtype, subject->type->dtype);
    SamebitsFolded folded;
    if (subject->has_failed)
        return a;
    if (constants_evaluate(subject->op, is_result ? a.type.dtype : b.type.dtype, values, 2,
                           &folded) != SAMEBITS_OK) {
        (void)fprintf(subject->why, "a fold for the row's laws failed: %s", samebits_last_error());
        subject->has_failed = true;
        return a;
    }
    Value result = {.bits = folded.bits[subject->output]};
    encoding_init(&result.type, folded.dtype);
    return result;
}

/* `law` is an equation in the `count` operands a, b and c. */
static void require(Subject *subject, const char *law, Value left, Value right,
                    const Value *operands, int count) {
    if (subject->has_failed || are_identical(encoding_value(&left.type, left.bits),
                                             encoding_value(&right.type, right.bits)))
        return;
    subject->has_failed = true;
    (void)fprintf(subject->why, "the row claims %s, but the sides are ", law);
    number_print(&left.type, left.bits, subject->why);
    (void)fputs(" and ", subject->why);
    number_print(&right.type, right.bits, subject->why);
    for (int i = 0; i < count; i++) {
        (void)fprintf(subject->why, "%s %c = ", i ? "," : " for", 'a' + i);
        number_print(&operands[i].type, operands[i].bits, subject->why);
    }
}

static Value special(const Subject *subject, int64_t index) {
    return (Value){*subject->type, subject->specials->values[index]};
}

static int64_t at_most(const Subject *subject, int64_t most) {
    return subject->specials->count < most ? subject->specials->count : most;
}

static void test_commutative(Subject *subject) {
    for (int64_t i = 0; i < at_most(subject, MOST_FOR_PAIRS); i++) {
        for (int64_t j = 0; j < i; j++) {
            const Value x[] = {special(subject, i), special(subject, j)};
            require(subject, "commutative, f(a, b) = f(b, a)", apply(subject, x[0], x[1]),
                    apply(subject, x[1], x[0]), x, 2);
        }
    }
}

static void test_associative(Subject *subject) {
    const int64_t half = (subject->specials->count + 1) / 2;
    const int64_t count = half < MOST_FOR_TRIPLES ? half : MOST_FOR_TRIPLES;
    for (int64_t i = 0; i < count * count * count; i++) {
        const Value x[] = {special(subject, i / count / count), special(subject, i / count % count),
                           special(subject, i % count)};
        require(subject, "associative, f(f(a, b), c) = f(a, f(b, c))",
                apply(subject, apply(subject, x[0], x[1]), x[2]),
                apply(subject, x[0], apply(subject, x[1], x[2])), x, 3);
    }
}

static void test_idempotent(Subject *subject) {
    for (int64_t i = 0; i < subject->specials->count; i++) {
        const Value a = special(subject, i);
        require(subject, "idempotent, f(a, a) = a", apply(subject, a, a), a, &a, 1);
    }
}

/* False if the type has no such value. */
static bool read_constant(const Encoding *type, const char *word, uint64_t *bits) {
    if (strcmp(word, "lowest") == 0 || strcmp(word, "highest") == 0) {
        *bits = strcmp(word, "lowest") == 0 ? type->lowest : type->highest;
        return true;
    }
    char *end = NULL;
    const double number = strtod(word, &end);
    if (*end != '\0' || !(type->is_float || fabs(number) < 0x1p63))
        return false;
    *bits = encoding_from_double(type, number);
    return isnan(number) || encoding_value(type, *bits) == number;
}

static void test_constant(Subject *subject, const char *word, bool absorbs) {
    Value x[2] = {[1].type = *subject->type};
    if (*word == '\0' || subject->has_failed)
        return;
    if (!read_constant(subject->type, word, &x[1].bits)) {
        (void)fprintf(subject->why, "the row's laws name '%s', which is no value of this type",
                      word);
        subject->has_failed = true;
    }
    const char *law = absorbs ? "that b is absorbing, f(a, b) = f(b, a) = b"
                              : "that b is the identity, f(a, b) = f(b, a) = a";
    for (int64_t i = 0; i < subject->specials->count; i++) {
        x[0] = special(subject, i);
        require(subject, law, apply(subject, x[0], x[1]), x[absorbs], x, 2);
        require(subject, law, apply(subject, x[1], x[0]), x[absorbs], x, 2);
    }
}

bool check_laws(const SamebitsOp *op, const Encoding *type, const Specials *specials, FILE *why) {
    const SamebitsRow *row = samebits_op_row(op);
    const SamebitsLaws *laws = type->is_float ? row->float_laws : row->integer_laws;
    Subject subject = {op, 0, type, specials, why, false};
    for (; subject.output < row->output_count; subject.output++) {
        if (laws->commutative)
            test_commutative(&subject);
        if (laws->associative)
            test_associative(&subject);
        if (laws->idempotent)
            test_idempotent(&subject);
        test_constant(&subject, laws->identity, false);
        test_constant(&subject, laws->absorbing, true);
    }
    return !subject.has_failed;
}
