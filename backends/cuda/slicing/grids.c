#include "backends/cuda/slicing/grids.h"

#include "runtime/layout.h"

static Seating with_items(Seating seating, int64_t item_count) {
    int64_t line_blocks = divide_up(seating.line_count, 1 << seating.line_bits);
    int64_t item_blocks = divide_up(item_count, BLOCK_THREADS >> seating.line_bits);
    seating.item_count = item_count;
    seating.first_blocks = (uint32_t)(seating.lines_first ? line_blocks : item_blocks);
    seating.blocks = line_blocks * item_blocks;
    return seating;
}

/* `most_line_bits` limits how many lines a block has side by side, where they are columns. */
static Seating seating_of(const Lines *lines, int64_t line_count, int64_t item_count,
                          int most_line_bits) {
    Seating seating = {.line_count = line_count,
                       .line_bits = (int)larger(BLOCK_BITS - bits_to_reach(item_count), 0),
                       .lines_first = lines_are_columns(lines)};
    if (seating.lines_first)
        seating.line_bits =
            (int)larger(seating.line_bits, smaller(bits_to_reach(line_count), most_line_bits));
    return with_items(seating, item_count);
}

static Seating seating_for(const Lines *lines, int64_t item_count, int most_line_bits) {
    return seating_of(lines, lines->plan.slice_count, item_count, most_line_bits);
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

static void plan_totals(GpuSlicingJob *job, const Build *build, int leaf_bits) {
    job->totals = tree_for(&job->lines, leaf_bits, build->total_bytes / (int)sizeof(int64_t),
                           job->lines.plan.slice_count);
}

static void add_upper_levels(SlicingGrids *grids, SlicingLaunch launch) {
    const GpuSlicingJob *job = &grids->jobs[launch.pass];
    for (launch.level = 1; launch.level < job->totals.levels; launch.level++)
        add_seated(grids, launch, GROW_TOTALS,
                   seating_for(&job->lines, level_size(&job->totals, launch.level), BLOCK_BITS));
}

/* ---- Running totals and windows ---- */

static void add_scan_leaves(SlicingGrids *grids, SlicingLaunch launch, Seating spans) {
    const Tree *tree = &grids->jobs[launch.pass].totals;
    launch.team_bits = (int)larger(launch.team_bits - LEAF_SPAN_BITS, 0);
    if (tree->levels)
        add_seated(grids, launch, GROW_LEAVES,
                   with_items(spans, tree->leaf_count << launch.team_bits));
    add_upper_levels(grids, launch);
}

static void add_scan(SlicingGrids *grids, SlicingLaunch launch, const Build *build) {
    GpuSlicingJob *job = &grids->jobs[launch.pass];
    const Lines *lines = &job->lines;
    bool is_short = lines->reach < SPAN;
    int item_length = is_short ? QUAD : SPAN;
    Seating items = seating_for(lines, divide_up(lines->length, item_length), WARP_BITS);
    /* A team is no longer than the reach. */
    launch.team_bits = (int)smaller(BLOCK_BITS - items.line_bits,
                                    bit_length((uint64_t)lines->reach / SPAN | 1) - 1);
    plan_totals(job, build, SPAN_BITS + launch.team_bits);
    add_scan_leaves(grids, launch, items);

    bool tries_sketches = build->has_sketches && lines->suits_sketches;
    if (tries_sketches) {
        add_seated(grids, launch,
                   is_short            ? SKETCH_SHORT_WINDOWS
                   : lines->is_rolling ? SKETCH_WINDOWS
                                       : SKETCH_RUNNING,
                   items);
        /* In any layout, a block has at least these items of a line, or all of them. */
        job->failure_count =
            items.line_count * divide_up(items.item_count, BLOCK_THREADS >> WARP_BITS);
    }
    launch.kernel = is_short            ? WRITE_SHORT_WINDOWS
                    : lines->is_rolling ? WRITE_WINDOWS
                                        : WRITE_RUNNING;
    launch.seating = items;
    launch.blocks = tries_sketches ? smaller(items.blocks, RETRY_BLOCKS) : items.blocks;
    add_launch(grids, launch);
}

/* ---- Groups ---- */

static SortRound sort_round(const Lines *lines, int bin_bits) {
    int64_t count = (lines->result_count >> bin_bits) + 1;
    bool are_crowded =
        count <= smaller(MOST_SPACED_COUNTERS, lines->length >> COUNTER_GAP_BITS >> 2);
    return (SortRound){bin_bits, count, .gap_bits = are_crowded ? COUNTER_GAP_BITS : 0};
}

/* With very many groups, the places that are being filled at one time would not stay in L2. Then a
 * coarse round first sorts by the labels' high bits. */
static void add_sort(SlicingGrids *grids) {
    GpuSlicingJob *job = &grids->jobs[0];
    const Lines *lines = &job->lines;
    job->rounds[FINE_ROUND] = sort_round(lines, 0);
    if (smaller(lines->result_count, lines->length / LEAST_MEMBERS_IN_TWO_ROUNDS) >
        MOST_GROUPS_IN_ONE_ROUND)
        job->rounds[COARSE_ROUND] =
            sort_round(lines, bits_to_reach(lines->result_count) - COARSE_ROUND_BITS);
    int64_t label_blocks = divide_up(lines->length, (int64_t)LABELS_A_THREAD * BLOCK_THREADS);
    for (int round = job->rounds[COARSE_ROUND].bin_count ? COARSE_ROUND : FINE_ROUND; round >= 0;
         round--) {
        int64_t bin_blocks = divide_up(job->rounds[round].bin_count, BLOCK_THREADS);
        add_launch(grids,
                   (SlicingLaunch){0, SORT_MODULE, COUNT_MEMBERS, label_blocks, .round = round});
        add_launch(grids,
                   (SlicingLaunch){0, SORT_MODULE, RESERVE_PLACES, bin_blocks, .round = round});
        add_launch(grids,
                   (SlicingLaunch){0, SORT_MODULE, PLACE_MEMBERS, label_blocks, .round = round});
    }
}

static void add_groups(SlicingGrids *grids, SlicingLaunch launch, const Build *build,
                       bool has_mask) {
    GpuSlicingJob *job = &grids->jobs[launch.pass];
    const Lines *lines = &job->lines;
    const Plan *plan = &lines->plan;
    plan_totals(job, build, GROUP_LEAF_BITS);
    if (job->totals.levels)
        add_seated(grids, launch, GROW_GROUP_LEAVES,
                   seating_for(lines, job->totals.leaf_count, BLOCK_BITS));
    add_upper_levels(grids, launch);
    int64_t width = kept_axes(plan)->extent;
    if (lines_are_columns(lines) && width >= LEAST_GROUP_ROW &&
        (plan->kept_rank == 1 || width % QUAD == 0) && !build->is_heavy && !has_mask &&
        !(lines->rule.flags & PARTIAL))
        add_seated(
            grids, launch, WRITE_GROUP_ROWS,
            seating_of(lines, divide_up(plan->slice_count, QUAD), lines->result_count, BLOCK_BITS));
    else
        add_seated(grids, launch, WRITE_GROUPS,
                   seating_for(lines, lines->result_count, BLOCK_BITS));
}

/* ---- The whole call ---- */

static void add_exact_path(SlicingGrids *grids, SlicingLaunch launch) {
    GpuSlicingJob *job = &grids->jobs[launch.pass];
    const Lines *lines = &job->lines;
    int64_t line_count = lines->plan.slice_count;
    int spare_bits = bits_to_reach(line_count * lines->result_count / BUSY_WALKERS);
    job->doubts = doubts_for(
        lines, (int)smaller(larger(spare_bits, lines->is_grouped ? 0 : SPAN_BITS), GPU_PIECE_BITS));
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

void slicing_grids_choose(const Call *call, SlicingGrids *grids) {
    Pass passes[MAX_PASSES];
    bool has_mask = call->options.has_mask;
    grids->pass_count = passes_prepare(call, passes);
    grids->launch_count = 0;
    passes[0].lines.suits_sketches &= !has_mask; /* a plain track has none */
    bool is_grouped = passes[0].lines.is_grouped,
         must_clear = is_grouped || passes[0].build->rounds;
    add_launch(grids, (SlicingLaunch){0, SORT_MODULE, CLEAR_WORKSPACE, .blocks = must_clear});
    for (int pass = 0; pass < grids->pass_count; pass++) {
        SlicingLaunch launch = {.pass = pass,
                                .module = FIRST_SLICING_MODULE + (int)passes[pass].id};
        grids->jobs[pass] = (GpuSlicingJob){.lines = passes[pass].lines};
        if (pass == 0 && is_grouped)
            add_sort(grids);
        if (is_grouped)
            add_groups(grids, launch, passes[pass].build, has_mask);
        else
            add_scan(grids, launch, passes[pass].build);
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
    int leaf_bits = job->lines.is_grouped ? GROUP_LEAF_BITS : SPAN_BITS + BLOCK_BITS - WARP_BITS;
    Tree largest = tree_for(&job->lines, leaf_bits, job->totals.node_words, job->totals.line_count);
    return tree_bytes(&largest);
}

size_t slicing_grids_lay_out(SlicingGrids *grids, char *workspace) {
    GpuSlicingJob *job = &grids->jobs[0], *last = &grids->jobs[grids->pass_count - 1];
    Lines *lines = &job->lines;
    const int64_t position_bytes = sizeof(uint32_t);
    Layout layout = {workspace, 0};
    job->doubts.flags =
        layout_take(&layout, job->doubts.piece_count ? doubts_bytes(&job->doubts, lines) : 0);
    for (SortRound *round = job->rounds; round < job->rounds + SORT_ROUNDS; round++) {
        round->taken = layout_take(&layout, round->bin_count ? position_bytes : 0);
        round->counters =
            layout_take(&layout, round->bin_count * position_bytes << round->gap_bits);
    }
    job->cleared = workspace;
    job->cleared_bytes = layout.used;
    job->failures = layout_take(&layout, job->failure_count);
    const SortRound *fine = &job->rounds[FINE_ROUND];
    lines->groups.firsts = layout_take(&layout, fine->bin_count * position_bytes);
    lines->groups.ends =
        fine->gap_bits ? layout_take(&layout, fine->bin_count * position_bytes) : fine->counters;
    lines->groups.order =
        layout_take(&layout, lines->is_grouped ? lines->length * position_bytes : 0);
    last->lines.groups = lines->groups;
    /* Each of these is done with before the next one is made. */
    int64_t member_bytes =
        job->rounds[COARSE_ROUND].bin_count ? lines->length * (int64_t)sizeof(Member) : 0;
    job->members =
        layout_take(&layout, larger(larger(member_bytes, totals_bytes(job)),
                                    larger(tree_bytes(&job->states), totals_bytes(last))));
    job->totals.words = job->states.words = last->totals.words = (int64_t *)job->members;
    return (size_t)layout.used;
}
