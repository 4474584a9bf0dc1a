/* Compiled once for each fold and instruction set: its CpuFold, named FOLD_SYMBOL. */
#include "backends/cpu/lanes.h"

#include "backends/cpu/prefetch.h"
#include "backends/cpu/reduction/loops.h"
#include "backends/cpu/tuning.h"
#include "ops/reduction/fold.h"

#if CPU_VECTORS && defined(HANDFUL_HEADER)
#define HAS_HANDFULS
#endif

enum {
    PARTS = CPU_VECTORS ? 8 / FOLD_LANE_BYTES : 1, /* the Totals that one Lanes becomes */
    FIELDS = sizeof(Lanes) / sizeof(Key),
    IS_ALONE = !CPU_VECTORS || FIELDS > 10, /* so many fields hide each other's latency */
    /* Independent Lanes in flight, each reading a stream of its own: enough to hide latency, few
     * enough to stay in registers. */
    CHAINS = IS_ALONE                              ? 1
             : FIELDS <= (WIDE_LANES == 4 ? 3 : 5) ? 4
                                                   : 2,
    GROUP = IS_ALONE                     ? 1
            : FOLD_ROUNDS && FIELDS <= 3 ? 4
                                         : 2, /* the same, across columns */
#ifdef HAS_HANDFULS
    COLUMN_UNIT = FOLD_PAIR ? HANDFUL_CHAINS : 2 * HANDFUL_CHAINS, /* in Lanes */
#else
    COLUMN_UNIT = GROUP,
#endif
    /* The variant that gets loops of its own even where the others do not. */
    COMMONEST = !FOLD_ROUNDS ? FOLD_FLAG
                : FOLD_PAIR  ? DTYPE_FLOAT64
                             : DTYPE_FLOAT32,
    IS_LEAN = FOLD_ROUNDS && !FOLD_IS_HEAVY, /* Lanes become a Total in a few steps */
};

#include "backends/cpu/reduction/stepping.h"

#include "backends/cpu/reduction/along_rows.h"
#include "backends/cpu/reduction/down_columns.h"

static void clear(void *totals, int64_t lanes) {
    for (int64_t i = 0; i * WIDE_LANES < lanes; i++)
        ((Total *)totals)[i] = total_empty();
}

static void merge(const Rule *rule, void *into, const void *from, int64_t lanes) {
    for (int64_t i = 0; i * WIDE_LANES < lanes; i++)
        ((Total *)into)[i] = total_merge(((Total *)into)[i], ((const Total *)from)[i], rule);
}

#if FOLD_CLASS != CLASS_STATE_MAKER
static void finish(const Rule *restrict rule, const void *restrict totals, int64_t lanes,
                   const int64_t *old, int output, void *results) {
    for (int64_t i = 0; i * WIDE_LANES < lanes; i++)
        ((Answer *)results)[i] =
            answer_of(((const Total *)totals)[i], (const Wide *)old + i, output, rule);
}
#endif

#ifdef HAS_EARLY_ANSWER
static bool is_final(const Rule *rule, const void *total) {
    return rule_may_answer_early(rule) && any_lane(total_is_final(*(const Total *)total, rule));
}
#endif

#if FOLD_IS_SLICED
#include "backends/cpu/slicing/scan.h"
#endif
#ifdef HAS_SKETCH
#include "backends/cpu/slicing/sketching.h"
#endif

#if CPU_VECTORS && FOLD_INPUTS == 1 && FOLD_CLASS != CLASS_STATE_MAKER
#define HAS_BRIEF_LOOPS
#include "backends/cpu/reduction/brief_loops.h"
#endif

#if CPU_VECTORS && defined(HAS_BINNED_TERMS)
_Static_assert((int)BINNED_TERMS <= MOST_BINNED_TERMS, "the caller has room for them");

static int bin_terms(const double *restrict reals, int64_t count, double largest,
                     double *restrict terms, BinnedPlace *places) {
    if (!(largest > -LARGE / 2 && largest < LARGE / 2))
        return 0;
    Bins bins = bins_beside(real_of(largest));
    Wide lower = wide_of(0);
    for (int64_t i = 0; i < count; i += WIDE_LANES) {
        BinnedTerms next = binned_terms(*(const Real *)(reals + i), bins);
        UNROLLED_LOOP
        for (int term = 0; term < BINNED_TERMS; term++)
            *(Real *)(terms + term * count + i) = next.of[term];
        lower |= bits_of(next.of[BINNED_PARTS]);
    }
    for (int term = 0; term < BINNED_TERMS; term++)
        places[term] = (BinnedPlace){binned_word(term), binned_lowest(term)};
    return any_lane(lower != 0) ? BINNED_TERMS : BINNED_PARTS;
}
#endif

const CpuFold FOLD_SYMBOL = {
    .key_lanes = KEY_LANES,
    .group_lanes = COLUMN_UNIT * KEY_LANES,
    .column_bytes = (sizeof(Lanes) + sizeof(Count)) / KEY_LANES,
    .along = along,
    .collapse = collapse,
    .down = down,
    .clear = clear,
    .merge = merge,
#if FOLD_CLASS != CLASS_STATE_MAKER
    .finish = finish,
#endif
#ifdef HAS_EARLY_ANSWER
    .is_final = is_final,
#endif
#ifdef HAS_BRIEF_LOOPS
    .fold_briefly = fold_briefly,
    .round_briefly = round_briefly,
#endif
#if CPU_VECTORS && defined(HAS_BINNED_TERMS)
    .bin_terms = bin_terms,
#endif
#if FOLD_IS_SLICED
    .scan = scan_lanes,
#endif
#ifdef HAS_SKETCH
    .sketch = sketch_lanes,
    .round_ratios = round_ratios,
#endif
};
