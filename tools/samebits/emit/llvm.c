/* LLVM IR. It has no pointer, intrinsic, target or numbered attribute, which would tie it to a
 * version of LLVM or clash with the rest of a module. */
#include "language.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *instruction;
    bool takes_truth;
} operators[] = {
    [OPERATOR_AND] = {"and", false},        [OPERATOR_OR] = {"or", false},
    [OPERATOR_ABOVE] = {"icmp ugt", false}, [OPERATOR_DIFFER] = {"xor", true},
    [OPERATOR_BOTH] = {"and", true},        [OPERATOR_EITHER] = {"or", true},
    [OPERATOR_CHOOSE] = {"select", true},
};

static void print_term(const Term *term) {
    if (*term->name)
        printf("%%%s", term->name);
    else
        printf("u0x%" PRIX64, term->constant);
}

/* weak_odr can be inlined, is kept when unused, and may be in several linked modules. */
static void print_head(const Function *function, const char *type, const char *suffix) {
    printf("define weak_odr %s @%s%s(", type, function->name, suffix);
    for (int i = 0; i < function->parameter_count; i++)
        printf("%s%s %%%s", i ? ", " : "", type, function->parameters[i].name);
    printf(") alwaysinline nounwind {\n");
}

static void print_on_bits(const Spelling *spelling, const Function *function) {
    print_head(function, spelling->bits, "_bits");
    for (int i = 0; i < function->statement_count; i++) {
        const Statement *statement = &function->statements[i];
        printf("  %%%s = %s %s ", statement->result.name,
               operators[statement->operation].instruction,
               operators[statement->operation].takes_truth ? "i1" : spelling->bits);
        print_term(&statement->operands[0]);
        if (statement->operation == OPERATOR_CHOOSE) {
            printf(", %s ", spelling->bits);
            print_term(&statement->operands[1]);
            printf(", %s ", spelling->bits);
            print_term(&statement->operands[2]);
        } else {
            printf(", ");
            print_term(&statement->operands[1]);
        }
        printf("\n");
    }
    printf("  ret %s ", spelling->bits);
    print_term(&function->result);
    printf("\n}\n");
}

static void print_on_floats(const Spelling *spelling, const Function *function) {
    print_head(function, spelling->real, "");
    for (int i = 0; i < function->parameter_count; i++) {
        const char *name = function->parameters[i].name;
        printf("  %%%s_bits = bitcast %s %%%s to %s\n", name, spelling->real, name, spelling->bits);
    }
    printf("  %%bits = call %s @%s_bits(", spelling->bits, function->name);
    for (int i = 0; i < function->parameter_count; i++)
        printf("%s%s %%%s_bits", i ? ", " : "", spelling->bits, function->parameters[i].name);
    printf(")\n  %%result = bitcast %s %%bits to %s\n", spelling->bits, spelling->real);
    printf("  ret %s %%result\n}\n", spelling->real);
}

static void print_program(const Language *language, const Spelling *spelling,
                          const Program *program) {
    (void)language;
    for (int i = 0; i < program->function_count; i++)
        print_on_bits(spelling, &program->functions[i]);
    for (int i = 0; i < program->function_count; i++)
        print_on_floats(spelling, &program->functions[i]);
}

const Language language_llvm = {
    .name = "llvm",
    .comment = ";",
    .print = print_program,
    .spellings =
        (const Spelling[]){
            {"float16", "half", .bits = "i16"},
            /* LLVM 14 cannot pass a `bfloat` on x86. */
            {"bfloat16", "i16", .bits = "i16"},
            {"float32", "float", .bits = "i32"},
            {"float64", "double", .bits = "i64"},
            {0},
        },
};
