/* Every 16-bit input of each function, and a sample of float32. tools/dev test-functions has the
 * rest. */
#include "tests/support/calls.h"
#include "tests/support/system.h"

#include <stdlib.h>
#include <string.h>

static void assert_all_right(const char *type, const char *part, const char *parts,
                             const char *wanted) {
    int functions = 0;
    for (int i = 0; samebits_op_at(i); i++) {
        const SamebitsRow *row = samebits_op_row(samebits_op_at(i));
        if (strcmp(row->kind, "function") != 0)
            continue;
        char *said = program_output(
            (const char *[]){SAMEBITS_EVERY_INPUT_PATH, row->name, type, part, parts, NULL});
        ASSERT_MENTIONS(said, wanted);
        free(said);
        functions++;
    }
    cr_assert_gt(functions, 0);
}

Test(every_input, of_float16) { assert_all_right("float16", "0", "1", " 65536 inputs, 0 wrong"); }

Test(every_input, of_bfloat16) { assert_all_right("bfloat16", "0", "1", " 65536 inputs, 0 wrong"); }

/* About one run in every eighth binade, of either sign. */
Test(every_input, of_some_runs_of_float32) {
    assert_all_right("float32", "977", "1021", " 4194304 inputs, 0 wrong");
}
