#include "accumulate.h"

#include "convert.h"
#include "exported.h"

#include <samebits/accumulate.h>

PyObject *accumulate(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *x, *levels, *refused;
    SamebitsContext context = {.size = sizeof context};
    if (!PyArg_ParseTuple(arguments, "OOOO&", &x, &levels, &refused, read_address, &context.stream))
        return NULL;
    Packed packed;
    packed_start(&packed, NULL);
    bool ok = exported_add(&packed, x, FORM_ARRAY) && exported_add(&packed, levels, FORM_ARRAY) &&
              exported_add(&packed, refused, FORM_ARRAY);
    if (ok) {
        PyThreadState *thread = packed_leave_gil(&packed);
        ok = packed_return(thread, samebits_accumulate(&context, packed.values, packed.count));
    }
    packed_release(&packed);
    return ok ? Py_NewRef(Py_None) : NULL;
}
