/* The least or the greatest element of a window, in integer arithmetic. Nothing can leave it.
 * Integers become doubles first, which keeps their order. */
#ifndef CLR_KERNELS_SCAN_STATE_EXTREME_H
#define CLR_KERNELS_SCAN_STATE_EXTREME_H

#include "kernels/base/lanes.h"
#include "kernels/base/number.h"
#include "kernels/base/order.h"
#include "kernels/scan/job.h"

typedef u64 scan_term; /* the bits of a float of the result's type */

typedef struct {
    ulongs rank; /* the winner's is the greatest, and no number's is 0 */
    longs count;
} scan_state;

INLINE scan_term term_of(u64 bits, int type) {
    if (TYPE_IS_FLOAT(type)) return bits;
#if ON_DEVICE
    return convert_bits(bits, type, TYPE_F64);
#else
    const double value = type == TYPE_U64 ? (double)bits : (double)(i64)integer_value(bits, type);
    memcpy(&bits, &value, sizeof bits);
    return bits;
#endif
}

INLINE scan_term missing_term(const scan_job *j) { return NAN_BITS(j->result_type); }

/* A rank is an order key with these bits flipped: unsigned, and reversed for a minimum. */
INLINE u64 rank_flips(const scan_job *j) {
    return j->statistic == FORMULA_MAX ? SIGN_BIT(TYPE_I64) : ~SIGN_BIT(TYPE_I64);
}

INLINE void state_merge(scan_state *s, const scan_state *later) {
    s->rank = PICK(u64, later->rank > s->rank, later->rank, s->rank);
    s->count += later->count;
}

INLINE void state_take(scan_state *s, const scan_job *j, const scan_term *terms, int sign) {
    (void)sign;
    const int type = j->result_type;
    const ulongs bits = LOAD(u64, terms);
    const longs size = AS(i64, bits & (SIGN_BIT(type) - 1));
    const longs absent = TRUTH(size > (i64)INFINITY_BITS(type));
    const longs top = AS(i64, bits << SPARE_BITS(type)), key = ORDER_KEYS(i64, top, TYPE_F64);
    const scan_state one = {(AS(u64, key) ^ rank_flips(j)) & ~AS(u64, absent), absent + 1};
    state_merge(s, &one);
}

INLINE void state_tidy(scan_state *s) { (void)s; }

INLINE ulongs state_finish(const scan_state *s, const scan_job *j) {
    const longs key = AS(i64, s->rank ^ rank_flips(j)), top = ORDER_KEYS(i64, key, TYPE_F64);
    const ulongs bits = AS(u64, top) >> SPARE_BITS(j->result_type);
    return PICK(u64, s->count < j->min_count, SPLAT(u64, NAN_BITS(j->result_type)), bits);
}

#endif
