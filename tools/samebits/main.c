/* The `samebits` command: picks a subcommand, and makes sure that its output arrived. */
#include "bench/bench.h"
#include "check/check.h"
#include "constants.h"
#include "emit/emit.h"
#include "plugins.h"
#include "query/query.h"
#include "report.h"
#include "run/run.h"

#include <errno.h>
#include <samebits/samebits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Command {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *summary;
} Command;

static const Command commands[] = {
    {"list", list_main, "name the ops"},
    {"describe", describe_main, "say what one op returns, for NaN, zeros, ties and empty input"},
    {"table", table_main, "print what every op promises, a row for each"},
    {"devices", devices_main, "show the instruction sets and GPUs that can be used here"},
    {"run", run_main, "run an op on .npy files"},
    {"fold", constants_main, "evaluate an op on constants, as a compiler would"},
    {"emit", emit_main, "print an op as source code, for a kernel that cannot call the library"},
    {"check", check_main, "test that every kernel on this machine keeps those promises"},
    {"bench", bench_main, "time kernels beside a plain read of the same bytes"},
};
enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void print_help(FILE *stream) {
    (void)fputs("Usage: samebits [--plugin LIB.so]... COMMAND [ARGUMENTS]\n"
                "\n"
                "Reductions, functions and matrix products with the same bits on every device.\n"
                "\n"
                "Commands:\n",
                stream);
    for (int i = 0; i < COMMAND_COUNT; i++)
        (void)fprintf(stream, "  %-10s%s\n", commands[i].name, commands[i].summary);
    (void)fputs("\n"
                "Flags:\n"
                "  --plugin LIB.so  first load the ops and kernels of that library; repeatable\n"
                "  -h, --help       print this; after a command, its flags and examples\n"
                "  --version        print the version\n"
                "\n"
                "Environment (changes speed, never a result):\n"
                "  SAMEBITS_ISA      the CPU back end, by its name in `samebits devices`\n"
                "  SAMEBITS_THREADS  the most CPU threads to use (default: the usable cores)\n"
                "  OMP_NUM_THREADS   lowers that default\n"
                "\n"
                "Examples:\n"
                "  $ samebits describe max\n"
                "  $ samebits run nanmax examples/nan_row.npy --axis 1\n"
                "  [1.5792128, 0.54256004, 1.4656488, 1.8522782]\n",
                stream);
}

static int run_command(int argc, char **argv) {
    for (int i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].main(argc, argv);
    }
    if (samebits_op_find(argv[0]))
        return report_usage("run", "%s is an op, not a command: samebits run %s FILE.npy", argv[0],
                            argv[0]);
    return report_usage("", "no command is named '%s'", argv[0]);
}

static int dispatch(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
        strcmp(argv[1], "-h") == 0) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("samebits %s (ABI %d)\n", SAMEBITS_VERSION, samebits_abi_version());
        return EXIT_SUCCESS;
    }
    return run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv) {
    int used = 0;
    int status = argc > 0 ? plugins_load(argv + 1, &used) : EXIT_SUCCESS;
    if (status == EXIT_SUCCESS)
        status = dispatch(argc - used, argv + used);
    if (fflush(stdout) != 0 || ferror(stdout))
        return report_error("cannot write to standard output: %s", strerror(errno));
    return status;
}
