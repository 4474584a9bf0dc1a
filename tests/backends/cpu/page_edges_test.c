/* A vector loop must not touch a byte outside the tensor, even to ignore it. This file has the
 * reductions, and other_page_edges_test.c the other kinds. */
#include "ops/table.h"
#include "tests/backends/cpu/page_edges.h"
#include "tests/support/calls.h"
#include "tests/support/hard_products.h"
#include "tests/support/normalisation.h"
#include "tests/support/oracle.h"
#include "tests/support/slicings.h"
#include "tests/support/states.h"

#include <stdlib.h>
#include <string.h>

TestSuite(page_edges, .init = map_rooms);

/* One op for each fold, whose loops the others share. */
static const char *const ops[] = {"max",  "minmax", "argmax", "count_nonzero", "sum",
                                  "mean", "var",    "prod",   "logsumexp"};

/* These have tests of their own, as has every function and normalisation. */
static const char *const other_ops[] = {"matmul", "clip", "vecdot", "average", "correlation"};

static bool shares_loops(const SamebitsOp *op, const char *const *names, int count) {
    for (int i = 0; i < count; i++) {
        const SamebitsOp *other = samebits_op_find(names[i]);
        if (other->kind == op->kind && definition_of(other)->body == definition_of(op)->body)
            return true;
    }
    return false;
}

Test(page_edges, every_family_of_the_table_is_tried) {
    const SamebitsOp *op;
    for (int i = 0; (op = samebits_op_at(i)); i++)
        cr_expect(oracle_is_function(op->row->name) || is_normalisation(op->row->name) ||
                      shares_loops(op, ops, COUNT_OF(ops)) ||
                      shares_loops(op, other_ops, COUNT_OF(other_ops)),
                  "no test has an op of %s's family", op->row->name);
}

static const int64_t lengths[] = {1, 2, 3, 7, 8, 9, 15, 17, 31, 33, 63, 64, 65, 127, 129, 257};

static void check_outputs_at_edge(const Reduction *reduction, bool at_end) {
    TestTensor *expected[MOST_OUTPUTS], *outputs[MOST_OUTPUTS];
    int count = oracle_output_count(reduction->op);
    for (int i = 0; i < count; i++) {
        expected[i] = expected_output(reduction, i);
        outputs[i] = test_tensor_like(expected[i]);
    }
    const char *isa;
    for (int next = 0; (isa = usable_isa(next)); next++) {
        for (int i = 0; i < count; i++)
            move_to_edge(outputs[i], rooms[OUTPUT_ROOM + i], at_end);
        SamebitsContext context = cpu_context(isa, 1);
        if (call_with_outputs(reduction, &context, outputs) != SAMEBITS_OK)
            cr_assert_fail("%s", samebits_last_error());
        for (int i = 0; i < count; i++)
            assert_same_elements(reduction, outputs[i], expected[i], isa);
    }
    for (int i = 0; i < count; i++) {
        test_tensor_free(outputs[i]);
        test_tensor_free(expected[i]);
    }
}

static void check_reductions(const ElementType *type, Shape shape, uint64_t axes) {
    TestTensor *input = test_tensor(type, shape), *mask = test_tensor(type_named("bool"), shape);
    fill_slices(input, axes, DATA_CANCELLING, &(Random){1});
    fill_slices(mask, axes, DATA_NORMAL, &(Random){1});
    for (int at_end = 0; at_end < 2; at_end++) {
        move_to_edge(input, rooms[INPUT_ROOM], at_end);
        move_to_edge(mask, rooms[MASK_ROOM], at_end);
        for (int op = 0; op < COUNT_OF(ops); op++) {
            Reduction reduction = {.op = ops[op], .input = input, .axes = axes};
            check_outputs_at_edge(&reduction, at_end);
            reduction.where = mask;
            reduction.initial = oracle_takes_terms(ops[op]) ? "1" : NULL;
            check_outputs_at_edge(&reduction, at_end);
        }
    }
    test_tensor_free(mask);
    test_tensor_free(input);
}

