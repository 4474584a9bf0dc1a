/* Seeded random calls of elementwise ops and of functions give the oracle's bits on every
 * instruction set, in every setting: with broadcasting, with plain numbers, and in place. */
#include "tests/support/calls.h"
#include "tests/support/draws.h"
#include "tests/support/oracle.h"
#include "tests/support/setting.h"
#include "tests/support/shortage.h"

#include <stdio.h>
#include <string.h>

enum { MOST_INPUTS = 3 };

typedef struct Case {
    uint64_t seed;
    const char *op;
    int count;
    TestTensor *inputs[MOST_INPUTS];
    char texts[MOST_INPUTS][64];
    SamebitsValue arguments[MOST_INPUTS + 1];
    /* The output, and all of its memory before and after a call. */
    TestTensor *output, *before, *after;
} Case;

static TestTensor *draw_tensor(const ElementType *type, Shape shape, Random *random) {
    TestTensor *tensor = test_tensor_any_layout(type, shape, random);
    fill_slices(tensor, ALL_AXES, random_one_in(random, 3) ? DATA_EDGES : random_data_kind(random),
                random);
    return tensor;
}

static SamebitsValue plain_number(const TestTensor *scalar, char text[64], Random *random) {
    long double value = test_tensor_value(scalar, 0);
    snprintf(text, 64, "%La", value);
    if (random_one_in(random, 2))
        return TEXT_VALUE(text);
    if (type_is_float(scalar->type))
        return FLOAT_VALUE((double)value);
    return value > INT64_MAX ? TEXT_VALUE(text) : INT_VALUE((int64_t)value);
}

/* One input has the whole shape, and may be the output too. */
static void draw_operands(Case *drawn, const ElementType *type, Shape shape, Random *random) {
    int64_t whole = random_below(random, drawn->count);
    for (int i = 0; i < drawn->count; i++) {
        bool is_number = i != whole && random_one_in(random, 4);
        Shape own = is_number                                ? SCALAR_SHAPE
                    : i == whole || random_one_in(random, 2) ? shape
                                                             : shape_broadcastable(&shape, random);
        TestTensor *input = drawn->inputs[i] = draw_tensor(type, own, random);
        drawn->arguments[i] =
            is_number ? plain_number(input, drawn->texts[i], random) : TENSOR_VALUE(&input->dl);
    }
    bool in_place = random_one_in(random, 3);
    drawn->output = in_place ? test_tensor_like(drawn->inputs[whole])
                             : test_tensor_any_layout(type, shape, random);
    drawn->before = test_tensor_like(drawn->output);
    drawn->after = test_tensor_like(drawn->output);
    drawn->arguments[drawn->count] = TENSOR_VALUE(&drawn->output->dl);
    if (in_place) {
        test_tensor_copy(drawn->before, drawn->inputs[whole]);
        drawn->arguments[whole] = drawn->arguments[drawn->count];
    }
}

static void ask_oracle(Case *drawn) {
    const Shape *shape = &drawn->after->shape;
    for (int64_t index = 0, count = shape_count(shape); index < count; index++) {
        long double operands[MOST_INPUTS];
        for (int i = 0; i < drawn->count; i++)
            operands[i] = test_tensor_value(
                drawn->inputs[i], shape_broadcast_index(&drawn->inputs[i]->shape, shape, index));
        test_tensor_set(
            drawn->after, index,
            element_bits(drawn->after->type, oracle_map(drawn->op, operands, drawn->after->type)));
    }
}

static void assert_right(const Case *drawn, const char *isa, int setting) {
    TestTensor *output = drawn->output;
    memcpy(output->memory, drawn->before->memory, output->memory_bytes);
    SamebitsContext context = cpu_context(isa, settings[setting].threads);
    setting_enter(&settings[setting]);
    SamebitsStatus status = samebits_call(samebits_op_find(drawn->op), &context, drawn->arguments,
                                          drawn->count + 1, NULL);
    setting_leave(&settings[setting]);
    if (status != SAMEBITS_OK ||
        memcmp(output->memory, drawn->after->memory, output->memory_bytes) != 0)
        cr_assert_fail("%s of %s, seed %ju, %s, setting %d: %s", drawn->op, output->type->name,
                       (uintmax_t)drawn->seed, isa, setting,
                       status == SAMEBITS_OK ? "not the oracle's bits" : samebits_last_error());
}

static void check_and_free(Case *drawn) {
    ask_oracle(drawn);
    const char *isa;
    for (int i = 0; (isa = usable_isa(i)); i++)
        for (int setting = 0; setting < SETTING_COUNT; setting++)
            assert_right(drawn, isa, setting);
    for (int i = 0; i < drawn->count; i++)
        test_tensor_free(drawn->inputs[i]);
    test_tensor_free(drawn->output);
    test_tensor_free(drawn->before);
    test_tensor_free(drawn->after);
}

