/* C, CUDA, OpenCL C and GLSL, which differ only in their types, casts and qualifiers. */
#include "language.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *symbol;
    bool gives_truth;
} operators[] = {
    [OPERATOR_AND] = {"&", false},    [OPERATOR_OR] = {"|", false},
    [OPERATOR_ABOVE] = {">", true},   [OPERATOR_DIFFER] = {"!=", true},
    [OPERATOR_BOTH] = {"&&", true},   [OPERATOR_EITHER] = {"||", true},
    [OPERATOR_CHOOSE] = {"?", false},
};

static void print_term(const Spelling *spelling, const Term *term) {
    if (*term->name)
        printf("%s", term->name);
    else
        printf("0x%" PRIx64 "%s", term->constant, spelling->literal_suffix);
}

static void print_head(const Language *language, const Function *function, const char *type,
                       const char *suffix) {
    printf("%s%s %s%s(", language->qualifiers, type, function->name, suffix);
    for (int i = 0; i < function->parameter_count; i++)
        printf("%s%s %s", i ? ", " : "", type, function->parameters[i].name);
    printf("%s) {\n", function->parameter_count ? "" : "void");
}

static void print_on_bits(const Language *language, const Spelling *spelling,
                          const Function *function) {
    print_head(language, function, spelling->bits, "_bits");
    for (int i = 0; i < function->statement_count; i++) {
        const Statement *statement = &function->statements[i];
        printf("    %s %s = ",
               operators[statement->operation].gives_truth ? language->truth : spelling->bits,
               statement->result.name);
        print_term(spelling, &statement->operands[0]);
        printf(" %s ", operators[statement->operation].symbol);
        print_term(spelling, &statement->operands[1]);
        if (statement->operation == OPERATOR_CHOOSE) {
            printf(" : ");
            print_term(spelling, &statement->operands[2]);
        }
        printf(";\n");
    }
    printf("    return ");
    print_term(spelling, &function->result);
    printf(";\n}\n");
}

/* Declares the variable `to`, with the bits of the variable `from`. */
static void print_cast(const char *type, const char *to, const char *cast, const char *from) {
    if (!cast) {
        printf("    %s %s;\n    memcpy((void *)&%s, &%s, sizeof %s);\n", type, to, to, from, to);
        return;
    }
    const int before = (int)strcspn(cast, "$");
    printf("    %s %s = %.*s%s%s;\n", type, to, before, cast, from, cast + before + 1);
}

/* Under fast-math, Clang 19 takes a float parameter or result for finite, and carries that through
 * a cast to its bits. It knows nothing of what a volatile read gives. */
static void print_barrier(const Spelling *spelling, const Term *variables, int count) {
    printf("#if defined(__clang__) && __FINITE_MATH_ONLY__\n");
    for (int i = 0; i < count; i++)
        printf("    %s_bits = *(volatile %s *)&%s_bits;\n", variables[i].name, spelling->bits,
               variables[i].name);
    printf("#endif\n");
}

static void print_on_floats(const Language *language, const Spelling *spelling,
                            const Function *function) {
    if (spelling->is_generic)
        printf("template <typename %s = %s>\n", spelling->real, spelling->bits);
    print_head(language, function, spelling->real, "");
    if (spelling->is_generic)
        printf(
            "    static_assert(sizeof(%s) == sizeof(%s), \"wanted a type that holds one %s\");\n",
            spelling->real, spelling->bits, spelling->dtype);
    for (int i = 0; i < function->parameter_count; i++) {
        char bits[TERM_NAME_SIZE + sizeof "_bits"];
        (void)snprintf(bits, sizeof bits, "%s_bits", function->parameters[i].name);
        print_cast(spelling->bits, bits, spelling->to_bits, function->parameters[i].name);
    }
    if (language->needs_barrier && function->parameter_count)
        print_barrier(spelling, function->parameters, function->parameter_count);
    printf("    %s result_bits = %s_bits(", spelling->bits, function->name);
    for (int i = 0; i < function->parameter_count; i++)
        printf("%s%s_bits", i ? ", " : "", function->parameters[i].name);
    printf(");\n");
    if (language->needs_barrier)
        print_barrier(spelling, &(Term){.name = "result"}, 1);
    print_cast(spelling->real, "result", spelling->from_bits, "result_bits");
    printf("    return result;\n}\n");
}

static void print_guard(const char *directive, const char *name) {
    printf("%s ", directive);
    for (; *name; name++)
        putchar(toupper((unsigned char)*name));
    printf("_DEFINED\n");
}

