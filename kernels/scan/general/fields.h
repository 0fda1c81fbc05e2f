/* What follows from the FIELDS of a general build. */
#ifndef CLR_KERNELS_SCAN_GENERAL_FIELDS_H
#define CLR_KERNELS_SCAN_GENERAL_FIELDS_H

#include "kernels/scan/chunk.h"
#include "kernels/stats/factors.h"

#define HAS_WEIGHTS (((FIELDS)&FIELD_WEIGHTS) != 0)

/* Goes through the operands that an element has. */
#define EACH_FACTOR(operand) EACH_OPERAND(operand, (FIELDS) | ((FIELDS)&FIELD_Y ? FIELD_PAIRS : 0))

/* A state keeps only its own sums, each in a slot. */
#define IS_KEPT(of) (((FIELDS)&FIELD_SUM(of)) != 0)
/* NOLINTBEGIN(bugprone-macro-parentheses): each is one term of a sum */
#define ONE_IF_KEPT(name, x_power, y_power) +IS_KEPT(OF_##name)
#define DEGREE_IF_KEPT(name, x_power, y_power)                                                     \
    +IS_KEPT(OF_##name) * ((x_power) + (y_power) + HAS_WEIGHTS)
/* NOLINTEND(bugprone-macro-parentheses) */
enum { KEPT_SUMS = SUMS_OF_POWERS(ONE_IF_KEPT), KEPT_DEGREES = SUMS_OF_POWERS(DEGREE_IF_KEPT) };

INLINE int slot_of(int sum) {
    int slot = 0;
    EACH_SUM(of, FIELDS) slot += of < sum;
    return slot;
}

/* The formulas of the table's rows that move by these FIELDS. */
/* NOLINTBEGIN(bugprone-macro-parentheses): each is one term of a union */
#define FORMULA_IF_OWN(name, formula, fields, dtype_rule, unit_power, traits)                      \
    | ((traits)&MOVABLE && MOVING_FIELDS(fields, traits) == (FIELDS) ? 1U << FORMULA_##formula : 0U)
/* NOLINTEND(bugprone-macro-parentheses) */
#define OWN_FORMULAS (0U STATISTICS(FORMULA_IF_OWN))

/* What state_take() is given: a row of terms for each operand, and then for each a row with the
 * integers of its long terms. */
#define ELEMENT_ROWS (2 * OPERANDS)

#endif
