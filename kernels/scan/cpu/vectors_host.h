/* The host's loads and stores of whole vectors, each of which is one step of all lanes.
 *
 * Where the lanes' lines are neighbours in memory, as columns are, a step is a vector as it lies.
 * Dense lines are transposed, LANES steps at a time. Any other layout goes lane by lane, and
 * so do rows that are out of order, unless all lanes are in the same row. */
#ifndef CLR_KERNELS_SCAN_CPU_VECTORS_HOST_H
#define CLR_KERNELS_SCAN_CPU_VECTORS_HOST_H

#include "kernels/scan/cpu/decode_host.h"
#include "kernels/scan/item.h"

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

/* The part of a chunk that lies inside the lines: in each lane, the steps `from` to `to`. */
typedef struct {
    longs from, to;
    longs positions;            /* in the line, of step `from` */
    bool alike;                 /* all lanes have the same steps */
    int first, count;           /* those steps; or all of the chunk's, if lanes differ */
    const scan_item *reordered; /* or null, if positions are rows */
} inside;

INLINE inside inside_of(const scan_item *item, longs positions, int count, longs end) {
    const longs none = SPLAT(i64, 0), all = SPLAT(i64, count);
    const longs from = LEAST(i64, GREATEST(i64, -positions, none), all);
    const longs to = LEAST(i64, GREATEST(i64, end - positions, from), all);
    const bool alike = !ANY((from != from[0]) | (to != to[0]));
    const int first = alike ? (int)from[0] : 0, last = alike ? (int)to[0] : count;
    const scan_item *reordered = MAY_REORDER && item->job->row_mask ? item : NULL;
    return (inside){from, to, positions + from, alike, first, last - first, reordered};
}

INLINE bool are_neighbours(longs at, int bytes) {
    return !ANY(at != at[0] + LANE_NUMBERS(i64) * bytes);
}

/* Whether each step of reordered lines is a vector as it lies. */
INLINE bool share_rows(longs lines, int bytes, const inside *in) {
    return in->alike && are_neighbours(lines, bytes) && !ANY(in->positions != in->positions[0]);
}

/* ---- Loads ---- */

/* Elements of any alignment come in the low bytes of their lanes, for decode_steps() to make terms
 * of. Their `type` is the unsigned one of their width. But TYPE_F32 stands for the usual elements
 * of the fast tier, which become doubles at once. */
INLINE u64 load_one(const u8 *at, int type) {
    u64 bits = 0;
    memcpy(&bits, at, TYPE_BYTES(type)); /* Hosts are little-endian. */
    return type == TYPE_F32 ? term_of(bits, type) : bits;
}

INLINE ulongs load_neighbours(const u8 *at, int type) {
    return type == TYPE_F32   ? AS(u64, CONVERT(f64, LOAD(f32, at)))
           : type == TYPE_U64 ? AS(u64, LOAD(u64, at))
           : type == TYPE_U32 ? CONVERT(u64, LOAD(u32, at))
           : type == TYPE_U16 ? CONVERT(u64, LOAD(u16, at))
                              : CONVERT(u64, LOAD(u8, at));
}

INLINE void load_reordered(u64 (*raw)[LANES], const u8 *base, longs lines, i64 step, int type,
                           const inside *in) {
    const u64 *rows = in->reordered->memories->rows, mask = in->reordered->job->row_mask;
    const bool abreast = share_rows(lines, TYPE_BYTES(type), in);
    for (int lane = 0, lanes = abreast ? 1 : LANES; lane < lanes; lane++) {
        const u8 *line = base + lines[lane];
        for (i64 k = in->from[lane], to = in->to[lane], position = in->positions[lane]; k < to;
             k++) {
            const u8 *at = line + (i64)(rows[position++] & mask) * step;
            if (abreast)
                STORE(u64, load_neighbours(at, type), raw[k]);
            else
                raw[k][lane] = load_one(at, type);
        }
    }
}

