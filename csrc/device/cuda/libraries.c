#include "device/cuda/libraries.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

cuda_libraries cuda;
dev_gate cuda_gate = {.name = "CUDA",
                      .otherwise = "give them arrays in host memory",
                      .inside = PTHREAD_RWLOCK_INITIALIZER};

typedef struct {
    const char *name;
    void *pointer; /* to the field that takes its address */
} symbol;

#define SYMBOL(name, suffix, ...) {#name #suffix, (void *)&cuda.name},

static const symbol driver_symbols[] = {CUDA_DRIVER_FUNCTIONS(SYMBOL){0}};
static const symbol nvrtc_symbols[] = {CUDA_NVRTC_FUNCTIONS(SYMBOL){0}};

clr_status cuda_check(int code, const char *call, clr_error *error) {
    if (code == 0) return CLR_OK;
    const bool of_driver = strncmp(call, "cu", 2) == 0;
    const int no_memory = of_driver ? CUDA_ERROR_OUT_OF_MEMORY : NVRTC_ERROR_OUT_OF_MEMORY;
    const char *name = NULL;
    if (!of_driver || cuda.cuGetErrorName(code, &name) != 0) name = "an error";
    return clr_fail(error, code == no_memory ? CLR_NO_MEMORY : CLR_DRIVER, "%s failed with %s (%d)",
                    call, name, code);
}

/* Never unloads a library. */
static clr_status open_library(const char *file, const char *what, const symbol *symbols,
                               clr_error *error) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library) return clr_fail(error, CLR_DRIVER, "cannot load %s: %s", what, dlerror());
    for (; symbols->name; symbols++) {
        void *address = dlsym(library, symbols->name);
        if (!address)
            return clr_fail(error, CLR_DRIVER, "%s is too old: %s has no %s", what, file,
                            symbols->name);
        memcpy(symbols->pointer, (const void *)&address, sizeof address);
    }
    return CLR_OK;
}

static void in_child(void) { cuda_gate.forked = true; }

static void watch_forks(void) { (void)pthread_atfork(NULL, NULL, in_child); }

static clr_status start(const char *nvrtc, const char *cache, clr_error *error) {
    int major = 0, minor = 0;
    CLR_TRY(open_library("libcuda.so.1", "NVIDIA's driver", driver_symbols, error));
    CLR_TRY(open_library(nvrtc, "NVRTC", nvrtc_symbols, error));
    /* This is what fails in the child of a process where only another library had used CUDA. */
    CLR_TRY(CUDA_CHECKED(error, cuInit, 0));
    CLR_TRY(CUDA_CHECKED(error, nvrtcVersion, &major, &minor));
    (void)snprintf(cuda.nvrtc_version, sizeof cuda.nvrtc_version, "%d.%d", major, minor);
    cuda.nvrtc_major = major;
    stpcpy(cuda.cache, strlen(cache) < sizeof cuda.cache ? cache : "");
    cuda.started = true;
    return CLR_OK;
}

clr_status cuda_start(const char *nvrtc, const char *cache, clr_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_once(&once, watch_forks);
    CLR_TRY(dev_enter(&cuda_gate, error));
    pthread_mutex_lock(&lock);
    const clr_status status = cuda.started ? CLR_OK : start(nvrtc, cache, error);
    pthread_mutex_unlock(&lock);
    return dev_leave(&cuda_gate, status);
}

void cuda_shut_down(void) { dev_close_gate(&cuda_gate, NULL); }
