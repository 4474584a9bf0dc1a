#include "request.h"

#include "dtype.h"
#include "encoding.h"
#include "report.h"
#include "row.h"
#include "size.h"
#include "unknown_op.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_OP_FLAGS = 32, DEFAULT_MEMORY = 96 << 20 };

/* What getopt_long returns, besides letters. Op flag i gives FIRST_OP_FLAG + i. */
enum {
    OPERAND = 1,
    DEVICE_FLAG = 256,
    MEMORY_FLAG,
    DTYPE_FLAG,
    OUTPUT_TYPE_FLAG,
    DDOF_FLAG,
    FIRST_SLICING_FLAG,
    FIRST_OP_FLAG = FIRST_SLICING_FLAG + SLICING_FLAG_COUNT
};

/* Those of `run` alone come last. */
static const struct option fixed_flags[] = {
    {"help", no_argument, NULL, 'h'},
    {"dtype", required_argument, NULL, DTYPE_FLAG},
    {"output-type", required_argument, NULL, OUTPUT_TYPE_FLAG},
    {"ddof", required_argument, NULL, DDOF_FLAG}, /* NumPy's name for correction */
    {"output", required_argument, NULL, 'o'},
    {"out", required_argument, NULL, 'o'}, /* NumPy's name, which as a prefix is ambiguous */
    {"device", required_argument, NULL, DEVICE_FLAG},
    {"memory", required_argument, NULL, MEMORY_FLAG}};
enum { FIXED_FLAG_COUNT = sizeof fixed_flags / sizeof *fixed_flags, RUN_FLAG_COUNT = 4 };

/* For `fold`, which has no --device: as a prefix, --d would be ambiguous with --ddof. */
static const struct option short_dtype_flag = {"d", required_argument, NULL, DTYPE_FLAG};

/* Prefixes that flags of the release had to themselves, and which still mean those flags. */
static const struct {
    const char *prefix, *flag;
} kept_prefixes[] = {{"w", "where"}, {"m", "memory"}, {"c", "correction"}, {"co", "correction"}};
enum { KEPT_PREFIX_COUNT = sizeof kept_prefixes / sizeof *kept_prefixes };

/* An option of some op, and what the command line said of it. */
typedef struct OpFlag {
    const SamebitsOption *option;
    const char *typed_name; /* NULL unless it was given */
    const char *text;       /* a number, or the path of a file */
    bool means_all_axes;
    int32_t axis_count;
    int64_t axes[SAMEBITS_MAX_RANK];
} OpFlag;

/* The options of all ops, since a flag may come before the op's name. */
typedef struct OpFlags {
    int count;
    OpFlag items[MAX_OP_FLAGS];
} OpFlags;

static void gather_op_flags(OpFlags *flags) {
    *flags = (OpFlags){0};
    for (int32_t i = 0; samebits_op_at(i); i++) {
        const SamebitsRow *row = samebits_op_row(samebits_op_at(i));
        for (int32_t j = 0; j < row->option_count; j++) {
            int known = 0;
            while (known < flags->count &&
                   strcmp(flags->items[known].option->name, row->options[j]->name) != 0)
                known++;
            if (known == flags->count && known < MAX_OP_FLAGS)
                flags->items[flags->count++].option = row->options[j];
        }
    }
}

static bool is_correction(const SamebitsOption *option) {
    return strcmp(option->name, "correction") == 0;
}

/* Ops of different kinds may each mean their own thing by one name, as matmul and layer_norm do by
 * bias. */
static void print_other_meanings(const SamebitsOption *first) {
    const char *shown = first->summary;
    for (int32_t i = 0; samebits_op_at(i); i++) {
        const SamebitsRow *row = samebits_op_row(samebits_op_at(i));
        for (int32_t j = 0; j < row->option_count; j++) {
            const SamebitsOption *option = row->options[j];
            if (strcmp(option->name, first->name) != 0 || strcmp(option->summary, shown) == 0)
                continue;
            shown = option->summary;
            printf("%22sFor %s: %s\n", "", row->name, shown);
        }
    }
}

