#include "tests/functions/programs/near_ties.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A binade gives only a few, or one family of near ties would fill the list. */
enum {
    BINADES = 512,
    FROM_A_BINADE = 16,
    MOST_WORDS = 96,
    WORDS_ON_A_LINE = 8,
    MAX_FUNCTIONS = 64
};

#define WORDS(...) ((const uint32_t[]){__VA_ARGS__})
#define NEAR_TIES(name, ...) {#name, {WORDS(__VA_ARGS__), sizeof WORDS(__VA_ARGS__) / 4}},
static const struct {
    const char *name;
    KnownTies ties;
} known[] = {
#include "tools/samebits/check/function/near_ties.def"
};

KnownTies known_near_ties(const TrueFunction *function) {
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(known[i].name, function->name) == 0)
            return known[i].ties;
    return (KnownTies){0};
}

/* An empty place has an x of 0, which is near no tie. */
static Hard offered[MAX_FUNCTIONS][BINADES * FROM_A_BINADE];

static int nearest_first(const void *first, const void *second) {
    const Hard *a = first, *b = second;
    if (!a->x || !b->x)
        return !a->x - !b->x;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    return a->x != b->x ? (a->x > b->x) - (a->x < b->x) : (a->y > b->y) - (a->y < b->y);
}

void offer_near_tie(const TrueFunction *function, Hard hard) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    Hard *places = &offered[function - true_functions][(size_t)(hard.x >> 23) * FROM_A_BINADE];
    pthread_mutex_lock(&lock);
    for (int i = 0; i < FROM_A_BINADE && nearest_first(&hard, &places[i]) != 0; i++)
        if (nearest_first(&hard, &places[i]) < 0) {
            Hard farther = places[i];
            places[i] = hard;
            hard = farther;
        }
    pthread_mutex_unlock(&lock);
}

static KnownTies best_of(const TrueFunction *function, uint32_t words[MOST_WORDS]) {
    Hard *all = offered[function - true_functions];
    qsort(all, (size_t)BINADES * FROM_A_BINADE, sizeof *all, nearest_first);
    int count = 0;
    for (; count < MOST_WORDS && all->x; all++) {
        /* Inputs of one sign that are equally near differ only by a power of two, as for sqrt. */
        if (count > 0 && all->distance == all[-1].distance && all->x >> 31 == all[-1].x >> 31)
            continue;
        words[count++] = all->x;
        if (!function->exact)
            words[count++] = all->y;
    }
    return count ? (KnownTies){words, count} : known_near_ties(function);
}

bool write_near_ties(const char *path) {
    FILE *file = fopen(path, "w");
    if (!file)
        return false;
    (void)fputs("/* Float32 inputs whose results are nearest to ties, the nearest first. Those of "
                "pow are pairs.\n * Made by `tools/dev test-functions --near-ties FILE`. */\n"
                "// clang-format off\n",
                file);
    for (int function = 0; function < true_function_count; function++) {
        uint32_t words[MOST_WORDS];
        KnownTies ties = best_of(&true_functions[function], words);
        if (ties.count > 0)
            (void)fprintf(file, "NEAR_TIES(%s", true_functions[function].name);
        for (int i = 0; i < ties.count; i++)
            (void)fprintf(file, ",%s0x%08x%s", i % WORDS_ON_A_LINE ? " " : "\n    ", ties.words[i],
                          i + 1 < ties.count ? "" : ")\n");
    }
    bool failed = ferror(file);
    return fclose(file) == 0 && !failed;
}
