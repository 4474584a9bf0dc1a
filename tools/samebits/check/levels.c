#include "levels.h"

#include "../gpu.h"
#include "cuda.h"
#include "judge.h"
#include "long_sum.h"

#include <inttypes.h>
#include <samebits/accumulate.h>
#include <stdlib.h>

/* Two levels hold any two terms, so it takes a few more to see elements refused. */
enum { ROUNDS = 5, DIRT = 0xa5 };

/* One array of sums. Its memory has the levels, a guard, the words of `refused`, and a guard. */
typedef struct Sums {
    const Encoding *type; /* of x */
    Encoding level;
    int64_t count;
    bool is_ordinary; /* the elements are so alike in size that none may be refused */
    size_t level_bytes, refused_at, bytes;
    unsigned char *x, *before, *after;
    Buffer x_on_gpu, on_gpu;
    FILE *why;
} Sums;

/* ---- Calling ---- */

static bool call_on(const Sums *sums, const SamebitsContext *context, DLDeviceType kind, void *x,
                    void *memory) {
    int64_t shape[] = {2, sums->count}, words = 1 + ((sums->count + 31) / 32);
    const DLTensor tensors[] = {
        {x, {kind, 0}, 1, sums->type->dtype, &shape[1], NULL, 0},
        {memory, {kind, 0}, 2, sums->level.dtype, shape, NULL, 0},
        {memory, {kind, 0}, 1, {kDLInt, 32, 1}, &words, NULL, sums->refused_at}};
    const SamebitsValue arguments[] = {tensor_value(&tensors[0]), tensor_value(&tensors[1]),
                                       tensor_value(&tensors[2])};
    return call_did(sums->why, samebits_accumulate(context, arguments, COUNT(arguments)));
}

/* Adds `x` to `after`. */
static bool add_once(Sums *sums, const char *isa) {
    const SamebitsContext context = {
        .size = sizeof context, .isa = isa, .stream = isa ? NULL : gpu_stream()};
    if (isa)
        return call_on(sums, &context, kDLCPU, sums->x, sums->after);
    const size_t x_bytes = (size_t)sums->count * sums->type->size;
    return driver_did(sums->why, buffer_reserve(&sums->x_on_gpu, kDLCUDA, x_bytes) &&
                                     buffer_reserve(&sums->on_gpu, kDLCUDA, sums->bytes) &&
                                     gpu_upload(sums->x_on_gpu.memory, sums->x, x_bytes) &&
                                     gpu_upload(sums->on_gpu.memory, sums->after, sums->bytes)) &&
           call_on(sums, &context, kDLCUDA, sums->x_on_gpu.memory, sums->on_gpu.memory) &&
           driver_did(sums->why, gpu_download(sums->after, sums->on_gpu.memory, sums->bytes));
}

/* ---- Judging ---- */

/* What one element's sum is made of. */
typedef struct Levels {
    uint64_t first, second;
    bool is_marked; /* its bit in `refused` */
} Levels;

static Levels levels_in(const Sums *sums, const unsigned char *memory, int64_t i) {
    return (Levels){encoding_load(&sums->level, memory + (8 * i)),
                    encoding_load(&sums->level, memory + (8 * (sums->count + i))),
                    memory[sums->refused_at + 4 + ((size_t)i / 8)] >> i % 8 & 1};
}

static void add_finite(LongSum *sum, const Sums *sums, const Encoding *type, uint64_t bits,
                       int shift, bool subtracts) {
    const Parts parts = encoding_number_parts(type, bits);
    shift += parts.shift + type->least_exponent - sums->level.least_exponent;
    long_sum_add(sum, parts.negative != subtracts, parts.magnitude, (unsigned)shift);
}

/* Whether the levels have grown by exactly x. */
static bool has_gained(const Sums *sums, Levels before, Levels after, uint64_t x) {
    const Encoding *level = &sums->level;
    if (!encoding_is_finite(level, after.second))
        return false;
    if (!encoding_is_finite(sums->type, x) || !encoding_is_finite(level, before.first))
        return are_identical(encoding_value(level, after.first),
                             encoding_value(level, before.first) + encoding_value(sums->type, x));
    const int second_shift = level->is_float ? 0 : 64;
    LongSum excess;
    long_sum_clear(&excess, encoding_greatest_shift(level) + second_shift);
    add_finite(&excess, sums, level, after.first, 0, false);
    add_finite(&excess, sums, level, after.second, second_shift, false);
    add_finite(&excess, sums, level, before.first, 0, true);
    add_finite(&excess, sums, level, before.second, second_shift, true);
    add_finite(&excess, sums, sums->type, x, 0, true);
    return encoding_is_finite(level, after.first) && long_sum_finish(&excess, 0).significand == 0;
}

