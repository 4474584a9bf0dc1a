/* The tool while each allocation, new thread or use of the disk, fails in turn. */
#include "npy_sample.h"
#include "run_tool.h"
#include "tests/mutants/mutant_run.h"

#include <signal.h>
#include <unistd.h>

typedef struct Shortage {
    const char *preload;
    const char *causes[4]; /* a refusal has one of these words; NULL ends them */
} Shortage;

static const Shortage memory = {WITH_MUTANT("scarce_memory"), {"memory", "allocate"}};
static const Shortage disk = {WITH_MUTANT("scarce_disk"), {"No space left"}};

/* A mask, and the same numbers in both byte orders, so that they are mapped and copied. The empty
 * driver hides a real one, whose allocations are not ours to fail. */
static void write_inputs(void) {
    enum { COUNT = 64 * 1024 };
    static float values[COUNT];
    static unsigned char mask[COUNT];
    for (int i = 0; i < COUNT; i++) {
        values[i] = (float)(i * 7919 % 201 - 100);
        mask[i] = i % 3 != 0;
    }
    write_npy("x.npy", "<f4", "(64, 1024)", values, sizeof values);
    write_npy("swapped.npy", ">f4", "(64, 1024)", values, sizeof values);
    write_npy("mask.npy", "|b1", "(64, 1024)", mask, sizeof mask);
    write_npy("pair.npy", "|b1", "(2,)", mask, 2);
    write_sample("libcuda.so.1", "", 0);
    expect_output(run_tool("mkdir old; samebits run max x.npy --axis 1 -o old/a.npy; "
                           "echo old >old/b.npy"),
                  "");
}

TestSuite(tool_shortage, .init = write_inputs);

/* Starts with a copy of old/ in out/. Its stdout goes on with the names and contents of out/. */
static ToolRun attempt(const Shortage *shortage, const char *command, int number) {
    return run_tool("cp old/* out; %s FAILING_REQUEST=%d LD_LIBRARY_PATH=. SAMEBITS_THREADS=2 %s; "
                    "status=$?; cksum out/* out/.[!.]* 2>/dev/null; rm out/*; exit $status",
                    shortage->preload, number, command);
}

