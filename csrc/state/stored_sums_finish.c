/* Rounds stored sums. A block of them is first estimated in pairs of doubles, with a bound on
 * the error. Where both ends of that bound round alike, so does the exact value. The others, such
 * as ties and variances of zero, are finished with big numbers. */
#include <math.h>
#include <string.h>

#include "state/stored_sums_planes.h"

/* The estimate takes numbers from 2^-768 to 2^768, so that nothing in it overflows or underflows.
 * One has at most 48 digits, and each adds an error of at most 2^-104 of it. The steps that follow
 * are a dozen, of about 2^-104 each. ESTIMATE_ERROR is over ten times the whole. */
enum { MOST_PLACES = 24 };
#define ESTIMATE_ERROR 0x1p-93

typedef struct {
    double high[BLOCK_STATES], low[BLOCK_STATES];
} pairs;

typedef struct {
    const clr_stored_sums *stored;
    i64 first;
    int states;
    double count[BLOCK_STATES];
    pairs value, squares;
    double error[BLOCK_STATES]; /* relative */
    u8 proven[BLOCK_STATES];
} block;

INLINE double rounding_of_sum(double x, double y, double sum) {
    const double taken = sum - x;
    return (x - (sum - taken)) + (y - taken);
}

/* From the top, so that what has been added is zero or exceeds the next digit. */
INLINE void read_field(const block *b, int field, pairs *restrict to) {
    const magnitudes *held = &b->stored->fields[field];
    memset(to, 0, sizeof *to);
    for (int plane = held->high - 1; plane >= held->low; plane--) {
        const u32 *digits = block_digits(held, plane, b->first);
        const double unit = ldexp(1, 32 * (plane + LOWEST_PLACE));
        EACH_STATE(k) {
            const double term = ((i32)(digits[k] ^ 1U << 31) + 0x1p31) * unit;
            const double sum = to->high[k] + term;
            to->low[k] += term - (sum - to->high[k]);
            to->high[k] = sum;
        }
    }
}

INLINE void divide(pairs *value, int k, double by, double by_low) {
    const double inverse = 1 / by, quotient = value->high[k] * inverse;
    const double rest = fma(-quotient, by, value->high[k]) + value->low[k] - quotient * by_low;
    value->high[k] = quotient;
    value->low[k] = rest * inverse;
}

/* (n * sum(x^2) - sum(x)^2) / (n * dof). The error is a share of the first product. */
INLINE void estimate_variances(block *b, double ddof) {
    read_field(b, SQUARES, &b->squares);
    EACH_STATE(k) {
        const double n = b->count[k], sum = b->value.high[k], dof = n - ddof;
        const double scaled = n * b->squares.high[k], square = sum * sum, high = scaled - square;
        const double low = rounding_of_sum(scaled, -square, high) +
                           (fma(n, b->squares.high[k], -scaled) + n * b->squares.low[k]) -
                           (fma(sum, sum, -square) + 2 * sum * b->value.low[k]);
        const double spread = high + low;
        b->value.high[k] = spread;
        b->value.low[k] = rounding_of_sum(high, low, spread);
        b->error[k] = ESTIMATE_ERROR * scaled / spread;
        b->squares.high[k] = spread - 0x1p-64 * scaled;
        divide(&b->value, k, n * dof, fma(n, dof, -(n * dof)));
    }
    EACH_STATE(k) b->proven[k] &= (b->squares.high[k] > 0) & (b->count[k] > ddof);
}

INLINE void take_roots(block *b) {
    EACH_STATE(k) {
        const double square = b->value.high[k], root = sqrt(square);
        b->value.high[k] = root;
        b->value.low[k] = (fma(-root, root, square) + b->value.low[k]) / (2 * root);
    }
}

/* Writes every value, and clears `proven` for those that may be wrong. */
INLINE void round_estimates(block *restrict b, const clr_stored_sums_results *results) {
    const pairs *v = &b->value;
    if (results->type == TYPE_F64) {
        double *values = (double *)results->values + b->first;
        EACH_STATE(k) {
            const double margin = v->high[k] * b->error[k];
            const double value = v->high[k] + (v->low[k] + margin);
            b->proven[k] &= value == v->high[k] + (v->low[k] - margin);
            values[k] = value;
        }
    } else {
        float *values = (float *)results->values + b->first;
        EACH_STATE(k) {
            const double margin = v->high[k] * (b->error[k] + 0x1p-51); /* for rounding twice */
            const float value = (float)(v->high[k] + (v->low[k] + margin));
            b->proven[k] &= value == (float)(v->high[k] + (v->low[k] - margin));
            values[k] = value;
        }
    }
}

