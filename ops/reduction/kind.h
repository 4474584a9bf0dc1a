/* The kind "reduction": each result comes from one slice of one input. */
#ifndef SAMEBITS_OPS_REDUCTION_KIND_H
#define SAMEBITS_OPS_REDUCTION_KIND_H

#include "ops/table.h"

SamebitsStatus reduction_adopt_row(RowDraft *draft);

#endif