static void print_program(const Language *language, const Spelling *spelling,
                          const Program *program) {
    print_guard("#ifndef", program->functions[0].name);
    print_guard("#define", program->functions[0].name);
    printf("%s", language->prologue);
    if (spelling->extension && !spelling->macro)
        printf("%s\n", spelling->extension);
    for (int i = 0; i < program->function_count; i++)
        print_on_bits(language, spelling, &program->functions[i]);
    if (spelling->macro)
        printf("#ifdef %s\n", spelling->macro);
    if (spelling->extension && spelling->macro)
        printf("%s\n", spelling->extension);
    for (int i = 0; i < program->function_count; i++)
        print_on_floats(language, spelling, &program->functions[i]);
    printf("%s%s#endif\n", spelling->macro ? "#endif\n" : "", language->epilogue);
}

const Language language_c = {
    .name = "c",
    .comment = "//",
    .print = print_program,
    .spellings =
        (const Spelling[]){
            {"float16", "_Float16", "uint16_t", .literal_suffix = "u",
             .macro = "__FLT16_MANT_DIG__"},
            {"float32", "float", "uint32_t", .literal_suffix = "u"},
            {"float64", "double", "uint64_t", .literal_suffix = "ull"},
            {0},
        },
    .qualifiers = "static inline ",
    .needs_barrier = true,
    .truth = "int",
    /* TVM's C back end declares what it calls again, as extern "C". Clang warns of an unused inline
       function that is not in a header. */
    .prologue = "#include <stdint.h>\n"
                "#include <string.h>\n"
                "#ifdef __cplusplus\n"
                "extern \"C\" {\n"
                "#endif\n"
                "#ifdef __clang__\n"
                "#pragma clang diagnostic push\n"
                "#pragma clang diagnostic ignored \"-Wunused-function\"\n"
                "#endif\n",
    .epilogue = "#ifdef __clang__\n"
                "#pragma clang diagnostic pop\n"
                "#endif\n"
                "#ifdef __cplusplus\n"
                "}\n"
                "#endif\n",
};

/* NVRTC has no headers, and hosts differ in their 16-bit types, so those are left to the caller. */
const Language language_cuda = {
    .name = "cuda",
    .comment = "//",
    .print = print_program,
    .spellings =
        (const Spelling[]){
            {"float16", "Half", "unsigned short", .literal_suffix = "u", .is_generic = true},
            {"bfloat16", "Half", "unsigned short", .literal_suffix = "u", .is_generic = true},
            {"float32", "float", "unsigned", .literal_suffix = "u"},
            {"float64", "double", "unsigned long long", .literal_suffix = "ull"},
            {0},
        },
    .qualifiers = "__host__ __device__ inline ",
    .truth = "bool",
    .prologue = "",
    .epilogue = "",
};

const Language language_opencl = {
    .name = "opencl",
    .comment = "//",
    .print = print_program,
    .spellings =
        (const Spelling[]){
            {"float16", "half", "ushort", "u", "as_ushort($)", "as_half($)", .macro = "cl_khr_fp16",
             .extension = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable"},
            {"float32", "float", "uint", "u", "as_uint($)", .from_bits = "as_float($)"},
            {"float64", "double", "ulong", "ul", "as_ulong($)", "as_double($)",
             .macro = "cl_khr_fp64", .extension = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable"},
            {0},
        },
    .qualifiers = "static inline ",
    .needs_barrier = true,
    .truth = "bool",
    .prologue = "",
    .epilogue = "",
};

/* float16 travels in a uint, so that the device needs no 16-bit integers. */
const Language language_glsl = {
    .name = "glsl",
    .comment = "//",
    .print = print_program,
    .spellings =
        (const Spelling[]){
            {"float16", "float16_t", "uint", "u", "packFloat2x16(f16vec2($, 0.0hf))",
             "unpackFloat2x16($).x",
             .extension = "#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require"},
            {"float32", "float", "uint", "u", "floatBitsToUint($)",
             .from_bits = "uintBitsToFloat($)"},
            {"float64", "double", "uint64_t", "ul", "doubleBitsToUint64($)",
             "uint64BitsToDouble($)", .extension = "#extension GL_ARB_gpu_shader_int64 : require"},
            {0},
        },
    .qualifiers = "",
    .truth = "bool",
    .prologue = "",
    .epilogue = "",
};
