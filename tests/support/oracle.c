#include "tests/support/oracle.h"

#include "tests/support/rational.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum Family {
    EXTREME,
    INDEX,
    TRUTH,
    COUNT,
    SUM,
    PRODUCT,
    MEAN,
    NORM,
    VARIANCE,
    LOGSUMEXP,
    ELEMENTWISE,
    FUNCTION
} Family;

enum {
    SKIPS_NAN = 1 << 0,
    SMALLEST = 1 << 1,
    BOTH_ENDS = 1 << 2, /* minmax and clip */
    MAGNITUDES = 1 << 3,
    SQUARES = 1 << 4,
    ROOT = 1 << 5,
    EVERY = 1 << 6,
    NANS = 1 << 7,
    NONFINITE = 1 << 8
};

typedef struct OracleOp {
    const char *name;
    Family family;
    int traits;
} OracleOp;

static const OracleOp ops[ORACLE_OP_COUNT + ORACLE_ELEMENTWISE_COUNT] = {
    {"max", EXTREME, 0},
    {"min", EXTREME, SMALLEST},
    {"nanmax", EXTREME, SKIPS_NAN},
    {"nanmin", EXTREME, SKIPS_NAN | SMALLEST},
    {"minmax", EXTREME, BOTH_ENDS},
    {"absmax", EXTREME, MAGNITUDES},
    {"argmax", INDEX, 0},
    {"argmin", INDEX, SMALLEST},
    {"nanargmax", INDEX, SKIPS_NAN},
    {"nanargmin", INDEX, SKIPS_NAN | SMALLEST},
    {"any", TRUTH, 0},
    {"all", TRUTH, EVERY},
    {"count_nonzero", COUNT, 0},
    {"count_nan", COUNT, NANS},
    {"count_nonfinite", COUNT, NONFINITE},
    {"sum", SUM, 0},
    {"nansum", SUM, SKIPS_NAN},
    {"sum_abs", SUM, MAGNITUDES},
    {"sum_squares", SUM, SQUARES},
    {"prod", PRODUCT, 0},
    {"nanprod", PRODUCT, SKIPS_NAN},
    {"mean", MEAN, 0},
    {"nanmean", MEAN, SKIPS_NAN},
    {"norm", NORM, SQUARES | ROOT},
    {"var", VARIANCE, 0},
    {"std", VARIANCE, ROOT},
    {"nanvar", VARIANCE, SKIPS_NAN},
    {"nanstd", VARIANCE, SKIPS_NAN | ROOT},
    {"logsumexp", LOGSUMEXP, 0},
    {"maximum", ELEMENTWISE, 0},
    {"minimum", ELEMENTWISE, SMALLEST},
    {"fmax", ELEMENTWISE, SKIPS_NAN},
    {"fmin", ELEMENTWISE, SKIPS_NAN | SMALLEST},
    {"clip", ELEMENTWISE, BOTH_ENDS},
};

/* ---- What each op takes and gives ---- */

const char *oracle_op_name(int index) {
    if (index < COUNT_OF(ops))
        return ops[index].name;
    index -= COUNT_OF(ops);
    return index < oracle_function_count()
               ? oracle_function_name(index)
               : oracle_binary_reduction_name(index - oracle_function_count());
}

int oracle_total_count(void) {
    return COUNT_OF(ops) + oracle_function_count() + oracle_binary_reduction_count();
}

/* For a binary reduction, its model. */
static const OracleOp *op_named(const char *name) {
    static const OracleOp any_function = {"", FUNCTION, 0};
    const OracleBinaryReduction *binary = oracle_binary_reduction(name);
    for (int i = 0; i < COUNT_OF(ops); i++)
        if (strcmp(ops[i].name, binary ? binary->model : name) == 0)
            return &ops[i];
    if (!oracle_is_function(name))
        abort();
    return &any_function;
}

bool oracle_reduces(const char *op) {
    return op_named(op)->family != ELEMENTWISE && op_named(op)->family != FUNCTION;
}

