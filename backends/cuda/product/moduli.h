/* The moduli in which a large product is computed, and the constants that go with them. */
#ifndef SAMEBITS_BACKENDS_CUDA_PRODUCT_MODULI_H
#define SAMEBITS_BACKENDS_CUDA_PRODUCT_MODULI_H

#include "backends/cuda/product/job.h"

/* For factors and results narrower than float64, and lines of at most MAX_RESIDUE_LENGTH. */
int moduli_count(const Product *product);
void moduli_choose(const Product *product, Moduli *moduli);

#endif
