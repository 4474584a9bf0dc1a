/* `samebits check` passes on the library, and fails once a kernel or a row is wrong. */
#include "run_tool.h"
#include "tests/mutants/mutant_run.h"
#include "tests/support/oracle_functions.h"

#include <stdio.h>
#include <string.h>

static void expect_pass(ToolRun run) {
    cr_expect_eq(run.status, 0, "%s%s", run.out, run.err);
    expect_contains(run.out, "\npassed: ");
}

static void expect_failure(ToolRun run, const char *fault, const char *evidence) {
    cr_expect_eq(run.status, 1, "with %s:\n%s%s", fault, run.out, run.err);
    expect_contains(run.out, "\nFAILED: ");
    expect_contains(run.out, evidence);
}

static ToolRun with_broken_kernel(const char *fault, const char *arguments) {
    return run_tool(WITH_MUTANT("broken_kernel") "MUTATION=%s samebits check %s --dtype float32 "
                                                 "--device cpu",
                    fault, arguments);
}

static ToolRun with_changed_row(const char *op, const char *change) {
    return run_tool(WITH_MUTANT("changed_row") "MUTATION='%s %s' samebits check %s --quick "
                                               "--dtype float32 --device cpu",
                    op, change, op);
}

static ToolRun with_fake_gpu(const char *fault) {
    return run_tool(WITH_MUTANT("fake_gpu") "MUTATION=%s samebits check "
                                            "max,argmin,mean,minmax,var,clip,exp,vecdot --quick "
                                            "--dtype float32,int8 --device cuda",
                    fault);
}

Test(check, passes_for_every_op_and_type) {
    const ToolRun run = run_tool("samebits check --quick --device cpu");
    expect_pass(run);
    expect_contains(run.out, "scalar");
    expect_contains(run.out, " fold\n");
    expect_contains(run.out, "\nnanargmin ");
    expect_contains(run.out, "\nclip ");
    expect_contains(run.out, "\nexp ");
    expect_contains(run.out, "\nvecdot ");
    expect_contains(run.out, "\nnancorrelation ");
    expect_contains(run.out, "\nmatmul ");
    expect_contains(run.out, "\nlayer_norm ");
}

Test(check, passes_under_mutants_that_change_nothing) {
    expect_pass(with_broken_kernel("none", "max exp vecdot --quick"));
    expect_pass(with_changed_row("max", "nan propagate"));
    expect_pass(with_fake_gpu("none"));
}

