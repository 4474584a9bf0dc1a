/* What the tile and pair kernels share. A block takes TILE_LINES lines of each factor, and brings
 * them through shared memory as float64, a stretch of STRETCH positions at a time.
 *
 * Each of its four warps has a quarter of the results, and each thread 32 of those, in the places
 * that multiply_add gives it. */
#pragma once

#include "backends/cuda/product/float64_mma.cuh"

enum {
    STRETCH = 16,
    QUARTER = STRETCH / 4, /* the positions that a thread brings, for two lines of each factor */
    HALF_TILE = TILE_LINES / 2
};

/* A sum as it leaves the registers: its value, and one more number that each kernel defines. */
struct alignas(16) Outcome {
    double value, more;
};

/* A line and the one HALF_TILE further on are twins. They are stored side by side, as a tensor core
 * wants them. The padding keeps a warp's accesses in different banks. */
__shared__ union {
    double2 stretches[2][2][HALF_TILE][STRETCH + 1]; /* [turn][factor] */
    struct {
        double squares;
        int finest;
    } quarters[2][TILE_LINES][4];
    Outcome outcomes[HALF_TILE][TILE_LINES + 1];
} tile_memory;

/* Where a stretch has that position of that quarter. This order spreads them over the banks. */
INLINE int stretch_slot(int quarter, int i) { return 2 * quarter + i % 2 + i / 2 * 8; }

/* What a thread brings of a factor: that quarter of each stretch, for a line and its twin.
 * Neighbouring threads read neighbouring memory. */
struct Duty {
    int line, quarter;
};

/* Each call finds it anew, as block_place does. */
INLINE Duty duty_of(const ProductJob &job, int factor) {
    int thread;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
    return job.is_across[factor] ? Duty{thread % HALF_TILE, thread / HALF_TILE}
                                 : Duty{thread / 4, thread % 4};
}

struct Share {
    const char *next[2]; /* in each twin */
    int offset;          /* of its first position in a stretch */
    int slot;            /* of the same in shared memory */

    __device__ Share(const ProductJob &job, int factor, Place first, const Offsets &batch) {
        const Duty duty = duty_of(job, factor);
        offset = duty.quarter * QUARTER;
        slot = duty.line * (STRETCH + 1) + stretch_slot(duty.quarter, 0);
        const int64_t line = (factor ? first.column : first.row) + duty.line;
        const int64_t position = blockIdx.y * job.part_length + offset;
#pragma unroll
        for (int twin = 0; twin < 2; twin++)
            next[twin] = line_start(job.product, batch, factor, line + twin * HALF_TILE) +
                         position * job.product.inner.stride.of[factor];
    }

    __device__ void stage(int turn, int factor, const double (&values)[2][QUARTER]) const {
        double2 *to = (double2 *)tile_memory.stretches[turn][factor] + slot;
#pragma unroll
        for (int i = 0; i < QUARTER; i++)
            to[stretch_slot(0, i)] = {values[0][i], values[1][i]};
    }
};

/* Calls use(factor, twin) for each of the lines that a thread brings. */
template <class Use>
INLINE void for_own_lines(Use use) {
#pragma unroll
    for (int i = 0; i < 4; i++)
        use(i / 2, i % 2);
}

/* In the tile, the row and column of sums[i][j][k]. */
INLINE int own_row(int i, int k) {
    return threadIdx.x / (2 * WARP) * 16 + lane_group() + 8 * i + k / 2 * HALF_TILE;
}
INLINE int own_column(int j, int k) {
    return threadIdx.x / WARP % 2 * 16 + 2 * lane_member() + j % 2 * 8 + j / 2 * HALF_TILE + k % 2;
}

/* Of a line, or of the elements of it that one thread saw. */
struct Measures {
    double squares; /* at least their sum */
    int finest;     /* every element is a multiple of 2 to this power */
};

enum { NO_FINEST = 4096 }; /* for zeros alone */

/* Thread t gets those of line t of the tile's rows, followed by its columns. */
INLINE Measures merge_measures(const ProductJob &job, const Measures (&own)[2][2]) {
    __syncthreads();
    for_own_lines([&](int factor, int twin) {
        const Duty duty = duty_of(job, factor);
        tile_memory.quarters[factor][duty.line + twin * HALF_TILE][duty.quarter] = {
            own[factor][twin].squares, own[factor][twin].finest};
    });
    __syncthreads();
    Measures all = {0, NO_FINEST};
    for (auto &quarter : tile_memory.quarters[threadIdx.x / TILE_LINES][threadIdx.x % TILE_LINES])
        all = {add_up(all.squares, quarter.squares), min(all.finest, quarter.finest)};
    return all;
}

/* Hands the sums to other threads, so that a warp writes neighbouring results, and settles those
 * that stay open. outcome_of(i, j, k) gives the thread's own. finish(outcome, row, column, target)
 * returns false for an open result. */
template <class OutcomeOf, class Finish>
INLINE void write_tile(const ProductJob &job, Place first, OutcomeOf outcome_of, Finish finish) {
    const Product &product = job.product;
    constexpr int TURNS = HALF_TILE * TILE_LINES / TILE_THREADS; /* in each half */
    auto row_of = [](int thread, int turn) {
        int stored = 2 * (turn % TURNS) + thread / TILE_LINES;
        return stored / 8 * 16 + turn / TURNS * 8 + stored % 8;
    };
    auto store_half = [&](int i) {
#pragma unroll
        for (int j = 0; j < 4; j++)
#pragma unroll
            for (int k = 0; k < 4; k++)
                tile_memory.outcomes[own_row(0, k) / 16 * 8 + lane_group()][own_column(j, k)] =
                    outcome_of(i, j, k);
    };
    const int column = threadIdx.x % TILE_LINES;
    const int rows = first.column + column < product.lines[1].extent
                         ? (int)smaller(product.lines[0].extent - first.row, TILE_LINES)
                         : 0;
    const Target top(locate_result(product, {first.batch, first.row, first.column + column}));
    uint32_t open = 0;
#pragma unroll 1
    for (int half = 0; half < 2; half++) {
        __syncthreads();
        if (half)
            store_half(1);
        else
            store_half(0);
        __syncthreads();
#pragma unroll 2
        for (int turn = 0; turn < TURNS; turn++) {
            int row = row_of(threadIdx.x, half * TURNS + turn);
            Outcome outcome = tile_memory.outcomes[2 * turn + threadIdx.x / TILE_LINES][column];
            if (row < rows && !finish(outcome, row, column, top.moved(product.lines[0], row)))
                open |= 1U << (half * TURNS + turn);
        }
    }
    settle_all(job, open, [&](int thread, int turn) {
        return Place{first.batch, first.row + row_of(thread, turn),
                     first.column + thread % TILE_LINES};
    });
}
