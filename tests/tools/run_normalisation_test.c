/* The commands other than `check`, on the normalisations. */
#include "npy_sample.h"
#include "run_tool.h"
#include "tests/mutants/mutant_run.h"

#include <math.h>
#include <stdint.h>

static void write_inputs(void) {
    write_npy("x.npy", "<f4", "(2, 2)", (float[]){1, 5, 1, -INFINITY}, 16);
    write_npy("pairs.npy", "<f4", "(2, 2)", (float[]){1, 5, 9, 1}, 16);
    write_npy("same.npy", "<f2", "(2, 2)", (uint16_t[]){0x4000, 0x4000, 0x4000, 0x4000}, 8);
    write_npy("two.npy", "<f4", "(2,)", (float[]){3, 4}, 8);
    write_npy("column.npy", "<f2", "(2, 1)", (uint16_t[]){0x4000, 0x4400}, 4);
    write_npy("bf16.npy", "<V2", "(2,)", (uint16_t[]){0x3f80, 0x4040}, 4);
    write_npy("none.npy", "<f4", "(2, 0)", "", 0);
}

Test(tool_normalisation, run_takes_axes_a_weight_a_bias_and_eps) {
    write_inputs();
    static const char *const cases[][2] = {
        {"softmax same.npy", "[[0.5, 0.5],\n [0.5, 0.5]]\n"},
        {"softmax same.npy --axis None", "[[0.25, 0.25],\n [0.25, 0.25]]\n"},
        {"softmax same.npy --axis 0,1", "[[0.25, 0.25],\n [0.25, 0.25]]\n"},
        {"softmax x.npy --axis 0", "[[0.5, 1.0],\n [0.5, 0.0]]\n"},
        {"log_softmax same.npy", "[[-0.6934, -0.6934],\n [-0.6934, -0.6934]]\n"},
        {"log_softmax same.npy --output-type fp32",
         "[[-0.6931472, -0.6931472],\n [-0.6931472, -0.6931472]]\n"},
        {"layer_norm pairs.npy --eps 0", "[[-1.0, 1.0],\n [1.0, -1.0]]\n"},
        {"layer_norm pairs.npy --eps 0 --axis 0 --weight two.npy",
         "[[-3.0, 4.0],\n [3.0, -4.0]]\n"},
        {"layer_norm pairs.npy --eps 0 --weight column.npy --bias bf16.npy --dtype bf16",
         "[[-1.0, 5.0],\n [5.0, -1.0]]\n"},
        {"layer_norm bf16.npy --eps 3 --weight two.npy --bias bf16.npy --dtype bf16,fp32,bf16",
         "[-0.5, 5.0]\n"},
        {"rms_norm same.npy --eps 12 --weight two.npy", "[[1.5, 2.0],\n [1.5, 2.0]]\n"},
        {"rms_norm same.npy --eps None --output-type fp32",
         "[[0.99999875, 0.99999875],\n [0.99999875, 0.99999875]]\n"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_output(run_tool("samebits run %s", cases[i][0]), cases[i][1]);
        expect_output(run_tool("samebits run %s --memory 1", cases[i][0]), cases[i][1]);
        expect_output(run_tool(WITH_MUTANT("fake_gpu") "samebits run %s --device cuda --memory 20",
                               cases[i][0]),
                      cases[i][1]);
    }
    expect_output(run_tool("samebits run softmax none.npy -o out.npy && grep -ac '(2, 0)' out.npy"),
                  "1\n");
}

Test(tool_normalisation, blocks_of_any_size_give_the_same_file) {
    enum { COUNT = 7 * 30 * 11 };
    float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = sinf((float)(i * i));
    write_npy("c.npy", "<f4", "(7, 30, 11)", values, sizeof values);
    write_npy_with_header("f.npy", "{'descr': '<f4', 'fortran_order': True, 'shape': (7, 30, 11)}",
                          values, sizeof values);
    write_npy("last.npy", "<f4", "(11,)", values + 1, 11 * sizeof *values);
    write_npy("first.npy", "<f4", "(7, 1, 1)", values + 20, 7 * sizeof *values);
    static const char *const axes[] = {"0", "1", "-1", "0,2", "None"};
    for (size_t i = 0; i < sizeof axes / sizeof *axes; i++)
        expect_output(
            run_tool("for x in c.npy f.npy; do for op in softmax 'layer_norm --weight last.npy "
                     "--bias first.npy' 'rms_norm --weight f.npy'; do "
                     "samebits run $op $x --axis %s -o whole.npy; for bytes in 1 3000; do "
                     "samebits run $op $x --axis %s --memory $bytes -o cut.npy; "
                     "cmp whole.npy cut.npy; done; done; done",
                     axes[i], axes[i]),
            "");
}

Test(tool_normalisation, a_refusal_names_the_cause_and_keeps_the_output) {
    write_inputs();
    write_npy("wide.npy", "<f8", "(2,)", (double[]){1, 2}, 16);
    write_npy("three.npy", "<f4", "(3,)", (float[]){1, 2, 3}, 12);
    write_sample("out.npy", "old", 3);
    static const char *const cases[][2] = {
        {"softmax wide.npy", "x of type float64"},
        {"softmax x.npy --output-type float64", "--output-type is float64"},
        {"softmax x.npy --axis 2", "axis 2 is out of range"},
        {"rms_norm x.npy --weight wide.npy", "weight has type float64"},
        {"rms_norm x.npy --weight three.npy", "weight has shape [3]"},
        {"rms_norm x.npy --weight absent.npy", "absent.npy: No such file"},
        {"layer_norm x.npy --bias bf16.npy", "--dtype"},
        {"layer_norm x.npy --eps -1", "eps is -1; wanted a finite number, 0 or more"},
        {"layer_norm x.npy --eps small", "eps is 'small'"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_refusal(run_tool("samebits run %s -o out.npy", cases[i][0]), 1, cases[i][1]);
    expect_output(run_tool("cat out.npy"), "old");
    expect_refusal(run_tool("samebits run softmax x.npy --eps 1"), 2, "no option --eps");
    expect_refusal(run_tool("samebits run rms_norm x.npy --bias two.npy"), 2, "no option --bias");
    expect_refusal(run_tool("samebits fold softmax 1 2 --dtype float32"), 2,
                   "samebits run softmax X.npy");
    expect_refusal(run_tool("samebits emit softmax --lang c"), 1, "no code for softmax");
}

Test(tool_normalisation, the_prefix_w_still_means_where) {
    write_inputs();
    write_npy("mask.npy", "|b1", "(2,)", (uint8_t[]){0, 1}, 2);
    expect_output(run_tool("samebits run sum two.npy --w mask.npy"), "4.0\n");
}

Test(tool_normalisation, describe_and_list_put_the_words_into_sentences) {
    const ToolRun run = run_tool("samebits describe layer_norm | tr -s ' '");
    expect_contains(run.out, "samebits run layer_norm X.npy [--axis AXES] [--weight FILE.npy] "
                             "[--bias FILE.npy] [--eps NUMBER]\n");
    expect_contains(run.out, "slices; the output has the input's shape");
    expect_contains(run.out, "each step is rounded to float32");
    expect_contains(run.out, "as IEEE 754 has it");
    expect_contains(run.out, "by choice float16, bfloat16 or float32");
    expect_contains(run.out, "--eps=1e-5");
    expect_output(run_tool("samebits list | grep -c '^softmax  *t / sum'"), "1\n");
    expect_contains(run_tool("samebits run --help").out, "For layer_norm: A tensor of float16");
}

Test(tool_normalisation, bench_times_them) {
    const ToolRun run = run_tool("samebits bench softmax layer_norm --shape tiny --threads 1");
    cr_expect_eq(run.status, 0, "%s", run.err);
    expect_contains(run.out, "\nlayer_norm ");
    expect_refusal(run_tool("samebits bench softmax --dtype float64"), 2, "does not take float64");
}
