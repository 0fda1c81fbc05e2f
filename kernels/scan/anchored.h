/* The terms and the sums of the anchored short cut, which takes a whole chunk at once.
 *
 * A sum is added onto an anchor: a number so large that the total stays in one binade. There, three
 * operations add a term and find its rest, where a ball needs six. The rests are added onto a
 * second anchor, so a sum has 97 bits. */
#ifndef CLR_KERNELS_SCAN_ANCHORED_H
#define CLR_KERNELS_SCAN_ANCHORED_H

#include "kernels/scan/state.h"

/* The unit of the second anchor, in units of the first. That leaves room for 128 rests. */
#define LOWER_UNIT 0x1p-45
STATIC_ASSERT(2 * CHUNK + 2 < 128, "the rests of a chunk stay in one binade");

#define EACH_ENTRY(c) EACH_STEP((c)->count)
#define EACH_SIDE(c)                                                                               \
    UNROLL_ON_GPU                                                                                  \
    for (int side = 0; side < (c)->sides; side++)

typedef struct {
    int count, sides;
    bool has_gaps;                           /* a term is missing, or an entry has too few */
    reals largest;                           /* no less than the size of any term */
    reals terms[2][CHUNK];                   /* less the centre, and zero where missing */
    reals counts[CHUNK];                     /* of each window; without gaps, only the first */
    reals sums[CHUNK][2], squares[CHUNK][2]; /* of each window, as a high and a low part */
} chunk;

/* The bits of the larger of two sizes, or of a bound on it. NaN is larger than infinity. */
INLINE ulongs larger_size(ulongs size, reals x) {
#if ON_DEVICE /* A GPU compares 32 bits at a time, and the upper halves give a bound. */
    const u32 upper = max((u32)(size >> 32), (u32)(AS(u64, x) >> 32) & 0x7fffffffU);
    return (u64)upper << 32 | 0xffffffffU;
#else
    return GREATEST(u64, size, AS(u64, size_of(x)));
#endif
}

/* Takes the centre off the terms, zeroes the NaNs, and counts the others. False if that rounds. */
OUTLINE bool centre_and_count(chunk *c, reals count, reals centre) {
    const bool centres = ANY(centre != 0.0);
    longs rounds = SPLAT(i64, 0);
    ulongs largest = SPLAT(u64, 0);
    EACH_ENTRY(c) {
        EACH_SIDE(c) {
            const reals term = c->terms[side][k];
            reals x = PICK(f64, term == term, term, centre);
            count += PICK(f64, term == term, REALS(side == ENTERING ? 1 : -1), REALS(0));
            if (centres) rounds |= add_and_rest(&x, -centre) != 0.0;
            c->terms[side][k] = x;
            largest = larger_size(largest, x);
        }
        c->counts[k] = count;
    }
    c->largest = AS(f64, largest);
    return !ANY(rounds);
}

/* Fills in all but the sums. False if a term is neither finite nor missing, or cannot be centred
 * exactly. A long term counts as infinite. */
INLINE bool prepare_chunk(chunk *c, const scan_state *s, const scan_job *j, reals centre,
                          scan_term (*entering)[LANES], scan_term (*leaving)[LANES], int count) {
    c->count = count;
    c->sides = leaving ? 2 : 1;
    c->counts[0] = s->count;
    ulongs largest = SPLAT(u64, 0);
    EACH_SIDE(c)
    EACH_STEP(count) {
        const reals x = AS(f64, LOAD(u64, side == ENTERING ? entering[k] : leaving[k]));
        c->terms[side][k] = x;
        largest = larger_size(largest, x);
    }
    c->largest = AS(f64, largest);
    const bool has_specials = ANY(largest >= INFINITY_BITS(TYPE_F64));
    if (has_specials && !j->skip_nan) return false;
    const longs too_few =
        (s->count < (f64)j->min_count) | (s->count <= AS(f64, SPLAT(u64, j->ddof)));
    c->has_gaps = has_specials || (j->window && ANY(too_few));
    if (!c->has_gaps && !ANY(centre != 0.0)) return true;
    return centre_and_count(c, s->count, centre) && !ANY(NOT(c->largest < UNBOUNDED));
}

/* ---- Sums ---- */

typedef struct {
    reals upper, lower; /* with their anchors */
    reals lost;
} anchored;

/* The least bound of a sum. A sum and its terms are then multiples of 2^-394, so their squares
 * cannot underflow: smaller terms count as lost. */
#define LEAST_SUM 0x1p-300

/* For a sum whose size never passes `bound`. */
INLINE reals anchor_for(reals bound) { return 12.0 * AS(f64, AS(i64, bound) & AS(i64, UNBOUNDED)); }

INLINE void anchored_add(anchored *a, reals x) {
    const reals upper = a->upper + x, rest = x - (upper - a->upper), lower = a->lower + rest;
    a->lost += size_of(rest - (lower - a->lower));
    a->upper = upper;
    a->lower = lower;
}

/* Slides a sum from `start` through the chunk's terms, or through their `squares` if those are
 * doubles. Leaves the sum of each window in `parts`, and returns how much it has lost. */
INLINE reals add_terms(reals (*parts)[2], const chunk *c, ball start, reals bound, bool squares) {
    const reals anchor = anchor_for(bound + LEAST_SUM);
    anchored a = {anchor, anchor * LOWER_UNIT, REALS(0)};
    anchored_add(&a, start.high);
    anchored_add(&a, start.low);
    EACH_ENTRY(c) {
        if (c->sides == 2) {
            const reals x = c->terms[LEAVING][k];
            anchored_add(&a, squares ? -x * x : -x);
        }
        const reals x = c->terms[ENTERING][k];
        anchored_add(&a, squares ? x * x : x);
        parts[k][0] = a.upper - anchor;
        parts[k][1] = a.lower - anchor * LOWER_UNIT;
    }
    return a.lost;
}

INLINE ball last_of(reals (*parts)[2], const chunk *c, reals error) {
    const ball last = {parts[c->count - 1][0], parts[c->count - 1][1], error};
    return last;
}

/* Rounds high + low into `*sum`, and returns the rest. `high` is a multiple of the unit of `low`,
 * so three operations do. */
INLINE reals rest_of_sum(reals *sum, reals high, reals low) {
    *sum = high + low;
    return low - (*sum - high);
}

#endif
