/* The fast way along the exact path: a thread adds its terms exactly in a few float64s, and gives
 * only those to the state that it shares. It is the method of the CPU's Sieve
 * (backends/cpu/reduction/sieve/sieve.h), but the levels move up whenever a term is too large. */
#pragma once

enum {
    SIEVE_COUNT_BITS = 9, /* a Sieve takes that many terms before it must be emptied */
    LEVEL_BITS = 52 - SIEVE_COUNT_BITS,
    SIEVE_HEADROOM = 9, /* the binades above a term for which its levels make room */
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

INLINE int exponent_of(double x) { return (__double2hiint(x) >> 20 & 0x7ff) - 1023; }

/* 0 only for a zero. Unlike a comparison, it leaves the float64 units alone. */
INLINE unsigned magnitude_bits(double x) { return __double2hiint(x) << 1 | __double2loint(x); }

/* For terms below 2^950. C's + and - round to nearest here. */
struct Sieve {
    int top; /* its terms are below 2^top */
    double levels[3];

    __device__ double anchor(int level) const {
        int field = top + 1024 + SIEVE_COUNT_BITS - level * LEVEL_BITS;
        return __hiloint2double(field << 20 | 1 << 19, 0);
    }

    __device__ void start(int new_top) {
        top = new_top;
#pragma unroll
        for (int level = 0; level < 3; level++)
            levels[level] = anchor(level);
    }

    __device__ void empty_into(Target target) {
#pragma unroll 1
        for (int level = 0; level < 3; level++, shift_down(levels))
            if (double sum = levels[0] - anchor(level); sum != 0)
                add_to_target(target, sum);
    }

    /* Leaves in each term what the level did not keep, and returns whether that is anything. */
    template <int COUNT>
    __device__ bool sift(int level, double (&terms)[COUNT]) {
        unsigned left = 0;
        for (double &term : terms) {
            double sum = levels[level] + term;
            term += levels[level] - sum;
            levels[level] = sum;
            left |= magnitude_bits(term);
        }
        return left;
    }

    /* Spoils the terms. It seldom needs the Target, so a function gives that. */
    template <int COUNT, class TargetOf>
    __device__ void add(double (&terms)[COUNT], TargetOf target) {
        int highest = 0;
        for (double term : terms)
            highest = max(highest, __double2hiint(term) & INT32_MAX);
        if (__builtin_expect(highest >= (top + 1023) << 20, 0)) {
            empty_into(target());
            start((highest >> 20) - 1023 + SIEVE_HEADROOM);
        }
        sift(0, terms);
        if (sift(1, terms) && sift(2, terms))
#pragma unroll 1
            for (int k = 0; k < COUNT; k++, shift_down(terms))
                if (terms[0] != 0)
                    add_to_target(target(), terms[0]);
    }
};
