/* Loads elements as terms, and stores entries, a chunk at a time. The job tells types and layouts
 * at run time, so one program serves them all. The loops here take one lane at a time; cpu/ and
 * gpu/ have quicker ones for the usual layouts. */
#ifndef CLR_KERNELS_SCAN_ACCESS_H
#define CLR_KERNELS_SCAN_ACCESS_H

#include "kernels/base/copy.h"
#include "kernels/scan/item.h"
#include "kernels/scan/state.h"

#if LANES > 1
#include "kernels/scan/cpu/vectors_host.h"
#else
#define fetch_vectors(terms, item, operand, range, shift, count) false
#define deliver_vectors(bits, item, done, count) false
#endif

#if ON_DEVICE && CHUNK > 1
#include "kernels/scan/gpu/wide.h"
#else
#define load_wide(terms, j, at, position, type) ((void)(position), false)
#define store_wide(bits, j, at, type) false
#endif

/* ---- Loads ---- */

/* A component of a complex number is NaN if the other one, `partner` bytes away, is NaN. */
static __attribute__((noinline, unused)) scan_term
any_term(GLOBAL const u8 *at, int type, int via_type, bool swapped, int partner) {
    u64 bits = load_element(at, type, swapped);
    if (partner && is_nan_bits(load_element(at + partner, type, swapped), type))
        bits = NAN_BITS(type);
    return term_of(via_type == type ? bits : convert_bits(bits, type, via_type), via_type);
}

