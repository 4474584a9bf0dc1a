/* A temporary file with the current tile, sorted by bucket.
 *
 * It has a record for each position that is in a group. Those of a bucket keep their order, so ties
 * between indices are decided as they would be in the files. */
#ifndef SAMEBITS_TOOL_RUN_SLICING_SPILL_H
#define SAMEBITS_TOOL_RUN_SLICING_SPILL_H

#include "job.h"

enum {
    SPILL_MOST_BUCKET_BITS = 30, /* a record's label is an int32 */
    SPILL_BUCKET_BYTES = 24,     /* the memory for each bucket */
    SPILL_POSITION_BYTES = 32    /* and at most this for each position, besides its elements */
};

/* Where each field lies in a record, in bytes. Only an index op's begins with its position. The
 * label counts from the bucket's first group. */
typedef struct RecordLayout {
    int64_t values, label, mask, bytes;
} RecordLayout;

typedef struct Spill {
    Job *job;
    NewFile file;
    char name[PATH_MAX]; /* for messages */
    RecordLayout layout;
    int64_t bucket_count;
    Buffer tables;
    int64_t *firsts; /* each bucket's first record, and then the count of all */
    Buffer places;   /* for each position of a block: its group, and then its record */
    Piece records;   /* of one block */
    Range loaded;
} Spill;

/* Reads the tile, and writes the file in TMPDIR. It has no name there, so nothing is left behind.
 * The spill needs spill_close whatever the result. */
bool spill_open(Spill *spill, Job *job);
void spill_close(Spill *spill);

Range spill_records_of(const Spill *spill, int64_t bucket);

/* Makes up to a block of records the call's inputs. */
bool spill_load(Spill *spill, Range records);

/* The fetched results are numbers of these records, or -1. This makes them positions. */
bool spill_restore_indices(Spill *spill, Range records);

#endif
