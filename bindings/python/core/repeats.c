#include "repeats.h"

#include "convert.h"
#include "numpy_host.h"

#include <string.h>

enum { REPEAT_COUNT = 4, MAX_GIVEN = 6, MAX_REPEATED_RANK = 6 };

typedef struct Kept {
    PyObject *constant; /* a reference, or NULL for an array */
    DLTensor tensor;    /* of an array, or of a tuple of axes, which `strides` then holds */
    int64_t shape[MAX_REPEATED_RANK], strides[MAX_REPEATED_RANK];
} Kept;

typedef struct Repeat {
    const SamebitsOp *op; /* NULL if there is no call here */
    PyObject *keywords;   /* a reference, or NULL */
    Py_ssize_t positional_count;
    int given_count, value_count;
    bool may_take_long;
    Kept output, given[MAX_GIVEN];
    SamebitsValue values[MAX_ARGUMENTS]; /* its tensors are those above */
} Repeat;

/* A call with ** has a new tuple each time, of the same strings. */
static bool are_same_keywords(PyObject *kept, PyObject *given) {
    if (kept == given || !kept || !given)
        return kept == given;
    Py_ssize_t count = PyTuple_Size(kept), same = 0;
    if (PyTuple_Size(given) != count)
        return false;
    while (same < count && PyTuple_GetItem(kept, same) == PyTuple_GetItem(given, same))
        same++;
    return same == count;
}

/* Also points its tensors at the arrays, as far as they match. */
static bool is_repeated(Repeat *repeat, const Spelling *spelling) {
    if (repeat->positional_count != spelling->positional_count || !repeat->op ||
        !are_same_keywords(repeat->keywords, spelling->keywords))
        return false;
    for (int i = 0; i < repeat->given_count; i++) {
        Kept *kept = &repeat->given[i];
        if (kept->constant ? kept->constant != spelling->given[i]
                           : !numpy_follow(spelling->given[i], &kept->tensor))
            return false;
    }
    return true;
}

static PyObject *run(Repeat *repeat) {
    DLTensor *output = &repeat->output.tensor;
    int64_t element;
    PyObject *array = NULL;
    if (output->ndim == 0)
        output->data = &element;
    else if (!(array = numpy_empty(output)))
        return NULL;
    PyThreadState *thread = repeat->may_take_long ? PyEval_SaveThread() : NULL;
    SamebitsStatus status =
        samebits_call(repeat->op, NULL, repeat->values, repeat->value_count, NULL);
    output->data = NULL;
    if (packed_return(thread, status))
        return array ? array : numpy_scalar(output->dtype, &element);
    Py_XDECREF(array);
    return NULL;
}

Reading repeats_call(Repeats *repeats, const Spelling *spelling, PyObject **result) {
    if (!repeats->calls || repeats->is_in_use)
        return READ_DECLINED;
    for (Repeat *repeat = repeats->calls; repeat < repeats->calls + REPEAT_COUNT; repeat++) {
        if (!is_repeated(repeat, spelling))
            continue;
        repeats->is_in_use = true;
        *result = run(repeat);
        repeats->is_in_use = false;
        return *result ? READ_DONE : READ_FAILED;
    }
    return READ_DECLINED;
}

/* Whether the same object is sure to have the same value. */
static bool is_constant(PyObject *object) {
    if (!PyTuple_CheckExact(object))
        return object == Py_None || PyBool_Check(object) || PyLong_CheckExact(object) ||
               PyFloat_CheckExact(object);
    Py_ssize_t count = PyTuple_Size(object);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyLong_CheckExact(PyTuple_GetItem(object, i)))
            return false;
    return count <= MAX_REPEATED_RANK;
}

/* The tensor that was read from an array at that slot, or NULL. */
static const DLTensor *array_at(const Packed *packed, int slot) {
    bool is_packed = slot < packed->count - packed->row->output_count;
    return is_packed && form_at(packed->row, slot) != FORM_AXES ? packed_tensor(packed, slot)
                                                                : NULL;
}

static bool can_keep(const Spelling *spelling, const Packed *packed) {
    if (spelling->count > MAX_GIVEN || packed->row->output_count != 1 ||
        packed_tensor(packed, packed->count - 1)->ndim > MAX_REPEATED_RANK)
        return false;
    for (int i = 0; i < packed->count; i++)
        if (packed->values[i].type == SAMEBITS_VALUE_TEXT)
            return false;
    for (int i = 0; i < spelling->count; i++) {
        const DLTensor *array = array_at(packed, spelling->slots[i]);
        if (array ? array->ndim > MAX_REPEATED_RANK : !is_constant(spelling->given[i]))
            return false;
    }
    return true;
}

static SamebitsValue keep_tensor(Kept *kept, const DLTensor *tensor) {
    kept->tensor = *tensor;
    kept->tensor.shape = kept->shape;
    kept->tensor.strides = tensor->strides ? kept->strides : NULL;
    for (int axis = 0; axis < tensor->ndim; axis++) {
        kept->shape[axis] = tensor->shape[axis];
        kept->strides[axis] = tensor->strides ? tensor->strides[axis] : 0;
    }
    return (SamebitsValue){SAMEBITS_VALUE_TENSOR, .as.tensor = &kept->tensor};
}

static void forget(Repeat *repeat) {
    Py_CLEAR(repeat->keywords);
    for (int i = 0; i < repeat->given_count; i++)
        Py_CLEAR(repeat->given[i].constant);
}

void repeats_keep(Repeats *repeats, const Spelling *spelling, const Packed *packed) {
    if (repeats->is_in_use || !can_keep(spelling, packed))
        return;
    if (!repeats->calls && !(repeats->calls = PyMem_Calloc(REPEAT_COUNT, sizeof(Repeat))))
        return;
    Repeat *repeat = &repeats->calls[repeats->oldest];
    repeats->oldest = (repeats->oldest + 1) % REPEAT_COUNT;
    repeats->is_in_use = true; /* freeing a keyword of a subclass of str may run code */
    forget(repeat);
    repeats->is_in_use = false;
    repeat->op = packed->op;
    repeat->keywords = Py_XNewRef(spelling->keywords);
    repeat->positional_count = spelling->positional_count;
    repeat->given_count = spelling->count;
    repeat->value_count = packed->count;
    repeat->may_take_long = packed_may_take_long(packed);
    int last = packed->count - 1;
    memcpy(repeat->values, packed->values, (size_t)last * sizeof *packed->values);
    repeat->values[last] = keep_tensor(&repeat->output, packed_tensor(packed, last));
    for (int i = 0; i < spelling->count; i++) {
        Kept *kept = &repeat->given[i];
        int slot = spelling->slots[i];
        const DLTensor *tensor = slot < last ? packed_tensor(packed, slot) : NULL;
        if (tensor)
            repeat->values[slot] = keep_tensor(kept, tensor);
        if (array_at(packed, slot))
            continue;
        kept->constant = Py_NewRef(spelling->given[i]);
        if (tensor)
            kept->tensor.data =
                memcpy(kept->strides, tensor->data, (size_t)kept->shape[0] * sizeof(int64_t));
    }
}

void repeats_free(Repeats *repeats) {
    for (int i = 0; repeats->calls && i < REPEAT_COUNT; i++)
        forget(&repeats->calls[i]);
    PyMem_Free(repeats->calls);
}
