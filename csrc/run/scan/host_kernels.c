/* The host's build of the scan kernels. setup.py compiles this file once for each state and
 * instruction set, with STATE and KERNEL_SET defined, and for the general loops FIELDS. */
#include "plan/scan/plan.h"

/* SSE2 cannot compare lanes of 64 bits, so x86-64 has its baseline built for size. */
#define WANTED_LANES (STATE_HAS(STATE, EXACT_TIER) ? 1 : REGISTER_BYTES / 8)
#include "kernels/base/choose_lanes_host.h"

#include "kernels/scan/items.h"

static i64 run_items(const scan_job *restrict j, const scan_memories *m, i64 first, i64 end) {
    i64 marks = 0;
    for (i64 item = first; item < end; item += LANES) marks += scan_items(j, m, item);
    return marks;
}

#ifdef BATCH_ENTRIES
#define ROOM_BYTES sizeof(batch)
#else
#define ROOM_BYTES 0
#endif

extern const clr_scan_kernel KERNEL_SET;
const clr_scan_kernel KERNEL_SET = {STATE, LANES, sizeof(scan_state) / LANES, ROOM_BYTES,
                                    run_items};
