#include "ops/rule.h"

#include "ops/table.h"
#include "runtime/call.h"

#include <string.h>

void rule_from_call(const Call *call, Rule *rule) {
    const Definition *definition = definition_of(call->op);
    const Options *options = &call->options;
    rule->input = *dtype_format(call->input_dtype);
    rule->second_input.bytes = 0;
    rule->is_swapped = false;
    rule->common_input = call->input_dtype;
    rule->output = *dtype_format(call->output_dtype);
    rule->flags = definition->flags | (options->last ? LAST : 0) |
                  (options->initial ? INITIAL : 0) | (options->accumulate ? ACCUMULATE : 0);
    if (call->stage != STAGE_WHOLE || (options->has_slicing && call->slicing.start))
        rule->flags |= STATE | (call->stage == STAGE_PARTIAL ? PARTIAL : 0);
    rule->min_count = 0;
    rule->initial = options->initial_bits;
    memcpy(&rule->correction, &options->real_bits, sizeof rule->correction);
    rule->exact_words = rule->sum_digits = rule->product_digits = 0;
    rule->needs_index = false;
}
