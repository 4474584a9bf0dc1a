#ifndef SAMEBITS_TOOL_QUERY_REFERENCE_H
#define SAMEBITS_TOOL_QUERY_REFERENCE_H

/* Prints docs/ops.md: its prose, as the build found it there, then the conformance table. The text
 * is the same in every build and on every machine. */
void reference_print(void);

#endif
