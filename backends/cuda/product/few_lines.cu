/* A few rows times many columns, which waits on memory: the columns are read once, in place.
 *
 * Every addition rounds upwards, once with the rows and once with their negatives. That gives an
 * upper and a lower bound, which coincide if nothing was rounded. */
#include "backends/cuda/product/results.cuh"

#include "backends/cuda/product/float64_mma.cuh"

enum { FEW_WARPS = FEW_THREADS / WARP, OWN_COLUMNS = 4 };

/* A thread's sums: [bound][pair of columns], as multiply_add has them. */
using Sums = double[2][2][4];

__shared__ union {
    /* What each thread has on its way: a packet for each of its columns, and one of its row. */
    Packet<LOAD_BYTES> ring[FEW_STAGES][OWN_COLUMNS + 1][FEW_THREADS];
    double shares[FEW_WARPS][2][FEW_ROWS][FEW_COLUMNS + 1];
} few_memory;

/* Up to half of FEW_ROWS share one multiplication with their negatives. */
INLINE bool rows_fit_twice(const Product &product) {
    return product.lines[0].extent <= FEW_ROWS / 2;
}

/* column_at(column, i) is an element of one of the thread's columns. */
template <int LENGTH, class ColumnAt>
INLINE void add_products(Sums &sums, bool is_halved, const float (&row)[LENGTH],
                         ColumnAt column_at) {
#pragma unroll
    for (int i = 0; i < LENGTH; i++) {
        const double factor = is_halved && lane_group() >= FEW_ROWS / 2 ? -row[i] : row[i];
#pragma unroll
        for (int pair = 0; pair < 2; pair++) {
            const double top = column_at(2 * pair, i), bottom = column_at(2 * pair + 1, i);
            multiply_add<UPWARDS>(sums[0][pair], top, bottom, factor);
            if (!is_halved)
                multiply_add<UPWARDS>(sums[1][pair], top, bottom, -factor);
        }
    }
}

/* A thread's way along one row and its columns, LENGTH positions at a time. The block's warps take
 * its part of the inner axis in turns. */
template <int LENGTH>
struct Cursor {
    static constexpr int TURN = FEW_WARPS * 4 * LENGTH;
    const char *row, *first_column;
    int later_columns; /* that exist */
    int left;          /* positions */

    /* For the lane that has this group and member. */
    __device__ Cursor(const ProductJob &job, int group, int member) {
        const Product &product = job.product;
        const Place first = block_place(job, FEW_ROWS, FEW_COLUMNS);
        const Offsets batch = locate(product.batch, product.batch_rank, first.batch);
        const int offset = (threadIdx.x / WARP * 4 + member) * LENGTH;
        const int64_t begin = blockIdx.y * job.part_length + offset;
        const int own_row = group % (rows_fit_twice(product) ? FEW_ROWS / 2 : FEW_ROWS);
        const int64_t column = first.column + OWN_COLUMNS * group;
        row =
            line_start(product, batch, 0, first.row + own_row) + begin * product.inner.stride.of[0];
        /* Even a copy of no bytes must be aligned. */
        const int64_t last_first = (product.lines[1].extent - 1) & -OWN_COLUMNS;
        first_column = line_start(product, batch, 1, smaller(column, last_first)) +
                       begin * product.inner.stride.of[1];
        later_columns = clamped(product.lines[1].extent - 1 - column);
        left = own_length(job) - offset;
    }

    __device__ void advance(const Product &product) {
        row += TURN * product.inner.stride.of[0];
        first_column += TURN * product.inner.stride.of[1];
        left -= TURN;
    }
};

INLINE void add_any_products(const ProductJob &job, Sums &sums) {
    constexpr int LENGTH = 4;
    const Product &product = job.product;
    const Reader row_reader = reader_of(job, 0), column_reader = reader_of(job, 1);
    Cursor<LENGTH> cursor(job, lane_group(), lane_member());
#pragma unroll 1
    for (int left = own_length(job); left > 0; left -= cursor.TURN, cursor.advance(product)) {
        Run<LENGTH> row_run = fetch<LENGTH>(cursor.row, cursor.left, row_reader), runs[OWN_COLUMNS];
#pragma unroll
        for (int i = 0; i < OWN_COLUMNS; i++)
            runs[i] = fetch<LENGTH>(cursor.first_column + i * product.lines[1].stride.of[1],
                                    i <= cursor.later_columns ? cursor.left : 0, column_reader);
        float row[LENGTH], columns[OWN_COLUMNS][LENGTH];
        unpack(row_run, row_reader, row);
#pragma unroll
        for (int i = 0; i < OWN_COLUMNS; i++)
            unpack(runs[i], column_reader, columns[i]);
        add_products(sums, rows_fit_twice(product), row,
                     [&](int column, int i) { return columns[column][i]; });
    }
}

