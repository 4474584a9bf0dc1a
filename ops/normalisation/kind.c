#include "ops/normalisation/normalisation.h"

#include "ops/columns.h"
#include "runtime/arguments/inputs.h"
#include "runtime/arguments/options.h"
#include "runtime/arguments/shapes.h"
#include "runtime/error.h"

#include <string.h>

static bool takes(const SamebitsOp *op, Dtype input) {
    (void)op;
    return dtype_fits_float32(input);
}

/* A bound tensor has one of these very pointers as its name. */
static const char weight_name[] = "weight", bias_name[] = "bias";

static SamebitsStatus bind_tensor(const char *name, const SamebitsValue *value, Call *call) {
    Tensor *tensor = &call->inputs[call->input_count++];
    TRY(tensor_read(call->name, name, value, !call->is_query, tensor));
    TRY(tensor_require_device(call->name, tensor, call->lead));
    if (!dtype_fits_float32(tensor->dtype))
        return FAIL(SAMEBITS_ERROR_TYPE, call->name,
                    "%s has type %s; wanted float16, bfloat16 or float32", name,
                    dtype_name(tensor->dtype));
    return shapes_require_fit(call, tensor, "x's, ", call->lead->shape, call->lead->rank);
}

static SamebitsStatus bind_weight(const SamebitsValue *value, Call *call) {
    return bind_tensor(weight_name, value, call);
}

static SamebitsStatus bind_bias(const SamebitsValue *value, Call *call) {
    return bind_tensor(bias_name, value, call);
}

static SamebitsStatus bind_eps(const SamebitsValue *value, Call *call) {
    return options_bind_amount("eps", value, call);
}

static const SamebitsValue last_axis = {.type = SAMEBITS_VALUE_INT, .as.integer = -1};
static const SamebitsValue usual_eps = {.type = SAMEBITS_VALUE_FLOAT, .as.real = 1e-5};

static const Option option_slice_axes = {
    {sizeof(SamebitsOption), "axis",
     "The axes of a slice: the last by default, or None for all. Negative counts from the end.",
     SAMEBITS_OPTION_AXES, "-1"},
    options_bind_axes,
    STAGE_WHOLE,
    &last_axis};

static const Option option_weight = {
    {sizeof(SamebitsOption), weight_name,
     "A tensor of float16, bfloat16 or float32, broadcast to x, by which to multiply.",
     SAMEBITS_OPTION_TENSOR, ""},
    bind_weight,
    STAGE_WHOLE,
    NULL};

static const Option option_bias = {
    {sizeof(SamebitsOption), bias_name,
     "A tensor of float16, bfloat16 or float32, broadcast to x, to add last.",
     SAMEBITS_OPTION_TENSOR, ""},
    bind_bias,
    STAGE_WHOLE,
    NULL};

static const Option option_eps = {{sizeof(SamebitsOption), "eps",
                                   "Added under the root: a finite float64, 0 or more.",
                                   SAMEBITS_OPTION_NUMBER, "1e-5"},
                                  bind_eps,
                                  STAGE_WHOLE,
                                  &usual_eps};

static const SamebitsOption *const axis_options[] = {&option_slice_axes.declared};
static const SamebitsOption *const layer_options[] = {&option_slice_axes.declared,
                                                      &option_weight.declared,
                                                      &option_bias.declared, &option_eps.declared};
static const SamebitsOption *const rms_options[] = {&option_slice_axes.declared,
                                                    &option_weight.declared, &option_eps.declared};
static const char *const names[] = {"x"};
static const SamebitsInput *const rules[] = {INPUT_RULE("x", "data", "own")};

// clang-format off
#define OP(op, ...) {NORM_##op, 0, {.size = sizeof(SamebitsRow), .name = #op, \
    .kind = "normalisation", .shape_rule = "slices", .cuts = "kept", INPUTS(names, rules), \
    .output_count = 1, .output_type = "single", .ties = "even", .accuracy = "steps", \
    .computes = #op, .nan = "propagate", .all_nan = "nan", .empty = "", .sibling = "", \
    .float_laws = NO_LAWS, .integer_laws = NO_LAWS, __VA_ARGS__}},
// clang-format on

static const Definition definitions[] = {
#include "ops/normalisation/rows.def"
};

const BuiltInKind normalisation_kind = {.kind = {.name = "normalisation",
                                                 .has_slices = true,
                                                 .works_in_place = true,
                                                 .bind_inputs = inputs_bind_tensors,
                                                 .infer_outputs = shapes_infer_slices},
                                        .id = KIND_normalisation,
                                        .definitions = definitions,
                                        .count = LENGTH(definitions),
                                        .takes = takes};

void normalisation_prepare(const Call *call, Normalisation *normalisation) {
    PlanRequest request = {.operands = {[NORM_INPUT] = call->lead, [NORM_OUTPUT] = call->outputs}};
    for (const Tensor *given = call->inputs + 1; given < call->inputs + call->input_count; given++)
        request.operands[given->name == weight_name ? NORM_WEIGHT : NORM_BIAS] = given;
    for (int place = 0; place < NORM_OPERANDS; place++)
        normalisation->dtypes[place] =
            request.operands[place] ? request.operands[place]->dtype : DTYPE_FLOAT32;
    normalisation->op = definition_of(call->op)->body;
    memcpy(&normalisation->eps, &call->options.real_bits, sizeof normalisation->eps);
    plan_make(call, &request, &normalisation->plan);
}
