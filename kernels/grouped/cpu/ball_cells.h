/* The fast tier for long columns of floats without labels: a table whose cells are balls. It keeps
 * only the leading 100 bits of each term, and so takes a third of the operations of digits.h.
 *
 * Let no term of a run pass 2^top. Adding the anchor 1.5 * 2^(top + 1) rounds a term to a multiple
 * of 2^(top - 51), and that multiple is how far the sum's bits are from the anchor's. Fused
 * operations find the rest, which is below 2^(top - 51), and a second anchor rounds that in the
 * same way. The multiples add up as integers.
 *
 * The second anchor loses at most 2^(top - 103) of a term, each of up to three fused operations
 * 2^(top - 105), and leaving out the product of two low parts 2^(top - 106). So a term errs by less
 * than 2^(top - 102), which is also far more than underflow can lose. */
#ifndef CLR_KERNELS_GROUPED_CPU_BALL_CELLS_H
#define CLR_KERNELS_GROUPED_CPU_BALL_CELLS_H

#include "kernels/grouped/cpu/deliver.h"
#include "kernels/grouped/cpu/run_loads.h"

#define ANCHOR_BITS 51
STATIC_ASSERT(LONGEST_RUN <= 1 << (62 - ANCHOR_BITS), "the multiples add up within an integer");

/* The top of each operand is within this of 0, which float32 never passes. */
#define MOST_FACTOR_TOP 128
STATIC_ASSERT(-MOST_FACTOR_TOP - 2 * ANCHOR_BITS >= LEAST_SAFE_UNIT_OF_FOUR, "as views.h demands");

/* Each lane has a part of each sum. What the two anchors have taken stays apart until the end, or
 * the balls would lose more with every run. */
typedef struct {
    ball uppers[CELL_SUMS], lowers[CELL_SUMS];
    reals count;
} ball_cell;

/* The operands of a run as doubles, with zeros up to a whole vector. */
typedef struct {
    reals at[OPERANDS][LONGEST_RUN / LANES];
    int tops[OPERANDS];
    int vectors;
} run_factors;

/* Returns the top: NO_EXPONENT for zeros, and for a NaN or an infinity one above that of any
 * number. */
INLINE int widen_operand(reals *to, const u8 *from, i64 step, size_t next, int items, int element) {
    const int whole = items / LANES, rest = items % LANES;
    halves most = {0}, least = {0};
#pragma GCC unroll 2
    for (i64 k = 0; k < whole; k++, from += LANES * step, next += (size_t)(LANES * step)) {
        PREFETCH(next, 2);
        to[k] = load_reals(from, step, LANES, element);
        widen_range(&most, &least, AS(u64, to[k]), TYPE_F64);
    }
    if (rest) {
        to[whole] = kept(load_reals(from, step, rest, element), LANE_NUMBERS(i64) < rest);
        widen_range(&most, &least, AS(u64, to[whole]), TYPE_F64);
    }
    if (!ANY((ulongs)most)) return NO_EXPONENT;
    i64 field = 0;
    for (int lane = 0; lane < LANES; lane++)
        field = greater(field, (i64)(((ulongs)most)[lane] >> 53));
    return (int)greater(field - 1022, -MOST_FACTOR_TOP);
}

/* Returns whether every operand has a top. */
OUTLINE bool widen_run(run_factors *f, const run *r, const cell_form *form) {
    f->vectors = (int)divide_up(r->items, LANES);
    for (int k = 0; k < OPERANDS; k++) {
        if (!has_operand(form->fields, k)) continue;
        const i64 step = r->values[k] == r->at[k] ? r->steps[k] : TYPE_BYTES(form->element);
        const size_t next = (size_t)r->at[k] + (size_t)(r->items * r->steps[k]);
        if (form->element == TYPE_F32)
            f->tops[k] =
                step == 4 ? widen_operand(f->at[k], r->values[k], 4, next, r->items, TYPE_F32)
                          : widen_operand(f->at[k], r->values[k], step, next, r->items, TYPE_F32);
        else
            f->tops[k] =
                step == 8 ? widen_operand(f->at[k], r->values[k], 8, next, r->items, TYPE_F64)
                          : widen_operand(f->at[k], r->values[k], step, next, r->items, TYPE_F64);
        if (f->tops[k] > MOST_FACTOR_TOP) return false;
    }
    return true;
}

INLINE reals anchor_for(int top) { return 1.5 * POWER_OF_TWO(top + 1); }

