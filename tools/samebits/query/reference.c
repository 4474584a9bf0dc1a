#include "reference.h"

#include "../row.h"

#include <stdio.h>

static const char introduction[] =
    "# Op reference\n"
    "\n"
    "<!-- Do not edit. Made by: samebits table --markdown > docs/ops.md -->\n"
    "\n"
    "A result depends on the input values and the op's arguments, and on nothing else: not on\n"
    "the device, instruction set, thread count, strides or alignment. Each result is defined by\n"
    "mathematics, with no order of evaluation.\n"
    "\n"
    "A *slice* is the elements that reduce to one element of the output. `samebits describe OP`\n"
    "prints an op's entry, with the devices that your build has kernels for.\n"
    "\n";

/* In several strings, since C promises only 4095 characters in one. */
static const char *const shared_rules[] = {
    "## Rules for every op\n"
    "\n"
    "### Values\n"
    "\n"
    "- All input NaNs are alike: quiet or signalling, either sign, any payload.\n"
    "- An output NaN has one pattern, even from a slice of one element: float64\n"
    "  `7ff8000000000000`, float32 `7fc00000`, float16 `7e00`, bfloat16 `7fc0`, float8_e4m3fn\n"
    "  `7f`, float8_e5m2 `7e`.\n"
    "- Subnormals are numbers. The caller's rounding mode and flush-to-zero flags have no\n"
    "  effect, and are left as found.\n"
    "- Any non-zero bool byte is true. A bool output holds 0 or 1.\n"
    "\n"
    "### Rounding\n"
    "\n"
    "- A *correctly rounded* result is the exact real result, rounded once to the output type,\n"
    "  to nearest with ties to even. Only the result can overflow or underflow: the float64 sum\n"
    "  of `[1e308, 1e308, -1e308]` is `1e308`.\n"
    "- A sum or mean that is exactly zero is +0. A result that underflows to zero keeps its sign.\n"
    "- +inf plus -inf is NaN, and so is 0 times infinity.\n"
    "- A product closer to a rounding tie than 256 bits can tell, and not on it, may round either\n"
    "  way, but the same way everywhere.\n"
    "- `logsumexp` is not correctly rounded, but keeps its bits from release to release. NaN "
    "beats\n"
    "  +inf, any +inf gives +inf, all -inf gives -inf, and one element gives itself.\n"
    "\n"
    "### Output types\n"
    "\n"
    "| ops | float input | integer or bool input |\n"
    "| --- | --- | --- |\n"
    "| extremes, elementwise | the same | the same |\n"
    "| indices, counts | int64 | int64 |\n"
    "| `any`, `all` | bool | bool |\n"
    "| sums, products | the same; float32 for float8 | int64 (uint64 if unsigned), modulo 2^64 |\n"
    "| means, variances, `norm`, `logsumexp` | the same; float32 for float8 | float64 |\n"
    "\n"
    "For the last two rows the caller may choose float16, bfloat16, float32 or float64 instead.\n"
    "A float result is still rounded once, and integers do not wrap on the way to it. Integer\n"
    "sums and products may also keep the input's type, and wrap, as in ONNX.\n"
    "\n",

    "### Axes and indices\n"
    "\n"
    "- `axis` is absent (all axes), one axis, or a list. A negative axis counts from the end,\n"
    "  and an empty list reduces nothing. A repeated or out-of-range axis is an error.\n"
    "- `keepdims` keeps each reduced axis, with length 1.\n"
    "- A slice is empty when a reduced axis has length 0. An output with no elements is no\n"
    "  error if the slices are not empty.\n"
    "- An index counts the slice's positions, masked ones too, in row-major order over the "
    "reduced\n"
    "  axes, taken in ascending order, whatever the strides.\n"
    "- **An index of -1 means that the slice has no number, or nothing left by `where`.** Test "
    "for\n"
    "  it: Python would take it as the last element.\n"
    "\n"
    "### Other arguments\n"
    "\n"
    "- `where` leaves its false elements out of the slice. `max`, `min`, `minmax` and their nan\n"
    "  forms then need `initial` or `accumulate`, either of which also allows an empty slice.\n"
    "- `initial` and `accumulate` each add one term to every slice, under the op's NaN rule: a "
    "NaN\n"
    "  already in the output of `max` stays. Each call rounds once.\n"
    "- `correction` is a finite number, 0 or more. The result is NaN if the count less\n"
    "  `correction` is not positive.\n"
    "\n"
    "### Plain numbers and folding\n"
    "\n"
    "- Elementwise operands share one element type, and are broadcast as in NumPy.\n"
    "- A plain number, or its text, is rounded once to the type that it meets. It is refused if "
    "an\n"
    "  integer type cannot hold it, or if it would become NaN: float8_e4m3fn has no infinity.\n"
    "- Folding an op on constants runs the op's own kernel, so the two cannot disagree.\n"
    "- An op's *laws* are what a simplifier may rely on for f(a, b): the elementwise op, or the\n"
    "  reduction of `[a, b]`. Two values count as equal if both are NaN, or the same number with\n"
    "  the same sign. `lowest` and `highest` are the type's ends: infinities where it has them.\n"
    "\n",

    "### Tensors\n"
    "\n"
    "Accepted without a copy: any strides (negative, zero, or null for compact), any\n"
    "`byte_offset`, rank 0 to 64, and up to 2^42 elements. Data may be at any address on the CPU,\n"
    "and at any multiple of the element size on a GPU.\n"
    "\n"
    "A refused call writes nothing, and its message names the op, the argument, what came and\n"
    "what was wanted. These are refused:\n"
    "\n"
    "- the wrong count or kind of arguments, or an unknown DLPack major version;\n"
    "- a negative extent, sizes or offsets that overflow 64 bits, or null data with elements;\n"
    "- an element type or device with no kernel, `lanes` other than 1, or tensors on different\n"
    "  devices;\n"
    "- an output of the wrong shape or type, flagged read-only, or overlapping itself or an\n"
    "  input. An elementwise op may run exactly in place.\n"};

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
        char label[ROW_TEXT_SIZE];
        (void)snprintf(label, sizeof label, "`%s`", row->options[i]->name);
        print_fact_row(label, row->options[i]->summary);
    }
}

void reference_print(void) {
    printf("%s", introduction);
    print_overview();
    printf("\n");
    for (size_t i = 0; i < sizeof shared_rules / sizeof *shared_rules; i++)
        printf("%s", shared_rules[i]);
    printf("\n## Ops\n");
    for (int32_t i = 0; samebits_op_at(i); i++)
        print_entry(samebits_op_at(i));
}
