/* The host's traversals for the states that pick an element. The loops of picks.h find the
 * winners, which then enter the states as terms. */
#ifndef CLR_KERNELS_REDUCE_CPU_PICKS_TRAVERSALS_H
#define CLR_KERNELS_REDUCE_CPU_PICKS_TRAVERSALS_H

#include "kernels/reduce/cpu/picks/picks.h"
#include "kernels/reduce/state/state.h"

INLINE clr_pick_job pick_job_of(const job *j, const memories *m) {
    const i8 *types = j->reduction.result_type;
    const bool magnitudes = types[FORMULA_PEAK] >= 0 && !TYPE_IS_UNSIGNED(ELEMENT);
    const bool least = magnitudes || types[FORMULA_MIN] >= 0 || types[FORMULA_ARGMIN] >= 0;
    return (clr_pick_job){j, m, ELEMENT, least, STATE_HAS(STATE, INDEXED), magnitudes};
}

/* In columns, the winner of row number n has the position `before` + n * `step`. */
OUTLINE void add_winners(state *restrict states, const job *j, const clr_winners *w, int outputs,
                         bool begins, i64 before, i64 step) {
    for (int v = 0; v * LANES < outputs; v++) {
        const i64 at = column_of(v, outputs);
        const items numbers = LOAD(ITEM, (const ITEM *)w->numbers + at);
        terms t = make_terms(LOAD(ITEM, (const ITEM *)w->elements + at), SPLAT(ITEM, 0), 0);
        drop_lanes(&t, numbers != 0);
        state s = states[v];
        if (begins) state_init(&s);
#if STATE_HAS(STATE, INDEXED)
        longs positions = before + CONVERT(i64, numbers) * step;
        if (!step) positions = LOAD(i64, w->positions + at);
        state_add_at(&s, &t, positions, j);
#else
        (void)before, (void)step;
        state_add(&s, &t, 1, j);
#endif
        states[v] = s;
    }
}

/* pick_in_rows() and pick_in_columns() return false if the tile does not suit their loops. */
INLINE bool pick_in_rows(const job *j, const memories *m) {
    const clr_picks *picks = IS_DENSE(j) ? clr_picks_for(ELEMENT, j->inner) : NULL;
    if (!picks) return false;
    const clr_pick_job pick = pick_job_of(j, m);
    clr_winners winners;
    state states[PICK_OUTPUTS / LANES];
    STORE(ITEM, SPLAT(ITEM, 0), (ITEM *)winners.elements);
    STORE(ITEM, SPLAT(ITEM, 0), (ITEM *)winners.numbers);
    if (STATE_HAS(STATE, INDEXED)) STORE(i64, SPLAT(i64, 0), winners.positions);
    for (u32 first = 0; first < j->outer; first += PICK_OUTPUTS) {
        const int outputs = (int)lesser(PICK_OUTPUTS, j->outer - first);
        if (picks->in_rows(&pick, first, outputs, &winners) && j->outputs == 1)
            repeat_note(j, *m, NOTE_SETTLED);
        add_winners(states, j, &winners, outputs, true, 0, 0);
        leave_state(states, j, m, 0, first, outputs);
    }
    repeat_note(j, *m, NOTE_SHORT_CUT);
    return true;
}

/* Most minima and maxima are their own results, and need no state. */
INLINE bool deliver_winners(const clr_pick_job *c, const clr_winners *w, u32 output, int outputs) {
    const outlet out = {c->job, *c->memory, output, LANES};
    const int result = c->least ? FORMULA_MIN : FORMULA_MAX;
    if (!c->job->finish || c->job->reduction.has_initial || result_type(out, result) != ELEMENT)
        return false;
    memcpy(result_address(out, result, 0), w->elements, (size_t)outputs * sizeof(ITEM));
    return true;
}

/* The rows are taken in the order of their positions. */
INLINE void pick_in_strip(const clr_picks *picks, const clr_pick_job *pick, u32 outer, u32 left,
                          int columns) {
    const job *j = pick->job;
    const i64 forth = j->index.middle < 0 ? -1 : 1, step = forth * j->index.middle;
    const u32 output = outer * j->inner + left;
    clr_winners winners;
    state states[PICK_OUTPUTS / LANES];
    for (i64 done = 0; done < j->middle; done += MOST_BAND_ROWS(ELEMENT)) {
        const place p = place_of(j, outer, forth > 0 ? done : j->middle - 1 - done, left);
        const clr_band band = {p.x,
                               j->mask_offset + p.y,
                               forth * j->x.middle,
                               forth * j->y.middle,
                               (int)lesser(MOST_BAND_ROWS(ELEMENT), j->middle - done),
                               columns};
        if (picks->in_columns(pick, &band, &winners) && band.rows == (i64)j->middle &&
            deliver_winners(pick, &winners, output, columns))
            return;
        /* A lone row has a step of 0, which add_winners() would take to mean rows. */
        add_winners(states, j, &winners, columns, done == 0, p.index - greater(step, 1),
                    greater(step, 1));
    }
    leave_state(states, j, pick->memory, 0, output, columns);
}

INLINE bool pick_in_columns(const job *j, const memories *m) {
    const clr_picks *picks = IS_DENSE(j) ? clr_picks_for(ELEMENT, j->inner) : NULL;
    if (!picks) return false;
    const clr_pick_job pick = pick_job_of(j, m);
    for (u32 outer = 0; outer < j->outer; outer++) {
        for (u32 left = 0, columns = 0; left < j->inner; left += columns) {
            columns = j->inner - left; /* the last strip has to fill a vector too */
            if (columns > PICK_OUTPUTS) columns = (u32)lesser(PICK_OUTPUTS, columns - picks->lanes);
            pick_in_strip(picks, &pick, outer, left, (int)columns);
        }
    }
    repeat_note(j, *m, NOTE_SHORT_CUT);
    return true;
}

#endif
