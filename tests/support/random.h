/* A seeded generator (SplitMix64), so that a failure can be repeated. */
#ifndef TESTS_SUPPORT_RANDOM_H
#define TESTS_SUPPORT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct Random {
    uint64_t state;
} Random;

static inline uint64_t random_bits(Random *random) {
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* From 0 to limit - 1, or 0 if that range is empty. */
static inline int64_t random_below(Random *random, int64_t limit) {
    return limit > 0 ? (int64_t)(random_bits(random) % (uint64_t)limit) : 0;
}

static inline bool random_one_in(Random *random, int64_t odds) {
    return random_below(random, odds) == 0;
}

/* The numbers from 0 to count - 1, shuffled. The caller frees them. */
static inline int64_t *random_order(Random *random, int64_t count) {
    int64_t *order = calloc((size_t)count, sizeof *order);
    if (!order)
        abort();
    for (int64_t i = 0; i < count; i++) {
        int64_t other = random_below(random, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

#endif
