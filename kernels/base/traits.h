/* The states, and all that planners and traversals know about them. */
#ifndef CLR_KERNELS_BASE_TRAITS_H
#define CLR_KERNELS_BASE_TRAITS_H

#include "kernels/base/types.h"

#define STATE_SUM 0
#define STATE_DOT 1
#define STATE_MOMENTS 2
#define STATE_EXACT_SUM 3
#define STATE_EXACT_DOT 4
#define STATE_EXACT_MOMENTS 5
#define STATE_WRAP_SUM 6
#define STATE_WRAP_DOT 7
#define STATE_RANGE 8
#define STATE_ARG 9
#define STATE_TALLY 10
#define STATES 11

#define FAST_TIER 1      /* computes in double precision, and may leave a result unproven */
#define EXACT_TIER 2     /* is what that falls back on; large, and has one lane */
#define PRODUCTS 4       /* takes two operands */
#define SPREADS 8        /* is bulky, and finishes a complex output from a pair of states */
#define ADDITIVE 16      /* is a count and a sum, and can sum magnitudes */
#define INDEXED 32       /* needs each element's position */
#define NARROW_LANES 64  /* has lanes as wide as an element, not of 64 bits */
#define FLOAT_RUNS 128   /* has a short cut through long rows of floats */
#define INTEGER_RUNS 256 /* has one through long rows of integers */
#define SIGN_BLIND 512   /* does not care whether an integer is signed */
#define WRAPS 1024       /* computes modulo 2^64 */
#define MAY_SETTLE 2048  /* can know its result before it has seen every element */
#define PICKS 8192       /* depends on one winning element, which the host has own loops to find */

/* clang-format off */
#define STATE_TRAITS(state) ( \
    (state) == STATE_SUM           ? FAST_TIER | ADDITIVE | FLOAT_RUNS : \
    (state) == STATE_DOT           ? FAST_TIER | PRODUCTS | FLOAT_RUNS : \
    (state) == STATE_MOMENTS       ? FAST_TIER | SPREADS | FLOAT_RUNS : \
    (state) == STATE_EXACT_SUM     ? EXACT_TIER | ADDITIVE : \
    (state) == STATE_EXACT_DOT     ? EXACT_TIER | PRODUCTS : \
    (state) == STATE_EXACT_MOMENTS ? EXACT_TIER | SPREADS : \
    (state) == STATE_WRAP_SUM      ? WRAPS | INTEGER_RUNS : \
    (state) == STATE_WRAP_DOT      ? WRAPS | PRODUCTS | SIGN_BLIND | INTEGER_RUNS | MAY_SETTLE : \
    (state) == STATE_RANGE         ? NARROW_LANES | PICKS | MAY_SETTLE : \
    (state) == STATE_ARG           ? INDEXED | PICKS | MAY_SETTLE : \
    (state) == STATE_TALLY         ? SIGN_BLIND | INTEGER_RUNS | MAY_SETTLE : 0)
/* clang-format on */

/* Whether it has all of the `traits`. The preprocessor can tell, too. */
#define STATE_HAS(state, traits) ((STATE_TRAITS(state) & (traits)) == (traits))

/* Whether the work-items of a work-group merge their states. Most exact states are too large for
 * local memory: there each work-item leaves a record of its own. */
#define STATE_MERGES_IN_GROUP(state, element)                                                      \
    (!STATE_HAS(state, EXACT_TIER) || (STATE_HAS(state, ADDITIVE) && (element) != TYPE_F64))

/* The kernels that have each short cut, where the processor allows. */
#define HAS_PLAIN_SUMS(state, element)                                                             \
    (STATE_HAS(state, FAST_TIER | ADDITIVE) && TYPE_IS_FLOAT(element))
#define HAS_STRETCHES(state, element)                                                              \
    STATE_HAS(state, TYPE_IS_FLOAT(element) ? FLOAT_RUNS : INTEGER_RUNS)

/* The lanes of a state in the slice traversals, given the bytes of the processor's vectors. */
#define SLICE_LANES(state, element, bytes)                                                         \
    (STATE_HAS(state, EXACT_TIER)                                                                  \
         ? 1                                                                                       \
         : (bytes) / (STATE_HAS(state, NARROW_LANES) ? TYPE_BYTES(element) : 8))

#endif
