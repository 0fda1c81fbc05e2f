/* The fast tier of groups, weights and pairs: what a cell holds, as balls with a lane for each
 * output, and the results that can be proven from them. */
#ifndef CLR_KERNELS_GROUPED_MOMENTS_H
#define CLR_KERNELS_GROUPED_MOMENTS_H

#include "kernels/base/order.h"
#include "kernels/grouped/job.h"
#include "kernels/stats/formulas.h"

typedef struct {
    ball_view view;
    longs greatest, least; /* the greatest order key, and the same of its reverse */
} moments;

INLINE bool has_scales(const ball_view *v) {
    return ANY(v->scales[OPERAND_X] | v->scales[OPERAND_Y] | v->scales[OPERAND_W]);
}

/* The type holds every element. */
INLINE ulongs extreme_bits(const moments *s, bool least, int type) {
    const longs key = least ? ~s->least : s->greatest;
    const reals x = AS(f64, ORDER_KEYS(i64, key, TYPE_F64));
    const longs is_empty = s->view.count == 0.0;
    if (!TYPE_IS_FLOAT(type)) return integer_of(kept(x, NOT(is_empty)));
    return PICK(u64, is_empty | (x != x), SPLAT(u64, NAN_BITS(type)), narrow(x, type));
}

/* Times come from cells only, which have no scales. */
INLINE ulongs prove_time(enclosure e, longs *unproven) {
    longs is_in_doubt = size_of(e.special) == UNBOUNDED;
    const ulongs bits = ball_round_to_integer(e.value, &is_in_doubt);
    *unproven |= is_in_doubt & (e.special == e.special);
    return PICK(u64, e.special == e.special, bits, SPLAT(u64, NAT_BITS));
}

/* Sets the lanes of `unproven` whose bits are not to be used. */
INLINE ulongs prove(const moments *s, const finish_job *j, const output_form *out,
                    longs *unproven) {
    const int type = out->type;
    if (out->formula == FORMULA_MIN || out->formula == FORMULA_MAX)
        return extreme_bits(s, out->formula == FORMULA_MIN, type);
    if (out->formula == FORMULA_OUT_OF_RANGE) return SPLAT(u64, 0); /* as no proven time is */
    const ball_view *v = &s->view;
    const formula_call call = {j->table.form.fields, out->formula, out->of,    type,
                               j->skip_nan != 0,     j->ddof,      ANY_FORMULA};
    const enclosure e = apply_formula(v, call);
#if !ON_DEVICE
    if (type == TYPE_TIME) return prove_time(e, unproven);
#endif
    if (!TYPE_IS_FLOAT(type)) {
        const ball whole = e.value;
        *unproven |=
            NOT((size_of(whole.low) + whole.error == 0.0) & (size_of(whole.high) < 0x1p51));
        return integer_of(whole.high);
    }
    const ulongs bits = round_enclosure(e, has_scales(v), type);
    *unproven |= bits == UNPROVEN_BITS(type);
    return bits;
}

#endif
