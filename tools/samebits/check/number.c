#include "number.h"

#include "../element.h"
#include "../invoke.h"

#include <inttypes.h>

SamebitsValue number_value(const Encoding *type, uint64_t bits, char text[NUMBER_TEXT_SIZE]) {
    const long double value = encoding_value(type, bits);
    if (type->is_float)
        return (SamebitsValue){.type = SAMEBITS_VALUE_FLOAT, .as.real = (double)value};
    if (value < 0x1p63L)
        return (SamebitsValue){.type = SAMEBITS_VALUE_INT, .as.integer = (int64_t)value};
    (void)snprintf(text, NUMBER_TEXT_SIZE, "%" PRIu64, bits);
    return text_value(text);
}

void number_print(const Encoding *type, uint64_t bits, FILE *file) {
    char text[ELEMENT_TEXT_SIZE];
    (void)fprintf(file, "%s (0x%0*" PRIx64 ")", element_format(type->dtype, &bits, text),
                  (int)(2 * type->size), bits);
}
