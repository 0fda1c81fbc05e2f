#include "run/scan/lineup/lineup.h"

#include <stdlib.h>

#include "kernels/base/builds_host.h"
#include "kernels/scan/tuning.h"
#include "plan/pretend.h"

/* ---- Columns and shares ---- */

clr_column clr_column_of(const clr_array *array, int axis) {
    if (!array->strides_bytes) return (clr_column){0};
    const int type = array->dtype.type;
    const int wide_type = TYPE_IS_FLOAT(type) ? TYPE_F64 : type == TYPE_U64 ? TYPE_U64 : TYPE_I64;
    return (clr_column){clr_host_address(array->at.offset_bytes),
                        array->strides_bytes[axis],
                        type,
                        wide_type,
                        array->dtype.swapped,
                        type == wide_type && !array->dtype.swapped};
}

void clr_read_column(const clr_column *column, i64 first, i64 count, u64 *wide) {
    const clr_loops *loops = clr_host_loops();
    const int bytes = TYPE_BYTES(column->type);
    u64 narrow[CLR_BATCH];
    u8 *dense = (u8 *)(column->type == column->wide_type ? wide : narrow);
    loops->move(dense, bytes, column->start + first * column->step_bytes, column->step_bytes, count,
                bytes, column->swapped);
    if (column->type != column->wide_type)
        loops->cast((u8 *)wide, column->wide_type, dense, column->type, count);
}

u64 clr_widen(const clr_column *column, const u8 *at) {
    const u64 bits = load_element(at, column->type, column->swapped);
    if (TYPE_IS_FLOAT(column->type)) return convert_bits(bits, column->type, TYPE_F64);
    return integer_value(bits, column->type);
}

i64 clr_lineup_share_items(const clr_lineup *lineup) {
    if (clr_pretence.share_items > 0) return clr_pretence.share_items;
    const i64 even = lineup->length / ((i64)2 * lineup->runner->target.threads);
    return lesser(greater(even, SCAN_LEAST_LINEUP_SHARE), SCAN_MOST_LINEUP_SHARE);
}

clr_status clr_share_lineup(const clr_lineup *lineup, clr_task *task, void *context, i64 items) {
    return clr_share(lineup->runner, task, context,
                     divide_up(items, clr_lineup_share_items(lineup)),
                     lineup->runner->target.threads);
}

/* ---- Bounds ---- */

/* `group` is that of an earlier entry, or has no positions. It becomes that of the last entry. */
static void list_run(const clr_lineup *lineup, clr_group *group, i64 entry, i64 count, i64 *first,
                     i64 *end) {
    if (entry >= group->end) *group = clr_group_around(lineup, entry);
    for (i64 done = 0; done < count;) {
        if (entry + done == group->end) *group = clr_group_starting(lineup, group->end);
        const i64 own = lesser(group->end - entry, count) - done;
        lineup->loops->find_bounds(lineup, *group, entry + done, own, first + done, end + done);
        done += own;
    }
}

typedef struct {
    const clr_lineup *lineup;
    i64 first_entry, count;
    i64 *first, *end;
} listing;

static clr_status list_share(void *context, i64 share, int worker, clr_error *error) {
    (void)worker, (void)error;
    const listing *l = context;
    const i64 items = clr_lineup_share_items(l->lineup), done = share * items;
    clr_group group = {0};
    list_run(l->lineup, &group, l->first_entry + done, lesser(items, l->count - done),
             l->first + done, l->end + done);
    return CLR_OK;
}

clr_status clr_list_bounds(const clr_lineup *lineup, i64 first_entry, i64 count, i64 *bounds) {
    listing l = {lineup, first_entry, count, bounds, bounds + count};
    return clr_share_lineup(lineup, list_share, &l, count);
}

void clr_confine_bounds(const clr_lineup *lineup, i64 first_entry, i64 count, i64 *bounds) {
    const clr_margins reach = {lineup->margins.behind + SCAN_SAMPLED_ENTRIES,
                               lineup->margins.ahead + SCAN_SAMPLED_ENTRIES};
    i64 first = 0, end = 0;
    for (i64 k = 0; k < count; k++) {
        const i64 least = first_entry + k - reach.behind, most = first_entry + k + reach.ahead + 1;
        bounds[k] = first = lesser(greater(greater(bounds[k], first), least), first_entry + k);
        bounds[count + k] = end = lesser(greater(greater(bounds[count + k], end), first), most);
    }
}

/* ---- Reach ---- */

