/* The comoment of a and b is n * sum(ab) - sum(a) * sum(b), which is n times the sum of the
 * products of their deviations. Centres do not change it. The arguments `a`, `b` and `ab` are the
 * OF_ of those three sums. */
#ifndef CLR_KERNELS_STATS_COMOMENT_H
#define CLR_KERNELS_STATS_COMOMENT_H

#include "kernels/stats/views.h"

#if SEES_BALLS

INLINE ball ball_comoment(const ball_view *v, int a, int b, int ab) {
    ball comoment = ball_times(v->sums[ab], v->count);
    ball_merge(&comoment, ball_negated(ball_multiply(v->sums[a], v->sums[b])));
    return comoment;
}

/* One copy of the code, for all but the variance of real elements. */
OUTLINE void find_comoment(ball *comoment, const ball_view *v, int a, int b, int ab) {
    *comoment = ball_comoment(v, a, b, ab);
}

#else

APART void find_comoment(clr_big *comoment, const exact_view *v, int a, int b, int ab) {
    clr_big term;
    clr_big_set(&term, false, (u64)v->count, 0);
    clr_big_multiply(comoment, &term, v->sums[ab]);
    clr_big_multiply(&term, v->sums[a], v->sums[b]);
    clr_big_subtract(comoment, &term);
}

#endif

#endif
