#include "function.h"

#include "convert.h"
#include "direct.h"
#include "packed.h"

#include <string.h>

/* A keyword in source code is an interned string, so its address tells which it is. */
typedef struct Keyword {
    PyObject *name;
    int slot;
} Keyword;

/* It is the state of a module object: a built-in bound to one prints and pickles as a plain
 * function. */
typedef struct Function {
    PyMethodDef definition;
    const SamebitsOp *op;
    const SamebitsRow *row;
    int required_count;
    int positional_count;
    int positional_slots[MAX_SLOTS];
    int needs_out_slot;            /* of the flag that reads the old output, or -1 */
    PyObject *name;                /* owns definition.ml_name */
    PyObject *doc;                 /* owns definition.ml_doc */
    PyObject *defaults;            /* owns left_out */
    PyObject *left_out[MAX_SLOTS]; /* what each slot gets if the call does not fill it */
    PyObject *slots;               /* keyword -> slot */
    int keyword_count;
    Keyword keywords[2 * MAX_SLOTS]; /* the first items of `slots`, which owns them */
    PyObject *name_of_dtype;
    PyObject *general_call;
    PyObject *reword;
    Repeats repeats;
} Function;

static void free_function(void *holder) {
    Function *function = PyModule_GetState(holder);
    Py_XDECREF(function->name);
    Py_XDECREF(function->doc);
    Py_XDECREF(function->defaults);
    Py_XDECREF(function->slots);
    Py_XDECREF(function->name_of_dtype);
    Py_XDECREF(function->general_call);
    Py_XDECREF(function->reword);
    repeats_free(&function->repeats);
}

static PyModuleDef holder_definition = {PyModuleDef_HEAD_INIT, .m_name = "samebits",
                                        .m_size = sizeof(Function), .m_free = free_function};

/* -1 if there is none. */
static long slot_named(const Function *function, PyObject *keyword) {
    for (int i = 0; i < function->keyword_count; i++)
        if (function->keywords[i].name == keyword)
            return function->keywords[i].slot;
    PyObject *found = PyDict_GetItem(function->slots, keyword);
    return found ? PyLong_AsLong(found) : -1;
}

/* Fills each slot with a borrowed reference. Bit i of `given_slots` says that the caller filled
 * slot i. */
static bool bind(const Function *function, Spelling *spelling, PyObject **slots,
                 unsigned *given_slots) {
    PyObject *const *given = spelling->given, *keywords = spelling->keywords;
    Py_ssize_t positional_count = spelling->positional_count;
    const char *name = function->definition.ml_name;
    if (positional_count > function->positional_count) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments (%zd given)",
                     name, function->positional_count, positional_count);
        return false;
    }
    memcpy(slots, function->left_out, sizeof function->left_out);
    unsigned filled = 0;
    spelling->count = 0;
    for (int i = 0; i < positional_count; i++) {
        slots[function->positional_slots[i]] = given[i];
        filled |= 1U << function->positional_slots[i];
        spelling->slots[spelling->count++] = function->positional_slots[i];
    }
    for (Py_ssize_t i = 0, count = keywords ? PyTuple_Size(keywords) : 0; i < count; i++) {
        PyObject *keyword = PyTuple_GetItem(keywords, i);
        long slot = slot_named(function, keyword);
        if (slot < 0 || filled >> slot & 1) {
            PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", name,
                         slot < 0 ? "an unexpected keyword" : "multiple values for", keyword);
            return false;
        }
        filled |= 1U << slot;
        spelling->slots[spelling->count++] = (int)slot;
        slots[slot] = given[positional_count + i];
    }
    for (int i = 0; i < function->required_count; i++) {
        if (!(filled >> i & 1)) {
            PyErr_Format(PyExc_TypeError, "%s() missing required argument '%s'", name,
                         function->row->inputs[i]);
            return false;
        }
    }
    *given_slots = filled;
    return true;
}

/* The options after the last one that was given are left out. The library has the same defaults. */
static int count_to_pack(const SamebitsRow *row, unsigned given_slots) {
    unsigned inputs = (1U << row->input_count) - 1;
    unsigned packable = (1U << (row->input_count + row->option_count)) - 1;
    return 32 - __builtin_clz((given_slots | inputs) & packable);
}

static bool allows_new_output(const Function *function, PyObject *const *slots,
                              unsigned given_slots) {
    int slot = function->needs_out_slot;
    int reads_output = slot >= 0 && given_slots >> slot & 1 ? PyObject_IsTrue(slots[slot]) : 0;
    if (reads_output > 0)
        PyErr_Format(PyExc_ValueError, "%s: accumulate is set and out is None; wanted an array",
                     function->definition.ml_name);
    return reads_output == 0;
}

static PyObject *call_in_python(const Function *function, PyObject *const *slots, int count,
                                PyObject *dtype, PyObject *out) {
    PyObject *list = PyList_New(count);
    if (!list)
        return NULL;
    for (int i = 0; i < count; i++)
        PyList_SetItem(list, i, Py_NewRef(slots[i]));
    PyObject *result = PyObject_CallFunctionObjArgs(function->general_call, list, dtype, out, NULL);
    Py_DECREF(list);
    return result;
}

