/* Strips on the host's threads: the fast tier's, or the frames that a sink takes. The rows are
 * listed by group, and each share is some groups of a strip of columns. */
#include <stdlib.h>
#include <string.h>

#include "kernels/grouped/cpu/vectors.h"
#include "run/grouped/grouped.h"
#include "run/threads.h"
#include "state/sink.h"

typedef struct {
    clr_grouped_run *run;
    u32 *starts, *order;
    i64 columns, group_shares; /* of each strip */
} strip_run;

/* Each label is read once. A label that is out of range becomes the number of groups. */
static void read_labels(const clr_grouped_problem *problem, u32 *labels) {
    const clr_array *from = &problem->arrays[CLR_LABELS];
    const int type = from->dtype.type;
    const u64 groups = (u64)problem->groups;
    const u64 sign = TYPE_IS_SIGNED_INTEGER(type) ? SIGN_BIT(type) : 0;
    clr_box box;
    for (i64 row = 0; row < problem->rows.items; row += box.items) {
        clr_take_box(&problem->rows, row, (clr_box_limits){INT64_MAX, 1, INT64_MAX}, &box);
        const u8 *at = clr_host_address(from->at.offset_bytes + box.offset[CLR_LABELS]);
        for (i64 k = 0; k < box.items; k++, at += box.at[0].stride[CLR_LABELS]) {
            u64 label = load_element(at, type, from->dtype.swapped);
            if (type == TYPE_BOOL) label = label != 0;
            labels[row + k] = (u32)(label < groups && !(label & sign) ? label : groups);
        }
    }
}

/* Lists the rows by group, with a counting sort. The memory after `order` has room for the labels.
 */
static void list_rows(const clr_grouped_problem *problem, u32 *starts, u32 *order) {
    const i64 rows = problem->rows.items, groups = problem->groups;
    if (problem->request->groups.offsets.strides_bytes) {
        const i64 *offsets =
            (const i64 *)clr_host_address(problem->request->groups.offsets.at.offset_bytes);
        for (i64 group = 0, row = 0; group <= groups; group++)
            starts[group] = (u32)(row = lesser(greater(offsets[group], row), rows));
    } else if (!order) {
        for (i64 group = 1; group <= groups; group++) starts[group] = (u32)rows;
    } else {
        u32 *labels = order + rows;
        read_labels(problem, labels);
        for (i64 row = 0; row < rows; row++) starts[labels[row]]++;
        for (i64 group = 1; group <= groups; group++) starts[group] += starts[group - 1];
        for (i64 row = rows - 1; row >= 0; row--) order[--starts[labels[row]]] = (u32)row;
    }
}

/* The rows before a group, where finishing a group counts as GROUP_ROWS more. */
static i64 cost_before(const strip_run *s, i64 group) {
    enum { GROUP_ROWS = 8 };
    return s->starts[group] - s->starts[0] + GROUP_ROWS * group;
}