Test(page_edges, a_reductions_tensors_may_start_or_end_at_an_unmapped_page) {
    for (int t = 0; t < ELEMENT_TYPE_COUNT; t++) {
        const ElementType *type = &element_types[t];
        for (int i = 0; i < COUNT_OF(lengths); i++) {
            check_reductions(type, SHAPE(lengths[i]), ALL_AXES);
            for (int axis = 0; axis < 2; axis++) {
                check_reductions(type, SHAPE(lengths[i], 3), AXIS(axis));
                check_reductions(type, SHAPE(5, lengths[i]), AXIS(axis));
            }
        }
    }
}

/* ---- Every tail. The oracle would take too long, so the two edges are held to each other. ---- */

typedef struct Layout {
    Shape shape;
    uint64_t axes;
    int step; /* between elements that are neighbours in row-major order */
    int threads;
} Layout;

/* Its memory is the start of `pool`'s, from its lowest element to its highest. */
static void cut_from(TestTensor *view, const TestTensor *pool, const Layout *layout) {
    int64_t span = (shape_count(&layout->shape) - 1) * abs(layout->step), stride = layout->step;
    view->type = pool->type;
    view->shape = layout->shape;
    view->memory = pool->memory;
    view->memory_bytes = (size_t)((span + 1) * pool->type->bytes);
    if (view->memory_bytes > pool->memory_bytes)
        cr_assert_fail("the pool is too small");
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        view->strides[axis] = stride;
        stride *= view->shape.extents[axis];
    }
    view->dl = pool->dl;
    view->dl.ndim = view->shape.rank;
    view->dl.shape = view->shape.extents;
    view->dl.strides = view->strides;
    view->dl.byte_offset = layout->step < 0 ? (uint64_t)(span * pool->type->bytes) : 0;
}

static void require(SamebitsStatus status, const Reduction *reduction) {
    if (status != SAMEBITS_OK)
        cr_assert_fail("%s: %s", reduction_text(reduction), samebits_last_error());
}

/* Returns its size in bytes. */
static size_t put_at_edge(TestTensor *tensor, SamebitsNeeds *needs, int room, bool at_end) {
    size_t bytes = needs->dtype.bits / 8;
    for (int axis = 0; axis < needs->rank; axis++)
        bytes *= (size_t)needs->shape[axis];
    unsigned char *data = at_end ? rooms[room] + ROOM_BYTES - bytes : rooms[room];
    if (2 * bytes > ROOM_BYTES)
        cr_assert_fail("the room is too small");
    memset(data, at_end, bytes);
    tensor->dl = (DLTensor){data, {kDLCPU, 0}, needs->rank, needs->dtype, needs->shape, NULL, 0};
    return bytes;
}

static void call_through_a_state(const Reduction *reduction, const SamebitsContext *context,
                                 TestTensor *const *outputs, bool at_end) {
    PackedCall call;
    SamebitsNeeds needs = {.size = sizeof needs};
    TestTensor words;
    TestState state = {{.size = sizeof state.state, .tensor = &words.dl}, &words};
    pack_partial(reduction, 0, NULL, &call);
    require(samebits_partial_query(call.op, call.arguments, call.count, &needs), reduction);
    put_at_edge(&words, &needs, STATE_ROOM, at_end);
    call.arguments[call.count - 1] = STATE_VALUE(&state.state);
    require(samebits_partial(call.op, context, call.arguments, call.count), reduction);
    require(state_finish(&state, reduction, context, outputs), reduction);
}

/* `input` and `mask` are those of the reduction. */
static void compare_edges(const Reduction *reduction, TestTensor *input, TestTensor *mask,
                          const SamebitsContext *context, bool through_a_state) {
    SamebitsNeeds needs = {.size = sizeof needs};
    require(query_reduction(reduction, &needs), reduction);
    TestTensor low, high, *outputs[] = {&low, &high};
    size_t bytes = 0;
    for (int at_end = 0; at_end < 2; at_end++) {
        move_to_edge(input, rooms[INPUT_ROOM], at_end);
        if (reduction->where)
            move_to_edge(mask, rooms[MASK_ROOM], at_end);
        for (int i = 0; i < MOST_OUTPUTS; i++)
            bytes = put_at_edge(outputs[i], &needs, OUTPUT_ROOM + i, at_end);
        if (through_a_state)
            call_through_a_state(reduction, context, outputs, at_end);
        else
            require(call_with_outputs(reduction, context, outputs), reduction);
    }
    for (int i = 0; i < oracle_output_count(reduction->op); i++)
        if (memcmp(rooms[OUTPUT_ROOM + i], outputs[i]->dl.data, bytes) != 0)
            cr_assert_fail("%s on %s differs at the edges", reduction_text(reduction),
                           context->isa);
}