/* Starts a copy into shared memory, of zeros unless the bytes exist. It asks for whole cache lines,
 * whose other parts a neighbouring warp or block will want. */
template <int BYTES, bool IS_SHARED_BY_BLOCKS>
INLINE void start_copy(void *to, const char *from, bool exists) {
#if __CUDA_ARCH__ >= 800
#define START_COPY(cache)                                                                          \
    asm volatile("cp.async." cache ".shared.global.L2::256B [%0], [%1], %2, %3;" ::"r"(            \
                     (uint32_t)__cvta_generic_to_shared(to)),                                      \
                 "l"(from), "n"(BYTES), "r"(exists ? BYTES : 0)                                    \
                 : "memory")
    if constexpr (BYTES == LOAD_BYTES && !IS_SHARED_BY_BLOCKS)
        START_COPY("cg");
    else
        START_COPY("ca");
#else
    *(Packet<BYTES> *)to = exists ? load_packet<BYTES>(from) : Packet<BYTES>{};
#endif
}

/* Ends a group of copies, and waits for all but that many of the latest groups. */
template <int PENDING>
INLINE void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

/* For packed rows, and columns of the same type that are packed too, or with IS_ACROSS lie side by
 * side. A line has whole packets only. */
template <bool IS_ACROSS, Dtype DTYPE>
INLINE void add_packed_products(const ProductJob &job, bool is_halved, Sums &sums) {
    constexpr int BYTES = DTYPE_BYTES(DTYPE), LENGTH = LOAD_BYTES / BYTES;
    constexpr int COPIES = IS_ACROSS ? LENGTH : OWN_COLUMNS;
    constexpr int COPY_BYTES = OWN_COLUMNS * LOAD_BYTES / COPIES;
    const Product &product = job.product;
    const int64_t gap = (IS_ACROSS ? product.inner : product.lines[1]).stride.of[1];
    /* Neighbouring lanes copy neighbouring memory, so across the columns each serves another. They
     * must write neighbouring slots, and should read from different banks. */
    const int served_group = IS_ACROSS ? threadIdx.x % 8 : lane_group();
    const int served_member = IS_ACROSS ? threadIdx.x / 8 % 4 : lane_member();
    auto slot_of = [](int group, int member) {
        return IS_ACROSS ? threadIdx.x / WARP * WARP + 8 * member + (group ^ 2 * member)
                         : threadIdx.x;
    };
    const int served_slot = slot_of(served_group, served_member);
    Cursor<LENGTH> cursor(job, served_group, served_member);
    auto start_stage = [&](int stage) {
        auto &packets = few_memory.ring[stage];
        __syncwarp();
#pragma unroll
        for (int i = 0; i < COPIES; i++)
            start_copy<COPY_BYTES, false>(packets[i * COPY_BYTES / LOAD_BYTES][served_slot].words +
                                              i * COPY_BYTES % LOAD_BYTES / 4,
                                          cursor.first_column + i * gap,
                                          cursor.left > 0 &&
                                              cursor.later_columns >= (IS_ACROSS ? 0 : i));
        start_copy<LOAD_BYTES, true>(&packets[OWN_COLUMNS][served_slot], cursor.row,
                                     cursor.left > 0);
        cursor.advance(product);
        await_copies<FEW_STAGES - 1>();
        __syncwarp();
    };
    int stage = 0;
#pragma unroll 1
    for (int position = -(FEW_STAGES - 1) * cursor.TURN; position < own_length(job);
         position += cursor.TURN) {
        start_stage(stage);
        stage = stage == FEW_STAGES - 1 ? 0 : stage + 1;
        if (position < 0)
            continue;
        float values[OWN_COLUMNS + 1][LENGTH];
#pragma unroll
        for (int i = 0; i <= OWN_COLUMNS; i++) {
            const Packet<LOAD_BYTES> packet =
                few_memory.ring[stage][i][slot_of(lane_group(), lane_member())];
            const uint32_t *words = packet.words;
            unpack(Run<LENGTH>{{words[0], words[1], words[2], words[3]}},
                   Reader{DTYPE, BYTES, BYTES, true}, values[i]);
        }
        add_products(sums, is_halved, values[OWN_COLUMNS], [&](int column, int i) {
            const int at = IS_ACROSS ? i * OWN_COLUMNS + column : column * LENGTH + i;
            return values[at / LENGTH][at % LENGTH];
        });
    }
    await_copies<0>();
    __syncthreads();
}

