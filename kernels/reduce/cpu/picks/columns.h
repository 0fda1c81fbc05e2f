/* The winners of a band's columns, with a lane for each. The last vector overlaps the one before.
 */
#ifndef CLR_KERNELS_REDUCE_CPU_PICKS_COLUMNS_H
#define CLR_KERNELS_REDUCE_CPU_PICKS_COLUMNS_H

#include <stdlib.h>

#include "kernels/reduce/cpu/picks/ranks.h"

typedef struct {
    keys rank;
    items number; /* as in clr_winners */
} leader;

/* A row that comes again changes nothing, so the last one fills up the last sweep. */
INLINE void sweep_band(leader *restrict leaders, const order *o, const memories *m, clr_band b,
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
        leader *l = leaders;
        for (i64 next = 0; next < b.columns; next += LANES, l++) {
            const i64 at = lesser(next, b.columns - LANES);
            leader own = *l;
            UNROLL
            for (int k = 0; k < PICK_ROWS; k++) {
                PREFETCH((size_t)(x[k] + at) + ahead * TYPE_BYTES(ELEMENT), 2);
                const keys keeps = load_keeps(o, (const i8 *)m->y, masks[k] + at, filtered);
                keys ranks = ranks_of(o, load_turned(o, x[k] + at, filtered), indexed);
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

static bool in_columns(const clr_contest *c, const clr_band *b, clr_winners *w) {
    const order o = order_of(c);
    const bool indexed = c->indexed, filtered = o.filtered;
    const int columns = b->columns;
    leader leaders[PICK_OUTPUTS / LANES];
    for (int v = 0; v * LANES < columns; v++)
        leaders[v] = (leader){SPLAT(KEY, KEY_MIN), SPLAT(ITEM, !filtered)};
    if (indexed && filtered)
        sweep_band(leaders, &o, c->memory, *b, true, true);
    else if (indexed)
        sweep_band(leaders, &o, c->memory, *b, true, false);
    else if (filtered)
        sweep_band(leaders, &o, c->memory, *b, false, true);
    else
        sweep_band(leaders, &o, c->memory, *b, false, false);
    keys odd = SPLAT(KEY, 0);
    for (int v = 0; v * LANES < columns; v++) {
        const i64 at = lesser((i64)v * LANES, columns - LANES);
        const items elements = elements_of(&o, leaders[v].rank, indexed);
        const items numbers = leaders[v].number & AS(ITEM, leaders[v].rank >= o.lowest);
        STORE(ITEM, elements, (ITEM *)w->elements + at);
        STORE(ITEM, numbers, (ITEM *)w->numbers + at);
        odd |= (numbers == 0) | nan_lanes(elements);
    }
    return !ANY(odd);
}

#endif
