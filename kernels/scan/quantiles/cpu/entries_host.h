/* From the keys around each position to entries, a chunk at a time. Vectors of doubles give most,
 * and interpolate() the others. */
#ifndef CLR_KERNELS_SCAN_QUANTILES_CPU_ENTRIES_HOST_H
#define CLR_KERNELS_SCAN_QUANTILES_CPU_ENTRIES_HOST_H

#include "kernels/scan/quantiles/cpu/keys_host.h"
#include "kernels/scan/quantiles/cpu/worker_host.h"
#include "kernels/stats/quantile.h"

/* The keys around each entry's position, and the elements in its window. If only one key counts,
 * both are that. If the elements are too few, the keys may be anything. */
typedef struct {
    i64 lower[CHUNK][LANES], upper[CHUNK][LANES], counts[CHUNK][LANES];
} selection;

SELDOM void learn_position(known_position *known, const quantile_job *job, i64 count) {
    const position at = position_of(job->q, job->method, count);
    const f64 part = (f64)at.part, whole = (f64)at.whole, high = part / whole;
    const f64 low = -FIRST_LANE(product_minus(REALS(high), REALS(whole), REALS(part))) / whole;
    const bool fits = !has_tail(at) && at.whole <= (u64)1 << 53;
    *known = (known_position){count, at.rank, upper_rank(at), high, fits ? low : __builtin_nan(""),
                              whole, at};
}

/* position_of() divides, and windows have few different counts. */
INLINE const known_position *position_among(quantile_worker *w, i64 count) {
    known_position *known = &w->known[(u64)count % KNOWN_POSITIONS];
    if (__builtin_expect(known->count != count, 0)) learn_position(known, w->job, count);
    return known;
}

/* A known_position in each lane. */
typedef struct {
    i64 counts[LANES];
    f64 high[LANES], low[LANES], whole[LANES];
} weights;

OUTLINE void find_weights(weights *way, quantile_worker *w, const i64 *counts) {
    EACH_LANE {
        const known_position *known = position_among(w, counts[lane]);
        way->counts[lane] = known->count;
        way->high[lane] = known->high;
        way->low[lane] = known->low;
        way->whole[lane] = known->whole;
    }
}

/* A number's `rest` is 0 if it is a double. */
INLINE long_integers numbers_of(longs keys, int type) {
    const ulongs bits = AS(u64, ORDER_KEYS(i64, keys, type));
    if (type == TYPE_F64) return (long_integers){AS(f64, bits), REALS(0)};
    return from_long_integers(bits, type == TYPE_I64 ? SIGN_BIT(TYPE_I64) : 0);
}

/* Halving a sum of doubles is exact unless the sum was, so the middle is rounded once. A double has
 * more than twice the digits of a float32, so a sum of two of those may be rounded to both in turn.
 */
INLINE reals middle_of(reals a, reals b, longs *is_proven) {
    const reals middle = (a + b) * 0.5;
    *is_proven = size_of(middle) < UNBOUNDED;
    return middle;
}

INLINE ulongs rounded_bits(reals x, int result_type) {
    return result_type == TYPE_F64 ? AS(u64, x) : CONVERT(u64, AS(u32, CONVERT(f32, x)));
}

/* The point part / whole of the way from a to b. Let P be the power of two at or below the larger
 * size. Two doubles get the point to within 2^-98 P, since that takes about ten roundings of terms
 * below 2^-49 P. So it is proven if both ends of a margin round alike.
 *
 * Ties are common, and need another proof. whole * point is a multiple of the numbers' last places.
 * So the point either is a tie, or is more than 2^-54 * s / whole from one, where s is the least
 * size among the point and those numbers that are not 0, and at most 2^53 for integers. If s
 * exceeds `least`, that gap is 2^-90 P. Rounding the lower double to units of 2^-96 P then restores
 * a tie, and takes no other point to one or across one. For float32 numbers the gap is 2^-25 * s /
 * whole, and has to exceed the last place of the double, which is rounded once more. */
