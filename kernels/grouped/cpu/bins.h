/* The labels of bins.h in vector code.
 *
 * A straight line gives each value a height: 0 at the first bound, and the number of bins at the
 * last. Bound k has the height k, give or take a `slack` that is measured. Rounding never reverses
 * an order, so a greater height means a greater value. A height that is further than the slack from
 * every integer thus tells the bin. Any other value is compared with the bounds within the slack:
 * with one if the bins are even, and by bisection if not. */
#ifndef CLR_KERNELS_GROUPED_CPU_BINS_H
#define CLR_KERNELS_GROUPED_CPU_BINS_H

#include "kernels/grouped/cpu/loads.h"

/* Adding this rounds a small double to an integer, which the low 32 bits of the sum then hold. */
#define ROUNDER 0x1.8p52

/* An element's value, and its bits in the bounds' type. */
typedef struct {
    reals rough;
    longs bits;
} binned;

INLINE binned load_binned(const u8 *at, i64 step, int lanes, int type, int bound_type) {
    binned b = {.bits = SPLAT(i64, 0)};
    if (TYPE_IS_FLOAT(type)) {
        b.rough = load_reals(at, step, lanes, type);
    } else if (type == TYPE_I32) {
        b.rough = CONVERT(f64, LOAD_ANY(i32, at, step, lanes));
    } else {
        b.bits = LOAD_ANY(i64, at, step, lanes);
        b.rough = type == TYPE_I64 ? CONVERT(f64, b.bits) : CONVERT(f64, AS(u64, b.bits));
    }
    if (bound_type == TYPE_F64) b.bits = AS(i64, b.rough);
    return b;
}

/* False for NaN. */
INLINE longs is_at_most(longs a, longs b, int type) {
    if (type == TYPE_F64) return AS(f64, a) <= AS(f64, b);
    return type == TYPE_I64 ? a <= b : AS(u64, a) <= AS(u64, b);
}

/* It is held between `least` and `most`, and NaN gets the first. */
INLINE reals height_of(const bin_line *line, reals values, f64 least, f64 most) {
    const reals height = (values - line->origin) * line->slope;
    return LEAST(f64, GREATEST(f64, height, REALS(least)), REALS(most));
}

INLINE longs nearest_integers(reals x) { return AS(i64, x + ROUNDER) - AS(i64, REALS(ROUNDER)); }

static bin_line fit_line(const u8 *bounds, int bins, int type) {
    const f64 first = load_binned(bounds, 0, 1, type, type).rough[0];
    const f64 last = load_binned(bounds + (i64)bins * 8, 0, 1, type, type).rough[0];
    bin_line line = {first, bins / (last - first), 0};
    if (!(line.slope > 0 && __builtin_isfinite(line.slope))) return (bin_line){.slack = bins};
    reals slack = REALS(0), numbers = LANE_NUMBERS(f64);
    for (int k = 0; k <= bins; k += LANES, numbers += LANES) {
        const int lanes = (int)lesser(LANES, bins + 1 - k);
        const reals bound = load_binned(bounds + (i64)k * 8, 8, lanes, type, type).rough;
        const reals error =
            height_of(&line, bound, 0, bins + 0.5) - LEAST(f64, numbers, REALS(bins));
        slack = GREATEST(f64, slack, size_of(error));
    }
    for (int lane = 0; lane < LANES; lane++)
        if (slack[lane] > line.slack) line.slack = slack[lane];
    line.slack *= 1 + 0x1p-50; /* for the rounding of the errors */
    return line;
}

/* Sets `*is_in_doubt` unless all are right. A value outside the bounds gets the bin -1, or the one
 * after the last. */
INLINE longs bins_by_height(const bins_job *j, const bin_line *line, binned b, bool *is_in_doubt) {
    const reals height = height_of(line, b.rough, -0.5, j->bins + 0.5);
    const reals above = height - (height + ROUNDER - ROUNDER);
    *is_in_doubt = ANY(size_of(above) <= line->slack);
    return nearest_integers(height) + (above < 0);
}

