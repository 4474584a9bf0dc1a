/* Apart from the tests, because ops/reduction/build.h and tests/support each have a Reduction. */
#include "tests/backends/cuda/modules.h"

#include "backends/cuda/reduction/job.h"
#include "ops/reduction/build.h"

#define FOLD(kind, file, bytes, pair, heavy, sliced, families)                                     \
    extern const Build build_##file##_##bytes##_##pair;                                            \
    extern const unsigned char samebits_fatbin_##file##_##bytes##_##pair[];
#include "ops/reduction/folds.def"
#undef FOLD
extern const unsigned char samebits_fatbin_elementwise_1[], samebits_fatbin_elementwise_2[],
    samebits_fatbin_elementwise_4[], samebits_fatbin_elementwise_8[];

static const struct {
    const void *fatbin;
    const Build *build;
} folds[] = {
#define FOLD(kind, file, bytes, pair, heavy, sliced, families)                                     \
    {samebits_fatbin_##file##_##bytes##_##pair, &build_##file##_##bytes##_##pair},
#include "ops/reduction/folds.def"
#undef FOLD
};

bool find_fold_module(const void *fatbin, const Rule *rule, FoldModule *module) {
    for (int id = 0; id < BUILD_COUNT; id++) {
        if (folds[id].fatbin != fatbin)
            continue;
        const Build *build = folds[id].build;
        bool rounds = build->rounds;
        *module = (FoldModule){
            .rounds = rounds,
            .total_bytes = build->total_bytes,
            .slices_per_thread = SLICES_PER_THREAD(rounds, build->lane_bytes, build->running_bytes),
            .max_steps = build->max_steps};
        module->brief_slices = BRIEF_SLICES_PER_THREAD(module->slices_per_thread, rounds,
                                                       build->input_count, build->is_pair);
        Rule prepared = *rule;
        return build->prepare(&prepared) && prepared.exact_words == rule->exact_words;
    }
    return false;
}

int elementwise_module_bytes(const void *fatbin) {
    const void *maps[] = {samebits_fatbin_elementwise_1, samebits_fatbin_elementwise_2,
                          samebits_fatbin_elementwise_4, samebits_fatbin_elementwise_8};
    for (int i = 0; i < 4; i++)
        if (maps[i] == fatbin)
            return 1 << i;
    return 0;
}
