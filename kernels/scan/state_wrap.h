/* A running sum of integers, modulo 2^64. */
#ifndef CLR_KERNELS_SCAN_STATE_WRAP_H
#define CLR_KERNELS_SCAN_STATE_WRAP_H

#include "kernels/base/lanes.h"
#include "kernels/base/number.h"
#include "kernels/scan/job.h"

typedef u64 scan_term;

typedef struct {
    ulongs sum;
} scan_state;

INLINE scan_term term_of(u64 bits, int type) { return integer_value(bits, type); }

INLINE scan_term missing_term(const scan_job *j) {
    (void)j;
    return 0;
}

INLINE void state_take(scan_state *s, const scan_job *j, const scan_term *terms, int sign) {
    (void)j, (void)sign;
    s->sum += LOAD(u64, terms);
}

INLINE void state_merge(scan_state *s, const scan_state *later) { s->sum += later->sum; }

INLINE void state_carry(scan_state *s, GLOBAL const scan_carry *const *carries) {
    u64 sums[LANES];
    for (int lane = 0; lane < LANES; lane++) sums[lane] = carries[lane]->wrapped;
    s->sum = LOAD(u64, sums);
}

INLINE void state_tidy(scan_state *s) { (void)s; }

/* A store drops the upper bits. */
INLINE ulongs state_finish(const scan_state *s, const scan_job *j) {
    if (j->result_type != TYPE_BOOL) return s->sum;
    return PICK(u64, s->sum != 0, SPLAT(u64, 1), SPLAT(u64, 0));
}

#endif
