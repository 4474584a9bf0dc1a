/* Runs code that is specialised for the rule's variant, where the fold asks for that. */
#pragma once

/* `bytes` is the size of the first input's elements, or 0 where only the rule knows it.
 * `last_bytes` is the same for the last input, and `widest` the larger. */
template <int VALUE>
struct Specialised {
    static constexpr int bytes =
        FOLD_READS == READS_KEYS ? FOLD_LANE_BYTES : DTYPE_BYTES(VALUE & VARIANT_DTYPE);
    static constexpr int last_bytes =
        FOLD_INPUTS == 1 ? bytes : DTYPE_BYTES(VALUE >> 4 & VARIANT_DTYPE);
    static constexpr int widest = bytes > last_bytes ? bytes : last_bytes;
    static constexpr int constant = VALUE;
    static __device__ int value(const Rule &) { return VALUE; }
};

struct General {
    static constexpr int bytes = FOLD_READS == READS_KEYS ? FOLD_LANE_BYTES : 0;
    static constexpr int last_bytes = bytes, widest = bytes, constant = -1;
    static __device__ int value(const Rule &rule) { return rule.variant; }
};

/* Only the element's type is a constant. */
template <Dtype DTYPE>
struct Typed {
    static constexpr int bytes = DTYPE_BYTES(DTYPE), last_bytes = bytes, widest = bytes;
    static __device__ int value(const Rule &rule) {
        return (rule.variant & ~VARIANT_DTYPE) | DTYPE;
    }
};

/* For masks and odd strides, whose loops would be too many if each variant had its own. */
template <class Body>
INLINE void with_type(const Rule &rule, Body body) {
#if FOLD_ROUNDS && FOLD_INPUTS == 1
    switch (variant_dtype(rule.variant, 0)) {
#define TYPE_CASE(dtype)                                                                           \
    case dtype:                                                                                    \
        return body(Typed<(Dtype)(dtype)>());
        FLOAT_VARIANTS(TYPE_CASE, 0)
    default:;
    }
#endif
    body(General());
}

template <class Body>
INLINE void with_variant(const Rule &rule, Body body) {
    switch (rule.variant) {
#define VARIANT_CASE(variant)                                                                      \
    case variant:                                                                                  \
        return body(Specialised<(variant)>());
        FOLD_VARIANTS(VARIANT_CASE)
    default:
        return body(General());
    }
}

INLINE bool makes_states(const Rule &rule) {
    return FOLD_CLASS == CLASS_STATE_MAKER || (FOLD_CLASS != CLASS_ORDERED && rule.flags & PARTIAL);
}

#ifdef HAS_SKETCH
constexpr bool HAS_SKETCHES = true; /* which finish nearly all plain outputs */
#else
constexpr bool HAS_SKETCHES = false;
#endif

template <bool VALUE>
struct Constant {
    static constexpr bool value = VALUE;
};

/* Calls body(rule, true) with a rule whose output type and lack of extra terms and of states are
 * constants, or else body(rule, false). */
template <class Body>
INLINE void with_output(const Rule &rule, Body body) {
    [[maybe_unused]] auto as = [&](Dtype dtype) {
        Rule plain = rule;
        plain.flags &= ~(INITIAL | ACCUMULATE | PARTIAL);
        if (FOLD_ROUNDS)
            plain.output = format_of(dtype);
        body(plain, Constant<true>());
    };
    /* Constants save little of a large Total's long finish, and each copy is slow to build. */
    if constexpr (!IS_LARGE_TOTAL(sizeof(Total)) && !HAS_SKETCHES)
        if (!makes_states(rule) && (!TAKES_TERMS || !(rule.flags & (INITIAL | ACCUMULATE)))) {
            Dtype dtype = rule.output.dtype, commonest = FOLD_PAIR ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
            if (!FOLD_ROUNDS || dtype == commonest)
                return as(commonest);
            if (!FOLD_PAIR && dtype == DTYPE_BFLOAT16)
                return as(DTYPE_BFLOAT16);
            if (!FOLD_PAIR && dtype == DTYPE_FLOAT16)
                return as(DTYPE_FLOAT16);
        }
    body(rule, Constant<false>());
}
