#include "tests/support/samples.h"

#include "ops/table.h"

#include <samebits/accumulate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum Entry { WHOLE, PARTIAL, MERGE, FINISH, ACCUMULATE } Entry;

typedef struct SampleForm {
    const char *shape_rule, *name;
    /* Rows and columns. A product has batches, rows, its inner axis and columns. */
    int64_t extents[4];
    int growing; /* the extent that the scale multiplies */
    int axis;
    Entry entry;
    SamebitsSlicingKind slicing;
    const char *type; /* if NULL, a few take turns */
    bool is_transposed, is_only_for_gpus;
} SampleForm;

static const SampleForm forms[] = {
    {"broadcast", "compact", {131, 1021}, .growing = 0},
    {"broadcast", "transposed", {259, 517}, .is_transposed = true},
    {"reduce", "one row", {1, 133001}, .growing = 1, .axis = 1},
    {"reduce", "short rows", {12101, 11}, .axis = 1},
    {"reduce", "columns", {131, 1021}, .axis = 0},
    {"reduce", "partial", {3, 44101}, .growing = 1, .axis = 1, .entry = PARTIAL},
    {"reduce", "merge", {3, 67}, .growing = 1, .entry = MERGE},
    {"reduce", "finish", {3, 67}, .growing = 1, .entry = FINISH},
    {"reduce", "groups", {1, 70001}, .growing = 1, .axis = 1, .slicing = SAMEBITS_GROUPED},
    {"reduce", "states of groups", {7001, 11}, .entry = PARTIAL, .slicing = SAMEBITS_GROUPED},
    {"reduce", "running", {1, 70001}, .growing = 1, .axis = 1, .slicing = SAMEBITS_RUNNING},
    {"reduce", "rolling", {2003, 35}, .slicing = SAMEBITS_ROLLING},
    {"slices", "one row", {1, 133001}, .growing = 1, .axis = 1},
    {"slices", "rows", {131, 1021}, .axis = 1},
    {"slices", "columns", {131, 1021}, .axis = 0},
    /* Between them, these take every method of the CPU and of CUDA. */
    {"matmul", "tiny matrices", {9001, 3, 4, 5}, .type = "float32"},
    {"matmul", "tiny matrices", {9001, 3, 4, 5}, .type = "float64"},
    {"matmul", "few rows", {1, 2, 1021, 259}, .growing = 2, .type = "bfloat16"},
    {"matmul", "few columns", {1, 259, 1021, 2}, .growing = 1, .type = "float32"},
    {"matmul", "few rows", {1, 2, 1021, 259}, .growing = 3, .type = "float64"},
    {"matmul", "many rows", {1, 259, 131, 67}, .growing = 1, .type = "float32"},
    {"matmul", "long lines", {1, 35, 2003, 35}, .growing = 2, .type = "float16"},
    {"matmul", "long lines", {1, 35, 2003, 35}, .growing = 2, .type = "float64"},
    {"matmul", "large", {1, 1021, 9, 1021}, 2, .type = "float32", .is_only_for_gpus = true}};

static const SampleForm accumulation = {"", "compact", {131, 1021}, .entry = ACCUMULATE};

static void require(const Sample *sample, SamebitsStatus status) {
    if (status != SAMEBITS_OK)
        cr_assert_fail("%s: %s", sample->text, samebits_last_error());
}

/* ---- Tensors ---- */

static bool has_memory(const Sample *sample) { return sample->sampling.device == kDLCPU; }

static TestTensor *add_tensor(Sample *sample, const ElementType *type, Shape shape) {
    cr_assert_lt(sample->tensor_count, MOST_SAMPLE_TENSORS);
    TestTensor *tensor = test_tensor(type, has_memory(sample) ? shape : SCALAR_SHAPE);
    if (!has_memory(sample)) {
        /* The fake driver takes the addresses from 2^56 up for GPU memory. */
        void *data = (void *)((UINT64_C(64) + (uint64_t)sample->tensor_count) << 50);
        tensor->shape = shape;
        tensor->dl = (DLTensor){
            data, {kDLCUDA, 0}, shape.rank, type->dlpack, .shape = tensor->shape.extents};
    }
    return sample->tensors[sample->tensor_count++] = tensor;
}

