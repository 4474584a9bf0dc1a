/* samebits: reductions, products and functions with the same bits on every device.
 *
 * With the other headers in this folder, this is the whole C ABI. Every function can be found with
 * dlsym, is thread-safe, and never prints, aborts or exits. Pointers that the library returns stay
 * valid until it is unloaded. Pointers that it is given are borrowed for the call (on CUDA, tensor
 * data and the workspace are borrowed until the stream has run it).
 *
 * A struct that starts with `size` only ever grows at its end. Whoever allocates one sets `size`
 * to its sizeof; fields past `size` count as zero. */
#ifndef SAMEBITS_SAMEBITS_H
#define SAMEBITS_SAMEBITS_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SAMEBITS_API __attribute__((visibility("default")))

#define SAMEBITS_VERSION "0.2.0"
/* Raised when something is added. A library serves programs built for its version or a lower one.
 */
#define SAMEBITS_ABI_VERSION 3

#define SAMEBITS_MAX_RANK 64
/* The most elements in one tensor. Zero strides can describe more than any machine could visit. */
#define SAMEBITS_MAX_ELEMENTS (INT64_C(1) << 42)

SAMEBITS_API int32_t samebits_abi_version(void);

/* ---- Errors ---- */

/* A refused call has written nothing. Only SAMEBITS_ERROR_DEVICE can leave an output part written.
 */
typedef enum SamebitsStatus {
    SAMEBITS_OK = 0,
    SAMEBITS_ERROR_TYPE = 1,        /* count or kind of arguments, or an element type */
    SAMEBITS_ERROR_VALUE = 2,       /* a shape, axis, stride, pointer or number */
    SAMEBITS_ERROR_NOT_FOUND = 3,   /* no op or back end has that name */
    SAMEBITS_ERROR_UNSUPPORTED = 4, /* no kernel for that device, or no such device here */
    SAMEBITS_ERROR_MEMORY = 5,
    SAMEBITS_ERROR_DEVICE = 6 /* the driver failed */
} SamebitsStatus;

/* Why this thread's latest failing call failed. Never NULL; valid until its next failure. */
SAMEBITS_API const char *samebits_last_error(void);

/* ---- Element types and back ends ---- */

typedef struct SamebitsDtype {
    size_t size;
    const char *name; /* as NumPy and ml_dtypes spell it */
    DLDataType dlpack;
} SamebitsDtype;

/* Lists the element types from index 0. NULL past the end. */
SAMEBITS_API const SamebitsDtype *samebits_dtype_at(int32_t index);

/* One way to run kernels: an instruction set of the CPU, or CUDA. */
typedef struct SamebitsBackend {
    size_t size;
    const char *name;     /* "scalar", "avx2", "avx512", "neon", "cuda", or a plugin's device */
    const char *device;   /* "cpu", or the same as `name` */
    const char *detail;   /* the hardware found, or why device_count is 0 */
    int32_t device_count; /* 0 if it cannot run here, or was left out of this build */
    int32_t is_default;   /* calls on its device use it unless the context names another */
    int32_t threads;      /* the default thread count on the CPU; 0 elsewhere */
} SamebitsBackend;

/* Lists the back ends from index 0. NULL past the end. Reaching "cuda" starts the driver, and as
 * after any use of CUDA, a child that is forked afterwards cannot use a GPU. */
SAMEBITS_API const SamebitsBackend *samebits_backend_at(int32_t index);

/* ---- The conformance table ---- */

typedef enum SamebitsOptionKind {
    /* None for all axes, an Int, or a CPU tensor of integers with rank 0 or 1. Some ops
     * take a slicing too (slicing.h). */
    SAMEBITS_OPTION_AXES = 0,
    /* A Bool, or an Int that is 0 or 1. Off by default. */
    SAMEBITS_OPTION_FLAG = 1,
    /* A bool tensor on the input's device, which is broadcast to the input's shape. */
    SAMEBITS_OPTION_MASK = 2,
    /* A plain number (an Int, Bool, Float or Text), or a CPU tensor of rank 0. */
    SAMEBITS_OPTION_NUMBER = 3,
    /* A tensor of floats on the inputs' device, which is broadcast to the output's shape. Only ops
     * of the kinds that came with ABI version 3 have one. */
    SAMEBITS_OPTION_TENSOR = 4
} SamebitsOptionKind;

