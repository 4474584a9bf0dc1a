/* Shorthand for the columns of the rows, which all kinds share. */
#ifndef SAMEBITS_OPS_COLUMNS_H
#define SAMEBITS_OPS_COLUMNS_H

#include "ops/rule.h"
#include "ops/table.h"

// NOLINTNEXTLINE(bugprone-sizeof-expression)
#define LENGTH(array) ((int32_t)(sizeof(array) / sizeof *(array)))

#define INPUT_RULE(name, role, type_rule)                                                          \
    (&(const SamebitsInput){sizeof(SamebitsInput), name, role, type_rule})
#define INPUTS(names, rules) .input_count = LENGTH(names), .inputs = (names), .input_rules = (rules)
#define OPTIONS(list) .option_count = LENGTH(list), .options = (list)

/* Rounded sums and products are not associative, and -0 keeps 0 from being a sum's identity. */
#define LAWS(...) (&(const SamebitsLaws){sizeof(SamebitsLaws), __VA_ARGS__})
#define NO_LAWS LAWS(0, 0, 0, "", "")
#define COMMUTES LAWS(1, 0, 0, "", "")
#define NAN_ABSORBS LAWS(1, 0, 0, "", "nan")
#define LATTICE(identity, absorbing) LAWS(1, 1, 1, identity, absorbing)
#define MAXIMUM_LAWS                                                                               \
    .float_laws = LATTICE("lowest", "nan"), .integer_laws = LATTICE("lowest", "highest")
#define MINIMUM_LAWS                                                                               \
    .float_laws = LATTICE("highest", "nan"), .integer_laws = LATTICE("highest", "lowest")
#define FMAX_LAWS                                                                                  \
    .float_laws = LATTICE("nan", "highest"), .integer_laws = LATTICE("lowest", "highest")
#define FMIN_LAWS                                                                                  \
    .float_laws = LATTICE("nan", "lowest"), .integer_laws = LATTICE("highest", "lowest")

#define ORDERED                                                                                    \
    .all_nan = "nan", .signed_zeros = "ordered", .ties = "identical", .accuracy = "exact",         \
    .output_type = "input"
#define ROUNDED .ties = "even", .accuracy = "rounded"

#endif
