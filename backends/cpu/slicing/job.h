/* One pass of a grouped, running or rolling reduction, as the CPU runs it.
 *
 * Each lane of the vectors follows a track. Neighbouring tracks are neighbouring lines; or where
 * there are too few of those, segments of one line. A chunk is a few positions of each track. */
#ifndef SAMEBITS_BACKENDS_CPU_SLICING_JOB_H
#define SAMEBITS_BACKENDS_CPU_SLICING_JOB_H

#include "backends/cpu/isa.h"
#include "ops/reduction/slicing/doubts.h"
#include "ops/reduction/slicing/passes.h"

typedef enum GroupMethod {
    BY_PILES,   /* each element of a line goes to its group's Pile */
    BY_MEMBERS, /* the positions are sorted, and each group of a line is folded in turn */
    BY_ROWS     /* the same, with a lane for each line */
} GroupMethod;

/* One thread's working memory. */
typedef struct TrackScratch {
    char *elements;        /* of two chunks */
    uint8_t *mask;         /* likewise */
    char *totals;          /* for each element of a chunk */
    char *carried, *later; /* a Total for each lane; and that for each chunk of a window */
    char *next_carried;
    char *enclosures;
    int64_t *bits;
    char *piles, *spills; /* these share their memory with the sorted groups and the tree */
} TrackScratch;

typedef struct SlicingJob {
    Lines *lines;
    const Build *build;
    const CpuIsa *isa;
    const CpuFold *fold;
    const GroupLoops *group_loops;
    const SamebitsContext *context;
    int threads;

    int64_t lanes, rows; /* of a chunk. The lanes are a multiple of the fold's key_lanes */
    int64_t tile_count;  /* of lines that are taken together */
    int parts;           /* the threads that share a tile */

    bool tracks_are_segments;
    int64_t segment_length, segment_count;
    int64_t *segment_totals; /* [line][segment][word]; NULL if no slice has a whole segment */

    GroupMethod method;

    Doubts doubts;
    Tree tree; /* of exact states, for some lines at a time */
    char *scratch;
    char *tables;
    int64_t scratch_bytes, table_bytes; /* for each thread */
} SlicingJob;

/* Chooses the shapes and the threads. */
void slicing_job_prepare(const Call *call, const CpuIsa *isa, int most_threads, Pass *pass,
                         SlicingJob *job);

/* Returns the bytes that the job needs, a multiple of 64. Unless `memory` is NULL, also gives it
 * those. */
int64_t slicing_job_lay_out(SlicingJob *job, char *memory);

TrackScratch track_scratch(const SlicingJob *job, int thread);

/* Runs task(job, item, scratch) for `count` items on the job's threads, rounding upwards. */
typedef void SlicingTask(const SlicingJob *job, int64_t item, const TrackScratch *scratch,
                         const void *closure);
void slicing_run_all(const SlicingJob *job, int64_t count, SlicingTask *task, const void *closure);

/* The steps of a pass. Each is in the file of its subject. */
void scan_lines(const SlicingJob *job);
void fold_groups(const SlicingJob *job);
void sort_groups(const Lines *lines);
void settle_doubts(const SlicingJob *job);

/* The first field of a lane's Total, among those of a chunk. */
INLINE int64_t *total_of_lane(const SlicingJob *job, char *totals, int64_t lane) {
    int64_t in_vector = lane & (job->isa->wide_lanes - 1);
    return (int64_t *)(totals + (lane - in_vector) * job->build->total_bytes) + in_vector;
}

#endif
