#include "tests/support/states.h"

#include "tests/support/oracle.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_CUTS = 3 };

static void require(SamebitsStatus status) {
    if (status != SAMEBITS_OK)
        cr_assert_fail("%s", samebits_last_error());
}

bool has_states(const char *op) { return !strstr(op, "prod"); }

TestState state_with_shape(Shape shape) {
    TestTensor *words = test_tensor(type_named("int64"), shape);
    return (TestState){{.size = sizeof(SamebitsState), .tensor = &words->dl}, words};
}

static TestState state_for(const SamebitsNeeds *needs) {
    Shape shape = {needs->rank, {0}};
    memcpy(shape.extents, needs->shape, sizeof *needs->shape * (size_t)needs->rank);
    return state_with_shape(shape);
}

void state_free(TestState state) { test_tensor_free(state.words); }

static void pack_options(const Reduction *reduction, bool finishing, PackedCall *call) {
    const SamebitsRow *row = samebits_op_row(call->op);
    for (int i = 0; i < row->option_count; i++) {
        const char *name = row->options[i]->name;
        bool is_late = strstr("initial accumulate correction", name);
        call->arguments[call->count++] =
            is_late == finishing ? pack_option(reduction, name, call) : NONE_VALUE;
    }
}

void pack_partial(const Reduction *reduction, int64_t offset, const DLTensor *whole_shape,
                  PackedCall *call) {
    const ElementType *chosen = reduction->output_type;
    pack_inputs(reduction, call);
    call->arguments[call->count++] = chosen ? DTYPE_VALUE(chosen->dlpack) : NONE_VALUE;
    call->arguments[call->count++] = INT_VALUE(offset);
    call->arguments[call->count++] = whole_shape ? TENSOR_VALUE(whole_shape) : NONE_VALUE;
    pack_options(reduction, false, call);
    call->count++;
}

TestState state_of(const Reduction *reduction, const SamebitsContext *context, int64_t offset,
                   const Shape *whole) {
    int64_t rank = reduction_shape(reduction).rank;
    DLTensor extents = {.data = whole ? (void *)whole->extents : NULL,
                        .device = {kDLCPU, 0},
                        .ndim = 1,
                        .dtype = {kDLInt, 64, 1},
                        .shape = &rank};
    PackedCall call;
    pack_partial(reduction, offset, whole ? &extents : NULL, &call);
    SamebitsNeeds needs = {.size = sizeof needs};
    require(samebits_partial_query(call.op, call.arguments, call.count, &needs));
    TestState made = state_for(&needs);
    call.arguments[call.count - 1] = STATE_VALUE(&made.state);
    require(samebits_partial(call.op, context, call.arguments, call.count));
    return made;
}

unsigned char *state_bytes(const TestState *state, size_t *size) {
    require(samebits_state_encode(&state->state, NULL, size));
    unsigned char *bytes = malloc(*size);
    require(samebits_state_encode(&state->state, bytes, size));
    return bytes;
}

TestState state_from_bytes(const void *bytes, size_t size) {
    SamebitsNeeds needs = {.size = sizeof needs};
    require(samebits_state_decode(bytes, size, &needs, NULL));
    TestState made = state_for(&needs);
    require(samebits_state_decode(bytes, size, NULL, &made.state));
    return made;
}

SamebitsStatus state_merge(TestState *a, TestState *b, TestState *out,
                           const SamebitsContext *context) {
    return samebits_merge(
        a->state.op, context,
        ARGUMENTS(STATE_VALUE(&a->state), STATE_VALUE(&b->state), STATE_VALUE(&out->state)));
}

SamebitsStatus state_finish(TestState *state, const Reduction *reduction,
                            const SamebitsContext *context, TestTensor *const *outputs) {
    PackedCall call = {.op = samebits_op_find(reduction->op),
                       .arguments = {STATE_VALUE(&state->state)},
                       .count = 1};
    pack_options(reduction, true, &call);
    for (int i = 0; i < samebits_op_row(call.op)->output_count; i++)
        call.arguments[call.count++] = TENSOR_VALUE(&outputs[i]->dl);
    return samebits_finish(call.op, context, call.arguments, call.count);
}

