/* The CPU-shaped traversals, which the host engine runs too. A worker reads a long slice by itself,
 * with no barrier and no local memory. */
#ifndef CLR_KERNELS_REDUCE_CPU_SLICES_H
#define CLR_KERNELS_REDUCE_CPU_SLICES_H

#include "kernels/reduce/cpu/short_cuts.h"

/* Where part number `part` of `parts` begins: on a multiple of `unit`. */
INLINE i64 part_start(u32 extent, u32 part, u32 parts, u32 unit) {
    if (parts == 1) return part ? extent : 0;
    return lesser(extent, divide_up(extent, unit) * part / parts * unit);
}

/* Returns whether the state is settled. That is checked after leads that each grow fourfold, so a
 * row is read at most a few times as far as needed. */
INLINE bool add_row(state *s, const job *j, const memories *m, place first, i64 length) {
    const bool may_settle = STATE_HAS(STATE, MAY_SETTLE) && j->reduction.may_settle;
    for (i64 done = 0, lead = may_settle ? FIRST_LEAD_ITEMS : length; done < length;
         done += lead, lead *= 4) {
        const place p = along_inner(j, first, done);
        const i64 items = lesser(lead, length - done);
        if (USES(j, FEATURE_LONG))
            add_long_run(s, j, m, p, items);
        else
            add_run(s, j, m, p, items);
        if (may_settle && state_is_settled(s, j)) return true;
    }
    return false;
}

/* Adds one part of each output from `first` to `end`. The outputs are collected in the lanes of
 * one state, and finished a vector at a time. */
OUTLINE void sweep_rows(const job *j, const memories *m, u32 part, u32 first, u32 end) {
    const u32 middle_part = part / j->inner_parts, inner_part = part % j->inner_parts;
    const i64 top = part_start(j->middle, middle_part, j->middle_parts, 1);
    const i64 bottom = part_start(j->middle, middle_part + 1, j->middle_parts, 1);
    const i64 left = part_start(j->inner, inner_part, j->inner_parts, BLOCK * LANES);
    const i64 right = part_start(j->inner, inner_part + 1, j->inner_parts, BLOCK * LANES);
    state done, later;
    for (u32 output = first; output < end; output++) {
        const int lane = (int)((output - first) % LANES);
        state *s = lane ? &later : &done;
        bool settled = false;
        state_init(s);
        for (i64 middle = top; middle < bottom && !settled; middle++)
            settled = add_row(s, j, m, place_of(j, output, middle, left), right - left);
        if (settled && j->outputs == 1) repeat_note(j, *m, NOTE_SETTLED);
        merge_lanes(s);
        if (lane) copy_lanes(&done, s, lane);
        if (lane + 1 == LANES || output + 1 == end)
            leave_state(&done, j, m, part, output - lane, lane + 1);
    }
}

/* A worker takes one part of `span` outputs. */
OUTLINE void slice_rows(const job *j, const memories *m, u32 worker) {
    const u32 parts = j->middle_parts * j->inner_parts;
    const u32 first = worker / parts * j->span, end = (u32)lesser(j->outer, (i64)first + j->span);
    const bool in_batches = USES(j, FEATURE_FEW) && can_watch_rounding();
    cut_delays delays = {0};
    for (u32 output = first, outputs = 0; output < end; output += outputs) {
        outputs = in_batches ? (u32)lesser(FEW_BATCH, end - output) : end - output;
        if (!in_batches ||
            !leave_batch(j, m, batch_of_rows(j, output, (int)outputs), output, &delays))
            sweep_rows(j, m, worker % parts, output, output + outputs);
    }
}

/* Sweeps one part of the rows across a strip of columns, a lane for each. */
OUTLINE void sweep_strip(const job *j, const memories *m, const strip *t) {
    state states[STRIP_COLUMNS(STATE) / LANES];
    for (int v = 0; v * LANES < t->columns; v++) state_init(&states[v]);
    const bool in_bands = USES(j, FEATURE_LONG) && can_watch_rounding();
    const i64 done = in_bands ? add_bands(states, j, m, t) : 0;
    add_rows(states, j, m, along_middle(j, t->corner, done), t->rows - done, t->columns);
    leave_state(states, j, m, t->part, t->output, t->columns);
}

/* Strips are `team` columns wide. A last strip that would not fill a vector takes columns from
 * the strip before it. */
INLINE u32 strip_start(const job *j, u32 k) {
    const i64 left = (i64)k * j->team;
    return left >= j->inner ? j->inner : (u32)greater(lesser(left, (i64)j->inner - LANES), 0);
}

/* A worker takes one part of `span` strips. */
OUTLINE void slice_columns(const job *j, const memories *m, u32 worker) {
    const u32 across = (u32)divide_up(j->inner, j->team), part = worker % j->middle_parts;
    const u32 first = worker / j->middle_parts * j->span;
    const u32 end = (u32)lesser((i64)j->outer * across, (i64)first + j->span);
    const i64 top = part_start(j->middle, part, j->middle_parts, BLOCK);
    const i64 rows = part_start(j->middle, part + 1, j->middle_parts, BLOCK) - top;
    const bool in_batches = USES(j, FEATURE_FEW) && can_watch_rounding();
    cut_delays delays = {0};
    for (u32 k = first; k < end; k++) {
        const u32 outer = k / across, left = strip_start(j, k % across);
        const int columns = (int)(strip_start(j, k % across + 1) - left);
        const strip t = {place_of(j, outer, top, left), rows, columns, part,
                         outer * j->inner + left};
        if (!in_batches || !leave_batch(j, m, batch_of_columns(j, &t), t.output, &delays))
            sweep_strip(j, m, &t);
    }
}

#endif
