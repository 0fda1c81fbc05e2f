/* Lends the short cut of runs.h to the exact tier of plain reductions. */
#ifndef CLR_KERNELS_GROUPED_CPU_CONDENSE_H
#define CLR_KERNELS_GROUPED_CPU_CONDENSE_H

#include "kernels/grouped/cpu/runs.h"

static bool condense(const tile_job *j, tile_memory m, int items, clr_condensed *found) {
    const int element = j->table.form.element, fields = j->table.form.fields;
    run r;
    const unsigned without = read_run(&r, j, m, 0, 0, items);
    found->count = r.count;
    found->outliers = without ? list_outliers(&r, element, without, found->places) : 0;
    if (found->outliers < 0) return false;
    for (int k = 0; k < found->outliers; k++)
        for (int n = 0; n < r.operands; n++) take_out(&r, n, found->places[k], element);

    anchored_sum totals[CELL_SUMS];
    sum_run(totals, &r, element, fields);
    memset(found->parts, 0, sizeof found->parts);
    for (int of = 0; of < CELL_SUMS; of++)
        for (int k = 0; fields & FIELD_SUM(of) && k < anchors_of(element, of); k++)
            found->parts[of >= OF_XX][k] = part_of_run(totals, &r, of, k);
    return true;
}

#endif
