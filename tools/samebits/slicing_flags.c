#include "slicing_flags.h"

#include "element.h"
#include "report.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ANY_KIND = 0, NOT_A_NUMBER = -1 };

static const struct {
    const char *name, *placeholder;
    int kind;  /* that it chooses, or goes with */
    int least; /* of its number */
    const char *summary;
} known[SLICING_FLAG_COUNT] = {
    [GROUPS_FLAG] = {"groups", " LABELS.npy", SAMEBITS_GROUPED, NOT_A_NUMBER,
                     "slice i has the positions whose label, an integer, is i"},
    [RUNNING_FLAG] = {"running", "", SAMEBITS_RUNNING, NOT_A_NUMBER,
                      "slice i has positions 0 to i, as in cumsum"},
    [WINDOW_FLAG] = {"window", " N", SAMEBITS_ROLLING, 1,
                     "slice i has the N positions up to i, or fewer at the start"},
    [COUNT_FLAG] = {"count", " N", SAMEBITS_GROUPED, 0,
                    "of groups; by default, the highest label plus one"},
    [REVERSE_FLAG] = {"reverse", "", SAMEBITS_RUNNING, NOT_A_NUMBER,
                      "with --running, slice i has positions i to the end"},
    [MIN_COUNT_FLAG] = {"min-count", " N", ANY_KIND, 0,
                        "NaN where fewer than N elements are neither masked nor NaN"},
};

struct option slicing_flag_option(int flag, int found) {
    return (struct option){known[flag].name,
                           *known[flag].placeholder ? required_argument : no_argument, NULL, found};
}

static int read_number(int flag, const char *text, int64_t *number) {
    char *end = NULL;
    errno = 0;
    *number = strtoll(text, &end, 10);
    if (end != text && !errno && !end[strspn(end, SPACES)] && *number >= known[flag].least)
        return EXIT_SUCCESS;
    return report_usage("run", "--%s wants a whole number in digits, from %d to 2^63 - 1; got '%s'",
                        known[flag].name, known[flag].least, text);
}

int slicing_flags_read(SlicingFlags *flags, int flag, const char *text) {
    const bool takes_value = *known[flag].placeholder, is_number = known[flag].least >= 0;
    if (takes_value && flags->texts[flag])
        return report_usage("run", "--%s came twice; wanted it once", known[flag].name);
    if (is_number && flag != WINDOW_FLAG && is_none_text(text))
        return EXIT_SUCCESS;
    flags->texts[flag] = takes_value ? text : "";
    return is_number ? read_number(flag, text, &flags->numbers[flag]) : EXIT_SUCCESS;
}

/* The first flag that chooses a kind, or -1. */
static int chosen_flag(const SlicingFlags *flags) {
    for (int flag = GROUPS_FLAG; flag <= WINDOW_FLAG; flag++)
        if (flags->texts[flag])
            return flag;
    return -1;
}

int slicing_flags_check(const SlicingFlags *flags) {
    static const char *const choosers[] = {[ANY_KIND] = "--groups, --running or --window",
                                           [SAMEBITS_GROUPED] = "--groups",
                                           [SAMEBITS_RUNNING] = "--running"};
    const int chosen = chosen_flag(flags);
    for (int flag = 0; flag < SLICING_FLAG_COUNT; flag++) {
        const int kind = known[flag].kind;
        if (!flags->texts[flag] ||
            (chosen >= 0 && (kind == ANY_KIND || kind == known[chosen].kind)))
            continue;
        if (flag <= WINDOW_FLAG)
            return report_usage("run", "--%s and --%s both choose the slices; wanted one of them",
                                known[chosen].name, known[flag].name);
        return report_usage("run", "--%s needs %s", known[flag].name, choosers[kind]);
    }
    return EXIT_SUCCESS;
}

const char *slicing_flags_name(const SlicingFlags *flags) {
    const int chosen = chosen_flag(flags);
    return chosen < 0 ? NULL : known[chosen].name;
}

bool slicing_flags_need_count(const SlicingFlags *flags) {
    return flags->texts[GROUPS_FLAG] && !flags->texts[COUNT_FLAG];
}

SamebitsSlicing slicing_from_flags(const SlicingFlags *flags) {
    const int chosen = chosen_flag(flags);
    return (SamebitsSlicing){.size = sizeof(SamebitsSlicing),
                             .kind = chosen < 0 ? 0 : known[chosen].kind,
                             .reverse = flags->texts[REVERSE_FLAG] != NULL,
                             .axis = flags->axis,
                             .count = flags->numbers[COUNT_FLAG],
                             .window = flags->numbers[WINDOW_FLAG],
                             .min_count = flags->numbers[MIN_COUNT_FLAG]};
}

void slicing_flags_print_help(void) {
    printf("Groups, running totals and windows, for any reduction of one input but prod and\n"
           "nanprod. One of the first three flags chooses the slices along one --axis, which is\n"
           "the last by default. Each result has the bits of the op on its slice:\n");
    for (int flag = 0; flag < SLICING_FLAG_COUNT; flag++)
        printf("  --%s%-*s %s\n", known[flag].name, 17 - (int)strlen(known[flag].name),
               known[flag].placeholder, known[flag].summary);
}
