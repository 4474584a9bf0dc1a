/* Grouped reductions, by each GroupMethod. */
#include "backends/cpu/slicing/tracks.h"

#include <string.h>

/* A counting sort. Each group's end is first its size, then its next free place. */
void sort_groups(const Lines *lines) {
    const Groups groups = lines->groups;
    Position *order = groups.order, *ends = groups.ends;
    int64_t count = lines->result_count;
    memset(groups.firsts, 0, (size_t)(count + 2) * sizeof *ends);
    for (int64_t position = 0; position < lines->length; position++)
        ends[group_at(&groups, position, count)]++;
    for (int64_t group = 0, taken = 0; group <= count; group++) {
        int64_t size = ends[group];
        ends[group] = taken;
        taken += size;
    }
    for (int64_t position = 0; position < lines->length; position++)
        order[ends[group_at(&groups, position, count)]++] = position;
}

static Places share_of_range(int64_t count, int64_t part, int parts) {
    return (Places){count * part / parts, count * (part + 1) / parts};
}

/* The first of the sorted groups in a part. Parts have about the same members plus groups. */
static int64_t first_group_of(const SlicingJob *job, int64_t part) {
    const Lines *lines = job->lines;
    int64_t low = 0, high = lines->result_count;
    int64_t work =
        share_of_range(places_of_group(lines, high).begin + high, part, job->parts).begin;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (places_of_group(lines, middle).begin + middle < work)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Places groups_of_part(const SlicingJob *job, int64_t part) {
    return (Places){first_group_of(job, part), first_group_of(job, part + 1)};
}

/* ---- A lane for each line ---- */

static void fold_group_rows(const SlicingJob *job, int64_t item, const TrackScratch *scratch,
                            const void *unused) {
    (void)unused;
    Tracks tracks = tracks_across(job, item / job->parts);
    Places groups = groups_of_part(job, item % job->parts);
    int64_t together = larger(job->rows / 2, 1);
    for (int64_t first = groups.begin; first < groups.end; first += together) {
        Places written = {first, smaller(first + together, groups.end)};
        job->fold->clear(scratch->totals, (written.end - first) * job->lanes);
        for (int64_t group = first; group < written.end; group++) {
            Places places = places_of_group(job->lines, group);
            for (int64_t place = places.begin; place < places.end; place += job->rows) {
                Scan scan = tracks_read_members(
                    job, &tracks, (Places){place, smaller(place + job->rows, places.end)}, scratch);
                scan.carried = total_of_lane(job, scratch->totals, (group - first) * job->lanes);
                job->fold->scan(&job->lines->rule, &scan);
            }
        }
        tracks_write(job, &tracks, written, scratch);
    }
}

/* ---- A lane for each group of one line ---- */

/* `table_count` threads have Piles of the line. `tables` is the scratch of the first of them. */
static void write_groups(const SlicingJob *job, int64_t line, Places groups,
                         const TrackScratch *scratch, const TrackScratch *tables, int table_count) {
    const GroupLoops *loops = job->group_loops;
    int wide_lanes = job->isa->wide_lanes;
    int64_t *totals = (int64_t *)scratch->totals;
    for (int64_t first = groups.begin; first < groups.end; first += job->lanes) {
        Places some = {first, smaller(first + job->lanes, groups.end)};
        Tracks tracks = tracks_along(job, line, first, 1, some.end - first);
        if (tracks.count % wide_lanes) /* the last vector is finished whole */
            job->fold->clear(total_of_lane(job, scratch->totals, tracks.count & -wide_lanes), 1);
        if (job->method == BY_MEMBERS)
            loops->fold_members(job->lines, &tracks.at, some, totals, wide_lanes);
        for (int i = 0; i < table_count; i++) {
            int64_t gap = i * job->table_bytes;
            loops->total_piles(&job->lines->rule, tables->piles + gap, tables->spills + gap, some,
                               i == 0, totals, wide_lanes);
        }
        tracks_write(job, &tracks, (Places){0, 1}, scratch);
    }
}

static void fold_members(const SlicingJob *job, int64_t item, const TrackScratch *scratch,
                         const void *unused) {
    (void)unused;
    write_groups(job, item / job->parts, groups_of_part(job, item % job->parts), scratch, NULL, 0);
}

static void pile_line(const SlicingJob *job, int64_t line, const TrackScratch *scratch,
                      const void *unused) {
    (void)unused;
    const Lines *lines = job->lines;
    Offsets at = locate_line(lines, line);
    job->group_loops->fill_piles(lines, &at, (Places){0, lines->length}, scratch->piles,
                                 scratch->spills);
    write_groups(job, line, (Places){0, lines->result_count}, scratch, scratch, 1);
}

/* For a line that all the threads share: each has one part of it, and then of its groups. */
static void pile_part(const SlicingJob *job, int64_t part, const TrackScratch *scratch,
                      const void *line) {
    Offsets at = locate_line(job->lines, *(const int64_t *)line);
    job->group_loops->fill_piles(job->lines, &at,
                                 share_of_range(job->lines->length, part, job->threads),
                                 scratch->piles, scratch->spills);
}

static void write_part(const SlicingJob *job, int64_t part, const TrackScratch *scratch,
                       const void *line) {
    TrackScratch tables = track_scratch(job, 0);
    write_groups(job, *(const int64_t *)line,
                 share_of_range(job->lines->result_count, part, job->threads), scratch, &tables,
                 job->threads);
}

void fold_groups(const SlicingJob *job) {
    if (job->method != BY_PILES) {
        sort_groups(job->lines);
        slicing_run_all(job, job->tile_count * job->parts,
                        job->method == BY_ROWS ? fold_group_rows : fold_members, NULL);
        return;
    }
    if (job->parts == 1)
        slicing_run_all(job, job->tile_count, pile_line, NULL);
    for (int64_t line = 0; job->parts > 1 && line < job->tile_count; line++) {
        slicing_run_all(job, job->threads, pile_part, &line);
        slicing_run_all(job, job->threads, write_part, &line);
    }
    if (job->build->rounds && *job->doubts.flags)
        sort_groups(job->lines); /* for the exact path */
}
