/* The fold being compiled. A back end includes its lane vocabulary, then this file.
 *
 * The build compiles each line of ops/folds.def once for each back end, and defines FOLD_HEADER,
 * FOLD_LANE_BYTES and FOLD_PAIR from it. A fold's header provides:
 *
 *   FOLD_READS         READS_KEYS, READS_INTEGERS or READS_REALS: the form of its Element
 *   FOLD_MAX_STEPS     how many steps one Lanes may take
 *   FOLD_VARIANTS(X)   X(variant) for each value of rule->variant that deserves loops of its own
 *   fold_prepare       completes the rule; false if another build must serve it
 *
 *   Lanes              the running state. Every field has lanes as wide as a Key's
 *   lanes_start, lanes_step
 *   Total              the state of any number of elements. Every field is a Real or a Wide
 *   total_empty, total_of_lanes, total_merge (commutative and associative)
 *   total_finish       the output's bits, or for a fold that reads reals, an Enclosure of them
 *
 * A fold that reads reals also provides the exact path, for slices whose Enclosure leaves the
 * rounding open: exact_add and exact_finish, on one lane (ops/exact.h).
 *
 * It may also define, as 1:
 *
 *   FOLD_NEEDS_INDEX     Taken's indices must be real; it provides fold_orient
 *   FOLD_TAKES_TERMS     for `initial` and `accumulate`; it provides total_of_term, exact_add_term
 *   FOLD_ADAPTS          lanes_adapt must see an element before lanes_step does, if
 *                        lanes_must_adapt says so. It may see several ahead, in one branch
 *   FOLD_COSTLY          a step is so long that registers matter more than threads in flight
 *   FOLD_TWO_OUTPUTS     total_finish is called for each
 *   FOLD_NEEDS_HINT      the exact path reads the head of the undecided Enclosure. For states it
 *                        provides total_hint, the same, has_term and exact_realign
 *   FOLD_ADDS_RUNS       exact_add_run may take the first of many elements faster, on the CPU. It
 *                        returns how many it took
 *   FOLD_EXACT_IN_ORDER  exact_add must get a slice's elements in logical order; it has no states
 *   FOLD_EXACT_TOTALS    where total_is_exact, exact_add_total makes a state without the exact path
 *   FOLD_CHECKS_TOTALS   it does not round, and total_is_sound tells a state that was damaged
 *   FOLD_ONLY_STATES     it finishes nothing, and is another fold's FOLD_FOR_STATES: the build that
 *                        makes that one's states, if its fold_prepare accepts the prepared rule */
#ifndef SAMEBITS_OPS_FOLD_H
#define SAMEBITS_OPS_FOLD_H

#include "ops/rule.h"
#include "runtime/plan.h"

#define READS_KEYS 0
#define READS_INTEGERS 1
#define READS_REALS 2

/* What a step knows besides the element. */
typedef struct Step {
    const Rule *rule;
    int variant; /* rule->variant, as a constant where the loop is specialised */
    Count tag;   /* 0 or more, and higher at each step of one Lanes */
} Step;

/* What the back end knows of the steps that a Lanes took. */
typedef struct Taken {
    Wide count;
    Wide first_tag;               /* of the first step offered, masked or not */
    Wide first_index, index_step; /* an element's index is first_index + tag * index_step */
} Taken;

#include FOLD_HEADER

#define FOLD_ROUNDS (FOLD_READS == READS_REALS)
#ifndef FOLD_NEEDS_INDEX
#define FOLD_NEEDS_INDEX 0
#endif
#ifndef FOLD_TAKES_TERMS
#define FOLD_TAKES_TERMS 0
#endif
#ifndef FOLD_ADAPTS
#define FOLD_ADAPTS 0
#endif
#ifndef FOLD_COSTLY
#define FOLD_COSTLY 0
#endif
#ifndef FOLD_TWO_OUTPUTS
#define FOLD_TWO_OUTPUTS 0
#endif
#ifndef FOLD_NEEDS_HINT
#define FOLD_NEEDS_HINT 0
#endif
#ifndef FOLD_ADDS_RUNS
#define FOLD_ADDS_RUNS 0
#endif
#ifndef FOLD_EXACT_IN_ORDER
#define FOLD_EXACT_IN_ORDER 0
#endif
#ifndef FOLD_EXACT_TOTALS
#define FOLD_EXACT_TOTALS 0
#endif
#ifndef FOLD_ONLY_STATES
#define FOLD_ONLY_STATES 0
#endif

