/* Writes at indices that may repeat, with the rules of strict() in PyTorch. */

#include "step.h"

#include <samebits/slicing.h>

#include <math.h>
#include <stdlib.h>

/* The data and the updates, each seen as a matrix. A row of ScatterElements is one element. */
typedef struct Scatter {
    const Step *step;
    const Operand *data, *indices, *updates;
    bool has_axis;
    int64_t axis, depth; /* ScatterND's depth is how many numbers make one index */
    int64_t row_length, update_count;
    int64_t *targets; /* the row of the data for each row of the updates */
} Scatter;

static bool fits_elements(Scatter *job, const Operand *axis) {
    int32_t rank = job->data->tensor.ndim;
    if (!is_int64(axis) || axis->tensor.ndim != 0)
        return false;
    job->axis = *(const int64_t *)axis->tensor.data;
    job->axis += job->axis < 0 ? rank : 0;
    bool fits = job->axis >= 0 && job->axis < rank && job->indices->tensor.ndim == rank &&
                job->updates->tensor.ndim == rank;
    for (int32_t i = 0; fits && i < rank; i++)
        fits = job->indices->shape[i] == job->updates->shape[i] &&
               (i == job->axis || job->indices->shape[i] <= job->data->shape[i]);
    job->row_length = 1;
    return fits;
}

static bool fits_rows(Scatter *job) {
    int32_t outer = job->indices->tensor.ndim - 1, rank = job->data->tensor.ndim;
    if (outer < 0 || (job->depth = job->indices->shape[outer]) > rank)
        return false;
    bool fits = job->updates->tensor.ndim == outer + rank - job->depth;
    for (int32_t i = 0; fits && i < job->updates->tensor.ndim; i++)
        fits = job->updates->shape[i] ==
               (i < outer ? job->indices->shape[i] : job->data->shape[i - outer + job->depth]);
    job->row_length = elements_from(job->data, (int32_t)job->depth);
    return fits;
}

static OrtStatus *find_targets(const Scatter *job) {
    const int64_t *indices = job->indices->tensor.data;
    int64_t axis_count = job->has_axis ? job->data->tensor.ndim : job->depth;
    for (int64_t row = 0; row < job->update_count; row++) {
        uint64_t target = 0, stride = 1; /* They wrap only for empty data, which is refused. */
        for (int64_t axis = axis_count - 1, rest = row; axis >= 0; axis--) {
            int64_t extent = job->data->shape[axis], index;
            if (job->has_axis) {
                index = axis == job->axis ? indices[row] : rest % job->indices->shape[axis];
                rest /= job->indices->shape[axis];
            } else {
                index = indices[row * job->depth + axis];
            }
            if (index < -extent || index >= extent)
                return refuse(&job->step->host, "index %lld is out of range for an extent of %lld",
                              (long long)index, (long long)extent);
            target += stride * (uint64_t)(index < 0 ? index + extent : index);
            stride *= (uint64_t)extent;
        }
        job->targets[row] = (int64_t)target;
    }
    return NULL;
}

/* ---- Products, for which the library has no groups. Each group is a chain from its last row. ----
 */

typedef struct Chain {
    const double *column;
    const int64_t *previous; /* of each row in its group, or -1 */
    int64_t row_length, row;
} Chain;

/* The exponent is kept apart, so that only the result can overflow. */
typedef struct Scaled {
    double fraction;
    int64_t exponent;
} Scaled;

static Scaled scaled(double x, int64_t exponent) {
    int own = 0;
    double fraction = isfinite(x) ? frexp(x, &own) : x;
    return (Scaled){fraction, exponent + own};
}

/* Of the chain's next 2^levels factors, or all that remain, as a balanced tree. */
static Scaled next_product(Chain *chain, int levels) {
    Scaled product = scaled(chain->column[chain->row * chain->row_length], 0);
    chain->row = chain->previous[chain->row];
    for (int level = 0; level < levels && chain->row >= 0; level++) {
        Scaled other = next_product(chain, level);
        product = scaled(product.fraction * other.fraction, product.exponent + other.exponent);
    }
    return product;
}

/* `rows` has int64s or float64s. `labels` becomes the chains, and `lasts` has room for each group.
 */
static void multiply_groups(const DLTensor *rows, int64_t *labels, int64_t *lasts, DLTensor *out) {
    int64_t length = rows->shape[1];
    for (int64_t row = 0; row < rows->shape[0]; row++) {
        int64_t group = labels[row];
        labels[row] = row == group ? -1 : lasts[group]; /* Row g is the first of group g. */
        lasts[group] = row;
    }
    for (int64_t i = 0; i < out->shape[0] * length; i++) {
        int64_t column = i % length, last = lasts[i / length];
        if (rows->dtype.code == kDLInt) {
            uint64_t product = 1;
            for (int64_t row = last; row >= 0; row = labels[row])
                product *= ((const uint64_t *)rows->data)[row * length + column];
            ((uint64_t *)out->data)[i] = product;
        } else {
            Chain chain = {(const double *)rows->data + column, labels, length, last};
            Scaled product = next_product(&chain, 64);
            ((double *)out->data)[i] = scalbln(product.fraction, product.exponent);
        }
    }
}

/* ---- Reductions. The updates of one row of the data make a group, with that row first. ---- */

