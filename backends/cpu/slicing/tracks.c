#include "backends/cpu/slicing/tracks.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/gather.h"
#include "backends/cpu/prefetch.h"
#include "backends/cpu/tuning.h"

#include <stdlib.h>
#include <string.h>

Tracks tracks_across(const SlicingJob *job, int64_t tile) {
    int64_t extent = kept_axes(&job->lines->plan)->extent, each = divide_up(extent, job->lanes);
    int64_t start = tile % each * job->lanes, line = tile / each * extent + start;
    return (Tracks){smaller(job->lanes, extent - start), line, 0, 0, locate_line(job->lines, line)};
}

Tracks tracks_along(const SlicingJob *job, int64_t line, int64_t first, int64_t step,
                    int64_t count) {
    return (Tracks){count, line, first, step, locate_line(job->lines, line)};
}

/* Neighbouring tracks, and the rows that all of them have inside their lines. */
typedef struct Patch {
    int64_t track, count;
    Places rows;
} Patch;

static Places rows_inside(const Tracks *tracks, int64_t track, Places rows, int64_t length) {
    int64_t first = tracks->first + track * tracks->step;
    int64_t begin = smaller(larger(-first, rows.begin), rows.end);
    return (Places){begin, larger(smaller(length - first, rows.end), begin)};
}

static bool are_same(Places a, Places b) { return a.begin == b.begin && a.end == b.end; }

/* Whether all the tracks have all those rows. */
static bool are_whole(const Tracks *tracks, Places rows, int64_t length) {
    return tracks->first + rows.begin >= 0 &&
           tracks->first + (tracks->count - 1) * tracks->step + rows.end <= length;
}

/* Moves on to the next patch that is not empty, from one of all zeros. False after the last. */
INLINE bool next_patch(const Tracks *tracks, Places rows, int64_t length, Patch *patch) {
    if (patch->count == 0 && are_whole(tracks, rows, length)) {
        *patch = (Patch){0, tracks->count, rows};
        return true;
    }
    while ((patch->track += patch->count) < tracks->count) {
        patch->rows = rows_inside(tracks, patch->track, rows, length);
        int64_t end = tracks->count;
        while (!are_same(rows_inside(tracks, end - 1, rows, length), patch->rows))
            end--;
        patch->count = end - patch->track;
        if (patch->rows.begin < patch->rows.end)
            return true;
    }
    return false;
}

/* An operand's elements in a patch. Its rows are the patch's, and its columns the tracks. */
static Strided operand_in(const Lines *lines, const Tracks *tracks, const Patch *patch, int operand,
                          int bytes) {
    int64_t along = lines->plan.axes[0].stride.of[operand];
    int64_t across =
        tracks->step ? tracks->step * along : kept_axes(&lines->plan)->stride.of[operand];
    int64_t position = tracks->first + patch->track * tracks->step + patch->rows.begin;
    return (Strided){along_line(lines, &tracks->at, operand, position) +
                         (tracks->step ? 0 : patch->track * across),
                     along, across, bytes};
}

/* Where a patch starts among the elements of its chunk. */
static int64_t start_in_chunk(const SlicingJob *job, const Patch *patch, Places rows) {
    return (patch->rows.begin - rows.begin) * job->lanes + patch->track;
}

/* The processor follows few streams by itself, and none across pages. */
static void prefetch_next_chunk(Strided of, const Patch *patch) {
    int64_t rows = patch->rows.end - patch->rows.begin, ahead = rows * of.row_stride;
    bool by_tracks = llabs(of.row_stride) < llabs(of.column_stride);
    int64_t runs = by_tracks ? patch->count : rows,
            gap = by_tracks ? of.column_stride : of.row_stride;
    int64_t bytes = by_tracks ? ahead : patch->count * of.column_stride;
    if (llabs(by_tracks ? of.row_stride : of.column_stride) != of.bytes ||
        llabs(gap) <= llabs(bytes))
        return;
    for (int64_t run = 0; run < runs; run++)
        for (int64_t at = smaller(bytes, 0); at < larger(bytes, 0); at += CACHE_LINE_BYTES)
            prefetch_for_later(of.data, ahead + run * gap + at);
}

/* ---- Reading ---- */

static void read_patch(const SlicingJob *job, Strided from, const Patch *patch, char *to) {
    int64_t rows = patch->rows.end - patch->rows.begin, to_stride = job->lanes * from.bytes;
    if (from.row_stride < 0) { /* forwards in memory, so that it can be transposed in tiles */
        from.data += (rows - 1) * from.row_stride;
        from.row_stride = -from.row_stride;
        to += (rows - 1) * to_stride;
        to_stride = -to_stride;
    }
    job->isa->copy_into_rows(to, to_stride, from, rows, patch->count);
}

