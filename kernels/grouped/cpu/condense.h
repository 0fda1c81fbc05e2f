/* Lends the short cut of runs.h to the exact tier of plain reductions. */
#ifndef CLR_KERNELS_GROUPED_CPU_CONDENSE_H
#define CLR_KERNELS_GROUPED_CPU_CONDENSE_H

#include "kernels/grouped/cpu/runs.h"

static bool condense(const tile_job *j, tile_memory m, int items, clr_condensed *found) {
    const int element = j->table.form.element, fields = j->table.form.fields;
    run r;
    const bool in_place = locate_run(&r, j, m, 0, 0, items);
    unsigned without = in_place ? find_tops(&r, element) : ~0U;
    found->count = without ? copy_for_tops(&r, j, in_place, &without) : items;
    found->outliers = without ? list_outliers(&r, element, without, found->places) : 0;
    if (found->outliers < 0) return false;
    for (int k = 0; k < found->outliers; k++)
        for (int n = 0; n < r.operands; n++) take_out(&r, n, found->places[k], element);

    anchored_sum totals[CELL_SUMS];
    const u32 terms = sum_all(totals, &r, element, fields);
    for (int of = 0; of < CELL_SUMS; of++) {
        if (!(fields & FIELD_SUM(of))) continue;
        const anchored_sum s = totals[of];
        const u64 bits[CONDENSED_PARTS] = {s.upper, s.lower, s.lost_upper, s.lost_lower};
        const int parts = (1 << (element == TYPE_F64)) << (of >= OF_XX);
        for (int k = 0; k < CONDENSED_PARTS; k++) {
            const int top = top_of_sum(of, r.tops[0], r.tops[1]) - k % 2 * 52 - k / 2 * 54;
            const u64 multiple = k < parts ? bits[k] - terms * bits_of_double(anchor_for(top)) : 0;
            found->parts[of >= OF_XX][k] = (clr_part){(i64)multiple, top - 51};
        }
    }
    return true;
}

#endif
