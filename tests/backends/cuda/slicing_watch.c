#include "tests/backends/cuda/slicing_watch.h"

#include "backends/cuda/slicing/grids.h"

#include <criterion/criterion.h>
#include <string.h>

/* An array in the workspace. It is live from the first launch that uses it to the last. */
typedef struct Region {
    const char *name;
    uintptr_t begin, end;
    int first_launch, last_launch;
} Region;

enum { MOST_REGIONS = 16 };

static struct {
    const char *context, *kernel;
    uintptr_t begin, end, cleared_begin, cleared_end;
    Region regions[MOST_REGIONS];
    int region_count, launch_count;
    int total_levels[MAX_PASSES], state_levels; /* that have been grown */
    bool awaits_launch, awaits_settling;
    Watched found;
} watch;

/* An assertion that passes would cost Criterion a message. */
#define WANT(condition)                                                                            \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail("%s: at %s, wanted %s", watch.context, watch.kernel, #condition);       \
    } while (0)

static bool kernel_has(const char *word) { return strstr(watch.kernel, word); }

/* ---- The workspace ---- */

static void use(const char *name, const void *memory, int64_t bytes) {
    if (bytes == 0)
        return;
    const uintptr_t begin = (uintptr_t)memory, end = begin + (uintptr_t)bytes;
    if (begin < watch.begin || end > watch.end || begin % 16)
        cr_assert_fail("%s: %s has %s outside the workspace, or unaligned", watch.context,
                       watch.kernel, name);
    Region *region = watch.regions;
    while (region < watch.regions + watch.region_count && strcmp(region->name, name) != 0)
        region++;
    if (region == watch.regions + watch.region_count) {
        WANT(watch.region_count++ < MOST_REGIONS);
        *region = (Region){name, begin, end, .first_launch = watch.launch_count};
    }
    WANT(region->begin == begin && region->end == end);
    region->last_launch = watch.launch_count;
}

/* For an array that must start as zeros. It is live from the launch that cleared it. */
static void use_cleared(const char *name, const void *memory, int64_t bytes) {
    const int count = watch.region_count;
    use(name, memory, bytes);
    if (watch.region_count == count)
        return;
    Region *region = &watch.regions[count];
    WANT(region->begin >= watch.cleared_begin && region->end <= watch.cleared_end);
    region->first_launch = 0;
}

static int64_t positions(int64_t count) { return count * (int64_t)sizeof(uint32_t); }

static void use_counters(const GpuSlicingJob *job, int round) {
    const SortRound *of = &job->rounds[round];
    use_cleared(round == FINE_ROUND ? "fine counters" : "coarse counters", of->counters,
                positions(of->bin_count << of->gap_bits));
}

static void use_group_bounds(const GpuSlicingJob *job) {
    const Groups *groups = &job->lines.groups;
    const int64_t bytes = positions(job->lines.result_count + 1);
    use("firsts", groups->firsts, bytes);
    /* Counters without gaps end up as the ends. */
    const bool are_counters = (uintptr_t)groups->ends < watch.cleared_end;
    use(are_counters ? "fine counters" : "ends", groups->ends, bytes);
}

static void use_groups(const GpuSlicingJob *job) {
    if (!job->lines.is_grouped)
        return;
    use_group_bounds(job);
    use("order", job->lines.groups.order, positions(job->lines.length));
}

static void use_doubts(const GpuSlicingJob *job) {
    use_cleared("doubts", job->doubts.flags, doubts_bytes(&job->doubts, &job->lines));
}

/* ---- Each kind of kernel ---- */

static void watch_clearing(const GpuSlicingJob *job, int64_t blocks) {
    watch.cleared_begin = (uintptr_t)job->cleared;
    watch.cleared_end = watch.cleared_begin + (uintptr_t)job->cleared_bytes;
    WANT(watch.launch_count == 0 && job->cleared_bytes % 16 == 0);
    WANT(watch.cleared_begin >= watch.begin && watch.cleared_end <= watch.end);
    WANT(blocks * BLOCK_THREADS * 16 >= job->cleared_bytes);
}

static void watch_sorting(const GpuSlicingJob *job, int64_t blocks) {
    const Lines *lines = &job->lines;
    const SortRound *round = &job->rounds[job->round];
    const bool is_fine = job->round == FINE_ROUND;
    WANT(round->bin_count > lines->result_count >> round->bin_bits);
    use_counters(job, job->round);
    if (kernel_has("reserve")) {
        WANT(blocks * BLOCK_THREADS >= round->bin_count);
        use_cleared(is_fine ? "fine places" : "coarse places", round->taken, positions(1));
        if (is_fine)
            use_group_bounds(job);
        return;
    }
    WANT(blocks == divide_up(lines->length, (int64_t)LABELS_A_THREAD * BLOCK_THREADS));
    watch.found.sorted_twice |= !is_fine;
    WANT(watch.found.sorted_twice == (job->rounds[COARSE_ROUND].bin_count > 0));
    if (watch.found.sorted_twice && (is_fine || kernel_has("place")))
        use("members", job->members, lines->length * (int64_t)sizeof(Member));
    if (is_fine && kernel_has("place"))
        use_groups(job);
}

