/* Running sums and moving windows of an array, where it lies. kernels/scan/job.h has the method. */
#ifndef CLR_RUN_SCAN_SCAN_H
#define CLR_RUN_SCAN_SCAN_H

#include "plan/statistics.h"
#include "state/partial.h"

/* The request has one reduced axis, one mask at most, which hides, and a `convert`. `out` has its
 * shape, but `windows.entries` along that axis. It lies where the operands do, is aligned, in
 * native byte order, apart from them, and complex exactly if x is.
 *
 * Refuses a request that could touch other memory. Leaves the report's `reason` to the caller.
 * If its notes have NOTE_UNPROVEN, a device has left entries that only the host can make. */
clr_status clr_scan(const clr_request *request, const clr_array *out, clr_report *report,
                    clr_error *error);

#endif