void request_print_options(void) {
    OpFlags flags;
    gather_op_flags(&flags);
    for (int i = 0; i < flags.count; i++) {
        const SamebitsOption *option = flags.items[i].option;
        printf("  --%s%-*s %s\n", option->name, 17 - (int)strlen(option->name),
               option_placeholder(option), option->summary);
        if (option->kind == SAMEBITS_OPTION_TENSOR)
            print_other_meanings(option);
        if (is_correction(option))
            printf("  --ddof%-13s The same, by NumPy's name.\n", option_placeholder(option));
    }
}

/* Adds the axes of "0,2", "0 2", "(0, 2)", "[1]" or "". */
static bool append_axes(OpFlag *flag, const char *text) {
    const char *at = text + strspn(text, flag->axis_count ? SPACES "([," : SPACES "([");
    while (at[strspn(at, SPACES ")]")]) {
        char *end = NULL;
        errno = 0;
        const int64_t axis = strtoll(at, &end, 10);
        if (end == at || errno || !strchr(SPACES ",)]", *end) ||
            flag->axis_count == SAMEBITS_MAX_RANK)
            return false;
        flag->axes[flag->axis_count++] = axis;
        at = end + strspn(end, SPACES);
        at += *at == ',';
    }
    return true;
}

static bool looks_like_axes(const char *word) {
    return strpbrk(word, "0123456789,)]") && !word[strspn(word, SPACES "0123456789+-,)]")];
}

/* Also takes the words after optarg, since the shell splits an unquoted "0, 2". */
static int read_axes(OpFlag *flag, int argc, char **argv) {
    /* Python's None means all axes. A lower-case "none" could mean no axes, so it is refused. */
    if ((is_none_text(optarg) && strchr(optarg, 'N')) || strcasecmp(optarg, "all") == 0) {
        flag->means_all_axes = true;
        flag->axis_count = 0;
        return EXIT_SUCCESS;
    }
    flag->means_all_axes = false;
    for (const char *word = optarg;; word = argv[optind++]) {
        if (!append_axes(flag, word))
            return report_usage(argv[0],
                                "--%s wants up to %d whole numbers, as in 0,2, or None for all "
                                "axes, or '' for no axes; got '%s'",
                                flag->option->name, SAMEBITS_MAX_RANK, word);
        if (optind == argc || !looks_like_axes(argv[optind]))
            return EXIT_SUCCESS;
    }
}

static int read_op_flag(OpFlag *flag, const char *typed_name, int argc, char **argv) {
    if (flag->text && strcmp(flag->typed_name, typed_name) != 0)
        return report_usage(argv[0], "--%s and --%s are the same; wanted one of them",
                            flag->typed_name, typed_name);
    if (flag->text)
        return report_usage(argv[0], "--%s came twice; wanted it once", typed_name);
    flag->typed_name = typed_name;
    if (flag->option->kind == SAMEBITS_OPTION_AXES)
        return read_axes(flag, argc, argv);
    if (flag->option->kind != SAMEBITS_OPTION_FLAG)
        flag->text = optarg;
    return EXIT_SUCCESS;
}

/* False if the op has no such option. */
static bool apply_op_flag(const OpFlag *flag, Request *request) {
    Invocation *call = &request->call;
    const char *name = flag->option->name;
    const int32_t position = invocation_find_option(call, name, flag->option->kind);
    if (position < 0)
        return false;
    switch (flag->option->kind) {
    case SAMEBITS_OPTION_AXES:
        if (flag->means_all_axes)
            return invocation_set_all_axes(call, name);
        return invocation_set_axes(call, name, flag->axes, flag->axis_count);
    case SAMEBITS_OPTION_FLAG:
        return invocation_set_flag(call, name, true);
    case SAMEBITS_OPTION_MASK:
    case SAMEBITS_OPTION_TENSOR:
        request->option_paths[position] = flag->text;
        return true;
    case SAMEBITS_OPTION_NUMBER:
        if (!is_none_text(flag->text))
            call->arguments[position] = text_value(flag->text);
        return true;
    }
    return false;
}

