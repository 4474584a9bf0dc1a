#include "backends/cuda/slicing/grids.h"

#include "runtime/layout.h"

static Seating with_items(Seating seating, const Lines *lines, int64_t item_count) {
    int64_t line_blocks = divide_up(lines->plan.slice_count, 1 << seating.line_bits);
    int64_t item_blocks = divide_up(item_count, BLOCK_THREADS >> seating.line_bits);
    seating.item_count = item_count;
    seating.first_blocks = (uint32_t)(seating.lines_first ? line_blocks : item_blocks);
    seating.blocks = line_blocks * item_blocks;
    return seating;
}

/* `most_line_bits` limits how many lines a block has side by side, where they are columns. */
static Seating seating_for(const Lines *lines, int64_t item_count, int most_line_bits) {
    const Plan *plan = &lines->plan;
    Seating seating = {.line_bits = (int)larger(BLOCK_BITS - bits_to_reach(item_count), 0),
                       .lines_first = lines_are_columns(lines)};
    if (seating.lines_first)
        seating.line_bits = (int)larger(seating.line_bits,
                                        smaller(bits_to_reach(plan->slice_count), most_line_bits));
    return with_items(seating, lines, item_count);
}

static void add_launch(SlicingGrids *grids, SlicingLaunch launch) {
    if (launch.blocks > 0)
        grids->launches[grids->launch_count++] = launch;
}

/* `launch` has its pass and module. */
static void add_seated(SlicingGrids *grids, SlicingLaunch launch, GpuKernel kernel,
                       Seating seating) {
    launch.kernel = kernel;
    launch.seating = seating;
    launch.blocks = seating.blocks;
    add_launch(grids, launch);
}

/* Returns the seating of the spans. */
static Seating choose_spans(GpuSlicingJob *job) {
    const Lines *lines = &job->lines;
    job->span_bits = lines->is_grouped   ? GROUP_LEAF_BITS
                     : lines->is_rolling ? WINDOW_SPAN_BITS
                                         : RUNNING_SPAN_BITS;
    Seating spans = seating_for(lines, divide_up(lines->length, 1 << job->span_bits),
                                lines->is_grouped ? BLOCK_BITS : WARP_BITS);
    job->team_bits = lines->is_grouped ? 0 : BLOCK_BITS - spans.line_bits;
    if (lines->is_rolling) /* a team is no longer than the reach */
        job->team_bits = (int)smaller(job->team_bits,
                                      bit_length((uint64_t)lines->reach >> job->span_bits | 1) - 1);
    return spans;
}

static void add_scans(SlicingGrids *grids, SlicingLaunch launch, const Build *build,
                      Seating spans) {
    GpuSlicingJob *job = &grids->jobs[launch.pass];
    bool rolls = job->lines.is_rolling;
    job->has_sketches = build->has_sketches && job->lines.suits_sketches;
    if (job->has_sketches)
        add_seated(grids, launch, rolls ? SKETCH_WINDOWS : SKETCH_RUNNING, spans);
    launch.kernel = rolls ? WRITE_WINDOWS : WRITE_RUNNING;
    launch.seating = spans;
    launch.blocks = job->has_sketches ? smaller(spans.blocks, RETRY_BLOCKS) : spans.blocks;
    add_launch(grids, launch);
}

static void add_fast_path(SlicingGrids *grids, SlicingLaunch launch, const Build *build) {
    GpuSlicingJob *job = &grids->jobs[launch.pass];
    const Lines *lines = &job->lines;
    Seating spans = choose_spans(job);
    job->totals = tree_for(lines, job->span_bits + job->team_bits,
                           build->total_bytes / (int)sizeof(int64_t), lines->plan.slice_count);
    Seating whole_leaves = with_items(spans, lines, job->totals.leaf_count << job->team_bits);
    for (launch.level = 0; launch.level < job->totals.levels; launch.level++)
        add_seated(grids, launch, launch.level ? GROW_TOTALS : GROW_LEAVES,
                   launch.level
                       ? seating_for(lines, level_size(&job->totals, launch.level), BLOCK_BITS)
                       : whole_leaves);
    if (lines->is_grouped)
        add_seated(grids, launch, WRITE_GROUPS,
                   seating_for(lines, lines->result_count, BLOCK_BITS));
    else if (lines->reach < 1 << WINDOW_SPAN_BITS)
        add_seated(grids, launch, WRITE_SHORT_WINDOWS,
                   seating_for(lines, lines->length, WARP_BITS));
    else
        add_scans(grids, launch, build, spans);
}

