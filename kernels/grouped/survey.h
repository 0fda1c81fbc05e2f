/* Finds the exponents in the data, so that cells need no limbs for the others. */
#ifndef CLR_KERNELS_GROUPED_SURVEY_H
#define CLR_KERNELS_GROUPED_SURVEY_H

#include "kernels/grouped/loads.h"

/* The leading 32 bits of the greatest finite magnitude, and minus those of the least that is not
 * zero. Both start as 0, and merge by taking the greater. */
typedef struct {
    u32 greatest, negated_least;
} extent;

INLINE void merge_extents(extent *e, extent other) {
    e->greatest = other.greatest > e->greatest ? other.greatest : e->greatest;
    e->negated_least =
        other.negated_least > e->negated_least ? other.negated_least : e->negated_least;
}

INLINE void extend(extent *e, u64 bits, int element) {
    const u32 top = element == TYPE_F32 ? (u32)bits : (u32)(bits >> 32) | ((u32)bits != 0);
    const u32 infinity = (u32)(INFINITY_BITS(element) >> (element == TYPE_F32 ? 0 : 32));
    const u32 size = top & 0x7fffffff & (0 - (u32)((top & 0x7fffffff) < infinity));
    const extent own = {size, 0 - size};
    merge_extents(e, own);
}

/* Integers all have the exponent 0. */
INLINE bool is_surveyed(const cell_form *form, int operand) {
    return has_operand(form->fields, operand) && TYPE_IS_FLOAT(form->types[operand]);
}

/* As decode() has it, from the leading 32 bits of a magnitude. */
INLINE int exponent_of_top(u32 top, int element) {
    return decode((u64)top << (element == TYPE_F32 ? 0 : 32), element).exponent;
}

#endif
