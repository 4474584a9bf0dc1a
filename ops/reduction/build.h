/* One build of a fold, as host code sees it, and the choice among them. */
#ifndef SAMEBITS_OPS_REDUCTION_BUILD_H
#define SAMEBITS_OPS_REDUCTION_BUILD_H

#include "ops/reduction/slicing/tree.h"
#include "runtime/call.h"

/* The folds that serve an op: its Definition's body. A fold may be in several families. */
typedef enum Family {
    FAMILY_EXTREME = 1 << 0,
    FAMILY_INDEX = 1 << 1,
    FAMILY_SUM = 1 << 2,
    FAMILY_RANGE = 1 << 3,
    FAMILY_COUNT = 1 << 4,
    FAMILY_VARIANCE = 1 << 5,
    FAMILY_PRODUCT = 1 << 6,
    FAMILY_LOGSUMEXP = 1 << 7,
    FAMILY_DOT = 1 << 8,
    FAMILY_AVERAGE = 1 << 9,
    FAMILY_COVARIANCE = 1 << 10
} Family;

enum { MAX_FOLD_INPUTS = 2 };

#define FOLD(kind, file, bytes, pair, heavy, sliced, families) BUILD_##file##_##bytes##_##pair,
typedef enum BuildId {
#include "ops/reduction/folds.def"
    BUILD_COUNT
} BuildId;
#undef FOLD

/* For tables made from folds.def: the address for a sliced build, and else NULL. */
#define IF_SLICED(sliced, address) IF_SLICED_##sliced(address)
#define IF_SLICED_0(address) NULL
#define IF_SLICED_1(address) address

/* Elements for the exact path. */
typedef struct Run {
    const char *data[MAX_FOLD_INPUTS];
    int64_t strides[MAX_FOLD_INPUTS];
    const char *mask; /* or NULL */
    int64_t mask_stride;
    int64_t length;
    double hint; /* the head of the slice's undecided Enclosure */
} Run;

/* A fold's states on the CPU. Those of a fold that rounds need rounding upwards. */
typedef struct StateOps {
    /* Takes in a Total whose fields lie `gap` words apart; if `fresh`, in place of what the state
     * held. False if the Total's elements must still go to exact_add, with the state as words. */
    bool (*take)(int64_t *state, const int64_t *total, int64_t gap, bool fresh, const Rule *rule);
    /* NULL unless the fold rounds. The first makes the state of no elements. The second must follow
     * exact_add. */
    void (*clear)(int64_t *state, const Rule *rule);
    void (*tidy)(int64_t *state, const Rule *rule);
    /* NULL unless the fold has a hint. Makes the state ready for elements up to `largest`. */
    void (*raise_hint)(int64_t *state, double largest);
    void (*merge)(int64_t *into, const int64_t *from, const Rule *rule);
    /* `output` is where result number `which` will go, for ACCUMULATE. */
    uint64_t (*finish)(const int64_t *state, const char *output, int which, const Rule *rule);
    /* Whether `length` elements could have left these words, as far as the others rely on it. */
    bool (*is_sound)(const int64_t *state, int64_t length, const Rule *rule);
} StateOps;

/* What groups, running totals and windows need of a fold on one lane of the CPU. The fields of
 * `into` lie `gap` words apart. A fold that rounds needs rounding upwards. */
typedef struct SlicingOps {
    void (*merge_total)(int64_t *into, int64_t gap, const int64_t *total, const Rule *rule);
    void (*total_of_start)(int64_t *into, int64_t gap, const int64_t *state, const Rule *rule);
    /* As in slicing/settling.h. The tree has that line as its number `in_tree`. */
    void (*grow_state)(const Lines *lines, const Tree *tree, int64_t line, int64_t in_tree,
                       int level, int64_t number);
    void (*settle_results)(const Lines *lines, const Tree *tree, int64_t line, int64_t in_tree,
                           Places results);
} SlicingOps;

typedef struct Build {
    bool (*prepare)(Rule *rule);
    int input_count;
    int running_bytes, total_bytes; /* a Lanes and a Total, of one lane */
    int lane_bytes;                 /* FOLD_LANE_BYTES */
    bool rounds, reads_keys, is_pair, is_heavy;
    bool only_makes_states, heeds_min_count, has_sketches;
    bool has_moment_words; /* MOMENT_NUMBERS */
    int64_t max_steps;     /* for one lane */
    bool (*takes_handfuls)(const Rule *rule);
    /* The exact path on the CPU; NULL for a fold that does not round. */
    void (*exact_add)(int64_t *words, const Run *run, const Rule *rule);
    /* `output` is where the result will go, for ACCUMULATE. */
    uint64_t (*exact_finish)(int64_t *words, const char *output, double hint, const Rule *rule);
    /* If not NULL, it replaces exact_add, and takes a whole slice. */
    void (*exact_add_in_order)(int64_t *words, const Plan *plan, Offsets slice, const Rule *rule);
    StateOps states;
    SlicingOps slicing;
} Build;

/* All that a back end needs to run a reduction. */
typedef struct Reduction {
    BuildId id;
    const Build *build;
    Rule rule;
    Plan plan;
} Reduction;

/* Whether the op's folds accept that input, with each output type that its row allows. */
bool reduction_takes(const SamebitsOp *op, Dtype input);

/* Whether some call of the op may run that build. */
bool reduction_may_use(const SamebitsOp *op, BuildId id);

/* The same for a call that has a slicing. */
bool reduction_may_slice(const SamebitsOp *op, BuildId id);

/* Sets everything but the plan, so it serves a query too. */
void reduction_choose(const Call *call, Reduction *reduction);
void reduction_prepare(const Call *call, Reduction *reduction);

/* In place of the call's op, one that says whether fewer than `least` elements are numbers. */
void reduction_choose_shortage(const Call *call, int64_t least, Reduction *reduction);

/* Whether there is a second reduced axis, and any indices go on along it as along the first. */
static inline bool reduction_index_runs_on(const Plan *plan) {
    const Axis *axes = plan->axes;
    return plan->reduced_rank > 1 &&
           axes[1].stride.of[INDEX] == axes[0].extent * axes[0].stride.of[INDEX];
}

/* Handfuls in float32 are so much looser than Lanes that a slice which they leave undecided is
 * folded again without them, before it takes the exact path. */
static inline bool reduction_has_second_try(const Reduction *reduction) {
    return reduction->rule.input.bytes == 2 && !reduction->build->is_pair;
}

/* Totals of float64 squares and exponentials are rounded on all but contrived data, so they are no
 * help in making states. */
bool reduction_is_seldom_exact(const Reduction *reduction);

/* For the ops that have states. */
extern const StateLayout reduction_states;

/* To be called once the back end has settled which reduced axis comes first. */
void reduction_orient(Reduction *reduction);

#endif
