/* Large products, as integers: the kernels before and after residue_products.cu.
 *
 * Each line is scaled by a power of two and rounded to integers, so that any two have a product
 * below half that of the moduli. That product is found modulo each of them, and rebuilt exactly by
 * the Chinese remainder theorem. With a = A + d for a scaled line and its integers, and b = B + e,
 *
 *     a.b - A.B = d.b + A.e,   which is at most   |d| |b| + (|a| + |d|) |e|.
 *
 * Few elements have any d, so an open result can usually afford to add those terms themselves. */
#include "backends/cuda/product/results.cuh"

#include "backends/cuda/product/slabs.cuh"

/* The blocks of the first factor come first. Returns this block's, and its number among those. */
INLINE int own_factor(int blocks_of_first, int &block) {
    block = (int)blockIdx.x;
    if (block < blocks_of_first)
        return 0;
    block -= blocks_of_first;
    return 1;
}

INLINE Offsets locate_batch(const ProductJob &job, int batch) {
    return locate(job.product.batch, job.product.batch_rank, job.panel.first_batch + batch);
}

INLINE Line *facts_of(const Panel &panel, int factor, int batch, int line) {
    return panel.facts[factor] + (int64_t)batch * panel.lines[factor] + line;
}

/* Chooses the scale of each line of the panel. The grid's y is the batch. */
KERNEL(4) survey_lines(const __grid_constant__ ProductJob job) {
    constexpr int MEMBERS = BLOCK_THREADS / SURVEYED_LINES;
    __shared__ struct {
        double squares;
        int begin, end;
    } shares[MEMBERS][SURVEYED_LINES];
    const Panel &panel = job.panel;
    int block;
    const int factor = own_factor((int)divide_up(panel.lines[0], SURVEYED_LINES), block);
    const int slow = threadIdx.x / MEMBERS, fast = threadIdx.x % MEMBERS;
    const int own = job.is_across[factor] ? fast : slow, member = slow + fast - own;
    const int line = block * SURVEYED_LINES + own;
    const Reader reader = reader_of(job, factor);
    const char *start = line_start(job.product, locate_batch(job, blockIdx.y), factor,
                                   panel.first_line[factor] + line);
    const int length = (int)job.product.inner.extent;
    await_earlier_kernels(job.is_followed);

    double squares = 0;
    int begin = length, end = 0, position = member * PIECE;
    auto fetch_at = [&](int at) {
        return fetch<PIECE>(start + at * reader.step, length - at, reader);
    };
    Run<PIECE> run = fetch_at(position);
#pragma unroll 1
    for (; position < length; position += MEMBERS * PIECE) {
        float values[PIECE];
        unpack(run, reader, values);
        run = fetch_at(position + MEMBERS * PIECE);
        double more = 0;
        for (double value : values)
            more = fma_up(value, value, more);
        squares = add_up(squares, more);
        if (more != 0) {
            begin = min(begin, position);
            end = position + PIECE;
        }
    }
    shares[member][own] = {squares, begin, end};
    __syncthreads();
    if (member != 0 || line >= panel.lines[factor])
        return;
    for (int other = 1; other < MEMBERS; other++) {
        squares = add_up(squares, shares[other][own].squares);
        begin = min(begin, shares[other][own].begin);
        end = max(end, shares[other][own].end);
    }
    Line &facts = *facts_of(panel, factor, blockIdx.y, line);
    double norm = sqrt_up(squares), scale = is_finite(norm) ? 1 : 0;
    if (is_finite(norm) && norm > 0) {
        scale = real_with_bits(bits_of(job.moduli.limit[factor] / norm) & EXPONENT_BITS);
        norm *= scale;
    }
    facts.scale = scale;
    facts.norm = norm;
    facts.dropped_squares = 0;
    facts.begin = begin;
    facts.end = end;
    facts.stray_count = 0;
}

/* Adding this to a scaled element rounds it, and leaves the integer in the low bytes, with an
 * offset that makes it positive. */
INLINE double shifter_of(const Moduli &moduli, int factor) {
    return 0x1p52 + (moduli.is_wide[factor] ? 0x1p47 : 0x1p31);
}

