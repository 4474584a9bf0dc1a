/* Prints a line of JSON for each type and kind of hard data, and then for two inputs with each kind
 * of hard products. The data is drawn with long doubles, which differ among processors, so machines
 * that are to be compared must share one run of this. */
#include "tests/support/hard_products.h"

#include <inttypes.h>
#include <stdio.h>

static void print_list(const char *name, const int64_t *numbers, int count) {
    printf("\"%s\": [", name);
    for (int i = 0; i < count; i++)
        printf("%s%" PRId64, i ? ", " : "", numbers[i]);
    printf("], ");
}

static void print_tensor(const char *name, TestTensor *tensor) {
    printf(", \"%s\": {\"dtype\": \"%s\", ", name, tensor->type->name);
    print_list("shape", tensor->shape.extents, tensor->shape.rank);
    print_list("strides", tensor->strides, tensor->shape.rank);
    printf("\"offset\": %td, \"hex\": \"",
           (unsigned char *)tensor->dl.data + tensor->dl.byte_offset - tensor->memory);
    for (size_t i = 0; i < tensor->memory_bytes; i++)
        printf("%02x", tensor->memory[i]);
    printf("\"}");
    test_tensor_free(tensor);
}

static void print_case(const ElementType *type, DataKind kind, Shape shape, uint64_t axes,
                       Random *random) {
    TestTensor *input = random_one_in(random, 3) ? test_tensor_scrambled(type, shape, random)
                                                 : test_tensor(type, shape);
    fill_slices(input, axes, kind, random);
    printf("{\"kind\": %d, \"axes\": %" PRIu64, kind, axes);
    print_tensor("input", input);
    print_tensor("mask", random_mask(&shape, random));
    printf("}\n");
}

/* The second input has the first's shape, or is a vector if only one axis is reduced. */
static void print_products(const ElementType *type, ProductKind kind, Shape shape, uint64_t axes,
                           Random *random) {
    const ElementType *other =
        random_one_in(random, 3) ? &element_types[random_below(random, ELEMENT_TYPE_COUNT)] : type;
    bool is_vector = __builtin_popcountll(axes) == 1 && random_one_in(random, 2);
    TestTensor *input = test_tensor_any_layout(type, shape, random);
    TestTensor *second =
        test_tensor(other, is_vector ? SHAPE(shape.extents[__builtin_ctzll(axes)]) : shape);
    fill_products(&(Reduction){.input = input, .second_input = second, .axes = axes}, type, kind,
                  random);
    printf("{\"kind\": %d, \"axes\": %" PRIu64, kind, axes);
    print_tensor("input", input);
    print_tensor("second", second);
    print_tensor("mask", random_mask(&shape, random));
    printf("}\n");
}

int main(void) {
    const struct {
        Shape shape;
        uint64_t axes;
    } layouts[] = {{SHAPE(3, 531), AXIS(1)},
                   {SHAPE(70, 9), AXIS(1)},
                   {SHAPE(19, 75), AXIS(0)},
                   {SHAPE(301, 3), AXIS(0)},
                   {SHAPE(5, 6, 37), AXIS(0) | AXIS(2)}};
    Random random = {1};
    for (int type = 0; type < ELEMENT_TYPE_COUNT; type++)
        for (DataKind kind = 0; kind < DATA_KIND_COUNT; kind++)
            for (int i = 0; i < COUNT_OF(layouts); i++)
                if (type < OUTPUT_FLOAT_COUNT || i == (int)(type + kind) % COUNT_OF(layouts))
                    print_case(&element_types[type], kind, layouts[i].shape, layouts[i].axes,
                               &random);
    /* Long enough to be split over threads. */
    print_case(type_named("float64"), DATA_NEAR_TIE, SHAPE(70001), AXIS(0), &random);
    for (int type = 0; type < ELEMENT_TYPE_COUNT; type++)
        for (ProductKind kind = 0; kind < PRODUCT_KIND_COUNT; kind++)
            for (int i = 0; i < COUNT_OF(layouts); i++)
                if (type < OUTPUT_FLOAT_COUNT || i == (int)(type + kind) % COUNT_OF(layouts))
                    print_products(&element_types[type], kind, layouts[i].shape, layouts[i].axes,
                                   &random);
    return ferror(stdout);
}