const char *oracle_kind(const char *op) {
    if (oracle_reduces(op))
        return oracle_binary_reduction(op) ? "binary_reduction" : "reduction";
    return oracle_is_function(op) ? "function" : "elementwise";
}

static bool is_total(Family family) { return family == SUM || family == PRODUCT; }

static bool is_statistic(Family family) {
    return family == MEAN || family == NORM || family == VARIANCE || family == LOGSUMEXP;
}

bool oracle_takes_type(const char *op, const ElementType *input) {
    if (oracle_is_function(op))
        return input < element_types + oracle_function_type_count(op);
    return type_is_float(input) || strcmp(op, "absmax") != 0;
}

bool oracle_takes_terms(const char *op) {
    return op_named(op)->family == EXTREME || is_total(op_named(op)->family);
}

bool oracle_rounds(const char *op) {
    return is_total(op_named(op)->family) || is_statistic(op_named(op)->family);
}

int oracle_input_count(const char *op) {
    if (oracle_binary_reduction(op))
        return 2;
    if (oracle_is_function(op))
        return oracle_function_input_count(op);
    return op_named(op)->family != ELEMENTWISE ? 1 : op_named(op)->traits & BOTH_ENDS ? 3 : 2;
}

int oracle_output_count(const char *op) { return strcmp(op, "minmax") == 0 ? 2 : 1; }

bool oracle_gives_bits(const char *op) { return op_named(op)->family != LOGSUMEXP; }

static const ElementType *default_output(Family family, const ElementType *input) {
    if (family == INDEX || family == COUNT)
        return type_named("int64");
    if (family == TRUTH)
        return type_named("bool");
    if (family == EXTREME || family == ELEMENTWISE || family == FUNCTION)
        return input;
    if (type_is_float(input))
        return input->bytes == 1 ? type_named("float32") : input;
    if (is_statistic(family))
        return type_named("float64");
    return type_named(input->dlpack.code == kDLUInt ? "uint64" : "int64");
}

bool oracle_allows_output(const char *op, const ElementType *input, const ElementType *output) {
    Family family = op_named(op)->family;
    if (output == default_output(family, input))
        return true;
    if (type_is_float(output))
        return output->bytes > 1 && oracle_rounds(op);
    return is_total(family) && output == input && input->dlpack.code != kDLBool;
}

const ElementType *oracle_input_type(const Reduction *reduction) {
    const TestTensor *first = reduction->input, *second = reduction->second_input;
    return second ? oracle_promoted_type(first->type, second->type) : first->type;
}

const ElementType *oracle_output_type(const Reduction *reduction) {
    if (reduction->output_type)
        return reduction->output_type;
    return default_output(op_named(reduction->op)->family, oracle_input_type(reduction));
}

bool oracle_has_result(const Reduction *reduction) {
    const OracleOp *op = op_named(reduction->op);
    const SamebitsSlicing *slicing = reduction->slicing;
    bool has_elements = slicing ? !slicing->labels : reduction_slice_length(reduction) > 0;
    if (op->family != EXTREME)
        return op->family != INDEX || has_elements || slicing;
    return op->traits & MAGNITUDES || reduction->initial || reduction->old[0] ||
           (has_elements && !reduction->where) ||
           (slicing && type_is_float(reduction->input->type));
}

/* ---- Slices ---- */

static int unit_exponent(const ElementType *type) {
    return type_is_float(type) ? type_lowest_exponent(type) : 0;
}

/* False if `where` leaves the element out. */
static bool read_element(const Reduction *reduction, int64_t slice, int64_t position,
                         long double *value) {
    const TestTensor *input = reduction->input, *where = reduction->where;
    int64_t index = reduction_input_index(reduction, slice, position);
    *value = test_tensor_value(input, index);
    return !where ||
           test_tensor_get(where, shape_broadcast_index(&where->shape, &input->shape, index));
}

static void append(Values *values, long double value, int traits) {
    if (!(traits & SKIPS_NAN && isnan(value)))
        values->at[values->count++] = value;
}

