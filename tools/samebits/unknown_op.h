#ifndef SAMEBITS_TOOL_UNKNOWN_OP_H
#define SAMEBITS_TOOL_UNKNOWN_OP_H

/* For a name that is no op's. If it is another library's name for
 * groups, running totals or windows, such as cumsum, says how to get those. Otherwise it reports
 * the library's message. Returns EXIT_FAILURE. */
int report_unknown_op(const char *typed);

#endif
