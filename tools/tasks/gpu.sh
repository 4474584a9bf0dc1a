# shellcheck shell=bash disable=SC2154
# Part of tools/dev: test-gpu.
#
# It tests a wheel, with the machine's own Python and frameworks, so it needs no build or network.

gpu_opinfo_shards=12

# The main job may load nothing of NVIDIA's but the driver.
expect_only_the_driver() {
    expect_output "$main_job_result" env LD_DEBUG=files LD_DEBUG_OUTPUT=loaded \
        samebits run max "$root/examples/nan_row.npy" --axis 1 --device cuda
    sed -nE 's,.*calling init: .*/(lib(cu|nv)[^./]*)[^/]*$,\1,p' loaded.* |
        grep -v libnvidia- >libraries
    expect_output libcuda cat libraries
}

# Prints one command a line, the longest first.
list_gpu_jobs() {
    local path shard type types pytest='python3 -m pytest -q -p no:cacheprovider'
    local strict=tests/bindings/torch/strict
    for ((shard = 0; shard < gpu_opinfo_shards; shard++)); do
        echo "SAMEBITS_TEST_SAMPLES=all SAMEBITS_TEST_SHARD=$shard/$gpu_opinfo_shards" \
            "$pytest $strict/opinfo_test.py"
    done
    echo 'samebits check --device cuda --large'
    for path in "$strict"/*_test.py; do
        [[ $path == */@(opinfo|real_models)_test.py ]] ||
            echo "SAMEBITS_TEST_SAMPLES=all $pytest $path"
    done
    for path in tests/bindings/{torch/,jax/,distributed/*_gpu,statistics_gradients}*_test.py; do
        [[ $path == */torch_cache_test.py ]] || echo "$pytest $path"
    done
    types=$(python3 -c 'import samebits; print(*samebits.describe("max")["dtypes"])')
    for type in $types; do
        echo "samebits check --device cuda --dtype $type"
    done
    for path in tests/bindings/{python/gpu*,emit/emit_cuda}_test.py; do
        [[ $path == */gpu_@(guest|faults)_test.py ]] || echo "$pytest $path"
    done
    [[ -z ${SAMEBITS_TEST_DATA:-} ]] || echo "$pytest tests/suites/suites_test.py -k cuda"
    [[ -z ${SAMEBITS_TEST_LAYERS:-} ]] || echo "$pytest tests/real_data/linear_layers_test.py -k a_gpu"
    echo "$pytest tests/bindings/graphs -k pytorch"
    echo "$pytest tests/bindings/audit/audit_runtimes_test.py -k on_a_gpu"
    for type in $types; do
        echo "samebits check --device cuda --dtype $type --states"
    done
}

# Runs a command line, and prints all that it said if it fails.
run_gpu_job() {
    local said start=$SECONDS
    if said=$(bash -c "$1" 2>&1); then
        printf 'passed in %d s: %s\n%s\n' $((SECONDS - start)) "$1" \
            "$(grep -E '^SKIPPED|passed' <<<"$said")"
    else
        printf 'FAILED: %s\n%s\n' "$1" "$said"
        return 1
    fi
}

# test_gpu [WHEEL]
test_gpu() (
    (($#)) || set -- "$root"/dist/*.whl
    if (($# != 1)) || [[ ! -f $1 ]]; then
        echo "tools/dev: test-gpu wants one wheel; 'tools/dev test-packages wheel' makes it" >&2
        exit 2
    fi
    export XLA_PYTHON_CLIENT_PREALLOCATE=false
    # Without these, tests would be skipped.
    python3 -c 'import cupy, jax, torch; cupy.zeros(1), jax.devices("cuda"), torch.zeros(1).cuda()'
    python3 -c 'import expecttest, transformers'
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    python3 -m pip install --quiet --disable-pip-version-check --no-index --target "$scratch" "$1"
    export PATH=$scratch/samebits/bin:$PATH PYTHONPATH=$scratch${PYTHONPATH:+:$PYTHONPATH}
    export SAMEBITS_LIBRARY=$scratch/samebits/libsamebits.so
    cd "$scratch" || exit
    expect_only_the_driver
    cd "$root" || exit
    # One of these fills the GPU, and others watch what is still running, so they run alone.
    run_gpu_job 'python3 -m pytest -q -p no:cacheprovider tests/bindings/python/gpu_guest_test.py'
    run_gpu_job 'python3 -m pytest -q -p no:cacheprovider tests/bindings/python/gpu_faults_test.py'
    list_gpu_jobs >"$scratch/jobs"
    export -f run_gpu_job
    # There is a job for each core, so none may start a thread for each. Ours get two, so that
    # their results on the CPU still come from split work.
    # shellcheck disable=SC2016
    OMP_NUM_THREADS=1 TORCHINDUCTOR_COMPILE_THREADS=1 SAMEBITS_THREADS=2 \
        xargs -a "$scratch/jobs" -d '\n' -n 1 -P "$(nproc)" bash -c 'run_gpu_job "$0"'
    echo "test-gpu: all passed in $SECONDS s"
)

# The code of the oldest GPU that we serve, compiled by this machine's driver for whichever it has.
test_oldest_gpu() {
    local folder=$root/build-oldest-gpu
    need_build_tools
    configure "$folder" -DSAMEBITS_CUDA_ARCHITECTURES=75-virtual
    make_targets "$folder" samebits_tool
    check_each_op_on_gpu "$folder/samebits"
}

# check_each_op_on_gpu TOOL. A process for each, so that the driver compiles on every core.
check_each_op_on_gpu() {
    "$1" table --json | python3 -c 'import json, sys; print(*(row["name"] for row in json.load(sys.stdin)))' |
        xargs -n 1 -P "$(nproc)" "$1" check --device cuda --quick
}
