/* The list of tensors that `check` calls the ops of one kind on. */
#ifndef SAMEBITS_TOOL_CHECK_SUITE_H
#define SAMEBITS_TOOL_CHECK_SUITE_H

#include "data.h"
#include "layout.h"
#include "promise.h"

typedef enum SuiteSize {
    SUITE_QUICK, /* fewer and smaller cases, of every kind of layout */
    SUITE_FULL,
    SUITE_LARGE /* only an int8 tensor of more than 2^32 elements, and the largest products */
} SuiteSize;

/* suite_add sets `number`, `kind`, `specials` and `random`. */
typedef struct Case {
    int64_t number; /* in the suite of its kind and type */
    const Kind *kind;
    const char *name;
    bool is_masked;          /* there is a `where` */
    bool is_plain;           /* its calls keep to the default options and types */
    bool has_constants;      /* samebits_fold gets each result's operands too; it must be plain */
    bool has_compact_output; /* and aligned; otherwise its layout is drawn */
    bool is_for_gpu;         /* it is too long to be worth a call on the CPU */
    bool is_for_states;      /* or any call but in chunks */
    Layout layout;           /* the inputs broadcast to its shape */
    const void *details;     /* whatever else the kind needs to make it */
    Pattern data;
    const char *data_name; /* for a kind that has no use for `data`; else NULL */
    const Specials *specials;
    /* One op in `share` takes part. Neighbours in the table share kernels, and take turns. With 0,
     * only `always_for` does. */
    int share;
    const char *always_for; /* NULL, or the name of an op that takes part even out of turn */
    Random random; /* for its data and its calls; it does not depend on which other cases run */
} Case;

/* Whether the op at that index of the table is called on this case. Its kind must be known. */
bool case_suits(const Case *source, int32_t op_index);

typedef void CaseVisitor(void *closure, const Case *current);

typedef struct Suite {
    const Kind *kind;
    const Encoding *type;
    SuiteSize size;
    Specials specials;
    Random random;
    int64_t count;
    CaseVisitor *visit;
    void *closure;
} Suite;

/* Visits the case at once. */
void suite_add(Suite *suite, Case current);

/* Visits the cases for one kind and type. */
void suite_visit(const Kind *kind, const Encoding *type, uint64_t seed, SuiteSize size,
                 CaseVisitor *visit, void *closure);

#endif
