/* Shares the exact path (ops/reduction/slicing/settling.h) among the threads. */
#include "backends/cpu/slicing/job.h"
#include "backends/cpu/tuning.h"

#include <string.h>

/* The lines that the tree has at present, and what is to be done for each. */
typedef struct Round {
    Places lines;
    int level;     /* of the tree, whose nodes are to be grown; or past the top, to settle pieces */
    int64_t count; /* of those in a line */
} Round;

/* An item is one node or piece of SETTLED_LINES neighbouring lines. */
static void run_item(const SlicingJob *job, int64_t item, const TrackScratch *unused,
                     const void *closure) {
    (void)unused;
    const Round *round = closure;
    const Lines *lines = job->lines;
    const Doubts *doubts = &job->doubts;
    int64_t first = round->lines.begin + item / round->count * SETTLED_LINES;
    int64_t number = item % round->count;
    for (int64_t line = first; line < smaller(first + SETTLED_LINES, round->lines.end); line++) {
        int64_t in_tree = line - round->lines.begin;
        if (!*doubt_of_line(doubts, line))
            continue;
        if (round->level < job->tree.levels)
            job->build->slicing.grow_state(lines, &job->tree, line, in_tree, round->level, number);
        else if (*doubt_of_piece(doubts, lines, line, number))
            job->build->slicing.settle_results(lines, &job->tree, line, in_tree,
                                               results_of_piece(doubts, lines, number));
    }
}

void settle_doubts(const SlicingJob *job) {
    const Tree *tree = &job->tree;
    int64_t line_count = job->lines->plan.slice_count;
    for (int64_t first = 0; *job->doubts.flags && first < line_count; first += tree->line_count) {
        int64_t count = smaller(tree->line_count, line_count - first);
        if (!memchr(doubt_of_line(&job->doubts, first), 1, (size_t)count))
            continue;
        for (int level = 0; level <= tree->levels; level++) {
            Round round = {{first, first + count},
                           level,
                           level < tree->levels ? level_size(tree, level)
                                                : job->doubts.piece_count};
            slicing_run_all(job, divide_up(count, SETTLED_LINES) * round.count, run_item, &round);
        }
    }
}
