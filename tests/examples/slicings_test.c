#include "tests/support/system.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

Test(examples, the_manual_shows_the_slicings_example_and_what_it_prints) {
    char *output = program_output((const char *[]){SAMEBITS_BUILD_DIR "/examples/slicings", NULL});
    cr_assert_str_eq(output, "1 8 0\n1e+30 1e+30 1 3 9\nnan 5e+29 -5e+29 -5e+29 4\n");
    char *manual = file_contents(SAMEBITS_SOURCE_DIR "/docs/c-api.md", NULL);
    char *example = file_contents(SAMEBITS_SOURCE_DIR "/examples/slicings.c", NULL);
    cr_assert_not_null(strstr(manual, example), "docs/c-api.md differs from examples/slicings.c");
    cr_assert_not_null(strstr(manual, output));
    free(example);
    free(manual);
    free(output);
}
