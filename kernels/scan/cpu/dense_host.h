/* A short cut for running sums of integers along dense lines. A step is one addition, so going
 * along each line is quicker than transposing the lines into lanes. */
#ifndef CLR_KERNELS_SCAN_CPU_DENSE_HOST_H
#define CLR_KERNELS_SCAN_CPU_DENSE_HOST_H

#include "kernels/scan/gather.h"

INLINE u64 run_along(u64 sum, const u8 *x, u64 *out, i64 out_step, i64 count, int type) {
#pragma GCC unroll 2
    for (i64 k = 0; k < count; k++, out += out_step)
        *out = sum += integer_value(load_bits(x + k * TYPE_BYTES(type), type), type);
    return sum;
}

INLINE u64 run_along_any(u64 sum, const u8 *x, u64 *out, i64 out_step, i64 count, int type) {
    switch (type) {
    case TYPE_BOOL: return run_along(sum, x, out, out_step, count, TYPE_BOOL);
    case TYPE_U8: return run_along(sum, x, out, out_step, count, TYPE_U8);
    case TYPE_I8: return run_along(sum, x, out, out_step, count, TYPE_I8);
    case TYPE_U16: return run_along(sum, x, out, out_step, count, TYPE_U16);
    case TYPE_I16: return run_along(sum, x, out, out_step, count, TYPE_I16);
    case TYPE_U32: return run_along(sum, x, out, out_step, count, TYPE_U32);
    case TYPE_I32: return run_along(sum, x, out, out_step, count, TYPE_I32);
    default: return run_along(sum, x, out, out_step, count, TYPE_U64);
    }
}

/* Does what scan_segments() does, or returns false. Higher levels of the pyramid read only nodes,
 * and have nothing to gain. */
INLINE bool scan_densely(const scan_item *item, i64 steps) {
    const scan_job *j = item->job;
    if (!runs_densely(j) || (j->builds && j->levels)) return false;
    scan_state s;
    const scan_range before = held_range(item, 0);
    begin(&s, item, &item->ahead);
    if (!j->builds && j->segments > 1) gather(&s, item, &before);
    u64 sums[LANES], unused, *last_out = NULL;
    STORE(u64, s.sum, sums);
    NO_UNROLL
    EACH_LANE {
        const i64 first = item->ahead.first[lane], count = lesser(steps, j->length - first);
        const u8 *x = item->memories->x + item->at[SCAN_X][lane] + first * j->step[SCAN_X];
        u64 *out =
            j->builds ? &unused : (u64 *)(item->memories->out + item->at[SCAN_OUT][lane]) + first;
        if (!j->builds && out == last_out) break; /* The other lanes repeat the last item. */
        sums[lane] = run_along_any(sums[lane], x, out, !j->builds, count, j->type);
        last_out = out;
    }
    s.sum = LOAD(u64, sums);
    if (j->builds) store_node(&s, item);
    note_short_cut(item);
    return true;
}

#endif