/* The caller frees `at`, which has room for the two extra terms too. */
static Values slice_elements(const Reduction *reduction, int64_t slice, int traits) {
    int64_t length = reduction_slice_length(reduction);
    Values values = {calloc((size_t)length + 2, sizeof *values.at), 0,
                     unit_exponent(reduction->input->type)};
    if (!values.at)
        abort();
    long double value;
    for (int64_t position = 0; position < length; position++)
        if (read_element(reduction, slice, position, &value))
            append(&values, traits & MAGNITUDES ? fabsl(value) : value, traits);
    return values;
}

/* ---- Values ---- */

static long double extreme(Values values, int traits) {
    long double best = NAN, direction = traits & SMALLEST ? -1 : 1;
    for (int64_t i = 0; i < values.count; i++) {
        if (isnan(values.at[i]))
            return NAN;
        long double value = values.at[i] * direction;
        if (i == 0 || value > best || (value == best && !signbit(value)))
            best = value;
    }
    return best * direction;
}

static int64_t extreme_position(const Reduction *reduction, int64_t slice, int traits) {
    int64_t found = -1, length = reduction_slice_length(reduction);
    long double value, best = 0;
    for (int64_t i = 0; i < length; i++) {
        int64_t position = reduction->last ? length - 1 - i : i;
        if (!read_element(reduction, slice, position, &value))
            continue;
        if (isnan(value) && !(traits & SKIPS_NAN))
            return position;
        if (!isnan(value) && (found < 0 || (traits & SMALLEST ? value < best : value > best))) {
            found = position;
            best = value;
        }
    }
    return found;
}

static int64_t count_passing(Values values, int traits) {
    int64_t count = 0;
    for (const long double *x = values.at; x < values.at + values.count; x++)
        count += traits & NANS ? isnan(*x) != 0 : traits & NONFINITE ? !isfinite(*x) : *x != 0;
    return count;
}

/* With Kahan's summation in a long double, its error is below 1/100 of a float64's ulp. */
static long double logsumexp(Values values) {
    long double largest = values.count ? extreme(values, 0) : -INFINITY, sum = 0, excess = 0;
    if (!isfinite(largest))
        return largest;
    for (const long double *x = values.at; x < values.at + values.count; x++) {
        long double term = (*x - largest < -100 ? 0 : expl(*x - largest)) - excess;
        excess = (sum + term) - sum - term;
        sum += term;
    }
    return values.count == 1 ? largest : largest + logl(sum);
}

/* The terms lie just after the elements. */
static long double reduce(const OracleOp *op, Values elements, Values terms, int which,
                          const Reduction *reduction) {
    const ElementType *output = oracle_output_type(reduction);
    Values both = {.at = elements.at, .count = elements.count + terms.count};
    switch (op->family) {
    case EXTREME:
        if (op->traits & MAGNITUDES && both.count == 0)
            return 0;
        return extreme(both, op->traits & BOTH_ENDS && which == 0 ? SMALLEST : op->traits);
    case TRUTH:
        return count_passing(elements, 0) >= (op->traits & EVERY ? elements.count : 1);
    case COUNT:
        return (long double)count_passing(elements, op->traits);
    case PRODUCT:
        return rational_product(both, output);
    case VARIANCE:
        return rational_variance(elements, reduction->correction, op->traits & ROOT, output);
    case LOGSUMEXP:
        return rounded_to(logsumexp(elements), output);
    default:
        return rational_sum(elements, terms,
                            (SumForm){op->traits & SQUARES, op->family == MEAN, op->traits & ROOT},
                            output);
    }
}

static void drop_nan_positions(Values *x1, Values *x2) {
    int64_t count = 0;
    for (int64_t i = 0; i < x1->count; i++) {
        x1->at[count] = x1->at[i];
        x2->at[count] = x2->at[i];
        count += !isnan(x1->at[i]) && !isnan(x2->at[i]);
    }
    x1->count = x2->count = count;
}

