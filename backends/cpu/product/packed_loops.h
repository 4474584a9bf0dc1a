/* The PackedLoops. Part of loops.c.
 *
 * All arithmetic here rounds to nearest, so an operation is off by at most ROUNDOFF times its
 * result. Fusing is spelt fma_up, which is the same instruction in every mode. */
#ifndef SAMEBITS_BACKENDS_CPU_PRODUCT_PACKED_LOOPS_H
#define SAMEBITS_BACKENDS_CPU_PRODUCT_PACKED_LOOPS_H

#include "backends/cpu/prefetch.h"
#include "backends/cpu/product/estimate.h"
#include "backends/cpu/tuning.h"

/* A tile's sums take three quarters of the vector registers. */
#if defined(__AVX512F__) || defined(__aarch64__)
enum { PANEL_ROWS = 8 };
#else
enum { PANEL_ROWS = 4 };
#endif

#define ROUNDOFF 0x1p-53

/* A stretch's sum starts from this marker. Any multiple of LEAST_GRID but 0 absorbs it, and terms
 * that cancel do not bring it back. So a sum of n stretches is n markers only if every term was 0.
 * Whatever is left of the markers is below MARKER_LIMIT. */
#define MARKER 0x1p-1020
#define MARKER_LIMIT 0x1p-950
#define LEAST_GRID 0x1p-900

/* Added to each sum of squares. Every bound then exceeds the markers, and what underflow loses. */
#define LEAST_SQUARES 0x1p-800
/* Nothing overflows for lines below this norm, with any bias. Only float64s can reach it. */
#define NORM_LIMIT 0x1p480
/* A norm is raised by this factor. That covers the rounding of its own sum, and the products of two
 * roundoffs that the bounds leave out, for as many stretches as a tensor can have. */
#define NORM_SLACK (1 + 0x1p-16)

/* Infinities and NaN do not count: a sum that has one needs no bound. */
typedef struct Measures {
    Real squares, earlier_squares; /* the sums of this stretch, and of those before it */
    Real under_lowest;             /* the float64 just below the least lowest_bit that is not 0 */
    /* `close` sets the rest. */
    Real ceiling; /* a power of two above the stretch's norm, and at most twice it */
    Real norm;    /* at least that of the whole line, or infinity */
    Real grid;    /* a power of two that divides every element; or 0; infinity for only zeros */
} Measures;

_Static_assert(sizeof(Measures) == MEASURE_VECTORS * sizeof(Real), "the method makes room");

/* At least half the value of x's lowest set bit, and at most that; 0 for 0. */
INLINE Real lowest_bit(Real x) {
    return real_abs(x - real_with_bits(bits_of(x) & wide_add(bits_of(x), wide_of(-1))));
}

/* So many float64s further on. One before 0 is a NaN, which real_min passes over. */
INLINE Real stepped(Real x, int steps) {
    return real_with_bits(wide_add(bits_of(x), wide_of(steps)));
}

static void start(double *measures, int64_t strips) {
    for (int64_t strip = 0; strip < strips; strip++)
        ((Measures *)measures)[strip] =
            (Measures){.under_lowest = stepped(real_of(REAL_INFINITY), -1)};
}

INLINE void measure(Real x, Real *squares, Real *under_lowest) {
    *squares = add_exact_product(*squares, x, x);
    *under_lowest = real_min(stepped(lowest_bit(x), -1), *under_lowest);
}

