/* The quicker ways through a chunk of the fast tier. Each either takes the whole chunk and proves
 * all its entries, or leaves the state as it was, and the chunk then goes step by step. */
#ifndef CLR_KERNELS_SCAN_SHORT_CUTS_H
#define CLR_KERNELS_SCAN_SHORT_CUTS_H

#include "kernels/scan/item.h"
#include "kernels/scan/state.h"

#if STATE_HAS(STATE, FAST_TIER) && (LANES > 1 || IS_COMMON)

/* Each defines finish_chunk(), which does the rest once the chunk has its sums. It changes the
 * state only if it returns true. */
#if STATE_HAS(STATE, SPREADS)
#include "kernels/scan/anchored_spreads.h"
#else
#include "kernels/scan/anchored_sums.h"
#include "kernels/scan/plain_sums.h"
#endif

OUTLINE bool take_anchored(scan_state *s, const scan_job *j, scan_term (*entering)[LANES],
                           scan_term (*leaving)[LANES], u64 (*bits)[LANES], int count) {
#if STATE_HAS(STATE, SPREADS)
    const reals centre = s->centre;
    /* The variance of one element is zero, and half the distance of two is often a tie. */
    if (j->window <= 1 + (j->statistic == FORMULA_STD && j->ddof << 1 == 0)) return false;
#else
    const reals centre = REALS(0);
#endif
    chunk c;
    if (j->window >= (i64)1 << 40 || !prepare_chunk(&c, s, j, centre, entering, leaving, count))
        return false;
    const reals bound = size_of(s->sum.high) + size_of(s->sum.low) + c.largest * (c.sides * count);
    const reals lost = add_terms(c.sums, &c, s->sum, bound, false);
    if (ANY((lost != 0.0) | NOT(bound < 0x1p900)) || !finish_chunk(s, bits, &c, j, entering, bound))
        return false;
    s->sum = last_of(c.sums, &c, s->sum.error);
    if (c.has_gaps)
        s->count = c.counts[count - 1];
    else if (j->skip_nan && !leaving)
        s->count += (f64)count;
    state_tidy(s);
    return true;
}

/* `leaving` is null if nothing leaves, and `bits` is null if no entries are wanted. */
INLINE bool take_short_cut(scan_state *s, const scan_item *item, scan_term (*entering)[LANES],
                           scan_term (*leaving)[LANES], u64 (*bits)[LANES], int count) {
    count = CHUNK_PART(count);
#if HAS_SCALE
    if (is_scaled(s)) return false;
#endif
    if (ANY(s->rising + s->falling != 0.0)) return false;
    bool taken = false;
#if STATE == STATE_SUM
    taken = take_plainly(s, item->job, entering, leaving, bits, count);
#endif
    taken = taken || (HAS_FMA && take_anchored(s, item->job, entering, leaving, bits, count));
    if (taken && bits) note_short_cut(item);
    return taken;
}

#else
#define take_short_cut(s, item, entering, leaving, bits, count) false
#endif

#endif