typedef struct {
    const clr_lineup *lineup;
    bool in_rows;
    clr_margins found[CLR_MOST_THREADS];
} measuring;

enum { RUN_ENTRIES = 2048 };

static void measure_run(const measuring *m, clr_group *group, i64 start, i64 count,
                        clr_margins *reach) {
    i64 first[RUN_ENTRIES], end[RUN_ENTRIES];
    list_run(m->lineup, group, start, count, first, end);
    for (i64 k = 0; k < count; k++) {
        i64 places[] = {first[k], start + k, greater(end[k] - 1, start + k)};
        for (int each = 0; each < 3 && m->in_rows; each++)
            places[each] = clr_row_at(m->lineup, places[each]);
        reach->behind = greater(reach->behind, places[1] - places[0]);
        reach->ahead = greater(reach->ahead, places[2] - places[1]);
    }
}

/* Every entry counts for the reach in rows, and a sample for that in positions. */
static clr_status measure_share(void *context, i64 share, int worker, clr_error *error) {
    (void)error;
    measuring *m = context;
    const i64 items = clr_lineup_share_items(m->lineup),
              end = lesser((share + 1) * items, m->lineup->length);
    const i64 step = m->in_rows ? RUN_ENTRIES : SCAN_SAMPLED_ENTRIES;
    clr_margins reach = m->found[worker];
    clr_group group = {0};
    for (i64 start = share * items; start < end; start += step)
        measure_run(m, &group, start, m->in_rows ? lesser(end - start, step) : 1, &reach);
    measure_run(m, &group, end - 1, 1, &reach);
    m->found[worker] = reach;
    return CLR_OK;
}

static clr_status measure(const clr_lineup *lineup, bool in_rows, clr_margins *reach) {
    measuring m = {lineup, in_rows, {{0}}};
    CLR_TRY(clr_share_lineup(lineup, measure_share, &m, lineup->length));
    *reach = (clr_margins){0};
    for (int k = 0; k < lineup->runner->target.threads; k++)
        *reach = (clr_margins){greater(reach->behind, m.found[k].behind),
                               greater(reach->ahead, m.found[k].ahead)};
    return CLR_OK;
}

/* ---- The whole ---- */

clr_status clr_open_lineup(clr_lineup *lineup, const clr_request *request,
                           const clr_runner *runner) {
    const int along = clr_scan_axis(request);
    *lineup = (clr_lineup){request, runner, request->shape[along],
                           clr_column_of(&request->groups.labels, along),
                           .coordinates = clr_column_of(&request->windows.coordinates, along)};
    lineup->loops = clr_find_build(clr_lineup_builds, CLR_ANY, CLR_ANY)->kernel_set;
    return lineup->labels.start ? clr_survey_labels(lineup) : CLR_OK;
}

static clr_status order_and_check(clr_lineup *lineup) {
    if (lineup->is_mixed) CLR_TRY(clr_order_rows(lineup));
    return lineup->coordinates.start ? clr_check_coordinates(lineup) : CLR_OK;
}

clr_status clr_line_up(clr_lineup *lineup) {
    CLR_TRY(order_and_check(lineup));
    const clr_windows *windows = &lineup->request->windows;
    /* The groups may be far shorter than a long window. */
    if (!windows->length || windows->length > SCAN_SAMPLED_ENTRIES || lineup->coordinates.start)
        return measure(lineup, false, &lineup->margins);
    lineup->margins = (clr_margins){windows->length - 1 - windows->lead, greater(windows->lead, 0)};
    return CLR_OK;
}

void clr_close_lineup(clr_lineup *lineup) {
    free(lineup->rows);
    free(lineup->spare);
}

typedef struct {
    const clr_request *request;
    clr_runner runner;
    clr_lineup lineup;
    clr_margins *reach;
} reaching;

static clr_status find_reach(void *argument) {
    reaching *r = argument;
    CLR_TRY(clr_open_lineup(&r->lineup, r->request, &r->runner));
    CLR_TRY(order_and_check(&r->lineup));
    return measure(&r->lineup, true, r->reach);
}

clr_status clr_window_reach(const clr_request *request, clr_margins *reach, clr_error *error) {
    clr_progress progress;
    clr_report report;
    reaching r = {request, {&progress, &report, .error = error}, .reach = reach};
    CLR_TRY(clr_start_runner(&r.runner, request, NULL));
    r.runner.target.threads = clr_thread_count(&request->settings);
    const clr_status status = clr_run_step(&r.runner, find_reach, &r);
    clr_close_lineup(&r.lineup);
    return status;
}