static int read_device(const char *text, DLDevice *device) {
    if (strcasecmp(text, "cpu") == 0 || strcasecmp(text, "cuda") == 0) {
        *device = (DLDevice){strcasecmp(text, "cpu") == 0 ? kDLCPU : kDLCUDA, 0};
        return EXIT_SUCCESS;
    }
    static const char prefix[] = "cuda:";
    if (strncasecmp(text, prefix, strlen(prefix)) == 0) {
        const char *digits = text + strlen(prefix);
        char *end = NULL;
        const long index = strtol(digits, &end, 10);
        if (isdigit((unsigned char)*digits) && !*end && index <= INT32_MAX) {
            *device = (DLDevice){kDLCUDA, (int32_t)index};
            return EXIT_SUCCESS;
        }
    }
    return report_usage("run",
                        "--device wants cpu, cuda or cuda:N; got '%s' (SAMEBITS_ISA chooses among "
                        "the CPU's instruction sets)",
                        text);
}

static int read_memory(const char *text, size_t *bytes) {
    if (size_parse(text, 1, bytes))
        return EXIT_SUCCESS;
    return report_usage("run", "--memory wants bytes, as in 4096, 512K, 64MB or 1.5G; got '%s'",
                        text);
}

static int read_dtype(const char *command, const char *flag, const char *text, DLDataType *dtype) {
    if (dtype_from_name(text, dtype))
        return EXIT_SUCCESS;
    Names names = {0};
    for (; names.count < NAMES_CAPACITY && samebits_dtype_at(names.count); names.count++)
        names.items[names.count] = samebits_dtype_at(names.count)->name;
    char list[ROW_TEXT_SIZE];
    return report_usage(command, "%s wants one of %s; got '%s'", flag, names_join(names, list),
                        text);
}

static int read_dtypes(const char *text, Request *request) {
    request->dtype_count = 0;
    for (const char *name = text;; name++) {
        if (request->dtype_count == INVOCATION_MAX_ARGUMENTS)
            return report_usage(request->command, "--dtype has too many types: '%s'", text);
        const size_t length = strcspn(name, ",");
        char typed[ROW_TEXT_SIZE];
        (void)snprintf(typed, sizeof typed, "%.*s", (int)length, name);
        const int status = read_dtype(request->command, "--dtype", typed,
                                      &request->dtypes[request->dtype_count++]);
        name += length;
        if (status != EXIT_SUCCESS || !*name)
            return status;
    }
}

/* The first word that is no flag is the op, and the others are its operands. */
static int read_operand(char *word, Request *request) {
    if (request->call.op) {
        request->operands[request->operand_count++] = word;
        return EXIT_SUCCESS;
    }
    const SamebitsOp *op = samebits_op_find(word);
    if (!op && (strstr(word, ".npy") || is_number_text(word)))
        return report_usage(request->command, "the op comes first: samebits %s OP %s",
                            request->command, word);
    if (!op)
        return report_unknown_op(word);
    if (!row_is_understood(samebits_op_row(op)))
        return row_report_not_understood(samebits_op_row(op));
    const SamebitsValue output_type = request->call.output_type;
    invocation_init(&request->call, op);
    request->call.output_type = output_type;
    return EXIT_SUCCESS;
}

static int read_word(int found, int argc, char **argv, OpFlags *op_flags, Request *request) {
    switch (found) {
    case OPERAND:
        return read_operand(optarg, request);
    case 'h':
        request->wants_help = true;
        return EXIT_SUCCESS;
    case 'o':
        if (request->output_count < INVOCATION_MAX_ARGUMENTS)
            request->output_paths[request->output_count] = optarg;
        request->output_count++;
        return EXIT_SUCCESS;
    case DEVICE_FLAG:
        return read_device(optarg, &request->device);
    case MEMORY_FLAG:
        return read_memory(optarg, &request->memory);
    case DTYPE_FLAG:
        return read_dtypes(optarg, request);
    case OUTPUT_TYPE_FLAG:
        request->call.output_type.type = SAMEBITS_VALUE_DTYPE;
        return read_dtype(argv[0], "--output-type", optarg, &request->call.output_type.as.dtype);
    default:
        if (found >= FIRST_SLICING_FLAG && found < FIRST_OP_FLAG)
            return slicing_flags_read(&request->slicing_flags, found - FIRST_SLICING_FLAG, optarg);
        for (int i = 0; i < op_flags->count; i++) {
            OpFlag *flag = &op_flags->items[i];
            if (found == FIRST_OP_FLAG + i)
                return read_op_flag(flag, flag->option->name, argc, argv);
            if (found == DDOF_FLAG && is_correction(flag->option)) {
                request->says_ddof = true;
                return read_op_flag(flag, "ddof", argc, argv);
            }
        }
        return report_bad_flag(found, argv);
    }
}