template <bool IS_ACROSS>
INLINE void add_packed_products(const ProductJob &job, Sums &sums) {
    const Dtype dtype = job.product.rule.input.dtype;
    const bool is_halved = rows_fit_twice(job.product);
    /* A multiplication that is skipped at run time still holds up its warp. Only 16-bit elements
     * come fast enough for that to matter, so they get a loop without. */
    if (dtype == DTYPE_FLOAT32)
        add_packed_products<IS_ACROSS, DTYPE_FLOAT32>(job, is_halved, sums);
    else if (dtype == DTYPE_BFLOAT16 && is_halved)
        add_packed_products<IS_ACROSS, DTYPE_BFLOAT16>(job, true, sums);
    else if (dtype == DTYPE_BFLOAT16)
        add_packed_products<IS_ACROSS, DTYPE_BFLOAT16>(job, false, sums);
    else if (is_halved)
        add_packed_products<IS_ACROSS, DTYPE_FLOAT16>(job, true, sums);
    else
        add_packed_products<IS_ACROSS, DTYPE_FLOAT16>(job, false, sums);
}

extern "C" __global__ void __launch_bounds__(FEW_THREADS, FEW_BLOCKS)
    multiply_few_lines(const __grid_constant__ ProductJob job) {
    auto &shares = few_memory.shares;
    const Product &product = job.product;
    await_earlier_kernels(job.is_followed);

    Sums sums = {};
    const Format &type = product.rule.input;
    bool has_whole_runs = job.is_packed[0] && type.dtype == product.rule.second_input.dtype &&
                          product.inner.extent * type.bytes % LOAD_BYTES == 0;
    if (has_whole_runs && job.is_packed[1])
        add_packed_products<false>(job, sums);
    else if (has_whole_runs && job.has_packed_columns)
        add_packed_products<true>(job, sums);
    else
        add_any_products(job, sums);

#pragma unroll
    for (int i = 0; i < 16; i++) {
        int bound = i / 8, column = OWN_COLUMNS * lane_group() + i / 2 % 4;
        shares[threadIdx.x / WARP][bound][2 * lane_member() + i % 2][column] =
            sums[bound][i / 4 % 2][i % 4];
    }
    __syncthreads();

    const Place first = block_place(job, FEW_ROWS, FEW_COLUMNS);
    auto place_of = [&](int thread, int turn) {
        return Place{first.batch, first.row + turn * FEW_WARPS + thread / FEW_COLUMNS,
                     first.column + thread % FEW_COLUMNS};
    };
    uint32_t open = 0;
#pragma unroll 1
    for (int turn = 0; turn < FEW_ROWS / FEW_WARPS; turn++) {
        const Place place = place_of(threadIdx.x, turn);
        if (place.row >= product.lines[0].extent || place.column >= product.lines[1].extent)
            break;
        int row = (int)(place.row - first.row), column = threadIdx.x % FEW_COLUMNS;
        Bounds sum = {0, 0};
#pragma unroll
        for (auto &share : shares)
            sum = {add_up(sum.upper, share[0][row][column]),
                   add_up(sum.negated_lower, rows_fit_twice(product)
                                                 ? share[0][row + FEW_ROWS / 2][column]
                                                 : share[1][row][column])};
        if (job.parts > 1)
            *part_result(job, blockIdx.y, place) = enclosure_of(sum);
        else
            open |= !write_result(product, Target(locate_result(product, place)), sum,
                                  product.rule.output)
                    << turn;
    }
    settle_all(job, open, place_of);
}
