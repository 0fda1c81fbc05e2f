/* The host's build of moving quantiles. setup.py compiles this file once for each instruction set,
 * with KERNEL_SET defined. */
#define STATE STATE_SUM /* for its terms */
#define MAY_REORDER 1
#include "plan/scan/quantiles.h"

#define WANTED_LANES (REGISTER_BYTES / 8)
#include "kernels/base/choose_lanes_host.h"

#include "kernels/scan/quantiles/cpu/ranked_host.h"
#include "kernels/scan/quantiles/cpu/sorted_host.h"

extern const clr_quantile_kernel KERNEL_SET;
const clr_quantile_kernel KERNEL_SET = {LANES, slide_sorted, slide_ranked};
