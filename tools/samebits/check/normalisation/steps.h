/* The steps of the normalisations, one float32 operation at a time. Sums are exact, and r is
 * decided in whole numbers. */
#ifndef SAMEBITS_TOOL_CHECK_NORMALISATION_STEPS_H
#define SAMEBITS_TOOL_CHECK_NORMALISATION_STEPS_H

#include "../../random.h"
#include "../reference.h"

typedef struct Steps {
    Reference words;
    bool exponentiates; /* it sums exp(x - max(x)); otherwise it scales by r */
    bool takes_log;
    bool centres; /* it subtracts the mean, and has a bias */
} Steps;

/* Lists them from index 0. NULL past the end. */
const Steps *steps_at(size_t index);
const Reference *steps_find_reference(const char *computes);

/* An element of float16, bfloat16 or float32 as a float; and the element nearest to a float. */
float widen_to_single(const Encoding *type, uint64_t bits);
uint64_t round_single(const Encoding *type, float value);

/* exp, correctly rounded. */
float single_exp(float x);

/* Replaces the values of a slice with those that come before the steps of weight and bias. */
void steps_apply(const Steps *steps, double eps, float *values, int64_t length);

/* An eps that puts the r of this slice on a tie, or as near to one as a float64 can. */
double steps_tying_eps(const Steps *steps, const float *values, int64_t length, Random *random);

#endif
