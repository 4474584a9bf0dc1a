/* The library beside OpenMP's variables and real runtimes. Both read the variables as they load, so
 * each test sets them and then loads the shared library. */
#include "runtime/threads/cpu_quota.h"
#include "tests/support/calls.h"

#include <dirent.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#define GNU "libgomp.so.1"
#define LLVM "libomp.so.5"

static cpu_set_t both, second;

static cpu_set_t cores_of(pid_t thread) {
    cpu_set_t cores;
    cr_assert_eq(sched_getaffinity(thread, sizeof cores, &cores), 0);
    return cores;
}

static int own_core_count(void) {
    const cpu_set_t cores = cores_of(0);
    return CPU_COUNT(&cores);
}

static void confine(const cpu_set_t *cores) {
    cr_assert_eq(sched_setaffinity(0, sizeof *cores, cores), 0);
}

enum { MOST_THREADS = 64 };

static int list_threads(pid_t threads[MOST_THREADS]) {
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        abort();
    int count = 0;
    for (const struct dirent *task; count < MOST_THREADS && (task = readdir(tasks));)
        if (task->d_name[0] != '.')
            threads[count++] = (pid_t)strtol(task->d_name, NULL, 10);
    closedir(tasks);
    return count;
}

/* As taskset would. Criterion has threads of its own in the test's process. */
static void confine_process(const cpu_set_t *cores) {
    pid_t threads[MOST_THREADS];
    for (int i = list_threads(threads); i-- > 0;)
        cr_assert_eq(sched_setaffinity(threads[i], sizeof *cores, cores), 0);
}

