/* From bounds on a sum of products to its result. Every kernel of a product includes this first.
 *
 * A result whose bounds round differently is open. The block that finds it settles it with the
 * fold of vecdot, in pairs of float64, and if that leaves it open too, on the exact path. */
#pragma once

#define FOLD_HEADER "ops/binary_reduction/folds/real_dot.h"
#define FOLD_INPUTS 2
#define FOLD_LANE_BYTES 8
#define FOLD_PAIR 1
#include "ops/math/lane.h"

#include "ops/reduction/fold.h"

#include "backends/cuda/grid.cuh"
#include "backends/cuda/product/job.h"
#include "backends/cuda/product/reading.cuh"
#include "ops/math/round.h"

static_assert(sizeof(ProductJob) <= 4096, "older GPUs take no larger argument");
static_assert(sizeof(Enclosure) == PART_RESULT_BYTES);

enum { WARP = 1 << WARP_BITS, MAX_WARPS = BLOCK_THREADS / WARP };

/* Which result. */
struct Place {
    int64_t batch, row, column;
};

/* The first result of this block, in a kernel whose blocks take that many rows and columns. Blocks
 * that run together share the lines of the larger factor.
 *
 * Each call finds it anew, so that it takes no registers during a kernel's main loop. */
INLINE Place block_place(const ProductJob &job, int rows, int columns) {
    uint32_t in_grid;
    asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(in_grid));
    int64_t block = job.first_block + in_grid, in_batch = job.blocks[0] * job.blocks[1];
    int64_t batch = block / in_batch, fewer = smaller(job.blocks[0], job.blocks[1]);
    block -= batch * in_batch;
    int64_t slow = block / fewer, fast = block - slow * fewer;
    return fewer == job.blocks[0] ? Place{batch, fast * rows, slow * columns}
                                  : Place{batch, slow * rows, fast * columns};
}

INLINE Offsets locate_result(const Product &product, Place place) {
    return product_locate(&product, place.batch, place.row, place.column);
}

/* For factors and results narrower than float64. If the terms make the sum infinite or NaN, so are
 * both fields. */
struct Bounds {
    double upper, negated_lower;
};

/* Where the bias and the output of one result are. */
struct Target {
    int64_t bias, out;

    __device__ explicit Target(const Offsets &at)
        : bias(at.of[PRODUCT_BIAS]), out(at.of[PRODUCT_OUT]) {}

    __device__ Target moved(const Axis &lines, int64_t by) const {
        Target target = *this;
        target.bias += by * lines.stride.of[PRODUCT_BIAS];
        target.out += by * lines.stride.of[PRODUCT_OUT];
        return target;
    }
};

INLINE double bias_of(const Product &product, Target target) {
    return read_element(product.data[PRODUCT_BIAS] + target.bias, product.bias);
}

/* Each `write_result` returns false, and writes nothing, if the result is open. */
INLINE bool write_result(const Product &product, Target target, Enclosure result,
                         const Format &output) {
    int64_t bits = round_enclosure(result, &output);
    if (bits != UNDECIDED)
        store_bits(product.data[PRODUCT_OUT] + target.out, output.bytes, (uint64_t)bits);
    return bits != UNDECIDED;
}

INLINE bool write_result(const Product &product, Target target, Bounds sum, const Format &output) {
    if (product.bias.bytes) {
        double bias = bias_of(product, target);
        sum = {add_up(sum.upper, bias), subtract_up(sum.negated_lower, bias)};
    }
    Enclosure result = {is_nan(sum.upper) ? sum.upper : 0, sum.upper, sum.negated_lower};
    return write_result(product, target, result, output);
}

/* The head of `sum` is infinite or NaN only if the terms make it so. */
INLINE Total total_of(Enclosure sum) { return {sum, is_finite(sum.head) ? 0 : sum.head, 0}; }

INLINE bool write_result(const Product &product, Target target, Total sum) {
    const Rule *rule = &product.rule;
    if (product.bias.bytes)
        sum = total_merge(sum, total_of(enclosure_of(bias_of(product, target))), rule);
    return write_result(product, target, total_finish(sum, rule), rule->output);
}

/* Calls `use` with the result's format as a constant, for a type narrower than float64. */
template <class Use>
INLINE void with_narrow_output(const Product &product, Use use) {
    if (product.rule.output.dtype == DTYPE_FLOAT32)
        use(format_of(DTYPE_FLOAT32));
    else if (product.rule.output.dtype == DTYPE_BFLOAT16)
        use(format_of(DTYPE_BFLOAT16));
    else
        use(format_of(DTYPE_FLOAT16));
}

/* ---- Parts of the inner axis ---- */

/* The length of this block's part. */
INLINE int own_length(const ProductJob &job) {
    return (int)smaller(job.part_length, job.product.inner.extent - blockIdx.y * job.part_length);
}

INLINE Enclosure *part_result(const ProductJob &job, int64_t part, Place place) {
    const Product &product = job.product;
    int64_t matrix = part * product.batch_count + place.batch;
    return (Enclosure *)job.part_results +
           (matrix * product.lines[0].extent + place.row) * product.lines[1].extent + place.column;
}

INLINE Enclosure enclosure_of(Bounds sum) {
    return {sum.upper, 0, add_up(sum.upper, sum.negated_lower)};
}

