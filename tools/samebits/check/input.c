#include "input.h"

#include "../dtype.h"
#include "../report.h"
#include "kind.h"

#include <stdlib.h>
#include <string.h>

void *check_allocate(int64_t count, size_t size) {
    const size_t bytes = (size_t)count * size;
    void *memory = malloc(bytes > 0 ? bytes : 1);
    if (!memory)
        exit(report_error("check: no memory for %zu bytes", bytes));
    return memory;
}

Stored *input_add(Input *input, Layout layout, const Encoding *type, Random *random) {
    Stored *stored = &input->stored[input->stored_count++];
    *stored = (Stored){.layout = layout,
                       .type = *type,
                       .bytes = (size_t)layout_span(&layout) * type->size,
                       .skew = random_one_in(random, 5) ? (size_t)random_below(random, 8) : 0};
    stored->storage =
        (unsigned char *)check_allocate(1, stored->skew + stored->bytes) + stored->skew;
    stored->origin = stored->storage + ((size_t)layout_origin(&layout) * type->size);
    memset(stored->storage, random_one_in(random, 2) ? 0x7b : 0xfb, stored->bytes);
    return stored;
}

static DLDataType common_type(const Encoding *a, const Encoding *b) {
    if (dtype_equal(a->dtype, b->dtype))
        return a->dtype;
    if (!a->is_float && !b->is_float)
        return (DLDataType){a->dtype.code == kDLUInt && b->dtype.code == kDLUInt ? kDLUInt : kDLInt,
                            64, 1};
    if (a->is_float != b->is_float)
        return a->is_float ? a->dtype : b->dtype;
    if (a->size == b->size)
        return (DLDataType){kDLFloat, 32, 1};
    return a->size > b->size ? a->dtype : b->dtype;
}

void input_mix_types(Input *input, const Encoding *a, const Encoding *b) {
    encoding_init(&input->type, common_type(a, b));
}

void input_create(Input *input, const Case *source, const Encoding *type) {
    Random random = source->random;
    *input = (Input){.source = source, .type = *type};
    source->kind->fill_input(input, &random);
}

void input_free(Input *input) {
    for (int32_t i = 0; i < input->stored_count; i++)
        free(input->stored[i].storage - input->stored[i].skew);
    free(input->patterns);
    free(input->facts);
}
