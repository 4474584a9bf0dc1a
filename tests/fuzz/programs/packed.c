/* Every packed function, on any arguments. A refused call must write nothing. An accepted one must
 * write its outputs alone, and the same bits with any context. */
#include "draw.h"
#include "tally.h"

#include <math.h>
#include <samebits/accumulate.h>
#include <string.h>

enum { MOST_ARGUMENTS = 24, MOST_CHUNKS = 3 };

typedef struct Packed {
    const SamebitsOp *op;
    SamebitsValue values[MOST_ARGUMENTS];
    int32_t count;
} Packed;

typedef SamebitsStatus Function(const SamebitsOp *, const SamebitsContext *, const SamebitsValue *,
                                int32_t);
typedef SamebitsStatus Query(const SamebitsOp *, const SamebitsValue *, int32_t, SamebitsNeeds *);

static SamebitsStatus call_without_result(const SamebitsOp *op, const SamebitsContext *context,
                                          const SamebitsValue *arguments, int32_t count) {
    return samebits_call(op, context, arguments, count, NULL);
}

static SamebitsStatus accumulate_without_op(const SamebitsOp *op, const SamebitsContext *context,
                                            const SamebitsValue *arguments, int32_t count) {
    (void)op;
    return samebits_accumulate(context, arguments, count);
}

static void push(Packed *packed, SamebitsValue value) { packed->values[packed->count++] = value; }

static const SamebitsValue *exact_array(const Packed *packed) {
    return allocate_copy(packed->values,
                         sizeof *packed->values * (size_t)(packed->count < 0 ? 0 : packed->count));
}

/* ---- Drawing arguments ---- */

static SamebitsValue draw_broadcast(const SamebitsNeeds *like, DLDataType dtype) {
    const uint8_t form = draw_byte();
    const int32_t dropped = form / 64 < like->rank ? form / 64 : like->rank;
    SamebitsNeeds kind = {.dtype = dtype, .rank = like->rank - dropped};
    for (int32_t axis = 0; axis < kind.rank; axis++)
        kind.shape[axis] = form >> axis % 6 & 1 ? 1 : like->shape[dropped + axis];
    return draw_tensor_value(draw_tensor(&kind));
}

static SamebitsValue draw_option(SamebitsOptionKind kind, const SamebitsNeeds *input) {
    const uint8_t form = draw_byte();
    if (form % 2 == 0)
        return (SamebitsValue){0};
    if (kind == SAMEBITS_OPTION_MASK)
        return draw_broadcast(input, (DLDataType){kDLBool, 8, 1});
    if (kind == SAMEBITS_OPTION_TENSOR) /* the output most often has the input's shape */
        return draw_broadcast(input, form & 2 ? draw_dtype() : input->dtype);
    if (kind == SAMEBITS_OPTION_NUMBER)
        return draw_number();
    if (kind == SAMEBITS_OPTION_FLAG)
        return (SamebitsValue){.type = SAMEBITS_VALUE_BOOL, .as.integer = form < 248 ? 1 : form};
    if (form & 2)
        return (SamebitsValue){.type = SAMEBITS_VALUE_INT, .as.integer = draw_integer()};
    int64_t axes[4];
    for (size_t i = 0; i < LENGTH(axes); i++)
        axes[i] = draw_integer();
    return draw_tensor_value(draw_list(axes, form / 4 % LENGTH(axes)));
}

/* `axis` may be NULL. If not, it is the first option. */
static void push_options(Packed *packed, const SamebitsNeeds *input, const SamebitsValue *axis) {
    const SamebitsRow *row = samebits_op_row(packed->op);
    const int32_t count = row->option_count - (int32_t)draw_below((size_t)row->option_count + 1);
    if (axis)
        push(packed, *axis);
    for (int32_t i = axis != NULL; i < count; i++)
        push(packed, draw_option(row->options[i]->kind, input));
}

static bool has_slices(const SamebitsRow *row) {
    return strcmp(row->shape_rule, "reduce") == 0 || strcmp(row->shape_rule, "slices") == 0;
}

/* An input with a type of its own is now and then a vector, which may lie along any axis. */
static SamebitsValue draw_later_input(const SamebitsInput *rule, const SamebitsNeeds *first) {
    const uint8_t form = draw_byte();
    if (strcmp(rule->type_rule, "own") != 0)
        return form % 4 == 3 ? draw_number() : draw_broadcast(first, first->dtype);
    const DLDataType dtype = form & 1 ? draw_dtype() : first->dtype;
    if (form % 8 < 6 || first->rank == 0)
        return draw_broadcast(first, dtype);
    const SamebitsNeeds vector = {
        .dtype = dtype, .rank = 1, .shape = {first->shape[form / 8 % first->rank]}};
    return draw_tensor_value(draw_tensor(&vector));
}

