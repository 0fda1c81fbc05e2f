#include "device/opencl/quirks.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#define IS_X86_64 true
#else
#define IS_X86_64 false
#endif

static const char POCL[] = "Portable Computing Language";
static const char RUSTICL[] = "rusticl";

static bool is_nvidia(const dev_device *device) { return strstr(device->platform, "NVIDIA"); }

/* Whether it is that platform's, with a driver before that version. */
static bool is_older(const dev_device *device, const char *platform, long major, long minor) {
    char *rest = NULL;
    const long its_major = strtol(device->driver, &rest, 10);
    const long its_minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    return strcmp(device->platform, platform) == 0 &&
           (its_major < major || (its_major == major && its_minor < minor));
}

bool ocl_is_driver_library(const char *path) {
    static const char *const names[] = {
        "libpocl",   "libnvidia-opencl", "libintelocl",   "libigdrcl",
        "libamdocl", "libRusticlOpenCL", "libMesaOpenCL", "liboclgrind-rt",
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strstr(path, names[i])) return true;
    }
    return false;
}

const char *ocl_cure_for_no_devices(const char *platform) {
    if (strcmp(platform, POCL) == 0) {
        return "PoCL needs a folder for its cache: if HOME is read-only, set POCL_CACHE_DIR to a "
               "writable one. Also check POCL_DEVICES.";
    }
    if (strcmp(platform, RUSTICL) == 0) {
        return "Rusticl offers only those that RUSTICL_ENABLE names: set it to radeonsi for AMD, "
               "iris for Intel or llvmpipe for the CPU.";
    }
    return "Check that its hardware is present and that this user may open it.";
}

const char *ocl_installation_advice(void) {
    return "For the CPU, install one of:\n"
           "    pip install intel-opencl-rt intel-cmplr-lib-rt    (x86-64, needs no root)\n"
           "    conda install -c conda-forge pocl\n"
           "    apt install pocl-opencl-icd\n"
           "For a GPU, install its vendor's driver: NVIDIA's includes OpenCL, Intel's is "
           "intel-opencl-icd, and AMD's is rocm-opencl-runtime.";
}

static bool is_on_path(const char *program) {
    const char *folder = getenv("PATH");
    while (folder && *folder) {
        char path[PATH_MAX];
        const int length = (int)strcspn(folder, ":");
        (void)snprintf(path, sizeof path, "%.*s/%s", length, folder, program);
        if (access(path, X_OK) == 0) return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

static bool is_pocl_cpu(const dev_device *device) {
    return strcmp(device->platform, POCL) == 0 && device->limits.kind == DEV_CPU;
}

bool ocl_takes_assembly(const dev_device *device) { return is_pocl_cpu(device); }

const char *ocl_unmet_need(const dev_device *device) {
    if (is_older(device, RUSTICL, 23, 0))
        return "a newer Mesa: Rusticl 22 miscompiles the kernels, and Rusticl 25 is known to work";
    /* PoCL links each kernel at its first launch. Without a linker 7.1 fails then, and 3.1 aborts.
     * From 7.2 it may have one built in. */
    const bool links = is_pocl_cpu(device) && is_older(device, POCL, 7, 2);
    return links && !is_on_path("ld") ? "the linker ld on the PATH. Install binutils" : NULL;
}

/* Whether kernels/base/builtins.h declares all that the kernels call. Before LLVM 15, and on other
 * processors, kernels/base/lanes.h calls many more functions. */
static bool can_declare_builtins(const ocl_device *device) {
    const char *llvm = strstr(device->platform_version, "LLVM ");
    return IS_X86_64 && is_pocl_cpu(&device->about) && is_older(&device->about, POCL, 8, 0) &&
           device->about.limits.fp64 && llvm && strtol(llvm + strlen("LLVM "), NULL, 10) >= 15;
}

const char *ocl_build_options(const ocl_device *device) {
    /* Rusticl 25 miscompiles functions that have this attribute. It inlines them all anyway. */
    if (strcmp(device->about.platform, RUSTICL) == 0) return " -Dalways_inline=unused";
    /* With its guard defined, clang skips opencl-c.h, which takes longer than many a kernel. */
    return can_declare_builtins(device) ? " -D_OPENCL_H_ -DDECLARES_BUILTINS" : "";
}

bool ocl_is_simulated(const dev_device *device) {
    return strcmp(device->platform, "Oclgrind") == 0;
}

/* Intel's GPUs copy host memory unless its size, like its address, is a multiple of 64. */
int64_t ocl_size_to_wrap(int64_t bytes) { return (bytes + 63) / 64 * 64; }

bool ocl_finish_reports_failures(const dev_device *device) { return is_nvidia(device); }

/* Old PoCL miscounts the users of a kernel's code when launches of several sizes overlap, and then
 * aborts. Taking turns costs little, since one launch uses every core. */
bool ocl_needs_turns(const dev_device *device) { return is_older(device, POCL, 7, 0); }

bool ocl_crowds_its_workers(const dev_device *device) {
    const bool is_whole = device->index >= 0; /* Another library's sub-device has only some. */
    return is_pocl_cpu(device) && is_whole && !getenv("POCL_AFFINITY");
}

/* Without this flag PoCL allocates at first use, and aborts if it cannot. */
cl_ulong ocl_device_memory_flags(const ocl_device *device) {
    return CL_MEM_READ_WRITE | (device->about.limits.kind == DEV_CPU ? CL_MEM_ALLOC_HOST_PTR : 0);
}

/* From the extension cl_nv_create_buffer. */
enum { MEM_LOCATION_HOST_NV = 1 << 0 };
typedef cl_mem (*create_buffer_nv)(cl_context, cl_ulong, cl_ulong, size_t, void *, cl_int *);

cl_mem ocl_create_host_resident(const ocl_device *device, cl_context context, size_t bytes) {
    if (!is_nvidia(&device->about)) return NULL;
    const create_buffer_nv create =
        OCL_CALL(clGetExtensionFunctionAddressForPlatform, device->platform, "clCreateBufferNV");
    if (!create) return NULL;
    cl_int code = CL_SUCCESS;
    cl_mem memory = create(context, CL_MEM_READ_WRITE, MEM_LOCATION_HOST_NV, bytes, NULL, &code);
    return code == CL_SUCCESS ? memory : NULL;
}
