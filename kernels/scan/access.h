/* Loads elements and stores entries, a chunk at a time. Types and layouts are told at run time, so
 * one program serves them all. */
#ifndef CLR_KERNELS_SCAN_ACCESS_H
#define CLR_KERNELS_SCAN_ACCESS_H

#include "kernels/base/copy.h"
#include "kernels/scan/place.h"

#define HAS_WIDE_ACCESS (ON_DEVICE && CHUNK > 1)

#if LANES > 1
#include "kernels/scan/cpu/vectors_host.h"
#else
#define fetch_vectors(terms, j, m, p, range, shift, count) false
#define deliver_vectors(bits, j, m, p, range, shift, count) false
#endif

/* ---- Loads ---- */

static __attribute__((noinline, unused)) scan_term
any_term(GLOBAL const u8 *at, int type, int via_type, bool swapped, int partner) {
    u64 bits = load_element(at, type, swapped);
    if (partner && is_nan_bits(load_element(at + partner, type, swapped), type))
        bits = NAN_BITS(type);
    return term_of(via_type == type ? bits : convert_bits(bits, type, via_type), via_type);
}

#if HAS_WIDE_ACCESS
/* Loads a dense chunk as aligned vectors of four words, and shifts it into place. That reads up to
 * 12 bytes before it and after it, unless it is aligned itself. */
INLINE void load_wide(scan_term (*terms)[LANES], GLOBAL const u8 *at, int type) {
    const int words = CHUNK * TYPE_BYTES(type) / 4, skew = (int)((size_t)at & 15);
    GLOBAL const uint4 *fours = (GLOBAL const uint4 *)(at - skew);
    u32 w[2 * CHUNK + 4] = {0};
    UNROLL
    for (int k = 0; k <= words; k += 4) {
        if (k == words && !skew) break;
        const uint4 four = fours[k / 4];
        w[k] = four.x, w[k + 1] = four.y, w[k + 2] = four.z, w[k + 3] = four.w;
    }
    UNROLL
    for (int k = 0; k <= words; k++) w[k] = skew & 8 ? w[k + 2] : w[k];
    UNROLL
    for (int k = 0; k < CHUNK; k++) {
        const u64 bits = TYPE_BYTES(type) == 8 ? (u64)w[2 * k + 1] << 32 | w[2 * k]
                         : skew & 4            ? w[k + 1]
                                               : w[k];
        terms[k][0] = term_of(bits, type);
    }
}
#endif

/* `type` is a constant. */
INLINE void load_steps(scan_term (*terms)[LANES], int lane, const scan_job *j, GLOBAL const u8 *at,
                       i64 step, i64 position, int count, int type) {
#if HAS_WIDE_ACCESS
    if (j->wide && step == TYPE_BYTES(type) &&
        (((size_t)at & 15) == 0 || (position >= 3 && position + CHUNK + 3 <= j->length))) {
        load_wide(terms, at, type);
        return;
    }
#endif
    (void)j, (void)position, (void)count;
    EACH_STEP(count) terms[k][lane] = term_of(load_bits(at + k * step, type), type);
}

/* False for a type that has no loop of its own. */
INLINE bool load_plain(scan_term (*terms)[LANES], int lane, const scan_job *j, GLOBAL const u8 *at,
                       i64 step, i64 position, int count) {
#define LOOP_FOR(type)                                                                             \
    case type: load_steps(terms, lane, j, at, step, position, count, type); return true
    switch (j->type) {
#if !STATE_HAS(STATE, WRAPS)
        LOOP_FOR(TYPE_F32);
        LOOP_FOR(TYPE_F64);
#endif
#if !STATE_HAS(STATE, EXACT_TIER) && (!ON_DEVICE || STATE != STATE_RANGE)
        LOOP_FOR(TYPE_I32);
        LOOP_FOR(TYPE_I64);
#endif
    default: return false;
    }
#undef LOOP_FOR
}

/* Loads the steps `from` to `to` of a chunk that starts `x` bytes into the array. */
INLINE void load_lane(scan_term (*terms)[LANES], int lane, const scan_job *j,
                      const scan_memories *m, i64 x, int partner, i64 position, int from, int to,
                      int count) {
    const i64 step = j->step[SCAN_X];
    const bool whole = to - from == CHUNK_PART(count);
    if (!whole) EACH_STEP(count) terms[k][lane] = missing_term(j);
    if (LANES == 1 && j->plain && whole &&
        load_plain(terms, lane, j, m->x + x, step, position, count))
        return;
    EACH_STEP(count) {
        if (k < from || k >= to) continue;
        terms[k][lane] = any_term(m->x + (x + k * step), j->type, j->via_type, j->swapped, partner);
    }
}