/* Its inner axis fits the first's. Most often its matrices are square. */
static SamebitsValue draw_second_factor(const SamebitsNeeds *first) {
    const uint8_t form = draw_byte();
    SamebitsNeeds kind = *first;
    kind.dtype = form & 1 ? draw_dtype() : first->dtype;
    if (kind.rank < 2)
        return draw_broadcast(&kind, kind.dtype);
    kind.shape[kind.rank - 2] = first->shape[kind.rank - 1];
    if (form & 2)
        kind.shape[kind.rank - 1] = form / 16;
    if (form & 4)
        kind.shape[0] = kind.rank > 2 ? 1 : kind.shape[0];
    return form & 8 ? draw_broadcast(&kind, kind.dtype) : draw_tensor_value(draw_tensor(&kind));
}

static Packed draw_inputs(const SamebitsOp *op, const SamebitsNeeds *first) {
    const SamebitsRow *row = samebits_op_row(op);
    Packed packed = {op, {draw_tensor_value(draw_tensor(first))}, 1};
    for (int32_t i = 1; i < row->input_count; i++)
        push(&packed, strcmp(row->shape_rule, "matmul") == 0
                          ? draw_second_factor(first)
                          : draw_later_input(row->input_rules[i], first));
    return packed;
}

static SamebitsValue draw_chosen_dtype(void) {
    if (draw_byte() < 192)
        return (SamebitsValue){0};
    return (SamebitsValue){.type = SAMEBITS_VALUE_DTYPE, .as.dtype = draw_dtype()};
}

/* Now and then, breaks the list itself. Returns the array to pass. */
static const SamebitsValue *draw_mistakes(Packed *packed) {
    static const int32_t counts[] = {0, -1, INT32_MIN};
    const size_t mistake = draw_rarely() ? draw_below(16) : SIZE_MAX;
    const size_t count = (size_t)packed->count;
    if (mistake == 0)
        return NULL;
    if (mistake == 1)
        packed->op = samebits_op_at((int32_t)draw_below(count_ops() + 1));
    else if (mistake == 2)
        packed->count = DRAW_ONE_OF(counts);
    else if (mistake == 3)
        packed->count--;
    else if (mistake == 4)
        push(packed, draw_any_value());
    else if (mistake < 16 && count > 0) {
        const SamebitsValue value =
            mistake < 8 ? packed->values[draw_below(count)] : draw_any_value();
        packed->values[draw_below(count)] = value;
    }
    return exact_array(packed);
}

/* ---- Calling ---- */

static void save_elements(const DLTensor *tensor) {
    const int64_t size = tensor->dtype.bits / 8;
    int64_t count = 1;
    for (int32_t axis = 0; axis < tensor->ndim; axis++)
        count *= tensor->shape[axis];
    const char *first = (const char *)((uintptr_t)tensor->data + tensor->byte_offset);
    if (!tensor->strides)
        save_bytes(first, (size_t)(count * size));
    for (int64_t i = 0; tensor->strides && i < count; i++) {
        int64_t offset = 0, rest = i;
        for (int32_t axis = tensor->ndim - 1; axis >= 0; rest /= tensor->shape[axis--])
            offset += rest % tensor->shape[axis] * tensor->strides[axis];
        save_bytes(first + offset * size, (size_t)size);
    }
}

/* No result shows these. Where no element is left, minmax's lowest key is the highest that the back
 * end's lanes hold. Where the largest elements are zeros of both signs, logsumexp keeps either. */
static bool words_may_differ(const SamebitsState *state) {
    if (state->masked && state->op == samebits_op_find("minmax"))
        return true;
    if (state->op != samebits_op_find("logsumexp"))
        return false;
    const DLTensor *tensor = state->tensor;
    int64_t count = 1, words = tensor->shape[tensor->ndim - 1];
    for (int axis = 0; axis < tensor->ndim; axis++)
        count *= tensor->shape[axis];
    for (int64_t at = 1; at < count; at += words)
        if (((const uint64_t *)((const char *)tensor->data + tensor->byte_offset))[at] << 1 == 0)
            return true;
    return false;
}

/* No calls that start from zeros leave -0, an infinity or a NaN in a second level, so nothing is
 * promised for those. */
