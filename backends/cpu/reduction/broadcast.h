/* Slices that a broadcast view repeats. One of them is reduced, and its result is copied. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_BROADCAST_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_BROADCAST_H

#include "backends/cpu/isa.h"

/* Takes from the plan the longest kept axis along which all slices are the same, and returns it.
 * Its extent is 0 if there is none. */
Axis broadcast_take_axis(Reduction *reduction);

/* Copies each of the plan's results along the axis that was taken. */
void broadcast_copy_results(const Reduction *reduction, const Axis *taken);

#endif
