/* Compiled once for each line of folds.def: that fold's Build, named FOLD_SYMBOL. */
#include "ops/build.h"

#include "ops/lane.h"

#include "ops/state.h"

#ifndef FOLD_FOR_STATES
#define FOLD_FOR_STATES BUILD_COUNT
#endif

static bool prepare(Rule *rule) {
    if (!FOLD_ROUNDS)
        rule->state_words = TOTAL_WORDS;
    return fold_prepare(rule);
}

#if FOLD_NEEDS_INDEX
static void orient(Rule *rule, bool descending, bool masked) {
    fold_orient(rule, descending, masked);
}
#endif

#if FOLD_EXACT_IN_ORDER
static void add_in_order(int64_t *words, const Plan *plan, Offsets slice, const Rule *rule) {
    exact_add_in_order(words, plan, slice, rule);
}
#elif FOLD_ROUNDS
INLINE void add_elements(int64_t *restrict words, Run run, Format format, const Rule *rule) {
    int64_t count = 0;
    for (int64_t i = 0; i < run.length; i++) {
        if (run.mask && !run.mask[i * run.mask_step])
            continue;
        uint64_t bits = load_bits(run.data + i * run.step, format.bytes);
        exact_add(words, number_from_bits(bits, &format), run.hint, rule);
        count++;
    }
    words[EXACT_COUNT] += count;
}

static void add_run(int64_t *words, Run run, const Rule *rule) {
#if FOLD_ADDS_RUNS
    for (int64_t taken;
         !run.mask && (taken = exact_add_run(words, run.data, run.step, run.length, rule));) {
        words[EXACT_COUNT] += taken;
        run.length -= taken;
        if (run.length == 0)
            return;
        run.data += taken * run.step;
    }
#endif
    Dtype commonest = FOLD_PAIR ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
    if (rule->input.dtype == commonest && !run.mask)
        add_elements(words, run, format_of(commonest), rule);
    else
        add_elements(words, run, rule->input, rule);
}
#endif

#if FOLD_ROUNDS && !FOLD_ONLY_STATES
static uint64_t finish(int64_t *words, const char *output, double hint, const Rule *rule) {
    return exact_answer(words, output, hint, rule);
}
#endif

#if !FOLD_ROUNDS
static bool take(int64_t *state, const int64_t *total, int64_t gap, bool fresh, const Rule *rule) {
    Total next = total_load(total, gap);
    total_store(state, 1, fresh ? next : total_merge(total_load(state, 1), next, rule));
    return true;
}

static uint64_t finish_state(const int64_t *state, const char *output, int which,
                             const Rule *rule) {
    Wide old = rule->flags & ACCUMULATE ? (Wide)load_bits(output, rule->output.bytes) : 0;
    return (uint64_t)answer_of(total_load(state, 1), &old, which, rule);
}

static bool is_sound(const int64_t *state, int64_t length, const Rule *rule) {
#ifdef FOLD_CHECKS_TOTALS
    return total_is_sound(total_load(state, 1), length, rule);
#else
    return true;
#endif
}
#elif !FOLD_EXACT_IN_ORDER
static bool take(int64_t *state, const int64_t *total, int64_t gap, bool fresh, const Rule *rule) {
    Total next = total_load(total, gap);
    state_expect(state, next, fresh, rule);
    if (!total_is_exact(next, rule))
        return false;
    exact_add_total(state, next, state_hint(state), rule);
    state_tidy(state, rule);
    return true;
}

static void add(int64_t *state, const int64_t *words, const Rule *rule) {
    state_add(state, words, rule);
}

#if !FOLD_ONLY_STATES
static uint64_t finish_state(const int64_t *state, const char *output, int which,
                             const Rule *rule) {
    int64_t words[MAX_EXACT_WORDS] = {0};
    state_unpack(words, state, rule);
    return finish(words, output, state_hint(state), rule);
}

/* Carried, and with nothing but the sign in the last two, which digits_for keeps spare. */
static bool are_tidy(const int64_t *digits, int count) {
    if (count == 0)
        return true;
    int64_t sign = digits[count - 1], stray = digits[count - 2] ^ (sign & DIGIT_MASK);
    for (int i = 0; i < count - 2; i++)
        stray |= digits[i] & ~DIGIT_MASK;
    return (sign == 0 || sign == -1) && stray == 0;
}

#if FOLD_NEEDS_HINT
/* The hint is the only counter. Without a term of its own, it is the only word. */
static bool counters_are_sound(const int64_t *state, int64_t length, const Rule *rule) {
    Real hint = state_hint(state);
    int64_t stray = state[EXACT_COUNT];
    int end = has_term(hint) ? EXACT_DIGITS : rule->state_words;
    for (int word = EXACT_HINT + 1; word < end; word++)
        stray |= state[word];
    return stray == 0 && (!is_nan(hint) || state[EXACT_HINT] == NAN_BITS);
}
#else
static bool counters_are_sound(const int64_t *state, int64_t length, const Rule *rule) {
    return (uint64_t)state[EXACT_COUNT] <= (uint64_t)length && state[EXACT_NANS] == 0 &&
           (uint64_t)(state[EXACT_PLUS_INFINITIES] | state[EXACT_MINUS_INFINITIES]) <= 1;
}
#endif

static bool is_sound(const int64_t *state, int64_t length, const Rule *rule) {
    return counters_are_sound(state, length, rule) &&
           are_tidy(state + EXACT_DIGITS, rule->second_number - EXACT_DIGITS) &&
           are_tidy(state + rule->second_number, rule->state_words - rule->second_number);
}
#endif
#endif

#if !FOLD_EXACT_IN_ORDER
static void merge(int64_t *into, const int64_t *from, const Rule *rule) {
    state_merge(into, from, rule);
}
#endif

const Build FOLD_SYMBOL = {
    .prepare = prepare,
    .running_bytes = sizeof(Lanes),
    .total_bytes = sizeof(Total),
    .lane_bytes = FOLD_LANE_BYTES,
    .rounds = FOLD_ROUNDS,
    .costly = FOLD_COSTLY,
    .for_states = FOLD_FOR_STATES,
    .max_steps = FOLD_MAX_STEPS,
#if FOLD_NEEDS_INDEX
    .orient = orient,
#endif
#if FOLD_EXACT_IN_ORDER
    .exact_add_in_order = add_in_order,
#elif FOLD_ROUNDS
    .exact_add = add_run,
    .states.add = add,
#endif
#if FOLD_ROUNDS && !FOLD_ONLY_STATES
    .exact_finish = finish,
#endif
#if !FOLD_EXACT_IN_ORDER
    .states.take = take,
    .states.merge = merge,
#if !FOLD_ONLY_STATES
    .states.finish = finish_state,
    .states.is_sound = is_sound,
#endif
#endif
};
