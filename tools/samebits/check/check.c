#include "check.h"

#include "../dtype.h"
#include "../gpu.h"
#include "../plugins.h"
#include "../report.h"
#include "../row.h"
#include "constants.h"
#include "cpu.h"
#include "cuda.h"
#include "judge.h"
#include "kind.h"
#include "laws.h"
#include "levels.h"
#include "results.h"
#include "states.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: samebits check [OP...] [FLAG...]\n"
    "\n"
    "Tests that every back end on this machine returns, bit for bit, what the conformance\n"
    "table says. Each op (by default all) meets NaN at every position, infinities, zeros,\n"
    "subnormals, ties, empty slices and results that are hard to round, in fixed and in random\n"
    "layouts, with random options and output types. On the CPU, constant folding is held to\n"
    "the same results, and to the laws that each row declares. Some reductions are also\n"
    "made in chunks, through states. Grouped, running and rolling results are held to the\n"
    "plain op on their slices. With sum comes samebits_accumulate, the library's exact sum of\n"
    "many arrays. Prints the first failures of each op on each back end, then a table with\n"
    "the count of calls for each, and exits with 1 on a failure.\n"
    "\n"
    "  --device cpu|cuda  only this device, which must be present (default: all, and absent\n"
    "                     ones are reported as skipped)\n"
    "  --dtype T,...      only these element types\n"
    "  --quick            fewer and smaller cases\n"
    "  --large            only sum, count_nonzero and argmax of more than 2^32 int8 elements,\n"
    "                     and the largest products. They take up to 6 GiB of memory on the\n"
    "                     host and 4 GiB on the GPU\n"
    "  --states           only reductions made in chunks, for every case instead of a sample\n"
    "  --seed N           other data and other random layouts (default 0)\n"
    "  --case N           only the case with this number, to repeat a failure\n"
    "  --named TEXT       only the cases with this in their name, such as 'few lines', tiles or\n"
    "                     residues for matmul, 'long rows' or columns for softmax, or grouped,\n"
    "                     running, rolling or accumulate for sum\n"
    "  --json             print JSON\n"
    "\n"
    "Examples:\n"
    "  $ samebits check\n"
    "  $ samebits check sum mean --dtype float32,bfloat16 --seed 7\n"
    "  $ compute-sanitizer samebits check --device cuda --quick\n";

typedef struct Check {
    const char *device; /* NULL for all */
    Selection dtypes;
    int64_t only_case; /* -1 for all */
    const char *named; /* NULL for all */
    SuiteSize size;
    bool only_states;
    bool json;

    Results results;
    CudaRunner cuda;

    /* Takes the account of one failure at a time, into `why_text`. */
    FILE *why;
    char why_text[4096];

    /* The type under test, and for each selected op its promise if it takes part. */
    int32_t dtype_index;
    Encoding type;
    Promise promises[SELECTION_CAPACITY];
    bool has_promise[SELECTION_CAPACITY];
} Check;

/* Constant folding has a column, as if it were a back end. */
static const SamebitsBackend on_constants = {.size = sizeof on_constants,
                                             .name = "fold",
                                             .device = "cpu",
                                             .detail = "samebits_fold",
                                             .device_count = 1};

static bool is_cuda(const Column *column) { return strcmp(column->backend->device, "cuda") == 0; }

static bool can_run(const Check *check, const Column *column) {
    return !column_obstacle(column) && !(is_cuda(column) && check->cuda.is_lost);
}

/* Every CPU back end must take the types that the scalar one takes. Another device may differ. */
static bool takes_part(const Check *check, const Column *column, int32_t op) {
    return can_run(check, column) &&
           samebits_op_has_kernel(samebits_op_at(check->results.ops.indices[op]),
                                  is_cuda(column) ? column->backend->name : "scalar",
                                  samebits_dtype_at(check->dtype_index)->dlpack);
}

static bool any_takes_part(const Check *check, int32_t op) {
    for (int32_t i = 0; i < check->results.column_count; i++)
        if (takes_part(check, &check->results.columns[i], op))
            return true;
    return false;
}

static void begin_account(Check *check, const Column *column, int32_t op) {
    rewind(check->why);
    (void)fprintf(check->why, "%s %s on %s: ", op_name_at(check->results.ops.indices[op]),
                  dtype_name_at(check->dtype_index), column->backend->name);
}

static void record_failure(Check *check, Tally *tally, int shown_failures) {
    (void)fputc('\0', check->why);
    (void)fflush(check->why);
    const bool is_kept = tally_add_failure(tally, check->dtype_index, check->why_text);
    if (check->json || (!is_kept && tally->failed > shown_failures))
        return;
    /* At once, so that it is seen even if a later kernel crashes or hangs. */
    printf("FAIL %s\n\n", check->why_text);
    (void)fflush(stdout);
}

