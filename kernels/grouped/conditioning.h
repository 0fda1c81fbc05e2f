/* What makes the terms of a block fit for adding and multiplying as balls: a scale, as in
 * kernels/arith/scale.h, and a centre. */
#ifndef CLR_KERNELS_GROUPED_CONDITIONING_H
#define CLR_KERNELS_GROUPED_CONDITIONING_H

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

/* One vector of columns. An element that does not count is zero. A 64-bit integer is the sum of its
 * term and its rest. */
typedef struct {
    reals terms[OPERANDS][BLOCK_ROWS], rests[OPERANDS][BLOCK_ROWS];
    longs keeps[BLOCK_ROWS];
    int rows;
} block;

INLINE void set_integer(block *b, int operand, int row, ulongs bits, int type) {
    const u64 bias = type == TYPE_U64 ? 0 : SIGN_BIT(TYPE_I64);
    reals term = real_of(AS(i64, ((bits ^ bias) >> 32) - (bias >> 32))) * 0x1p32;
    b->rests[operand][row] = add_and_rest(&term, real_of(AS(i64, bits & (u64)0xffffffff)));
    b->terms[operand][row] = term;
}

/* Moves the rests into the terms as far as those hold them, which they mostly do once a centre is
 * off. Returns whether any is left. Integers never get a scale. */
INLINE bool fold_rests(block *b, const cell_form *form) {
    longs has_rest = SPLAT(i64, 0);
    EACH_OPERAND(k, form->fields) {
        if (TYPE_IS_FLOAT(type_of(form, form->element, k))) continue;
        EACH_ROW(b) {
            b->rests[k][row] =
                add_and_rest(&b->terms[k][row], kept(b->rests[k][row], b->keeps[row]));
            has_rest |= b->rests[k][row] != 0.0;
        }
    }
    return ANY(has_rest);
}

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
    longs by[OPERANDS] = {0}, shifts = SPLAT(i64, 0);
    EACH_OPERAND(k, fields) {
        const longs moves = (v->count == 0.0) | (tops[k] - v->scales[k] >= FACTOR_RANGE_BITS);
        by[k] =
            PICK(i64, moves, v->scales[k] - scale_for(tops[k], FACTOR_RANGE_BITS), SPLAT(i64, 0));
        v->scales[k] -= by[k];
        shifts |= (by[k] != 0) & (v->count != 0.0);
    }
    if (!ANY(shifts)) return;
    const longs is_centred = (v->centres[0] != 0.0) | (v->centres[1] != 0.0);
    UNROLL_ON_GPU
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(fields & FIELD_SUM(of))) continue;
        rescale(&v->sums[of], scale_of_sum(by, fields, of),
                degree_of(of, is_weighted(fields)) == 1 ? FACTOR_RANGE_BITS : PRODUCT_RANGE_BITS);
        v->sums[of].error += kept(UNBOUNDED, shifts & is_centred);
    }
}

/* Sets `drops` for the lanes in which an operand has lost terms. */
OUTLINE void scale_terms(ball_view *v, block *b, int fields, const sizes *found, longs *drops) {
    longs tops[OPERANDS] = {0};
    EACH_OPERAND(k, fields) tops[k] = top_exponent(found[k]);
    if (fields & FIELD_YY && !(fields & FIELD_XY)) /* a complex variance */
        tops[0] = tops[1] = GREATEST(i64, tops[0], tops[1]);
    set_scales(v, fields, tops);
    UNROLL_ON_GPU
    for (int k = 0; k < OPERANDS; k++) {
        if (!has_operand(fields, k)) continue;
        const scaling by = scaling_for(v->scales[k], FACTOR_RANGE_BITS);
        EACH_ROW(b) b->terms[k][row] = scaled(b->terms[k][row], by);
        drops[k] = drops_any(found[k], v->scales[k], FACTOR_RANGE_BITS);
    }
}

/* A term of the block is less than the foot of the safe range from what it stands for, if it is of
 * an operand that has drops. */