/* Infinities and NaN are rare, so a pass looks for them only once it has ended. */
INLINE void pack_as(const Strips *strips, const Runs *runs, Dtype dtype) {
    const Format format = *runs->format;
    const int64_t stride = runs->stride;
    for (int64_t first = 0; first < runs->count; first += PASS_ROWS) {
        int64_t count = smaller(PASS_ROWS, runs->count - first);
        for (int64_t strip = 0; strip < runs->vectors; strip++) {
            Measures *measures = (Measures *)strips->measures + strip;
            Real *to = (Real *)(strips->values + strip * strips->stride) + first;
            const char *from = runs->data + first * stride + strip * loaded_bytes(dtype, &format);
            Real squares = real_of(0), under_lowest = measures->under_lowest;
            for (int64_t i = 0; i < count; i++) {
                prefetch_for_later(from + i * stride, PASS_ROWS * stride);
                to[i] = load_elements(from + i * stride, dtype, &format);
                measure(to[i], &squares, &under_lowest);
            }
            if (any_lane(mask_not(is_finite(squares)))) {
                squares = real_of(0), under_lowest = measures->under_lowest;
                for (int64_t i = 0; i < count; i++)
                    measure(real_select(is_finite(to[i]), to[i], real_of(0)), &squares,
                            &under_lowest);
            }
            measures->squares += squares;
            measures->under_lowest = under_lowest;
        }
    }
}

static void pack(const Strips *strips, const Runs *runs) {
#define VARIANT(variant)                                                                           \
    case variant:                                                                                  \
        pack_as(strips, runs, variant);                                                            \
        break;
    switch (runs->format->dtype) {
        NARROW_VARIANTS(VARIANT) VARIANT(DTYPE_FLOAT64);
    default:
        pack_as(strips, runs, ANY_DTYPE);
    }
#undef VARIANT
}

INLINE Real binade_of(Real x) { return real_with_bits(bits_of(x) & EXPONENT_BITS); }

static void close_stretch(const Strips *strips) {
    for (int64_t strip = 0; strip < strips->count; strip++) {
        Measures *measures = (Measures *)strips->measures + strip;
        Real squares = measures->squares + LEAST_SQUARES;
        measures->squares = real_of(0);
        measures->earlier_squares += squares;
        measures->ceiling = binade_of(sqrt_up(squares) * (2 * NORM_SLACK));
        Real norm = sqrt_up(measures->earlier_squares) * NORM_SLACK;
        measures->norm = real_select(norm < NORM_LIMIT, norm, real_of(REAL_INFINITY));
        measures->grid = binade_of(stepped(measures->under_lowest, 1));
    }
}

/* ---- Multiplying ---- */

INLINE const Measures *measures_of(const Strips *strips, int64_t strip) {
    return (const Measures *)strips->measures + strip;
}

INLINE const Real *values_of(const Strips *strips, int64_t strip) {
    return (const Real *)(strips->values + strip * strips->stride);
}

INLINE Real row_element(const Strips *rows, int row, int64_t position) {
    return lane_of(values_of(rows, row / WIDE_LANES) + position, row % WIDE_LANES);
}

INLINE void multiply_tile(const Panel *panel, int64_t strip, int width, const Sums *sums,
                          bool adds) {
    const Strips rows = panel->rows, columns = panel->columns;
    double *heads = sums->heads + strip * WIDE_LANES;
    const int64_t stride = sums->stride, depth = panel->depth;
    Real tile[PANEL_ROWS][TILE_STRIPS];
    UNROLLED_LOOP
    for (int row = 0; row < PANEL_ROWS; row++) {
        UNROLLED_LOOP
        for (int i = 0; i < width; i++) {
            tile[row][i] = real_of(MARKER);
            prefetch((const char *)(heads + row * stride), i * (int64_t)sizeof(Real));
        }
    }
    for (int64_t position = 0; position < depth; position++) {
        Real column[TILE_STRIPS];
        UNROLLED_LOOP
        for (int i = 0; i < width; i++)
            column[i] = values_of(&columns, strip + i)[position];
        UNROLLED_LOOP
        for (int row = 0; row < PANEL_ROWS; row++) {
            Real element = row_element(&rows, row, position);
            UNROLLED_LOOP
            for (int i = 0; i < width; i++)
                tile[row][i] = add_exact_product(tile[row][i], element, column[i]);
        }
    }
    UNROLLED_LOOP
    for (int row = 0; row < PANEL_ROWS; row++) {
        Real *to = (Real *)(heads + row * stride);
        UNROLLED_LOOP
        for (int i = 0; i < width; i++)
            to[i] = adds ? to[i] + tile[row][i] : tile[row][i];
    }
}

