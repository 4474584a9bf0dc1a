/* What only the driver can say of a call's arguments. */
#ifndef SAMEBITS_BACKENDS_CUDA_CHECKS_H
#define SAMEBITS_BACKENDS_CUDA_CHECKS_H

#include "backends/cuda/visit.h"
#include "runtime/call.h"

/* Refuses a stream or a tensor that is not of the visited GPU. */
SamebitsStatus cuda_check_call(const Call *call, const Visit *visit);

/* Refuses the caller's workspace if it cannot serve as `wanted` bytes of its own. */
SamebitsStatus cuda_check_workspace(const Call *call, size_t wanted);

#endif
