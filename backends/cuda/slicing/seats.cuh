/* Which line and item a thread takes, and how the threads of a team pass their sums on. */
#pragma once

struct Seat {
    int64_t line, item;
    bool has_line; /* otherwise `line` is the last one */
    bool is_taken; /* it has a line and an item */
};

INLINE Seat seat_in(const GpuSlicingJob &job, uint32_t block) {
    const Seating &seating = job.seating;
    int bits = seating.lines_first ? seating.line_bits : BLOCK_BITS - seating.line_bits;
    uint32_t outer = block / seating.first_blocks;
    int64_t first = (int64_t)(block - outer * seating.first_blocks) << bits |
                    (threadIdx.x & ((1U << bits) - 1));
    int64_t second = (int64_t)outer << (BLOCK_BITS - bits) | threadIdx.x >> bits;
    int64_t line = seating.lines_first ? first : second,
            item = seating.lines_first ? second : first;
    bool has_line = line < seating.line_count;
    return {has_line ? line : seating.line_count - 1, item, has_line,
            has_line && item < seating.item_count};
}

/* How most kernels start. */
INLINE Seat take_seat(const GpuSlicingJob &job) {
    await_earlier_kernels(job.is_followed);
    return seat_in(job, blockIdx.x);
}

/* The thread's number in its team. */
INLINE int member_of(const GpuSlicingJob &job, Seat seat) {
    return (int)seat.item & ((1 << job.team_bits) - 1);
}

__shared__ int64_t exchanged[TOTAL_WORDS][BLOCK_THREADS];

/* Every thread of the block must call this. Gives it the Sum of the member of its team whose number
 * differs in that bit. */
template <class Sum>
INLINE Sum exchange(const GpuSlicingJob &job, Sum sum, int member_bit) {
    constexpr int count = sizeof sum / sizeof(int64_t);
    int bit = member_bit + (job.seating.lines_first ? job.seating.line_bits : 0);
    union {
        Sum sum;
        int64_t words[count];
    } other = {sum};
    if (bit < WARP_BITS) {
        for (int64_t &word : other.words)
            word = __shfl_xor_sync(~0U, word, 1 << bit);
        return other.sum;
    }
    __syncthreads();
    for (int word = 0; word < count; word++)
        exchanged[word][threadIdx.x] = other.words[word];
    __syncthreads();
    for (int word = 0; word < count; word++)
        other.words[word] = exchanged[word][threadIdx.x ^ 1 << bit];
    return other.sum;
}
