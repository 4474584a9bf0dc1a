/* Holds the functions to the correctly rounded results, on each instruction set and on a GPU. */
#include "samebits/samebits.h"
#include "tests/functions/programs/near_ties.h"
#include "tests/functions/programs/trial.h"
#include "tools/samebits/gpu.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

static int usage(void) {
    (void)fputs("usage: every_input [OPTION...] [FUNCTION...]\n"
                "  --quick      take a sample where there are more than 2^16 inputs\n"
                "  --on NAME    try only the named back ends, and not all that can run here\n"
                "  --digests    skip the reference, and print digests to compare with its own\n"
                "  --near-ties FILE\n"
                "               write the list of the float32 inputs nearest to ties\n",
                stderr);
    return 2;
}

/* Returns false if it is no built-in back end that can run here. */
static bool add_backend(Backends *backends, const char *name) {
    const SamebitsBackend *backend;
    for (int i = 0; (backend = samebits_backend_at(i)); i++) {
        if (strcmp(backend->name, name) != 0 || backend->device_count == 0)
            continue;
        if (strcmp(name, "cuda") == 0)
            return backends->has_gpu = gpu_open();
        if (backends->isa_count == MAX_ISAS)
            return false;
        backends->isas[backends->isa_count++] = name;
        return true;
    }
    return false;
}

static bool try_function(const char *name, bool quick, const Backends *backends) {
    const TrueFunction *function = true_function_named(name);
    if (!function) {
        printf("%s has no reference in tests/support/true_functions.c\n", name);
        return false;
    }
    Sweep sweeps[MAX_SWEEPS];
    bool is_right = true;
    for (int i = 0, count = list_sweeps(function, quick, sweeps); i < count; i++)
        is_right &= try_sweep(&sweeps[i], backends);
    return is_right;
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"quick", no_argument, NULL, 'q'},
                                            {"on", required_argument, NULL, 'o'},
                                            {"digests", no_argument, NULL, 'd'},
                                            {"near-ties", required_argument, NULL, 'n'},
                                            {0}};
    Backends backends = {.threads = samebits_backend_at(0)->threads, .has_reference = true};
    bool quick = false;
    const char *list_path = NULL;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;)
        if (option == 'q')
            quick = true;
        else if (option == 'd')
            backends.has_reference = false;
        else if (option == 'n')
            list_path = optarg;
        else if (option != 'o' || !add_backend(&backends, optarg))
            return usage();
    if (list_path && !backends.has_reference)
        return usage();
    const bool were_named = backends.isa_count > 0 || backends.has_gpu;
    const SamebitsBackend *backend;
    for (int i = 0; !were_named && (backend = samebits_backend_at(i)); i++)
        if (backend->device_count > 0 && !add_backend(&backends, backend->name)) {
            printf("%s cannot be opened: %s\n", backend->name, gpu_error());
            return 2;
        }

    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    bool is_right = true;
    for (int i = optind; i < argc; i++)
        is_right &= try_function(argv[i], quick, &backends);
    const SamebitsRow *row;
    for (int i = 0; optind == argc && (row = samebits_op_row(samebits_op_at(i))); i++)
        if (strcmp(row->kind, "function") == 0)
            is_right &= try_function(row->name, quick, &backends);
    if (list_path && !write_near_ties(list_path)) {
        perror(list_path);
        return 2;
    }
    if (!is_right || backends.has_reference)
        puts(is_right ? "every result is right" : "some results are WRONG");
    return !is_right;
}
