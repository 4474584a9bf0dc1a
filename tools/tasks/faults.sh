# shellcheck shell=bash disable=SC2154
# Part of tools/dev: test-threads and coverage. tests/instrumented.cmake has their programs.

# build_instrumented SUFFIX
build_instrumented() {
    configure_with_tests "$root/build"
    make_targets "$root/build" "samebits_tests_$1"
}

test_threads() {
    build_instrumented tsan
    TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0 "$root/build/tests/samebits_tests_tsan" "$@"
}

# Reads gcov's listings. A line counts once, and is covered if any build of its file ran it.
report_coverage() {
    awk -F: -v root="$root/" -v least=95 '
        $3 == "Source" && $2 == 0 { sub(/^\.\.\//, root, $4) } # ccache may make paths relative
        $3 == "Source" && $2 == 0 { file = index($4, root) == 1 ? substr($4, length(root) + 1) : "" }
        file ~ /^(runtime|ops)\// && $1 ~ /^ *([0-9]+\*?|#####)$/ { ran[file ":" $2 + 0] += $1 !~ /#/ }
        END {
            for (line in ran) {
                folder = substr(line, 1, index(line, "/"))
                total[folder]++
                if (ran[line]) covered[folder]++
                else print "not run: " line | "sort -V"
            }
            close("sort -V")
            split("runtime/ ops/", folders, " ")
            for (i = 1; i <= 2; i++) {
                folder = folders[i]
                percent = total[folder] ? 100 * covered[folder] / total[folder] : 0
                printf "%-8s %d of %d lines, %.1f%%\n", folder, covered[folder], total[folder], percent
                if (percent < least) failed = 1
            }
            if (failed) print "wanted at least " least "% of each"
            exit failed
        }'
}

coverage() {
    local objects=$root/build/tests/CMakeFiles
    # Other programs are not instrumented, the sweeps add only time, and frames are large at -O0.
    local programs='bench|check|examples|tool_*' sweeps='cuda_launch|*page_edges|scaling|real_data'
    build_instrumented coverage
    find "$objects" -name '*.gcda' -delete
    "$root/build/tests/samebits_tests_coverage" \
        --filter "!(@($programs|$sweeps)/*|stack/*|threads/*_documented_stack)" "$@"
    (cd "$root/build" && find "$objects" -name '*.gcno' -exec gcov --stdout {} +) | report_coverage
}
