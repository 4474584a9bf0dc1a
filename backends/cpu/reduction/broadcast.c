#include "backends/cpu/reduction/broadcast.h"

#include "backends/cpu/tuning.h"

#include <string.h>

static bool is_broadcast(const Axis *kept) {
    const int64_t *stride = kept->stride.of;
    return kept->extent > 1 && !stride[INPUT] && !stride[SECOND_INPUT] && !stride[MASK];
}

Axis broadcast_take_axis(Reduction *reduction) {
    Plan *plan = &reduction->plan;
    Axis *kept = plan->axes + plan->reduced_rank, *end = kept + plan->kept_rank, *longest = NULL;
    for (Axis *axis = kept; axis < end; axis++)
        if (is_broadcast(axis) && (!longest || axis->extent > longest->extent))
            longest = axis;
    if (!longest || plan->slice_length < LEAST_BROADCAST_SLICE ||
        reduction->rule.flags & (STATE | PARTIAL | ACCUMULATE))
        return (Axis){0};
    Axis taken = *longest;
    plan->slice_count /= taken.extent;
    if (plan->kept_rank == 1) {
        *longest = (Axis){.extent = 1};
    } else {
        memmove(longest, longest + 1, (size_t)(end - longest - 1) * sizeof *longest);
        plan->kept_rank--;
    }
    return taken;
}

void broadcast_copy_results(const Reduction *reduction, const Axis *taken) {
    const Plan *plan = &reduction->plan;
    int bytes = reduction->rule.output.bytes;
    for (int64_t slice = 0; slice < plan->slice_count; slice++) {
        Offsets at = locate(kept_axes(plan), plan->kept_rank, slice);
        for (int output = OUTPUT; output <= SECOND_OUTPUT && plan->data[output]; output++) {
            char *first = plan->data[output] + at.of[output];
            uint64_t bits = load_bits(first, bytes);
            for (int64_t i = 1; i < taken->extent; i++)
                store_bits(first + i * taken->stride.of[output], bytes, bits);
        }
    }
}
