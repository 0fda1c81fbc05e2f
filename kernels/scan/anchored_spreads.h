/* The squares and the entries of the anchored short cut, for variances and deviations. The spread
 * of n terms is n * squares - sum^2. One bound on its error serves the whole chunk. */
#ifndef CLR_KERNELS_SCAN_ANCHORED_SPREADS_H
#define CLR_KERNELS_SCAN_ANCHORED_SPREADS_H

#include "kernels/scan/anchored.h"

/* The least bound of the squares. It is below LEAST_SUM^2, so small squares are not lost. */
#define LEAST_SQUARES 0x1p-700

INLINE void add_product(reals *upper, reals *lower, ulongs *rests, reals x, reals y) {
    const reals after = FUSED(x, y, *upper), rest = product_minus(x, y, after - *upper);
    *upper = after;
    *lower += rest;
    *rests |= AS(u64, rest);
}

/* As add_terms(), for squares that are no doubles. Each rest, and each sum of rests, is less than
 * `reach` and rounds by 2^-53 of that. Small integers leave no rest, and so lose nothing. */
INLINE reals add_long_squares(chunk *c, ball start, reals anchor, reals reach) {
    reals upper = anchor + start.high, lower = start.high - (upper - anchor);
    ulongs rests = AS(u64, lower);
    lower += start.low;
    EACH_ENTRY(c) {
        if (c->sides == 2)
            add_product(&upper, &lower, &rests, -c->terms[LEAVING][k], c->terms[LEAVING][k]);
        add_product(&upper, &lower, &rests, c->terms[ENTERING][k], c->terms[ENTERING][k]);
        c->squares[k][0] = upper - anchor;
        c->squares[k][1] = lower;
    }
    const int roundings = 2 * c->count + 1;
    return PICK(f64, rests << 1 == 0, REALS(0), reach * (0x1p-53 * 1.1 * roundings));
}

/* Makes the entries, given that each spread errs by less than `error`. Those in doubt become
 * UNDECIDED. Returns whether there are none. */
INLINE bool finish_spreads(u64 (*bits)[LANES], const chunk *c, const scan_job *j, reals error,
                           bool has_gaps) {
    const bool root = j->statistic == FORMULA_STD;
    const int type = j->result_type;
    const reals ddof = AS(f64, SPLAT(u64, j->ddof));
    const bool divisor_rounds = ANY((ddof + INTEGER_ANCHOR) - INTEGER_ANCHOR != ddof);
    reals n = c->counts[0], divisor = n * (n - ddof), inverse = 1.0 / divisor;
    longs doubts = SPLAT(i64, 0);
    EACH_ENTRY(c) {
        if (has_gaps) n = c->counts[k], divisor = n * (n - ddof), inverse = 1.0 / divisor;
        reals sum;
        const reals rest = rest_of_sum(&sum, c->sums[k][0], c->sums[k][1]);
        const reals *squares = c->squares[k], scaled = n * squares[0], square = sum * sum;
        reals high = scaled, low = add_and_rest(&high, -square);
        low += product_minus(n, squares[0], scaled) - product_minus(sum, sum, square);
        low += FUSED(n, squares[1], (sum + sum) * -rest);
        ulongs entries;
        longs doubt;
        if (type == TYPE_F64) {
            low = add_and_rest(&high, low);
            reals value = high * inverse, margin = error * inverse;
            if (divisor_rounds) low -= value * divisor_of(n, j->ddof).low;
            low = (low - product_minus(value, divisor, high)) * inverse;
            if (root) {
                const reals deviation = ROOT(value), slope = 1.0 / deviation;
                low = (low - product_minus(deviation, deviation, value)) * (0.5 * slope);
                margin *= slope;
                value = deviation;
            }
            entries = AS(u64, value + (low + margin));
            doubt = AS(f64, entries) != value + (low - margin);
        } else {
            high += low;
            const reals value = root ? ROOT(high * inverse) : high * inverse;
            entries = round_between(value * (1 - 0x1p-45), value * (1 + 0x1p-45), type);
            doubt = (entries == UNDECIDED) | NOT(error * 0x1p46 < high);
        }
        if (has_gaps) {
            const longs has_value = (n >= (f64)j->min_count) & (divisor > 0.0);
            entries = PICK(u64, has_value, entries, SPLAT(u64, NAN_BITS(type)));
            doubt &= has_value;
        }
        doubts |= doubt;
        STORE(u64, entries | AS(u64, (longs)TRUTH(doubt)), bits[k]);
    }
    return !ANY(doubts);
}

