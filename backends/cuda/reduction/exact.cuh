/* The exact path on a GPU. A block takes its undecided slices a few at a time, with their states
 * in shared memory. Per-thread states would need a stack that the driver reserves for every thread
 * the GPU can hold. */
#pragma once

#include <type_traits>

static_assert((int)ARENA_WORDS >= (int)MAX_EXACT_WORDS, "the arena must hold any one state");

struct Pending {
    int64_t slice; /* or for one part of it, part * slice_count + slice */
    double hint;
};

#if FOLD_CLASS != CLASS_STATE_MAKER
OUT_OF_LINE void finish_exactly(const GpuJob &job, int64_t *state, Pending pending) {
    Offsets at = locate_slice(job.plan, pending.slice);
#if FOLD_CLASS == CLASS_ORDERED
    for (int word = 0; word < job.rule.exact_words; word++)
        state[word] = 0;
    exact_add_in_order(state, &job.plan, at, &job.rule);
#endif
    char *output = job.plan.data[OUTPUT] + at.of[OUTPUT];
    store_bits(output, job.rule.output.bytes, exact_answer(state, output, pending.hint, &job.rule));
}

/* In settle_parts: this thread's slice, if it has one that is undecided. */
INLINE bool find_pending(const GpuJob &job, Pending &pending) {
    await_earlier_kernels(job.is_followed);
    int64_t slice = (int64_t)blockIdx.x * EXACT_GROUP + threadIdx.x;
    bool undecided =
        threadIdx.x < EXACT_GROUP && slice < job.plan.slice_count && job.undecided[slice];
    pending = {slice, HAS_HINT && undecided ? job.hints[slice] : 0};
    return undecided;
}
#endif

#if FOLD_CLASS == CLASS_ORDERED

template <bool SIFTS>
INLINE void settle(const GpuJob &job, bool undecided, Pending mine) {
    if (undecided)
        finish_exactly(job, arena + threadIdx.x * job.rule.exact_words, mine);
}

KERNEL(2) settle_parts(const __grid_constant__ GpuJob job) {
    Pending mine;
    bool undecided = find_pending(job, mine);
    settle<false>(job, undecided && blockIdx.y == 0, mine);
}

#else

__shared__ Pending pending[BLOCK_THREADS];
__shared__ int pending_in_warp[BLOCK_THREADS / 32];

INLINE int pending_count() {
    int count = 0;
    for (int in_warp : pending_in_warp)
        count += in_warp;
    return count;
}

/* Fills `pending` with the slices of the threads that are undecided, in their order. */
INLINE int list_pending(bool undecided, Pending mine) {
    unsigned votes = __ballot_sync(~0U, undecided), lane = threadIdx.x % 32;
    __syncthreads();
    if (lane == 0)
        pending_in_warp[threadIdx.x / 32] = __popc(votes);
    __syncthreads();
    int first = 0;
    SHORT_LOOP
    for (unsigned warp = 0; warp < threadIdx.x / 32; warp++)
        first += pending_in_warp[warp];
    if (undecided)
        pending[first + __popc(votes & ((1U << lane) - 1))] = mine;
    __syncthreads();
    return pending_count();
}

INLINE int power_of_two_below(int most) { return 1 << (31 - __clz(most)); }

INLINE int state_slots(const Rule &rule) {
    return power_of_two_below(min(ARENA_WORDS / rule.exact_words, (int)BLOCK_THREADS));
}

/* What one thread adds to a state: every `stride`th position of a slice. */
struct Stroll {
    Cursor data;
    const char *mask; /* or NULL */
    int64_t position, end;
    int stride;
    double hint;
};

#if defined(MOMENT_NUMBERS) || defined(HAS_BINNED_TERMS)
#include "backends/cuda/reduction/sifting.cuh"