/* Loads a whole chunk of plain elements in one lane. False for a type without a loop of its own. */
INLINE bool load_plain(scan_term (*terms)[LANES], const scan_item *item, int operand, i64 position,
                       int count) {
    const scan_job *j = item->job;
    const int array = array_of_operand(operand);
    GLOBAL const u8 *at = memory_of(item->memories, operand) + offset_at(item, array, 0, position);
#define LOOP_FOR(type)                                                                             \
    case type:                                                                                     \
        if (load_wide(terms, j, at, position, type)) return true;                                  \
        EACH_STEP(count) terms[k][0] = term_of(load_bits(at + k * j->step[array], type), type);    \
        return true
    switch (operand_of(j, operand).type) {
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

/* Reads again the integers that term_of() has left as infinities, and makes long terms of them. */
INLINE void load_long_terms(scan_term (*terms)[LANES], const scan_item *item, int operand,
                            i64 position, int count) {
    (void)terms, (void)item, (void)operand, (void)position, (void)count;
#if TAKES_LONG_TERMS && LANES == 1
    const scan_operand o = operand_of(item->job, operand);
    if (!has_long_terms(o)) return;
    EACH_STEP(count) {
        terms[CHUNK + k][0] = 0;
        if (terms[k][0] != INFINITY_BITS(TYPE_F64)) continue;
        const i64 at = offset_at(item, array_of_operand(operand), 0, position + k);
        terms[CHUNK + k][0] =
            load_element(memory_of(item->memories, operand) + at, TYPE_U64, o.swapped);
        terms[k][0] = long_term(terms[CHUNK + k][0], sign_of_long_terms(o.type));
    }
#endif
}

/* Loads one lane's chunk from `position` on. Only its steps `from` to `to` have elements. */
INLINE void load_lane(scan_term (*terms)[LANES], const scan_item *item, int operand, int lane,
                      i64 position, int from, int to, int count) {
    const scan_job *j = item->job;
    const scan_operand o = operand_of(j, operand);
    const int partner = (int)item->at[SCAN_PARTNER][lane];
    const bool whole = to - from == CHUNK_PART(count);
    if (!whole) EACH_STEP(count) terms[k][lane] = missing_term(j);
    if (!(LANES == 1 && o.plain && whole && load_plain(terms, item, operand, position, count))) {
        EACH_STEP(count) {
            if (k < from || k >= to) continue;
            const i64 at = offset_at(item, array_of_operand(operand), lane, position + k);
            terms[k][lane] = any_term(memory_of(item->memories, operand) + at, o.type, o.via_type,
                                      o.swapped, partner);
        }
    }
    load_long_terms(terms, item, operand, position, count);
    if (!j->masked || operand != OPERAND_X) return;
    const scan_term missing = missing_term(j);
    EACH_STEP(count) {
        const bool hidden = k >= from && k < to &&
                            item->memories->mask[offset_at(item, SCAN_MASK, lane, position + k)];
        terms[k][lane] = hidden ? missing : terms[k][lane];
    }
}

/* For each lane, `count` terms from the position range->first + shift on. Positions before the
 * line's start or from range->end on give missing terms, as masked elements of x do. */
OUTLINE void fetch_operand(scan_term (*terms)[LANES], const scan_item *item, int operand,
                           const scan_range *range, i64 shift, int count) {
    if (fetch_vectors(terms, item, operand, range, shift, count)) return;
    NO_UNROLL
    EACH_LANE {
        const i64 position = range->first[lane] + shift;
        const int from = steps_before(0, position, CHUNK);
        const int to = steps_before(range->end[lane], position, CHUNK_PART(count));
        load_lane(terms, item, operand, lane, position, from, to, count);
    }
}

INLINE void fetch(scan_term (*terms)[LANES], const scan_item *item, const scan_range *range,
                  i64 shift, int count) {
    fetch_operand(terms, item, OPERAND_X, range, shift, count);
}

/* ---- Stores ---- */

/* `type` is a constant. */
INLINE void store_lane(u64 (*bits)[LANES], const scan_item *item, int lane, i64 entry, int count,
                       int type) {
    const scan_job *j = item->job;
    GLOBAL u8 *out = item->memories->out;
    const int from = steps_before(0, entry, count), to = steps_before(j->entries, entry, count);
    if (to - from == CHUNK &&
        store_wide(bits, j, out + offset_at(item, SCAN_OUT, lane, entry), type))
        return;
    EACH_STEP(to) {
        if (k >= from && k < to)
            store_bits(out + offset_at(item, SCAN_OUT, lane, entry + k), type, bits[k][lane]);
    }
}

/* In joined lines, makes NaN of the entries whose windows reach into another. */
INLINE void part_lines(u64 (*bits)[LANES], const scan_item *item, i64 done, int count) {
    const scan_job *j = item->job;
    const i64 period = j->period, first = j->window - 1 - j->lead, end = period - j->lead;
    const ulongs nan = SPLAT(u64, NAN_BITS(j->result_type));
    ulongs entry = AS(u64, (LOAD(i64, item->ahead.first) + (done + period - j->lead)) % period);
    EACH_STEP(count) {
        const ulongs own = LOAD(u64, bits[k]);
        STORE(u64, PICK(u64, entry - (u64)first < (u64)greater(end - first, 0), own, nan), bits[k]);
        entry = LEAST(u64, entry + 1, entry - (u64)(period - 1)); /* which wraps, but at the end */
    }
}

/* Stores the entries of `count` steps, from step `done` of the segment on. Steps before the first
 * entry and after the last store nothing. */
OUTLINE void deliver(u64 (*bits)[LANES], const scan_item *item, i64 done, int count) {
    if (!ON_DEVICE && item->job->period) part_lines(bits, item, done, count);
    if (deliver_vectors(bits, item, done, count)) return;
    NO_UNROLL
    EACH_LANE {
        const i64 entry = item->ahead.first[lane] + done - item->job->lead;
        switch (TYPE_BYTES(item->job->result_type)) {
        case 8: store_lane(bits, item, lane, entry, count, TYPE_U64); break;
        case 4: store_lane(bits, item, lane, entry, count, TYPE_U32); break;
        case 2: store_lane(bits, item, lane, entry, count, TYPE_U16); break;
        default: store_lane(bits, item, lane, entry, count, TYPE_U8); break;
        }
    }
}

/* The first step from `done` on whose entry is still to be made, or at least `steps`. In a job that
 * `redoes`, those are the entries that an earlier pass has left unproven. For builds of one lane.
 */
INLINE i64 next_due(const scan_item *item, i64 done, i64 steps) {
    const scan_job *j = item->job;
    const i64 first_entry = item->ahead.first[0] - j->lead;
    const int type = j->result_type;
    done = greater(done, -first_entry);
    if (!j->redoes) return done;
    for (; done < steps; done++) {
        const i64 at = offset_at(item, SCAN_OUT, 0, first_entry + done);
        if (load_bits(item->memories->out + at, type) == UNPROVEN_BITS(type)) break;
    }
    return done;
}

#endif
