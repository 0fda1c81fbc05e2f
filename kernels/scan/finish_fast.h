/* The entries of the fast tier. Most that are not float64 follow from an estimate in plain doubles.
 * The others take the formulas of kernels/stats. The estimate serves a GPU's regular programs,
 * which have no short cuts. On the host it makes float32 variances among infinities 1.5 times as
 * fast. */
#ifndef CLR_KERNELS_SCAN_FINISH_FAST_H
#define CLR_KERNELS_SCAN_FINISH_FAST_H

#include "kernels/scan/state_fast.h"
#include "kernels/stats/formulas.h"

/* Stands for an entry that takes arithmetic. */
#define UNDECIDED SPLAT(u64, ~(u64)0)

/* The float of a narrow type that all numbers from `least` to `most` round to, if they agree. */
INLINE ulongs round_between(reals least, reals most, int type) {
    const ulongs low = type == TYPE_F32 ? narrow(least, TYPE_F32) : narrow_to_half(least, type);
    const ulongs high = type == TYPE_F32 ? narrow(most, TYPE_F32) : narrow_to_half(most, type);
    return PICK(u64, (low == high) & (most - least < UNBOUNDED), low, UNDECIDED);
}

#if STATE_HAS(STATE, SPREADS)

/* The variance is (n * squares - sum^2) / (n * (n - ddof)). */
INLINE reals freedom(const scan_state *s, const scan_job *j) {
    return s->count - AS(f64, SPLAT(u64, j->ddof));
}

/* Rounding, here and up to the root, errs by less than 14 * 2^-53 of the two products' sizes. */
INLINE ulongs estimate(const scan_state *s, const scan_job *j) {
    const reals sum = s->sum.high + s->sum.low, square = sum * sum;
    const reals scaled = s->count * (s->squares.high + s->squares.low);
    const reals error =
        s->count * s->squares.error + s->sum.error * (3.0 * size_of(sum) + s->sum.error);
    const reals reach = (size_of(scaled) + square) * 0x1p-49 + 4.0 * error + UNDERFLOW_LOSS;
    const reals inverse = 1.0 / (s->count * freedom(s, j)), spread = scaled - square;
    const reals least = (spread - reach) * inverse, most = (spread + reach) * inverse;
    const bool root = j->statistic == FORMULA_STD;
    return round_between(root ? ROOT(least) : least, root ? ROOT(most) : most, j->result_type);
}

/* Twice the last of two elements, less their sum, is their distance. */
INLINE void enclose_pairs(ball *deviation, const scan_state *s, const scan_job *j) {
    const longs pair = TRUTH(s->count == 2.0);
    if (j->ddof << 1 != 0 || !ANY(pair != 0)) return;
#if HAS_SCALE
    if (is_scaled(s)) return;
#endif
    ball distance = s->sum;
    ball_add(&distance, -2.0 * s->last);
    ball_add(&distance, 2.0 * s->centre);
    *deviation = half_distance_where(pair, distance, *deviation);
}

#else

INLINE ball whole_sum(const scan_state *s) {
    if (!ANY(s->rest != 0.0)) return s->sum;
    scan_state tidy = *s;
    tidy_sum(&tidy);
    tidy.sum.error += rest_size(&tidy);
    return tidy.sum;
}

/* Ties are common, so an estimate that is exact has to be known as such. */
INLINE ulongs estimate(const scan_state *s, const scan_job *j) {
    const reals sum = s->sum.high + s->sum.low, error = s->sum.error + rest_size(s);
    reals value = sum, doubt = size_of(s->sum.low) + error;
    if (j->statistic == FORMULA_MEAN) {
        value = sum / s->count;
        doubt += size_of(product_minus(value, s->count, sum));
    }
    const reals reach = PICK(f64, doubt == 0.0, REALS(0), size_of(value) * 0x1p-50 + 4.0 * error);
    return round_between(value - reach, value + reach, j->result_type);
}

#endif

/* For the entries that counts do not decide. A state with squares has centred sums, and so gives
 * only variances; the compiler sees that in the choice of the formula. */
INLINE enclosure enclose_entry(const scan_state *s, const scan_job *j) {
    formula_call call = {FIELDS_OF_MEAN, j->statistic, OF_X,       j->result_type,
                         true,           j->ddof,      ANY_FORMULA};
    ball_view v = {0};
    v.count = s->count;
#if HAS_SCALE
    v.scales[0] = s->scale;
#endif
#if STATE_HAS(STATE, SPREADS)
    call.fields = FIELDS_OF_VAR;
    call.formula = j->statistic == FORMULA_STD ? FORMULA_STD : FORMULA_VAR;
    v.sums[OF_X] = s->sum;
    v.sums[OF_XX] = s->squares;
    enclosure e = apply_formula(&v, call);
    if (j->statistic == FORMULA_STD) enclose_pairs(&e.value, s, j);
    return e;
#else
    v.sums[OF_X] = whole_sum(s);
    return apply_formula(&v, call);
#endif
}

/* `bits`, but for the windows that hold what is not finite. */
INLINE ulongs with_specials(const scan_state *s, const scan_job *j, ulongs bits) {
    const int type = j->result_type;
    ulongs special = SPLAT(u64, TYPE_IS_FLOAT(j->via_type) ? NAN_BITS(type) : UNPROVEN_BITS(type));
    if (!STATE_HAS(STATE, SPREADS) && TYPE_IS_FLOAT(j->via_type)) {
        const ulongs infinity = SPLAT(u64, INFINITY_BITS(type));
        special = PICK(u64, s->falling == 0.0, infinity, special);
        special = PICK(u64, s->rising == 0.0, infinity | SIGN_BIT(type), special);
    }
    return PICK(u64, s->rising + s->falling != 0.0, special, bits);
}

INLINE ulongs state_finish(const scan_state *s, const scan_job *j) {
    const int type = j->result_type;
    const ulongs nan = SPLAT(u64, NAN_BITS(type));
    ulongs bits = UNDECIDED;
#if STATE_HAS(STATE, SPREADS)
    bits = PICK(u64, s->run >= s->count, SPLAT(u64, 0), bits);
    bits = PICK(u64, freedom(s, j) > 0.0, bits, nan);
#endif
    if (ANY(s->rising + s->falling != 0.0)) bits = with_specials(s, j, bits);
    bits = PICK(u64, s->count < (f64)j->min_count, nan, bits);
    if (type != TYPE_F64) {
        bits = PICK(u64, bits == UNDECIDED, estimate(s, j), bits);
        if (!ANY(bits == UNDECIDED)) return bits;
    }
    if (HAS_SCALE && !ANY(bits == UNDECIDED)) return bits;
    const enclosure e = enclose_entry(s, j);
#if HAS_SCALE
    if (is_scaled(s))
        return PICK(u64, bits == UNDECIDED, round_scaled_entry(e.value, e.scale), bits);
#endif
    return PICK(u64, bits == UNDECIDED, ball_round(e.value, type), bits);
}

#endif
