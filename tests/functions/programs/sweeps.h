/* The inputs that a function is tried on. */
#ifndef TESTS_FUNCTIONS_PROGRAMS_SWEEPS_H
#define TESTS_FUNCTIONS_PROGRAMS_SWEEPS_H

#include "tests/functions/programs/reference.h"

enum { BATCH = 1 << 16, MAX_SWEEPS = 24 };

typedef struct Sweep Sweep;

/* Sets `count` inputs, from number `first` on, which is a multiple of BATCH. It sets `y` only for a
 * function of two inputs. */
typedef void Fill(const Sweep *sweep, int64_t first, int count, uint32_t *x, uint32_t *y);

struct Sweep {
    const TrueFunction *function;
    const Type *type;
    const char *name;
    int64_t count;
    Fill *fill;
    double exponent; /* if not 0, every y; the call then gets it as a plain number */
};

/* Returns how many there are. Quick ones take a sample where there are more than 2^16 inputs. */
int list_sweeps(const TrueFunction *function, bool quick, Sweep sweeps[MAX_SWEEPS]);

#endif
