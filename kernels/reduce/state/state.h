/* The kernel's state, and its records in memory.
 *
 * A state holds LANES independent accumulators. Its file defines the type `state`, all of whose
 * fields are vectors of lanes as wide as WORD, and:
 *
 *   state_init(s)
 *   state_add(s, block, n, job)   n vectors of terms, where n is a constant up to 2 * BLOCK
 *   state_merge(s, other)         lane by lane
 *   state_finish(s, outlet)       delivers the results that the job wants
 *
 * Some traits bring more hooks:
 *
 *   EXACT_TIER   state_carry(s)                      readies it to be merged
 *   SPREADS      state_finish_pair(s, imaginary, outlet)
 *   INDEXED      state_add_at(s, terms, positions, job)   on the host
 *   MAY_SETTLE   state_is_settled(s, job)            whether later elements can change no result
 *   plain sums   state_add_parts() and state_finish_parts(), as sum.h has them
 *   ..._RUNS     state_add_stretch(), as cpu/long_rows.h describes it */
#ifndef CLR_KERNELS_REDUCE_STATE_STATE_H
#define CLR_KERNELS_REDUCE_STATE_STATE_H

#include "kernels/base/deliver.h"

#if STATE == STATE_SUM
#include "kernels/reduce/state/sum.h"
#elif STATE == STATE_DOT
#include "kernels/reduce/state/dot.h"
#elif STATE == STATE_MOMENTS
#include "kernels/reduce/state/variance.h"
#elif STATE_HAS(STATE, EXACT_TIER)
#include "kernels/reduce/state/exact.h"
#elif STATE == STATE_WRAP_SUM || STATE == STATE_WRAP_DOT
#include "kernels/reduce/state/wrap.h"
#elif STATE == STATE_RANGE
#include "kernels/reduce/state/range.h"
#elif STATE == STATE_ARG
#include "kernels/reduce/state/arg.h"
#elif STATE == STATE_TALLY
#include "kernels/reduce/state/tally.h"
#endif

#if !STATE_HAS(STATE, EXACT_TIER)
INLINE void state_carry(state *s) { (void)s; }
#endif

#if !STATE_HAS(STATE, MAY_SETTLE)
#define state_is_settled(s, j) false
#endif

#ifndef WORD
#define WORD i64
#endif
#define STATE_WORDS ((int)(sizeof(state) / sizeof(VECTOR(WORD))))

/* A record is one lane of a state, so kernels with any number of lanes can read each other's. */
#if LANES == 1

typedef state record;

INLINE void read_records(state *s, GLOBAL const record *first, i64 step, int lanes) {
    (void)step, (void)lanes;
    *s = *first;
}

INLINE void write_record(GLOBAL record *to, const state *s, int lane) {
    (void)lane;
    *to = *s;
}

INLINE void merge_lanes(state *s) { (void)s; }

INLINE void copy_lanes(state *to, const state *from, int first) {
    (void)first;
    *to = *from;
}

#else

typedef struct {
    WORD words[STATE_WORDS];
} record;

typedef union {
    state whole;
    VECTOR(WORD) vectors[STATE_WORDS];
    WORD words[STATE_WORDS][LANES];
} state_words;

/* Fills the first `lanes` lanes from records `step` apart, and leaves the others empty. */
INLINE void read_records(state *s, GLOBAL const record *first, i64 step, int lanes) {
    state_words view;
    state_init(&view.whole);
    NO_UNROLL
    for (int lane = 0; lane < lanes; lane++)
        for (int k = 0; k < STATE_WORDS; k++) view.words[k][lane] = first[lane * step].words[k];
    *s = view.whole;
}

INLINE void write_record(GLOBAL record *to, const state *s, int lane) {
    for (int k = 0; k < STATE_WORDS; k++) to->words[k] = ((const state_words *)s)->words[k][lane];
}

/* Leaves the merge of all lanes in each. */
OUTLINE void merge_lanes(state *restrict s) {
    NO_UNROLL
    for (int distance = LANES / 2; distance > 0; distance /= 2) {
        state_words view, swapped;
        view.whole = *s;
        UNROLL
        for (int k = 0; k < STATE_WORDS; k++)
            swapped.vectors[k] = SWAP_LANES(WORD, view.vectors[k], distance);
        state_merge(s, &swapped.whole);
    }
}

/* Copies the lanes from `first` on. */
INLINE void copy_lanes(state *to, const state *from, int first) {
    state_words *target = (state_words *)to;
    const state_words *source = (const state_words *)from;
    UNROLL
    for (int k = 0; k < STATE_WORDS; k++)
        target->vectors[k] = PICK(WORD, LANE_NUMBERS(WORD) >= SPLAT(WORD, first),
                                  source->vectors[k], target->vectors[k]);
}

#endif

INLINE GLOBAL record *record_at(const job *j, memories m, i64 part, i64 output) {
    return (GLOBAL record *)(m.records + j->records_offset_bytes) + (part * j->outputs + output);
}

#if ON_DEVICE
/* Every kernel starts with this. The host engine sets its own floating-point mode. */
INLINE void check_mode(const job *j, memories m) {
#if STATE_HAS(STATE, FAST_TIER)
    if (get_local_id(0) == 0 && !mode_is_standard(j->reduction.one))
        m.notes[NOTE_ODD_MODE] = j->note_tag;
#endif
}
#endif

/* The states of some neighbouring outputs have a lane for each. The last vector overlaps the one
 * before, rather than leave lanes idle. */
INLINE i64 column_of(int vector, i64 columns) {
    return greater(lesser((i64)vector * LANES, columns - LANES), 0);
}

OUTLINE void finish_state(state *restrict states, const job *restrict j, const memories *m,
                          u32 output, int outputs) {
    outlet out = {j, *m, output, (int)lesser(LANES, outputs)};
    for (int v = 0; v * LANES < outputs; v++) {
        out.output = output + column_of(v, outputs);
        state_finish(&states[v], out);
    }
}

OUTLINE void leave_records(state *states, const job *j, const memories *m, u32 part, u32 output,
                           int outputs) {
    for (int k = 0; k < outputs; k++) {
        u32 slot = part, owner = output + k;
        if (j->fold > 1) {
            const u32 columns = j->inner / j->fold, column = owner % j->inner;
            slot = part * j->fold + column / columns;
            owner = owner / j->inner * columns + column % columns;
        }
        state_carry(&states[k / LANES]);
        write_record(record_at(j, *m, j->first_part + slot, owner), &states[k / LANES],
                     k - (int)column_of(k / LANES, outputs));
    }
}

/* Ends a traversal for so many `outputs`, from `output` on. */
INLINE void leave_state(state *states, const job *j, const memories *m, u32 part, u32 output,
                        int outputs) {
    if (j->finish)
        finish_state(states, j, m, output, outputs);
    else
        leave_records(states, j, m, part, output, outputs);
}

#endif
