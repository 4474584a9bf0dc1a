# shellcheck shell=bash disable=SC2154
# Part of tools/dev: test-functions.

# The arguments go to tests/functions/programs/every_input.c.
test_functions() {
    configure_with_tests "$root/build" >&2
    make_targets "$root/build" every_input >&2
    "$root/build/tests/every_input" "$@"
}
