#include "arguments.h"

#include "host.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define WANTED "wanted None, a bool, a number, text, a tuple or list of axes, a dtype or a tensor"

/* One argument of a call. */
typedef struct Slot {
    const char *op, *name;
    bool takes_axes;
    SamebitsValue *value;
    char *digits;
} Slot;

static Slot slot_at(const SamebitsRow *row, int32_t index, Arguments *arguments) {
    Slot slot = {row->name, "out", false, &arguments->values[index], arguments->digits[index]};
    int32_t option = index - row->input_count;
    if (option < 0) {
        slot.name = row->inputs[index];
    } else if (option < arguments->option_count) {
        slot.name = row->options[option]->name;
        slot.takes_axes = row->options[option]->kind == SAMEBITS_OPTION_AXES;
    }
    return slot;
}

const DLTensor *value_tensor(const TvmValue *value) {
    return value->type == TVM_TENSOR              ? &value->as.object->as.tensor
           : value->type == SAMEBITS_VALUE_TENSOR ? value->as.tensor
                                                  : NULL;
}

const char *value_text(const TvmValue *value) {
    if (value->type != TVM_SMALL_STRING && value->type != TVM_STRING)
        return value->type == SAMEBITS_VALUE_TEXT ? value->as.text : NULL;
    /* TVM FFI ends every string with a zero byte, but a string may hold others. */
    TvmSpan text = value->type == TVM_STRING
                       ? value->as.object->as.span
                       : (TvmSpan){value->as.small_string, value->small_length};
    return memchr(text.data, 0, text.length) ? NULL : text.data;
}

bool value_is_output(const TvmValue *value) {
    return value->type == TVM_TENSOR || value->type == SAMEBITS_VALUE_TENSOR ||
           value->type == SAMEBITS_VALUE_DTYPE;
}

static int read_string(Slot slot, const char *text) {
    if (!text)
        return tvm_raise("ValueError", "%s: %s has a zero byte; wanted the text of a number",
                         slot.op, slot.name);
    *slot.value = (SamebitsValue){.type = SAMEBITS_VALUE_TEXT, .as.text = text};
    return 0;
}

/* The library takes an integer beyond int64 as text. */
static int read_big_integer(Slot slot, const TvmBigInteger *big) {
    if (big->word_count != 2)
        return tvm_raise("ValueError",
                         "%s: %s is an integer of over 128 bits; wanted a smaller one, or its text",
                         slot.op, slot.name);
    unsigned __int128 bits = (unsigned __int128)big->words[1] << 64 | big->words[0];
    bool negative = bits >> 127;
    unsigned __int128 magnitude = negative ? -bits : bits;
    (void)snprintf(slot.digits, DIGITS_BYTES, "%s0x%.0" PRIx64 "%016" PRIx64, negative ? "-" : "",
                   (uint64_t)(magnitude >> 64), (uint64_t)magnitude);
    *slot.value = (SamebitsValue){.type = SAMEBITS_VALUE_TEXT, .as.text = slot.digits};
    return 0;
}

static int read_axes(Slot slot, const TvmValue *given, Arguments *arguments) {
    TvmSpan items = given->as.object->as.span;
    if (!slot.takes_axes)
        return tvm_raise("TypeError", "%s: %s is a sequence; wanted one only for the axes", slot.op,
                         slot.name);
    if (items.length > SAMEBITS_MAX_RANK)
        return tvm_raise("ValueError", "%s: %s has %zu items; wanted at most %d", slot.op,
                         slot.name, items.length, SAMEBITS_MAX_RANK);
    const int64_t *integers = items.data;
    const TvmValue *values = items.data;
    for (size_t i = 0; i < items.length; i++) {
        if (given->type != TVM_SHAPE && values[i].type != SAMEBITS_VALUE_INT)
            return tvm_raise("TypeError", "%s: %s[%zu] is not a 64-bit integer; wanted an axis",
                             slot.op, slot.name, i);
        arguments->axis_list[i] = given->type == TVM_SHAPE ? integers[i] : values[i].as.integer;
    }
    arguments->axis_count = (int64_t)items.length;
    arguments->axes = (DLTensor){.data = arguments->axis_list,
                                 .device = {kDLCPU, 0},
                                 .ndim = 1,
                                 .dtype = {kDLInt, 64, 1},
                                 .shape = &arguments->axis_count};
    *slot.value = (SamebitsValue){.type = SAMEBITS_VALUE_TENSOR, .as.tensor = &arguments->axes};
    return 0;
}

static int read_value(Slot slot, const TvmValue *given, Arguments *arguments) {
    switch (given->type) {
    case SAMEBITS_VALUE_NONE:
    case SAMEBITS_VALUE_INT:
    case SAMEBITS_VALUE_BOOL:
    case SAMEBITS_VALUE_FLOAT:
    case SAMEBITS_VALUE_DTYPE:
    case SAMEBITS_VALUE_TENSOR:
    case SAMEBITS_VALUE_TEXT:
        memcpy(slot.value, given, sizeof *given);
        return 0;
    case TVM_TENSOR:
        *slot.value =
            (SamebitsValue){.type = SAMEBITS_VALUE_TENSOR, .as.tensor = value_tensor(given)};
        return 0;
    case TVM_SMALL_STRING:
    case TVM_STRING:
        return read_string(slot, value_text(given));
    case TVM_BIG_INTEGER:
        return read_big_integer(slot, &given->as.object->as.big);
    case TVM_SHAPE:
    case TVM_ARRAY:
    case TVM_LIST:
        return read_axes(slot, given, arguments);
    case TVM_PYTHON_OBJECT:
        return tvm_raise("TypeError",
                         "%s: %s is a Python object that TVM FFI does not convert; " WANTED,
                         slot.op, slot.name);
    default:
        return tvm_raise("TypeError", "%s: %s has TVM FFI's type index %" PRId32 "; " WANTED,
                         slot.op, slot.name, given->type);
    }
}

static bool ends_with_outputs(const SamebitsRow *row, const TvmValue *given, int32_t count) {
    if (count <= row->input_count)
        return false;
    return value_is_output(&given[count - 1]) || count > row->input_count + row->option_count;
}

int arguments_read(const SamebitsOp *op, const TvmValue *given, int32_t count,
                   Arguments *arguments) {
    const SamebitsRow *row = samebits_op_row(op);
    int32_t outputs_given = ends_with_outputs(row, given, count) ? row->output_count : 0;
    arguments->option_count = count - row->input_count - outputs_given;
    /* The library words the refusal of a wrong count, and reads no argument to do so. */
    if (arguments->option_count < 0 || arguments->option_count > row->option_count)
        return tvm_raise_refusal(samebits_call(op, NULL, NULL, count, NULL));
    memset(arguments->values, 0, sizeof arguments->values);
    for (int32_t i = 0; i < count; i++) {
        if (read_value(slot_at(row, i, arguments), &given[i], arguments))
            return TVM_RAISED;
    }
    return 0;
}
