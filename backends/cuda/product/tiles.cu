/* Products of middling size, for factors and results narrower than float64.
 *
 * Each term is exact in float64, so only the additions round, each by at most 2^-53 of the sum so
 * far. Every PEAK_LENGTH positions we note the largest magnitude that each sum has had, its peak.
 * In between, a sum strays from its last noted value by at most the magnitudes of the terms since.
 * Over the whole line those add up to at most the product of the two norms (Cauchy-Schwarz). So
 *
 *     error <= 2^-53 * (length * peak + PEAK_LENGTH * norm1 * norm2).
 *
 * No bound decides a tie or a zero, but there is no error at all in two cases:
 * - The product of the norms is at most 2^53 times the finest bit that any term can have.
 * - Every term was zero. A sum starts as UNTOUCHED, which any other term wipes out. */
#include "backends/cuda/product/results.cuh"

#include "backends/cuda/product/tile.cuh"

enum { PEAK_LENGTH = 2 * STRETCH };

#define UNTOUCHED 0x1p-1000
#define ROUNDING_ERROR 0x1.0001p-53 /* with room for the errors' own errors */

/* The top 16 bits of two peaks. */
INLINE uint32_t raise_peaks(uint32_t peaks, double low, double high) {
    return __vmaxu2(peaks,
                    __byte_perm(__double2hiint(low), __double2hiint(high), 0x7632) & 0x7fff7fff);
}

INLINE double peak_of(uint32_t peaks, int which) {
    return __hiloint2double((int)((which ? peaks & 0xffff0000 : peaks << 16) + 0x10000), 0);
}

/* A key that orders elements by their lowest set bit, with zero last. Clearing that bit leaves a
 * number that differs by its value; for a power of two, by at least half of it. */
INLINE uint32_t finest_key(float x) {
    uint32_t bits = __float_as_uint(x);
    return 2 * __float_as_uint(x - __uint_as_float(bits & (bits - 1))) - 1;
}

INLINE int finest_of_key(uint32_t key) {
    return key == ~0U ? NO_FINEST : (__double2hiint(__uint_as_float((key + 1) / 2)) >> 20) - 1023;
}

/* What a thread has added up. */
struct Tally {
    double sums[2][4][4];
    uint32_t peaks[2][4][2] = {};
    double squares[2][2] = {}; /* [factor][twin], of the elements that it brought */
    uint32_t keys[2][2] = {{~0U, ~0U}, {~0U, ~0U}};

    __device__ Tally() {
#pragma unroll
        for (int i = 0; i < 32; i++)
            sums[i / 16][i / 4 % 4][i % 4] = UNTOUCHED;
    }

    __device__ double measure(int factor, int twin, float element) {
        const double value = element;
        squares[factor][twin] = fma_up(value, value, squares[factor][twin]);
        keys[factor][twin] = min(keys[factor][twin], finest_key(element));
        return value;
    }

    /* One of the four positions of each quarter of a stretch. */
    __device__ void multiply(int turn, int step) {
        const int at = stretch_slot(lane_member(), 0) + stretch_slot(0, step);
        const auto *rows = tile_memory.stretches[turn][0] + own_row(0, 0);
        const auto *columns =
            tile_memory.stretches[turn][1] + own_column(0, 0) / 8 * 8 + lane_group();
        const double2 twins[2][2] = {{rows[0][at], rows[8][at]}, {columns[0][at], columns[8][at]}};
#pragma unroll
        for (int i = 0; i < 2; i++)
#pragma unroll
            for (int j = 0; j < 4; j++)
                multiply_add<TO_NEAREST>(sums[i][j], twins[0][i].x, twins[0][i].y,
                                         j / 2 ? twins[1][j % 2].y : twins[1][j % 2].x);
    }

    __device__ void note_peaks() {
#pragma unroll
        for (int i = 0; i < 16; i++) {
            const double *pair = &sums[i / 8][i / 2 % 4][i % 2 * 2];
            uint32_t &own = peaks[i / 8][i / 2 % 4][i % 2];
            own = raise_peaks(own, pair[0], pair[1]);
        }
    }

