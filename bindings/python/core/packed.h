/* The arguments of one call to the library: inputs, options, then outputs. */
#ifndef SAMEBITS_PYTHON_PACKED_H
#define SAMEBITS_PYTHON_PACKED_H

#include "operand.h"

#include <samebits/state.h>

enum { MAX_ARGUMENTS = 16 };

/* Below this a CPU call takes microseconds, and winning the GIL back could take milliseconds. */
enum { LEAST_ELEMENTS_WITHOUT_GIL = 1 << 14 };

/* How an argument is read: SamebitsOptionKind's values, and one for inputs and outputs. */
typedef enum Form {
    FORM_ARRAY = -1,
    FORM_AXES,
    FORM_FLAG,
    FORM_MASK,
    FORM_NUMBER,
    FORM_TENSOR
} Form;

typedef struct Packed {
    const SamebitsOp *op;
    const SamebitsRow *row; /* of `op` */
    int count;              /* of the arguments added so far */
    SamebitsValue values[MAX_ARGUMENTS];
    Operand operands[MAX_ARGUMENTS];
} Packed;

/* NULL, with an exception set, if there is no such op or its arguments would not fit. */
const SamebitsOp *find_op(const char *name);

/* The built-in op of that name, even if a plugin has taken the name. NULL if there is none. */
const SamebitsOp *built_in_named(const char *name);

static inline Form form_at(const SamebitsRow *row, int position) {
    int option = position - row->input_count;
    return option >= 0 && option < row->option_count ? (Form)row->options[option]->kind
                                                     : FORM_ARRAY;
}

/* Leaves the arguments' room as it is: it is too large to clear on every call. */
static inline void packed_start(Packed *packed, const SamebitsOp *op) {
    packed->op = op;
    packed->row = samebits_op_row(op);
    packed->count = 0;
}

/* Adds an argument that is None, and returns its position. */
static inline int packed_add(Packed *packed) {
    packed->values[packed->count] = (SamebitsValue){0};
    packed->operands[packed->count].owner = NULL;
    return packed->count++;
}

/* The tensor at `position`, or NULL if the value is none. */
static inline const DLTensor *packed_tensor(const Packed *packed, int position) {
    const SamebitsValue *value = &packed->values[position];
    return value->type == SAMEBITS_VALUE_VERSIONED_TENSOR ? &value->as.versioned->dl_tensor : NULL;
}

/* With inputs and options added, asks what the outputs need. `dtype` is a type's name or None. */
bool packed_query(Packed *packed, PyObject *dtype, SamebitsNeeds *needs);

bool packed_may_take_long(const Packed *packed);

/* Releases the GIL if a call on these arguments may take long, and else gives NULL. */
PyThreadState *packed_leave_gil(const Packed *packed);

/* Takes the GIL back unless `thread` is NULL. Then as status_is_ok. */
bool packed_return(PyThreadState *thread, SamebitsStatus status);

/* Makes the call, without the GIL if it may take long. */
bool packed_call(const Packed *packed, const SamebitsContext *context);

void packed_release(Packed *packed);

#endif
