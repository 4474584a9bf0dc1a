/* How a thread gives the float elements of a slice to its Sieves.
 *
 * A Sifter turns them into terms. It provides:
 *
 *   BATCH, filler   how many it takes at once, and the bits of an element that adds nothing
 *   suits           whether it takes this slice at all
 *   takes           whether it takes this element. The others are left to exact_add
 *   add             returns whether it took them all
 *   finish          empties its Sieves */
#pragma once

#include "backends/cuda/reduction/sieve.cuh"

#ifdef MOMENT_NUMBERS
/* Squares near either end of float64's range would not be two float64s. So where the first element
 * is there, all are scaled by a power of two. */
struct Sifter {
    static constexpr int BATCH = FOLD_PAIR && MOMENT_NUMBERS == 2 ? 2 : 4;
    const Rule &rule;
    int64_t *state;
    int flags, shift = 0, nans = 0;
    Sieve last, tails, first; /* the state's last number takes the first two */

    static __device__ uint64_t filler(const Format &format) { return 0; }
    static __device__ bool suits(double hint) { return true; }

    __device__ Sifter(const Rule &rule, int64_t *state, double hint, double element)
        : rule(rule), state(state), flags(rule.flags) {
        if (FOLD_PAIR && element != 0 && abs(exponent_of(element)) > 300)
            shift = max(-1000, min(-exponent_of(element), 1000));
        last.start(LEAST_SIEVE_TOP);
        tails = first = last;
    }

    __device__ bool has_squares() const { return MOMENT_NUMBERS == 2 || flags & SQUARE; }
    __device__ Target first_target() { return {state + EXACT_DIGITS, rule.exact_exponent + shift}; }
    __device__ Target last_target() {
        return {state + rule.second_number, square_exponent(&rule) + shift * (1 + has_squares())};
    }

    __device__ bool is_ordinary(double element) const {
        int exponent = exponent_of(element);
        return FOLD_PAIR ? ((unsigned)(exponent + shift + 450) <= 850 && exponent < 1024) ||
                               !magnitude_bits(element)
                         : exponent < 1024;
    }

    __device__ bool takes(double element) const { return is_ordinary(element) || is_nan(element); }

    __device__ bool add(double (&x)[BATCH]) {
        bool are_ordinary = true, takes_all = true;
        for (double element : x)
            are_ordinary &= is_ordinary(element);
        if (__builtin_expect(!are_ordinary, 0))
            for (double &element : x) {
                takes_all &= takes(element);
                nans += is_nan(element);
                element = is_ordinary(element) ? element : 0;
            }
        if (FOLD_PAIR && shift)
            for (double &element : x)
                element *= power_of_two(shift);
        double terms[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; k++)
            terms[k] = x[k];
        if (has_squares() || flags & ABSOLUTE)
            for (double &term : terms)
                term = has_squares() ? term * term : fabs(term);
        last.add(terms, [&] { return last_target(); });
        if (FOLD_PAIR && has_squares()) {
#pragma unroll
            for (int k = 0; k < BATCH; k++)
                terms[k] = fma(x[k], x[k], -(x[k] * x[k]));
            tails.add(terms, [&] { return last_target(); });
        }
        if (MOMENT_NUMBERS == 2 && !(flags & SQUARE))
            first.add(x, [&] { return first_target(); });
        return takes_all;
    }

    __device__ void finish() {
        if (MOMENT_NUMBERS == 2)
            first.empty_into(first_target());
        last.empty_into(last_target());
        if (FOLD_PAIR)
            tails.empty_into(last_target());
        word_add(&state[EXACT_NANS], nans);
    }
};
#else
struct Sifter {
    static constexpr int BATCH = FOLD_PAIR ? 1 : 4;
    int64_t *state;
    Bins bins;
    Sieve sieves[BINNED_TERMS];

    static __device__ uint64_t filler(const Format &format) { return format.sign | format.largest; }
    static __device__ bool suits(double hint) { return fabs(hint) < LARGE / 2; }