/* What that rounding takes from it. */
INLINE double dropped_by(double shifted, double element, double scale, double shifter) {
    return fma(element, scale, shifter - shifted);
}

INLINE void note_strays(Line *facts, uint32_t strays, double squares, int64_t position) {
    atomicAdd(&facts->dropped_squares, squares);
    for (int slot = atomicAdd(&facts->stray_count, __popc(strays)); strays && slot < MAX_STRAYS;
         strays &= strays - 1)
        facts->strays[slot++] = (uint16_t)(position + __ffs(strays) - 1);
}

/* A block writes one slab for each modulus. The grid's y is the batch. */
KERNEL(2) split_lines(const __grid_constant__ ProductJob job) {
    const Panel &panel = job.panel;
    const Moduli &moduli = job.moduli;
    int block;
    const int factor = own_factor(panel.slabs[0] * panel.chunk_slabs, block), batch = blockIdx.y;
    const int line_slab = block / panel.chunk_slabs, position_slab = block % panel.chunk_slabs;
    const Reader reader = reader_of(job, factor);
    const Offsets batch_at = locate_batch(job, batch);
    const double shifter = shifter_of(moduli, factor);
    await_earlier_kernels(job.is_followed);

#pragma unroll 1
    for (int turn = 0; turn < SLAB_BYTES / PIECE / BLOCK_THREADS; turn++) {
        /* Either way, a warp reads and writes whole sectors of memory. */
        const int thread = threadIdx.x, is_across = job.is_across[factor];
        const int own = is_across ? thread / WARP * 16 + thread % 16 : turn * 32 + thread / 8;
        const int piece = is_across ? turn * 2 + thread / 16 % 2 : thread % 8;
        const int line = line_slab * SLAB + own, in_chunk = position_slab * SLAB + piece * PIECE;
        const int64_t position = panel.first_position + in_chunk;
        const bool exists = line < panel.lines[factor];
        const char *start =
            line_start(job.product, batch_at, factor, panel.first_line[factor] + line);
        const Run<PIECE> run = fetch<PIECE>(start + position * reader.step,
                                            exists ? panel.positions - in_chunk : 0, reader);
        Line *facts = facts_of(panel, factor, batch, line);
        const double scale = exists ? facts->scale : 0;

        float values[PIECE];
        unpack(run, reader, values);
        uint32_t low[PIECE], high[PIECE], strays = 0;
        double squares = 0;
#pragma unroll
        for (int i = 0; i < PIECE; i++) {
            double shifted = fma((double)values[i], scale, shifter);
            double dropped = dropped_by(shifted, values[i], scale, shifter);
            low[i] = __double2loint(shifted);
            high[i] = __double2hiint(shifted);
            squares = fma_up(dropped, dropped, squares);
            strays |= (dropped != 0) << i;
        }
        if (strays)
            note_strays(facts, strays, squares, position);

        uint8_t *to = slab_at(panel, factor, batch * moduli.count, line_slab, position_slab) +
                      piece_offset(factor ? column_slot(own) : own, piece);
        const int64_t gap = slab_at(panel, factor, 1, 0, 0) - slab_at(panel, factor, 0, 0, 0);
#pragma unroll 1
        for (int m = 0; m < moduli.count; m++, to += gap) {
            const Modulus &modulus = moduli.list[m];
            uint32_t numbers[PIECE];
#pragma unroll
            for (int i = 0; i < PIECE; i++)
                numbers[i] = __dp4a(low[i], modulus.byte_weights[factor][0], modulus.start[factor]);
            if (moduli.is_wide[factor])
#pragma unroll
                for (int i = 0; i < PIECE; i++)
                    numbers[i] = __dp4a(high[i], modulus.byte_weights[factor][1], numbers[i]);
            for (uint32_t &number : numbers)
                number -= __umulhi(number, modulus.small_reciprocal) * modulus.value;
            *(uint4 *)to = pack_piece(numbers);
        }
    }
}

/* A product of two lines' integers. Every step is exact: each half sums multiples of one power of
 * two, and stays below 2^53 of them. */
struct Rebuilt {
    double high = 0, low = 0;