Test(check, fails_with_a_broken_kernel) {
    static const struct {
        const char *fault, *arguments, *evidence;
    } faults[] = {
        {"other_nan_rule", "max --quick", "wanted nan (0x7fc00000)"},
        {"overlook_lane_37", "max", "index 37 (one NaN)"},
        {"negative_nan", "min --quick", "(0xffc00000), wanted nan (0x7fc00000)"},
        {"positive_zero", "min --quick", "wanted -0.0 (0x80000000)"},
        {"flush_subnormals", "sum --quick", "got 0.0 (0x00000000)"},
        {"add_in_float64", "sum --quick", "FAIL sum float32 on scalar"},
        {"ignore_last", "argmax --quick", ", last\n"},
        {"ignore_where", "count_nonzero --quick", "\n  where: shape "},
        {"ignore_initial", "max --quick", ", initial="},
        {"ignore_accumulate", "minmax --quick", "\n  old value: "},
        {"other_nan_rule", "fmin --quick", "FAIL fmin float32 on scalar"},
        {"fold_by_comparing", "maximum --quick", "FAIL maximum float32 on fold"},
        {"write_nothing", "mean --quick", "(0xa5a5a5a5)"},
        {"overrun", "max --quick", "wrote outside the output"},
        {"overflow_early", "exp --quick", "from: 88.72283 (0x42b17217)"},
        {"underflow_early", "exp --quick", "wanted 1e-45 (0x00000001)"},
        {"wrong_tail", "exp --quick", "FAIL exp float32 on scalar"},
        {"one_wrong_16_bit_input", "exp --dtype float16", "(0x5a17)"},
        {"one_wrong_16_bit_input", "exp --dtype bfloat16", "(0x5a17)"},
        {"dot_in_float64", "vecdot --quick", "FAIL vecdot float32 on scalar"},
        {"zero_times_infinity_is_zero", "vecdot --quick", "got 0.0 (0x00000000), wanted nan"},
        {"products_overflow", "vecdot", "got nan"},
        {"vector_stands_still", "vecdot", "FAIL vecdot float32 on scalar"},
        {"unsigned_second", "vecdot", "\n  types: float32 and int"},
        {"ignore_bias", "matmul --quick", " bias of extents "},
        {"ignore_where", "vecdot --quick", "\n  where: shape "},
        {"ignore_initial", "vecdot --quick", ", initial="},
        {"ignore_accumulate", "vecdot --quick", "\n  old value: "},
        {"inputs_swapped", "average --quick", "FAIL average float32 on scalar"},
        {"ignore_correction", "covariance --quick", ", correction="},
        {"other_nan_rule", "nancorrelation --quick", "got nan"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        const ToolRun run = with_broken_kernel(faults[i].fault, faults[i].arguments);
        expect_failure(run, faults[i].fault, faults[i].evidence);
        cr_expect_null(strstr(run.out, "on avx"), "only scalar is broken:\n%s", run.out);
    }
}

/* The variance of most data is not worked out, so the GPU is held to the scalar back end's. */
Test(check, compares_other_results_with_the_scalar_back_end) {
    const ToolRun run =
        run_tool(WITH_MUTANT("fake_gpu") "MUTATION=other_last_bit samebits check var --dtype "
                                         "float64 --device cuda --case 18");
    expect_failure(run, "other_last_bit", " as scalar gave on one thread");
    expect_failure(with_broken_kernel("ignore_correction", "std --quick"), "ignore_correction",
                   ", correction=");
}

Test(check, fails_with_a_changed_row) {
    static const struct {
        const char *op, *change, *evidence;
    } changes[] = {
        {"max", "nan skip", "got nan"},
        {"nanmax", "nan propagate", "wanted nan"},
        {"nanargmax", "nan first", "results differ"},
        {"max", "computes min", "results differ"},
        {"mean", "computes sum", "results differ"},
        {"nansum", "all_nan nan", "wanted nan"},
        {"nanargmin", "all_nan first", "got -1"},
        {"sum", "empty error", "the call succeeded"},
        {"sum", "empty 1", "wanted 1.0"},
        {"min", "empty 0", "the call failed"},
        {"argmax", "signed_zeros ordered", "results differ"},
        {"max", "signed_zeros equal", "the row's `signed_zeros`"},
        {"argmin", "ties identical", "the row's `ties`"},
        {"sum", "accuracy exact", "the row's `accuracy`"},
        {"argmax", "output_type input", "output type int64, wanted float32"},
        {"max", "nan sometimes", "the row's `nan`"},
        {"sum", "computes summ", "the row's `computes`"},
        {"sum", "kind elementwise", "the row's `kind`"},
        {"minmax", "nan skip", "got nan"},
        {"absmax", "computes max", "the row's `signed_zeros`"},
        {"absmax", "empty error", "the call succeeded"},
        {"any", "computes all", "results differ"},
        {"all", "empty 0", "got true"},
        {"all", "nan skip", "the row's `nan`"},
        {"any", "output_type int64", "output type bool, wanted int64"},
        {"count_nan", "all_nan 0", "results differ"},
        {"count_nan", "computes count_nonfinite", "results differ"},
        {"sum_abs", "computes sum_squares", "results differ"},
        {"norm", "empty nan", "wanted nan"},
        {"var", "computes std", "results differ"},
        {"var", "nan skip", "got nan"},
        {"nanstd", "all_nan 0", "got nan"},
        {"prod", "empty 0", "got 1.0"},
        {"prod", "signed_zeros positive", "the row's `signed_zeros`"},
        {"nanprod", "nan propagate", "wanted nan"},
        {"logsumexp", "empty 0", "got -inf"},
        {"logsumexp", "nan skip", "got nan"},
        {"fmax", "nan propagate", "wanted nan"},
        {"fmin", "all_nan 0", "got nan"},
        {"maximum", "computes minimum", "results differ"},
        {"clip", "nan skip", "got nan"},
        {"exp", "all_nan 0", "got nan"},
        {"exp", "nan skip", "the row's `nan`"},
        {"exp", "signed_zeros kept", "the row's `signed_zeros`"},
        {"exp", "accuracy 2ulp", "the row's `accuracy`"},
        {"exp", "computes maximum", "the row's `computes`"},
        {"exp", "output_type int64", "the row's `all_nan`"},
        {"exp", "shape_rule reduce", "the row's `kind`"},
        {"vecdot", "nan skip", "got nan"},
        {"vecdot", "all_nan 0", "got nan"},
        {"vecdot", "empty 1", "wanted 1.0"},
        {"vecdot", "computes sum", "the row's `computes`"},
        {"vecdot", "kind reduction", "the row's `input_count`"},
        {"vecdot", "cuts kept", "the row's `cuts`"},
        {"nanaverage", "nan propagate", "wanted nan"},
        {"covariance", "computes correlation", "FAIL covariance"},
        {"matmul", "nan skip", "the row's `nan`"},
        {"matmul", "all_nan 0", "got nan"},
        {"matmul", "empty 1", "wanted 1.0"},
        {"matmul", "computes vecdot", "the row's `kind`"},
        {"softmax", "computes log_softmax", "results differ"},
        {"layer_norm", "computes rms_norm", "results differ"},
        {"softmax", "all_nan 0", "got nan"},
        {"softmax", "nan skip", "the row's `nan`"},
        {"softmax", "empty 0", "the row's `empty`"},
        {"softmax", "signed_zeros ieee", "the row's `signed_zeros`"},
        {"softmax", "ties first", "the row's `ties`"},
        {"rms_norm", "accuracy rounded", "the row's `accuracy`"},
        {"rms_norm", "output_type input", "the row's `output_type`"},
        {"rms_norm", "shape_rule reduce", "the row's `kind`"},
        {"rms_norm", "cuts states", "the row's `cuts`"},
    };
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++)
        expect_failure(with_changed_row(changes[i].op, changes[i].change), changes[i].change,
                       changes[i].evidence);
}

