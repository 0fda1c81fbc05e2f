/* What one of the host's threads has for its items of a moving quantile. */
#ifndef CLR_KERNELS_SCAN_QUANTILES_CPU_WORKER_HOST_H
#define CLR_KERNELS_SCAN_QUANTILES_CPU_WORKER_HOST_H

#include "kernels/scan/quantiles/job.h"
#include "kernels/stats/known_position_host.h"

enum { KNOWN_POSITIONS = 256, SORT_PASSES = 3, MOST_DIGIT_BITS = 11 };

typedef struct {
    const quantile_job *job;
    const scan_memories *memories;

    /* Null if items are brief. Once it has said no, it keeps saying so. */
    bool (*may_go_on)(void *context, i64 entries_made);
    void *context;

    known_position known[KNOWN_POSITIONS]; /* by the remainder of the count */
    u32 digit_counts[SORT_PASSES << MOST_DIGIT_BITS];
    _Alignas(64) u64 room[]; /* for the arrays of one item */
} quantile_worker;

/* For all levels of a rank_set. */
INLINE i64 rank_set_words(i64 greatest) { return greatest / 63 + 12; }

/* The words of `room` for ranked_host.h: three for each element and one more, and a rank_set. */
INLINE i64 ranked_room_words(i64 reach) { return 3 * reach + 1 + rank_set_words(reach + 2); }

INLINE bool goes_on(const quantile_worker *w, i64 entries_made) {
    return !w->may_go_on || w->may_go_on(w->context, entries_made);
}

/* A loop that Ctrl-C can end. All such loops after it are then empty. */
#define EACH_UNLESS_STOPPED(w, k, count)                                                           \
    for (i64 stretch = 0; stretch < (count) && goes_on(w, 0); stretch += SCAN_SHARE_ITEMS)         \
        for (i64 k = stretch, stop = lesser(stretch + SCAN_SHARE_ITEMS, count); (k) < stop; (k)++)

#endif
