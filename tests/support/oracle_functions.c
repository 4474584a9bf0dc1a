#include "tests/support/oracle_functions.h"

#include "tests/support/rational.h"
#include "tests/support/true_functions.h"

#include <string.h>

int oracle_function_count(void) { return true_function_count; }

const char *oracle_function_name(int index) { return true_functions[index].name; }

bool oracle_is_function(const char *op) { return true_function_named(op); }

int oracle_function_input_count(const char *op) { return true_function_named(op)->exact ? 1 : 2; }

int oracle_function_type_count(const char *op) {
    return FUNCTION_TYPE_COUNT + (strcmp(op, "sqrt") == 0);
}

/* The last of the 64 bits is set if any after it would be, so rounding again gives the nearest. */
long double oracle_function(const char *op, const long double *operands, const ElementType *type) {
    const TrueFunction *function = true_function_named(op);
    MPFR_DECL_INIT(cut, 63);
    MPFR_DECL_INIT(odd, 64);
    int direction = true_value(function, cut, (double)operands[0],
                               function->exact ? 0 : (double)operands[1], MPFR_RNDZ);
    mpfr_set(odd, cut, MPFR_RNDN);
    if (direction != 0)
        (direction < 0 ? mpfr_nextabove : mpfr_nextbelow)(odd);
    return rounded_to(mpfr_get_ld(odd, MPFR_RNDZ), type);
}
