/* The launch of samebits_accumulate, as the driver receives it. */
#include "tests/backends/cuda/gpu_call.h"

#include "backends/cuda/accumulation/job.h"

#include <samebits/accumulate.h>
#include <string.h>

TestSuite(cuda_accumulation, .init = load_fake_driver);

static Accumulation job;

static void keep_job(const char *kernel, unsigned blocks, const void *argument) {
    (void)kernel, (void)blocks;
    job = *(const Accumulation *)argument;
}

static SamebitsStatus add(int64_t count) {
    TestTensor x, levels, refused;
    gpu_tensor(&x, type_named("bfloat16")->dlpack, SHAPE(count), gpu_address(0));
    gpu_tensor(&levels, type_named("float64")->dlpack, SHAPE(2, count),
               gpu_address(FAKE_MEMORY / 4));
    gpu_tensor(&refused, type_named("int32")->dlpack, SHAPE(1 + (count + 31) / 32),
               gpu_address(FAKE_MEMORY / 2));
    fake->watch_launch = keep_job;
    fake->log = (FakeLog){0};
    return samebits_accumulate(
        NULL, ARGUMENTS(TENSOR_VALUE(&x.dl), TENSOR_VALUE(&levels.dl), TENSOR_VALUE(&refused.dl)));
}

Test(cuda_accumulation, one_launch_covers_the_elements) {
    extern const unsigned char samebits_fatbin_accumulation[];
    for (int64_t count = 1; count < INT64_C(1) << 38; count = count * 31 + 1) {
        cr_assert_eq(add(count), SAMEBITS_OK, "%s", samebits_last_error());
        const FakeLaunch *launch = fake->log.launches;
        cr_assert(fake->log.launch_count == 1 && fake->log.allocations == 0);
        cr_assert_eq(launch->fatbin, samebits_fatbin_accumulation);
        cr_assert_str_eq(launch->kernel, "add_to_levels");
        int64_t spare = (int64_t)launch->grid[0] * ACCUMULATED_A_BLOCK - count;
        cr_assert(spare >= 0 && spare < ACCUMULATED_A_BLOCK);
        cr_assert(job.count == count && job.x == gpu_address(0));
        cr_assert_eq(job.second, gpu_address(FAKE_MEMORY / 4 + 8 * (uint64_t)count));
        cr_assert_eq(job.refused, gpu_address(FAKE_MEMORY / 2 + 4));
    }
    cr_assert(add(0) == SAMEBITS_OK && fake->log.launch_count == 0);
}

Test(cuda_accumulation, each_failure_of_the_driver_is_reported) {
    cr_assert_eq(add(100), SAMEBITS_OK);
    fake->calls = 0;
    cr_assert_eq(add(100), SAMEBITS_OK);
    for (int calls = fake->calls, failing = 1; failing <= calls; failing++) {
        fake->calls = 0;
        fake->failing_call = failing;
        fake->failure = CUDA_ERROR_UNKNOWN;
        SamebitsStatus status = add(100);
        /* Without the thread's context, the call runs in the primary one. */
        if (status == SAMEBITS_OK && strcmp(fake->failed_function, "cuCtxGetDevice") == 0)
            continue;
        cr_assert_eq(status, SAMEBITS_ERROR_DEVICE, "%s", fake->failed_function);
        ASSERT_MENTIONS(samebits_last_error(), "accumulate");
    }
}
