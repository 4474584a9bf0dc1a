/* Stepping through elements by handfuls (ops/reduction/handfuls/handful.h). */
#pragma once

#ifdef HANDFUL_HEADER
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
 * left and the fold accepts them. Returns the first that it did not take. The stride must be a
 * power of two. */
template <class Variant, class Load>
INLINE int take_row_handfuls(Lanes &lanes, int first, int end, int stride, Load load) {
    constexpr int elements = LOAD_BYTES / Variant::bytes, steps = LOADS_IN_FLIGHT * elements;
    /* The next ones are in flight meanwhile. Those that are quick to fold need more of them. */
    constexpr int ahead = Variant::bytes == 2 && !FOLD_PAIR ? 2 : 1;
    const int jump = LOADS_IN_FLIGHT * stride;
    int whole =
        first < end ? (((end - first - 1) >> (__ffs(stride) - 1)) + 1) / LOADS_IN_FLIGHT : 0;
    decltype(load(0)) next[ahead][LOADS_IN_FLIGHT] = {};
    auto fill = [&](int which, int number) {
        if (number < whole)
#pragma unroll
            for (int k = 0; k < LOADS_IN_FLIGHT; k++)
                next[which][k] = load(first + number * jump + k * stride);
    };
#pragma unroll
    for (int which = 0; which < ahead; which++)
        fill(which, which);
#pragma unroll 1
    for (int taken = 0;;)
#pragma unroll
        for (int which = 0; which < ahead; which++, taken++) {
            if (taken == whole)
                return first + taken * jump;
            decltype(load(0)) now[LOADS_IN_FLIGHT];
            memcpy(now, next[which], sizeof now);
            fill(which, taken + ahead);
            if (!take_handfuls<Variant, steps, 1>(&lanes, taken * steps, [&](int, int step) {
                    return now[step / elements].element(step % elements);
                }))
                return first + taken * jump;
        }
}

/* The same for neighbouring columns, whose rows are `jump` bytes apart. Returns how many it took.
 */
template <class Variant, int COUNT>
INLINE int take_column_handfuls(Lanes (&lanes)[COUNT], const char *data, int64_t jump, int rows) {
    typedef Batch<Variant, COUNT> Row;
    constexpr int steps = HANDFUL_COLUMN_BYTES(sizeof(Handful)) / sizeof(Row);
    int taken = 0;
#pragma unroll 1
    for (; taken + steps <= rows; taken += steps) {
        Row loaded[steps];
#pragma unroll
        for (int step = 0; step < steps; step++, data = advanced(data, jump))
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
