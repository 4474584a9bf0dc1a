/* The kernels that complete, merge and finish states. A thread takes one slice, or one part. */
#pragma once

INLINE int64_t thread_number() { return (int64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x; }

#if FOLD_ROUNDS
/* Adds each part's Total to its slice's state, or if that was rounded, its elements. Blocks that
 * differ in y share those. A slice in one part has its Total in the state's place, and this kernel
 * does all the rest; otherwise merge_parts comes before it, and tidy_states after. */
KERNEL(2) add_pieces(const __grid_constant__ GpuJob job) {
    const Plan &plan = job.plan;
    const Rule &rule = job.rule;
    auto state_of = [&](int64_t piece) {
        return output_state(plan, locate_slice(plan, piece % plan.slice_count));
    };
    Pending mine = {thread_number(), 0};
    bool present = mine.slice < plan.slice_count * job.parts, whole = job.parts == 1;
    bool undecided = false;
    await_earlier_kernels(job.is_followed);
    if (present) {
        int64_t *state = state_of(mine.slice);
        Total total =
            total_load(whole ? state : (const int64_t *)job.totals + mine.slice * TOTAL_WORDS, 1);
        if (whole)
            state_expect(state, total, true, &rule);
        mine.hint = state_hint(state);
        undecided = job.skips_totals || !total_is_exact(total, &rule);
        if (!undecided && blockIdx.y == 0)
            exact_add_total(state, total, mine.hint, &rule);
    }
    if (__syncthreads_or(undecided))
        add_shares(job, undecided, mine, job.part_length, state_of);
    if (!whole)
        return;
    __threadfence();
    __syncthreads();
    /* Keeping the state's address until now would spill. */
    if (int64_t slice = (int64_t)blockIdx.x * BLOCK_THREADS + thread_afresh();
        slice < plan.slice_count)
        state_tidy(output_state(plan, locate_slice(plan, slice)), &rule);
}

KERNEL(2) tidy_states(const __grid_constant__ GpuJob job) {
    await_earlier_kernels(job.is_followed);
    if (thread_number() < job.plan.slice_count)
        state_tidy(output_state(job.plan, locate_slice(job.plan, thread_number())), &job.rule);
}
#endif

#if FOLD_CLASS != CLASS_STATE_MAKER
KERNEL(2) merge_states(const __grid_constant__ GpuJob job) {
    await_earlier_kernels(job.is_followed);
    if (thread_number() >= job.plan.slice_count)
        return;
    int64_t at = thread_number() * job.rule.state_words;
    int64_t *into = (int64_t *)job.plan.data[OUTPUT] + at;
    const int64_t *first = (const int64_t *)job.plan.data[INPUT] + at;
    SHORT_LOOP
    for (int word = 0; into != first && word < job.rule.state_words; word++)
        into[word] = first[word];
    state_merge(into, job.other_states + at, &job.rule);
}

KERNEL(2) finish_states(const __grid_constant__ GpuJob job) {
    const Plan &plan = job.plan;
    await_earlier_kernels(job.is_followed);
#if FOLD_ROUNDS
    /* As many threads work as there is room for in shared memory. */
    int slots = state_slots(job.rule);
    int64_t end = smaller(((int64_t)blockIdx.x + 1) * BLOCK_THREADS, plan.slice_count);
    for (int64_t slice = thread_number(); (int)threadIdx.x < slots && slice < end; slice += slots) {
        const int64_t *state =
            (const int64_t *)(plan.data[INPUT] + locate_slice(plan, slice).of[INPUT]);
        int64_t *words = arena + threadIdx.x * job.rule.exact_words;
        state_unpack(words, state, &job.rule);
        finish_exactly(job, words, {slice, state_hint(state)});
    }
#else
    if (thread_number() >= plan.slice_count)
        return;
    Offsets at = locate_slice(plan, thread_number());
    finish(plan, job.rule, total_load((const int64_t *)(plan.data[INPUT] + at.of[INPUT]), 1), at,
           nullptr);
#endif
}
#endif
