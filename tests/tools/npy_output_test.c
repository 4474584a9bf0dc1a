/* `samebits run -o`. */
#include "npy_sample.h"
#include "run_tool.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

Test(tool_output, the_file_is_the_one_that_numpy_saves) {
    /* NumPy wrote the example, and the maximum over no axes changes no element. */
    expect_output(run_tool("samebits run max examples/nan_row.npy --axis= -o out.npy && "
                           "cmp out.npy examples/nan_row.npy"),
                  "");
}

Test(tool_output, the_header_names_the_type_and_shape) {
    write_npy("raw.npy", "|V2", "(1,)", "\xc0\x3f", 2);
    write_npy("byte.npy", "|V1", "()", "\x38", 1);
    write_npy("bool.npy", "|b1", "(0, 2)", "", 0);
    const char *const cases[][2] = {
        {"argmax examples/nan_row.npy", "'<i8', 'fortran_order': False, 'shape': (), }"},
        {"max raw.npy --dtype bfloat16 --keepdims", "'<V2', 'fortran_order': False, 'shape': (1,)"},
        {"max byte.npy --dtype float8_e4m3fn", "'<V1'"},
        {"max byte.npy --dtype float8_e5m2", "'|V1'"},
        {"max bool.npy --axis 1", "'|b1', 'fortran_order': False, 'shape': (0,), }"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_contains(run_tool("samebits run %s -o /dev/stdout | tail -c +11", cases[i][0]).out,
                        cases[i][1]);
}

Test(tool_output, a_dash_is_standard_output) {
    expect_output(run_tool("samebits run max examples/nan_row.npy --axis= -o - | "
                           "cmp - examples/nan_row.npy && test ! -e ./-"),
                  "");
    expect_output(
        run_tool("set -e; run='samebits run minmax examples/nan_row.npy --axis 0'; "
                 "$run -o a.npy -o ./-; echo old | tee old >log; $run -o - --out=- >>log; "
                 "cat old a.npy ./- | cmp - log"),
        "");
}

Test(tool_output, a_standard_output_that_cannot_serve_is_named) {
    const char *run = "samebits run max examples/nan_row.npy -o -";
    expect_refusal(run_tool("%s >/dev/full", run), 1, "to standard output: No space left");
    expect_refusal(run_tool("%s <&- >&-", run), 1, "to standard output: Bad file descriptor");
    expect_refusal(run_tool("%s --accumulate", run), 2, "from a file; got -o -");
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    cr_assert(terminal >= 0 && unlockpt(terminal) == 0);
    expect_refusal(run_tool("%s >%s", run, ptsname(terminal)), 1, "it is a terminal");
    close(terminal);
}

Test(tool_output, the_name_of_another_format_gets_a_warning) {
    const char *run = "samebits run max examples/nan_row.npy --axis= -o";
    const char *const names[] = {"out.csv", "OUT.CSV", "out.txt", "out.npz"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const ToolRun done =
            run_tool("%s %s && cmp %s examples/nan_row.npy", run, names[i], names[i]);
        cr_expect_eq(done.status, 0);
        expect_contains(done.err, names[i]);
        expect_contains(done.err, "warning: -o writes the .npy format");
    }
    expect_output(run_tool("mkdir a.csv; %s a.csv/out; %s out.csv.npy", run, run), "");
}

Test(tool_output, it_may_replace_its_own_input) {
    expect_output(run_tool("cp examples/nan_row.npy x.npy; samebits run nanmax x.npy -o x.npy; "
                           "samebits run min x.npy"),
                  "1.8522782\n");
}

Test(tool_output, links_and_permissions_are_kept) {
    expect_output(run_tool("umask 027; samebits run max examples/nan_row.npy -o new.npy; "
                           "echo old >old.npy; chmod 604 old.npy; ln -s old.npy link.npy; "
                           "samebits run max examples/nan_row.npy -o link.npy; "
                           "cmp new.npy old.npy; stat -c %%a new.npy old.npy; readlink link.npy"),
                  "640\n604\nold.npy\n");
}

/* Runs after `setup` with a limit on file size that the output passes part way. */
static ToolRun write_past_a_limit(const char *setup) {
    static const char zeros[1 << 16];
    write_npy("big.npy", "|u1", "(65536,)", zeros, sizeof zeros);
    return run_tool("mkdir out; echo old >out/x.npy; ulimit -c 0; ulimit -f 8; %s; "
                    "exec samebits run max big.npy --axis= -o out/x.npy",
                    setup);
}

static void expect_only_the_old_file(void) {
    expect_output(run_tool("ls -A out; cat out/x.npy"), "x.npy\nold\n");
}

Test(tool_output, a_failed_write_keeps_the_old_file) {
    expect_refusal(write_past_a_limit("trap '' XFSZ"), 1, "cannot write out/x.npy: File too large");
    expect_only_the_old_file();
}

Test(tool_output, a_signal_in_mid_write_keeps_the_old_file) {
    cr_expect_eq(write_past_a_limit("true").status, 128 + SIGXFSZ);
    expect_only_the_old_file();
}

Test(tool_output, a_full_disk_under_one_output_keeps_the_other_old_file) {
    expect_refusal(run_tool("mkdir out; echo old >out/x.npy; "
                            "samebits run minmax examples/nan_row.npy -o out/x.npy -o /dev/full"),
                   1, "cannot write /dev/full: No space left");
    expect_only_the_old_file();
    expect_refusal(run_tool("samebits run max examples/nan_row.npy >/dev/full"), 1,
                   "cannot write to standard output: No space left");
}

/* The second output is more than a pipe holds, and its reader leaves. */
static ToolRun write_to_a_closed_pipe(void (*on_sigpipe)(int)) {
    write_npy("big.npy", "|u1", "(2000000,)", "", 0);
    cr_assert_neq(signal(SIGPIPE, on_sigpipe), SIG_ERR);
    return run_tool("truncate -s +2000000 big.npy; mkdir out; echo old >out/x.npy; "
                    "{ samebits run minmax big.npy --axis= -o out/x.npy -o /dev/stdout; "
                    "echo $? >status; } | head -c 1 >/dev/null; exit $(cat status)");
}

Test(tool_output, a_closed_pipe_keeps_the_other_old_file) {
    cr_expect_eq(write_to_a_closed_pipe(SIG_DFL).status, 128 + SIGPIPE);
    expect_only_the_old_file();
}

Test(tool_output, a_closed_pipe_is_named_if_its_signal_is_ignored) {
    expect_refusal(write_to_a_closed_pipe(SIG_IGN), 1, "cannot write /dev/stdout: Broken pipe");
    expect_only_the_old_file();
}

Test(tool_output, a_refused_call_keeps_the_old_file) {
    write_npy("empty.npy", "<f4", "(0,)", "", 0);
    expect_refusal(
        run_tool("mkdir out; echo old >out/x.npy; samebits run max empty.npy -o out/x.npy"), 1,
        "max");
    expect_only_the_old_file();
}

Test(tool_output, a_place_that_cannot_be_written_is_named) {
    expect_refusal(run_tool("samebits run max examples/nan_row.npy -o missing/x.npy"), 1,
                   "cannot write missing/x.npy: No such file");
    expect_refusal(run_tool("samebits run max examples/nan_row.npy -o ."), 1, "Is a directory");
}