static bool passes_in_chunks(Check *check, const Column *column, Trial *trial) {
    (void)fputs("in chunks, ", check->why);
    return is_cuda(column) ? check_states_on_cuda(&check->cuda, trial, check->why)
                           : check_states_on_cpu(trial, column->backend->name, check->why);
}

static bool passes(Check *check, const Column *column, Trial *trial) {
    const Specials *specials = trial->input->source->specials;
    if (column->backend == &on_constants)
        return check_on_constants(trial, check->why) &&
               check_laws(trial->call.op, &check->type, specials, check->why) &&
               (trial->promise->reference ||
                trial->promise->kind->check_words(trial->call.op, trial->promise, specials,
                                                  check->why));
    return is_cuda(column) ? check_on_cuda(&check->cuda, trial, check->why)
                           : check_on_cpu(trial, column->backend->name, check->why);
}

/* The command that repeats a failure. `choice` is the flag that picks its case. */
static void print_repeat(Check *check, const Column *column, int32_t op, const char *choice) {
    static const char *const size_flags[] = {
        [SUITE_QUICK] = " --quick", [SUITE_FULL] = "", [SUITE_LARGE] = " --large"};
    (void)fputs("  repeat: samebits", check->why);
    plugins_print_flags(check->why);
    (void)fprintf(check->why, " check %s --dtype %s --device %s --seed %" PRId64 " %s%s",
                  op_name_at(check->results.ops.indices[op]), dtype_name_at(check->dtype_index),
                  column->backend->device, check->results.seed, choice, size_flags[check->size]);
}

static void run_trial(Check *check, Column *column, int32_t op, Trial *trial, bool in_chunks) {
    if (column->backend == &on_constants && (in_chunks || !trial->input->source->has_constants))
        return;
    Tally *tally = &column->tallies[op];
    tally->calls++;
    tally->slices += trial->output_length;
    begin_account(check, column, op);
    if (!*trial->obstacle && (in_chunks ? passes_in_chunks : passes)(check, column, trial))
        return;
    (void)fputs(trial->obstacle, check->why);
    (void)fputc('\n', check->why);
    judge_print_trial(trial, check->why);
    char choice[32];
    (void)snprintf(choice, sizeof choice, "--case %" PRId64, trial->input->source->number);
    print_repeat(check, column, op, choice);
    (void)fputs(in_chunks ? " --states" : "", check->why);
    record_failure(check, tally, trial->promise->kind->shown_failures);
}

static bool has_gpu(const Check *check) {
    for (int32_t i = 0; i < check->results.column_count; i++)
        if (is_cuda(&check->results.columns[i]) && can_run(check, &check->results.columns[i]))
            return true;
    return false;
}

/* Unless states are all that is checked, they get a sample of the calls. For the long cases, making
 * the input is what takes time, so the sample is one of inputs. */
static bool is_sampled_for_states(const Check *check, const Case *current, int32_t op_index) {
    if (!row_has_states(samebits_op_row(samebits_op_at(op_index))))
        return false;
    if (current->kind->needs_states)
        return current->is_for_states;
    if (check->only_states)
        return true;
    Random for_case = random_branch(current->random, UINT64_MAX);
    Random for_call = random_branch(for_case, (uint64_t)op_index);
    if (current->is_for_states)
        return check->type.is_float && check->type.size >= 4 && random_one_in(&for_case, 3) &&
               random_one_in(&for_call, 2);
    if (check->size != SUITE_FULL)
        return layout_count(&current->layout, ~0U) <= 1500 &&
               random_one_in(&for_call, current->kind->states_odds);
    return random_one_in(&for_call, current->kind->states_odds);
}

/* Many short slices have states far larger than the input, and show nothing that fewer do not. */
static bool states_are_worth_it(const Check *check, Trial *trial) {
    const int64_t most = check->size == SUITE_QUICK ? 64 << 10 : 1 << 20;
    const int64_t bytes = check_state_bytes(trial);
    return bytes >= 0 && bytes <= (check->only_states ? 4 * most : most);
}

static void run_on_columns(Check *check, int32_t op, Trial *trial, bool in_chunks) {
    for (int32_t i = 0; i < check->results.column_count; i++) {
        Column *column = &check->results.columns[i];
        if (takes_part(check, column, op) && (is_cuda(column) || !trial->input->source->is_for_gpu))
            run_trial(check, column, op, trial, in_chunks);
    }
}