/* Takes the whole stroll, or none of it. */
INLINE bool sift_stroll(const GpuJob &job, int64_t *state, Stroll stroll) {
    const Plan &plan = job.plan;
    const int64_t &extent = plan.axes[0].extent;
    if (stroll.mask || !sifting_suits(job.rule, stroll.hint) ||
        smaller(extent, stroll.end - stroll.position) < LEAST_SIFTED_STEPS * stroll.stride)
        return false;
    word_add(&state[EXACT_COUNT], (int)(stroll.end - stroll.position - 1) / stroll.stride + 1);
    while (stroll.position < stroll.end) {
        int64_t left = smaller(stroll.end - stroll.position, stroll.stride << SIEVE_COUNT_BITS);
        if (plan.reduced_rank > 1)
            left = smaller(left, extent - stroll.position % extent);
        int count = ((int)left - 1) / stroll.stride + 1;
        const char *data =
            stroll.data.of[0] + locate(plan.axes, plan.reduced_rank, stroll.position).of[INPUT];
        int64_t jump = stroll.stride * plan.axes[0].stride.of[INPUT];
        stroll.position += count * stroll.stride;
        if (FOLD_PAIR || job.rule.input.bytes == 4)
            sift_elements<(FOLD_PAIR ? 8 : 4)>(job.rule, state, stroll.hint, data, jump, count);
        else
            sift_elements<(FOLD_PAIR ? 8 : 2)>(job.rule, state, stroll.hint, data, jump, count);
    }
    return true;
}
#else
INLINE bool sift_stroll(const GpuJob &job, int64_t *state, Stroll stroll) { return false; }
#endif

template <bool SIFTS>
INLINE void add_stroll(const GpuJob &job, int64_t *state, Stroll stroll) {
    const Plan &plan = job.plan;
    if (SIFTS && sift_stroll(job, state, stroll))
        return;
    int seen = 0;
#pragma unroll 1
    for (; stroll.position < stroll.end; stroll.position += stroll.stride) {
        Offsets at = locate(plan.axes, 1, stroll.position);
        if (plan.reduced_rank > 1)
            at = locate(plan.axes, plan.reduced_rank, stroll.position);
        if (stroll.mask && !stroll.mask[at.of[MASK]])
            continue;
        Number numbers[FOLD_INPUTS];
#pragma unroll
        for (int input = 0; input < FOLD_INPUTS; input++) {
            const Format *format = input_format(&job.rule, input);
            const char *element = stroll.data.of[input] + at.of[INPUT + input];
            numbers[input] = number_from_bits(load_bits(element, format->bytes), format);
        }
        exact_add(state, EACH_INPUT(numbers), stroll.hint, &job.rule);
        seen++;
    }
    word_add(&state[EXACT_COUNT], seen);
}

/* Leaves at the start of the arena the states of elements [begin, end) of `count` slices or parts,
 * a power of two. Spare slots hold copies of the states, so that fewer threads contend for each.
 * Neighbouring threads read along a slice, or across the slices, whichever is nearer in memory.
 * Only a kernel whose slices may be long SIFTS, since that takes many registers. */
template <bool SIFTS>
OUT_OF_LINE void accumulate_backlog(const GpuJob &job, const Pending *slices, int count,
                                    int64_t begin, int64_t end) {
    const Plan &plan = job.plan;
    int words = job.rule.exact_words, slots = state_slots(job.rule), thread = threadIdx.x;
    __syncthreads();
    for (int word = thread; word < slots * words; word += BLOCK_THREADS)
        arena[word] = 0;
    __syncthreads();
    int stride = BLOCK_THREADS / count;
    bool along = job.teams.across_bits == 0 && plan.axes[0].stride.of[INPUT] <= 2 * LOAD_BYTES;
    int which = along ? thread / stride : thread & (count - 1);
    int lane = along ? thread & (stride - 1) : thread / count;
    Pending mine = slices[which];
    Offsets slice = locate_slice(plan, mine.slice % plan.slice_count);
    int64_t start = mine.slice / plan.slice_count * job.part_length;
    add_stroll<SIFTS>(job, arena + ((which + lane * count) & (slots - 1)) * words,
                      {plan_cursor(plan).moved(slice.of, 1),
                       plan.data[MASK] ? plan.data[MASK] + slice.of[MASK] : nullptr,
                       start + begin + lane, smaller(start + end, plan.slice_length), stride,
                       mine.hint});
    __syncthreads();
    for (int word = thread; word < count * words; word += BLOCK_THREADS)
        for (int copy = count; copy < slots; copy += count)
            arena[word] += arena[word + copy * words];
    __syncthreads();
}