static bool levels_may_differ(const DLTensor *levels) {
    const double *first = (const double *)((uintptr_t)levels->data + levels->byte_offset);
    for (int64_t i = 0; levels->dtype.code == kDLFloat && i < levels->shape[1]; i++) {
        const double second = first[levels->shape[1] + i];
        if (!isfinite(second) || (second == 0 && signbit(second)))
            return true;
    }
    return false;
}

static bool has_elements(const DLTensor *tensor) {
    for (int32_t axis = 0; axis < tensor->ndim; axis++)
        if (tensor->shape[axis] == 0)
            return false;
    return true;
}

static void tally_accepted(Function *function, const Packed *packed) {
    static const Feature slicings[] = {
        [SAMEBITS_GROUPED] = GROUPED, [SAMEBITS_RUNNING] = RUNNING, [SAMEBITS_ROLLING] = ROLLING};
    if (!has_elements(tensor_in(packed->values[packed->count - 1])))
        return;
    if (function == call_without_result)
        tally_kind(packed->op);
    else
        tally(function == samebits_partial  ? PARTIAL
              : function == samebits_merge  ? MERGE
              : function == samebits_finish ? FINISH
                                            : ACCUMULATE);
    for (int32_t i = 0; i < packed->count; i++) {
        if (packed->values[i].type != SAMEBITS_VALUE_SLICING)
            continue;
        const SamebitsSlicing *slicing = packed->values[i].as.slicing;
        tally(slicings[slicing->kind]);
        if (slicing->start)
            tally(WITH_START);
        if (slicing->min_count)
            tally(WITH_MIN_COUNT);
    }
}

static int32_t output_count(Function *function, const Packed *packed) {
    if (function == samebits_partial || function == samebits_merge)
        return 1;
    return function == accumulate_without_op ? 2 : samebits_op_row(packed->op)->output_count;
}

static bool run(Function *function, Packed *packed) {
    const SamebitsValue *values = draw_mistakes(packed);
    const SamebitsContext *context = draw_context();
    save_blocks();
    if (!ACCEPTS(function(packed->op, context, values, packed->count))) {
        REQUIRE(blocks_are_as_saved());
        return false;
    }
    const uint64_t written = hash_blocks();
    tally_accepted(function, packed);
    if (function == call_without_result) { /* the library may now remember the call */
        restore_blocks();
        REQUIRE(ACCEPTS(function(packed->op, context, values, packed->count)));
        REQUIRE(hash_blocks() == written);
    }
    restore_blocks();
    const DLTensor *levels = function == accumulate_without_op ? tensor_in(values[1]) : NULL;
    const bool had_odd_levels = levels && levels_may_differ(levels);
    REQUIRE(ACCEPTS(function(packed->op, NULL, values, packed->count)));
    REQUIRE(hash_blocks() == written || had_odd_levels ||
            (function == samebits_partial && words_may_differ(values[packed->count - 1].as.state)));
    const bool makes_state = values[packed->count - 1].type == SAMEBITS_VALUE_STATE;
    for (int32_t i = output_count(function, packed); i > 0; i--)
        save_elements(tensor_in(values[packed->count - i]));
    if (makes_state)
        save_bytes(values[packed->count - 1].as.state, sizeof(SamebitsState));
    REQUIRE(blocks_are_as_saved());
    return true;
}

/* Leaves `needs` a tensor of rank 0 if the query is refused. */
static void query(Query *function, Packed packed, SamebitsNeeds *needs) {
    const SamebitsValue *values = draw_mistakes(&packed);
    SamebitsNeeds *answer = allocate(sizeof *answer);
    *answer = (SamebitsNeeds){.size = sizeof *answer, .dtype = {kDLInt, 64, 1}};
    save_blocks();
    if (ACCEPTS(function(packed.op, values, packed.count, answer)))
        save_bytes(answer, sizeof *answer);
    REQUIRE(blocks_are_as_saved());
    *needs = *answer;
}

static void call_along(const SamebitsOp *op, const SamebitsNeeds *input,
                       const SamebitsValue *axis) {
    const SamebitsRow *row = samebits_op_row(op);
    Packed packed = draw_inputs(op, input);
    push_options(&packed, input, axis);
    const SamebitsValue chosen = draw_chosen_dtype();
    for (int32_t i = 0; i < row->output_count; i++)
        push(&packed, chosen);
    SamebitsNeeds needs;
    query(samebits_query, packed, &needs);
    packed.count -= row->output_count;
    for (int32_t i = 0; i < row->output_count; i++)
        push(&packed, draw_tensor_value(draw_tensor(&needs)));
    (void)run(call_without_result, &packed);
}

