/* Everything that a kernel needs to know about one call. Plain data: it is passed to GPU kernels.
 */
#ifndef SAMEBITS_OPS_RULE_H
#define SAMEBITS_OPS_RULE_H

#include "runtime/numbers/format.h"

/* How ops that share a fold differ. The low byte is kept free for a variant's element types. */
enum {
    VARIANT_DTYPE = 0xf, /* of the first input; the next four bits are the second's */
    SKIP_NAN = 1 << 8,
    SMALLEST = 1 << 9,    /* look for the minimum */
    LAST = 1 << 10,       /* the highest index wins a tie */
    AVERAGE = 1 << 11,    /* divide by the count */
    ABSOLUTE = 1 << 12,   /* fold each element's magnitude */
    SQUARE = 1 << 13,     /* or its square */
    ROOT = 1 << 14,       /* take the result's square root */
    NANS = 1 << 15,       /* count NaNs, not what is nonzero */
    INFINITIES = 1 << 16, /* and those too */
    ANY = 1 << 17,        /* say whether the count is above zero */
    ALL = 1 << 18,        /* or whether it is the slice's length */
    INITIAL = 1 << 19,    /* rule->initial is one more term */
    ACCUMULATE = 1 << 20, /* so is the output's old value */
    STATE = 1 << 21,      /* the call makes or reads states (docs/states.md) */
    PARTIAL = 1 << 22,    /* it makes them */
    DESCENDING = 1 << 23, /* indices fall as the loops go on; set only if the fold needs indices */
    MASKED = 1 << 24,     /* likewise: there is a `where` */
    NORMALISED = 1 << 25, /* divide a covariance by both standard deviations */
    COUNTED = MASKED,     /* for a fold that rounds: the result is NaN below rule->min_count */
    /* From here up, a fold's prepare may use the bits as it likes. */
    FOLD_FLAG = 1 << 26
};

/* In place of a rounded result: the slice needs the exact path. No float output has these bits. */
#define UNDECIDED INT64_C(-1)

/* How ops/math/order.h turns elements into keys. Each has its bits at the top of 64. */
typedef struct Order {
    int64_t magnitude; /* a float's bits without the sign; 0 for integers */
    int64_t flip;      /* toggled last: reverses the order, or makes an unsigned order signed */
    int64_t rotate;    /* added after that: carries the NaNs of one sign round to the others */
    int64_t limit;     /* for indices: the keys beyond it are all alike */
} Order;

typedef struct Rule {
    Format input, output;
    Format second_input; /* of a fold with two; else its `bytes` is 0 */
    Dtype common_input;  /* a type with the range of both */
    bool is_swapped;     /* `input` is the op's second, since the loops follow that one */
    int flags;
    uint64_t initial; /* bits of the output type */
    double correction, min_count;
    /* The rest is set by the fold's prepare. */
    /* All that lanes_step branches on. Back ends compile a loop for each of FOLD_VARIANTS. */
    int variant;
    bool needs_index; /* the back end must tell the fold where each element is in its slice */
    union {
        Order order;
        /* An element is counted if its kept bits, read as unsigned, are above the threshold.
         * ALL holds if fewer than `too_many` are not. */
        struct {
            int64_t kept_bits, threshold, too_many;
        } counted;
        /* The lengths of the numbers in a variance's exact state. */
        struct {
            int sum, squares, denominator;
        } digits;
    };
    /* The exact state: its size, and the weight of its lowest digit as a power of two. */
    int exact_words, exact_exponent;
    /* The word at which its second number starts, and the one before which that ends. Any words
     * after it are room for finishing. */
    int second_number, state_words;
    /* If not 0, there are several numbers of the first length before second_number, and several of
     * the second length from there on. */
    int sum_digits, product_digits;
} Rule;

/* The variant of a fold that reads reals: the input's type, and those of `flags` that the rule has.
 * Integers have no NaN to skip; there NaN marks one that a Real cannot hold. */
INLINE int real_variant(const Rule *rule, int flags) {
    return (int)rule->input.dtype |
           (rule->flags & flags & (rule->input.category == CATEGORY_FLOAT ? -1 : ~SKIP_NAN));
}

INLINE Dtype variant_dtype(int variant, int input) {
    return (Dtype)(variant >> 4 * input & VARIANT_DTYPE);
}

/* Whether a variant's first input is a 16-bit float. A constant expression. */
#define IS_HALF(variant)                                                                           \
    (((variant)&VARIANT_DTYPE) == DTYPE_FLOAT16 || ((variant)&VARIANT_DTYPE) == DTYPE_BFLOAT16)

/* The variant for two inputs of those types. */
#define TWO_DTYPES(first, second) ((int)(first) | (int)(second) << 4)

INLINE const Format *input_format(const Rule *rule, int input) {
    return input ? &rule->second_input : &rule->input;
}

/* What the loops read at each position. */
INLINE int position_bytes(const Rule *rule) { return rule->input.bytes + rule->second_input.bytes; }

#ifndef __CUDACC__
struct Call;

/* Sets what does not depend on the body. The input has the call's type, and there is no second. */
void rule_from_call(const struct Call *call, Rule *rule);
#endif

#endif
