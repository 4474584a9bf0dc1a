#include "drawn_call.h"

#include "npy_sample.h"
#include "run_tool.h"

#include <stdarg.h>
#include <stdio.h>

void append(char text[TEXT_SIZE], const char *format, ...) {
    const size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + used, TEXT_SIZE - used, format, arguments);
    va_end(arguments);
}

Shape draw_shape(Random *random) {
    Shape shape = {.rank = 1 + (int)random_below(random, MAX_RANK)};
    static const int64_t longest[] = {MAX_ELEMENTS - 1, 14, 5, 3};
    int64_t room = MAX_ELEMENTS;
    for (int axis = 0; axis < shape.rank; axis++) {
        const int64_t extent = 2 + random_below(random, longest[shape.rank - 1]);
        shape.extents[axis] = extent <= room && !random_one_in(random, 10) ? extent : 1;
        room /= shape.extents[axis];
    }
    if (random_one_in(random, 16))
        shape.extents[random_below(random, shape.rank)] = 0;
    return shape;
}

Shape draw_broadcast(Shape full, Random *random) {
    const int dropped = random_one_in(random, 2) ? (int)random_below(random, full.rank + 1) : 0;
    Shape part = {.rank = full.rank - dropped};
    for (int axis = 0; axis < part.rank; axis++)
        part.extents[axis] = random_one_in(random, 4) ? 1 : full.extents[dropped + axis];
    return part;
}

/* Few values, so that extremes tie, and far apart, so that a sum of rounded sums would differ. */
static void draw_element(const char *type, Random *random, unsigned char *bytes) {
    static const double values[] = {0, -0.0, 1, 0.1, -3, 7, 0x1p60, -0x1p60, 0x1p-30};
    const double real =
        random_one_in(random, 100) ? __builtin_nan("") : values[random_below(random, 9)];
    const float single = (float)real;
    const int16_t integer = (int16_t)(random_below(random, 7) * 300 - 900);
    if (strcmp(type, "f8") == 0)
        memcpy(bytes, &real, sizeof real);
    else if (strcmp(type, "f4") == 0)
        memcpy(bytes, &single, sizeof single);
    else if (strcmp(type, "i2") == 0)
        memcpy(bytes, &integer, sizeof integer);
    else
        *bytes = !random_one_in(random, 3);
}

void write_random(const char *name, const char *type, Shape shape, Random *random) {
    const size_t size = (size_t)(type[1] - '0');
    const bool big_endian = size > 1 && random_one_in(random, 3);
    char header[TEXT_SIZE] = "";
    append(header, "{'descr': '%c%s', 'fortran_order': %s, 'shape': (", big_endian ? '>' : '<',
           type, random_one_in(random, 2) ? "True" : "False");
    size_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        append(header, "%d,", (int)shape.extents[axis]);
        count *= (size_t)shape.extents[axis];
    }
    append(header, ")}\n");
    unsigned char data[MAX_ELEMENTS * 8], element[8] = {0};
    for (size_t i = 0; i < count; i++) {
        draw_element(type, random, element);
        for (size_t byte = 0; byte < size; byte++)
            data[i * size + byte] = element[big_endian ? size - 1 - byte : byte];
    }
    write_npy_with_header(name, header, data, count * size);
}

bool draws_option(const SamebitsRow *row, const char *name, int64_t odds, Random *random) {
    for (int32_t i = 0; i < row->option_count; i++)
        if (strcmp(row->options[i]->name, name) == 0)
            return random_one_in(random, odds);
    return false;
}

const char *draw_type(const SamebitsOp *op, Random *random) {
    static const char *const types[] = {"f4", "f8", "i2"};
    static const DLDataType dtypes[] = {{kDLFloat, 32, 1}, {kDLFloat, 64, 1}, {kDLInt, 16, 1}};
    const int64_t drawn = random_below(random, 3);
    return types[samebits_op_has_kernel(op, "scalar", dtypes[drawn]) ? drawn : 0];
}

bool compare_with_single_call(const char *call, const char *environment, const char *device,
                              int memory) {
    const ToolRun run =
        run_tool("for f in a1 a2 b1 b2; do cat old.npy >$f; done; "
                 "samebits run %s 3<a1 4<a2 2>a3; status=$?; "
                 "%s samebits run %s --device %s --memory %d 3<b1 4<b2 2>b3; "
                 "test $? = $status && cmp a1 b1 && cmp a2 b2 && diff a3 b3 && echo $status",
                 call, environment, call, device, memory);
    cr_assert_eq(run.status, 0, "%s --memory %d\n%s%s", call, memory, run.out, run.err);
    return strcmp(run.out, "0\n") != 0;
}

int draw_memory(Random *random) {
    return 1 + (int)random_below(random, 4 << random_below(random, 9));
}