    __device__ Sifter(const Rule &rule, int64_t *state, double hint, double element)
        : state(state), bins(bins_beside(hint)) {
        int top = exponent_of(binned_terms(hint, bins).of[0]) + 2;
#pragma unroll
        for (int term = 0; term < BINNED_TERMS; term++)
            sieves[term].start((term < BINNED_PARTS ? top : 1) - 50 * (term % BINNED_PARTS));
    }

    __device__ Target target(int term) { return {state + binned_word(term), binned_lowest(term)}; }
    __device__ bool takes(double element) const { return true; }

    __device__ bool add(double (&x)[BATCH]) {
        double terms[BINNED_TERMS][BATCH];
        int reaches[2] = {};
#pragma unroll
        for (int k = 0; k < BATCH; k++) {
            BinnedTerms own = binned_terms(x[k], bins);
#pragma unroll
            for (int term = 0; term < BINNED_TERMS; term++)
                terms[term][k] = own.of[term];
            reaches[0] |= __double2hiint(own.of[0]);
            reaches[1] |= __double2hiint(own.of[BINNED_PARTS]);
        }
#pragma unroll
        for (int term = 0; term < BINNED_TERMS; term++)
            if (reaches[term / BINNED_PARTS])
                sieves[term].add(terms[term], [&] { return target(term); });
        return true;
    }

    __device__ void finish() {
#pragma unroll
        for (int term = 0; term < BINNED_TERMS; term++)
            sieves[term].empty_into(target(term));
    }
};
#endif

INLINE bool sifting_suits(const Rule &rule, double hint) {
    return rule.input.category == CATEGORY_FLOAT &&
           (FOLD_PAIR ? rule.input.bytes == 8 : rule.input.bytes >= 2) && Sifter::suits(hint);
}

/* Adds `count` elements of BYTES each, which is no more than a Sieve holds, `jump` bytes apart. */
template <int BYTES>
INLINE void sift_elements(const Rule &rule, int64_t *state, double hint, const char *data,
                          int64_t jump, int count) {
    typedef std::conditional_t<BYTES == 8, uint64_t, uint32_t> Word;
    constexpr int loads = Sifter::BATCH * (FOLD_PAIR && Sifter::BATCH == 4 ? 2 : SIFTED_BATCHES);
    bool is_float16 = rule.input.dtype == DTYPE_FLOAT16;
    auto real_from = [=](Word bits) -> double {
        if (BYTES == 2)
            return is_float16 ? single_element(bits, DTYPE_FLOAT16)
                              : single_element(bits, DTYPE_BFLOAT16);
        return real_element(bits, BYTES == 8 ? DTYPE_FLOAT64 : DTYPE_FLOAT32, nullptr);
    };
    Word filler = (Word)Sifter::filler(rule.input);
    Sifter sifter(rule, state, hint, real_from((Word)load_bits(data, BYTES)));
    bool took_all = true;
#pragma unroll 1
    for (int left = count; left > 0; left -= loads) {
        Word now[loads];
#pragma unroll
        for (int k = 0; k < loads; k++, data = advanced(data, jump))
            now[k] = k < left ? (Word)load_bits(data, BYTES) : filler;
#pragma unroll 1
        for (int done = 0; done < min(left, loads); done += Sifter::BATCH) {
            double batch[Sifter::BATCH];
#pragma unroll
            for (int k = 0; k < Sifter::BATCH; k++)
                batch[k] = real_from(now[k]);
            took_all &= sifter.add(batch);
#pragma unroll
            for (int k = Sifter::BATCH; k < loads; k++)
                now[k - Sifter::BATCH] = now[k];
        }
    }
    sifter.finish();
    data -= divide_up(count, loads) * loads * jump;
#pragma unroll 1
    for (; !took_all && count > 0; count--, data += jump)
        if (Word bits = (Word)load_bits(data, BYTES); !sifter.takes(real_from(bits)))
            exact_add(state, number_from_bits(bits, &rule.input), hint, &rule);
}
