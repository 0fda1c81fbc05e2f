/* All that we know about particular vendors. */
#ifndef CLR_DEVICE_OPENCL_QUIRKS_H
#define CLR_DEVICE_OPENCL_QUIRKS_H

#include <stdbool.h>

#include "device/opencl/backend.h"

/* GPU containers get NVIDIA's library from their host, but seldom the file that registers it. */
#define OCL_OFTEN_UNREGISTERED "libnvidia-opencl.so.1"

/* Whether a loaded library is an OpenCL driver. A loader alone starts nothing. */
bool ocl_is_driver_library(const char *path);

/* What to try when the platform with this name has no devices. */
const char *ocl_cure_for_no_devices(const char *platform);

/* What to install when there is no device. */
const char *ocl_installation_advice(void);

/* What the driver lacks to run a kernel on this device, and how to get it; NULL if nothing. */
const char *ocl_unmet_need(const dev_device *device);

/* What to add to the options of every build. */
const char *ocl_build_options(const ocl_device *device);

/* For dev_device. */
bool ocl_is_simulated(const dev_device *device);

/* The size of a buffer over `bytes` of host memory that start aligned. It ends in the same page. */
int64_t ocl_size_to_wrap(int64_t bytes);

/* For dev_limits. Intel's CPU runtime goes through SPIR, and so does not. */
bool ocl_takes_assembly(const dev_device *device);

/* Whether clFinish() fails when a kernel has. OpenCL only promises to say so in the kernel's event,
 * and PoCL leaves it at that. */
bool ocl_finish_reports_failures(const dev_device *device);

/* Whether kernels from two queues must not run at the same time. */
bool ocl_needs_turns(const dev_device *device);

/* Whether the device's threads need the help of workers.h. Setting POCL_AFFINITY, to either value,
 * leaves them to PoCL. */
bool ocl_crowds_its_workers(const dev_device *device);

/* The flags for memory that only kernels and copies use. */
cl_ulong ocl_device_memory_flags(const ocl_device *device);

/* A buffer in host memory that kernels may be able to write while it stays mapped, which the caller
 * must verify; NULL if the driver has no such thing. */
cl_mem ocl_create_host_resident(const ocl_device *device, cl_context context, size_t bytes);

#endif
