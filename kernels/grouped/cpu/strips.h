/* The fast tier's way through a tile that has all rows. It needs no table: a group at a time, the
 * rows are added in blocks, to moments with a lane for each column. */
#ifndef CLR_KERNELS_GROUPED_CPU_STRIPS_H
#define CLR_KERNELS_GROUPED_CPU_STRIPS_H

#include "kernels/grouped/block.h"
#include "kernels/grouped/cpu/deliver.h"

/* Where the rows of a block start in the operands and the mask. The rows of the next block follow,
 * to be prefetched. */
typedef struct {
    const u8 *at[TILE_LABELS][2 * BLOCK_ROWS];
    int rows;
} block_place;

INLINE void locate_block(block_place *p, const clr_strip_job *job, u32 first, u32 end) {
    const u32 last = job->starts[job->end_group] - 1;
    p->rows = (int)lesser(end - first, BLOCK_ROWS);
    for (int k = 0; k < 2 * p->rows; k++) {
        const u32 position = (u32)lesser(first + (u32)k, last);
        const i64 row = job->order ? job->order[position] : position;
        for (int operand = 0; operand < TILE_LABELS; operand++)
            p->at[operand][k] = job->memory.arrays[operand] + row * job->tile->at[operand].outer;
    }
}

/* Returns the sum of the magnitudes. */
INLINE reals load_terms(block *b, const block_place *p, int operand, i64 column, i64 step,
                        int lanes, int element) {
    reals bulk = REALS(0);
    EACH_ROW(b) {
        const reals x = load_reals(p->at[operand][row] + column * step, step, lanes, element);
        PREFETCH(p->at[operand][b->rows + row] + column * step, 2);
        b->terms[operand][row] = x;
        bulk += size_of(x);
    }
    return bulk;
}

OUTLINE reals load_integers(block *b, const block_place *p, int operand, i64 column, i64 step,
                            int lanes, int type) {
    EACH_ROW(b) {
        const reals bits = load_reals(p->at[operand][row] + column * step, step, lanes, TYPE_I64);
        PREFETCH(p->at[operand][b->rows + row] + column * step, 2);
        set_integer(b, operand, row, AS(u64, bits), type);
    }
    return REALS(0); /* None is huge. */
}

INLINE reals load_operand(block *b, const block_place *p, const tile_job *j, int operand,
                          i64 column, int lanes) {
    const i64 step = j->at[operand].inner;
    const int type = j->table.form.types[operand];
    if (!TYPE_IS_FLOAT(type)) return load_integers(b, p, operand, column, step, lanes, type);
    if (lanes < LANES) return load_terms(b, p, operand, column, step, lanes, j->table.form.element);
    if (j->table.form.element == TYPE_F32)
        return step == 4 ? load_terms(b, p, operand, column, 4, LANES, TYPE_F32)
                         : load_terms(b, p, operand, column, step, LANES, TYPE_F32);
    return step == 8 ? load_terms(b, p, operand, column, 8, LANES, TYPE_F64)
                     : load_terms(b, p, operand, column, step, LANES, TYPE_F64);
}

/* Drops what is masked or skipped, and returns how many are left. */
INLINE reals filter_block(block *b, const block_place *p, const tile_job *j, i64 column, int lanes,
                          int fields, reals *bulk) {
    const i64 step = j->at[TILE_MASK].inner;
    longs left = SPLAT(i64, 0);
    *bulk = REALS(0);
    EACH_ROW(b) {
        longs keeps = SPLAT(i64, -1);
        if (j->masked) keeps = load_keeps(j, p->at[TILE_MASK][row] + column * step, step, lanes);
        if (j->skip_nan) EACH_OPERAND(k, fields) keeps &= b->terms[k][row] == b->terms[k][row];
        EACH_OPERAND(k, fields) {
            const reals x = b->terms[k][row] = kept(b->terms[k][row], keeps);
            *bulk += size_of(x);
        }
        b->keeps[row] = keeps;
        left -= keeps;
    }
    return real_of(left);
}

/* A NaN wins both as the greatest and as the least. */
INLINE void add_extremes(moments *s, const block *b) {
    const longs first = SPLAT(i64, INT64_MIN), last = SPLAT(i64, INT64_MAX);
    longs greatest = s->greatest, least = s->least;
    EACH_ROW(b) {
        const reals x = b->terms[0][row];
        const longs key = ORDER_KEYS(i64, AS(i64, x), TYPE_F64), keeps = b->keeps[row];
        const longs up = PICK(i64, keeps, PICK(i64, x != x, last, key), first);
        const longs down = PICK(i64, keeps, PICK(i64, x != x, last, ~key), first);
        greatest = GREATEST(i64, greatest, up);
        least = GREATEST(i64, least, down);
    }
    s->greatest = greatest;
    s->least = least;
}

INLINE void add_block(moments *s, const block_place *p, const tile_job *j, i64 column, int lanes) {
    const cell_form *form = &j->table.form;
    const int others = form->fields & (FIELD_PAIRS | FIELD_WEIGHTS);
    block b;
    b.rows = p->rows;
    reals bulk = REALS(0), count = REALS(p->rows);
    NO_UNROLL
    for (int k = 0; k < OPERANDS; k++)
        if (has_operand(others, k)) bulk += load_operand(&b, p, j, k, column, lanes);
    if (j->masked || (j->skip_nan && has_huge(bulk)))
        count = others ? filter_block(&b, p, j, column, lanes, others, &bulk)
                       : filter_block(&b, p, j, column, lanes, 0, &bulk);
    else if (form->fields & (FIELDS_OF_PRODUCTS | FIELDS_OF_KEYS) || !TYPE_IS_FLOAT(form->element))
        EACH_ROW(&b) b.keeps[row] = SPLAT(i64, -1);
    if (!ANY(count != 0.0)) return;
    if (form->fields & FIELDS_OF_KEYS) add_extremes(s, &b);
    take_block(s, &b, form, bulk, count);
}

/* Returns how many outputs were redone. The last vector overlaps the one before it. */
static i64 add_across(const clr_strip_job *job, i64 group, u32 first) {
    const tile_job *j = job->tile;
    const u32 end = job->starts[group + 1];
    const int lanes = (int)lesser(LANES, j->inner);
    const bool begins = first == job->starts[group], ends = end - first <= BLOCK_ROWS;
    block_place p;
    locate_block(&p, job, first, end);
    moments *s = job->states;
    i64 redone = 0;
    for (u32 next = 0; next < j->inner; next += LANES, s += !(begins && ends)) {
        const u32 column = (u32)lesser(next, j->inner - (u32)lanes);
        if (begins) clear_moments(s, j->table.form.fields);
        add_block(s, &p, j, column, lanes);
        if (!ends) continue;
        const i64 place = group * job->group_step + column * job->column_step;
        unsigned due = deliver_moments(s, job->finish, place, job->column_step, lanes);
        for (; due; due &= due - 1) {
            const u32 own = column + (u32)__builtin_ctz(due);
            clr_redo_in_strip(job, group, own);
            redone += own >= next;
        }
    }
    return redone;
}

static i64 reduce_strip(const clr_strip_job *job) {
    i64 redone = 0;
    for (i64 group = job->first_group; group < job->end_group; group++) {
        u32 first = job->starts[group];
        do redone += add_across(job, group, first);
        while ((first += BLOCK_ROWS) < job->starts[group + 1]);
    }
    return redone;
}

#endif
