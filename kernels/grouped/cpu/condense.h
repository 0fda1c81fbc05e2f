/* Lends the short cut of runs.h to the exact tier of plain reductions. */
#ifndef CLR_KERNELS_GROUPED_CPU_CONDENSE_H
#define CLR_KERNELS_GROUPED_CPU_CONDENSE_H

#include "kernels/grouped/cpu/runs.h"

STATIC_ASSERT(CONDENSED_PARTS == 2 * DIGITS_OF(TYPE_F64) - 1, "the columns of a product");

static bool condense(const tile_job *j, tile_memory m, int items, clr_condensed *found) {
    const cell_form *form = &j->table.form;
    run r;
    const unsigned without = read_run(&r, j, m, 0, 0, items);
    found->count = r.count;
    found->outliers = without ? list_outliers(&r, form, without, found->places) : 0;
    if (found->outliers < 0) return false;
    for (int k = 0; k < found->outliers; k++) (void)take_out(&r, form, found->places[k]);

    run_totals totals;
    sum_run(&totals, &r, form);
    memset(found->parts, 0, sizeof found->parts);
    EACH_SUM(of, form->fields & (FIELD_X | FIELDS_OF_PRODUCTS))
    (void)list_parts(found->parts[of != OF_X], &totals, &r, form, of);
    return true;
}

#endif
