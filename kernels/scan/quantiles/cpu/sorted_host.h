/* Short windows of one length. Each lane has a segment, and keeps the keys of its window in order.
 * A step rewrites them all, without a branch, so its time does not depend on the data. */
#ifndef CLR_KERNELS_SCAN_QUANTILES_CPU_SORTED_HOST_H
#define CLR_KERNELS_SCAN_QUANTILES_CPU_SORTED_HOST_H

#include "kernels/scan/quantiles/cpu/entries_host.h"
#include "kernels/scan/quantiles/segment.h"

/* `sorted` has `size` keys, of which one is `leaving`, and MISSING_KEY after those. */
INLINE void replace_key(longs *sorted, i64 size, longs leaving, longs entering) {
    longs at_least = entering, own = sorted[0];
    _Pragma("GCC unroll 4") for (i64 k = 0; k < size; k++) {
        const longs next = sorted[k + 1], kept = PICK(i64, own < leaving, own, next);
        sorted[k] = LEAST(i64, at_least, kept);
        at_least = GREATEST(i64, entering, kept);
        own = next;
    }
}

/* Takes in the window that ends just before each segment, and returns the counts. */
INLINE longs fill_windows(longs *sorted, const scan_item *item) {
    const i64 window = item->job->window;
    i64 steps = 0; /* Those before the start of every line would change nothing. */
    EACH_LANE steps = greater(steps, lesser(window, item->ahead.first[lane]));
    longs counts = {0};
    for (i64 k = 0; k <= window; k++) sorted[k] = SPLAT(i64, MISSING_KEY);
    for (i64 done = 0; done < steps; done += CHUNK) {
        const int count = steps_before(steps, done, CHUNK);
        key_chunk entering;
        fetch_keys(&entering, item, done - steps, count);
        for (int k = 0; k < count; k++) {
            replace_key(sorted, done + k + 1, SPLAT(i64, MISSING_KEY), LOAD(i64, entering.keys[k]));
            counts += LOAD(i64, entering.present[k]);
        }
    }
    return counts;
}

INLINE void select_in_lanes(selection *s, int k, quantile_worker *w, const longs *sorted,
                            longs counts, const known_position *when_full) {
    const scan_job *j = &w->job->scan;
    STORE(i64, counts, s->counts[k]);
    STORE(i64, sorted[when_full->lower_rank], s->lower[k]);
    STORE(i64, sorted[when_full->upper_rank], s->upper[k]);
    if (!ANY((counts < j->window) & (counts >= j->min_count))) return;
    UNROLL
    EACH_LANE {
        const known_position *at = position_among(w, s->counts[k][lane]);
        s->lower[k][lane] = sorted[at->lower_rank][lane];
        s->upper[k][lane] = sorted[at->upper_rank][lane];
    }
}

/* Does an item in each lane. */
static void slide_sorted(quantile_worker *w, i64 first_item) {
    const scan_job *j = &w->job->scan;
    const known_position when_full = *position_among(w, j->window);
    scan_item item;
    const i64 steps = take_segments(&item, j, w->memories, first_item);
    longs *sorted = (longs *)w->room, counts = fill_windows(sorted, &item);
    for (i64 done = 0; done < steps; done += CHUNK) {
        const int count = steps_before(steps, done, CHUNK);
        key_chunk entering, leaving;
        selection s;
        fetch_keys(&entering, &item, done, count);
        fetch_keys(&leaving, &item, done - lag_of(j, LEAVING), count);
        for (int k = 0; k < count; k++) {
            replace_key(sorted, j->window, LOAD(i64, leaving.keys[k]), LOAD(i64, entering.keys[k]));
            counts += LOAD(i64, entering.present[k]) - LOAD(i64, leaving.present[k]);
            select_in_lanes(&s, k, w, sorted, counts, &when_full);
        }
        deliver_quantiles(w, &item, &s, done, count);
    }
}

#endif
