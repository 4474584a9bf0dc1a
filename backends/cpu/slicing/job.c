#include "backends/cpu/slicing/job.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/tuning.h"
#include "runtime/layout.h"
#include "runtime/threads/threads.h"

#include <string.h>

static int64_t round_up(int64_t count, int64_t unit) { return divide_up(count, unit) * unit; }

/* ---- Shapes ---- */

/* Enough for a vector, and for the 16-byte tiles in which rows are transposed. */
static int64_t fewest_lanes(const SlicingJob *job) {
    return larger(larger(job->fold->key_lanes, LEAST_TRACKS), 16 / job->lines->rule.input.bytes);
}

static int64_t chunk_elements(const SlicingJob *job) {
    int64_t fitting = INT64_C(1) << (bit_length(SCAN_TOTAL_BYTES / job->build->total_bytes) - 1);
    return smaller(fitting, MOST_SCAN_ELEMENTS);
}

/* For tracks that are lines. Short rows get more of them, to fill a chunk. */
static void choose_lanes(SlicingJob *job, int64_t most) {
    const Plan *plan = &job->lines->plan;
    int64_t unit = fewest_lanes(job), extent = kept_axes(plan)->extent;
    int64_t wanted =
        lines_are_columns(job->lines) ? most : chunk_elements(job) / larger(job->lines->length, 1);
    wanted = smaller(smaller(wanted, most), divide_up(plan->slice_count, job->threads));
    job->lanes = round_up(larger(smaller(wanted, extent), 1), unit);
    job->tile_count = plan->slice_count / extent * divide_up(extent, job->lanes);
}

static void share_tiles(SlicingJob *job) {
    job->parts = (int)divide_up(job->threads, job->tile_count);
}

static void prepare_scans(SlicingJob *job) {
    const Lines *lines = job->lines;
    int64_t unit = fewest_lanes(job), least_rows = lines->is_rolling ? LEAST_ROLLING_ROWS : 2;
    job->tracks_are_segments =
        4 * kept_axes(&lines->plan)->extent < 3 * unit && lines->length >= LEAST_SEGMENT * unit;
    choose_lanes(job, smaller(MOST_TRACKS, chunk_elements(job) / least_rows));
    if (job->tracks_are_segments) {
        job->lanes = unit;
        job->tile_count = lines->plan.slice_count;
    }
    job->rows = smaller(larger(chunk_elements(job) / job->lanes, least_rows), lines->length);
    share_tiles(job);
    job->segment_count = job->parts * (job->tracks_are_segments ? unit : 1);
    job->segment_length = divide_up(lines->length, job->segment_count);
}

static int64_t spill_bytes(const SlicingJob *job) {
    return job->build->rounds ? job->build->total_bytes : 0;
}

static void prepare_groups(SlicingJob *job) {
    const Lines *lines = job->lines;
    const Plan *plan = &lines->plan;
    int64_t table_bytes = lines->result_count * (job->group_loops->pile_bytes + spill_bytes(job));
    int64_t most_tables = lines->length * TABLE_BYTES_A_POSITION / table_bytes;
    job->method = most_tables > 0 ? BY_PILES : BY_MEMBERS;
    if (kept_axes(plan)->extent >= LEAST_GROUPED_LINES &&
        (lines_are_columns(job->lines) || lines->length < SHORT_GROUPED_LINE))
        job->method = BY_ROWS;
    job->tile_count = plan->slice_count;
    job->lanes = smaller(chunk_elements(job), round_up(lines->result_count, fewest_lanes(job)));
    if (job->method == BY_ROWS)
        choose_lanes(job, MOST_TRACKS);
    job->rows = job->method == BY_ROWS ? larger(2 * chunk_elements(job) / job->lanes, 1) : 1;
    if (job->method == BY_PILES) {
        job->threads = (int)smaller(job->threads, most_tables * plan->slice_count);
        job->table_bytes = round_up(table_bytes, 64);
    }
    share_tiles(job);
}

void slicing_job_prepare(const Call *call, const CpuIsa *isa, int most_threads, Pass *pass,
                         SlicingJob *job) {
    Lines *lines = &pass->lines;
    Plan *plan = &lines->plan;
    int64_t elements = plan->slice_count * larger(lines->length, lines->result_count);
    *job = (SlicingJob){.lines = lines,
                        .build = pass->build,
                        .isa = isa,
                        .fold = isa->folds[pass->id],
                        .group_loops = isa->groups[pass->id],
                        .context = &call->context,
                        .threads = threads_for(elements * SCAN_COST, most_threads)};
    if (kept_axes(plan)->extent < LEAST_TRACKS)
        plan_put_longest_first(plan->axes + plan->reduced_rank, plan->kept_rank);
    (lines->is_grouped ? prepare_groups : prepare_scans)(job);
    if (job->build->rounds) {
        job->doubts = doubts_for(lines, SETTLED_PIECE_BITS);
        job->tree = tree_for(lines, EXACT_LEAF_BITS, lines->rule.state_words, plan->slice_count);
        if (job->tree.levels)
            job->tree.line_count =
                smaller(plan->slice_count, (int64_t)SETTLED_LINES * job->threads);
    }
}

