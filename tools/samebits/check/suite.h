/* The list of tensors that `check` calls ops on. Most have many slices. */
#ifndef SAMEBITS_TOOL_CHECK_SUITE_H
#define SAMEBITS_TOOL_CHECK_SUITE_H

#include "data.h"
#include "layout.h"

typedef enum SuiteSize {
    SUITE_QUICK, /* fewer and smaller cases, of every kind of layout */
    SUITE_FULL,
    SUITE_LARGE /* only an int8 tensor of more than 2^32 elements */
} SuiteSize;

typedef struct Case {
    int64_t number; /* in the suite of its type */
    const char *name;
    bool is_elementwise;    /* the operands broadcast to the shape of `layout` */
    bool is_masked;         /* there is a `where` */
    bool is_for_gpu_states; /* it is too long to be worth any other call */
    Layout layout;
    DataKind data;
    const Specials *specials;
    /* One op in `share` takes part. Neighbours in the table share kernels, and take turns. */
    int share;
    Random random; /* for its data and its calls; it does not depend on which other cases run */
} Case;

/* Whether the op at that index of the table is called on this case. */
bool case_suits(const Case *source, int32_t op_index);

/* Whether its calls keep to the default options and types. */
bool case_is_plain(const Case *source);

typedef void CaseVisitor(void *closure, const Case *current);

/* Visits the cases for one type. */
void suite_visit(const Encoding *type, uint64_t seed, SuiteSize size, CaseVisitor *visit,
                 void *closure);

#endif
