/* Finds whether groups come in the order of their rows, as sorted labels and offsets have them. A
 * small table then needs only a range of the rows. */
#include "kernels/grouped/loads.h"
#include "run/grouped/grouped.h"
#include "run/threads.h"

typedef struct {
    const u8 *labels;
    int bytes;
    const i64 *starts;
    i64 table_groups;
    atomic_bool has_strays;
} range_check;

/* The sign bit is set if a label that is not negative lies outside the range. */
INLINE i64 strays_in(const u8 *labels, i64 row, i64 end, i64 first, i64 last, int bytes) {
    u64 strays = 0;
    for (; row < end; row++) {
        const i64 label = bytes == 4 ? ((const i32 *)labels)[row] : ((const i64 *)labels)[row];
        strays |= (((u64)label - (u64)first) | ((u64)last - (u64)label)) & ~(u64)label;
    }
    return (i64)strays;
}

static clr_status check_task(void *context, i64 share, int worker, clr_error *error) {
    (void)worker, (void)error;
    range_check *c = context;
    const i64 first = share * c->table_groups, last = first + c->table_groups - 1;
    for (i64 row = c->starts[share]; row < c->starts[share + 1] && !c->has_strays;) {
        const i64 end = lesser(row + GROUPED_HOST_TILE_ITEMS, c->starts[share + 1]);
        if ((c->bytes == 4 ? strays_in(c->labels, row, end, first, last, 4)
                           : strays_in(c->labels, row, end, first, last, 8)) < 0)
            c->has_strays = true;
        row = end;
    }
    return CLR_OK;
}

/* If the labels are sorted, the first row from `low` on whose label is at least `group`. */
static i64 first_row_of(const range_check *c, i64 group, i64 low, i64 high) {
    while (low < high) {
        const i64 middle = low + (high - low) / 2;
        if (label_at(c->labels, middle * c->bytes, c->bytes) < group)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool has_plain_labels(const clr_grouped_problem *problem) {
    const clr_array *labels = &problem->grouping.labels;
    const int type = labels->dtype.type;
    return labels->strides_bytes && (type == TYPE_I32 || TYPE_BYTES(type) == 8) &&
           !labels->dtype.swapped && labels->at.offset_bytes % TYPE_BYTES(type) == 0 &&
           problem->rows.count == 1 && problem->rows.at[0].stride[CLR_LABELS] == TYPE_BYTES(type);
}

clr_status clr_find_ranges(clr_grouped_run *run, const clr_table_plan *plan, i64 *starts,
                           bool *found) {
    const clr_grouped_problem *problem = &run->problem;
    const clr_grouping *grouping = &problem->grouping;
    const i64 rows = problem->rows.items, tables = divide_up(grouping->groups, plan->groups);
    const i64 *offsets = (const i64 *)clr_host_address(grouping->offsets.at.offset_bytes);
    const bool has_offsets = grouping->offsets.strides_bytes;
    range_check c = {clr_host_address(grouping->labels.at.offset_bytes),
                     TYPE_BYTES(grouping->labels.dtype.type), starts, plan->groups, false};
    *found = has_offsets || has_plain_labels(problem);
    starts[0] = 0;
    for (i64 table = 1; *found && table <= tables; table++) {
        const i64 group = table * plan->groups, first = starts[table - 1];
        starts[table] = table == tables ? rows
                        : has_offsets   ? lesser(greater(offsets[group], first), rows)
                                        : first_row_of(&c, group, first, rows);
        *found = starts[table] - first <= plan->most_rows;
    }
    if (!*found || has_offsets) return CLR_OK;
    const clr_work work = {check_task,    &c, tables, plan->threads, run->target.threads,
                           &run->progress};
    CLR_TRY(clr_share_work(&work, &run->report.threads, run->error));
    *found = !c.has_strays;
    return CLR_OK;
}
