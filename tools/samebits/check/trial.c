#include "trial.h"

#include "../dtype.h"
#include "../element.h"
#include "kind.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_ELEMENTS = 32, POISON = 0xa5 };

static void begin(Trial *trial, const SamebitsOp *op, const Promise *promise, const Input *input,
                  Random random) {
    *trial = (Trial){.input = input,
                     .promise = promise,
                     .random = random,
                     .in_place = -1,
                     .output_type = promise->output};
    invocation_init(&trial->call, op);
    for (int32_t i = 0; i < input->stored_count; i++)
        trial->layouts[i] = input->stored[i].layout;
}

bool trial_set_option(Trial *trial, const char *name, SamebitsOptionKind kind,
                      SamebitsValue value) {
    const int32_t position = invocation_find_option(&trial->call, name, kind);
    if (position >= 0)
        trial->call.arguments[position] = value;
    return position >= 0;
}

void trial_note(Trial *trial, const char *format, ...) {
    const size_t used = strlen(trial->options);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(trial->options + used, sizeof trial->options - used, format, arguments);
    va_end(arguments);
}

bool trial_happens(Trial *trial, int64_t odds) {
    return !trial->input->source->is_plain && random_one_in(&trial->random, odds);
}

void trial_note_number(Trial *trial, const char *name, const Encoding *type, uint64_t bits) {
    char text[ELEMENT_TEXT_SIZE];
    trial_note(trial, ", %s=%s", name, element_format(type->dtype, &bits, text));
}

void trial_note_tensor(Trial *trial, const char *name, int32_t index) {
    const Layout *layout = &trial->layouts[index];
    trial_note(trial, ", %s %s of extents (strides)",
               dtype_name(trial->input->stored[index].type.dtype), name);
    for (int32_t axis = 0; axis < layout->rank; axis++)
        trial_note(trial, " %" PRId64 " (%" PRId64 ")", layout->shape[axis], layout->strides[axis]);
    if (layout->rank == 0)
        trial_note(trial, " none");
}

void trial_choose_output_type(Trial *trial, const Encoding *type) {
    trial->output_type = *type;
    trial->call.output_type =
        (SamebitsValue){.type = SAMEBITS_VALUE_DTYPE, .as.dtype = type->dtype};
}

static void draw_output_type(Trial *trial) {
    static const DLDataType floats[] = {
        {kDLFloat, 16, 1}, {kDLBfloat, 16, 1}, {kDLFloat, 32, 1}, {kDLFloat, 64, 1}};
    Encoding type = trial->promise->input;
    if (trial->promise->may_round && trial_happens(trial, 4))
        encoding_init(&type, floats[random_below(&trial->random, 4)]);
    else if (!trial->promise->may_wrap || !trial_happens(trial, 5))
        return;
    trial_choose_output_type(trial, &type);
}

static DLTensor tensor_of(Layout *layout, const Encoding *type, Random *random) {
    const bool omits_strides = layout_is_compact(layout) && random_one_in(random, 2);
    return (DLTensor){.ndim = layout->rank,
                      .dtype = type->dtype,
                      .shape = layout->shape,
                      .strides = omits_strides ? NULL : layout->strides,
                      .byte_offset = (uint64_t)layout_origin(layout) * type->size};
}

SamebitsValue trial_tensor(Trial *trial, int32_t index) {
    trial->tensors[index] =
        tensor_of(&trial->layouts[index], &trial->input->stored[index].type, &trial->random);
    return tensor_value(&trial->tensors[index]);
}

void trial_lay_out(Trial *trial) {
    Layout layout = trial->output_layout;
    layout.margin = 0;
    layout_make_compact(&layout);
    if (layout_count(&layout, ~0U) > 0 && !trial->input->source->has_compact_output &&
        random_one_in(&trial->random, 3)) {
        layout.margin = random_below(&trial->random, 4);
        layout_scramble(&layout, &trial->random, false);
    }
    trial_lay_out_as(trial, layout);
}

