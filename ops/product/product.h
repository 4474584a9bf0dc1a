/* A call of a product, as every back end sees it. Plain data: it is passed to GPU kernels.
 *
 * The two inputs are its factors. A line is a row of the first factor or a column of the second, so
 * each result comes from one line of each. Nothing below tells the factors apart, and a back end
 * may swap them. */
#ifndef SAMEBITS_OPS_PRODUCT_PRODUCT_H
#define SAMEBITS_OPS_PRODUCT_PRODUCT_H

#include "ops/math/exact_sum.h"
#include "runtime/plan.h"

/* The operands' places in an Axis. The factors have 0 and 1. */
enum { PRODUCT_BIAS = 2, PRODUCT_OUT, PRODUCT_OPERANDS };

/* The most words that the exact sum of one result has, which is for two float64 factors. */
enum { MAX_PRODUCT_WORDS = 140 };

typedef struct Product {
    /* `input` and `second_input` are the factors' types, and the exact state fits any one result.
     */
    Rule rule;
    Format bias;                  /* its `bytes` is 0 if there is none */
    char *data[PRODUCT_OPERANDS]; /* NULL for one that is absent or empty */
    Axis lines[2];                /* from one line of that factor to the next */
    Axis inner;                   /* along the lines; its extent may be 0 */
    /* The remaining axes. Those along which a factor stays put have been made part of the other's
     * lines where the strides allow it, so a stack of rows times one matrix is a single product. */
    int64_t batch_count;
    int batch_rank; /* at least 1 */
    Axis batch[MAX_PLAN_AXES];
} Product;

INLINE int64_t product_result_count(const Product *product) {
    return product->batch_count * product->lines[0].extent * product->lines[1].extent;
}

/* Where each operand is for one result: the starts of its two lines, its bias and its output. */
INLINE Offsets product_locate(const Product *product, int64_t batch, int64_t row, int64_t column) {
    Offsets at = locate(product->batch, product->batch_rank, batch);
    for (int operand = 0; operand < PRODUCT_OPERANDS; operand++)
        at.of[operand] += row * product->lines[0].stride.of[operand] +
                          column * product->lines[1].stride.of[operand];
    return at;
}

/* The exact path of the result that lies at `at`, in `words` that start as zeros: add the term at
 * each position, calling exact_carry every EXACT_MAX_ADDS, and then finish. */
INLINE void product_exact_add(int64_t *words, const Product *product, const Offsets *at,
                              int64_t position) {
    Number elements[2];
    UNROLLED_LOOP
    for (int factor = 0; factor < 2; factor++) {
        const Format *format = input_format(&product->rule, factor);
        const char *element =
            product->data[factor] + at->of[factor] + position * product->inner.stride.of[factor];
        elements[factor] = number_from_bits(load_bits(element, format->bytes), format);
    }
    exact_sum_add_product(words, elements[0], elements[1], &product->rule);
}

/* Adds the bias, and returns the result's bits. */
INLINE uint64_t product_exact_finish(int64_t *words, const Product *product, const Offsets *at) {
    const Format *bias = &product->bias;
    if (bias->bytes) {
        uint64_t bits = load_bits(product->data[PRODUCT_BIAS] + at->of[PRODUCT_BIAS], bias->bytes);
        exact_sum_add(words, number_from_bits(bits, bias), &product->rule);
    }
    return exact_round_sum(words, 1, &product->rule);
}

#ifndef __CUDACC__
/* For a call with at least one result. In a query, the outputs count as contiguous. */
void product_prepare(const struct Call *call, Product *product);

/* Describes the transposed product, which has the same results in the same places. */
void product_swap_factors(Product *product);
#endif

#endif
