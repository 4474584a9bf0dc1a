/* Compiled once for each line of folds.def: that fold's Build, named FOLD_SYMBOL. */
#include "ops/reduction/build.h"

#include "ops/math/lane.h"

#include "ops/reduction/fold.h"

static bool prepare(Rule *rule) {
    if (!FOLD_ROUNDS)
        rule->state_words = TOTAL_WORDS;
    return fold_prepare(rule);
}

static bool takes_handfuls(const Rule *rule) {
#ifdef HANDFUL_HEADER
    return VARIANT_TAKES_HANDFULS(rule->variant) &&
           !(rule->flags & (STATE | INITIAL | ACCUMULATE)) &&
           (!IS_HALF(rule->variant) || rule->output.bytes == 2);
#else
    return false;
#endif
}

/* ---- The exact path ---- */

#if FOLD_CLASS == CLASS_ORDERED
static void add_in_order(int64_t *words, const Plan *plan, Offsets slice, const Rule *rule) {
    exact_add_in_order(words, plan, slice, rule);
}
#elif FOLD_ROUNDS
INLINE void add_elements(int64_t *restrict words, Run run, Format first, Format second,
                         const Rule *rule) {
    int64_t count = 0;
    for (int64_t i = 0; i < run.length; i++) {
        if (run.mask && !run.mask[i * run.mask_stride])
            continue;
        Number numbers[FOLD_INPUTS];
        for (int input = 0; input < FOLD_INPUTS; input++) {
            const Format *format = input ? &second : &first;
            numbers[input] = number_from_bits(
                load_bits(run.data[input] + i * run.strides[input], format->bytes), format);
        }
        exact_add(words, EACH_INPUT(numbers), run.hint, rule);
        count++;
    }
    words[EXACT_COUNT] += count;
}

static void add_run(int64_t *words, const Run *whole, const Rule *rule) {
    Run run = *whole;
#if FOLD_CLASS == CLASS_ROUNDED && FOLD_INPUTS == 1
    for (int64_t taken; !run.mask && (taken = exact_add_run(words, run.data[0], run.strides[0],
                                                            run.length, rule));) {
        words[EXACT_COUNT] += taken;
        run.length -= taken;
        if (run.length == 0)
            return;
        run.data[0] += taken * run.strides[0];
    }
#endif
    Dtype commonest = FOLD_PAIR ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
    const Format *last = input_format(rule, FOLD_INPUTS - 1);
    if (rule->input.dtype == commonest && last->dtype == commonest && !run.mask)
        add_elements(words, run, format_of(commonest), format_of(commonest), rule);
    else
        add_elements(words, run, rule->input, *last, rule);
}
#endif

#if FOLD_ROUNDS && FOLD_CLASS != CLASS_STATE_MAKER
static uint64_t finish(int64_t *words, const char *output, double hint, const Rule *rule) {
    return exact_answer(words, output, hint, rule);
}
#endif

/* ---- States ---- */

#if FOLD_CLASS != CLASS_ORDERED
#include "ops/reduction/states/taking.h"

static bool take(int64_t *state, const int64_t *total, int64_t gap, bool fresh, const Rule *rule) {
    return state_take(state, total_load(total, gap), fresh, rule);
}
#endif

#if !FOLD_ROUNDS
static uint64_t finish_state(const int64_t *state, const char *output, int which,
                             const Rule *rule) {
    Wide old = rule->flags & ACCUMULATE ? (Wide)load_bits(output, rule->output.bytes) : 0;
    return (uint64_t)answer_of(total_load(state, 1), &old, which, rule);
}

static bool is_sound(const int64_t *state, int64_t length, const Rule *rule) {
    return total_is_sound(total_load(state, 1), length, rule);
}
#elif FOLD_CLASS != CLASS_ORDERED
static void clear(int64_t *state, const Rule *rule) {
    state_expect(state, total_empty(), true, rule);
}

static void tidy(int64_t *state, const Rule *rule) { state_tidy(state, rule); }

#ifdef HAS_BINNED_TERMS
static void raise_hint(int64_t *state, double largest) { state_raise_hint(state, largest); }
#define RAISE_HINT raise_hint
#else
#define RAISE_HINT NULL
#endif

#if FOLD_CLASS != CLASS_STATE_MAKER
static uint64_t finish_state(const int64_t *state, const char *output, int which,
                             const Rule *rule) {
    int64_t words[MAX_EXACT_WORDS]; /* most rules need far fewer, so only theirs are cleared */
    memset(words, 0, (size_t)rule->exact_words * sizeof *words);
    state_unpack(words, state, rule);
    return finish(words, output, state_hint(state), rule);
}