static void print_levels(const Sums *sums, const char *label, Levels levels) {
    (void)fprintf(sums->why, "\n  %s: ", label);
    number_print(&sums->level, levels.first, sums->why);
    (void)fputs(" and ", sums->why);
    number_print(&sums->level, levels.second, sums->why);
    (void)fputs(levels.is_marked ? ", marked as refused" : "", sums->why);
}

static bool judge_element(const Sums *sums, int64_t i) {
    const Levels before = levels_in(sums, sums->before, i), after = levels_in(sums, sums->after, i);
    const uint64_t x = encoding_load(sums->type, sums->x + ((size_t)i * sums->type->size));
    const bool may_refuse = sums->type->is_float && !sums->is_ordinary;
    const bool is_unchanged = after.first == before.first && after.second == before.second;
    if ((may_refuse && after.is_marked && is_unchanged) ||
        (after.is_marked == before.is_marked && has_gained(sums, before, after, x)))
        return true;
    (void)fprintf(sums->why, "element %" PRId64 " of %" PRId64 " should have gained ", i,
                  sums->count);
    number_print(sums->type, x, sums->why);
    (void)fputs(may_refuse ? ", or been refused and left as it was" : "", sums->why);
    print_levels(sums, "before", before);
    print_levels(sums, "after", after);
    return false;
}

static bool judge_round(const Sums *sums) {
    uint32_t any_marked = 0, first_word;
    for (int64_t i = 0; i < sums->count; i++) {
        if (!judge_element(sums, i))
            return false;
        any_marked |= levels_in(sums, sums->after, i).is_marked;
    }
    memcpy(&first_word, sums->after + sums->refused_at, sizeof first_word);
    if (first_word != any_marked) {
        (void)fprintf(sums->why, "refused[0] is %" PRIu32 "; wanted %" PRIu32, first_word,
                      any_marked);
        return false;
    }
    return judge_guard(sums->after + sums->level_bytes, DIRT, "levels", sums->why) &&
           judge_guard(sums->after + sums->bytes - GUARD_BYTES, DIRT, "refused words", sums->why);
}

/* ---- The cases ---- */

/* Those that are not ordinary have any size, and a few are zeros, infinities, NaN and the like. */
static void draw_elements(const Sums *sums, Random *random) {
    const Encoding *type = sums->type;
    Specials specials;
    specials_init(&specials, type, false);
    for (int64_t i = 0; i < sums->count; i++) {
        uint64_t bits = 0;
        data_fill(type, sums->is_ordinary ? DATA_ORDINARY : DATA_FULL_RANGE, random, &bits, 1, 0);
        if (!sums->is_ordinary && random_one_in(random, 8))
            bits = data_draw(type, &specials, 1, random);
        encoding_store(type, sums->x + ((size_t)i * type->size), bits);
    }
}

static bool check_sums(Sums sums, const char *isa, Random *random) {
    encoding_init(&sums.level, (DLDataType){sums.type->is_float ? kDLFloat : kDLInt, 64, 1});
    sums.level_bytes = 16 * (size_t)sums.count;
    sums.refused_at = sums.level_bytes + GUARD_BYTES;
    sums.bytes = sums.refused_at + (4 * (size_t)(1 + ((sums.count + 31) / 32))) + GUARD_BYTES;
    sums.x = check_allocate(sums.count, sums.type->size);
    sums.before = check_allocate(1, sums.bytes);
    sums.after = memset(check_allocate(1, sums.bytes), 0, sums.bytes);
    memset(sums.after + sums.level_bytes, DIRT, GUARD_BYTES);
    memset(sums.after + sums.bytes - GUARD_BYTES, DIRT, GUARD_BYTES);

    bool passed = true;
    for (int round = 0; round < ROUNDS && passed; round++) {
        draw_elements(&sums, random);
        memcpy(sums.before, sums.after, sums.bytes);
        passed = add_once(&sums, isa) && judge_round(&sums);
    }
    free(sums.x);
    free(sums.before);
    free(sums.after);
    const bool freed_x = buffer_release(&sums.x_on_gpu), freed = buffer_release(&sums.on_gpu);
    return passed && driver_did(sums.why, freed_x && freed);
}

bool check_levels(const Encoding *type, const char *isa, uint64_t seed, SuiteSize size, FILE *why) {
    /* They end inside a vector, a word of `refused` and a GPU's block. The last is for threads. */
    static const int64_t counts[] = {1, 37, 1061, 70003};
    const size_t tried = COUNT(counts) - (size == SUITE_QUICK || type->size != 4);
    Random random = {seed};
    for (size_t i = 0; i < tried; i++)
        for (int is_ordinary = 0; is_ordinary < 2; is_ordinary++)
            if (!check_sums(
                    (Sums){
                        .type = type, .count = counts[i], .is_ordinary = is_ordinary, .why = why},
                    isa, &random))
                return false;
    return true;
}