INLINE longs gather_longs(const i64 *table, longs places) {
#if defined __AVX512F__ && !defined __clang__
    longs found = SPLAT(i64, 0);
    u8 wanted = 0xff;
    __asm__("vpgatherqq (%2,%3,8), %0%{%1%}"
            : "+&v"(found), "+Yk"(wanted)
            : "r"(table), "v"(places));
    return found;
#else
    return LANE_BY_LANE(i64, table[places[lane]]);
#endif
}

/* The bin is at most `reach` above the integer nearest to the height, and one more below it. */
INLINE longs bins_by_bounds(const bins_job *j, const bin_line *line, const i64 *bounds, binned b,
                            int type) {
    const i64 reach = (i64)(line->slack + 0.5), before = reach + 1;
    i64 candidates = lesser(before + reach + 1, j->bins);
    const reals height =
        height_of(line, b.rough, (f64)before, (f64)(before + j->bins - candidates));
    longs bin = nearest_integers(height) - before;
    for (; candidates > 1; candidates -= candidates / 2)
        bin +=
            is_at_most(gather_longs(bounds + candidates / 2, bin), b.bits, type) & candidates / 2;
    const longs is_inside = is_at_most(SPLAT(i64, bounds[0]), b.bits, type) &
                            is_at_most(b.bits, SPLAT(i64, bounds[j->bins]), type);
    return bin | ~is_inside;
}

/* The vectors in doubt are listed and done again, since a branch on each could not be predicted.
 * Private copies of the job and the line tell the compiler that no label overwrites them. */
INLINE void label_vectors(bins_job j, bin_line line, const u8 *values, const i64 *bounds,
                          i32 *labels, int type, int bound_type) {
    const i64 step = j.value_step_bytes, items = j.items - j.items % LANES;
    for (i64 first = 0; first < items; first += BINNED_ITEMS) {
        i64 in_doubt[BINNED_ITEMS / LANES], count = 0;
        for (i64 k = first; k < lesser(first + BINNED_ITEMS, items); k += LANES) {
            PREFETCH((size_t)values + (size_t)((k + BINNED_ITEMS) * step), 1);
            const binned b = load_binned(values + k * step, step, LANES, type, bound_type);
            bool is_in_doubt = false;
            const longs bins = bins_by_height(&j, &line, b, &is_in_doubt);
            STORE(i32, CONVERT(i32, bins - j.first_bin), labels + k);
            in_doubt[count] = k;
            count += is_in_doubt;
        }
        for (const i64 *k = in_doubt; k < in_doubt + count; k++) {
            const binned b = load_binned(values + *k * step, step, LANES, type, bound_type);
            const longs bins = bins_by_bounds(&j, &line, bounds, b, bound_type);
            STORE(i32, CONVERT(i32, bins - j.first_bin), labels + *k);
        }
    }
}

static void label_in_lanes(const bins_job *j, const bin_line *line, const u8 *values,
                           const i64 *bounds, i32 *labels) {
    if (j->bound_type == TYPE_I64)
        label_vectors(*j, *line, values, bounds, labels, TYPE_I64, TYPE_I64);
    else if (j->bound_type == TYPE_U64)
        label_vectors(*j, *line, values, bounds, labels, TYPE_U64, TYPE_U64);
    else if (j->value_type == TYPE_I64)
        label_vectors(*j, *line, values, bounds, labels, TYPE_I64, TYPE_F64);
    else if (j->value_type == TYPE_I32)
        label_vectors(*j, *line, values, bounds, labels, TYPE_I32, TYPE_F64);
    else if (j->value_type == TYPE_F32)
        label_vectors(*j, *line, values, bounds, labels, TYPE_F32, TYPE_F64);
    else
        label_vectors(*j, *line, values, bounds, labels, TYPE_F64, TYPE_F64);
}

#endif
