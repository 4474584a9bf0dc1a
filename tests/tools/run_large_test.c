/* `samebits run` on large sparse files: its memory, its progress, and runs that end early. */
#include "npy_sample.h"
#include "run_tool.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

/* Makes x.npy float64 zeros, and out/y.npy an old output. */
static void write_zeros(long long rows, long long columns) {
    char shape[64];
    (void)snprintf(shape, sizeof shape, "(%lld, %lld)", rows, columns);
    write_npy("x.npy", "<f8", shape, "", 0);
    expect_output(
        run_tool("truncate -s +%lld x.npy; mkdir -p out; echo old >out/y.npy", rows * columns * 8),
        "");
}

static void expect_only_the_old_file(void) {
    expect_output(run_tool("ls -A out; cat out/y.npy"), "y.npy\nold\n");
}

Test(tool_large, resident_memory_is_bounded) {
    enum { FILE_KIB = 128 << 10 };
    write_zeros(256, FILE_KIB * 1024 / 8 / 256);
    const char *const calls[] = {"max x.npy", "max x.npy --axis 1", "max x.npy --axis 0",
                                 "fmax x.npy 1"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        expect_output(run_tool("TMPDIR=out samebits run %s --memory 2M -o /dev/null", calls[i]),
                      "");
        struct rusage usage;
        cr_assert_eq(getrusage(RUSAGE_CHILDREN, &usage), 0);
        cr_assert_lt(usage.ru_maxrss, FILE_KIB / 2, "%s took %ld KiB", calls[i], usage.ru_maxrss);
    }
    expect_only_the_old_file();
}

/* Each block has a long run of every row, and the rest of the file lies between them. */
Test(tool_large, long_runs_are_mapped_without_their_gaps) {
    enum { ROWS = 32, COLUMNS = 1 << 19, FILE_KIB = ROWS * COLUMNS / 128 };
    /* Pages that were written at once are cached in large pieces, which a fault maps whole. */
    write_npy("x.npy", "<f8", "(32, 524288)", "", 0);
    expect_output(run_tool("dd if=/dev/zero bs=4M count=32 status=none >>x.npy"), "");
    expect_output(run_tool("samebits run norm x.npy --axis 0 --memory 9M -o /dev/null"), "");
    struct rusage usage;
    cr_assert_eq(getrusage(RUSAGE_CHILDREN, &usage), 0);
    cr_assert_lt(usage.ru_maxrss, FILE_KIB / 2, "it took %ld KiB", usage.ru_maxrss);
}

Test(tool_large, an_output_that_no_disk_holds_is_printed_but_not_written) {
    write_zeros(1LL << 42, 0);
    expect_output(run_tool("samebits run sum x.npy --axis 1 | head -n 1"),
                  "[0.0, 0.0, 0.0, ..., 0.0, 0.0, 0.0]\n");
    expect_refusal(run_tool("ulimit -f 8; samebits run sum x.npy --axis 1 -o out/y.npy"), 1,
                   "cannot write out/y.npy: No space left");
    expect_only_the_old_file();
}

/* A run whose stderr is a terminal. */
typedef struct Session {
    pid_t child;
    int terminal;
    char text[1 << 16];
} Session;

static void start(Session *session, char *memory) {
    *session = (Session){.terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
    cr_assert(session->terminal >= 0 && unlockpt(session->terminal) == 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, ptsname(session->terminal),
                                     O_WRONLY | O_NOCTTY, 0);
    posix_spawn_file_actions_addchdir_np(&actions, scratch_path(""));
    char *const argv[] = {"samebits", "run", "max",       "x.npy", "--memory",
                          memory,     "-o",  "out/y.npy", NULL};
    cr_assert_neq(signal(SIGINT, SIG_DFL), SIG_ERR); /* a job in the background ignores it */
    cr_assert_eq(posix_spawn(&session->child, SAMEBITS_TOOL_PATH, &actions, NULL, argv, environ),
                 0);
    posix_spawn_file_actions_destroy(&actions);
}

/* False once the tool has ended. */
static bool read_more(Session *session) {
    const size_t used = strlen(session->text);
    return read(session->terminal, session->text + used, sizeof session->text - 1 - used) > 0;
}

static int wait_for_end(Session *session) {
    while (read_more(session))
        continue;
    int status = 0;
    cr_assert_eq(waitpid(session->child, &status, 0), session->child);
    close(session->terminal);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* The progress was shown, then erased, and `rest` came after. */
static void expect_erased(const Session *session, const char *rest) {
    expect_contains(session->text, ERASE_LINE "max: ");
    expect_contains(session->text, " s left");
    const char *last = NULL;
    for (const char *at = session->text; (at = strstr(at, ERASE_LINE)); at++)
        last = at;
    cr_assert_not_null(last);
    cr_expect_str_eq(last + strlen(ERASE_LINE), rest);
}

/* Returns once the run has shown progress. It has far more left to do. */
static void start_long_run(Session *session, char *memory) {
    write_zeros(1 << 12, 1 << 20);
    start(session, memory);
    cr_assert(read_more(session));
}

Test(tool_large, progress_comes_only_to_a_long_run_and_is_erased) {
    Session session;
    int silent_runs = 0;
    for (long long length = 1;; length *= length == 1 ? 1 << 16 : 2, silent_runs++) {
        write_zeros(1, length);
        start(&session, "64");
        cr_assert_eq(wait_for_end(&session), 0, "%s", session.text);
        if (*session.text)
            break;
        cr_assert_lt(length, 1 << 25, "no progress in millions of blocks");
    }
    cr_expect_gt(silent_runs, 0);
    expect_erased(&session, "");
    expect_output(run_tool("samebits run max x.npy --memory 64"), "0.0\n");
}

Test(tool_large, ctrl_c_leaves_the_old_file_and_no_progress) {
    Session session;
    start_long_run(&session, "4K");
    cr_assert_eq(kill(session.child, SIGINT), 0);
    cr_expect_eq(wait_for_end(&session), 128 + SIGINT);
    expect_erased(&session, "");
    expect_only_the_old_file();
}

static void expect_truncation_to_be_named(char *memory) {
    Session session;
    start_long_run(&session, memory);
    cr_assert_eq(truncate(scratch_path("x.npy"), 1000), 0);
    cr_expect_eq(wait_for_end(&session), 1);
    expect_erased(&session, "samebits: x.npy: was truncated while it was being read\r\n");
    expect_only_the_old_file();
}

Test(tool_large, truncation_is_named_in_copied_blocks) { expect_truncation_to_be_named("4K"); }

Test(tool_large, truncation_is_named_in_mapped_blocks) { expect_truncation_to_be_named("8M"); }