/* Only a plain call on adjacent elements hands the caller's memory to a fold's own loops. The rest
 * share their reading and writing, so for them the folds take turns. */
static void check_layout(const TestTensor *pool, const TestTensor *mask_pool, const Layout *layout,
                         bool with_every_op, int turn, const char *isa) {
    TestTensor input, mask;
    cut_from(&input, pool, layout);
    cut_from(&mask, mask_pool, layout);
    SamebitsContext context = cpu_context(isa, layout->threads);
    Reduction reduction = {.input = &input, .axes = layout->axes};
    for (int i = 0; i < (with_every_op ? COUNT_OF(ops) : 1); i++) {
        reduction.op = ops[(turn + i) % COUNT_OF(ops)];
        compare_edges(&reduction, &input, &mask, &context, false);
    }
    if (has_states(reduction.op))
        compare_edges(&reduction, &input, &mask, &context, true);
    reduction.where = &mask;
    reduction.initial = oracle_takes_terms(reduction.op) ? "1" : NULL;
    compare_edges(&reduction, &input, &mask, &context, has_states(reduction.op) && turn % 2);
}

/* One for each way to load an element. */
static const char *const loaded_types[] = {"int8",    "float8_e4m3fn", "float8_e5m2", "int16",
                                           "float16", "bfloat16",      "int32",       "float32",
                                           "int64",   "float64"};

static TestTensor *make_pool(const char *type, int64_t count, DataKind kind) {
    TestTensor *pool = test_tensor(type_named(type), SHAPE(count));
    fill_slices(pool, ALL_AXES, kind, &(Random){1});
    return pool;
}

/* The start, if there is one, is at the end of its room. */
static void check_slicings(const TestTensor *pool, const TestTensor *mask_pool,
                           const Layout *layout, int turn, const char *isa) {
    TestTensor input, mask;
    cut_from(&input, pool, layout);
    cut_from(&mask, mask_pool, layout);
    const SamebitsContext context = cpu_context(isa, layout->threads);
    const char *op = ops[turn % COUNT_OF(ops)];
    Reduction reduction = {.op = has_states(op) ? op : "nanmean", .input = &input};
    const int axis = __builtin_ctzll(reduction.axes = layout->axes);
    const int64_t length = layout->shape.extents[axis], size = 1 + turn * 7 % length;
    TestState start = state_of(&reduction, NULL, 0, NULL);
    move_to_edge(start.words, rooms[STATE_ROOM], true);
    TestTensor *labels = test_tensor(type_named(turn % 2 ? "int8" : "int64"), SHAPE(length));
    for (int64_t i = 0; i < length; i++)
        test_tensor_set(labels, i, (uint64_t)(i % (size + 2) - 1));
    move_to_edge(labels, rooms[SECOND_ROOM], turn % 4 < 3);

    SamebitsSlicing slicings[] = {slicing_running(axis, false), slicing_running(axis, true),
                                  slicing_rolling(axis, size), slicing_grouped(axis, labels, size)};
    slicings[turn % 2].start = &start.state;
    reduction.where = turn % 5 < 2 ? &mask : NULL;
    reduction.initial = oracle_takes_terms(reduction.op) ? "1" : NULL;
    for (int i = 0; i < COUNT_OF(slicings); i++) {
        reduction.slicing = &slicings[i];
        compare_edges(&reduction, &input, &mask, &context, false);
    }
    if (shape_count(&layout->shape) < 500) /* more states would not fit their room */
        compare_edges(&reduction, &input, &mask, &context, true);
    test_tensor_free(labels);
    state_free(start);
}

