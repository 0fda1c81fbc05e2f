/* The short cuts to the sum of a stretch's products or squares. Products of float32 elements are
 * cut into pieces, and the others are anchored. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_STRETCH_DOT_H
#define CLR_KERNELS_REDUCE_CPU_X86_STRETCH_DOT_H

#include "kernels/reduce/cpu/x86/anchored.h"
#include "kernels/reduce/cpu/x86/stretch_pieces.h"

typedef struct {
    cut_delays delays;
    f64 anchor;
} stretch_hints;

/* The anchor is a guess. The stretch is added if no operation has rounded, or if the sums have
 * moved by at most a quarter of the anchor. Whenever an operation has rounded, the guess is
 * renewed.
 *
 * The rest of a product is at most 2^-52 of the anchor, so n rests, each rounded and then added,
 * err by less than n^2 2^-104 of the anchor. That covers underflow: the anchor is at least 2^-600.
 */
INLINE bool try_anchor(state *s, stretch t, bool products, f64 *anchor) {
    anchored_chain sums[CHAINS];
    const f64 guess = *anchor;
    sum_anchored(sums, watched(t), products, REALS(0), REALS(guess));
    reals parts[2 * CHAINS], moved = REALS(0);
    UNROLL
    for (int k = 0; k < CHAINS; k++) {
        parts[k] = sums[k].sum - guess;
        parts[CHAINS + k] = sums[k].rests;
        moved += products ? sums[k].taken_sizes : parts[k];
    }
    const bool rounded = has_rounded(parts);
    if (ELEMENT == TYPE_F64 && has_met_subnormals(parts)) return false; /* add_run() is quicker */
    UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        moved += AS(f64, SWAP_LANES(i64, AS(i64, moved), distance));

    /* The next anchor is a power of two, so data that adds exactly still does beside it. */
    f64 reach[LANES], next[LANES];
    STORE(f64, moved, reach);
    STORE(f64, AS(f64, AS(i64, moved * ANCHOR_ROOM) & AS(i64, UNBOUNDED)), next);
    if (rounded) *anchor = next[0];
    if (!(reach[0] < 0x1p600) || (rounded && (reach[0] * 4 > guess || guess < 0x1p-600)))
        return false;

    UNROLL
    for (int k = 0; k < CHAINS; k++) {
        ball_add(&s->sum, parts[k]);
        ball_add(&s->sum, parts[CHAINS + k]);
    }
    if (rounded) s->sum.error += guess * 0x1p-104 * (CHAINS * chain_terms(t) * chain_terms(t));
    return true;
}

STATIC_ASSERT(PRODUCT_RANGE_BITS == 600, "try_anchor() keeps to the safe range");

/* The first attempt may only find a better anchor. */
INLINE bool add_anchored(state *s, stretch t, bool products, f64 *anchor) {
    const int attempts = HAS_SCALE(s) ? 0 : 2;
    NO_UNROLL
    for (int attempt = 0; attempt < attempts; attempt++)
        if (try_anchor(s, t, products, anchor)) return true;
    *anchor = 0;
    return false;
}

INLINE bool state_add_stretch(state *s, const job *j, stretch t, stretch_hints *hints) {
    (void)j;
    if (IS_SQUARES(j)) return add_anchored(s, t, false, &hints->anchor);
    if (ELEMENT == TYPE_F64) return add_anchored(s, t, true, &hints->anchor);
    pieces totals;
    const int cut = sum_in_pieces(t, &hints->delays, &totals);
    for (int k = 0; k < cut; k++)
        ball_add(&s->sum, k ? where_finite(totals.of[0], totals.of[k]) : totals.of[0]);
    return cut;
}

#endif
