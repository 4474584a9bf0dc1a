/* States that travel between machines, as lines of hex.
 *
 *   portable_states make THIRD     prints the states of third 0, 1 or 2 of a fixed input
 *   portable_states merge A B C    merges those of three files line by line, and prints how many
 *                                  lines all three have; fails if any does not finish to the bits
 *                                  of the single call. Further sets of three files continue them
 *
 * The input must never change: states_v1/ holds states of it, for the first cases. The other cases
 * follow the table, and where a file ends before them, its states are made here. */
#include "runtime/registry.h"
#include "tests/support/element.h"

#include <math.h>
#include <samebits/state.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 2, THIRD = 10, LENGTH = 3 * THIRD, MOST_WORDS = MAX_STATE_WORDS, MOST_BYTES = 8192 };
enum { MOST_CASES = 1024, MOST_ARGUMENTS = 8 };

#define TENSOR(pointer) ((SamebitsValue){.type = SAMEBITS_VALUE_TENSOR, .as.tensor = (pointer)})
#define STATE(pointer) ((SamebitsValue){.type = SAMEBITS_VALUE_STATE, .as.state = (pointer)})
#define INTEGER(number) ((SamebitsValue){.type = SAMEBITS_VALUE_INT, .as.integer = (number)})

static void require(bool condition, const char *failure) {
    if (condition)
        return;
    fprintf(stderr, "portable_states: %s\n", failure);
    exit(1);
}

static void check(SamebitsStatus status) { require(status == SAMEBITS_OK, samebits_last_error()); }

typedef struct Matrix {
    DLTensor dl;
    int64_t shape[2], strides[2];
    int64_t memory[ROWS * MOST_WORDS];
} Matrix;

static DLTensor *describe(Matrix *matrix, DLDataType dtype, int rank, int64_t columns) {
    matrix->shape[0] = ROWS;
    matrix->shape[1] = matrix->strides[0] = columns;
    matrix->strides[1] = 1;
    matrix->dl =
        (DLTensor){matrix->memory, {kDLCPU, 0}, rank, dtype, matrix->shape, matrix->strides, 0};
    return &matrix->dl;
}

/* Columns [first, first + count). The second row of a float type has a NaN, but not in a second
 * input. */
static DLTensor *fill_input(Matrix *matrix, const ElementType *type, bool is_second, int first,
                            int count) {
    for (int i = 0; i < ROWS * count; i++) {
        int at = (i / count + is_second * ROWS) * LENGTH + first + i % count;
        long double value = at * 7919 % 201 - 100;
        if (type_is_float(type))
            value = at == LENGTH + 25 ? NAN : ldexpl(value, -(at % 5) * 9);
        uint64_t bits = element_bits(type, value);
        memcpy((char *)matrix->memory + (ptrdiff_t)i * type->bytes, &bits, (size_t)type->bytes);
    }
    return describe(matrix, type->dlpack, 2, count);
}

typedef struct Case {
    const SamebitsOp *op;
    const ElementType *types[2]; /* the second only counts if the op has two inputs */
} Case;

/* Returns how many there are. */
static int pack_inputs(Case which, int first, int count, Matrix *inputs, SamebitsValue *arguments) {
    int input_count = samebits_op_row(which.op)->input_count;
    require(input_count <= 2, "too many inputs");
    for (int i = 0; i < input_count; i++)
        arguments[i] = TENSOR(fill_input(&inputs[i], which.types[i], i, first, count));
    return input_count;
}

/* One for each line. */
static Case cases[MOST_CASES];
static int case_count, first_release_count;

static void add_mixed_case(const SamebitsOp *op, const char *first, const char *second) {
    const Case added = {op, {type_named(first), type_named(second)}};
    for (int i = 0; i < case_count; i++)
        if (cases[i].op == op && cases[i].types[0] == added.types[0] &&
            cases[i].types[1] == added.types[1])
            return;
    require(case_count < MOST_CASES, "too many cases");
    cases[case_count++] = added;
}

static void add_case(const SamebitsOp *op, const char *type) { add_mixed_case(op, type, type); }

static void list_cases(void) {
    const char *stored = "max min nanmax nanmin argmax argmin nanargmax nanargmin sum nansum mean "
                         "nanmean minmax absmax any all count_nonzero count_nan count_nonfinite "
                         "sum_abs sum_squares norm var std nanvar nanstd logsumexp";
    const char *stored_in_every_type[] = {"min", "argmax", "nansum", "nanvar", "logsumexp"};
    const char *types[] = {"float32", "float64", "bfloat16", "int16"};
    char name[32];
    for (int used; sscanf(stored, "%31s%n", name, &used) == 1; stored += used)
        add_case(samebits_op_find(name), types[0]);
    for (int type = 1; type < 4; type++)
        for (int i = 0; i < 5; i++)
            add_case(samebits_op_find(stored_in_every_type[i]), types[type]);
    first_release_count = case_count;

    const char *stored_pairs[][2] = {{"float32", "float32"},   {"float64", "float64"},
                                     {"bfloat16", "bfloat16"}, {"float16", "float16"},
                                     {"int16", "int16"},       {"float32", "float64"},
                                     {"float16", "bfloat16"},  {"int64", "float32"},
                                     {"int8", "uint16"},       {"uint8", "uint32"}};
    for (size_t i = 0; i < sizeof stored_pairs / sizeof *stored_pairs; i++)
        add_mixed_case(samebits_op_find("vecdot"), stored_pairs[i][0], stored_pairs[i][1]);

    const char *statistics[] = {"average",       "nanaverage",  "covariance",
                                "nancovariance", "correlation", "nancorrelation"};
    const char *statistic_pairs[][2] = {
        {"float32", "float32"}, {"float64", "float32"}, {"uint16", "int8"}};
    for (int i = 0; i < 6 * 3; i++)
        add_mixed_case(samebits_op_find(statistics[i / 3]), statistic_pairs[i % 3][0],
                       statistic_pairs[i % 3][1]);

    const SamebitsOp *op;
    for (int i = 0; (op = samebits_op_at(i)); i++)
        for (int type = 0; op->states && type < 4; type++)
            if (samebits_op_has_kernel(op, "scalar", type_named(types[type])->dlpack))
                add_case(op, types[type]);
}

