/* Reads a StagedMap as its kernel does. */
#ifndef TESTS_BACKENDS_CUDA_STAGED_MAP_H
#define TESTS_BACKENDS_CUDA_STAGED_MAP_H

#include "backends/cuda/map/staged_job.h"

/* A hash of the addresses, or of an input without data the bits, that meet in one result. */
uint64_t hash_of_result(const Map *map, const Offsets *at);

/* The sum of those over all that a grid of `blocks` computes. The test fails if the job breaks a
 * promise of backends/cuda/map/staged_job.h or tiles.h. */
uint64_t staged_accesses(const StagedMap *job, int64_t blocks);

#endif
