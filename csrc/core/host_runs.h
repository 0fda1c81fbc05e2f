/* Part of host_kernels.c: short cuts through long runs of floats. One core reads its cache faster
 * than a state can take the elements, so these condense a stretch of them into a few terms first.
 */
#ifndef CLR_CORE_HOST_RUNS_H
#define CLR_CORE_HOST_RUNS_H

#include "core/inexact_flag.h"
#include "core/tuning.h"
#include "state.h"

#if (ELEMENT == TYPE_F32 || ELEMENT == TYPE_F64) &&                                                \
    (STATE == STATE_RANGE || (STATE == STATE_SUM && HAS_INEXACT_FLAG))

#if ELEMENT == TYPE_F32
#define FLOAT f32
#else
#define FLOAT f64
#endif

/* Each of these has its own accumulators, so that no operation waits for the one before. */
enum { CHAINS = 4, STEP_ITEMS = CHAINS * LANES };

INLINE items load_chain(const ITEM *step, int chain) {
    const ITEM *at = step + (ptrdiff_t)chain * LANES;
    if (chain * sizeof(items) % 64 == 0) PREFETCH((size_t)at + STRETCH_PREFETCH_BYTES, 1);
    return LOAD(ITEM, at);
}

#if STATE == STATE_SUM

INLINE bool has_short_cut(const job *j) {
    (void)j;
    return clr_inexact_flag_works();
}

/* Plain additions, which are exact if the processor says that none has rounded. To leave them room,
 * a float32 is widened, and a float64 cut into its upper 26 bits and its lower 27. */
INLINE bool add_stretch(state *s, const job *j, const ITEM *x, i64 length) {
    (void)j;
    reals upper[CHAINS] = {0}, lower[CHAINS] = {0};
    clr_lower_inexact_flag();
    for (i64 i = 0; i < length; i += STEP_ITEMS) {
        UNROLL
        for (int k = 0; k < CHAINS; k++) {
            const items bits = load_chain(x + i, k);
            const reals top = widen(ELEMENT == TYPE_F64 ? bits >> 27 << 27 : bits);
            upper[k] += top;
            if (ELEMENT == TYPE_F64) lower[k] += subtract_aside(widen(bits), top);
        }
    }
    reals sums[2] = {upper[0], lower[0]};
    UNROLL
    for (int k = 1; k < CHAINS; k++) sums[0] += upper[k], sums[1] += lower[k];
    if (clr_inexact_flag(sums) || ANY(sums[0] - sums[0] != 0.0)) return false;
    s->count += length / LANES;
    ball_add(&s->sum, sums[0]);
    if (ELEMENT == TYPE_F64) ball_add(&s->sum, sums[1]);
    return true;
}

#else

INLINE bool has_short_cut(const job *j) {
    const i8 *types = j->reduction.result_type;
    return types[RESULT_PEAK] < 0 && (types[RESULT_MIN] < 0) != (types[RESULT_MAX] < 0);
}

/* Comparisons of floats, which are right unless there is a NaN, as the plain sum shows, or the
 * winner is a zero, whose sign they ignore. */
INLINE bool add_winners(state *s, const job *j, const ITEM *x, i64 length, bool least) {
    VECTOR(FLOAT) winners[CHAINS], sums[CHAINS] = {0};
    UNROLL
    for (int k = 0; k < CHAINS; k++) winners[k] = AS(FLOAT, LOAD(ITEM, x));
    for (i64 i = 0; i < length; i += STEP_ITEMS) {
        UNROLL
        for (int k = 0; k < CHAINS; k++) {
            const VECTOR(FLOAT) next = AS(FLOAT, load_chain(x + i, k));
            winners[k] = least ? LEAST(FLOAT, winners[k], next) : GREATEST(FLOAT, winners[k], next);
            sums[k] += next;
        }
    }
    terms block[CHAINS];
    keys doubts = SPLAT(KEY, 0);
    UNROLL
    for (int k = 0; k < CHAINS; k++) {
        doubts |= (sums[k] != sums[k]) | (winners[k] == 0);
        block[k] = make_terms(j, AS(ITEM, winners[k]), SPLAT(ITEM, 0), 0);
    }
    if (ANY(doubts)) return false;
    state_add(s, block, CHAINS, j);
    return true;
}

INLINE bool add_stretch(state *s, const job *j, const ITEM *x, i64 length) {
    return j->reduction.result_type[RESULT_MIN] >= 0 ? add_winners(s, j, x, length, true)
                                                     : add_winners(s, j, x, length, false);
}

#endif

INLINE void add_run(state *s, const job *j, memories m, place first, i64 length);

/* add_run() takes a stretch that the short cut turns down, and more after each such stretch in a
 * row, so data that never suits it loses little. */
INLINE void add_run_by_stretches(state *s, const job *j, memories m, place first, i64 length) {
    const bool may =
        length >= LEAST_STRETCH_ITEMS && IS_DENSE(j) && !IS_FILTERED(j) && has_short_cut(j);
    for (i64 done = 0, detour = STRETCH_ITEMS; done < length;) {
        const place p = along_inner(j, first, done);
        const i64 left = length - done, stretch = lesser(STRETCH_ITEMS, left - left % STEP_ITEMS);
        if (may && stretch > 0 && add_stretch(s, j, (const ITEM *)m.x + p.x, stretch)) {
            done += stretch;
            detour = STRETCH_ITEMS;
        } else {
            const i64 items = may ? lesser(left, detour) : left;
            add_run(s, j, m, p, items);
            done += items;
            detour *= 4;
        }
    }
}

#define ADD_RUN add_run_by_stretches

#endif

#endif
