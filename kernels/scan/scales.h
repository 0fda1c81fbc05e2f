/* The float64 terms whose sums or squares leave the range of a double.
 *
 * For those, each lane of a state has a scale, as in arith/scale.h. It rises as larger terms enter,
 * and falls only when the state is empty, as it is when the window is gathered anew. The centre and
 * the run stay in plain units. */
#ifndef CLR_KERNELS_SCAN_SCALES_H
#define CLR_KERNELS_SCAN_SCALES_H

#include "kernels/arith/scale.h"
#include "kernels/scan/fields_fast.h"

#define SCAN_RANGE_BITS (STATE_HAS(STATE, SPREADS) ? FACTOR_RANGE_BITS : SUM_RANGE_BITS)

INLINE bool is_scaled(const scan_state *s) { return RARELY(ANY(s->scale != 0)); }

/* A term far below the safe range needs no scale beside a larger sum, and a sum never needs one to
 * add it. Only in an empty state, then, is it worth a look. */
INLINE bool wants_scale(const scan_state *s, reals x) {
    const longs small = (size_of(x) < POWER_OF_TWO(-SCAN_RANGE_BITS)) & (x != 0.0);
    return RARELY(ANY((size_of(x) >= POWER_OF_TWO(SCAN_RANGE_BITS)) | (s->scale != 0) |
                      (small & (s->sum.high == 0.0))));
}

/* In which lanes a state holds nothing but zeros, so that any scale suits it. */
INLINE longs is_empty(const scan_state *s) {
    reals held = size_of(s->sum.high) + size_of(s->sum.low) + rest_size(s) + s->sum.error;
#if STATE_HAS(STATE, SPREADS)
    held += size_of(s->squares.high) + size_of(s->squares.low) + s->squares.error;
#endif
    return TRUTH(held == 0.0);
}

INLINE void set_scale(scan_state *s, longs scale) {
    const longs by = s->scale - scale;
    s->scale = scale;
    if (!ANY(by & ~is_empty(s))) return;
#if STATE_HAS(STATE, SPREADS)
    rescale(&s->squares, by + by, 2 * SCAN_RANGE_BITS);
#else
    s->sum.error += kept(rest_size(s), by != 0);
    s->rest = kept(s->rest, by == 0);
#endif
    rescale(&s->sum, by, SCAN_RANGE_BITS);
}

/* Returns the finite terms `x` in the state's units, with those that drop as zeros. It scales
 * `*centre` likewise. What drops is below the foot of the safe range, and stands beside less than
 * twice its top. */
OUTLINE reals fit_terms(scan_state *s, reals x, reals *centre) {
    const reals size = GREATEST(f64, size_of(x), size_of(*centre));
    const longs top = exponent_of(size), empty = is_empty(s);
    const longs moves = empty | (top - s->scale >= SCAN_RANGE_BITS);
    if (ANY(moves)) set_scale(s, PICK(i64, moves, scale_for(top, SCAN_RANGE_BITS), s->scale));

    const scaling by = scaling_for(s->scale, SCAN_RANGE_BITS);
    const reals term = PICK(f64, s->scale == 0, x, scaled(x, by));
    longs drops = (term == 0.0) & (x != 0.0);
    reals loss = POWER_OF_TWO(1 - SCAN_RANGE_BITS);
#if STATE_HAS(STATE, SPREADS)
    const reals given = *centre;
    if (ANY(given != 0.0)) *centre = PICK(f64, s->scale == 0, given, scaled(given, by));
    drops = (drops | ((*centre == 0.0) & (given != 0.0))) & (x != given);
    s->squares.error +=
        PICK(f64, drops, loss * (2.0 * (size_of(term) + size_of(*centre)) + loss), REALS(0));
#endif
    s->sum.error += PICK(f64, drops, loss, REALS(0));
    return term;
}

/* Brings both states to the greater of their scales. */
OUTLINE void match_scales(scan_state *a, scan_state *b) {
    const longs most = GREATEST(i64, a->scale, b->scale);
    const longs scale = PICK(i64, is_empty(a), b->scale, PICK(i64, is_empty(b), a->scale, most));
    set_scale(a, scale);
    set_scale(b, scale);
}

/* Entries that have overflowed come in long runs, which this spares the rounding. */
INLINE ulongs round_scaled_entry(ball b, longs scale) {
    const longs overflows = (size_of(b.high) * 0x1p-8 > size_of(b.low) + b.error) &
                            (exponent_field(b.high) + scale > 2047) & (size_of(b.high) < UNBOUNDED);
    if (ANY(NOT(overflows))) return round_scaled(b, scale, TYPE_F64);
    return (AS(u64, b.high) & SIGN_BIT(TYPE_F64)) | AS(u64, UNBOUNDED);
}

#endif
