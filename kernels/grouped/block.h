/* Adds a block of a strip to moments, with what makes float64 terms fit for adding and multiplying:
 * a scale, as in kernels/arith/scale.h, and a centre. */
#ifndef CLR_KERNELS_GROUPED_BLOCK_H
#define CLR_KERNELS_GROUPED_BLOCK_H

#include "kernels/grouped/moments.h"
#include "kernels/grouped/tuning.h"

#if ON_DEVICE
#define BLOCK_ROWS LOAD_WIDTH
#define EACH_ROW(b)                                                                                \
    UNROLL                                                                                         \
    for (int row = 0; row < BLOCK_ROWS; row++)
#else
#define BLOCK_ROWS HOST_BLOCK_ROWS
#define EACH_ROW(b) for (int row = 0; row < (b)->rows; row++)
#endif

/* One vector of columns. An element that does not count is zero. */
typedef struct {
    reals terms[2][BLOCK_ROWS];
    longs keeps[BLOCK_ROWS];
    int rows;
} block;

STATIC_ASSERT(-FACTOR_RANGE_BITS - 52 >= LEAST_SAFE_UNIT, "no product of terms underflows");

INLINE sizes sizes_in(const block *b, int operand) {
    sizes found = {REALS(0), UNBOUNDED};
    EACH_ROW(b) {
        const sizes own = sizes_of(&b->terms[operand][row], 1);
        found.most = GREATEST(f64, own.most, found.most);
        found.least = LEAST(f64, own.least, found.least);
    }
    return found;
}

/* The first block sets a scale, and a later one may raise it. A centre does not follow. */
INLINE void set_scales(ball_view *v, int fields, const longs *tops) {
    longs by[2];
    for (int k = 0; k < 2; k++) {
        const longs moves = (v->count == 0.0) | (tops[k] - v->scales[k] >= FACTOR_RANGE_BITS);
        by[k] =
            PICK(i64, moves, v->scales[k] - scale_for(tops[k], FACTOR_RANGE_BITS), SPLAT(i64, 0));
        v->scales[k] -= by[k];
    }
    const longs shifts = ((by[0] | by[1]) != 0) & (v->count != 0.0);
    if (!ANY(shifts)) return;
    const longs is_centred = (v->centres[0] != 0.0) | (v->centres[1] != 0.0);
    UNROLL_ON_GPU
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(fields & FIELD_SUM(of))) continue;
        rescale(&v->sums[of], scale_of_sum(by, of),
                of <= OF_Y ? FACTOR_RANGE_BITS : PRODUCT_RANGE_BITS);
        v->sums[of].error += kept(UNBOUNDED, shifts & is_centred);
    }
}

/* Sets `drops` for the lanes in which an operand has lost terms. */
OUTLINE void scale_terms(ball_view *v, block *b, int fields, const sizes *found, longs *drops) {
    longs tops[] = {top_exponent(found[0]), top_exponent(found[1])};
    if (fields & FIELD_SUM(OF_YY) && !(fields & FIELD_SUM(OF_XY))) /* a complex variance */
        tops[0] = tops[1] = GREATEST(i64, tops[0], tops[1]);
    set_scales(v, fields, tops);
    for (int k = 0; k <= !!(fields & FIELD_PAIRS); k++) {
        const scaling by = scaling_for(v->scales[k], FACTOR_RANGE_BITS);
        EACH_ROW(b) b->terms[k][row] = scaled(b->terms[k][row], by);
        drops[k] = drops_any(found[k], v->scales[k], FACTOR_RANGE_BITS);
    }
}

/* A term of the block is less than the foot of the safe range from what it stands for, if it is of
 * an operand that has drops. */
OUTLINE void allow_drops(ball_view *v, const block *b, int fields, const longs *drops) {
    const reals foot = POWER_OF_TWO(-FACTOR_RANGE_BITS);
    const reals slack[] = {kept(foot, drops[0]), kept(foot, drops[1])};
    const reals most[] = {sizes_in(b, 0).most + foot,
                          sizes_in(b, !!(fields & FIELD_PAIRS)).most + foot};
    UNROLL_ON_GPU
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(fields & FIELD_SUM(of))) continue;
        const int x = of == OF_Y || of == OF_YY, y = of != OF_XX;
        const reals each = of <= OF_Y ? slack[x] : slack[x] * most[y] + slack[y] * most[x];
        v->sums[of].error += each * BLOCK_ROWS;
    }
}

/* Data far from zero has a variance that cancels most of its squares, unless a centre is taken off.
 * The first elements tell whether this is such data. An element that is too far from the centre
 * for an exact difference leaves the sum unbounded. */
