/* The short cut of anchors.h through a run of rows that have one label. One pass finds the tops,
 * and a second, in the first cache, makes all the sums. Both read the elements where they lie,
 * unless those are apart, or some are left out or not finite, which become zeros in a copy. */
#ifndef CLR_KERNELS_GROUPED_CPU_RUNS_H
#define CLR_KERNELS_GROUPED_CPU_RUNS_H

#include <stdlib.h>

#include "kernels/grouped/anchors.h"
#include "kernels/grouped/cpu/loads.h"

STATIC_ASSERT(LONGEST_RUN + LANES <= ANCHORED_TERMS, "a run is anchored at once");
STATIC_ASSERT(LONGEST_RUN % 64 == 0, "a copy has room for whole vectors, and its marks fill words");

typedef struct {
    _Alignas(64) u8 copies[2][LONGEST_RUN * 8];
    const u8 *at[TILE_LABELS]; /* in the tile */
    i64 steps[TILE_LABELS];
    const u8 *values[2]; /* neighbours: in the tile, or the copies */
    int tops[2];
    int items, operands;
} run;

#define EACH_OPERAND(operands)                                                                     \
    UNROLL                                                                                         \
    for (int n = 0; n < (operands); n++)

/* ---- Tops ---- */

typedef u32 halves __attribute__((vector_size(sizeof(ulongs))));

/* Of twice the magnitudes. Less one, a zero wraps around and so is never the least. */
INLINE void widen_range(halves *most, halves *least, ulongs bits, int element) {
    const halves size = element == TYPE_F32 ? (halves)bits << 1 : (halves)(bits << 1);
    const halves below = element == TYPE_F32 ? size - 1 : (halves)((bits << 1) - 1);
    for (int half = 0; half < 2 * LANES; half++) {
        (*most)[half] = size[half] > (*most)[half] ? size[half] : (*most)[half];
        (*least)[half] = below[half] < (*least)[half] ? below[half] : (*least)[half];
    }
}

/* Whether all are finite, and in reach of one top. The last vector overlaps the one before it. */
INLINE bool find_top(const u8 *values, int items, int element, int *top) {
    const int last = items * TYPE_BYTES(element) - (int)sizeof(ulongs);
    halves most = {0}, least = ~most;
#pragma GCC unroll 4
    for (int at = 0; at < last; at += (int)sizeof(ulongs))
        widen_range(&most, &least, LOAD(u64, values + at), element);
    widen_range(&most, &least, LOAD(u64, values + last), element);
    u32 greatest = 0, below = ~0U;
    for (int half = 0; half < 2 * LANES; half++) {
        const u32 counts = element == TYPE_F32 || half % 2 ? ~0U : 0;
        greatest = (most[half] & counts) > greatest ? most[half] & counts : greatest;
        below = (least[half] | ~counts) < below ? least[half] | ~counts : below;
    }
    const int shift = FRACTION_BITS(element) % 32 + 1, field = (int)(greatest >> shift);
    *top = below == ~0U && !greatest ? 0 : field + LEAST_EXPONENT(element) + FRACTION_BITS(element);
    return field < (int)(~0U >> shift) && abs(*top) <= ANCHOR_LIMIT &&
           (int)(below >> shift) + ANCHOR_REACH >= field;
}
STATIC_ASSERT(SHORTEST_RUN * sizeof(f32) >= sizeof(ulongs), "a run fills a vector");

/* Returns a bit for each operand that has no top. */
OUTLINE unsigned find_tops(run *r, int element) {
    unsigned without = 0;
    for (int n = 0; n < r->operands; n++) {
        const bool found = element == TYPE_F32
                               ? find_top(r->values[n], r->items, TYPE_F32, &r->tops[n])
                               : find_top(r->values[n], r->items, TYPE_F64, &r->tops[n]);
        without |= (unsigned)!found << n;
    }
    return without;
}

