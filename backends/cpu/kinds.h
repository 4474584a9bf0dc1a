/* What the CPU back end has for each kind of op, in the folder of that kind's name. */
#ifndef SAMEBITS_BACKENDS_CPU_KINDS_H
#define SAMEBITS_BACKENDS_CPU_KINDS_H

#include "backends/cpu/isa.h"
#include "runtime/call.h"

/* Runs a checked call on at most that many threads. */
typedef SamebitsStatus CpuKind(const Call *call, const CpuIsa *isa, int threads);

/* The same in two steps, for a call of STAGE_WHOLE. A Runner's `prepare` has the contract. */
typedef JobRun *CpuPrepare(const Call *call, const CpuIsa *isa, int threads, JobRoom *room);

CpuKind cpu_run_reduction, cpu_run_product;
CpuPrepare cpu_prepare_reduction, cpu_prepare_elementwise, cpu_prepare_function,
    cpu_prepare_normalisation;

/* For a reduction that has a slicing. */
CpuKind cpu_run_slicing;

#endif
