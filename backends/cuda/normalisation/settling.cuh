/* The exact path, for the slices of a block whose statistics are open. */
#pragma once

#include "backends/cuda/normalisation/share.cuh"
#include "ops/normalisation/exact.h"

/* Threads add to their ExactSums with atomics, so a large team spreads over several. */
enum { LEDGER_BITS = 5, LEDGERS = 1 << LEDGER_BITS };

struct Factors {
    Single level, r;
};

struct Settling {
    ExactSums ledgers[LEDGERS];
    Factors factors[BLOCK_THREADS]; /* of each of the block's slices */
    int open_r[LEDGERS];            /* the slice whose r waits for that ledger, or -1 */
    ExactScratch scratch;
};
static_assert(sizeof(Settling) <= SETTLING_BYTES);

/* The term of an element of a softmax. */
INLINE Single exponential_of(Single distance) {
    return (Single)real_exp_within(single_at_least(distance, LEAST_EXP_ARGUMENT));
}

INLINE int slice_in_block(Teams teams) {
    return (int)take_seat(teams).group & ((BLOCK_THREADS >> teams.team_bits) - 1);
}

/* Each block of a cluster adds up the whole slice, so they need not talk. */
template <NormId OP>
INLINE void fill_ledger(const NormJob &job, int open, Single highest, bool keeps_ledger,
                        ExactSums *ledger) {
    const Plan &plan = job.call.plan;
    Seat seat = take_seat(job.teams);
    const char *slice = plan.data[NORM_INPUT] + locate_slice(plan, seat.group).of[NORM_INPUT];
    int64_t *words = (int64_t *)ledger;
#pragma unroll 1
    for (int i = 0; open && keeps_ledger && i < sizeof *ledger / sizeof *words; i++)
        words[i] = 0;
#pragma unroll 1
    for (int64_t start = 0; start < plan.slice_length; start += EXACT_MAX_ADDS) {
        __syncthreads();
        int64_t end = open ? smaller(start + EXACT_MAX_ADDS, plan.slice_length) : 0;
#pragma unroll 1
        for (int64_t at = start + seat.member; at < end; at += 1 << job.teams.team_bits) {
            Single x = element_at(slice + position_offset(job, NORM_INPUT, at),
                                  job.call.dtypes[NORM_INPUT]);
            exact_sums_take(ledger, single_bits(is_softmax(OP) ? exponential_of(x - highest) : x),
                            open & R_IS_OPEN);
        }
        __syncthreads();
        if (open && keeps_ledger)
            exact_sums_carry(ledger);
    }
    __syncthreads();
}

/* For up to LEDGERS neighbouring slices; in the threads of all others, `open` is 0. */
template <NormId OP>
INLINE void settle_levels(const NormJob &job, int open, Single highest, Settling &settling) {
    int member = take_seat(job.teams).member, slice = slice_in_block(job.teams);
    int copy_bits = max(LEDGER_BITS + job.teams.team_bits - BLOCK_BITS, 0);
    int copy = member % (1 << copy_bits), first_ledger = (slice << copy_bits) % LEDGERS;
    ExactSums *ledgers = settling.ledgers + first_ledger;
    fill_ledger<OP>(job, open, highest, member == copy, ledgers + copy);
    if (!open || member != 0)
        return;
    constexpr int WORDS = sizeof(ExactSums) / sizeof(int64_t);
#pragma unroll 1
    for (int i = WORDS; i < WORDS << copy_bits; i++)
        ((int64_t *)ledgers)[i % WORDS] += ((int64_t *)ledgers)[i];
    settling.factors[slice].level =
        single_with_bits(exact_level(OP, ledgers, job.call.plan.slice_length));
    if (open & R_IS_OPEN)
        settling.open_r[first_ledger] = slice;
}

/* One thread does them all, since an open r is so rare. */
template <NormId OP>
INLINE void settle_rs(const NormJob &job, Settling &settling) {
#pragma unroll 1
    for (int i = 0; i < LEDGERS; i++) {
        if (settling.open_r[i] < 0)
            continue;
        uint32_t r = exact_r(OP, &settling.ledgers[i], job.call.plan.slice_length,
                             bits_of(job.call.eps), &settling.scratch);
        settling.factors[settling.open_r[i]].r = single_with_bits(r);
        settling.open_r[i] = -1;
    }
}

/* Every thread of the cluster must call this, before any has written an output. It overwrites the
 * slots. `open` is that of the thread's slice, and may be 0. */
template <NormId OP>
INLINE Factors settle(const NormJob &job, int open, Single highest, Factors factors) {
    Settling &settling = *(Settling *)first_slot(job);
    if (take_seat(job.teams).member == 0)
        settling.factors[slice_in_block(job.teams)] = factors;
    if (threadIdx.x < LEDGERS)
        settling.open_r[threadIdx.x] = -1;
#pragma unroll 1
    for (int turn = 0; turn * LEDGERS < BLOCK_THREADS >> job.teams.team_bits; turn++) {
        int open_now = slice_in_block(job.teams) / LEDGERS == turn ? open : 0;
        if (!__syncthreads_or(open_now))
            continue;
        settle_levels<OP>(job, open_now, highest, settling);
        __syncthreads();
        if (!is_softmax(OP) && threadIdx.x == 0)
            settle_rs<OP>(job, settling);
    }
    __syncthreads();
    factors = settling.factors[slice_in_block(job.teams)];
    if (gridDim.y > 1)
        cluster_barrier();
    else
        __syncthreads();
    return factors;
}
