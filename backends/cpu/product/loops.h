/* The product's loops for one instruction set, as the methods see them. docs/products.md has the
 * ideas.
 *
 * A "vector" is `lanes` float64s, aligned to its size. The loops read and write whole vectors, so
 * arrays are padded with zeros. */
#ifndef SAMEBITS_BACKENDS_CPU_PRODUCT_LOOPS_H
#define SAMEBITS_BACKENDS_CPU_PRODUCT_LOOPS_H

#include "runtime/numbers/format.h"

/* Types that only the loops know, each with so many vectors. */
enum {
    MEASURE_VECTORS = 6, /* Measures: the size of each line of a strip */
    ESTIMATE_VECTORS = 3 /* Estimates: a value and a bound on its error */
};

/* The strips of columns that `multiply` takes at a time. */
enum { TILE_STRIPS = 3 };

/* Runs of adjacent elements. */
typedef struct Runs {
    const char *data;
    const Format *format;
    int64_t stride; /* from one run to the next, in bytes */
    int64_t count;
    int64_t vectors; /* the length of each */
} Runs;

/* Lines as float64s. A strip has `lanes` of them: a vector for each position of one stretch of the
 * inner axis. */
typedef struct Strips {
    double *values;
    double *measures; /* for each strip, of all stretches so far */
    int64_t stride;   /* from one strip's values to the next's, in float64s */
    int64_t count;
} Strips;

/* The sums of `panel_rows` rows with some columns. Each is its head plus its tail. */
typedef struct Sums {
    double *heads;
    double *tails;  /* NULL if there are none */
    int64_t stride; /* from one row to the next, in float64s */
} Sums;

typedef struct Panel {
    Strips rows, columns;
    int64_t depth; /* the positions in this stretch */
} Panel;

/* How a sum was added up, from which its error follows. */
typedef struct Summation {
    int64_t depth; /* of the longest stretch */
    int64_t stretches;
    bool in_pairs;
} Summation;

/* All of these need rounding to nearest. */
typedef struct PackedLoops {
    int panel_rows; /* a multiple of `lanes` */
    /* Before the first stretch. */
    void (*start)(double *measures, int64_t strips);
    /* Fills the first strips from a run for each position, and adds to their measures. */
    void (*pack)(const Strips *strips, const Runs *runs);
    /* Ends a stretch. The functions below need that done. */
    void (*close)(const Strips *strips);
    /* For exact products. Sets the heads, or adds to them. */
    void (*multiply)(const Panel *panel, const Sums *sums, bool adds);
    /* For any products. Sets the heads and the tails. */
    void (*multiply_in_pairs)(const Panel *panel, const Sums *sums);
    /* Adds to the heads, and what that drops to the tails. Both are `vectors` long in all. */
    void (*accumulate)(const Sums *into, const Sums *from, int64_t vectors);
    /* Rounds one row, as `round` below does. */
    bool (*round)(const Panel *panel, const Sums *sums, int64_t row, const Summation *summation,
                  const double *biases, const Format *output, int64_t *bits);
} PackedLoops;

/* A Tally is a vector of intervals around sums of products, and starts as zeros. All of these need
 * rounding upwards. */
typedef struct TallyLoops {
    int vectors;       /* of a Tally */
    unsigned in_place; /* bit d: the runs may be of Dtype d. They always may be float64. */
    /* Adds the products of `line` and run i to the lanes of Tally i. */
    void (*along)(double *tallies, const double *line, const Runs *runs);
    /* After `along`, for a multiple of `lanes` Tallies: leaves the sum of the i-th in lane i. */
    void (*collapse)(double *tallies, int64_t count);
    /* Adds line[k] times element i of run k to lane i. */
    void (*across)(double *tallies, const double *line, const Runs *runs);
    /* The same, with a run of float64s in place of each element of the line. */
    void (*side_by_side)(double *tallies, const double *others, const Runs *runs);
    void (*estimate)(double *estimates, const double *tallies, int64_t count);
} TallyLoops;

typedef struct ProductLoops {
    int lanes;
    /* Leaves the runs one after another. It is exact, so any rounding mode will do. */
    void (*convert)(double *to, const Runs *runs);
    /* Adds the biases, unless NULL, and gives each result's bits or UNDECIDED. Returns whether any
     * may be that. It needs rounding to nearest. */
    bool (*round)(const double *estimates, int64_t vectors, const double *biases,
                  const Format *output, int64_t *bits);
    PackedLoops packed;
    TallyLoops tallies[2]; /* for exact products in one float64, and for any in pairs */
} ProductLoops;

#endif
