#include "slicing.h"

#include "exported.h"
#include "state.h"

#include <samebits/slicing.h>

/* What the capsule points to. The slicing comes first, so that is a pointer to it too. */
typedef struct Held {
    SamebitsSlicing slicing;
    SamebitsState start;
    Operand operand;    /* the labels, or the tensor of `start` */
    PyObject *exported; /* keeps the operand's data alive */
} Held;

static void free_held(Held *held) {
    Py_XDECREF(held->operand.owner);
    Py_XDECREF(held->exported);
    PyMem_Free(held);
}

static void free_capsule(PyObject *capsule) {
    free_held(PyCapsule_GetPointer(capsule, SLICING_CAPSULE));
}

/* The array is the labels, unless it comes with a state's label. */
static bool hold_array(Held *held, PyObject *exported, PyObject *label) {
    SamebitsValue value = {0};
    if (exported_read(exported, &held->operand, &value) == READ_FAILED)
        return false;
    if (value.type != SAMEBITS_VALUE_VERSIONED_TENSOR) {
        PyErr_Format(PyExc_TypeError, "samebits: an array was exported as %R; wanted DLPack",
                     exported);
        return false;
    }
    held->exported = Py_NewRef(exported);
    const DLTensor *tensor = &held->operand.versioned.dl_tensor;
    if (label == Py_None) {
        held->slicing.labels = tensor;
        return true;
    }
    if (!read_state_label(label, &held->start))
        return false;
    held->start.size = sizeof held->start;
    held->start.tensor = tensor;
    held->slicing.start = &held->start;
    return true;
}

PyObject *make_slicing(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int kind, reverse;
    long long axis, count, window, offset, min_count;
    PyObject *exported, *label;
    if (!PyArg_ParseTuple(arguments, "ipLLLLLOO", &kind, &reverse, &axis, &count, &window, &offset,
                          &min_count, &exported, &label))
        return NULL;
    Held *held = PyMem_Calloc(1, sizeof *held);
    if (!held)
        return PyErr_NoMemory();
    held->slicing = (SamebitsSlicing){.size = sizeof held->slicing,
                                      .kind = kind,
                                      .reverse = reverse,
                                      .axis = axis,
                                      .count = count,
                                      .window = window,
                                      .offset = offset,
                                      .min_count = min_count};
    bool ok = exported == Py_None || hold_array(held, exported, label);
    PyObject *capsule = ok ? PyCapsule_New(held, SLICING_CAPSULE, free_capsule) : NULL;
    if (!capsule)
        free_held(held);
    return capsule;
}
