#include "tests/functions/programs/trial.h"

#include "samebits/samebits.h"
#include "tests/functions/programs/near_ties.h"
#include "tests/support/random.h"
#include "tools/samebits/gpu.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SHOWN = 8, MAX_THREADS = 256, GPU_BATCHES = 64 /* in one call */ };

typedef struct Trial {
    const Sweep *sweep;
    const Backends *backends;
    int64_t batch_count;
    uint64_t *wanted_digests, *gpu_digests; /* of each batch */
    _Atomic uint64_t isa_digests[MAX_ISAS];
    _Atomic int64_t next_batch, wrong, ties;
} Trial;

/* The inputs as the sweep gives them and the reference's results, each element in a word. Then the
 * same as tensors hold them, and a back end's results. */
typedef struct Batch {
    int count;
    uint32_t x[BATCH], y[BATCH], wanted[BATCH];
    const void *dense_x, *dense_y, *dense_wanted;
    uint16_t halves[3][BATCH];
    uint32_t results[BATCH];
} Batch;

static void require(bool succeeded, const char *(*why)(void)) {
    if (succeeded)
        return;
    (void)fprintf(stderr, "every_input: %s\n", why());
    exit(2); // NOLINT(concurrency-mt-unsafe)
}

static const char *no_room(void) { return "no memory or thread is left"; }

static void *allocated(size_t bytes) {
    void *memory = calloc(1, bytes + 1);
    require(memory, no_room);
    return memory;
}

static size_t element_bytes(const Sweep *sweep) { return sweep->type->dlpack.bits / 8; }
static bool has_tensor_y(const Sweep *sweep) { return !sweep->function->exact && !sweep->exponent; }

static const void *dense(const Sweep *sweep, const uint32_t *words, int count, uint16_t *room) {
    if (element_bytes(sweep) == 4)
        return words;
    for (int i = 0; i < count; i++)
        room[i] = (uint16_t)words[i];
    return room;
}

static int count_of_batch(const Sweep *sweep, int64_t number) {
    int64_t left = sweep->count - number * BATCH;
    return left < BATCH ? (int)left : BATCH;
}

static void fill_inputs(const Sweep *sweep, int64_t number, Batch *batch) {
    batch->count = count_of_batch(sweep, number);
    sweep->fill(sweep, number * BATCH, batch->count, batch->x, batch->y);
    batch->dense_x = dense(sweep, batch->x, batch->count, batch->halves[0]);
    batch->dense_y = dense(sweep, batch->y, batch->count, batch->halves[1]);
}

static void note_hard(void *closure, Hard hard) {
    Trial *trial = closure;
    if (hard.is_tie)
        trial->ties++;
    else if (trial->sweep->type == &types[FLOAT32] && !trial->sweep->exponent)
        offer_near_tie(trial->sweep->function, hard);
}

static void fill_batch(Trial *trial, int64_t number, Batch *batch) {
    const Sweep *sweep = trial->sweep;
    fill_inputs(sweep, number, batch);
    wanted_results(sweep->function, sweep->type, batch->x, batch->y, batch->wanted, batch->count,
                   note_hard, trial);
    batch->dense_wanted = dense(sweep, batch->wanted, batch->count, batch->halves[2]);
}

static inline uint32_t element_at(const Sweep *sweep, const void *elements, int i) {
    return element_bytes(sweep) == 4 ? ((const uint32_t *)elements)[i]
                                     : ((const uint16_t *)elements)[i];
}

/* Each place has its own odd factor, so any one wrong result changes it. That of a sweep is the sum
 * of those of its batches. */
static uint64_t digest_of(const Sweep *sweep, int64_t number, const void *results) {
    uint64_t sum = 0;
    uint32_t factor = 1;
    for (int i = 0, count = count_of_batch(sweep, number); i < count; i++, factor += 0x9e3779b2U)
        sum += (uint64_t)element_at(sweep, results, i) * factor;
    return random_bits(&(Random){sum + random_bits(&(Random){(uint64_t)number})});
}

