/* From the size of a slice to its ranks, and from their keys to its results. */
#ifndef CLR_KERNELS_SELECT_CPU_ANSWERS_H
#define CLR_KERNELS_SELECT_CPU_ANSWERS_H

#include "kernels/select/cpu/make_keys.h"
#include "kernels/stats/quantile.h"

OUTLINE void find_positions(answers *a, i64 size, i64 slot) {
    for (i64 k = 0; k < a->wanted.count; k++)
        a->positions[slot * a->wanted.count + k] =
            position_of(a->fractions[k], a->wanted.method, size);
    a->sizes[slot] = size;
}

INLINE const position *positions_for(answers *a, i64 size) {
    const i64 slot = size & (a->slots - 1);
    if (a->sizes[slot] != size) find_positions(a, size, slot);
    return a->positions + slot * a->wanted.count;
}

/* The float type that has keys of this width. It gets code of its own. */
#define USUAL_TYPE (KEY_BITS == 64 ? TYPE_F64 : TYPE_F32)

OUTLINE u64 interpolate_any(key lower, key upper, const position *at, const ranking *wanted) {
    return interpolate(widened_key(lower), widened_key(upper), *at, wanted->type,
                       wanted->result_type);
}

INLINE void answer(const answers *a, i64 k, const position *at, key lower, key upper, u8 *result) {
    const int type = a->wanted.type, result_type = a->wanted.result_type;
    u8 *place = result + a->fractions[k].place * a->q_step_bytes;
    if (type == USUAL_TYPE && result_type == USUAL_TYPE)
        store_bits(
            place, USUAL_TYPE,
            interpolate(widened_key(lower), widened_key(upper), *at, USUAL_TYPE, USUAL_TYPE));
    else
        store_bits(place, result_type, interpolate_any(lower, upper, at, &a->wanted));
}

/* For a slice that is empty, or else spoiled. */
OUTLINE void answer_none(answers *a, bool is_empty, u8 *result) {
    const int type = a->wanted.result_type;
    a->met_empty |= is_empty;
    for (i64 k = 0; k < a->wanted.count; k++)
        store_bits(result + k * a->q_step_bytes, type, no_quantile(type));
}

/* Fills a->ranks with those that the positions need, each once, and returns their number. */
INLINE i64 list_ranks(answers *a, const position *positions) {
    i64 count = 0, last = -1;
    for (i64 k = 0; k < a->wanted.count; k++)
        for (i64 rank = greater(positions[k].rank, last + 1); rank <= upper_rank(positions[k]);
             rank++)
            a->ranks[count++] = last = rank;
    return count;
}

/* Once a->found has the keys of those ranks. */
OUTLINE void answer_from_ranks(answers *a, const position *positions, u8 *result) {
    for (i64 k = 0, listed = 0; k < a->wanted.count; k++) {
        const position *at = &positions[k];
        while (a->ranks[listed] < at->rank) listed++;
        answer(a, k, at, (key)a->found[listed], (key)a->found[listed + is_between(*at)], result);
    }
}

#endif
