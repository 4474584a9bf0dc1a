#include "backends/cpu/reduction/sifting.h"

#include "backends/cpu/float_mode.h"
#include "backends/cpu/reduction/sieve/sieve.h"
#include "ops/math/exact.h"

#include <math.h>
#include <string.h>

/* A thread's room for one portion. Each term takes an element, three reals and a byte of mask. */
typedef struct Room {
    char *elements;
    double *reals;
    uint8_t *mask;
} Room;

enum { ROOM_BYTES_A_TERM = 4 * sizeof(double) + 1 };

/* A call may take 64 KiB of stack. Beside a scratch that is there too, that leaves room for this
 * many terms. */
enum { TERMS_BESIDE_SCRATCH = SIEVE_TERMS / 4 };

/* In pairs, each of logsumexp's terms is two float64s, so half as many elements fit. */
static int64_t longest_portion(const Build *build, int64_t terms) {
    return build->is_pair && !build->has_moment_words ? terms / 2 : terms;
}

bool sifting_suits(const Job *job) {
    const Format *input = &job->reduction.rule.input;
    bool are_reals = input->category == CATEGORY_FLOAT || input->bytes < 8;
    return job->isa->sieve &&
           (job->reduction.build->has_moment_words || (job->fold->bin_terms && are_reals));
}

/* The run's elements, adjacent, and padded with zeros if need be. */
static Sifted portion_of(const Job *job, const Run *run, Room *room) {
    int bytes = job->reduction.rule.input.bytes;
    Sifted portion = {run->data[0], NULL, divide_up(run->length, SIEVE_UNIT) * SIEVE_UNIT};
    if (run->strides[0] != bytes || portion.count != run->length) {
        gather(job->isa, room->elements, portion.count,
               (Strided){run->data[0], 0, run->strides[0], bytes}, 1, run->length);
        portion.data = room->elements;
    }
    if (run->mask) {
        gather(job->isa, (char *)room->mask, portion.count,
               (Strided){run->mask, 0, run->mask_stride, 1}, 1, run->length);
        portion.mask = room->mask;
    }
    return portion;
}

static bool sift_moments(const Job *job, int64_t *words, const Run *run, Room *room) {
    Sifted portion = portion_of(job, run, room);
    bool added = job->isa->sieve->add_moments(words, portion, &job->reduction.rule, room->reals);
    int masked = 0;
    for (int64_t i = 0; portion.mask && i < run->length; i++)
        masked += !portion.mask[i];
    words[EXACT_COUNT] += added ? run->length - masked : 0;
    return added;
}

static bool sift_binned(const Job *job, int64_t *words, Run *run, bool finds_hint, Room *room) {
    const Sieve *sieve = job->isa->sieve;
    Sifted portion = portion_of(job, run, room);
    double *reals = room->reals, *terms = reals + portion.count;
    sieve->widen(reals, portion, &job->reduction.rule);
    for (int64_t i = run->length; i < portion.count; i++)
        reals[i] = -INFINITY;
    if (finds_hint) {
        job->reduction.build->states.raise_hint(words, sieve->largest(reals, portion.count));
        memcpy(&run->hint, words + EXACT_HINT, sizeof run->hint);
    }
    if (!isfinite(run->hint)) /* then that is the result, and no element has a term */
        return true;
    BinnedPlace places[MOST_BINNED_TERMS];
    int kinds = job->fold->bin_terms(reals, portion.count, run->hint, terms, places);
    float_mode_set(ROUND_NEAREST);
    for (int kind = 0; kind < kinds; kind++)
        sieve->add_terms(words + places[kind].word, places[kind].lowest,
                         terms + kind * portion.count, portion.count, reals);
    float_mode_set(ROUND_UPWARD);
    return kinds > 0;
}

void sift_run(const Job *job, int64_t *words, Run run, bool finds_hint) {
    const Build *build = job->reduction.build;
    const int64_t terms = job->has_scratch_on_stack ? TERMS_BESIDE_SCRATCH : SIEVE_TERMS;
    _Alignas(64) double memory[terms * ROOM_BYTES_A_TERM / (int64_t)sizeof(double)];
    Room room = {(char *)memory, memory + terms, (uint8_t *)(memory + 4 * terms)};
    /* The Sieve rounds to nearest. The exact_add of such a build works in any mode. */
    if (build->has_moment_words)
        float_mode_set(ROUND_NEAREST);
    for (int64_t left = run.length; left > 0;) {
        run.length = smaller(left, longest_portion(build, terms));
        if (!(build->has_moment_words ? sift_moments(job, words, &run, &room)
                                      : sift_binned(job, words, &run, finds_hint, &room)))
            build->exact_add(words, &run, &job->reduction.rule);
        left -= run.length;
        if (left > 0) {
            run.data[0] += run.length * run.strides[0];
            run.mask = run.mask ? run.mask + run.length * run.mask_stride : NULL;
        }
    }
    float_mode_set(ROUND_UPWARD);
}
