#include "packed.h"

#include "convert.h"

#include <stdio.h>

const SamebitsOp *find_op(const char *name) {
    const SamebitsOp *op = samebits_op_find(name);
    const SamebitsRow *row = samebits_op_row(op);
    if (!op)
        status_is_ok(SAMEBITS_ERROR_NOT_FOUND);
    else if (row->input_count + row->option_count + row->output_count > MAX_ARGUMENTS)
        PyErr_Format(PyExc_SystemError, "%s has over %d arguments", name, MAX_ARGUMENTS);
    else
        return op;
    return NULL;
}

const SamebitsOp *built_in_named(const char *name) {
    char key[128];
    (void)snprintf(key, sizeof key, "samebits.%s", name);
    return samebits_op_find(key);
}

bool packed_query(Packed *packed, PyObject *dtype, SamebitsNeeds *needs) {
    SamebitsValue choice;
    if (!read_dtype_choice(dtype, &choice))
        return false;
    int count = packed->count + packed->row->output_count;
    for (int i = packed->count; i < count; i++)
        packed->values[i] = choice;
    needs->size = sizeof *needs;
    return status_is_ok(samebits_query(packed->op, packed->values, count, needs));
}

/* A launch waits while the GPU's queue is full, so that too may take long. */
bool packed_may_take_long(const Packed *packed) {
    for (int i = 0; i < packed->count; i++) {
        const SamebitsValue *value = &packed->values[i];
        const DLTensor *tensor = value->type == SAMEBITS_VALUE_STATE ? value->as.state->tensor
                                                                     : packed_tensor(packed, i);
        if (!tensor)
            continue;
        uint64_t elements = 1;
        for (int axis = 0; axis < tensor->ndim; axis++)
            elements *= (uint64_t)tensor->shape[axis];
        if (tensor->device.device_type != kDLCPU || elements >= LEAST_ELEMENTS_WITHOUT_GIL)
            return true;
    }
    return false;
}

PyThreadState *packed_leave_gil(const Packed *packed) {
    return packed_may_take_long(packed) ? PyEval_SaveThread() : NULL;
}

bool packed_return(PyThreadState *thread, SamebitsStatus status) {
    if (thread)
        PyEval_RestoreThread(thread);
    return status_is_ok(status);
}

bool packed_call(const Packed *packed, const SamebitsContext *context) {
    PyThreadState *thread = packed_leave_gil(packed);
    return packed_return(thread,
                         samebits_call(packed->op, context, packed->values, packed->count, NULL));
}

void packed_release(Packed *packed) {
    while (packed->count > 0)
        Py_XDECREF(packed->operands[--packed->count].owner);
}
