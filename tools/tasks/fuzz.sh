# shellcheck shell=bash disable=SC2154
# Part of tools/dev: fuzz.

need_fuzz_tools() {
    need_system_packages 'command -v clang' clang 'command -v llvm-symbolizer' llvm \
        'clang -print-runtime-dir | xargs -I{} find {} -name "*fuzzer*" | grep .' libclang-rt-dev
}

# build_fuzzers FOLDER [CMAKE_OPTION...]
build_fuzzers() {
    local folder=$1
    shift
    need_fuzz_tools
    configure_with_tests "$root/build"
    make_targets "$root/build" samebits samebits_archive
    configure "$folder" -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Fuzz -DSAMEBITS_TESTS=ON \
        -DSAMEBITS_CUDA=OFF -DSAMEBITS_SANITIZE=address,undefined \
        -DSAMEBITS_FUZZ_BASE="$root/build" "$@"
    make_targets "$folder" fuzz_npy fuzz_state fuzz_packed
}

# run_fuzzer FOLDER NAME [LIBFUZZER_OPTION...]
run_fuzzer() {
    local program=$1/fuzz_$2 corpus=$1/corpus/$2 TIMEFORMAT='%U s of CPU, and %S s in the kernel'
    local -A longest=([npy]=2048 [state]=2048 [packed]=256)
    mkdir -p "$corpus"
    if ! { time SAMEBITS_FUZZ_SEEDS=$corpus SAMEBITS_THREADS=1 UBSAN_OPTIONS=print_stacktrace=1 \
        "$program" "$corpus" -artifact_prefix="$program-" -close_fd_mask=2 -entropic=0 \
        -max_len="${longest[$2]}" -len_control=0 -malloc_limit_mb=256 -timeout=300 "${@:3}"; } \
        >"$program.log" 2>&1; then
        tail -n 80 "$program.log"
        echo "fuzz $2: FAILED; to replay it, run $program on the file named above"
        return 1
    fi
    echo "fuzz $2: $(grep DONE "$program.log"); $(tail -n 1 "$program.log")"
    [[ $2 == packed ]] || return 0
    if ! grep '^accepted:' "$program.log" || grep -q '^accepted:.*=0' "$program.log"; then
        echo "fuzz $2: FAILED; wanted some accepted calls of each sort"
        return 1
    fi
}

# fuzz [SECONDS]. With SECONDS, all three run at once, and go on from the corpus of earlier runs.
# Without, each makes a fixed number of runs from a fixed seed, and the folds are not instrumented.
fuzz() {
    local folder=$root/build-fuzz name pid pids=() failed=0
    if (($# == 0)); then
        folder+=-short
        build_fuzzers "$folder" -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link
        rm -rf "$folder/corpus"
        run_fuzzer "$folder" npy -seed=1 -runs=50000 &&
            run_fuzzer "$folder" state -seed=1 -runs=10000 &&
            run_fuzzer "$folder" packed -seed=1 -runs=10000
        return
    fi
    if (($# > 1)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
        echo "tools/dev: fuzz got '$*'; wanted a whole number of seconds, or nothing" >&2
        return 2
    fi
    build_fuzzers "$folder" -DCMAKE_C_FLAGS='-O1 -fsanitize=fuzzer-no-link' -DSAMEBITS_FUZZ_FOLDS=ON
    for name in npy state packed; do
        run_fuzzer "$folder" "$name" -max_total_time="$1" &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do
        wait "$pid" || failed=1
    done
    return "$failed"
}
