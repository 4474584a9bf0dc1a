/* What the commands ask of an op's row, which is its entry in the conformance table. */
#ifndef SAMEBITS_TOOL_ROW_H
#define SAMEBITS_TOOL_ROW_H

#include <samebits/samebits.h>
#include <stdbool.h>

enum { ROW_TEXT_SIZE = 512, NAMES_CAPACITY = 32 };

typedef struct Names {
    int count;
    const char *items[NAMES_CAPACITY];
} Names;

/* Does nothing if the name is there already. */
void names_add(Names *names, const char *name);

/* "a, b, c". Returns `text`. */
char *names_join(Names names, char text[ROW_TEXT_SIZE]);

/* The types and the devices that this build has kernels of the op for. A device may be absent. */
Names row_dtypes(const SamebitsOp *op);
Names row_devices(const SamebitsOp *op);

/* False if the row has a shape rule, a role or a type rule that this tool does not know. The
 * library may be newer than the tool. */
bool row_is_understood(const SamebitsRow *row);

/* Says so, and returns EXIT_FAILURE. */
int row_report_not_understood(const SamebitsRow *row);

/* Whether the shape rule is "broadcast", "reduce", "matmul" or "slices". An understood row has one
 * of these. */
bool row_is_elementwise(const SamebitsRow *row);
bool row_reduces(const SamebitsRow *row);
bool row_multiplies(const SamebitsRow *row);
bool row_keeps_slices(const SamebitsRow *row);

/* Whether slices may be cut, through state.h. */
bool row_has_states(const SamebitsRow *row);

/* Whether the op can give groups, running totals and windows, through slicing.h. */
bool row_takes_slicings(const SamebitsRow *row);

/* Whether that input may have a type of its own. */
bool row_input_has_own_type(const SamebitsRow *row, int32_t index);

/* Whether that input may be a plain number: it shares its type with another, which can set it. */
bool row_input_may_be_number(const SamebitsRow *row, int32_t index);

bool row_input_has_role(const SamebitsRow *row, int32_t index, const char *role);

/* The length of the longest op name. */
int row_name_width(void);

/* What stands for the option's value in a usage line, after a space. Empty if it takes none. */
const char *option_placeholder(const SamebitsOption *option);

#endif
