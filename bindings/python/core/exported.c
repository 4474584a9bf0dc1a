#include "exported.h"

#include "convert.h"
#include "exchange.h"
#include "host.h"

Reading exported_read(PyObject *object, Operand *operand, SamebitsValue *value) {
    if (PyTuple_CheckExact(object) && PyTuple_Size(object) == 2) {
        Reading reading = operand_read_capsule(PyTuple_GetItem(object, 0), operand, value);
        return reading == READ_DONE ? operand_set_strides(operand, PyTuple_GetItem(object, 1))
                                    : reading;
    }
    Reading reading = operand_read_plain(object, operand, value);
    if (reading == READ_DECLINED)
        reading = operand_read_capsule(object, operand, value);
    if (reading == READ_DECLINED)
        reading = numpy_host.read(object, operand, value);
    if (reading != READ_DECLINED)
        return reading;
    const DLPackExchangeAPI *api = exchange_api_of((PyObject *)Py_TYPE(object));
    return api ? exchange_read(api, object, operand, value) : READ_DECLINED;
}

bool exported_add(Packed *packed, PyObject *object, Form form) {
    if (!object)
        return false;
    int position = packed_add(packed);
    Operand *operand = &packed->operands[position];
    SamebitsValue *value = &packed->values[position];
    if (form == FORM_AXES && PyCapsule_IsValid(object, SLICING_CAPSULE)) {
        value->type = SAMEBITS_VALUE_SLICING;
        value->as.slicing = PyCapsule_GetPointer(object, SLICING_CAPSULE);
        return true;
    }
    const char *op = packed->row ? packed->row->name : "samebits";
    Reading reading = form == FORM_AXES ? operand_read_integers(op, "axis", object, operand, value)
                                        : exported_read(object, operand, value);
    if (reading == READ_DECLINED)
        PyErr_Format(PyExc_TypeError, "%s: an array was exported as %R; wanted DLPack", op, object);
    return reading == READ_DONE;
}

bool exported_pack(Packed *packed, PyObject *objects, bool with_outputs) {
    const SamebitsRow *row = packed->row;
    int count = row->input_count + row->option_count + (with_outputs ? row->output_count : 0);
    for (int i = 0; i < count; i++)
        if (!exported_add(packed, PyTuple_GetItem(objects, i), form_at(row, i)))
            return false;
    return true;
}

PyObject *exported_query(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    PyObject *objects, *dtype;
    if (!PyArg_ParseTuple(arguments, "sO!O", &name, &PyTuple_Type, &objects, &dtype))
        return NULL;
    Packed packed;
    packed_start(&packed, find_op(name));
    SamebitsNeeds needs;
    bool ok =
        packed.op && exported_pack(&packed, objects, false) && packed_query(&packed, dtype, &needs);
    packed_release(&packed);
    if (!ok)
        return NULL;
    return Py_BuildValue("Nsn", shape_to_tuple(needs.shape, needs.rank),
                         samebits_dtype_at(dtype_index(needs.dtype))->name,
                         (Py_ssize_t)needs.workspace_bytes);
}

PyObject *exported_call(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    PyObject *objects;
    SamebitsContext context = {.size = sizeof context};
    Py_ssize_t workspace_bytes;
    if (!PyArg_ParseTuple(arguments, "sO!O&O&n", &name, &PyTuple_Type, &objects, read_address,
                          &context.stream, read_address, &context.workspace, &workspace_bytes))
        return NULL;
    context.workspace_bytes = (size_t)workspace_bytes;
    Packed packed;
    packed_start(&packed, find_op(name));
    bool ok = packed.op && exported_pack(&packed, objects, true) && packed_call(&packed, &context);
    packed_release(&packed);
    return ok ? Py_NewRef(Py_None) : NULL;
}

PyObject *exported_dtype(PyObject *Py_UNUSED(module), PyObject *object) {
    Operand operand = {0};
    SamebitsValue value = {0};
    Reading reading = exported_read(object, &operand, &value);
    Py_XDECREF(operand.owner);
    if (reading == READ_FAILED)
        return NULL;
    const SamebitsDtype *dtype = samebits_dtype_at(dtype_index(operand.versioned.dl_tensor.dtype));
    return Py_BuildValue("z", dtype ? dtype->name : NULL);
}