static long double reduce_binary(Values x1, Values terms, const Reduction *reduction,
                                 int64_t slice) {
    Reduction of_second = *reduction;
    of_second.input = reduction->second_input;
    const OracleBinaryReduction *op = oracle_binary_reduction(reduction->op);
    PairedValues paired = {x1, slice_elements(&of_second, slice, 0), terms, reduction->correction};
    if (op->skips_nan)
        drop_nan_positions(&paired.x1, &paired.x2);
    long double result = op->result(&paired, reduction->output_type);
    free(paired.x2.at);
    return result;
}

static long double slice_result(const OracleOp *op, const Reduction *reduction, int64_t slice,
                                int which) {
    if (op->family == INDEX)
        return (long double)extreme_position(reduction, slice, op->traits);
    Values elements = slice_elements(reduction, slice, op->traits);
    Values terms = {elements.at + elements.count, 0, unit_exponent(oracle_output_type(reduction))};
    if (reduction->initial)
        append(&terms, strtold(reduction->initial, NULL), op->traits);
    if (reduction->old[which])
        append(&terms, test_tensor_value(reduction->old[which], slice), op->traits);
    long double result = reduction->second_input ? reduce_binary(elements, terms, reduction, slice)
                                                 : reduce(op, elements, terms, which, reduction);
    free(elements.at);
    return result;
}

TestTensor *oracle_output(const Reduction *reduction, int which) {
    const OracleOp *op = op_named(reduction->op);
    Reduction resolved = *reduction;
    const ElementType *type = resolved.output_type = oracle_output_type(reduction);
    TestTensor views[2];
    if (reduction->second_input) {
        reduction_broadcast_input(reduction, 0, &views[0]);
        reduction_broadcast_input(reduction, 1, &views[1]);
        resolved.input = &views[0];
        resolved.second_input = &views[1];
    }
    TestTensor *output = test_tensor(type, reduction_output_shape(reduction));
    for (int64_t slice = 0; slice < shape_count(&output->shape); slice++)
        test_tensor_set(output, slice,
                        element_bits(type, slice_result(op, &resolved, slice, which)));
    return output;
}

TestTensor *oracle_reduce(const Reduction *reduction) { return oracle_output(reduction, 0); }

/* An infinity counts as the power of two that follows the largest finite number. */
static long double saturated(long double value, const ElementType *type) {
    long double limit = ldexpl(1, type_exponent_bias(type) + 1);
    return fmaxl(-limit, fminl(value, limit));
}

long double oracle_logsumexp_error(const Reduction *reduction, int64_t slice, uint64_t bits) {
    const ElementType *type = oracle_output_type(reduction);
    Values elements = slice_elements(reduction, slice, 0);
    long double exact = logsumexp(elements),
                largest = elements.count ? extreme(elements, 0) : exact;
    free(elements.at);
    long double got = element_value(type, bits), lowest = rounded_to(largest, type);
    if (elements.count == 1 || !isfinite(exact))
        return bits == element_bits(type, lowest) ? 0 : INFINITY;
    if (!(got >= lowest))
        return INFINITY;
    long double scale = saturated(fmaxl(1, fmaxl(fabsl(exact), fabsl(largest))), type);
    return fabsl(saturated(got, type) - saturated(exact, type)) /
           ldexpl(1, ilogbl(scale) - type->fraction_bits);
}

static long double extreme_of_two(long double a, long double b, int traits) {
    long double pair[2];
    Values values = {.at = pair};
    append(&values, a, traits);
    append(&values, b, traits);
    return extreme(values, traits);
}

long double oracle_elementwise(const char *op, const long double *operands) {
    int traits = op_named(op)->traits;
    long double result = extreme_of_two(operands[0], operands[1], traits);
    return traits & BOTH_ENDS ? extreme_of_two(result, operands[2], SMALLEST) : result;
}

long double oracle_map(const char *op, const long double *operands, const ElementType *type) {
    return oracle_is_function(op) ? oracle_function(op, operands, type)
                                  : oracle_elementwise(op, operands);
}
