/* Random files and command lines for `samebits run`, to hold its blocks to the single call. */
#ifndef SAMEBITS_TESTS_DRAWN_CALL_H
#define SAMEBITS_TESTS_DRAWN_CALL_H

#include "tools/samebits/random.h"

#include <samebits/samebits.h>
#include <stdbool.h>

enum { MAX_RANK = 4, MAX_ELEMENTS = 240, TEXT_SIZE = 512 };

typedef struct Shape {
    int rank;
    int64_t extents[MAX_RANK];
} Shape;

void append(char text[TEXT_SIZE], const char *format, ...) __attribute__((format(printf, 2, 3)));

Shape draw_shape(Random *random);
Shape draw_broadcast(Shape full, Random *random);

/* "f4", "f8" or "i2": one that the op takes. */
const char *draw_type(const SamebitsOp *op, Random *random);

/* True once in `odds` times, if the op has that option. */
bool draws_option(const SamebitsRow *row, const char *name, int64_t odds, Random *random);

int draw_memory(Random *random);

/* A file of such a type, or of "b1", in a random order and byte order. */
void write_random(const char *name, const char *type, Shape shape, Random *random);

/* `call` writes to /dev/fd/3 and perhaps 4, which start as copies of old.npy. The default memory
 * holds these files, so the first run is a single call. Returns whether both runs were refused. */
bool compare_with_single_call(const char *call, const char *environment, const char *device,
                              int memory);

#endif
