/* A remembered call must do just what one that is bound afresh does. */
#include "runtime/call.h"
#include "runtime/plan.h"
#include "runtime/remembered/recent_calls.h"
#include "tests/support/calls.h"
#include "tests/support/system.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* ---- Calls that change in one thing at a time ---- */

/* Each argument's elements are usually around the middle of its own plot. */
enum { PLOT_BYTES = 4096, MOST_RANK = 3, MOST_EXTENT = 5, MOST_STRIDE = 11 };

typedef struct Argument {
    SamebitsValue value; /* but for a tensor's pointer */
    DLManagedTensorVersioned versioned;
    bool has_strides;
    int64_t shape[MOST_RANK], strides[MOST_RANK];
    int64_t numbers[MOST_RANK]; /* the elements of a list of axes, or of a number */
} Argument;

typedef struct Draft {
    const SamebitsOp *op;
    SamebitsContext context;
    int option_count;
    Argument arguments[MAX_ARGUMENTS]; /* at the places that they have with all the options */
} Draft;

typedef struct Walk {
    Random random;
    Draft draft;
    unsigned char memory[MAX_ARGUMENTS * PLOT_BYTES], data[MAX_ARGUMENTS * PLOT_BYTES];
    unsigned char expected[MAX_ARGUMENTS * PLOT_BYTES];
    int accepted, refused;
    char failure[2048];
} Walk;

static int64_t draw(Walk *walk, int64_t limit) { return random_below(&walk->random, limit); }
static const SamebitsRow *row_of(const Walk *walk) { return samebits_op_row(walk->draft.op); }
static int first_output(const SamebitsRow *row) { return row->input_count + row->option_count; }
static DLTensor *tensor_of(Argument *argument) { return &argument->versioned.dl_tensor; }

static void make_tensor(Walk *walk, int place, DLDataType dtype, int rank, const int64_t *shape) {
    Argument *argument = &walk->draft.arguments[place];
    *argument = (Argument){.value.type = SAMEBITS_VALUE_TENSOR,
                           .shape = {2, 2, 2},
                           .versioned.version.major = DLPACK_MAJOR_VERSION};
    *tensor_of(argument) = (DLTensor){&walk->memory[place * PLOT_BYTES + PLOT_BYTES / 2],
                                      {kDLCPU, 0},
                                      rank,
                                      dtype,
                                      NULL,
                                      NULL,
                                      0};
    for (int64_t axis = rank - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
        argument->shape[axis] = shape[axis];
        argument->strides[axis] = stride;
    }
}

/* Gives the arguments as the library takes them. They point into the draft. */
static int pack(Walk *walk, SamebitsValue *values) {
    const SamebitsRow *row = row_of(walk);
    int count = 0;
    for (int place = 0; place < first_output(row) + row->output_count; place++) {
        if (place >= row->input_count + walk->draft.option_count && place < first_output(row))
            continue;
        Argument *argument = &walk->draft.arguments[place];
        tensor_of(argument)->shape = argument->shape;
        tensor_of(argument)->strides = argument->has_strides ? argument->strides : NULL;
        values[count] = argument->value;
        if (argument->value.type == SAMEBITS_VALUE_TENSOR)
            values[count].as.tensor = tensor_of(argument);
        if (argument->value.type == SAMEBITS_VALUE_VERSIONED_TENSOR)
            values[count].as.versioned = &argument->versioned;
        count++;
    }
    return count;
}

/* Replaces the outputs if the other arguments now want others. */
static void fit_outputs(Walk *walk) {
    const SamebitsRow *row = row_of(walk);
    SamebitsValue values[MAX_ARGUMENTS];
    int count = pack(walk, values);
    for (int i = count - row->output_count; i < count; i++)
        values[i] = NONE_VALUE;
    SamebitsNeeds needs = {.size = sizeof needs};
    if (samebits_query(walk->draft.op, values, count, &needs) != SAMEBITS_OK)
        return;
    for (int place = first_output(row); place < first_output(row) + row->output_count; place++) {
        Argument *output = &walk->draft.arguments[place];
        if (!value_is_tensor(&output->value) || tensor_of(output)->ndim != needs.rank ||
            memcmp(&tensor_of(output)->dtype, &needs.dtype, sizeof needs.dtype) != 0 ||
            memcmp(output->shape, needs.shape, (size_t)needs.rank * sizeof *needs.shape) != 0)
            make_tensor(walk, place, needs.dtype, needs.rank, needs.shape);
    }
}

static void start_op(Walk *walk, const SamebitsOp *op) {
    walk->draft = (Draft){op, cpu_context(NULL, 0), .option_count = op->row->option_count};
    for (int i = 0; i < op->row->input_count; i++)
        make_tensor(walk, i, type_named("float32")->dlpack, 2, (int64_t[]){4, 4});
    fit_outputs(walk);
}

