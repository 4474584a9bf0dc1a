/* Registering from a host. Each test has a process, and so a registry, of its own. */
#include "samebits/plugin.h"
#include "tests/support/calls.h"
#include "tests/support/shortage.h"
#include "tests/support/system.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static const DLDataType float32 = {kDLFloat, 32, 1}, int8 = {kDLInt, 8, 1};

/* What the plugin adds, after a kernel for a built-in op and one for a new device. */
static SamebitsRow row;
static SamebitsKernel kernel;
static SamebitsPlugin plugin;
static int init_count;

static SamebitsStatus succeed(const SamebitsKernelCall *call) {
    (void)call;
    return SAMEBITS_OK;
}

static SamebitsStatus init(const SamebitsPluginApi *api, SamebitsRegistrar *registrar, void *data) {
    cr_assert_eq(api->size, sizeof *api);
    cr_assert_eq(api->abi_version, SAMEBITS_ABI_VERSION);
    if (init_count++ == 0 || data) {
        SamebitsKernel extra = {sizeof extra, "absmax", kDLCPU, int8, succeed, NULL};
        api->add_kernel(registrar, &extra);
        extra.device_type = kDLMetal;
        api->add_kernel(registrar, &extra);
    }
    api->add_op(registrar, &row);
    api->add_kernel(registrar, &kernel);
    return SAMEBITS_OK;
}

static void reset(void) {
    row = *samebits_op_row(samebits_op_find("max"));
    row.name = "mine";
    kernel = (SamebitsKernel){sizeof kernel, "mine", kDLCPU, float32, succeed, NULL};
    plugin = (SamebitsPlugin){sizeof plugin, SAMEBITS_ABI_VERSION, "host", init, &plugin};
}

TestSuite(plugin, .init = reset);

static int count_entries(void) {
    int count = 0;
    for (int i = 0; samebits_device_at(i); i++)
        count++;
    for (int i = 0; samebits_op_at(i); i++)
        count += 1 + samebits_op_has_kernel(samebits_op_at(i), "scalar", int8);
    return count;
}

static void assert_refused(const char *cause) {
    const int before = count_entries();
    cr_assert_neq(samebits_register_plugin(&plugin), SAMEBITS_OK, "not refused: %s", cause);
    ASSERT_MENTIONS(samebits_last_error(), cause);
    cr_assert_eq(count_entries(), before, "%s", cause);
    reset();
}

#define REFUSED_WITH(change, cause) ((change), assert_refused(cause))

Test(plugin, refuses_each_null_string_and_unknown_word) {
    const struct {
        const char **text, *field;
    } fields[] = {
        {&row.name, "name"},       {&row.computes, "computes"}, {&row.nan, "nan"},
        {&row.all_nan, "all_nan"}, {&row.empty, "empty"},       {&row.signed_zeros, "signed_zeros"},
        {&row.ties, "ties"},       {&row.accuracy, "accuracy"}, {&row.output_type, "output_type"},
        {&row.sibling, "sibling"}, {&row.kind, "kind"},         {&row.summary, "summary"},
        {&row.numpy, "numpy"},     {&row.pytorch, "pytorch"},   {&row.onnx, "onnx"}};
    enum { FREE_TEXT_COUNT = 4 };
    for (int i = 0; i < COUNT_OF(fields); i++) {
        REFUSED_WITH(*fields[i].text = NULL, fields[i].field);
        REFUSED_WITH(*fields[i].text = "\xff", fields[i].field);
        if (i < COUNT_OF(fields) - FREE_TEXT_COUNT)
            REFUSED_WITH(*fields[i].text = "1 word", "'1 word'");
    }
}

