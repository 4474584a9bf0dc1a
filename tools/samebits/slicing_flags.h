/* The flags of `run` that ask for groups, running totals or windows. A function that returns an int
 * gives EXIT_SUCCESS, or the exit status after reporting what is wrong. */
#ifndef SAMEBITS_TOOL_SLICING_FLAGS_H
#define SAMEBITS_TOOL_SLICING_FLAGS_H

#include <getopt.h>
#include <samebits/slicing.h>
#include <stdbool.h>

/* The first three choose the kind. */
enum {
    GROUPS_FLAG,
    RUNNING_FLAG,
    WINDOW_FLAG,
    COUNT_FLAG,
    REVERSE_FLAG,
    MIN_COUNT_FLAG,
    SLICING_FLAG_COUNT
};

/* Starts as zeros. */
typedef struct SlicingFlags {
    const char *texts[SLICING_FLAG_COUNT]; /* NULL for one that was left out, or was None */
    int64_t numbers[SLICING_FLAG_COUNT];
    int64_t axis;
} SlicingFlags;

/* For getopt_long, which is to return `found` for it. */
struct option slicing_flag_option(int flag, int found);

/* `text` is the flag's value, if it takes one. It is borrowed. */
int slicing_flags_read(SlicingFlags *flags, int flag, const char *text);

/* Refuses flags that do not go together. */
int slicing_flags_check(const SlicingFlags *flags);

/* "groups", "running" or "window"; NULL if there is no slicing. */
const char *slicing_flags_name(const SlicingFlags *flags);

/* Whether the labels must tell how many groups there are. */
bool slicing_flags_need_count(const SlicingFlags *flags);

/* All but its labels. */
SamebitsSlicing slicing_from_flags(const SlicingFlags *flags);

void slicing_flags_print_help(void);

#endif
