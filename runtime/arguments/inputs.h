/* Binding a call's inputs by each of the type rules. Each serves as a Kind's bind_inputs. */
#ifndef SAMEBITS_RUNTIME_ARGUMENTS_INPUTS_H
#define SAMEBITS_RUNTIME_ARGUMENTS_INPUTS_H

#include "runtime/call.h"

/* Tensors on one device. The first is the lead, and gives the call its types. */
SamebitsStatus inputs_bind_tensors(const SamebitsValue *values, Call *call);

/* The same for two tensors that may differ in type. They count as the wider one. */
SamebitsStatus inputs_bind_own(const SamebitsValue *values, Call *call);

/* Tensors of one type, and plain numbers, which become constants of that type. */
SamebitsStatus inputs_bind_shared(const SamebitsValue *values, Call *call);

#endif
