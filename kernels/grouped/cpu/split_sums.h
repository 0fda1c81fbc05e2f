/* A short cut for plain sums of floats whose labels change often. Beside its table, a worker has a
 * split sum for each group: two integers, which count a high and a low unit that all groups share.
 * A term then takes one addition of 16 bytes, to an array that is a fraction of the table's size.
 *
 * It takes the terms below 2^top that are multiples of the low unit. Others go to the table. */
#ifndef CLR_KERNELS_GROUPED_CPU_SPLIT_SUMS_H
#define CLR_KERNELS_GROUPED_CPU_SPLIT_SUMS_H

#include "kernels/arith/scale.h"
#include "kernels/grouped/cpu/loads.h"
#include "kernels/grouped/digits.h"

/* The high unit is 2^(top - SPLIT_BITS). What rounding to it leaves is at most half of it, so the
 * low unit can be 2^(SPLIT_BITS + 1) times smaller. A term has at most 2^SPLIT_BITS of either. */
#define SPLIT_BITS 38
#define HIGH_UNIT(top) ((top)-SPLIT_BITS)
#define LOW_UNIT(top) (HIGH_UNIT(top) - SPLIT_BITS - 1)
STATIC_ASSERT(((u64)CARRY_ROWS << SPLIT_BITS) < (u64)1 << 63, "no split sum overflows");

/* Within this, the units and their anchors are normal doubles. */
#define MOST_SPLIT_TOP 900

typedef u64 split_sum __attribute__((vector_size(16), aligned(16), may_alias));

/* A batch. Each vector has the terms of its even lanes in halves[0], and the others in halves[1],
 * each as the two neighbouring words of a split_sum. */
typedef struct {
    u64 words[BATCH_ITEMS]; /* where its split sum starts, for each term */
    longs halves[2][BATCH_ITEMS / LANES], is_outlier[BATCH_ITEMS / LANES];
} split_terms;

/* Adding 1.5 * 2^52 units rounds to whole units, and leaves their number in the low bits. */
INLINE longs take_units(reals *rest, reals anchor) {
    const reals anchored = *rest + anchor;
    *rest -= anchored - anchor;
    return AS(i64, anchored) - AS(i64, anchor);
}

/* Every other lane from the `first` on, of a and b in turn. */
INLINE longs lanes_in_turn(longs a, longs b, int first) {
#ifdef __clang__
    return LANE_BY_LANE(i64, (lane & 1 ? b : a)[(lane & ~1) + first]);
#else
    return __builtin_shuffle(a, b,
                             (LANE_NUMBERS(i64) & 1) * (LANES - 1) + LANE_NUMBERS(i64) + first);
#endif
}

/* Returns whether there are outliers. They become zeros, as do the terms that are left out. */
INLINE bool split_batch(split_terms *t, const tile_job *j, tile_memory m, u32 row, int top,
                        int element) {
    const reals high_anchor = 0x1.8p52 * POWER_OF_TWO(HIGH_UNIT(top));
    const reals low_anchor = 0x1.8p52 * POWER_OF_TWO(LOW_UNIT(top));
    const u64 groups = j->groups, first_group = (u64)j->first_group;
    const i64 step = TYPE_BYTES(element), label_bytes = j->label_bytes;
    const u8 *at = address_in(j, m, OPERAND_X, 0, row),
             *labels = address_in(j, m, TILE_LABELS, 0, row);
    longs outliers = SPLAT(i64, 0);
    for (i64 v = 0; v < BATCH_ITEMS / LANES;
         v++, at += LANES * step, labels += LANES * label_bytes) {
        PREFETCH((size_t)at + (size_t)(step * 4 * BATCH_ITEMS), 2);
        const ulongs group = AS(u64, load_labels(labels, (int)label_bytes)) - first_group;
        const longs counts = group < groups;
        reals rest = kept(load_reals(at, step, LANES, element), counts);
        const longs is_small = size_of(rest) < POWER_OF_TWO(top);
        const longs high = take_units(&rest, high_anchor), low = take_units(&rest, low_anchor);
        const longs is_taken = is_small & (rest == 0);
        STORE(u64, (group + group) & AS(u64, counts), t->words + v * LANES);
        t->halves[0][v] = lanes_in_turn(high & is_taken, low & is_taken, 0);
        t->halves[1][v] = lanes_in_turn(high & is_taken, low & is_taken, 1);
        t->is_outlier[v] = ~is_taken;
        outliers |= ~is_taken;
    }
    return ANY(outliers);
}

