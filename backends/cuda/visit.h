/* Working on one GPU from a host's thread, and leaving that thread as it was found. */
#ifndef SAMEBITS_BACKENDS_CUDA_VISIT_H
#define SAMEBITS_BACKENDS_CUDA_VISIT_H

#include "backends/cuda/driver.h"
#include "samebits/samebits.h"

typedef struct Visit {
    const char *subject; /* begins each error message */
    int ordinal;
    CUdevice device;
    bool pushed_context;
    CUstreamCaptureMode hosts_capture_mode;
} Visit;

/* Makes a context of GPU `ordinal` current: the thread's own if it is on that GPU, and else the
 * primary one. `what` names the argument that asked for that GPU. */
SamebitsStatus visit_begin(const char *subject, const char *what, int ordinal, Visit *visit);

/* Must follow a visit_begin that succeeded. Returns `status`, if that is a failure already. */
SamebitsStatus visit_end(const Visit *visit, SamebitsStatus status);

/* The status for what the driver said when asked to do `action`, with its message. */
SamebitsStatus cuda_checked(const char *subject, const char *action, CUresult result);

/* The same once work is enqueued. A failure is then no refusal: the output may be written. */
SamebitsStatus cuda_checked_late(const char *subject, const char *action, CUresult result);

#endif
