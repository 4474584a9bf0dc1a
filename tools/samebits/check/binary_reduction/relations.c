/* Makes two inputs that are related in a way that is hard for an average, a covariance or a
 * correlation. */
#include "../slice_view.h"
#include "binary_reduction.h"

#include <math.h>

/* One slice of x1 and x2. The first `placed` positions hold the terms that make its result. */
typedef struct Pair {
    const Encoding *types[2];
    uint64_t *elements[2];
    int64_t length, placed;
    Random *random;
} Pair;

const char *relation_name(Relation relation) {
    static const char *const names[RELATION_COUNT] = {
        [RELATION_SAME] = "the same or opposite inputs",
        [RELATION_CONSTANT] = "a constant input",
        [RELATION_LARGE_MEANS] = "large means",
        [RELATION_UNCORRELATED] = "uncorrelated inputs",
        [RELATION_AVERAGE_TIE] = "ties of averages",
        [RELATION_COVARIANCE_TIE] = "ties of covariances",
        [RELATION_CORRELATION_TIE] = "ties of correlations"};
    return names[relation];
}

static void fill(const Pair *pair, int input, Pattern pattern) {
    data_fill(pair->types[input], pattern, pair->random, pair->elements[input], pair->length, 0);
}

static Pattern some_spread(const Pair *pair) {
    return random_one_in(pair->random, 2) ? DATA_FULL_RANGE : DATA_ORDINARY;
}

static double value_at(const Pair *pair, int input, int64_t position) {
    return (double)encoding_value(pair->types[input], pair->elements[input][position]);
}

/* What an integer type cannot hold becomes 1. */
static uint64_t bits_for(const Encoding *type, double value) {
    return encoding_from_double(type, type->is_float || fabs(value) < 0x1p62 ? value : 1);
}

/* What does not fit in the slice is dropped. */
static void place(Pair *pair, double x1, double x2) {
    if (pair->placed == pair->length)
        return;
    pair->elements[0][pair->placed] = bits_for(pair->types[0], x1);
    pair->elements[1][pair->placed++] = bits_for(pair->types[1], x2);
}

static void fill_same(const Pair *pair) {
    const double sign = random_one_in(pair->random, 2) ? 1 : -1;
    fill(pair, 0, some_spread(pair));
    for (int64_t i = 0; i < pair->length; i++)
        pair->elements[1][i] = bits_for(pair->types[1], sign * value_at(pair, 0, i));
}

/* Each element differs from the first only in the bits of `varied`. */
static void fill_near_first(const Pair *pair, int input, uint64_t varied) {
    uint64_t *elements = pair->elements[input];
    data_fill(pair->types[input], some_spread(pair), pair->random, elements, 1, 0);
    for (int64_t i = 1; i < pair->length; i++)
        elements[i] = elements[0] ^ (random_bits(pair->random) & varied);
}

/* Fills the positions that are left with twos that add nothing to x2 or to the products. */
static void fill_cancelling(const Pair *pair) {
    Pair rest = *pair;
    rest.length -= pair->placed;
    for (int input = 0; input < 2 && rest.length > 0; input++) {
        rest.elements[input] += pair->placed;
        fill(&rest, input, some_spread(pair));
    }
    for (int64_t i = 0; i < rest.length / 2; i++) {
        rest.elements[0][rest.length - 1 - i] = rest.elements[0][i];
        rest.elements[1][rest.length - 1 - i] = bits_for(rest.types[1], -value_at(&rest, 1, i));
    }
    if (rest.length % 2)
        rest.elements[1][rest.length / 2] = 0;
}

/* Half of the time, the product of the two smallest numbers breaks the tie. */
static void nudge_sometimes(Pair *pair) {
    if (random_one_in(pair->random, 2))
        return;
    const double x2 =
        ldexp(random_one_in(pair->random, 2) ? 1 : -1, pair->types[1]->least_exponent);
    place(pair, ldexp(1, pair->types[0]->least_exponent), x2);
    place(pair, 0, -x2);
}

/* A whole number with all the bits that the type has. */
static double full_significand(const Pair *pair, int input) {
    const int bits = pair->types[input]->fraction_bits;
    const uint64_t least = UINT64_C(1) << bits;
    return (double)(least | (random_bits(pair->random) & (least - 1)));
}