/* The list is in the argument, so its address stays while its elements change. */
static void make_numbers(Walk *walk, int place, int rank) {
    Argument *argument = &walk->draft.arguments[place];
    make_tensor(walk, place, type_named("int64")->dlpack, rank, (int64_t[]){draw(walk, 3)});
    tensor_of(argument)->data = argument->numbers;
    for (int i = 0; i < MOST_RANK; i++)
        argument->numbers[i] = draw(walk, 3) - 1;
}

static SamebitsValue any_number(Walk *walk) {
    const SamebitsValue numbers[] = {NONE_VALUE,        BOOL_VALUE(0),  BOOL_VALUE(1),
                                     INT_VALUE(-1),     INT_VALUE(0),   INT_VALUE(1),
                                     INT_VALUE(2),      FLOAT_VALUE(0), FLOAT_VALUE(0.5),
                                     FLOAT_VALUE(-0.0), TEXT_VALUE("1")};
    return numbers[draw(walk, COUNT_OF(numbers))];
}

static void replace_argument(Walk *walk, int place) {
    const SamebitsRow *row = row_of(walk);
    Argument model = walk->draft.arguments[0];
    bool is_option = place >= row->input_count;
    SamebitsOptionKind kind =
        is_option ? row->options[place - row->input_count]->kind : SAMEBITS_OPTION_TENSOR;
    if (draw(walk, 3) == 0 || kind == SAMEBITS_OPTION_FLAG)
        walk->draft.arguments[place].value = any_number(walk);
    else if (kind == SAMEBITS_OPTION_AXES || kind == SAMEBITS_OPTION_NUMBER)
        make_numbers(walk, place, kind == SAMEBITS_OPTION_AXES);
    else
        make_tensor(walk, place,
                    kind == SAMEBITS_OPTION_MASK ? type_named("bool")->dlpack
                                                 : tensor_of(&model)->dtype,
                    tensor_of(&model)->ndim, model.shape);
}

static void move_tensor(Walk *walk, int place) {
    DLTensor *tensor = tensor_of(&walk->draft.arguments[place]);
    int64_t choice = draw(walk, 12), plot = choice < 4 ? draw(walk, MAX_ARGUMENTS) : place;
    tensor->data = choice == 4 ? NULL : &walk->memory[plot * PLOT_BYTES + PLOT_BYTES / 2];
    tensor->byte_offset = choice == 5 ? UINT64_MAX : choice % 2 ? (uint64_t)draw(walk, 64) : 0;
}

static void change_tensor(Walk *walk, int place) {
    Argument *argument = &walk->draft.arguments[place];
    DLTensor *tensor = tensor_of(argument);
    int64_t axis = draw(walk, tensor->ndim), choice = draw(walk, 14);
    if (tensor->data == argument->numbers && choice > 0)
        argument->numbers[draw(walk, 2)] = draw(walk, 3) - 1;
    else if (tensor->data == argument->numbers)
        tensor->data = NULL;
    else if (choice == 0)
        tensor->dtype = element_types[draw(walk, ELEMENT_TYPE_COUNT)].dlpack;
    else if (choice == 1)
        tensor->ndim = (int32_t)draw(walk, MOST_RANK + 1);
    else if (choice == 2)
        argument->shape[axis] = draw(walk, MOST_EXTENT + 1);
    else if (choice == 3)
        argument->has_strides = !argument->has_strides;
    else if (choice == 4)
        argument->strides[axis] = -argument->strides[axis];
    else if (choice == 5)
        argument->strides[axis] = draw(walk, MOST_STRIDE + 1);
    else if (choice == 6)
        argument->value.type =
            draw(walk, 2) ? SAMEBITS_VALUE_TENSOR : SAMEBITS_VALUE_VERSIONED_TENSOR;
    else if (choice == 7)
        argument->versioned.flags ^= DLPACK_FLAG_BITMASK_READ_ONLY;
    else if (choice == 8)
        argument->versioned.version.major = DLPACK_MAJOR_VERSION + (uint32_t)draw(walk, 2);
    else if (choice == 9)
        tensor->device.device_type = (DLDeviceType[]){kDLCPU, kDLCUDAHost, kDLMetal}[draw(walk, 3)];
    else
        move_tensor(walk, place);
}

static void change_one_thing(Walk *walk) {
    const SamebitsRow *row = row_of(walk);
    Draft *draft = &walk->draft;
    int place = (int)draw(walk, first_output(row) + row->output_count);
    int64_t choice = draw(walk, 24);
    if (choice == 0)
        draft->context.isa = (const char *[]){NULL, "scalar", "none"}[draw(walk, 3)];
    else if (choice == 1)
        draft->context.threads = draw(walk, 3) - 1;
    else if (choice == 2)
        draft->option_count =
            draw(walk, 2) ? row->option_count : (int)draw(walk, row->option_count);
    else if (choice == 3 && samebits_op_find(row->sibling))
        draft->op = samebits_op_find(row->sibling);
    else if (value_is_tensor(&draft->arguments[place].value) &&
             (choice > 6 || place >= first_output(row)))
        change_tensor(walk, place);
    else if (place < first_output(row))
        replace_argument(walk, place);
    if (place < first_output(row) && draw(walk, 8))
        fit_outputs(walk);
}

