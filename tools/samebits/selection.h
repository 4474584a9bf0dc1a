/* The lists and numbers on the command lines of `check` and `bench`.
 *
 * Each function that returns false has reported the usage error for `command`. */
#ifndef SAMEBITS_TOOL_SELECTION_H
#define SAMEBITS_TOOL_SELECTION_H

#include <samebits/samebits.h>
#include <stdbool.h>

/* As many ops as the library can hold. */
enum { SELECTION_CAPACITY = 384 };

/* Distinct indices into one list of names, in the order given. */
typedef struct Selection {
    int32_t count;
    int32_t indices[SELECTION_CAPACITY];
} Selection;

/* A list of names from index 0, with NULL past the end. */
typedef const char *NameAt(int32_t index);

const char *op_name_at(int32_t index);

/* Adds the comma-separated `names`. `noun` says what they are, for the error. */
bool selection_add(Selection *selection, const char *command, const char *noun, NameAt *name_at,
                   const char *names);

/* The same for element types, in any spelling that dtype.h knows. */
bool selection_add_dtypes(Selection *selection, const char *command, const char *names);

void selection_add_all(Selection *selection, NameAt *name_at);

/* Reads the value of `flag` as a whole number from `least` to `most`. */
bool parse_count(const char *command, const char *flag, const char *text, int64_t least,
                 int64_t most, int64_t *count);

/* Accepts the values of --device. */
bool parse_device(const char *command, const char *text);

#endif
