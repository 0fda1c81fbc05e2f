#include "base/affinity.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Wheels bundle OpenMP, so a process may have several runtimes. */
enum { MOST_RUNTIMES = 16 };

typedef struct {
    char *paths[MOST_RUNTIMES];
    int count;
} runtime_list;

static int list_if_openmp(struct dl_phdr_info *library, size_t size, void *list) {
    (void)size;
    runtime_list *runtimes = list;
    const char *path = library->dlpi_name;
    if (strstr(path, "/libgomp") || strstr(path, "/libomp") || strstr(path, "/libiomp"))
        runtimes->paths[runtimes->count++] = strdup(path);
    return runtimes->count == MOST_RUNTIMES;
}

/* Adds all places of the runtime to `cores`, if `bound` is its first. */
static void add_places(void *runtime, const cpu_set_t *bound, cpu_set_t *cores) {
    int (*count_places)(void) = dlsym(runtime, "omp_get_num_places");
    int (*count_cores)(int place) = dlsym(runtime, "omp_get_place_num_procs");
    void (*list_cores)(int place, int *ids) = dlsym(runtime, "omp_get_place_proc_ids");
    const int places = count_places && count_cores && list_cores ? count_places() : 0;
    for (int place = 0; place < places && count_cores(place) <= CPU_SETSIZE; place++) {
        int ids[CPU_SETSIZE];
        list_cores(place, ids);
        cpu_set_t own;
        CPU_ZERO(&own);
        for (int k = 0; k < count_cores(place); k++) CPU_SET(ids[k], &own);
        if (place == 0 && !CPU_EQUAL(&own, bound)) return;
        CPU_OR(cores, cores, &own);
    }
}

/* A question starts a runtime that is not in use, so none is asked unless one of these is set. */
static bool is_binding_requested(void) {
    return getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY") ||
           getenv("KMP_AFFINITY");
}

void clr_undo_openmp_binding(cpu_set_t *cores) {
    if (!is_binding_requested()) return;
    const cpu_set_t bound = *cores;
    runtime_list runtimes = {0};
    dl_iterate_phdr(list_if_openmp, &runtimes); /* holds a lock, under which dlopen is not safe */
    for (int k = 0; k < runtimes.count; k++) {
        void *runtime =
            runtimes.paths[k] ? dlopen(runtimes.paths[k], RTLD_LAZY | RTLD_NOLOAD) : NULL;
        free(runtimes.paths[k]);
        if (!runtime) continue;
        add_places(runtime, &bound, cores);
        dlclose(runtime);
    }
}

void clr_usable_cores(cpu_set_t *cores) {
    static _Thread_local cpu_set_t last_affinity, last_usable;
    cpu_set_t affinity;
    if (sched_getaffinity(0, sizeof affinity, &affinity) != 0) CPU_ZERO(&affinity);
    if (!CPU_EQUAL(&affinity, &last_affinity)) {
        last_affinity = last_usable = affinity;
        clr_undo_openmp_binding(&last_usable);
    }
    *cores = last_usable;
}
