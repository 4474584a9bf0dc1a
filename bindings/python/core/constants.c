#include "constants.h"

#include "convert.h"
#include "exported.h"

/* `owners` keeps the text of any integer that is too large for int64. */
static bool read_numbers(PyObject *numbers, SamebitsValue *values, PyObject *owners) {
    for (Py_ssize_t i = 0; i < PyTuple_Size(numbers); i++) {
        Operand operand;
        operand.owner = NULL;
        Reading reading = operand_read_plain(PyTuple_GetItem(numbers, i), &operand, &values[i]);
        if (reading == READ_DECLINED)
            PyErr_SetString(PyExc_TypeError, "samebits: only plain numbers can be folded");
        bool ok =
            reading == READ_DONE && (!operand.owner || PyList_Append(owners, operand.owner) == 0);
        Py_XDECREF(operand.owner);
        if (!ok)
            return false;
    }
    return true;
}

/* `packed` holds a stand-in for each input, then the options. */
static PyObject *evaluate_packed(const Packed *packed, DLDataType dtype, PyObject *numbers,
                                 SamebitsValue output_type) {
    const SamebitsRow *row = packed->row;
    if (PyTuple_Size(numbers) > INT32_MAX - MAX_ARGUMENTS)
        return PyErr_Format(PyExc_ValueError, "%s: too many values to fold", row->name);
    int32_t number_count = (int32_t)PyTuple_Size(numbers), count = number_count;
    SamebitsValue *values = PyMem_Calloc((size_t)count + MAX_ARGUMENTS, sizeof *values);
    if (!values)
        return PyErr_NoMemory();
    for (int i = 0; i < row->option_count; i++)
        values[count++] = packed->values[row->input_count + i];
    for (int i = 0; i < row->output_count; i++)
        values[count++] = output_type;
    PyObject *owners = PyList_New(0);
    SamebitsFolded folded = {.size = sizeof folded};
    bool ok = owners && read_numbers(numbers, values, owners) &&
              status_is_ok(samebits_fold(packed->op, dtype, values, number_count, count, &folded));
    Py_XDECREF(owners);
    PyMem_Free(values);
    if (!ok)
        return NULL;
    return Py_BuildValue("s(KK)", samebits_dtype_at(dtype_index(folded.dtype))->name,
                         (unsigned long long)folded.bits[0], (unsigned long long)folded.bits[1]);
}

PyObject *evaluate_constants(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    PyObject *dtype_name, *numbers, *objects, *output_name;
    DLDataType dtype;
    SamebitsValue output_type;
    if (!PyArg_ParseTuple(arguments, "sOO!O!O", &name, &dtype_name, &PyTuple_Type, &numbers,
                          &PyTuple_Type, &objects, &output_name) ||
        !dtype_from_name(dtype_name, &dtype) || !read_dtype_choice(output_name, &output_type))
        return NULL;
    Packed packed;
    packed_start(&packed, find_op(name));
    PyObject *result = packed.op && exported_pack(&packed, objects, false)
                           ? evaluate_packed(&packed, dtype, numbers, output_type)
                           : NULL;
    packed_release(&packed);
    return result;
}
