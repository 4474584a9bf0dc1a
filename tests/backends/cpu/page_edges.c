#include "tests/backends/cpu/page_edges.h"

#include <criterion/criterion.h>
#include <string.h>
#include <sys/mman.h>

unsigned char *rooms[ROOM_COUNT];

/* ROOM_BYTES of memory between pages that fault. */
static unsigned char *map_fenced_room(void) {
    unsigned char *all = mmap(NULL, 3 * ROOM_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(all, MAP_FAILED);
    cr_assert_eq(mprotect(all + ROOM_BYTES, ROOM_BYTES, PROT_READ | PROT_WRITE), 0);
    return all + ROOM_BYTES;
}

void map_rooms(void) {
    for (int i = 0; i < ROOM_COUNT; i++)
        rooms[i] = map_fenced_room();
}

void move_to_edge(TestTensor *tensor, unsigned char *room, bool at_end) {
    if (tensor->memory_bytes > ROOM_BYTES)
        cr_assert_fail("the room is too small");
    tensor->dl.data = at_end ? room + ROOM_BYTES - tensor->memory_bytes : room;
    memcpy(tensor->dl.data, tensor->memory, tensor->memory_bytes);
}
