/* The launches of a product, as the driver receives them. */
#include "tests/backends/cuda/gpu_call.h"

#include <math.h>
#include <string.h>

TestSuite(cuda_product, .init = load_fake_driver);

typedef struct Sizes {
    int64_t rows, columns, inner, batches;
} Sizes;

static TestTensor x1, x2, out;
static SamebitsContext context;

/* Returns the workspace that the query asks for, and gives the call just that. */
static size_t prepare(const char *type, Sizes sizes) {
    DLDataType dtype = type_named(type)->dlpack;
    gpu_tensor(&x1, dtype, SHAPE(sizes.batches, sizes.rows, sizes.inner), gpu_address(1ULL << 50));
    gpu_tensor(&x2, dtype, SHAPE(sizes.batches, sizes.inner, sizes.columns),
               gpu_address(2ULL << 50));
    gpu_tensor(&out, dtype, SHAPE(sizes.batches, sizes.rows, sizes.columns),
               gpu_address(3ULL << 50));
    SamebitsValue arguments[] = {TENSOR_VALUE(&x1.dl), TENSOR_VALUE(&x2.dl), {0}, {0}};
    SamebitsNeeds needs = {.size = sizeof needs};
    cr_assert_eq(samebits_query(samebits_op_find("matmul"), arguments, 4, &needs), SAMEBITS_OK,
                 "%s", samebits_last_error());
    context = (SamebitsContext){sizeof context, .workspace = gpu_address(16),
                                .workspace_bytes = needs.workspace_bytes};
    return needs.workspace_bytes;
}

static SamebitsStatus run(void) {
    SamebitsValue arguments[] = {
        TENSOR_VALUE(&x1.dl), TENSOR_VALUE(&x2.dl), {0}, TENSOR_VALUE(&out.dl)};
    memset(&fake->log, 0, sizeof fake->log);
    return samebits_call(samebits_op_find("matmul"), &context, arguments, 4, NULL);
}

static void assert_runs(void) {
    cr_assert_eq(run(), SAMEBITS_OK, "%s", samebits_last_error());
    for (int i = 0; i < fake->log.launch_count; i++)
        cr_assert_eq(fake->log.launches[i].product.is_followed, i + 1 < fake->log.launch_count);
}

static void assert_in_workspace(const void *array, int64_t bytes) {
    const char *start = context.workspace;
    cr_assert((const char *)array >= start &&
              (const char *)array + bytes <= start + context.workspace_bytes);
}

Test(cuda_product, shape_and_type_choose_the_method) {
    static const struct {
        const char *type;
        Sizes sizes;
        const char *first_kernel;
        int launches;
    } cases[] = {{"float32", {3, 4, 5, 1000}, "multiply_small", 1},
                 {"float32", {300, 400, 0, 1}, "multiply_small", 1},
                 {"bfloat16", {1, 14336, 4096, 1}, "multiply_few_lines", 1},
                 {"float32", {4096, 8, 14336, 1}, "multiply_few_lines", 2},
                 {"float32", {1024, 1024, 128, 256}, "multiply_tiles", 1},
                 {"float16", {64, 64, 1 << 24, 1}, "multiply_tiles", 2},
                 {"float32", {4096, 4096, 4096, 1}, "survey_lines", 4},
                 {"float32", {1024, 1024, 520, 3}, "survey_lines", 4},
                 {"float64", {4096, 4096, 4096, 1}, "multiply_pairs", 1}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        prepare(cases[i].type, cases[i].sizes);
        assert_runs();
        cr_assert_str_eq(fake->log.launches->kernel, cases[i].first_kernel);
        cr_assert_eq(fake->log.launch_count, cases[i].launches, "case %d", i);
        cr_assert_eq(fake->log.allocations, 0);
    }
}