/* Carried, and with nothing but the sign in the last two, which digits_for keeps spare. */
static bool are_tidy(const int64_t *digits, int count) {
    int64_t sign = digits[count - 1], stray = digits[count - 2] ^ (sign & DIGIT_MASK);
    for (int i = 0; i < count - 2; i++)
        stray |= digits[i] & ~DIGIT_MASK;
    return (sign == 0 || sign == -1) && stray == 0;
}

static bool is_sound(const int64_t *state, int64_t length, const Rule *rule) {
    for (int start = EXACT_DIGITS; start < rule->state_words; start += number_length(start, rule))
        if (!are_tidy(state + start, number_length(start, rule)))
            return false;
    return counters_are_sound(state, length, rule);
}
#endif
#endif

#if FOLD_CLASS != CLASS_ORDERED
static void merge(int64_t *into, const int64_t *from, const Rule *rule) {
    state_merge(into, from, rule);
}
#endif

/* ---- Groups, running totals and windows ---- */

#if FOLD_IS_SLICED
#include "ops/reduction/slicing/elements.h"

static void merge_total(int64_t *into, int64_t gap, const int64_t *total, const Rule *rule) {
    total_store(into, gap, total_merge(total_load(into, gap), total_load(total, 1), rule));
}

static void start_total(int64_t *into, int64_t gap, const int64_t *state, const Rule *rule) {
    total_store(into, gap, total_of_start(state, rule));
}
#endif

#if FOLD_IS_SLICED && FOLD_ROUNDS
#include "ops/reduction/slicing/settling.h"

static void grow(const Lines *lines, const Tree *tree, int64_t line, int64_t in_tree, int level,
                 int64_t number) {
    int64_t state[MAX_STATE_WORDS] = {0};
    grow_state(&(Walker){lines, &lines->rule, tree, locate_line(lines, line), in_tree, state, NULL},
               level, number);
}

static void settle(const Lines *lines, const Tree *tree, int64_t line, int64_t in_tree,
                   Places results) {
    int64_t state[MAX_STATE_WORDS] = {0}, spare[MAX_EXACT_WORDS] = {0};
    Rule rule = lines->rule;
    Walker walker = {lines, &rule, tree, locate_line(lines, line), in_tree, state, spare};
    Dtype commonest = FOLD_PAIR ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
    if (rule.input.dtype == commonest && rule.output.dtype == commonest) {
        rule.input = rule.output = format_of(commonest); /* as constants */
        settle_results(&walker, results);
    } else {
        settle_results(&walker, results);
    }
}
#endif

const Build FOLD_SYMBOL = {
    .prepare = prepare,
    .input_count = FOLD_INPUTS,
    .running_bytes = sizeof(Lanes),
    .total_bytes = sizeof(Total),
    .lane_bytes = FOLD_LANE_BYTES,
    .rounds = FOLD_ROUNDS,
    .reads_keys = FOLD_READS == READS_KEYS,
    .is_pair = FOLD_PAIR,
    .is_heavy = FOLD_IS_HEAVY,
    .only_makes_states = FOLD_CLASS == CLASS_STATE_MAKER,
#ifdef HEEDS_MIN_COUNT
    .heeds_min_count = true,
#endif
#ifdef HAS_SKETCH
    .has_sketches = true,
#endif
#ifdef MOMENT_NUMBERS
    .has_moment_words = true,
#endif
    .max_steps = FOLD_MAX_STEPS,
    .takes_handfuls = takes_handfuls,
#if FOLD_CLASS == CLASS_ORDERED
    .exact_add_in_order = add_in_order,
    .exact_finish = finish,
#elif FOLD_CLASS == CLASS_STATE_MAKER
    .exact_add = add_run,
    .states = {take, clear, tidy, RAISE_HINT, merge, NULL, NULL},
#elif FOLD_ROUNDS
    .exact_add = add_run,
    .exact_finish = finish,
    .states = {take, clear, tidy, RAISE_HINT, merge, finish_state, is_sound},
#else
    .states = {take, NULL, NULL, NULL, merge, finish_state, is_sound},
#endif
#if FOLD_IS_SLICED && FOLD_ROUNDS
    .slicing = {merge_total, start_total, grow, settle},
#elif FOLD_IS_SLICED
    .slicing = {merge_total, start_total, NULL, NULL},
#endif
};
