/* The host's loads and stores of whole vectors. Neighbouring columns are vectors as they lie. Dense
 * lines are turned, a square at a time. */
#ifndef CLR_KERNELS_SCAN_CPU_VECTORS_HOST_H
#define CLR_KERNELS_SCAN_CPU_VECTORS_HOST_H

#include "kernels/scan/cpu/decode_host.h"
#include "kernels/scan/place.h"

/* The two types that become terms as they are loaded. Others are decoded in a second step. */
#define NARROW_TYPE (STATE_HAS(STATE, WRAPS) ? TYPE_I32 : TYPE_F32)
#define WIDE_TYPE (STATE_HAS(STATE, WRAPS) ? TYPE_I64 : TYPE_F64)

INLINE void transpose(ulongs *square) {
    UNROLL
    for (int distance = 1; distance < LANES; distance *= 2) {
        const longs upper = (LANE_NUMBERS(i64) & distance) != 0;
        UNROLL
        for (int row = 0; row < LANES; row++) {
            if (row & distance) continue;
            const ulongs a = square[row], b = square[row + distance];
            square[row] = PICK(u64, upper, SWAP_LANES(u64, b, distance), a);
            square[row + distance] = PICK(u64, upper, b, SWAP_LANES(u64, a, distance));
        }
    }
}

/* The steps `from` to `to` of a chunk lie inside the lines. */
typedef struct {
    longs positions, from, to;
    bool alike; /* in all lanes */
    struct {
        int from, to;
    } steps; /* all of the chunk's, unless they are */
} extent;

INLINE extent extent_of(longs positions, int count, longs end) {
    const longs none = SPLAT(i64, 0), all = SPLAT(i64, count);
    const longs from = LEAST(i64, GREATEST(i64, -positions, none), all);
    const longs to = LEAST(i64, GREATEST(i64, end - positions, from), all);
    const bool alike = !ANY((from != from[0]) | (to != to[0]));
    return (extent){
        positions, from, to, alike, {alike ? (int)from[0] : 0, alike ? (int)to[0] : count}};
}

/* What term_of() makes of each. */
INLINE ulongs load_terms(const u8 *at, int type) {
    if (type == WIDE_TYPE) return LOAD(u64, at);
    if (STATE_HAS(STATE, FAST_TIER)) return AS(u64, CONVERT(f64, LOAD(f32, at)));
    if (STATE_HAS(STATE, WRAPS)) return AS(u64, CONVERT(i64, LOAD(i32, at)));
    return CONVERT(u64, LOAD(u32, at));
}

INLINE void store_entries(u8 *at, ulongs bits, int bytes) {
    if (bytes == 8)
        STORE(u64, bits, at);
    else
        STORE(u32, CONVERT(u32, bits), at);
}

INLINE void load_vectors(scan_term (*terms)[LANES], const u8 *x, const i64 *at, i64 step,
                         bool abreast, int count, int type) {
    int k = 0;
    for (; abreast && k < count; k++) {
        PREFETCH(x + at[0] + k * step + 64, 2); /* for the next items */
        STORE(u64, load_terms(x + at[0] + k * step, type), terms[k]);
    }
    for (; step == TYPE_BYTES(type) && k + LANES <= count; k += LANES) {
        ulongs square[LANES];
        UNROLL
        EACH_LANE {
            PREFETCH(x + at[lane] + k * step + SCAN_PREFETCH_BYTES, 1);
            square[lane] = load_terms(x + at[lane] + k * step, type);
        }
        transpose(square);
        UNROLL
        EACH_LANE STORE(u64, square[lane], terms[k + lane]);
    }
    for (; k < count; k++) {
        UNROLL
        EACH_LANE terms[k][lane] = term_of(load_bits(x + at[lane] + k * step, type), type);
    }
}

