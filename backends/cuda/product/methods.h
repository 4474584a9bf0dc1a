/* Which method computes a product, and in what pieces. It asks no driver. */
#ifndef SAMEBITS_BACKENDS_CUDA_PRODUCT_METHODS_H
#define SAMEBITS_BACKENDS_CUDA_PRODUCT_METHODS_H

#include "backends/cuda/modules.h"
#include "backends/cuda/product/job.h"
#include "runtime/call.h"

typedef struct Method {
    GpuKernel kernel; /* the one that multiplies */
    size_t workspace_bytes;
    /* For MULTIPLY_RESIDUES, the job's panel is the largest; else its blocks and parts are set. */
    ProductJob job;
} Method;

/* The fastest whose workspace has at most `room` bytes. Some method needs none. */
void method_choose(const Call *call, size_t room, Method *method);

/* Sets the sizes of a panel, all but its places in the workspace. */
void panel_set_size(Panel *panel, int64_t batches, const int64_t lines[2], int64_t positions);

/* Points the job into a workspace of method->workspace_bytes. */
void method_use_workspace(Method *method, char *workspace);

#endif
