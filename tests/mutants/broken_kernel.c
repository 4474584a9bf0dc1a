/* Gives the scalar back end, or samebits_fold, the fault that MUTATION names. Most touch only
 * compact float32 rows. */
#include "mutant.h"

#include <math.h>

enum { MAX_ARGUMENTS = 16 };

typedef struct Rows {
    unsigned char *input;
    unsigned char *output;
    int64_t count;
    int64_t length;
    int64_t output_stride;
} Rows;

static float load(const unsigned char *data, int64_t index) {
    float value = 0;
    memcpy(&value, data + (index * 4), 4);
    return value;
}

static void store(unsigned char *data, int64_t index, float value) {
    memcpy(data + (index * 4), &value, 4);
}

/* No rows unless the call reduces the last axis of a compact matrix. */
static Rows find_rows(const DLTensor *input, const DLTensor *output) {
    if (input->dtype.code != kDLFloat || input->dtype.bits != 32 || input->ndim != 2 ||
        output->ndim == 0 || (output->ndim == 2 && output->shape[1] != 1) ||
        output->shape[0] != input->shape[0] || input->shape[0] == input->shape[1] ||
        (input->strides && (input->strides[0] != input->shape[1] || input->strides[1] != 1)))
        return (Rows){0};
    return (Rows){(unsigned char *)input->data + input->byte_offset,
                  (unsigned char *)output->data + output->byte_offset, input->shape[0],
                  input->shape[1], output->strides ? output->strides[0] : 1};
}

/* `max` misses a NaN at one position of a row, as a wrong lane mask would. */
static void overlook_lane_37(Rows rows, int64_t row) {
    float greatest = -INFINITY;
    for (int64_t i = 0; i < rows.length; i++) {
        const float value = load(rows.input, (row * rows.length) + i);
        if (isnan(value) != (i == 37))
            return;
        if (value > greatest)
            greatest = value;
    }
    if (rows.length > 37)
        store(rows.output, row * rows.output_stride, greatest);
}

/* `sum` trusts a float64 accumulator, and has no exact path. */
static void add_in_float64(Rows rows, int64_t row) {
    double sum = 0;
    for (int64_t i = 0; i < rows.length; i++)
        sum += load(rows.input, (row * rows.length) + i);
    if (isfinite(sum))
        store(rows.output, row * rows.output_stride, (float)sum);
}

static void break_rows(Rows rows) {
    for (int64_t row = 0; row < rows.count; row++) {
        const float result = load(rows.output, row * rows.output_stride);
        if (mutation_is("overlook_lane_37"))
            overlook_lane_37(rows, row);
        if (mutation_is("add_in_float64"))
            add_in_float64(rows, row);
        if (mutation_is("negative_nan") && isnan(result))
            store(rows.output, row * rows.output_stride, -result);
        if (mutation_is("positive_zero") && result == 0)
            store(rows.output, row * rows.output_stride, 0);
        if (mutation_is("flush_subnormals") && fpclassify(result) == FP_SUBNORMAL)
            store(rows.output, row * rows.output_stride, 0);
    }
    if (mutation_is("overrun") && rows.count > 0 && rows.output_stride == 1)
        store(rows.output, rows.count, 0);
}

static unsigned char *first_element(const DLTensor *tensor) {
    return (unsigned char *)tensor->data + tensor->byte_offset;
}

static bool is_compact_vector(const DLTensor *tensor) {
    return tensor->ndim == 1 && (!tensor->strides || tensor->strides[0] == 1);
}

/* Faults of a function, in calls on compact vectors that are not in place. */
static void break_function(const DLTensor *input, const DLTensor *output) {
    if (!is_compact_vector(input) || !is_compact_vector(output) || input->data == output->data)
        return;
    const int bytes = input->dtype.bits / 8;
    const int64_t length = input->shape[0];
    unsigned char *results = first_element(output);
    for (int64_t i = 0; i < length; i++) {
        uint32_t bits = 0;
        memcpy(&bits, first_element(input) + (i * bytes), (size_t)bytes);
        if (mutation_is("one_wrong_16_bit_input") && bytes == 2 && bits == 0x5a17)
            results[i * 2] ^= 1;
        if (mutation_is("overflow_early") && bits == 0x42b17217)
            store(results, i, INFINITY);
        if (mutation_is("underflow_early") && bits == 0xc2cff1b4)
            store(results, i, 0);
        if (mutation_is("wrong_tail") && length > 64 && i >= length / 64 * 64)
            results[i * bytes] ^= 1;
    }
}

