/* Reading elements from each of the fold's inputs, and stepping through them. */
#pragma once

#include "backends/cuda/packets.cuh"
#include "backends/cuda/reduction/variants.cuh"

/* A place in each input. */
struct Cursor {
    const char *of[FOLD_INPUTS];

    /* `strides` has an operand's at its place in the plan. */
    template <class Times>
    __device__ Cursor moved(const int64_t *strides, Times times) const {
        Cursor at = *this;
#pragma unroll
        for (int input = 0; input < FOLD_INPUTS; input++)
            at.of[input] += times * strides[INPUT + input];
        return at;
    }
};

INLINE Cursor plan_cursor(const Plan &plan) { return {{EACH_INPUT(plan.data + INPUT)}}; }

template <class Variant>
INLINE int input_bytes(const Rule &rule, int input) {
    return Variant::bytes ? (input ? Variant::last_bytes : Variant::bytes)
                          : input_format(&rule, input)->bytes;
}

/* For inputs whose elements are adjacent. */
template <class Variant>
INLINE Cursor skip_elements(Cursor at, unsigned count, const Rule &rule) {
#pragma unroll
    for (int input = 0; input < FOLD_INPUTS; input++)
        at.of[input] += count * input_bytes<Variant>(rule, input);
    return at;
}

/* One element of each input, zero-extended. */
struct Bits {
    uint64_t of[FOLD_INPUTS];
};

template <class Variant>
INLINE Bits load_element(Cursor at, const Rule &rule) {
    Bits bits;
#pragma unroll
    for (int input = 0; input < FOLD_INPUTS; input++)
        bits.of[input] = load_bits(at.of[input], input_bytes<Variant>(rule, input));
    return bits;
}

/* How the second input's elements of a Batch lie. */
enum Second { ADJACENT, REPEATED, APART };

/* COUNT adjacent elements of the first input, and those of the second that go with them. */
template <class Variant, int COUNT, Second SECOND = ADJACENT>
struct Batch {
    static constexpr int count = COUNT;
    Packet<Variant::bytes * COUNT> first;
#if FOLD_INPUTS == 2
    /* Unless they are adjacent, each has a word or two of its own, which its load can fill. */
    static constexpr int slot =
        SECOND == ADJACENT ? Variant::last_bytes : (Variant::last_bytes + 3) / 4 * 4;
    Packet<slot *(SECOND == REPEATED ? 1 : COUNT)> second;
#endif

    /* `gap` is the bytes between elements that lie APART. */
    static __device__ Batch load(Cursor at, int64_t gap = 0) {
        Batch batch = {load_packet<Variant::bytes * COUNT>(at.of[0])};
#if FOLD_INPUTS == 2
        if constexpr (SECOND == ADJACENT)
            batch.second = load_packet<sizeof batch.second>(at.of[1]);
        else
#pragma unroll
            for (int i = 0; i < (SECOND == REPEATED ? 1 : COUNT); i++)
                batch.second.template set<slot>(i,
                                                load_bits(at.of[1] + i * gap, Variant::last_bytes));
#endif
        return batch;
    }

    __device__ Bits element(int i) const {
        Bits bits = {{first.template bits<Variant::bytes>(i)}};
#if FOLD_INPUTS == 2
        bits.of[1] = second.template bits<slot>(SECOND == REPEATED ? 0 : i);
#endif
        return bits;
    }
};

/* One element, in the form of a Batch. */
struct Lone {
    static constexpr int count = 1;
    Bits bits;
    __device__ Bits element(int) const { return bits; }
};

template <class Variant>
INLINE Element element_of(Bits bits, const Rule &rule) {
    Element element;
#pragma unroll
    for (int input = 0; input < FOLD_INPUTS; input++)
        element.of[input] = value_from_bits(bits.of[input], Variant::value(rule), input, &rule);
    return element;
}

template <class Variant>
INLINE void step_bits(Lanes &lanes, Bits bits, int tag, const Rule &rule) {
    Element element = element_of<Variant>(bits, rule);
    lanes_take(&lanes, &element, 1, {&rule, Variant::value(rule), tag});
}

template <class Variant, class Elements>
INLINE void step_batch(Lanes &lanes, Elements batch, int first_tag, const Rule &rule) {
    constexpr int COUNT = Elements::count;
    Element elements[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        elements[i] = element_of<Variant>(batch.element(i), rule);
    lanes_take(&lanes, elements, COUNT, {&rule, Variant::value(rule), first_tag});
}
