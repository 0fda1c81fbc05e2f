/* The fast tier of groups, weights and pairs: what a cell holds, as balls with a lane for each
 * output, and the results that can be proven from them. */
#ifndef CLR_KERNELS_GROUPED_MOMENTS_H
#define CLR_KERNELS_GROUPED_MOMENTS_H

#include "kernels/arith/scale.h"
#include "kernels/grouped/job.h"

typedef struct {
    reals count;
    reals specials[CELL_SUMS]; /* of x, y and xy: the sum of the terms that are not finite */
    reals centres[2];          /* have been taken off each x and y */
    longs scales[2];           /* x and y, and their centres, count units of 2^scale */
    longs greatest, least;     /* the greatest ordered() element, and the same of its reverse */
    ball sums[CELL_SUMS];
} moments;

/* Between a double's bits and an integer in the order of the doubles, either way. */
INLINE longs ordered(longs bits) { return bits ^ AS(i64, AS(u64, (longs)TRUTH(bits < 0)) >> 1); }

INLINE longs is_exactly_zero(ball b) { return (b.high + b.low == 0.0) & (b.error == 0.0); }

OUTLINE void ball_multiply(ball *product, const ball *first, const ball *second) {
    ball a = *first, b = *second;
    ball_normalise(&a);
    ball_normalise(&b);
    const reals high = a.high * b.high, across = a.high * b.low, back = a.low * b.high;
    ball p = {high, product_minus(a.high, b.high, high), size_of(a.low * b.low)};
    ball_add_low(&p, across);
    ball_add_low(&p, back);
    p.error += size_of(product_minus(a.high, b.low, across)) +
               size_of(product_minus(a.low, b.high, back)) +
               a.error * (size_of(b.high) + 2.0 * b.error) + b.error * size_of(a.high);
    *product = p;
}

/* `doubt` bounds a - (first + second) * b, but for underflow. The quotient is exact if that is
 * zero, and nothing is small enough to have underflowed. */
INLINE ball ball_quotient(ball a, ball b) {
    ball_normalise(&a);
    ball_normalise(&b);
    const reals first = a.high / b.high, across = first * b.low, size = size_of(b.high);
    reals rest = -product_minus(first, b.high, a.high);
    reals doubt = a.error + size_of(add_and_rest(&rest, a.low));
    doubt += size_of(add_and_rest(&rest, -across)) + size_of(across) * 0x1p-52;
    const reals second = rest / b.high;
    doubt += size_of(product_minus(second, b.high, rest)) + size_of(second * b.low) +
             (size_of(first) + size_of(second)) * b.error;
    const longs is_exact = (doubt + size_of(b.low) + b.error == 0.0) & (size > LEAST_SAFE_SIZE) &
                           (size_of(first) > LEAST_SAFE_SIZE) &
                           ((rest == 0.0) | (size_of(second) > 0x1p-500));
    reals error = (doubt + UNDERFLOW_LOSS) * 2.0 / size + UNDERFLOW_LOSS;
    error = kept(error, NOT(is_exact | is_exactly_zero(a)));
    const ball quotient = {first, second, PICK(f64, b.error * 8.0 < size, error, UNBOUNDED)};
    return quotient;
}

/* n * sum(ab) - sum(a) * sum(b), which the centres do not change. */
OUTLINE void find_comoment(ball *comoment, const moments *s, int a, int b, int ab) {
    const ball count = ball_of(s->count);
    ball product;
    ball_multiply(comoment, &count, &s->sums[ab]);
    ball_multiply(&product, &s->sums[a], &s->sums[b]);
    product.high = -product.high, product.low = -product.low;
    ball_merge(comoment, product);
}

/* A result is `special` where that is not zero, and otherwise lies in `value`. */
typedef struct {
    ball value;
    reals special;
} enclosure;

INLINE reals nan_where(longs holds) { return kept(NOT_A_NUMBER, holds); }

INLINE longs has_specials(const moments *s) {
    return (s->specials[OF_X] != 0.0) | (s->specials[OF_Y] != 0.0);
}

INLINE enclosure enclose_sum(const moments *s, int of, bool divides) {
    enclosure e = {s->sums[of], s->specials[of]};
    if (of <= OF_Y && ANY(s->centres[of] != 0.0))
        ball_add_product(&e.value, s->count, s->centres[of]);
    if (!divides) return e;
    e.special += nan_where(s->count == 0.0);
    e.value = ball_divide(e.value, s->count);
    return e;
}

INLINE enclosure enclose_weighted_mean(const moments *s) {
    const ball weights = s->sums[OF_Y];
    const reals total = weights.high + weights.low, special = s->specials[OF_XY];
    const longs sign_is_known = (weights.error * 8.0 < size_of(total)) | (special != special);
    enclosure e = {ball_quotient(s->sums[OF_XY], weights),
                   kept(PICK(f64, total < 0.0, -special, special), sign_is_known)};
    e.special += nan_where((s->specials[OF_Y] != 0.0) | is_exactly_zero(weights));
    return e;
}

