/* The exact path of groups, running totals and windows, on one lane. It follows fold.h.
 *
 * One exact state walks along a piece of a line. It takes in the elements that each slice gains,
 * and gives up those that it loses, so no result costs more for being of a long slice. The state
 * that it starts from comes from a tree. */
#ifndef SAMEBITS_OPS_REDUCTION_SLICING_SETTLING_H
#define SAMEBITS_OPS_REDUCTION_SLICING_SETTLING_H

#include "ops/reduction/slicing/elements.h"
#include "ops/reduction/slicing/tree.h"
#include "ops/reduction/slicing/used_digits.h"

typedef struct Walker {
    const Lines *lines;
    const Rule *rule;
    const Tree *tree;
    Offsets line;
    int64_t line_in_tree;
    int64_t *state; /* rule->state_words of the walker's own */
    int64_t *spare; /* and rule->exact_words */
} Walker;

/* What a walker knows of the elements that it holds. */
typedef struct Trail {
    Used used;
    /* The last place that has the state's hint, which cannot be given up. Unless that is one of
     * those that were added singly, it is past the line. */
    int64_t hint_place;
} Trail;

INLINE void state_copy(int64_t *to, const int64_t *from, const Rule *rule) {
    SHORT_LOOP
    for (int word = 0; word < rule->state_words; word++)
        to[word] = from[word];
}

/* Adds the elements at `places` to `words`, beside the hint of the walker's state. If they are
 * joining that state, they raise its hint first. */
INLINE void add_places(const Walker *walker, int64_t *words, Trail *trail, Places places) {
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
        if (HAS_HINT && words == walker->state) {
            Total alone =
                total_with_bits(total_empty(), bits, position, rule->variant, lines, rule);
            Wide old_hint = bits_of(state_hint(words));
            state_expect(words, alone, false, rule);
            if (state_rests_on(words, alone))
                trail->hint_place = bits_of(state_hint(words)) == old_hint
                                        ? larger(trail->hint_place, place)
                                        : place;
        }
        Number x = number_from_bits(bits, &rule->input);
        exact_add(words, x, state_hint(walker->state), rule);
        trail->used = used_by_either(trail->used, digits_of_element(x, rule));
        count++;
    }
    words[EXACT_COUNT] += count;
}

/* The same for the walker's own state, and for places that may be many. */
INLINE void add_stretch(const Walker *walker, Trail *trail, Places places) {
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
    add_places(walker, walker->state, trail, places);
}

/* Makes the walker's state that of a slice. Its elements before `staying` are added one by one, so
 * that they can be taken out again: a tidied state forgets how many of them were NaN. */
INLINE Trail walker_start(const Walker *walker, Places slice, int64_t staying) {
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
    Trail trail = {all_digits(rule), INT64_MAX};
    SHORT_LOOP
    for (int side = 0; side < 2; side++)
        add_stretch(walker, &trail,
                    side ? (Places){leaves.end, slice.end} : (Places){slice.begin, leaves.begin});
    return trail;
}

/* Takes those digits of the number at `start` out of the state, and leaves them 0 in the spare. */
INLINE void subtract_spare(const Walker *walker, int start, Used digits) {
    SHORT_LOOP
    for (int word = start + digits.begin; word < start + digits.end; word++) {
        walker->state[word] -= walker->spare[word];
        walker->spare[word] = 0;
    }
}

/* The spare must be all zeros, and is so afterwards. */
INLINE void walker_give_up(const Walker *walker, Trail *trail, Places places) {
    const Rule *rule = walker->rule;
    if (places.begin == places.end)
        return;
    Trail given = {no_digits(rule), 0};
    add_places(walker, walker->spare, &given, places);
    subtract_spare(walker, 0, (Used){0, EXACT_DIGITS});
    subtract_spare(walker, EXACT_DIGITS, given.used);
    if (HAS_SQUARES)
        subtract_spare(walker, rule->second_number, squares_of(given.used, rule));
    trail->used = used_by_either(trail->used, given.used);
}

INLINE void clear_spare(const Walker *walker, int end) {
    SHORT_LOOP
    for (int word = 0; word < end; word++)
        walker->spare[word] = 0;
}

/* An undecided state has UNDECIDED as its first word. */
INLINE bool holds_undecided(const char *output, const Rule *rule) {
    int bytes = rule->flags & PARTIAL ? 8 : rule->output.bytes;
    return load_bits(output, bytes) == (uint64_t)UNDECIDED >> (64 - 8 * bytes);
}

INLINE void copy_digits(int64_t *to, const int64_t *from, Used digits) {
    SHORT_LOOP
    for (int digit = digits.begin; digit < digits.end; digit++)
        to[digit - digits.begin] = from[digit];
}

/* The spare must be all zeros, and is so afterwards. */
INLINE void walker_write(const Walker *walker, Trail *trail, char *output) {
    const Rule *whole = walker->rule;
    if (whole->flags & PARTIAL) {
        state_tidy(walker->state, whole);
        state_copy((int64_t *)output, walker->state, whole);
        return;
    }
    Used used = all_digits(whole); /* `initial` may have any of them */
    if (!HAS_HINT && !(whole->flags & INITIAL))
        used = trail->used = trim_state(walker->state, trail->used, whole);
    const Rule rule = shortened_rule(whole, used);
    for (int word = 0; word < EXACT_DIGITS; word++)
        walker->spare[word] = walker->state[word];
    copy_digits(walker->spare + EXACT_DIGITS, walker->state + EXACT_DIGITS, used);
    if (HAS_SQUARES)
        copy_digits(walker->spare + rule.second_number, walker->state + whole->second_number,
                    squares_of(used, whole));
    store_bits(output, rule.output.bytes,
               exact_answer(walker->spare, output, state_hint(walker->state), &rule));
    clear_spare(walker, rule.exact_words);
}

INLINE Places slice_of_result(const Lines *lines, int64_t result) {
    return lines->is_grouped ? places_of_group(lines, result)
                             : (Places){larger(result - lines->reach, 0), result + 1};
}

/* Writes those of the results that are undecided. */
INLINE void settle_results(const Walker *walker, Places results) {
    const Lines *lines = walker->lines;
    Places held = {0, 0};
    Trail trail = {{0, 0}, 0};
    SHORT_LOOP
    for (int64_t result = results.begin; result < results.end; result++) {
        char *output = along_line(lines, &walker->line, OUTPUT, result);
        if (!holds_undecided(output, walker->rule))
            continue;
        Places slice = slice_of_result(lines, result);
        if (!lines->is_grouped && slice.begin < held.end && slice.begin <= trail.hint_place) {
            walker_give_up(walker, &trail, (Places){held.begin, slice.begin});
            add_places(walker, walker->state, &trail, (Places){held.end, slice.end});
        } else {
            int64_t last = lines->is_grouped ? result : results.end - 1;
            trail = walker_start(walker, slice, slice_of_result(lines, last).begin);
            clear_spare(walker, walker->rule->exact_words);
        }
        held = slice;
        walker_write(walker, &trail, output);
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
        Trail unused = {{0, 0}, 0};
        add_stretch(walker, &unused, places);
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
