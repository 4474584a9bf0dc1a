/* Memory between pages that fault, for the tests that put a tensor at its edge. */
#ifndef TESTS_BACKENDS_CPU_PAGE_EDGES_H
#define TESTS_BACKENDS_CPU_PAGE_EDGES_H

#include "tests/support/reduction.h"

/* A multiple of every page size. */
enum { ROOM_BYTES = 4 << 20 };

/* One for each tensor of a call. */
enum {
    INPUT_ROOM,
    SECOND_ROOM,
    MASK_ROOM,
    STATE_ROOM,
    OUTPUT_ROOM,
    ROOM_COUNT = OUTPUT_ROOM + MOST_OUTPUTS
};
extern unsigned char *rooms[ROOM_COUNT];

/* A suite's `.init`. */
void map_rooms(void);

/* Copies the tensor's memory to the start or the end of the room, and points it there. */
void move_to_edge(TestTensor *tensor, unsigned char *room, bool at_end);

#endif
