/* What the CPU back end has for each kind of op, in the folder of that kind's name. */
#ifndef SAMEBITS_BACKENDS_CPU_KINDS_H
#define SAMEBITS_BACKENDS_CPU_KINDS_H

#include "backends/cpu/isa.h"

/* Runs a checked call on at most that many threads. */
typedef SamebitsStatus CpuKind(const Call *call, const CpuIsa *isa, int threads);

CpuKind cpu_run_reduction, cpu_run_elementwise, cpu_run_function, cpu_run_product,
    cpu_run_normalisation;

/* For a reduction that has a slicing. */
CpuKind cpu_run_slicing;

#endif
