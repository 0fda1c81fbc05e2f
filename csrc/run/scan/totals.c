/* A short cut for the host's running sums by labels. It keeps a total for each group, and goes
 * along the rows as they lie, which is five to ten times as fast as putting them in order.
 *
 * Threads take neighbouring parts of a line. Each part but the last is first only added up, so that
 * the next one has totals to start from. */
#include <stdlib.h>

#include "run/scan/engine.h"

#define LANES 1
#include "kernels/scan/terms_fast.h"

typedef union {
    ball real;
    u64 whole; /* modulo 2^64 */
} total;

typedef struct {
    const scan_job *job;
    clr_column labels;
    i64 groups;    /* a power of two. Keys count the rows in no group as the first */
    total *tables; /* one for each part */

    const u8 *x; /* the line in hand */
    u8 *out;
    i64 first_row, part_rows; /* of the parts in hand */
    _Atomic bool fails;       /* an entry is unproven */
} totalling;

/* The last two arguments are constants, and so is `type` for floats. */
INLINE void add_part(totalling *t, i64 part, total *totals, int type, bool is_float,
                     bool makes_entries) {
    const clr_column labels = t->labels;
    const i64 x_step = t->job->step[SCAN_X], out_step = t->job->step[SCAN_OUT];
    const i64 first = t->first_row + part * t->part_rows;
    const u64 mask = (u64)t->groups - 1;
    const bool skips = t->job->skip_nan;
    const int result_type = is_float ? type : TYPE_U64;
    const u8 *x = t->x;
    u8 *out = t->out;
    bool fails = false;
    for (i64 row = first, end = lesser(first + t->part_rows, t->job->length); row < end; row++) {
        const u64 key = clr_key_of_row(&labels, row), bits = load_bits(x + row * x_step, type);
        total *own = &totals[key & mask];
        u64 entry = 0;
        if (is_float) {
            const f64 term = AS(f64, term_of(bits, type));
            ball_add(&own->real, (skips && term != term) || !key ? 0.0 : term);
            if (makes_entries) entry = key ? ball_round(own->real, type) : NAN_BITS(type);
            fails |= entry == UNPROVEN_BITS(type);
        } else {
            entry = own->whole += key ? integer_value(bits, type) : 0;
        }
        if (makes_entries) store_bits(out + row * out_step, result_type, entry);
    }
    if (fails) t->fails = true;
}

INLINE void add_part_of_any(totalling *t, i64 part, total *totals, bool makes_entries) {
    switch (t->job->type) {
    case TYPE_F32: add_part(t, part, totals, TYPE_F32, true, makes_entries); break;
    case TYPE_F64: add_part(t, part, totals, TYPE_F64, true, makes_entries); break;
    case TYPE_I64: add_part(t, part, totals, TYPE_I64, false, makes_entries); break;
    default: add_part(t, part, totals, t->job->type, false, makes_entries); break;
    }
}

static clr_status add_up(void *context, i64 part, int worker, clr_error *error) {
    (void)worker, (void)error;
    totalling *t = context;
    total *totals = t->tables + (part + 1) * t->groups;
    memset(totals, 0, (size_t)t->groups * sizeof *totals);
    add_part_of_any(t, part, totals, false);
    return CLR_OK;
}

static clr_status make_entries(void *context, i64 part, int worker, clr_error *error) {
    (void)worker, (void)error;
    totalling *t = context;
    add_part_of_any(t, part, t->tables + part * t->groups, true);
    return CLR_OK;
}

/* The first table has the totals of the rows before these parts, and then of those up to their end.
 */
static clr_status do_parts(const clr_runner *runner, totalling *t, int parts) {
    CLR_TRY(clr_share(runner, add_up, t, parts - 1, parts));
    for (total *own = t->tables + t->groups; own < t->tables + parts * t->groups; own++) {
        if (TYPE_IS_FLOAT(t->job->type))
            ball_merge(&own->real, own[-t->groups].real);
        else
            own->whole += own[-t->groups].whole;
    }
    CLR_TRY(clr_share(runner, make_entries, t, parts, parts));
    if (parts > 1)
        memcpy(t->tables, t->tables + (parts - 1) * t->groups, (size_t)t->groups * sizeof(total));
    clr_advance(runner->progress, lesser(parts * t->part_rows, t->job->length - t->first_row));
    return clr_poll(runner->progress, runner->error);
}

static clr_status do_lines(clr_scan_run *run, totalling *t, int parts) {
    const scan_job *job = &run->job;
    for (i64 line = 0; line < job->lines && !t->fails; line++) {
        t->x = run->host.x, t->out = run->host.out;
        for (i64 d = 0, rest = line; d < job->dimensions; rest /= job->extent[d++]) {
            t->x += rest % job->extent[d] * job->stride[d][SCAN_X];
            t->out += rest % job->extent[d] * job->stride[d][SCAN_OUT];
        }
        memset(t->tables, 0, (size_t)t->groups * sizeof(total));
        for (t->first_row = 0; t->first_row < job->length && !t->fails;
             t->first_row += parts * t->part_rows)
            CLR_TRY(do_parts(&run->runner, t, parts));
    }
    return CLR_OK;
}

/* Many lines that are short, or lie side by side, are quicker in the lanes of the general loops. */
static bool suits(const clr_scan_run *run) {
    const scan_job *job = &run->job;
    const bool has_loop = TYPE_IS_FLOAT(job->type)
                              ? job->result_type == job->type && TYPE_BYTES(job->type) >= 4
                              : job->result_type == TYPE_I64 || job->result_type == TYPE_U64;
    return has_loop && job->plain && !job->masked && !run->request->windows.length &&
           run->lineup.labels.start && run->lineup.labels.wide_type == TYPE_I64 &&
           run->lineup.key_bits <= SCAN_TOTALS_KEY_BITS &&
           (i64)1 << run->lineup.key_bits <= 16 * job->length &&
           job->across <= SCAN_TOTALS_ACROSS &&
           (job->lines == 1 || job->length >= SCAN_TOTALS_LEAST_ROWS);
}

clr_status clr_try_totals(clr_scan_run *run, bool *is_done) {
    *is_done = false;
    if (!suits(run)) return CLR_OK;
    const scan_job *job = &run->job;
    totalling t = {job, run->lineup.labels, .groups = (i64)1 << run->lineup.key_bits};
    const i64 most_rows =
        clr_pretence.share_items > 0 ? clr_pretence.share_items : SCAN_TOTALS_PART_ROWS;
    const i64 least_rows = greater(most_rows / 16, 8 * t.groups); /* that repay a part its table */
    const int parts = least_rows > most_rows ? 1
                                             : (int)lesser(run->runner.target.threads,
                                                           divide_up(job->length, least_rows));
    t.part_rows = lesser(divide_up(job->length, parts), most_rows);
    if (!(t.tables = clr_allocate(parts * t.groups * (i64)sizeof(total))))
        return clr_no_memory(run->runner.error);
    run->runner.progress->total = job->lines * job->length;
    const clr_status status = do_lines(run, &t, parts);
    free(t.tables);
    *is_done = !t.fails;
    if (*is_done) run->runner.report->notes |= 1U << NOTE_SHORT_CUT;
    run->runner.report->vector_width = 1;
    return status;
}
