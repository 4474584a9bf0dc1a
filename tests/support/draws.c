#include "tests/support/draws.h"

#include <criterion/criterion.h>
#include <stdlib.h>

uint64_t draw_count(uint64_t usual) {
    const char *text = getenv("SAMEBITS_TEST_EFFORT");
    long effort = text ? strtol(text, NULL, 10) : 1;
    if (effort < 1)
        cr_assert_fail("SAMEBITS_TEST_EFFORT is '%s'; wanted a whole number, 1 or more", text);
    return usual * (uint64_t)effort;
}

uint64_t thinned_draw_count(uint64_t usual) {
#ifdef __SANITIZE_ADDRESS__
    return (draw_count(usual) + 2) / 3;
#else
    return draw_count(usual);
#endif
}

const ElementType *random_type(Random *random) {
    int limit = random_one_in(random, 2) ? OUTPUT_FLOAT_COUNT : ELEMENT_TYPE_COUNT;
    return &element_types[random_below(random, limit)];
}

DataKind random_data_kind(Random *random) {
    return (DataKind)random_below(random, DATA_KIND_COUNT);
}

Shape random_shape(int64_t room, Random *random) {
    const int64_t limits[] = {3, 9, 9, 70, 70, 600, 5000};
    Shape shape = {.rank = (int32_t)random_below(random, 6)};
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t limit = limits[random_below(random, COUNT_OF(limits))];
        int64_t extent = 1 + random_below(random, limit < room ? limit : room);
        room /= extent;
        int64_t place = random_below(random, axis + 1);
        shape.extents[axis] = shape.extents[place];
        shape.extents[place] = random_one_in(random, 60) ? 0 : extent;
    }
    return shape;
}

Shape large_shape(Shape pattern, const ElementType *type) {
    enum { BYTES = 2 << 20 };
    int64_t *growing = pattern.extents;
    while (*growing)
        growing++;
    *growing = 1;
    *growing = BYTES / type->bytes / shape_count(&pattern) + 3;
    return pattern;
}
