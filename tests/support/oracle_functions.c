#include "tests/support/oracle_functions.h"

#include "tests/support/rational.h"
#include "tests/support/tensor.h"

#include <string.h>

static const struct {
    const char *name;
    MpfrFunction *reference;
} functions[] = {
    {"exp", mpfr_exp},
    {"tanh", mpfr_tanh},
};

int oracle_function_count(void) { return COUNT_OF(functions); }

const char *oracle_function_name(int index) { return functions[index].name; }

/* NULL if there is none. */
static MpfrFunction *reference_of(const char *op) {
    for (int i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(functions[i].name, op) == 0)
            return functions[i].reference;
    return NULL;
}

bool oracle_is_function(const char *op) { return reference_of(op); }

long double oracle_function(const char *op, long double x, const ElementType *type) {
    return rounded_function(reference_of(op), x, type);
}
