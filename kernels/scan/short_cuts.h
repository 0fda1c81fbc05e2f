/* The quicker ways through a chunk, the cheaper first. */
#ifndef CLR_KERNELS_SCAN_SHORT_CUTS_H
#define CLR_KERNELS_SCAN_SHORT_CUTS_H

#include "kernels/scan/anchored.h"
#if STATE == STATE_SUM
#include "kernels/scan/plain_sums.h"
#endif

/* Takes a chunk and, unless `bits` is null, makes its entries; or returns false and leaves the
 * state as it was. `leaving` is null if nothing leaves. */
INLINE bool take_short_cut(scan_state *s, const scan_job *j, const scan_memories *m,
                           scan_term (*entering)[LANES], scan_term (*leaving)[LANES],
                           u64 (*bits)[LANES], int count) {
    count = CHUNK_PART(count);
#if HAS_SCALE
    if (is_scaled(s)) return false;
#endif
    bool taken = false;
#if STATE == STATE_SUM
    taken = bits ? slide_plainly(s, j, entering, leaving, bits, count)
                 : take_plainly(s, j, entering, count);
#endif
    taken = taken || (HAS_FMA && take_anchored(s, j, entering, leaving, bits, count));
    if (taken && bits && !*m->took_short_cut) *m->took_short_cut = true;
    return taken;
}

#endif