static void check_op(const char *op, const ElementType *type, Shape shape, uint64_t seed) {
    Case drawn = {.seed = seed, .op = op};
    drawn.count = oracle_input_count(drawn.op);
    draw_operands(&drawn, type, shape, &(Random){~seed});
    check_and_free(&drawn);
}

static void check_drawn_case(const ElementType *type, Shape shape, uint64_t seed) {
    check_op(oracle_op_name(ORACLE_OP_COUNT + (int)(seed % ORACLE_ELEMENTWISE_COUNT)), type, shape,
             seed);
}

Test(elementwise, small_tensors) {
    for (uint64_t seed = 0; seed < thinned_draw_count(2500); seed++) {
        Random random = {seed};
        const ElementType *type = &element_types[random_below(&random, ELEMENT_TYPE_COUNT)];
        check_drawn_case(type, random_shape(6000, &random), seed);
    }
}

Test(elementwise, large_tensors) {
    const Shape patterns[] = {SHAPE(0), SHAPE(0, 1001), SHAPE(0, 3), SHAPE(5, 0, 17)};
    for (uint64_t seed = 0; seed < draw_count(COUNT_OF(patterns)); seed++) {
        const ElementType *type = random_type(&(Random){seed});
        check_drawn_case(type, large_shape(patterns[seed % COUNT_OF(patterns)], type), seed);
    }
}

/* ---- The layouts that are cut into tiles ---- */

/* Compact, with the axes in the order of these digits from the outermost. A '-' in a digit's place
 * gives the axis of that place an extent of 1. */
static TestTensor *tensor_in_order(const ElementType *type, Shape shape, const char *order,
                                   Random *random) {
    for (int i = 0; i < shape.rank; i++)
        shape.extents[i] = order[i] == '-' ? 1 : shape.extents[i];
    TestTensor *tensor = test_tensor(type, shape);
    int64_t stride = 1;
    for (int i = shape.rank - 1; i >= 0; i--) {
        int axis = order[i] == '-' ? i : order[i] - '0';
        tensor->strides[axis] = stride;
        stride *= shape.extents[axis];
    }
    fill_slices(tensor, ALL_AXES, DATA_NORMAL, random);
    return tensor;
}

typedef struct Tiled {
    Shape shape;
    const char *orders[MOST_INPUTS];
} Tiled;

/* The output is in C order. In place, it is the first input too. */
static Case tiled_case(const char *op, const ElementType *type, const Tiled *tiled, bool in_place,
                       uint64_t seed) {
    Case drawn = {.seed = seed, .op = op, .count = oracle_input_count(op)};
    for (int i = 0; i < drawn.count; i++) {
        const char *order = in_place && i == 0 ? "0123" : tiled->orders[i];
        drawn.inputs[i] = tensor_in_order(type, tiled->shape, order, &(Random){3 * seed + i});
        drawn.arguments[i] = TENSOR_VALUE(&drawn.inputs[i]->dl);
    }
    drawn.output = test_tensor(type, tiled->shape);
    drawn.before = test_tensor_like(drawn.output);
    drawn.after = test_tensor_like(drawn.output);
    drawn.arguments[drawn.count] = TENSOR_VALUE(&drawn.output->dl);
    if (in_place) {
        test_tensor_copy(drawn.before, drawn.inputs[0]);
        drawn.arguments[0] = drawn.arguments[drawn.count];
    }
    return drawn;
}

Test(elementwise, transposed_and_broadcast_inputs_of_several_tiles) {
    const Tiled all[] = {{SHAPE(150, 137), {"10", "10", "10"}},
                         {SHAPE(512, 131), {"10", "10", "--"}},
                         {SHAPE(8300, 19), {"10", "10", "-1"}},
                         {SHAPE(131, 2801), {"01", "10", "0-"}},
                         {SHAPE(3, 70, 90), {"120", "120", "0--"}},
                         {SHAPE(2, 40, 9, 31), {"0231", "0231", "0123"}},
                         {SHAPE(701, 4, 5), {"021", "021", "-12"}},
                         {SHAPE(2001, 16), {"01", "-1", "0-"}},
                         {SHAPE(9001, 3), {"01", "0-", "-1"}},
                         {SHAPE(301, 100), {"01", "-1", "--"}},
                         {SHAPE(900, 2, 3, 2), {"0123", "0-2-", "-1-3"}},
                         {SHAPE(2, 67, 1101), {"012", "01-", "--2"}},
                         {SHAPE(31, 2500), {"01", "-1", "--"}},
                         {SHAPE(8193, 17), {"10", "10", "10"}},
                         {SHAPE(3, 17001), {"01", "0-", "-1"}}};
    const char *types[] = {"uint8", "float16", "float32", "int64"};
    uint64_t seed = 0;
    for (int i = 0; i < COUNT_OF(all); i++)
        for (int type = 0; type < COUNT_OF(types); type++)
            for (int turn = 0; turn < 2; turn++, seed++) {
                Case drawn = tiled_case(turn ? "clip" : "maximum", type_named(types[type]), &all[i],
                                        seed % 3 == 0, seed);
                check_and_free(&drawn);
            }
}

