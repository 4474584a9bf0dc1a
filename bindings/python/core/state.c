#include "state.h"

#include "convert.h"
#include "exported.h"

/* The arguments of samebits_partial that lie between the inputs and the options. */
enum { CHUNK_DTYPE, CHUNK_OFFSET, CHUNK_SHAPE, CHUNK_COUNT };

typedef SamebitsStatus StateFunction(const SamebitsOp *op, const SamebitsContext *context,
                                     const SamebitsValue *arguments, int32_t count);

static const char *name_of(DLDataType dtype) { return samebits_dtype_at(dtype_index(dtype))->name; }

static PyObject *label_of(const SamebitsState *state) {
    return Py_BuildValue("sssNNL", samebits_op_row(state->op)->name, name_of(state->input),
                         name_of(state->output), PyBool_FromLong(state->last),
                         PyBool_FromLong(state->masked), (long long)state->length);
}

int read_state_label(PyObject *label, void *address) {
    const char *name;
    PyObject *input, *output;
    int last, masked;
    long long length;
    if (!PyArg_ParseTuple(label, "sOOppL", &name, &input, &output, &last, &masked, &length))
        return false;
    SamebitsState *state = address;
    const SamebitsOp *op = built_in_named(name); /* No other op has states. */
    *state = (SamebitsState){.op = op, .last = last, .masked = masked, .length = length};
    return status_is_ok(op ? SAMEBITS_OK : SAMEBITS_ERROR_NOT_FOUND) &&
           dtype_from_name(input, &state->input) && dtype_from_name(output, &state->output);
}

/* Adds `state` as the next argument, with an exported array as its tensor. */
static bool add_state(Packed *packed, PyObject *exported, SamebitsState *state) {
    int position = packed->count;
    if (!exported_add(packed, exported, FORM_ARRAY))
        return false;
    state->size = sizeof *state;
    state->tensor = packed_tensor(packed, position);
    packed->values[position] = (SamebitsValue){SAMEBITS_VALUE_STATE, .as.state = state};
    return true;
}

static bool add_options(Packed *packed, PyObject *options) {
    const SamebitsRow *row = packed->row;
    for (int i = 0; i < row->option_count; i++)
        if (!exported_add(packed, PyTuple_GetItem(options, i), (Form)row->options[i]->kind))
            return false;
    return true;
}

static bool add_chunk(Packed *packed, PyObject *chunk, PyObject *options) {
    int count = packed->row->input_count;
    PyObject *shape = PyTuple_GetItem(chunk, count + CHUNK_SHAPE);
    if (!shape)
        return false;
    if (count + CHUNK_COUNT + packed->row->option_count >= MAX_ARGUMENTS) {
        PyErr_Format(PyExc_SystemError, "%s has too many options", packed->row->name);
        return false;
    }
    for (int i = 0; i < count; i++)
        if (!exported_add(packed, PyTuple_GetItem(chunk, i), FORM_ARRAY))
            return false;
    PyObject *dtype = PyTuple_GetItem(chunk, count + CHUNK_DTYPE);
    PyObject *offset = PyTuple_GetItem(chunk, count + CHUNK_OFFSET);
    return read_dtype_choice(dtype, &packed->values[packed_add(packed)]) &&
           exported_add(packed, offset, FORM_NUMBER) &&
           operand_read_integers(packed->row->name, "shape", shape,
                                 &packed->operands[packed_add(packed)],
                                 &packed->values[count + CHUNK_SHAPE]) == READ_DONE &&
           add_options(packed, options);
}

static bool run(StateFunction *function, const Packed *packed, const SamebitsContext *context) {
    PyThreadState *thread = packed_leave_gil(packed);
    return packed_return(thread, function(packed->op, context, packed->values, packed->count));
}

PyObject *state_query(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    PyObject *chunk, *options;
    if (!PyArg_ParseTuple(arguments, "sOO", &name, &chunk, &options))
        return NULL;
    Packed packed;
    packed_start(&packed, find_op(name));
    SamebitsNeeds needs = {.size = sizeof needs};
    bool ok = packed.op && add_chunk(&packed, chunk, options) &&
              exported_add(&packed, Py_None, FORM_ARRAY) &&
              status_is_ok(samebits_partial_query(packed.op, packed.values, packed.count, &needs));
    packed_release(&packed);
    if (!ok)
        return NULL;
    return Py_BuildValue("Nn", shape_to_tuple(needs.shape, needs.rank),
                         (Py_ssize_t)needs.workspace_bytes);
}

