#include "tests/support/states.h"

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

static TestState state_of_chunk(const Reduction *reduction, const SamebitsContext *context,
                                const Chunk *chunk) {
    const Shape whole = reduction_shape(reduction);
    TestTensor input, second, mask;
    Reduction part = *reduction;
    view_chunk(&input, reduction->input, reduction_first_axis(reduction, reduction->input), chunk);
    part.input = &input;
    if (reduction->second_input) {
        view_chunk(&second, reduction->second_input,
                   reduction_first_axis(reduction, reduction->second_input), chunk);
        part.second_input = &second;
    }
    if (reduction->where) {
        view_chunk(&mask, reduction->where, whole.rank - reduction->where->shape.rank, chunk);
        part.where = &mask;
    }
    int64_t offset = 0;
    for (int axis = 0; axis < whole.rank; axis++)
        if (reduction->axes & AXIS(axis))
            offset = offset * whole.extents[axis] + chunk->start.extents[axis];
    return state_of(&part, context, offset, &whole);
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

SamebitsStatus call_in_chunks(const Reduction *reduction, const SamebitsContext *context,
                              TestTensor *const *outputs, Random *random) {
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
