/* Adds a block of a strip to moments. */
#ifndef CLR_KERNELS_GROUPED_BLOCK_H
#define CLR_KERNELS_GROUPED_BLOCK_H

#include "kernels/grouped/conditioning.h"

/* Whether some of the terms with this sum of magnitudes may not be finite, or need a scale to be
 * added. */
INLINE bool has_huge(reals bulk) { return ANY(NOT(bulk < POWER_OF_TWO(SUM_RANGE_BITS))); }

INLINE void set_specials_aside(ball_view *v, block *b, int fields) {
    EACH_ROW(b) {
        reals rough[OPERANDS] = {REALS(1), REALS(1), REALS(1)};
        EACH_OPERAND(k, fields) {
            const reals x = b->terms[k][row];
            rough[k] = sign_or_special(x);
            b->terms[k][row] = kept(x, x - x == 0.0);
        }
        const reals wx = rough[OPERAND_W] * rough[OPERAND_X];
        v->specials[OF_X] += wx;
        v->specials[OF_Y] += rough[OPERAND_W] * rough[OPERAND_Y];
        v->specials[OF_W] += rough[OPERAND_W];
        v->specials[OF_XY] += wx * rough[OPERAND_Y];
    }
}

/* Adds terms of three or four factors. Each of the operations on their small parts errs by at most
 * 2^-53 of its result, and the product of the two low parts is 2^-53 of another. `lows` sums enough
 * of those results to bound the rest, and stays zero where nothing has a small part. */
INLINE void add_long_products(ball *sum, const block *b, int of, bool weighted, int degree) {
    const reals *factors[MOST_DEGREE];
    UNROLL
    for (int k = 0; k < MOST_DEGREE; k++) factors[k] = b->terms[factor_in(of, weighted, k)];
    reals lows = size_of(sum->low);
    EACH_ROW(b) {
        const ball front = exact_product(factors[0][row], factors[1][row]);
        const ball back = degree == 4 ? exact_product(factors[2][row], factors[3][row])
                                      : ball_of(factors[2][row]);
        const reals high = front.high * back.high, across = front.low * back.high;
        reals small = product_minus(front.high, back.high, high) + across;
        lows += size_of(across);
        if (degree == 4) {
            lows += size_of(front.high * back.low);
            small += front.high * back.low;
        }
        sum->low += add_and_rest(&sum->high, high) + small;
        lows += size_of(small) + size_of(sum->low);
    }
    sum->error += lows * 0x1p-51;
}

/* Without `rounds`, the product of two elements is a double. */
INLINE void add_sums(ball_view *v, const block *b, int fields, bool rounds) {
    const bool weighted = is_weighted(fields);
    UNROLL_ON_GPU
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(fields & FIELD_SUM(of))) continue;
        const int degree = degree_of(of, weighted);
        const reals *x = b->terms[factor_in(of, weighted, 0)],
                    *y = b->terms[factor_in(of, weighted, 1)];
        ball sum = v->sums[of];
        if (degree == 1)
            EACH_ROW(b) ball_add(&sum, x[row]);
        else if (degree == 3)
            add_long_products(&sum, b, of, weighted, 3);
        else if (degree == 4)
            add_long_products(&sum, b, of, weighted, 4);
        else if (rounds)
            EACH_ROW(b) ball_add_product(&sum, x[row], y[row]);
        else
            EACH_ROW(b) ball_add(&sum, x[row] * y[row]);
        v->sums[of] = sum;
    }
}

INLINE ball ball_at(const block *b, const cell_form *form, int operand, int row) {
    ball element = ball_of(b->terms[operand][row]);
    if (!TYPE_IS_FLOAT(type_of(form, form->element, operand))) element.low = b->rests[operand][row];
    return element;
}

INLINE void add_sums_with_rests(ball_view *v, const block *b, const cell_form *form) {
    const bool weighted = is_weighted(form->fields);
    UNROLL_ON_GPU
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(form->fields & FIELD_SUM(of))) continue;
        const int degree = degree_of(of, weighted);
        ball sum = v->sums[of];
        EACH_ROW(b) {
            ball term = ball_at(b, form, factor_in(of, weighted, 0), row);
            UNROLL_ON_GPU
            for (int k = 1; k < degree; k++)
                term = ball_multiply(term, ball_at(b, form, factor_in(of, weighted, k), row));
            ball_merge(&sum, term);
        }
        v->sums[of] = sum;
    }
}

/* `count` terms of the block count, and `bulk` is the sum of their magnitudes. */
INLINE void take_block(moments *s, block *b, const cell_form *form, reals bulk, reals count) {
    ball_view *v = &s->view;
    const int fields = form->fields;
    const bool has_doubles = form->element != TYPE_F32 && fields & FIELDS_OF_SUMS;
    const bool has_long_products = exceeds_degree(fields, 2);
    if (has_huge(bulk)) set_specials_aside(v, b, fields);
    if (has_doubles && has_long_products) doubt_unfit_lanes(v, b, fields);
    if (has_long_products)
        centre_operands(v, b, fields, count, FAR_FOR_POWERS);
    else if (has_doubles && (exceeds_degree(fields, 1) || has_huge(bulk) || has_scales(v)))
        condition_block(v, b, fields, count);
    if (!TYPE_IS_FLOAT(form->element) && fold_rests(b, form))
        add_sums_with_rests(v, b, form);
    else
        add_sums(v, b, fields, has_doubles || has_long_products);
    v->count += count;
}

INLINE void clear_moments(moments *s, int fields) {
    ball_view *v = &s->view;
    clear_view(v);
    s->greatest = s->least = SPLAT(i64, (i64)SIGN_BIT(TYPE_I64));
    EACH_SUM(of, fields) v->sums[of] = ball_of(REALS(0));
}

#endif
