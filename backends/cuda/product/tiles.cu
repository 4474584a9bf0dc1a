/* Products of middling size, for factors and results narrower than float64.
 *
 * Each term is exact in float64, so only the additions round, each by at most 2^-53 of the sum so
 * far. Every PEAK_LENGTH positions we note the largest magnitude that each sum has had, its peak. In
 * between, a sum strays from its last noted value by at most the magnitudes of the terms since. Over
 * the whole line those add up to at most the product of the two norms (Cauchy-Schwarz). So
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

extern "C" __global__ void __launch_bounds__(TILE_THREADS, TILE_BLOCKS)
    multiply_tiles(const __grid_constant__ ProductJob job) {
    __shared__ double norms[2][TILE_LINES];
    __shared__ float spreads[2][TILE_LINES]; /* the norm over the finest bit */
    const Product &product = job.product;
    Place first = block_place(job, TILE_LINES, TILE_LINES);
    const Offsets batch = locate(product.batch, product.batch_rank, first.batch);
    Share shares[2] = {{job, 0, first, batch}, {job, 1, first, batch}};
    await_earlier_kernels(job.is_followed);

    Run<QUARTER> runs[2][2];
    double squares[2][2] = {};
    uint32_t keys[2][2] = {{~0U, ~0U}, {~0U, ~0U}};
    auto fetch_stretch = [&](int left) {
        for_own_lines([&](int factor, int half) {
            Share &share = shares[factor];
            const Reader reader = reader_of(job, factor);
            runs[factor][half] =
                fetch<QUARTER>(share.next[half], left - share.quarter * QUARTER, reader);
            share.next[half] += STRETCH * reader.step;
        });
    };
    auto stage_stretch = [&](int turn) {
        double values[2][QUARTER];
        for_own_lines([&](int factor, int half) {
            float singles[QUARTER];
            unpack(runs[factor][half], reader_of(job, factor), singles);
#pragma unroll
            for (int i = 0; i < QUARTER; i++) {
                const double value = values[half][i] = singles[i];
                squares[factor][half] = fma_up(value, value, squares[factor][half]);
                keys[factor][half] = min(keys[factor][half], finest_key(singles[i]));
            }
            if (half)
                shares[factor].stage(turn, factor, values);
        });
    };

    double sums[2][4][4];
    uint32_t peaks[2][4][2] = {};
#pragma unroll
    for (int i = 0; i < 32; i++)
        sums[i / 16][i / 4 % 4][i % 4] = UNTOUCHED;
    int turn = 0;
    fetch_stretch(own_length(job));
#pragma unroll 1
    for (int left = own_length(job); left > 0; left -= STRETCH, turn ^= 1) {
        stage_stretch(turn);
        if (left > STRETCH)
            fetch_stretch(left - STRETCH);
        __syncthreads();
        const int slot = stretch_slot(lane_member(), 0);
        const auto *rows = tile_memory.stretches[turn][0] + own_row(0, 0);
        const auto *columns = tile_memory.stretches[turn][1] + own_column(0, 0) / 8 * 8 + lane_group();
#pragma unroll
        for (int step = 0; step < QUARTER; step++) {
            const int at = slot + stretch_slot(0, step);
            const double2 twins[2][2] = {{rows[0][at], rows[8][at]}, {columns[0][at], columns[8][at]}};
#pragma unroll
            for (int i = 0; i < 2; i++)
#pragma unroll
                for (int j = 0; j < 4; j++)
                    multiply_add<TO_NEAREST>(sums[i][j], twins[0][i].x, twins[0][i].y,
                                             j / 2 ? twins[1][j % 2].y : twins[1][j % 2].x);
        }
        if (turn)
#pragma unroll
            for (int i = 0; i < 16; i++) {
                const double *pair = &sums[i / 8][i / 2 % 4][i % 2 * 2];
                uint32_t &own = peaks[i / 8][i / 2 % 4][i % 2];
                own = raise_peaks(own, pair[0], pair[1]);
            }
    }

    Measures own[2][2];
    for_own_lines([&](int factor, int half) {
        own[factor][half] = {squares[factor][half], finest_of_key(keys[factor][half])};
    });
    const Measures line = merge_measures(shares, own);
    const double norm = sqrt_up(line.squares);
    norms[threadIdx.x / TILE_LINES][threadIdx.x % TILE_LINES] = norm;
    spreads[threadIdx.x / TILE_LINES][threadIdx.x % TILE_LINES] =
        __double2float_ru(norm * power_of_two(-min(line.finest, 1000)));

    first = block_place(job, TILE_LINES, TILE_LINES);
    const double peak_weight = (double)own_length(job) * ROUNDING_ERROR;
    auto bounds_of = [&](Outcome outcome, int row, int column) {
        double sum = outcome.value, norm_weight = norms[1][column] * (PEAK_LENGTH * ROUNDING_ERROR);
        double error = fma_up(outcome.more, peak_weight, norms[0][row] * norm_weight);
        bool is_untouched = bits_of(sum) == bits_of(UNTOUCHED);
        if (is_untouched || !is_finite(sum) ||
            __fmul_ru(spreads[0][row], spreads[1][column]) <= 0x1p53f)
            error = 0;
        sum = is_untouched ? 0 : sum;
        return Bounds{add_up(error, sum), subtract_up(error, sum)};
    };
    write_tile(
        job, first,
        [&](int i, int j, int k) {
            return Outcome{sums[i][j][k], peak_of(peaks[i][j][k / 2], k % 2)};
        },
        [&](auto use) {
            if (job.parts > 1)
                use([&](Outcome outcome, int row, int column, Target) {
                    *part_result(job, blockIdx.y,
                                 {first.batch, first.row + row, first.column + column}) =
                        enclosure_of(bounds_of(outcome, row, column));
                    return true;
                });
            else
                with_narrow_output(product, [&](const Format &output) {
                    use([&](Outcome outcome, int row, int column, Target target) {
                        return write_result(product, target, bounds_of(outcome, row, column),
                                            output);
                    });
                });
        });
}
