#include "ops/reduction/build.h"

#include "ops/math/exact.h"
#include "ops/table.h"
#include "runtime/arguments/outputs.h"

#define FOLD(kind, file, bytes, pair, heavy, sliced, families)                                     \
    extern const Build build_##file##_##bytes##_##pair;
#include "ops/reduction/folds.def"
#undef FOLD

static const struct {
    int families;
    const Build *build;
} builds[] = {
#define FOLD(kind, file, bytes, pair, heavy, sliced, families)                                     \
    {families, &build_##file##_##bytes##_##pair},
#include "ops/reduction/folds.def"
#undef FOLD
};

static bool serves(int id, const SamebitsOp *op) {
    return builds[id].families & definition_of(op)->body;
}

/* Completes the rule for the first build that accepts it. BUILD_COUNT if none does. */
static int find_build(int family, Rule *rule) {
    int id = 0;
    while (id < BUILD_COUNT &&
           (!(builds[id].families & family) || builds[id].build->only_makes_states ||
            !builds[id].build->prepare(rule)))
        id++;
    return id;
}

/* A faster build for the states of a prepared rule, or `otherwise`. A GPU keeps the Total in the
 * state's place until it becomes the state, so it must fit there. */
static int find_state_maker(const SamebitsOp *op, Rule *rule, int otherwise) {
    for (int id = 0; id < BUILD_COUNT; id++) {
        const Build *build = builds[id].build;
        if (serves(id, op) && build->only_makes_states &&
            build->total_bytes <= rule->state_words * (int)sizeof(int64_t) && build->prepare(rule))
            return id;
    }
    return otherwise;
}

bool reduction_takes(const SamebitsOp *op, Dtype input) {
    Call call = {.op = op, .input_dtype = input};
    for (; call.output_dtype < DTYPE_COUNT; call.output_dtype++) {
        Rule rule;
        rule_from_call(&call, &rule);
        if (op->row->input_count == 2)
            rule.second_input = rule.input;
        if (output_dtype_is_allowed(op->output_type, input, call.output_dtype) &&
            find_build(definition_of(op)->body, &rule) == BUILD_COUNT)
            return false;
    }
    return true;
}

bool reduction_may_use(const SamebitsOp *op, BuildId id) { return serves((int)id, op); }

bool reduction_may_slice(const SamebitsOp *op, BuildId id) {
    return builds[id].build->slicing.merge_total &&
           builds[id].families & (definition_of(op)->body | FAMILY_COUNT);
}

static int64_t span_in_elements(const Tensor *tensor) {
    return (tensor->end - tensor->lowest) / dtype_format(tensor->dtype)->bytes;
}

/* The loops follow the layout of their first input, so that is the one with more elements in
 * memory, or else the narrower. A fold that tells its inputs apart must heed rule->is_swapped. */
static int leading_input(const Call *call) {
    const Tensor *a = &call->inputs[0], *b = &call->inputs[1];
    int64_t excess = span_in_elements(b) - span_in_elements(a);
    return excess ? excess > 0 : dtype_format(b->dtype)->bytes < dtype_format(a->dtype)->bytes;
}

/* Once the elements have become a state, only their common type is known. */
static void take_two_inputs(const Call *call, Rule *rule) {
    rule->second_input = rule->input;
    if (call->stage != STAGE_WHOLE && call->stage != STAGE_PARTIAL)
        return;
    int first = leading_input(call);
    rule->is_swapped = first == 1;
    rule->input = *dtype_format(call->inputs[first].dtype);
    rule->second_input = *dtype_format(call->inputs[1 - first].dtype);
}

void reduction_choose(const Call *call, Reduction *reduction) {
    Rule *rule = &reduction->rule;
    rule_from_call(call, rule);
    if (call->op->row->input_count == 2)
        take_two_inputs(call, rule);
    int id = find_build(definition_of(call->op)->body, rule);
    if (id == BUILD_COUNT) /* only what reduction_takes has a kernel */
        __builtin_unreachable();
    if (rule->flags & PARTIAL && !call->options.has_slicing)
        id = find_state_maker(call->op, rule, id);
    reduction->id = id;
    reduction->build = builds[id].build;
}

void reduction_choose_shortage(const Call *call, int64_t least, Reduction *reduction) {
    Rule *rule = &reduction->rule;
    rule_from_call(call, rule);
    rule->flags = NANS | ALL;
    reduction->id = find_build(FAMILY_COUNT, rule);
    if (reduction->id == BUILD_COUNT) /* there is one for each size of element */
        __builtin_unreachable();
    reduction->build = builds[reduction->id].build;
    rule->counted.too_many = least;
}

void reduction_prepare(const Call *call, Reduction *reduction) {
    reduction_choose(call, reduction);
    PlanRequest request = {.operands = {[INPUT] = call->inputs, [OUTPUT] = call->outputs},
                           .results = 1 << OUTPUT | 1 << SECOND_OUTPUT,
                           .index_place = reduction->rule.needs_index ? INDEX : 0};
    if (call->input_count == 2) {
        request.operands[INPUT] = &call->inputs[leading_input(call)];
        request.operands[SECOND_INPUT] = &call->inputs[1 - leading_input(call)];
    }
    if (call->options.has_mask && call->slice_length > 0)
        request.operands[MASK] = &call->mask;
    if (call->op->row->output_count == 2)
        request.operands[SECOND_OUTPUT] = &call->outputs[1];
    plan_make(call, &request, &reduction->plan);
    /* Sliding windows have axes with the same stride. The longest makes the longest loops. */
    Axis *axes = reduction->plan.axes;
    int alike = 1;
    while (alike < reduction->plan.reduced_rank &&
           axes[alike].stride.of[INPUT] == axes[0].stride.of[INPUT])
        alike++;
    plan_put_longest_first(axes, alike);
}

bool reduction_is_seldom_exact(const Reduction *reduction) {
    const Rule *rule = &reduction->rule;
    return rule->input.dtype == DTYPE_FLOAT64 &&
           (rule->flags & SQUARE || rule->second_number > EXACT_DIGITS);
}

static int state_words(const Call *call) {
    Reduction reduction;
    reduction_choose(call, &reduction);
    return reduction.rule.state_words;
}

static bool states_are_sound(const Call *call, const int64_t *states, int64_t count,
                             int64_t length) {
    Reduction reduction;
    reduction_choose(call, &reduction);
    const Rule *rule = &reduction.rule;
    for (int64_t i = 0; i < count; i++)
        if (!reduction.build->states.is_sound(states + i * rule->state_words, length, rule))
            return false;
    return true;
}

const StateLayout reduction_states = {state_words, states_are_sound};

void reduction_orient(Reduction *reduction) {
    const Plan *plan = &reduction->plan;
    Rule *rule = &reduction->rule;
    int flags =
        (plan->axes[0].stride.of[INDEX] < 0 ? DESCENDING : 0) | (plan->data[MASK] ? MASKED : 0);
    if (rule->needs_index && flags) {
        rule->flags |= flags;
        reduction->build->prepare(rule);
    }
}
