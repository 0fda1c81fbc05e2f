/* The entries of the anchored short cut, for sums and means. The sums are exact, so every entry is
 * proven. */
#ifndef CLR_KERNELS_SCAN_ANCHORED_SUMS_H
#define CLR_KERNELS_SCAN_ANCHORED_SUMS_H

#include "kernels/scan/anchored.h"

/* The remainder of a mean is exact, and a multiple of 2^-45 ulps of the sum. So a mean that is
 * neither a double nor halfway between two is at least 2^-47 ulps from those points, which is more
 * than `low` can err by. For a mean at such a point, refining makes `low` exact. */
INLINE void finish_sums(u64 (*bits)[LANES], const chunk *c, const scan_job *j, bool has_gaps) {
    const bool divides = j->statistic == FORMULA_MEAN;
    const int type = j->result_type;
    reals count = c->counts[0], inverse = divides ? 1.0 / count : count;
    EACH_ENTRY(c) {
        if (has_gaps) count = c->counts[k];
        if (has_gaps && divides) inverse = 1.0 / count;
        reals high, low = rest_of_sum(&high, c->sums[k][0], c->sums[k][1]);
        if (divides) {
            const reals first = high * inverse, rest = low - product_minus(first, count, high);
            low = rest * inverse;
            low -= product_minus(low, count, rest) * inverse;
            high = first;
            if (type != TYPE_F64) low = rest_of_sum(&high, first, low);
        }
        ulongs entries = type == TYPE_F64   ? AS(u64, high + low)
                         : type == TYPE_F32 ? narrow(round_to_odd(high, low), TYPE_F32)
                                            : narrow_to_half(round_to_odd(high, low), type);
        if (has_gaps)
            entries = PICK(u64, count < (f64)j->min_count, SPLAT(u64, NAN_BITS(type)), entries);
        STORE(u64, entries, bits[k]);
    }
}

INLINE bool finish_chunk(scan_state *s, u64 (*bits)[LANES], chunk *c, const scan_job *j,
                         scan_term (*entering)[LANES], reals bound) {
    (void)entering, (void)bound;
    if (!bits) return true;
    if (ANY(s->sum.error + rest_size(s) != 0.0)) return false;
    if (c->has_gaps)
        finish_sums(bits, c, j, true);
    else
        finish_sums(bits, c, j, false);
    return true;
}

#endif
