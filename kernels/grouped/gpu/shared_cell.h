/* A cell of a table that all work-items share, through atomic operations. A work-group keeps some
 * cells near, in local memory, and adds them to the table at its end. Words are little-endian. */
#ifndef CLR_KERNELS_GROUPED_GPU_SHARED_CELL_H
#define CLR_KERNELS_GROUPED_GPU_SHARED_CELL_H

#include "kernels/grouped/job.h"

#if defined cl_khr_int64_base_atomics && !NARROW_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define HAS_WIDE_ATOMICS 1
#else
#define HAS_WIDE_ATOMICS 0
#endif

/* The low halves of the near words come first, and NEAR_WORDS later the high ones. */
typedef struct {
    GLOBAL u64 *far;
    local u32 *near;
    u32 far_step, near_step; /* from word to word */
    bool is_near;
} cell;

INLINE GLOBAL u32 *far_half(cell c, int word, int upper) {
    return (GLOBAL u32 *)(c.far + (u32)word * c.far_step) + upper;
}

INLINE local u32 *near_half(cell c, int word, int upper) {
    return c.near + ((u32)word * c.near_step + upper * NEAR_WORDS);
}

/* For adding by halves: whoever makes the low half wrap carries into the high one. */
INLINE u32 high_addend(u64 value, u32 low_before) {
    return (u32)(value >> 32) + (low_before + (u32)value < low_before);
}

INLINE void cell_add(cell c, int word, u64 value) {
    if (c.is_near) {
        const u32 high = high_addend(value, atomic_add(near_half(c, word, 0), (u32)value));
        if (high) atomic_add(near_half(c, word, 1), high);
    } else if (value) {
#if HAS_WIDE_ATOMICS
        atom_add((GLOBAL u64 *)far_half(c, word, 0), value);
#else
        const u32 high = high_addend(value, atomic_add(far_half(c, word, 0), (u32)value));
        if (high) atomic_add(far_half(c, word, 1), high);
#endif
    }
}

INLINE void cell_flag(cell c, u32 bits) {
    if (c.is_near)
        atomic_or(near_half(c, 0, 0), bits);
    else
        atomic_or(far_half(c, 0, 0), bits);
}

INLINE void raise_half(cell c, int word, int upper, u32 value) {
    if (c.is_near)
        atomic_max(near_half(c, word, upper), value);
    else
        atomic_max(far_half(c, word, upper), value);
}

/* A round reads only halves that earlier ones have settled. */
INLINE void cell_raise(cell c, const tile_job *j, int word, u64 key, u64 rank) {
    const int position = j->table.form.position;
    const u32 round = j->round;
    if (round > ROUND_KEY_HIGH && *far_half(c, word, 1) != (u32)(key >> 32)) return;
    if (round > ROUND_KEY_LOW && *far_half(c, word, 0) != (u32)key) return;
    if (round > ROUND_POSITION_HIGH && *far_half(c, position, 1) != (u32)(rank >> 32)) return;
    const bool of_key = round <= ROUND_KEY_LOW;
    const int upper = round == ROUND_KEY_HIGH || round == ROUND_POSITION_HIGH;
    raise_half(c, of_key ? word : position, upper, (u32)((of_key ? key : rank) >> 32 * upper));
}

#endif