    __device__ Outcome outcome(int i, int j, int k) const {
        return {sums[i][j][k], peak_of(peaks[i][j][k / 2], k % 2)};
    }
};

/* While one stretch is multiplied, the next is staged and the one after it fetched. Both factors
 * have type DTYPE, unless that is DTYPE_COUNT. */
template <Dtype DTYPE>
INLINE void add_stretches(const ProductJob &job, Share (&shares)[2], Tally &tally) {
    auto reader = [&](int factor) {
        Reader known = reader_of(job, factor);
        if constexpr (DTYPE != DTYPE_COUNT) {
            known.dtype = DTYPE;
            known.bytes = DTYPE_BYTES(DTYPE);
        }
        return known;
    };
    Run<QUARTER> runs[2][2];
    auto fetch_stretch = [&](int left) {
#pragma unroll
        for (int factor = 0; factor < 2; factor++) {
            Share &share = shares[factor];
            fetch_twins(share.next, left - share.offset, reader(factor), runs[factor]);
            for (const char *&next : share.next)
                next += STRETCH * reader(factor).step;
        }
    };
    auto stage = [&](int turn, int factor) {
        double values[2][QUARTER];
#pragma unroll
        for (int twin = 0; twin < 2; twin++) {
            float elements[QUARTER];
            unpack(runs[factor][twin], reader(factor), elements);
#pragma unroll
            for (int i = 0; i < QUARTER; i++)
                values[twin][i] = tally.measure(factor, twin, elements[i]);
        }
        shares[factor].stage(turn, factor, values);
    };

    int left = own_length(job);
    fetch_stretch(left);
    stage(0, 0);
    stage(0, 1);
    fetch_stretch(left - STRETCH);
#pragma unroll 1
    for (int turn = 0; left > 0; left -= STRETCH, turn ^= 1) {
        __syncthreads();
        tally.multiply(turn, 0);
        stage(turn ^ 1, 0);
        tally.multiply(turn, 1);
        stage(turn ^ 1, 1);
        fetch_stretch(left - 2 * STRETCH);
        tally.multiply(turn, 2);
        tally.multiply(turn, 3);
        if (turn)
            tally.note_peaks();
    }
}

__shared__ double norms[2][TILE_LINES];
__shared__ float spreads[2][TILE_LINES]; /* the norm over the finest bit */
__shared__ double biases[TILE_LINES];

INLINE void measure_lines(const ProductJob &job, const Tally &tally) {
    Measures own[2][2];
    for_own_lines([&](int factor, int twin) {
        own[factor][twin] = {tally.squares[factor][twin], finest_of_key(tally.keys[factor][twin])};
    });
    const Measures line = merge_measures(job, own);
    const double norm = sqrt_up(line.squares);
    norms[threadIdx.x / TILE_LINES][threadIdx.x % TILE_LINES] = norm;
    spreads[threadIdx.x / TILE_LINES][threadIdx.x % TILE_LINES] =
        __double2float_ru(norm * power_of_two(-min(line.finest, 1000)));
    __syncthreads();
}

INLINE double error_of(const ProductJob &job, Outcome outcome, int row, int column) {
    const double weight = norms[1][column] * (PEAK_LENGTH * ROUNDING_ERROR);
    return fma_up(outcome.more, own_length(job) * ROUNDING_ERROR,
                  fma_up(norms[0][row], weight, UNTOUCHED));
}

INLINE Bounds bounds_of(const ProductJob &job, Outcome outcome, int row, int column) {
    const bool is_untouched = bits_of(outcome.value) == bits_of(UNTOUCHED);
    const double sum = is_untouched ? 0 : outcome.value;
    const bool is_exact = is_untouched || !is_finite(sum) ||
                          __fmul_ru(spreads[0][row], spreads[1][column]) <= 0x1p53f;
    const double error = is_exact ? 0 : error_of(job, outcome, row, column);
    return {add_up(error, sum), subtract_up(error, sum)};
}