Test(plugin, refuses_bad_names_counts_options_and_laws) {
    REFUSED_WITH(row.name = "", "identifier");
    REFUSED_WITH(row.name = "_core", "identifier");
    REFUSED_WITH(row.name = "samebits.exp", "identifier");
    REFUSED_WITH(row.kind = "function", "wanted one of: reduction elementwise");
    REFUSED_WITH(row.kind = "binary_reduction", "wanted one of: reduction elementwise");
    REFUSED_WITH(row.size = 8, "sizeof(SamebitsRow)");
    REFUSED_WITH((row.input_count = 2, row.inputs = (const char *[]){"x", "y"}),
                 "input_count is 2");
    REFUSED_WITH(row.output_count = 3, "output_count is 3");
    REFUSED_WITH(row.option_count = -1, "option_count is -1");
    REFUSED_WITH(row.option_count = 3, "initial");
    REFUSED_WITH(row.inputs = NULL, "inputs");
    REFUSED_WITH(row.inputs = (const char *[]){"out"}, "'out', which is taken by another argument");
    REFUSED_WITH(row.inputs = (const char *[]){"dtype"}, "'dtype', which is taken");
    REFUSED_WITH(row.inputs = (const char *[]){"initial"}, "'initial', which is taken");
    REFUSED_WITH((row = *samebits_op_row(samebits_op_find("clip")), row.name = "mine",
                  row.inputs = (const char *[]){"min", "x", "max"}),
                 "bound");
    REFUSED_WITH(row.options = NULL, "option 0");
    REFUSED_WITH(row.options++, "axis");
    REFUSED_WITH(row.float_laws = NULL, "float_laws");
    const SamebitsLaws laws = {sizeof laws, .identity = "least", .absorbing = ""};
    REFUSED_WITH(row.integer_laws = &laws, "'least'");

    SamebitsOption odd = {sizeof odd, "scale", "", .kind = SAMEBITS_OPTION_NUMBER};
    const SamebitsOption *options[] = {row.options[0], row.options[1], row.options[2],
                                       row.options[3], &odd};
    REFUSED_WITH(row.options = options, "'scale'");
    odd.name = "last";
    REFUSED_WITH(row.options = options, "kind");
    odd.name = "initial";
    REFUSED_WITH(row.options = options, "repeated");
}

Test(plugin, names_that_only_python_reserves_and_options_of_other_rows_are_free) {
    row.name = kernel.op = "lambda";
    row.inputs = (const char *[]){"correction"};
    cr_assert_eq(samebits_register_plugin(&plugin), SAMEBITS_OK, "%s", samebits_last_error());
    cr_assert_str_eq(samebits_op_row(samebits_op_find("lambda"))->input_rules[0]->name,
                     "correction");
}

Test(plugin, refuses_bad_kernels_versions_and_clashes_and_then_accepts) {
    REFUSED_WITH(kernel.size = 8, "sizeof(SamebitsKernel)");
    REFUSED_WITH(kernel.op = "yours", "'yours'");
    REFUSED_WITH(kernel.run = NULL, "run");
    REFUSED_WITH(kernel.dtype.lanes = 4, "4 lanes");
    REFUSED_WITH(kernel.device_type = kDLCUDAHost, "device_type");
    REFUSED_WITH(kernel.op = "max", "has a kernel for float32 already");
    REFUSED_WITH((kernel.op = "max", kernel.device_type = kDLMetal), "no kernel");
    REFUSED_WITH(row.name = "sum", "registered already");
    REFUSED_WITH(plugin.name = NULL, "name");
    REFUSED_WITH(plugin.init = NULL, "init");
    init_count = 0;
    REFUSED_WITH(plugin.abi_version++, "ABI version");
    REFUSED_WITH(plugin.abi_version = 0, "ABI version 0");
    cr_assert_eq(samebits_register_plugin(NULL), SAMEBITS_ERROR_VALUE);
    cr_assert_eq(samebits_load_plugin(NULL), SAMEBITS_ERROR_VALUE);

    const int before = count_entries();
    cr_assert_eq(samebits_register_plugin(&plugin), SAMEBITS_OK, "%s", samebits_last_error());
    cr_assert_eq(samebits_register_plugin(&plugin), SAMEBITS_OK);
    cr_assert_eq(init_count, 1);
    cr_assert_eq(count_entries(), before + 3);
    REFUSED_WITH(plugin.data = NULL, "another plugin named 'host'");
}

Test(plugin, adds_nothing_while_any_allocation_fails) {
    row.all_nan = "1"; /* a number needs a locale */
    kernel.device_type = kDLExtDev;
    const int before = count_entries();
    for (int number = 1;; number++) {
        shortage_begin(ALLOCATION, number);
        const SamebitsStatus status = samebits_register_plugin(&plugin);
        if (!shortage_end()) {
            cr_assert_eq(status, SAMEBITS_OK, "%s", samebits_last_error());
            cr_assert_gt(number, 30);
            break;
        }
        cr_assert_eq(status, SAMEBITS_ERROR_MEMORY, "%d: %s", number, samebits_last_error());
        ASSERT_MENTIONS(samebits_last_error(), "could not");
        cr_assert_eq(count_entries(), before);
    }
    cr_assert_eq(count_entries(), before + 4);
}