static void start_on_two_cores(void) {
    const char *const variables[] = {"SAMEBITS_THREADS", "OMP_NUM_THREADS",   "OMP_PROC_BIND",
                                     "OMP_PLACES",       "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        unsetenv(variables[i]);
    const cpu_set_t all = cores_of(0);
    if (CPU_COUNT(&all) < 2 || cpu_quota_cores("") < 2)
        cr_skip_test("needs two cores");
    for (int core = 0; CPU_COUNT(&both) < 2; core++) {
        if (!CPU_ISSET(core, &all))
            continue;
        CPU_SET(core, &both);
        CPU_ZERO(&second);
        CPU_SET(core, &second);
    }
    confine_process(&both);
}

static void *load_samebits(void) {
    void *library = dlopen(SAMEBITS_LIBRARY_PATH, RTLD_NOW);
    cr_assert_not_null(library, "%s", dlerror());
    return library;
}

static int default_threads(void *library) {
    const SamebitsBackend *scalar = LOAD(library, samebits_backend_at)(0);
    cr_assert_eq(scalar->device_count, 1, "%s", scalar->detail);
    return scalar->threads;
}

static void expect_threads_with(const char *omp_num_threads, int wanted) {
    setenv("OMP_NUM_THREADS", omp_num_threads, 1);
    void *library = load_samebits();
    cr_expect_eq(default_threads(library), wanted, "OMP_NUM_THREADS='%s'", omp_num_threads);
    cr_assert_eq(dlclose(library), 0);
}

Test(openmp, the_first_count_of_omp_num_threads_lowers_the_default) {
    start_on_two_cores();
    const char *const ones[] = {"1", "1,2", " 1 ", "1\r", "\t1 , 4", "01", "+1"};
    for (size_t i = 0; i < sizeof ones / sizeof *ones; i++)
        expect_threads_with(ones[i], 1);
    const char *const others[] = {
        "2,1", "64", "99999999999999999999", "", " ", "0", "-1", "1x", "1.5", ",1", "auto"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        expect_threads_with(others[i], 2);
    setenv("SAMEBITS_THREADS", "5", 1);
    expect_threads_with("1", 5);
}

static void do_nothing(void *unused) { (void)unused; }

static void *load_runtime(const char *name) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    cr_skip_test("OpenMP's runtimes are not built for sanitizers");
#endif
    void *runtime = dlopen(name, RTLD_NOW);
    if (!runtime)
        cr_skip_test("%s is not installed", name);
    return runtime;
}

/* GNU's runtime pins the main thread as it loads, and LLVM's in the first parallel region. */
static void let_runtime_pin(const char *name) {
    void (*parallel)(void (*body)(void *), void *data, unsigned threads, unsigned flags) =
        dlsym(load_runtime(name), "GOMP_parallel");
    if (strcmp(name, LLVM) == 0)
        parallel(do_nothing, NULL, 0, 0);
    cr_assert_eq(own_core_count(), 1);
}

/* Starts a worker, and also checks that the caller was left where it was. */
static void expect_pool_on(void *library, const cpu_set_t *wanted) {
    pid_t threads[MOST_THREADS] = {0};
    const int count = list_threads(threads);
    const cpu_set_t before = cores_of(0);
    TestTensor *x = test_tensor(type_named("int8"), SHAPE(1 << 20));
    TestTensor *out = test_tensor(x->type, SCALAR_SHAPE);
    const SamebitsContext context = cpu_context(NULL, 2);
    cr_assert_eq(loaded_call(library, "max", &context, x, out), SAMEBITS_OK);
    test_tensor_free(out);
    test_tensor_free(x);
    cr_assert_eq(list_threads(threads), count + 1);
    const cpu_set_t worker = cores_of(threads[count]), after = cores_of(0);
    cr_expect(CPU_EQUAL(&worker, wanted), "the worker has %d cores", CPU_COUNT(&worker));
    cr_expect(CPU_EQUAL(&after, &before));
}

static void expect_both_cores(const char *runtime, bool loads_first, const char *variable,
                              const char *value) {
    start_on_two_cores();
    setenv(variable, value, 1);
    /* So that the test's own threads give no hint of the other core. */
    confine_process(&second);
    confine(&both);
    if (loads_first)
        load_samebits();
    let_runtime_pin(runtime);
    void *library = load_samebits();
    cr_expect_eq(default_threads(library), 2);
    expect_pool_on(library, &both);
}

Test(openmp, gnu_pins_before_the_load) { expect_both_cores(GNU, false, "OMP_PROC_BIND", "true"); }
Test(openmp, gnu_pins_after_the_load) { expect_both_cores(GNU, true, "OMP_PROC_BIND", "close"); }
Test(openmp, gnu_pins_for_omp_places) { expect_both_cores(GNU, false, "OMP_PLACES", "threads"); }

Test(openmp, llvm_pins_before_the_load) {
    expect_both_cores(LLVM, false, "KMP_AFFINITY", "granularity=fine,compact");
}

Test(openmp, llvm_pins_after_the_load) { expect_both_cores(LLVM, true, "OMP_PLACES", "threads"); }

Test(openmp, a_runtime_that_has_not_started_is_not_made_to_pin) {
    start_on_two_cores();
    setenv("OMP_PLACES", "threads", 1);
    load_runtime(LLVM);
    cr_expect_eq(default_threads(load_samebits()), 2);
    cr_expect_eq(own_core_count(), 2);
}

static void expect_to_stay_confined(const char *runtime) {
    start_on_two_cores();
    setenv("OMP_PROC_BIND", "true", 1);
    confine_process(&second);
    if (runtime)
        let_runtime_pin(runtime);
    void *library = load_samebits();
    cr_expect_eq(default_threads(library), 1);
    expect_pool_on(library, &second);
}

Test(openmp, taskset_holds_with_no_runtime) { expect_to_stay_confined(NULL); }
Test(openmp, taskset_holds_with_gnu) { expect_to_stay_confined(GNU); }
Test(openmp, taskset_holds_with_llvm) { expect_to_stay_confined(LLVM); }

Test(openmp, without_binding_the_pool_follows_a_host_that_pins_itself) {
    start_on_two_cores();
    setenv("OMP_PROC_BIND", "FALSE", 1);
    setenv("KMP_AFFINITY", "disabled", 1);
    void *library = load_samebits();
    confine(&second);
    expect_pool_on(library, &second);
}