PyObject *state_partial(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    PyObject *chunk, *options, *tensor;
    SamebitsContext context = {.size = sizeof context};
    Py_ssize_t workspace_bytes;
    if (!PyArg_ParseTuple(arguments, "sOOOO&O&n", &name, &chunk, &options, &tensor, read_address,
                          &context.stream, read_address, &context.workspace, &workspace_bytes))
        return NULL;
    context.workspace_bytes = (size_t)workspace_bytes;
    Packed packed;
    packed_start(&packed, find_op(name));
    SamebitsState state = {0};
    bool ok = packed.op && add_chunk(&packed, chunk, options) &&
              add_state(&packed, tensor, &state) && run(samebits_partial, &packed, &context);
    packed_release(&packed);
    return ok ? label_of(&state) : NULL;
}

PyObject *state_merge(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *a_tensor, *b_tensor, *merged_tensor;
    SamebitsState a, b, merged = {0};
    SamebitsContext context = {.size = sizeof context};
    if (!PyArg_ParseTuple(arguments, "OO&OO&OO&", &a_tensor, read_state_label, &a, &b_tensor,
                          read_state_label, &b, &merged_tensor, read_address, &context.stream))
        return NULL;
    Packed packed;
    packed_start(&packed, a.op);
    bool ok = add_state(&packed, a_tensor, &a) && add_state(&packed, b_tensor, &b) &&
              add_state(&packed, merged_tensor, &merged) && run(samebits_merge, &packed, &context);
    packed_release(&packed);
    return ok ? label_of(&merged) : NULL;
}

PyObject *state_finish(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tensor, *options, *outputs;
    SamebitsState state;
    SamebitsContext context = {.size = sizeof context};
    if (!PyArg_ParseTuple(arguments, "OO&OOO&", &tensor, read_state_label, &state, &options,
                          &outputs, read_address, &context.stream))
        return NULL;
    Packed packed;
    packed_start(&packed, state.op);
    bool ok = add_state(&packed, tensor, &state) && add_options(&packed, options);
    for (int i = 0; ok && i < packed.row->output_count; i++)
        ok = exported_add(&packed, PyTuple_GetItem(outputs, i), FORM_ARRAY);
    ok = ok && run(samebits_finish, &packed, &context);
    packed_release(&packed);
    return ok ? Py_NewRef(Py_None) : NULL;
}

/* With NULL for `bytes`, it only measures. */
static bool encode(const Packed *packed, char *bytes, size_t *size) {
    PyThreadState *thread = packed_leave_gil(packed);
    return packed_return(thread, samebits_state_encode(packed->values[0].as.state, bytes, size));
}

PyObject *state_encode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tensor, *bytes = NULL;
    SamebitsState state;
    if (!PyArg_ParseTuple(arguments, "OO&", &tensor, read_state_label, &state))
        return NULL;
    Packed packed;
    packed_start(&packed, state.op);
    size_t size = 0;
    if (add_state(&packed, tensor, &state) && encode(&packed, NULL, &size))
        bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (bytes && !encode(&packed, PyBytes_AsString(bytes), &size))
        Py_CLEAR(bytes);
    packed_release(&packed);
    return bytes;
}

PyObject *state_encoded_shape(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *bytes;
    if (!PyArg_ParseTuple(arguments, "S", &bytes))
        return NULL;
    const char *data = PyBytes_AsString(bytes);
    size_t size = (size_t)PyBytes_Size(bytes);
    SamebitsNeeds needs = {.size = sizeof needs};
    PyThreadState *thread = size >= LEAST_ELEMENTS_WITHOUT_GIL ? PyEval_SaveThread() : NULL;
    bool ok = packed_return(thread, samebits_state_decode(data, size, &needs, NULL));
    return ok ? shape_to_tuple(needs.shape, needs.rank) : NULL;
}

PyObject *state_decode(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *bytes, *tensor;
    if (!PyArg_ParseTuple(arguments, "SO", &bytes, &tensor))
        return NULL;
    const char *data = PyBytes_AsString(bytes);
    size_t size = (size_t)PyBytes_Size(bytes);
    Packed packed;
    packed_start(&packed, NULL);
    SamebitsState state = {0};
    bool ok = add_state(&packed, tensor, &state);
    if (ok) {
        PyThreadState *thread = packed_leave_gil(&packed);
        ok = packed_return(thread, samebits_state_decode(data, size, NULL, &state));
    }
    packed_release(&packed);
    return ok ? label_of(&state) : NULL;
}