/* A word of a state in the arena, with its carry moved on to the next. The last digit of each
 * number is still 0, so none moves out of it. */
INLINE int64_t lightened_word(const int64_t *state, int word) {
    return word < EXACT_DIGITS
               ? state[word]
               : (state[word] & DIGIT_MASK) + (word > EXACT_DIGITS ? state[word - 1] >> 32 : 0);
}

/* Every thread of the block must call this. Together, the blocks that differ in y add each pending
 * one, of `length` elements, to state_of(its slice) in global memory. They take different backlogs
 * where they can, and else shares of one. */
template <class StateOf>
INLINE void add_shares(const GpuJob &job, bool undecided, Pending mine, const int64_t &length,
                       StateOf state_of) {
    int words = job.rule.exact_words, kept = job.rule.state_words, slots = state_slots(job.rule);
    int left = list_pending(undecided, mine), backlogs = left / slots + __popc(left % slots);
    int shares = (int)larger(gridDim.y / backlogs, divide_up(length, EXACT_MAX_ADDS));
    int share = (int)divide_up(length, shares);
    int turn = blockIdx.y; /* this block's next, counted from the first of this backlog */
    for (const Pending *slices = pending; left > 0; turn -= shares) {
        int count = power_of_two_below(min(left, slots));
        for (; turn < shares; turn += gridDim.y) {
            accumulate_backlog<true>(job, slices, count, (int64_t)share * turn,
                                     smaller((int64_t)share * (turn + 1), length));
            for (int word = threadIdx.x; word < count * kept; word += BLOCK_THREADS)
                if (int64_t value = lightened_word(arena + word / kept * words, word % kept))
                    word_add(state_of(slices[word / kept].slice) + word % kept, value);
        }
        slices += count;
        left -= count;
    }
}

#if FOLD_CLASS != CLASS_STATE_MAKER
/* Every thread of the block must call this. Writes the outputs of those that are undecided. */
template <bool SIFTS>
OUT_OF_LINE void settle(const GpuJob &job, bool undecided, Pending mine) {
    int left = list_pending(undecided, mine), thread = threadIdx.x;
    for (const Pending *slices = pending; left > 0;) {
        int count = power_of_two_below(min(left, state_slots(job.rule)));
        accumulate_backlog<SIFTS>(job, slices, count, 0, job.plan.slice_length);
        if (thread < count)
            finish_exactly(job, arena + thread * job.rule.exact_words, slices[thread]);
        slices += count;
        left -= count;
    }
    __syncthreads();
}

/* For split slices: each block adds its part to states in the workspace, and the last to arrive
 * finishes them. A pair's binned terms would spill in two blocks. */
KERNEL(HAS_HINT &&FOLD_PAIR ? 1 : 2) settle_parts(const __grid_constant__ GpuJob job) {
    int thread = threadIdx.x, words = job.rule.exact_words;
    Pending mine;
    bool undecided = find_pending(job, mine);
    if (!__syncthreads_or(undecided))
        return;
    add_shares(job, undecided, mine, job.plan.slice_length,
               [&](int64_t slice) { return job.states + slice * words; });
    __threadfence();
    __syncthreads();
    bool last = thread == 0 && atomicAdd(&job.arrivals[blockIdx.x], 1) == gridDim.y - 1;
    if (!__syncthreads_or(last))
        return;
    __threadfence();
    /* Finishing goes through the digits several times, which is slow in global memory. */
    const Pending *slices = pending;
    for (int left = pending_count(); left > 0;) {
        int count = min(left, state_slots(job.rule));
        for (int word = thread; word < count * words; word += BLOCK_THREADS)
            arena[word] = __ldcg(job.states + slices[word / words].slice * words + word % words);
        __syncthreads();
        if (thread < count)
            finish_exactly(job, arena + thread * words, slices[thread]);
        __syncthreads();
        slices += count;
        left -= count;
    }
}
#endif

#endif
