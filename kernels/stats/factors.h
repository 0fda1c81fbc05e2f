/* The factors of each sum's terms, as the list in table.h gives them. The loops follow these, and
 * so know no sum by name. With constant arguments, all of this is folded away. */
#ifndef CLR_KERNELS_STATS_FACTORS_H
#define CLR_KERNELS_STATS_FACTORS_H

#include "kernels/base/portable.h"
#include "kernels/stats/table.h"

INLINE bool is_weighted(int fields) { return (fields & FIELD_WEIGHTS) != 0; }

INLINE bool has_operand(int fields, int operand) {
    return operand == OPERAND_X || fields & (operand == OPERAND_Y ? FIELD_PAIRS : FIELD_WEIGHTS);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is the name of a new variable */
#define EACH_OPERAND(operand, fields)                                                              \
    UNROLL                                                                                         \
    for (int operand = 0; (operand) < OPERANDS; (operand)++)                                       \
        if (has_operand(fields, operand))

#define EACH_SUM(of, fields)                                                                       \
    UNROLL                                                                                         \
    for (int of = 0; (of) < CELL_SUMS; (of)++)                                                     \
        if ((fields)&FIELD_SUM(of))
/* NOLINTEND(bugprone-macro-parentheses) */

/* The power of an operand in the terms of a sum. */
INLINE int power_in(int of, bool weighted, int operand) {
    if (operand == OPERAND_W) return weighted;
#define POWER_IN_SUM(name, x_power, y_power)                                                       \
    if (of == OF_##name)                                                                           \
        return (operand == OPERAND_X) * (x_power) + (operand == OPERAND_Y) * (y_power);
    SUMS_OF_POWERS(POWER_IN_SUM)
    return 0;
}

INLINE int degree_of(int of, bool weighted) {
    return weighted + power_in(of, weighted, OPERAND_X) + power_in(of, weighted, OPERAND_Y);
}

/* The operand that is factor k of a term. Any weight comes first, so that sums share the product of
 * their first two factors: w x x is (w x) x. */
INLINE int factor_in(int of, bool weighted, int k) {
    if (k < weighted) return OPERAND_W;
    return k < weighted + power_in(of, weighted, OPERAND_X) ? OPERAND_X : OPERAND_Y;
}

/* Whether some of the sums have terms with more than so many factors. */
INLINE bool exceeds_degree(int fields, int degree) {
    int sums[2] = {0, 0};
    EACH_SUM(of, FIELDS_OF_SUMS) {
        if (degree_of(of, false) > degree) sums[false] |= FIELD_SUM(of);
        if (degree_of(of, true) > degree) sums[true] |= FIELD_SUM(of);
    }
    return (fields & (is_weighted(fields) ? sums[true] : sums[false])) != 0;
}

#endif
