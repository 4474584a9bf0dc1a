/* Compiled once for each instruction set: its ProductLoops, named PRODUCT_SYMBOL. */
#define FOLD_LANE_BYTES 8
#define FOLD_PAIR 0
#include "backends/cpu/product/packed_loops.h"
#include "backends/cpu/product/tally_loops.h"

INLINE void convert_as(Real *to, const Runs *runs, Dtype dtype) {
    const Format format = *runs->format;
    for (int64_t run = 0, vectors = runs->vectors; run < runs->count; run++) {
        const char *from = runs->data + run * runs->stride;
        for (int64_t i = 0; i < vectors; i++)
            *to++ = load_elements(from + i * loaded_bytes(dtype, &format), dtype, &format);
    }
}

static void convert(double *to, const Runs *runs) {
#define VARIANT(variant)                                                                           \
    case variant:                                                                                  \
        convert_as((Real *)to, runs, variant);                                                     \
        break;
    switch (runs->format->dtype) {
        NARROW_VARIANTS(VARIANT) VARIANT(DTYPE_FLOAT64);
    default:
        convert_as((Real *)to, runs, ANY_DTYPE);
    }
#undef VARIANT
}

#define DTYPE_BIT(dtype) | 1U << (dtype)

const ProductLoops PRODUCT_SYMBOL = {
    .lanes = WIDE_LANES,
    .convert = convert,
    .round = round_estimates,
    .packed = {PANEL_ROWS, start, pack, close_stretch, multiply, multiply_in_pairs, accumulate,
               round_row},
    .tallies = {{TALLY_VECTORS(false), 1U << DTYPE_FLOAT64 NARROW_VARIANTS(DTYPE_BIT), along,
                 collapse, across, side_by_side, estimate},
                {TALLY_VECTORS(true), 1U << DTYPE_FLOAT64, along_in_pairs, collapse_in_pairs,
                 across_in_pairs, side_by_side_in_pairs, estimate_in_pairs}},
};
