/* Writes a product's results, and settles those that their method left undecided. */
#ifndef SAMEBITS_BACKENDS_CPU_PRODUCT_RESULTS_H
#define SAMEBITS_BACKENDS_CPU_PRODUCT_RESULTS_H

#include "backends/cpu/product/job.h"

/* Neighbouring results along one axis. */
typedef struct Results {
    Offsets at;
    const Axis *axis;
    int64_t count;
} Results;

/* Makes room for that many at a time, and for settling. The patches must have their extents. */
void results_reserve(ProductJob *job, int64_t count);

/* Their biases as float64s, or NULL if the call has none. */
const double *results_biases(const Workspace *workspace, const Results *results);

/* Stores the bits in ROOM_BITS. Those that are UNDECIDED join the backlog, which is settled when it
 * is full. It leaves the mode at rounding to nearest if it found that. */
void results_write(Workspace *workspace, const Results *results, bool any_undecided);

/* Rounds and writes them. It needs rounding to nearest. */
void results_finish(Workspace *workspace, const Results *results, const double *estimates);

/* Empties the backlog: by a second try with Tallies, and what is left by the exact path. */
void results_settle(Workspace *workspace);

/* For tests: how many results of this process have had a second try, and taken the exact path. */
int64_t cpu_second_try_count(void);
int64_t cpu_exact_result_count(void);

#endif
