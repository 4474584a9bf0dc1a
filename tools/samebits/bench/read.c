#include "read.h"

#include "../clock.h"

#include <pthread.h>

enum {
    LINE = 64,
    STEP = 4 * LINE,
    LEAST_BYTES_PER_THREAD = 128 * 1024 /* less is read sooner than a thread wakes */
};

typedef struct Part {
    const unsigned char *data;
    size_t steps;
    bool four_streams;
    int64_t repeats;
    pthread_rwlock_t *gate;
    pthread_t thread;
} Part;

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

ALWAYS_INLINE void read_lines(const Part *part, void (*load_line)(const void *line)) {
    const size_t steps = part->steps;
    const size_t gap = part->four_streams ? steps * LINE : LINE;
    const size_t advance = part->four_streams ? LINE : STEP;
    for (int64_t repeat = 0; repeat < part->repeats; repeat++) {
        const unsigned char *line = part->data;
        for (size_t step = 0; step < steps; step++, line += advance) {
            load_line(line);
            load_line(line + gap);
            load_line(line + (2 * gap));
            load_line(line + (3 * gap));
        }
    }
}

/* A volatile load must happen, though nothing uses its value. */
typedef uint64_t Vector16 __attribute__((vector_size(16), may_alias));
ALWAYS_INLINE void load_by_16(const void *line) {
    const volatile Vector16 *vectors = line;
    (void)vectors[0], (void)vectors[1], (void)vectors[2], (void)vectors[3];
}

#ifdef __x86_64__
typedef uint64_t Vector32 __attribute__((vector_size(32), may_alias));
__attribute__((target("avx2"))) ALWAYS_INLINE void load_by_32(const void *line) {
    const volatile Vector32 *vectors = line;
    (void)vectors[0], (void)vectors[1];
}

typedef uint64_t Vector64 __attribute__((vector_size(64), may_alias));
__attribute__((target("avx512f"))) ALWAYS_INLINE void load_by_64(const void *line) {
    (void)*(const volatile Vector64 *)line;
}

__attribute__((target("avx2"))) static void read_avx2(const Part *part) {
    read_lines(part, load_by_32);
}

__attribute__((target("avx512f"))) static void read_avx512(const Part *part) {
    read_lines(part, load_by_64);
}
#endif

static void read_part(const Part *part) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        (__builtin_cpu_supports("avx512f") ? read_avx512 : read_avx2)(part);
        return;
    }
#endif
    read_lines(part, load_by_16);
}

static void *read_when_gate_opens(void *closure) {
    const Part *part = closure;
    pthread_rwlock_rdlock(part->gate);
    pthread_rwlock_unlock(part->gate);
    read_part(part);
    return NULL;
}

bool time_cpu_read(const void *data, size_t bytes, int64_t threads, bool four_streams,
                   int64_t repeats, double *seconds) {
    size_t count = bytes / LEAST_BYTES_PER_THREAD;
    if (count > (size_t)threads)
        count = (size_t)threads;
    if (count > BENCH_MAX_THREADS)
        count = BENCH_MAX_THREADS;
    if (count == 0)
        count = 1;

    /* The gate keeps the making of threads out of the time. */
    pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
    Part parts[BENCH_MAX_THREADS];
    const size_t steps = (bytes + STEP - 1) / STEP;
    for (size_t i = 0; i < count; i++) {
        const size_t first = steps * i / count;
        parts[i] = (Part){.data = (const unsigned char *)data + (first * STEP),
                          .steps = (steps * (i + 1) / count) - first,
                          .four_streams = four_streams,
                          .repeats = repeats,
                          .gate = &gate};
    }
    pthread_rwlock_wrlock(&gate);
    size_t started = 1;
    while (started < count &&
           pthread_create(&parts[started].thread, NULL, read_when_gate_opens, &parts[started]) == 0)
        started++;

    const double start = seconds_now();
    pthread_rwlock_unlock(&gate);
    read_part(&parts[0]);
    for (size_t i = 1; i < started; i++)
        pthread_join(parts[i].thread, NULL);
    *seconds = seconds_now() - start;
    pthread_rwlock_destroy(&gate);
    return started == count;
}
