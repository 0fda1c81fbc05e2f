/* The entries of the fast tier. Most that are not float64 follow from an estimate in plain doubles.
 * The others take ball arithmetic. */
#ifndef CLR_KERNELS_SCAN_FINISH_FAST_H
#define CLR_KERNELS_SCAN_FINISH_FAST_H

#include "kernels/scan/state_fast.h"

/* Stands for an entry that takes arithmetic. */
#define UNDECIDED SPLAT(u64, ~(u64)0)

/* The float of a narrow type that all numbers from `least` to `most` round to, if they agree. */
INLINE ulongs round_between(reals least, reals most, int type) {
    const ulongs low = type == TYPE_F32 ? narrow(least, TYPE_F32) : narrow_to_half(least, type);
    const ulongs high = type == TYPE_F32 ? narrow(most, TYPE_F32) : narrow_to_half(most, type);
    return PICK(u64, (low == high) & (most - least < UNBOUNDED), low, UNDECIDED);
}

#if STATE_HAS(STATE, SPREADS)

/* The variance is (n * squares - sum^2) / (n * dof), and `ddof` is a small integer here. */
INLINE reals freedom(const scan_state *s, const scan_job *j) {
    return s->count - AS(f64, SPLAT(u64, j->ddof));
}

INLINE ulongs from_counts(const scan_state *s, const scan_job *j, ulongs nan) {
    const ulongs bits = PICK(u64, s->run >= s->count, SPLAT(u64, 0), UNDECIDED);
    return PICK(u64, freedom(s, j) > 0.0, bits, nan);
}

/* What the errors of both balls do to n * squares - sum^2, for a sum near `sum`. */
INLINE reals spread_error(const scan_state *s, reals sum) {
    return s->count * s->squares.error + s->sum.error * (3.0 * size_of(sum) + s->sum.error);
}

/* Rounding, here and up to the root, errs by less than 12 * 2^-53 of the two products' sizes. */
INLINE ulongs estimate(const scan_state *s, const scan_job *j) {
    const reals sum = s->sum.high + s->sum.low, square = sum * sum;
    const reals scaled = s->count * (s->squares.high + s->squares.low);
    const reals reach =
        (size_of(scaled) + square) * 0x1p-49 + 4.0 * spread_error(s, sum) + UNDERFLOW_LOSS;
    const reals inverse = 1.0 / (s->count * freedom(s, j)), spread = scaled - square;
    const reals least = (spread - reach) * inverse, most = (spread + reach) * inverse;
    const bool root = j->statistic == FORMULA_STD;
    return round_between(root ? ROOT(least) : least, root ? ROOT(most) : most, j->result_type);
}

/* The deviation of two elements is half their distance. That is often a tie, which no root would
 * prove. Twice the last, less their sum, is the distance. */
INLINE void enclose_pairs(ball *deviation, const scan_state *s, const scan_job *j) {
    const longs pair = TRUTH((s->count == 2.0) & (freedom(s, j) == 2.0));
    if (!ANY(pair != 0)) return;
#if HAS_SCALE
    if (is_scaled(s)) return;
#endif
    ball distance = s->sum;
    ball_add(&distance, -2.0 * s->last);
    ball_add(&distance, 2.0 * s->centre);
    ball_normalise(&distance);
    const reals half_size = PICK(f64, distance.high < 0.0, REALS(-0.5), REALS(0.5));
    const ball found = {distance.high * half_size, distance.low * half_size, distance.error};
    /* Halving a subnormal may round. */
    const longs use = pair & TRUTH((size_of(found.high + found.high) == size_of(distance.high)) &
                                   (size_of(found.low + found.low) == size_of(distance.low)));
    deviation->high = PICK(f64, use != 0, found.high, deviation->high);
    deviation->low = PICK(f64, use != 0, found.low, deviation->low);
    deviation->error = PICK(f64, use != 0, found.error, deviation->error);
}

INLINE ball enclose(const scan_state *s, const scan_job *j) {
    ball sum = s->sum;
    ball_normalise(&sum);
    const reals n = s->count, scaled = n * s->squares.high, square = sum.high * sum.high;
    ball spread = ball_of(scaled);
    spread.low = add_and_rest(&spread.high, -square);
    ball_add_low(&spread, product_minus(n, s->squares.high, scaled));
    ball_add_low(&spread, -product_minus(sum.high, sum.high, square));

    /* The low parts need less care: three roundings lose less than 2^-51 of their sizes. */
    const reals more = n * s->squares.low, less = (sum.high + sum.high + sum.low) * sum.low;
    ball_add_low(&spread, more - less);
    const reals doubt = s->squares.error + sum.error + size_of(more) + size_of(sum.low);
    const reals error = (size_of(more) + size_of(less)) * 0x1p-51 + spread_error(s, sum.high);
    spread.error += PICK(f64, doubt == 0.0, REALS(0), error + UNDERFLOW_LOSS);

    const reals divisor = n * freedom(s, j);
    ball variance = ball_divide(spread, divisor);
    variance.error = PICK(f64, divisor < 0x1p50, variance.error, UNBOUNDED);
    if (j->statistic == FORMULA_VAR) return variance;
    ball deviation = ball_root(variance);
    enclose_pairs(&deviation, s, j);
    return deviation;
}

#else

INLINE ulongs from_counts(const scan_state *s, const scan_job *j, ulongs nan) {
    (void)s, (void)j, (void)nan;
    return UNDECIDED;
}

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

INLINE ball enclose(const scan_state *s, const scan_job *j) {
    const ball sum = whole_sum(s);
    return j->statistic == FORMULA_MEAN ? ball_divide(sum, s->count) : sum;
}

#endif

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
    ulongs bits = from_counts(s, j, nan);
    if (ANY(s->rising + s->falling != 0.0)) bits = with_specials(s, j, bits);
    bits = PICK(u64, s->count < (f64)j->min_count, nan, bits);
    if (type != TYPE_F64) {
        bits = PICK(u64, bits == UNDECIDED, estimate(s, j), bits);
        if (!ANY(bits == UNDECIDED)) return bits;
    }
#if HAS_SCALE
    if (!ANY(bits == UNDECIDED)) return bits;
    const ball value = enclose(s, j);
    const ulongs rounded =
        is_scaled(s)
            ? round_scaled(value, j->statistic == FORMULA_VAR ? s->scale + s->scale : s->scale)
            : ball_round(value, type);
    return PICK(u64, bits == UNDECIDED, rounded, bits);
#else
    return PICK(u64, bits == UNDECIDED, ball_round(enclose(s, j), type), bits);
#endif
}

#endif
