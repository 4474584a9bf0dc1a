/* The fast way along the exact path: a thread adds its terms exactly in a few float64s, and gives
 * only those to the state that it shares. It is the method of the CPU's Sieve
 * (backends/cpu/reduction/sieve/sieve.h), but the levels move up whenever a term is too large. */
#pragma once

enum {
    SIEVE_COUNT_BITS = 10, /* a Sieve takes that many terms before it must be emptied */
    LEVEL_BITS = 52 - SIEVE_COUNT_BITS,
    SIEVE_HEADROOM = 10, /* the binades above a term for which its levels make room */
    LEAST_SIEVE_TOP = -940
};

/* A number of a state in shared memory. */
struct Target {
    int64_t *digits;
    int lowest;
};

OUT_OF_LINE void add_to_target(Target target, double x) {
    digits_add_real(target.digits, target.lowest, x);
}

/* For terms below 2^950. C's + and - round to nearest here. */
struct Sieve {
    int top; /* its terms are below 2^top */
    double levels[3];

    __device__ double anchor(int level) const {
        return __hiloint2double(
            (top + 1024 + SIEVE_COUNT_BITS - level * LEVEL_BITS) << 20 | 1 << 19, 0);
    }

    __device__ void start(int new_top) {
        top = new_top;
#pragma unroll
        for (int level = 0; level < 3; level++)
            levels[level] = anchor(level);
    }

    __device__ void empty_into(Target target) {
#pragma unroll 1
        for (int level = 0; level < 3; level++) {
            double sum = levels[0] - anchor(level);
            if (sum != 0)
                add_to_target(target, sum);
            levels[0] = levels[1];
            levels[1] = levels[2];
        }
    }

    __device__ double sift(int level, double x) {
        double sum = levels[level] + x, rest = x + (levels[level] - sum);
        levels[level] = sum;
        return rest;
    }

    __device__ void add(double x, Target target) {
        int exponent = (__double2hiint(x) >> 20 & 0x7ff) - 1023;
        if (__builtin_expect(exponent >= top, 0)) {
            empty_into(target);
            start(exponent + SIEVE_HEADROOM);
        }
        x = sift(1, sift(0, x));
        if (x != 0 && (x = sift(2, x)) != 0)
            add_to_target(target, x);
    }
};

/* A Sifter takes the elements of one slice for one thread. It provides:
 *
 *   suits   whether it takes this slice at all
 *   takes   whether it takes this element. The others are left to exact_add
 *   add
 *   finish  empties its Sieves */
#ifdef MOMENT_NUMBERS
#define HAS_SIFTER

/* Squares near either end of float64's range would not be two float64s. So where the first element
 * is there, all are scaled by a power of two. */
struct Sifter {
    const Rule &rule;
    int64_t *state;
    int shift = 0, nans = 0;
    Sieve last, tails, first; /* the state's last number takes the first two */

    static __device__ bool suits(const Rule &rule, double hint) {
        return rule.input.category == CATEGORY_FLOAT || rule.input.bytes <= (FOLD_PAIR ? 4 : 2);
    }

    __device__ Sifter(const Rule &rule, int64_t *state, double hint, double element)
        : rule(rule), state(state) {
        int exponent = (__double2hiint(element) >> 20 & 0x7ff) - 1023;
        if (FOLD_PAIR && element != 0 && abs(exponent) > 300)
            shift = max(-1000, min(-exponent, 1000));
        last.start(LEAST_SIEVE_TOP);
        tails = first = last;
    }

    __device__ bool has_squares() const { return MOMENT_NUMBERS == 2 || rule.flags & SQUARE; }
    __device__ Target first_target() { return {state + EXACT_DIGITS, rule.exact_exponent + shift}; }
    __device__ Target last_target() {
        return {state + rule.second_number, square_exponent(&rule) + shift * (1 + has_squares())};
    }

    __device__ double scaled(double x) const { return FOLD_PAIR ? x * power_of_two(shift) : x; }

    __device__ bool takes(double element) const {
        unsigned above_least = (__double2hiint(scaled(element)) >> 20 & 0x7ff) - (1023 - 450);
        return above_least <= 900 || !(fabs(element) > 0);
    }

    __device__ void add(double element) {
        double x = scaled(element);
        if (is_nan(x)) {
            nans++;
            return;
        }
        if (MOMENT_NUMBERS == 2 && !(rule.flags & SQUARE))
            first.add(x, first_target());
        last.add(has_squares() ? x * x : rule.flags & ABSOLUTE ? fabs(x) : x, last_target());
        if (FOLD_PAIR && has_squares())
            tails.add(fma(x, x, -(x * x)), last_target());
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
#elif defined(HAS_BINNED_TERMS)
#define HAS_SIFTER

struct Sifter {
    int64_t *state;
    Bins bins;
    Sieve sieves[BINNED_TERMS];

    static __device__ bool suits(const Rule &rule, double hint) {
        return !(rule.variant & WIDE_INTEGERS) && fabs(hint) < LARGE / 2;
    }

    __device__ Sifter(const Rule &rule, int64_t *state, double hint, double first)
        : state(state), bins(bins_beside(hint)) {
        BinnedTerms largest = binned_terms(hint, bins);
        int top = (__double2hiint(largest.of[0]) >> 20) - 1021;
#pragma unroll
        for (int term = 0; term < BINNED_TERMS; term++)
            sieves[term].start((term < BINNED_PARTS ? top : 1) - 50 * (term % BINNED_PARTS));
    }

    __device__ Target target(int term) { return {state + binned_word(term), binned_lowest(term)}; }

    __device__ bool takes(double element) const { return true; }

    __device__ void add(double element) {
        BinnedTerms terms = binned_terms(element, bins);
#pragma unroll
        for (int first = 0; first < BINNED_TERMS; first += BINNED_PARTS)
            if (__double2hiint(terms.of[first]))
#pragma unroll
                for (int term = first; term < first + BINNED_PARTS; term++)
                    sieves[term].add(terms.of[term], target(term));
    }

    __device__ void finish() {
#pragma unroll
        for (int term = 0; term < BINNED_TERMS; term++)
            sieves[term].empty_into(target(term));
    }
};
#endif
