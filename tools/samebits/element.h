/* Single elements as text. They may be at any address. */
#ifndef SAMEBITS_TOOL_ELEMENT_H
#define SAMEBITS_TOOL_ELEMENT_H

#include <samebits/samebits.h>
#include <stdbool.h>

enum { ELEMENT_TEXT_SIZE = 40 };

/* What may stand around a number. */
#define SPACES " \t\r\n"

/* Whether the whole word is a number as the library reads them: "-1", "1e-45", "NaN", "true". */
bool is_number_text(const char *word);

/* Whether it is Python's None, in any case. */
bool is_none_text(const char *word);

/* The fewest digits that read back as the same element: "0.54256004", "-0.0", "1e-45", "nan",
 * "-7", "true". Returns `text`. */
char *element_format(DLDataType dtype, const void *element, char text[ELEMENT_TEXT_SIZE]);

#endif
