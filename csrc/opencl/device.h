/* The OpenCL devices of this machine. Every function here is thread-safe and may block, so none is
 * called with Python's GIL held. In a forked child none makes an OpenCL call. */
#ifndef CLR_OPENCL_DEVICE_H
#define CLR_OPENCL_DEVICE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef enum { OCL_GPU, OCL_CPU, OCL_OTHER } ocl_kind;

/* What a device can do: all that planning may depend on. */
typedef struct {
    ocl_kind kind;
    int64_t memory_bytes;
    int64_t max_allocation_bytes;
    int64_t local_bytes;
    int compute_units;
    int max_group_items;
    int vector_bytes;      /* of its native float vector */
    bool fp64;             /* has double precision */
    bool float_subnormals; /* keeps float32 subnormals */
    bool shares_memory;    /* reads host memory in place */
    bool takes_assembly;   /* compiles kernels as C for the host's processor, inline assembly too */
} ocl_limits;

/* Lives as long as the process. */
typedef struct {
    int index; /* in ocl_devices(); -1 for a device known only from an adopted context */
    char name[256];
    char platform[256];
    char driver[128];
    ocl_limits limits;
} ocl_device;

/* The number of devices, which is 0 without a working driver. The first call starts the drivers. */
clr_status ocl_device_count(int *count, clr_error *error);

/* A device by an index below that count. */
const ocl_device *ocl_device_at(int index);

/* The device that `text` names: an index in digits, "gpu", "cpu", or a part of its name that fits
 * only it. NULL names the default: the first GPU, else the first device. CLR_NO_DEVICE, with the
 * diagnosis, if there is no device at all; CLR_BAD_VALUE, listing the devices, if none or several
 * fit. `argument` is what the message calls the text: "device" or "CLREDUCE_DEVICE". */
clr_status ocl_find_device(const char *text, const char *argument, const ocl_device **device,
                           clr_error *error);

/* Why there is no device and what to install, or which driver failed; "" if all is well. */
const char *ocl_diagnosis(void);

/* Whether the drivers have been started. Never blocks. */
bool ocl_started(void);

/* Call at import, with Python's sys.prefix: pip and conda install drivers there. */
void ocl_set_prefix(const char *path);

/* Call once, at import. Makes no OpenCL call. */
void ocl_watch_forks(void);

/* Whether this is a forked child of a process that had used OpenCL, through us or otherwise. All
 * that needs a driver then fails with CLR_DRIVER. Never blocks. */
bool ocl_forked(void);

/* Call before the process exits: waits for work in flight and refuses more. */
void ocl_shut_down(void);

#endif