typedef struct SamebitsOption {
    size_t size;
    const char *name;
    const char *summary;
    SamebitsOptionKind kind;
    /* Since ABI version 3. What a call gets if it leaves the option out, as text; empty if that is
     * the same as None. The axis of vecdot has "-1". */
    const char *default_value;
} SamebitsOption;

/* What an op wants of one input. Since ABI version 3. */
typedef struct SamebitsInput {
    size_t size;
    const char *name;
    /* "data"; or "lower_bound" or "upper_bound", for which the type's lowest or highest value means
     * that there is none. */
    const char *role;
    /* "shared": all such inputs have one type, and any but one may be a plain number, which is
     * rounded once to that type. "own": a tensor of any type for which the op has a kernel. */
    const char *type_rule;
} SamebitsInput;

/* What a simplifier may rely on, for f(a, b): an elementwise op, or a reduction of [a, b]. Two
 * values count as equal if they are both NaN, or the same number with the same sign. */
typedef struct SamebitsLaws {
    size_t size;
    int32_t commutative, associative, idempotent;
    /* Empty if there is none; else "nan", a number, or the type's "lowest" or "highest" value,
     * which is an infinity where it has one. */
    const char *identity, *absorbing;
} SamebitsLaws;

/* What an op takes and returns. No string is NULL; one that does not apply is empty. Where words
 * are listed, later versions may add others. */
typedef struct SamebitsRow {
    size_t size;
    const char *name;
    const char *summary;

    int32_t input_count;
    int32_t option_count;
    int32_t output_count;
    const char *const *inputs; /* their names */
    const SamebitsOption *const *options;

    /* The op of this table that gives the same result on slices without NaN. Often `name`. */
    const char *computes;
    /* A NaN in the slice: "propagate", "skip", "first" (its index wins; with `last`, the last
     * NaN's), "true" (it is not zero), "count", or "ieee" (it propagates, unless every number in
     * its place would give the same result, as in pow(NaN, 0)). */
    const char *nan;
    /* The result for a slice of only NaN: "nan", "first" (as above), "length", or a number (1 is
     * true). */
    const char *all_nan;
    /* The result for an empty slice: "error", "nan", or a number, such as "-inf". */
    const char *empty;
    /* "ordered" (-0 < +0), "equal" (they tie), "positive" (an exact zero result is +0), or
     * "product" (of the signs), or "kept" (a zero gives a zero of the same sign), or "ieee" (as
     * IEEE 754 has it for the function, or for each step). */
    const char *signed_zeros;
    /* "identical" (tied elements have the same bits), "first" (the lowest index; with `last`, the
     * highest), or "even" (rounding). */
    const char *ties;
    /* "exact"; "rounded" (the exact result, rounded once to nearest); or "2ulp" (the same bits
     * everywhere, within 2 ulp of the largest of 1, |result| and |max|); or "steps" (each step of
     * the summary is rounded to float32, and the last one's value to the output's type). */
    const char *accuracy;
    /* "input", "int64", "bool", "total" (floats keep their type; integers give int64, or uint64 if
     * unsigned), or "real" (floats keep their type; integers give float64); float8 gives float32.
     * For the last two the caller may choose float16, bfloat16, float32 or float64 instead, by the
     * type of the output tensor. An integer "total" may also keep the input's type, and wrap.
     * Inputs of two types count as one: the wider float (float32 for float16 with bfloat16), or for
     * two integers int64, or uint64 if both are unsigned.
     * "single": the input's type, or by the same choice float16, bfloat16 or float32. */
    const char *output_type;

    const char *sibling; /* the op with the other NaN rule */
    const char *numpy;
    const char *pytorch;
    const char *onnx;

    /* "reduction": of one input.
     * "elementwise": the inputs are broadcast together and share one type, and any but one may be a
     *     plain number, which is rounded once to that type.
     * "function": a rounded function of one element of each input, such as exp or pow.
     * "binary_reduction": a reduction of two inputs, such as vecdot.
     * "product": a product of matrices.
     * "normalisation": each element is scaled by what its slice holds, as in softmax. */
    const char *kind;
    const SamebitsLaws *float_laws, *integer_laws;

    /* Since ABI version 3: all that an adapter needs to serve an op of any kind. One that meets a
     * word that it does not know should skip the op. A plugin leaves these out. */

    const SamebitsInput *const *input_rules; /* one for each input */
    /* "broadcast": the inputs are broadcast together, and the outputs have that shape. An output
     *     may lie exactly on an input.
     * "reduce": the inputs are broadcast together, and the outputs lack the axes in `axis`. With
     *     one such axis, an input of rank 1 lies along it. Other inputs of unequal rank need
     *     negative axes, or all of them.
     * "slices": the outputs have the input's shape, and each element depends on its whole slice
     *     along the axes in `axis`. An output may lie exactly on an input.
     * "matmul": as NumPy's. The last two axes multiply and the others are broadcast. A vector
     *     counts as a row in the first place or a column in the second, and the output lacks that
     *     axis. */
    const char *shape_rule;
    /* Where the inputs may be cut into pieces, with no change to a result. "kept": along the axes
     * that the outputs have and `axis` does not name, with a call for each piece. "states": along
     * the reduced axes too, through state.h. */
    const char *cuts;
} SamebitsRow;