/* Sets walk->failure if the two ways differ in status, message or any byte of memory. */
static SamebitsStatus call_both_ways(Walk *walk, int step) {
    const Draft *draft = &walk->draft;
    SamebitsValue values[MAX_ARGUMENTS];
    int count = pack(walk, values);
    char message[512];
    SamebitsStatus wanted = call_afresh(draft->op, &draft->context, values, count);
    (void)snprintf(message, sizeof message, "%s", wanted ? samebits_last_error() : "");
    memcpy(walk->expected, walk->memory, sizeof walk->memory);
    memcpy(walk->memory, walk->data, sizeof walk->memory);
    SamebitsStatus status = samebits_call(draft->op, &draft->context, values, count, NULL);
    const char *said = status ? samebits_last_error() : "";
    if (status != wanted || strncmp(said, message, sizeof message - 1) != 0 ||
        memcmp(walk->memory, walk->expected, sizeof walk->memory) != 0)
        (void)snprintf(walk->failure, sizeof walk->failure,
                       "%s, step %d: status %d '%s'; afresh %d '%s'", row_of(walk)->name, step,
                       status, said, wanted, message);
    memcpy(walk->memory, walk->data, sizeof walk->memory);
    return status;
}

/* Every op takes that many steps. A step that is refused is taken back. Asserts nothing. */
static Walk *take_walk(uint64_t seed, int steps) {
    Walk *walk = calloc(1, sizeof *walk);
    if (!walk)
        abort();
    walk->random.state = seed;
    /* No float of any type or alignment is large, and a quarter of the bools are false. */
    for (size_t i = 0; i < sizeof walk->data; i++)
        walk->data[i] = walk->memory[i] = draw(walk, 4) ? draw(walk, 256) & 0xbf : 0;
    for (int op = 0; samebits_op_at(op); op++) {
        start_op(walk, samebits_op_at(op));
        for (int step = 0; step < steps && !*walk->failure; step++) {
            Draft before = walk->draft;
            change_one_thing(walk);
            bool is_accepted = call_both_ways(walk, step) == SAMEBITS_OK;
            ++*(is_accepted ? &walk->accepted : &walk->refused);
            if (!is_accepted) {
                walk->draft = before;
                call_both_ways(walk, step);
            }
            if (step % 100 == 99) /* since it may have come to tensors without elements */
                start_op(walk, walk->draft.op);
        }
    }
    return walk;
}

static void assert_walk_passed(Walk *walk) {
    cr_assert_eq(*walk->failure, '\0', "%s", walk->failure);
    cr_assert_gt(walk->accepted, walk->refused);
    cr_assert_gt(walk->refused, walk->accepted / 10);
    free(walk);
}

Test(remembered, calls_that_differ_in_one_thing_do_what_they_would_afresh) {
#ifdef __SANITIZE_THREAD__
    assert_walk_passed(take_walk(1, 20)); /* it has nothing to find on one thread, and is slow */
#else
    assert_walk_passed(take_walk(1, 1000));
#endif
}

static void *walk_briefly(void *seed) { return take_walk(*(uint64_t *)seed, 20); }

Test(remembered, threads_do_not_disturb_each_other) {
    uint64_t seeds[] = {2, 3, 3, 3};
    pthread_t threads[COUNT_OF(seeds)];
    for (int i = 0; i < COUNT_OF(seeds); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, walk_briefly, &seeds[i]), 0);
    for (int i = 0; i < COUNT_OF(seeds); i++) {
        void *walk;
        cr_assert_eq(pthread_join(threads[i], &walk), 0);
        assert_walk_passed(walk);
    }
}

/* ---- What is remembered, as a back end sees it ---- */

static int prepared_count, unprepared_count;
static const char *first_address;
static void *latest_stream;
static void (*while_running)(void);

static SamebitsStatus run_job(const Call *call, JobRoom *room) {
    if (while_running)
        while_running();
    first_address = ((const Plan *)room)->data[0];
    latest_stream = call->context.stream;
    return SAMEBITS_OK;
}

static JobRun *prepare(const Runner *runner, const Call *call, JobRoom *room) {
    (void)runner;
    prepared_count++;
    plan_make(call, &(PlanRequest){.operands = {call->inputs}}, (Plan *)room);
    return run_job;
}