/* Repeats a few elements, which is quicker than drawing them all. */
static TestTensor *add_input(Sample *sample, const ElementType *type, Shape shape) {
    TestTensor *tensor = add_tensor(sample, type, shape);
    if (!has_memory(sample))
        return tensor;
    TestTensor *some = test_tensor(type, SHAPE(7, 11));
    fill_slices(some, AXIS(1), sample->sampling.data, &(Random){(uint64_t)sample->tensor_count});
    for (size_t at = 0; at < tensor->memory_bytes; at += some->memory_bytes) {
        const size_t rest = tensor->memory_bytes - at;
        memcpy(tensor->memory + at, some->memory,
               rest < some->memory_bytes ? rest : some->memory_bytes);
    }
    test_tensor_free(some);
    return tensor;
}

static const DLTensor *add_needed(Sample *sample, const SamebitsNeeds *needs) {
    const ElementType *type = element_types;
    while (memcmp(&type->dlpack, &needs->dtype, sizeof needs->dtype) != 0)
        type++;
    Shape shape = {.rank = needs->rank};
    memcpy(shape.extents, needs->shape, sizeof *needs->shape * (size_t)needs->rank);
    sample->queried_workspace_bytes = needs->workspace_bytes;
    return &add_tensor(sample, type, shape)->dl;
}

/* ---- Arguments ---- */

static void push(Sample *sample, SamebitsValue value) {
    sample->arguments[sample->count++] = value;
}

static int64_t extent(const Sample *sample, int which) {
    const SampleForm *form = sample->form;
    return form->extents[which] * (which == form->growing ? sample->sampling.scale : 1);
}

static void push_inputs(Sample *sample, const ElementType *type) {
    const bool is_product = strcmp(sample->form->shape_rule, "matmul") == 0;
    for (int i = 0; i < (sample->op ? samebits_op_row(sample->op)->input_count : 1); i++) {
        const Shape shape =
            is_product ? SHAPE(extent(sample, 0), extent(sample, 1 + i), extent(sample, 2 + i))
                       : SHAPE(extent(sample, 0), extent(sample, 1));
        TestTensor *input = add_input(sample, type, shape);
        if (i == 0 && sample->form->is_transposed) {
            input->strides[0] = 1;
            input->strides[1] = shape.extents[0];
            input->dl.strides = input->strides;
        }
        push(sample, TENSOR_VALUE(&input->dl));
    }
}

/* Each weight or bias is a vector along the last axis. */
static void push_options(Sample *sample, SamebitsValue axis) {
    const SamebitsRow *row = samebits_op_row(sample->op);
    const TestTensor *last = sample->tensors[row->input_count - 1];
    const Shape vector = SHAPE(last->shape.extents[last->shape.rank - 1]);
    for (int i = 0; i < row->option_count; i++) {
        const SamebitsOptionKind kind = row->options[i]->kind;
        if (kind == SAMEBITS_OPTION_TENSOR)
            push(sample, TENSOR_VALUE(&add_input(sample, last->type, vector)->dl));
        else
            push(sample, kind == SAMEBITS_OPTION_AXES ? axis : NONE_VALUE);
    }
}

/* All that follows the inputs. Gives what the state needed. */
static SamebitsNeeds push_for_partial(Sample *sample, SamebitsValue axis, SamebitsState *state) {
    for (int i = 0; i < 3; i++)
        push(sample, NONE_VALUE); /* the output's type, the offset and the whole shape */
    push_options(sample, axis);
    push(sample, NONE_VALUE);
    SamebitsNeeds needs = {.size = sizeof needs};
    require(sample, samebits_partial_query(sample->op, sample->arguments, sample->count, &needs));
    sample->first_output = sample->tensor_count;
    *state = (SamebitsState){.size = sizeof *state, .tensor = add_needed(sample, &needs)};
    sample->arguments[sample->count - 1] = STATE_VALUE(state);
    return needs;
}

/* Makes `source` the state of the inputs, and gives what it needed. */
static SamebitsNeeds make_source(Sample *sample) {
    const int32_t inputs = sample->count;
    const SamebitsContext one_thread = cpu_context(NULL, 1);
    SamebitsNeeds needs = push_for_partial(sample, INT_VALUE(sample->form->axis), &sample->source);
    require(sample, samebits_partial(sample->op, &one_thread, sample->arguments, sample->count));
    sample->count = inputs;
    needs.workspace_bytes = 0;
    return needs;
}