static void multiply(const Panel *panel, const Sums *sums, bool adds) {
    int64_t strip = 0, count = panel->columns.count;
    for (; strip + TILE_STRIPS <= count; strip += TILE_STRIPS)
        multiply_tile(panel, strip, TILE_STRIPS, sums, adds);
    if (count - strip == 2)
        multiply_tile(panel, strip, 2, sums, adds);
    else if (count - strip == 1)
        multiply_tile(panel, strip, 1, sums, adds);
}

/* Where a head starts: 3 C, for a power of two C above any sum of the stretch. The head then stays
 * between 2 C and 4 C, so the difference of two is exact. Each product's remainder is at most
 * 2^-52 C, and C is at most four times the product of the stretch's norms. */
INLINE Real head_offset(const Panel *panel, int row, int64_t strip) {
    return lane_of(&measures_of(&panel->rows, row / WIDE_LANES)->ceiling, row % WIDE_LANES) *
           (measures_of(&panel->columns, strip)->ceiling * 3);
}

/* So a remainder is at most this many ROUNDOFFs of that product. */
enum { REMAINDER_ROUNDOFFS = 8 };

static void multiply_in_pairs(const Panel *panel, const Sums *sums) {
    const Strips rows = panel->rows;
    for (int64_t strip = 0, depth = panel->depth; strip < panel->columns.count; strip++) {
        const Real *column = values_of(&panel->columns, strip);
        Real heads[PANEL_ROWS], tails[PANEL_ROWS];
        UNROLLED_LOOP
        for (int row = 0; row < PANEL_ROWS; row++) {
            heads[row] = head_offset(panel, row, strip);
            tails[row] = real_of(MARKER);
        }
        for (int64_t position = 0; position < depth; position++) {
            UNROLLED_LOOP
            for (int row = 0; row < PANEL_ROWS; row++) {
                Real element = row_element(&rows, row, position);
                Real head = fma_up(element, column[position], heads[row]);
                tails[row] += fma_up(element, column[position], heads[row] - head);
                heads[row] = head;
            }
        }
        UNROLLED_LOOP
        for (int row = 0; row < PANEL_ROWS; row++) {
            ((Real *)(sums->heads + row * sums->stride))[strip] =
                heads[row] - head_offset(panel, row, strip);
            ((Real *)(sums->tails + row * sums->stride))[strip] = tails[row];
        }
    }
}

static void accumulate(const Sums *into, const Sums *from, int64_t vectors) {
    Real *heads = (Real *)into->heads, *tails = (Real *)into->tails;
    const Real *more_heads = (const Real *)from->heads, *more_tails = (const Real *)from->tails;
    for (int64_t i = 0; i < vectors; i++) {
        Pair sum = two_sum(heads[i], more_heads[i]);
        heads[i] = sum.head;
        tails[i] += more_tails ? more_tails[i] + sum.tail : sum.tail;
    }
}

/* ---- Rounding ---- */

/* What is known of one row's sums before looking at them. By Cauchy and Schwarz, no sum of some of
 * the products exceeds the product of the two norms. So `reach` times the column's norm is at least
 * any value that was rounded, and `error` times it bounds all that those roundings lost. */
typedef struct RowBound {
    Real reach, error, grid;
    Real markers; /* the sum, or for pairs its tail, if nothing but zeros was added to it */
} RowBound;