/* Lowers the `top` of all the values to one for most: with the median of three amid its reach. */
static bool guess_top(const u8 *values, int items, int element, int *top) {
    int tops[3];
    for (int sample = 0; sample < 3; sample++) {
        for (i64 k = sample * items / 3;; k++) {
            if (k == items) return false;
            const number n = decode(load_bits(values + k * TYPE_BYTES(element), element), element);
            tops[sample] = n.exponent + FRACTION_BITS(element) + 1;
            if (n.magnitude && abs(tops[sample]) <= ANCHOR_LIMIT) break;
        }
    }
    const i64 median =
        greater(lesser(tops[0], tops[1]), lesser(greater(tops[0], tops[1]), tops[2]));
    *top = (int)lesser(lesser(*top, ANCHOR_LIMIT), median + ANCHOR_REACH / 2);
    return true;
}

/* Whether the tops just found are those of an infinity or a NaN. */
INLINE bool has_special_top(const run *r, int element) {
    const int special = (int)(INFINITY_BITS(element) >> FRACTION_BITS(element)) +
                        LEAST_EXPONENT(element) + FRACTION_BITS(element);
    return r->tops[0] == special || r->tops[1] == special;
}

/* ---- Copies ---- */

INLINE void store_reals(u8 *to, reals x, int element) {
    if (element == TYPE_F32)
        STORE(f32, CONVERT(f32, x), to);
    else
        STORE(f64, x, to);
}

/* Returns all ones for the elements that count. */
INLINE longs copy_vector(run *r, const tile_job *j, i64 k, int lanes, const i64 *steps, int element,
                         int operands) {
    const longs keeps_nan = SPLAT(i64, j->skip_nan ? 0 : -1);
    longs keeps = LANE_NUMBERS(i64) < lanes;
    if (j->masked)
        keeps &= load_keeps(j, r->at[TILE_MASK] + k * steps[TILE_MASK], steps[TILE_MASK], lanes);
    reals x[2];
    EACH_OPERAND(operands) {
        x[n] = load_reals(r->at[n] + k * steps[n], steps[n], lanes, element);
        keeps &= (x[n] == x[n]) | keeps_nan;
    }
    EACH_OPERAND(operands)
    store_reals(r->copies[n] + k * TYPE_BYTES(element), kept(x[n], keeps), element);
    return keeps;
}

INLINE int copy_items(run *r, const tile_job *shared, int element, int operands) {
    const tile_job j = {.masked = shared->masked, .skip_nan = shared->skip_nan};
    const i64 steps[] = {r->steps[0], r->steps[1], r->steps[2]}, items = r->items;
    longs left = SPLAT(i64, 0);
    i64 k = 0;
    for (; k + LANES <= items; k += LANES)
        left -= copy_vector(r, &j, k, LANES, steps, element, operands);
    if (k < items) left -= copy_vector(r, &j, k, (int)(items - k), steps, element, operands);
    EACH_OPERAND(operands) r->values[n] = r->copies[n];
    return (int)total_of(AS(u64, left));
}

/* Drops what is masked or skipped, and returns how many are left. */
OUTLINE int copy_run(run *r, const tile_job *j) {
    if (j->table.form.element == TYPE_F32)
        return r->operands == 1 ? copy_items(r, j, TYPE_F32, 1) : copy_items(r, j, TYPE_F32, 2);
    return r->operands == 1 ? copy_items(r, j, TYPE_F64, 1) : copy_items(r, j, TYPE_F64, 2);
}

/* The same for neighbours of which none is dropped. */
INLINE void copy_whole(run *r, int element) {
    const size_t bytes = (size_t)r->items * TYPE_BYTES(element),
                 vector = LANES * TYPE_BYTES(element);
    for (int n = 0; n < r->operands; n++) {
        memset(r->copies[n] + bytes, 0, -bytes % vector);
        r->values[n] = memcpy(r->copies[n], r->values[n], bytes);
    }
}

INLINE longs special_lanes(reals x) {
    return ((x != x) & SPECIAL_NAN) | ((x == UNBOUNDED) & SPECIAL_POSITIVE_INFINITY) |
           ((x == -UNBOUNDED) & SPECIAL_NEGATIVE_INFINITY);
}