static SamebitsValue make_axis(Sample *sample) {
    const SampleForm *form = sample->form;
    SamebitsSlicing *slicing = &sample->slicing;
    const int64_t length = extent(sample, form->axis);
    *slicing = (SamebitsSlicing){sizeof *slicing, form->slicing, .axis = form->axis};
    if (form->slicing == SAMEBITS_GROUPED) {
        TestTensor *labels = add_tensor(sample, type_named("int32"), SHAPE(length));
        slicing->labels = &labels->dl;
        slicing->count = length / (form->entry == PARTIAL ? 1000 : 11);
        for (int64_t i = 0; has_memory(sample) && i < length; i++)
            ((int32_t *)labels->memory)[i] = (int32_t)(i / 11 * 17 % slicing->count);
    } else if (form->slicing == SAMEBITS_RUNNING) {
        make_source(sample);
        slicing->start = &sample->source;
    } else if (form->slicing == SAMEBITS_ROLLING) {
        slicing->window = length / 8;
    }
    return form->slicing ? SLICING_VALUE(slicing) : INT_VALUE(form->axis);
}

static void push_outputs(Sample *sample, const SamebitsNeeds *needs) {
    sample->first_output = sample->tensor_count;
    for (int i = 0; i < samebits_op_row(sample->op)->output_count; i++)
        push(sample, TENSOR_VALUE(add_needed(sample, needs)));
}

static SamebitsNeeds query(Sample *sample) {
    const int32_t outputs = samebits_op_row(sample->op)->output_count;
    for (int i = 0; i < outputs; i++)
        sample->arguments[sample->count + i] = NONE_VALUE;
    SamebitsNeeds needs = {.size = sizeof needs};
    require(sample, samebits_query(sample->op, sample->arguments, sample->count + outputs, &needs));
    return needs;
}

static void push_for_whole(Sample *sample) {
    push_options(sample, make_axis(sample));
    const DLDataType output = query(sample).dtype;
    const bool is_float = output.code == kDLFloat || output.code == kDLBfloat;
    if (is_float && sample->slicing.kind && !sample->slicing.start)
        sample->slicing.min_count = 2;
    const SamebitsNeeds needs = query(sample);
    push_outputs(sample, &needs);
}

static void pack_merge(Sample *sample) {
    const SamebitsNeeds needs = make_source(sample);
    sample->first_output = sample->tensor_count;
    sample->made = (SamebitsState){sizeof sample->made, .tensor = add_needed(sample, &needs)};
    sample->count = 0;
    push(sample, STATE_VALUE(&sample->source));
    push(sample, STATE_VALUE(&sample->source));
    push(sample, STATE_VALUE(&sample->made));
}

static void pack_finish(Sample *sample) {
    SamebitsNeeds needs = make_source(sample);
    needs.dtype = sample->source.output;
    needs.rank--;
    sample->count = 0;
    push(sample, STATE_VALUE(&sample->source));
    push_outputs(sample, &needs);
}

static void push_for_accumulate(Sample *sample) {
    const int64_t count = shape_count(&sample->tensors[0]->shape);
    sample->first_output = sample->tensor_count;
    const TestTensor *levels = add_tensor(sample, type_named("float64"), SHAPE(2, count));
    const TestTensor *refused = add_tensor(sample, type_named("int32"), SHAPE((count + 63) / 32));
    push(sample, TENSOR_VALUE(&levels->dl));
    push(sample, TENSOR_VALUE(&refused->dl));
}

/* ---- The list ---- */

static const ElementType *choose_type(const Sample *sample, int turn) {
    static const char *const names[] = {"float32", "float64", "float32", "bfloat16", "float64"};
    const char *name = sample->form->type ? sample->form->type : names[turn % COUNT_OF(names)];
    const ElementType *type = type_named(name);
    if (sample->op && !samebits_op_has_kernel(sample->op, "scalar", type->dlpack))
        return type_named("float32");
    return type;
}

