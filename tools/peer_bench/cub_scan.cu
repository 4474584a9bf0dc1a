/* CUB's running sums and maxima of contiguous rows, as C functions for ctypes. They enqueue on the
 * default stream. With no workspace, a call only sets workspace_bytes. */
#include <cub/device/device_scan.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

struct Add {
    template <class T>
    __device__ T operator()(T a, T b) const {
        return a + b;
    }
};

struct Maximum {
    template <class T>
    __device__ T operator()(T a, T b) const {
        return a > b || a != a ? a : b;
    }
};

struct RowOf {
    int length;
    __host__ __device__ int operator()(int position) const { return position / length; }
};

template <class T, class Combine>
static int scan(const T *input, T *output, void *workspace, size_t *workspace_bytes, int size,
                int length, Combine combine) {
    if (size == length)
        return cub::DeviceScan::InclusiveScan(workspace, *workspace_bytes, input, output, combine,
                                              size);
    auto rows = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), RowOf{length});
    return cub::DeviceScan::InclusiveScanByKey(workspace, *workspace_bytes, rows, input, output,
                                               combine, size);
}

#define EXPORT(name, T, Combine)                                                                   \
    extern "C" int cub_running_##name(const T *input, T *output, void *workspace,                  \
                                      size_t *workspace_bytes, int size, int length) {             \
        return scan(input, output, workspace, workspace_bytes, size, length, Combine{});           \
    }

EXPORT(sum_float32, float, Add)
EXPORT(sum_float64, double, Add)
EXPORT(max_float32, float, Maximum)
EXPORT(max_float64, double, Maximum)

extern "C" int cub_version() { return CUB_VERSION; }
