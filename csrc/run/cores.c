#include "run/cores.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/affinity.h"

#ifndef FILE_ROOT
#define FILE_ROOT "" /* a test has its own /proc and /sys */
#endif

/* Adds the numbers that a file starts with to `numbers`, and returns how many it has then. */
static int read_numbers(const char *folder, const char *name, i64 numbers[2], int count) {
    char text[PATH_MAX + 32];
    (void)snprintf(text, sizeof text, "%s/%s", folder, name);
    FILE *file = fopen(text, "re");
    if (!file) return count;
    char *next = fgets(text, sizeof text, file);
    for (; next && count < 2 && (numbers[count] = strtoll(next, &next, 10)) > 0;) count++;
    (void)fclose(file);
    return count;
}

/* The least quota, in whole cores, of a cgroup and those above it. In a container, the path may
 * not exist, and the mount point is then the cgroup itself. */
static i64 quota_along(const char *mount, const char *path, i64 least) {
    char folder[PATH_MAX];
    (void)snprintf(folder, sizeof folder, FILE_ROOT "%s%s", mount, path);
    for (char *end = strchr(folder, '\0'); end >= folder + strlen(FILE_ROOT) + strlen(mount);
         end = strrchr(folder, '/')) {
        *end = '\0';
        i64 numbers[2]; /* the quota and its period */
        int count = read_numbers(folder, "cpu.max", numbers, 0);
        if (count == 0 && read_numbers(folder, "cpu.cfs_quota_us", numbers, 0) == 1)
            count = read_numbers(folder, "cpu.cfs_period_us", numbers, 1);
        if (count == 2) least = lesser(least, divide_up(numbers[0], numbers[1]));
    }
    return least;
}

static i64 read_quota(void) {
    i64 least = CLR_MOST_THREADS;
    FILE *file = fopen(FILE_ROOT "/proc/self/cgroup", "re");
    char line[PATH_MAX];
    while (file && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        if (path && strncmp(line, "0::", 3) == 0)
            least = quota_along("/sys/fs/cgroup", path, least);
        else if (path && (strstr(line, ":cpu:") || strstr(line, ":cpu,") || strstr(line, ",cpu:")))
            least = quota_along("/sys/fs/cgroup/cpu", path, least);
    }
    if (file) (void)fclose(file);
    return least;
}

int clr_thread_count(const clr_settings *settings) {
    if (settings->threads) return (int)lesser(settings->threads, CLR_MOST_THREADS);
    static _Atomic i64 quota;
    if (!quota) quota = read_quota();
    cpu_set_t cores;
    clr_usable_cores(&cores);
    const int count = CPU_COUNT(&cores);
    return (int)lesser(quota, count ? count : sysconf(_SC_NPROCESSORS_ONLN));
}