/* A box within the input. */
typedef struct Chunk {
    Shape start, shape;
} Chunk;

/* The same box of a tensor that is broadcast to the whole, with its first axis along `first`. */
static void view_chunk(TestTensor *view, const TestTensor *tensor, int first, const Chunk *chunk) {
    *view = *tensor;
    view->dl.shape = view->shape.extents;
    view->dl.strides = view->strides;
    for (int axis = 0; axis < view->shape.rank; axis++) {
        int full = first + axis;
        if (view->shape.extents[axis] == 1 && chunk->shape.extents[full] > 0)
            continue;
        view->shape.extents[axis] = chunk->shape.extents[full];
        if (shape_count(&chunk->shape) > 0)
            view->dl.data = (char *)view->dl.data +
                            chunk->start.extents[full] * view->strides[axis] * view->type->bytes;
    }
}

static Chunk chunk_of_positions(Shape whole, int axis, int64_t first, int64_t count) {
    Chunk chunk = {{whole.rank, {0}}, whole};
    chunk.start.extents[axis] = first;
    chunk.shape.extents[axis] = count;
    return chunk;
}

void view_positions(TestTensor *view, const TestTensor *tensor, int axis, int64_t first,
                    int64_t count) {
    const Chunk chunk = chunk_of_positions(tensor->shape, axis, first, count);
    view_chunk(view, tensor, 0, &chunk);
}

/* The reduction of one chunk. It points into itself. */
typedef struct Part {
    Reduction reduction;
    TestTensor input, second, mask, labels;
    SamebitsSlicing slicing;
} Part;

static void cut_part(Part *part, const Reduction *whole, const Chunk *chunk) {
    part->reduction = *whole;
    view_chunk(&part->input, whole->input, reduction_first_axis(whole, whole->input), chunk);
    part->reduction.input = &part->input;
    if (whole->second_input) {
        view_chunk(&part->second, whole->second_input,
                   reduction_first_axis(whole, whole->second_input), chunk);
        part->reduction.second_input = &part->second;
    }
    if (whole->where) {
        view_chunk(&part->mask, whole->where, chunk->shape.rank - whole->where->shape.rank, chunk);
        part->reduction.where = &part->mask;
    }
    if (!whole->slicing)
        return;
    const int axis = (int)whole->slicing->axis;
    part->slicing = *whole->slicing;
    part->slicing.offset += chunk->start.extents[axis];
    part->reduction.slicing = &part->slicing;
    if (part->slicing.labels) { /* a TestTensor starts with its DLTensor */
        view_chunk(&part->labels, (const TestTensor *)part->slicing.labels, axis, chunk);
        part->slicing.labels = &part->labels.dl;
    }
}

static TestState state_of_chunk(const Reduction *reduction, const SamebitsContext *context,
                                const Chunk *chunk) {
    const Shape whole = reduction_shape(reduction);
    Part part;
    cut_part(&part, reduction, chunk);
    int64_t offset = 0;
    if (reduction->slicing) {
        offset = part.slicing.offset;
        part.slicing.offset = 0;
        part.reduction.slicing = part.slicing.labels ? &part.slicing : NULL;
        return state_of(&part.reduction, context, offset, NULL);
    }
    for (int axis = 0; axis < whole.rank; axis++)
        if (reduction->axes & AXIS(axis))
            offset = offset * whole.extents[axis] + chunk->start.extents[axis];
    return state_of(&part.reduction, context, offset, &whole);
}

