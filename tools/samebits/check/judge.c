#include "judge.h"

#include "../dtype.h"
#include "kind.h"

#include <inttypes.h>

bool call_did(FILE *why, SamebitsStatus status) {
    if (status != SAMEBITS_OK)
        (void)fprintf(why, "the call failed with status %d: %s", status, samebits_last_error());
    return status == SAMEBITS_OK;
}

bool judge_guard(const unsigned char *guard, unsigned char dirt, const char *of_what, FILE *why) {
    for (size_t i = 0; i < GUARD_BYTES; i++) {
        if (guard[i] != dirt) {
            (void)fprintf(why, "wrote %zu bytes past the end of the %s", i, of_what);
            return false;
        }
    }
    return true;
}

bool judge_status(const Trial *trial, SamebitsStatus status, FILE *why) {
    if (status == (trial->must_be_refused ? SAMEBITS_ERROR_VALUE : SAMEBITS_OK))
        return true;
    if (call_did(why, status))
        (void)fputs("the call succeeded, but the row says that an empty slice is an error", why);
    return false;
}

bool judge_type(const Trial *trial, DLDataType dtype, FILE *why) {
    if (dtype_equal(dtype, trial->output_type.dtype))
        return true;
    const char *name = dtype_name(dtype);
    (void)fprintf(why, "got the output type %s, wanted %s", name ? name : "unknown",
                  dtype_name(trial->output_type.dtype));
    return false;
}

bool judge_query(const Trial *trial, size_t *workspace_bytes, FILE *why) {
    *workspace_bytes = 0;
    if (trial->must_be_refused)
        return true;
    SamebitsNeeds needs;
    if (!judge_status(trial, invocation_query(&trial->call, &needs), why) ||
        !judge_type(trial, needs.dtype, why))
        return false;
    *workspace_bytes = needs.workspace_bytes;

    const Layout *output = &trial->output_layout;
    if (needs.rank == output->rank &&
        memcmp(needs.shape, output->shape, (size_t)output->rank * sizeof *output->shape) == 0)
        return true;
    (void)fprintf(why, "the query gave another output shape, of rank %" PRId32, needs.rank);
    return false;
}

static void print_operands(const Trial *trial, int64_t result, FILE *why) {
    enum { MOST_PRINTED = 8 };
    const int64_t count = trial->promise->kind->operand_count(trial);
    for (int64_t i = 0; i < count && count <= MOST_PRINTED; i++) {
        (void)fputs(i ? ", " : "\n  from: ", why);
        const Operand operand = trial->promise->kind->operand(trial, result, i);
        number_print(operand.type, operand.bits, why);
    }
    if (trial->accumulates) {
        (void)fputs("\n  old value: ", why);
        number_print(&trial->output_type,
                     encoding_load(&trial->output_type, trial->before + trial->places[result]),
                     why);
    }
}

static int64_t coordinate(const Layout *layout, int64_t index, int32_t axis) {
    return index / layout_count(layout, ~0U << (axis + 1)) % layout->shape[axis];
}

static void print_difference(const Trial *trial, const unsigned char *output, int64_t result,
                             FILE *why) {
    const Encoding *type = &trial->output_type;
    const int64_t index = result % trial->output_length;
    if (trial->result_count > trial->output_length)
        (void)fprintf(why, "output %" PRId64 ", ", result / trial->output_length);
    (void)fprintf(why, "index %" PRId64, index);
    const Layout *layout = &trial->output_layout;
    for (int32_t axis = 0; axis < layout->rank && !trial->input->patterns && layout->rank > 1;
         axis++)
        (void)fprintf(why, "%s%" PRId64 "%s", axis ? ", " : " = [", coordinate(layout, index, axis),
                      axis == layout->rank - 1 ? "]" : "");
    if (trial->input->patterns)
        (void)fprintf(why, " (%s)", pattern_name(trial->input->patterns[index]));
    if (trial->promise->kind->print_source)
        trial->promise->kind->print_source(trial, result, why);
    (void)fputs(": got ", why);
    number_print(type, encoding_load(type, output + trial->places[result]), why);
    (void)fputs(", wanted ", why);
    number_print(type, encoding_load(type, trial->wanted + trial->places[result]), why);
    if (!trial->is_known[result])
        (void)fputs(trial->promise->kind->asks_fastest_cpu ? " as the CPU gave"
                                                           : " as scalar gave on one thread",
                    why);
}

static bool differs(const Trial *trial, const unsigned char *output, int64_t result) {
    const int64_t place = trial->places[result];
    return memcmp(output + place, trial->wanted + place, trial->output_type.size) != 0;
}

/* The next two of the `wrong` results that differ, and then a few more, evenly spread to the last.
 */
static void print_other_differences(const Trial *trial, const unsigned char *output, int64_t wrong,
                                    FILE *why) {
    const int64_t step = (wrong / 4) + 1;
    for (int64_t result = 0, seen = 0; seen < wrong; result++) {
        if (!differs(trial, output, result) || seen++ == 0)
            continue;
        if (seen <= 3 || (wrong - seen) % step == 0) {
            (void)fputs("\n  and ", why);
            print_difference(trial, output, result, why);
        }
    }
}

bool judge_output(const Trial *trial, const unsigned char *output, FILE *why) {
    if (!trial->scalar_output) /* as when only a GPU has the kernel */
        trial_take_unknown(trial, output);
    if (memcmp(output, trial->wanted, trial->output_bytes) == 0)
        return true;

    int64_t wrong = 0;
    int64_t first = 0;
    for (int64_t result = 0; result < trial->result_count; result++)
        if (differs(trial, output, result) && wrong++ == 0)
            first = result;
    if (wrong > 0) {
        print_difference(trial, output, first, why);
        (void)fprintf(why, "; %" PRId64 " of %" PRId64 " results differ", wrong,
                      trial->result_count);
        print_operands(trial, first, why);
        print_other_differences(trial, output, wrong, why);
        return false;
    }
    int64_t byte = 0;
    while (output[byte] == trial->wanted[byte])
        byte++;
    (void)fprintf(why, "wrote outside the output, %" PRId64 " bytes from its element 0",
                  byte - (int64_t)trial->outputs[0].byte_offset);
    return false;
}

static void print_layout(const char *name, const Layout *layout, FILE *file) {
    (void)fprintf(file, "  %s: ", name);
    layout_print(layout, file);
    (void)fputc('\n', file);
}

void judge_print_trial(const Trial *trial, FILE *file) {
    const Case *source = trial->input->source;
    const SamebitsRow *row = trial->call.row;
    (void)fprintf(file, "  case %" PRId64 ": %s, %s data, %s output%s\n", source->number,
                  source->name, source->data_name ? source->data_name : pattern_name(source->data),
                  dtype_name(trial->output_type.dtype), trial->options);
    const Stored *stored = trial->input->stored;
    if (row->input_count == 2 && !dtype_equal(stored[0].type.dtype, stored[1].type.dtype))
        (void)fprintf(file, "  types: %s and %s\n", dtype_name(stored[0].type.dtype),
                      dtype_name(stored[1].type.dtype));
    for (int32_t i = 0; i < row->input_count; i++)
        if (trial->call.arguments[i].type == SAMEBITS_VALUE_TENSOR && i != trial->in_place)
            print_layout(row->inputs[i], &trial->layouts[i], file);
    if (source->is_masked)
        print_layout("where", &trial->layouts[input_mask_index(trial->input)], file);
    print_layout("output", &trial->output_layout, file);
}
