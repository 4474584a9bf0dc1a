#include "emit.h"

#include "../dtype.h"
#include "../report.h"
#include "../row.h"
#include "../unknown_op.h"
#include "language.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

static const Language *const languages[] = {&language_c, &language_cuda, &language_opencl,
                                            &language_glsl, &language_llvm};
enum { LANGUAGE_COUNT = sizeof languages / sizeof(const Language *) };

static Names op_names(void) {
    Names names = {0};
    for (int32_t i = 0; samebits_op_at(i) && names.count < NAMES_CAPACITY; i++) {
        const SamebitsRow *row = samebits_op_row(samebits_op_at(i));
        if (program_exists(row))
            names.items[names.count++] = row->name;
    }
    return names;
}

static Names language_names(void) {
    Names names = {0};
    for (int i = 0; i < LANGUAGE_COUNT; i++)
        names.items[names.count++] = languages[i]->name;
    return names;
}

static Names dtype_names(const Language *language) {
    Names names = {0};
    for (const Spelling *spelling = language->spellings; spelling->dtype; spelling++)
        names.items[names.count++] = spelling->dtype;
    return names;
}

static const Language *find_language(const char *name) {
    for (int i = 0; i < LANGUAGE_COUNT; i++)
        if (strcmp(languages[i]->name, name) == 0)
            return languages[i];
    return NULL;
}

static const Spelling *find_spelling(const Language *language, const char *dtype) {
    for (const Spelling *spelling = language->spellings; spelling->dtype; spelling++)
        if (strcmp(spelling->dtype, dtype) == 0)
            return spelling;
    return NULL;
}

static void print_help(void) {
    char text[ROW_TEXT_SIZE];
    printf("Usage: samebits emit OP --lang LANGUAGE [--dtype TYPE]\n"
           "\n"
           "Prints the source of samebits_OP_TYPE, a function with the table's bits, for a kernel\n"
           "that cannot call the library. For a reduction it is the combining step, and\n"
           "samebits_OP_TYPE_identity is the value to start from.\n"
           "\n"
           "Ops: %s\n"
           "\n"
           "Flags:\n"
           "  --lang LANGUAGE  one of those below\n"
           "  --dtype TYPE     one of the language's types (default float32)\n"
           "\n"
           "Languages:\n",
           names_join(op_names(), text));
    for (int i = 0; i < LANGUAGE_COUNT; i++)
        printf("  %-8s%s\n", languages[i]->name, names_join(dtype_names(languages[i]), text));
    printf("\n"
           "Examples:\n"
           "  $ samebits emit fmax --lang cuda --dtype bfloat16\n"
           "  $ samebits emit max --lang llvm > max.ll\n");
}

static int emit(const char *op_name, const Language *language, const char *dtype_text) {
    char text[ROW_TEXT_SIZE];
    const SamebitsRow *row = samebits_op_row(samebits_op_find(op_name));
    if (!row)
        return report_unknown_op(op_name);
    if (!program_exists(row))
        return report_error("emit has no code for %s; wanted one of %s", row->name,
                            names_join(op_names(), text));
    const Spelling *spelling = find_spelling(language, dtype_standard_name(dtype_text));
    DLDataType dtype;
    Encoding encoding;
    if (!spelling || !dtype_from_name(dtype_text, &dtype) || !encoding_init(&encoding, dtype))
        return report_usage("emit", "for %s, --dtype wants one of %s; got '%s'", language->name,
                            names_join(dtype_names(language), text), dtype_text);

    Program program;
    program_init(&program, row, &encoding);
    printf("%s %s\n", language->comment, row->summary);
    printf("%s From samebits %s: samebits emit %s --lang %s --dtype %s\n", language->comment,
           SAMEBITS_VERSION, row->name, language->name, spelling->dtype);
    language->print(language, spelling, &program);
    return EXIT_SUCCESS;
}

int emit_main(int argc, char **argv) {
    static const struct option flags[] = {{"lang", required_argument, NULL, 'l'},
                                          {"dtype", required_argument, NULL, 'd'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    const char *language_name = NULL;
    const char *dtype_text = "float32";
    for (int found; (found = getopt_long(argc, argv, ":h", flags, NULL)) != -1;) {
        if (found == 'h') {
            print_help();
            return EXIT_SUCCESS;
        }
        if (found == 'l')
            language_name = optarg;
        else if (found == 'd')
            dtype_text = optarg;
        else
            return report_bad_flag(found, argv);
    }
    char text[ROW_TEXT_SIZE];
    if (optind == argc)
        return report_usage("emit", "emit needs an op: one of %s", names_join(op_names(), text));
    if (optind + 1 < argc)
        return report_usage("emit", "emit did not expect '%s'", argv[optind + 1]);
    if (!language_name)
        return report_usage("emit", "emit needs --lang: one of %s",
                            names_join(language_names(), text));
    const Language *language = find_language(language_name);
    if (!language)
        return report_usage("emit", "no language is named '%s'; wanted one of %s", language_name,
                            names_join(language_names(), text));
    return emit(argv[optind], language, dtype_text);
}