static i64 first_group_of(const strip_run *s, i64 share) {
    i64 low = 0, high = s->run->problem.groups;
    const i64 cost = cost_before(s, high) * share / s->group_shares;
    while (low < high) {
        const i64 middle = (low + high) / 2;
        if (cost_before(s, middle) < cost)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* With a sheet, the rows are added to that. Otherwise they become results. */
static clr_status reduce_share(const strip_run *s, i64 share, int worker, clr_sheet *sheet,
                               clr_error *error) {
    const clr_grouped_problem *problem = &s->run->problem;
    const i64 groups = problem->groups, columns = problem->columns.items;
    const bool groups_first = problem->groups_first;
    clr_grouped_worker *own = &s->run->workers[worker];
    clr_grouped_tile tile;
    finish_job finish;
    clr_strip_job job = {.tile = &tile.job,
                         .finish = &finish,
                         .group_step = groups_first ? columns : 1,
                         .column_step = groups_first ? 1 : groups,
                         .first_group = first_group_of(s, share % s->group_shares),
                         .end_group = first_group_of(s, share % s->group_shares + 1),
                         .starts = s->starts,
                         .order = s->order,
                         .states = own->states.start};
    i64 column = share / s->group_shares * s->columns;
    const i64 end = lesser(column + s->columns, columns);
    for (clr_table table; column < end; column += table.columns.items) {
        clr_strip_at(problem, &s->run->strips, column, end, &table);
        clr_take_strip(problem, &table, &tile);
        CLR_TRY(clr_feed_worker(s->run, worker, &tile, &job.memory, error));
        if (sheet) {
            clr_best_sheet_loops()->add_frames(sheet, &job, column);
        } else {
            clr_make_finish_job(problem, &table, &finish);
            own->redone += clr_best_vectors()->reduce_strip(&job);
        }
    }
    clr_advance(&s->run->progress, 1);
    return CLR_OK;
}

static clr_status strip_task(void *context, i64 share, int worker, clr_error *error) {
    const strip_run *s = context;
    const clr_grouped_vectors *vectors = clr_best_vectors();
    CLR_TRY(clr_grow(&s->run->workers[worker].states,
                     divide_up(s->columns, vectors->lanes) * vectors->state_bytes, error));
    return reduce_share(s, share, worker, NULL, error);
}

static clr_status frames_task(void *context, i64 share, int worker, clr_error *error) {
    const strip_run *s = context;
    clr_sheet *sheet = clr_take_sheet(s->run->problem.request->sink);
    if (!sheet) return clr_no_memory(error);
    const clr_status status = reduce_share(s, share, worker, sheet, error);
    const clr_status returned = clr_return_sheet(sheet, error);
    return status == CLR_OK ? returned : status;
}

/* Strips get narrower until even the largest group makes a brief share. */
static clr_status share_strips(strip_run *s, int limit) {
    clr_grouped_run *run = s->run;
    const i64 groups = run->problem.groups, columns = run->problem.columns.items;
    const i64 items = clr_pretence.share_items > 0 ? clr_pretence.share_items : STRIP_SHARE_ITEMS;
    i64 most_rows = 1;
    for (i64 group = 0; group < groups; group++)
        most_rows = greater(most_rows, s->starts[group + 1] - s->starts[group]);
    const i64 cost = cost_before(s, groups);
    const int threads = (int)greater(lesser(limit, cost * columns / items), 1);
    const i64 brief = lesser(TABLE_EACH_ITEMS, cost * columns / threads / 2) / most_rows;
    s->columns = run->strips.columns;
    const i64 least = run->strips.least_columns;
    if (brief < s->columns) s->columns = lesser(divide_up(brief + 1, least) * least, columns);
    s->group_shares = run->strips.gathers ? 1 : lesser(divide_up(cost * s->columns, items), groups);
    run->progress.total = divide_up(columns, s->columns) * s->group_shares;
    return clr_share(&run->runner, run->problem.request->sink ? frames_task : strip_task, s,
                     run->progress.total, threads);
}

clr_status clr_reduce_in_strips(clr_grouped_run *run) {
    const clr_grouped_problem *problem = &run->problem;
    const i64 listed = problem->arrays[CLR_LABELS].strides_bytes ? problem->rows.items : 0;
    strip_run s = {.run = run};
    const bool has_sink = problem->request->sink;
    stpcpy(run->report.kernel, has_sink ? "frames" : "host_grouped_strips");
    run->report.vector_width = has_sink ? clr_best_sheet_loops()->lanes : clr_best_vectors()->lanes;
    run->report.exact = has_sink;
    s.starts = calloc((size_t)(problem->groups + 1 + 2 * listed), sizeof *s.starts);
    if (!s.starts) return clr_no_memory(run->runner.error);
    s.order = listed ? s.starts + problem->groups + 1 : NULL;
    list_rows(problem, s.starts, s.order);
    const clr_status status = share_strips(&s, run->runner.target.threads);
    free(s.starts);
    return status;
}
