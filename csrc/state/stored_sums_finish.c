/* Rounds stored sums. Balls prove most values, and big numbers make the others. */
#include "kernels/base/job.h"
#include "kernels/stats/formulas.h"
#include "state/stored_sums_planes.h"

/* Balls take sums from 2^-384 to 2^384, and squares or lone sums over twice that range, so that
 * nothing in a formula overflows or underflows. */
enum { FACTOR_PLACES = 12 };
STATIC_ASSERT(-32 * FACTOR_PLACES >= LEAST_SAFE_UNIT, "no product of sums underflows");

static bool is_within(const magnitudes *held, int places) {
    return held->low >= UNITS_PLANE - places && held->high <= UNITS_PLANE + places;
}

static bool suits_balls(const clr_stored_sums *stored, formula_call call) {
    if (!TYPE_IS_FLOAT(call.type)) return false;
    if (takes_one_sum(call)) return is_within(&stored->fields[SUMS], 2 * FACTOR_PLACES);
    return is_within(&stored->fields[SUMS], FACTOR_PLACES) &&
           is_within(&stored->fields[SQUARES], 2 * FACTOR_PLACES);
}

/* A value comes from one state, or from two neighbours as x and y. */
static u64 finish_exactly(const clr_stored_sums *stored, i64 index, formula_call call,
                          unsigned *notes) {
    const int components = call.fields & FIELD_YY ? 2 : 1;
    if (call.formula == FORMULA_COUNT)
        return (u64)clr_stored_sums_count(stored, index * components);
    clr_exact states[2];
    exact_view v = {0};
    for (int k = 0; k < components; k++) {
        clr_stored_sums_get(stored, index * components + k, &states[k]);
        v.count = states[k].count;
        v.specials[OF_X + k] = states[k].specials;
        v.sums[OF_X + k] = &states[k].sum;
        v.sums[OF_XX + k] = &states[k].squares;
    }
    const u64 bits = apply_formula(&v, call);
    *notes |= v.notes;
    return bits;
}

void clr_stored_sums_finish(const clr_stored_sums *stored, int64_t first, int64_t end,
                            clr_stored_sums_results *results) {
    const int type = results->type;
    formula_call call = {FIELDS_OF_VAR, results->result, OF_X, type, results->skip_nan, 0};
    __builtin_memcpy(&call.ddof, &results->ddof, sizeof call.ddof);
    const int values = takes_one_sum(call) ? stored->form.components : 1;
    const int components = stored->form.components / values;
    if (components == 2) call.fields |= FIELD_YY;
    const clr_stored_kernel *kernel = best_stored_kernel();
    const bool tries_balls = components == 1 && suits_balls(stored, call);
    for (i64 start = first * values; start < end * values; start += BLOCK_STATES) {
        const i64 stop = lesser(start + BLOCK_STATES, end * values);
        const int vectors = tries_balls ? (int)(stop - start) / kernel->lanes : 0;
        const i64 untried = start + (i64)vectors * kernel->lanes;
        const bool proven =
            !vectors || kernel->prove(stored, start, vectors, call, results->values);
        for (i64 index = proven ? untried : start; index < stop; index++) {
            u8 *value = (u8 *)results->values + index * TYPE_BYTES(type);
            if (index < untried && load_bits(value, type) != UNPROVEN_BITS(type)) continue;
            store_bits(value, type, finish_exactly(stored, index, call, &results->notes));
            results->unproven++;
        }
    }
}
