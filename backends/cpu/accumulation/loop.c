/* Compiled once for each instruction set: its AccumulationLoop, named ACCUMULATION_SYMBOL. */
#define FOLD_LANE_BYTES 8
#define FOLD_PAIR 0
#include "backends/cpu/lanes.h"

#include "backends/cpu/accumulation/run.h"
#include "backends/cpu/prefetch.h"
#include "backends/cpu/tuning.h"

#include <math.h>

#include "ops/accumulation/body.h"

#if !CPU_VECTORS
INLINE Real load_reals(const void *at, Dtype dtype, const Format *format) {
    return real_element(load_bits(at, format->bytes), dtype, format);
}

INLINE Wide load_integers(const void *at, Dtype dtype) {
    return integer_element(load_bits(at, DTYPE_BYTES(dtype)), dtype);
}
#endif

INLINE Wide load_level(const int64_t *at) {
    Wide level;
    memcpy(&level, at, sizeof level);
    return level;
}

INLINE void store_level(int64_t *at, Wide level) { memcpy(at, &level, sizeof level); }

INLINE uint32_t bit_for_each_lane(Mask mask) {
    int64_t lanes[WIDE_LANES];
    store_level(lanes, wide_select(mask, wide_of(1), wide_of(0)));
    uint32_t bits = 0;
    for (int lane = 0; lane < WIDE_LANES; lane++)
        bits |= (uint32_t)lanes[lane] << lane;
    return bits;
}

/* Adds WIDE_LANES elements, and returns a bit for each that is refused. */
INLINE uint32_t step(const char *x, int64_t *first_at, int64_t *second_at, const Format *format) {
    if (format->category != CATEGORY_FLOAT) {
        Wide value = load_integers(x, format->dtype), first = load_level(first_at);
        Wide carry = levels_carry(first, value, format->dtype);
        store_level(first_at, wide_add(first, value));
        if (any_lane(carry != 0))
            store_level(second_at, wide_add(load_level(second_at), carry));
        return 0;
    }
    Real value = load_reals(x, format->dtype, format), first = real_with_bits(load_level(first_at));
    Real second = real_with_bits(load_level(second_at));
    Mask is_refused = levels_add_real(&first, &second, value);
    store_level(first_at, bits_of(first));
    store_level(second_at, bits_of(second));
    return any_lane(is_refused) ? bit_for_each_lane(is_refused) : 0;
}

/* The same for floats, if the first level takes them all. Otherwise it does nothing. */
INLINE bool try_first_level(const char *x, int64_t *first_at, const Format *format) {
    Real value = load_reals(x, format->dtype, format), first = real_with_bits(load_level(first_at));
    if (any_lane(lost_in_adding(first, value) != real_of(0)))
        return false;
    store_level(first_at, bits_of(first + value));
    return true;
}

/* For the last elements, which do not fill a step. */
static uint32_t short_step(const Accumulation *job, int64_t start, int64_t count) {
    int64_t x[WIDE_LANES] = {0}, first[WIDE_LANES] = {0}, second[WIDE_LANES] = {0};
    size_t level_bytes = (size_t)count * sizeof *first;
    memcpy(x, job->x + start * job->format.bytes, (size_t)(count * job->format.bytes));
    memcpy(first, job->first + start, level_bytes);
    memcpy(second, job->second + start, level_bytes);
    uint32_t refused = step((const char *)x, first, second, &job->format);
    memcpy(job->first + start, first, level_bytes);
    memcpy(job->second + start, second, level_bytes);
    return refused & ((1U << count) - 1);
}

INLINE bool mark_refused(const Accumulation *job, int64_t start, uint32_t bits) {
    if (bits)
        job->refused[start / REFUSED_WORD_BITS] |= bits << start % REFUSED_WORD_BITS;
    return bits;
}

INLINE bool add_all(const Accumulation *job, int64_t start, int64_t end, Format format) {
    const char *x = job->x;
    int64_t *first = job->first, *second = job->second, i = start;
    bool has_refused = false;
    /* A sum of float64s nearly always rounds. */
    bool may_fit_first = format.category == CATEGORY_FLOAT && format.dtype != DTYPE_FLOAT64;
    while (i + WIDE_LANES <= end) {
        prefetch(x + i * format.bytes, PREFETCH_BYTES);
        prefetch((const char *)(first + i), PREFETCH_BYTES);
        if (may_fit_first && try_first_level(x + i * format.bytes, first + i, &format)) {
            i += WIDE_LANES;
            continue;
        }
        for (int64_t stop = smaller(i + BOTH_LEVELS_RUN, end); i + WIDE_LANES <= stop;
             i += WIDE_LANES) {
            prefetch(x + i * format.bytes, PREFETCH_BYTES);
            prefetch((const char *)(first + i), PREFETCH_BYTES);
            prefetch((const char *)(second + i), PREFETCH_BYTES);
            uint32_t refused = step(x + i * format.bytes, first + i, second + i, &format);
            has_refused |= mark_refused(job, i, refused);
        }
    }
    return (i < end && mark_refused(job, i, short_step(job, i, end - i))) || has_refused;
}

bool ACCUMULATION_SYMBOL(const Accumulation *job, int64_t start, int64_t end) {
    switch (job->format.dtype) {
    case DTYPE_FLOAT16:
        return add_all(job, start, end, format_of(DTYPE_FLOAT16));
    case DTYPE_BFLOAT16:
        return add_all(job, start, end, format_of(DTYPE_BFLOAT16));
    case DTYPE_FLOAT32:
        return add_all(job, start, end, format_of(DTYPE_FLOAT32));
    case DTYPE_FLOAT64:
        return add_all(job, start, end, format_of(DTYPE_FLOAT64));
    default:
        return add_all(job, start, end, job->format);
    }
}