static void watch_walking(const GpuSlicingJob *job, int64_t blocks) {
    const Tree *tree = &job->states;
    const Lines *lines = &job->lines;
    WANT(watch.awaits_settling && blocks > 0 && walkers_in_block(&lines->rule) > 0);
    WANT(tree->node_words == lines->rule.state_words &&
         tree->line_count == lines->plan.slice_count);
    if (kernel_has("grow")) {
        WANT(job->level == watch.state_levels++);
        WANT(job->seating.item_count == level_size(tree, job->level));
    } else {
        WANT(watch.state_levels == tree->levels);
        WANT(job->seating.item_count << job->doubts.piece_bits >= lines->result_count);
        watch.awaits_settling = false;
    }
    use("states", tree->words, tree_bytes(tree));
    use_doubts(job);
    use_groups(job);
}

static int64_t items_of_a_line(const GpuSlicingJob *job) {
    if (kernel_has("grow_leaves"))
        return job->totals.leaf_count << job->team_bits;
    if (kernel_has("grow"))
        return level_size(&job->totals, job->level);
    if (kernel_has("group"))
        return job->lines.result_count;
    return divide_up(job->lines.length, kernel_has("short") ? QUAD : SPAN);
}

/* A block's number gives its place along whichever comes first, and then along the other. */
static void want_all_seated(const GpuSlicingJob *job) {
    const Seating *seating = &job->seating;
    const int item_bits = BLOCK_BITS - seating->line_bits;
    WANT(seating->line_count ==
         divide_up(job->lines.plan.slice_count, kernel_has("group_rows") ? QUAD : 1));
    WANT(seating->item_count == items_of_a_line(job));
    WANT(seating->line_bits >= 0 && item_bits >= 0);
    if (!kernel_has("grow_totals")) /* which has no teams */
        WANT(job->team_bits >= 0 && job->team_bits <= item_bits);
    const int64_t first = seating->first_blocks, second = seating->blocks / first;
    WANT((seating->lines_first ? first : second) << seating->line_bits >= seating->line_count);
    WANT((seating->lines_first ? second : first) << item_bits >= seating->item_count);
}

static void watch_seated(const GpuSlicingJob *job, int64_t blocks) {
    const Lines *lines = &job->lines;
    const int pass = lines->blanks;
    const bool retries = kernel_has("write") && job->failures;
    want_all_seated(job);
    WANT(retries ? blocks <= job->seating.blocks : blocks == job->seating.blocks);
    if (retries || kernel_has("sketch"))
        use("failures", job->failures, job->seating.blocks);
    WANT(job->totals.line_count == lines->plan.slice_count);
    use(pass ? "the second pass's totals" : "totals", job->totals.words, tree_bytes(&job->totals));
    use_groups(job);
    if (kernel_has("grow")) {
        WANT((kernel_has("leaves") ? 0 : job->level) == watch.total_levels[pass]++);
        return;
    }
    WANT(watch.total_levels[pass] == job->totals.levels);
    watch.found.had_second_pass |= pass;
    if (pass || kernel_has("sketch"))
        return;
    watch.found.results += lines->plan.slice_count * lines->result_count;
    watch.found.total_bytes = job->totals.node_words * (int)sizeof(int64_t);
    watch.awaits_settling = job->doubts.piece_count > 0;
    if (watch.awaits_settling)
        use_doubts(job);
}

/* ---- A call ---- */

void slicing_watch_start(const void *workspace, size_t bytes, const char *context) {
    memset(&watch, 0, sizeof watch);
    watch.context = context;
    watch.begin = (uintptr_t)workspace;
    watch.end = watch.begin + bytes;
}

void slicing_watch_launch(const char *kernel, unsigned blocks, const void *argument) {
    const GpuSlicingJob *job = argument;
    watch.kernel = kernel;
    WANT(blocks > 0 && blocks <= INT32_MAX && watch.launch_count < MAX_SLICING_LAUNCHES);
    WANT(watch.launch_count == 0 || watch.awaits_launch);
    if (kernel_has("clear"))
        watch_clearing(job, blocks);
    else if (kernel_has("members") || kernel_has("places"))
        watch_sorting(job, blocks);
    else if (kernel_has("states") || kernel_has("settle"))
        watch_walking(job, blocks);
    else
        watch_seated(job, blocks);
    watch.awaits_launch = job->is_followed;
    watch.launch_count++;
}

Watched slicing_watch_end(void) {
    watch.kernel = "the end";
    WANT(!watch.awaits_launch && !watch.awaits_settling);
    for (const Region *a = watch.regions; a < watch.regions + watch.region_count; a++)
        for (const Region *b = watch.regions; b < a; b++)
            if (a->begin < b->end && b->begin < a->end && a->first_launch <= b->last_launch &&
                b->first_launch <= a->last_launch)
                cr_assert_fail("%s: %s and %s overlap", watch.context, a->name, b->name);
    return watch.found;
}
