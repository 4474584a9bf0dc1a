#include "reference.h"

#include "row_words.h"

#include <stdio.h>

/* The part of docs/ops.md that is written by hand. reference.cmake makes the list. */
static const unsigned char prose[] = {
#include "reference_prose.inc"
};

static void print_fact_row(const char *label, const char *text) {
    printf("| %s | ", label);
    for (; *text; text++) {
        if (*text == '|')
            putchar('\\');
        putchar(*text);
    }
    printf(" |\n");
}

static void print_overview(void) {
    printf("| op | kind | NaN | all NaN | empty slice | accuracy |\n"
           "| --- | --- | --- | --- | --- | --- |\n");
    for (int32_t i = 0; samebits_op_at(i); i++) {
        const SamebitsRow *row = samebits_op_row(samebits_op_at(i));
        printf("| [`%s`](#%s) | %s | %s | %s | %s | %s |\n", row->name, row->name, row->kind,
               row->nan, row->all_nan, row->empty, row->accuracy);
    }
}

static void print_entry(const SamebitsOp *op) {
    const SamebitsRow *row = samebits_op_row(op);
    printf("\n### %s\n\n%s\n\n    ", row->name, row->summary);
    row_print_usage(row);
    printf("\n\n| | |\n| --- | --- |\n");
    row_visit_facts(op, print_fact_row);
    for (int32_t i = 0; i < row->option_count; i++) {
        char text[ROW_TEXT_SIZE], label[ROW_TEXT_SIZE + 2];
        (void)snprintf(label, sizeof label, "`%s`", option_label(row->options[i], text));
        print_fact_row(label, row->options[i]->summary);
    }
}

void reference_print(void) {
    printf("%.*s\n", (int)sizeof prose, (const char *)prose);
    print_overview();
    for (int32_t i = 0; samebits_op_at(i); i++)
        print_entry(samebits_op_at(i));
}
