/* For the classes that round one result, and take neither `initial` nor `accumulate`. */
#ifndef SAMEBITS_OPS_REDUCTION_CLASSES_NO_TERMS_H
#define SAMEBITS_OPS_REDUCTION_CLASSES_NO_TERMS_H

enum { FOLD_OUTPUTS = 1 }; /* the exact path settles only one */
/* It takes no terms. */
enum { TAKES_TERMS = false };
INLINE void total_of_term(void) {}

typedef Enclosure Answer;

INLINE Answer answer_of(Total total, const Wide *old, int output, const Rule *rule) {
    return total_finish(total, rule);
}

#ifdef ONE_LANE
INLINE uint64_t exact_answer(int64_t *words, const char *output, Real hint, const Rule *rule) {
    return exact_finish(words, hint, rule);
}
#endif

#endif