void trial_lay_out_as(Trial *trial, Layout layout) {
    layout.margin += GUARD_ELEMENTS;
    trial->output_layout = layout;
    const int64_t length = trial->output_length = layout_count(&layout, ~0U);
    const int32_t output_count = trial->call.row->output_count;
    const int64_t size = (int64_t)trial->output_type.size;
    const int64_t bytes_each = layout_span(&layout) * size;
    trial->result_count = length * output_count;
    trial->places = check_allocate(trial->result_count, sizeof *trial->places);
    for (int32_t i = 0; i < output_count; i++) {
        DLTensor *output = &trial->outputs[i];
        *output = tensor_of(&trial->output_layout, &trial->output_type, &trial->random);
        output->byte_offset += (uint64_t)(i * bytes_each);
        invocation_set_output(&trial->call, i, output);
        int64_t *places = trial->places + (i * length);
        layout_offsets(&layout, ~0U, places);
        for (int64_t j = 0; j < length; j++)
            places[j] = (int64_t)output->byte_offset + (places[j] * size);
    }

    trial->output_bytes = (size_t)(output_count * bytes_each);
    trial->before = memset(check_allocate(1, trial->output_bytes), POISON, trial->output_bytes);
    trial->wanted = memset(check_allocate(1, trial->output_bytes), POISON, trial->output_bytes);
    trial->is_known = check_allocate(trial->result_count, sizeof *trial->is_known);
}

static unsigned char *extended(unsigned char *old, size_t old_bytes, size_t bytes) {
    unsigned char *memory = memcpy(memset(check_allocate(1, bytes), POISON, bytes), old, old_bytes);
    free(old);
    return memory;
}

size_t trial_extend_output(Trial *trial, size_t bytes) {
    const size_t start = (trial->output_bytes + 7) / 8 * 8;
    trial->before = extended(trial->before, trial->output_bytes, start + bytes);
    trial->wanted = extended(trial->wanted, trial->output_bytes, start + bytes);
    trial->output_bytes = start + bytes;
    return start;
}

void trial_expect(Trial *trial, int64_t result, Answer answer) {
    trial->is_known[result] = answer.is_known;
    encoding_store(&trial->output_type, trial->wanted + trial->places[result], answer.bits);
}

void trial_take_unknown(const Trial *trial, const unsigned char *output) {
    for (int64_t result = 0; result < trial->result_count; result++)
        if (!trial->is_known[result])
            memcpy(trial->wanted + trial->places[result], output + trial->places[result],
                   trial->output_type.size);
}

/* Asks the CPU for the results that had no answer. If a kernel fails this call, it also
 * fails the one that is judged, and that is reported. */
static void ask_cpu(Trial *trial) {
    if (!memchr(trial->is_known, false, (size_t)trial->result_count))
        return;
    unsigned char *output =
        memcpy(check_allocate(1, trial->output_bytes), trial->before, trial->output_bytes);
    trial_bind_on_cpu(trial, output);
    const SamebitsContext context = {.size = sizeof context, .isa = "scalar", .threads = 1};
    if (invocation_call(&trial->call, trial->promise->kind->asks_fastest_cpu ? NULL : &context) !=
        SAMEBITS_OK) {
        free(output);
        return;
    }
    trial_take_unknown(trial, output);
    trial->scalar_output = output;
}

void trial_draw(Trial *trial, const SamebitsOp *op, const Promise *promise, const Input *input,
                Random random) {
    begin(trial, op, promise, input, random);
    draw_output_type(trial);
    promise->kind->draw_call(trial);
    ask_cpu(trial);
}

void trial_free(Trial *trial) {
    free(trial->scalar_output);
    free(trial->places);
    free(trial->before);
    free(trial->wanted);
    free(trial->is_known);
}

void trial_bind(Trial *trial, DLDeviceType device, unsigned char *const *storages,
                unsigned char *output) {
    for (int32_t i = 0; i < trial->input->stored_count; i++) {
        trial->tensors[i].device = (DLDevice){device, 0};
        trial->tensors[i].data = storages[i];
    }
    trial_bind_outputs(trial, device, output);
}

void trial_bind_outputs(Trial *trial, DLDeviceType device, unsigned char *output) {
    for (int32_t i = 0; i < trial->call.row->output_count; i++) {
        trial->outputs[i].device = (DLDevice){device, 0};
        trial->outputs[i].data = output;
    }
    trial->start.tensor.device = (DLDevice){device, 0};
    trial->start.tensor.data = output;
}

void trial_bind_on_cpu(Trial *trial, unsigned char *output) {
    unsigned char *storages[PROMISE_MAX_INPUTS] = {0};
    for (int32_t i = 0; i < trial->input->stored_count; i++)
        storages[i] = trial->input->stored[i].storage;
    trial_bind(trial, kDLCPU, storages, output);
}
