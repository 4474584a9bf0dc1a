#include "values.h"

#include "reference.h"

#include <math.h>

#define NEAR_TIES(name, ...) __VA_ARGS__,
const uint32_t near_ties[] = {
#include "near_ties.def"
};
const int64_t near_tie_count = COUNT(near_ties);

/* ---- Edges ---- */

enum { EDGE_WIDTH = 8, MOST_EDGES = 8 /* of one sign: a sine has no end of them */ };

static void add_neighbours(Telling *telling, uint64_t edge) {
    for (int i = -EDGE_WIDTH / 2; i < EDGE_WIDTH / 2 && telling->count < MAX_TELLING; i++) {
        const uint64_t value = (edge + (uint64_t)i) & telling->type->mask;
        int64_t at = 0;
        while (at < telling->count && telling->values[at] != value)
            at++;
        telling->values[at] = value;
        telling->count += at == telling->count;
    }
}

/* Which of the ranges between the edges the result lies in. */
static int range_at(const Reference *reference, const Encoding *type, uint64_t input) {
    const Question question = {.input = type, .output = type};
    const uint64_t magnitude = function_answer(reference, &question, &input).bits & ~type->sign;
    return (magnitude > 0) + (magnitude >> type->fraction_bits > 0) + (magnitude >= type->one) +
           (magnitude > type->one) + (magnitude > type->largest) + (magnitude > type->highest);
}

/* Bisects the inputs from `low` to `high`, if the two ends differ in their ranges. */
static void add_edges(Telling *telling, const Reference *reference, uint64_t low, uint64_t high) {
    const Encoding *type = telling->type;
    const int last_range = range_at(reference, type, high);
    for (int found = 0; found < MOST_EDGES; found++) {
        const int range = range_at(reference, type, low);
        if (range == last_range)
            return;
        uint64_t other = high;
        while (other - low > 1) {
            const uint64_t middle = low + ((other - low) / 2);
            *(range_at(reference, type, middle) == range ? &low : &other) = middle;
        }
        add_neighbours(telling, low = other);
    }
}

void telling_init(Telling *telling, const Encoding *type, const Specials *specials) {
    telling->type = type;
    for (telling->count = 0; telling->count < specials->count; telling->count++)
        telling->values[telling->count] = specials->values[telling->count];
    add_neighbours(telling, type->one);
    const Reference *reference;
    for (size_t i = 0; (reference = function_reference_at(i)); i++) {
        if (reference->input_count > 1)
            continue;
        add_edges(telling, reference, 0, type->largest);
        add_edges(telling, reference, type->sign, type->sign | type->largest);
    }
}

/* ---- Draws ---- */

/* Most have a magnitude from 2^-14 to 2^7, where functions are neither flat nor out of range. */
uint64_t draw_argument(const Telling *telling, Random *random) {
    const Encoding *type = telling->type;
    const uint64_t bits = random_bits(random) & type->mask;
    const uint64_t subnormal = bits & (type->sign | ((UINT64_C(1) << type->fraction_bits) - 1));
    switch (random_below(random, 16)) {
    case 0:
        return telling->values[random_below(random, telling->count)];
    case 1:
        return subnormal;
    case 2:
    case 3:
        return bits;
    default:
        return subnormal |
               (type->one + ((uint64_t)(random_below(random, 21) - 14) << type->fraction_bits));
    }
}

/* One in four is a small whole number or half of one, since a negative base needs the first. */
uint64_t draw_exponent(const Telling *telling, Random *random) {
    if (random_below(random, 4) > 0)
        return draw_argument(telling, random);
    return encoding_from_double(telling->type, (double)(random_below(random, 25) - 8) / 2);
}

/* The power of an odd number has up to one bit more than the type. */
void draw_exact_power(const Encoding *type, Random *random, uint64_t pair[2]) {
    const int times = 2 + (int)random_below(random, 4), roots = (int)random_below(random, 2);
    const double most = exp2((double)(type->fraction_bits + 2) / times);
    const int64_t odd = (int64_t)(most * (1 - ((double)random_below(random, 1000) / 3000))) | 1;
    const int scale = (int)random_below(random, 8 - type->least_exponent) + type->least_exponent;
    const double root = ldexp((double)odd, (scale - 4) / times);
    pair[0] = encoding_from_double(type, roots ? root * root : times % 2 ? -root : root);
    pair[1] = encoding_from_double(type, roots ? times / 2.0 : times);
}