/* Makes zeros of what is not finite in the copies, and flags it as add_to_cell() does. */
INLINE void flag_copies(run *r, u64 *c, int element) {
    const int bytes = TYPE_BYTES(element), last = r->operands - 1;
    longs flags = SPLAT(i64, 0);
    for (i64 k = 0; k < r->items; k += LANES) {
        u8 *const at[] = {r->copies[0] + k * bytes, r->copies[last] + k * bytes};
        const reals x[] = {load_reals(at[0], bytes, LANES, element),
                           load_reals(at[1], bytes, LANES, element)};
        const longs either = (x[0] - x[0]) + (x[1] - x[1]) != 0.0;
        if (!ANY(either)) continue;
        flags |= (special_lanes(x[0] * x[1]) & either) << SPECIALS_SHIFT(OF_XY);
        EACH_OPERAND(2) {
            const longs own = special_lanes(x[n]);
            flags |= own << SPECIALS_SHIFT(n);
            store_reals(at[n], kept(x[n], own == 0), element);
        }
    }
    const u32 wanted = last ? ~0U : (1U << SPECIALS_SHIFT(OF_Y)) - 1;
    for (int lane = 0; lane < LANES; lane++) cell_flag(c, (u32)flags[lane] & wanted);
}

/* Sets a bit for each value that the `top` does not reach. Zeros are in reach, and NaNs are not. */
INLINE void mark_misses(u64 *misses, const u8 *values, int items, int element, int top) {
    const f64 end = double_of_bits((u64)(top + 1023) << 52), start = end / (2 << ANCHOR_REACH);
    for (int first = 0; first < items; first += 64) {
        ulongs marks = SPLAT(u64, 0), bits = SPLAT(u64, 1) << LANE_NUMBERS(u64);
        for (i64 k = first; k < lesser(first + 64, items); k += LANES, bits <<= LANES) {
            const int bytes = TYPE_BYTES(element);
            const reals size = size_of(load_reals(values + k * bytes, bytes, LANES, element));
            marks |= bits & AS(u64, PICK(f64, size < start, size, REALS(0)) != 0.0);
            marks |= bits & ~AS(u64, size < end);
        }
        misses[first / 64] |= total_of(marks);
    }
}

/* Guesses the tops that the copy is `without`, and lists what they do not reach, such as fill
 * values. Returns how many those are, or -1 if they are too many. */
OUTLINE int list_outliers(run *r, int element, unsigned without, int *places) {
    const int items = r->items;
    u64 misses[LONGEST_RUN / 64] = {0};
    for (int n = 0; n < r->operands; n++) {
        if (!(without >> n & 1)) continue;
        if (!guess_top(r->copies[n], items, element, &r->tops[n])) return -1;
        if (element == TYPE_F32)
            mark_misses(misses, r->copies[n], items, TYPE_F32, r->tops[n]);
        else
            mark_misses(misses, r->copies[n], items, TYPE_F64, r->tops[n]);
    }
    int count = 0;
    for (int word = 0; word < LONGEST_RUN / 64; word++)
        for (u64 left = misses[word]; left; left &= left - 1)
            places[count++] = 64 * word + __builtin_ctzll(left);
    return count > items - items / 4 ? -1 : count;
}

/* Leaves a zero in its place in the copy. */
INLINE u64 take_out(run *r, int operand, int place, int element) {
    u8 *at = r->copies[operand] + (i64)place * TYPE_BYTES(element);
    const u64 bits = load_bits(at, element);
    store_bits(at, element, 0);
    return bits;
}

/* Adds them singly, unless they are too many. */
static int add_outliers(run *r, const tile_job *j, u64 *c, unsigned without) {
    const int element = j->table.form.element;
    int places[LONGEST_RUN];
    const int count = list_outliers(r, element, without, places);
    for (int k = 0; k < count; k++) {
        u64 pair[2] = {0, 0};
        for (int n = 0; n < r->operands; n++) pair[n] = take_out(r, n, places[k], element);
        clr_add_one(j, c, pair[0], pair[1]);
    }
    return count;
}

