/* Amounts of memory on the command line. */
#ifndef SAMEBITS_TOOL_SIZE_H
#define SAMEBITS_TOOL_SIZE_H

#include <stdbool.h>
#include <stddef.h>

/* Reads "4096", "512K", "1.5G", "1GB" or "2 GiB", in any case. Each unit is 1024 of the one before,
 * and a bare number counts `plain_unit` bytes. False unless that makes one byte or more. */
bool size_parse(const char *text, size_t plain_unit, size_t *bytes);

#endif
