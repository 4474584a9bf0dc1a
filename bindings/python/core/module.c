/* samebits._core: its functions, and the library's tables as Python values. _core.pyi says what
 * each one does. */
#include "accumulate.h"
#include "constants.h"
#include "convert.h"
#include "exchange.h"
#include "exported.h"
#include "function.h"
#include "host.h"
#include "packed.h"
#include "slicing.h"
#include "state.h"

#include <samebits/plugin.h>
#include <string.h>

/* Steals `item`, which may be NULL. Any failure drops the list. */
static void append(PyObject **list, PyObject *item) {
    if (*list && (!item || PyList_Append(*list, item) < 0))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *op_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    PyObject *names = PyList_New(0);
    for (int i = 0; names && samebits_op_at(i); i++)
        append(&names, PyUnicode_FromString(samebits_op_row(samebits_op_at(i))->name));
    return names;
}

static PyObject *built_in_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    PyObject *names = PyList_New(0);
    for (int i = 0; names && samebits_op_at(i); i++) {
        const char *name = samebits_op_row(samebits_op_at(i))->name;
        if (built_in_named(name))
            append(&names, PyUnicode_FromString(name));
    }
    return names;
}

static PyObject *is_built_in(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    const SamebitsOp *op = PyArg_ParseTuple(arguments, "s", &name) ? find_op(name) : NULL;
    return op ? PyBool_FromLong(op == built_in_named(samebits_op_row(op)->name)) : NULL;
}

/* The CPU's back ends all take the same types. */
static bool has_kernel(const SamebitsOp *op, const char *device, DLDataType dtype) {
    return samebits_op_has_kernel(op, strcmp(device, "cpu") == 0 ? "scalar" : device, dtype);
}

static bool takes_dtype(const SamebitsOp *op, DLDataType dtype) {
    for (int i = 0; samebits_device_at(i); i++)
        if (has_kernel(op, samebits_device_at(i), dtype))
            return true;
    return false;
}

static bool runs_on(const SamebitsOp *op, const char *device) {
    for (int i = 0; samebits_dtype_at(i); i++)
        if (has_kernel(op, device, samebits_dtype_at(i)->dlpack))
            return true;
    return false;
}

/* Of every element type, or of those that `op` takes. */
static PyObject *list_dtypes(const SamebitsOp *op) {
    PyObject *names = PyList_New(0);
    const SamebitsDtype *dtype;
    for (int i = 0; names && (dtype = samebits_dtype_at(i)); i++)
        if (!op || takes_dtype(op, dtype->dlpack))
            append(&names, PyUnicode_FromString(dtype->name));
    return names;
}

static PyObject *dtype_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    return list_dtypes(NULL);
}

static PyObject *list_devices(const SamebitsOp *op) {
    PyObject *names = PyList_New(0);
    for (int i = 0; names && samebits_device_at(i); i++)
        if (runs_on(op, samebits_device_at(i)))
            append(&names, PyUnicode_FromString(samebits_device_at(i)));
    return names;
}

static PyObject *list_inputs(const SamebitsRow *row) {
    PyObject *names = PyList_New(0);
    for (int i = 0; names && i < row->input_count; i++)
        append(&names, PyUnicode_FromString(row->inputs[i]));
    return names;
}

static PyObject *list_input_rules(const SamebitsRow *row) {
    PyObject *rules = PyList_New(0);
    for (int i = 0; rules && i < row->input_count; i++) {
        const SamebitsInput *input = row->input_rules[i];
        append(&rules, Py_BuildValue("{ss ss ss}", "name", input->name, "role", input->role,
                                     "type_rule", input->type_rule));
    }
    return rules;
}

static PyObject *list_options(const SamebitsRow *row) {
    static const char *const kinds[] = {[FORM_AXES] = "axes",
                                        [FORM_FLAG] = "flag",
                                        [FORM_MASK] = "mask",
                                        [FORM_NUMBER] = "number",
                                        [FORM_TENSOR] = "tensor"};
    PyObject *options = PyList_New(0);
    for (int i = 0; options && i < row->option_count; i++) {
        const SamebitsOption *option = row->options[i];
        bool known = (size_t)option->kind < sizeof kinds / sizeof *kinds;
        append(&options, Py_BuildValue("{ss ss ss ss}", "name", option->name, "kind",
                                       known ? kinds[option->kind] : "other", "summary",
                                       option->summary, "default_value", option->default_value));
    }
    return options;
}

static PyObject *describe_laws(const SamebitsLaws *laws) {
    return Py_BuildValue("{sN sN sN ss ss}", "commutative", PyBool_FromLong(laws->commutative),
                         "associative", PyBool_FromLong(laws->associative), "idempotent",
                         PyBool_FromLong(laws->idempotent), "identity", laws->identity, "absorbing",
                         laws->absorbing);
}

