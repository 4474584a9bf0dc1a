/* What the files of the kind "product" share.
 *
 * The two inputs are the factors. A line is a row of the first or a column of the second, so each
 * result comes from one line of each. Working out every result of a large product would take too
 * long. So a factor's lines are copies, in random order, of those in a pool, and only each pair of
 * the pools' lines is worked out. A small factor has a pool as large as itself. */
#ifndef SAMEBITS_TOOL_CHECK_PRODUCT_H
#define SAMEBITS_TOOL_CHECK_PRODUCT_H

#include "../kind.h"

/* What the lines hold. */
typedef enum LineData {
    LINES_NORMAL,
    LINES_TIES,
    LINES_CANCELLING,
    LINES_WHOLE_NUMBERS,
    LINES_SPARSE,
    LINES_ONE_HOT,
    LINES_IDENTITY,
    LINES_TRIANGULAR,
    LINES_OUTLIERS,
    LINES_ZEROS,
    LINES_CONSTANT,
    LINES_PARALLEL,
    LINES_SUBNORMALS,
    LINES_OVERFLOW,
    LINES_ANY_SCALE,
    LINES_ANY_BITS,
    LINES_NONFINITE,
    LINES_ZERO_TIMES_INFINITY,
    /* Each line draws one of those above; or a few do, and the rest are normal. */
    LINES_MIXED,
    LINES_RARELY_HARD,
    LINE_DATA_COUNT
} LineData;

/* How a factor lies in memory. */
typedef enum Storage {
    STORED_BY_LINE,     /* compact, and the elements of a line are adjacent */
    STORED_BY_POSITION, /* compact, and those at one position of all lines are adjacent */
    STORED_SHIFTED,     /* either, but padded and off the alignment of a vector */
    STORED_SCRAMBLED,   /* transposed, sliced or reversed at random */
    STORED_ONCE,        /* all lines of a matrix are one, by a stride of zero */
    STORAGE_COUNT
} Storage;

typedef struct Factor {
    Encoding type;
    int64_t lines;
    Storage storage;
    bool is_vector;     /* it has one line, and no axis but the inner one */
    unsigned broadcast; /* a bit for each batch axis on which its extent is 1 */
} Factor;

typedef enum BiasShape {
    BIAS_NONE,
    BIAS_PER_COLUMN,
    BIAS_PER_ROW,
    BIAS_SCALAR,
    BIAS_PER_RESULT,
    BIAS_RANDOM, /* broadcast along any axes, with any strides */
    BIAS_SHAPE_COUNT
} BiasShape;

/* A case's `details`. The case's layout has the batch axes, and then the lines of each factor. */
typedef struct Problem {
    Factor factors[2];
    int64_t inner;
    LineData data;
    /* No line is a copy. Only a sample of the results is then worked out, and the others are taken
     * from the CPU. */
    bool has_distinct_lines;
    BiasShape bias;
    Encoding bias_type;
    bool has_chosen_output;
    Encoding output; /* if it is chosen */
} Problem;

typedef struct Pool {
    int64_t count;
    int64_t sample_step; /* the results of every so-manyth line are worked out */
    uint64_t *elements;  /* line after line */
    /* Has the case's shape. Its offset for a result is the number of that result's line. */
    Layout numbering;
    int32_t *picks; /* for each line's number, which of the pool it is */
} Pool;

enum { BIAS_INPUT = 2, BIAS_VALUE_COUNT = 7 };

/* An input's `facts`. The arrays of the pools follow it, in the same allocation. */
typedef struct ProductFacts {
    Pool pools[2];
    Layout bias_view; /* with the case's shape */
    uint64_t bias_values[BIAS_VALUE_COUNT];
} ProductFacts;

const char *line_data_name(LineData data);

/* Fills the pools' `elements`. Ties and overflow are built for results of the type `output`. */
void product_fill_pools(const Problem *problem, const Encoding *output, Pool *pools,
                        Random *random);
void product_draw_bias_values(const Problem *problem, uint64_t *values, Random *random);

void product_add_cases(Suite *suite);
void product_fill_input(Input *input, Random *random);

/* The layout less the axes, among its last two, that a vector leaves out of the results. */
Layout product_without_vector_axes(const Problem *problem, Layout layout);

const Reference *product_find_reference(const char *computes);

/* Says what each result of the trial must be. */
void product_expect_results(Trial *trial);

#endif
