/* The exact path of groups, running totals and windows, on one lane. It follows fold.h.
 *
 * One exact state walks along a piece of a line. It takes in the elements that each slice gains,
 * and gives up those that it loses, so no result costs more for being of a long slice. The state
 * that it starts from comes from a tree. */
#ifndef SAMEBITS_OPS_REDUCTION_SLICING_SETTLING_H
#define SAMEBITS_OPS_REDUCTION_SLICING_SETTLING_H

#include "ops/reduction/slicing/elements.h"
#include "ops/reduction/slicing/tree.h"

typedef struct Walker {
    const Lines *lines;
    const Rule *rule;
    const Tree *tree;
    Offsets line;
    int64_t line_in_tree;
    int64_t *state; /* rule->state_words of the walker's own */
    int64_t *spare; /* and rule->exact_words */
} Walker;

/* The words of a state, after its counters, outside which all are 0. A sum keeps track of them,
 * since most of its digits are never used, or only until large terms have cancelled. */
typedef struct Used {
    int begin, end;
} Used;

INLINE Used all_words(const Rule *rule) { return (Used){EXACT_DIGITS, rule->state_words}; }

INLINE Used used_by_either(Used a, Used b) {
    return (Used){(int)smaller(a.begin, b.begin), (int)larger(a.end, b.end)};
}

/* Those to which the element adds, or a few more. */
INLINE Used words_of_element(Number x, const Rule *rule) {
    if (FOLD_CLASS != CLASS_ROUNDED)
        return all_words(rule);
    int power = rule->flags & SQUARE ? 2 : 1;
    int word = EXACT_DIGITS + ((power * x.exponent - rule->exact_exponent) >> 5);
    return x.magnitude ? (Used){word, (int)smaller(word + 1 + 2 * power, rule->state_words)}
                       : (Used){rule->state_words, EXACT_DIGITS};
}

INLINE void state_copy(int64_t *to, const int64_t *from, const Rule *rule) {
    SHORT_LOOP
    for (int word = 0; word < rule->state_words; word++)
        to[word] = from[word];
}

/* Adds the elements at `places` to `words`, beside the hint of the walker's state. If they are
 * joining that state, they raise its hint first. Otherwise the result is false if the largest
 * element is among them. */
INLINE bool add_places(const Walker *walker, int64_t *words, Used *used, Places places) {
    const Lines *lines = walker->lines;
    const Rule *rule = walker->rule;
    const bool has_mask = lines->plan.data[MASK];
    int64_t count = 0;
    SHORT_LOOP
    for (int64_t place = places.begin; place < places.end; place++) {
        int64_t position = position_at(lines, place);
        if (has_mask && !*along_line(lines, &walker->line, MASK, position))
            continue;
        uint64_t bits =
            load_bits(along_line(lines, &walker->line, INPUT, position), rule->input.bytes);
        if (HAS_HINT) {
            Total alone = total_of_bits(bits, position, rule->variant, lines, rule);
            if (words == walker->state)
                state_expect(words, alone, false, rule);
            else if (state_rests_on(walker->state, alone))
                return false;
        }
        Number x = number_from_bits(bits, &rule->input);
        exact_add(words, x, state_hint(walker->state), rule);
        *used = used_by_either(*used, words_of_element(x, rule));
        count++;
    }
    words[EXACT_COUNT] += count;
    return true;
}

/* The same for the walker's own state, and for places that may be many. */
INLINE void add_stretch(const Walker *walker, Places places) {
#if FOLD_CLASS == CLASS_ROUNDED
    const Lines *lines = walker->lines;
    if (!lines->plan.data[MASK] && !lines->is_grouped && places.begin < places.end) {
        int64_t taken = exact_add_run(
            walker->state, along_line(lines, &walker->line, INPUT, places.begin),
            lines->plan.axes[0].stride.of[INPUT], places.end - places.begin, walker->rule);
        walker->state[EXACT_COUNT] += taken;
        places.begin += taken;
    }
#endif
    Used used = all_words(walker->rule);
    add_places(walker, walker->state, &used, places);
}

/* Makes the walker's state that of a slice. Its elements before `staying` are added one by one, so
 * that they can be taken out again: a tidied state forgets how many of them were NaN. */
INLINE void walker_start(const Walker *walker, Places slice, int64_t staying) {
    const Tree *tree = walker->tree;
    const Rule *rule = walker->rule;
    if (walker->lines->plan.data[START])
        state_copy(walker->state,
                   (const int64_t *)along_line(walker->lines, &walker->line, START, 0), rule);
    else
        state_expect(walker->state, total_empty(), true, rule);
    Places leaves = whole_leaves(tree, (Places){staying, slice.end});
    for (Cover cover = cover_of(tree, leaves); cover_next(tree, &cover);) {
        SHORT_LOOP
        for (int i = 0; i < cover.count; i++)
            state_merge(walker->state, node_at(tree, cover_node(&cover, i), walker->line_in_tree),
                        rule);
    }
    SHORT_LOOP
    for (int side = 0; side < 2; side++)
        add_stretch(walker,
                    side ? (Places){leaves.end, slice.end} : (Places){slice.begin, leaves.begin});
}

/* Takes the words from `begin` to `end` out of the state, and leaves them 0 in the spare. */
INLINE void subtract_spare(const Walker *walker, int begin, int end) {
    SHORT_LOOP
    for (int word = begin; word < end; word++) {
        walker->state[word] -= walker->spare[word];
        walker->spare[word] = 0;
    }
}