INLINE void add_split_terms(const split_terms *t, u64 *words) {
    UNROLL
    for (i64 k = 0; k < BATCH_ITEMS / 2; k++) {
        const u64 even = t->words[2 * k], odd = t->words[2 * k + 1];
        *(split_sum *)(words + even) += ((const split_sum *)t->halves[0])[k];
        *(split_sum *)(words + odd) += ((const split_sum *)t->halves[1])[k];
    }
}

/* Returns how many there are. */
OUTLINE int add_split_outliers(const split_terms *t, const tile_job *j, tile_memory m, i64 row) {
    int count = 0;
    for (i64 v = 0; v < BATCH_ITEMS / LANES; v++) {
        if (!ANY(t->is_outlier[v])) continue;
        for (i64 k = v * LANES; k < (v + 1) * LANES; k++) {
            if (!t->is_outlier[v][k % LANES]) continue;
            const item it = load_item(j, m, j->table.form.element, FIELDS_OF_SUM, 0, row + k);
            clr_add_one(j, m.table + (i64)t->words[k] / 2 * j->table.cell_step, it);
            count++;
        }
    }
    return count;
}

/* The top lies a little above the first batch that is not all zeros. */
OUTLINE void choose_top(split_sums *s, const u8 *first, int element) {
    const extent e = survey_run((extent){0, 0}, first, TYPE_BYTES(element), BATCH_ITEMS, element);
    s->top = exponent_of_top(e.greatest, element) + MAGNITUDE_BITS(element) + SPLIT_TOP_ROOM;
    s->has_top = e.greatest && s->top > -MOST_SPLIT_TOP && s->top < MOST_SPLIT_TOP;
}

static u32 add_to_split_sums(const tile_job *j, tile_memory m, split_sums *s, index_range rows) {
    const int element = j->table.form.element;
    u32 row = rows.first;
    if (j->masked || j->at[OPERAND_X].inner != TYPE_BYTES(element) || row + BATCH_ITEMS > rows.end)
        return row;
    if (!s->has_top) choose_top(s, address_in(j, m, OPERAND_X, 0, row), element);
    for (bool pays = s->has_top; pays && row + BATCH_ITEMS <= rows.end; row += BATCH_ITEMS) {
        split_terms t;
        const bool has_outliers = element == TYPE_F32
                                      ? split_batch(&t, j, m, row, s->top, TYPE_F32)
                                      : split_batch(&t, j, m, row, s->top, TYPE_F64);
        add_split_terms(&t, s->words);
        pays = !has_outliers || add_split_outliers(&t, j, m, row) <= MOST_SPLIT_OUTLIERS;
    }
    return row;
}

static void deposit_split_sums(split_sums *s, const table_form *t, u64 *table) {
    for (u64 *sum = s->words; s->has_top && sum < s->words + 2 * (i64)t->cells;
         sum += 2, table += t->cell_step) {
        if (!(sum[0] | sum[1])) continue;
        deposit_part(table, &t->form, OF_X, (sum_part){(i64)sum[0], HIGH_UNIT(s->top)});
        deposit_part(table, &t->form, OF_X, (sum_part){(i64)sum[1], LOW_UNIT(s->top)});
        sum[0] = sum[1] = 0;
    }
}

#endif
