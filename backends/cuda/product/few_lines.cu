/* A few rows times many columns, which waits on memory: the columns are read once, in place.
 *
 * Every addition rounds upwards, once with the rows and once with their negatives. That gives an
 * upper and a lower bound, which coincide if nothing was rounded. */
#include "backends/cuda/product/results.cuh"

#include "backends/cuda/product/float64_mma.cuh"

enum { FEW_WARPS = FEW_THREADS / WARP, OWN_COLUMNS = 4 };

enum Layout { ALONG, ACROSS, ANY_LAYOUT };

/* A thread's sums: [bound][pair of columns], as multiply_add has them. */
using Sums = double[2][2][4];

/* Up to half of FEW_ROWS share one multiplication with their negatives. */
INLINE bool rows_fit_twice(const Product &product) {
    return product.lines[0].extent <= FEW_ROWS / 2;
}

/* These ask for whole cache lines, whose other parts a neighbouring warp or block will want. */
template <int BYTES>
INLINE void load_once(const char *at, uint32_t *words) {
#if __CUDA_ARCH__ >= 800
#define LOAD_ONCE "ld.global.nc.L1::no_allocate.L2::256B"
#else
#define LOAD_ONCE "ld.global.nc"
#endif
    if constexpr (BYTES == 16)
        asm volatile(LOAD_ONCE ".v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "l"(at));
    else
        asm volatile(LOAD_ONCE ".v2.u32 {%0, %1}, [%2];" : "=r"(words[0]), "=r"(words[1]) : "l"(at));
}

/* A thread's columns at LENGTH positions. DTYPE is theirs, unless the layout is ANY_LAYOUT. */
template <Layout LAYOUT, Dtype DTYPE>
struct Columns {
    static constexpr int BYTES = DTYPE_BYTES(DTYPE), LENGTH = LOAD_BYTES / BYTES;
    static constexpr int RUNS = LAYOUT == ACROSS ? LENGTH : OWN_COLUMNS;
    static constexpr int RUN_LENGTH = LAYOUT == ACROSS ? OWN_COLUMNS : LENGTH;
    Run<RUN_LENGTH> runs[RUNS];

    /* `first` is in the first column, and each next one lies `gap` further, but for those past the
     * last. The packed layouts have whole runs or none. */
    __device__ void fetch_at(const char *first, int64_t gap, int last, int left,
                             const Reader &reader) {
#pragma unroll
        for (int i = 0; i < RUNS; i++) {
            if constexpr (LAYOUT == ANY_LAYOUT) {
                runs[i] = fetch<RUN_LENGTH>(first, left, reader);
            } else {
                runs[i] = {};
                if (left > 0)
                    load_once<RUN_LENGTH * BYTES>(first, runs[i].words);
            }
            first += LAYOUT == ACROSS ? reader.step : i < last ? gap : 0;
        }
    }

    __device__ void unpack_to(float (&values)[RUNS][RUN_LENGTH], const Reader &reader) const {
#pragma unroll
        for (int i = 0; i < RUNS; i++)
            unpack(runs[i], LAYOUT == ANY_LAYOUT ? reader : Reader{DTYPE, BYTES, BYTES, true},
                   values[i]);
    }
};

/* The warps take the block's part of the inner axis in turns. */
template <Layout LAYOUT, Dtype DTYPE>
INLINE void add_products(const ProductJob &job, Place first, const Offsets &batch, Sums &sums) {
    using Own = Columns<LAYOUT, DTYPE>;
    constexpr int LENGTH = Own::LENGTH, TURN = FEW_WARPS * 4 * LENGTH;
    constexpr int DEPTH = LAYOUT == ANY_LAYOUT ? 1 : FEW_LOADS;
    const Product &product = job.product;
    const Reader row_reader = reader_of(job, 0), column_reader = reader_of(job, 1);
    const bool is_halved = rows_fit_twice(product);
    const int group = lane_group();
    const float sign = is_halved && group >= FEW_ROWS / 2 ? -1 : 1;
    const char *row = line_start(product, batch, 0, first.row + (is_halved ? group % 4 : group));
    int64_t column = first.column + OWN_COLUMNS * group;
    if (LAYOUT == ACROSS)
        column = smaller(column, product.lines[1].extent - OWN_COLUMNS);
    const int last_column = clamped(product.lines[1].extent - 1 - column);
    const int offset = (threadIdx.x / WARP * 4 + lane_member()) * LENGTH;
    const int64_t begin = blockIdx.y * job.part_length + offset;
    const char *columns = line_start(product, batch, 1, column) + begin * column_reader.step;
    row += begin * row_reader.step;

    int unfetched = own_length(job) - offset;
    Own fetched[DEPTH];
    Run<LENGTH> fetched_row[DEPTH];
    auto fetch_next = [&](int slot) {
        fetched[slot].fetch_at(columns, product.lines[1].stride.of[1], last_column, unfetched,
                               column_reader);
        fetched_row[slot] = fetch<LENGTH>(row, unfetched, row_reader);
        columns += TURN * column_reader.step;
        row += TURN * row_reader.step;
        unfetched -= TURN;
    };
#pragma unroll
    for (int slot = 0; slot < DEPTH; slot++)
        fetch_next(slot);
#pragma unroll 1
    for (int left = own_length(job); left > 0; left -= DEPTH * TURN) {
#pragma unroll
        for (int slot = 0; slot < DEPTH; slot++) {
            float values[Own::RUNS][Own::RUN_LENGTH], row_values[LENGTH];
            unpack(fetched_row[slot], row_reader, row_values);
            fetched[slot].unpack_to(values, column_reader);
#pragma unroll
            for (int i = 0; i < LENGTH; i++) {
                double factor = sign * row_values[i];
#pragma unroll
                for (int pair = 0; pair < 2; pair++) {
                    double own[2];
#pragma unroll
                    for (int j = 0; j < 2; j++)
                        if constexpr (LAYOUT == ACROSS)
                            own[j] = values[i][2 * pair + j];
                        else
                            own[j] = values[2 * pair + j][i];
                    multiply_add<UPWARDS>(sums[0][pair], own[0], own[1], factor);
                    if (!is_halved)
                        multiply_add<UPWARDS>(sums[1][pair], own[0], own[1], -factor);
                }
            }
            fetch_next(slot);
        }
    }
}

template <Layout LAYOUT>
INLINE void add_packed_products(const ProductJob &job, Place first, const Offsets &batch,
                                Sums &sums) {
    Dtype dtype = job.product.rule.second_input.dtype;
    if (dtype == DTYPE_FLOAT32)
        add_products<LAYOUT, DTYPE_FLOAT32>(job, first, batch, sums);
    else if (dtype == DTYPE_BFLOAT16)
        add_products<LAYOUT, DTYPE_BFLOAT16>(job, first, batch, sums);
    else
        add_products<LAYOUT, DTYPE_FLOAT16>(job, first, batch, sums);
}

extern "C" __global__ void __launch_bounds__(FEW_THREADS, FEW_BLOCKS)
    multiply_few_lines(const __grid_constant__ ProductJob job) {
    __shared__ double shares[FEW_WARPS][2][FEW_ROWS][FEW_COLUMNS + 1];
    const Product &product = job.product;
    Place first = block_place(job, FEW_ROWS, FEW_COLUMNS);
    const Offsets batch = locate(product.batch, product.batch_rank, first.batch);
    await_earlier_kernels(job.is_followed);

    Sums sums = {};
    bool has_whole_runs = product.inner.extent * product.rule.second_input.bytes % LOAD_BYTES == 0;
    if (has_whole_runs && job.is_packed[1])
        add_packed_products<ALONG>(job, first, batch, sums);
    else if (has_whole_runs && job.has_packed_columns)
        add_packed_products<ACROSS>(job, first, batch, sums);
    else
        add_products<ANY_LAYOUT, DTYPE_FLOAT32>(job, first, batch, sums);

#pragma unroll
    for (int i = 0; i < 16; i++) {
        int bound = i / 8, column = OWN_COLUMNS * lane_group() + i / 2 % 4;
        shares[threadIdx.x / WARP][bound][2 * lane_member() + i % 2][column] =
            sums[bound][i / 4 % 2][i % 4];
    }
    __syncthreads();

    first = block_place(job, FEW_ROWS, FEW_COLUMNS);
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
            open |= !write_result(product, Target(locate_result(product, place)), sum, product.rule.output) << turn;
    }
    settle_all(job, open, place_of);
}