static PyObject *describe(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    const SamebitsOp *op = PyArg_ParseTuple(arguments, "s", &name) ? find_op(name) : NULL;
    if (!op)
        return NULL;
    const SamebitsRow *row = samebits_op_row(op);
    return Py_BuildValue(
        "{ss ss ss ss ss ss ss ss ss ss ss ss ss ss sN sN sN si sN ss sN sN sN ss ss}", "name",
        row->name, "summary", row->summary, "computes", row->computes, "nan", row->nan, "all_nan",
        row->all_nan, "empty", row->empty, "signed_zeros", row->signed_zeros, "ties", row->ties,
        "accuracy", row->accuracy, "output_type", row->output_type, "sibling", row->sibling,
        "numpy", row->numpy, "pytorch", row->pytorch, "onnx", row->onnx, "dtypes", list_dtypes(op),
        "devices", list_devices(op), "inputs", list_inputs(row), "output_count", row->output_count,
        "options", list_options(row), "kind", row->kind, "float_laws",
        describe_laws(row->float_laws), "integer_laws", describe_laws(row->integer_laws),
        "input_rules", list_input_rules(row), "shape_rule", row->shape_rule, "cuts", row->cuts);
}

static PyObject *backends(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    PyObject *list = PyList_New(0);
    const SamebitsBackend *backend;
    for (int i = 0; list && (backend = samebits_backend_at(i)); i++)
        append(&list, Py_BuildValue("{ss ss ss si sO si}", "name", backend->name, "device",
                                    backend->device, "detail", backend->detail, "device_count",
                                    backend->device_count, "is_default",
                                    backend->is_default ? Py_True : Py_False, "threads",
                                    backend->threads));
    return list;
}

/* Without the GIL, which another thread's plugin may want while this one waits its turn. */
static PyObject *load_plugin(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path;
    if (!PyArg_ParseTuple(arguments, "y", &path))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    SamebitsStatus status = samebits_load_plugin(path);
    PyEval_RestoreThread(thread);
    return status_is_ok(status) ? Py_NewRef(Py_None) : NULL;
}

/* Without the GIL, since the driver may wait for the GPU. */
static PyObject *preload(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    int type, id;
    const SamebitsOp *op =
        PyArg_ParseTuple(arguments, "sii", &name, &type, &id) ? find_op(name) : NULL;
    if (!op)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    SamebitsStatus status = samebits_preload(op, (DLDevice){(DLDeviceType)type, id});
    PyEval_RestoreThread(thread);
    return status_is_ok(status) ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef functions[] = {
    {"op_names", op_names, METH_NOARGS, NULL},
    {"built_in_names", built_in_names, METH_NOARGS, NULL},
    {"is_built_in", is_built_in, METH_VARARGS, NULL},
    {"dtype_names", dtype_names, METH_NOARGS, NULL},
    {"describe", describe, METH_VARARGS, NULL},
    {"backends", backends, METH_NOARGS, NULL},
    {"load_plugin", load_plugin, METH_VARARGS, NULL},
    {"preload", preload, METH_VARARGS, NULL},
    {"make_function", make_function, METH_VARARGS, NULL},
    {"adopt_numpy", adopt_numpy, METH_VARARGS, NULL},
    {"adopt_cupy", adopt_cupy, METH_VARARGS, NULL},
    {"adopt_torch", adopt_torch, METH_VARARGS, NULL},
    {"query", exported_query, METH_VARARGS, NULL},
    {"call", exported_call, METH_VARARGS, NULL},
    {"slicing", make_slicing, METH_VARARGS, NULL},
    {"fold", evaluate_constants, METH_VARARGS, NULL},
    {"state_query", state_query, METH_VARARGS, NULL},
    {"state_partial", state_partial, METH_VARARGS, NULL},
    {"state_merge", state_merge, METH_VARARGS, NULL},
    {"state_finish", state_finish, METH_VARARGS, NULL},
    {"state_encode", state_encode, METH_VARARGS, NULL},
    {"state_encoded_shape", state_encoded_shape, METH_VARARGS, NULL},
    {"state_decode", state_decode, METH_VARARGS, NULL},
    {"accumulate", accumulate, METH_VARARGS, NULL},
    {"dtype_of", exported_dtype, METH_O, NULL},
    {"has_exchange_api", has_exchange_api, METH_O, NULL},
    {"exchange_stream", exchange_stream, METH_O, NULL},
    {"exchange_empty", exchange_empty, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "samebits._core", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddStringConstant(module, "VERSION", SAMEBITS_VERSION) < 0 ||
                   PyModule_AddIntConstant(module, "MAX_RANK", SAMEBITS_MAX_RANK) < 0))
        Py_CLEAR(module);
    return module;
}