static Scan scan_of(const SlicingJob *job, const Tracks *tracks, int64_t first_row, int64_t rows,
                    const char *data, const uint8_t *mask) {
    const Lines *lines = job->lines;
    return (Scan){.data = data,
                  .mask = mask,
                  .rows = rows,
                  .lanes = job->lanes,
                  .first_index =
                      lines->first_index + (tracks->first + first_row) * lines->index_stride,
                  .row_step = lines->index_stride,
                  .lane_step = tracks->step * lines->index_stride};
}

Scan tracks_read(const SlicingJob *job, const Tracks *tracks, Places rows, int64_t first_row,
                 const TrackScratch *scratch) {
    const Lines *lines = job->lines;
    int bytes = lines->rule.input.bytes;
    int64_t count = rows.end - rows.begin;
    char *elements = scratch->elements + first_row * job->lanes * bytes;
    uint8_t *mask = scratch->mask + first_row * job->lanes;
    bool is_ragged = !are_whole(tracks, rows, lines->length);
    if (is_ragged)
        memset(mask, 0, (size_t)(count * job->lanes));
    for (Patch patch = {0}; next_patch(tracks, rows, lines->length, &patch);) {
        int64_t start = start_in_chunk(job, &patch, rows);
        Strided input = operand_in(lines, tracks, &patch, INPUT, bytes);
        read_patch(job, input, &patch, elements + start * bytes);
        prefetch_next_chunk(input, &patch);
        if (lines->plan.data[MASK])
            read_patch(job, operand_in(lines, tracks, &patch, MASK, 1), &patch,
                       (char *)mask + start);
        else if (is_ragged)
            for (int64_t row = 0; row < patch.rows.end - patch.rows.begin; row++)
                memset(mask + start + row * job->lanes, 1, (size_t)patch.count);
    }
    return scan_of(job, tracks, rows.begin, count, elements,
                   is_ragged || lines->plan.data[MASK] ? mask : NULL);
}

Scan tracks_read_members(const SlicingJob *job, const Tracks *tracks, Places places,
                         const TrackScratch *scratch) {
    const Lines *lines = job->lines;
    const Position *order = lines->groups.order;
    int bytes = lines->rule.input.bytes;
    for (int64_t place = places.begin; place < places.end; place++) {
        Patch patch = {0, tracks->count, {order[place], order[place] + 1}};
        int64_t start = (place - places.begin) * job->lanes;
        Strided elements = operand_in(lines, tracks, &patch, INPUT, bytes);
        if (elements.column_stride == bytes && place + job->rows < lines->length)
            for (int64_t at = 0; at < tracks->count * bytes; at += CACHE_LINE_BYTES)
                prefetch_for_later(along_line(lines, &tracks->at, INPUT, order[place + job->rows]),
                                   at);
        read_patch(job, elements, &patch, scratch->elements + start * bytes);
        if (lines->plan.data[MASK])
            read_patch(job, operand_in(lines, tracks, &patch, MASK, 1), &patch,
                       (char *)scratch->mask + start);
    }
    Scan scan = scan_of(job, tracks, 0, places.end - places.begin, scratch->elements,
                        lines->plan.data[MASK] ? scratch->mask : NULL);
    scan.positions = order + places.begin;
    return scan;
}

/* ---- Writing ---- */

/* A patch of an output, with what is to go there. */
typedef struct Results {
    char *data;
    int64_t row_stride, track_stride;
    int64_t rows, tracks;
    int64_t start; /* in the chunk */
} Results;

static Results results_in(const SlicingJob *job, Strided output, const Patch *patch, Places rows) {
    return (Results){(char *)output.data,  output.row_stride,
                     output.column_stride, patch->rows.end - patch->rows.begin,
                     patch->count,         start_in_chunk(job, patch, rows)};
}

/* `from` has the patch's first element. */
static void copy_results(const SlicingJob *job, Results to, const char *from) {
    int bytes = job->lines->rule.output.bytes;
    scatter(job->isa, (Strided){to.data, to.row_stride, to.track_stride, bytes}, from,
            job->lanes * bytes, to.rows, to.tracks);
}

