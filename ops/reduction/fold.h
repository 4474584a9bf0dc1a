/* The fold being compiled. A back end includes its lane vocabulary, then this file.
 *
 * The build compiles each line of folds.def once for each back end, and defines FOLD_HEADER,
 * FOLD_INPUTS, FOLD_LANE_BYTES, FOLD_PAIR, FOLD_IS_HEAVY and FOLD_IS_SLICED from it. Every fold's
 * header provides:
 *
 *   FOLD_READS         READS_KEYS, READS_INTEGERS or READS_REALS: the form of its elements
 *   FOLD_MAX_STEPS     how many steps one Lanes may take
 *   FOLD_VARIANTS(X)   X(variant) for each value of rule->variant that deserves loops of its own
 *   fold_prepare       completes the rule; false if another build must serve it
 *
 *   Lanes              the running state. Every field has lanes as wide as a Key's
 *   lanes_start, lanes_step (which takes an element of each input)
 *   Total              the state of any number of elements. Every field is a Real or a Wide
 *   total_empty, total_of_lanes, total_merge (commutative and associative)
 *
 * One that is sliced and rounds also provides, on one lane, total_of_state: a Total that encloses
 * an exact state. If it defines HAS_TOTAL_WITH_REAL, total_with_real takes one element into a Total
 * faster than Lanes would. If it defines HEEDS_MIN_COUNT, it takes the flag COUNTED for float
 * inputs. It may also have a cheaper first try: ops/math/sketch.h.
 *
 * One may also take several elements at a time in a cheaper way: ops/reduction/handfuls/handful.h.
 * If it defines MOMENT_NUMBERS, its exact_add only adds the elements, their magnitudes or their
 * squares, as its flags say, so a back end may add many at once. If it defines HAS_LANES_ANSWER,
 * lanes_answer gives the output of a whole slice without a term, in the width of a Key. If it
 * defines IGNORES_ZEROS, a step with 0 leaves its Lanes as they were.
 *
 * One whose answer may be known before the end of a slice defines HAS_EARLY_ANSWER, and provides:
 *
 *   rule_may_answer_early
 *   total_is_final     for such a rule: the lanes whose answer no later step can change
 *
 * Its last line includes its class, a header in classes/ that lists what else it must provide. A
 * class calls all that its folds need, and itself defines whatever they must not have. So a fold
 * that mixes two classes does not compile. The back ends see only what every class defines:
 *
 *   FOLD_CLASS, and the constants FOLD_OUTPUTS, TAKES_TERMS and HAS_HINT
 *   lanes_take         takes several Elements
 *   answer_of          from a Total to the output's bits, or for a fold that rounds an Enclosure */
#ifndef SAMEBITS_OPS_REDUCTION_FOLD_H
#define SAMEBITS_OPS_REDUCTION_FOLD_H

#include "ops/reduction/operands.h"
#include "ops/rule.h"

#define READS_KEYS 0
#define READS_INTEGERS 1
#define READS_REALS 2

#define CLASS_EXACT 1
#define CLASS_COUNTING 2
#define CLASS_ROUNDED 3
#define CLASS_ADAPTIVE 4
#define CLASS_ORDERED 5
#define CLASS_STATE_MAKER 6
#define CLASS_QUOTIENT 7

/* What a step knows besides the element. */
typedef struct Step {
    const Rule *rule;
    int variant; /* rule->variant, as a constant where the loop is specialised */
    Count tag;   /* 0 or more, and higher at each step of one Lanes */
} Step;

/* What the back end knows of the steps that a Lanes took. */
typedef struct Taken {
    Wide count;
    Wide first_tag; /* of the first step offered, masked or not */
    /* If the rule needs it: an element's index is first_index + tag * index_stride. */
    Wide first_index, index_stride;
} Taken;

#include FOLD_HEADER

#ifndef FOLD_CLASS
#error "a fold must end by including its class, from ops/reduction/classes/"
#endif

#endif