OUTLINE void allow_drops(ball_view *v, const block *b, int fields, const longs *drops) {
    const reals foot = POWER_OF_TWO(-FACTOR_RANGE_BITS);
    const bool weighted = is_weighted(fields);
    UNROLL_ON_GPU
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(fields & FIELD_SUM(of))) continue;
        const int first = factor_in(of, weighted, 0), second = factor_in(of, weighted, 1);
        reals each = kept(foot, drops[first]);
        if (degree_of(of, weighted) == 2)
            each = each * (sizes_in(b, second).most + foot) +
                   kept(foot, drops[second]) * (sizes_in(b, first).most + foot);
        v->sums[of].error += each * BLOCK_ROWS;
    }
}

/* Data far from zero has a variance that cancels most of its squares, unless a centre is taken off.
 * It is such data if its first elements are `far` times as large as their range. An element that is
 * too far from the centre for an exact difference leaves the sum unbounded. */
INLINE void centre_block(ball_view *v, block *b, int operand, reals count, f64 far) {
    reals *terms = b->terms[operand];
    const longs chooses = (v->count == 0.0) & (count > 1.0);
    if (ANY(chooses)) {
        reals least = UNBOUNDED, most = -UNBOUNDED;
        EACH_ROW(b) {
            least = PICK(f64, b->keeps[row] & (terms[row] < least), terms[row], least);
            most = PICK(f64, b->keeps[row] & (terms[row] > most), terms[row], most);
        }
        const longs is_far = (most - least) * far < size_of(most);
        v->centres[operand] += kept(most, chooses & is_far);
    }
    if (!ANY(v->centres[operand] != 0.0)) return;
    longs rounds = SPLAT(i64, 0);
    EACH_ROW(b) rounds |= add_and_rest(&terms[row], -kept(v->centres[operand], b->keeps[row])) != 0;
    v->sums[OF_X + operand].error += kept(UNBOUNDED, rounds);
}

/* For the fields of a formula of deviations from the mean. */
INLINE void centre_operands(ball_view *v, block *b, int fields, reals count, f64 far) {
    if (!(fields & FIELD_X && fields & FIELDS_OF_PRODUCTS)) return;
    UNROLL_ON_GPU
    for (int k = OPERAND_X; k <= OPERAND_Y; k++)
        if (has_operand(fields, k)) centre_block(v, b, k, count, far);
}

/* For float64 terms of one or two factors. `count` of them count, and all are finite. */
INLINE void condition_block(ball_view *v, block *b, int fields, reals count) {
    sizes found[OPERANDS];
    bool is_usual = true;
    UNROLL_ON_GPU
    for (int k = 0; k < OPERANDS; k++) {
        if (!has_operand(fields, k)) continue;
        found[k] = sizes_in(b, k);
        is_usual &= are_usual(found[k], v->scales[k], FACTOR_RANGE_BITS);
    }
    longs drops[OPERANDS] = {0};
    if (!is_usual) scale_terms(v, b, fields, found, drops);
    centre_operands(v, b, fields, count, FAR_FOR_SQUARES);
    if (!is_usual) allow_drops(v, b, fields, drops);
}

/* Leaves to the exact tier the lanes with an element that would need a scale. */
INLINE void doubt_unfit_lanes(ball_view *v, const block *b, int fields) {
    longs is_unfit = SPLAT(i64, 0);
    UNROLL_ON_GPU
    for (int k = 0; k < OPERANDS; k++) {
        if (!has_operand(fields, k)) continue;
        const sizes found = sizes_in(b, k);
        is_unfit |= (found.most >= POWER_OF_TWO(UNSCALED_RANGE_BITS)) |
                    (found.least < POWER_OF_TWO(-UNSCALED_RANGE_BITS));
    }
    if (!ANY(is_unfit)) return;
    EACH_SUM(of, fields) v->sums[of].error += kept(UNBOUNDED, is_unfit);
}

#endif
