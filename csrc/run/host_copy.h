/* The copies of copy.h, made by the host. A job's `from_offset` is an address, and its `to_offset`
 * counts from `to`. */
#ifndef CLR_RUN_HOST_COPY_H
#define CLR_RUN_HOST_COPY_H

#include "kernels/base/copy.h"

/* For this thread's cache. */
void clr_copy_on_host(const copy_job *copy, void *to);

/* Past the cache. Up to `limit` threads share a large copy, since one cannot feed a PCIe link.
 * Returns how many did. */
int clr_copy_for_device(const copy_job *copy, void *to, int limit);

#endif
