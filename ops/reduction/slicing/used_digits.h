/* The digits of a walker's state that are not 0 (settling.h).
 *
 * A state spans its type's whole range, and real data uses little of that, or only until large
 * terms have cancelled. So a sum or a variance is finished as a state of only those digits. */
#ifndef SAMEBITS_OPS_REDUCTION_SLICING_USED_DIGITS_H
#define SAMEBITS_OPS_REDUCTION_SLICING_USED_DIGITS_H

/* A variance's state has a sum, and then a sum of squares. */
enum { HAS_SQUARES = FOLD_CLASS == CLASS_ADAPTIVE && !HAS_HINT };

/* Of the first number. The squares' are those from twice `begin` to twice `end`. */
typedef struct Used {
    int begin, end;
} Used;

INLINE int first_length(const Rule *rule) {
    return (HAS_SQUARES ? rule->second_number : rule->state_words) - EXACT_DIGITS;
}

INLINE Used all_digits(const Rule *rule) { return (Used){0, first_length(rule)}; }
INLINE Used no_digits(const Rule *rule) { return (Used){first_length(rule), 0}; }

INLINE Used used_by_either(Used a, Used b) {
    return (Used){(int)smaller(a.begin, b.begin), (int)larger(a.end, b.end)};
}

INLINE Used squares_of(Used used, const Rule *rule) {
    return (Used){2 * used.begin,
                  (int)smaller(2 * used.end, rule->state_words - rule->second_number)};
}

/* Those to which the element adds, or a few more. */
INLINE Used digits_of_element(Number x, const Rule *rule) {
    if (HAS_HINT)
        return all_digits(rule);
    int power = rule->flags & SQUARE ? 2 : 1;
    int digit = (power * x.exponent - rule->exact_exponent) >> 5;
    return x.magnitude ? (Used){digit, (int)smaller(digit + 1 + 2 * power, first_length(rule))}
                       : no_digits(rule);
}

/* Drops zeros at both ends of a number. A small leading digit goes into the next one, where it may
 * cancel: digits are signed, and have room for 2^23 such moves, far more than a piece has results.
 */
INLINE Used trim_number(int64_t *digits, Used used) {
    SHORT_LOOP
    for (; used.end - 1 > used.begin && (uint64_t)(digits[used.end - 1] + 256) < 512; used.end--) {
        digits[used.end - 2] += digits[used.end - 1] * (DIGIT_MASK + 1);
        digits[used.end - 1] = 0;
    }
    while (used.end - 1 > used.begin && digits[used.begin] == 0)
        used.begin++;
    return used;
}

INLINE Used trim_state(int64_t *state, Used used, const Rule *rule) {
    Used sum = trim_number(state + EXACT_DIGITS, used);
    if (!HAS_SQUARES)
        return sum;
    Used squares = trim_number(state + rule->second_number, squares_of(used, rule));
    /* A sum of 0 has no place of its own. */
    if (sum.end - sum.begin == 1 && state[EXACT_DIGITS + sum.begin] == 0)
        sum = no_digits(rule);
    return used_by_either(sum, (Used){squares.begin / 2, (squares.end + 1) / 2});
}

/* The rule of a state that has only the used digits, and a few more for what finishing adds:
 * carries, the sign, and a variance's product with the count. */
INLINE Rule shortened_rule(const Rule *whole, Used used) {
    Rule rule = *whole;
    int first = (int)smaller(used.end + 2, first_length(whole)) - used.begin, second = 0;
    rule.exact_exponent += 32 * used.begin;
    if (HAS_SQUARES) {
        second = squares_of((Used){used.begin, used.end + 2}, whole).end - 2 * used.begin;
        rule.digits.sum = first;
        rule.digits.squares = second;
        rule.second_number = EXACT_DIGITS + first;
    }
    rule.state_words = EXACT_DIGITS + first + second;
    rule.exact_words -= whole->state_words - rule.state_words;
    return rule;
}

#endif
