/* The search for a shared byte, against a list of every byte, and on views too large to list. */
#include "runtime/arguments/overlap.h"
#include "tests/support/random.h"

#include <criterion/criterion.h>

enum { RANK = 3, MIDDLE = 4096, BASE = 1 << 20 };

typedef struct View {
    int64_t shape[RANK], strides[RANK]; /* in elements */
    int64_t start;                      /* in bytes */
    uint8_t bytes;
} View;

/* Its memory is never touched. */
static Tensor tensor_of(View *view) {
    const DLTensor source = {
        (void *)BASE,  {kDLCPU, 0},          RANK, {kDLInt, 8 * view->bytes, 1}, view->shape,
        view->strides, (uint64_t)view->start};
    const SamebitsValue value = {.type = SAMEBITS_VALUE_TENSOR, .as.tensor = &source};
    Tensor tensor;
    cr_assert_eq(tensor_read("test", "view", &value, true, &tensor), SAMEBITS_OK);
    return tensor;
}

static View any_view(Random *random) {
    View view = {.start = MIDDLE + random_below(random, 64), .bytes = 1 << random_below(random, 3)};
    for (int axis = 0; axis < RANK; axis++) {
        view.shape[axis] = 1 + random_below(random, random_one_in(random, 3) ? 9 : 3);
        view.strides[axis] = random_below(random, 61) - 30;
    }
    return view;
}

/* Returns whether some byte already had one of the `wanted` marks. */
static bool mark_bytes(const View *view, uint8_t *marks, uint8_t mark, uint8_t wanted) {
    bool found = false;
    for (int64_t i = 0; i < view->shape[0] * view->shape[1] * view->shape[2]; i++) {
        int64_t at = view->start, rest = i;
        for (int axis = 0; axis < RANK; rest /= view->shape[axis++])
            at += rest % view->shape[axis] * view->strides[axis] * view->bytes;
        for (int byte = 0; byte < view->bytes; byte++) {
            found |= marks[at + byte] & wanted;
            marks[at + byte] |= mark;
        }
    }
    return found;
}

Test(overlap, agrees_with_a_list_of_every_byte) {
    enum { TRIALS = 40000 };
    Random random = {1};
    int overlaps = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        View a = any_view(&random), b = any_view(&random);
        uint8_t marks[2 * MIDDLE] = {0};
        const bool within = mark_bytes(&a, marks, 1, 1), between = mark_bytes(&b, marks, 2, 1);
        const Tensor first = tensor_of(&a), second = tensor_of(&b);
        if (overlap_within(&first) != (within ? OVERLAP_YES : OVERLAP_NO) ||
            overlap_between(&first, &second) != (between ? OVERLAP_YES : OVERLAP_NO))
            cr_assert_fail("trial %d", trial);
        overlaps += between;
    }
    cr_assert(overlaps > TRIALS / 5 && overlaps < TRIALS * 4 / 5, "%d overlap", overlaps);
}

/* Of a table with 2^32 rows of 6: columns 0 and 3 of every nth row, and two neighbours of every
 * mth.
 */
Test(overlap, decides_slices_of_a_long_table_with_any_steps) {
    const int64_t rows = INT64_C(1) << 32;
    for (int64_t n = 1; n <= 7; n++)
        for (int64_t m = 1; m <= 7; m++)
            for (int64_t column = 0; column < 5; column++) {
                View a = {{1, rows / n, 2}, {0, 6 * n, 3}, 0, 4};
                View b = {{1, rows / m, 2}, {0, 6 * m, 1}, 4 * column, 4};
                const Tensor first = tensor_of(&a), second = tensor_of(&b);
                cr_assert_eq(overlap_between(&first, &second),
                             column % 3 == 1 ? OVERLAP_NO : OVERLAP_YES, "%d, %d, %d", (int)n,
                             (int)m, (int)column);
            }
}
