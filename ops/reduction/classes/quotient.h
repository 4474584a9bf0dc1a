/* The class of correctly rounded quotients of sums, such as average. It is the rounded class
 * without `initial` and `accumulate`. Beside what fold.h lists, such a fold provides:
 *
 *   total_finish                      an Enclosure of the result
 *
 * and on one lane:
 *
 *   exact_add, exact_finish           the exact path
 *   total_is_exact, exact_add_total   a state from a Total in which nothing was rounded */
#ifndef SAMEBITS_OPS_REDUCTION_CLASSES_QUOTIENT_H
#define SAMEBITS_OPS_REDUCTION_CLASSES_QUOTIENT_H

#define FOLD_CLASS CLASS_QUOTIENT

#include "ops/reduction/classes/no_terms.h"
#include "ops/reduction/classes/plain_steps.h"
#include "ops/reduction/states/sums.h"

CLASS_REQUIRES(FOLD_ROUNDS, "a quotient's fold reads reals");

#endif
