/* Moving a chunk of some tracks between the tensors and a thread's scratch. */
#ifndef SAMEBITS_BACKENDS_CPU_SLICING_TRACKS_H
#define SAMEBITS_BACKENDS_CPU_SLICING_TRACKS_H

#include "backends/cpu/slicing/job.h"

/* Row r of track t is the position, or the result, first + t * step + r of its line. A row may lie
 * outside the line; it is then neither read nor written. */
typedef struct Tracks {
    int64_t count;
    int64_t line; /* of the first */
    int64_t first;
    int64_t step; /* 0 if each track is the next line; otherwise all are of one line */
    Offsets at;   /* where the first one's line starts */
} Tracks;

/* The lines of a tile, from their starts. */
Tracks tracks_across(const SlicingJob *job, int64_t tile);

Tracks tracks_along(const SlicingJob *job, int64_t line, int64_t first, int64_t step,
                    int64_t count);

INLINE int64_t line_of_track(const Tracks *tracks, int64_t track) {
    return tracks->line + (tracks->step ? 0 : track);
}

/* Copies rows into the scratch, from its `first_row` on. The caller completes the Scan with what is
 * to become of them. */
Scan tracks_read(const SlicingJob *job, const Tracks *tracks, Places rows, int64_t first_row,
                 const TrackScratch *scratch);

/* The same for the rows at those places of the sorted groups. */
Scan tracks_read_members(const SlicingJob *job, const Tracks *tracks, Places places,
                         const TrackScratch *scratch);

/* Makes results of scratch->totals, and notes those that are undecided. */
void tracks_write(const SlicingJob *job, const Tracks *tracks, Places rows,
                  const TrackScratch *scratch);

/* Stores results that are in the output's type already. */
void tracks_store(const SlicingJob *job, const Tracks *tracks, Places rows, const char *from);

#endif