Test(check, skips_an_op_whose_kind_it_does_not_know) {
    const ToolRun run =
        run_tool(WITH_MUTANT("changed_row") "MUTATION='exp kind window' samebits check exp max "
                                            "--quick --dtype float32 --device cpu");
    expect_pass(run);
    expect_contains(
        run.out,
        "\nexp skipped: check does not know its kind 'window', its shape rule or an input rule\n");
    const ToolRun other =
        run_tool(WITH_MUTANT("changed_row") "MUTATION='exp shape_rule scan' samebits check exp max "
                                            "--quick --dtype float32 --device cpu");
    expect_pass(other);
    expect_contains(other.out, "\nexp skipped: ");
}

Test(check, fails_with_a_false_law) {
    static const struct {
        const char *op, *change, *evidence;
    } claims[] = {
        {"argmax", "commutative 1", "claims commutative"},
        {"sum", "associative 1", "claims associative"},
        {"prod", "associative 1", "claims associative"},
        {"mean", "associative 1", "claims associative"},
        {"sum", "idempotent 1", "claims idempotent"},
        {"absmax", "idempotent 1", "claims idempotent"},
        {"sum", "identity 0", "for a = -0.0 (0x80000000)"},
        {"fmax", "identity lowest", "for a = nan"},
        {"maximum", "absorbing highest", "is absorbing"},
        {"prod", "absorbing 0", "is absorbing"},
        {"max", "identity least", "no value of this type"},
        {"clip", "commutative 1", "a fold for the row's laws failed"},
        {"softmax", "commutative 1", "a fold for the row's laws failed"},
    };
    for (size_t i = 0; i < sizeof claims / sizeof *claims; i++) {
        const ToolRun run = with_changed_row(claims[i].op, claims[i].change);
        expect_failure(run, claims[i].change, claims[i].evidence);
        cr_expect_null(strstr(run.out, "on scalar"), "only a law is wrong:\n%s", run.out);
    }
}

/* Integers have their own laws, and float8 its own output type. */
Test(check, holds_each_type_to_its_own_words) {
    expect_failure(run_tool(WITH_MUTANT("changed_row") "MUTATION='sum absorbing 0' samebits check "
                                                       "sum --quick --dtype uint64 --device cpu"),
                   "absorbing 0", "is absorbing");
    expect_failure(
        run_tool(WITH_MUTANT("changed_row") "MUTATION='sum output_type input' samebits check sum "
                                            "--quick --dtype float8_e5m2 --device cpu"),
        "output_type input", "output type float32, wanted float8_e5m2");
}

Test(check, folds_every_pair_of_float8_values) {
    const ToolRun run =
        run_tool("samebits check fmax --dtype float8_e4m3fn --case 2 --device cpu --json");
    cr_expect_eq(run.status, 0, "%s", run.out);
    expect_contains(run.out, "\"samebits_fold\", \"ops\": [\n      {\"name\": \"fmax\", "
                             "\"status\": \"passed\", \"calls\": 1, \"slices\": 65536,");
}

Test(check, sees_past_2_to_the_32_elements) {
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("4 GiB take minutes under a sanitizer");
#endif
    const ToolRun run = with_broken_kernel("wrap_at_32_bits", "count_nonzero --large --dtype int8");
    expect_failure(run, "wrap_at_32_bits", "got 69001 (0x0000000000010d89), wanted 4295036297");
    expect_contains(run.out, "\nFAILED: 1 of ");
}

Test(check, fails_with_a_gpu_back_end_that_misbehaves) {
    expect_failure(with_fake_gpu("ignore_stream"), "ignore_stream", "captured graph");
    expect_failure(with_fake_gpu("workspace_overrun"), "workspace_overrun",
                   "past the end of the workspace");

    const ToolRun run = with_fake_gpu("fault");
    expect_failure(run, "fault", "an illegal memory access");
    expect_contains(run.err, "its remaining cases did not run");
}

