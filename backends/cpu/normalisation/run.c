/* Takes each tile of a normalisation through the passes of ops/normalisation/steps.h. A slice
 * belongs to one thread. */
#include "backends/cpu/float_mode.h"
#include "backends/cpu/kinds.h"
#include "backends/cpu/normalisation/tiling.h"
#include "backends/cpu/tuning.h"
#include "ops/normalisation/exact.h"
#include "runtime/error.h"
#include "runtime/threads/threads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A thread's scratch has its TileFacts, then these patches, and then the kept ones. */
enum { SPARE_PATCH, TERMS_PATCH, WEIGHT_PATCH, BIAS_PATCH, STAGING_PATCH, FIRST_KEPT_PATCH };

/* What the patch of the weight or the bias now holds. It has no lines at first. */
typedef struct HeldFactor {
    int64_t at, lines, width;
} HeldFactor;

typedef struct Worker {
    const Tiling *tiling;
    NormId op;
    TileFacts *facts;
    float *patches;
    Tile tile, next_tile;
    HeldFactor factors[2];
} Worker;

static float *patch_values(const Worker *worker, int64_t which) {
    return worker->patches + which * worker->tiling->patch_floats;
}

static char *staging_of(const Worker *worker) {
    return (char *)patch_values(worker, STAGING_PATCH);
}

static bool is_kept(const Worker *worker, int64_t number) {
    return number < worker->tiling->kept_pieces;
}

/* The piece, with its input read unless an earlier pass has left it in its patch. */
INLINE Piece take_piece(const Worker *worker, int64_t number, bool is_first_pass) {
    Piece piece = piece_at(worker->tiling, &worker->tile, number);
    piece.patch.values =
        patch_values(worker, is_kept(worker, number) ? FIRST_KEPT_PATCH + number : SPARE_PATCH);
    if (is_first_pass || !is_kept(worker, number))
        piece_read(worker->tiling, &piece, NORM_INPUT, staging_of(worker));
    return piece;
}

INLINE Upcoming upcoming(const Worker *worker, const Tile *tile, int64_t number, int operand) {
    const Tiling *tiling = worker->tiling;
    const char *data = tiling->call->plan.data[operand];
    return (Upcoming){data + piece_at(tiling, tile, number).at.of[operand],
                      line_stride(tiling, operand), element_stride(tiling, operand)};
}

/* The input that is read soonest after that piece has been summed. */
INLINE Upcoming upcoming_input(const Worker *worker, int64_t number) {
    bool is_next_read = number + 1 < worker->tiling->piece_count &&
                        (!is_softmax(worker->op) || !is_kept(worker, number + 1));
    return is_next_read ? upcoming(worker, &worker->tile, number + 1, NORM_INPUT)
                        : upcoming(worker, &worker->next_tile, is_softmax(worker->op) ? number : 0,
                                   NORM_INPUT);
}

/* Leaves in the patch what the last pass needs, and returns a patch of the terms. */
INLINE Patch make_terms(const Worker *worker, Patch patch, Upcoming later) {
    if (!is_softmax(worker->op))
        return patch;
    Patch terms = patch;
    if (worker->op == NORM_log_softmax)
        terms.values = patch_values(worker, TERMS_PATCH);
    worker->tiling->loops->subtract_maxima(&patch, worker->facts);
    worker->tiling->loops->exponentiate(&patch, terms.values, later);
    return terms;
}

static void start_facts(const Worker *worker) {
    TileFacts *facts = worker->facts;
    float origin = is_softmax(worker->op) ? -INFINITY : 0;
    /* A unit at a time, which becomes a few stores and no call of memset. */
    for (int64_t first = 0; first < worker->tile.slices; first += PATCH_UNIT)
        for (int64_t i = first; i < first + PATCH_UNIT; i++) {
            facts->origin[i] = origin;
            facts->upper[i] = facts->negated_lower[i] = facts->squares[i] = 0;
            facts->level[i] = facts->r[i] = 0;
        }
}

static void take_origins(const Worker *worker, const Patch *first) {
    int64_t stride = first->is_across ? 1 : first->pitch;
    for (int64_t i = 0; i < worker->tile.slices; i++)
        worker->facts->origin[i] = first->values[i * stride];
}