/* `type` is a constant. */
INLINE void load_typed(u64 (*raw)[LANES], const u8 *base, longs lines, i64 step, int type,
                       const inside *in) {
    if (MAY_REORDER && in->reordered) {
        load_reordered(raw, base, lines, step, type, in);
        return;
    }
    const longs starts = lines + in->positions * step;
    i64 at[LANES];
    STORE(i64, starts, at);
    if (!in->alike) {
        NO_UNROLL
        EACH_LANE {
            const u8 *next = base + at[lane];
            for (i64 k = in->from[lane]; k < in->to[lane]; k++, next += step)
                raw[k][lane] = load_one(next, type);
        }
        return;
    }
    const int bytes = TYPE_BYTES(type), count = in->count;
    raw += in->first;
    int k = 0;
    for (const bool abreast = are_neighbours(starts, bytes); abreast && k < count; k++) {
        PREFETCH(base + at[0] + k * step + 64, 2); /* for the next items */
        STORE(u64, load_neighbours(base + at[0] + k * step, type), raw[k]);
    }
    for (; step == bytes && k + LANES <= count; k += LANES) {
        ulongs square[LANES];
        UNROLL
        EACH_LANE {
            PREFETCH(base + at[lane] + k * step + SCAN_PREFETCH_BYTES, 1);
            square[lane] = load_neighbours(base + at[lane] + k * step, type);
        }
        transpose(square);
        UNROLL
        EACH_LANE STORE(u64, square[lane], raw[k + lane]);
    }
    for (; k < count; k++) {
        UNROLL
        EACH_LANE raw[k][lane] = load_one(base + at[lane] + k * step, type);
    }
}

/* `lines` has the start of each lane's line. Steps outside the lines are left as they are. */
OUTLINE void load_raw(u64 (*raw)[LANES], const u8 *base, longs lines, i64 step, int bytes,
                      const inside *in) {
    switch (bytes) {
    case 8: load_typed(raw, base, lines, step, TYPE_U64, in); break;
    case 4: load_typed(raw, base, lines, step, TYPE_U32, in); break;
    case 2: load_typed(raw, base, lines, step, TYPE_U16, in); break;
    default: load_typed(raw, base, lines, step, TYPE_U8, in); break;
    }
}

/* Makes a term missing where `raw`, without its `ignored` bits, is above `most`. */
INLINE void hide_terms(scan_term (*terms)[LANES], const scan_job *j, u64 (*raw)[LANES],
                       const inside *in, u64 ignored, u64 most) {
    NO_UNROLL
    for (int k = in->first; k < in->first + in->count; k++) {
        const longs hidden = AS(i64, LOAD(u64, raw[k]) & ~ignored) > (i64)most;
        STORE(u64, PICK(u64, hidden, SPLAT(u64, missing_term(j)), LOAD(u64, terms[k])), terms[k]);
    }
}

/* Hides the terms that are masked, and those whose partner is NaN. */
OUTLINE void hide_missing(scan_term (*terms)[LANES], const scan_item *item, const inside *in) {
    const scan_job *j = item->job;
    const scan_memories *m = item->memories;
    u64 raw[CHUNK][LANES];
    if (!in->alike) memset(raw, 0, sizeof raw);
    if (j->masked) {
        load_raw(raw, m->mask, LOAD(i64, item->at[SCAN_MASK]), j->step[SCAN_MASK], 1, in);
        hide_terms(terms, j, raw, in, 0, 0);
    }
    if (j->offset[SCAN_PARTNER]) {
        const longs lines = LOAD(i64, item->at[SCAN_X]) + LOAD(i64, item->at[SCAN_PARTNER]);
        load_raw(raw, m->x, lines, j->step[SCAN_X], TYPE_BYTES(j->type), in);
        if (j->swapped) swap_steps(raw + in->first, in->count, TYPE_BYTES(j->type));
        hide_terms(terms, j, raw, in, SIGN_BIT(j->type), INFINITY_BITS(j->type));
    }
}