/* `numbers` is zeroed, with room for four for each update and one for each row of the data.
 * `copies` has room for three rows for each update. */
static OrtStatus *reduce_groups(const Scatter *job, OrtKernelContext *context, char *out,
                                int64_t *numbers, char *copies) {
    int64_t count = job->update_count, groups = 0;
    int64_t *labels = numbers, *lasts = labels + 2 * count, *group_targets = lasts + count;
    int64_t *group_of = group_targets + count; /* by row of the data, counted from 1 */
    size_t bytes = (size_t)job->row_length * element_bytes(job->data);
    for (int64_t i = 0; i < count; i++) {
        int64_t target = job->targets[i];
        if (group_of[target])
            continue;
        copy_bytes(copies + (size_t)groups * bytes, out + (size_t)target * bytes, bytes);
        group_targets[groups] = target;
        labels[groups] = groups;
        group_of[target] = ++groups;
    }
    for (int64_t i = 0; i < count; i++)
        labels[groups + i] = group_of[job->targets[i]] - 1;
    memcpy(copies + (size_t)groups * bytes, job->updates->tensor.data, (size_t)count * bytes);

    int64_t shape[] = {groups + count, job->row_length}, out_shape[] = {groups, job->row_length};
    char *reduced = copies + (size_t)shape[0] * bytes;
    DLTensor rows = {copies, {kDLCPU, 0}, 2, job->data->tensor.dtype, .shape = shape};
    DLTensor results = {reduced, {kDLCPU, 0}, 2, rows.dtype, .shape = out_shape};
    DLTensor vector = {labels, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, .shape = shape};
    const SamebitsRow *row = samebits_op_row(job->step->op);
    if (strcmp(row->name, "prod") != 0) {
        SamebitsSlicing by = {sizeof by, SAMEBITS_GROUPED, .labels = &vector, .count = groups};
        SamebitsValue values[MAX_ARGUMENTS] = {{SAMEBITS_VALUE_TENSOR, .as.tensor = &rows},
                                               {SAMEBITS_VALUE_SLICING, .as.slicing = &by}};
        for (int i = 0; i < row->option_count; i++)
            if (strcmp(row->options[i]->name, "initial") == 0)
                values[1 + i] = initial_value(row, job->data->type);
        values[1 + row->option_count] =
            (SamebitsValue){SAMEBITS_VALUE_TENSOR, .as.tensor = &results};
        TRY(call_library(&job->step->host, context, job->step->op, values, 2 + row->option_count));
    } else if (rows.dtype.bits == 64 && rows.dtype.code != kDLUInt) {
        multiply_groups(&rows, labels, lasts, &results);
    } else {
        return refuse(&job->step->host, "the factors are %s; wanted int64 or float64",
                      job->data->type->name);
    }
    for (int64_t i = 0; i < groups; i++)
        copy_bytes(out + (size_t)group_targets[i] * bytes, reduced + (size_t)i * bytes, bytes);
    return NULL;
}

static OrtStatus *out_of_memory(const Step *step) {
    return step->host.api->CreateStatus(ORT_FAIL, "samebits: out of memory for a scatter");
}

static OrtStatus *write_updates(const Scatter *job, OrtKernelContext *context, char *out) {
    TRY(find_targets(job));
    size_t bytes = (size_t)job->row_length * element_bytes(job->data);
    size_t count = (size_t)job->update_count;
    if (!job->step->op) {
        const char *updates = job->updates->tensor.data;
        for (size_t i = 0; i < count; i++)
            copy_bytes(out + (size_t)job->targets[i] * bytes, updates + i * bytes, bytes);
        return NULL;
    }
    size_t data_rows = (size_t)(elements_from(job->data, 0) / job->row_length);
    int64_t *numbers = calloc(4 * count + data_rows, sizeof *numbers);
    char *copies = calloc(3 * count, bytes);
    OrtStatus *status = numbers && copies ? reduce_groups(job, context, out, numbers, copies)
                                          : out_of_memory(job->step);
    free(numbers);
    free(copies);
    return status;
}

OrtStatus *step_scatter(const Step *step, OrtKernelContext *context, Operand *inputs) {
    Scatter job = {step, &inputs[0], &inputs[1], &inputs[2], .has_axis = inputs[3].type != NULL};
    if (!(job.has_axis ? fits_elements(&job, &inputs[3]) : fits_rows(&job)))
        return refuse(&step->host, "the shapes of the data, indices and updates do not fit");
    Operand output;
    TRY(make_output(&step->host, context, job.data->shape, job.data->tensor.ndim, &output));
    if (!is_int64(job.indices) || job.data->type != output.type || job.updates->type != output.type)
        return refuse(&step->host, "wanted int64 indices, and data and updates of %s",
                      output.type->name);
    size_t bytes = (size_t)elements_from(&output, 0) * element_bytes(&output);
    if (bytes)
        memcpy(output.tensor.data, job.data->tensor.data, bytes);
    if (elements_from(job.updates, 0) == 0)
        return NULL;
    job.update_count = elements_from(job.updates, 0) / job.row_length;
    if (!(job.targets = calloc((size_t)job.update_count, sizeof *job.targets)))
        return out_of_memory(step);
    OrtStatus *status = write_updates(&job, context, output.tensor.data);
    free(job.targets);
    return status;
}
