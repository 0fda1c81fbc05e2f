/* The winners of outputs whose elements are neighbours, a stretch at a time. */
#ifndef CLR_KERNELS_REDUCE_CPU_PICKS_ROWS_H
#define CLR_KERNELS_REDUCE_CPU_PICKS_ROWS_H

#include "kernels/reduce/cpu/picks/stretches.h"

/* The best stretch so far. Its winner's place is sought only once it is needed. */
typedef struct {
    stretch stretch; /* has no items once `position` is the winner's */
    i64 position;    /* until then that of its first item */
} champion;

INLINE i64 position_of(champion *c, const order *o, KEY rank, i64 step) {
    const stretch t = c->stretch;
    if (t.items) c->position += step * place_of_rank(o, t.x, t.mask, t.items, rank, step < 0);
    c->stretch.items = 0;
    return c->position;
}

INLINE i64 last_position(const champion *c, i64 step) {
    return c->position + step * greater(c->stretch.items - 1, 0);
}

/* Of two champions with this rank, whether the winner of the `next` comes first. */
INLINE bool wins_tie(champion *next, champion *best, const order *o, KEY rank, i64 step) {
    return lesser(next->position, last_position(next, step)) <
               greater(best->position, last_position(best, step)) &&
           position_of(next, o, rank, step) < position_of(best, o, rank, step);
}

/* The rank that no later element can beat, if the search is to stop at one. */
INLINE rank_or_none enough_of(const clr_contest *c, const order *o) {
    const bool may_settle = c->job->reduction.may_settle;
    if (may_settle && (o->truths || !c->indexed))
        return (rank_or_none){(KEY)(!c->least ^ o->turn[0]), true};
    return (rank_or_none){o->nan, c->indexed ? may_settle : TYPE_IS_FLOAT(ELEMENT)};
}

/* Truths often settle a search at once, so their stretches start short. */
INLINE rank_or_none search(champion *best, const clr_contest *c, const order *o,
                           rank_or_none enough, u32 output) {
    const job *j = c->job;
    const i64 usual = PICK_STRETCH_BYTES / TYPE_BYTES(ELEMENT), length = j->inner;
    i64 items = TYPE_BYTES(ELEMENT) == 1 && enough.found ? FIRST_LEAD_ITEMS : usual;
    rank_or_none lead = {KEY_MIN, false};
    for (i64 middle = 0; middle < j->middle; middle++) {
        const place row = place_of(j, output, middle, 0);
        for (i64 at = 0; at < length; items = lesser(4 * items, usual)) {
            champion next = {{(const ITEM *)c->memory->x + row.x + at,
                              (const i8 *)c->memory->y + (j->mask_offset + row.y + at),
                              length - at < items + LANES ? length - at : items},
                             row.index + at * j->index.inner};
            at += next.stretch.items;
            const rank_or_none top = top_of(o, next.stretch, lead.rank, c->indexed);
            if (!top.found || top.rank < lead.rank) continue;
            if (!lead.found || top.rank > lead.rank ||
                (c->indexed && wins_tie(&next, best, o, top.rank, j->index.inner)))
                *best = next;
            lead = top;
            if (enough.found && top.rank >= enough.rank) return lead;
        }
    }
    return lead;
}

static bool in_rows(const clr_contest *c, u32 first_output, int outputs, clr_winners *restrict w) {
    const order o = order_of(c);
    const rank_or_none enough = enough_of(c, &o);
    rank_or_none top = {KEY_MIN, false};
    for (int k = 0; k < outputs; k++) {
        champion best = {{NULL, NULL, 0}, 0};
        top = search(&best, c, &o, enough, first_output + k);
        ((ITEM *)w->elements)[k] = elements_of(&o, SPLAT(KEY, top.rank), c->indexed)[0];
        ((ITEM *)w->numbers)[k] = top.found;
        if (c->indexed) w->positions[k] = position_of(&best, &o, top.rank, c->job->index.inner);
    }
    return enough.found && top.found && top.rank >= enough.rank;
}

#endif