/* A step that overlapped the one before it would take the function of a result. */
Test(function, in_place_beside_a_transposed_input) {
    const Tiled tiled = {SHAPE(70, 301), {"01", "10", "--"}};
    Case drawn = tiled_case("pow", type_named("float32"), &tiled, true, 0);
    check_and_free(&drawn);
}

Test(elementwise, transposed_inputs_need_no_memory) {
    const Tiled tiled = {SHAPE(150, 137), {"10", "10", "--"}};
    Case drawn = tiled_case("minimum", type_named("float32"), &tiled, false, 0);
    ask_oracle(&drawn);
    shortage_begin(ALLOCATION, 1);
    SamebitsContext context = cpu_context(NULL, 1);
    SamebitsStatus status =
        samebits_call(samebits_op_find(drawn.op), &context, drawn.arguments, 3, NULL);
    cr_assert(shortage_end());
    cr_assert_eq(status, SAMEBITS_OK);
    cr_assert_arr_eq(drawn.output->memory, drawn.after->memory, drawn.output->memory_bytes);
    check_and_free(&drawn);
}

/* ---- Functions ---- */

static void check_function(const ElementType *type, Shape shape, uint64_t seed) {
    int64_t which = random_below(&(Random){seed + 1}, oracle_function_count());
    check_op(oracle_function_name((int)which), type, shape, seed);
}

Test(function, small_tensors) {
    for (uint64_t seed = 0; seed < draw_count(900); seed++)
        check_function(&element_types[seed % FUNCTION_TYPE_COUNT],
                       random_shape(3000, &(Random){seed}), seed);
}

Test(function, every_tail) {
    for (int op = 0; op < oracle_function_count(); op++)
        for (int type = 0; type < oracle_function_type_count(oracle_function_name(op)); type++)
            for (int length = 0; length <= 130; length++)
                check_op(oracle_function_name(op), &element_types[type], SHAPE(length),
                         (uint64_t)length);
}

/* Enough for several threads, and few enough for MPFR. */
Test(function, large_tensors) {
    const Shape shapes[] = {SHAPE(300007), SHAPE(301, 1001), SHAPE(70001, 3)};
    for (uint64_t seed = 0; seed < draw_count(COUNT_OF(shapes)); seed++)
        check_function(&element_types[(seed + seed / 3) % FUNCTION_TYPE_COUNT],
                       shapes[seed % COUNT_OF(shapes)], seed);
}

static void check_any_bits(const char *op, const ElementType *type, Random *random) {
    enum { COUNT = 1 << 14 };
    TestTensor *output = test_tensor(type, SHAPE(COUNT));
    Case drawn = {.op = op,
                  .count = oracle_input_count(op),
                  .output = output,
                  .before = test_tensor_like(output),
                  .after = test_tensor_like(output)};
    for (int i = 0; i < drawn.count; i++) {
        drawn.inputs[i] = test_tensor_like(output);
        for (int64_t at = 0; at < COUNT; at++)
            test_tensor_set(drawn.inputs[i], at, random_bits(random));
        drawn.arguments[i] = TENSOR_VALUE(&drawn.inputs[i]->dl);
    }
    drawn.arguments[drawn.count] = TENSOR_VALUE(&output->dl);
    check_and_free(&drawn);
}

/* Any bits at all, so that results are subnormal, overflow and underflow in every mode. */
Test(function, bits_from_all_over_the_range_in_every_setting) {
    Random random = {1};
    for (int op = 0; op < oracle_function_count(); op++)
        for (int type = 0; type < oracle_function_type_count(oracle_function_name(op)); type++)
            check_any_bits(oracle_function_name(op), &element_types[type], &random);
}

Test(function, other_types_are_refused_by_name) {
    for (int op = 0; op < oracle_function_count(); op++) {
        const char *name = oracle_function_name(op);
        const int inputs = oracle_input_count(name);
        for (int type = oracle_function_type_count(name); type < ELEMENT_TYPE_COUNT; type++) {
            TestTensor *x = test_tensor(&element_types[type], SHAPE(3)), *out = test_tensor_like(x);
            SamebitsValue arguments[] = {TENSOR_VALUE(&x->dl), TENSOR_VALUE(&x->dl), NONE_VALUE};
            arguments[inputs] = TENSOR_VALUE(&out->dl);
            cr_assert_eq(samebits_call(samebits_op_find(name), NULL, arguments, inputs + 1, NULL),
                         SAMEBITS_ERROR_TYPE);
            ASSERT_MENTIONS(samebits_last_error(), name, x->type->name, "float32");
            cr_assert(test_tensor_is_unwritten(out));
            test_tensor_free(out);
            test_tensor_free(x);
        }
    }
}