TEST_EACH_ISA(page_edges, groups_running_totals_and_windows) {
    enum { POOL = 60000 };
    TestTensor *mask_pool = make_pool("bool", POOL, DATA_NORMAL);
    for (int t = 0, turn = 0; t < COUNT_OF(loaded_types); t++) {
        TestTensor *pool = make_pool(loaded_types[t], POOL, t % 2 ? DATA_SPREAD : DATA_NORMAL);
        for (int i = 0; i < COUNT_OF(lengths); i++) {
            const int64_t n = lengths[i];
            const Layout layouts[] = {
                {SHAPE(n), AXIS(0), 1, 1},          {SHAPE(4200 + n), AXIS(0), 1, 1},
                {SHAPE(1000 + n), AXIS(0), -1, 1},  {SHAPE(16, n), AXIS(1), 1, 1},
                {SHAPE(n, 2 + i), AXIS(1), 1, 1},   {SHAPE(3 + i, n), AXIS(0), 1, 1},
                {SHAPE(600 + n, 3), AXIS(0), 1, 1}, {SHAPE(n, 9), AXIS(i % 2), 2, 1},
                {SHAPE(n, 32), AXIS(i % 2), -1, 1}, {SHAPE(50000 + n), AXIS(0), 1, 3}};
            for (int j = 0; j < COUNT_OF(layouts) - (i != t); j++)
                check_slicings(pool, mask_pool, &layouts[j], turn++, isa);
            turn++; /* so that each layout meets each op */
        }
        test_tensor_free(pool);
    }
    test_tensor_free(mask_pool);
}

TEST_EACH_ISA(page_edges, every_tail_of_every_loop_shape) {
    enum { POOL = 8192, WIDEST_STEP_BYTES = 256, CHAINED_BYTES = 4096, SHORT_ROW = 32 };
    TestTensor *mask_pool = make_pool("bool", POOL, DATA_NORMAL);
    for (int t = 0; t < COUNT_OF(loaded_types); t++) {
        TestTensor *pool = make_pool(loaded_types[t], POOL, DATA_NORMAL);
        for (int64_t n = 1; n <= SHORT_ROW + WIDEST_STEP_BYTES / pool->type->bytes; n++) {
            enum { WITH_EVERY_OP = 3 };
            const int64_t chained = CHAINED_BYTES / pool->type->bytes;
            const Layout layouts[] = {
                {SHAPE(n), ALL_AXES, 1, 1},                 /* along a row */
                {SHAPE(4 + n % 2, n), AXIS(1), 1, 1},       /* along rows, side by side */
                {SHAPE(n % 3 ? 2 : 9, n), AXIS(0), 1, 1},   /* down columns */
                {SHAPE(chained + n), ALL_AXES, 1, 1},       /* a row in several chains */
                {SHAPE(512 + n, 2 + n % 3), AXIS(0), 1, 1}, /* thin columns */
                {SHAPE(n, 2 << n % 3), AXIS(1), 1, 1},      /* packed short rows, transposed */
                {SHAPE(16 + n % 3, 1 + n % SHORT_ROW), AXIS(1), 1, 1}, /* any short rows */
                {SHAPE(n), ALL_AXES, n % 2 ? -1 : 2, 1},               /* gathered */
                {SHAPE(2, 2, n), AXIS(0) | AXIS(2), -1, 1}};
            for (int i = 0; i < COUNT_OF(layouts); i++)
                check_layout(pool, mask_pool, &layouts[i], i < WITH_EVERY_OP, (int)n + i, isa);
        }
        test_tensor_free(pool);
    }
    test_tensor_free(mask_pool);
}

/* These have wider tiles and several threads, and the data sends them down the exact path. */
TEST_EACH_ISA(page_edges, large_tensors) {
    enum { BYTES = 640 << 10 };
    TestTensor *mask_pool = make_pool("bool", BYTES / 4, DATA_NORMAL);
    const char *types[] = {"float32", "float64"};
    for (int t = 0; t < COUNT_OF(types); t++) {
        int64_t count = BYTES / type_named(types[t])->bytes;
        TestTensor *pool = make_pool(types[t], count, DATA_CANCELLING);
        const Layout layouts[] = {{SHAPE(count - 1), ALL_AXES, 1, 2},
                                  {SHAPE(count / 257, 257), AXIS(0), 1, 2},
                                  {SHAPE(count / 257, 257), AXIS(1), 1, 2},
                                  {SHAPE(count / 3, 3), AXIS(0), 1, 2}};
        for (int i = 0; i < COUNT_OF(layouts); i++)
            check_layout(pool, mask_pool, &layouts[i], true, t + i, isa);
        test_tensor_free(pool);
    }
    test_tensor_free(mask_pool);
}

