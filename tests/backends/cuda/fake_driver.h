/* The state of a CUDA driver that runs nothing and records what the library asks of it.
 *
 * It has no function that waits or copies, so a library that needs one cannot open it. Each
 * thread has a state of its own. */
#ifndef TESTS_BACKENDS_CUDA_FAKE_DRIVER_H
#define TESTS_BACKENDS_CUDA_FAKE_DRIVER_H

#include "backends/cuda/elementwise/job.h"
#include "backends/cuda/map/staged_job.h"
#include "backends/cuda/normalisation/job.h"
#include "backends/cuda/product/job.h"
#include "backends/cuda/reduction/job.h"

#include <cuda.h>
#include <pthread.h>

enum { FAKE_SM80, FAKE_SM90, FAKE_DEVICES };
enum {
    FAKE_MAX_LAUNCHES = 40,
    FAKE_MAX_CONTEXTS = 8,
    FAKE_MAX_KERNELS = 8192, /* every module here has every kernel */
    FAKE_MAX_EVENTS = 16
};

static inline int fake_most_shared_bytes(int device) {
    return (device == FAKE_SM90 ? 227 : 163) << 10;
}

/* Addresses from here up count as GPU memory. None can be read. */
#define FAKE_MEMORY (UINT64_C(1) << 56)
#define FAKE_POOL_MEMORY (4 * FAKE_MEMORY)

#define FAKE_PLAIN_MEMORY (5 * FAKE_MEMORY)

struct CUctx_st {
    int device;
    int cluster_limit; /* in blocks, for a part of a GPU; 0 for a whole one */
};

struct CUstream_st {
    CUcontext context;
    bool is_busy; /* the events recorded on it have not happened yet */
};

typedef struct FakeLaunch {
    const void *fatbin;
    const char *kernel;
    unsigned grid[3], threads, shared_bytes;
    unsigned cluster[3];  /* zeros without one */
    bool may_start_early; /* before the stream's previous kernel has ended */
    CUstream stream;
    CUcontext context;
    bool had_allocation;
    union {
        GpuJob job;
        GpuMap map;
        StagedMap staged_map;
        ProductJob product;
        NormJob normalisation;
    };
} FakeLaunch;

/* What was enqueued. */
typedef struct FakeLog {
    int launch_count, allocations, frees;
    FakeLaunch launches[FAKE_MAX_LAUNCHES];
    size_t allocated_bytes;
    int allocated_device;
    CUstream allocated_on, freed_on;
    int plain_allocations, event_waits;
    int loads; /* of kernels into a context, each of which waits for the GPU */
} FakeLog;

typedef struct FakeDriver {
    int version, device_count;
    int capabilities[FAKE_DEVICES]; /* 86 for 8.6 */
    const char *absent_kernel;      /* a name that no library has, or NULL */
    bool lacks_pools;
    bool compiles_ptx;     /* though there is machine code */
    bool is_capturing;     /* the call's stream is */
    bool another_captures; /* another thread does, in the default mode */
    bool ruined_a_capture;
    bool is_forked_child;

    /* Of the calls that can fail, number `failing_call`, from 1, gives `failure`. */
    int calls, failing_call;
    CUresult failure;
    const char *failed_function;

    /* If set, making a pool or loading a library waits here first. */
    pthread_barrier_t *meeting;
    /* The context, if any, to which all GPU memory is another GPU's. */
    const struct CUctx_st *cut_off;

    /* If set, it is shown each kernel's argument, of which the log then has no copy. */
    void (*watch_launch)(const char *kernel, unsigned blocks, const void *argument);

    struct CUctx_st *primary_contexts; /* all threads share them */
    CUcontext context_stack[FAKE_MAX_CONTEXTS];
    int context_depth;
    CUstreamCaptureMode capture_mode;
    int libraries, pools; /* made, less those given back */
    FakeLog log;
} FakeDriver;

#endif
