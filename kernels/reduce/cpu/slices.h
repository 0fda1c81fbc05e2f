/* The CPU-shaped traversals, which the host engine runs too. A worker reads a long slice by itself,
 * with no barrier and no local memory. */
#ifndef CLR_KERNELS_REDUCE_CPU_SLICES_H
#define CLR_KERNELS_REDUCE_CPU_SLICES_H

#include "kernels/reduce/cpu/runs.h"
#include "kernels/reduce/cpu/x86/inexact_flag.h"

/* A device builds only the short cut that its launch asks for. */
#if ON_DEVICE
#define MAY_USE(feature, traversal) (FEATURES & (feature) && TRAVERSAL == (traversal))
#define USES(j, feature) true
#elif defined FOR_SIZE
#define MAY_USE(feature, traversal) 0
#else
#define MAY_USE(feature, traversal) 1
#define USES(j, feature) ((j)->features & (feature))
#endif

#define WITH_PLAIN_SUMS (HAS_INEXACT_FLAG && HAS_PLAIN_SUMS(STATE, ELEMENT))
#define WITH_FEW_ROWS (WITH_PLAIN_SUMS && MAY_USE(FEATURE_FEW, TRAVERSAL_SLICE_ROWS))
#define WITH_FEW_COLUMNS (WITH_PLAIN_SUMS && MAY_USE(FEATURE_FEW, TRAVERSAL_SLICE_COLUMNS))
#define WITH_BANDS (WITH_PLAIN_SUMS && MAY_USE(FEATURE_LONG, TRAVERSAL_SLICE_COLUMNS))
#define WITH_STRETCHES                                                                             \
    (HAS_STRETCHES(STATE, ELEMENT) && MAY_USE(FEATURE_LONG, TRAVERSAL_SLICE_ROWS) &&               \
     (!STATE_HAS(STATE, FAST_TIER) || WITH_PLAIN_SUMS || (HAS_INEXACT_FLAG && HAS_FMA)))

#if WITH_STRETCHES
#include "kernels/reduce/cpu/long_rows.h"
#endif
#if WITH_FEW_ROWS || WITH_FEW_COLUMNS
#include "kernels/reduce/cpu/x86/few_terms.h"
#endif
#if WITH_BANDS
#include "kernels/reduce/cpu/x86/long_columns.h"
#endif

/* Part `part` of `parts` begins here, on a multiple of `unit`. */
INLINE i64 part_start(u32 extent, u32 part, u32 parts, u32 unit) {
    if (parts == 1) return part ? extent : 0;
    return lesser(extent, divide_up(extent, unit) * part / parts * unit);
}

/* Returns whether the state is settled. It looks after ever longer leads, so a row is read at most
 * a few times as far as need be. */
INLINE bool add_row(state *s, const job *j, const memories *m, place first, i64 length) {
    const bool may_settle = STATE_HAS(STATE, MAY_SETTLE) && j->reduction.may_settle;
    for (i64 done = 0, lead = may_settle ? FIRST_LEAD_ITEMS : length; done < length;
         done += lead, lead *= 4) {
        const place p = along_inner(j, first, done);
#if WITH_STRETCHES
        if (USES(j, FEATURE_LONG))
            add_long_run(s, j, m, p, lesser(lead, length - done));
        else
#endif
            add_run(s, j, m, p, lesser(lead, length - done));
        if (may_settle && state_is_settled(s, j)) return true;
    }
    return false;
}

/* One part of the outputs from `first` to `end`, which leave a vector at a time. */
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
#if WITH_FEW_ROWS
    if (USES(j, FEATURE_FEW)) {
        outlook cuts = first_outlook();
        for (u32 output = first; output < end; output += FEW_BATCH) {
            const int outputs = (int)lesser(FEW_BATCH, end - output);
            if (!leave_batch(j, m, batch_of_rows(j, output, outputs), output, &cuts))
                sweep_rows(j, m, 0, output, output + outputs);
        }
        return;
    }
#endif
    sweep_rows(j, m, worker % parts, first, end);
}

/* Sweeps one part of the rows across a strip of columns, a lane for each. */
OUTLINE void sweep_strip(const job *j, const memories *m, const strip *t) {
    state states[STRIP_COLUMNS(STATE) / LANES];
    for (int v = 0; v * LANES < t->columns; v++) state_init(&states[v]);
    i64 done = 0;
#if WITH_BANDS
    if (USES(j, FEATURE_LONG)) done = add_bands(states, j, m, t);
#endif
    add_rows(states, j, m, along_middle(j, t->corner, done), t->rows - done, t->columns);
    leave_state(states, j, m, t->part, t->output, t->columns);
}

/* Strips are `team` columns wide, but the last takes from the one before to fill a vector. */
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
#if WITH_FEW_COLUMNS
    outlook cuts = {0};
    if (USES(j, FEATURE_FEW)) cuts = first_outlook();
#endif
    for (u32 k = first; k < end; k++) {
        const u32 outer = k / across, left = strip_start(j, k % across);
        const int columns = (int)(strip_start(j, k % across + 1) - left);
        const strip t = {place_of(j, outer, top, left), rows, columns, part,
                         outer * j->inner + left};
#if WITH_FEW_COLUMNS
        if (USES(j, FEATURE_FEW) && leave_batch(j, m, batch_of_columns(j, &t), t.output, &cuts))
            continue;
#endif
        sweep_strip(j, m, &t);
    }
}

#endif
