/* What ONNX Runtime calls a kernel: the callbacks for one node of a model, which has the inputs and
 * attributes of the ONNX op of the same name. */
#ifndef SAMEBITS_BINDINGS_ONNXRUNTIME_KERNEL_H
#define SAMEBITS_BINDINGS_ONNXRUNTIME_KERNEL_H

#include "host.h"

static inline bool is_elementwise(const SamebitsRow *row) {
    return strcmp(row->kind, "elementwise") == 0;
}

static inline bool gives_index(const SamebitsRow *row) {
    return strcmp(row->output_type, "int64") == 0;
}

/* The op must have one output, and at most MAX_ARGUMENTS arguments with it. */
OrtStatus *kernel_create(const SamebitsOp *op, const OrtApi *api, const OrtKernelInfo *info,
                         void **node);
OrtStatus *kernel_compute(void *opaque, OrtKernelContext *context);
void kernel_destroy(void *node);

#endif