static void compare(Trial *trial, const char *backend, const Batch *batch, const void *results) {
    if (memcmp(results, batch->dense_wanted, batch->count * element_bytes(trial->sweep)) == 0)
        return;
    for (int i = 0; i < batch->count; i++) {
        uint32_t result = element_at(trial->sweep, results, i);
        if (result == batch->wanted[i] || trial->wrong++ >= MOST_SHOWN)
            continue;
        char y[16] = "";
        if (!trial->sweep->function->exact)
            (void)snprintf(y, sizeof y, ", %#x", batch->y[i]);
        printf("WRONG on %s: %s(%#x%s) of %s is %#x; wanted %#x\n", backend,
               trial->sweep->function->name, batch->x[i], y, trial->sweep->type->name, result,
               batch->wanted[i]);
    }
}

/* On the GPU if `isa` is NULL. */
static void call(const Sweep *sweep, const char *isa, const void *x, const void *y, void *results,
                 int64_t count) {
    const void *data[] = {x, y, results};
    DLTensor tensors[3];
    SamebitsValue arguments[3];
    for (int i = 0; i < 3; i++) {
        tensors[i] = (DLTensor){
            (void *)data[i], {isa ? kDLCPU : kDLCUDA, 0}, 1, sweep->type->dlpack, &count, NULL, 0};
        arguments[i] = (SamebitsValue){SAMEBITS_VALUE_TENSOR, .as.tensor = &tensors[i]};
    }
    if (sweep->function->exact)
        arguments[1] = arguments[2];
    else if (sweep->exponent)
        arguments[1] = (SamebitsValue){SAMEBITS_VALUE_FLOAT, .as.real = sweep->exponent};
    SamebitsContext context = {sizeof context, .isa = isa, .threads = 1};
    require(samebits_call(samebits_op_find(sweep->function->name), &context, arguments,
                          sweep->function->exact ? 2 : 3, NULL) == SAMEBITS_OK,
            samebits_last_error);
}

/* Results start as all ones, which is a NaN that no function gives. */
static void *try_on_cpu(void *closure) {
    Trial *trial = closure;
    const Sweep *sweep = trial->sweep;
    Batch *batch = allocated(sizeof *batch);
    for (int64_t number; (number = trial->next_batch++) < trial->batch_count;) {
        if (trial->backends->has_reference) {
            fill_batch(trial, number, batch);
            trial->wanted_digests[number] = digest_of(sweep, number, batch->dense_wanted);
        } else if (trial->backends->isa_count > 0) {
            fill_inputs(sweep, number, batch);
        }
        for (int i = 0; i < trial->backends->isa_count; i++) {
            const char *isa = trial->backends->isas[i];
            memset(batch->results, 0xff, sizeof batch->results);
            call(sweep, isa, batch->dense_x, batch->dense_y, batch->results, batch->count);
            trial->isa_digests[i] += digest_of(sweep, number, batch->results);
            if (trial->backends->has_reference)
                compare(trial, isa, batch, batch->results);
        }
    }
    free(batch);
    mpfr_free_cache();
    return NULL;
}

/* Returns the results of up to GPU_BATCHES from `first` on, which last until the next call. */
static const char *gpu_results(const Trial *trial, int64_t first, Batch *batch) {
    enum { X, Y, RESULTS, BUFFERS };
    static char *host[BUFFERS], *device[BUFFERS];
    for (int i = 0; i < BUFFERS && !host[i]; i++) {
        host[i] = gpu_allocate(kDLCUDAHost, sizeof batch->x * GPU_BATCHES);
        device[i] = gpu_allocate(kDLCUDA, sizeof batch->x * GPU_BATCHES);
        require(host[i] && device[i], gpu_error);
    }
    const Sweep *sweep = trial->sweep;
    size_t bytes = 0;
    for (int64_t at = first; at < first + GPU_BATCHES && at < trial->batch_count; at++) {
        fill_inputs(sweep, at, batch);
        memcpy(host[X] + bytes, batch->dense_x, batch->count * element_bytes(sweep));
        if (has_tensor_y(sweep))
            memcpy(host[Y] + bytes, batch->dense_y, batch->count * element_bytes(sweep));
        bytes += batch->count * element_bytes(sweep);
    }
    require(gpu_upload(device[X], host[X], bytes) && gpu_fill(device[RESULTS], 0xff, bytes) &&
                gpu_upload(device[Y], host[Y], has_tensor_y(sweep) ? bytes : 0),
            gpu_error);
    call(sweep, NULL, device[X], device[Y], device[RESULTS],
         (int64_t)(bytes / element_bytes(sweep)));
    require(gpu_download(host[RESULTS], device[RESULTS], bytes), gpu_error);
    return host[RESULTS];
}

