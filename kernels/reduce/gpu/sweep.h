/* The inner loop of the GPU-shaped traversals. */
#ifndef CLR_KERNELS_REDUCE_GPU_SWEEP_H
#define CLR_KERNELS_REDUCE_GPU_SWEEP_H

#include "kernels/reduce/gpu/loads.h"
#include "kernels/reduce/gpu/team.h"

/* What takes the terms, how many loads make a round, and how they become blocks. Along columns,
 * each item of a load has a state of its own. */
#if TRAVERSAL == TRAVERSAL_GROUP_COLUMNS

#define LOADS COLUMN_LOADS(STATE, ELEMENT)
#define LOADS_AHEAD COLUMNS_LOAD_AHEAD(STATE)
typedef state accumulator;

INLINE void add_loads(state *states, const loads *loaded, int count, const job *j, memories m,
                      place p, place step) {
    UNROLL
    for (int item = 0; item < LOAD_ITEMS; item++) {
        terms block[LOADS * ITEM_TERMS];
        place places[LOADS];
        UNROLL
        for (int k = 0; k < count; k++) {
            take_terms(&block[k * ITEM_TERMS], j, &loaded[k], item);
            places[k] = along_dense(j, advance(p, step, k), item);
        }
        complete_terms(block, count, j, m, places);
        state_add(&states[item], block, count * ITEM_TERMS, j);
    }
}

#else

#if TRAVERSAL == TRAVERSAL_GROUP_BINS
#include "kernels/reduce/gpu/bins.h"
typedef bins accumulator;
#define accumulate bins_add
#else
typedef state accumulator;
#define accumulate state_add
#endif

/* Loads in flight, and how many of them make one block of terms. */
#define LOADS (LOAD_ITEMS == 1 ? BLOCK : ROW_WIDE_LOADS)
#define LOADS_AHEAD true
#define LOADS_TO_BLOCK (LOAD_ITEMS * LOADS <= 2 * BLOCK ? LOADS : 2 * BLOCK / LOAD_ITEMS)

INLINE void add_loads(accumulator *a, const loads *loaded, int count, const job *j, memories m,
                      place p, place step) {
    const int to_block = count < LOADS_TO_BLOCK ? count : LOADS_TO_BLOCK;
    terms block[LOADS_TO_BLOCK * LOAD_ITEMS];
    place places[LOADS_TO_BLOCK * LOAD_ITEMS];
    UNROLL
    for (int k = 0; k < count; k++) {
        UNROLL
        for (int item = 0; item < LOAD_ITEMS; item++) {
            const int at = k % to_block * LOAD_ITEMS + item;
            take_terms(&block[at], j, &loaded[k], item);
            places[at] = along_dense(j, advance(p, step, k), item);
        }
        if ((k + 1) % to_block) continue;
        complete_terms(block, to_block * LOAD_ITEMS, j, m, places);
        accumulate(a, block, to_block * LOAD_ITEMS, j);
    }
}

#endif

/* Whether later elements can change no result. Only bytes and truths often come to that. */
INLINE bool is_settled(const accumulator *a, const job *j) {
    bool settled = STATE_HAS(STATE, MAY_SETTLE) && TYPE_BYTES(ELEMENT) == 1;
    UNROLL
    for (int k = 0; k < (TRAVERSAL == TRAVERSAL_GROUP_COLUMNS ? LOAD_ITEMS : 1); k++)
        settled = settled && j->reduction.may_settle && state_is_settled(&a[k], j);
    return settled;
}

INLINE void load_round(loads *loaded, const job *j, memories m, place p, place step) {
    UNROLL
    for (int k = 0; k < LOADS; k++) loaded[k] = load_wide(j, m, advance(p, step, k));
}

/* Adds `count` loads, `step` apart. With LOADS_AHEAD the next round is in flight while this one is
 * added. That takes registers, but without it the compiler delays loads to spare them. */
OUTLINE void sweep(accumulator *a, const job *j, memories m, place p, place step, u32 count) {
    loads loaded[LOADS], next[LOADS];
    if (LOADS_AHEAD && count >= LOADS) load_round(next, j, m, p, step);
    NO_UNROLL
    for (; count >= LOADS; count -= LOADS, p = advance(p, step, LOADS)) {
        if (!LOADS_AHEAD) load_round(next, j, m, p, step);
        UNROLL
        for (int k = 0; k < LOADS; k++) loaded[k] = next[k];
        if (LOADS_AHEAD && count >= 2 * LOADS)
            load_round(next, j, m, advance(p, step, LOADS), step);
        add_loads(a, loaded, LOADS, j, m, p, step);
        if (is_settled(a, j)) return;
    }
    NO_UNROLL
    for (; count > 0; count--, p = advance(p, step, 1)) {
        loaded[0] = load_wide(j, m, p);
        add_loads(a, loaded, 1, j, m, p, step);
    }
}

#endif
