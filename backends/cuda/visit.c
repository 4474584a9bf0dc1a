#include "backends/cuda/visit.h"

#include "backends/cuda/architectures.h"
#include "backends/cuda/resources.h"
#include "runtime/error.h"

SamebitsStatus cuda_checked(const char *subject, const char *action, CUresult result) {
    if (result == CUDA_SUCCESS)
        return SAMEBITS_OK;
    return FAIL(result == CUDA_ERROR_OUT_OF_MEMORY ? SAMEBITS_ERROR_MEMORY : SAMEBITS_ERROR_DEVICE,
                subject, "CUDA could not %s: %s (error %d)", action, cuda_error_text(result),
                (int)result);
}

SamebitsStatus cuda_checked_late(const char *subject, const char *action, CUresult result) {
    return cuda_checked(subject, action, result) == SAMEBITS_OK ? SAMEBITS_OK
                                                                : SAMEBITS_ERROR_DEVICE;
}

static SamebitsStatus require_usable(const char *subject, const char *what, int ordinal) {
    const Driver *driver = cuda_driver();
    if (ordinal < 0 || ordinal >= driver->device_count)
        return FAIL(SAMEBITS_ERROR_UNSUPPORTED, subject,
                    "%s is on cuda:%d; wanted one of the %d GPUs here (%s)", what, ordinal,
                    driver->device_count, driver->detail);
    if (driver->gpus[ordinal].has_kernels)
        return SAMEBITS_OK;
    char fault[EXPLANATION_SIZE];
    architecture_explain(driver->gpus[ordinal].capability, driver->version, fault);
    return FAIL(SAMEBITS_ERROR_UNSUPPORTED, subject, "%s is on cuda:%d, which %s", what, ordinal,
                fault);
}

static SamebitsStatus enter_context(Visit *visit) {
    const Driver *driver = cuda_driver();
    CUdevice current;
    TRY(cuda_checked(visit->subject, "find the device",
                     driver->cuDeviceGet(&visit->device, visit->ordinal)));
    if (driver->cuCtxGetDevice(&current) == CUDA_SUCCESS && current == visit->device)
        return SAMEBITS_OK;
    CUcontext context;
    TRY(cuda_checked(visit->subject, "open the device",
                     cuda_primary_context(visit->ordinal, visit->device, &context)));
    TRY(cuda_checked(visit->subject, "enter the device's context",
                     driver->cuCtxPushCurrent(context)));
    visit->pushed_context = true;
    return SAMEBITS_OK;
}

static CUresult leave_context(const Visit *visit) {
    CUcontext context;
    return visit->pushed_context ? cuda_driver()->cuCtxPopCurrent(&context) : CUDA_SUCCESS;
}

/* While any thread captures a graph, the driver by default refuses every thread's allocations and
 * loads, and ruins that capture. Ours are no part of a graph, so the relaxed mode allows them. */
SamebitsStatus visit_begin(const char *subject, const char *what, int ordinal, Visit *visit) {
    *visit = (Visit){.subject = subject,
                     .ordinal = ordinal,
                     .hosts_capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    TRY(require_usable(subject, what, ordinal));
    TRY(enter_context(visit));
    CUresult result = cuda_driver()->cuThreadExchangeStreamCaptureMode(&visit->hosts_capture_mode);
    if (result != CUDA_SUCCESS)
        (void)leave_context(visit);
    return cuda_checked(subject, "relax the capture mode", result);
}

SamebitsStatus visit_end(const Visit *visit, SamebitsStatus status) {
    CUstreamCaptureMode mode = visit->hosts_capture_mode;
    CUresult restored = cuda_driver()->cuThreadExchangeStreamCaptureMode(&mode);
    CUresult left = leave_context(visit);
    TRY(status);
    TRY(cuda_checked_late(visit->subject, "restore the capture mode", restored));
    return cuda_checked_late(visit->subject, "leave the device's context", left);
}
