/* The quota is read from files that each test lays out in its scratch folder, as Linux would. */
#include "runtime/threads/cpu_quota.h"
#include "tests/tools/run_tool.h"

#include <sched.h>
#include <unistd.h>

#define VERSION_2 "30 24 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define VERSION_1(top)                                                                             \
    "24 1 8:1 / / rw - ext4 /dev/sda1 rw\n"                                                        \
    "31 24 0:27 " top " /set rw - cgroup cgroup rw,cpuset\n"                                       \
    "32 24 0:28 " top " /cpu rw shared:9 master:2 - cgroup cgroup rw,cpuacct,cpu\n"

static void put(const char *path, const char *text) {
    expect_output(run_tool("mkdir -p \"$(dirname '%s')\"; printf %%s '%s' >'%s'", path, text, path),
                  "");
}

static void put_process(const char *cgroups, const char *mounts) {
    put("proc/self/cgroup", cgroups);
    put("proc/self/mountinfo", mounts);
}

static int64_t quota(void) { return cpu_quota_cores(scratch_path("")); }

Test(cpu_quota, a_part_of_a_core_counts_as_one) {
    put_process("0::/\n", VERSION_2);
    const struct {
        const char *text;
        int64_t cores;
    } cases[] = {{"400000 100000\n", 4},
                 {"250000 100000\n", 3},
                 {"1000 100000\n", 1},
                 {"400000 50000\n", 8}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        put("cg/cpu.max", cases[i].text);
        cr_expect_eq(quota(), cases[i].cores, "%s", cases[i].text);
    }
}

Test(cpu_quota, the_tightest_cgroup_on_the_way_up_decides) {
    put_process("0::/pods/a:b/task\n", VERSION_2);
    put("cpu.max", "100000 100000\n"); /* above the mount point */
    put("cg/pods/other/cpu.max", "100000 100000\n");
    put("cg/pods/cpu.max", "300000 100000\n");
    put("cg/pods/a:b/cpu.max", "max 100000\n");
    put("cg/pods/a:b/task/cpu.max", "800000 100000\n");
    cr_expect_eq(quota(), 3);
    put("cg/pods/a:b/task/cpu.max", "200000 100000\n");
    cr_expect_eq(quota(), 2);
}

Test(cpu_quota, version_1_beside_version_2) {
    put_process("5:cpuset:/set\n4:cpuacct,cpu:/job/step\n0::/job\n", VERSION_2 VERSION_1("/"));
    put("cpu/job/step/cpu.cfs_quota_us", "-1\n");
    put("cpu/job/step/cpu.cfs_period_us", "100000\n");
    cr_expect_eq(quota(), INT64_MAX);
    put("cpu/job/cpu.cfs_quota_us", "300000\n");
    put("cpu/job/cpu.cfs_period_us", "50000\n");
    cr_expect_eq(quota(), 6);
}

Test(cpu_quota, a_container_has_its_own_cgroup_at_the_mount_point) {
    put("cpu/cpu.cfs_quota_us", "500000\n");
    put("cpu/cpu.cfs_period_us", "100000\n");
    put("cpu/inner/cpu.cfs_quota_us", "200000\n");
    put("cpu/inner/cpu.cfs_period_us", "100000\n");
    put_process("4:cpu:/docker/abc\n", VERSION_1("/docker/abc"));
    cr_expect_eq(quota(), 5);
    put_process("4:cpu:/a\\x2db c/inner\n", VERSION_1("/a\\134x2db\\040c"));
    cr_expect_eq(quota(), 2);
    put_process("4:cpu:/docker/abcd\n", VERSION_1("/docker/abc"));
    cr_expect_eq(quota(), INT64_MAX);
    put_process("4:cpu:/../outside\n", VERSION_1("/"));
    cr_expect_eq(quota(), INT64_MAX);
}

Test(cpu_quota, files_that_are_missing_or_make_no_sense_set_no_limit) {
    cr_expect_eq(quota(), INT64_MAX);
    put_process("0::/\n", VERSION_2);
    const char *const texts[] = {"", "max 100000\n", "100000\n", "100000 0\n", "0 100000\n"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        put("cg/cpu.max", texts[i]);
        cr_expect_eq(quota(), INT64_MAX, "%s", texts[i]);
    }
    put("cg/cpu.max", "200000 100000\n");
    put_process("junk\n1:\n0::/\n", "\n - \n1 - cgroup2\n1 2 3 / - cgroup\n" VERSION_2);
    cr_expect_eq(quota(), 2);
}

/* The tool sees the scratch folder's /proc, in a mount namespace of its own. */
Test(cpu_quota, it_lowers_the_default_thread_count) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    cr_skip_test("a sanitizer needs the real /proc");
#endif
    cpu_set_t cores;
    cr_assert_eq(sched_getaffinity(0, sizeof cores, &cores), 0);
    put_process("0::/\n", "");
    if (CPU_COUNT(&cores) < 2 || run_tool("unshare -rm mount --bind proc /proc").status != 0)
        cr_skip_test("needs two cores and a mount namespace");
    /* The loader looks for the library beside this. */
    cr_assert_eq(symlink(SAMEBITS_TOOL_PATH, scratch_path("proc/self/exe")), 0);
    for (int count = 1; count <= 2; count++) {
        const ToolRun run = run_tool(
            "mkdir -p cg; echo %d00000 100000 >cg/cpu.max; unset SAMEBITS_THREADS OMP_NUM_THREADS; "
            "echo \"30 24 0:26 / $PWD/cg rw - cgroup2 none rw\" >proc/self/mountinfo; "
            "unshare -rm sh -c 'mount --bind proc /proc && samebits devices'",
            count);
        expect_contains(run.out, count == 1 ? "(1 thread)" : "(2 threads)");
    }
}