/* ---- Memory ---- */

static TrackScratch lay_out_scratch(const SlicingJob *job, Layout *layout) {
    const Lines *lines = job->lines;
    int64_t elements = job->rows * job->lanes, total_bytes = job->build->total_bytes;
    int64_t chunks =
        lines->is_rolling ? divide_up(smaller(lines->reach, job->segment_length), job->rows) : 0;
    TrackScratch scratch = {0};
    scratch.elements = layout_take(layout, 2 * elements * lines->rule.input.bytes);
    scratch.mask = layout_take(layout, 2 * elements);
    scratch.totals = layout_take(layout, elements * total_bytes);
    scratch.carried = layout_take(layout, job->lanes * total_bytes);
    scratch.next_carried = layout_take(layout, job->lanes * total_bytes);
    scratch.enclosures = layout_take(layout, elements * ENCLOSURE_BYTES);
    scratch.bits = layout_take(layout, elements * (int64_t)sizeof(int64_t));
    scratch.later = layout_take(layout, chunks * job->lanes * total_bytes);
    return scratch;
}

TrackScratch track_scratch(const SlicingJob *job, int thread) {
    TrackScratch scratch =
        lay_out_scratch(job, &(Layout){job->scratch + thread * job->scratch_bytes, 0});
    if (job->table_bytes) {
        scratch.piles = job->tables + thread * job->table_bytes;
        scratch.spills = scratch.piles + job->lines->result_count * job->group_loops->pile_bytes;
    }
    return scratch;
}

int64_t slicing_job_lay_out(SlicingJob *job, char *memory) {
    Lines *lines = job->lines;
    Layout layout = {memory, 0}, of_thread = {NULL, 0};
    lay_out_scratch(job, &of_thread);
    job->scratch_bytes = of_thread.used;
    job->scratch = layout_take(&layout, job->threads * job->scratch_bytes);
    if (job->segment_count > 1 && lines->reach >= 2 * job->segment_length)
        job->segment_totals = layout_take(&layout, lines->plan.slice_count * job->segment_count *
                                                       job->build->total_bytes);
    if (job->build->rounds)
        job->doubts.flags = layout_take(&layout, doubts_bytes(&job->doubts, lines));
    Layout of_tables = layout;
    job->tables = layout_take(&of_tables, job->threads * job->table_bytes);
    if (lines->is_grouped) {
        Position *firsts =
            layout_take(&layout, (lines->result_count + 2) * (int64_t)sizeof(Position));
        lines->groups.firsts = firsts;
        lines->groups.ends = firsts ? firsts + 1 : NULL;
        lines->groups.order = layout_take(&layout, lines->length * (int64_t)sizeof(Position));
    }
    job->tree.words = layout_take(&layout, tree_bytes(&job->tree));
    layout.used = larger(layout.used, of_tables.used);
    if (!memory)
        return layout.used;
    if (job->build->rounds)
        memset(job->doubts.flags, 0, (size_t)doubts_bytes(&job->doubts, lines));
    for (int thread = 0; thread < job->threads; thread++) { /* lanes without a track read these */
        TrackScratch scratch = track_scratch(job, thread);
        // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): it is laid out in `memory`
        memset(scratch.elements, 0, (size_t)(scratch.totals - scratch.elements));
    }
    return layout.used;
}

/* ---- Threads ---- */

typedef struct Items {
    const SlicingJob *job;
    int64_t count;
    int threads;
    SlicingTask *task;
    const void *closure;
} Items;

static void run_share(void *closure, int32_t thread) {
    const Items *items = closure;
    TrackScratch scratch = track_scratch(items->job, thread);
    FloatMode found = float_mode_swap(ROUND_UPWARD);
    for (int64_t item = items->count * thread / items->threads;
         item < items->count * (thread + 1) / items->threads; item++)
        items->task(items->job, item, &scratch, items->closure);
    float_mode_set(found);
}

void slicing_run_all(const SlicingJob *job, int64_t count, SlicingTask *task, const void *closure) {
    Items items = {job, count, (int)smaller(job->threads, count), task, closure};
    if (count > 0)
        threads_run(job->context, items.threads, run_share, &items);
}
