#include "ops/table.h"

#include "ops/build.h"
#include "runtime/options.h"

// NOLINTNEXTLINE(bugprone-sizeof-expression)
#define LENGTH(array) ((int32_t)(sizeof(array) / sizeof *(array)))

static const char *const one_input[] = {"x"};
static const char *const two_inputs[] = {"x1", "x2"};
static const char *const clip_inputs[] = {"x", "min", "max"};

#define AXES &option_axis.declared, &option_keepdims.declared
static const SamebitsOption *const plain_options[] = {AXES, &option_where.declared};
static const SamebitsOption *const index_options[] = {AXES, &option_last.declared,
                                                      &option_where.declared};
static const SamebitsOption *const term_options[] = {
    AXES, &option_where.declared, &option_initial.declared, &option_accumulate.declared};
static const SamebitsOption *const variance_options[] = {AXES, &option_where.declared,
                                                         &option_correction.declared};

/* Rounded sums and products are not associative, and -0 keeps 0 from being a sum's identity. */
#define LAWS(...) (&(const SamebitsLaws){sizeof(SamebitsLaws), __VA_ARGS__})
#define NO_LAWS LAWS(0, 0, 0, "", "")
#define COMMUTES LAWS(1, 0, 0, "", "")
#define NAN_ABSORBS LAWS(1, 0, 0, "", "nan")
#define LATTICE(identity, absorbing) LAWS(1, 1, 1, identity, absorbing)
#define MAXIMUM_LAWS                                                                               \
    .float_laws = LATTICE("lowest", "nan"), .integer_laws = LATTICE("lowest", "highest")
#define MINIMUM_LAWS                                                                               \
    .float_laws = LATTICE("highest", "nan"), .integer_laws = LATTICE("highest", "lowest")
#define FMAX_LAWS                                                                                  \
    .float_laws = LATTICE("nan", "highest"), .integer_laws = LATTICE("lowest", "highest")
#define FMIN_LAWS                                                                                  \
    .float_laws = LATTICE("nan", "lowest"), .integer_laws = LATTICE("highest", "lowest")

// clang-format off
/* The columns that ops of one kind share. */
#define REDUCTION(list, outputs) .size = sizeof(SamebitsRow), .kind = "reduction", \
    .input_count = 1, .inputs = one_input, .option_count = LENGTH(list), .options = (list), \
    .output_count = (outputs)
#define ORDERED .all_nan = "nan", .signed_zeros = "ordered", .ties = "identical", \
    .accuracy = "exact", .output_type = "input"
#define EXTREME REDUCTION(term_options, 1), ORDERED, .empty = "error"
#define ELEMENTWISE(list) .size = sizeof(SamebitsRow), .kind = "elementwise", ORDERED, \
    .input_count = LENGTH(list), .inputs = (list), .output_count = 1, .empty = ""
#define POSITION REDUCTION(index_options, 1), .empty = "error", .signed_zeros = "equal", \
    .ties = "first", .accuracy = "exact", .output_type = "int64", .float_laws = NO_LAWS, \
    .integer_laws = NO_LAWS
#define COUNTING REDUCTION(plain_options, 1), .signed_zeros = "equal", .ties = "", \
    .accuracy = "exact", .sibling = "", .float_laws = COMMUTES, .integer_laws = COMMUTES
#define ROUNDED .ties = "even", .accuracy = "rounded"
#define TOTAL REDUCTION(term_options, 1), ROUNDED, .signed_zeros = "positive", .empty = "0", \
    .output_type = "total"
#define PRODUCT REDUCTION(term_options, 1), ROUNDED, .signed_zeros = "product", .empty = "1", \
    .output_type = "total", .integer_laws = LAWS(1, 1, 0, "1", "0")
#define STATISTIC(list) REDUCTION(list, 1), ROUNDED, .signed_zeros = "positive", .all_nan = "nan", \
    .output_type = "real", .integer_laws = COMMUTES

