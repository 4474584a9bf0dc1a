/* The conformance table says what the oracle does. */
#include "tests/support/calls.h"
#include "tests/support/matmul.h"
#include "tests/support/normalisation.h"
#include "tests/support/oracle.h"
#include "tests/support/states.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const SamebitsRow *row_named(const char *name) {
    const SamebitsRow *row = samebits_op_row(samebits_op_find(name));
    cr_assert_not_null(row, "%s", samebits_last_error());
    return row;
}

/* A second input counts from 1. */
static long double oracle_value(const char *op, int count, const long double *values) {
    TestTensor *input = test_vector(type_named("float32"), count, values);
    TestTensor *second = test_vector(input->type, count, (long double[]){1, 2, 3, 4});
    TestTensor *output =
        oracle_reduce(&(Reduction){.op = op,
                                   .input = input,
                                   .second_input = oracle_input_count(op) == 2 ? second : NULL,
                                   .axes = ALL_AXES});
    long double value = element_value(output->type, test_tensor_get(output, 0));
    test_tensor_free(output);
    test_tensor_free(second);
    test_tensor_free(input);
    return value;
}

static void assert_word_means(const SamebitsRow *row, const char *word, long double value) {
    char *end;
    long double stated = strtold(word, &end);
    cr_assert(*word && !*end && (stated == value || (isnan(stated) && isnan(value))),
              "%s: the row says \"%s\", the oracle %Lg", row->name, word, value);
}

Test(table, the_oracle_knows_every_op) {
    const int count = oracle_total_count() + ORACLE_PRODUCT_COUNT + NORMALISATION_COUNT;
    cr_assert_not_null(samebits_op_at(count - 1));
    cr_assert_null(samebits_op_at(count));
    for (int op = 0; op < oracle_total_count(); op++) {
        const SamebitsRow *row = row_named(oracle_op_name(op));
        cr_assert_str_eq(row->kind, oracle_kind(row->name));
        cr_assert_eq(row->input_count, oracle_input_count(row->name));
        cr_assert_eq(row->output_count, oracle_output_count(row->name));
    }
}

Test(table, tells_an_adapter_how_to_call_each_op) {
    for (int op = 0; op < oracle_total_count(); op++) {
        const SamebitsRow *row = row_named(oracle_op_name(op));
        const bool reduces = oracle_reduces(row->name);
        cr_assert_str_eq(row->shape_rule, reduces ? "reduce" : "broadcast");
        cr_assert_str_eq(row->cuts, reduces && has_states(row->name) ? "states" : "kept");
        for (int i = 0; i < row->input_count; i++) {
            const SamebitsInput *input = row->input_rules[i];
            const char *clip_roles[] = {"data", "lower_bound", "upper_bound"};
            cr_assert_eq(input->size, sizeof *input);
            cr_assert_str_eq(input->name, row->inputs[i]);
            cr_assert_str_eq(input->role, strcmp(row->name, "clip") == 0 ? clip_roles[i] : "data");
            cr_assert_str_eq(input->type_rule, reduces ? "own" : "shared");
        }
        for (int i = 0; i < row->option_count; i++)
            cr_assert_str_eq(row->options[i]->default_value,
                             i == 0 && strcmp(row->name, "vecdot") == 0 ? "-1" : "");
    }
}

static bool follows_nan_rule(const char *op, const char *word) {
    long double with_nan = oracle_value(op, 3, (long double[]){-5, 2, NAN});
    long double without = oracle_value(op, 2, (long double[]){-5, 2});
    long double with_one = oracle_value(op, 3, (long double[]){-5, 2, 1});
    if (strcmp(word, "propagate") == 0)
        return isnan(with_nan);
    if (strcmp(word, "skip") == 0)
        return with_nan == without;
    if (strcmp(word, "first") == 0)
        return oracle_value(op, 4, (long double[]){-5, 5, NAN, NAN}) == 2;
    if (strcmp(word, "true") == 0)
        return with_nan == with_one && oracle_value(op, 1, (long double[]){NAN}) == 1;
    return strcmp(word, "count") == 0 && with_nan == with_one + 1;
}

Test(table, states_the_nan_rule_of_reductions) {
    for (int op = 0; op < oracle_total_count(); op++) {
        const SamebitsRow *row = row_named(oracle_op_name(op));
        if (!oracle_reduces(row->name))
            continue;
        cr_assert(follows_nan_rule(row->name, row->nan), "%s: \"%s\"", row->name, row->nan);
        const char *all_nan = strcmp(row->all_nan, "first") == 0    ? "0"
                              : strcmp(row->all_nan, "length") == 0 ? "2"
                                                                    : row->all_nan;
        assert_word_means(row, all_nan, oracle_value(row->name, 2, (long double[]){NAN, NAN}));
    }
}

static long double map_value(const char *op, const long double *operands) {
    return oracle_map(op, operands, type_named("float32"));
}

Test(table, states_the_nan_rule_of_elementwise_ops_and_functions) {
    for (int op = 0; op < oracle_total_count(); op++) {
        const SamebitsRow *row = row_named(oracle_op_name(op));
        if (oracle_reduces(row->name))
            continue;
        long double value =
            map_value(row->name, (long double[]){row->input_count > 1 ? 5 : NAN, NAN, 7});
        long double beside_one =
            map_value(row->name, (long double[]){row->input_count > 1 ? 1 : NAN, NAN, 7});
        const char *rule = isnan(beside_one) ? "propagate" : "ieee";
        cr_assert_str_eq(row->nan, isnan(value) ? rule : "skip");
        assert_word_means(row, row->all_nan, map_value(row->name, (long double[]){NAN, NAN, NAN}));
    }
}

