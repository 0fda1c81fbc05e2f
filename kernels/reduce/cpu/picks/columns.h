/* The winners of a band's columns, a lane for each. The last vector overlaps the one before. */
#ifndef CLR_KERNELS_REDUCE_CPU_PICKS_COLUMNS_H
#define CLR_KERNELS_REDUCE_CPU_PICKS_COLUMNS_H

#include <stdlib.h>

#include "kernels/reduce/cpu/picks/ranks.h"

typedef struct {
    keys rank;
    items number; /* as in clr_winners */
} column_best;

/* Reading a row twice changes nothing, so the last row fills up the last sweep. */
INLINE void sweep_band(column_best *restrict bests, const ranking *o, const memories *m, clr_band b,
                       bool indexed, bool filtered) {
    const i64 ahead = PICK_ROWS * b.x_step + (llabs(b.x_step) < 256 ? PREFETCH_BYTES : 0);
    for (int row = 0; row < b.rows; row += PICK_ROWS) {
        const ITEM *x[PICK_ROWS];
        i64 masks[PICK_ROWS];
        UNROLL
        for (int k = 0; k < PICK_ROWS; k++) {
            x[k] = (const ITEM *)m->x + (b.x + lesser(row + k, b.rows - 1) * b.x_step);
            masks[k] = b.mask + lesser(row + k, b.rows - 1) * b.mask_step;
        }
        column_best *l = bests;
        for (i64 next = 0; next < b.columns; next += LANES, l++) {
            const i64 at = lesser(next, b.columns - LANES);
            column_best own = *l;
            UNROLL
            for (int k = 0; k < PICK_ROWS; k++) {
                PREFETCH((size_t)(x[k] + at) + ahead * TYPE_BYTES(ELEMENT), 2);
                const keys keeps = load_keeps(o, (const i8 *)m->y, masks[k] + at, filtered);
                keys ranks = ranks_of(o, load_flipped(o, x[k] + at, filtered), indexed);
                if (filtered) ranks = PICK(KEY, keeps, ranks, SPLAT(KEY, KEY_MIN));
                keys wins = ranks > own.rank;
                if (filtered) wins |= keeps & (own.number == 0);
                own.rank = greater_ranks(own.rank, ranks);
                if (indexed)
                    own.number = PICK(ITEM, wins, SPLAT(ITEM, row + k + 1), own.number);
                else if (filtered)
                    own.number |= AS(ITEM, keeps);
            }
            l->rank = own.rank;
            if (indexed || filtered) l->number = own.number;
        }
    }
}

static bool in_columns(const clr_pick_job *c, const clr_band *b, clr_winners *w) {
    const ranking o = ranking_of(c);
    const bool indexed = c->indexed, filtered = o.filtered;
    const int columns = b->columns;
    column_best bests[PICK_OUTPUTS / LANES];
    for (int v = 0; v * LANES < columns; v++)
        bests[v] = (column_best){SPLAT(KEY, KEY_MIN), SPLAT(ITEM, !filtered)};
    if (indexed && filtered)
        sweep_band(bests, &o, c->memory, *b, true, true);
    else if (indexed)
        sweep_band(bests, &o, c->memory, *b, true, false);
    else if (filtered)
        sweep_band(bests, &o, c->memory, *b, false, true);
    else
        sweep_band(bests, &o, c->memory, *b, false, false);
    keys odd = SPLAT(KEY, 0);
    for (int v = 0; v * LANES < columns; v++) {
        const i64 at = lesser((i64)v * LANES, columns - LANES);
        const items elements = elements_of(&o, bests[v].rank, indexed);
        const items numbers = bests[v].number & AS(ITEM, bests[v].rank >= o.lowest);
        STORE(ITEM, elements, (ITEM *)w->elements + at);
        STORE(ITEM, numbers, (ITEM *)w->numbers + at);
        odd |= (numbers == 0) | nan_lanes(elements);
    }
    return !ANY(odd);
}

#endif