#if TAKES_LONG_TERMS && LANES == 1
/* Reads again the integers that term_of() has given up on, and makes long terms of them. */
INLINE void load_long_terms(scan_term (*terms)[LANES], const scan_job *j, GLOBAL const u8 *at,
                            int count) {
    (void)count;
    EACH_STEP(count) {
        terms[CHUNK + k][0] = 0;
        if (terms[k][0] != INFINITY_BITS(TYPE_F64)) continue;
        terms[CHUNK + k][0] = load_element(at + k * j->step[SCAN_X], TYPE_U64, j->swapped);
        terms[k][0] = long_term(terms[CHUNK + k][0], sign_of_long_terms(j));
    }
}
#endif

/* For each lane, `count` terms from the element range->first + shift on. Those before the line's
 * start or from range->end on are missing, as masked ones are. */
OUTLINE void fetch(scan_term (*terms)[LANES], const scan_job *j, const scan_memories *m,
                   const scan_place *p, const scan_range *range, i64 shift, int count) {
    if (fetch_vectors(terms, j, m, p, range, shift, count)) return;
    const scan_term missing = missing_term(j);
    NO_UNROLL
    EACH_LANE {
        const i64 position = range->first[lane] + shift;
        const int from = (int)lesser(greater(-position, 0), CHUNK);
        const int to = (int)lesser(greater(range->end[lane] - position, 0), CHUNK_PART(count));
        const i64 x = p->at[SCAN_X][lane] + position * j->step[SCAN_X];
        load_lane(terms, lane, j, m, x, (int)p->at[SCAN_PARTNER][lane], position, from, to, count);
#if TAKES_LONG_TERMS && LANES == 1
        if (has_long_terms(j)) load_long_terms(terms, j, m->x + x, count);
#endif
        if (!j->masked) continue;
        const i64 mask_step = j->step[SCAN_MASK];
        const i64 mask = p->at[SCAN_MASK][lane] + position * mask_step;
        EACH_STEP(count) {
            const bool hidden = k >= from && k < to && m->mask[mask + k * mask_step];
            terms[k][lane] = hidden ? missing : terms[k][lane];
        }
    }
}

/* ---- Stores ---- */

INLINE void store_steps(u64 (*bits)[LANES], int lane, const scan_job *j, GLOBAL u8 *out, i64 at,
                        int from, int to, int type) {
    const i64 step = j->step[SCAN_OUT];
#if HAS_WIDE_ACCESS
    if (j->wide && TYPE_BYTES(type) >= 4 && step == TYPE_BYTES(type) && to - from == CHUNK &&
        ((size_t)(out + at) & 15) == 0) {
        UNROLL
        for (int k = 0; k < CHUNK; k += 16 / TYPE_BYTES(type)) {
            uint4 four;
            four.x = (u32)bits[k][0];
            four.y = (u32)(TYPE_BYTES(type) == 8 ? bits[k][0] >> 32 : bits[k + 1][0]);
            four.z = (u32)bits[k + 8 / TYPE_BYTES(type)][0];
            four.w = (u32)(TYPE_BYTES(type) == 8 ? bits[k + 1][0] >> 32 : bits[k + 3][0]);
            *(GLOBAL uint4 *)(out + at + k * TYPE_BYTES(type)) = four;
        }
        return;
    }
#endif
#if ON_DEVICE
    EACH_STEP(CHUNK) {
        if (k >= from && k < to) store_bits(out + (at + k * step), type, bits[k][lane]);
    }
#else
    for (int k = from; k < to; k++) store_bits(out + (at + k * step), type, bits[k][lane]);
#endif
}

/* Stores the entries of the windows that end at `count` elements from range->first + shift on, as
 * far as there are such entries. */
OUTLINE void deliver(u64 (*bits)[LANES], const scan_job *j, const scan_memories *m,
                     const scan_place *p, const scan_range *range, i64 shift, int count) {
    const int bytes = TYPE_BYTES(j->result_type);
    if (deliver_vectors(bits, j, m, p, range, shift, count)) return;
    NO_UNROLL
    EACH_LANE {
        const i64 entry = range->first[lane] + shift - j->lead;
        const i64 at = p->at[SCAN_OUT][lane] + entry * j->step[SCAN_OUT];
        const int from = (int)lesser(greater(-entry, 0), count);
        const int to = (int)lesser(greater(j->entries - entry, 0), count);
        switch (bytes) {
        case 8: store_steps(bits, lane, j, m->out, at, from, to, TYPE_U64); break;
        case 4: store_steps(bits, lane, j, m->out, at, from, to, TYPE_U32); break;
        case 2: store_steps(bits, lane, j, m->out, at, from, to, TYPE_U16); break;
        default: store_steps(bits, lane, j, m->out, at, from, to, TYPE_U8); break;
        }
    }
}

#endif
