/* A short cut for running sums of integers along dense lines. A step is one addition, so turning
 * the lines into lanes would take longer than going along each. */
#ifndef CLR_KERNELS_SCAN_CPU_DENSE_HOST_H
#define CLR_KERNELS_SCAN_CPU_DENSE_HOST_H

#include "kernels/scan/place.h"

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

/* Takes up to `steps` elements in each lane, and makes their entries unless the job builds. */
OUTLINE void run_densely(scan_state *s, const scan_job *j, const scan_memories *m,
                         const scan_place *p, const scan_range *line, i64 steps) {
    u64 sums[LANES], unused, *before = NULL;
    STORE(u64, s->sum, sums);
    NO_UNROLL
    EACH_LANE {
        const i64 first = line->first[lane];
        u64 *out = j->builds ? &unused : (u64 *)(m->out + p->at[SCAN_OUT][lane]) + first;
        if (!j->builds && out == before) break; /* The lane repeats the last item. */
        sums[lane] = run_along_any(sums[lane], m->x + p->at[SCAN_X][lane] + first * j->step[SCAN_X],
                                   out, !j->builds, lesser(steps, j->length - first), j->type);
        before = out;
    }
    s->sum = LOAD(u64, sums);
    if (!*m->took_short_cut) *m->took_short_cut = true;
}

#endif