static const Definition table[] = {
    {FAMILY_EXTREME, 0, {EXTREME, MAXIMUM_LAWS,
        .name = "max", .computes = "max", .nan = "propagate", .sibling = "nanmax",
        .summary = "The largest element, as IEEE 754-2019 maximum.",
        .numpy = "numpy.max", .pytorch = "torch.amax", .onnx = "ReduceMax"}},
    {FAMILY_EXTREME, SMALLEST, {EXTREME, MINIMUM_LAWS,
        .name = "min", .computes = "min", .nan = "propagate", .sibling = "nanmin",
        .summary = "The smallest element, as IEEE 754-2019 minimum.",
        .numpy = "numpy.min", .pytorch = "torch.amin", .onnx = "ReduceMin"}},
    {FAMILY_EXTREME, SKIP_NAN, {EXTREME, FMAX_LAWS,
        .name = "nanmax", .computes = "max", .nan = "skip", .sibling = "max",
        .summary = "The largest number, as IEEE 754-2019 maximumNumber.",
        .numpy = "numpy.nanmax", .pytorch = "", .onnx = ""}},
    {FAMILY_EXTREME, SMALLEST | SKIP_NAN, {EXTREME, FMIN_LAWS,
        .name = "nanmin", .computes = "min", .nan = "skip", .sibling = "min",
        .summary = "The smallest number, as IEEE 754-2019 minimumNumber.",
        .numpy = "numpy.nanmin", .pytorch = "", .onnx = ""}},

    {FAMILY_INDEX, 0, {POSITION, .all_nan = "first",
        .name = "argmax", .computes = "argmax", .nan = "first", .sibling = "nanargmax",
        .summary = "The index of the largest element.",
        .numpy = "numpy.argmax", .pytorch = "torch.argmax", .onnx = "ArgMax"}},
    {FAMILY_INDEX, SMALLEST, {POSITION, .all_nan = "first",
        .name = "argmin", .computes = "argmin", .nan = "first", .sibling = "nanargmin",
        .summary = "The index of the smallest element.",
        .numpy = "numpy.argmin", .pytorch = "torch.argmin", .onnx = "ArgMin"}},
    {FAMILY_INDEX, SKIP_NAN, {POSITION, .all_nan = "-1",
        .name = "nanargmax", .computes = "argmax", .nan = "skip", .sibling = "argmax",
        .summary = "The index of the largest number.",
        .numpy = "numpy.nanargmax", .pytorch = "", .onnx = ""}},
    {FAMILY_INDEX, SMALLEST | SKIP_NAN, {POSITION, .all_nan = "-1",
        .name = "nanargmin", .computes = "argmin", .nan = "skip", .sibling = "argmin",
        .summary = "The index of the smallest number.",
        .numpy = "numpy.nanargmin", .pytorch = "", .onnx = ""}},

    {FAMILY_SUM, 0, {TOTAL, .all_nan = "nan",
        .name = "sum", .computes = "sum", .nan = "propagate", .sibling = "nansum",
        .float_laws = NAN_ABSORBS, .integer_laws = LAWS(1, 1, 0, "0", ""),
        .summary = "The sum of the elements.",
        .numpy = "numpy.sum", .pytorch = "torch.sum", .onnx = "ReduceSum"}},
    {FAMILY_SUM, SKIP_NAN, {TOTAL, .all_nan = "0",
        .name = "nansum", .computes = "sum", .nan = "skip", .sibling = "sum",
        .float_laws = COMMUTES, .integer_laws = LAWS(1, 1, 0, "0", ""),
        .summary = "The sum of the numbers.",
        .numpy = "numpy.nansum", .pytorch = "torch.nansum", .onnx = ""}},
    {FAMILY_SUM, AVERAGE, {STATISTIC(plain_options), .empty = "nan",
        .name = "mean", .computes = "mean", .nan = "propagate", .sibling = "nanmean",
        .float_laws = NAN_ABSORBS,
        .summary = "The arithmetic mean of the elements.",
        .numpy = "numpy.mean", .pytorch = "torch.mean", .onnx = "ReduceMean"}},
    {FAMILY_SUM, AVERAGE | SKIP_NAN, {STATISTIC(plain_options), .empty = "nan",
        .name = "nanmean", .computes = "mean", .nan = "skip", .sibling = "mean",
        .float_laws = COMMUTES,
        .summary = "The arithmetic mean of the numbers.",
        .numpy = "numpy.nanmean", .pytorch = "torch.nanmean", .onnx = ""}},

    {FAMILY_RANGE, 0, {REDUCTION(term_options, 2), ORDERED, .empty = "error",
        .name = "minmax", .computes = "minmax", .nan = "propagate", .sibling = "",
        .float_laws = COMMUTES, .integer_laws = COMMUTES,
        .summary = "The smallest and the largest element, in that order, from one pass.",
        .numpy = "", .pytorch = "torch.aminmax", .onnx = ""}},
    {FAMILY_EXTREME, ABSOLUTE, {REDUCTION(term_options, 1), .empty = "0", .all_nan = "nan",
        .name = "absmax", .computes = "absmax", .nan = "propagate", .sibling = "",
        .signed_zeros = "positive", .ties = "identical", .accuracy = "exact", .output_type = "input",
        .float_laws = LAWS(1, 1, 0, "", "nan"), .integer_laws = NO_LAWS,
        .summary = "The largest magnitude.",
        .numpy = "", .pytorch = "", .onnx = ""}},

    {FAMILY_COUNT, ANY, {COUNTING, .output_type = "bool", .all_nan = "1", .empty = "0",
        .name = "any", .computes = "any", .nan = "true",
        .summary = "Whether some element is not zero.",
        .numpy = "numpy.any", .pytorch = "torch.any", .onnx = ""}},
    {FAMILY_COUNT, ALL, {COUNTING, .output_type = "bool", .all_nan = "1", .empty = "1",
        .name = "all", .computes = "all", .nan = "true",
        .summary = "Whether no element is zero.",
        .numpy = "numpy.all", .pytorch = "torch.all", .onnx = ""}},
    {FAMILY_COUNT, 0, {COUNTING, .output_type = "int64",
        .name = "count_nonzero", .computes = "count_nonzero", .nan = "true",
        .all_nan = "length", .empty = "0",
        .summary = "How many elements are not zero.",
        .numpy = "numpy.count_nonzero", .pytorch = "torch.count_nonzero", .onnx = ""}},
    {FAMILY_COUNT, NANS, {COUNTING, .output_type = "int64",
        .name = "count_nan", .computes = "count_nan", .nan = "count",
        .all_nan = "length", .empty = "0",
        .summary = "How many elements are NaN.",
        .numpy = "", .pytorch = "", .onnx = ""}},
    {FAMILY_COUNT, NANS | INFINITIES, {COUNTING, .output_type = "int64",
        .name = "count_nonfinite", .computes = "count_nonfinite", .nan = "count",
        .all_nan = "length", .empty = "0",
        .summary = "How many elements are NaN or infinite.",
        .numpy = "", .pytorch = "", .onnx = ""}},

    {FAMILY_SUM, ABSOLUTE, {TOTAL, .all_nan = "nan",
        .name = "sum_abs", .computes = "sum_abs", .nan = "propagate", .sibling = "",
        .float_laws = NAN_ABSORBS, .integer_laws = COMMUTES,
        .summary = "The sum of the magnitudes.",
        .numpy = "", .pytorch = "", .onnx = "ReduceL1"}},
    {FAMILY_SUM, SQUARE, {TOTAL, .all_nan = "nan",
        .name = "sum_squares", .computes = "sum_squares", .nan = "propagate", .sibling = "",
        .float_laws = NAN_ABSORBS, .integer_laws = COMMUTES,
        .summary = "The sum of the squares.",
        .numpy = "", .pytorch = "", .onnx = "ReduceSumSquare"}},
    {FAMILY_SUM, SQUARE | ROOT, {STATISTIC(plain_options), .empty = "0",
        .name = "norm", .computes = "norm", .nan = "propagate", .sibling = "",
        .float_laws = NAN_ABSORBS,
        .summary = "The square root of the exact sum of squares.",
        .numpy = "numpy.linalg.vector_norm", .pytorch = "torch.linalg.vector_norm", .onnx = "ReduceL2"}},

    {FAMILY_VARIANCE, 0, {STATISTIC(variance_options), .empty = "nan",
        .name = "var", .computes = "var", .nan = "propagate", .sibling = "nanvar",
        .float_laws = NAN_ABSORBS,
        .summary = "The variance; NaN if an element is infinite, or the divisor is not positive.",
        .numpy = "numpy.var", .pytorch = "torch.var", .onnx = ""}},
    {FAMILY_VARIANCE, ROOT, {STATISTIC(variance_options), .empty = "nan",
        .name = "std", .computes = "std", .nan = "propagate", .sibling = "nanstd",
        .float_laws = NAN_ABSORBS,
        .summary = "The standard deviation: the square root of the exact variance.",
        .numpy = "numpy.std", .pytorch = "torch.std", .onnx = ""}},
    {FAMILY_VARIANCE, SKIP_NAN, {STATISTIC(variance_options), .empty = "nan",
        .name = "nanvar", .computes = "var", .nan = "skip", .sibling = "var",
        .float_laws = COMMUTES,
        .summary = "The variance of the numbers.",
        .numpy = "numpy.nanvar", .pytorch = "", .onnx = ""}},
    {FAMILY_VARIANCE, ROOT | SKIP_NAN, {STATISTIC(variance_options), .empty = "nan",
        .name = "nanstd", .computes = "std", .nan = "skip", .sibling = "std",
        .float_laws = COMMUTES,
        .summary = "The standard deviation of the numbers.",
        .numpy = "numpy.nanstd", .pytorch = "", .onnx = ""}},

    {FAMILY_PRODUCT, 0, {PRODUCT, .all_nan = "nan", .float_laws = LAWS(1, 0, 0, "1", "nan"),
        .name = "prod", .computes = "prod", .nan = "propagate", .sibling = "nanprod",
        .summary = "The product of the elements; 0 times infinity is NaN.",
        .numpy = "numpy.prod", .pytorch = "torch.prod", .onnx = "ReduceProd"}},
    {FAMILY_PRODUCT, SKIP_NAN, {PRODUCT, .all_nan = "1", .float_laws = COMMUTES,
        .name = "nanprod", .computes = "prod", .nan = "skip", .sibling = "prod",
        .summary = "The product of the numbers.",
        .numpy = "numpy.nanprod", .pytorch = "", .onnx = ""}},

    {FAMILY_LOGSUMEXP, 0, {REDUCTION(plain_options, 1), .all_nan = "nan", .empty = "-inf",
        .name = "logsumexp", .computes = "logsumexp", .nan = "propagate", .sibling = "",
        .signed_zeros = "equal", .ties = "", .accuracy = "2ulp", .output_type = "real",
        .float_laws = LAWS(1, 0, 0, "", "nan"), .integer_laws = COMMUTES,
        .summary = "The logarithm of the sum of the exponentials, never below the largest element.",
        .numpy = "numpy.logaddexp.reduce", .pytorch = "torch.logsumexp", .onnx = "ReduceLogSumExp"}},

    {FAMILY_ELEMENTWISE, 0, {ELEMENTWISE(two_inputs), MAXIMUM_LAWS,
        .name = "maximum", .computes = "maximum", .nan = "propagate", .sibling = "fmax",
        .summary = "The larger of two elements, as IEEE 754-2019 maximum.",
        .numpy = "numpy.maximum", .pytorch = "torch.maximum", .onnx = "Max"}},
    {FAMILY_ELEMENTWISE, SMALLEST, {ELEMENTWISE(two_inputs), MINIMUM_LAWS,
        .name = "minimum", .computes = "minimum", .nan = "propagate", .sibling = "fmin",
        .summary = "The smaller of two elements, as IEEE 754-2019 minimum.",
        .numpy = "numpy.minimum", .pytorch = "torch.minimum", .onnx = "Min"}},
    {FAMILY_ELEMENTWISE, SKIP_NAN, {ELEMENTWISE(two_inputs), FMAX_LAWS,
        .name = "fmax", .computes = "maximum", .nan = "skip", .sibling = "maximum",
        .summary = "The larger of two numbers, as IEEE 754-2019 maximumNumber.",
        .numpy = "numpy.fmax", .pytorch = "torch.fmax", .onnx = ""}},
    {FAMILY_ELEMENTWISE, SMALLEST | SKIP_NAN, {ELEMENTWISE(two_inputs), FMIN_LAWS,
        .name = "fmin", .computes = "minimum", .nan = "skip", .sibling = "minimum",
        .summary = "The smaller of two numbers, as IEEE 754-2019 minimumNumber.",
        .numpy = "numpy.fmin", .pytorch = "torch.fmin", .onnx = ""}},
    {FAMILY_ELEMENTWISE, 0, {ELEMENTWISE(clip_inputs), .float_laws = NO_LAWS,
        .name = "clip", .computes = "clip", .nan = "propagate", .sibling = "",
        .integer_laws = NO_LAWS,
        .summary = "minimum(maximum(x, min), max); a NaN bound gives NaN too.",
        .numpy = "numpy.clip", .pytorch = "torch.clamp", .onnx = "Clip"}},
};
// clang-format on

/* Bit i stands for Dtype i. */
static unsigned input_types[LENGTH(table)];

/* These are the first entries of an empty registry, so adding them cannot fail. */
void table_register_ops(void) {
    for (int i = 0; i < LENGTH(table); i++) {
        /* An exact product grows with every element. */
        bool has_states =
            table[i].family != FAMILY_PRODUCT && table[i].family != FAMILY_ELEMENTWISE;
        (void)registry_add_op(&table[i].row, &table[i], has_states ? &reduction_states : NULL);
        const SamebitsOp *op = samebits_op_at(i);
        for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
            if (op->elementwise || reduction_takes(op, dtype))
                input_types[i] |= 1U << dtype;
    }
}

void table_register_kernels(const Backend *backend, const Kernel *kernel) {
    for (int i = 0; i < LENGTH(table); i++)
        for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
            if (input_types[i] >> dtype & 1)
                (void)registry_add_kernel(samebits_op_at(i), backend, dtype, kernel);
}
