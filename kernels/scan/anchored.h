/* A short cut through a chunk of sums, means or variances.
 *
 * A sum rides on an anchor so large that it stays in one binade, where three operations add a term
 * and find its rest. The rests ride on a second anchor, so a sum has 97 bits. A chunk goes the
 * usual way if a term of the sum needs more, or if some entry stays in doubt. */
#ifndef CLR_KERNELS_SCAN_ANCHORED_H
#define CLR_KERNELS_SCAN_ANCHORED_H

#include "kernels/scan/chunk.h"
#include "kernels/scan/finish_fast.h"

/* The unit of the second anchor, in units of the first. That leaves room for 128 rests. */
#define LOWER_UNIT 0x1p-45
STATIC_ASSERT(2 * CHUNK + 2 < 128, "the rests of a chunk stay in one binade");

#define EACH_ENTRY(c) EACH_STEP((c)->count)
#define EACH_SIDE(c)                                                                               \
    UNROLL_ON_GPU                                                                                  \
    for (int side = 0; side < (c)->sides; side++)

typedef struct {
    int count, sides;
    bool has_gaps, has_infinities;
#if !ON_DEVICE
    const scan_term *terms[2]; /* as they came, or the copies */
#endif
    reals largest;       /* of their sizes */
    reals counts[CHUNK]; /* of each window if there are gaps, else only the first */
    reals sums[CHUNK][2], squares[CHUNK][2]; /* high and low */
    reals copies[2][CHUNK];                  /* less the centre, and zero where not finite */
} chunk;

#if ON_DEVICE
/* Registers cost nothing to copy, but have no address. */
INLINE void use_terms(chunk *c, int side, const scan_term *terms) {
    EACH_ENTRY(c) c->copies[side][k] = AS(f64, terms[k]);
}

INLINE reals term_at(const chunk *c, int side, int k) { return c->copies[side][k]; }

/* No less than any size. A GPU compares half a word at a time, so the upper halves have to do. */
INLINE ulongs largest_bits(const chunk *c) {
    u32 upper = 0;
    EACH_SIDE(c)
    EACH_ENTRY(c) upper = max(upper, (u32)(AS(u64, term_at(c, side, k)) >> 32) & 0x7fffffffU);
    return (u64)upper << 32 | 0xffffffffU;
}
#else
INLINE void use_terms(chunk *c, int side, const scan_term *terms) { c->terms[side] = terms; }

INLINE reals term_at(const chunk *c, int side, int k) {
    return AS(f64, LOAD(u64, c->terms[side] + (i64)k * LANES));
}

INLINE ulongs largest_bits(const chunk *c) {
    ulongs largest = SPLAT(u64, 0);
    EACH_SIDE(c)
    EACH_ENTRY(c) largest = GREATEST(u64, largest, AS(u64, size_of(term_at(c, side, k))));
    return largest;
}
#endif

/* Returns whether some term is not finite. */
INLINE bool find_largest(chunk *c) {
    const ulongs largest = largest_bits(c);
    c->largest = AS(f64, largest);
    return ANY(largest >= INFINITY_BITS(TYPE_F64));
}

/* Copies the finite terms, and counts all but NaNs. False if taking off the centre rounds. */
OUTLINE bool copy_terms(chunk *c, reals count, reals centre) {
    const bool centres = ANY(centre != 0.0);
    longs rounds = SPLAT(i64, 0), infinities = rounds;
    EACH_ENTRY(c) {
        EACH_SIDE(c) {
            const reals term = term_at(c, side, k);
            reals x = PICK(f64, size_of(term) < UNBOUNDED, term, centre);
            infinities |= size_of(term) == UNBOUNDED;
            count += PICK(f64, term == term, REALS(side == ENTERING ? 1 : -1), REALS(0));
            if (centres) rounds |= add_and_rest(&x, -centre) != 0.0;
            c->copies[side][k] = x;
        }
        c->counts[k] = count;
    }
#if !ON_DEVICE
    EACH_SIDE(c) use_terms(c, side, (const scan_term *)c->copies[side]);
#endif
    c->has_infinities |= ANY(infinities);
    return !ANY(rounds);
}

/* ---- Sums ---- */

typedef struct {
    reals upper, lower; /* with their anchors */
    reals anchor, lost;
} anchored;

/* The least bounds. A sum and its terms are then multiples of 2^-394, and so their squares cannot
 * underflow. Windows are gathered by this short cut too, which must not lose small squares. */
#define LEAST_SUM 0x1p-300
#define LEAST_SQUARES 0x1p-700