typedef struct SamebitsOp SamebitsOp;

/* Lists the ops from index 0. NULL past the end. */
SAMEBITS_API const SamebitsOp *samebits_op_at(int32_t index);

/* NULL if there is none; samebits_last_error then suggests the nearest name. A plugin may take the
 * name of a built-in op that is newer than ABI version 2, and its place in the list. With the
 * prefix "samebits.", a name always means the built-in op. */
SAMEBITS_API const SamebitsOp *samebits_op_find(const char *name);

/* NULL for a NULL op. */
SAMEBITS_API const SamebitsRow *samebits_op_row(const SamebitsOp *op);

/* 1 if the named back end has a kernel of this op for inputs of `dtype`, else 0. It says nothing of
 * whether the hardware is present. */
SAMEBITS_API int32_t samebits_op_has_kernel(const SamebitsOp *op, const char *backend,
                                            DLDataType dtype);

/* Loads the op's kernels for every type onto the device, in the context that a call from this
 * thread would use. Without this, a call on a GPU loads each kernel that it is the first to need,
 * and the driver then waits for all work on that GPU. On the CPU, and for a plugin's kernels, there
 * is nothing to load. Since ABI version 3. */
SAMEBITS_API SamebitsStatus samebits_preload(const SamebitsOp *op, DLDevice device);

/* ---- Packed calls ---- */

/* The indices from 0 up are TVM FFI's. */
typedef enum SamebitsValueType {
    SAMEBITS_VALUE_SLICING = -4, /* see slicing.h */
    SAMEBITS_VALUE_STATE = -3,   /* see state.h */
    /* A DLManagedTensorVersioned, whose version and read-only flag are honoured. Its deleter is
     * never called. */
    SAMEBITS_VALUE_VERSIONED_TENSOR = -2,
    SAMEBITS_VALUE_NONE = 0,
    SAMEBITS_VALUE_INT = 1,
    SAMEBITS_VALUE_BOOL = 2, /* in `integer` */
    SAMEBITS_VALUE_FLOAT = 3,
    SAMEBITS_VALUE_DTYPE = 5,
    SAMEBITS_VALUE_TENSOR = 7,
    SAMEBITS_VALUE_TEXT = 8
} SamebitsValueType;

