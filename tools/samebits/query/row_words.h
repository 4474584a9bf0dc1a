/* An op's row in sentences, for `describe` and the op reference. Printing goes to stdout. */
#ifndef SAMEBITS_TOOL_QUERY_ROW_WORDS_H
#define SAMEBITS_TOOL_QUERY_ROW_WORDS_H

#include "../row.h"

/* The option's name, then "=" and its default if it has one. Returns `text`. */
char *option_label(const SamebitsOption *option, char text[ROW_TEXT_SIZE]);

/* The `samebits run` line of the op, without a newline. */
void row_print_usage(const SamebitsRow *row);

/* Visits each fact that applies to the op and is the same in every build. */
void row_visit_facts(const SamebitsOp *op, void (*visit)(const char *label, const char *text));

#endif
