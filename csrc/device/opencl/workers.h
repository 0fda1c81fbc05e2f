/* Keeps the worker threads of a CPU driver on cores apart.
 *
 * PoCL has a worker for each core, and wakes them all while the caller still runs on one of those
 * cores. Linux then queues two workers on one core, and the caller's core idles until the next
 * balancing, some milliseconds later. That is as long as a sum of 2^26 floats takes.
 * POCL_AFFINITY=1 would prevent it too, but it ignores the process's affinity, and it also holds
 * while a worker compiles, when processes would queue for one core. */
#ifndef CLR_DEVICE_OPENCL_WORKERS_H
#define CLR_DEVICE_OPENCL_WORKERS_H

#include "device/opencl/backend.h"

/* Learns the threads of the context's device, once, if its driver needs this. They last as long as
 * the process, since some context of the device always does. */
clr_status ocl_find_workers(const ocl_context *context, clr_error *error);

/* Deals the cores that the workers have among them, or gives each worker all of those again. Both
 * cost nothing if that is so already. */
void ocl_separate_workers(const ocl_device *device);
void ocl_unbind_workers(const ocl_device *device);

#endif
