/* The TallyLoops. Part of loops.c.
 *
 * As in a fold, all arithmetic rounds upwards, and a lower bound is kept beside the upper one. That
 * needs nothing known of the lines, and the two coincide where nothing was rounded. */
#ifndef SAMEBITS_BACKENDS_CPU_PRODUCT_TALLY_LOOPS_H
#define SAMEBITS_BACKENDS_CPU_PRODUCT_TALLY_LOOPS_H

#include "backends/cpu/prefetch.h"
#include "backends/cpu/product/estimate.h"
#include "backends/cpu/tuning.h"

/* Without pairs, only the Enclosure's two tails are stored, and the rest is 0. */
typedef struct Tally {
    Enclosure sum;
    Real witness;
} Tally;

#define TALLY_VECTORS(in_pairs) ((in_pairs) ? 4 : 2)

INLINE Tally tally_load(const double *tallies, int64_t index, bool in_pairs) {
    const Real *at = (const Real *)tallies + index * TALLY_VECTORS(in_pairs);
    return (Tally){{in_pairs ? at[2] : real_of(0), at[0], at[1]}, in_pairs ? at[3] : real_of(0)};
}

INLINE void tally_store(double *tallies, int64_t index, Tally tally, bool in_pairs) {
    Real *at = (Real *)tallies + index * TALLY_VECTORS(in_pairs);
    at[0] = tally.sum.above;
    at[1] = tally.sum.below;
    if (in_pairs) {
        at[2] = tally.sum.head;
        at[3] = tally.witness;
    }
}

INLINE Tally tally_add(Tally tally, Real a, Real b, bool in_pairs) {
    if (in_pairs)
        return (Tally){enclosure_add(tally.sum, product_of(a, b)),
                       witness_add(tally.witness, product_towards_zero(a, b))};
    tally.sum.above = add_exact_product(tally.sum.above, a, b);
    tally.sum.below = subtract_exact_product(tally.sum.below, a, b);
    return tally;
}

/* ---- Along the lines ---- */

INLINE void along_some(double *tallies, const Real *line, const Runs *runs, int64_t first,
                       int count, Dtype dtype, bool in_pairs) {
    const char *data = runs->data + first * runs->stride;
    const int64_t stride = runs->stride, step = loaded_bytes(dtype, NULL);
    Tally some[STREAMED_LINES];
    UNROLLED_LOOP
    for (int i = 0; i < count; i++)
        some[i] = tally_load(tallies, first + i, in_pairs);
    for (int64_t done = 0, vectors = runs->vectors; done < vectors; done++) {
        UNROLLED_LOOP
        for (int i = 0; i < count; i++) {
            const char *at = data + i * stride + done * step;
            prefetch_for_later(at, count * stride);
            some[i] = tally_add(some[i], line[done], load_elements(at, dtype, NULL), in_pairs);
        }
    }
    UNROLLED_LOOP
    for (int i = 0; i < count; i++)
        tally_store(tallies, first + i, some[i], in_pairs);
}

INLINE void along_as(double *tallies, const double *line, const Runs *runs, Dtype dtype,
                     bool in_pairs) {
    int64_t first = 0;
    for (; !in_pairs && first + STREAMED_LINES <= runs->count; first += STREAMED_LINES)
        along_some(tallies, (const Real *)line, runs, first, STREAMED_LINES, dtype, in_pairs);
    for (; first < runs->count; first++)
        along_some(tallies, (const Real *)line, runs, first, 1, dtype, in_pairs);
}

#if CPU_VECTORS
/* Every second lane of a, and then of b. */
INLINE Real half_of(Real a, Real b, bool odd) {
    return real_with_bits(odd ? odd_lanes(bits_of(a), bits_of(b))
                              : even_lanes(bits_of(a), bits_of(b)));
}

INLINE Tally half_of_tallies(Tally a, Tally b, bool odd) {
    return (Tally){{half_of(a.sum.head, b.sum.head, odd), half_of(a.sum.above, b.sum.above, odd),
                    half_of(a.sum.below, b.sum.below, odd)},
                   half_of(a.witness, b.witness, odd)};
}

INLINE Tally tally_merge(Tally a, Tally b, bool in_pairs) {
    if (in_pairs)
        return (Tally){enclosure_add(a.sum, b.sum), add_up(a.witness, b.witness)};
    a.sum.above = add_up(a.sum.above, b.sum.above);
    a.sum.below = add_up(a.sum.below, b.sum.below);
    return a;
}
#endif

INLINE void collapse_as(double *tallies, int64_t count, bool in_pairs) {
#if CPU_VECTORS
    for (int64_t left = count / 2; left * WIDE_LANES >= count; left /= 2)
        for (int64_t i = 0; i < left; i++) {
            Tally a = tally_load(tallies, 2 * i, in_pairs);
            Tally b = tally_load(tallies, 2 * i + 1, in_pairs);
            Tally sum =
                tally_merge(half_of_tallies(a, b, false), half_of_tallies(a, b, true), in_pairs);
            tally_store(tallies, i, sum, in_pairs);
        }
#endif
}

