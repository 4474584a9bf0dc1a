#include "backends/cpu/normalisation/tiling.h"

#include "backends/cpu/gather.h"
#include "backends/cpu/tuning.h"

#include <stddef.h>

/* Vectors follow the axis whose elements are nearer in the input, if it is long enough. */
static bool should_run_across(const Axis *along, const Axis *across) {
    if (along->extent < SHORT_NORM_ROW || across->extent < FEW_NORM_COLUMNS)
        return across->extent > along->extent;
    return (uint64_t)across->stride.of[NORM_INPUT] - 1 < (uint64_t)along->stride.of[NORM_INPUT] - 1;
}

/* The least stretch that cuts `extent` into as few as stretches of `most` would. */
static int64_t even_stretch(int64_t extent, int64_t most) {
    return divide_up(extent, divide_up(extent, most));
}

void tiling_choose(Normalisation *call, const CpuIsa *isa, int threads, Tiling *tiling) {
    Plan *plan = &call->plan;
    Axis *along = plan->axes, *across = plan->axes + plan->reduced_rank;
    if (along->extent < SHORT_NORM_ROW && across->extent < SHORT_NORM_ROW) {
        plan_put_longest_first(along, plan->reduced_rank);
        plan_put_longest_first(across, plan->kept_rank);
    }
    *tiling = (Tiling){.call = call,
                       .isa = isa,
                       .loops = isa->normalisation,
                       .is_across = should_run_across(along, across)};
    int64_t most_slices = smaller(MAX_TILE_SLICES, divide_up(plan->slice_count, threads));
    if (tiling->is_across) {
        int64_t fitting = larger(NORM_KEPT_FLOATS / plan->slice_length, LEAST_NORM_COLUMNS);
        most_slices = smaller(padded_floats(most_slices), fitting & -PATCH_UNIT);
        tiling->slices =
            smaller(padded_floats(even_stretch(across->extent, most_slices)), across->extent);
        tiling->positions =
            even_stretch(along->extent, NORM_PATCH_FLOATS / padded_floats(tiling->slices));
        tiling->patch_floats = padded_floats(tiling->slices) * tiling->positions;
    } else {
        tiling->positions =
            smaller(padded_floats(even_stretch(along->extent, NORM_PATCH_FLOATS)), along->extent);
        tiling->slices = even_stretch(
            across->extent,
            smaller(most_slices, NORM_PATCH_FLOATS / padded_floats(tiling->positions)));
        tiling->patch_floats = padded_floats(tiling->positions) * tiling->slices;
    }
    tiling->tile_count =
        plan->slice_count / across->extent * divide_up(across->extent, tiling->slices);
    tiling->piece_count =
        plan->slice_length / along->extent * divide_up(along->extent, tiling->positions);
    tiling->kept_pieces = smaller(tiling->piece_count, NORM_KEPT_FLOATS / tiling->patch_floats);
}

void piece_read(const Tiling *tiling, const Piece *piece, int operand, char *staging) {
    const Normalisation *call = tiling->call;
    const Patch *patch = &piece->patch;
    Dtype dtype = call->dtypes[operand];
    Strided from = {call->plan.data[operand] + piece->at.of[operand], line_stride(tiling, operand),
                    element_stride(tiling, operand), DTYPE_BYTES(dtype)};
    if (from.column_stride != from.bytes) {
        gather(tiling->isa, staging, patch->pitch, from, patch->lines, patch->width);
        from.data = staging;
        from.row_stride = patch->pitch * from.bytes;
    }
    tiling->loops->widen(call->op, patch, from.data, from.row_stride, dtype);
}

void piece_write(const Tiling *tiling, const Piece *piece, char *staging) {
    const Patch *patch = &piece->patch;
    Dtype dtype = tiling->call->dtypes[NORM_OUTPUT];
    char *to = tiling->call->plan.data[NORM_OUTPUT] + piece->at.of[NORM_OUTPUT];
    int64_t bytes = DTYPE_BYTES(dtype), to_lines = line_stride(tiling, NORM_OUTPUT);
    int64_t to_elements = element_stride(tiling, NORM_OUTPUT);
    if (to_elements == bytes) {
        tiling->loops->narrow(patch, to, to_lines, dtype);
        return;
    }
    tiling->loops->narrow(patch, staging, patch->pitch * bytes, dtype);
    scatter(tiling->isa, (Strided){to, to_lines, to_elements, (int)bytes}, staging,
            patch->pitch * bytes, patch->lines, patch->width);
}
