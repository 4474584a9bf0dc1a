/* Seeded inputs for a reduction of two, made to break a sum of their products. */
#ifndef TESTS_SUPPORT_HARD_PRODUCTS_H
#define TESTS_SUPPORT_HARD_PRODUCTS_H

#include "tests/support/hard_data.h"

/* Each comes as near to its description as the two types allow. */
typedef enum ProductKind {
    PRODUCTS_NORMAL,
    PRODUCTS_UNRELATED,  /* each input has any DataKind */
    PRODUCTS_HARD_SUM,   /* one input has any DataKind, and the other is all ones */
    PRODUCTS_EDGES,      /* normal, with rare zeros and infinities, which may meet */
    PRODUCTS_RANGE_ENDS, /* all near an end of the range of the output, or of float64 */
    PRODUCTS_RESIDUES,   /* each product, and then its negative with the low digits dropped */
    PRODUCTS_TIE,        /* pairs that cancel, around a sum halfway between two outputs */
    PRODUCTS_NEAR_TIE,   /* the same, and the product of the two smallest numbers decides */
    PRODUCT_KIND_COUNT
} ProductKind;

/* Writes to the memory of both of the reduction's inputs, aiming at the ties of `output`. The
 * patterns hold even if an input is broadcast along the kept axes. */
void fill_products(const Reduction *reduction, const ElementType *output, ProductKind kind,
                   Random *random);

#endif
