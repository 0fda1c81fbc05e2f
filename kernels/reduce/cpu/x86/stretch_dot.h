/* The short cuts to the sum of a stretch's products or squares. */
#ifndef CLR_KERNELS_REDUCE_CPU_X86_STRETCH_DOT_H
#define CLR_KERNELS_REDUCE_CPU_X86_STRETCH_DOT_H

#include "kernels/reduce/cpu/x86/anchored.h"
#include "kernels/reduce/cpu/x86/stretch_pieces.h"

#define STRETCH_LENGTH STRETCH_ITEMS

typedef struct {
    outlook cuts;
    f64 anchor;
} hints;

/* The anchor is a guess. This adds the products if no operation has rounded, or if the sums have
 * moved by at most a quarter of it, and guesses again if one has rounded.
 *
 * The rest of a product is at most 2^-52 of the anchor, so n of them, each rounded and then added,
 * err by less than n^2 2^-104 of it. That covers underflow, since the anchor is at least 2^-600. */
INLINE bool try_anchor(state *s, stretch t, bool products, f64 *anchor) {
    anchored sums[CHAINS];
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

    /* A power of two, so that it adds no bits of its own to data that adds exactly. */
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

INLINE bool is_special(const state *s) { return ANY(s->sum.high - s->sum.high != 0.0); }

/* Once a factor of a row is not finite, only the products that have such a one count. Returns
 * whether that is so by now. */
OUTLINE bool add_specials(state *s, stretch t) {
    reals sum = REALS(0);
    for (i64 step = 0; step < t.steps; step++) {
        reals own = REALS(0);
        UNROLL
        for (int load = 0; load < STEP_LOADS; load++) {
            const reals x = widen(load_of(t, t.x, step, load)),
                        y = widen(load_of(t, t.y, step, load));
            own += PICK(f64, FUSED(x, REALS(0), y - y) == 0.0, REALS(0), x * y);
        }
        sum += own;
    }
    s->sum.high += sum;
    return is_special(s);
}

INLINE bool add_products(state *s, stretch t, bool products, f64 *anchor) {
    const int attempts = HAS_SCALE(s) || is_special(s) ? 0 : 2;
    NO_UNROLL
    for (int attempt = 0; attempt < attempts; attempt++)
        if (try_anchor(s, t, products, anchor)) return true;
    *anchor = 0;
    return add_specials(s, t);
}

INLINE bool state_add_stretch(state *s, const job *j, const memories *m, stretch t, hints *h) {
    (void)j, (void)m;
    if (IS_SQUARES(j)) return add_products(s, t, false, &h->anchor);
    if (ELEMENT == TYPE_F64) return add_products(s, t, true, &h->anchor);
    pieces totals;
    const int cut = sum_in_pieces(t, &h->cuts, &totals);
    for (int k = 0; k < cut; k++)
        ball_add(&s->sum, k ? where_finite(totals.of[0], totals.of[k]) : totals.of[0]);
    return cut;
}

#endif
