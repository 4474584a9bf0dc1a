/* An op's row as JSON, on stdout. */
#ifndef SAMEBITS_TOOL_QUERY_ROW_JSON_H
#define SAMEBITS_TOOL_QUERY_ROW_JSON_H

#include <samebits/samebits.h>

/* One object on one line, without a newline. */
void row_print_json(const SamebitsOp *op);

#endif