static void add_up_tile(const Worker *worker) {
    const Tiling *tiling = worker->tiling;
    NormId op = worker->op;
    start_facts(worker);
    for (int64_t number = 0; is_softmax(op) && number < tiling->piece_count; number++) {
        Piece piece = take_piece(worker, number, true);
        tiling->loops->raise_maxima(&piece.patch, worker->facts);
    }
    for (int64_t number = 0; number < tiling->piece_count; number++) {
        Piece piece = take_piece(worker, number, !is_softmax(op));
        if (op == NORM_layer_norm && number == 0)
            take_origins(worker, &piece.patch);
        Upcoming input = upcoming_input(worker, number);
        Patch terms = make_terms(worker, piece.patch, input);
        float_mode_set(ROUND_UPWARD);
        tiling->loops->add_sums(op, &terms, worker->facts, input);
        float_mode_set(ROUND_NEAREST);
    }
}

/* ---- The exact path ---- */

static void add_exactly(const Patch *terms, int64_t slice, bool with_squares, ExactSums *sums) {
    const float *term = terms->values + (terms->is_across ? slice : slice * terms->pitch);
    int64_t stride = terms->is_across ? terms->pitch : 1;
    for (int64_t i = 0; i < (terms->is_across ? terms->lines : terms->width); i++)
        exact_sums_take(sums, (uint32_t)load_bits(term + i * stride, 4), with_squares);
    exact_sums_carry(sums);
}

/* A piece's terms, once the tile has been summed. */
static Patch terms_again(const Worker *worker, int64_t number) {
    Patch patch = take_piece(worker, number, false).patch;
    Upcoming input = upcoming_input(worker, number);
    if (!is_kept(worker, number))
        return make_terms(worker, patch, input);
    if (worker->op == NORM_log_softmax) {
        worker->tiling->loops->exponentiate(&patch, patch_values(worker, TERMS_PATCH), input);
        patch.values = patch_values(worker, TERMS_PATCH);
    }
    return patch;
}

/* Settles those slices of the tile together, so that each piece is read once for all of them. */
static void settle_slices(const Worker *worker, const int64_t *slices, int count) {
    const Normalisation *call = worker->tiling->call;
    TileFacts *facts = worker->facts;
    ExactSums sums[SETTLED_TOGETHER];
    memset(sums, 0, (size_t)count * sizeof *sums);
    for (int64_t number = 0; number < worker->tiling->piece_count; number++) {
        Patch terms = terms_again(worker, number);
        for (int i = 0; i < count; i++)
            add_exactly(&terms, slices[i], facts->open[slices[i]] & R_IS_OPEN, &sums[i]);
    }
    for (int i = 0; i < count; i++) {
        int64_t length = call->plan.slice_length;
        store_bits(facts->level + slices[i], 4, exact_level(call->op, &sums[i], length));
        ExactScratch scratch;
        if (facts->open[slices[i]] & R_IS_OPEN)
            store_bits(facts->r + slices[i], 4,
                       exact_r(call->op, &sums[i], length, load_bits(&call->eps, 8), &scratch));
    }
}

static void settle_tile(const Worker *worker) {
    for (int64_t slice = 0; slice < worker->tile.slices;) {
        int64_t slices[SETTLED_TOGETHER];
        int count = 0;
        for (; slice < worker->tile.slices && count < SETTLED_TOGETHER; slice++)
            if (worker->facts->open[slice])
                slices[count++] = slice;
        if (count > 0)
            settle_slices(worker, slices, count);
    }
}

/* ---- The last pass ---- */

/* The patch of the weight or the bias for that piece. Most calls have one for all tiles. */
INLINE Patch take_factor(Worker *worker, Piece piece, int operand) {
    const Tiling *tiling = worker->tiling;
    if (!tiling->call->plan.data[operand])
        return (Patch){0};
    if (line_stride(tiling, operand) == 0)
        piece.patch.lines = 1;
    piece.patch.values = patch_values(worker, operand == NORM_WEIGHT ? WEIGHT_PATCH : BIAS_PATCH);
    HeldFactor *held = &worker->factors[operand - NORM_WEIGHT];
    if (held->at != piece.at.of[operand] || held->lines != piece.patch.lines ||
        held->width != piece.patch.width) {
        piece_read(tiling, &piece, operand, staging_of(worker));
        *held = (HeldFactor){piece.at.of[operand], piece.patch.lines, piece.patch.width};
    }
    return piece.patch;
}