/* ---- Across them ---- */

/* To what is read a little later: in the same run, or past its end in the next call's. */
INLINE int64_t distance_ahead(const Runs *runs, int64_t done, int64_t run_bytes) {
    int64_t ahead = smaller(ACROSS_PREFETCH_BYTES, run_bytes);
    return done + ahead < run_bytes ? ahead : ahead - run_bytes + runs->count * runs->stride;
}

INLINE void across_some(double *tallies, const double *line, const Runs *runs, int64_t first,
                        int count, Dtype dtype, bool in_pairs) {
    const int64_t stride = runs->stride, step = loaded_bytes(dtype, NULL);
    const int64_t ahead = distance_ahead(runs, first * step, runs->vectors * step);
    Tally some[STREAMED_LINES];
    UNROLLED_LOOP
    for (int i = 0; i < count; i++)
        some[i] = tally_load(tallies, first + i, in_pairs);
    for (int64_t k = 0; k < runs->count; k++) {
        const char *at = runs->data + k * stride + first * step;
        UNROLLED_LOOP
        for (int i = 0; i < count; i++) {
            if (i * step % CACHE_LINE_BYTES == 0)
                prefetch(at + i * step, ahead);
            some[i] = tally_add(some[i], real_of(line[k]),
                                load_elements(at + i * step, dtype, NULL), in_pairs);
        }
    }
    UNROLLED_LOOP
    for (int i = 0; i < count; i++)
        tally_store(tallies, first + i, some[i], in_pairs);
}

INLINE void across_as(double *tallies, const double *line, const Runs *runs, Dtype dtype,
                      bool in_pairs) {
    int64_t first = 0;
    for (; !in_pairs && first + STREAMED_LINES <= runs->vectors; first += STREAMED_LINES)
        across_some(tallies, line, runs, first, STREAMED_LINES, dtype, in_pairs);
    for (; first < runs->vectors; first++)
        across_some(tallies, line, runs, first, 1, dtype, in_pairs);
}

INLINE void side_by_side_as(double *tallies, const double *others, const Runs *runs,
                            bool in_pairs) {
    for (int64_t i = 0; i < runs->vectors; i++) {
        Tally tally = tally_load(tallies, i, in_pairs);
        for (int64_t k = 0; k < runs->count; k++)
            tally = tally_add(tally, ((const Real *)others)[k * runs->vectors + i],
                              ((const Real *)(runs->data + k * runs->stride))[i], in_pairs);
        tally_store(tallies, i, tally, in_pairs);
    }
}

/* ---- The end ---- */

INLINE Estimate estimate_tally(Tally tally, bool in_pairs) {
    if (in_pairs) {
        Enclosure e = enclosure_answer(tally.sum, nonfinite_part(tally.witness), true);
        return (Estimate){e.head, e.above, add_up(e.above, e.below)};
    }
    Real upper = tally.sum.above; /* exact products are too small to overflow it */
    return (Estimate){upper, real_of(0),
                      real_select(is_finite(upper), add_up(upper, tally.sum.below), real_of(0))};
}

INLINE void estimate_as(double *estimates, const double *tallies, int64_t count, bool in_pairs) {
    for (int64_t i = 0; i < count; i++)
        ((Estimate *)estimates)[i] = estimate_tally(tally_load(tallies, i, in_pairs), in_pairs);
}

/* ---- The two sets of loops ---- */

static void along(double *tallies, const double *line, const Runs *runs) {
#define VARIANT(variant)                                                                           \
    if (runs->format->dtype == (variant))                                                          \
        along_as(tallies, line, runs, variant, false);
    NARROW_VARIANTS(VARIANT) VARIANT(DTYPE_FLOAT64)
#undef VARIANT
}

static void across(double *tallies, const double *line, const Runs *runs) {
#define VARIANT(variant)                                                                           \
    if (runs->format->dtype == (variant))                                                          \
        across_as(tallies, line, runs, variant, false);
    NARROW_VARIANTS(VARIANT) VARIANT(DTYPE_FLOAT64)
#undef VARIANT
}

static void collapse(double *tallies, int64_t count) { collapse_as(tallies, count, false); }

static void side_by_side(double *tallies, const double *others, const Runs *runs) {
    side_by_side_as(tallies, others, runs, false);
}

static void estimate(double *estimates, const double *tallies, int64_t count) {
    estimate_as(estimates, tallies, count, false);
}

static void along_in_pairs(double *tallies, const double *line, const Runs *runs) {
    along_as(tallies, line, runs, DTYPE_FLOAT64, true);
}

static void across_in_pairs(double *tallies, const double *line, const Runs *runs) {
    across_as(tallies, line, runs, DTYPE_FLOAT64, true);
}

static void collapse_in_pairs(double *tallies, int64_t count) { collapse_as(tallies, count, true); }

static void side_by_side_in_pairs(double *tallies, const double *others, const Runs *runs) {
    side_by_side_as(tallies, others, runs, true);
}

static void estimate_in_pairs(double *estimates, const double *tallies, int64_t count) {
    estimate_as(estimates, tallies, count, true);
}

#endif
