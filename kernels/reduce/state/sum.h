/* Sums, means and 1-norms in the fast tier. */
#ifndef CLR_KERNELS_REDUCE_STATE_SUM_H
#define CLR_KERNELS_REDUCE_STATE_SUM_H

#include "kernels/reduce/state/total.h"

typedef total state;

INLINE void state_init(state *s) { total_init(s); }

#if IS_SCALED
OUTLINE void fit_scale_to_terms(state *s, sizes found) {
    fit_scale(&s->sum, &s->scale, top_exponent(found), SUM_RANGE_BITS);
    ball_allow_drops(&s->sum, drops_any(found, s->scale, SUM_RANGE_BITS), SUM_RANGE_BITS);
}
#endif

/* Adds doubles, and leaves the count. Beside narrower elements there is room for any one. */
INLINE void add_reals(state *s, reals *x, int n) {
#if IS_SCALED
    sizes found = sizes_of(x, n);
    if (!are_usual(found, s->scale, SUM_RANGE_BITS)) {
        fit_scale_to_terms(s, found);
        scale_block(x, n, &found, s->scale, SUM_RANGE_BITS);
    }
    total_add_usual(s, x, n, found);
#else
    UNROLL
    for (int k = 0; k < n; k++) ball_add(&s->sum, x[k]);
#endif
}

INLINE void state_add(state *s, const terms *block, int n, const job *j) {
    s->count += count_valid(block, n);
#if IS_SCALED
    (void)j;
    reals x[2 * BLOCK];
    widen_block(x, block, n);
    add_reals(s, x, n);
#else
    total_add(s, block, n, j);
#endif
}

INLINE void state_merge(state *s, const state *other) {
    state term = *other;
    SHARE_SCALE(s, &term, SUM_RANGE_BITS);
    total_merge(s, &term);
}

/* The short way to finish, for sums that are plain doubles, as most sums of a few terms are. The
 * mean may be rounded twice: a midpoint m of a narrower type, times a count n below 2^28, is a
 * double, so any other sum is 2^-53 n m away, and its quotient does not round to m. */
INLINE bool finish_plain_total(const total *t, outlet out) {
    if (ANY((size_of(t->sum.low) + t->sum.error != t->sum.high * 0.0) | (t->count == 0) |
            (t->count >= 1 << 28)) ||
        HAS_SCALE(t))
        return false;
    const int result = wants(out, FORMULA_SUM) ? FORMULA_SUM : FORMULA_MEAN;
    reals value = t->sum.high;
    if (result == FORMULA_MEAN) value /= real_of(t->count);
    deliver(out, result, narrow(value, result_type(out, result)));
    return true;
}

INLINE void state_finish(const state *s, outlet out) {
    const int result = wants(out, FORMULA_SUM) ? FORMULA_SUM : FORMULA_MEAN;
    state all = *s;
    if (result == FORMULA_SUM && out.job->reduction.has_initial) {
        reals initial = AS(f64, initial_terms(out));
        add_reals(&all, &initial, 1);
    } else if (finish_plain_total(s, out)) {
        return;
    }
    note_if(out, NOTE_EMPTY, TRUTH(s->count == 0));
    total_finish(&all, out, result);
}

#if HAS_PLAIN_SUMS(STATE, ELEMENT)

/* Adds `count` terms to each lane, given as the first `n` of at most `most` parts of their exact
 * sum. A first part that is not finite is that sum by itself, and needs no scale. */
INLINE void state_add_parts(state *s, longs count, const reals *parts, int n, int most) {
    s->count += count;
    n = (int)lesser(n, most);
    NO_UNROLL
    for (int k = 0; k < n; k++) {
        reals part = where_finite(parts[0], parts[k]);
        add_reals(s, &part, 1);
    }
    s->sum.high += parts[0] - where_finite(parts[0], parts[0]);
}

/* Tries to deliver the result for just such parts, of at least one term. Without a scale or an
 * initial value, the state stays in registers. A zero sum is positive. */
INLINE bool state_finish_parts(longs count, const reals *parts, int n, int most, outlet out) {
    state s;
    total_init(&s);
    s.count += count;
    s.sum.high = parts[0] + 0.0;
    if (n > 1) s.sum.low = add_and_rest(&s.sum.high, where_finite(parts[0], parts[1]));
    if (most > 2 && n > 2) ball_add(&s.sum, where_finite(parts[0], parts[most - 1]));
#if IS_SCALED
    const reals finite = where_finite(parts[0], s.sum.high);
    if (!are_usual(sizes_of(&finite, 1), s.scale, SUM_RANGE_BITS)) return false;
#endif
    if (out.job->reduction.has_initial) return false;
    if (!finish_plain_total(&s, out))
        total_finish(&s, out, wants(out, FORMULA_SUM) ? FORMULA_SUM : FORMULA_MEAN);
    return true;
}

#endif

#endif