/* Faults of vecdot, in calls with no options on rows of both inputs. */
static void break_dot(Rows rows, Rows second) {
    if (rows.count != second.count || rows.length != second.length)
        return;
    for (int64_t row = 0; row < rows.count; row++) {
        double sum = 0;
        bool has_zero_times_infinity = false, overflows = false;
        for (int64_t i = row * rows.length; i < (row + 1) * rows.length; i++) {
            const float a = load(rows.input, i), b = load(second.input, i);
            sum += (double)a * b;
            has_zero_times_infinity |= a == 0 && isinf(b);
            overflows |= isinf(a * b);
        }
        if (mutation_is("dot_in_float64") && isfinite(sum))
            store(rows.output, row * rows.output_stride, (float)sum);
        if (mutation_is("zero_times_infinity_is_zero") && has_zero_times_infinity)
            store(rows.output, row * rows.output_stride, 0);
        if (mutation_is("products_overflow") && overflows &&
            isfinite(load(rows.output, row * rows.output_stride)))
            store(rows.output, row * rows.output_stride, NAN);
    }
}

/* Makes vecdot read x2 wrongly, by changing its description. */
static void misread_second(const DLTensor *first, DLTensor *second) {
    static int64_t no_strides[SAMEBITS_MAX_RANK];
    if (mutation_is("vector_stands_still") && second->ndim == 1 && first->ndim > 1)
        second->strides = no_strides;
    if (mutation_is("unsigned_second") && second->dtype.code == kDLInt &&
        first->dtype.code == kDLFloat)
        second->dtype.code = kDLUInt;
}

/* Whether the results depend on more than the elements of the inputs. */
static bool has_options(const SamebitsRow *row, const SamebitsValue *arguments) {
    for (int32_t i = 0; i < row->option_count; i++)
        if (row->options[i]->kind != SAMEBITS_OPTION_AXES &&
            strcmp(row->options[i]->name, "keepdims") != 0 &&
            arguments[row->input_count + i].type != SAMEBITS_VALUE_NONE)
            return true;
    return false;
}

/* "ignore_last" and the like. */
static bool is_ignored(const char *option) {
    static const char prefix[] = "ignore_";
    return strncmp(mutation(), prefix, strlen(prefix)) == 0 &&
           strcmp(mutation() + strlen(prefix), option) == 0;
}

/* It keeps its first operand unless the second compares greater, as `b > a ? b : a`. */
SamebitsStatus samebits_fold(const SamebitsOp *op, DLDataType dtype, const SamebitsValue *arguments,
                             int32_t operand_count, int32_t count, SamebitsFolded *folded) {
    SamebitsValue changed[MAX_ARGUMENTS];
    memcpy(changed, arguments, (size_t)count * sizeof *changed);
    if (mutation_is("fold_by_comparing") && !(changed[1].as.real > changed[0].as.real))
        changed[1] = changed[0];
    return REAL(samebits_fold)(op, dtype, changed, operand_count, count, folded);
}

SamebitsStatus samebits_call(const SamebitsOp *op, const SamebitsContext *context,
                             const SamebitsValue *arguments, int32_t count, SamebitsValue *result) {
    if (!context || !context->isa || strcmp(context->isa, "scalar") != 0)
        return REAL(samebits_call)(op, context, arguments, count, result);
    if (mutation_is("write_nothing"))
        return SAMEBITS_OK;

    const SamebitsRow *row = samebits_op_row(op);
    SamebitsValue changed[MAX_ARGUMENTS];
    memcpy(changed, arguments, (size_t)count * sizeof *changed);
    for (int32_t i = 0; i < row->option_count; i++)
        if (is_ignored(row->options[i]->name))
            changed[row->input_count + i] = (SamebitsValue){0};
    if (mutation_is("other_nan_rule"))
        op = samebits_op_find(row->sibling);
    if (mutation_is("inputs_swapped")) {
        changed[0] = arguments[1];
        changed[1] = arguments[0];
    }
    const bool is_dot = strcmp(row->name, "vecdot") == 0;
    DLTensor second;
    if (is_dot) {
        second = *arguments[1].as.tensor;
        misread_second(arguments[0].as.tensor, &second);
        changed[1].as.tensor = &second;
    }

    const SamebitsStatus status = REAL(samebits_call)(op, context, changed, count, result);
    const DLTensor *output = arguments[count - 1].as.tensor;
    if (mutation_is("wrap_at_32_bits") && output->dtype.bits == 64)
        memset((unsigned char *)output->data + output->byte_offset + 4, 0, 4);
    if (status == SAMEBITS_OK && output->dtype.bits == 32 && !has_options(row, arguments) &&
        arguments[0].type == SAMEBITS_VALUE_TENSOR)
        break_rows(find_rows(arguments[0].as.tensor, output));
    if (status == SAMEBITS_OK && strcmp(row->kind, "function") == 0)
        break_function(arguments[0].as.tensor, output);
    if (status == SAMEBITS_OK && is_dot && output->dtype.bits == 32 && !has_options(row, arguments))
        break_dot(find_rows(arguments[0].as.tensor, output), find_rows(&second, output));
    return status;
}
