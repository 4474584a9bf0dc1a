/* The commands other than `check`, on matmul. run_blocks_test.c has the cutting of its files. */
#include "npy_sample.h"
#include "run_tool.h"
#include "tests/mutants/mutant_run.h"

#include <stdint.h>

static void write_factors(void) {
    write_npy("a.npy", "<f4", "(2, 3)", (float[]){1, 2, 3, 4, 5, 6}, 24);
    write_npy("b.npy", "<f4", "(3, 2)", (float[]){1, 0, 0, 1, 1, 1}, 24);
    write_npy("three.npy", "<f8", "(3,)", (double[]){1, 10, 100}, 24);
    write_npy("two.npy", "<f4", "(2,)", (float[]){0.5F, -1}, 8);
    write_npy("bf16.npy", "<V2", "(2,)", (uint16_t[]){0x3f80, 0x4000}, 4);
    write_npy("e4m3.npy", "<V1", "(2,)", (uint8_t[]){0x40, 0x44}, 2);
    write_npy("one.npy", "<V2", "()", (uint16_t[]){0x3f80}, 2);
}

Test(tool_product, matrices_vectors_and_a_bias) {
    write_factors();
    static const char *const cases[][2] = {
        {"a.npy b.npy", "[[4.0, 5.0],\n [10.0, 11.0]]\n"},
        {"a.npy b.npy --bias two.npy", "[[4.5, 4.0],\n [10.5, 10.0]]\n"},
        {"a.npy three.npy --bias two.npy", "[321.5, 653.0]\n"},
        {"three.npy b.npy", "[101.0, 110.0]\n"},
        {"three.npy three.npy", "10101.0\n"},
        {"a.npy three.npy --bias bf16.npy --dtype bf16", "[322.0, 656.0]\n"},
        {"e4m3.npy bf16.npy --bias one.npy --dtype e4m3fn,bf16,bf16", "9.0\n"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        expect_output(run_tool("samebits run matmul %s", cases[i][0]), cases[i][1]);
        expect_output(run_tool("samebits run matmul %s --memory 1", cases[i][0]), cases[i][1]);
        expect_output(
            run_tool(WITH_MUTANT("fake_gpu") "samebits run matmul %s --device cuda --memory 40",
                     cases[i][0]),
            cases[i][1]);
    }
}

/* 2^24 + 1 is a tie, which the bias breaks only if it comes before the rounding. */
Test(tool_product, fold_takes_a_row_a_column_and_a_bias) {
    write_npy("bias.npy", "<f4", "()", (float[]){0x1p-20F}, 4);
    expect_output(run_tool("samebits fold matmul 4096 1  4096 1 --dtype float32"), "16777216.0\n");
    expect_output(run_tool("samebits fold matmul 4096 1  4096 1 --dtype float32 --bias bias.npy"),
                  "16777218.0\n");
}

Test(tool_product, a_refusal_names_the_cause_and_keeps_the_output) {
    write_factors();
    write_npy("whole.npy", "<i4", "(2,)", (int32_t[]){1, 2}, 8);
    write_sample("out.npy", "old", 3);
    static const char *const cases[][2] = {
        {"a.npy a.npy", "x1 of shape [2, 3], x2 of shape [2, 3]"},
        {"a.npy b.npy --bias three.npy", "bias has shape [3]"},
        {"a.npy b.npy --bias whole.npy", "bias has type int32"},
        {"whole.npy a.npy", "x1 has type int32"},
        {"a.npy b.npy --bias absent.npy", "absent.npy: No such file"},
        {"a.npy b.npy --bias bf16.npy", "--dtype"},
        {"a.npy b.npy --bias two.npy --dtype fp32,fp32,bf16", "two.npy: holds float32"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_refusal(run_tool("samebits run matmul %s -o out.npy", cases[i][0]), 1, cases[i][1]);
    expect_output(run_tool("cat out.npy"), "old");
    expect_refusal(run_tool("samebits run matmul a.npy b.npy --axis 0"), 2, "no option --axis");
    expect_refusal(run_tool("samebits run sum a.npy --bias two.npy"), 2, "no option --bias");
    expect_refusal(run_tool("samebits run matmul a.npy b.npy --dtype fp32,fp32,fp32"), 2,
                   "--dtype has 3 types");
    expect_refusal(run_tool("samebits emit matmul --lang c"), 1, "no code for matmul");
    expect_refusal(run_tool("samebits bench matmul"), 2, "--part products");
}

Test(tool_product, describe_states_the_shape_rule_and_the_bias) {
    const ToolRun run = run_tool("samebits describe matmul | tr -s ' '");
    expect_contains(run.out, "samebits run matmul X1.npy X2.npy [--bias FILE.npy]\n");
    expect_contains(run.out, "the last two axes multiply");
    expect_contains(run_tool("samebits describe matmul --json").out,
                    "{\"name\": \"bias\", \"kind\": \"tensor\"");
}