// NOLINTNEXTLINE(misc-no-recursion)
static TestState state_of_cuts(const Reduction *reduction, const SamebitsContext *context,
                               Chunk chunk, int cuts, Random *random) {
    int axis = -1;
    for (int each = 0, seen = 0; each < chunk.shape.rank; each++)
        if (reduction->axes & AXIS(each) && random_one_in(random, ++seen))
            axis = each;
    if (axis < 0 || cuts == 0 || random_one_in(random, 4))
        return state_of_chunk(reduction, context, &chunk);
    Chunk rest = chunk;
    chunk.shape.extents[axis] = random_below(random, chunk.shape.extents[axis] + 1);
    rest.start.extents[axis] += chunk.shape.extents[axis];
    rest.shape.extents[axis] -= chunk.shape.extents[axis];
    TestState states[3];
    int first = random_one_in(random, 2), out = (int)random_below(random, 3);
    states[first] = state_of_cuts(reduction, context, chunk, cuts - 1, random);
    states[!first] = state_of_cuts(reduction, context, rest, cuts - 1, random);
    states[2] = state_with_shape(states[0].words->shape);
    require(state_merge(&states[0], &states[1], &states[out], context));
    state_free(states[(out + 1) % 3]);
    state_free(states[(out + 2) % 3]);
    return states[out];
}

bool can_be_cut(const Reduction *reduction) {
    const SamebitsSlicing *slicing = reduction->slicing;
    if (!slicing)
        return has_states(reduction->op);
    Reduction masked = *reduction;
    masked.slicing = NULL;
    masked.where = reduction->input;
    const bool may_be_empty = slicing->labels || reduction->where;
    return slicing->kind != SAMEBITS_ROLLING && slicing->min_count == 0 &&
           (!may_be_empty || oracle_has_result(&masked));
}

static SamebitsStatus run_in_chunks(const Reduction *reduction, const SamebitsContext *context,
                                    TestTensor *const *outputs, Random *random) {
    const Shape shape = reduction->input->shape;
    const int axis = (int)reduction->slicing->axis;
    const int64_t length = shape.extents[axis];
    const Chunk nothing = chunk_of_positions(shape, axis, 0, 0);
    TestState start = state_of_chunk(reduction, context, &nothing);
    SamebitsStatus status = SAMEBITS_OK;
    for (int64_t done = 0, cuts = MOST_CUTS; done < length && status == SAMEBITS_OK; cuts--) {
        const int64_t count = cuts ? random_below(random, length - done + 1) : length - done;
        const int64_t first = reduction->slicing->reverse ? length - done - count : done;
        const Chunk chunk = chunk_of_positions(shape, axis, first, count);
        Part part;
        cut_part(&part, reduction, &chunk);
        part.slicing.start = &start.state;
        TestTensor views[MOST_OUTPUTS];
        for (int i = 0; i < oracle_output_count(reduction->op); i++)
            view_chunk(&views[i], outputs[i], 0, &chunk);
        status = call_with_outputs(&part.reduction, context, (TestTensor *[]){views, views + 1});
        TestState more = state_of_chunk(reduction, context, &chunk);
        require(state_merge(&start, &more, &start, context));
        state_free(more);
        done += count;
    }
    state_free(start);
    return status;
}

SamebitsStatus call_in_chunks(const Reduction *reduction, const SamebitsContext *context,
                              TestTensor *const *outputs, Random *random) {
    if (reduction->slicing && reduction->slicing->kind == SAMEBITS_RUNNING)
        return run_in_chunks(reduction, context, outputs, random);
    const Shape shape = reduction_shape(reduction);
    Shape results = reduction_output_shape(reduction);
    int cuts = shape_count(&results) > 1000 ? 1 : MOST_CUTS; /* many states take long */
    TestState state =
        state_of_cuts(reduction, context, (Chunk){{shape.rank, {0}}, shape}, cuts, random);
    if (random_one_in(random, 4)) {
        size_t size;
        unsigned char *bytes = state_bytes(&state, &size);
        state_free(state);
        state = state_from_bytes(bytes, size);
        free(bytes);
    }
    SamebitsStatus status = state_finish(&state, reduction, context, outputs);
    state_free(state);
    return status;
}