/* Two neighbouring floats each get that weight, so their sum needs one bit too many. */
static void place_neighbours(Pair *pair, double weight) {
    const int bits = pair->types[0]->fraction_bits;
    const double x1 = full_significand(pair, 0);
    place(pair, ldexp(x1, -bits), weight);
    place(pair, ldexp(x1 + 1, -bits), weight);
}

static void place_opposites(Pair *pair, double x1, double x2) {
    const int bits = pair->types[1]->fraction_bits;
    place(pair, x1, ldexp(x2, -bits));
    place(pair, -x1, -ldexp(x2, -bits));
}

/* Both inputs have a mean of 0, and sums of squares that are twice a power of 4. So the correlation
 * is the sum of two neighbours in x2, times a power of 2. */
static void place_correlation_tie(Pair *pair) {
    const int precision = pair->types[1]->fraction_bits + 1;
    const double first = full_significand(pair, 1);
    Uint128 missing = (Uint128)1 << (2 * precision + 2);
    const double terms[] = {first, first + 1, 0, 0};
    for (size_t i = 0; i < COUNT(terms); i++) {
        place_opposites(pair, 1, terms[i]);
        missing -= (Uint128)terms[i] * (Uint128)terms[i];
    }
    while (missing > 0) {
        uint64_t root = 0;
        for (uint64_t bit = UINT64_C(1) << precision; bit > root >> precision; bit >>= 1)
            if ((Uint128)(root | bit) * (root | bit) <= missing)
                root |= bit;
        place_opposites(pair, 0, (double)root);
        missing -= (Uint128)root * root;
    }
}

static void scatter_placed(const Pair *pair) {
    for (int64_t i = 0; i < pair->placed; i++) {
        const int64_t other = random_below(pair->random, pair->length);
        for (int input = 0; input < 2; input++) {
            const uint64_t held = pair->elements[input][i];
            pair->elements[input][i] = pair->elements[input][other];
            pair->elements[input][other] = held;
        }
    }
}

static void fill_tie(Pair *pair, Relation relation) {
    const double length = (double)pair->length;
    if (relation == RELATION_CORRELATION_TIE)
        place_correlation_tie(pair);
    else
        place_neighbours(pair, relation == RELATION_AVERAGE_TIE ? 1 : length);
    if (relation == RELATION_COVARIANCE_TIE) /* so that x2 has a mean of 0 */
        place(pair, 0, -2 * length);
    nudge_sometimes(pair);
    if (relation == RELATION_CORRELATION_TIE)
        for (int input = 0; input < 2; input++)
            memset(pair->elements[input] + pair->placed, 0,
                   (size_t)(pair->length - pair->placed) * sizeof(uint64_t));
    else
        fill_cancelling(pair);
    scatter_placed(pair);
}

static void fill_pair(Pair *pair, Relation relation) {
    const int chosen = random_one_in(pair->random, 2);
    switch (relation) {
    case RELATION_SAME:
        fill_same(pair);
        break;
    case RELATION_CONSTANT:
        fill_near_first(pair, chosen, 0);
        fill(pair, 1 - chosen, some_spread(pair));
        break;
    case RELATION_LARGE_MEANS:
        fill_near_first(pair, chosen, 3);
        fill_near_first(pair, 1 - chosen, 1);
        break;
    case RELATION_UNCORRELATED:
        fill_cancelling(pair);
        break;
    default:
        fill_tie(pair, relation);
    }
}

void relation_fill_input(Input *input, Relation relation, Random *random) {
    SliceView views[] = {slice_view_create(input, 0), slice_view_create(input, 1)};
    SliceView mask = mask_view_create(input);
    Specials specials[2];
    for (int i = 0; i < 2; i++)
        specials_init(&specials[i], &views[i].stored->type, false);
    for (int64_t slice = 0; slice < input->slice_count; slice++) {
        Pair pair = {.types = {&views[0].stored->type, &views[1].stored->type},
                     .elements = {views[0].values, views[1].values},
                     .length = mask_view_read(&mask, slice),
                     .random = random};
        input->patterns[slice] = input->source->data;
        if (pair.length > 0)
            fill_pair(&pair, relation);
        for (int i = 0; i < 2; i++) {
            mask_view_spread(&mask, &views[i], pair.length, &specials[i], random);
            slice_view_write(&views[i], slice);
        }
    }
    slice_view_free(&views[0]);
    slice_view_free(&views[1]);
    slice_view_free(&mask);
}