void tracks_store(const SlicingJob *job, const Tracks *tracks, Places rows, const char *from) {
    int bytes = job->lines->rule.output.bytes;
    for (Patch patch = {0}; next_patch(tracks, rows, job->lines->length, &patch);) {
        Strided output = operand_in(job->lines, tracks, &patch, OUTPUT, bytes);
        Results to = results_in(job, output, &patch, rows);
        copy_results(job, to, from + to.start * bytes);
        prefetch_next_chunk(output, &patch);
    }
}

static void store_results(const SlicingJob *job, Results to, const TrackScratch *scratch) {
    int bytes = job->lines->rule.output.bytes;
    job->isa->store(scratch->enclosures, bytes, bytes, scratch->bits + to.start,
                    (to.rows - 1) * job->lanes + to.tracks);
    copy_results(job, to, scratch->enclosures);
}

static void blank_results(const SlicingJob *job, Results to, const TrackScratch *scratch) {
    const Format *format = &job->lines->rule.output;
    for (int64_t row = 0; row < to.rows; row++)
        for (int64_t track = 0; track < to.tracks; track++)
            if (scratch->bits[to.start + row * job->lanes + track])
                store_bits(to.data + row * to.row_stride + track * to.track_stride, format->bytes,
                           (uint64_t)format->nan);
}

/* Leaves UNDECIDED in the bits of the states that need the exact path, and in their first words. */
static void store_states(const SlicingJob *job, Results to, const TrackScratch *scratch) {
    for (int64_t row = 0; row < to.rows; row++)
        for (int64_t track = 0; track < to.tracks; track++) {
            int64_t *state = (int64_t *)(to.data + row * to.row_stride + track * to.track_stride);
            int64_t element = to.start + row * job->lanes + track;
            scratch->bits[element] = 0;
            if (!job->build->states.take(state, total_of_lane(job, scratch->totals, element),
                                         job->isa->wide_lanes, true, &job->lines->rule))
                *state = scratch->bits[element] = UNDECIDED;
        }
}

static void note_doubts(const SlicingJob *job, const Tracks *tracks, const Patch *patch,
                        const int64_t *bits) {
    for (int64_t track = patch->track; track < patch->track + patch->count; track++, bits++) {
        int64_t first = tracks->first + track * tracks->step;
        for (int64_t row = patch->rows.begin; row < patch->rows.end; row++)
            if (bits[(row - patch->rows.begin) * job->lanes] == UNDECIDED) {
                note_doubt(&job->doubts, job->lines, line_of_track(tracks, track), first + row);
                int64_t last_in_piece =
                    (first + row) | ((INT64_C(1) << job->doubts.piece_bits) - 1);
                row = last_in_piece - first;
            }
    }
}

/* Sets scratch->bits. Returns whether any may be UNDECIDED. */
static bool finish_chunk(const SlicingJob *job, int64_t elements, int which,
                         const TrackScratch *scratch) {
    const Rule *rule = &job->lines->rule;
    bool rounds = job->build->rounds;
    job->fold->finish(rule, scratch->totals, elements, scratch->bits, which,
                      rounds ? (void *)scratch->enclosures : scratch->bits);
    if (!rounds)
        return false;
    float_mode_set(ROUND_NEAREST);
    bool has_doubts = job->isa->round(scratch->enclosures, elements, &rule->output, scratch->bits);
    float_mode_set(ROUND_UPWARD);
    return has_doubts;
}

void tracks_write(const SlicingJob *job, const Tracks *tracks, Places rows,
                  const TrackScratch *scratch) {
    const Lines *lines = job->lines;
    bool makes_states = lines->rule.flags & PARTIAL;
    int64_t elements = (rows.end - rows.begin - 1) * job->lanes + tracks->count;
    for (int which = 0;
         which < (makes_states ? 1 : MAX_OUTPUTS) && lines->plan.data[OUTPUT + which]; which++) {
        bool has_doubts =
            makes_states ? job->build->rounds : finish_chunk(job, elements, which, scratch);
        for (Patch patch = {0}; next_patch(tracks, rows, lines->result_count, &patch);) {
            Strided output =
                operand_in(lines, tracks, &patch, OUTPUT + which, lines->rule.output.bytes);
            Results to = results_in(job, output, &patch, rows);
            (makes_states    ? store_states
             : lines->blanks ? blank_results
                             : store_results)(job, to, scratch);
            if (!makes_states && !lines->blanks)
                prefetch_next_chunk(output, &patch);
            if (has_doubts)
                note_doubts(job, tracks, &patch, scratch->bits + to.start);
        }
    }
}