Test(cuda_product, the_workspace_stays_under_a_gibibyte) {
    static const int64_t extents[] = {1, 33, 600, 5000, 70000, 1 << 24};
    for (int i = 0; i < 6 * 6 * 6 * 2; i++) {
        Sizes sizes = {extents[i % 6], extents[i / 6 % 6], extents[i / 36 % 6], i < 216 ? 1 : 3};
        double terms = (double)sizes.rows * (double)sizes.columns * (double)sizes.inner;
        if (terms < 0x1p52 && sizes.rows * sizes.columns < INT64_C(1) << 36 &&
            (sizes.rows + sizes.columns) * sizes.inner < INT64_C(1) << 40)
            cr_assert_lt(prepare("float32", sizes), 1 << 30);
    }
}

static void assert_parts_cover(Sizes sizes) {
    const FakeLaunch *launch = fake->log.launches;
    const ProductJob *job = &launch->product;
    cr_assert_eq(launch->grid[1], (unsigned)job->parts);
    cr_assert(job->parts * job->part_length >= sizes.inner &&
              (job->parts - 1) * job->part_length < sizes.inner);
    if (job->parts > 1)
        assert_in_workspace(job->part_results, job->parts * sizes.batches * sizes.rows *
                                                   sizes.columns * PART_RESULT_BYTES);
}

/* Each panel's arrays are apart and in the workspace, and together they have every term once. */
static void assert_panels_cover(Sizes sizes) {
    int64_t terms = 0, results = 0;
    for (int i = 0; i < fake->log.launch_count; i++) {
        const FakeLaunch *launch = &fake->log.launches[i];
        const Panel *panel = &launch->product.panel;
        int64_t own = (int64_t)panel->batches * panel->lines[0] * panel->lines[1];
        terms += strcmp(launch->kernel, "multiply_residues") == 0 ? own * panel->positions : 0;
        results += strcmp(launch->kernel, "rebuild_results") == 0 ? own : 0;
        cr_assert(panel->first_batch + panel->batches <= sizes.batches &&
                  panel->first_line[0] + panel->lines[0] <= sizes.rows &&
                  panel->first_line[1] + panel->lines[1] <= sizes.columns);
        cr_assert_leq(255.0 * 255 * panel->positions + 255, INT32_MAX);

        int64_t slab = (int64_t)panel->batches * launch->product.moduli.count * SLAB_BYTES;
        const void *arrays[] = {panel->sums, panel->residues[0], panel->residues[1],
                                panel->facts[0], panel->facts[1]};
        const int64_t bytes[] = {slab * panel->slabs[0] * panel->slabs[1],
                                 slab * panel->slabs[0] * panel->chunk_slabs,
                                 slab * panel->slabs[1] * panel->chunk_slabs,
                                 (int64_t)sizeof(Line) * panel->batches * panel->lines[0],
                                 (int64_t)sizeof(Line) * panel->batches * panel->lines[1]};
        for (int array = 0; array < COUNT_OF(arrays); array++) {
            assert_in_workspace(arrays[array], bytes[array]);
            cr_assert(array == 0 || (const char *)arrays[array - 1] + bytes[array - 1] <=
                                        (const char *)arrays[array]);
        }
    }
    cr_assert_eq(results, sizes.batches * sizes.rows * sizes.columns);
    cr_assert_eq(terms, results * sizes.inner);
}

Test(cuda_product, any_workspace_will_do) {
    static const Sizes cases[] = {{2100, 9000, 3000, 1},
                                  {1030, 1100, 600, 5},
                                  {900, 1000, 40000, 1},
                                  {70, 90, 100001, 2},
                                  {3, 100, 1 << 24, 1}};
    static const size_t shares[] = {1, 2, 3, 1000, SIZE_MAX};
    int in_several_panels = 0;
    for (int i = 0; i < COUNT_OF(cases); i++)
        for (int share = 0; share < COUNT_OF(shares); share++) {
            prepare("float32", cases[i]);
            context.workspace_bytes /= shares[share];
            assert_runs();
            cr_assert_eq(fake->log.allocations, 0);
            bool has_panels = strcmp(fake->log.launches->kernel, "survey_lines") == 0;
            (has_panels ? assert_panels_cover : assert_parts_cover)(cases[i]);
            in_several_panels += fake->log.launch_count > 4;
        }
    cr_assert_geq(in_several_panels, 6);
}

