/* What the host's vectors do ahead of a batch of entries. */
#ifndef CLR_KERNELS_SCAN_GENERAL_BATCH_HOST_H
#define CLR_KERNELS_SCAN_GENERAL_BATCH_HOST_H

#include "kernels/scan/access.h"
#include "kernels/scan/general/fields.h"

/* What window_at() gives, for all lanes at once. False if a lane passes the end of the list. */
INLINE bool fetch_bounds(i64 (*first)[LANES], i64 (*end)[LANES], const scan_item *item, i64 start,
                         int count) {
    const scan_job *j = item->job;
    const longs positions = LOAD(i64, item->ahead.first) + start;
    if (!j->listed) {
        const longs length = SPLAT(i64, j->length), window = SPLAT(i64, j->window);
        for (int k = 0; k < count; k++) {
            const longs after = positions + (k + 1);
            STORE(i64, LEAST(i64, GREATEST(i64, after - window, SPLAT(i64, 0)), length), first[k]);
            STORE(i64, LEAST(i64, after, length), end[k]);
        }
        return true;
    }
    const longs entries = positions - j->first_listed;
    if (ANY(entries + count > j->listed)) return false;
    const inside in = {SPLAT(i64, 0), SPLAT(i64, count), entries, true, 0, count, NULL};
    const i64 *bounds = item->memories->bounds;
    load_raw((u64(*)[LANES])first, (const u8 *)bounds, SPLAT(i64, 0), 8, 8, &in);
    load_raw((u64(*)[LANES])end, (const u8 *)(bounds + j->listed), SPLAT(i64, 0), 8, 8, &in);
    return true;
}

/* Rows that are out of order each miss the cache. Asking for all at once overlaps the misses. */
INLINE void prefetch_rows(const scan_item *item, i64 start, int count) {
    const scan_job *j = item->job;
    if (!j->row_mask) return;
    EACH_LANE {
        const i64 first = item->ahead.first[lane] + start, end = lesser(first + count, j->length);
        for (i64 position = first; position < end; position++) {
            EACH_FACTOR(k)
            PREFETCH(memory_of(item->memories, k) +
                         offset_at(item, array_of_operand(k), lane, position),
                     2);
            PREFETCH(item->memories->out + offset_at(item, SCAN_OUT, lane, position), 2);
        }
    }
}

#endif