INLINE void store_vectors(u64 (*bits)[LANES], u8 *out, const i64 *at, i64 step, bool abreast,
                          int count, int type) {
    const int bytes = TYPE_BYTES(type);
    int k = 0;
    for (; abreast && k < count; k++) {
        PREFETCH(out + at[0] + k * step + 64, 2);
        store_entries(out + at[0] + k * step, LOAD(u64, bits[k]), bytes);
    }
    for (; step == bytes && k + LANES <= count; k += LANES) {
        ulongs square[LANES];
        UNROLL
        EACH_LANE square[lane] = LOAD(u64, bits[k + lane]);
        transpose(square);
        UNROLL
        EACH_LANE {
            PREFETCH(out + at[lane] + k * step + SCAN_PREFETCH_BYTES, 1);
            store_entries(out + at[lane] + k * step, square[lane], bytes);
        }
    }
    for (; k < count; k++) {
        UNROLL
        EACH_LANE store_bits(out + at[lane] + k * step, type, bits[k][lane]);
    }
}

INLINE u64 load_unaligned(const u8 *at, int bytes) {
    typedef u16 loose16 __attribute__((aligned(1)));
    typedef u32 loose32 __attribute__((aligned(1)));
    typedef u64 loose64 __attribute__((aligned(1)));
    return bytes == 8   ? *(const loose64 *)at
           : bytes == 4 ? *(const loose32 *)at
           : bytes == 2 ? *(const loose16 *)at
                        : *at;
}

INLINE void load_items(u64 (*items)[LANES], const u8 *base, const i64 *at, i64 step, bool abreast,
                       int k, int count, int type) {
    NO_UNROLL
    for (; k < count; k++) {
        const u8 *first = base + at[0] + k * step;
        ulongs each = {0};
        if (abreast) {
            PREFETCH(first + 64, 2);
            each = type == TYPE_U8    ? CONVERT(u64, LOAD(u8, first))
                   : type == TYPE_U16 ? CONVERT(u64, LOAD(u16, first))
                   : type == TYPE_U32 ? CONVERT(u64, LOAD(u32, first))
                                      : AS(u64, LOAD(u64, first));
        } else {
            UNROLL
            EACH_LANE each[lane] = load_unaligned(base + at[lane] + k * step, TYPE_BYTES(type));
        }
        STORE(u64, each, items[k]);
    }
}

/* Items of any width and alignment, each into the low bytes of its lane. `lines` has the start of
 * each lane's line. What lies outside the lines is left as it is. */
OUTLINE void load_any(u64 (*items)[LANES], const u8 *base, longs lines, i64 step, int bytes,
                      const extent *e) {
    i64 at[LANES];
    STORE(i64, lines + (e->positions + e->from) * step, at);
    if (!e->alike) {
        NO_UNROLL
        EACH_LANE {
            const u8 *next = base + at[lane];
            for (i64 k = e->from[lane]; k < e->to[lane]; k++, next += step)
                items[k][lane] = load_unaligned(next, bytes);
        }
        return;
    }
    items += e->steps.from;
    const int count = e->steps.to - e->steps.from;
    const bool abreast = !ANY(LOAD(i64, at) != at[0] + LANE_NUMBERS(i64) * bytes);
    int k = 0;
    while (step == bytes && bytes < 8 && (count - k) * bytes >= 8) { /* a word has several */
        ulongs words = {0};
        UNROLL
        EACH_LANE words[lane] = load_unaligned(base + at[lane] + k * step, 8);
        NO_UNROLL
        for (int shift = 0; shift < 64; shift += 8 * bytes)
            STORE(u64, words >> shift & (~(u64)0 >> (64 - 8 * bytes)), items[k++]);
    }
    switch (bytes) {
    case 8: load_items(items, base, at, step, abreast, k, count, TYPE_U64); break;
    case 4: load_items(items, base, at, step, abreast, k, count, TYPE_U32); break;
    case 2: load_items(items, base, at, step, abreast, k, count, TYPE_U16); break;
    default: load_items(items, base, at, step, abreast, k, count, TYPE_U8); break;
    }
}

/* Makes missing the terms whose item in the mask or the partner, less its `ignored` bits, is above
 * `most`. */
INLINE void hide_terms(scan_term (*terms)[LANES], const scan_job *j, u64 (*items)[LANES],
                       const extent *e, u64 ignored, u64 most) {
    NO_UNROLL
    for (int k = e->steps.from; k < e->steps.to; k++) {
        const longs hidden = AS(i64, LOAD(u64, items[k]) & ~ignored) > (i64)most;
        STORE(u64, PICK(u64, hidden, SPLAT(u64, missing_term(j)), LOAD(u64, terms[k])), terms[k]);
    }
}

