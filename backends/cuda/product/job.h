/* What the kernels of a product get. Plain C. docs/products.md explains the methods. */
#ifndef SAMEBITS_BACKENDS_CUDA_PRODUCT_JOB_H
#define SAMEBITS_BACKENDS_CUDA_PRODUCT_JOB_H

#include "backends/cuda/block.h"
#include "ops/product/product.h"

enum {
    /* A block of the few-lines kernel takes this many rows and columns. */
    FEW_ROWS = 8,
    FEW_COLUMNS = 32,
    /* A block of the tile and pair kernels takes this many of each. */
    TILE_LINES = 64,
    TILE_THREADS = 128,
    /* Every part but the last has a multiple of this many positions. */
    PART_UNIT = 256,
    MAX_PART_LENGTH = 1 << 30,
    PART_RESULT_BYTES = 24 /* an Enclosure */
};

enum {
    MAX_MODULI = 11,
    /* Longer lines have too many strays. A position in one of these fits in 16 bits. */
    MAX_RESIDUE_LENGTH = 1 << 16,
    MAX_STRAYS = 236,
    /* Residues are stored in slabs of this many lines by as many positions. */
    SLAB = 128,
    SLAB_BYTES = SLAB * SLAB,
    /* So many products of two residues, and one more residue, stay below 2^31. */
    MAX_CHUNK = 1 << 15,
    MAX_PANEL_LINES = 1 << 20,
    SURVEYED_LINES = 16, /* for a block */
    REBUILD_ROWS = 64,   /* for a block, which takes a slab's worth of columns */
    /* A block multiplies one slab of rows by two of columns, with a further warp that copies. */
    RESIDUE_THREADS = BLOCK_THREADS + 32,
    RESIDUE_STAGES = 4,
    RESIDUE_SHARED_BYTES = RESIDUE_STAGES * 3 * SLAB_BYTES + 1024 /* room to align them */
};

/* What the residue method knows of one line, which it scales and rounds to integers. A stray is an
 * element that this changes; in a line with an infinity or a NaN, only those are strays. */
typedef struct Line {
    double scale; /* a power of two; 0 if the line is not finite */
    double norm;  /* at least that of the scaled line; infinite or NaN as its squares are */
    double dropped_squares; /* of what the rounding took from the scaled strays */
    int begin, end;         /* outside these positions, all is zero */
    int stray_count;
    uint16_t strays[MAX_STRAYS]; /* the positions of as many as fit */
} Line;

typedef struct Modulus {
    uint32_t value;
    uint32_t small_reciprocal, large_reciprocal; /* 2^32 and 2^39 over it, rounded up */
    /* For each factor: what each byte of an integer counts for, and what undoes its offset. The
     * first factor's include the inverse that the Chinese remainder theorem needs. */
    uint32_t byte_weights[2][2], start[2];
    double high, low; /* the product of the other moduli, as their exact sum */
} Modulus;

typedef struct Moduli {
    int count;
    bool is_wide[2];              /* that factor's integers have six bytes, not four */
    double limit[2];              /* for the norm of a scaled line */
    double high, low, reciprocal; /* of the product of all */
    Modulus list[MAX_MODULI];
} Moduli;

/* The results whose residues the workspace holds at one time, and the chunk of the inner axis that
 * is being added to them. */
typedef struct Panel {
    int64_t first_batch, first_line[2], first_position;
    int batches, lines[2], positions;
    int slabs[2], chunk_slabs; /* that cover the lines, and the positions */
    Line *facts[2];            /* [batch][line] */
    uint8_t *residues[2];      /* [batch][modulus][slab of lines][slab of positions] */
    uint8_t *sums;             /* [batch][modulus][row][column] */
} Panel;

typedef struct ProductJob {
    Product product;
    bool is_followed; /* by another kernel of this call */
    /* That factor's lines have adjacent elements of 2 or 4 bytes, and start at multiples of 16. */
    bool is_packed[2];
    /* Its lines lie closer to each other than a line's elements do. */
    bool is_across[2];
    bool has_packed_columns; /* at each position, four columns can be read at once */
    bool has_plain_results;  /* two columns can be written at once, and all rows have one bias */

    /* For all methods but residues. */
    int64_t blocks[2];   /* along the lines of each factor */
    int64_t first_block; /* of this launch, where one grid cannot hold them all */
    int64_t part_length;
    int parts;
    void *part_results; /* [part][batch][row][column], if there are several parts */

    Panel panel;
    Moduli moduli;
} ProductJob;

/* A task is one slab of rows by two of columns, for one batch and modulus. */
INLINE int residue_task_count(const ProductJob *job) {
    const Panel *panel = &job->panel;
    return panel->batches * job->moduli.count * panel->slabs[0] * (panel->slabs[1] / 2);
}

#endif
