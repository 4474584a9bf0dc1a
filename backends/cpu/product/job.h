/* A product on the CPU: its method, how the threads share it, and each thread's workspace.
 *
 * Rows are the lines of factor 0 and columns those of factor 1, after any swap. */
#ifndef SAMEBITS_BACKENDS_CPU_PRODUCT_JOB_H
#define SAMEBITS_BACKENDS_CPU_PRODUCT_JOB_H

#include "backends/cpu/gather.h"
#include "backends/cpu/isa.h"
#include "ops/product/product.h"

enum { ROWS, COLUMNS, BATCHES, PATCH_AXES };

/* A box of results that one thread finds, from start to end. Its batches lie along batch[0]. */
typedef struct Patch {
    Offsets at;
    int64_t extent[PATCH_AXES];
} Patch;

/* The arrays of a workspace, whose elements have 8 bytes. Each starts at a cache line. */
typedef enum Room {
    ROOM_ROWS, /* lines as float64s; ROOM_ROWS + factor is that factor's */
    ROOM_COLUMNS,
    ROOM_ROW_MEASURES, /* likewise */
    ROOM_COLUMN_MEASURES,
    ROOM_SUMS, /* or Tallies */
    ROOM_STRETCH_SUMS,
    ROOM_ESTIMATES,
    ROOM_BIASES,
    ROOM_BITS,
    ROOM_GATHERED, /* elements in their own type, for a moment */
    ROOM_BACKLOG,  /* the rest are for settling */
    ROOM_BACKLOG_LINES,
    ROOM_BACKLOG_TALLIES,
    ROOM_BACKLOG_ESTIMATES,
    ROOM_BACKLOG_BIASES,
    ROOM_BACKLOG_BITS,
    ROOM_COUNT
} Room;

typedef struct Workspace Workspace;

typedef struct ProductJob {
    Product product;
    const CpuIsa *isa;
    const ProductLoops *loops;
    bool in_pairs; /* the products are not exact in a float64, or the output needs more */
    int threads;
    /* The method sets the rest. `run` may start in any mode without flush-to-zero, and leave any.
     */
    void (*run)(Workspace *workspace, const Patch *patch);
    int64_t patch_extent[PATCH_AXES]; /* of all but the last along each axis */
    int64_t depth;                    /* the positions of the inner axis that are taken at a time */
    int64_t room_size[ROOM_COUNT];
} ProductJob;

struct Workspace {
    const ProductJob *job;
    double *room[ROOM_COUNT];
    int64_t backlog_count;
};

/* The methods. Each completes a job, and may swap its factors or lower its threads. */
void plan_packed(ProductJob *job);
void plan_streamed(ProductJob *job);
void plan_batched(ProductJob *job);

/* What a method wants of a patch, along each axis. */
typedef struct PatchLimits {
    int64_t unit[PATCH_AXES], most[PATCH_AXES];
    int64_t term_cost; /* in the time that a reduction takes for an eighth of a byte */
} PatchLimits;

/* Sets the threads and the extents of the patches. */
void job_share(ProductJob *job, const PatchLimits *limits);

int64_t job_patch_count(const ProductJob *job);
Patch job_patch(const ProductJob *job, int64_t number);

/* Makes the room at least that large. */
INLINE void job_reserve(ProductJob *job, Room room, int64_t size) {
    job->room_size[room] = larger(job->room_size[room], size);
}

INLINE int64_t round_up(int64_t count, int64_t unit) { return divide_up(count, unit) * unit; }

/* `lanes` is a power of two, and these are too frequent for a division. */
INLINE int64_t vectors_for(const ProductJob *job, int64_t count) {
    return (count + job->loops->lanes - 1) >> __builtin_ctz((unsigned)job->loops->lanes);
}

INLINE int64_t padded(const ProductJob *job, int64_t count) {
    return vectors_for(job, count) * job->loops->lanes;
}

INLINE Offsets moved(Offsets at, const Axis *axis, int64_t steps) {
    for (int operand = 0; operand < PRODUCT_OPERANDS; operand++)
        at.of[operand] += steps * axis->stride.of[operand];
    return at;
}

INLINE const Format *operand_format(const Product *product, int operand) {
    return operand == PRODUCT_BIAS ? &product->bias : input_format(&product->rule, operand);
}

/* The elements of a factor or the bias, from the one at `at`. `down` may be NULL for one row. */
INLINE Strided operand_view(const Product *product, int operand, const Offsets *at,
                            const Axis *down, const Axis *along) {
    return (Strided){product->data[operand] + at->of[operand], down ? down->stride.of[operand] : 0,
                     along->stride.of[operand], operand_format(product, operand)->bytes};
}

/* Copies rows of that operand's view to `to` as float64s, each padded to whole vectors, and returns
 * them. ROOM_GATHERED must be as large as the copy. */
Runs workspace_read(const Workspace *workspace, double *to, int operand, Strided view, int64_t rows,
                    int64_t width);

#endif
