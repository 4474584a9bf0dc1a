/* Makes one request of this thread for memory or a thread fail. */
#ifndef TESTS_SUPPORT_SHORTAGE_H
#define TESTS_SUPPORT_SHORTAGE_H

#include <stdbool.h>
#include <stdint.h>

typedef enum Resource { ALLOCATION, THREAD } Resource;

/* Request `number`, counted from 1, will fail. */
void shortage_begin(Resource resource, int number);

/* Returns whether it came to that request. */
bool shortage_end(void);

/* The memory that this thread has asked for so far, whether or not it was freed. */
int64_t bytes_requested(void);

#endif