static Sample *make_sample(const SamebitsOp *op, const SampleForm *form, int turn,
                           Sampling sampling) {
    Sample *sample = calloc(1, sizeof *sample);
    if (!sample)
        abort();
    *sample = (Sample){form, sampling, .op = op, .is_first_of_kind = true,
                       .name = op ? samebits_op_row(op)->name : "accumulate"};
    for (int i = 0; op && samebits_op_at(i) != op; i++)
        sample->is_first_of_kind &= samebits_op_at(i)->kind != op->kind;
    const ElementType *type = choose_type(sample, turn);
    (void)snprintf(sample->text, sizeof sample->text, "%s of %s (%s, scale %d)", sample->name,
                   type->name, form->name, sampling.scale);
    push_inputs(sample, type);
    if (form->entry == WHOLE)
        push_for_whole(sample);
    else if (form->entry == PARTIAL)
        push_for_partial(sample, make_axis(sample), &sample->made);
    else if (form->entry == MERGE)
        pack_merge(sample);
    else if (form->entry == FINISH)
        pack_finish(sample);
    else
        push_for_accumulate(sample);
    sample_wipe(sample);
    return sample;
}

static bool is_first_of_family(const SamebitsOp *op) {
    const SamebitsOp *other;
    for (int i = 0; (other = samebits_op_at(i)) != op; i++)
        if (other->kind == op->kind && definition_of(other)->body == definition_of(op)->body)
            return false;
    return true;
}

static bool suits(const SampleForm *form, const SamebitsRow *row, DLDeviceType device) {
    const bool needs_states = form->entry != WHOLE || form->slicing;
    return strcmp(form->shape_rule, row->shape_rule) == 0 &&
           (!needs_states || strcmp(row->cuts, "states") == 0) &&
           (!form->slicing || row->input_count == 1) &&
           (!form->is_only_for_gpus || device == kDLCUDA);
}

Sample *sample_at(int index, Sampling sampling) {
    int number = 0;
    const SamebitsOp *op;
    for (int i = 0; (op = samebits_op_at(i)); i++) {
        if (!is_first_of_family(op))
            continue;
        const int first = number;
        for (const SampleForm *form = forms; form < forms + COUNT_OF(forms); form++)
            if (suits(form, op->row, sampling.device) && number++ == index)
                return make_sample(op, form, i + (int)(form - forms), sampling);
        if (number == first)
            cr_assert_fail("no form has the shape rule of %s", op->row->name);
    }
    return number == index ? make_sample(NULL, &accumulation, 0, sampling) : NULL;
}

void sample_free(Sample *sample) {
    for (int i = 0; i < sample->tensor_count; i++)
        test_tensor_free(sample->tensors[i]);
    free(sample);
}

/* ---- Running ---- */

SamebitsStatus sample_run(Sample *sample, const SamebitsContext *context) {
    switch (sample->form->entry) {
    case PARTIAL:
        return samebits_partial(sample->op, context, sample->arguments, sample->count);
    case MERGE:
        return samebits_merge(sample->op, context, sample->arguments, sample->count);
    case FINISH:
        return samebits_finish(sample->op, context, sample->arguments, sample->count);
    case ACCUMULATE:
        return samebits_accumulate(context, sample->arguments, sample->count);
    default:
        return samebits_call(sample->op, context, sample->arguments, sample->count, NULL);
    }
}

void sample_wipe(Sample *sample) {
    for (int i = sample->first_output; has_memory(sample) && i < sample->tensor_count; i++)
        memset(sample->tensors[i]->dl.data, sample->op ? UNWRITTEN_BYTE : 0,
               sample->tensors[i]->memory_bytes);
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

uint64_t sample_digest(const Sample *sample) {
    uint64_t hash = 0, word;
    for (int i = sample->first_output; i < sample->tensor_count; i++) {
        const unsigned char *at = sample->tensors[i]->dl.data;
        const unsigned char *end = at + sample->tensors[i]->memory_bytes;
        for (; at + sizeof word <= end; at += sizeof word) {
            memcpy(&word, at, sizeof word);
            hash = mix(hash, word);
        }
        while (at < end)
            hash = mix(hash, *at++);
    }
    return hash;
}

uint64_t sample_result(Sample *sample, const SamebitsContext *context) {
    sample_wipe(sample);
    require(sample, sample_run(sample, context));
    return sample_digest(sample);
}

static void run_in_turn(void *pool, int32_t count, void (*task)(void *closure, int32_t index),
                        void *closure) {
    (void)pool;
    for (int32_t i = 0; i < count; i++)
        task(closure, i);
}

SamebitsContext context_in_turn(int threads) {
    SamebitsContext context = cpu_context(NULL, threads);
    context.parallel_for = run_in_turn;
    return context;
}
