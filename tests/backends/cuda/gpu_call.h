/* Calls on the fake driver's GPUs. Their tensors have no memory, so they can be of any size. */
#ifndef TESTS_BACKENDS_CUDA_GPU_CALL_H
#define TESTS_BACKENDS_CUDA_GPU_CALL_H

#include "tests/backends/cuda/fake_driver.h"
#include "tests/support/calls.h"

/* Set for its thread by load_fake_driver, which must run before the library looks for a driver. */
extern _Thread_local FakeDriver *fake;
void load_fake_driver(void);

/* load_fake_driver tells the linked library that it was built for both fake GPUs. A copy from
 * dlopen still needs a GPU of this architecture. */
extern int built_architecture;

const SamebitsBackend *cuda_backend(void);

void *gpu_address(uint64_t offset);

/* Makes `tensor` a compact one on GPU 0. */
void gpu_tensor(TestTensor *tensor, DLDataType dtype, Shape shape, void *data);

/* It points into itself, so it cannot be copied. */
typedef struct GpuCall {
    TestTensor input, mask, outputs[MOST_OUTPUTS];
    Reduction reduction;
    SamebitsContext context;
    bool makes_state; /* in place of outputs[0] */
    size_t queried_workspace_bytes;
} GpuCall;

/* With compact tensors on GPU 0. A test may then change anything but their shapes and types. An op
 * of two inputs gets the same tensor twice. */
void gpu_call_prepare(GpuCall *call, const char *op, const ElementType *type, Shape shape,
                      uint64_t axes);

/* Adds a compact `where`, and the `initial` that the extremes then need. */
void gpu_call_mask(GpuCall *call, Shape shape);

/* Puts the slicing in the place of the call's one axis, and makes the outputs anew. */
void gpu_call_slice(GpuCall *call, const SamebitsSlicing *slicing);

/* Moves all of its tensors. */
void gpu_call_move(GpuCall *call, int device);

/* Leaves in fake->log what this call alone enqueued. */
SamebitsStatus gpu_call_run(GpuCall *call);

void assert_gpu_call_succeeds(GpuCall *call);

#endif