/* Does what fetch() does, or returns false for a conversion that decode_steps() lacks. */
INLINE bool fetch_vectors(scan_term (*terms)[LANES], const scan_item *item, int operand,
                          const scan_range *range, i64 shift, int count) {
    const scan_job *j = item->job;
    const scan_operand o = operand_of(j, operand);
    if (o.via_type != o.type && o.via_type != TYPE_F64) return false;
    const inside in =
        inside_of(item, LOAD(i64, range->first) + shift, count, LOAD(i64, range->end));
    const ulongs missing = SPLAT(u64, missing_term(j));
    if (in.count < count || !in.alike)
        for (int k = 0; k < count; k++) STORE(u64, missing, terms[k]);
    if (in.count == 0) return true;
    const int array = array_of_operand(operand);
    const u8 *base = memory_of(item->memories, operand);
    const longs lines = LOAD(i64, item->at[array]);
    if (STATE_HAS(STATE, FAST_TIER) && o.type == TYPE_F32 && !o.swapped) {
        load_typed(terms, base, lines, j->step[array], TYPE_F32, &in);
    } else {
        load_raw(terms, base, lines, j->step[array], TYPE_BYTES(o.type), &in);
        decode_steps(terms + in.first, in.count, o);
    }
    for (int k = 0; !in.alike && k < count; k++)
        STORE(u64, PICK(u64, (in.from <= k) & (in.to > k), LOAD(u64, terms[k]), missing), terms[k]);
    if (operand == OPERAND_X && (j->masked || j->offset[SCAN_PARTNER]))
        hide_missing(terms, item, &in);
    return true;
}

/* ---- Stores ---- */

INLINE void store_neighbours(u8 *at, ulongs bits, int bytes) {
    if (bytes == 8)
        STORE(u64, bits, at);
    else
        STORE(u32, CONVERT(u32, bits), at);
}

/* The reverse of load_typed(), for lanes that are alike. */
INLINE void store_alike(u64 (*bits)[LANES], u8 *base, longs starts, i64 step, int count,
                        int bytes) {
    const int type = bytes == 8 ? TYPE_U64 : TYPE_U32;
    i64 at[LANES];
    STORE(i64, starts, at);
    int k = 0;
    for (const bool abreast = are_neighbours(starts, bytes); abreast && k < count; k++) {
        PREFETCH(base + at[0] + k * step + 64, 2);
        store_neighbours(base + at[0] + k * step, LOAD(u64, bits[k]), bytes);
    }
    for (; step == bytes && k + LANES <= count; k += LANES) {
        ulongs square[LANES];
        UNROLL
        EACH_LANE square[lane] = LOAD(u64, bits[k + lane]);
        transpose(square);
        UNROLL
        EACH_LANE {
            PREFETCH(base + at[lane] + k * step + SCAN_PREFETCH_BYTES, 1);
            store_neighbours(base + at[lane] + k * step, square[lane], bytes);
        }
    }
    for (; k < count; k++) {
        UNROLL
        EACH_LANE store_bits(base + at[lane] + k * step, type, bits[k][lane]);
    }
}

/* The reverse of load_reordered(). */
INLINE void store_reordered(u64 (*bits)[LANES], u8 *base, longs lines, i64 step, int bytes,
                            const inside *in) {
    const u64 *rows = in->reordered->memories->rows, mask = in->reordered->job->row_mask;
    const bool abreast = share_rows(lines, bytes, in);
    for (int lane = 0, lanes = abreast ? 1 : LANES; lane < lanes; lane++) {
        u8 *line = base + lines[lane];
        for (i64 k = in->from[lane], to = in->to[lane], position = in->positions[lane]; k < to;
             k++) {
            u8 *at = line + (i64)(rows[position++] & mask) * step;
            if (abreast)
                store_neighbours(at, LOAD(u64, bits[k]), bytes);
            else
                store_bits(at, bytes == 8 ? TYPE_U64 : TYPE_U32, bits[k][lane]);
        }
    }
}

/* Does what deliver() does, or returns false for narrow entries and for lanes that end apart. */
INLINE bool deliver_vectors(u64 (*bits)[LANES], const scan_item *item, i64 done, int count) {
    const scan_job *j = item->job;
    const i64 step = j->step[SCAN_OUT];
    const int bytes = TYPE_BYTES(j->result_type);
    const longs entries = LOAD(i64, item->ahead.first) + (done - j->lead);
    const inside in = inside_of(item, entries, count, SPLAT(i64, j->entries));
    if (bytes < 4 || !in.alike) return false;
    const longs lines = LOAD(i64, item->at[SCAN_OUT]), starts = lines + in.positions * step;
    if (in.reordered)
        store_reordered(bits, item->memories->out, lines, step, bytes, &in);
    else if (bytes == 8)
        store_alike(bits + in.first, item->memories->out, starts, step, in.count, 8);
    else
        store_alike(bits + in.first, item->memories->out, starts, step, in.count, 4);
    return true;
}

#endif