INLINE void estimate(block *restrict b, const clr_stored_sums_results *results) {
    const magnitudes *counts = &b->stored->fields[COUNTS];
    const u32 *lower = block_digits(counts, UNITS_PLANE, b->first);
    const u32 *upper = block_digits(counts, UNITS_PLANE + 1, b->first);
    const u8 *flags = b->stored->flags + b->first;
    read_field(b, SUMS, &b->value);
    EACH_STATE(k) {
        const double sign = 1 - 2 * (flags[k] >= NEGATIVE_SUM);
        b->proven[k] = ((i32)lower[k] > 0) & (upper[k] == 0) & (flags[k] % NEGATIVE_SUM == 0);
        b->count[k] = (i32)lower[k];
        b->error[k] = ESTIMATE_ERROR;
        b->value.high[k] = sign * b->value.high[k] + 0.0; /* never -0 */
        b->value.low[k] *= sign;
    }
    if (results->result == FORMULA_MEAN) EACH_STATE(k) divide(&b->value, k, b->count[k], 0);
    if (results->result >= FORMULA_VAR) estimate_variances(b, results->ddof);
    if (results->result == FORMULA_STD) take_roots(b);
    round_estimates(b, results);
}

WITHOUT_AVX2 static void estimate_plain(block *b, const clr_stored_sums_results *results) {
    estimate(b, results);
}

WITH_AVX2 static void estimate_avx2(block *b, const clr_stored_sums_results *results) {
    estimate(b, results);
}

static bool is_in_range(const magnitudes *held, int places) {
    return held->low >= UNITS_PLANE - places && held->high <= UNITS_PLANE + places;
}

static bool can_estimate(const clr_stored_sums *stored, const clr_stored_sums_results *results) {
    if (results->type != TYPE_F32 && results->type != TYPE_F64) return false;
    if (results->result == FORMULA_ROOT) return false;
    if (results->result < FORMULA_VAR) return is_in_range(&stored->fields[SUMS], MOST_PLACES);
    const double steps = 1024 * results->ddof; /* A count less such a ddof is exact. */
    return stored->form.components == 1 && fabs(steps) < 0x1p40 && steps == floor(steps) &&
           is_in_range(&stored->fields[SUMS], MOST_PLACES / 2) &&
           is_in_range(&stored->fields[SQUARES], MOST_PLACES);
}

/* The bits of the value at `index` of the results. */
static u64 finish_exactly(const clr_stored_sums *stored, i64 index,
                          clr_stored_sums_results *results) {
    const int components = stored->form.components, type = results->type;
    if (results->result == FORMULA_COUNT)
        return (u64)clr_stored_sums_count(stored, index * components);
    clr_exact states[2];
    if (results->result < FORMULA_VAR) {
        clr_stored_sums_get(stored, index, states);
        return results->result == FORMULA_SUM ? clr_exact_sum(states, type)
                                              : clr_exact_mean(states, type, &results->notes);
    }
    for (int part = 0; part < components; part++)
        clr_stored_sums_get(stored, index * components + part, &states[part]);
    if (results->result == FORMULA_ROOT) {
        const unsigned specials = states[0].specials | states[components - 1].specials;
        if (specials) return specials & SPECIAL_NAN ? NAN_BITS(type) : INFINITY_BITS(type);
        if (components == 2) clr_big_add(&states[0].squares, &states[1].squares);
        return clr_big_round(&states[0].squares, NULL, true, type);
    }
    return clr_exact_variance(states, components, results->ddof, results->skip_nan,
                              results->result == FORMULA_STD, type, &results->notes);
}

void clr_stored_sums_finish(const clr_stored_sums *stored, int64_t first, int64_t end,
                            clr_stored_sums_results *results) {
    const bool per_component = results->result == FORMULA_SUM || results->result == FORMULA_MEAN;
    const int values = per_component ? stored->form.components : 1, type = results->type;
    const bool quick = can_estimate(stored, results);
    block whole, *b = &whole;
    b->stored = stored;
    for (b->first = first * values; b->first < end * values; b->first += BLOCK_STATES) {
        b->states = (int)lesser(BLOCK_STATES, end * values - b->first);
        if (quick) (results->avx2 ? estimate_avx2 : estimate_plain)(b, results);
        EACH_STATE(k) {
            if (quick && b->proven[k]) continue;
            store_bits((u8 *)results->values + (b->first + k) * TYPE_BYTES(type), type,
                       finish_exactly(stored, b->first + k, results));
            results->unproven++;
        }
    }
}