/* A row that cannot be turned into expectations is untested, which counts as a failure. */
static void fail_row(Check *check, int32_t op, const char *field) {
    for (int32_t i = 0; i < check->results.column_count; i++) {
        Column *column = &check->results.columns[i];
        if (!takes_part(check, column, op))
            continue;
        column->tallies[op].calls++;
        begin_account(check, column, op);
        (void)fprintf(check->why, "the row's `%s` is unknown to check, or contradicts the rest",
                      field);
        record_failure(check, &column->tallies[op], 0);
    }
}

/* Inputs of two types may promise another result than the type under test. False if the op sits
 * this input out. */
static bool fit_to_input(Check *check, int32_t op, const Input *input, Promise *promise) {
    const SamebitsOp *subject = samebits_op_at(check->results.ops.indices[op]);
    const SamebitsRow *row = samebits_op_row(subject);
    for (int32_t i = 0; i < row->input_count; i++) {
        const DLDataType dtype = input->stored[i].type.dtype;
        if (!dtype_equal(dtype, check->type.dtype) &&
            !samebits_op_has_kernel(subject, "scalar", dtype))
            return false;
    }
    const char *field = dtype_equal(input->type.dtype, check->type.dtype)
                            ? NULL
                            : promise_init(promise, row, &input->type);
    if (field)
        fail_row(check, op, field);
    return !field;
}

static void run_case(void *closure, const Case *current) {
    Check *check = closure;
    Results *results = &check->results;
    if (check->only_case >= 0 && check->only_case != current->number)
        return;
    if (check->named && !strstr(current->name, check->named))
        return;
    if ((check->cuda.is_lost && check->device) || (current->is_for_gpu && !has_gpu(check)))
        return;

    Input input = {0};
    for (int32_t op = 0; op < results->ops.count; op++) {
        const int32_t index = results->ops.indices[op];
        if (!check->has_promise[op] || !case_suits(current, index) ||
            (current->kind->needs_states && !check_has_states(samebits_op_at(index), &check->type)))
            continue;
        const bool at_once = !check->only_states && !current->is_for_states;
        const bool in_chunks = is_sampled_for_states(check, current, index);
        if (!at_once && !in_chunks)
            continue;
        if (!input.source)
            input_create(&input, current, &check->type);
        Promise promise = check->promises[op];
        if (!fit_to_input(check, op, &input, &promise))
            continue;
        promise.kind = current->kind;
        Trial trial;
        trial_draw(&trial, samebits_op_at(index), &promise, &input,
                   random_branch(current->random, (uint64_t)index));
        if (at_once)
            run_on_columns(check, op, &trial, false);
        if (in_chunks && states_are_worth_it(check, &trial))
            run_on_columns(check, op, &trial, true);
        trial_free(&trial);
    }
    if (!cuda_runner_drop_input(&check->cuda))
        check->cuda.is_lost = true;
    input_free(&input);
}

/* samebits_accumulate runs wherever sum has states, and counts as one more case of sum. */
static void run_levels(Check *check, int32_t op) {
    const SamebitsOp *subject = samebits_op_at(check->results.ops.indices[op]);
    if (subject != samebits_op_find("sum") || check->only_case >= 0 || check->only_states ||
        check->size == SUITE_LARGE || (check->named && !strstr(LEVELS_CASE_NAME, check->named)))
        return;
    for (int32_t i = 0; i < check->results.column_count; i++) {
        Column *column = &check->results.columns[i];
        if (column->backend == &on_constants || !takes_part(check, column, op))
            continue;
        column->tallies[op].calls++;
        begin_account(check, column, op);
        (void)fputs("in " LEVELS_CASE_NAME ", ", check->why);
        if (check_levels(&check->type, is_cuda(column) ? NULL : column->backend->name,
                         (uint64_t)check->results.seed, check->size, check->why))
            continue;
        (void)fputc('\n', check->why);
        print_repeat(check, column, op, "--named " LEVELS_CASE_NAME);
        record_failure(check, &column->tallies[op], 0);
        if (is_cuda(column))
            check->cuda.is_lost = !gpu_synchronize();
    }
}

static bool has_op_of(const Check *check, const Kind *kind) {
    for (int32_t op = 0; op < check->results.ops.count; op++)
        if (check->has_promise[op] && check->promises[op].kind == kind)
            return true;
    return false;
}