/* No bound proves that a variance is zero, but a window within a run of equal terms does. Returns
 * whether that decides all entries that were in doubt. */
OUTLINE bool settle_runs(u64 (*bits)[LANES], const chunk *c, const scan_state *s,
                         scan_term (*entering)[LANES]) {
    scan_state ahead;
    ahead.last = s->last, ahead.run = s->run;
    longs open = SPLAT(i64, 0);
    EACH_ENTRY(c) {
        follow_run(&ahead, AS(f64, LOAD(u64, entering[k])));
        const ulongs entries = LOAD(u64, bits[k]);
        open |= (entries == UNDECIDED) & (ahead.run < (c->has_gaps ? c->counts[k] : c->counts[0]));
        STORE(u64, PICK(u64, entries == UNDECIDED, SPLAT(u64, 0), entries), bits[k]);
    }
    return !ANY(open);
}

/* Brings the state's run to the end of the chunk. The last two terms usually differ, and then no
 * earlier term matters. */
INLINE void follow_runs(scan_state *s, scan_term (*entering)[LANES], int count) {
    const reals last = AS(f64, LOAD(u64, entering[count - 1]));
    const reals before = AS(f64, LOAD(u64, entering[count - 1 - (count > 1)]));
    if (ANY(NOT((last < before) | (last > before))))
        EACH_STEP(count) follow_run(s, AS(f64, LOAD(u64, entering[k])));
    else
        s->last = last, s->run = REALS(1);
}

/* `bound` is that of the sums. The low parts of a spread are less than n * reach together, and its
 * few roundings, up to the root, lose less than 2^-48 of that. Errors count double, as in ball.h.
 *
 * Squares that are doubles could be added as long ones. But then their sum would never be known to
 * be exact, and the ties of float32 data far from zero would take up to four times as long. */
INLINE bool finish_chunk(scan_state *s, u64 (*bits)[LANES], chunk *c, const scan_job *j,
                         scan_term (*entering)[LANES], reals bound) {
    const ball start = s->squares;
    const reals most =
        size_of(start.high) + size_of(start.low) + start.error + c->largest * c->largest * c->count;
    const reals anchor = anchor_for(most + LEAST_SQUARES);
    const reals reach = size_of(start.low) + anchor * (0x1p-52 * (c->count + 4));
    const reals lost = has_short_terms(j) ? add_terms(c->squares, c, start, most, true)
                                          : add_long_squares(c, start, anchor, reach);
    const ball squares = last_of(c->squares, c, start.error + lost);
    const reals count = s->count + c->count, sum_error = s->sum.error;
    const reals error = count * (2.0 * squares.error + reach * 0x1p-48) +
                        sum_error * (6.0 * bound + 4.0 * sum_error);
    /* The divisor has to be exact if ddof is an integer. */
    const reals divisor = count * (count + size_of(AS(f64, SPLAT(u64, j->ddof))));
    if (ANY(NOT(anchor < 0x1p900) | (divisor >= 0x1p48))) return false;
    if (bits) {
        const bool proven = c->has_gaps ? finish_spreads(bits, c, j, error, true)
                                        : finish_spreads(bits, c, j, error, false);
        if (!proven && !settle_runs(bits, c, s, entering)) return false;
    }
    s->squares = squares;
    follow_runs(s, entering, c->count);
    return true;
}

#endif