/* For a sum that never passes `bound`. */
INLINE reals anchor_for(reals bound) { return 12.0 * AS(f64, AS(i64, bound) & AS(i64, UNBOUNDED)); }

INLINE anchored anchored_for(reals bound) {
    const reals anchor = anchor_for(bound + LEAST_SUM);
    const anchored a = {anchor, anchor * LOWER_UNIT, anchor, REALS(0)};
    return a;
}

INLINE void anchored_add(anchored *a, reals x) {
    const reals upper = a->upper + x, rest = x - (upper - a->upper), lower = a->lower + rest;
    a->lost += size_of(rest - (lower - a->lower));
    a->upper = upper;
    a->lower = lower;
}

INLINE void anchored_store(reals *parts, const anchored *a) {
    parts[0] = a->upper - a->anchor;
    parts[1] = a->lower - a->anchor * LOWER_UNIT;
}

/* Adds the terms, or their squares if those are doubles. Returns how much it has lost. */
INLINE reals add_terms(reals (*parts)[2], const chunk *c, ball start, reals bound, bool squares) {
    anchored a = anchored_for(bound);
    anchored_add(&a, start.high);
    anchored_add(&a, start.low);
    EACH_ENTRY(c) {
        if (c->sides == 2) {
            const reals x = term_at(c, LEAVING, k);
            anchored_add(&a, squares ? -x * x : -x);
        }
        const reals x = term_at(c, ENTERING, k);
        anchored_add(&a, squares ? x * x : x);
        anchored_store(parts[k], &a);
    }
    return a.lost;
}

INLINE ball last_of(reals (*parts)[2], const chunk *c, reals error) {
    const ball last = {parts[c->count - 1][0], parts[c->count - 1][1], error};
    return last;
}

/* Makes the high part the rounded sum, and returns the rest. It is a multiple of the low one's
 * unit, so three operations do. */
INLINE reals rest_of_sum(reals *sum, reals high, reals low) {
    *sum = high + low;
    return low - (*sum - high);
}

INLINE ulongs or_nan(ulongs bits, reals count, const scan_job *j) {
    return PICK(u64, count < (f64)j->min_count, SPLAT(u64, NAN_BITS(j->result_type)), bits);
}

#if !STATE_HAS(STATE, SPREADS)

/* The remainder of a mean is exact, and a multiple of 2^-45 ulps of the sum. So a mean that is
 * neither a double nor halfway between two is at least 2^-47 ulps from those, which is more than
 * `low` can err by. If it is one of them, refining makes `low` exact. */
INLINE void finish_sums(u64 (*bits)[LANES], const chunk *c, const scan_job *j, bool has_gaps,
                        int type) {
    const bool divides = j->statistic == FORMULA_MEAN;
    reals count = c->counts[0], inverse = divides ? 1.0 / count : count;
    EACH_ENTRY(c) {
        if (has_gaps) count = c->counts[k];
        if (has_gaps && divides) inverse = 1.0 / count;
        reals high, low = rest_of_sum(&high, c->sums[k][0], c->sums[k][1]);
        if (divides) {
            const reals first = high * inverse, rest = low - product_minus(first, count, high);
            low = rest * inverse;
            low -= product_minus(low, count, rest) * inverse;
            high = first;
            if (type != TYPE_F64) low = rest_of_sum(&high, first, low);
        }
        const ulongs entries = type == TYPE_F64   ? AS(u64, high + low)
                               : type == TYPE_F32 ? narrow(round_to_odd(high, low), TYPE_F32)
                                                  : narrow_to_half(round_to_odd(high, low), type);
        STORE(u64, has_gaps ? or_nan(entries, count, j) : entries, bits[k]);
    }
}

INLINE bool finish_chunk(scan_state *s, u64 (*bits)[LANES], chunk *c, const scan_job *j,
                         scan_term (*entering)[LANES], reals bound) {
    (void)entering, (void)bound;
    if (!bits) return true;
    if (ANY(s->sum.error + rest_size(s) != 0.0)) return false;
    if (c->has_gaps || TYPE_BYTES(j->result_type) == 2)
        finish_sums(bits, c, j, c->has_gaps, j->result_type);
    else if (j->result_type == TYPE_F64)
        finish_sums(bits, c, j, false, TYPE_F64);
    else
        finish_sums(bits, c, j, false, TYPE_F32);
    return true;
}

#else

INLINE void add_product(reals *upper, reals *lower, ulongs *rests, reals x, reals y) {
    const reals after = FUSED(x, y, *upper), rest = product_minus(x, y, after - *upper);
    *upper = after;
    *lower += rest;
    *rests |= AS(u64, rest);
}

