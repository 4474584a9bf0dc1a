#include "query.h"

#include "../report.h"
#include "../row.h"
#include "../unknown_op.h"
#include "reference.h"
#include "row_json.h"
#include "row_words.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What one command prints in each format. `op` is NULL unless the command takes one. */
typedef struct Query {
    const char *help;
    bool takes_op;
    void (*text)(const SamebitsOp *op);
    void (*json)(const SamebitsOp *op);
    void (*markdown)(const SamebitsOp *op); /* may be NULL */
} Query;

static int answer(const Query *query, int argc, char **argv) {
    static const struct option flags[] = {{"markdown", no_argument, NULL, 'm'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    void (*print)(const SamebitsOp *op) = query->text;
    const struct option *accepted = query->markdown ? flags : flags + 1;
    for (int found; (found = getopt_long(argc, argv, ":h", accepted, NULL)) != -1;) {
        if (found == 'h') {
            printf("%s", query->help);
            return EXIT_SUCCESS;
        }
        if (found == 'j')
            print = query->json;
        else if (found == 'm' && query->markdown)
            print = query->markdown;
        else
            return report_bad_flag(found, argv);
    }
    const SamebitsOp *op = NULL;
    if (query->takes_op) {
        if (optind == argc)
            return report_usage(argv[0], "%s needs an op; `samebits list` names them", argv[0]);
        const char *name = argv[optind++];
        op = samebits_op_find(name);
        if (!op)
            return report_unknown_op(name);
    }
    if (optind < argc)
        return report_usage(argv[0], "%s did not expect '%s'", argv[0], argv[optind]);
    print(op);
    return EXIT_SUCCESS;
}

static void print_json_of_ops(void (*print_one)(const SamebitsOp *op)) {
    printf("[");
    for (int32_t i = 0; samebits_op_at(i); i++) {
        printf("%s\n  ", i ? "," : "");
        print_one(samebits_op_at(i));
    }
    printf("\n]\n");
}

/* ---- list ---- */

static void list_text(const SamebitsOp *none) {
    (void)none;
    for (int32_t i = 0; samebits_op_at(i); i++) {
        const SamebitsRow *row = samebits_op_row(samebits_op_at(i));
        printf("%-*s  %s%s\n", row_name_width(), row->name,
               row_is_elementwise(row) ? "(elementwise) " : "", row->summary);
    }
}

static void print_json_name(const SamebitsOp *op) { json_print_string(samebits_op_row(op)->name); }

static void list_json(const SamebitsOp *none) {
    (void)none;
    print_json_of_ops(print_json_name);
}

int list_main(int argc, char **argv) {
    static const Query list = {
        .help = "Usage: samebits list [--json]\n"
                "\n"
                "Names the ops, each with a summary. --json gives a list of the names.\n"
                "\n"
                "Examples:\n"
                "  $ samebits list\n"
                "  $ samebits list --json\n",
        .text = list_text,
        .json = list_json};
    return answer(&list, argc, argv);
}

/* ---- describe ---- */

static void print_fact_line(const char *label, const char *text) {
    printf("  %-14s%s\n", label, text);
}

static void describe_text(const SamebitsOp *op) {
    const SamebitsRow *row = samebits_op_row(op);
    printf("%s (%s): %s\n  ", row->name, row->kind, row->summary);
    row_print_usage(row);
    if (row_takes_slicings(row))
        printf(" [--groups LABELS.npy | --running | --window N]");
    printf("\n\n");
    row_visit_facts(op, print_fact_line);
    char text[ROW_TEXT_SIZE];
    print_fact_line("Devices", names_join(row_devices(op), text));
    for (int32_t i = 0; i < row->option_count; i++)
        printf("  --%-12s%s\n", option_label(row->options[i], text), row->options[i]->summary);
}

static void describe_json(const SamebitsOp *op) {
    row_print_json(op);
    printf("\n");
}

int describe_main(int argc, char **argv) {
    static const Query describe = {
        .help = "Usage: samebits describe OP [--json]\n"
                "\n"
                "Says what an op returns for NaN, empty input, signed zeros and ties, what it\n"
                "takes, and what it is called in NumPy, PyTorch and ONNX. --json gives its row\n"
                "of the conformance table.\n"
                "\n"
                "Examples:\n"
                "  $ samebits describe max\n"
                "  $ samebits describe nanargmin --json\n",
        .takes_op = true,
        .text = describe_text,
        .json = describe_json};
    return answer(&describe, argc, argv);
}

/* ---- table ---- */

static void write_initials(const SamebitsLaws *laws, char *three_letters) {
    three_letters[0] = laws->commutative ? 'C' : '-';
    three_letters[1] = laws->associative ? 'A' : '-';
    three_letters[2] = laws->idempotent ? 'I' : '-';
}

static const SamebitsRow *row_at(int32_t index) { return samebits_op_row(samebits_op_at(index)); }

/* Room for each op's name and kind. */
static int first_column_width(void) {
    int width = row_name_width();
    for (int32_t i = 0; row_at(i); i++)
        if (width < (int)strlen(row_at(i)->kind))
            width = (int)strlen(row_at(i)->kind);
    return width;
}

/* The shape rule and cuts of the kind whose first op is at `first`, and its ops with other cuts. */
static void print_kind_line(int32_t first, int width) {
    const SamebitsRow *model = row_at(first);
    printf("%-*s %-10s  %s", width, model->kind, model->shape_rule, model->cuts);
    for (int32_t i = first; row_at(i); i++)
        if (strcmp(row_at(i)->kind, model->kind) == 0 && strcmp(row_at(i)->cuts, model->cuts) != 0)
            printf("; %s for %s", row_at(i)->cuts, row_at(i)->name);
    printf("\n");
}

static void print_kinds(int width) {
    printf("\n%-*s %-10s  %s\n", width, "kind", "shape rule", "cuts");
    for (int32_t i = 0; row_at(i); i++) {
        int32_t first = 0;
        while (strcmp(row_at(first)->kind, row_at(i)->kind) != 0)
            first++;
        if (first == i)
            print_kind_line(i, width);
    }
}

/* Each run of ops of one kind has a heading, which starts with the kind. */
static void table_text(const SamebitsOp *none) {
    (void)none;
    static const char line[] = "%-*s %-9s %-7s %-5s %-8s %-9s %-8s %-6s %-7s %s\n";
    const int width = first_column_width();
    const char *kind = "";
    for (int32_t i = 0; samebits_op_at(i); i++) {
        const SamebitsRow *row = samebits_op_row(samebits_op_at(i));
        if (strcmp(kind, row->kind) != 0) {
            printf("%s", i ? "\n" : "");
            printf(line, width, row->kind, "NaN", "all NaN", "empty", "zeros", "ties", "accuracy",
                   "output", "laws", "devices");
        }
        kind = row->kind;
        char devices[ROW_TEXT_SIZE], laws[] = "---/---";
        write_initials(row->float_laws, laws);
        write_initials(row->integer_laws, strchr(laws, '/') + 1);
        printf(line, width, row->name, row->nan, row->all_nan, row->empty, row->signed_zeros,
               row->ties, row->accuracy, row->output_type, laws,
               names_join(row_devices(samebits_op_at(i)), devices));
    }
    printf("\nlaws, for floats/integers: Commutative, Associative, Idempotent\n");
    print_kinds(width);
}

static void table_json(const SamebitsOp *none) {
    (void)none;
    print_json_of_ops(row_print_json);
}

static void table_markdown(const SamebitsOp *none) {
    (void)none;
    reference_print();
}

int table_main(int argc, char **argv) {
    static const Query table = {
        .help = "Usage: samebits table [--json | --markdown]\n"
                "\n"
                "Prints the conformance table, a row for each op. `samebits describe OP` puts a\n"
                "row into sentences.\n"
                "\n"
                "Flags:\n"
                "  --json      a list of rows, with every field\n"
                "  --markdown  the op reference of the manual\n"
                "\n"
                "Examples:\n"
                "  $ samebits table\n"
                "  $ samebits table --json\n",
        .text = table_text,
        .json = table_json,
        .markdown = table_markdown};
    return answer(&table, argc, argv);
}

/* ---- devices ---- */

static void devices_text(const SamebitsOp *none) {
    (void)none;
    static const char line[] = "%-8s  %-6s  %-11s  %s";
    printf(line, "back end", "device", "status", "detail\n");
    for (int32_t i = 0; samebits_backend_at(i); i++) {
        const SamebitsBackend *backend = samebits_backend_at(i);
        const char *status = backend->is_default ? "default" : "available";
        printf(line, backend->name, backend->device, backend->device_count ? status : "unavailable",
               backend->detail);
        if (backend->device_count > 1)
            printf(" (%d devices)", backend->device_count);
        if (backend->is_default && backend->threads)
            printf(" (%d thread%s)", backend->threads, backend->threads == 1 ? "" : "s");
        printf("\n");
    }
}

static void devices_json(const SamebitsOp *none) {
    (void)none;
    printf("[");
    for (int32_t i = 0; samebits_backend_at(i); i++) {
        const SamebitsBackend *backend = samebits_backend_at(i);
        printf("%s\n  {\"name\": ", i ? "," : "");
        json_print_string(backend->name);
        printf(", \"device\": ");
        json_print_string(backend->device);
        printf(", \"available\": %s, \"default\": %s, \"count\": %d, \"threads\": %d, \"detail\": ",
               backend->device_count ? "true" : "false",
               backend->device_count && backend->is_default ? "true" : "false",
               backend->device_count, backend->threads);
        json_print_string(backend->detail);
        printf("}");
    }
    printf("\n]\n");
}

int devices_main(int argc, char **argv) {
    static const Query devices = {
        .help = "Usage: samebits devices [--json]\n"
                "\n"
                "Shows each back end with the hardware that it found, or why it cannot run here.\n"
                "\n"
                "Examples:\n"
                "  $ samebits devices\n"
                "  $ SAMEBITS_ISA=scalar samebits devices --json\n",
        .text = devices_text,
        .json = devices_json};
    return answer(&devices, argc, argv);
}