/* As getopt_long, but a word that starts with a number, such as -1 or -inf, is an operand. */
static int next_word(int argc, char **argv, const char *letters, const struct option *flags) {
    if (optind < argc) {
        char *end = NULL;
        (void)strtod(argv[optind], &end);
        if (end != argv[optind]) {
            optarg = argv[optind++];
            return OPERAND;
        }
    }
    return getopt_long(argc, argv, letters, flags, NULL);
}

enum { MAX_FLAGS = FIXED_FLAG_COUNT + SLICING_FLAG_COUNT + MAX_OP_FLAGS + KEPT_PREFIX_COUNT };

/* For getopt_long. `flags` starts as zeros. */
static void list_flags(bool has_run_flags, const OpFlags *op_flags,
                       struct option flags[MAX_FLAGS + 1]) {
    size_t count = FIXED_FLAG_COUNT - (has_run_flags ? 0 : RUN_FLAG_COUNT);
    memcpy(flags, fixed_flags, count * sizeof *flags);
    if (!has_run_flags)
        flags[count++] = short_dtype_flag;
    for (int i = 0; has_run_flags && i < SLICING_FLAG_COUNT; i++)
        flags[count++] = slicing_flag_option(i, FIRST_SLICING_FLAG + i);
    for (int i = 0; i < op_flags->count; i++) {
        const SamebitsOption *option = op_flags->items[i].option;
        flags[count++] = (struct option){
            option->name, *option_placeholder(option) ? required_argument : no_argument, NULL,
            FIRST_OP_FLAG + i};
    }
    for (size_t i = 0, named = count; i < named; i++)
        for (int kept = 0; kept < KEPT_PREFIX_COUNT && count < MAX_FLAGS; kept++)
            if (strcmp(flags[i].name, kept_prefixes[kept].flag) == 0)
                flags[count++] = (struct option){kept_prefixes[kept].prefix, flags[i].has_arg, NULL,
                                                 flags[i].val};
}

static int read_words(int argc, char **argv, bool has_run_flags, OpFlags *op_flags,
                      Request *request) {
    struct option flags[MAX_FLAGS + 1] = {0};
    list_flags(has_run_flags, op_flags, flags);
    /* The leading '-' keeps the words in order, so that next_word and read_axes can take some. */
    const char *letters = has_run_flags ? "-:ho:" : "-:h";
    for (int found; (found = next_word(argc, argv, letters, flags)) != -1;) {
        const int status = read_word(found, argc, argv, op_flags, request);
        if (status != EXIT_SUCCESS || request->wants_help)
            return status;
    }
    int status = EXIT_SUCCESS;
    while (optind < argc && status == EXIT_SUCCESS) /* after "--" */
        status = read_operand(argv[optind++], request);
    return status;
}

/* A slicing takes the place of the op's axes, and has one of its own. */
static int take_slicing_axis(const OpFlags *op_flags, Request *request) {
    const char *chosen = slicing_flags_name(&request->slicing_flags);
    if (!row_reduces(request->call.row) || invocation_axis_position(&request->call) < 0)
        return report_usage("run", "--%s wants a reduction, such as sum; got %s", chosen,
                            request->call.row->name);
    request->slicing_flags.axis = -1;
    for (int i = 0; i < op_flags->count; i++) {
        const OpFlag *flag = &op_flags->items[i];
        if (!flag->typed_name || flag->option->kind != SAMEBITS_OPTION_AXES)
            continue;
        if (flag->axis_count != 1)
            return report_usage("run", "with --%s, --%s wants one axis; got %s", chosen,
                                flag->typed_name,
                                flag->means_all_axes ? "all"
                                : flag->axis_count   ? "several"
                                                     : "none");
        request->slicing_flags.axis = flag->axes[0];
    }
    return EXIT_SUCCESS;
}

