/* A grouped, running or rolling reduction, as the loops of every back end see it. Plain data: it is
 * passed to GPU kernels.
 *
 * A line is all the positions along the axis. The loops take them in an order in which each slice
 * is one range: groups sorted by label, and a reversed line from its end. A place is a number in
 * that order. */
#ifndef SAMEBITS_OPS_REDUCTION_SLICING_LINES_H
#define SAMEBITS_OPS_REDUCTION_SLICING_LINES_H

#include "ops/reduction/operands.h"
#include "ops/rule.h"

enum { START = SECOND_INPUT }; /* the operand that has a running reduction's first states */

enum { SKETCH_LONGEST_MEAN = 1 << 28 };

/* A position or a place, as the sorted groups store it. */
#ifdef __CUDACC__
typedef uint32_t Position;
#else
typedef int64_t Position;
#endif

typedef struct Groups {
    const char *labels;
    int64_t label_stride;
    Format label_format;
    /* Arrays of Position, which the back end fills: the position at each place; and of each group,
     * the first place and the one after its last. The members of a group are in any order.
     * Those of no group make one more, whose label is the count. */
    void *order, *firsts, *ends;
} Groups;

typedef struct Lines {
    Rule rule;
    bool is_grouped, is_rolling;
    /* The results say which outputs are to become NaN, and the others stay as they are. */
    bool blanks;
    bool suits_sketches;          /* ops/math/sketch.h, if the fold has them */
    int64_t length, result_count; /* of a line */
    int64_t reach; /* unless grouped, the most places that a slice has before its result's own */
    int64_t first_index, index_stride; /* a position's index is first + position * stride */
    Groups groups;
    /* The one reduced axis leads along a line, in the outputs too. Its slices are the lines. */
    Plan plan;
} Lines;

/* Whether the next line is nearer in memory than the next position. */
INLINE bool lines_are_columns(const Lines *lines) {
    const Axis *across = kept_axes(&lines->plan);
    int64_t along = lines->plan.axes[0].stride.of[INPUT];
    return across->extent > 1 &&
           (uint64_t)across->stride.of[INPUT] - 1 < (uint64_t)larger(along, -along);
}

/* Where a line starts in each operand. */
INLINE Offsets locate_line(const Lines *lines, int64_t line) {
    return locate(kept_axes(&lines->plan), lines->plan.kept_rank, line);
}

/* The operand's element at that position, or for an output at that result, of a line. */
INLINE char *along_line(const Lines *lines, const Offsets *line, int operand, int64_t position) {
    const Plan *plan = &lines->plan;
    return plan->data[operand] + (line->of[operand] + position * plan->axes[0].stride.of[operand]);
}

INLINE int64_t position_at(const Lines *lines, int64_t place) {
    return lines->is_grouped ? (int64_t)((const Position *)lines->groups.order)[place] : place;
}

/* A negative label comes out higher than any count. */
INLINE uint64_t label_at(const Groups *groups, int64_t position) {
    const Format *format = &groups->label_format;
    const char *at = groups->labels + position * groups->label_stride;
    return (uint64_t)integer_value(load_bits(at, format->bytes), format);
}

/* The group of that position, among the sorted ones. */
INLINE int64_t group_at(const Groups *groups, int64_t position, int64_t count) {
    uint64_t label = label_at(groups, position);
    return label < (uint64_t)count ? (int64_t)label : count;
}

/* From `begin` up to, and without, `end`. */
typedef struct Places {
    int64_t begin, end;
} Places;

INLINE Places places_of_group(const Lines *lines, int64_t group) {
    return (Places){(int64_t)((const Position *)lines->groups.firsts)[group],
                    (int64_t)((const Position *)lines->groups.ends)[group]};
}

/* Whether some slice may have all of these places. */
INLINE bool are_in_one_slice(const Lines *lines, Places places) {
    if (!lines->is_grouped)
        return true;
    int64_t group = group_at(&lines->groups, position_at(lines, places.begin), lines->result_count);
    return group < lines->result_count && places.end <= places_of_group(lines, group).end;
}

INLINE int64_t longest_slice(const Lines *lines) {
    return lines->is_rolling ? lines->reach + 1 : lines->length;
}

#endif