Test(plugin, a_file_that_is_refused_is_unloaded_and_can_be_loaded_later) {
    const char *path = SAMEBITS_BUILD_DIR "/tests/test_plugin.so";
    cr_assert_eq(samebits_load_plugin(SAMEBITS_SOURCE_DIR "/README.md"), SAMEBITS_ERROR_NOT_FOUND);
    ASSERT_MENTIONS(samebits_last_error(), "README.md");
    cr_assert_eq(samebits_load_plugin(SAMEBITS_LIBRARY_PATH), SAMEBITS_ERROR_NOT_FOUND);
    ASSERT_MENTIONS(samebits_last_error(), "lacks the symbol samebits_plugin");
    shortage_begin(ALLOCATION, 1);
    cr_assert_eq(samebits_load_plugin(path), SAMEBITS_ERROR_MEMORY);
    cr_assert(shortage_end());
    cr_assert_null(dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    cr_assert_null(samebits_op_find("peak"));

    cr_assert_eq(samebits_load_plugin(path), SAMEBITS_OK, "%s", samebits_last_error());
    SamebitsFolded folded = {.size = sizeof folded};
    const SamebitsValue values[] = {INT_VALUE(1), INT_VALUE(2), NONE_VALUE};
    cr_assert_eq(samebits_fold(samebits_op_find("peak"), float32, values, 2, 3, &folded),
                 SAMEBITS_OK);
    cr_assert_eq(folded.bits[0], 0x40000000);
}

static SamebitsStatus nest(const SamebitsPluginApi *api, SamebitsRegistrar *registrar, void *data) {
    (void)registrar;
    const SamebitsStatus status = samebits_register_plugin(data);
    return api->fail(status, samebits_last_error());
}

Test(plugin, refuses_to_register_from_an_init) {
    REFUSED_WITH(plugin.init = nest, "one plugin at");
}

static SamebitsStatus inspect(const SamebitsKernelCall *call) {
    cr_assert_eq(call->context->stream, call->data);
    cr_assert_eq(fegetround(), FE_TONEAREST);
    cr_assert(call->slice_count == 3 && call->slice_length == 2);
    cr_assert_arr_eq(call->inputs->shape, ((int64_t[]){3, 2}), 2 * sizeof(int64_t));
    cr_assert_arr_eq(call->inputs->strides, ((int64_t[]){1, 3}), 2 * sizeof(int64_t));
    cr_assert(call->outputs->ndim == 1 && call->outputs->strides[0] == 1);
    return call->api->fail(SAMEBITS_ERROR_DEVICE, "the card is unplugged");
}

Test(plugin, a_kernel_on_a_new_device_gets_views_and_the_stream_and_can_fail) {
    int stream = 0;
    kernel = (SamebitsKernel){sizeof kernel, "mine", kDLExtDev, float32, inspect, &stream};
    cr_assert_eq(samebits_register_plugin(&plugin), SAMEBITS_OK);
    cr_assert_str_eq(samebits_device_at(3), "device12");

    float x[6] = {0}, y[3];
    const DLTensor input = {x, {kDLExtDev, 0}, 2, float32, (int64_t[]){2, 3}, NULL, 0};
    const DLTensor output = {y, {kDLExtDev, 0}, 2, float32, (int64_t[]){1, 3}, NULL, 0};
    const SamebitsContext context = {.size = sizeof context, .stream = &stream};
    fesetround(FE_DOWNWARD);
    const SamebitsStatus status = samebits_call(
        samebits_op_find("mine"), &context,
        ARGUMENTS(TENSOR_VALUE(&input), INT_VALUE(0), BOOL_VALUE(1), TENSOR_VALUE(&output)), NULL);
    cr_assert_eq(fegetround(), FE_DOWNWARD);
    cr_assert_eq(status, SAMEBITS_ERROR_DEVICE);
    cr_assert_str_eq(samebits_last_error(), "mine: the card is unplugged");
}

Test(plugin, neither_its_op_nor_its_kernel_for_a_built_in_one_takes_a_slicing) {
    cr_assert_eq(samebits_register_plugin(&plugin), SAMEBITS_OK);
    const SamebitsSlicing running = {sizeof running, .kind = SAMEBITS_RUNNING};
    const char *const ops[][3] = {{"mine", "float32", "no small exact state"},
                                  {"absmax", "int8", "is a plugin's"}};
    for (int i = 0; i < COUNT_OF(ops); i++) {
        TestTensor *x = test_tensor(type_named(ops[i][1]), SHAPE(3)), *out = test_tensor_like(x);
        const Reduction reduction = {.op = ops[i][0], .input = x, .slicing = &running};
        cr_assert_eq(call_reduction(&reduction, NULL, out), SAMEBITS_ERROR_UNSUPPORTED);
        ASSERT_MENTIONS(samebits_last_error(), ops[i][2]);
        cr_assert(test_tensor_is_unwritten(out));
        test_tensor_free(x);
        test_tensor_free(out);
    }
}

Test(plugin, a_kernel_gets_outputs_of_one_type_and_no_slice_that_its_row_refuses) {
    row.output_count = 2;
    row.output_type = "real";
    cr_assert_eq(samebits_register_plugin(&plugin), SAMEBITS_OK, "%s", samebits_last_error());
    const SamebitsOp *op = samebits_op_find("mine");
    double x = 0, y[2];
    const DLDataType float64 = {kDLFloat, 64, 1};
    const DLTensor input = {&x, {kDLCPU, 0}, 0, float32, NULL, NULL, 0};
    const DLTensor mask = {&x, {kDLCPU, 0}, 0, {kDLBool, 8, 1}, NULL, NULL, 0};
    const DLTensor first = {&y[0], {kDLCPU, 0}, 0, float64, NULL, NULL, 0};
    DLTensor second = {&y[1], {kDLCPU, 0}, 0, float32, NULL, NULL, 0};
    const SamebitsValue plain[] = {TENSOR_VALUE(&input), TENSOR_VALUE(&first),
                                   TENSOR_VALUE(&second)};
    cr_assert_eq(samebits_call(op, NULL, plain, 3, NULL), SAMEBITS_ERROR_TYPE);
    ASSERT_MENTIONS(samebits_last_error(), "out[1] has type float32; wanted float64");
    SamebitsNeeds needs = {.size = sizeof needs};
    cr_assert_eq(
        samebits_query(op, ARGUMENTS(plain[0], DTYPE_VALUE(float64), DTYPE_VALUE(float32)), &needs),
        SAMEBITS_ERROR_TYPE);
    ASSERT_MENTIONS(samebits_last_error(), "dtype is float64 for one output and float32 for");
    second.dtype = float64;
    cr_assert_eq(samebits_call(op, NULL, plain, 3, NULL), SAMEBITS_OK);

    const SamebitsValue masked[] = {plain[0], NONE_VALUE, NONE_VALUE, TENSOR_VALUE(&mask),
                                    plain[1], plain[2]};
    cr_assert_eq(samebits_call(op, NULL, masked, 6, NULL), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "a slice may be empty");
}

/* Handles may lie closer together than the sizes of their buffers. */
Test(plugin, a_buffers_handle_is_not_taken_for_an_address) {
    kernel.device_type = kDLOpenCL;
    cr_assert_eq(samebits_register_plugin(&plugin), SAMEBITS_OK);
    int handles[2];
    DLTensor input = {&handles[0], {kDLOpenCL, 0}, 1, float32, (int64_t[]){100}, NULL, 0};
    DLTensor output = {&handles[1], {kDLOpenCL, 0}, 0, float32, NULL, NULL, 0};
    const SamebitsValue arguments[] = {TENSOR_VALUE(&input), TENSOR_VALUE(&output)};
    const SamebitsOp *op = samebits_op_find("mine");
    cr_assert_eq(samebits_call(op, NULL, arguments, 2, NULL), SAMEBITS_OK);
    input.byte_offset = 16;
    cr_assert_eq(samebits_call(op, NULL, arguments, 2, NULL), SAMEBITS_ERROR_UNSUPPORTED);
    ASSERT_MENTIONS(samebits_last_error(), "byte_offset 16", "opencl", "handle");
    input.byte_offset = 0;
    output.data = input.data;
    cr_assert_eq(samebits_call(op, NULL, arguments, 2, NULL), SAMEBITS_ERROR_VALUE);
    ASSERT_MENTIONS(samebits_last_error(), "overlaps");
}

static pthread_barrier_t meeting;

static SamebitsStatus init_around_a_fork(const SamebitsPluginApi *api, SamebitsRegistrar *registrar,
                                         void *data) {
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return init(api, registrar, data);
}

static SamebitsStatus init_in_child(const SamebitsPluginApi *api, SamebitsRegistrar *registrar,
                                    void *data) {
    (void)data;
    api->add_op(registrar, &row);
    return api->add_kernel(registrar, &kernel);
}

static bool registers_in_child(int number) {
    plugin.init = init_in_child;
    REQUIRE(samebits_register_plugin(&plugin) == SAMEBITS_OK && samebits_op_find("mine"));
    return number < 2;
}

static void *register_plugin(void *status) {
    *(SamebitsStatus *)status = samebits_register_plugin(&plugin);
    return NULL;
}

Test(plugin, a_child_forked_while_another_thread_registers_can_register) {
    pthread_t thread;
    SamebitsStatus status;
    pthread_barrier_init(&meeting, NULL, 2);
    plugin.init = init_around_a_fork;
    cr_assert_eq(pthread_create(&thread, NULL, register_plugin, &status), 0);
    pthread_barrier_wait(&meeting);
    cr_assert_eq(count_trials_in_children(registers_in_child), 1);
    pthread_barrier_wait(&meeting);
    pthread_join(thread, NULL);
    cr_assert_eq(status, SAMEBITS_OK);
}

static atomic_bool is_done;
static atomic_int rounds, failures;

/* Large enough to take the library's pool. */
static bool large_sum_is_right(void) {
    float one = 1, sum = 0;
    const DLTensor input = {&one, {kDLCPU, 0}, 1, float32, (int64_t[]){1 << 17}, (int64_t[]){0}, 0};
    const DLTensor output = {&sum, {kDLCPU, 0}, 0, float32, NULL, NULL, 0};
    const SamebitsContext context = cpu_context(NULL, 2);
    return samebits_call(samebits_op_find("sum"), &context,
                         ARGUMENTS(TENSOR_VALUE(&input), TENSOR_VALUE(&output)),
                         NULL) == SAMEBITS_OK &&
           sum == 1 << 17;
}

static void *call_the_newest_op(void *none) {
    int wrong_count = 0;
    for (int32_t newest = 0; !is_done;) {
        while (samebits_op_at(newest + 1))
            newest++;
        const SamebitsOp *op = samebits_op_at(newest);
        SamebitsFolded folded = {.size = sizeof folded};
        const SamebitsValue values[] = {INT_VALUE(1), INT_VALUE(1), INT_VALUE(1), NONE_VALUE};
        const int operands = samebits_op_row(op)->input_count;
        wrong_count += samebits_fold(op, float32, values + 3 - operands, operands, operands + 1,
                                     &folded) != SAMEBITS_OK;
        wrong_count += samebits_op_find(samebits_op_row(op)->name) != op;
        for (int32_t i = 0; samebits_device_at(i); i++)
            wrong_count += !*samebits_device_at(i);
        /* Any stronger order would hide a race between the callers from TSan. */
        if (atomic_fetch_add_explicit(&rounds, 1, memory_order_relaxed) % 16 == 0)
            wrong_count += !large_sum_is_right();
        usleep(20000); /* leaves the registering thread its share of a small machine */
    }
    failures += wrong_count;
    return none;
}

/* It would never return if calls took the lock that registering holds. */
static SamebitsStatus init_during_calls(const SamebitsPluginApi *api, SamebitsRegistrar *registrar,
                                        void *data) {
    for (const int start = rounds; rounds < start + 2;)
        usleep(100);
    return init(api, registrar, data);
}

Test(plugin, sixteen_threads_call_while_the_registry_fills_up, .timeout = 300) {
    pthread_t threads[16];
    for (int i = 0; i < COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, call_the_newest_op, NULL), 0);
    char name[16];
    plugin = (SamebitsPlugin){sizeof plugin, SAMEBITS_ABI_VERSION, name, init_during_calls, NULL};
    row.name = kernel.op = name;
    int count = 0;
    do
        (void)snprintf(name, sizeof name, "op%d", count++);
    while (samebits_register_plugin(&plugin) == SAMEBITS_OK);
    is_done = true;
    for (int i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    ASSERT_MENTIONS(samebits_last_error(), "the registry is full");
    cr_assert_eq(count - 1, 256);
    cr_assert_eq(failures, 0);
    cr_assert_not_null(samebits_op_find("op0"), "the name was not copied");
}
