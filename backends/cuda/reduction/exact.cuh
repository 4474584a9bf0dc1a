/* The exact path on a GPU. A block takes its undecided slices a few at a time, with their states
 * in shared memory. Per-thread states would need a stack that the driver reserves for every thread
 * the GPU can hold. */
#pragma once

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

INLINE void settle(const GpuJob &job, bool undecided, Pending mine) {
    if (undecided)
        finish_exactly(job, arena + threadIdx.x * job.rule.exact_words, mine);
}

KERNEL(2) settle_parts(const __grid_constant__ GpuJob job) {
    Pending mine;
    bool undecided = find_pending(job, mine);
    settle(job, undecided && blockIdx.y == 0, mine);
}

#else

__shared__ Pending pending[BLOCK_THREADS];
__shared__ int pending_count;

/* Fills `pending` with the slices of the threads that are undecided, neighbours together. */
INLINE int list_pending(bool undecided, Pending mine) {
    if (threadIdx.x == 0)
        pending_count = 0;
    __syncthreads();
    unsigned votes = __ballot_sync(~0U, undecided), lane = threadIdx.x % 32;
    int first = lane == 0 ? atomicAdd(&pending_count, __popc(votes)) : 0;
    first = __shfl_sync(~0U, first, 0);
    if (undecided)
        pending[first + __popc(votes & ((1U << lane) - 1))] = mine;
    __syncthreads();
    return pending_count;
}

INLINE int power_of_two_below(int most) { return 1 << (31 - __clz(most)); }

INLINE int state_slots(const Rule &rule) {
    return power_of_two_below(min(ARENA_WORDS / rule.exact_words, (int)BLOCK_THREADS));
}

/* Leaves at the start of the arena the states of elements [begin, end) of `count` slices or parts,
 * a power of two. Spare slots hold copies of the states, so that fewer threads contend for each. */
OUT_OF_LINE void accumulate_backlog(const GpuJob &job, const Pending *slices, int count,
                                    int64_t begin, int64_t end) {
    const Plan &plan = job.plan;
    const Rule &rule = job.rule;
    int words = rule.exact_words, slots = state_slots(rule), thread = threadIdx.x;
    __syncthreads();
    for (int word = thread; word < slots * words; word += BLOCK_THREADS)
        arena[word] = 0;
    __syncthreads();
    int64_t *state = arena + (thread & (slots - 1)) * words, seen = 0;
    Pending mine = slices[thread & (count - 1)];
    Offsets slice = locate_slice(plan, mine.slice % plan.slice_count);
    int64_t start = mine.slice / plan.slice_count * job.part_length;
    end = smaller(start + end, plan.slice_length);
#pragma unroll 1
    for (int64_t position = start + begin + thread / count; position < end;
         position += BLOCK_THREADS / count) {
        Offsets at = locate(plan.axes, 1, position);
        if (plan.reduced_rank > 1)
            at = locate(plan.axes, plan.reduced_rank, position);
        if (plan.data[MASK] && !plan.data[MASK][slice.of[MASK] + at.of[MASK]])
            continue;
        Number numbers[FOLD_INPUTS];
#pragma unroll
        for (int input = 0; input < FOLD_INPUTS; input++) {
            const Format *format = input_format(&rule, input);
            const char *element =
                plan.data[INPUT + input] + slice.of[INPUT + input] + at.of[INPUT + input];
            numbers[input] = number_from_bits(load_bits(element, format->bytes), format);
        }
        exact_add(state, EACH_INPUT(numbers), mine.hint, &rule);
        seen++;
    }
    word_add(&state[EXACT_COUNT], seen);
    __syncthreads();
    for (int word = thread; word < count * words; word += BLOCK_THREADS)
        for (int copy = count; copy < slots; copy += count)
            arena[word] += arena[word + copy * words];
    __syncthreads();
}

/* Every thread of the block must call this. Adds this block's share of each pending one, of
 * `length` elements, to state_of(its slice) in global memory. */
template <class StateOf>
INLINE void add_shares(const GpuJob &job, bool undecided, Pending mine, int64_t length,
                       StateOf state_of) {
    const Rule &rule = job.rule;
    int thread = threadIdx.x, words = rule.exact_words, kept = rule.state_words;
    int64_t share = divide_up(length, gridDim.y);
    int left = list_pending(undecided, mine);
    for (const Pending *slices = pending; left > 0;) {
        int count = power_of_two_below(min(left, state_slots(rule)));
        accumulate_backlog(job, slices, count, share * blockIdx.y,
                           smaller(share * (blockIdx.y + 1), length));
        if (thread < count)
            exact_carry(arena + thread * words, &rule);
        __syncthreads();
        for (int word = thread; word < count * kept; word += BLOCK_THREADS)
            word_add(state_of(slices[word / kept].slice) + word % kept,
                     arena[word / kept * words + word % kept]);
        slices += count;
        left -= count;
    }
}

#if FOLD_CLASS != CLASS_STATE_MAKER
/* Every thread of the block must call this. Writes the outputs of those that are undecided. */
OUT_OF_LINE void settle(const GpuJob &job, bool undecided, Pending mine) {
    int left = list_pending(undecided, mine), thread = threadIdx.x;
    for (const Pending *slices = pending; left > 0;) {
        int count = power_of_two_below(min(left, state_slots(job.rule)));
        accumulate_backlog(job, slices, count, 0, job.plan.slice_length);
        if (thread < count)
            finish_exactly(job, arena + thread * job.rule.exact_words, slices[thread]);
        slices += count;
        left -= count;
    }
    __syncthreads();
}

/* For split slices: each block adds its part to states in the workspace, and the last to arrive
 * finishes them. */
KERNEL(2) settle_parts(const __grid_constant__ GpuJob job) {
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
    if (__syncthreads_or(last) && undecided) {
        __threadfence();
        finish_exactly(job, job.states + mine.slice * words, mine);
    }
}
#endif

#endif
