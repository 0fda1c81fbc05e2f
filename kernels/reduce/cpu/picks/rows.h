/* The winners of outputs whose elements are neighbours, a segment at a time. */
#ifndef CLR_KERNELS_REDUCE_CPU_PICKS_ROWS_H
#define CLR_KERNELS_REDUCE_CPU_PICKS_ROWS_H

#include "kernels/reduce/cpu/picks/segments.h"

/* A segment that may hold the winner. The place of its winner is sought only once it is needed. */
typedef struct {
    segment segment; /* has no items once the winner has been sought */
    i64 position;    /* of the segment's first item until then, and afterwards of its winner */
} candidate;

INLINE i64 position_of(candidate *c, const ranking *o, KEY rank, i64 step) {
    const segment t = c->segment;
    if (t.items) c->position += step * place_of_rank(o, t.x, t.mask, t.items, rank, step < 0);
    c->segment.items = 0;
    return c->position;
}

INLINE i64 last_position(const candidate *c, i64 step) {
    return c->position + step * greater(c->segment.items - 1, 0);
}

/* Both candidates have this `rank`. Returns whether the winner of `next` has the lower position. */
INLINE bool wins_tie(candidate *next, candidate *best, const ranking *o, KEY rank, i64 step) {
    return lesser(next->position, last_position(next, step)) <
               greater(best->position, last_position(best, step)) &&
           position_of(next, o, rank, step) < position_of(best, o, rank, step);
}

/* The rank that no later element can beat, if the search may stop on finding it. */
INLINE rank_or_none unbeatable_rank(const clr_pick_job *c, const ranking *o) {
    const bool may_settle = c->job->reduction.may_settle;
    if (may_settle && (o->truths || !c->indexed))
        return (rank_or_none){(KEY)(!c->least ^ o->flip[0]), true};
    return (rank_or_none){o->nan, c->indexed ? may_settle : TYPE_IS_FLOAT(ELEMENT)};
}

/* Finds the winning rank of one output. Truths often settle a search at once, so for those the
 * segments start short. */
INLINE rank_or_none search(candidate *best, const clr_pick_job *c, const ranking *o,
                           rank_or_none unbeatable, u32 output) {
    const job *j = c->job;
    const i64 usual = PICK_SEGMENT_BYTES / TYPE_BYTES(ELEMENT), length = j->inner;
    i64 items = TYPE_BYTES(ELEMENT) == 1 && unbeatable.found ? FIRST_LEAD_ITEMS : usual;
    rank_or_none lead = {KEY_MIN, false};
    for (i64 middle = 0; middle < j->middle; middle++) {
        const place row = place_of(j, output, middle, 0);
        for (i64 at = 0; at < length; items = lesser(4 * items, usual)) {
            candidate next = {{(const ITEM *)c->memory->x + row.x + at,
                               (const i8 *)c->memory->y + (j->mask_offset + row.y + at),
                               length - at < items + LANES ? length - at : items},
                              row.index + at * j->index.inner};
            at += next.segment.items;
            const rank_or_none top = top_of(o, next.segment, c->indexed);
            if (!top.found || top.rank < lead.rank) continue;
            if (!lead.found || top.rank > lead.rank ||
                (c->indexed && wins_tie(&next, best, o, top.rank, j->index.inner)))
                *best = next;
            lead = top;
            if (unbeatable.found && top.rank >= unbeatable.rank) return lead;
        }
    }
    return lead;
}

static bool in_rows(const clr_pick_job *c, u32 first_output, int outputs, clr_winners *restrict w) {
    const ranking o = ranking_of(c);
    const rank_or_none unbeatable = unbeatable_rank(c, &o);
    rank_or_none top = {KEY_MIN, false};
    for (int k = 0; k < outputs; k++) {
        candidate best = {{NULL, NULL, 0}, 0};
        top = search(&best, c, &o, unbeatable, first_output + k);
        ((ITEM *)w->elements)[k] = elements_of(&o, SPLAT(KEY, top.rank), c->indexed)[0];
        ((ITEM *)w->numbers)[k] = top.found;
        if (c->indexed) w->positions[k] = position_of(&best, &o, top.rank, c->job->index.inner);
    }
    return unbeatable.found && top.found && top.rank >= unbeatable.rank;
}

#endif
