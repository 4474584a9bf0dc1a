#include "strip.h"

#include "../../dtype.h"

/* In bytes, along an axis of the tile. */
static int64_t broadcast_stride(const Array *array, const Box *tile, int32_t axis) {
    const int32_t own = axis - (tile->rank - array->rank);
    return own < 0 || array->shape[own] == 1
               ? 0
               : array->strides[own] * (int64_t)dtype_size(array->dtype);
}

Strip strip_of(const Job *job, const Array *array, int64_t first) {
    static unsigned char kept = true;
    static const Array all_kept = {.data = &kept};
    const Box *tile = &job->stream.block;
    if (!array)
        array = &all_kept;
    Strip strip = {.count = (int)smaller(lines_in_tile(job) - first, STRIP_LINES),
                   .step = broadcast_stride(array, tile, job->axis)};
    for (int line = 0; line < strip.count; line++) {
        int64_t offset = 0, rest = first + line;
        for (int32_t axis = tile->rank - 1; rest > 0; axis--) {
            if (axis == job->axis)
                continue;
            offset += rest % tile->extents[axis] * broadcast_stride(array, tile, axis);
            rest /= tile->extents[axis];
        }
        strip.lines[line] = (unsigned char *)array->data + offset;
    }
    return strip;
}
