/* The launch of an elementwise op, as the driver receives it. */
#include "tests/backends/cuda/gpu_call.h"

#include "tests/backends/cuda/modules.h"
#include "tests/backends/cuda/staged_map.h"
#include "tests/support/draws.h"
#include "tests/support/oracle.h"

#include <string.h>

TestSuite(cuda_map, .init = load_fake_driver);

static struct {
    const char *op;
    const ElementType *type;
    int input_count;
    TestTensor operands[MAP_OPERANDS]; /* in a Map's order; without data, a plain number */
    uint64_t seed;
} call;

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail("%s of %s, seed %ju: not %s", call.op, call.type->name,                 \
                           (uintmax_t)call.seed, #condition);                                      \
    } while (0)

static void place(int operand, Shape shape) {
    gpu_tensor(&call.operands[operand], call.type->dlpack, shape,
               gpu_address((operand + 1) * (FAKE_MEMORY / 4)));
}

static void prepare(int op, const ElementType *type, Shape shape) {
    call.op = oracle_op_name(ORACLE_OP_COUNT + op);
    call.type = type;
    call.input_count = oracle_input_count(call.op);
    for (int operand = 0; operand <= call.input_count; operand++)
        place(operand, shape);
}

static SamebitsStatus run(int device) {
    SamebitsValue arguments[MAP_OPERANDS];
    for (int operand = 0; operand <= call.input_count; operand++) {
        DLTensor *tensor = &call.operands[operand].dl;
        tensor->device.device_id = device;
        arguments[operand == MAP_OUTPUT ? call.input_count : operand - MAP_INPUT] =
            tensor->data ? TENSOR_VALUE(tensor) : INT_VALUE(1);
    }
    fake->log = (FakeLog){0};
    return samebits_call(samebits_op_find(call.op), NULL, arguments, call.input_count + 1, NULL);
}

static bool has_packets(const FakeLaunch *launch) { return strcmp(launch->kernel, "map") == 0; }

static const FakeLaunch *checked_launch(int device) {
    cr_assert_eq(run(device), SAMEBITS_OK, "%s", samebits_last_error());
    const FakeLaunch *launch = fake->log.launches;
    REQUIRE(fake->log.launch_count == 1 && fake->log.allocations == 0);
    REQUIRE(has_packets(launch) || strcmp(launch->kernel, "map_staged") == 0);
    REQUIRE(launch->context->device == device);
    REQUIRE(elementwise_module_bytes(launch->fatbin) == call.type->bytes);
    REQUIRE(!has_packets(launch) || launch->grid[0] == divide_up(launch->map.map.plan.slice_count,
                                                                 BLOCK_THREADS * MAP_LOADS));
    REQUIRE(launch->grid[0] <= INT32_MAX && launch->grid[1] == 1 && launch->grid[2] == 1);
    REQUIRE(launch->threads == BLOCK_THREADS && launch->cluster[1] == 0);
    return launch;
}

static uint64_t mix(uint64_t hash, uint64_t word) { return random_bits(&(Random){hash ^ word}); }

static uintptr_t element_address(const TestTensor *tensor, int64_t index) {
    uintptr_t address = (uintptr_t)tensor->dl.data + tensor->dl.byte_offset;
    for (int axis = tensor->shape.rank - 1; axis >= 0; axis--) {
        address += index % tensor->shape.extents[axis] * tensor->strides[axis] * call.type->bytes;
        index /= tensor->shape.extents[axis];
    }
    return address;
}

/* The sum, over the outputs, of a hash of the addresses that meet there. */
static uint64_t wanted_accesses(void) {
    const Shape *shape = &call.operands[MAP_OUTPUT].shape;
    uint64_t sum = 0;
    for (int64_t index = 0, count = shape_count(shape); index < count; index++) {
        uint64_t hash = 0;
        for (int operand = 0; operand <= call.input_count; operand++) {
            const TestTensor *tensor = &call.operands[operand];
            int64_t own = shape_broadcast_index(&tensor->shape, shape, index);
            hash = mix(hash,
                       tensor->dl.data ? element_address(tensor, own) : element_bits(call.type, 1));
        }
        sum += hash;
    }
    return sum;
}

