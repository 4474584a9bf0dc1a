/* A kind of op, as `check` knows it: its cases, their data, and the results that are wanted.
 *
 * Each has a folder of its name. slices.h and maps.h hold what kinds of one shape rule share.
 * slicing/ has a second Kind with the name "reduction", which only makes inputs and draws calls. */
#ifndef SAMEBITS_TOOL_CHECK_KIND_H
#define SAMEBITS_TOOL_CHECK_KIND_H

#include "trial.h"

/* One of the elements that a result is made from. */
typedef struct Operand {
    const Encoding *type;
    uint64_t bits;
} Operand;

struct Kind {
    /* What a row of this kind says. `cuts` has the words that it may say, with spaces between. */
    const char *name, *shape_rule, *type_rule, *cuts;
    const char *output_types; /* likewise, or NULL for any */
    int32_t most_inputs;
    int states_odds; /* one call in so many is also made in chunks, if the op has states */
    /* Ops without states sit out, and only the cases that are for states are made in chunks. */
    bool needs_states;
    /* For an op and a back end, this many failures are printed, besides the first of two types. */
    int shown_failures;
    /* Results that are not worked out are too many for the scalar back end on one thread. */
    bool asks_fastest_cpu;

    /* NULL if there is none for that word. */
    const Reference *(*find_reference)(const char *computes);
    /* Tests an op that has no reference, as a plugin's may not. If this is NULL, such an op fails.
     */
    bool (*check_words)(const SamebitsOp *op, const Promise *promise, const Specials *specials,
                        FILE *why);

    /* Lists the cases for one type. */
    void (*add_cases)(Suite *suite);
    /* Makes the tensors of a case, which all ops of the kind share. */
    void (*fill_input)(Input *input, Random *random);
    /* Draws the arguments of one call, lays out its outputs, and says what each result must be. */
    void (*draw_call)(Trial *trial);

    /* What a result is made from, in the order that samebits_fold takes. Masked elements count. */
    int64_t (*operand_count)(const Trial *trial);
    Operand (*operand)(const Trial *trial, int64_t result, int64_t index);
    /* May be NULL. Says more of where a wrong result came from, after its index. */
    void (*print_source)(const Trial *trial, int64_t result, FILE *file);
};

/* Lists the kinds from index 0. NULL past the end. */
const Kind *kind_at(size_t index);

/* NULL if `check` does not know the row's kind, shape rule or input rules. It then skips the op. */
const Kind *kind_of(const SamebitsRow *row);

#endif
