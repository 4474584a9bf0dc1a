/* Running totals and windows.
 *
 * A running result is the Total that its track has carried so far. For windows, a track is cut into
 * blocks that are no longer than the reach. A window then has three parts (van Herk's method):
 *
 *   its tail     up to the last position that any window of the block loses: a backward scan
 *   the middle   which all the windows of the block have
 *   its head     from the start of the block: a forward scan
 *
 * So nothing is subtracted, and the cost does not depend on the window. */
#include "backends/cpu/slicing/tracks.h"

#include <string.h>

/* The tracks of one part of a tile, and the number of the first one's segment. */
typedef struct Share {
    const SlicingJob *job;
    const TrackScratch *scratch;
    Tracks tracks;
    int64_t segment, length;
} Share;

static Share take_share(const SlicingJob *job, int64_t item, const TrackScratch *scratch) {
    int64_t tile = item / job->parts, part = item % job->parts;
    Share share = {job, scratch, .segment = job->tracks_are_segments ? part * job->lanes : part};
    share.tracks = job->tracks_are_segments
                       ? tracks_along(job, tile, 0, job->segment_length, job->lanes)
                       : tracks_across(job, tile);
    share.tracks.first = share.segment * job->segment_length;
    share.length = smaller(job->segment_length, job->lines->length - share.tracks.first);
    return share;
}

static int64_t segment_of_track(const Share *share, int64_t track) {
    return share->segment + (share->tracks.step ? track : 0);
}

static int64_t *segment_total(const Share *share, int64_t track, int64_t segment) {
    const SlicingJob *job = share->job;
    int64_t number = line_of_track(&share->tracks, track) * job->segment_count + segment;
    return job->segment_totals + number * (job->build->total_bytes / (int64_t)sizeof(int64_t));
}

/* Merges any number of rows into each track's Total. */
static void fold_rows(const Share *share, Places rows, char *totals) {
    const SlicingJob *job = share->job;
    const Tracks *tracks = &share->tracks;
    int64_t first_inside = -(tracks->first + (tracks->count - 1) * tracks->step);
    for (int64_t row = larger(rows.begin, first_inside); row < rows.end; row += job->rows) {
        Scan scan = tracks_read(job, tracks, (Places){row, smaller(row + job->rows, rows.end)},
                                share->scratch);
        scan.carried = totals;
        job->fold->scan(&job->lines->rule, &scan);
    }
}

/* Merges into each track's Total up to `count` segments before its own. */
static void merge_segments(const Share *share, int64_t count, char *totals) {
    const SlicingJob *job = share->job;
    for (int64_t track = 0; track < share->tracks.count; track++) {
        int64_t own = segment_of_track(share, track);
        for (int64_t segment = larger(own - count, 0); segment < own; segment++)
            job->build->slicing.merge_total(total_of_lane(job, totals, track), job->isa->wide_lanes,
                                            segment_total(share, track, segment),
                                            &job->lines->rule);
    }
}

static void total_segments(const SlicingJob *job, int64_t item, const TrackScratch *scratch,
                           const void *unused) {
    (void)unused;
    Share share = take_share(job, item, scratch);
    job->fold->clear(scratch->carried, job->lanes);
    fold_rows(&share, (Places){0, share.length}, scratch->carried);
    for (int64_t track = 0; track < share.tracks.count; track++) {
        const int64_t *from = total_of_lane(job, scratch->carried, track);
        int64_t *to = segment_total(&share, track, segment_of_track(&share, track));
        for (int64_t word = 0; word < job->build->total_bytes / (int64_t)sizeof *to; word++)
            to[word] = from[word * job->isa->wide_lanes];
    }
}

/* Scans one chunk forwards from the carried Totals, and writes its results. */
static void write_heads(const Share *share, Places rows, int64_t period, bool has_tails) {
    const SlicingJob *job = share->job;
    Scan scan = tracks_read(job, &share->tracks, rows, share->scratch);
    scan.each = share->scratch->totals;
    scan.period = period;
    scan.joins = has_tails;
    job->fold->scan(&job->lines->rule, &scan);
    tracks_write(job, &share->tracks, rows, share->scratch);
}