INLINE enclosure enclose_spread(const moments *s, const finish_job *j, int formula) {
    ball spread, more;
    if (formula == FORMULA_COVARIANCE) {
        find_comoment(&spread, s, OF_X, OF_Y, OF_XY);
    } else {
        find_comoment(&spread, s, OF_X, OF_X, OF_XX);
        if (j->table.form.fields & FIELD_PAIRS) {
            find_comoment(&more, s, OF_Y, OF_Y, OF_YY);
            ball_merge(&spread, more);
        }
    }
    const reals divisor = s->count * (s->count - AS(f64, SPLAT(u64, j->ddof)));
    const longs has_no_value = is_exactly_zero(spread) | SPLAT(i64, j->skip_nan ? -1 : 0);
    enclosure e = {ball_divide(spread, divisor),
                   nan_where(has_specials(s) | ((divisor <= 0.0) & has_no_value))};
    e.value.error = PICK(f64, (divisor > 0.0) & (divisor < 0x1p50), e.value.error, UNBOUNDED);
    if (formula == FORMULA_STD) e.value = ball_root(e.value);
    return e;
}

INLINE enclosure enclose_correlation(const moments *s) {
    ball both, roots[2], scale;
    longs is_undefined = has_specials(s);
    UNROLL_ON_GPU
    for (int k = 0; k < 2; k++) {
        find_comoment(&roots[k], s, OF_X + k, OF_X + k, OF_XX + k);
        is_undefined |= is_exactly_zero(roots[k]);
        roots[k] = ball_root(roots[k]);
    }
    find_comoment(&both, s, OF_X, OF_Y, OF_XY);
    ball_multiply(&scale, &roots[0], &roots[1]);
    scale.error += UNDERFLOW_LOSS;
    const enclosure e = {ball_quotient(both, scale), nan_where(is_undefined)};
    return e;
}

INLINE enclosure enclose(const moments *s, const finish_job *j, const output_form *out) {
    const enclosure count = {ball_of(s->count), REALS(0)};
    switch (out->formula) {
    case FORMULA_COUNT: return count;
    case FORMULA_SUM:
    case FORMULA_MEAN: return enclose_sum(s, out->of, out->formula == FORMULA_MEAN);
    case FORMULA_WEIGHTED_MEAN: return enclose_weighted_mean(s);
    case FORMULA_CORRELATION: return enclose_correlation(s);
    default: return enclose_spread(s, j, out->formula);
    }
}

INLINE longs scale_of_sum(const longs *scales, int of) {
    return of <= OF_Y ? scales[of] : scales[of == OF_YY] + scales[of != OF_XX];
}

/* The components of a complex variance have one scale. */
INLINE longs scale_of_result(const moments *s, const output_form *out) {
    switch (out->formula) {
    case FORMULA_SUM:
    case FORMULA_MEAN: return scale_of_sum(s->scales, out->of);
    case FORMULA_WEIGHTED_MEAN:
    case FORMULA_STD: return s->scales[0];
    case FORMULA_VAR: return scale_of_sum(s->scales, OF_XX);
    case FORMULA_COVARIANCE: return scale_of_sum(s->scales, OF_XY);
    default: return SPLAT(i64, 0);
    }
}

/* Of numbers that the type holds, or that are not finite. */
INLINE ulongs bits_in(reals x, int type) {
    if (!TYPE_IS_FLOAT(type)) return integer_of(x);
    return PICK(u64, x != x, SPLAT(u64, NAN_BITS(type)), narrow(x, type));
}

/* By value, or the ball would stay in memory on the usual way too. */
INLINE ulongs round_scaled(ball value, longs scale, int type) {
    return ball_round_scaled(&value, scale, type);
}

/* Sets the lanes of `unproven` whose bits are not to be used. */
INLINE ulongs prove(const moments *s, const finish_job *j, const output_form *out,
                    longs *unproven) {
    const int type = out->type;
    if (out->formula == FORMULA_MIN || out->formula == FORMULA_MAX) {
        const reals x = AS(f64, ordered(out->formula == FORMULA_MIN ? ~s->least : s->greatest));
        const reals of_none = TYPE_IS_FLOAT(type) ? NOT_A_NUMBER : REALS(0);
        return bits_in(PICK(f64, s->count == 0.0, of_none, x), type);
    }
    if (out->formula == FORMULA_IS_ZERO) {
        const ball sum = s->sums[out->of];
        const longs is_zero = is_exactly_zero(sum);
        *unproven |= NOT(is_zero | (sum.error * 8.0 < size_of(sum.high + sum.low)));
        return AS(u64, (longs)(is_zero & (s->specials[out->of] == 0.0))) & 1;
    }
    const enclosure e = enclose(s, j, out);
    if (!TYPE_IS_FLOAT(type)) {
        const ball whole = e.value;
        *unproven |=
            NOT((size_of(whole.low) + whole.error == 0.0) & (size_of(whole.high) < 0x1p51));
        return integer_of(whole.high);
    }
    const longs is_special = e.special != 0.0;
    const ulongs bits = RARELY(ANY(s->scales[0] | s->scales[1]))
                            ? round_scaled(e.value, scale_of_result(s, out), type)
                            : ball_round(e.value, type);
    *unproven |= (bits == UNPROVEN_BITS(type)) & NOT(is_special);
    return ANY(is_special) ? PICK(u64, is_special, bits_in(e.special, type), bits) : bits;
}

#endif
