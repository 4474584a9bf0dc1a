/* list, describe, table, devices, and the command line as a whole. */
#include "run_tool.h"

#include <samebits/samebits.h>
#include <stdio.h>

/* Python reads the command's output as JSON into `j`, and prints the expression. */
static ToolRun read_json(const char *arguments, const char *expression) {
    return run_tool("samebits %s --json | "
                    "python3 -c \"import json, sys; j = json.load(sys.stdin); print(%s)\"",
                    arguments, expression);
}

Test(tool_query, every_op_is_listed_tabled_and_described) {
    const ToolRun list = run_tool("samebits list");
    const ToolRun names = read_json("list", "j");
    const ToolRun rows =
        read_json("table", "[[r['name'], r['nan'], r['all_nan'], r['empty']] for r in j]");
    cr_assert_not_null(samebits_op_at(0));
    for (int32_t i = 0; samebits_op_at(i); i++) {
        const SamebitsRow *row = samebits_op_row(samebits_op_at(i));
        char want[256];
        expect_contains(list.out, row->summary);
        (void)snprintf(want, sizeof want, "'%s'", row->name);
        expect_contains(names.out, want);
        (void)snprintf(want, sizeof want, "['%s', '%s', '%s', '%s']", row->name, row->nan,
                       row->all_nan, row->empty);
        expect_contains(rows.out, want);
        expect_output(run_tool("samebits describe %s | awk 'END { print NR <= 24 }'", row->name),
                      "1\n");
    }
}

Test(tool_query, describe_states_each_rule) {
    const ToolRun run = run_tool("samebits describe max | tr -s ' '");
    const char *const facts[] = {
        "NaN propagates",
        "All NaN NaN",
        "Empty slice an error",
        "Signed zeros -0 is less than +0",
        "Ties cannot matter",
        "Accuracy exact",
        "Sibling nanmax, where NaN is skipped",
        "bfloat16",
        "Devices cpu",
        "\n NumPy ",
        "\n PyTorch ",
        "ReduceMax",
        "max (reduction)",
        "Float laws commutative, associative, idempotent, identity lowest, nan absorbs",
        "Integer laws commutative, associative, idempotent, identity lowest, highest absorbs",
        "[--axis AXES] [--keepdims] [--where MASK.npy] [--initial NUMBER]"};
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        expect_contains(run.out, facts[i]);
}

Test(tool_query, a_json_row_holds_types_devices_and_options) {
    expect_output(read_json("describe nanargmax",
                            "j['nan'], j['all_nan'], 'bfloat16' in j['dtypes'], j['devices'][0], "
                            "[o['kind'] for o in j['options'] if o['name'] in ('axis', 'last')]"),
                  "skip -1 True cpu ['axes', 'flag']\n");
}

Test(tool_query, a_json_row_holds_its_kind_and_laws) {
    expect_output(read_json("describe sum", "j['kind'], *j['float_laws'].values(), '/', "
                                            "*j['integer_laws'].values()"),
                  "reduction True False False  nan / True True False 0 \n");
}

Test(tool_query, a_json_row_holds_what_an_adapter_needs) {
    const char *const fields =
        "j['shape_rule'], j['cuts'], *['%(name)s:%(role)s:%(type_rule)s' % "
        "i for i in j['input_rules']], [o['default_value'] for o in j['options'][:2]]";
    expect_output(read_json("describe vecdot", fields),
                  "reduce states x1:data:own x2:data:own ['-1', '']\n");
    expect_output(
        read_json("describe clip", fields),
        "broadcast kept x:data:shared min:lower_bound:shared max:upper_bound:shared []\n");
}

Test(tool_query, describe_states_the_inputs_shape_rule_and_defaults) {
    const ToolRun run =
        run_tool("for op in vecdot clip; do samebits describe $op; done | tr -s ' '");
    expect_contains(run.out, "Operands x1, x2: each of any input type");
    expect_contains(run.out, "Shape rule reduce; may be cut along any axis, through states");
    expect_contains(run.out, "--axis=-1 ");
    expect_contains(run.out, "Bounds min is the lower, max is the upper");
    expect_contains(run.out, "Shape rule broadcast; may be cut along the output's axes");
}

Test(tool_query, the_list_and_the_table_fit_100_columns) {
    /* A build with CUDA adds to each row's devices. */
    expect_output(run_tool("{ samebits list; samebits table | sed 's/cpu$/cpu, cuda/'; } | "
                           "awk 'length > 100'"),
                  "");
}

Test(tool_query, the_table_shows_the_nan_rules) {
    const ToolRun run = run_tool("samebits table | tr -s ' '");
    expect_contains(run.out, "\nmax propagate nan error ordered");
    expect_contains(run.out, "\nnansum skip 0 0 positive even rounded total C--/CA- cpu");
    expect_contains(run.out, "\nelementwise NaN ");
    expect_contains(run.out, "\nreduction reduce states; kept for prod; kept for nanprod\n");
    expect_contains(run.out, "\nfunction broadcast kept\n");
}

Test(tool_query, the_op_reference_is_made_from_the_table) {
    expect_output(
        run_tool("samebits table --markdown | diff '%s/docs/ops.md' -", SAMEBITS_SOURCE_DIR), "");
}

Test(tool_query, devices_says_what_each_back_end_found) {
    const ToolRun run = run_tool("samebits devices");
    expect_contains(run.out, "\ncuda ");
    for (int32_t i = 0; samebits_backend_at(i); i++)
        expect_contains(run.out, samebits_backend_at(i)->detail);
    expect_output(run_tool("CUDA_VISIBLE_DEVICES= samebits devices | grep -c '^cuda.*unavailable'"),
                  "1\n");
    expect_output(read_json("devices", "[b['available'] for b in j if b['name'] == 'scalar']"),
                  "[True]\n");
}

Test(tool_query, version) {
    expect_contains(run_tool("samebits --version").out, "samebits " SAMEBITS_VERSION);
}

Test(tool_query, mistakes_are_named) {
    expect_refusal(run_tool("samebits describe nanmx"), 1, "nanmax");
    expect_refusal(run_tool("samebits describe"), 2, "needs an op");
    expect_refusal(run_tool("samebits describe max min"), 2, "did not expect 'min'");
    expect_refusal(run_tool("samebits list --markdown"), 2, "list has no flag --markdown");
    expect_refusal(run_tool("samebits list -x"), 2, "list has no flag -x");
    expect_refusal(run_tool("samebits table --json=1"), 2, "--json takes no value");
    expect_refusal(run_tool("samebits reduce"), 2, "no command is named 'reduce'");
    expect_refusal(run_tool("samebits max x.npy"), 2, "samebits run max");
    expect_refusal(run_tool("samebits"), 2, "Usage:");
}

Test(tool_query, a_failed_write_to_stdout_is_an_error) {
    expect_refusal(run_tool("samebits list >/dev/full"), 1, "No space left");
    expect_refusal(run_tool("samebits table --markdown >/dev/full"), 1, "standard output");
    expect_refusal(run_tool("samebits run max examples/nan_row.npy >&-"), 1, "standard output");
}
