/* The driver and the compiler, once cuda_start() has opened them. */
#ifndef CLR_DEVICE_CUDA_LIBRARIES_H
#define CLR_DEVICE_CUDA_LIBRARIES_H

#include <limits.h>

#include "device/cuda/api.h"
#include "device/cuda/cuda.h"
#include "device/gate.h"

#define CUDA_POINTER(name, suffix, ...) int (*(name))(__VA_ARGS__);

typedef struct {
    CUDA_DRIVER_FUNCTIONS(CUDA_POINTER)
    CUDA_NVRTC_FUNCTIONS(CUDA_POINTER)
    int nvrtc_major;
    char nvrtc_version[32];
    char cache[PATH_MAX];
    atomic_bool started; /* and all of the above is set for good */
} cuda_libraries;

extern cuda_libraries cuda;
extern dev_gate cuda_gate;

/* The status for the `code` that the function `call` of either library has returned. */
clr_status cuda_check(int code, const char *call, clr_error *error);

#define CUDA_CHECKED(error, name, ...) cuda_check(cuda.name(__VA_ARGS__), #name, error)

#endif