/* ---- Two inputs ---- */

static void check_two_inputs(const char *op, const char *const types[2], Shape shape, int axis,
                             bool is_vector, ProductKind kind) {
    TestTensor *x1 = test_tensor(type_named(types[0]), shape);
    TestTensor *x2 =
        test_tensor(type_named(types[1]), is_vector ? SHAPE(shape.extents[axis]) : shape);
    TestTensor *mask = test_tensor(type_named("bool"), shape);
    Reduction reduction = {.op = op, .input = x1, .second_input = x2, .axes = AXIS(axis)};
    fill_products(&reduction, oracle_output_type(&reduction), kind, &(Random){1});
    fill_slices(mask, ALL_AXES, DATA_NORMAL, &(Random){1});
    for (int at_end = 0; at_end < 2; at_end++) {
        move_to_edge(x1, rooms[INPUT_ROOM], at_end);
        move_to_edge(x2, rooms[SECOND_ROOM], at_end);
        move_to_edge(mask, rooms[MASK_ROOM], at_end);
        reduction.where = NULL;
        check_outputs_at_edge(&reduction, at_end);
        TestTensor *expected = oracle_reduce(&reduction), *output = test_tensor_like(expected);
        call_through_a_state(&reduction, NULL, &output, at_end);
        assert_same_elements(&reduction, output, expected, "through a state");
        test_tensor_free(output);
        test_tensor_free(expected);
        reduction.where = mask;
        check_outputs_at_edge(&reduction, at_end);
    }
    test_tensor_free(mask);
    test_tensor_free(x2);
    test_tensor_free(x1);
}

Test(page_edges, both_inputs_of_vecdot_may_start_or_end_at_an_unmapped_page) {
    const char *const pairs[][2] = {{"float32", "float32"}, {"float64", "float64"},
                                    {"float16", "float16"}, {"bfloat16", "bfloat16"},
                                    {"float32", "float64"}, {"float64", "float8_e5m2"},
                                    {"int8", "int8"},       {"int32", "int32"},
                                    {"int64", "int64"},     {"bool", "int16"}};
    for (int pair = 0; pair < COUNT_OF(pairs); pair++)
        for (int i = 0; i < COUNT_OF(lengths); i++)
            for (int turn = 0; turn < 4; turn++) {
                ProductKind kind = (i + pair) % 3 ? PRODUCTS_NORMAL : PRODUCTS_NEAR_TIE;
                check_two_inputs("vecdot", pairs[pair], SHAPE(lengths[i], 2 + i % 3), turn % 2,
                                 turn / 2, kind);
                check_two_inputs("vecdot", pairs[pair], SHAPE(1 + i % 5, lengths[i]), turn % 2,
                                 turn / 2, kind);
            }
}

Test(page_edges, both_inputs_of_a_statistic_may_start_or_end_at_an_unmapped_page) {
    const char *const pairs[][2] = {
        {"float32", "float32"}, {"float64", "float64"}, {"float32", "float64"}, {"int8", "int16"}};
    for (int pair = 0; pair < COUNT_OF(pairs); pair++)
        for (int i = 0; i < COUNT_OF(lengths); i++)
            for (int turn = 0; turn < 4; turn++) {
                const char *op = (i + pair) % 2 ? "average" : "correlation";
                ProductKind kind = (i + pair) % 3 ? PRODUCTS_NORMAL : PRODUCTS_NEAR_TIE;
                Shape shape = i / 2 % 2 ? SHAPE(lengths[i], 3) : SHAPE(3, lengths[i]);
                check_two_inputs(op, pairs[pair], shape, turn % 2, turn / 2, kind);
            }
}