/* False if the state must be started again instead. The spare must be all zeros. */
INLINE bool walker_give_up(const Walker *walker, Used *used, Places places) {
    if (places.begin == places.end)
        return true;
    Used given = {walker->rule->state_words, EXACT_DIGITS};
    bool can_go_on = add_places(walker, walker->spare, &given, places);
    subtract_spare(walker, 0, EXACT_DIGITS);
    subtract_spare(walker, given.begin, given.end);
    *used = used_by_either(*used, given);
    return can_go_on;
}

INLINE void clear_spare(const Walker *walker, int end) {
    SHORT_LOOP
    for (int word = 0; word < end; word++)
        walker->spare[word] = 0;
}

/* Drops zeros at both ends of a sum. A small leading digit goes into the next one, where it may
 * cancel: digits are signed and have room to spare. */
INLINE Used trim_sum(int64_t *state, Used used) {
    SHORT_LOOP
    for (; used.end - 1 > used.begin && (uint64_t)(state[used.end - 1] + 256) < 512; used.end--) {
        state[used.end - 2] += state[used.end - 1] * (DIGIT_MASK + 1);
        state[used.end - 1] = 0;
    }
    while (used.end - 1 > used.begin && state[used.begin] == 0)
        used.begin++;
    return used;
}

/* An undecided state has UNDECIDED as its first word. */
INLINE bool holds_undecided(const char *output, const Rule *rule) {
    int bytes = rule->flags & PARTIAL ? 8 : rule->output.bytes;
    return load_bits(output, bytes) == (uint64_t)UNDECIDED >> (64 - 8 * bytes);
}

/* The result of the state's counters and those words, which `rule` has as its digits. */
INLINE uint64_t finish_words(const Walker *walker, Used words, const char *output,
                             const Rule *rule) {
    for (int word = 0; word < EXACT_DIGITS; word++)
        walker->spare[word] = walker->state[word];
    SHORT_LOOP
    for (int word = words.begin; word < words.end; word++)
        walker->spare[word - words.begin + EXACT_DIGITS] = walker->state[word];
    uint64_t bits = exact_answer(walker->spare, output, state_hint(walker->state), rule);
    clear_spare(walker, rule->exact_words);
    return bits;
}

/* A sum is finished as a shorter number: its used words, and two for the carry and the sign. */
INLINE uint64_t finish_sum(const Walker *walker, Used used, const char *output) {
    Rule rule = *walker->rule;
    rule.flags &= ~(INITIAL | ACCUMULATE | ROOT);
    rule.exact_exponent += 32 * (used.begin - EXACT_DIGITS);
    rule.exact_words = rule.state_words =
        (int)smaller(used.end + 2, rule.state_words) - (used.begin - EXACT_DIGITS);
    return finish_words(walker, used, output, &rule);
}

/* The spare must be all zeros, and is so afterwards. */
INLINE void walker_write(const Walker *walker, Used *used, char *output) {
    const Rule *rule = walker->rule;
    if (rule->flags & PARTIAL) {
        state_tidy(walker->state, rule);
        state_copy((int64_t *)output, walker->state, rule);
    } else if (FOLD_CLASS == CLASS_ROUNDED && !(rule->flags & (INITIAL | ROOT))) {
        *used = trim_sum(walker->state, *used);
        store_bits(output, rule->output.bytes, finish_sum(walker, *used, output));
    } else {
        store_bits(output, rule->output.bytes, finish_words(walker, all_words(rule), output, rule));
    }
}

INLINE Places slice_of_result(const Lines *lines, int64_t result) {
    return lines->is_grouped ? places_of_group(lines, result)
                             : (Places){larger(result - lines->reach, 0), result + 1};
}

/* Writes those of the results that are undecided. */
INLINE void settle_results(const Walker *walker, Places results) {
    const Lines *lines = walker->lines;
    Places held = {0, 0};
    Used used = all_words(walker->rule);
    SHORT_LOOP
    for (int64_t result = results.begin; result < results.end; result++) {
        char *output = along_line(lines, &walker->line, OUTPUT, result);
        if (!holds_undecided(output, walker->rule))
            continue;
        Places slice = slice_of_result(lines, result);
        if (!lines->is_grouped && slice.begin < held.end &&
            walker_give_up(walker, &used, (Places){held.begin, slice.begin})) {
            add_places(walker, walker->state, &used, (Places){held.end, slice.end});
        } else {
            int64_t last = lines->is_grouped ? result : results.end - 1;
            walker_start(walker, slice, slice_of_result(lines, last).begin);
            used = all_words(walker->rule);
            clear_spare(walker, walker->rule->exact_words);
        }
        held = slice;
        walker_write(walker, &used, output);
    }
}

/* Fills in one node of the tree, once the level below is complete. */
INLINE void grow_state(const Walker *walker, int level, int64_t number) {
    const Tree *tree = walker->tree;
    const Rule *rule = walker->rule;
    Places places = places_of_node(tree, level, number);
    if (!are_in_one_slice(walker->lines, places))
        return;
    state_expect(walker->state, total_empty(), true, rule);
    if (level == 0) {
        add_stretch(walker, places);
        state_tidy(walker->state, rule);
    }
    int64_t first_child = level_start(tree, level - 1) + number * TREE_RADIX;
    SHORT_LOOP
    for (int i = 0; level > 0 && i < TREE_RADIX; i++)
        state_merge(walker->state, node_at(tree, first_child + i, walker->line_in_tree), rule);
    state_copy(node_at(tree, level_start(tree, level) + number, walker->line_in_tree),
               walker->state, rule);
}

#endif