/* Leaves in the scratch the tails of the windows that end at those rows, each merged with `later`.
 */
static void find_tails(const Share *share, Places rows, int64_t period, char *later) {
    const SlicingJob *job = share->job;
    int64_t reach = job->lines->reach;
    Scan scan = tracks_read(job, &share->tracks, (Places){rows.begin - reach, rows.end - reach},
                            share->scratch);
    scan.is_backwards = true;
    scan.each = share->scratch->totals;
    scan.period = period;
    scan.carried = later;
    job->fold->scan(&job->lines->rule, &scan);
}

static void write_running(const Share *share) {
    const SlicingJob *job = share->job;
    const Lines *lines = job->lines;
    char *carried = share->scratch->carried;
    for (int64_t track = 0; lines->plan.data[START] && track < share->tracks.count; track++) {
        Offsets line = locate_line(lines, line_of_track(&share->tracks, track));
        job->build->slicing.total_of_start(total_of_lane(job, carried, track), job->isa->wide_lanes,
                                           (const int64_t *)along_line(lines, &line, START, 0),
                                           &lines->rule);
    }
    if (job->segment_totals)
        merge_segments(share, job->segment_count, carried);
    for (int64_t row = 0; row < share->length; row += job->rows)
        write_heads(share, (Places){row, smaller(row + job->rows, share->length)}, 0, false);
}

/* A chunk holds whole blocks, which have no middle. */
static void write_short_windows(const Share *share) {
    int64_t reach = share->job->lines->reach, block = larger(reach, 1);
    int64_t chunk = share->job->rows / block * block;
    for (int64_t row = 0; row < share->length; row += chunk) {
        int64_t count = smaller(chunk, share->length - row);
        if (reach)
            find_tails(share, (Places){row, row + divide_up(count, block) * block}, block,
                       share->scratch->carried);
        write_heads(share, (Places){row, row + count}, block, reach > 0);
    }
}

/* A block has several chunks. Each starts its tails from a Total of the middle and the later
 * chunks' tails. */
static void write_block(const Share *share, Places block) {
    const SlicingJob *job = share->job;
    int64_t reach = job->lines->reach, bytes = job->lanes * job->build->total_bytes;
    int64_t last = (block.end - block.begin - 1) / job->rows;
    char *later = share->scratch->later, *middle = later + last * bytes;
    int64_t segments = job->segment_totals ? (reach - block.end) / job->segment_length : 0;
    job->fold->clear(middle, job->lanes);
    fold_rows(share, (Places){block.end - reach, block.begin - segments * job->segment_length},
              middle);
    if (segments)
        merge_segments(share, segments, middle);
    for (int64_t chunk = last; chunk > 0; chunk--) {
        int64_t row = block.begin + chunk * job->rows;
        memcpy(later + (chunk - 1) * bytes, later + chunk * bytes, (size_t)bytes);
        fold_rows(share, (Places){row - reach, smaller(row + job->rows, block.end) - reach},
                  later + (chunk - 1) * bytes);
    }
    job->fold->clear(share->scratch->carried, job->lanes);
    for (int64_t row = block.begin; row < block.end; row += job->rows, later += bytes) {
        Places rows = {row, smaller(row + job->rows, block.end)};
        find_tails(share, rows, 0, later);
        write_heads(share, rows, 0, true);
    }
}

static void write_share(const SlicingJob *job, int64_t item, const TrackScratch *scratch,
                        const void *unused) {
    (void)unused;
    Share share = take_share(job, item, scratch);
    int64_t reach = job->lines->reach;
    job->fold->clear(scratch->carried, job->lanes);
    if (!job->lines->is_rolling)
        write_running(&share);
    else if (reach <= job->rows)
        write_short_windows(&share);
    else
        for (int64_t row = 0; row < share.length; row += reach)
            write_block(&share, (Places){row, smaller(row + reach, share.length)});
}

void scan_lines(const SlicingJob *job) {
    if (job->segment_totals)
        slicing_run_all(job, job->tile_count * job->parts, total_segments, NULL);
    slicing_run_all(job, job->tile_count * job->parts, write_share, NULL);
}
