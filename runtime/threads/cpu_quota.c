#include "runtime/threads/cpu_quota.h"

#include "runtime/numbers/integers.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The tree of cgroups that holds the process's quota. */
typedef struct Hierarchy {
    bool is_version_1;
    char cgroup[PATH_MAX]; /* the process's, from the top of the tree */
} Hierarchy;

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

static bool names_cpu(char *comma_list) {
    for (const char *name; (name = strsep(&comma_list, ",\n"));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* The lines are "4:cpu,cpuacct:/PATH" in version 1, and "0::/PATH" in version 2. Where both are
 * there, the controller belongs to version 1. */
static bool find_hierarchy(const char *root, Hierarchy *hierarchy) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return false;
    *hierarchy = (Hierarchy){0};
    char *line = NULL;
    for (size_t room = 0; !hierarchy->is_version_1 && getline(&line, &room, file) > 0;) {
        char *rest = line;
        (void)strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (!rest)
            continue;
        const bool is_version_2 = !*controllers;
        hierarchy->is_version_1 = names_cpu(controllers);
        if (hierarchy->is_version_1 || is_version_2)
            (void)snprintf(hierarchy->cgroup, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    free(line);
    (void)fclose(file);
    return *hierarchy->cgroup;
}

/* 0 for a file or word that is missing or is no number, such as "max". */
static int64_t read_number(const char *folder, const char *name, int word) {
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    char text[64];
    char *at = fgets(text, sizeof text, file);
    (void)fclose(file);
    int64_t number = 0;
    for (int i = 0; at && i <= word; i++)
        number = strtoll(at, &at, 10);
    return number;
}

static int64_t own_quota(const char *folder, bool is_version_1) {
    const int64_t quota = read_number(folder, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max", 0);
    if (quota <= 0)
        return INT64_MAX;
    const int64_t period = is_version_1 ? read_number(folder, "cpu.cfs_period_us", 0)
                                        : read_number(folder, "cpu.max", 1);
    return period > 0 ? (quota - 1) / period + 1 : INT64_MAX;
}

/* mountinfo writes a space or a backslash as three octal digits: "\040". */
static void unescape(char *path) {
    for (char *at = path; (at = strchr(at, '\\')) && strspn(at + 1, "01234567") >= 3; at++) {
        *at = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
        memmove(at + 1, at + 4, strlen(at + 4) + 1);
    }
}

/* What follows `top` in `cgroup`, or NULL if the cgroup is not in that part of the tree. */
static const char *path_below(const char *top, const char *cgroup) {
    const size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    if (strncmp(cgroup, top, length) != 0)
        return NULL;
    const char *rest = cgroup + length;
    return (!*rest || *rest == '/') && strncmp(rest, "/..", 3) != 0 ? rest : NULL;
}

/* `line` is "ID PARENT DEVICE TOP MOUNT_POINT ... - TYPE SOURCE OPTIONS". TOP is the cgroup that is
 * seen at the mount point: in a container, often the container's own. */
static int64_t quota_in_mount(const char *root, char *line, const Hierarchy *hierarchy) {
    char *tail = strstr(line, " - ");
    if (!tail)
        return INT64_MAX;
    *tail = '\0';
    tail += strlen(" - ");
    const char *type = strsep(&tail, " ");
    (void)strsep(&tail, " ");
    if (hierarchy->is_version_1 ? strcmp(type, "cgroup") != 0 || !names_cpu(tail)
                                : strcmp(type, "cgroup2") != 0)
        return INT64_MAX;
    for (int field = 0; field < 3; field++)
        (void)strsep(&line, " ");
    char *top = strsep(&line, " "), *mount_point = strsep(&line, " ");
    if (!mount_point)
        return INT64_MAX;
    unescape(top);
    unescape(mount_point);
    const char *below = path_below(top, hierarchy->cgroup);
    char folder[PATH_MAX];
    if (!below || snprintf(folder, sizeof folder, "%s%s%s", root, mount_point, below) >= PATH_MAX)
        return INT64_MAX;
    int64_t cores = own_quota(folder, hierarchy->is_version_1);
    for (char *slash; (slash = strrchr(folder + strlen(root) + strlen(mount_point), '/'));) {
        *slash = '\0';
        cores = smaller(cores, own_quota(folder, hierarchy->is_version_1));
    }
    return cores;
}

int64_t cpu_quota_cores(const char *root) {
    Hierarchy hierarchy;
    FILE *mounts = find_hierarchy(root, &hierarchy) ? open_in(root, "proc/self/mountinfo") : NULL;
    if (!mounts)
        return INT64_MAX;
    int64_t cores = INT64_MAX;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, mounts) > 0;)
        cores = smaller(cores, quota_in_mount(root, line, &hierarchy));
    free(line);
    (void)fclose(mounts);
    return cores;
}