static void run_dtype(Check *check, int32_t dtype_index) {
    const DLDataType dtype = samebits_dtype_at(dtype_index)->dlpack;
    const bool is_known = encoding_init(&check->type, dtype);
    check->dtype_index = dtype_index;
    for (int32_t i = 0; i < check->results.ops.count; i++) {
        const SamebitsOp *op = samebits_op_at(check->results.ops.indices[i]);
        check->has_promise[i] = false;
        if (!kind_of(samebits_op_row(op)) || !any_takes_part(check, i))
            continue;
        const char *field =
            is_known ? promise_init(&check->promises[i], samebits_op_row(op), &check->type)
                     : "dtypes";
        if (field)
            fail_row(check, i, field);
        else
            check->has_promise[i] = true;
    }
    for (size_t i = 0; kind_at(i); i++)
        if (has_op_of(check, kind_at(i)))
            suite_visit(kind_at(i), &check->type, (uint64_t)check->results.seed, check->size,
                        run_case, check);
    for (int32_t op = 0; op < check->results.ops.count; op++)
        if (check->has_promise[op])
            run_levels(check, op);
}

static int choose_backends(Check *check) {
    Results *results = &check->results;
    for (int32_t i = 0; i < RESULTS_MAX_BACKENDS - 1 && samebits_backend_at(i); i++) {
        const SamebitsBackend *backend = samebits_backend_at(i);
        if (check->device && strcmp(backend->device, check->device) != 0)
            continue;
        Column *column = &results->columns[results->column_count++];
        column->backend = backend;
        if (!is_cuda(column))
            continue;
        if (backend->device_count == 0 && check->device)
            return report_error("cannot check cuda: %s", backend->detail);
        if (backend->device_count > 0 && !gpu_open())
            return report_error("cannot check cuda: %s", gpu_error());
    }
    if (!check->only_states && (!check->device || strcmp(check->device, on_constants.device) == 0))
        results->columns[results->column_count++].backend = &on_constants;
    return EXIT_SUCCESS;
}

static int run(Check *check) {
    if (choose_backends(check) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    /* The last byte stays zero, so an account that is cut short still ends. */
    check->why = fmemopen(check->why_text, sizeof check->why_text - 1, "w");
    if (!check->why)
        return report_error("check: out of memory");
    for (int32_t i = 0; i < check->dtypes.count; i++)
        run_dtype(check, check->dtypes.indices[i]);
    (void)fclose(check->why);

    const Tally total = results_total(&check->results);
    if (total.calls == 0)
        return report_error(
            "nothing was checked: no case matches those ops, types, --case and --named, or "
            "check does not know the ops' kind");
    (check->json ? results_print_json : results_print)(&check->results);
    if (check->cuda.is_lost || !cuda_runner_free(&check->cuda))
        return report_error("the GPU failed, and its remaining cases did not run: %s", gpu_error());
    return total.failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Returns false after reporting a bad value. */
static bool read_flag(Check *check, int flag) {
    switch (flag) {
    case 'd':
        check->device = optarg;
        return parse_device("check", optarg);
    case 't':
        return selection_add_dtypes(&check->dtypes, "check", optarg);
    case 's':
        return parse_count("check", "--seed", optarg, 0, INT64_MAX, &check->results.seed);
    case 'c':
        return parse_count("check", "--case", optarg, 0, INT32_MAX, &check->only_case);
    case 'n':
        check->named = optarg;
        return true;
    case 'q':
    case 'l':
        check->size = flag == 'q' ? SUITE_QUICK : SUITE_LARGE;
        return true;
    case 'S':
        check->only_states = true;
        return true;
    default:
        check->json = true;
        return true;
    }
}

int check_main(int argc, char **argv) {
    static const struct option flags[] = {{"device", required_argument, NULL, 'd'},
                                          {"dtype", required_argument, NULL, 't'},
                                          {"seed", required_argument, NULL, 's'},
                                          {"case", required_argument, NULL, 'c'},
                                          {"quick", no_argument, NULL, 'q'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"large", no_argument, NULL, 'l'},
                                          {"states", no_argument, NULL, 'S'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"named", required_argument, NULL, 'n'},
                                          {NULL, 0, NULL, 0}};
    Check check = {.only_case = -1, .size = SUITE_FULL};
    for (int flag = 0; (flag = getopt_long(argc, argv, ":h", flags, NULL)) != -1;) {
        if (flag == 'h') {
            (void)fputs(help, stdout);
            return EXIT_SUCCESS;
        }
        if (flag == '?' || flag == ':')
            return report_bad_flag(flag, argv);
        if (!read_flag(&check, flag))
            return EXIT_USAGE;
    }
    for (int i = optind; i < argc; i++)
        if (!selection_add(&check.results.ops, "check", "op", op_name_at, argv[i]))
            return EXIT_USAGE;
    if (check.results.ops.count == 0)
        selection_add_all(&check.results.ops, op_name_at);
    if (check.dtypes.count == 0)
        selection_add_all(&check.dtypes, dtype_name_at);

    const int status = run(&check);
    results_free(&check.results);
    return status;
}