/* Writes a whole tile of packed results straight from the registers. It knows no
 * exact case, and returns false if any of the thread's results must be written again. */
INLINE bool write_plain_tile(const ProductJob &job, Place first, const Tally &tally,
                             const Format &output) {
    const Product &product = job.product;
    const Target corner(locate_result(product, first));
    if (threadIdx.x < TILE_LINES)
        biases[threadIdx.x] =
            product.bias.bytes ? bias_of(product, corner.moved(product.lines[1], threadIdx.x)) : 0;
    __syncthreads();
    bool is_decided = true;
#pragma unroll
    for (int n = 0; n < 16; n++) {
        const int i = n / 8, top = n / 4 % 2 * 2, j = n % 4, row = own_row(i, top);
        uint32_t bits[2];
#pragma unroll
        for (int k = 0; k < 2; k++) {
            const Outcome outcome = tally.outcome(i, j, top + k);
            const double error = error_of(job, outcome, row, own_column(j, k));
            const double bias = biases[own_column(j, k)];
            const double upper = add_up(add_up(error, outcome.value), bias);
            const double lower = 0 - subtract_up(subtract_up(error, outcome.value), bias);
            bits[k] = (uint32_t)round_narrow(upper, &output);
            is_decided &= lower < upper && bits[k] == (uint32_t)round_narrow(lower, &output);
        }
        char *to = product.data[PRODUCT_OUT] + corner.moved(product.lines[0], row).out +
                   own_column(j, 0) * output.bytes;
        if (output.bytes == 4)
            *(uint2 *)to = {bits[0], bits[1]};
        else
            *(uint32_t *)to = bits[0] | bits[1] << 16;
    }
    return is_decided;
}

/* Other GPUs need more registers for the same code. */
extern "C" __global__ void __launch_bounds__(TILE_THREADS, TILE_BLOCKS - (__CUDA_ARCH__ != 900))
    multiply_tiles(const __grid_constant__ ProductJob job) {
    const Product &product = job.product;
    Place first = block_place(job, TILE_LINES, TILE_LINES);
    const Offsets batch = locate(product.batch, product.batch_rank, first.batch);
    Share shares[2] = {{job, 0, first, batch}, {job, 1, first, batch}};
    await_earlier_kernels(job.is_followed);

    Tally tally;
    const Dtype dtype = product.rule.input.dtype;
    const bool is_one_type = dtype == product.rule.second_input.dtype;
    if (is_one_type && dtype == DTYPE_FLOAT32)
        add_stretches<DTYPE_FLOAT32>(job, shares, tally);
    else if (is_one_type && dtype == DTYPE_BFLOAT16)
        add_stretches<DTYPE_BFLOAT16>(job, shares, tally);
    else
        add_stretches<DTYPE_COUNT>(job, shares, tally);
    measure_lines(job, tally);

    first = block_place(job, TILE_LINES, TILE_LINES);
    if (job.has_plain_results && job.parts == 1 &&
        first.row + TILE_LINES <= product.lines[0].extent &&
        first.column + TILE_LINES <= product.lines[1].extent) {
        bool is_decided;
        with_narrow_output(product, [&](const Format &output) {
            is_decided = write_plain_tile(job, first, tally, output);
        });
        if (__syncthreads_and(is_decided))
            return;
        first = block_place(job, TILE_LINES, TILE_LINES);
    }
    write_tile(
        job, first, [&](int i, int j, int k) { return tally.outcome(i, j, k); },
        [&](Outcome outcome, int row, int column, Target target) {
            const Bounds sum = bounds_of(job, outcome, row, column);
            bool is_written = true;
            if (job.parts > 1)
                *part_result(job, blockIdx.y,
                             {first.batch, first.row + row, first.column + column}) =
                    enclosure_of(sum);
            else
                with_narrow_output(product, [&](const Format &output) {
                    is_written = write_result(product, target, sum, output);
                });
            return is_written;
        });
}
