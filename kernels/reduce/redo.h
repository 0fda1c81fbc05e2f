/* Redoes in the exact tier those outputs of a tile that the fast tier has marked as unproven. The
 * tile has all their elements, and one worker takes a whole output. */
#ifndef CLR_KERNELS_REDUCE_REDO_H
#define CLR_KERNELS_REDUCE_REDO_H

#include "kernels/reduce/state/merge.h"

#define CAN_CONDENSE (!ON_DEVICE && TYPE_IS_FLOAT(ELEMENT))
#if CAN_CONDENSE
#include "kernels/reduce/cpu/condensed_host.h"
#endif

/* A bit for each result that can be unproven. */
INLINE u32 float_results(const job *j) {
    u32 results = 0;
    for (int result = 0; result < PLAIN_FORMULAS; result++) {
        const int type = (int)j->reduction.result_type[result];
        if (type >= 0 && TYPE_IS_FLOAT(type)) results |= 1U << result;
    }
    return results;
}

/* Here an output is a whole one: a complex one has two states, and one result or two. */
INLINE bool is_marked(const job *j, memories m, u32 results, u32 output) {
    const int values = j->reduction.components - states_to_result(j) + 1;
    const outlet out = {j, m, (i64)output * values, values};
    bool marked = false;
    for (int result = 0; results; results ^= 1U << result) {
        result = 63 - leading_zeros(results);
        const int type = result_type(out, result);
        marked |= load_bits(result_address(out, result, 0), type) == UNPROVEN_BITS(type) ||
                  load_bits(result_address(out, result, values - 1), type) == UNPROVEN_BITS(type);
    }
    return marked;
}

/* With one column to each `outer`, rows and columns are the same. */
OUTLINE void add_all_elements(state *s, const job *j, const memories *m, u32 owner) {
    const bool rows = j->outputs == j->outer;
    const u32 outer = rows ? owner : owner / j->inner, left = rows ? 0 : owner % j->inner;
    state_init(s);
#if CAN_CONDENSE
    if (condenses(j)) {
        condense(s, j, m, owner, false);
        return;
    }
#endif
    for (u32 middle = 0; middle < j->middle; middle++) {
        for (u32 inner = left; inner < (rows ? j->inner : left + 1); inner++) {
            const terms t =
                load_terms(j, *m, place_of(j, outer, middle, inner), 1, true, IS_FILTERED(j));
            state_add(s, &t, 1, j);
        }
    }
}

OUTLINE void redo_output(const job *j, const memories *m, u32 output) {
    const int components = j->reduction.components;
    state states[STATE_HAS(STATE, SPREADS) ? 2 : 1];
    NO_UNROLL
    for (int k = 0; k < components; k++) {
        state *s = &states[STATE_HAS(STATE, SPREADS) ? k : 0];
        add_all_elements(s, j, m, output * components + k);
        if (states_to_result(j) == 1) finish_state(s, j, m, output * components + k, 1);
    }
#if STATE_HAS(STATE, SPREADS)
    const outlet out = {j, *m, output, 1};
    if (components == 2) state_finish_pair(&states[0], &states[1], out);
#endif
}

#endif