/* The same, from reading the job as its header describes it. */
static uint64_t planned_accesses(const FakeLaunch *launch) {
    if (!has_packets(launch)) {
        REQUIRE(launch->staged_map.packets_per_thread <= STAGED_MAP_LOADS);
        return staged_accesses(&launch->staged_map, launch->grid[0]);
    }
    const GpuMap *map = &launch->map;
    const Plan *plan = &map->map.plan;
    const Axis *first = plan->axes;
    int bytes = call.type->bytes;
    uint64_t sum = 0;
    for (int64_t point = 0; point < plan->slice_count; point++) {
        Offsets at = locate(plan->axes, plan->kept_rank, point);
        bool is_last = point % first->extent == first->extent - 1;
        int count = is_last ? map->last_packet_elements : LOAD_BYTES / bytes;
        for (int i = 0; i < count; i++) {
            uint64_t hash = 0;
            for (int operand = 0; operand <= call.input_count; operand++) {
                uintptr_t start = (uintptr_t)plan->data[operand] + at.of[operand];
                bool moves = first->stride.of[operand] != 0 || operand == MAP_OUTPUT;
                REQUIRE(!moves || start % LOAD_BYTES == 0);
                hash = mix(hash, plan->data[operand] ? start + (moves ? i * bytes : 0)
                                                     : map->map.constants[operand]);
            }
            sum += hash;
        }
    }
    return sum;
}

Test(cuda_map, compact_tensors_of_every_type_go_in_packets) {
    for (int op = 0; op < ORACLE_ELEMENTWISE_COUNT; op++)
        for (int type = 0; type < ELEMENT_TYPE_COUNT; type++) {
            prepare(op, &element_types[type], SHAPE(3, 1001));
            const FakeLaunch *launch = checked_launch(type % FAKE_DEVICES);
            REQUIRE(has_packets(launch) && planned_accesses(launch) == wanted_accesses());
        }
}

/* Gives the operand the strides and offset of a tensor on the CPU. */
static void scramble(int operand, Random *random) {
    TestTensor *tensor = &call.operands[operand];
    TestTensor *model = test_tensor_scrambled(call.type, tensor->shape, random);
    memcpy(tensor->strides, model->strides, sizeof tensor->strides);
    tensor->dl.byte_offset = random_below(random, 3) * call.type->bytes;
    test_tensor_free(model);
}

Test(cuda_map, reaches_each_element_once_in_any_layout) {
    int with_packets = 0, without = 0;
    for (call.seed = 0; call.seed < draw_count(3000); call.seed++) {
        Random random = {call.seed};
        Shape shape = random_shape(1500, &random);
        if (shape_count(&shape) == 0)
            continue;
        if (shape.rank > 0 && random_one_in(&random, 4))
            shape.extents[shape.rank - 1] = 32;
        prepare((int)(call.seed % ORACLE_ELEMENTWISE_COUNT), random_type(&random), shape);
        int64_t whole = MAP_INPUT + random_below(&random, call.input_count);
        for (int operand = 0; operand <= call.input_count; operand++) {
            bool may_shrink = operand != MAP_OUTPUT && operand != whole;
            if (may_shrink && random_one_in(&random, 2))
                place(operand, shape_broadcastable(&shape, &random));
            if (random_one_in(&random, 4))
                scramble(operand, &random);
            if (may_shrink && random_one_in(&random, 4))
                call.operands[operand] = (TestTensor){0};
        }
        const FakeLaunch *launch = checked_launch((int)random_below(&random, FAKE_DEVICES));
        REQUIRE(planned_accesses(launch) == wanted_accesses());
        with_packets += has_packets(launch);
        without += !has_packets(launch);
    }
    cr_assert(with_packets > 0 && without > 0);
}

Test(cuda_map, launches_nothing_for_an_output_without_elements) {
    prepare(0, type_named("float32"), SHAPE(4, 0));
    cr_assert_eq(run(0), SAMEBITS_OK);
    cr_assert_eq(fake->log.launch_count, 0);
}

Test(cuda_map, takes_as_many_outputs_as_a_grid_can_reach) {
    const int64_t most = INT64_C(1) << 38;
    prepare(0, type_named("int8"), SHAPE(most));
    call.operands[MAP_INPUT].dl.byte_offset = 1;
    const FakeLaunch *launch = checked_launch(0);
    REQUIRE((int64_t)launch->grid[0] * BLOCK_THREADS * launch->staged_map.packets_per_thread *
                LOAD_BYTES ==
            most);
    prepare(0, type_named("int8"), SHAPE(most + 1));
    cr_assert_eq(run(0), SAMEBITS_ERROR_VALUE);
    cr_assert_eq(fake->log.launch_count, 0);
    ASSERT_MENTIONS(samebits_last_error(), call.op, "2^38");
}

Test(cuda_map, refuses_host_memory_in_any_operand) {
    static _Alignas(16) char host_memory[16];
    for (int op = 0; op < ORACLE_ELEMENTWISE_COUNT; op++)
        for (int operand = 0; operand <= oracle_input_count(oracle_op_name(ORACLE_OP_COUNT + op));
             operand++) {
            prepare(op, type_named("float32"), SHAPE(4));
            call.operands[operand].dl.data = host_memory;
            cr_assert_eq(run(0), SAMEBITS_ERROR_VALUE);
            cr_assert_eq(fake->log.launch_count, 0);
            ASSERT_MENTIONS(samebits_last_error(), call.op, "cannot reach");
        }
}