INLINE RowBound bound_row(const Panel *panel, const Sums *sums, int64_t row,
                          const Summation *summation) {
    const Measures *measures = measures_of(&panel->rows, row / WIDE_LANES);
    double depth = (double)summation->depth, stretches = (double)summation->stretches;
    /* Only a pair's tail is rounded: it gathers the remainders, and what `accumulate` drops. */
    double reach = summation->in_pairs ? (REMAINDER_ROUNDOFFS * depth + stretches) * ROUNDOFF : 1;
    /* A term passes through one stretch's additions, and then through those of the stretches. With
     * exact products and a tail, the latter round only that tail. Three are spare, for a pair's
     * remainders or for round_plain_value. */
    bool joins_exactly = sums->tails && !summation->in_pairs;
    double roundings = depth + (joins_exactly ? stretches * stretches * ROUNDOFF : stretches) + 3;
    Real norm = lane_of(&measures->norm, row % WIDE_LANES);
    return (RowBound){norm * reach, norm * (reach * roundings * ROUNDOFF),
                      lane_of(&measures->grid, row % WIDE_LANES), real_of(stretches * MARKER)};
}

INLINE Real without_markers(Real x) {
    return real_select(real_abs(x) < MARKER_LIMIT, real_of(0), x);
}

/* Every value is a multiple of the product of the grids, and 2^53 such multiples are float64s. */
INLINE Estimate estimate_sum(Real head, Real tail, const RowBound *row, const Measures *column,
                             bool in_pairs) {
    Real grid = row->grid * column->grid, error = row->error * column->norm;
    Mask fits = row->reach * column->norm < grid * 0x1p53;
    Mask untouched = (in_pairs ? tail : head) == row->markers;
    Mask exact = (fits | untouched) & (grid >= LEAST_GRID) & (error < REAL_INFINITY);
    return (Estimate){without_markers(head), without_markers(tail),
                      real_select(exact, real_of(0), error)};
}

/* Adding the bias rounds, and so does finding each end. */
INLINE Real error_with_bias(Real error, Real value) {
    return error + real_abs(value) * (4 * ROUNDOFF);
}

/* For a sum without a tail, whose error has room for the rounding of both ends. */
INLINE Wide round_plain_estimate(Estimate e, const Real *bias, const Format *format) {
    if (bias) {
        Pair sum = two_sum(e.head, *bias);
        Mask exact = ((e.error == 0) & (sum.tail == 0)) | mask_not(is_finite(sum.head));
        e.head = sum.head;
        e.error = real_select(exact, real_of(0), error_with_bias(e.error, sum.head));
    }
    return round_enclosure((Enclosure){e.head, e.error, e.error}, format);
}

static bool round_row(const Panel *panel, const Sums *sums, int64_t row, const Summation *summation,
                      const double *biases, const Format *output, int64_t *bits) {
    const Format format = *output;
    const RowBound bound = bound_row(panel, sums, row, summation);
    const Measures *columns = measures_of(&panel->columns, 0);
    const Real *heads = (const Real *)(sums->heads + row * sums->stride);
    const Real *tails = sums->tails ? (const Real *)(sums->tails + row * sums->stride) : NULL;
    int64_t i = 0, count = panel->columns.count;
    /* A zero or a tie is seldom alone, so the quick way ends at the first. */
    for (; !tails && i < count; i++) {
        Real value = heads[i], error = bound.error * columns[i].norm;
        if (biases) {
            value += ((const Real *)biases)[i];
            error = error_with_bias(error, value);
        }
        Mask sure;
        ((Wide *)bits)[i] = round_plain_value(value, error, &format, &sure);
        if (any_lane(mask_not(sure)))
            break;
    }
    Mask undecided = wide_of(0) != 0;
    for (; i < count; i++) {
        const Real *bias = biases ? (const Real *)biases + i : NULL;
        Wide rounded = tails ? round_estimate(estimate_sum(heads[i], tails[i], &bound, &columns[i],
                                                           summation->in_pairs),
                                              bias, &format)
                             : round_plain_estimate(
                                   estimate_sum(heads[i], real_of(0), &bound, &columns[i], false),
                                   bias, &format);
        undecided |= rounded == UNDECIDED;
        ((Wide *)bits)[i] = rounded;
    }
    return any_lane(undecided);
}

#endif