/* Squares that are no doubles are added by fused operations. Each rest, and each sum of those,
 * is less than `reach` and rounds by 2^-53 of that. Small integers leave no rest. */
INLINE reals add_long_squares(chunk *c, ball start, int renewed, reals anchor, reals reach) {
    reals upper = anchor + start.high, lower = start.high - (upper - anchor);
    ulongs rests = AS(u64, lower);
    lower += start.low;
    EACH_STEP(renewed) {
        if (k < renewed)
            add_product(&upper, &lower, &rests, term_at(c, LEAVING, k), term_at(c, LEAVING, k));
    }
    EACH_ENTRY(c) {
        if (c->sides == 2)
            add_product(&upper, &lower, &rests, -term_at(c, LEAVING, k), term_at(c, LEAVING, k));
        add_product(&upper, &lower, &rests, term_at(c, ENTERING, k), term_at(c, ENTERING, k));
        c->squares[k][0] = upper - anchor;
        c->squares[k][1] = lower;
    }
    const int roundings = 2 * c->count + renewed + 1;
    return PICK(f64, rests << 1 == 0, REALS(0), reach * (0x1p-53 * 1.1 * roundings));
}

/* Whether all entries are proven, if n * squares - sum^2 errs by less than `error`. */
INLINE bool finish_spreads(u64 (*bits)[LANES], const chunk *c, const scan_job *j, reals error,
                           bool has_gaps, bool is_double) {
    const bool root = j->statistic == FORMULA_STD;
    const reals ddof = AS(f64, SPLAT(u64, j->ddof));
    const bool divisor_rounds = ANY((ddof + INTEGER_ANCHOR) - INTEGER_ANCHOR != ddof);
    reals n = c->counts[0], divisor = n * (n - ddof), inverse = 1.0 / divisor;
    longs doubts = SPLAT(i64, 0);
    EACH_ENTRY(c) {
        if (has_gaps) n = c->counts[k], divisor = n * (n - ddof), inverse = 1.0 / divisor;
        reals sum;
        const reals *squares = c->squares[k],
                    rest = rest_of_sum(&sum, c->sums[k][0], c->sums[k][1]);
        const reals scaled = n * squares[0], square = sum * sum;
        reals high = scaled, low = add_and_rest(&high, -square);
        low += product_minus(n, squares[0], scaled) - product_minus(sum, sum, square);
        low += FUSED(n, squares[1], (sum + sum) * -rest);
        ulongs entries;
        longs doubt;
        if (is_double) {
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
            entries = round_between(value * (1 - 0x1p-45), value * (1 + 0x1p-45), j->result_type);
            doubt = (entries == UNDECIDED) | NOT(error * 0x1p46 < high);
        }
        if (has_gaps) {
            const longs has_value = (n >= (f64)j->min_count) & (divisor > 0.0);
            entries = PICK(u64, has_value, entries, SPLAT(u64, NAN_BITS(j->result_type)));
            doubt &= has_value;
        }
        doubts |= doubt;
        STORE(u64, entries | AS(u64, (longs)TRUTH(doubt)), bits[k]); /* or UNDECIDED */
    }
    return !ANY(doubts);
}

/* No bound proves that a variance is zero, but a run of equal terms does. Returns whether that
 * decides all entries that were in doubt. */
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

/* `bound` is that of the sums. The low parts of a spread are less than n * reach together, and its
 * few roundings, up to the root, lose less than 2^-48 of that. Errors count double, as in ball.h.
 */
INLINE bool finish_chunk(scan_state *s, u64 (*bits)[LANES], chunk *c, const scan_job *j,
                         scan_term (*entering)[LANES], reals bound) {
    /* A short window is among the terms that leave. Adding it anew sheds the errors so far. */
    const bool renews = c->sides == 2 && j->window <= c->count && !has_short_terms(j);
    const int renewed = renews ? (int)j->window : 0;
    const ball start = renews ? ball_of(REALS(0)) : s->squares;
    const reals most =
        size_of(start.high) + size_of(start.low) + start.error + c->largest * c->largest * c->count;
    const reals anchor = anchor_for(most + LEAST_SQUARES);
    const reals reach = size_of(start.low) + anchor * (0x1p-52 * (c->count + renewed + 4));
    const reals lost = has_short_terms(j) ? add_terms(c->squares, c, start, most, true)
                                          : add_long_squares(c, start, renewed, anchor, reach);
    const ball squares = last_of(c->squares, c, start.error + lost);
    const reals count = renews ? REALS(renewed) : s->count + c->count, sum_error = s->sum.error;
    const reals error = count * (2.0 * squares.error + reach * 0x1p-48) +
                        sum_error * (6.0 * bound + 4.0 * sum_error);
    /* The divisor has to be exact if ddof is an integer. */
    const reals divisor = count * (count + size_of(AS(f64, SPLAT(u64, j->ddof))));
    if (ANY(NOT(anchor < 0x1p900) | (divisor >= 0x1p48))) return false;
    if (bits) {
        const bool is_double = j->result_type == TYPE_F64;
        if (!(c->has_gaps ? finish_spreads(bits, c, j, error, true, is_double)
              : is_double ? finish_spreads(bits, c, j, error, false, true)
                          : finish_spreads(bits, c, j, error, false, false)) &&
            !settle_runs(bits, c, s, entering))
            return false;
    }
    s->squares = squares;
    return true;
}