/* Makes the copies, and returns how many elements count in them. */
INLINE int copy_for_tops(run *r, const tile_job *j, bool in_place, unsigned *without) {
    const int element = j->table.form.element;
    if (in_place && !(j->skip_nan && has_special_top(r, element))) {
        copy_whole(r, element);
        return r->items;
    }
    const int count = copy_run(r, j);
    *without = find_tops(r, element);
    return count;
}

/* Leaves copies that have tops. Returns how many elements count in them, or -1 if the run has to be
 * added some other way, which then sets the same flags again. */
OUTLINE int tame_run(run *r, const tile_job *j, u64 *c, bool in_place, unsigned without) {
    const int element = j->table.form.element;
    const int count = copy_for_tops(r, j, in_place, &without);
    if (has_special_top(r, element)) {
        u64 unused = 0, *flags = j->table.form.fields & FIELDS_OF_SUMS ? c : &unused;
        element == TYPE_F32 ? flag_copies(r, flags, TYPE_F32) : flag_copies(r, flags, TYPE_F64);
        without = find_tops(r, element);
    }
    const int outliers = without ? add_outliers(r, j, c, without) : 0;
    return outliers < 0 ? -1 : count - outliers;
}

/* ---- Sums ---- */

/* As anchored_sum, in lanes. */
typedef struct {
    ulongs upper, lower, lost_upper, lost_lower;
} anchored_sums;

INLINE void anchor_terms(ulongs *upper, ulongs *lower, reals terms, int top) {
    const reals first = terms + anchor_for(top);
    *upper += AS(u64, first);
    *lower += AS(u64, (terms - (first - anchor_for(top))) + anchor_for(top - 52));
}

STATIC_ASSERT(ANCHOR_REACH + 1 + 23 <= 51, "the first anchor takes a float32 in reach whole");

INLINE void add_vector(anchored_sums *sums, const reals *x, const int *tops, int element,
                       int fields) {
    UNROLL
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(fields & FIELD_SUM(of))) continue;
        anchored_sums *s = &sums[of];
        const int top = top_of_sum(of, tops[0], tops[1]);
        const reals a = x[of == OF_Y || of == OF_YY], b = x[of != OF_XX];
        if (of < OF_XX && element == TYPE_F32)
            s->upper += AS(u64, a + anchor_for(top));
        else
            anchor_terms(&s->upper, &s->lower, of < OF_XX ? a : a * b, top);
        if (of >= OF_XX && element == TYPE_F64)
            anchor_terms(&s->lost_upper, &s->lost_lower, product_minus(a, b, a * b), top - 54);
    }
}

/* The processor would stop fetching while this works in the cache, so it fetches the next run. */
INLINE void sum_run(anchored_sum *totals, const run *r, int element, int fields) {
    const int operands = fields & ~FIELDS_OF_VAR ? 2 : 1, bytes = TYPE_BYTES(element);
    const int tops[] = {r->tops[0], r->tops[1]};
    const i64 items = r->items, whole = items & -LANES;
    anchored_sums sums[CELL_SUMS] = {0};
    reals x[2] = {0};
    size_t next[2];
    EACH_OPERAND(operands) next[n] = (size_t)r->at[n] + (size_t)(items * r->steps[n]);
    for (i64 k = 0; k < whole; k += LANES) {
        EACH_OPERAND(operands) {
            PREFETCH(next[n] + (size_t)(k * bytes), 2);
            x[n] = load_reals(r->values[n] + k * bytes, bytes, LANES, element);
        }
        add_vector(sums, x, tops, element, fields);
    }
    /* The rest is read with some that come before it. There may be none. */
    EACH_OPERAND(operands) {
        x[n] = kept(load_reals(r->values[n] + (items - LANES) * bytes, bytes, LANES, element),
                    LANE_NUMBERS(i64) >= LANES - (items - whole));
    }
    add_vector(sums, x, tops, element, fields);
    UNROLL
    for (int of = 0; of < CELL_SUMS; of++)
        totals[of] = (anchored_sum){total_of(sums[of].upper), total_of(sums[of].lower),
                                    total_of(sums[of].lost_upper), total_of(sums[of].lost_lower)};
}

