/* The options that a reduction may list. */
#ifndef SAMEBITS_OPS_REDUCTION_OPTIONS_H
#define SAMEBITS_OPS_REDUCTION_OPTIONS_H

#include "runtime/arguments/options.h"

/* option_last_axis is `axis` too, with another default. */
extern const Option option_axis, option_last_axis, option_keepdims, option_last, option_where,
    option_initial, option_accumulate, option_correction;

/* A Kind's export_options. */
void reduction_export_options(const Call *call, SamebitsKernelCall *exported);

#endif
