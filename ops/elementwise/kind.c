/* The kind "elementwise": each result is chosen among one element of each input. */
#include "ops/columns.h"
#include "runtime/arguments/inputs.h"
#include "runtime/arguments/shapes.h"
#include "runtime/plugins/plugin_row.h"

#include <string.h>

static const char *const two_names[] = {"x1", "x2"};
static const SamebitsInput *const two_rules[] = {INPUT_RULE("x1", "data", "shared"),
                                                 INPUT_RULE("x2", "data", "shared")};
static const char *const bounded_names[] = {"x", "min", "max"};
static const SamebitsInput *const bounded_rules[] = {INPUT_RULE("x", "data", "shared"),
                                                     INPUT_RULE("min", "lower_bound", "shared"),
                                                     INPUT_RULE("max", "upper_bound", "shared")};

// clang-format off
#define TWO_INPUTS INPUTS(two_names, two_rules)
#define BOUNDED INPUTS(bounded_names, bounded_rules)
#define OP(op, flags, ...) {0, flags, {.size = sizeof(SamebitsRow), .name = #op, \
    .kind = "elementwise", .shape_rule = "broadcast", .cuts = "kept", .output_count = 1, \
    .empty = "", ORDERED, __VA_ARGS__}},
// clang-format on

static const Definition definitions[] = {
#include "ops/elementwise/rows.def"
};

static SamebitsStatus check_laws(const SamebitsRow *row, const char *field,
                                 const SamebitsLaws *laws) {
    bool has_law = laws->commutative || laws->associative || laws->idempotent || *laws->identity ||
                   *laws->absorbing;
    if (has_law && row->input_count != 2)
        return REFUSE_ROW(row->name, "%s has a law; wanted none, as laws are about two inputs",
                          field);
    return SAMEBITS_OK;
}

static SamebitsStatus adopt_row(RowDraft *draft) {
    SamebitsRow *row = &draft->row;
    if (!row->empty || *row->empty)
        return REFUSE_ROW(row->name,
                          "empty is not ''; wanted that, as an elementwise op has no slice");
    TRY(row_check_count(row, "option_count", row->option_count, 0, 0));
    TRY(check_laws(row, "float_laws", row->float_laws));
    TRY(check_laws(row, "integer_laws", row->integer_laws));
    row->shape_rule = "broadcast";
    bool follows_bound = false;
    for (int i = 0; i < row->input_count; i++) {
        bool is_lower = strcmp(row->inputs[i], "min") == 0,
             is_bound = is_lower || strcmp(row->inputs[i], "max") == 0;
        if (is_bound ? i == 0 : follows_bound)
            return REFUSE_ROW(row->name,
                              "an input named min or max is a bound; wanted it after others");
        follows_bound = is_bound;
        draft->inputs[i] = (SamebitsInput){.role = is_lower   ? "lower_bound"
                                                   : is_bound ? "upper_bound"
                                                              : "data",
                                           .type_rule = "shared"};
    }
    return SAMEBITS_OK;
}

const BuiltInKind elementwise_kind = {.kind = {.name = "elementwise",
                                               .works_in_place = true,
                                               .bind_inputs = inputs_bind_shared,
                                               .infer_outputs = shapes_infer_broadcast,
                                               .adopt_row = adopt_row},
                                      .id = KIND_elementwise,
                                      .definitions = definitions,
                                      .count = LENGTH(definitions)};