/* By the least loop that has all the sums of `fields`. */
INLINE void sum_fields(anchored_sum *totals, const run *r, int element, int fields) {
    enum { WEIGHTED = FIELD_SUM(OF_Y) | FIELD_SUM(OF_XY), COVARIANCE = WEIGHTED | FIELDS_OF_SUM };
    fields &= FIELDS_OF_SUMS;
    if (fields == FIELDS_OF_SUM)
        sum_run(totals, r, element, FIELDS_OF_SUM);
    else if (!(fields & ~FIELDS_OF_VAR))
        sum_run(totals, r, element, FIELDS_OF_VAR);
    else if (!(fields & ~WEIGHTED))
        sum_run(totals, r, element, WEIGHTED);
    else if (!(fields & ~COVARIANCE))
        sum_run(totals, r, element, COVARIANCE);
    else
        sum_run(totals, r, element, FIELDS_OF_SUMS);
}

/* Returns how many terms each total has. */
OUTLINE u32 sum_all(anchored_sum *totals, const run *r, int element, int fields) {
    if (element == TYPE_F32)
        sum_fields(totals, r, TYPE_F32, fields);
    else
        sum_fields(totals, r, TYPE_F64, fields);
    return (u32)(r->items & -LANES) + LANES;
}

/* Returns whether the values can be read where they lie. */
INLINE bool locate_run(run *r, const tile_job *j, tile_memory m, u32 column, u32 row, int items) {
    const cell_form *form = &j->table.form;
    const i64 outer = j->rows_inner ? column : row, inner = j->rows_inner ? row : column;
    const u8 *const starts[] = {m.x, m.y, m.mask};
    r->items = items;
    r->operands = form->fields & FIELD_PAIRS ? 2 : 1;
    r->tops[1] = 0;
    bool in_place = !j->masked;
    for (int k = 0; k < TILE_LABELS; k++) {
        r->at[k] = starts[k] + place_in(j, k, outer, inner);
        r->steps[k] = j->rows_inner ? j->at[k].inner : j->at[k].outer;
        if (k >= r->operands) continue;
        r->values[k] = r->at[k];
        in_place &= r->steps[k] == TYPE_BYTES(form->element);
    }
    return in_place;
}

/* Whether all that a cell's sums give is NaN, whatever else they take. A covariance or correlation
 * is so after any special value. Other pairs have a sum of y, which is a result of its own. */
INLINE bool is_spoilt(const u64 *c, int fields) {
    if (!(fields & FIELD_PAIRS)) return c[0] & SPECIAL_NAN << SPECIALS_SHIFT(OF_X);
    if (fields & FIELD_SUM(OF_X)) return c[0] && fields & FIELD_SUM(OF_XY);
    return (c[0] & SPECIAL_NAN << SPECIALS_SHIFT(OF_Y) || !(fields & FIELD_SUM(OF_Y))) &&
           fields & FIELD_SUM(OF_XY) && c[0] & SPECIAL_NAN << SPECIALS_SHIFT(OF_XY);
}

static bool add_run(const tile_job *j, tile_memory m, u64 *c, u32 column, u32 row, int items) {
    const cell_form *form = &j->table.form;
    if (!j->masked && !j->skip_nan && is_spoilt(c, form->fields)) {
        if (form->count) cell_add(c, form->count, (u64)items);
        return true;
    }
    run r;
    const bool in_place = locate_run(&r, j, m, column, row, items);
    const unsigned without = in_place ? find_tops(&r, form->element) : ~0U;
    const int count = without ? tame_run(&r, j, c, in_place, without) : items;
    if (count < 0) return false;
    if (form->count) cell_add(c, form->count, (u64)count);
    if (!(form->fields & FIELDS_OF_SUMS)) return true;

    anchored_sum totals[CELL_SUMS];
    const u32 terms = sum_all(totals, &r, form->element, form->fields);
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(form->fields & FIELD_SUM(of))) continue;
        const int top = top_of_sum(of, r.tops[0], r.tops[1]);
        if (of < OF_XX && form->element == TYPE_F32)
            deposit_multiples(c, form, of, totals[of].upper, terms, top);
        else
            deposit(c, form, of, totals[of], terms, top);
    }
    return true;
}

#endif
