/* The quick part of tools/dev test-functions, on each instruction set. */
#include "tests/support/calls.h"
#include "tests/support/system.h"
#include "tests/support/true_functions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *quick_report(const char *function) {
    char *said =
        program_output((const char *[]){SAMEBITS_EVERY_INPUT_PATH, "--quick", function, NULL});
    cr_assert_null(strstr(said, "WRONG"), "%s", said);
    ASSERT_MENTIONS(said, ", scalar ", "every result is right");
    return said;
}

/* The number that follows `words`. */
static long number_after(const char *said, const char *words) {
    ASSERT_MENTIONS(said, words);
    return strtol(strstr(said, words) + strlen(words), NULL, 10);
}

Test(every_input, of_16_bits_and_the_float32s_nearest_to_ties) {
    for (int i = 0; i < true_function_count; i++) {
        if (!true_functions[i].exact)
            continue;
        char *said = quick_report(true_functions[i].name);
        ASSERT_MENTIONS(said, " of float16, inputs: 65536;", " of bfloat16, inputs: 65536;");
        cr_assert_geq(number_after(said, "near ties: "), 32, "%s", said);
        free(said);
    }
}

Test(every_input, of_pow_that_is_special_and_a_sample_of_the_rest) {
    static const char *const type_names[] = {"float16", "bfloat16", "float32"};
    char *said = quick_report("pow");
    for (int i = 0; i < 3; i++) {
        char line[64];
        (void)snprintf(line, sizeof line, " of %s, exact powers: ", type_names[i]);
        ASSERT_MENTIONS(said, line);
        cr_assert_geq(number_after(strstr(said, line), ", with "), 1000, "%s", said);
    }
    cr_assert_geq(number_after(said, "random pairs: "), 100000);
    cr_assert_geq(number_after(said, "near ties: "), 32);
    free(said);
}
