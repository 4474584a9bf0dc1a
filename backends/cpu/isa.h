/* What is compiled once for each instruction set. */
#ifndef SAMEBITS_BACKENDS_CPU_ISA_H
#define SAMEBITS_BACKENDS_CPU_ISA_H

#include "backends/cpu/gather.h"
#include "backends/cpu/product/loops.h"
#include "backends/cpu/reduction/loops.h"
#include "backends/cpu/reduction/sieve/sieve.h"
#include "ops/function/kind.h"
#include "ops/map.h"

/* The most bytes that one step of a CpuMap reads or writes. */
enum { MAP_STEP_BYTES = 64 };

/* Where a CpuMap finds its operands, in a Map's order. */
typedef struct MapRuns {
    char *data[MAP_OPERANDS];
    /* An operand that moves has adjacent elements. Another has one step's worth of one element. */
    bool moves[MAP_OPERANDS];
    int64_t ahead[MAP_OPERANDS]; /* in bytes: what is worth prefetching beside each step */
} MapRuns;

/* A map on `bytes` of outputs, a multiple of MAP_STEP_BYTES. */
typedef void CpuMap(const Rule *rule, const MapRuns *runs, int input_count, int64_t bytes);

/* A plain sum's block has a multiple of this many columns. */
enum { PLAIN_SUM_LANES = 32 };

typedef struct CpuIsa {
    int wide_lanes;
    const CpuFold *folds[BUILD_COUNT];
    const GroupLoops *groups[BUILD_COUNT]; /* of the sliced folds */
    CpuMap *elementwise[4];                /* for elements of 1, 2, 4 and 8 bytes */
    CpuMap *functions[FUNCTION_COUNT];     /* these need rounding to nearest */
    /* These do the same. The first expects `to` to be in the cache, and the second `from`. */
    CpuCopy *copy_into_rows, *copy_out;
    const Sieve *sieve; /* NULL without vectors */
    /* Plain sums; NULL without vectors. The first needs rounding to nearest. The second needs
     * rounding upwards and 16 bytes of room for each column. It sets all the bits of an undecided
     * output, and returns whether there are none such. */
    void (*add_once)(const Rule *rule, const Block *block, char *outputs);
    bool (*add_widening)(const Rule *rule, const Block *block, void *room, char *outputs);
    const ProductLoops *product;
    const struct NormLoops *normalisation;
    /* Needs rounding to nearest. Returns whether any of the bits may be UNDECIDED. */
    bool (*round)(const void *enclosures, int64_t lanes, const Format *format, int64_t *bits);
    void (*store)(char *output, int64_t stride, int bytes, const int64_t *bits, int64_t count);
} CpuIsa;

#endif