static void make_state(Case which, int third, Matrix *words, SamebitsState *state) {
    Matrix inputs[2];
    SamebitsValue arguments[MOST_ARGUMENTS] = {0};
    int count = pack_inputs(which, third * THIRD, THIRD, inputs, arguments);
    arguments[count + 1] = INTEGER((int64_t)third * THIRD); /* the offset, after the dtype */
    arguments[count + 3] = INTEGER(1);                      /* the axis, after the shape */
    count += 5;
    SamebitsNeeds needs = {.size = sizeof needs};
    check(samebits_partial_query(which.op, arguments, count, &needs));
    require(needs.shape[1] <= MOST_WORDS, "too many words");
    *state =
        (SamebitsState){sizeof *state, .tensor = describe(words, needs.dtype, 2, needs.shape[1])};
    arguments[count - 1] = STATE(state);
    check(samebits_partial(which.op, NULL, arguments, count));
}

static void make(int third) {
    for (int line = 0; line < case_count; line++) {
        Matrix words;
        SamebitsState state;
        make_state(cases[line], third, &words, &state);
        unsigned char bytes[MOST_BYTES];
        size_t size = sizeof bytes;
        check(samebits_state_encode(&state, bytes, &size));
        for (size_t i = 0; i < size; i++)
            printf("%02x", bytes[i]);
        puts("");
    }
}

/* False at the file's end. */
static bool read_state(FILE *file, Matrix *words, SamebitsState *state) {
    char line[2 * MOST_BYTES];
    unsigned char bytes[MOST_BYTES];
    if (!fgets(line, sizeof line, file))
        return false;
    size_t size = strlen(line) / 2;
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)strtol((char[]){line[2 * i], line[2 * i + 1], 0}, NULL, 16);
    SamebitsNeeds needs = {.size = sizeof needs};
    check(samebits_state_decode(bytes, size, &needs, NULL));
    *state =
        (SamebitsState){sizeof *state, .tensor = describe(words, needs.dtype, 2, needs.shape[1])};
    check(samebits_state_decode(bytes, size, NULL, state));
    return true;
}

static void compare_with_single_call(Case which, SamebitsState *state) {
    Matrix inputs[2], results[4] = {0};
    SamebitsValue whole[MOST_ARGUMENTS];
    int count = pack_inputs(which, 0, LENGTH, inputs, whole);
    whole[count++] = INTEGER(1);
    SamebitsValue merged[3] = {STATE(state)};
    const SamebitsRow *row = samebits_op_row(state->op);
    for (int i = 0; i < row->output_count; i++) {
        whole[count++] = TENSOR(describe(&results[i], state->output, 1, 1));
        merged[1 + i] = TENSOR(describe(&results[2 + i], state->output, 1, 1));
    }
    check(samebits_call(state->op, NULL, whole, count, NULL));
    check(samebits_finish(state->op, NULL, merged, 1 + row->output_count));
    for (int i = 0; i < row->output_count; i++)
        require(memcmp(results[i].memory, results[2 + i].memory, sizeof results[i].memory) == 0,
                row->name);
}

/* A third's lines, which run on from one file to the next. */
typedef struct Source {
    FILE *file;
    char **next_path;
    int files_left;
} Source;

static bool read_next_state(Source *source, Matrix *words, SamebitsState *state) {
    while (!source->file || !read_state(source->file, words, state)) {
        if (source->files_left == 0)
            return false;
        if (source->file)
            fclose(source->file);
        source->file = fopen(*source->next_path, "r");
        require(source->file, *source->next_path);
        if (--source->files_left > 0)
            source->next_path += 3;
    }
    return true;
}

static void merge(char **paths, int set_count) {
    Source sources[3];
    for (int i = 0; i < 3; i++)
        sources[i] = (Source){NULL, paths + i, set_count};
    int count = 0;
    for (int line = 0; line < case_count; line++) {
        Matrix words[3];
        SamebitsState states[3], *all = &states[0];
        bool all_were_read = true;
        for (int i = 0; i < 3; i++) {
            if (!read_next_state(&sources[i], &words[i], &states[i])) {
                require(line >= first_release_count, paths[i]);
                make_state(cases[line], i, &words[i], &states[i]);
                all_were_read = false;
            }
            require(states[i].op == cases[line].op, paths[i]);
        }
        for (int i = 1; i < 3; i++)
            check(samebits_merge(all->op, NULL,
                                 (SamebitsValue[]){STATE(&states[i]), STATE(all), STATE(all)}, 3));
        compare_with_single_call(cases[line], all);
        count += all_were_read;
    }
    for (int i = 0; i < 3; i++)
        fclose(sources[i].file);
    printf("%d\n", count);
}

int main(int count, char **arguments) {
    require(count == 3 || (count >= 5 && count % 3 == 2), "wanted make THIRD, or merge A B C");
    list_cases();
    if (count == 3)
        make(*arguments[2] - '0');
    else
        merge(arguments + 2, count / 3);
    return 0;
}