static SamebitsStatus run_unprepared(const Runner *runner, const Call *call) {
    (void)runner, (void)call;
    unprepared_count++;
    return SAMEBITS_OK;
}

static void add_watched_backend(void) {
    static const Backend backend = {"watched", kDLROCM, .is_default = true};
    static const Runner runner = {run_unprepared, .prepare = prepare};
    cr_assert_eq(registry_add_backend(&backend), SAMEBITS_OK);
    cr_assert_eq(registry_add_runner(samebits_op_find("sum"), &backend, DTYPE_FLOAT32, &runner),
                 SAMEBITS_OK);
}

static float elements[256];

/* Of `length` elements, backwards from elements[last]. */
static bool sums_on_watched_backend(int64_t length, int last, void *stream) {
    float sum;
    DLTensor x = {&elements[last], {kDLROCM, 0}, 1, {kDLFloat, 32, 1}, &length, &(int64_t){-1}, 0};
    DLTensor out = {&sum, x.device, 0, x.dtype, NULL, NULL, 0};
    return samebits_call(samebits_op_find("sum"),
                         &(SamebitsContext){sizeof(SamebitsContext), .stream = stream},
                         ARGUMENTS(TENSOR_VALUE(&x), TENSOR_VALUE(&out)), NULL) == SAMEBITS_OK;
}

Test(remembered, a_job_is_prepared_once_and_gets_each_calls_addresses,
     .init = add_watched_backend) {
    for (int last = 100; last < 103; last++)
        for (int length = 1; length <= RECENT_CALL_COUNT; length++) {
            cr_assert(sums_on_watched_backend(length, last, &elements[last]));
            cr_assert_eq(first_address, (char *)&elements[last + 1 - length]);
            cr_assert_eq(latest_stream, &elements[last]);
        }
    cr_assert_eq(prepared_count, RECENT_CALL_COUNT);
    cr_assert_eq(unprepared_count, 0);
}

Test(remembered, a_loop_of_one_call_too_many_still_finds_most, .init = add_watched_backend) {
    enum { CALLS = 1000 };
    for (int i = 0; i < CALLS; i++)
        cr_assert(sums_on_watched_backend(1 + i % (RECENT_CALL_COUNT + 1), 100, NULL));
    cr_assert_lt(prepared_count, CALLS / 4);
}

/* First the outer call's outline, and then enough others to replace every entry. */
static void call_from_inside(void) {
    while_running = NULL;
    for (int length = 8; length < 200; length++)
        cr_assert(sums_on_watched_backend(length, 200, NULL));
}

Test(remembered, calls_inside_a_call_leave_its_job_alone, .init = add_watched_backend) {
    for (int last = 100; last < 102; last++) {
        while_running = call_from_inside;
        cr_assert(sums_on_watched_backend(8, last, elements));
        cr_assert_eq(first_address, (char *)&elements[last - 7]);
        cr_assert_eq(latest_stream, elements);
    }
    int before = prepared_count;
    cr_assert(sums_on_watched_backend(8, 50, NULL));
    cr_assert_eq(prepared_count, before);
}

static bool runs_without_address_space(int number) {
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_AS, &limit) == 0);
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max}) == 0);
    bool has_run = sums_on_watched_backend(8, 100, NULL);
    REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
    REQUIRE(has_run && unprepared_count == 1 && prepared_count == 0);
    REQUIRE(sums_on_watched_backend(8, 100, NULL) && prepared_count == 1);
    return number < 2;
}

Test(remembered, a_call_runs_without_memory_to_remember_it, .init = add_watched_backend) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    cr_skip_test("a sanitizer needs more");
#endif
    cr_assert_eq(count_trials_in_children(runs_without_address_space), 1);
}

static long mapped_pages(void) {
    char line[256] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    cr_assert(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    return strtol(line, NULL, 10);
}

Test(remembered, dlclose_gives_the_memory_back) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    cr_skip_test("a sanitizer needs more");
#endif
    enum { ROUNDS = 10 };
    TestTensor *input = test_tensor(type_named("float32"), SHAPE(8));
    TestTensor *output = test_tensor(input->type, SCALAR_SHAPE);
    long pages[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        void *library = dlopen(SAMEBITS_LIBRARY_PATH, RTLD_NOW);
        cr_assert_not_null(library, "%s", dlerror());
        cr_assert_eq(loaded_call(library, "max", NULL, input, output), SAMEBITS_OK);
        cr_assert_eq(dlclose(library), 0);
        pages[round] = mapped_pages();
    }
    /* Each round's jobs alone would be more. */
    cr_assert_lt((pages[ROUNDS - 1] - pages[0]) * sysconf(_SC_PAGESIZE),
                 (long)sizeof(JobRoom) * RECENT_CALL_COUNT * (ROUNDS - 1));
    test_tensor_free(output);
    test_tensor_free(input);
}