INLINE reals point_between(long_integers a, long_integers b, const weights *way, int type,
                           int result_type, longs *is_proven) {
    const reals high = LOAD(f64, way->high);
    reals step = b.rounded, point = a.rounded;
    const reals step_rest = add_and_rest(&step, -a.rounded) + (b.rest - a.rest);
    const ball share = exact_product(step, high);
    const reals small = share.low + (step * LOAD(f64, way->low) + step_rest * high) + a.rest;
    const reals low = add_and_rest(&point, share.high) + small;

    const reals of_a = size_of(a.rounded), of_b = size_of(b.rounded);
    const reals most = PICK(f64, of_a > of_b, of_a, of_b);
    const reals power = AS(f64, AS(u64, most) & INFINITY_BITS(TYPE_F64));
    const reals margin = power * (result_type == TYPE_F64 ? 0x1p-95 : 0x1p-50);
    const longs is_clear = rounded_bits(point + (low - margin), result_type) ==
                           rounded_bits(point + (low + margin), result_type);

    const reals anchor = power * 0x1.8p-44;
    const reals least =
        most * LOAD(f64, way->whole) * (result_type == TYPE_F64 ? 0x1p-36 : 0x1p-24);
    point += (low + anchor) - anchor;
    longs has_gap = (size_of(point) > least) & ((of_a > least) | (of_a == 0.0)) &
                    ((of_b > least) | (of_b == 0.0));
    if (type != TYPE_F64) has_gap &= least < 0x1p53;
    *is_proven = (most > 0x1p-800) & (most < 0x1p800) & (point == point) & (is_clear | has_gap);
    return point;
}

/* The entries of step k that doubles prove, and UNPROVEN_BITS for the others. */
INLINE ulongs entries_in_doubles(quantile_worker *w, const selection *s, int k, weights *way,
                                 int type, int result_type) {
    const fraction *q = &w->job->q;
    const longs lower = LOAD(i64, s->lower[k]), upper = LOAD(i64, s->upper[k]);
    const long_integers a = numbers_of(lower, type), b = numbers_of(upper, type);
    longs is_proven = {0};
    reals point = a.rounded;
    if (type == TYPE_F64 && q->numerator == 1 && q->divisor == 1 && q->shift == 1) {
        point = middle_of(a.rounded, b.rounded, &is_proven);
    } else if (ANY(lower != upper)) {
        if (ANY(LOAD(i64, s->counts[k]) != LOAD(i64, way->counts)))
            find_weights(way, w, s->counts[k]);
        point = point_between(a, b, way, type, result_type, &is_proven);
    }
    const ulongs bits = rounded_bits(PICK(f64, lower == upper, a.rounded, point), result_type);
    return PICK(u64, is_proven | (lower == upper), bits, SPLAT(u64, UNPROVEN_BITS(result_type)));
}

/* The types are constants where that is worth the code. */
INLINE void make_entries(u64 (*bits)[LANES], quantile_worker *w, const selection *s, int count,
                         int type, int result_type) {
    const scan_job *j = &w->job->scan;
    const bool suits_doubles =
        result_type == TYPE_F64 || (result_type == TYPE_F32 && j->via_type == TYPE_F32);
    const ulongs unproven = SPLAT(u64, UNPROVEN_BITS(result_type));
    weights way = {0};
    u16 due[CHUNK * LANES];
    int due_count = 0;
    NO_UNROLL
    for (int k = 0; k < count; k++) {
        const ulongs entries =
            PICK(u64, LOAD(i64, s->counts[k]) < j->min_count, SPLAT(u64, no_quantile(result_type)),
                 suits_doubles ? entries_in_doubles(w, s, k, &way, type, result_type) : unproven);
        STORE(u64, entries, bits[k]);
        if (!ANY(entries == unproven)) continue;
        EACH_LANE {
            due[due_count] = (u16)(k * LANES + lane);
            due_count += bits[k][lane] == UNPROVEN_BITS(result_type);
        }
    }
    for (int each = 0; each < due_count; each++) {
        const unsigned k = due[each] / LANES, lane = due[each] % LANES;
        bits[k][lane] = interpolate(s->lower[k][lane], s->upper[k][lane],
                                    position_among(w, s->counts[k][lane])->at, type, result_type);
    }
}

/* As deliver(). */
OUTLINE void deliver_quantiles(quantile_worker *w, const scan_item *item, const selection *s,
                               i64 done, int count) {
    const int type = key_type(item->job), result_type = item->job->result_type;
    u64 bits[CHUNK][LANES];
    if (type == TYPE_F64 && result_type == TYPE_F64)
        make_entries(bits, w, s, count, TYPE_F64, TYPE_F64);
    else
        make_entries(bits, w, s, count, type, result_type);
    deliver(bits, item, done, count);
}

#endif