Test(check, holds_the_states_of_every_reduction_but_products_to_the_single_call) {
    expect_pass(run_tool("samebits check --states --quick --dtype float32,int8 --device cpu >out; "
                         "status=$?; cat out; exit $status"));
    char stateless[1024] = "prod\nnanprod\nmaximum\nminimum\nfmax\nfmin\nclip\n";
    for (int i = 0; i < oracle_function_count(); i++) {
        const size_t used = strlen(stateless);
        snprintf(stateless + used, sizeof stateless - used, "%s\n", oracle_function_name(i));
    }
    (void)snprintf(stateless + strlen(stateless), sizeof stateless - strlen(stateless),
                   "matmul\nsoftmax\nlog_softmax\nlayer_norm\nrms_norm\n");
    expect_output(run_tool("grep -v ' ok ' out | awk '$2 == \"skipped\" && !/:/ {print $1}'"),
                  stateless);
}

static ToolRun with_fake_gpu_states(const char *fault, const char *arguments) {
    return run_tool(WITH_MUTANT("fake_gpu") "MUTATION=%s samebits check %s --device cuda", fault,
                    arguments);
}

Test(check, names_the_stage_of_states_that_fails_on_a_gpu) {
    static const char *const faults[][2] = {
        {"wrong_partial", "nothing passes, partial FAILS, merge passes, finish passes"},
        {"wrong_merge", "nothing passes, partial passes, merge FAILS, finish passes"},
        {"wrong_finish", "nothing passes, partial passes, merge passes, finish FAILS"},
        {"workspace_overrun", "past the end of the workspace\n  stage: partial of s"}};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        const ToolRun run =
            with_fake_gpu_states(faults[i][0], "count_nonzero,sum --states --quick --dtype int32");
        expect_failure(run, faults[i][0], faults[i][1]);
        expect_contains(run.out, " --quick --states\n");
    }
    expect_failure(with_fake_gpu_states("wrong_partial", "mean --states --quick --dtype float32"),
                   "wrong_partial", " as the CPU gave");
    expect_failure(with_fake_gpu_states("wrong_merge", "vecdot --states --quick --dtype int32"),
                   "wrong_merge", "partial passes, merge FAILS");
    expect_failure(with_fake_gpu_states("wrong_partial", "vecdot --states --quick --dtype float32"),
                   "wrong_partial", " as the CPU gave");
    expect_failure(with_fake_gpu_states("wrong_finish", "sum,max,var --quick --dtype int8,float16"),
                   "wrong_finish", "in chunks, ");
}

Test(check, prints_a_command_that_repeats_the_failure) {
    const ToolRun first = with_broken_kernel("add_in_float64", "max sum --quick --seed 5");
    const char *command = strstr(first.out, "repeat: ");
    cr_assert_not_null(command, "%s", first.out);
    command += strlen("repeat: ");

    const ToolRun again = run_tool(WITH_MUTANT("broken_kernel") "MUTATION=add_in_float64 %.*s",
                                   (int)strcspn(command, "\n"), command);
    cr_expect_eq(again.status, 1);
    cr_expect_eq(strncmp(again.out, first.out, (size_t)(command - first.out)), 0, "%s\n%s",
                 first.out, again.out);
}

Test(check, skips_an_absent_gpu_unless_it_was_asked_for) {
    const ToolRun run = run_tool("CUDA_VISIBLE_DEVICES= samebits check max --quick --dtype int8");
    expect_pass(run);
    expect_contains(run.out, "\ncuda skipped: ");
    expect_refusal(run_tool("CUDA_VISIBLE_DEVICES= samebits check --device cuda"), 1,
                   "cannot check cuda");
}

Test(check, prints_json) {
    const ToolRun run = with_broken_kernel("overrun", "max --quick --json >out.json --seed 3");
    cr_expect_eq(run.status, 1);
    expect_output(run_tool("python3 -c \"import json; r = json.load(open('out.json')); "
                           "b = r['backends'][0]; print(r['status'], r['seed'], b['name'], "
                           "b['ops'][0]['status'], len(r['failures']))\""),
                  "failed 3 scalar failed 1\n");
}

Test(check, refuses_a_wrong_command_line) {
    expect_refusal(run_tool("samebits check maxx"), 2, "no op is named 'maxx'");
    expect_refusal(run_tool("samebits check --dtype float32,f64"), 2, "no type is named 'f64'");
    expect_refusal(run_tool("samebits check --device gpu"), 2, "cpu or cuda");
    expect_refusal(run_tool("samebits check --seed 1x"), 2, "--seed wants a whole number");
    expect_refusal(run_tool("samebits check --fast"), 2, "--fast");
    expect_refusal(run_tool("samebits check --case 99999"), 1, "nothing was checked");
}

Test(check, has_help_with_examples) {
    const ToolRun run = run_tool("samebits check --help");
    cr_expect_eq(run.status, 0);
    expect_contains(run.out, "samebits check --device cuda --quick");
}
