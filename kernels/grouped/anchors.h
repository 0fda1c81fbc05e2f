/* A short cut for many terms of one cell: exact sums in registers, by arithmetic on doubles.
 *
 * Let no term pass 2^top. Adding the anchor 1.5 * 2^(top + 1) rounds a term to a multiple of
 * 2^(top - 51), and that multiple is how far the sum's bits are from the anchor's. What is left is
 * a double of at most 2^(top - 52), which a second anchor takes whole if the term is a multiple of
 * 2^(top - 103). The multiples add up as integers, ANCHORED_TERMS at a time.
 *
 * An element is in reach of its operand's top if it is 0 or at least 2^(top - ANCHOR_REACH - 1).
 * Such an element is a multiple of 2^(top - 103). So is the rounded product of two elements, for
 * the sum of their tops, and so is what that rounding lost, for a top 54 less.
 * Tops within ANCHOR_LIMIT of 0 keep all this clear of overflow and underflow.
 * The method needs rounding to nearest. */
#ifndef CLR_KERNELS_GROUPED_ANCHORS_H
#define CLR_KERNELS_GROUPED_ANCHORS_H

#include "kernels/arith/ball.h"
#include "kernels/grouped/terms.h"
#include "kernels/grouped/tuning.h"

#define ANCHOR_REACH 24
#define ANCHOR_LIMIT 400
STATIC_ASSERT(2 * (ANCHOR_REACH + 1) + 52 <= 103, "the second anchor takes a product whole");
STATIC_ASSERT(ANCHORED_TERMS <= (i64)1 << (62 - 51), "the multiples add up within an integer");
STATIC_ASSERT(TOP_ROOM <= 8, "no top puts a multiple's unit above the highest limb");
STATIC_ASSERT(ANCHOR_REACH + 1 + 23 <= 51, "the first anchor takes a float32 in reach whole");

/* The bits of anchored terms, added modulo 2^64. The last two are for what products have lost. */
typedef struct {
    ulongs upper, lower, lost_upper, lost_lower;
} anchored_sum;

/* How many of those four words the sum `of` uses. */
INLINE int anchors_of(int element, int of) {
    return (element == TYPE_F64 ? 2 : 1) * (of >= OF_XX ? 2 : 1);
}

/* Without an index, which would move a GPU's sums out of its registers. */
INLINE ulongs word_of_anchor(anchored_sum s, int k) {
    return k == 0 ? s.upper : k == 1 ? s.lower : k == 2 ? s.lost_upper : s.lost_lower;
}

INLINE int top_of_anchor(int top, int k) { return top - k % 2 * 52 - k / 2 * 54; }

INLINE int top_of_sum(int of, int x_top, int y_top) {
    const int first = of == OF_Y || of == OF_YY ? y_top : x_top;
    return of < OF_XX ? first : first + (of == OF_XX ? x_top : y_top);
}

INLINE u64 anchor_bits(int top) { return (u64)(top + 1024) << 52 | (u64)1 << 51; }

INLINE reals anchor_for(int top) { return AS(f64, SPLAT(u64, anchor_bits(top))); }

INLINE void anchor_term(ulongs *upper, ulongs *lower, reals term, int top) {
    const reals first = term + anchor_for(top);
    *upper += AS(u64, first);
    *lower += AS(u64, (term - (first - anchor_for(top))) + anchor_for(top - 52));
}

/* Adds elements that are in reach of their tops to each sum of `fields`. */
INLINE void anchor_pair(anchored_sum *sums, int element, int fields, reals x, reals y, int x_top,
                        int y_top) {
    UNROLL
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(fields & FIELD_SUM(of))) continue;
        anchored_sum *s = &sums[of];
        const int top = top_of_sum(of, x_top, y_top), anchors = anchors_of(element, of);
        const reals a = of == OF_Y || of == OF_YY ? y : x, b = of == OF_XX ? x : y;
        if (anchors == 1)
            s->upper += AS(u64, a + anchor_for(top));
        else
            anchor_term(&s->upper, &s->lower, of < OF_XX ? a : a * b, top);
        if (anchors == 4)
            anchor_term(&s->lost_upper, &s->lost_lower, product_minus(a, b, a * b), top - 54);
    }
}

/* What `terms` terms have left in the `bits` of one anchor. */
INLINE anchored_part part_of_anchor(u64 bits, u32 terms, int top) {
    const anchored_part part = {(i64)(bits - terms * anchor_bits(top)), top - 51};
    return part;
}

/* Adds a part to a sum of the cell. Every limb but the highest gains less than 2^32, and the
 * highest hardly more than the terms would have added one by one. */
INLINE void deposit_part(cell c, const cell_form *form, int of, anchored_part part) {
    const sum_form sum = form->sums[of];
    const int highest = sum.limbs - form->spare_limbs - 1;
    const int place = part.exponent - LIMB_BITS * sum.first;
    i64 value = part.value;
    if (place < 0) value >>= lesser(-place, 63); /* It is a multiple of the first limb's unit. */
    int limb = place < 0 ? 0 : place >> 4, shift = place < 0 ? 0 : place & 15;
    for (; limb < highest && (value > 0xffff || value < -0xffff); limb++, shift = 0) {
        cell_add(c, sum.word + limb, (u64)value << shift & 0xffff);
        value >>= LIMB_BITS - shift;
    }
    if (value && limb <= highest) cell_add(c, sum.word + limb, (u64)value << shift);
}

#endif