static void fold(const SamebitsOp *op, const SamebitsNeeds *input) {
    const SamebitsRow *row = samebits_op_row(op);
    Packed packed = {.op = op};
    int32_t operands =
        row->input_count *
        (has_slices(row) ? (int32_t)draw_below(8 / (size_t)row->input_count + 1) : 1);
    for (int32_t i = 0; i < operands; i++)
        push(&packed, draw_number());
    push_options(&packed, &(SamebitsNeeds){.rank = 1, .shape = {operands / row->input_count}},
                 NULL);
    for (int32_t i = 0; i < row->output_count; i++)
        push(&packed, draw_chosen_dtype());
    if (draw_rarely())
        operands = (int32_t)draw_integer();
    const SamebitsValue *values = draw_mistakes(&packed);
    SamebitsFolded *folded = allocate(sizeof *folded);
    folded->size = draw_rarely() ? draw_below(sizeof *folded) : sizeof *folded;
    save_blocks();
    if (ACCEPTS(samebits_fold(packed.op, input->dtype, values, operands, packed.count, folded)))
        save_bytes(folded, sizeof *folded);
    REQUIRE(blocks_are_as_saved());
}

static SamebitsState *make_partial(const SamebitsOp *op, const SamebitsNeeds *input,
                                   const SamebitsValue *axis, SamebitsNeeds *needs) {
    Packed packed = draw_inputs(op, input);
    push(&packed, draw_chosen_dtype());
    SamebitsValue offset = {0}, shape = {0};
    const uint8_t form = draw_byte();
    if (form & 1)
        offset = (SamebitsValue){.type = SAMEBITS_VALUE_INT, .as.integer = draw_integer()};
    if (form & 2) {
        int64_t whole[SAMEBITS_MAX_RANK];
        for (int32_t axis = 0; axis < input->rank; axis++)
            whole[axis] = (int64_t)((uint64_t)input->shape[axis] + (uint64_t)draw_integer());
        shape = draw_tensor_value(draw_list(whole, (size_t)input->rank));
    }
    push(&packed, offset);
    push(&packed, shape);
    push_options(&packed, input, axis);
    push(&packed, (SamebitsValue){0});
    query(samebits_partial_query, packed, needs);
    SamebitsState *state = draw_state(needs);
    packed.values[packed.count - 1] = state_value(state);
    (void)run(samebits_partial, &packed);
    if (draw_rarely())
        draw_damage(state);
    return state;
}

static void call_in_chunks_along(const SamebitsOp *op, const SamebitsNeeds *input,
                                 const SamebitsValue *axis) {
    SamebitsNeeds needs, other_needs;
    SamebitsState *state = make_partial(op, input, axis, &needs);
    for (size_t more = (draw_byte() + 1U) % MOST_CHUNKS; more; more--) {
        SamebitsState *other = make_partial(op, input, axis, &other_needs);
        const size_t place = draw_below(3);
        SamebitsState *out = place == 0 ? state : place == 1 ? other : draw_state(&needs);
        Packed packed = {op, {state_value(state), state_value(other), state_value(out)}, 3};
        state = run(samebits_merge, &packed) ? out : state;
    }
    Packed packed = {op, {state_value(state)}, 1};
    push_options(&packed, input, NULL);
    needs.dtype = state->output;
    needs.rank -= needs.rank > 0;
    for (int32_t i = 0; i < samebits_op_row(op)->output_count; i++)
        push(&packed, draw_tensor_value(draw_tensor(&needs)));
    (void)run(samebits_finish, &packed);
}

static void call_whole(const SamebitsOp *op, const SamebitsNeeds *input) {
    call_along(op, input, NULL);
}

static void call_in_chunks(const SamebitsOp *op, const SamebitsNeeds *input) {
    call_in_chunks_along(op, input, NULL);
}

static void call_with_slicing(const SamebitsOp *op, const SamebitsNeeds *input) {
    SamebitsSlicing *slicing = draw_slicing(input);
    const SamebitsValue axis = {.type = SAMEBITS_VALUE_SLICING, .as.slicing = slicing};
    const SamebitsValue plain_axis = {.type = SAMEBITS_VALUE_INT, .as.integer = slicing->axis};
    const bool has_states = draw_byte() & 1;
    SamebitsNeeds needs;
    if (has_states && (slicing->kind == SAMEBITS_RUNNING || draw_rarely()))
        slicing->start = make_partial(op, input, &plain_axis, &needs);
    (has_states && !slicing->start ? call_in_chunks_along : call_along)(op, input, &axis);
}