#if FOLD_ROUNDS
typedef Real Element;
typedef Enclosure Answer;
#else
typedef Key Element;
typedef Wide Answer;
#endif

INLINE Dtype variant_dtype(int variant) { return (Dtype)(variant & VARIANT_DTYPE); }

/* The size of an input element; a constant for a constant variant. */
INLINE int variant_bytes(int variant) {
    return FOLD_READS == READS_KEYS ? FOLD_LANE_BYTES : DTYPE_BYTES(variant_dtype(variant));
}

/* Takes `count` elements, a constant; the i-th has step.tag + i. */
INLINE void lanes_take(Lanes *lanes, const Element *elements, int count, Step step) {
#if FOLD_ADAPTS
    Mask must = lanes_must_adapt(lanes, elements[0], step);
    for (int i = 1; i < count; i++)
        must |= lanes_must_adapt(lanes, elements[i], step);
    if (__builtin_expect(any_lane(must), 0)) {
        SHORT_LOOP
        for (int i = 0; i < count; i++) {
            Element x = elements[0];
            for (int j = 1; j < count; j++) /* elements[i] would take them out of registers */
                x = real_select(wide_of(i) == j, elements[j], x);
            lanes_adapt(lanes, x, step);
        }
    }
#endif
    for (int i = 0; i < count; i++, step.tag += 1)
        lanes_step(lanes, elements[i], step);
}

#if !FOLD_ONLY_STATES
/* `old` has the bits that the output holds, if the rule accumulates. */
INLINE Answer answer_of(Total total, const Wide *old, int output, const Rule *rule) {
#if FOLD_TAKES_TERMS
    if (rule->flags & (INITIAL | ACCUMULATE))
        for (int flag = INITIAL; flag <= ACCUMULATE; flag *= 2)
            if (rule->flags & flag) {
                Wide term = flag == INITIAL ? wide_of((int64_t)rule->initial) : *old;
                total = total_merge(total, total_of_term(term, rule), rule);
            }
#endif
    return total_finish(total, output, rule);
}
#endif

#if defined(ONE_LANE) && FOLD_ROUNDS && !FOLD_ONLY_STATES
INLINE uint64_t exact_answer(int64_t *words, const char *output, Real hint, const Rule *rule) {
#if FOLD_TAKES_TERMS
    const Format *format = &rule->output;
    for (int flag = INITIAL; flag <= ACCUMULATE; flag *= 2)
        if (rule->flags & flag) {
            uint64_t term = flag == INITIAL ? rule->initial : load_bits(output, format->bytes);
            exact_add_term(words, number_from_bits(term, format), rule);
        }
#endif
    return exact_finish(words, hint, rule);
}

INLINE void exact_add_in_order(int64_t *words, const Plan *plan, Offsets slice, const Rule *rule) {
    for (int64_t index = 0; index < plan->slice_length; index++) {
        Offsets at = locate_index(plan, index);
        if (plan->mask && !plan->mask[slice.of[MASK] + at.of[MASK]])
            continue;
        uint64_t bits = load_bits(plan->input + slice.of[INPUT] + at.of[INPUT], rule->input.bytes);
        exact_add(words, number_from_bits(bits, &rule->input), 0, rule);
    }
}
#endif

#ifdef ONE_LANE
INLINE Element element_from_bits(uint64_t bits, int variant, const Rule *rule) {
#if FOLD_READS == READS_KEYS
    return (void)variant, (void)rule, key_element(bits);
#elif FOLD_READS == READS_INTEGERS
    return integer_element(bits, variant_dtype(variant));
#else
    return real_element(bits, variant_dtype(variant), &rule->input);
#endif
}
#endif

#endif
