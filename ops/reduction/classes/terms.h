/* For the classes that take `initial` and `accumulate`, each as one more term. */
#ifndef SAMEBITS_OPS_REDUCTION_CLASSES_TERMS_H
#define SAMEBITS_OPS_REDUCTION_CLASSES_TERMS_H

enum { TAKES_TERMS = true };

/* `old` has the bits that the output holds, if the rule accumulates. */
INLINE Total total_with_terms(Total total, const Wide *old, const Rule *rule) {
    if (rule->flags & (INITIAL | ACCUMULATE))
        for (int flag = INITIAL; flag <= ACCUMULATE; flag *= 2)
            if (rule->flags & flag) {
                Wide term = flag == INITIAL ? wide_of((int64_t)rule->initial) : *old;
                total = total_merge(total, total_of_term(term, rule), rule);
            }
    return total;
}

#if defined(ONE_LANE) && FOLD_ROUNDS
/* The result of the exact path. `output` is where it will go. */
INLINE uint64_t exact_answer(int64_t *words, const char *output, Real hint, const Rule *rule) {
    const Format *format = &rule->output;
    for (int flag = INITIAL; flag <= ACCUMULATE; flag *= 2)
        if (rule->flags & flag) {
            uint64_t term = flag == INITIAL ? rule->initial : load_bits(output, format->bytes);
            exact_add_term(words, number_from_bits(term, format), rule);
        }
    return exact_finish(words, hint, rule);
}
#endif

#endif