#endif

/* The entries have been made without them. One that is NaN for want of elements stays so. */
OUTLINE void take_infinities(scan_state *s, const scan_job *j, scan_term (*entering)[LANES],
                             scan_term (*leaving)[LANES], u64 (*bits)[LANES], int count) {
    (void)count;
    EACH_STEP(count) {
        const reals in = AS(f64, LOAD(u64, entering[k]));
        const reals out = leaving ? AS(f64, LOAD(u64, leaving[k])) : REALS(0);
        const reals both = j->skip_nan ? REALS(0) : kept(REALS(1), in != in); /* It never leaves. */
        s->rising += both + kept(REALS(1), in == UNBOUNDED) - kept(REALS(1), out == UNBOUNDED);
        s->falling += both + kept(REALS(1), in == -UNBOUNDED) - kept(REALS(1), out == -UNBOUNDED);
        if (!bits) continue;
        const ulongs finite = LOAD(u64, bits[k]);
        STORE(u64,
              PICK(u64, finite == NAN_BITS(j->result_type), finite, with_specials(s, j, finite)),
              bits[k]);
    }
}

OUTLINE bool take_anchored(scan_state *s, const scan_job *j, scan_term (*entering)[LANES],
                           scan_term (*leaving)[LANES], u64 (*bits)[LANES], int count) {
#if STATE_HAS(STATE, SPREADS)
    const reals centre = s->centre;
    if (j->window <= 2) return false; /* Those have ties, or zeros. */
#else
    const reals centre = REALS(0);
#endif
    if (j->window >= (i64)1 << 40) return false;
    chunk c;
    c.count = count;
    c.sides = leaving ? 2 : 1;
    use_terms(&c, ENTERING, entering[0]);
    if (leaving) use_terms(&c, LEAVING, leaving[0]);
    c.counts[0] = s->count;
    c.has_infinities = ANY(s->rising + s->falling != 0.0);
    const bool has_specials = find_largest(&c);
    const longs is_short = s->count < (f64)j->min_count;
    c.has_gaps =
        has_specials || (j->window && ANY(is_short | (s->count <= AS(f64, SPLAT(u64, j->ddof)))));
    if (c.has_gaps || ANY(centre != 0.0)) {
        if (!copy_terms(&c, s->count, centre) || find_largest(&c)) return false;
    }
    c.has_infinities |= has_specials && !j->skip_nan;
    if (c.has_infinities && !TYPE_IS_FLOAT(j->via_type)) return false; /* They are long terms. */
    const reals bound = size_of(s->sum.high) + size_of(s->sum.low) + c.largest * (c.sides * count);
    const reals lost = add_terms(c.sums, &c, s->sum, bound, false);
    if (ANY((lost != 0.0) | NOT(bound < 0x1p900)) || !finish_chunk(s, bits, &c, j, entering, bound))
        return false;
    if (c.has_infinities) take_infinities(s, j, entering, leaving, bits, count);
    s->sum = last_of(c.sums, &c, s->sum.error);
    if (c.has_gaps)
        s->count = c.counts[count - 1];
    else if (j->skip_nan && !leaving)
        s->count += (f64)count;
#if STATE_HAS(STATE, SPREADS)
    const reals last = AS(f64, LOAD(u64, entering[count - 1]));
    const reals before = AS(f64, LOAD(u64, entering[count - 1 - (count > 1)]));
    const bool ends_run = !ANY(NOT((last < before) | (last > before)));
    if (ends_run)
        s->last = last, s->run = REALS(1);
    else
        EACH_STEP(count) follow_run(s, AS(f64, LOAD(u64, entering[k])));
#endif
    state_tidy(s);
    return true;
}

#endif