/* `bits` are those of so many `terms` on the anchor for `top`, added modulo 2^64. */
INLINE void add_multiples(ball *sum, ulongs bits, int terms, int top) {
    const longs multiples = AS(i64, bits - AS(u64, anchor_for(top)) * (u64)terms);
    const reals unit = POWER_OF_TWO(top - ANCHOR_BITS);
    ball_add(sum, real_of(multiples >> 32) * (unit * 0x1p32));
    ball_add(sum, real_of(multiples & 0xffffffff) * unit);
}

INLINE void add_anchored(ball_cell *c, const run_factors *f, int of, bool weighted, int degree) {
    const reals *factors[MOST_DEGREE];
    int top = 0;
    UNROLL
    for (int n = 0; n < degree; n++) {
        factors[n] = f->at[factor_in(of, weighted, n)];
        top += f->tops[factor_in(of, weighted, n)];
    }
    if (top < LEAST_TOP) return; /* so that a sum of zeros is known as such */
    const reals first = anchor_for(top), second = anchor_for(top - ANCHOR_BITS);
    ulongs upper = SPLAT(u64, 0), lower = SPLAT(u64, 0);
#pragma GCC unroll 2
    for (int k = 0; k < f->vectors; k++) {
        const ball front =
            degree >= 3 ? exact_product(factors[0][k], factors[1][k]) : ball_of(factors[0][k]);
        const ball back = degree == 4 ? exact_product(factors[2][k], factors[3][k])
                                      : ball_of(degree > 1 ? factors[degree - 1][k] : REALS(1));
        const reals rounded = FUSED(front.high, back.high, first);
        reals rest = product_minus(front.high, back.high, rounded - first);
        if (degree >= 3) rest = FUSED(front.low, back.high, rest);
        if (degree == 4) rest = FUSED(front.high, back.low, rest);
        upper += AS(u64, rounded);
        lower += AS(u64, rest + second);
    }
    add_multiples(&c->uppers[of], upper, f->vectors, top);
    add_multiples(&c->lowers[of], lower, f->vectors, top - ANCHOR_BITS);
    c->lowers[of].error += POWER_OF_TWO(top - 2 * ANCHOR_BITS) * (f64)f->vectors;
}

/* Returns false if some element has no top. NaNs that are to be skipped have none either, so the
 * run is then read again without them. */
static bool add_run_to_balls(const tile_job *j, tile_memory m, u64 *words, u32 column, u32 row,
                             int items) {
    const cell_form *form = &j->table.form;
    ball_cell *c = (ball_cell *)words;
    run r;
    run_factors f;
    (void)locate_run(&r, j, m, column, row, items);
    if (j->masked || !widen_run(&f, &r, form)) {
        r.count = copy_run(&r, j);
        if (!widen_run(&f, &r, form)) return false;
    }
    c->count += (f64)r.count;
    const bool weighted = is_weighted(form->fields);
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(form->fields & FIELD_SUM(of))) continue;
        switch (degree_of(of, weighted)) {
        case 1: add_anchored(c, &f, of, weighted, 1); break;
        case 2: add_anchored(c, &f, of, weighted, 2); break;
        case 3: add_anchored(c, &f, of, weighted, 3); break;
        default: add_anchored(c, &f, of, weighted, MOST_DEGREE); break;
        }
    }
    return true;
}

/* Every lane gets the total of all. */
INLINE void merge_lanes(ball *b) {
    UNROLL
    for (u64 distance = LANES / 2; distance; distance /= 2) {
        const ball other = {AS(f64, SWAP_LANES(u64, AS(u64, b->high), distance)),
                            AS(f64, SWAP_LANES(u64, AS(u64, b->low), distance)),
                            AS(f64, SWAP_LANES(u64, AS(u64, b->error), distance))};
        ball_merge(b, other);
    }
}

static i64 finish_ball_cells(const finish_job *j, u64 *table, u32 first, u32 end) {
    const table_form *t = &j->table;
    i64 unproven = 0;
    for (u32 index = first; index < end; index++) {
        moments s;
        clear_view(&s.view);
        for (int of = 0; of < CELL_SUMS; of++) s.view.sums[of] = ball_of(REALS(0));
        for (u32 copy = 0; copy < t->copies; copy++) {
            const ball_cell *c = (ball_cell *)(table + copy * t->copy_step + index * t->cell_step);
            s.view.count += c->count;
            for (int of = 0; of < CELL_SUMS; of++) {
                if (!(t->form.fields & FIELD_SUM(of))) continue;
                ball_merge(&s.view.sums[of], c->uppers[of]);
                ball_merge(&s.view.sums[of], c->lowers[of]);
            }
        }
        for (int of = 0; of < CELL_SUMS; of++)
            if (t->form.fields & FIELD_SUM(of)) merge_lanes(&s.view.sums[of]);
        unproven += deliver_moments(&s, j, place_of_cell(j, index), 1, 1) != 0;
    }
    return unproven;
}

#endif
