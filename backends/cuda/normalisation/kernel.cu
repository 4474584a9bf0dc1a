/* Compiled once for each normalisation, as NORM_OP: the passes of ops/normalisation/steps.h. */
#define FOLD_LANE_BYTES 8
#define FOLD_PAIR 0
#include "ops/math/single.h"

#include "ops/normalisation/steps.h"

#include "backends/cuda/grid.cuh"
#include "backends/cuda/normalisation/merging.cuh"
#include "backends/cuda/normalisation/settling.cuh"

constexpr NormId OP = NORM_OP;

template <class Function>
INLINE Quad each_of(const Quad &x, Function function) {
    return {{function(x.of[0]), function(x.of[1]), function(x.of[2]), function(x.of[3])}};
}

template <class Share>
INLINE Single find_maximum(const Share &share) {
    Single highest = padding_of(OP);
    share.over_rounds(false, [&](int first, int end) {
        share.template over_slots<1>(first, end, [&](int, char *slot) {
            for (Single x : share.input_in(slot).of)
                highest = single_max(highest, x);
        });
    });
    return merge_maxima(share.job.teams, highest);
}

/* softmax leaves the terms in their slots, in place of the input. */
template <class Share>
INLINE Quad make_terms(const Share &share, char *slot, Single origin) {
    Quad terms = share.input_in(slot);
    if (is_softmax(OP))
        terms = each_of(terms, [&](Single x) { return exponential_of(x - origin); });
    if (OP == NORM_softmax)
        *(Quad *)slot = terms;
    return terms;
}

template <class Share>
INLINE Sums add_up_share(const Share &share, Single origin) {
    Sums sums = sums_zero();
    share.over_rounds(is_softmax(OP) && share.fits(), [&](int first, int end) {
        share.template over_slots<1>(first, end, [&](int quad, char *slot) {
            Quad terms = make_terms(share, slot, origin);
#pragma unroll
            for (int i = 0; i < QUAD; i++)
                sums = sums_take(OP, sums, terms.of[i], i < share.length_of(quad) ? origin : 0);
        });
    });
    return sums;
}

/* `normalised` of softmax, without the subroutine that `/` calls for zeros and tiny terms. Those
 * go through float64, where a second rounding cannot change a quotient of float32s. */
INLINE Quad shares_of(const Quad &terms, Single sum) {
    bool has_tiny = false;
    for (Single term : terms.of)
        has_tiny |= single_bits(term) - 1 < single_bits(0x1p-64f);
    if (has_tiny)
        return each_of(terms, [&](Single term) { return (Single)real_divide(term, sum); });
    return each_of(terms, [&](Single term) { return single_divide(term, sum); });
}

template <class Share>
INLINE Quad results_of(const Share &share, int quad, const char *slot, Single origin,
                       Factors factors) {
    if (OP == NORM_softmax)
        return shares_of(*(const Quad *)slot, factors.level);
    Quad y = each_of(share.input_in(slot), [&](Single x) {
        return normalised(OP, is_softmax(OP) ? x - origin : x, factors.level, factors.r);
    });
    char *const *operands = share.job.call.plan.data;
    bool has_weight = !is_softmax(OP) && operands[NORM_WEIGHT];
    bool has_bias = OP == NORM_layer_norm && operands[NORM_BIAS];
    Quad weight, bias;
    if (has_weight)
        weight = share.read(NORM_WEIGHT, quad);
    if (has_bias)
        bias = share.read(NORM_BIAS, quad);
#pragma unroll
    for (int i = 0; i < QUAD; i++) {
        if (has_weight)
            y.of[i] *= weight.of[i];
        if (has_bias)
            y.of[i] += bias.of[i];
    }
    return y;
}

/* `are_filled` says that the slots hold what add_up_share left there. */
template <class Share>
INLINE void write_slice(const Share &share, Single origin, Factors factors, bool are_filled) {
    share.over_rounds(are_filled, [&](int first, int end) {
        if (OP == NORM_softmax && !are_filled)
            share.template over_slots<1>(first, end,
                                         [&](int, char *slot) { make_terms(share, slot, origin); });
        share.template over_slots<1>(first, end, [&](int quad, char *slot) {
            share.write(quad, results_of(share, quad, slot, origin, factors));
        });
    });
}

/* Calls use(share) with this thread's Share, in the form that suits the job. */
template <class Use>
INLINE void with_share(const NormJob &job, Seat seat, Use use) {
    Dtype dtype = job.call.dtypes[NORM_INPUT];
    if (!job.is_packed)
        use(Share<OP, false, DTYPE_FLOAT32>(job, seat));
    else if (dtype == DTYPE_FLOAT32)
        use(Share<OP, true, DTYPE_FLOAT32>(job, seat));
    else if (dtype == DTYPE_BFLOAT16)
        use(Share<OP, true, DTYPE_BFLOAT16>(job, seat));
    else
        use(Share<OP, true, DTYPE_FLOAT16>(job, seat));
}

CROWDED_KERNEL(NORM_BLOCKS) normalise(const __grid_constant__ NormJob job) {
    const Plan &plan = job.call.plan;
    Seat seat = take_seat(job.teams);
    await_earlier_kernels(false);
    Single origin = 0;
    Sums sums;
    with_share(job, seat, [&](const auto &share) {
        if (has_level(OP))
            origin = is_softmax(OP) ? find_maximum(share) : share.first_element();
        sums = add_up_share(share, origin);
    });
    sums = merge_sums<OP>(job.teams, sums);

    double count = (double)plan.slice_length;
    double depth = (double)((plan.slice_length >> job.teams.team_bits) + 1 + MERGE_DEPTH);
    Statistic level = has_level(OP) ? level_statistic(OP, sums, count) : Statistic{};
    Statistic r =
        is_softmax(OP) ? Statistic{} : r_statistic(OP, sums, origin, count, depth, job.call.eps);
    Factors factors = {(Single)level.value, (Single)r.value};
    int open = (level.is_open ? LEVEL_IS_OPEN : 0) | (r.is_open ? R_IS_OPEN : 0);
    open = seat.group < plan.slice_count ? open : 0;
    bool settles = __syncthreads_or(open);
    if (settles)
        factors = settle<OP>(job, open, origin, factors);
    factors.level = (Single)level_to_apply(OP, factors.level);

    with_share(job, take_seat(job.teams), [&](const auto &share) {
        write_slice(share, origin, factors, share.fits() && !settles);
    });
}
