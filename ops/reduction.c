#include "ops/build.h"

#include "ops/table.h"
#include "runtime/outputs.h"

#include <string.h>

#define FOLD(family, file, bytes, pair) extern const Build build_##file##_##bytes##_##pair;
#include "ops/folds.def"
#undef FOLD

static const struct {
    Family family;
    const Build *build;
} builds[] = {
#define FOLD(family, file, bytes, pair) {FAMILY_##family, &build_##file##_##bytes##_##pair},
#include "ops/folds.def"
#undef FOLD
};

void rule_from_call(const Call *call, Rule *rule) {
    const Definition *definition = call->op->definition;
    const Options *options = &call->options;
    rule->input = *dtype_format(call->input_dtype);
    rule->output = *dtype_format(call->output_dtype);
    rule->flags = definition->flags | (options->last ? LAST : 0) |
                  (options->initial ? INITIAL : 0) | (options->accumulate ? ACCUMULATE : 0);
    if (call->stage != STAGE_WHOLE)
        rule->flags |= STATE | (call->stage == STAGE_PARTIAL ? PARTIAL : 0);
    rule->initial = options->initial_bits;
    memcpy(&rule->correction, &options->correction, sizeof rule->correction);
    rule->exact_words = 0;
}

/* Completes the rule for the first build that accepts it. BUILD_COUNT if none does. */
static int find_build(const Call *call, Rule *rule) {
    Family family = ((const Definition *)call->op->definition)->family;
    rule_from_call(call, rule);
    int id = 0;
    while (id < BUILD_COUNT && (builds[id].family != family || !builds[id].build->prepare(rule)))
        id++;
    return id;
}

bool reduction_takes(const SamebitsOp *op, Dtype input) {
    Call call = {.op = op, .input_dtype = input};
    Rule rule;
    for (; call.output_dtype < DTYPE_COUNT; call.output_dtype++)
        if (output_dtype_is_allowed(op->output_type, input, call.output_dtype) &&
            find_build(&call, &rule) == BUILD_COUNT)
            return false;
    return true;
}

bool reduction_may_use(const SamebitsOp *op, BuildId id) {
    Family family = ((const Definition *)op->definition)->family;
    for (BuildId own = 0; own < BUILD_COUNT; own++)
        if (builds[own].family == family && (own == id || builds[own].build->for_states == id))
            return true;
    return false;
}

void reduction_choose(const Call *call, Reduction *reduction) {
    Rule *rule = &reduction->rule;
    int id = find_build(call, rule);
    if (id == BUILD_COUNT) /* only what reduction_takes has a kernel */
        __builtin_unreachable();
    BuildId faster = builds[id].build->for_states;
    /* A GPU keeps the Total in the state's place until it becomes the state. */
    if (rule->flags & PARTIAL && faster != BUILD_COUNT &&
        builds[faster].build->total_bytes <= rule->state_words * (int)sizeof(int64_t) &&
        builds[faster].build->prepare(rule))
        id = (int)faster;
    reduction->id = id;
    reduction->build = builds[id].build;
}

void reduction_prepare(const Call *call, Reduction *reduction) {
    reduction_choose(call, reduction);
    const Build *build = reduction->build;
    plan_reduction(call, build->orient || build->exact_add_in_order, &reduction->plan);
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
    if (reduction->build->orient)
        reduction->build->orient(&reduction->rule, plan->axes[0].step.of[INDEX] < 0,
                                 plan->mask != NULL);
}
