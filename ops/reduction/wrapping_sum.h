/* The Lanes and the Total of a sum modulo 2^64, whatever its terms are. */
#ifndef SAMEBITS_OPS_REDUCTION_WRAPPING_SUM_H
#define SAMEBITS_OPS_REDUCTION_WRAPPING_SUM_H

typedef struct Lanes {
    Key sum;
} Lanes;

INLINE Lanes lanes_start(void) { return (Lanes){key_of(0)}; }

typedef struct Total {
    Wide sum;
} Total;

INLINE Total total_empty(void) { return (Total){wide_of(0)}; }

INLINE Total total_of_lanes(const Lanes *lanes, int part, Taken taken, const Rule *rule) {
    return (Total){key_part(&lanes->sum, part)};
}

INLINE Total total_of_term(Wide bits, const Rule *rule) { return (Total){bits}; }

INLINE Total total_merge(Total a, Total b, const Rule *rule) {
    return (Total){wide_add(a.sum, b.sum)};
}

enum { FOLD_OUTPUTS = 1 };

INLINE Wide total_finish(Total total, int output, const Rule *rule) { return total.sum; }

#endif
