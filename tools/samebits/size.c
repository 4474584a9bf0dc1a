#include "size.h"

#include "element.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool size_parse(const char *text, size_t plain_unit, size_t *bytes) {
    static const char prefixes[] = "KMGT";
    char *end = NULL;
    const double count = strtod(text, &end);
    const char *at = end + strspn(end, SPACES);
    const char *prefix = *at ? strchr(prefixes, toupper((unsigned char)*at)) : NULL;
    size_t unit = *at ? 1 : plain_unit;
    if (prefix) {
        unit = (size_t)1 << (10 * (prefix - prefixes + 1));
        at += 1 + (tolower((unsigned char)at[1]) == 'i');
    }
    at += toupper((unsigned char)*at) == 'B';
    const double total = count * (double)unit;
    if (at[strspn(at, SPACES)] || !(total >= 1 && total < (double)SIZE_MAX))
        return false;
    *bytes = (size_t)total;
    return unit > 1 || (double)*bytes == total;
}