/* ---- Open results ---- */

/* The sum of the products at positions first, first + stride, and so on. */
template <int IN_FLIGHT>
INLINE Total sum_in_pairs(const ProductJob &job, const Offsets &at, int first, int stride) {
    const Product &product = job.product;
    const Rule *rule = &product.rule;
    Reader readers[2] = {reader_of(job, 0), reader_of(job, 1)};
    const char *next[2];
#pragma unroll
    for (int factor = 0; factor < 2; factor++) {
        next[factor] = product.data[factor] + at.of[factor] + first * readers[factor].step;
        readers[factor].step *= stride;
    }
    Step step = {rule, readers[0].bytes < 8 && readers[1].bytes < 8 ? BOTH(DTYPE_FLOAT32)
                                                                    : BOTH(DTYPE_FLOAT64)};
    Lanes lanes = lanes_start();
#pragma unroll 1
    for (int64_t left = divide_up(product.inner.extent - first, stride); left > 0;
         left -= IN_FLIGHT) {
        WideRun<IN_FLIGHT> runs[2];
        double values[2][IN_FLIGHT];
#pragma unroll
        for (int factor = 0; factor < 2; factor++) {
            runs[factor] = fetch_wide<IN_FLIGHT>(next[factor], clamped(left), readers[factor]);
            next[factor] += IN_FLIGHT * readers[factor].step;
        }
        unpack(runs[0], readers[0], values[0]);
        unpack(runs[1], readers[1], values[1]);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            lanes_step(&lanes, values[0][i], values[1][i], step);
    }
    return total_of_lanes(&lanes, 0, Taken{}, rule);
}

/* Settles one result. The team is a warp or the whole block, and all of it must call this. */
INLINE void settle(const ProductJob &job, Place place, int team) {
    __shared__ Total totals[MAX_WARPS];
    __shared__ int64_t all_words[MAX_WARPS][MAX_PRODUCT_WORDS];
    const Product &product = job.product;
    const Rule *rule = &product.rule;
    int member = threadIdx.x & (team - 1), warp = threadIdx.x / WARP;
    auto anyone = [&](bool says) {
        __syncwarp();
        return team == WARP ? __any_sync(~0U, says) : __syncthreads_or(says);
    };
    auto meet = [&] { anyone(false); };
    Offsets at = locate_result(product, place);

    Total total = sum_in_pairs<4>(job, at, member, team);
#pragma unroll 1
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        TotalWords other = {total};
        for (int64_t &word : other.words)
            word = __shfl_xor_sync(~0U, word, distance);
        total = total_merge(total, other.total, rule);
    }
    if (team > WARP) {
        if (member % WARP == 0)
            totals[warp] = total;
        meet();
#pragma unroll 1
        for (int other = 1; member == 0 && other < team / WARP; other++)
            total = total_merge(total, totals[other], rule);
    }
    if (anyone(member == 0 && write_result(product, Target(at), total)))
        return;

    int64_t *words = all_words[team == WARP ? warp : 0];
    for (int word = member; word < MAX_PRODUCT_WORDS; word += team)
        words[word] = 0;
#pragma unroll 1
    for (int64_t begin = 0; begin < product.inner.extent; begin += EXACT_MAX_ADDS) {
        meet();
        int64_t end = smaller(begin + EXACT_MAX_ADDS, product.inner.extent);
#pragma unroll 1
        for (int64_t position = begin + member; position < end; position += team)
            product_exact_add(words, &product, &at, position);
        meet();
        if (member == 0)
            exact_carry(words, rule);
    }
    meet();
    if (member == 0)
        store_bits(product.data[PRODUCT_OUT] + at.of[PRODUCT_OUT], rule->output.bytes,
                   product_exact_finish(words, &product, &at));
    meet();
}

/* Every thread of the block must call this, with a bit set in `open` for each of its open results.
 * place_of(thread, bit) says which result that is.
 *
 * The whole block takes each of a few long sums, which would otherwise keep it waiting. */
template <class PlaceOf>
INLINE void settle_all(const ProductJob &job, uint32_t open, PlaceOf place_of) {
    __shared__ uint32_t open_of[BLOCK_THREADS], threads_of[MAX_WARPS];
    int busy = __syncthreads_count(open != 0), warp = threadIdx.x / WARP, warps = blockDim.x / WARP;
    if (busy == 0)
        return;
    open_of[threadIdx.x] = open;
    uint32_t own_threads = __ballot_sync(~0U, open != 0);
    if (threadIdx.x % WARP == 0)
        threads_of[warp] = own_threads;
    __syncthreads();
    bool together = job.product.inner.extent >= SETTLE_TOGETHER_LENGTH && busy <= 2 * WARP;
#pragma unroll 1
    for (int owner = together ? 0 : warp; owner < (together ? warps : warp + 1); owner++)
#pragma unroll 1
        for (uint32_t threads = threads_of[owner]; threads; threads &= threads - 1) {
            int thread = owner * WARP + __ffs(threads) - 1;
#pragma unroll 1
            for (uint32_t bits = open_of[thread]; bits; bits &= bits - 1)
                settle(job, place_of(thread, __ffs(bits) - 1), together ? blockDim.x : WARP);
        }
}
