/* From what each thread has found of its slice, to what all of them have. */
#pragma once

#include "backends/cuda/normalisation/share.cuh"

/* Every thread of the cluster must call this. All threads of a slice get the same bits, since they
 * merge in the same order. exchange(value, lanes) gives the value of the lane that far away. */
template <class Value, class Exchange, class Merge>
INLINE Value merge_slice(Teams teams, Value value, Exchange exchange, Merge merge) {
    static_assert(sizeof(Value) <= MAILBOX_BYTES);
    int end_bit = teams.across_bits + teams.team_bits;
#pragma unroll 1
    for (int lanes = 1 << teams.across_bits; lanes < 1 << min(end_bit, (int)WARP_BITS); lanes *= 2)
        value = merge(value, exchange(value, lanes));
    if (end_bit <= WARP_BITS)
        return value;

    int warp = threadIdx.x >> WARP_BITS, across = threadIdx.x & ((1 << teams.across_bits) - 1);
    auto mailbox = [&](int owner) {
        return (Value *)shared_memory + (owner << teams.across_bits | across);
    };
    if (threadIdx.x % (1 << WARP_BITS) == across)
        *mailbox(warp) = value;
    __syncthreads();
    int warps = 1 << (end_bit - WARP_BITS), first_warp = warp & -warps;
    value = *mailbox(first_warp);
#pragma unroll 1
    for (int other = 1; other < warps; other++)
        value = merge(value, *mailbox(first_warp + other));
#if __CUDA_ARCH__ >= 900
    if (gridDim.y > 1) {
        if (threadIdx.x == across)
            *mailbox(BLOCK_WARPS) = value;
        cluster_barrier();
        auto part = [&](int rank) {
            return *(const Value *)__cluster_map_shared_rank(mailbox(BLOCK_WARPS), rank);
        };
        value = merge(part(0), part(1));
#pragma unroll 1
        for (int rank = 2; rank < gridDim.y; rank += 2)
            value = merge(value, merge(part(rank), part(rank + 1)));
        cluster_barrier();
    }
#endif
    return value;
}

/* The most merges that one thread's value goes through. */
constexpr int MERGE_DEPTH = WARP_BITS + BLOCK_WARPS + MAX_CLUSTER;

INLINE Single merge_maxima(Teams teams, Single highest) {
    highest = merge_slice(
        teams, highest, [](Single x, int lanes) { return __shfl_xor_sync(~0U, x, lanes); },
        [](Single a, Single b) { return single_max(a, b); });
    if (teams.across_bits + teams.team_bits > WARP_BITS)
        __syncthreads(); /* the sums use the mailboxes next */
    return highest;
}

template <NormId OP>
INLINE Sums merge_sums(Teams teams, Sums sums) {
    auto exchange = [](Sums sums, int lanes) {
        if (has_level(OP)) {
            sums.upper = __shfl_xor_sync(~0U, sums.upper, lanes);
            sums.negated_lower = __shfl_xor_sync(~0U, sums.negated_lower, lanes);
        }
        if (!is_softmax(OP))
            sums.squares = __shfl_xor_sync(~0U, sums.squares, lanes);
        return sums;
    };
    return merge_slice(teams, sums, exchange, [](Sums a, Sums b) { return sums_merge(OP, a, b); });
}
