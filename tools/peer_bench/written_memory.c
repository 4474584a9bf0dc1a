/* Measures the memory that a call writes to: heap, static data and the stacks of all its threads.
 *
 * A child process makes the call. It shares each page with its parent until it writes to it, so
 * its private pages are those that it has used. */
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* -1 if the system will not say. */
static int64_t private_bytes(void) {
    static const char label[] = "Private_Dirty:";
    char text[4096] = {0};
    const int file = open("/proc/self/smaps_rollup", O_RDONLY);
    const char *found = read(file, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;
    close(file);
    return found ? strtoll(found + strlen(label), NULL, 10) * 1024 : -1;
}

static int64_t measure(int (*function)(void *), void *closure, void *output, size_t output_bytes) {
    /* A huge page would count in full, and freed memory must stay until it is counted. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    memset(output, 0, output_bytes);
    const int64_t before = private_bytes();
    return before < 0 || function(closure) != 0 ? -1 : private_bytes() - before;
}

/* The bytes that function(closure) uses beyond its output, or -1 if anything fails. */
int64_t written_memory(int (*function)(void *), void *closure, void *output, size_t output_bytes) {
    int ends[2];
    int64_t bytes = -1;
    if (pipe(ends) != 0)
        return -1;
    const pid_t child = fork();
    if (child == 0) {
        bytes = measure(function, closure, output, output_bytes);
        _exit(write(ends[1], &bytes, sizeof bytes) != sizeof bytes);
    }
    close(ends[1]);
    if (read(ends[0], &bytes, sizeof bytes) != sizeof bytes)
        bytes = -1;
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return bytes;
}
