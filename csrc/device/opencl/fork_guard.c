/* OpenCL's gate, which stays shut in the child of a process that has used a driver. */
#include <link.h>

#include "device/opencl/quirks.h"

dev_gate ocl_gate = {.name = "OpenCL",
                     .otherwise = "leave out vector= and device= to compute on the host",
                     .inside = PTHREAD_RWLOCK_INITIALIZER};

static int is_driver(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size;
    (void)unused;
    return ocl_is_driver_library(library->dlpi_name);
}

static void before_fork(void) {
    if (!ocl_gate.used && dl_iterate_phdr(is_driver, NULL)) ocl_gate.used = true;
}

static void in_child(void) { ocl_gate.forked = ocl_gate.used; }

static void register_fork_handlers(void) { (void)pthread_atfork(before_fork, NULL, in_child); }

void ocl_watch_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handlers);
}
