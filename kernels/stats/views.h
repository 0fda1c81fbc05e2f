/* The two views of an output's sums, which are all that a formula sees.
 *
 * Plain states, cells and windows each lay their sums out to suit their loops. To
 * finish, each fills in a view and calls formulas.h. A program has one of the views: the fast tier
 * sees balls, with a lane for each output, and the exact tier sees big numbers.
 *
 * A view is indexed by the OF_ of table.h, and only the fields that the layout has are filled in.
 * Complex elements are pairs, with the imaginary part as y. */
#ifndef CLR_KERNELS_STATS_VIEWS_H
#define CLR_KERNELS_STATS_VIEWS_H

#include "kernels/base/traits.h"
#include "kernels/stats/factors.h"

#ifdef STATE
#define SEES_BALLS STATE_HAS(STATE, FAST_TIER)
#elif defined LANES
#define SEES_BALLS 1
#else
#define SEES_BALLS 0
#endif

/* One result that is wanted. */
typedef struct {
    int fields; /* that the view has */
    int formula;
    int of; /* which sum, for a formula that takes one */
    int type;
    bool skip_nan;
    u64 ddof;    /* a finite double's bits */
    u32 offered; /* a bit for each formula that this layout may be asked for */
} formula_call;

#define ANY_FORMULA (~0U)
STATIC_ASSERT(FORMULAS <= 32, "each formula has a bit");

/* Most layouts have constant fields, so a program gets only the formulas that its state can give.
 */
INLINE bool asks_for_any(formula_call call, int first_formula, int last_formula, int needs) {
    const u32 these = (2U << last_formula) - (1U << first_formula);
    return call.offered & these && (call.fields & needs) == needs &&
           call.formula >= first_formula && call.formula <= last_formula;
}

INLINE bool asks_for(formula_call call, int formula, int needs) {
    return asks_for_any(call, formula, formula, needs);
}

INLINE bool takes_one_sum(formula_call call) {
    return call.formula == FORMULA_SUM || call.formula == FORMULA_IS_ZERO ||
           (call.formula == FORMULA_MEAN && !is_weighted(call.fields));
}

#if SEES_BALLS

#include "kernels/arith/ball_operations.h"
#include "kernels/arith/scale.h"

/* The formulas multiply the sums of x and of y, and rely on the layout against underflow: either
 * the parts of those sums are multiples of 2^LEAST_SAFE_UNIT, or the sums of products have an error
 * of UNDERFLOW_LOSS or more. Where terms have more than two factors, there are no scales, and the
 * parts of a sum are multiples of 2^LEAST_SAFE_UNIT_OF_FOUR for each factor. */
typedef struct {
    reals count;
    reals specials[CELL_SUMS]; /* where one is not finite, it stands for the sum */
    reals centres[2];          /* have been taken off each x and y, if there are products */
    longs scales[OPERANDS];    /* each, and its centre, counts units of 2^scale */
    ball sums[CELL_SUMS];
} ball_view;

/* All but the sums. */
INLINE void clear_view(ball_view *v) {
    v->count = v->centres[0] = v->centres[1] = REALS(0);
    v->specials[OF_X] = v->specials[OF_Y] = v->specials[OF_W] = v->specials[OF_XY] = REALS(0);
    v->scales[OPERAND_X] = v->scales[OPERAND_Y] = v->scales[OPERAND_W] = SPLAT(i64, 0);
}

/* A result lies in value * 2^scale. Where `special` is not finite, that is the result instead. */
typedef struct {
    ball value;
    longs scale;
    reals special;
} enclosure;

typedef const ball_view any_view;
typedef enclosure outcome;

INLINE enclosure enclosure_of(reals x, reals error) {
    const enclosure e = {{x, REALS(0), error}, SPLAT(i64, 0), REALS(0)};
    return e;
}

#define NO_OUTCOME(type) enclosure_of(REALS(0), UNBOUNDED)

/* The bits in a float type, or UNPROVEN_BITS. `is_scaled` says whether some lane has a scale. */
INLINE ulongs round_enclosure(enclosure e, bool is_scaled, int type) {
    ulongs bits =
        RARELY(is_scaled) ? round_scaled(e.value, e.scale, type) : ball_round(e.value, type);
    if (!ANY(e.special - e.special != 0.0)) return bits;
    const ulongs infinity = SPLAT(u64, INFINITY_BITS(type));
    bits = PICK(u64, e.special == UNBOUNDED, infinity, bits);
    bits = PICK(u64, e.special == -UNBOUNDED, infinity | SIGN_BIT(type), bits);
    return PICK(u64, e.special != e.special, SPLAT(u64, NAN_BITS(type)), bits);
}

INLINE longs scale_of_sum(const longs *scales, int fields, int of) {
    longs scale = SPLAT(i64, 0);
    UNROLL
    for (int k = 0; k < OPERANDS; k++)
        for (int power = power_in(of, is_weighted(fields), k); power > 0; power--)
            scale += scales[k];
    return scale;
}

/* What stands for an operand in a product that is not finite: itself, or else its sign. Finite
 * factors could otherwise underflow to zero. */
INLINE reals sign_or_special(reals x) {
    return PICK(f64, x - x != 0.0, x, kept(REALS(1), x > 0.0) - kept(REALS(1), x < 0.0));
}

INLINE reals nan_where(longs holds) { return kept(NOT_A_NUMBER, holds); }

/* NaN where some operand is not finite, and zero elsewhere. */
INLINE reals nan_if_special(const ball_view *v) {
    return (v->specials[OF_X] + v->specials[OF_Y]) * 0.0;
}

#else

#include "kernels/arith/bignum.h"

/* The layout owns the big numbers, so a GPU's stack holds only those that it has. */
typedef struct {
    i64 count;
    unsigned specials[CELL_SUMS]; /* the SPECIAL_ bits of the terms of x, y, w and xy */
    clr_big *sums[CELL_SUMS];     /* without meaning, if some term is not finite */
    unsigned notes;               /* gains the bits 1 << NOTE_ that apply */
} exact_view;

typedef exact_view any_view;
typedef u64 outcome; /* the result's bits */

#define NO_OUTCOME(type) NAN_BITS(type)

/* Keeps the big numbers of the formulas that are not asked for off the stack. */
#define APART static __attribute__((noinline, unused))

INLINE unsigned specials_of_elements(const exact_view *v) {
    return v->specials[OF_X] | v->specials[OF_Y];
}

#endif

#endif
