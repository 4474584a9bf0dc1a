/* Every question here becomes one about a Lattice: is some sum of its steps in a given range?
 *
 * The bytes of a tensor are at its lowest address plus a sum of |stride| * index over its axes,
 * plus less than an element. So two tensors share a byte if a walk up from the first byte of one,
 * and a walk down from the last byte of the other, together cover the gap between those two bytes,
 * give or take the sizes of their elements. */
#include "runtime/arguments/overlap.h"

#include "runtime/arguments/device_name.h"

#include <stdlib.h>

enum { SEARCH_BUDGET = 1 << 20 };

/* Two spans of up to 2^63 bytes each must add up without overflow. */
typedef __int128 Offset;

/* The set of all sums of step * x, with x from 0 to `most` in each term. */
typedef struct Lattice {
    int count;
    struct Term {
        int64_t step, most;
        Offset reach;    /* the largest sum of this term and the later ones */
        int64_t divisor; /* of the steps of the same */
        /* These two cut the search short. With g the greatest common divisor of this step and the
         * next, `trade` = next step / g of these steps equal step / g of the next ones: for steps 6
         * and 4, two of 6 equal three of 4. The search tries x from the top down. So if x + trade
         * is allowed, it has already tried every sum with this x and at least step / g of the next
         * steps, in its traded form. What is left has fewer of them, and in such a sum the later
         * terms add at most `untraded_reach`. */
        int64_t trade;
        Offset untraded_reach;
    } terms[2 * SAMEBITS_MAX_RANK + 1];
} Lattice;

/* Keeps the terms in order of falling step. */
static void add_term(Lattice *lattice, int64_t step, int64_t most) {
    if (step == 0 || most == 0)
        return;
    int at = lattice->count++;
    for (; at > 0 && lattice->terms[at - 1].step < step; at--)
        lattice->terms[at] = lattice->terms[at - 1];
    lattice->terms[at] = (struct Term){.step = step, .most = most};
}

static void add_axes(Lattice *lattice, const Tensor *tensor) {
    for (int axis = 0; axis < tensor->rank; axis++)
        add_term(lattice, llabs(tensor->strides[axis]), tensor->shape[axis] - 1);
}

static int64_t common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Whether this term and the later ones have a sum in [low, high]. They have none if the range is
 * out of their reach, or holds no multiple of their divisor; and 0 is always one. Otherwise each
 * x is tried, from the highest that does not overshoot, until the later terms cannot make up the
 * rest. */
// NOLINTNEXTLINE(misc-no-recursion): one level a term
static Overlap search(const struct Term *term, Offset low, Offset high, int *budget) {
    if (high < 0 || low > term->reach)
        return OVERLAP_NO;
    if (low <= 0)
        return OVERLAP_YES;
    if (high / term->divisor * term->divisor < low)
        return OVERLAP_NO;
    Offset x = high / term->step < term->most ? high / term->step : term->most;
    for (; x >= 0; x--) {
        bool could_trade = x <= term->most - term->trade;
        if (x * term->step + (could_trade ? term->untraded_reach : term[1].reach) < low)
            break;
        if (--*budget < 0)
            return OVERLAP_UNKNOWN;
        Overlap found = search(term + 1, low - x * term->step, high - x * term->step, budget);
        if (found != OVERLAP_NO)
            return found;
    }
    return OVERLAP_NO;
}

static void complete_term(struct Term *term, const struct Term *next) {
    int64_t shared = common_divisor(term->step, next->step);
    term->reach = (Offset)term->step * term->most + next->reach;
    term->divisor = common_divisor(term->step, next->divisor);
    term->trade = next->step / shared;
    int64_t traded_away = larger(next->most - (term->step / shared - 1), 0);
    term->untraded_reach = next->reach - (Offset)next->step * traded_away;
}

/* Whether some sum lies in [low, high]. */
static Overlap lattice_meets(Lattice *lattice, Offset low, Offset high, int *budget) {
    struct Term *terms = lattice->terms;
    int count = 0;
    for (int i = 0; i < lattice->count; i++) {
        if (count > 0 && terms[count - 1].step == terms[i].step)
            terms[count - 1].most += terms[i].most;
        else
            terms[count++] = terms[i];
    }
    terms[count] = (struct Term){0};
    for (int i = count - 1; i >= 0; i--)
        complete_term(&terms[i], &terms[i + 1]);
    return search(terms, low, high, budget);
}

Overlap overlap_in_shared_span(const Tensor *a, const Tensor *b) {
    if (a->data != b->data && device_has_handles(a->device.device_type))
        return OVERLAP_NO;
    /* Walk up from a's first byte and down from b's last, and see whether they can meet. */
    Lattice lattice;
    lattice.count = 0;
    add_axes(&lattice, a);
    add_axes(&lattice, b);
    Offset gap = (Offset)tensor_address(b, b->end) - 1 - tensor_address(a, a->lowest);
    int slack = dtype_format(a->dtype)->bytes - 1 + dtype_format(b->dtype)->bytes - 1;
    int budget = SEARCH_BUDGET;
    return lattice_meets(&lattice, gap - slack, gap, &budget);
}

bool overlap_of_span(const Tensor *tensor, const void *start, size_t bytes) {
    Offset from_data = (Offset)(uintptr_t)start - (uintptr_t)tensor->data;
    return tensor->count && bytes && from_data < tensor->end && tensor->lowest < from_data + bytes;
}

Overlap overlap_within(const Tensor *tensor) {
    if (tensor->count <= 1)
        return OVERLAP_NO;
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->strides[axis] == 0 && tensor->shape[axis] > 1)
            return OVERLAP_YES;
    if (tensor->rank == 1)
        return OVERLAP_NO;
    Lattice axes;
    axes.count = 0;
    add_axes(&axes, tensor);
    /* Two elements meet if a move of at least one step on some axis is undone by moves, in either
     * direction, on the axes with smaller steps: step * (1 + x) + sum(step_i * d_i) = 0, with d_i
     * from -most_i to most_i. Adding most_i to each d_i makes them all 0 or more, and the equation
     * becomes step * x + sum(step_i * x_i) = inner_reach - step. */
    int budget = SEARCH_BUDGET;
    Offset inner_reach = 0;
    for (int first = axes.count - 1; first >= 0; first--) {
        const struct Term *term = &axes.terms[first];
        if (term->step <= inner_reach) {
            Lattice moves;
            moves.count = 0;
            add_term(&moves, term->step, term->most - 1);
            for (int i = first + 1; i < axes.count; i++)
                add_term(&moves, axes.terms[i].step, 2 * axes.terms[i].most);
            Offset target = inner_reach - term->step;
            Overlap found = lattice_meets(&moves, target, target, &budget);
            if (found != OVERLAP_NO)
                return found;
        }
        inner_reach += (Offset)term->step * term->most;
    }
    return OVERLAP_NO;
}
