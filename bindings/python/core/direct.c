#include "direct.h"

#include "host.h"
#include "needs.h"

#include <string.h>

typedef struct Direct {
    const Host *host; /* of the first array, which is `like` */
    PyObject *like;
    const DLTensor *like_tensor;
    Packed packed;
    SamebitsNeeds needs; /* of new outputs, whose tensors point into it */
} Direct;

static Reading read_array(Direct *call, PyObject *object, int position) {
    static const Host *const hosts[] = {&numpy_host, &torch_host, &cupy_host, NULL};
    Operand *operand = &call->packed.operands[position];
    SamebitsValue *value = &call->packed.values[position];
    if (call->host) {
        Reading reading = call->host->read(object, operand, value);
        /* A tensor of rank 0 may be a number on the CPU beside one on a GPU. Python sorts that out.
         */
        bool follows_rank_0 =
            position < call->packed.row->input_count && call->like_tensor->ndim == 0;
        if (reading == READ_DONE && follows_rank_0 &&
            packed_tensor(&call->packed, position)->device.device_type !=
                call->like_tensor->device.device_type)
            return READ_DECLINED;
        return reading;
    }
    for (const Host *const *host = hosts; *host; host++) {
        Reading reading = (*host)->read(object, operand, value);
        if (reading == READ_DONE) {
            call->host = *host;
            call->like = object;
            call->like_tensor = packed_tensor(&call->packed, position);
        }
        if (reading != READ_DECLINED)
            return reading;
    }
    return READ_DECLINED;
}

static Reading add_argument(Direct *call, PyObject *object) {
    int position = packed_add(&call->packed);
    if (object == Py_None) /* Python knows which inputs may be left out. */
        return position < call->packed.row->input_count ? READ_DECLINED : READ_DONE;
    Operand *operand = &call->packed.operands[position];
    SamebitsValue *value = &call->packed.values[position];
    Form form = form_at(call->packed.row, position);
    if (form == FORM_AXES)
        return operand_read_integers(call->packed.row->name, "axis", object, operand, value);
    if (form == FORM_MASK || form == FORM_TENSOR)
        return call->host ? read_array(call, object, position) : READ_DECLINED;
    Reading reading = form == FORM_ARRAY ? read_array(call, object, position) : READ_DECLINED;
    if (reading != READ_DECLINED)
        return reading;
    /* For an input with a type of its own, Python makes an array of a number. */
    if (form == FORM_ARRAY &&
        strcmp(call->packed.row->input_rules[position]->type_rule, "shared") != 0)
        return READ_DECLINED;
    return operand_read_plain(object, operand, value);
}

/* The workspace comes from the host's allocator, which keeps it safe for the current stream and
 * for a graph under capture. */
static Reading run(Direct *call, size_t workspace_bytes) {
    SamebitsContext context = {.size = sizeof context};
    DLDevice device = call->like_tensor->device;
    if (device.device_type == kDLCUDA && !call->host->stream(device, &context.stream))
        return READ_FAILED;
    if (workspace_bytes == 0)
        return packed_call(&call->packed, &context) ? READ_DONE : READ_FAILED;
    SamebitsNeeds bytes = {
        .dtype = {kDLUInt, 8, 1}, .rank = 1, .shape = {(int64_t)workspace_bytes}};
    PyObject *workspace;
    Operand operand;
    operand.owner = NULL;
    SamebitsValue value;
    Reading reading =
        call->host->allocate(call->like, device, &bytes, &workspace, &operand, &value);
    if (reading == READ_DONE) {
        const DLTensor *tensor = &operand.versioned.dl_tensor;
        context.workspace = (char *)tensor->data + tensor->byte_offset;
        context.workspace_bytes = workspace_bytes;
        reading = packed_call(&call->packed, &context) ? READ_DONE : READ_FAILED;
    }
    Py_XDECREF(operand.owner);
    Py_XDECREF(workspace);
    return reading;
}

/* A GPU's workspace may depend on the output's type. Python sees to any but the default type, and
 * to a query that is refused, since the call with another type may not be. */
