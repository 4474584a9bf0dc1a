/* States that travel between machines, as lines of hex.
 *
 *   portable_states make THIRD     prints the states of third 0, 1 or 2 of a fixed input
 *   portable_states merge A B C    merges those of three files line by line, and prints how many
 *                                  lines all three have; fails if any does not finish to the bits
 *                                  of the single call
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

enum { ROWS = 2, THIRD = 10, LENGTH = 3 * THIRD, MOST_WORDS = 256, MOST_BYTES = 8192 };
enum { MOST_CASES = 1024 };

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

/* Columns [first, first + count). The second row of a float type has a NaN. */
static DLTensor *fill_input(Matrix *matrix, const ElementType *type, int first, int count) {
    for (int i = 0; i < ROWS * count; i++) {
        int at = i / count * LENGTH + first + i % count;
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
    const ElementType *type;
} Case;

/* One for each line. */
static Case cases[MOST_CASES];
static int case_count, stored_count;

static void add_case(const SamebitsOp *op, const char *type) {
    for (int i = 0; i < case_count; i++)
        if (cases[i].op == op && cases[i].type == type_named(type))
            return;
    require(case_count < MOST_CASES, "too many cases");
    cases[case_count++] = (Case){op, type_named(type)};
}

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
    stored_count = case_count;

    const SamebitsOp *op;
    for (int i = 0; (op = samebits_op_at(i)); i++)
        for (int type = 0; op->states && type < 4; type++)
            if (samebits_op_has_kernel(op, "scalar", type_named(types[type])->dlpack))
                add_case(op, types[type]);
}

static void make_state(Case which, int third, Matrix *words, SamebitsState *state) {
    Matrix input;
    SamebitsValue arguments[] = {TENSOR(fill_input(&input, which.type, third * THIRD, THIRD)),
                                 {0},
                                 INTEGER((int64_t)third * THIRD),
                                 {0},
                                 INTEGER(1),
                                 {0}};
    SamebitsNeeds needs = {.size = sizeof needs};
    check(samebits_partial_query(which.op, arguments, 6, &needs));
    require(needs.shape[1] <= MOST_WORDS, "too many words");
    *state =
        (SamebitsState){sizeof *state, .tensor = describe(words, needs.dtype, 2, needs.shape[1])};
    arguments[5] = STATE(state);
    check(samebits_partial(which.op, NULL, arguments, 6));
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

static void compare_with_single_call(SamebitsState *state) {
    const ElementType *type = element_types;
    while (memcmp(&type->dlpack, &state->input, sizeof state->input) != 0)
        type++;
    Matrix input, results[4] = {0};
    SamebitsValue whole[4] = {TENSOR(fill_input(&input, type, 0, LENGTH)), INTEGER(1)};
    SamebitsValue merged[3] = {STATE(state)};
    const SamebitsRow *row = samebits_op_row(state->op);
    for (int i = 0; i < row->output_count; i++) {
        whole[2 + i] = TENSOR(describe(&results[i], state->output, 1, 1));
        merged[1 + i] = TENSOR(describe(&results[2 + i], state->output, 1, 1));
    }
    check(samebits_call(state->op, NULL, whole, 2 + row->output_count, NULL));
    check(samebits_finish(state->op, NULL, merged, 1 + row->output_count));
    for (int i = 0; i < row->output_count; i++)
        require(memcmp(results[i].memory, results[2 + i].memory, sizeof input.memory) == 0,
                row->name);
}

static void merge(char **paths) {
    FILE *files[3];
    for (int i = 0; i < 3; i++)
        require((files[i] = fopen(paths[i], "r")) != NULL, paths[i]);
    int count = 0;
    for (int line = 0; line < case_count; line++) {
        Matrix words[3];
        SamebitsState states[3], *all = &states[0];
        bool all_were_read = true;
        for (int i = 0; i < 3; i++) {
            if (!read_state(files[i], &words[i], &states[i])) {
                require(line >= stored_count, paths[i]);
                make_state(cases[line], i, &words[i], &states[i]);
                all_were_read = false;
            }
            require(states[i].op == cases[line].op, paths[i]);
        }
        for (int i = 1; i < 3; i++)
            check(samebits_merge(all->op, NULL,
                                 (SamebitsValue[]){STATE(&states[i]), STATE(all), STATE(all)}, 3));
        compare_with_single_call(all);
        count += all_were_read;
    }
    for (int i = 0; i < 3; i++)
        fclose(files[i]);
    printf("%d\n", count);
}

int main(int count, char **arguments) {
    require(count == 3 || count == 5, "wanted make THIRD, or merge A B C");
    list_cases();
    if (count == 3)
        make(*arguments[2] - '0');
    else
        merge(arguments + 2);
    return 0;
}