    __device__ void add(uint32_t residue, const Modulus &modulus) {
        double count = __hiloint2double(0x43300000, (int)residue) - 0x1p52;
        high = fma(count, modulus.high, high);
        low = fma(count, modulus.low, low);
    }

    /* Takes away the nearest multiple of the moduli's product. */
    __device__ void reduce(const Moduli &moduli) {
        double times = fma(high + low, moduli.reciprocal, INTEGER_SHIFTER) - INTEGER_SHIFTER;
        high = fma(-times, moduli.high, high);
        low = fma(-times, moduli.low, low);
    }

    /* Of the true sum, given those of what the integers left out. `unit` undoes the scales. */
    __device__ Bounds bounds(Bounds rest, double unit) const {
        return {add_up(add_up(rest.upper, low), high) * unit,
                subtract_up(subtract_up(rest.negated_lower, low), high) * unit};
    }
};

INLINE double reciprocal_of_power(double power) {
    return __hiloint2double(0x7fe00000 - __double2hiint(power), 0);
}

/* Tries an open result again, with the terms of its lines' strays. `column` is in the panel. */
INLINE bool write_with_strays(const ProductJob &job, int batch, int row, int column) {
    const Product &product = job.product;
    const Panel &panel = job.panel;
    const Line *lines[2] = {facts_of(panel, 0, batch, row), facts_of(panel, 1, batch, column)};
    const Offsets at = locate_result(product, {panel.first_batch + batch, panel.first_line[0] + row,
                                               panel.first_line[1] + column});
    auto write = [&](Bounds sum) {
        return write_result(product, Target(at), sum, product.rule.output);
    };
    if (is_nan(lines[0]->norm) || is_nan(lines[1]->norm))
        return write({real_nan(), real_nan()});
    const double scales[2] = {lines[0]->scale, lines[1]->scale};
    const bool are_finite = scales[0] != 0 && scales[1] != 0;
    if (are_finite && (lines[0]->end <= lines[1]->begin || lines[1]->end <= lines[0]->begin))
        return write({0, 0});
    bool has_all = true;
#pragma unroll
    for (int factor = 0; factor < 2; factor++)
        if (are_finite || scales[factor] == 0)
            has_all &= lines[factor]->stray_count <= MAX_STRAYS;
    if (are_finite && !has_all)
        return false;

    /* With an infinity in either line, only the infinite terms matter. */
    Bounds rest = {0, 0};
#pragma unroll
    for (int factor = 0; factor < 2; factor++) {
        if (!are_finite && scales[factor] != 0)
            continue;
        const int count = min(lines[factor]->stray_count, (int)MAX_STRAYS);
#pragma unroll 1
        for (int i = 0; i < count && !is_nan(rest.upper); i++) {
            double terms[2];
#pragma unroll
            for (int side = 0; side < 2; side++) {
                double element =
                    read_element(product.data[side] + at.of[side] +
                                     lines[factor]->strays[i] * product.inner.stride.of[side],
                                 *input_format(&product.rule, side));
                double shifter = shifter_of(job.moduli, side), scale = scales[side];
                double shifted = fma(element, scale, shifter);
                terms[side] = !are_finite      ? element
                              : side == factor ? dropped_by(shifted, element, scale, shifter)
                              : side == 0      ? shifted - shifter
                                               : element * scale;
            }
            rest = {fma_up(terms[0], terms[1], rest.upper),
                    fma_up(-terms[0], terms[1], rest.negated_lower)};
        }
    }
    if (!are_finite)
        return (has_all || is_nan(rest.upper)) && write(rest);
    Rebuilt sum;
    const int byte = column / SLAB * SLAB + column % 32 * 4 + column % SLAB / 32;
    for (int m = 0; m < job.moduli.count; m++)
        sum.add(sums_at(panel, batch * job.moduli.count + m, row)[byte], job.moduli.list[m]);
    sum.reduce(job.moduli);
    return write(sum.bounds(rest, reciprocal_of_power(scales[0] * scales[1])));
}

