/* The lane vocabulary of the instruction set being compiled. */
#ifndef SAMEBITS_BACKENDS_CPU_LANES_H
#define SAMEBITS_BACKENDS_CPU_LANES_H

#include <stddef.h>

#if CPU_VECTORS
#include "backends/cpu/vector.h"
#else
#include "ops/math/lane.h"
#define KEY_LANES 1
#define WIDE_LANES 1
#endif

#endif