/* The levels start as drawn, as if other calls had come before. */
static void accumulate(const SamebitsOp *op, const SamebitsNeeds *input) {
    uint64_t count = 1;
    for (int32_t axis = 0; axis < input->rank; axis++)
        count *= (uint64_t)input->shape[axis];
    const uint8_t code = input->dtype.code;
    const bool is_integer = code == kDLInt || code == kDLUInt || code == kDLBool;
    const SamebitsNeeds tensors[] = {
        *input,
        {.dtype = {is_integer ? kDLInt : kDLFloat, 64, 1}, .rank = 2, .shape = {2, (int64_t)count}},
        {.dtype = {kDLInt, 32, 1}, .rank = 1, .shape = {(int64_t)((count + 63) / 32)}}};
    Packed packed = {.op = op};
    for (size_t i = 0; i < LENGTH(tensors); i++)
        push(&packed, draw_tensor_value(draw_tensor(&tensors[i])));
    (void)run(accumulate_without_op, &packed);
}

static void preload(const SamebitsOp *op) {
    const DLDevice device = {(DLDeviceType)(kDLCPU + (int8_t)draw_byte()), (int32_t)draw_integer()};
    if (ACCEPTS(samebits_preload(draw_rarely() ? NULL : op, device)))
        tally(PRELOAD);
}

static void (*const jobs[])(const SamebitsOp *, const SamebitsNeeds *) = {
    call_whole, fold, call_in_chunks, call_with_slicing};

/* These two have few paths, so they get few values of the byte that chooses the job. */
enum { FIRST_ACCUMULATE_JOB = 240, PRELOAD_JOB = 255 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    draw_from(bytes, size);
    const uint8_t job = draw_byte();
    const SamebitsOp *op = samebits_op_at((int32_t)draw_below(count_ops()));
    SamebitsNeeds input = {.dtype = draw_dtype()};
    draw_shape(&input);
    if (job == PRELOAD_JOB)
        preload(op);
    else
        (job >= FIRST_ACCUMULATE_JOB ? accumulate : jobs[job % LENGTH(jobs)])(op, &input);
    free_blocks();
    return 0;
}

/* Each is a valid call, with room to change every choice. */
void generate_seeds(void) {
    for (size_t i = 0; i < LENGTH(jobs) * count_ops() * count_dtypes(); i += 4) {
        const size_t rest = i / count_dtypes();
        const uint8_t seed[96] = {(uint8_t)(rest % LENGTH(jobs)), (uint8_t)(rest / LENGTH(jobs)),
                                  (uint8_t)(i % count_dtypes())};
        add_seed(seed, sizeof seed);
    }
    /* Some ops take so few types that those steps may pass over them all. */
    for (size_t op = 0; op < count_ops(); op++) {
        uint8_t dtype = 0;
        while (!samebits_op_has_kernel(samebits_op_at((int32_t)op), "scalar",
                                       samebits_dtype_at(dtype)->dlpack) &&
               dtype + 1U < count_dtypes())
            dtype++;
        const uint8_t seed[96] = {0, (uint8_t)op, dtype};
        add_seed(seed, sizeof seed);
    }
    /* After three bytes for a matrix, the kind of slicing. Those above are all grouped. */
    for (size_t op = 0; op < count_ops(); op++) {
        const uint8_t seed[96] = {
            LENGTH(jobs) - 1, (uint8_t)op,
            (uint8_t)(op % count_dtypes()), [6] = 1 + op % 2, [9] = op / 2 % 2};
        add_seed(seed, sizeof seed);
    }
    for (size_t dtype = 0; dtype < count_dtypes(); dtype++) {
        const uint8_t seeds[][96] = {
            {FIRST_ACCUMULATE_JOB, 0, (uint8_t)dtype},
            /* Windows with a min_count of 2. */
            {LENGTH(jobs) - 1, (uint8_t)dtype, (uint8_t)dtype, [6] = 32, [9] = 2},
            /* Running totals with a start. */
            {LENGTH(jobs) - 1, (uint8_t)dtype, (uint8_t)dtype, [6] = 1, [9] = 1}};
        for (size_t i = 0; i < LENGTH(seeds); i++)
            add_seed(seeds[i], sizeof seeds[i]);
    }
    add_seed((const uint8_t[16]){PRELOAD_JOB}, 16);
}