Test(table, states_what_a_function_makes_of_zeros) {
    for (int op = 0; op < oracle_function_count(); op++) {
        const SamebitsRow *row = row_named(oracle_function_name(op));
        long double of_plus = map_value(row->name, (long double[]){0, -1});
        long double of_minus = map_value(row->name, (long double[]){-0.0, -1});
        const char *of_unequal = of_minus == 0 ? "kept" : "ieee";
        cr_assert_str_eq(row->signed_zeros,
                         !signbit(of_plus) == !signbit(of_minus) ? "equal" : of_unequal);
    }
}

Test(table, states_the_empty_result) {
    TestTensor *empty = test_tensor(type_named("float32"), SHAPE(0));
    for (int op = 0; op < oracle_total_count(); op++) {
        const SamebitsRow *row = row_named(oracle_op_name(op));
        if (!oracle_reduces(row->name))
            cr_assert_str_eq(row->empty, "");
        else if (oracle_has_result(&(Reduction){.op = row->name, .input = empty, .axes = ALL_AXES}))
            assert_word_means(row, row->empty, oracle_value(row->name, 0, NULL));
        else
            cr_assert_str_eq(row->empty, "error");
    }
    test_tensor_free(empty);
}

/* Of a vector with itself. */
static long double oracle_square(int count, const long double *values) {
    TestTensor *x = test_vector(type_named("float32"), count, values);
    uint64_t bits = oracle_matmul_element(&(Matmul){x, x, NULL, NULL}, &(Sources){{0, 0}, 0});
    test_tensor_free(x);
    return element_value(type_named("float32"), bits);
}

Test(table, describes_matmul) {
    const SamebitsRow *row = row_named("matmul");
    cr_assert_str_eq(row->kind, "product");
    cr_assert_str_eq(row->shape_rule, "matmul");
    cr_assert_str_eq(row->cuts, "kept");
    cr_assert(row->input_count == 2 && row->option_count == 1 && row->output_count == 1);
    cr_assert_eq(row->options[0]->kind, SAMEBITS_OPTION_TENSOR);
    for (int i = 0; i < row->input_count; i++)
        cr_assert_str_eq(row->input_rules[i]->type_rule, "own");
    cr_assert_str_eq(row->nan,
                     isnan(oracle_square(2, (long double[]){5, NAN})) ? "propagate" : "skip");
    assert_word_means(row, row->all_nan, oracle_square(1, (long double[]){NAN}));
    assert_word_means(row, row->empty, oracle_square(0, NULL));
}

/* The first result of the steps on a vector. */
static long double stepwise_value(const char *op, long double first, long double second) {
    TestTensor *x = test_vector(type_named("float32"), 2, (long double[]){first, second});
    TestTensor *output = stepwise_output(&(NormalisationCall){op, x, ALL_AXES, .eps = 1}, x->type);
    long double value = test_tensor_value(output, 0);
    test_tensor_free(output);
    test_tensor_free(x);
    return value;
}

Test(table, describes_the_normalisations) {
    for (int op = 0; op < NORMALISATION_COUNT; op++) {
        const char *name = normalisation_names[op];
        const SamebitsRow *row = row_named(name);
        cr_assert_str_eq(row->kind, "normalisation");
        cr_assert_str_eq(row->shape_rule, "slices");
        cr_assert_str_eq(row->cuts, "kept");
        cr_assert_str_eq(row->accuracy, "steps");
        cr_assert_str_eq(row->output_type, "single");
        cr_assert_str_eq(row->empty, "");
        cr_assert(row->input_count == 1 && row->output_count == 1);
        cr_assert_eq(row->option_count,
                     1 + 2 * normalisation_scales(name) + normalisation_centres(name));
        cr_assert_str_eq(row->options[0]->default_value, "-1");
        cr_assert_str_eq(row->nan, isnan(stepwise_value(name, 5, NAN)) ? "propagate" : "skip");
        assert_word_means(row, row->all_nan, stepwise_value(name, NAN, NAN));
        const bool zeros_differ =
            !signbit(stepwise_value(name, 0, 0)) != !signbit(stepwise_value(name, -0.0, 0));
        cr_assert_str_eq(row->signed_zeros, zeros_differ ? "ieee" : "equal");
    }
}

Test(table, siblings_differ_only_in_the_nan_rule) {
    for (int op = 0; op < oracle_total_count(); op++) {
        const SamebitsRow *row = row_named(oracle_op_name(op));
        if (!*row->sibling) {
            cr_assert_str_neq(row->nan, "skip");
            continue;
        }
        const SamebitsRow *sibling = row_named(row->sibling);
        cr_assert_str_eq(sibling->sibling, row->name);
        cr_assert_str_eq(sibling->computes, row->computes);
        cr_assert_str_eq(sibling->output_type, row->output_type);
        cr_assert_str_neq(sibling->nan, row->nan);
    }
}

Test(table, rows_are_complete) {
    for (int op = 0; op < oracle_total_count(); op++) {
        const SamebitsRow *row = row_named(oracle_op_name(op));
        cr_assert_eq(row->size, sizeof *row);
        cr_assert(*row->summary && *row->signed_zeros && *row->accuracy && row->numpy &&
                      row->pytorch && row->onnx && row->float_laws && row->integer_laws,
                  "%s", row->name);
        bool has_ties = strcmp(row->accuracy, "rounded") == 0 ||
                        strcmp(row->output_type, "input") == 0 || strstr(row->name, "arg");
        cr_assert_eq(*row->ties != 0, has_ties, "%s", row->name);
        for (int i = 0; i < row->option_count; i++)
            cr_assert(*row->options[i]->name && *row->options[i]->summary, "%s", row->name);
    }
}