static bool names_cause(const Shortage *shortage, const char *text) {
    for (const char *const *cause = shortage->causes; *cause; cause++)
        if (strstr(text, *cause))
            return true;
    return false;
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static void fail_each_request(const Shortage *shortage, const char *command) {
    const char *old_files = run_tool("mkdir -p out; cp old/* out; cksum out/*").out;
    const ToolRun right = attempt(shortage, command, 0);
    cr_assert_not(*right.err, "%s: %s", command, right.err);
    for (int number = 1;; number++) {
        const ToolRun run = attempt(shortage, command, number);
        const bool came_to_it = rmdir(scratch_path("refused")) == 0;
        const bool is_right = run.status == right.status && strcmp(run.out, right.out) == 0;
        const bool is_refused = came_to_it && run.status == 1 && ends_with(run.out, old_files) &&
                                (names_cause(shortage, run.err) || names_cause(shortage, run.out));
        cr_expect(is_right || is_refused, "%s, with request %d failing, has status %d:\n%s%s",
                  command, number, run.status, run.err, run.out);
        if (!came_to_it) {
            cr_expect_gt(number, 1, "no request of %s failed", command);
            return;
        }
    }
}

static void fail_each_in_each(const Shortage *shortage, const char *const *commands) {
    for (; *commands; commands++)
        fail_each_request(shortage, *commands);
}

#define FAIL_EACH(shortage, ...) fail_each_in_each(&(shortage), (const char *[]){__VA_ARGS__, NULL})

Test(tool_shortage, memory_for_a_whole_run) {
    FAIL_EACH(memory, "samebits run sum x.npy --axis 1 --initial 0.5 --accumulate -o out/a.npy",
              "samebits run minmax swapped.npy --axis 0 -o out/a.npy -o out/new.npy",
              "samebits run clip x.npy -1 2.5 -o out/b.npy", "samebits run mean x.npy");
}

Test(tool_shortage, memory_for_a_streamed_run) {
    FAIL_EACH(memory, "samebits run var x.npy --where mask.npy --memory 200K -o out/a.npy",
              "samebits run minmax swapped.npy --axis 1 --memory 128K -o out/a.npy -o out/b.npy",
              "samebits run clip x.npy -1 2.5 --memory 256K -o out/new.npy");
}

/* A large file of the other byte order is copied by several threads. On a small input, bench would
 * repeat its calls too often to fail each. */
Test(tool_shortage, threads_for_a_large_file_and_for_bench) {
    enum { COUNT = 4 << 20 };
    static int32_t values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = i;
    write_npy("large.npy", ">i4", "(4194304,)", values, sizeof values);
    const Shortage threads = {memory.preload, {"memory", "allocate", "thread"}};
    FAIL_EACH(threads, "samebits run sum large.npy",
              "samebits bench max --shape rows --size 32 >/dev/null");
}

/* The last column of `devices` quotes the loader on why the driver did not open. */
Test(tool_shortage, memory_for_the_other_commands) {
    FAIL_EACH(memory, "samebits fold sum 0.1 0.2 --where pair.npy", "samebits emit fmax --lang c",
              "samebits list", "samebits describe sum", "samebits table",
              "samebits devices | cut -c1-30",
              "samebits check sum --quick --dtype float32 --device cpu --case 1");
}

Test(tool_shortage, memory_for_the_account_of_a_wrong_kernel) {
    const Shortage with_wrong_kernel = {
        WITH_MUTANT("scarce_memory.so " SAMEBITS_MUTANTS_DIR "/libchanged_row"),
        {"memory", "allocate"}};
    FAIL_EACH(with_wrong_kernel,
              "MUTATION='max nan skip' samebits check max --quick --dtype float32 "
              "--device cpu --case 1 --json");
}

Test(tool_shortage, disk_for_one_output) {
    FAIL_EACH(disk, "samebits run max x.npy --axis 0 --output-type float32 -o out/a.npy",
              "samebits run sum x.npy --axis 0 --output-type float64 -o out/new.npy",
              "samebits run sum x.npy --axis 1 --accumulate --memory 64K -o out/a.npy");
}

Test(tool_shortage, disk_for_two_outputs) {
    FAIL_EACH(disk, "samebits run minmax x.npy --axis 1 -o out/a.npy -o out/b.npy",
              "samebits run minmax x.npy --axis 1 -o out/new.npy -o out/b.npy");
}

Test(tool_shortage, without_an_exchange_of_names_a_file_that_was_replaced_is_named) {
    const char *command =
        "MUTATION=no_exchange samebits run minmax x.npy --axis 1 -o out/a.npy -o out/b.npy";
    expect_output(run_tool("mkdir out"), "");
    ToolRun last_refusal = {.err = ""}, run;
    for (int number = 1; (run = attempt(&disk, command, number)).status == 1; number++)
        last_refusal = run;
    expect_contains(last_refusal.err, "cannot write out/b.npy: No space left on device\n"
                                      "samebits: out/a.npy already holds the new result\n");
    expect_output(run, attempt(&disk, strchr(command, ' '), 0).out);
}

Test(tool_shortage, a_signal_between_two_renames_waits_for_both) {
    const char *command =
        "MUTATION=signal samebits run minmax x.npy --axis 1 -o out/a.npy -o out/b.npy";
    expect_output(run_tool("mkdir out"), "");
    const ToolRun run = attempt(&disk, command, 0);
    cr_expect_eq(run.status, 128 + SIGTERM);
    cr_expect_str_eq(run.out, attempt(&disk, strchr(command, ' '), 0).out);
}