INLINE void centre_block(ball_view *v, block *b, int operand, reals count) {
    reals *terms = b->terms[operand];
    const longs chooses = (v->count == 0.0) & (count > 1.0);
    if (ANY(chooses)) {
        reals least = UNBOUNDED, most = -UNBOUNDED;
        EACH_ROW(b) {
            least = PICK(f64, b->keeps[row] & (terms[row] < least), terms[row], least);
            most = PICK(f64, b->keeps[row] & (terms[row] > most), terms[row], most);
        }
        const longs is_far = (most - least) * 1024.0 < size_of(most);
        v->centres[operand] += kept(most, chooses & is_far);
    }
    if (!ANY(v->centres[operand] != 0.0)) return;
    longs rounds = SPLAT(i64, 0);
    EACH_ROW(b) rounds |= add_and_rest(&terms[row], -kept(v->centres[operand], b->keeps[row])) != 0;
    v->sums[OF_X + operand].error += kept(UNBOUNDED, rounds);
}

/* `count` terms of the block count, and all are finite. */
INLINE void condition_block(ball_view *v, block *b, int fields, reals count) {
    const int operands = fields & FIELD_PAIRS ? 2 : 1,
              centred = fields & FIELD_SUM(OF_X) && fields & FIELDS_OF_PRODUCTS ? operands : 0;
    sizes found[2] = {{REALS(0), UNBOUNDED}, {REALS(0), UNBOUNDED}};
    bool is_usual = true;
    UNROLL_ON_GPU
    for (int k = 0; k < operands; k++) {
        found[k] = sizes_in(b, k);
        is_usual &= are_usual(found[k], v->scales[k], FACTOR_RANGE_BITS);
    }
    longs drops[2] = {0};
    if (!is_usual) scale_terms(v, b, fields, found, drops);
    UNROLL_ON_GPU
    for (int k = 0; k < centred; k++) centre_block(v, b, k, count);
    if (!is_usual) allow_drops(v, b, fields, drops);
}

/* Whether some of the terms with this sum of magnitudes may not be finite, or need a scale to be
 * added. */
INLINE bool has_huge(reals bulk) { return ANY(NOT(bulk < POWER_OF_TWO(SUM_RANGE_BITS))); }

INLINE void set_specials_aside(ball_view *v, block *b, int operands) {
    EACH_ROW(b) {
        longs either = SPLAT(i64, 0);
        reals product = REALS(1);
        for (int k = 0; k < operands; k++) {
            const reals x = b->terms[k][row];
            const longs is_special = x - x != 0.0;
            v->specials[OF_X + k] += kept(x, is_special);
            v->specials[OF_XX + k] += kept(x * x, is_special);
            b->terms[k][row] = kept(x, NOT(is_special));
            either |= is_special;
            product *= x;
        }
        v->specials[OF_XY] += kept(product, either);
    }
}

/* The product of two float32 values is a double. */
INLINE void add_sums(ball_view *v, const block *b, const cell_form *form) {
    const bool rounds = form->element == TYPE_F64;
    UNROLL_ON_GPU
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(form->fields & FIELD_SUM(of))) continue;
        const reals *x = b->terms[of == OF_Y || of == OF_YY], *y = b->terms[of != OF_XX];
        ball sum = v->sums[of];
        if (of < OF_XX)
            EACH_ROW(b) ball_add(&sum, x[row]);
        else if (rounds)
            EACH_ROW(b) ball_add_product(&sum, x[row], y[row]);
        else
            EACH_ROW(b) ball_add(&sum, x[row] * y[row]);
        v->sums[of] = sum;
    }
}

INLINE bool multiplies_doubles(const cell_form *form) {
    return form->element == TYPE_F64 && form->fields & FIELDS_OF_PRODUCTS;
}

/* `count` terms of the block count, and `bulk` is the sum of their magnitudes. */
INLINE void take_block(moments *s, block *b, const cell_form *form, reals bulk, reals count) {
    ball_view *v = &s->view;
    const bool has_doubles = form->element == TYPE_F64 && form->fields & FIELDS_OF_SUMS;
    if (has_huge(bulk)) set_specials_aside(v, b, form->fields & FIELD_PAIRS ? 2 : 1);
    if (multiplies_doubles(form) ||
        (has_doubles && (has_huge(bulk) || ANY(v->scales[0] | v->scales[1]))))
        condition_block(v, b, form->fields, count);
    add_sums(v, b, form);
    v->count += count;
}

INLINE void clear_moments(moments *s, int fields) {
    ball_view *v = &s->view;
    v->count = v->centres[0] = v->centres[1] = REALS(0);
    v->scales[0] = v->scales[1] = SPLAT(i64, 0);
    s->greatest = s->least = SPLAT(i64, (i64)SIGN_BIT(TYPE_I64));
    UNROLL
    for (int of = 0; of < CELL_SUMS; of++) {
        v->specials[of] = REALS(0);
        if (fields & FIELD_SUM(of)) v->sums[of] = ball_of(REALS(0));
    }
}

#endif