/* If rewording fails, the exception stays as it was. */
static void reword_exception(const Function *function, PyObject *keywords) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError) && !PyErr_ExceptionMatches(PyExc_ValueError))
        return;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    Py_XDECREF(PyObject_CallFunctionObjArgs(function->reword, error, keywords, NULL));
    PyErr_Restore(type, error, traceback);
}

/* Not inlined: a repeated call would pay for its frame. */
__attribute__((noinline)) static PyObject *bind_and_call(Function *function, Spelling *spelling) {
    const SamebitsRow *row = function->row;
    PyObject *slots[MAX_SLOTS];
    unsigned given_slots;
    if (!bind(function, spelling, slots, &given_slots))
        return NULL;
    int count = row->input_count + row->option_count;
    PyObject *dtype = slots[count], *out = slots[count + 1], *result = NULL;
    if (out == Py_None && !allows_new_output(function, slots, given_slots))
        return NULL;
    dtype = dtype == Py_None ? Py_NewRef(dtype)
                             : PyObject_CallFunctionObjArgs(function->name_of_dtype, dtype, NULL);
    Bound bound = {function->op, slots, count_to_pack(row, given_slots), dtype, out, spelling};
    if (dtype && direct_call(&bound, &function->repeats, &result) == READ_DECLINED)
        result = call_in_python(function, slots, count, dtype, out);
    Py_XDECREF(dtype);
    if (!result && spelling->keywords)
        reword_exception(function, spelling->keywords);
    return result;
}

static PyObject *call(PyObject *holder, PyObject *const *given, Py_ssize_t positional_count,
                      PyObject *keywords) {
    Function *function = PyModule_GetState(holder);
    Spelling spelling;
    spelling.given = given;
    spelling.positional_count = positional_count;
    spelling.keywords = keywords;
    PyObject *result;
    if (repeats_call(&function->repeats, &spelling, &result) != READ_DECLINED)
        return result;
    return bind_and_call(function, &spelling);
}

static void read_slots(Function *function) {
    const SamebitsRow *row = function->row;
    function->needs_out_slot = -1;
    for (int i = 0; i < row->option_count; i++)
        if (strcmp(row->options[i]->name, "accumulate") == 0)
            function->needs_out_slot = row->input_count + i;
    for (int i = 0; i < MAX_SLOTS; i++)
        function->left_out[i] =
            i < PyTuple_Size(function->defaults) ? PyTuple_GetItem(function->defaults, i) : Py_None;
    PyObject *name, *slot;
    for (Py_ssize_t at = 0; function->keyword_count < 2 * MAX_SLOTS &&
                            PyDict_Next(function->slots, &at, &name, &slot);)
        function->keywords[function->keyword_count++] = (Keyword){name, (int)PyLong_AsLong(slot)};
}

/* A converter for PyArg_ParseTuple, from a tuple of slots to a Function's positional arguments. */
static int read_positional_slots(PyObject *slots, void *address) {
    Function *function = address;
    function->positional_count = (int)PyTuple_Size(slots);
    for (int i = 0; i < function->positional_count && i < MAX_SLOTS; i++)
        function->positional_slots[i] = (int)PyLong_AsLong(PyTuple_GetItem(slots, i));
    return !PyErr_Occurred();
}

PyObject *make_function(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *key;
    Function made = {0};
    if (!PyArg_ParseTuple(arguments, "sUUO!O!iO&OOO", &key, &made.name, &made.doc, &PyDict_Type,
                          &made.slots, &PyTuple_Type, &made.defaults, &made.required_count,
                          read_positional_slots, &made, &made.name_of_dtype, &made.general_call,
                          &made.reword))
        return NULL;
    made.op = find_op(key);
    const char *name = made.op ? PyUnicode_AsUTF8AndSize(made.name, NULL) : NULL;
    const char *doc = name ? PyUnicode_AsUTF8AndSize(made.doc, NULL) : NULL;
    PyObject *holder = doc ? PyModule_Create(&holder_definition) : NULL;
    if (!holder)
        return NULL;
    made.row = samebits_op_row(made.op);
    made.definition =
        (PyMethodDef){name, (PyCFunction)(void (*)(void))call, METH_FASTCALL | METH_KEYWORDS, doc};
    read_slots(&made);
    Py_INCREF(made.name);
    Py_INCREF(made.doc);
    Py_INCREF(made.defaults);
    Py_INCREF(made.slots);
    Py_INCREF(made.name_of_dtype);
    Py_INCREF(made.general_call);
    Py_INCREF(made.reword);
    Function *function = PyModule_GetState(holder);
    *function = made;
    bool has_key = PyModule_AddStringConstant(holder, "op_key", key) == 0;
    PyObject *package = has_key ? PyModule_GetNameObject(holder) : NULL;
    PyObject *result = package ? PyCFunction_NewEx(&function->definition, holder, package) : NULL;
    Py_XDECREF(package);
    Py_DECREF(holder);
    return result;
}
