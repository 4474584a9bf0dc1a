/* Stepping through elements by handfuls (ops/reduction/handfuls/handful.h). */
#pragma once

#ifdef HANDFUL_HEADER
#include "ops/math/single.h"
#include "ops/reduction/handfuls/handful.h"

template <class Variant>
constexpr bool takes_handfuls = Variant::bytes != 0 && VARIANT_TAKES_HANDFULS(Variant::constant);

template <class Variant>
INLINE Morsel morsel_of(Bits bits) {
#if FOLD_PAIR
    return real_element(bits.of[0], variant_dtype(Variant::constant, 0), nullptr);
#else
    return Variant::bytes == 4 ? single_with_bits(bits.of[0])
                               : single_element(bits.of[0], variant_dtype(Variant::constant, 0));
#endif
}

/* Gives each of the Lanes a handful of STEPS elements, or returns false and gives none any.
 * element(which, step) has their bits. */
template <class Variant, int STEPS, int COUNT, class Source>
INLINE bool take_handfuls(Lanes *lanes, int taken, Source element) {
    static_assert(STEPS <= HANDFUL_STEPS, "more would break the folds' bounds");
    constexpr int variant = Variant::constant;
    Handful handfuls[COUNT];
    bool are_sound = true;
#pragma unroll
    for (int which = 0; which < COUNT; which++) {
        handfuls[which] = handful_start();
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            handful_look(&handfuls[which], morsel_of<Variant>(element(which, step)), variant);
        if (!handful_aim(&handfuls[which], &lanes[which], taken, variant))
            return false;
    }
#pragma unroll
    for (int step = 0; step < STEPS; step++)
#pragma unroll
        for (int which = 0; which < COUNT; which++)
            handful_add(&handfuls[which], morsel_of<Variant>(element(which, step)), variant);
#pragma unroll
    for (int which = 0; which < COUNT; which++)
        are_sound &= handful_is_sound(&handfuls[which], &lanes[which], STEPS, variant);
    if (!are_sound)
        return false;
#pragma unroll
    for (int which = 0; which < COUNT; which++)
        lanes_take_handful(&lanes[which], &handfuls[which], STEPS, variant);
    return true;
}

/* For fresh Lanes. Takes batches first, first + stride, ... below `end`, while whole handfuls are
 * left and the fold accepts them. Returns the first that it did not take. */
template <class Variant, class Load>
INLINE int take_row_handfuls(Lanes &lanes, int first, int end, int stride, Load load) {
    constexpr int elements = LOAD_BYTES / Variant::bytes, steps = LOADS_IN_FLIGHT * elements;
    decltype(load(0)) next[LOADS_IN_FLIGHT] = {};
    auto fill = [&](int i) {
        bool is_whole = i + (LOADS_IN_FLIGHT - 1) * stride < end;
#pragma unroll
        for (int k = 0; k < LOADS_IN_FLIGHT; k++)
            if (is_whole)
                next[k] = load(i + k * stride);
        return is_whole;
    };
    int taken = 0;
#pragma unroll 1
    for (bool has_next = fill(first); has_next; first += LOADS_IN_FLIGHT * stride, taken += steps) {
        decltype(load(0)) now[LOADS_IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < LOADS_IN_FLIGHT; k++)
            now[k] = next[k];
        has_next = fill(first + LOADS_IN_FLIGHT * stride);
        if (!take_handfuls<Variant, steps, 1>(&lanes, taken, [&](int, int step) {
                return now[step / elements].element(step % elements);
            }))
            break;
    }
    return first;
}

/* The same for neighbouring columns, whose rows are `jump` bytes apart. Returns how many it took.
 */
template <class Variant, int COUNT>
INLINE int take_column_handfuls(Lanes (&lanes)[COUNT], const char *data, int64_t jump, int rows) {
    typedef Batch<Variant, COUNT> Row;
    constexpr int steps = HANDFUL_COLUMN_BYTES / sizeof(Row);
    int taken = 0;
#pragma unroll 1
    for (; taken + steps <= rows; taken += steps) {
        Row loaded[steps];
#pragma unroll
        for (int step = 0; step < steps; step++, data += jump)
            loaded[step] = Row::load({{data}});
        if (!take_handfuls<Variant, steps, COUNT>(
                lanes, taken, [&](int column, int step) { return loaded[step].element(column); }))
            break;
    }
    return taken;
}
#else
template <class Variant>
constexpr bool takes_handfuls = false;

template <class Variant, class Load>
INLINE int take_row_handfuls(Lanes &lanes, int first, int end, int stride, Load load);
template <class Variant, int COUNT>
INLINE int take_column_handfuls(Lanes (&lanes)[COUNT], const char *data, int64_t jump, int rows);
#endif

#if defined(HANDFUL_HEADER) && !FOLD_PAIR
#define HAS_HALF_HANDFULS
#endif

/* Every thread of the block must call this, after a try in which `undecided` slices of its own were
 * left so, of the block's `slices`. Whether the block is to fold them all again without handfuls:
 * for a few, the exact path is faster. */
INLINE bool needs_second_try(const GpuJob &job, bool by_handfuls, unsigned undecided, int slices) {
#ifdef HAS_HALF_HANDFULS
    return by_handfuls && job.parts == 1 && job.rule.input.bytes == 2 &&
           __syncthreads_count(undecided) * SECOND_TRY_SHARE >= slices;
#else
    return false;
#endif
}
