/* What the files of this folder share. A function that returns false has reported why. */
#ifndef SAMEBITS_TOOL_RUN_SLICING_JOB_H
#define SAMEBITS_TOOL_RUN_SLICING_JOB_H

#include "../blocks.h"

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

/* A stretch of positions, or of groups. */
typedef struct Range {
    int64_t start, count;
} Range;

typedef struct Job {
    Stream stream;
    SamebitsSlicing asked;    /* for the whole files */
    SamebitsSlicing *slicing; /* for the current block: the one that the call points to */
    int32_t axis;             /* from the first */
    int64_t length;           /* of a line */
    int64_t span;             /* the most positions in a block */
    int32_t labels_position;  /* among the call's arguments; it is that of the axis */
    int32_t mask_position;    /* or -1 without `where` */
    bool gives_indices;
    int bucket_bits; /* a bucket has 2 to this power groups; one may have them all */
    Buffer counts;   /* for shortage.h */
} Job;

/* Chooses the blocks and the buckets, or refuses if `memory` is too little for any good choice. */
bool plan_blocks(Job *job, size_t memory);

/* Each of these writes all the results of the current block's tile. */
bool write_running(Job *job);
bool write_windows(Job *job);
bool write_groups(Job *job);

static inline int64_t count_buckets(int64_t groups, int bucket_bits) {
    return ((groups - 1) >> bucket_bits) + 1;
}

static inline int64_t lines_in_tile(const Job *job) {
    int64_t lines = 1;
    for (int32_t axis = 0; axis < job->stream.block.rank; axis++)
        lines *= axis == job->axis ? 1 : job->stream.block.extents[axis];
    return lines;
}

/* The current tile, with that range along the axis. */
static inline Box box_of_range(const Job *job, Range range) {
    Box box = job->stream.block;
    box.start[job->axis] = range.start;
    box.extents[job->axis] = range.count;
    return box;
}

/* Makes those positions of the tile the call's inputs. */
static inline bool load_positions(Job *job, Range positions) {
    job->stream.block = box_of_range(job, positions);
    return blocks_load_inputs(&job->stream);
}

/* The current block of the mask, or NULL. */
static inline const Array *loaded_mask(const Job *job) {
    return job->mask_position < 0 ? NULL : &job->stream.inputs[job->mask_position].array;
}

#endif
