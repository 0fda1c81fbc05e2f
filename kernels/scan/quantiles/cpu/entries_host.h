/* From the keys around each position to entries, a chunk at a time. Vectors of doubles give most,
 * and interpolate() the others. */
#ifndef CLR_KERNELS_SCAN_QUANTILES_CPU_ENTRIES_HOST_H
#define CLR_KERNELS_SCAN_QUANTILES_CPU_ENTRIES_HOST_H

#include "kernels/scan/quantiles/cpu/keys_host.h"
#include "kernels/scan/quantiles/cpu/worker_host.h"
#include "kernels/stats/quantile.h"
#include "kernels/stats/quantile_lanes_host.h"

/* The keys around each entry's position, and the elements in its window. If only one key counts,
 * both are that. If the elements are too few, the keys may be anything. */
typedef struct {
    i64 lower[CHUNK][LANES], upper[CHUNK][LANES], counts[CHUNK][LANES];
} selection;

INLINE const known_position *position_among(quantile_worker *w, i64 count) {
    known_position *known = &w->known[(u64)count % KNOWN_POSITIONS];
    if (__builtin_expect(known->count != count, 0))
        learn_position(known, w->job->q, w->job->method, count);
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

/* A number's low part is 0 if it is a double. */
INLINE ball numbers_of(longs keys, int type) {
    const ulongs bits = AS(u64, ORDER_KEYS(i64, keys, type));
    if (type == TYPE_F64) return ball_of(AS(f64, bits));
    const long_integers parts = from_long_integers(bits, type == TYPE_I64 ? SIGN_BIT(TYPE_I64) : 0);
    return (ball){parts.rounded, parts.rest, REALS(0)};
}

/* The entries of step k that doubles prove, and UNPROVEN_BITS for the others. */
INLINE ulongs entries_in_doubles(quantile_worker *w, const selection *s, int k, weights *way,
                                 int type, int result_type) {
    const fraction *q = &w->job->q;
    const longs lower = LOAD(i64, s->lower[k]), upper = LOAD(i64, s->upper[k]);
    const ball a = numbers_of(lower, type), b = numbers_of(upper, type);
    longs is_proven = {0};
    reals point = a.high;
    if (type == TYPE_F64 && q->numerator == 1 && q->divisor == 1 && q->shift == 1) {
        point = middle_of(a.high, b.high, &is_proven);
    } else if (ANY(lower != upper)) {
        if (ANY(LOAD(i64, s->counts[k]) != LOAD(i64, way->counts)))
            find_weights(way, w, s->counts[k]);
        const ways own = {LOAD(f64, way->high), LOAD(f64, way->low), LOAD(f64, way->whole)};
        point = point_between(a, b, own, type == TYPE_F64, result_type, &is_proven);
    }
    const ulongs bits = rounded_bits(PICK(f64, lower == upper, a.high, point), result_type);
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
