/* Gives a state the elements of any range. Each lane has its own, and waits for the longest. */
#ifndef CLR_KERNELS_SCAN_GENERAL_ELEMENTS_H
#define CLR_KERNELS_SCAN_GENERAL_ELEMENTS_H

#include "kernels/scan/access.h"
#include "kernels/scan/bounds.h"
#include "kernels/scan/general/fields.h"

/* The ways through a range. */
enum { BACKWARDS = -1, FORWARDS = 1 };

/* Holds a chunk of each operand, so that lanes can go through it at their own pace. */
typedef struct {
    scan_term terms[OPERANDS][CHUNK_ROOM][LANES];
    scan_range chunk;
} reader;

INLINE void open_reader(reader *r, const scan_item *item) {
    EACH_LANE r->chunk.first[lane] = -CHUNK, r->chunk.end[lane] = item->job->length;
}

INLINE void fetch_from(reader *r, const scan_item *item, longs first) {
    STORE(i64, first, r->chunk.first);
    EACH_FACTOR(k) fetch_operand(r->terms[k], item, k, &r->chunk, 0, CHUNK);
}

#if LANES == 1

INLINE void read_element(scan_term (*element)[LANES], reader *r, const scan_item *item,
                         const scan_job *j, longs at, longs wants, int way) {
    (void)wants, (void)way;
    fetch_from(r, item, at);
    EACH_FACTOR(k) {
        element[k][0] = r->terms[k][0][0];
        if (TAKES_LONG_TERMS && has_long_terms(operand_of(j, k)))
            element[OPERANDS + k][0] = r->terms[k][CHUNK_ROOM - 1][0];
    }
}

#else

/* Blending whole rows is quicker than putting single terms together. */
INLINE ulongs terms_in(scan_term (*terms)[LANES], longs steps, bool are_alike) {
    ulongs own = LOAD(u64, terms[steps[0]]);
    if (are_alike) return own;
    UNROLL
    for (int lane = 1; lane < LANES; lane++)
        own = PICK(u64, LANE_NUMBERS(i64) == lane, LOAD(u64, terms[steps[lane]]), own);
    return own;
}

/* Each lane that `wants` one gets the element `at` its position, and the others a missing one. */
INLINE void read_element(scan_term (*element)[LANES], reader *r, const scan_item *item,
                         const scan_job *j, longs at, longs wants, int way) {
    if (RARELY(ANY((at - LOAD(i64, r->chunk.first)) & wants & -CHUNK)))
        fetch_from(r, item, way == FORWARDS ? at : at - (CHUNK - 1));
    const longs steps = (at - LOAD(i64, r->chunk.first)) & (CHUNK - 1);
    const bool are_alike = !ANY(steps != steps[0]);
    const ulongs missing = SPLAT(u64, missing_term(j));
    EACH_FACTOR(k) {
        const ulongs terms = terms_in(r->terms[k], steps, are_alike);
        STORE(u64, k == OPERAND_X ? PICK(u64, wants, terms, missing) : terms, element[k]);
        if (TAKES_LONG_TERMS && has_long_terms(operand_of(j, k)))
            STORE(u64, terms_in(r->terms[k] + (CHUNK_ROOM - CHUNK), steps, are_alike),
                  element[OPERANDS + k]);
    }
}

#endif

/* The elements from `first` up to `end` enter (1) or leave (-1). */
INLINE void take_between(scan_state *s, reader *r, const scan_item *item, const scan_job *j,
                         longs first, longs end, int way, int sign) {
    while (ANY(first < end)) {
        const longs wants = TRUTH(first < end);
        scan_term element[ELEMENT_ROWS][LANES];
        read_element(element, r, item, j, way == FORWARDS ? first : end - 1, wants, way);
        state_take(s, j, element[0], sign);
        state_tidy(s);
        if (way == FORWARDS)
            first -= wants;
        else
            end += wants;
    }
}

INLINE void take_elements(scan_state *s, const scan_item *item, const scan_range *elements) {
    reader r;
    open_reader(&r, item);
    const scan_job job = *item->job;
    take_between(s, &r, item, &job, LOAD(i64, elements->first), LOAD(i64, elements->end), FORWARDS,
                 1);
}

#endif
