/* What every class shares: the elements that a fold reads, and its Total as words. */
#ifndef SAMEBITS_OPS_REDUCTION_CLASSES_ELEMENTS_H
#define SAMEBITS_OPS_REDUCTION_CLASSES_ELEMENTS_H

#define FOLD_ROUNDS (FOLD_READS == READS_REALS)

#ifdef __CUDACC__
#define CLASS_REQUIRES static_assert
#else
#define CLASS_REQUIRES _Static_assert
#endif

#if FOLD_ROUNDS
typedef Real Value;
#else
typedef Key Value;
#endif

/* What one position of a slice holds, in each input. */
typedef struct Element {
    Value of[FOLD_INPUTS];
} Element;

/* An array with a member for each input, as that many arguments. */
#if FOLD_INPUTS == 1
#define EACH_INPUT(array) (array)[0]
#else
#define EACH_INPUT(array) (array)[0], (array)[1]
#endif

/* The size of an input's element; a constant for a constant variant. */
INLINE int variant_bytes(int variant, int input) {
    return FOLD_READS == READS_KEYS ? FOLD_LANE_BYTES : DTYPE_BYTES(variant_dtype(variant, input));
}

/* Takes `count` elements, a constant; the i-th has step.tag + i. */
INLINE void lanes_step_all(Lanes *lanes, const Element *elements, int count, Step step) {
    for (int i = 0; i < count; i++, step.tag += 1)
        lanes_step(lanes, EACH_INPUT(elements[i].of), step);
}

#ifdef ONE_LANE
INLINE Value value_from_bits(uint64_t bits, int variant, int input, const Rule *rule) {
#if FOLD_READS == READS_KEYS
    return (void)variant, (void)input, (void)rule, key_element(bits);
#elif FOLD_READS == READS_INTEGERS
    return integer_element(bits, variant_dtype(variant, input));
#else
    return real_element(bits, variant_dtype(variant, input), input_format(rule, input));
#endif
}

enum { TOTAL_WORDS = sizeof(Total) / sizeof(int64_t) };

typedef union TotalWords {
    Total total;
    int64_t words[TOTAL_WORDS];
} TotalWords;

/* `gap` words lie from one of its fields to the next. */
INLINE Total total_load(const int64_t *words, int64_t gap) {
    TotalWords loaded;
    for (int word = 0; word < TOTAL_WORDS; word++)
        loaded.words[word] = words[word * gap];
    return loaded.total;
}

INLINE void total_store(int64_t *words, int64_t gap, Total total) {
    TotalWords stored = {total};
    for (int word = 0; word < TOTAL_WORDS; word++)
        words[word * gap] = stored.words[word];
}

#endif

#endif