/* Laid out as TVM FFI's TVMFFIAny. All zeros is None. */
typedef struct SamebitsValue {
    int32_t type;      /* a SamebitsValueType */
    uint32_t reserved; /* 0 */
    union {
        int64_t integer;
        double real;
        DLDataType dtype;
        const char *text;
        const DLTensor *tensor;
        const DLManagedTensorVersioned *versioned;
        struct SamebitsState *state;
        const struct SamebitsSlicing *slicing;
    } as;
} SamebitsValue;

/* Runs task(closure, i) once for each i in [0, count), on any threads, and returns when all have.
 */
typedef void SamebitsParallelFor(void *pool, int32_t count, void (*task)(void *closure, int32_t i),
                                 void *closure);

/* How to run a call. No field changes a result. A NULL context is one of all zeros. */
typedef struct SamebitsContext {
    size_t size;
    /* CUDA: the CUstream to enqueue on. NULL is the legacy default stream. */
    void *stream;
    /* CUDA: device memory for the call, 16-byte aligned, with any contents and at least the size
     * that samebits_query gave. If NULL, what is needed is allocated and freed on the stream. */
    void *workspace;
    size_t workspace_bytes;
    /* CPU: the host's threads. If NULL, the library starts its own for the first large input. */
    SamebitsParallelFor *parallel_for;
    void *pool; /* passed to parallel_for */
    /* CPU: the back end's name. If NULL, SAMEBITS_ISA or else the best that the processor has. */
    const char *isa;
    /* CPU: the most threads to use. If 0, SAMEBITS_THREADS, or else the least of the cores that
     * the process may run on, its cgroup's CPU quota and OMP_NUM_THREADS. */
    int64_t threads;
} SamebitsContext;

/* What the caller must allocate. Every output of an op has this type and shape. */
typedef struct SamebitsNeeds {
    size_t size;
    size_t workspace_bytes;
    DLDataType dtype;
    int32_t rank;
    int64_t shape[SAMEBITS_MAX_RANK];
} SamebitsNeeds;

/* Arguments are the inputs, then the options in the row's order, then the outputs. None gives an
 * option its default, but an axis of None always means all axes. Trailing options may be left out.
 *
 * Tensors may have any strides and byte_offset. kDLCPU and kDLCUDAHost (pinned) memory is reduced
 * on the CPU; kDLCUDA and kDLCUDAManaged memory on that GPU, where the call only enqueues work.
 * `result` may be NULL, and is set to None. */
SAMEBITS_API SamebitsStatus samebits_call(const SamebitsOp *op, const SamebitsContext *context,
                                          const SamebitsValue *arguments, int32_t count,
                                          SamebitsValue *result);

/* Takes the arguments of samebits_call with None, or the chosen dtype, in place of each output, and
 * fills in `needs`, whose `size` the caller has set. It reads no input data, and `data` may be
 * NULL. */
SAMEBITS_API SamebitsStatus samebits_query(const SamebitsOp *op, const SamebitsValue *arguments,
                                           int32_t count, SamebitsNeeds *needs);

typedef struct SamebitsFolded {
    size_t size;
    DLDataType dtype;
    uint64_t bits[2]; /* each output's, zero-extended */
} SamebitsFolded;

/* Evaluates an op on constants, with the kernels' own code. The first `operand_count` of the
 * `count` arguments are plain numbers, each rounded once to `dtype`: one for each input where the
 * shape rule is "broadcast", or else the elements of each input's one slice in turn. The rest are
 * as for samebits_query. Text is read as strtod reads it in the C locale ("NaN", "-inf", "-0",
 * "1e-45", "0x1p-149"), or is "true" or "false". */
SAMEBITS_API SamebitsStatus samebits_fold(const SamebitsOp *op, DLDataType dtype,
                                          const SamebitsValue *arguments, int32_t operand_count,
                                          int32_t count, SamebitsFolded *folded);

#ifdef __cplusplus
}
#endif

#endif