static void add_exact_path(SlicingGrids *grids, SlicingLaunch launch) {
    GpuSlicingJob *job = &grids->jobs[launch.pass];
    const Lines *lines = &job->lines;
    int64_t line_count = lines->plan.slice_count;
    int spare_bits = bits_to_reach(line_count * lines->result_count / BUSY_WALKERS);
    job->doubts =
        doubts_for(lines, (int)smaller(larger(spare_bits, lines->is_grouped ? 0 : job->span_bits),
                                       GPU_PIECE_BITS));
    job->states = tree_for(lines, EXACT_LEAF_BITS, lines->rule.state_words, line_count);
    for (launch.level = 0; launch.level <= job->states.levels; launch.level++) {
        bool grows = launch.level < job->states.levels;
        launch.kernel = grows ? GROW_STATES : SETTLE_PIECES;
        launch.seating.item_count =
            grows ? level_size(&job->states, launch.level) : job->doubts.piece_count;
        launch.blocks = smaller(
            divide_up(line_count * launch.seating.item_count, walkers_in_block(&lines->rule)),
            WALKER_BLOCKS);
        add_launch(grids, launch);
    }
}

static void add_sort(SlicingGrids *grids) {
    const Lines *lines = &grids->jobs[0].lines;
    int64_t blocks = divide_up(lines->length, (int64_t)LABELS_A_THREAD * BLOCK_THREADS);
    add_launch(grids, (SlicingLaunch){0, SORT_MODULE, COUNT_MEMBERS, .blocks = blocks});
    add_launch(grids, (SlicingLaunch){0, SORT_MODULE, RESERVE_PLACES,
                                      .blocks = divide_up(lines->result_count + 1, BLOCK_THREADS)});
    add_launch(grids, (SlicingLaunch){0, SORT_MODULE, PLACE_MEMBERS, .blocks = blocks});
}

void slicing_grids_choose(const Call *call, SlicingGrids *grids) {
    Pass passes[MAX_PASSES];
    grids->pass_count = passes_prepare(call, passes);
    grids->launch_count = 0;
    bool must_clear = passes[0].lines.is_grouped || passes[0].build->rounds;
    add_launch(grids, (SlicingLaunch){0, SORT_MODULE, CLEAR_WORKSPACE, .blocks = must_clear});
    for (int pass = 0; pass < grids->pass_count; pass++) {
        SlicingLaunch launch = {.pass = pass,
                                .module = FIRST_SLICING_MODULE + (int)passes[pass].id};
        grids->jobs[pass] = (GpuSlicingJob){.lines = passes[pass].lines};
        grids->jobs[pass].lines.suits_sketches &=
            !call->options.has_mask; /* a plain track has none */
        if (pass == 0 && passes[0].lines.is_grouped)
            add_sort(grids);
        add_fast_path(grids, launch, passes[pass].build);
        if (passes[pass].build->rounds)
            add_exact_path(grids, launch);
    }
    slicing_grids_lay_out(grids, NULL);
    if (must_clear)
        grids->launches[0].blocks =
            divide_up(grids->jobs[0].cleared_bytes, (int64_t)16 * BLOCK_THREADS);
}

/* The most that the tree of Totals takes in any layout: columns have the shortest leaves. */
static int64_t totals_bytes(const GpuSlicingJob *job) {
    int leaf_bits = job->span_bits + (job->lines.is_grouped ? 0 : BLOCK_BITS - WARP_BITS);
    Tree largest = tree_for(&job->lines, leaf_bits, job->totals.node_words, job->totals.line_count);
    return tree_bytes(&largest);
}

size_t slicing_grids_lay_out(SlicingGrids *grids, char *workspace) {
    GpuSlicingJob *job = &grids->jobs[0], *last = &grids->jobs[grids->pass_count - 1];
    const Lines *lines = &job->lines;
    Groups *groups = &job->lines.groups;
    int64_t position_bytes = lines->is_grouped ? sizeof(uint32_t) : 0;
    Layout layout = {workspace, 0};
    job->cleared = workspace;
    job->doubts.flags =
        layout_take(&layout, job->doubts.piece_count ? doubts_bytes(&job->doubts, lines) : 0);
    job->places_taken = layout_take(&layout, position_bytes);
    groups->ends = layout_take(&layout, (lines->result_count + 1) * position_bytes);
    job->cleared_bytes = layout.used;
    groups->firsts = layout_take(&layout, (lines->result_count + 1) * position_bytes);
    groups->order = layout_take(&layout, lines->length * position_bytes);
    /* In any layout, a block has at least these positions of a line, or all of it. */
    int64_t most_blocks = lines->plan.slice_count *
                          divide_up(lines->length, BLOCK_THREADS >> WARP_BITS << job->span_bits);
    job->failures = layout_take(&layout, job->has_sketches ? most_blocks : 0);
    last->lines.groups = *groups;
    /* Each tree is done with before the next one grows. */
    job->totals.words = job->states.words = last->totals.words = layout_take(
        &layout, larger(larger(totals_bytes(job), totals_bytes(last)), tree_bytes(&job->states)));
    return (size_t)layout.used;
}
