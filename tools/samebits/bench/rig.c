#include "rig.h"

#include "../clock.h"
#include "../dtype.h"
#include "../encoding.h"
#include "../gpu.h"
#include "../invoke.h"
#include "../random.h"
#include "../report.h"
#include "read.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    /* A prime, so that copies of the tile line up with no row or column. */
    TILE_ELEMENTS = 1048573,
    /* Buffers are whole huge pages, which also leaves the plain reads room to round up. */
    HUGE_PAGE = 2 << 20,
    SAMPLES = 7
};

/* Long enough to hide the clock, and on a GPU the first launch. */
static const double sample_seconds = 2e-3;

/* ---- Memory ---- */

static bool release(const Rig *rig, RigBuffer *buffer) {
    void *memory = buffer->memory;
    *buffer = (RigBuffer){0};
    if (rig->on_gpu)
        return gpu_did(gpu_free(kDLCUDA, memory));
    free(memory);
    return true;
}

static bool reserve(const Rig *rig, RigBuffer *buffer, size_t bytes) {
    if (buffer->bytes >= bytes)
        return true;
    if (!release(rig, buffer))
        return false;
    bytes = (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    void *memory = rig->on_gpu ? gpu_allocate(kDLCUDA, bytes) : aligned_alloc(HUGE_PAGE, bytes);
    if (!memory) {
        report_error("cannot allocate %zu bytes: %s", bytes,
                     rig->on_gpu ? gpu_error() : "out of memory");
        return false;
    }
    if (!rig->on_gpu)
        (void)madvise(memory, bytes, MADV_HUGEPAGE); /* as NumPy asks for its large arrays */
    *buffer = (RigBuffer){memory, bytes};
    return true;
}

bool rig_free(Rig *rig) {
    return release(rig, &rig->input) && release(rig, &rig->output) && release(rig, &rig->workspace);
}

/* Box and Muller's method. Integers get a spread of 25 to fit in a byte, and bool the sign. */
static uint64_t normal_element(const Encoding *type, Random *random) {
    const double radius = sqrt(-2 * log((double)((random_bits(random) >> 11) + 1) * 0x1p-53));
    const double value = radius * cos((double)(random_bits(random) >> 11) * 0x1p-52 * M_PI);
    if (type->dtype.code == kDLBool)
        return value > 0;
    if (type->is_float)
        return encoding_from_double(type, value);
    return encoding_from_double(type, (25 * value) + (type->sign ? 0 : 128));
}

/* Repeats the first `filled` bytes of the input up to `bytes`. */
static bool repeat_tile(const Rig *rig, size_t filled, size_t bytes) {
    unsigned char *input = rig->input.memory;
    for (; filled < bytes; filled *= 2) {
        const size_t count = filled < bytes - filled ? filled : bytes - filled;
        if (!rig->on_gpu)
            memcpy(input + filled, input, count);
        else if (!gpu_did(gpu_copy(input + filled, input, count)))
            return false;
    }
    return true;
}

bool rig_fill(Rig *rig, DLDataType dtype, int64_t elements) {
    Encoding type;
    if (!encoding_init(&type, dtype)) {
        report_error("bench cannot make %s data", dtype_name(dtype));
        return false;
    }
    rig->dtype = dtype;
    const size_t bytes = (size_t)elements * type.size;
    const size_t tile_bytes = elements < TILE_ELEMENTS ? bytes : TILE_ELEMENTS * type.size;
    if (!reserve(rig, &rig->input, bytes))
        return false;
    unsigned char *tile = rig->on_gpu ? malloc(tile_bytes) : rig->input.memory;
    if (!tile) {
        report_error("cannot allocate %zu bytes: out of memory", tile_bytes);
        return false;
    }
    Random random = {0};
    for (size_t byte = 0; byte < tile_bytes; byte += type.size)
        encoding_store(&type, tile + byte, normal_element(&type, &random));
    if (rig->on_gpu) {
        const bool uploaded = gpu_did(gpu_upload(rig->input.memory, tile, tile_bytes));
        free(tile);
        if (!uploaded)
            return false;
    }
    return repeat_tile(rig, tile_bytes, bytes);
}

/* ---- Timing ---- */

/* The CPU has two ways to read, and the faster one is the ceiling. */
typedef enum Work { CALL, READ, READ_FOUR_STREAMS, WORK_COUNT } Work;

typedef struct Cell {
    const Rig *rig;
    size_t bytes;
    Invocation call;
    SamebitsContext context;
    DLTensor inputs[INVOCATION_MAX_ARGUMENTS];
    DLTensor outputs[INVOCATION_MAX_ARGUMENTS];
    SamebitsNeeds needs;
} Cell;

static bool repeat_work(const Cell *cell, Work work, int64_t repeats) {
    for (int64_t i = 0; i < repeats; i++)
        if (work == CALL ? !library_did(invocation_call(&cell->call, &cell->context))
                         : !gpu_did(gpu_plain_read(cell->rig->input.memory, cell->bytes)))
            return false;
    return true;
}

/* Gives the mean time of `repeats` runs, back to back. */
static bool sample(const Cell *cell, Work work, int64_t repeats, double *seconds) {
    const Rig *rig = cell->rig;
    bool timed = false;
    if (rig->on_gpu) {
        /* The untimed run keeps the GPU busy while the first timed one is enqueued. */
        timed = repeat_work(cell, work, 1) && gpu_did(gpu_timer_start()) &&
                repeat_work(cell, work, repeats) && gpu_did(gpu_timer_stop(seconds));
    } else if (work == CALL) {
        const double start = seconds_now();
        timed = repeat_work(cell, work, repeats);
        *seconds = seconds_now() - start;
    } else {
        timed = time_cpu_read(rig->input.memory, cell->bytes, rig->threads,
                              work == READ_FOUR_STREAMS, repeats, seconds);
        if (!timed)
            report_error("cannot start the threads of the plain read");
    }
    *seconds /= (double)repeats;
    return timed;
}

/* Warms up, and finds how many runs fill a sample. */
static bool calibrate(const Cell *cell, Work work, int64_t *repeats) {
    double seconds = 0;
    if (!sample(cell, work, 1, &seconds))
        return false;
    for (*repeats = 1; sample(cell, work, *repeats, &seconds); *repeats *= 8) {
        if (seconds * (double)*repeats >= sample_seconds / 8) {
            *repeats = (int64_t)ceil(sample_seconds / seconds);
            return true;
        }
    }
    return false;
}

static int compare_seconds(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double samples[SAMPLES]) {
    qsort(samples, SAMPLES, sizeof *samples, compare_seconds);
    return samples[SAMPLES / 2];
}

static bool time_cell(const Cell *cell, Timing *timing) {
    const int work_count = cell->rig->on_gpu ? READ_FOUR_STREAMS : WORK_COUNT;
    int64_t repeats[WORK_COUNT] = {0};
    double samples[WORK_COUNT][SAMPLES] = {{0}};
    for (int work = 0; work < work_count; work++)
        if (!calibrate(cell, (Work)work, &repeats[work]))
            return false;
    for (int i = 0; i < SAMPLES; i++)
        for (int work = 0; work < work_count; work++)
            if (!sample(cell, (Work)work, repeats[work], &samples[work][i]))
                return false;
    *timing = (Timing){median(samples[CALL]), INFINITY};
    for (int work = READ; work < work_count; work++)
        timing->read_seconds = fmin(timing->read_seconds, median(samples[work]));
    return true;
}

static bool provide_outputs(Rig *rig, Cell *cell) {
    SamebitsNeeds *needs = &cell->needs;
    if (!library_did(invocation_query(&cell->call, needs)))
        return false;
    size_t bytes = dtype_size(needs->dtype);
    for (int32_t axis = 0; axis < needs->rank; axis++)
        bytes *= (size_t)needs->shape[axis];
    const int32_t count = cell->call.row->output_count;
    if (!reserve(rig, &rig->output, bytes * (size_t)count) ||
        !reserve(rig, &rig->workspace, needs->workspace_bytes))
        return false;

    for (int32_t i = 0; i < count; i++) {
        cell->outputs[i] = (DLTensor){.data = rig->output.memory + (bytes * (size_t)i),
                                      .device = cell->inputs[0].device,
                                      .ndim = needs->rank,
                                      .dtype = needs->dtype,
                                      .shape = needs->shape};
        invocation_set_output(&cell->call, i, &cell->outputs[i]);
    }
    cell->context.workspace = rig->workspace.memory;
    cell->context.workspace_bytes = rig->workspace.bytes;
    return true;
}

bool rig_measure(Rig *rig, const SamebitsOp *op, BenchShape shape, Timing *timing) {
    const size_t size = dtype_size(rig->dtype);
    Cell cell = {
        .rig = rig,
        .bytes = (size_t)shape.elements * size,
        .context = {.size = sizeof cell.context, .stream = gpu_stream(), .threads = rig->threads},
    };
    invocation_init(&cell.call, op);
    int64_t offset = shape.offset;
    for (int32_t i = 0; i < cell.call.row->input_count; i++) {
        BenchInput *input = i == 0 ? &shape.first : &shape.later;
        cell.inputs[i] = (DLTensor){.data = rig->input.memory,
                                    .device = {rig->on_gpu ? kDLCUDA : kDLCPU, 0},
                                    .ndim = shape.rank,
                                    .dtype = rig->dtype,
                                    .shape = input->extents,
                                    .strides = input->strides,
                                    .byte_offset = (uint64_t)offset * size};
        invocation_set_input(&cell.call, i, &cell.inputs[i]);
        offset += input->elements;
    }
    invocation_set_axes(&cell.call, "axis", shape.axes, shape.axis_count);
    return provide_outputs(rig, &cell) && time_cell(&cell, timing);
}
