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
#include "backends/cpu/float_mode.h"
#include "backends/cpu/slicing/tracks.h"
#include "backends/cpu/tuning.h"

#include <string.h>

/* The tracks of one part of a tile, and the number of the first one's segment. */
typedef struct Share {
    const SlicingJob *job;
    const TrackScratch *scratch;
    Tracks tracks;
    int64_t segment, length;
    int pause, last_pause; /* the chunks for which no Sketch is tried, after one that failed */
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
        Scan scan = tracks_read(job, tracks, (Places){row, smaller(row + job->rows, rows.end)}, 0,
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

/* The results that are written together. */
typedef struct Chunk {
    Places rows;
    int64_t period; /* if not 0, it holds whole blocks of this length, which have no middle */
    Places tails;   /* empty if it has none */
    char *later;    /* the Totals of its block's middle and of the later chunks' tails */
} Chunk;

static void write_from_totals(const Share *share, const Chunk *chunk) {
    const SlicingJob *job = share->job;
    bool has_tails = chunk->tails.begin < chunk->tails.end;
    if (has_tails) {
        Scan tails = tracks_read(job, &share->tracks, chunk->tails, 0, share->scratch);
        tails.is_backwards = true;
        tails.each = share->scratch->totals;
        tails.period = chunk->period;
        tails.carried = chunk->later;
        job->fold->scan(&job->lines->rule, &tails);
    }
    Scan heads = tracks_read(job, &share->tracks, chunk->rows, 0, share->scratch);
    heads.carried = share->scratch->carried;
    heads.each = share->scratch->totals;
    heads.period = chunk->period;
    heads.joins = has_tails;
    job->fold->scan(&job->lines->rule, &heads);
    tracks_write(job, &share->tracks, chunk->rows, share->scratch);
}

/* False if they leave a result undecided. Then nothing has changed. */
static bool write_from_sketches(const Share *share, const Chunk *chunk) {
    const SlicingJob *job = share->job;
    const TrackScratch *scratch = share->scratch;
    Places rows = chunk->rows, tails = chunk->tails;
    SketchScan scan = {.rows = rows.end - rows.begin,
                       .lanes = job->lanes,
                       .period = chunk->period,
                       .carried = scratch->carried,
                       .later = chunk->later,
                       .next_carried = scratch->next_carried,
                       .room = scratch->totals,
                       .ratios = scratch->enclosures};
    int64_t reach = rows.begin - tails.begin;
    bool are_together = reach <= job->rows; /* then one copy has both */
    Scan first =
        tracks_read(job, &share->tracks, (Places){tails.begin, are_together ? rows.end : tails.end},
                    0, scratch);
    if (reach > 0)
        scan.tails = (SketchRows){first.data, first.mask};
    if (are_together) {
        scan.heads.data = first.data + reach * job->lanes * (int64_t)sizeof(float);
        scan.heads.mask = first.mask ? first.mask + reach * job->lanes : NULL;
    } else {
        Scan second = tracks_read(job, &share->tracks, rows, job->rows, scratch);
        scan.heads = (SketchRows){second.data, second.mask};
    }
    job->fold->sketch(&job->lines->rule, &scan);
    float_mode_set(ROUND_NEAREST);
    bool are_decided = job->fold->round_ratios(&job->lines->rule, scan.ratios,
                                               scan.rows * scan.lanes, scratch->bits);
    float_mode_set(ROUND_UPWARD);
    if (!are_decided)
        return false;
    if (!chunk->period)
        memcpy(scratch->carried, scratch->next_carried,
               (size_t)(job->lanes * job->build->total_bytes));
    tracks_store(job, &share->tracks, rows, (const char *)scratch->bits);
    return true;
}

static void write_chunk(Share *share, Chunk chunk) {
    const SlicingJob *job = share->job;
    if (share->pause > 0) {
        share->pause--;
    } else if (job->fold->sketch && job->lines->suits_sketches) {
        if (write_from_sketches(share, &chunk)) {
            share->last_pause = 0;
            return;
        }
        share->pause = share->last_pause;
        share->last_pause = (int)smaller(2 * share->last_pause + 1, LONGEST_SKETCH_PAUSE);
    }
    write_from_totals(share, &chunk);
}

static void write_running(Share *share) {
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
        write_chunk(share,
                    (Chunk){{row, smaller(row + job->rows, share->length)}, .tails = {row, row}});
}

static void write_short_windows(Share *share) {
    int64_t reach = share->job->lines->reach, block = larger(reach, 1);
    int64_t chunk = share->job->rows / block * block;
    for (int64_t row = 0; row < share->length; row += chunk) {
        int64_t count = smaller(chunk, share->length - row);
        Places tails = {row - reach, row - reach + divide_up(count, block) * reach};
        write_chunk(share, (Chunk){{row, row + count}, block, tails, share->scratch->carried});
    }
}

/* A block has several chunks. Each starts its tails from a Total of the middle and the later
 * chunks' tails. */
static void write_block(Share *share, Places block) {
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
        write_chunk(share, (Chunk){rows, 0, {rows.begin - reach, rows.end - reach}, later});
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
