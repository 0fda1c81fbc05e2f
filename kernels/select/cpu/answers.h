/* From the size of a slice to its ranks, and from their keys to its results. */
#ifndef CLR_KERNELS_SELECT_CPU_ANSWERS_H
#define CLR_KERNELS_SELECT_CPU_ANSWERS_H

#include "kernels/select/cpu/make_keys.h"
#include "kernels/stats/quantile.h"
#include "kernels/stats/quantile_lanes_host.h"

/* Whether doubles can stand for the elements and the results. */
INLINE bool suits_doubles(int type, int result_type) {
    if (TYPE_IS_FLOAT(type) && TYPE_BYTES(type) < 4) return false;
    return result_type == TYPE_F64 || (result_type == TYPE_F32 && type == TYPE_F32);
}

/* NaN for an integer that is too large. */
INLINE reals reals_of(longs keys, int type) {
    const longs bits = ORDER_KEYS(i64, keys, type);
    if (type == TYPE_F64) return AS(f64, bits);
    if (type == TYPE_F32) return CONVERT(f64, AS(f32, CONVERT(i32, bits >> 32)));
    const longs whole = TYPE_IS_UNSIGNED(type) ? AS(i64, AS(u64, bits) >> SPARE_BITS(type))
                                               : bits >> SPARE_BITS(type);
    const longs size = TYPE_IS_UNSIGNED(type) ? whole : whole ^ whole >> 63;
    const longs is_small = size >> 50 == 0;
    return PICK(f64, is_small, real_of(whole & is_small), NOT_A_NUMBER);
}

/* UNPROVEN_BITS where doubles do not prove them. */
INLINE ulongs points_in_doubles(const due_results *due, int first, int type, int result_type) {
    const reals a = reals_of(LOAD(i64, due->lower + first), type);
    const reals b = reals_of(LOAD(i64, due->upper + first), type);
    const ways way = {LOAD(f64, due->high + first), LOAD(f64, due->low + first),
                      LOAD(f64, due->whole + first)};
    longs is_proven = {0};
    /* A whole of 2 is a middle, or else an element, which is then both neighbours. */
    const reals point =
        ANY((way.whole != 2.0) | (way.low != 0.0))
            ? point_between(ball_of(a), ball_of(b), way, true, result_type, &is_proven)
            : middle_of(a, b, &is_proven);
    const longs is_one = (AS(i64, a) == AS(i64, b)) & (a == a);
    return PICK(u64, is_proven | is_one, rounded_bits(PICK(f64, is_one, a, point), result_type),
                SPLAT(u64, UNPROVEN_BITS(result_type)));
}

OUTLINE void answer_due(answers *a) {
    due_results *due = &a->due;
    const int type = a->wanted.type, result_type = a->wanted.result_type;
    const bool has_doubles = suits_doubles(type, result_type);
    u64 bits[DUE_RESULTS];
    for (int first = 0; has_doubles && first < due->count; first += LANES)
        STORE(u64, points_in_doubles(due, first, type, result_type), bits + first);
    const u64 unproven = UNPROVEN_BITS(result_type == TYPE_F32 ? TYPE_F32 : TYPE_F64);
    for (int k = 0; k < due->count; k++) {
        if (!has_doubles || bits[k] == unproven)
            bits[k] = interpolate(due->lower[k], due->upper[k], due->at[k]->at, type, result_type);
        store_bits(due->places[k], result_type, bits[k]);
    }
    due->count = 0;
}

OUTLINE void learn_positions(answers *a, i64 size, known_position *slot) {
    if (slot->count >= 0) answer_due(a); /* which may still refer to them */
    for (i64 k = 0; k < a->wanted.count; k++)
        learn_position(&slot[k], a->fractions[k], a->wanted.method, size);
}

INLINE const known_position *positions_for(answers *a, i64 size) {
    known_position *slot = a->positions + (size & (a->slots - 1)) * a->wanted.count;
    if (slot->count != size) learn_positions(a, size, slot);
    return slot;
}

INLINE void answer(answers *a, i64 k, const known_position *at, key lower, key upper, u8 *result) {
    u8 *place = result + a->fractions[k].place * a->q_step_bytes;
    due_results *due = &a->due;
    const int next = due->count++;
    due->lower[next] = widened_key(lower);
    due->upper[next] = widened_key(upper);
    due->high[next] = at->high;
    due->low[next] = at->low;
    due->whole[next] = at->whole;
    due->at[next] = at;
    due->places[next] = place;
    if (next + 1 == DUE_RESULTS) answer_due(a);
}

/* For a slice that is empty, or else spoiled. */
OUTLINE void answer_none(answers *a, bool is_empty, u8 *result) {
    const int type = a->wanted.result_type;
    a->met_empty |= is_empty;
    for (i64 k = 0; k < a->wanted.count; k++)
        store_bits(result + k * a->q_step_bytes, type, no_quantile(type));
}

/* Fills a->ranks with those that the positions need, each once, and returns their number. */
INLINE i64 list_ranks(answers *a, const known_position *positions) {
    i64 count = 0, last = -1;
    for (i64 k = 0; k < a->wanted.count; k++)
        for (i64 rank = greater(positions[k].lower_rank, last + 1); rank <= positions[k].upper_rank;
             rank++)
            a->ranks[count++] = last = rank;
    return count;
}

/* Once a->found has the keys of those ranks. */
OUTLINE void answer_from_ranks(answers *a, const known_position *positions, u8 *result) {
    for (i64 k = 0, listed = 0; k < a->wanted.count; k++) {
        const known_position *at = &positions[k];
        while (a->ranks[listed] < at->lower_rank) listed++;
        answer(a, k, at, (key)a->found[listed],
               (key)a->found[listed + at->upper_rank - at->lower_rank], result);
    }
}

#endif