int request_parse(int argc, char **argv, bool has_run_flags, Request *request) {
    /* Operands overwrite words that have been read, since the op's name is not kept. */
    *request = (Request){
        .command = argv[0], .operands = argv + 1, .device = {kDLCPU, 0}, .memory = DEFAULT_MEMORY};
    OpFlags op_flags;
    gather_op_flags(&op_flags);
    const int status = read_words(argc, argv, has_run_flags, &op_flags, request);
    if (status != EXIT_SUCCESS || request->wants_help)
        return status;
    const SamebitsRow *row = request->call.row;
    if (!row)
        return report_usage(argv[0], "%s needs an op; `samebits list` names them", argv[0]);
    for (int i = 0; i < op_flags.count; i++) {
        const OpFlag *flag = &op_flags.items[i];
        /* An op that has no axes already works on all of them. */
        if (flag->typed_name && !apply_op_flag(flag, request) && !flag->means_all_axes)
            return report_usage(argv[0], "%s has no option --%s", row->name, flag->typed_name);
    }
    if (slicing_flags_check(&request->slicing_flags) != EXIT_SUCCESS)
        return EXIT_USAGE;
    return slicing_flags_name(&request->slicing_flags) ? take_slicing_axis(&op_flags, request)
                                                       : EXIT_SUCCESS;
}

static bool is_typed_file(const Request *request, int32_t position) {
    const SamebitsRow *row = request->call.row;
    return position < row->input_count ||
           (request->option_paths[position] &&
            row->options[position - row->input_count]->kind == SAMEBITS_OPTION_TENSOR);
}

static int32_t typed_files_before(const Request *request, int32_t position) {
    int32_t count = 0;
    for (int32_t i = 0; i < position; i++)
        count += is_typed_file(request, i);
    return count;
}

int32_t request_typed_file_count(const Request *request) {
    return typed_files_before(request, INVOCATION_MAX_ARGUMENTS);
}

const DLDataType *request_named_dtype(const Request *request, int32_t position) {
    const int32_t index = request->dtype_count > 1 ? typed_files_before(request, position) : 0;
    return is_typed_file(request, position) && index < request->dtype_count
               ? &request->dtypes[index]
               : NULL;
}

bool request_lacks_bound(const Request *request, int32_t index) {
    const SamebitsRow *row = request->call.row;
    return index < row->input_count &&
           (row_input_has_role(row, index, "lower_bound") ||
            row_input_has_role(row, index, "upper_bound")) &&
           is_none_text(request->operands[index]);
}

SamebitsValue request_number(Request *request, int32_t index, DLDataType dtype) {
    Encoding type;
    if (!request_lacks_bound(request, index) || !encoding_init(&type, dtype))
        return text_value(request->operands[index]);
    const bool is_lower = row_input_has_role(request->call.row, index, "lower_bound");
    return text_value(element_format(dtype, is_lower ? &type.lowest : &type.highest,
                                     request->limit_texts[index]));
}

/* The library's messages start "OP: ARGUMENT is". */
int request_report_refusal(const Request *request) {
    const char *const flags[][2] = {{"dtype", "--output-type"},
                                    {"correction", request->says_ddof ? "--ddof" : "--correction"},
                                    {"min_count", "--min-count"},
                                    {"count", slicing_flags_need_count(&request->slicing_flags)
                                                  ? "without --count, the highest label plus one"
                                                  : "--count"}};
    const char *message = samebits_last_error(), *op = request->call.row->name;
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        char start[ROW_TEXT_SIZE];
        const size_t length = (size_t)snprintf(start, sizeof start, "%s: %s is", op, flags[i][0]);
        if (strncmp(message, start, length) == 0)
            return report_error("%s: %s is%s", op, flags[i][1], message + length);
    }
    return report_library_error();
}
