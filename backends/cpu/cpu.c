#include "backends/cpu/cpu.h"

#include "backends/cpu/accumulation/run.h"
#include "backends/cpu/kinds.h"
#include "ops/table.h"
#include "runtime/error.h"
#include "runtime/threads/cores.h"
#include "runtime/threads/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static CpuKind prepare_and_run;

static const struct {
    CpuKind *run;
    CpuPrepare *prepare; /* or NULL */
} kinds[KIND_COUNT] = {[KIND_reduction] = {cpu_run_reduction, cpu_prepare_reduction},
                       [KIND_binary_reduction] = {cpu_run_reduction, cpu_prepare_reduction},
                       [KIND_elementwise] = {prepare_and_run, cpu_prepare_elementwise},
                       [KIND_function] = {prepare_and_run, cpu_prepare_function},
                       [KIND_normalisation] = {prepare_and_run, cpu_prepare_normalisation},
                       [KIND_product] = {cpu_run_product, NULL}};

static SamebitsStatus prepare_and_run(const Call *call, const CpuIsa *isa, int threads) {
    JobRoom room;
    return kinds[kind_id_of(call->op)].prepare(call, isa, threads, &room)(call, &room);
}

typedef struct CpuBackend {
    Runner runner; /* first, so that a pointer to it leads back here */
    Backend backend;
    SamebitsBackend description;
} CpuBackend;

extern const CpuIsa cpu_scalar, cpu_avx2, cpu_avx512, cpu_neon;

static bool always(void) { return true; }

#ifdef __x86_64__
static bool has_avx2(void) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("bmi2"); /* no processor with these lacks F16C */
}

static bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#endif

/* Slowest first. */
static const struct {
    const char *name;
    const CpuIsa *isa;
    AccumulationLoop *accumulate;
    bool (*is_present)(void);
    const char *present, *absent;
} isas[] = {
    {"scalar", &cpu_scalar, cpu_scalar_accumulation, always, "one element at a time", ""},
#ifdef __aarch64__
    {"neon", &cpu_neon, cpu_neon_accumulation, always, "128-bit vectors", ""},
#else
    {"avx2", &cpu_avx2, cpu_avx2_accumulation, has_avx2, "256-bit vectors",
     "this processor lacks AVX2 or FMA"},
    {"avx512", &cpu_avx512, cpu_avx512_accumulation, has_avx512, "512-bit vectors",
     "this processor lacks AVX-512 F, BW, DQ or VL"},
#endif
};
enum { ISA_COUNT = sizeof isas / sizeof *isas };

static CpuBackend backends[ISA_COUNT];

/* A bad setting cannot be reported while the library loads, so each call reports it. */
static char bad_setting[256];

static int most_threads(const CpuBackend *cpu, const Call *call) {
    int64_t threads = call->context.threads ? call->context.threads : cpu->description.threads;
    return (int)smaller(threads, MAX_THREADS);
}

static SamebitsStatus run(const Runner *runner, const Call *call) {
    const CpuBackend *cpu = (const CpuBackend *)runner;
    if (*bad_setting)
        return FAIL(SAMEBITS_ERROR_VALUE, call->name, "%s", bad_setting);
    if (!cpu->description.device_count)
        return FAIL(SAMEBITS_ERROR_UNSUPPORTED, call->name, "the isa %s cannot run here: %s",
                    cpu->backend.name, cpu->description.detail);
    if (call_accumulates(call))
        return cpu_run_accumulation(call, isas[cpu - backends].accumulate, most_threads(cpu, call));
    CpuKind *kind = call->options.has_slicing ? cpu_run_slicing : kinds[kind_id_of(call->op)].run;
    return kind(call, isas[cpu - backends].isa, most_threads(cpu, call));
}

/* A back end that cannot run, also for a bad setting, has no devices. `run` says why. */
static JobRun *prepare(const Runner *runner, const Call *call, JobRoom *room) {
    const CpuBackend *cpu = (const CpuBackend *)runner;
    CpuPrepare *kind = kinds[kind_id_of(call->op)].prepare;
    if (!kind || !cpu->description.device_count || call->options.has_slicing)
        return NULL;
    return kind(call, isas[cpu - backends].isa, most_threads(cpu, call), room);
}

static const SamebitsBackend *describe(const Backend *backend) {
    return &((const CpuBackend *)((const char *)backend - offsetof(CpuBackend, backend)))
                ->description;
}

static int default_threads(void) {
    const char *text = getenv("SAMEBITS_THREADS");
    if (!text || !*text)
        return (int)smaller(cores_usable(), MAX_THREADS);
    char *end;
    long threads = strtol(text, &end, 10);
    if (end[strspn(end, " \t\r\n")] == '\0' && threads >= 1)
        return (int)smaller(threads, MAX_THREADS);
    (void)snprintf(bad_setting, sizeof bad_setting,
                   "SAMEBITS_THREADS is '%.64s'; wanted a whole number, 1 or more", text);
    return 1;
}

static int default_isa(void) {
    int best = ISA_COUNT - 1;
    while (!isas[best].is_present())
        best--;
    const char *text = getenv("SAMEBITS_ISA");
    if (!text || !*text)
        return best;
    for (int i = 0; i <= best; i++)
        if (strcasecmp(text, isas[i].name) == 0)
            return i;
    int used = snprintf(bad_setting, sizeof bad_setting,
                        "SAMEBITS_ISA is '%.64s'; wanted one that this processor has:", text);
    for (int i = 0; i <= best; i++)
        used +=
            snprintf(bad_setting + used, sizeof bad_setting - (size_t)used, " %s", isas[i].name);
    return best;
}

void cpu_register(void) {
    int threads = default_threads(), chosen = default_isa();
    for (int i = 0; i < ISA_COUNT; i++) {
        bool present = isas[i].is_present();
        const char *detail = present ? isas[i].present : isas[i].absent;
        if (*bad_setting) {
            detail = bad_setting;
            present = false;
        }
        backends[i] = (CpuBackend){
            {run, NULL, true, prepare},
            {isas[i].name, kDLCPU, i == chosen, describe, NULL},
            {sizeof(SamebitsBackend), isas[i].name, "cpu", detail, present, i == chosen, threads}};
        (void)registry_add_backend(&backends[i].backend);
        for (KindId kind = 0; kind < KIND_COUNT; kind++)
            if (kinds[kind].run)
                table_register_runner(&backends[i].backend, kind, &backends[i].runner);
    }
}
