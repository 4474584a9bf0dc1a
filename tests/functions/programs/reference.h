/* The correctly rounded results, worked out without the library. The C library's float64 function
 * decides those that are clearly away from a tie, and MPFR the rest. */
#ifndef TESTS_FUNCTIONS_PROGRAMS_REFERENCE_H
#define TESTS_FUNCTIONS_PROGRAMS_REFERENCE_H

#include "tests/support/true_functions.h"

#include <dlpack/dlpack.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Type {
    const char *name;
    DLDataType dlpack;
    int precision, bias;
} Type;

enum { FLOAT16, BFLOAT16, FLOAT32, TYPE_COUNT };
extern const Type types[TYPE_COUNT];

double decoded(const Type *type, uint32_t bits);
/* To nearest even. */
uint32_t encoded(const Type *type, double value);

/* A result that MPFR had to decide. */
typedef struct Hard {
    uint32_t x, y;
    bool is_tie;
    double distance; /* from the tie, relative to it */
} Hard;

typedef void HardVisitor(void *closure, Hard hard);

/* Each element is in the low bits of a word. A function of one input does not read `y`. */
void wanted_results(const TrueFunction *function, const Type *type, const uint32_t *x,
                    const uint32_t *y, uint32_t *wanted, int count, HardVisitor *visit,
                    void *closure);

#endif