/* A block writes REBUILD_ROWS rows of one slab's columns. The grid's y is the batch. */
KERNEL(REBUILD_BLOCKS) rebuild_results(const __grid_constant__ ProductJob job) {
    constexpr int OWN_ROWS = REBUILD_ROWS / MAX_WARPS, OWN_COLUMNS = SLAB / WARP;
    __shared__ double units[REBUILD_ROWS + SLAB], norms[REBUILD_ROWS + SLAB],
        dropped[REBUILD_ROWS + SLAB];
    const Product &product = job.product;
    const Panel &panel = job.panel;
    const Moduli &moduli = job.moduli;
    const int batch = blockIdx.y, first_row = blockIdx.x / panel.slabs[1] * REBUILD_ROWS;
    const int first_column = blockIdx.x % panel.slabs[1] * SLAB, lane = threadIdx.x % WARP;
    const Target corner(
        locate_result(product, {panel.first_batch + batch, panel.first_line[0] + first_row,
                                panel.first_line[1] + first_column + lane}));
    await_earlier_kernels(job.is_followed);
    if (first_column >= panel.lines[1])
        return;

    if (threadIdx.x < REBUILD_ROWS + SLAB) {
        const int factor = threadIdx.x >= REBUILD_ROWS;
        const int line = threadIdx.x + (factor ? first_column - REBUILD_ROWS : first_row);
        const Line &facts = *facts_of(panel, factor, batch, min(line, panel.lines[factor] - 1));
        /* The squares were added up with rounding to nearest. */
        const double lost = sqrt_up(facts.dropped_squares) * 0x1.01p0;
        units[threadIdx.x] = reciprocal_of_power(facts.scale);
        norms[threadIdx.x] = factor ? facts.norm : add_up(facts.norm, lost);
        dropped[threadIdx.x] = lost;
    }
    __syncthreads();

    auto row_of = [](int thread, int bit) { return bit / OWN_COLUMNS * MAX_WARPS + thread / WARP; };
    auto column_of = [](int thread, int bit) { return bit % OWN_COLUMNS * WARP + thread % WARP; };
    const int64_t gap = sums_at(panel, 1, 0) - sums_at(panel, 0, 0);
    uint32_t open = 0;
#pragma unroll 1
    for (int turn = 0; turn < OWN_ROWS; turn++) {
        const int row = row_of(threadIdx.x, turn * OWN_COLUMNS);
        if (first_row + row >= panel.lines[0])
            break;
        const uint8_t *from =
            sums_at(panel, batch * moduli.count, first_row + row) + first_column + 4 * lane;
        uint32_t words[MAX_MODULI];
#pragma unroll
        for (int m = 0; m < MAX_MODULI; m++)
            words[m] = m < moduli.count ? *(const uint32_t *)(from + m * gap) : 0;
        Rebuilt sums[OWN_COLUMNS];
#pragma unroll
        for (int m = 0; m < MAX_MODULI && m < moduli.count; m++)
#pragma unroll
            for (int i = 0; i < OWN_COLUMNS; i++)
                sums[i].add(words[m] >> 8 * i & 0xff, moduli.list[m]);
        const Target left = corner.moved(product.lines[0], row);
        with_narrow_output(product, [&](const Format &output) {
#pragma unroll
            for (int i = 0; i < OWN_COLUMNS; i++) {
                const int column = column_of(threadIdx.x, i), other = REBUILD_ROWS + column;
                if (first_column + column >= panel.lines[1])
                    break;
                double error =
                    fma_up(dropped[row], norms[other], multiply_up(norms[row], dropped[other]));
                sums[i].reduce(moduli);
                if (!is_finite(error) ||
                    !write_result(product, left.moved(product.lines[1], i * WARP),
                                  sums[i].bounds({error, error}, units[row] * units[other]),
                                  output))
                    open |= 1U << (turn * OWN_COLUMNS + i);
            }
        });
    }
#pragma unroll 1
    for (uint32_t bits = open; bits; bits &= bits - 1) {
        const int bit = __ffs(bits) - 1;
        if (write_with_strays(job, batch, first_row + row_of(threadIdx.x, bit),
                              first_column + column_of(threadIdx.x, bit)))
            open &= ~(1U << bit);
    }
    settle_all(job, open, [&](int thread, int bit) {
        return Place{panel.first_batch + batch,
                     panel.first_line[0] + first_row + row_of(thread, bit),
                     panel.first_line[1] + first_column + column_of(thread, bit)};
    });
}
