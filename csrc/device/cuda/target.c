/* What to compile for. NVRTC comes with whichever library was installed, and need not suit the GPU.
 */
#include <stdlib.h>

#include "device/cuda/backend.h"

/* Sets `*newest` to NVRTC's latest architecture that is not beyond `limit`, or to 0. */
static clr_status find_newest_within(int limit, int *newest, clr_error *error) {
    int count = 0;
    CLR_TRY(CUDA_CHECKED(error, nvrtcGetNumSupportedArchs, &count));
    int *supported = calloc((size_t)count + 1, sizeof *supported);
    if (!supported) return clr_no_memory(error);
    const clr_status status = CUDA_CHECKED(error, nvrtcGetSupportedArchs, supported);
    *newest = 0;
    for (int k = 0; k < count; k++)
        if (supported[k] <= limit && supported[k] > *newest) *newest = supported[k];
    free(supported);
    return status;
}

clr_status cuda_choose_target(int gpu_architecture, int driver_version, cuda_target *target,
                              clr_error *error) {
    const int driver_major = driver_version / 1000;
    if (cuda.nvrtc_major > driver_major)
        return clr_fail(error, CLR_DRIVER,
                        "NVRTC %s is too new for this driver, which runs code of CUDA %d: update "
                        "the driver, or replace that NVRTC with pip install nvidia-cuda-nvrtc-cu%d",
                        cuda.nvrtc_version, driver_major, driver_major);
    CLR_TRY(find_newest_within(gpu_architecture, &target->architecture, error));
    if (!target->architecture)
        return clr_fail(error, CLR_DRIVER,
                        "NVRTC %s no longer compiles for this GPU, which is an sm_%d: replace that "
                        "NVRTC with pip install nvidia-cuda-nvrtc-cu%d",
                        cuda.nvrtc_version, gpu_architecture, cuda.nvrtc_major - 1);
    target->is_ptx = target->architecture != gpu_architecture;
    return CLR_OK;
}