OUTLINE void hide_missing(scan_term (*terms)[LANES], const scan_job *j, const scan_memories *m,
                          const scan_place *p, const extent *e) {
    u64 items[CHUNK][LANES];
    const int bytes = TYPE_BYTES(j->type);
    if (!e->alike) memset(items, 0, sizeof items);
    if (j->masked) {
        load_any(items, m->mask, LOAD(i64, p->at[SCAN_MASK]), j->step[SCAN_MASK], 1, e);
        hide_terms(terms, j, items, e, 0, 0);
    }
    if (j->offset[SCAN_PARTNER]) {
        const longs lines = LOAD(i64, p->at[SCAN_X]) + LOAD(i64, p->at[SCAN_PARTNER]);
        load_any(items, m->x, lines, j->step[SCAN_X], bytes, e);
        if (j->swapped) swap_steps(items + e->steps.from, e->steps.to - e->steps.from, bytes);
        hide_terms(terms, j, items, e, SIGN_BIT(j->type), INFINITY_BITS(j->type));
    }
}

/* These do what fetch() and deliver() do, or return false. */

INLINE bool fetch_vectors(scan_term (*terms)[LANES], const scan_job *j, const scan_memories *m,
                          const scan_place *p, const scan_range *range, i64 shift, int count) {
    if (j->via_type != j->type && j->via_type != TYPE_F64) return false;
    const extent e = extent_of(LOAD(i64, range->first) + shift, count, LOAD(i64, range->end));
    const i64 step = j->step[SCAN_X];
    const ulongs missing = SPLAT(u64, missing_term(j));
    const int steps = e.steps.to - e.steps.from;
    if (steps < count || !e.alike)
        for (int k = 0; k < count; k++) STORE(u64, missing, terms[k]);
    if (steps == 0) return true;
    if (e.alike && j->plain && (j->type == NARROW_TYPE || j->type == WIDE_TYPE)) {
        i64 at[LANES];
        STORE(i64, LOAD(i64, p->at[SCAN_X]) + (e.positions + e.from) * step, at);
        scan_term(*first)[LANES] = terms + e.steps.from;
        if (j->type == WIDE_TYPE)
            load_vectors(first, m->x, at, step, p->abreast[SCAN_X], steps, WIDE_TYPE);
        else
            load_vectors(first, m->x, at, step, p->abreast[SCAN_X], steps, NARROW_TYPE);
    } else {
        load_any(terms, m->x, LOAD(i64, p->at[SCAN_X]), step, TYPE_BYTES(j->type), &e);
        decode_steps(terms + e.steps.from, steps, j);
        for (int k = 0; !e.alike && k < count; k++)
            STORE(u64, PICK(u64, (e.from <= k) & (e.to > k), LOAD(u64, terms[k]), missing),
                  terms[k]);
    }
    if (j->masked || j->offset[SCAN_PARTNER]) hide_missing(terms, j, m, p, &e);
    return true;
}

INLINE bool deliver_vectors(u64 (*bits)[LANES], const scan_job *j, const scan_memories *m,
                            const scan_place *p, const scan_range *range, i64 shift, int count) {
    const i64 step = j->step[SCAN_OUT];
    const int bytes = TYPE_BYTES(j->result_type);
    const extent e =
        extent_of(LOAD(i64, range->first) + (shift - j->lead), count, SPLAT(i64, j->entries));
    if (bytes < 4 || !e.alike) return false;
    const int steps = e.steps.to - e.steps.from;
    i64 at[LANES];
    STORE(i64, LOAD(i64, p->at[SCAN_OUT]) + (e.positions + e.from) * step, at);
    if (bytes == 8)
        store_vectors(bits + e.steps.from, m->out, at, step, p->abreast[SCAN_OUT], steps, TYPE_U64);
    else
        store_vectors(bits + e.steps.from, m->out, at, step, p->abreast[SCAN_OUT], steps, TYPE_U32);
    return true;
}

#endif
