/* A short cut for sums and means. One double usually holds a sum of float32 values or of integers
 * exactly. So a chunk is first added plainly, and is turned down only if an addition has rounded,
 * or a term is missing or not finite. */
#ifndef CLR_KERNELS_SCAN_PLAIN_SUMS_H
#define CLR_KERNELS_SCAN_PLAIN_SUMS_H

#include "kernels/scan/state.h"

/* Returns a + b. Taking the larger operand off the sum is exact, and gives the other operand only
 * if the sum is exact. So `doubt` gains bits beside its sign unless the sum is exact and finite. */
INLINE reals add_plainly(reals a, reals b, ulongs *doubt) {
    const reals sum = a + b;
    *doubt |= AS(u64, (sum - a) - b) | AS(u64, (sum - b) - a);
    return sum;
}

/* A mean in float32 is rounded twice here, to no harm. A tie t has 25 bits, so count * t is a
 * double. A sum that is another double differs from count * t by at least 2^-53 of that, which is
 * more than the first rounding can take away. The only tie that is a power of two, 2^-150, is
 * farther from any mean. */
INLINE bool take_plainly(scan_state *s, const scan_job *j, scan_term (*entering)[LANES],
                         scan_term (*leaving)[LANES], u64 (*bits)[LANES], int count) {
    const reals unusual = size_of(s->sum.low) + rest_size(s) + s->sum.error;
    if (j->via_type == TYPE_F64 || TYPE_BYTES(j->result_type) < 4 || j->window >= 1 << 28 ||
        ANY(unusual != 0.0) || (bits && ANY(s->count < (f64)j->min_count)))
        return false;
    reals sum = s->sum.high;
    ulongs doubt = SPLAT(u64, 0);
    EACH_STEP(count) {
        reals change = AS(f64, LOAD(u64, entering[k]));
        if (leaving) change = add_plainly(change, -AS(f64, LOAD(u64, leaving[k])), &doubt);
        sum = add_plainly(sum, change, &doubt);
        if (!bits) continue;
        const reals value = j->statistic == FORMULA_MEAN ? sum / s->count : sum;
        STORE(u64, j->result_type == TYPE_F32 ? narrow(value, TYPE_F32) : AS(u64, value), bits[k]);
    }
    if (ANY(doubt << 1 != 0)) return false;
    s->sum.high = sum;
    if (j->skip_nan && !leaving) s->count += (f64)count;
    return true;
}

#endif