static void try_on_gpu(Trial *trial, Batch *batch) {
    const char *results = NULL;
    for (int64_t number = 0; number < trial->batch_count; number++) {
        results = number % GPU_BATCHES ? results + BATCH * element_bytes(trial->sweep)
                                       : gpu_results(trial, number, batch);
        trial->gpu_digests[number] = digest_of(trial->sweep, number, results);
    }
}

/* The GPU did not wait for the reference, so a batch with another digest is run again. */
static void show_gpu_faults(Trial *trial, Batch *batch) {
    for (int64_t number = 0; number < trial->batch_count && trial->wrong < MOST_SHOWN; number++)
        if (trial->gpu_digests[number] != trial->wanted_digests[number]) {
            const char *results = gpu_results(trial, number, batch);
            fill_batch(trial, number, batch);
            compare(trial, "cuda", batch, results);
        }
}

static uint64_t sum_of(const uint64_t *digests, int64_t count) {
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += digests[i];
    return sum;
}

static bool report(const Trial *trial) {
    const Sweep *sweep = trial->sweep;
    const Backends *backends = trial->backends;
    uint64_t wanted = sum_of(trial->wanted_digests, trial->batch_count);
    bool is_right = trial->wrong == 0;
    printf("%s of %s, %s: %" PRId64, sweep->function->name, sweep->type->name, sweep->name,
           sweep->count);
    if (trial->ties > 0)
        printf(", with %" PRId64 " ties", (int64_t)trial->ties);
    if (backends->has_reference)
        printf("; reference %016" PRIx64, wanted);
    else
        printf("; no reference");
    for (int i = 0; i < backends->isa_count + backends->has_gpu; i++) {
        bool is_gpu = i == backends->isa_count;
        uint64_t digest =
            is_gpu ? sum_of(trial->gpu_digests, trial->batch_count) : trial->isa_digests[i];
        printf(", %s %016" PRIx64, is_gpu ? "cuda" : backends->isas[i], digest);
        wanted = backends->has_reference || i > 0 ? wanted : digest;
        is_right &= digest == wanted;
    }
    puts(!is_right ? "; WRONG" : backends->has_reference ? "; ok" : "");
    return is_right;
}

bool try_sweep(const Sweep *sweep, const Backends *backends) {
    Trial trial = {sweep, backends, .batch_count = (sweep->count + BATCH - 1) / BATCH};
    trial.wanted_digests = allocated(trial.batch_count * sizeof(uint64_t));
    trial.gpu_digests = allocated(trial.batch_count * sizeof(uint64_t));
    Batch *batch = allocated(sizeof *batch);
    pthread_t threads[MAX_THREADS];
    int started = 0;
    while (started < backends->threads && started < MAX_THREADS && started < trial.batch_count)
        require(pthread_create(&threads[started++], NULL, try_on_cpu, &trial) == 0, no_room);
    if (backends->has_gpu)
        try_on_gpu(&trial, batch);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    if (backends->has_gpu && backends->has_reference)
        show_gpu_faults(&trial, batch);
    bool is_right = report(&trial);
    free(batch);
    free(trial.gpu_digests);
    free(trial.wanted_digests);
    return is_right;
}