static void write_tile(Worker *worker) {
    const Tiling *tiling = worker->tiling;
    for (int64_t number = 0; number < tiling->piece_count; number++) {
        Piece piece = take_piece(worker, number, false);
        Upcoming output = upcoming(worker, &worker->tile, number, NORM_OUTPUT);
        if (!is_kept(worker, number) && is_softmax(worker->op))
            tiling->loops->subtract_maxima(&piece.patch, worker->facts);
        if (!is_kept(worker, number) && worker->op == NORM_softmax)
            tiling->loops->exponentiate(&piece.patch, piece.patch.values, output);
        Patch weight = take_factor(worker, piece, NORM_WEIGHT);
        Patch bias = take_factor(worker, piece, NORM_BIAS);
        tiling->loops->normalise(worker->op, &piece.patch, worker->facts, &weight, &bias, output);
        piece_write(tiling, &piece, staging_of(worker));
    }
}

static void normalise_tile(Worker *worker) {
    const Tiling *tiling = worker->tiling;
    add_up_tile(worker);
    /* A square is added along its piece, then across the lanes, and then to the other pieces. */
    int64_t depth = tiling->positions + PATCH_UNIT + tiling->piece_count;
    if (tiling->loops->find_statistics(tiling->call, worker->tile.slices, depth, worker->facts))
        settle_tile(worker);
    tiling->loops->prepare_levels(worker->op, worker->tile.slices, worker->facts);
    write_tile(worker);
}

/* Enough for a tiny call. The exact path has its sums on the stack too. */
enum { STACK_BYTES = 16 << 10 };

typedef struct Job {
    Normalisation normalisation;
    Tiling tiling;
    int threads;
    char *scratch;
    size_t scratch_bytes; /* of each thread */
} Job;

static void run_share(void *closure, int32_t thread) {
    const Job *job = closure;
    const Tiling *tiling = &job->tiling;
    TileFacts *facts = (TileFacts *)(job->scratch + (size_t)thread * job->scratch_bytes);
    Worker worker; /* Clearing all of it would take a tenth of a tiny call. */
    worker.tiling = tiling;
    worker.op = tiling->call->op;
    worker.facts = facts;
    worker.patches = (float *)(facts + 1);
    worker.factors[0] = worker.factors[1] = (HeldFactor){0};
    FloatMode found = float_mode_swap(ROUND_NEAREST);
    int64_t first = 0, end = tiling->tile_count;
    if (job->threads > 1) {
        first = tiling->tile_count * thread / job->threads;
        end = tiling->tile_count * (thread + 1) / job->threads;
    }
    for (int64_t number = first; number < end; number++) {
        worker.tile = number == first ? tile_at(tiling, first) : worker.next_tile;
        worker.next_tile = tile_at(tiling, smaller(number + 1, end - 1));
        normalise_tile(&worker);
    }
    float_mode_set(found);
}

static SamebitsStatus run_job(const Call *call, JobRoom *room) {
    Job *job = (Job *)room;
    size_t bytes = (size_t)job->threads * job->scratch_bytes;
    bool on_stack = bytes <= STACK_BYTES;
    _Alignas(TileFacts) char stack[on_stack ? bytes : 1];
    char *heap = on_stack ? NULL : aligned_alloc(_Alignof(TileFacts), bytes);
    if (!on_stack && !heap)
        return FAIL(SAMEBITS_ERROR_MEMORY, call->name, "could not allocate %zu bytes", bytes);
    job->scratch = heap ? heap : stack;
    threads_run(&call->context, job->threads, run_share, job);
    free(heap);
    return SAMEBITS_OK;
}

JobRun *cpu_prepare_normalisation(const Call *call, const CpuIsa *isa, int threads, JobRoom *room) {
    _Static_assert(sizeof(Job) <= sizeof *room, "a job fits in its room");
    Job *job = (Job *)room;
    normalisation_prepare(call, &job->normalisation);
    threads = threads_for(call->slice_count * call->slice_length * NORM_COST, threads);
    tiling_choose(&job->normalisation, isa, threads, &job->tiling);
    job->threads = (int)smaller(threads, job->tiling.tile_count);
    int64_t floats = (FIRST_KEPT_PATCH + job->tiling.kept_pieces) * job->tiling.patch_floats;
    job->scratch_bytes = sizeof(TileFacts) + (size_t)floats * sizeof(float);
    return run_job;
}