Test(cuda_product, a_block_fits_the_code_that_the_driver_took) {
    for (int turn = 0; turn < 3; turn++) {
        prepare("bfloat16", (Sizes){2048, 2048, 2048, 1});
        x1.dl.device.device_id = x2.dl.device.device_id = out.dl.device.device_id =
            turn ? FAKE_SM90 : FAKE_SM80;
        fake->compiles_ptx = turn == 2;
        assert_runs();
        cr_assert_eq(fake->log.launches[2].threads, turn == 1 ? RESIDUE_THREADS : BLOCK_THREADS);
    }
}

Test(cuda_product, a_failure_before_the_first_launch_is_a_refusal) {
    prepare("float32", (Sizes){2048, 2048, 2048, 1});
    context.workspace = NULL;
    assert_runs();
    fake->calls = 0;
    assert_runs();
    fake->failure = CUDA_ERROR_OUT_OF_MEMORY;
    int refusals = 0, late_failures = 0;
    for (int number = fake->calls; number > 0; number--) {
        fake->calls = 0;
        fake->failing_call = number;
        SamebitsStatus status = run();
        cr_assert_eq(fake->log.frees, fake->log.allocations);
        if (status == SAMEBITS_OK) /* the thread was only asked whether it has a context */
            continue;
        bool is_late = fake->log.launch_count > 0;
        cr_assert_eq(status, is_late ? SAMEBITS_ERROR_DEVICE : SAMEBITS_ERROR_MEMORY);
        ++*(is_late ? &late_failures : &refusals);
    }
    cr_assert(refusals >= 4 && late_failures >= 4);
}

/* As split_lines finds it. */
static uint32_t residue_of(int64_t integer, const Moduli *moduli, const Modulus *modulus,
                           int factor) {
    int bytes = moduli->is_wide[factor] ? 6 : 4;
    uint64_t shifted = (uint64_t)(integer + (INT64_C(1) << (8 * bytes - 1)));
    cr_assert_eq(shifted >> 8 * bytes, 0);
    uint32_t number = modulus->start[factor];
    for (int byte = 0; byte < bytes; byte++)
        number += (shifted >> 8 * byte & 255) *
                  (modulus->byte_weights[factor][byte / 4] >> byte % 4 * 8 & 255);
    return number - (uint32_t)((uint64_t)number * modulus->small_reciprocal >> 32) * modulus->value;
}

/* Lines of one element, at the largest norms that rounding can leave. */
Test(cuda_product, the_moduli_rebuild_the_largest_products) {
    static const char *const types[] = {"float32", "bfloat16", "float16"};
    for (int turn = 0; turn < 4 * COUNT_OF(types); turn++) {
        prepare(types[turn / 4], (Sizes){1024, 1024, 1024, 1});
        assert_runs();
        const Moduli *moduli = &fake->log.launches->product.moduli;
        int64_t a = (int64_t)(moduli->limit[0] + 16) * (turn & 1 ? -1 : 1);
        int64_t b = (int64_t)(moduli->limit[1] + 16) * (turn & 2 ? -1 : 1);
        double high = 0, low = 0;
        for (const Modulus *each = moduli->list; each < moduli->list + moduli->count; each++) {
            uint32_t residue =
                residue_of(a, moduli, each, 0) * residue_of(b, moduli, each, 1) % each->value;
            high += residue * each->high;
            low += residue * each->low;
        }
        double times = round((high + low) * moduli->reciprocal);
        cr_assert((__int128)(high - times * moduli->high) + (__int128)(low - times * moduli->low) ==
                  (__int128)a * b);
    }
}
