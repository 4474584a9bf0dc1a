/* Adding ops and kernels to samebits, from a shared library or from the host itself.
 *
 * A plugin defines `samebits_plugin`, and calls the library only through the table that it is
 * given, so it links nothing of samebits. The rules at the top of samebits.h hold here too. */
#ifndef SAMEBITS_PLUGIN_H
#define SAMEBITS_PLUGIN_H

#include "samebits.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct SamebitsPluginApi SamebitsPluginApi;

/* ---- Kernels ---- */

/* A call that passed every check and has at least one output element. It, and all that it points
 * to but tensor data, lasts until the kernel returns.
 *
 * The inputs and `where` are views with one shape. Where the shape rule is "broadcast", it is
 * that of the outputs. A reduction's has the kept axes and then the reduced ones, each in the
 * caller's order, and its outputs have the kept axes alone. So in row-major order, element i of
 * slice s has the index s * slice_length + i, and its result has the index s.
 *
 * `strides` is never NULL and `byte_offset` is 0. Strides may be negative or zero. Only CUDA data
 * is sure to be aligned. An operand given as a number is a CPU tensor whatever the device, and
 * lasts only as long as the call. Under "broadcast", an output may lie exactly on an input. */
typedef struct SamebitsKernelCall {
    size_t size;
    const SamebitsPluginApi *api;
    void *data; /* the kernel's */
    const SamebitsRow *row;
    const SamebitsContext *context; /* never NULL; on a GPU, enqueue on its stream */
    const DLTensor *inputs;         /* row->input_count of them */
    const DLTensor *outputs;        /* row->output_count, of any one type that the row allows */
    int64_t slice_count;
    int64_t slice_length; /* 1 if elementwise; it may be 0 */

    /* The options. Those that the row lacks or the caller left out are zero. */
    const DLTensor *where;
    const void *initial; /* one element of the output's type, on the CPU */
    double correction;
    int32_t last;
    int32_t accumulate;
} SamebitsKernelCall;

/* The address of the element with that row-major index, in a tensor of a SamebitsKernelCall. */
static inline void *samebits_element(const DLTensor *tensor, int64_t index) {
    int64_t offset = 0;
    for (int32_t axis = tensor->ndim - 1; axis >= 0; axis--) {
        offset += index % tensor->shape[axis] * tensor->strides[axis];
        index /= tensor->shape[axis];
    }
    return (char *)tensor->data + offset * (tensor->dtype.bits / 8);
}

typedef struct SamebitsKernel {
    size_t size;
    const char *op; /* as for samebits_op_find, so "samebits.exp" is sure to be the built-in */
    /* kDLCPU serves every instruction set. A type that has no back end yet gets one. */
    DLDeviceType device_type;
    DLDataType dtype; /* of all the inputs */
    /* Many threads may call it at once. It starts in the default floating-point
     * environment, and the caller's is restored after it. Once it has written to an output, it may
     * fail only with SAMEBITS_ERROR_DEVICE. */
    SamebitsStatus (*run)(const SamebitsKernelCall *call);
    void *data;
} SamebitsKernel;

/* ---- Plugins ---- */

/* Collects what a plugin adds. It serves one thread, until `init` returns. */
typedef struct SamebitsRegistrar SamebitsRegistrar;

/* It lasts as long as the library. What its functions are given, they copy. If one that adds is
 * refused, so is the whole plugin, whatever `init` returns. */
struct SamebitsPluginApi {
    size_t size;
    int32_t abi_version; /* the library's: at least the plugin's */

    /* Names are lower-case identifiers, and all text is printable ASCII. A reduction has one input,
     * and the options axis and keepdims, then any of where, initial, accumulate, last and
     * correction. An elementwise op has 1 to 3 inputs and no option. Either has 1 or 2 outputs. Of
     * an option, only the name and kind are read. The plugin must add a kernel of the op too. */
    SamebitsStatus (*add_op)(SamebitsRegistrar *registrar, const SamebitsRow *row);

    /* For any op so far whose shape rule is "broadcast" or "reduce". No kernel is replaced. */
    SamebitsStatus (*add_kernel)(SamebitsRegistrar *registrar, const SamebitsKernel *kernel);

    /* Says why `init` or a kernel fails, on the thread that runs it. Returns `status`. */
    SamebitsStatus (*fail)(SamebitsStatus status, const char *reason);
};

typedef struct SamebitsPlugin {
    size_t size;
    int32_t
        abi_version; /* SAMEBITS_ABI_VERSION; `init` is not called unless the library serves it */
    const char *name;
    SamebitsStatus (*init)(const SamebitsPluginApi *api, SamebitsRegistrar *registrar, void *data);
    void *data;
} SamebitsPlugin;

/* The entry point: the one symbol that a shared library must define. */
SAMEBITS_API extern const SamebitsPlugin samebits_plugin;

/* ---- For hosts ---- */

/* Adds all that the plugin's `init` adds, or on any failure nothing. Other threads may call ops
 * meanwhile, and see a new op only with its kernels. A plugin with the name, `init` and `data` of a
 * registered one is that one, and succeeds without running again. Nothing is ever removed. */
SAMEBITS_API SamebitsStatus samebits_register_plugin(const SamebitsPlugin *plugin);

/* The same for a shared library, which stays loaded. The path is a file's: none is searched for. */
SAMEBITS_API SamebitsStatus samebits_load_plugin(const char *path);

/* Lists the devices from index 0, and opens no driver: "cpu", "cuda", then those of plugins. NULL
 * past the end. Each but "cpu" has one back end, of the same name. */
SAMEBITS_API const char *samebits_device_at(int32_t index);

#ifdef __cplusplus
}
#endif

#endif
