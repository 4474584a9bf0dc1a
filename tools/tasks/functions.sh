# shellcheck shell=bash disable=SC2154
# Part of tools/dev: test-functions.

# test_functions [NAME...], by default all. Each takes about five minutes of one core.
test_functions() {
    local name cores
    cores=$(nproc)
    configure_with_tests "$root/build"
    make_targets "$root/build" every_input
    (($#)) || set -- "$root"/ops/function/bodies/*.h
    for name in "$@"; do
        name=$(basename "$name" .h)
        "$root/build/tests/every_input" "$name" float16
        "$root/build/tests/every_input" "$name" bfloat16
        seq 0 $((cores - 1)) |
            xargs -P "$cores" -I PART "$root/build/tests/every_input" "$name" float32 PART "$cores"
    done
}
