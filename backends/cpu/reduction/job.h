/* A reduction as the CPU runs it: slices are taken a tile at a time, and a tile's slices may be
 * split into parts that different threads fold. */
#ifndef SAMEBITS_BACKENDS_CPU_REDUCTION_JOB_H
#define SAMEBITS_BACKENDS_CPU_REDUCTION_JOB_H

#include "backends/cpu/float_mode.h"
#include "backends/cpu/isa.h"

enum { BUFFER_BYTES = 8192 };

typedef struct Job {
    Reduction reduction;
    Axis broadcast; /* broadcast.h */
    const SamebitsContext *context;
    const CpuIsa *isa;
    const CpuFold *fold;
    bool is_brief;        /* brief.h */
    bool is_plain_sum;    /* plain_sums.h */
    bool along;           /* vectors run along one slice; otherwise across neighbouring slices */
    bool in_place;        /* the vectors can be read where they are, not from a gathered copy */
    bool makes_states;    /* so every element must be read, even once the answers are known */
    bool joins_stretches; /* short ones are copied end to end, and folded as one */
    bool takes_handfuls, sifts;
    int64_t tile_width; /* the most slices in a tile, or in a line of a brief one */
    int64_t tile_lines; /* of a brief one */
    int64_t capacity;   /* the lanes that a Scratch has room for */
    int64_t tile_count;
    int threads;
    int parts;              /* 1, when threads take whole tiles, or `threads` */
    FloatMode callers_mode; /* set for each run, if there are several parts */
    bool has_scratch_on_stack;
    char *scratch;
    int64_t scratch_bytes;    /* for each thread */
    int64_t transposed_bytes; /* of those, for the exact path on columns; may be 0 */
    int64_t backlog_bytes;    /* likewise; if 0, a backlog has the buffer */
    int64_t states_bytes;     /* and for the states of a shared tile; may be 0 */
} Job;

/* Neighbouring slices along the first kept axis. */
typedef struct Tile {
    Offsets at;
    int64_t width;
    bool takes_handfuls;
} Tile;

/* One whose parts go to different threads. */
typedef struct SharedTile {
    const Job *job;
    Tile tile;
} SharedTile;

/* The states of a tile's slices. */
typedef struct TileStates {
    int64_t *first;
    int64_t stride; /* in words */
} TileStates;

INLINE int64_t *state_at(TileStates states, int64_t slice) {
    return states.first + slice * states.stride;
}

/* One thread's working memory. */
typedef struct Scratch {
    char *buffer; /* 2 * BUFFER_BYTES: gathered elements, then their mask */
    char *totals;
    char *spare; /* for `down`, for Enclosures, or for more totals */
    int64_t *bits;
    char *transposed;
    int64_t *backlog; /* exact states */
    int64_t *states;
} Scratch;

/* Chooses the loop shape, the tiles and the threads. The caller then supplies `scratch`. */
void job_prepare(const Call *call, const CpuIsa *isa, int most_threads, Job *job);

/* Runs task(closure, part) for each part, from any floating-point mode. The host's parallel-for
 * runs in the caller's mode instead, since any threads that it starts would keep ours for good. */
void job_run_parts(const Job *job, void (*task)(void *closure, int32_t part), void *closure);

Scratch job_scratch(const Job *job, int thread);
Tile job_tile(const Job *job, int64_t number);

/* The first field of a slice, in an array of Totals or Enclosures with `bytes` for each lane. */
INLINE char *lane_at(const Job *job, char *array, int64_t bytes, int64_t slice) {
    int64_t lane = slice & (job->isa->wide_lanes - 1);
    return array + (slice - lane) * bytes + lane * (int64_t)sizeof(int64_t);
}

/* Of the Total in which `along` keeps one row. */
INLINE int64_t row_total_bytes(const Job *job) {
    return (int64_t)job->reduction.build->total_bytes * job->isa->wide_lanes;
}

INLINE Offsets moved_along(Offsets at, const Axis *axis, int64_t steps) {
    for (int operand = 0; operand < MAX_OPERANDS; operand++)
        at.of[operand] += steps * axis->stride.of[operand];
    return at;
}

/* Positions [begin, end) of each slice, or such tile numbers. */
typedef struct Range {
    int64_t begin, end;
} Range;

/* One of `shares` nearly equal ones, of [0, count). */
INLINE Range share_of(int64_t count, int share, int shares) {
    if (shares == 1)
        return (Range){0, count};
    return (Range){count * share / shares, count * (share + 1) / shares};
}

/* A stretch of the first reduced axis. */
typedef struct Stretch {
    Offsets at;
    int64_t length;
} Stretch;

/* The longest that starts at element `position` of each of the tile's slices, up to `end`. */
INLINE Stretch stretch_at(const Plan *plan, const Tile *tile, int64_t position, int64_t end) {
    int64_t extent = plan->axes[0].extent;
    Stretch stretch = {locate(plan->axes, plan->reduced_rank, position), end - position};
    if (plan->reduced_rank > 1)
        stretch.length = smaller(stretch.length, extent - position % extent);
    stretch.at.of[INPUT] += tile->at.of[INPUT];
    stretch.at.of[SECOND_INPUT] += tile->at.of[SECOND_INPUT];
    stretch.at.of[MASK] += tile->at.of[MASK];
    stretch.at.of[INDEX] += plan->first_index;
    return stretch;
}

INLINE Range part_of(const Job *job, int part) {
    return share_of(job->reduction.plan.slice_length, part, job->parts);
}

#endif
