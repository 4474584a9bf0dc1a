/* Products with a float64 factor or result. Each sum is a pair: a head and a tail.
 *
 * Let 2^E be at least the product of the two lines' norms, and so at least any partial sum. The
 * head starts at 6 * 2^E, and thus stays between 4 and 8 times 2^E. Its last place is fixed, at
 * 2^(E - 50), so what it took of each term is an exact difference, and the rest goes to the tail.
 *
 * The tail is emptied into the head every EMPTYING positions, which keeps it below 2^(E - 44). So a
 * term adds an error of less than 2^(E - 97). There is none in two cases:
 * - Every term is a multiple of 2^(E - 97).
 * - The head took every term whole. The tail starts as UNTOUCHED, which any other rest wipes out.
 */
#include "backends/cuda/product/results.cuh"

#include "backends/cuda/product/tile.cuh"

enum {
    EMPTYING = 64,
    TAIL_BITS = 97,
    /* Within these, nothing overflows, and what underflows is lost in the bound. */
    LOWEST_SCALE = -900,
    HIGHEST_SCALE = 1000
};

#define UNTOUCHED 0x1p-1074

INLINE void measure(Measures &measures, double x) {
    if (x == 0 || !is_finite(x))
        return;
    const Format format = format_of(DTYPE_FLOAT64);
    Number number = number_from_bits((uint64_t)bits_of(x), &format);
    measures = {fma_up(x, x, measures.squares),
                min(measures.finest, number.exponent + __ffsll((long long)number.magnitude) - 1)};
}

/* A power of two above the root of `squares`. If they overflowed, one that spoils every sum. */
INLINE int norm_exponent(double squares) {
    return is_finite(squares) ? ((__double2hiint(squares) >> 20) - 1021) >> 1 : 2 * HIGHEST_SCALE;
}

extern "C" __global__ void __launch_bounds__(TILE_THREADS, PAIR_BLOCKS)
    multiply_pairs(const __grid_constant__ ProductJob job) {
    __shared__ int exponents[2][TILE_LINES], finest[2][TILE_LINES];
    const Product &product = job.product;
    Place first = block_place(job, TILE_LINES, TILE_LINES);
    const Offsets batch = locate(product.batch, product.batch_rank, first.batch);
    const Share shares[2] = {{job, 0, first, batch}, {job, 1, first, batch}};
    const int length = own_length(job);
    await_earlier_kernels(job.is_followed);

    WideRun<QUARTER> runs[2][2];
    auto fetch_stretch = [&](int position) {
        for_own_lines([&](int factor, int twin) {
            const Share &share = shares[factor];
            const Reader reader = reader_of(job, factor);
            runs[factor][twin] = fetch_wide<QUARTER>(share.next[twin] + position * reader.step,
                                                     length - position - share.offset, reader);
        });
    };
    auto unpack_stretch = [&](auto use) {
        double values[2][QUARTER];
        for_own_lines([&](int factor, int twin) {
            unpack(runs[factor][twin], reader_of(job, factor), values[twin]);
            if (twin)
                use(factor, values);
        });
    };

    Measures own[2][2];
    for_own_lines([&](int factor, int twin) { own[factor][twin] = {0, NO_FINEST}; });
#pragma unroll 1
    for (int position = 0; position < length; position += STRETCH) {
        fetch_stretch(position);
        unpack_stretch([&](int factor, const double(&values)[2][QUARTER]) {
#pragma unroll
            for (int i = 0; i < 2 * QUARTER; i++)
                measure(own[factor][i % 2], values[i % 2][i / 2]);
        });
    }
    const Measures line = merge_measures(job, own);
    exponents[threadIdx.x / TILE_LINES][threadIdx.x % TILE_LINES] = norm_exponent(line.squares);
    finest[threadIdx.x / TILE_LINES][threadIdx.x % TILE_LINES] = line.finest;
    __syncthreads();

    auto scale_of = [&](int row, int column) {
        return max(exponents[0][row] + exponents[1][column], (int)LOWEST_SCALE);
    };
    auto start_of = [](int scale) { return 6 * power_of_two(min(scale, (int)HIGHEST_SCALE)); };
    double heads[2][4][4], tails[2][4][4];
    auto for_own_sums = [&](auto use) {
#pragma unroll
        for (int n = 0; n < 32; n++) {
            int i = n / 16, j = n / 4 % 4, k = n % 4;
            use(heads[i][j][k], tails[i][j][k], i, j, k);
        }
    };
    for_own_sums([&](double &head, double &tail, int i, int j, int k) {
        head = start_of(scale_of(own_row(i, k), own_column(j, k)));
        tail = UNTOUCHED;
    });
    fetch_stretch(0);
#pragma unroll 1
    for (int position = 0; position < length; position += STRETCH) {
        const int turn = position / STRETCH % 2;
        unpack_stretch([&](int factor, const double(&values)[2][QUARTER]) {
            shares[factor].stage(turn, factor, values);
        });
        fetch_stretch(position + STRETCH);
        __syncthreads();
        auto &stretch = tile_memory.stretches[turn];
#pragma unroll 1
        for (int at = 0; at < STRETCH; at++)
            for_own_sums([&](double &head, double &tail, int i, int j, int k) {
                const double2 rows = stretch[0][own_row(i, 0)][at];
                const double2 columns = stretch[1][own_column(j % 2, k)][at];
                double a = k / 2 ? rows.y : rows.x, b = j / 2 ? columns.y : columns.x;
                double next = fma(a, b, head);
                tail += fma(a, b, head - next);
                head = next;
            });
        if ((position + STRETCH) % EMPTYING == 0)
            for_own_sums([](double &head, double &tail, int, int, int) {
                double next = is_finite(head) ? head + tail : head;
                tail += head - next;
                head = next;
            });
    }

    first = block_place(job, TILE_LINES, TILE_LINES);
    auto finish = [&](Outcome outcome, int row, int column, Target target) {
        int scale = scale_of(row, column), grain = finest[0][row] + finest[1][column];
        bool is_untouched = outcome.more == UNTOUCHED && grain >= LOWEST_SCALE - TAIL_BITS;
        double tail = is_untouched ? 0 : outcome.more;
        double error = is_untouched || grain >= scale - TAIL_BITS
                           ? 0
                           : (double)length * power_of_two(scale - TAIL_BITS);
        Enclosure sum = {outcome.value - start_of(scale), add_up(error, tail),
                         subtract_up(error, tail)};
        if (job.parts == 1)
            return scale <= HIGHEST_SCALE && write_result(product, target, total_of(sum));
        if (scale > HIGHEST_SCALE)
            sum = enclosure_unknown();
        *part_result(job, blockIdx.y, {first.batch, first.row + row, first.column + column}) = sum;
        return true;
    };
    write_tile(
        job, first,
        [&](int i, int j, int k) {
            return Outcome{heads[i][j][k], tails[i][j][k]};
        },
        finish);
}