static Reading call_into(Direct *call, PyObject *out, PyObject **result) {
    if (!call->host->takes_out || call->packed.row->output_count != 1)
        return READ_DECLINED;
    bool is_on_gpu = call->like_tensor->device.device_type != kDLCPU;
    SamebitsNeeds needs;
    needs.workspace_bytes = 0;
    if (is_on_gpu && !needs_of(&call->packed, Py_None, &needs)) {
        PyErr_Clear();
        return READ_DECLINED;
    }
    int position = packed_add(&call->packed);
    Reading reading = read_array(call, out, position);
    if (reading != READ_DONE)
        return reading;
    const DLDataType *dtype = &packed_tensor(&call->packed, position)->dtype;
    if (is_on_gpu && memcmp(dtype, &needs.dtype, sizeof *dtype) != 0)
        return READ_DECLINED;
    reading = run(call, needs.workspace_bytes);
    if (reading == READ_DONE)
        *result = Py_NewRef(out);
    return reading;
}

/* Leaves `*output` NULL for a result that becomes a scalar. Its operand's strides hold it. */
static Reading add_new_output(Direct *call, const SamebitsNeeds *needs, PyObject **output) {
    int position = packed_add(&call->packed);
    Operand *operand = &call->packed.operands[position];
    SamebitsValue *value = &call->packed.values[position];
    DLDevice device = call->like_tensor->device;
    *output = NULL;
    if (needs->rank == 0 && call->host->scalar)
        return operand_set_compact(operand, needs, operand->strides, device, value);
    return call->host->allocate(call->like, device, needs, output, operand, value);
}

static PyObject *finish_output(const Direct *call, PyObject *const *outputs, int index) {
    const Packed *packed = &call->packed;
    if (outputs[index])
        return Py_NewRef(outputs[index]);
    const DLTensor *tensor =
        packed_tensor(packed, packed->count - packed->row->output_count + index);
    return call->host->scalar(tensor->dtype, tensor->data);
}

/* One output, or a tuple of several. */
static PyObject *finish(const Direct *call, PyObject *const *outputs, int count) {
    PyObject *tuple = count == 1 ? NULL : PyTuple_New(count);
    for (int i = 0; i < count && (tuple || count == 1); i++) {
        PyObject *item = finish_output(call, outputs, i);
        if (count == 1)
            return item;
        if (!item || PyTuple_SetItem(tuple, i, item) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static Reading call_allocating(Direct *call, PyObject *dtype, PyObject **result) {
    const SamebitsNeeds *needs = &call->needs;
    if (!needs_of(&call->packed, dtype, &call->needs))
        return READ_FAILED;
    PyObject *outputs[MAX_ARGUMENTS];
    int count = 0;
    Reading reading = READ_DONE;
    for (; reading == READ_DONE && count < call->packed.row->output_count; count++)
        reading = add_new_output(call, needs, &outputs[count]);
    if (reading == READ_DONE)
        reading = run(call, needs->workspace_bytes);
    if (reading == READ_DONE)
        *result = finish(call, outputs, count);
    while (count > 0)
        Py_XDECREF(outputs[--count]);
    return reading == READ_DONE && !*result ? READ_FAILED : reading;
}

Reading direct_call(const Bound *bound, Repeats *repeats, PyObject **result) {
    Direct call;
    call.host = NULL;
    packed_start(&call.packed, bound->op);
    PyObject *dtype = bound->dtype, *out = bound->out;
    Reading reading = READ_DONE;
    for (int i = 0; reading == READ_DONE && i < bound->count; i++)
        reading = add_argument(&call, bound->arguments[i]);
    if (reading == READ_DONE && (!call.host || (out != Py_None && dtype != Py_None)))
        reading = READ_DECLINED;
    if (reading == READ_DONE)
        reading =
            out == Py_None ? call_allocating(&call, dtype, result) : call_into(&call, out, result);
    if (reading == READ_DONE && call.host == &numpy_host && out == Py_None && dtype == Py_None)
        repeats_keep(repeats, bound->spelling, &call.packed);
    packed_release(&call.packed);
    return reading;
}
