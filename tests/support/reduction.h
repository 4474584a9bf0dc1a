/* One call of a reduction, as both the oracle and the library are asked for it. */
#ifndef TESTS_SUPPORT_REDUCTION_H
#define TESTS_SUPPORT_REDUCTION_H

#include "tests/support/tensor.h"

#include <samebits/slicing.h>

#define AXIS(axis) (UINT64_C(1) << (axis))
#define ALL_AXES UINT64_MAX

enum { MOST_OUTPUTS = 2 };

/* An op ignores `last` and `correction` if it has no such option. */
typedef struct Reduction {
    const char *op;
    const TestTensor *input;
    const TestTensor *second_input; /* of a binary reduction; it is broadcast with the first */
    uint64_t axes;                  /* AXIS(a) | AXIS(b) | ..., or ALL_AXES */
    const SamebitsSlicing *slicing; /* if set, it is passed in place of its one axis */
    bool keepdims;
    bool last;
    const TestTensor *where;
    const char *initial; /* a number that the output's type holds exactly */
    double correction;
    /* If set, the call accumulates, and these are what the outputs hold before it. */
    const TestTensor *old[MOST_OUTPUTS];
    const ElementType *output_type; /* NULL for the default */
} Reduction;

/* That to which the inputs are broadcast. `axes` counts its axes. */
Shape reduction_shape(const Reduction *reduction);

/* The axis of that shape along which the first axis of one of the inputs lies. */
int reduction_first_axis(const Reduction *reduction, const TestTensor *input);

/* Makes `view` show input 0 or 1 with that shape. It owns no memory. */
void reduction_broadcast_input(const Reduction *reduction, int which, TestTensor *view);

Shape reduction_output_shape(const Reduction *reduction);

/* The count of elements in each slice. */
int64_t reduction_slice_length(const Reduction *reduction);

/* The index in the first input, which must have the whole shape, of the element at `position` of
 * the slice for output element `slice`. */
int64_t reduction_input_index(const Reduction *reduction, int64_t slice, int64_t position);

/* For failure messages. Valid until this thread's next call. */
const char *reduction_text(const Reduction *reduction);

#endif
