/* A short cut for the host's running sums by labels. It keeps a total for each group, and goes
 * along the rows as they lie, which is five to ten times as fast as putting them in order.
 *
 * A round has one part of a line more than there are threads. While one thread makes the entries of
 * the first part, the others only add theirs up. Then each has totals to start the next part from.
 */
#include <stdlib.h>

#include "run/scan/engine.h"

#define LANES 1
#include "kernels/arith/ball.h"

typedef union {
    ball real;
    u64 whole; /* modulo 2^64 */
} total;

typedef struct {
    const scan_job *job;
    const clr_lineup *lineup;
    i64 groups;    /* a power of two. Keys count the rows in no group as the first */
    total *tables; /* one for each thread */

    clr_column x; /* the line in hand */
    u8 *out;
    i64 first_row, part_rows; /* of the parts in hand */
    _Atomic bool fails;       /* an entry is unproven */
} totalling;

/* The rows that go through each step together. */
typedef struct {
    u64 keys[CLR_BATCH];
    union {
        u64 bits[CLR_BATCH];
        double reals[CLR_BATCH];
    } terms; /* and then entries */
    clr_totals totals;
} batch;

/* Leaves in the batch the total of each row's group, up to that row. */
static void add_batch(const totalling *t, batch *b, i64 count, total *totals) {
    const u64 mask = (u64)t->groups - 1;
    const bool is_float = TYPE_IS_FLOAT(t->job->type), skips = t->job->skip_nan;
    for (i64 k = 0; !is_float && k < count; k++)
        b->terms.bits[k] = totals[b->keys[k] & mask].whole += b->keys[k] ? b->terms.bits[k] : 0;
    const bool has_runs = !t->lineup->is_mixed; /* through which a total stays in registers */
    for (i64 k = 0; is_float && k < count;) {
        const u64 key = b->keys[k];
        ball sum = totals[key & mask].real;
        do {
            const double term = b->terms.reals[k];
            ball_add(&sum, (skips && term != term) || !key ? 0.0 : term);
            b->totals.high[k] = sum.high;
            b->totals.low[k] = sum.low;
            b->totals.error[k++] = sum.error;
        } while (has_runs && k < count && b->keys[k] == key);
        totals[key & mask].real = sum;
    }
}

static void deliver_batch(totalling *t, batch *b, i64 first, i64 count) {
    const int type = t->job->result_type;
    const i64 step = t->job->step[SCAN_OUT];
    if (TYPE_IS_FLOAT(type) &&
        !t->lineup->loops->round_totals(&b->totals, b->keys, count, type, b->terms.bits))
        t->fails = true;
    clr_host_loops()->move(t->out + first * step, step, (const u8 *)b->terms.bits, sizeof(u64),
                           count, TYPE_BYTES(type), false); /* Hosts are little-endian. */
}

static void add_part(totalling *t, i64 part, total *totals, bool makes_entries) {
    const i64 end = lesser(t->first_row + (part + 1) * t->part_rows, t->job->length);
    batch b = {0};
    for (i64 first = t->first_row + part * t->part_rows; first < end; first += CLR_BATCH) {
        const i64 count = lesser(end - first, CLR_BATCH);
        t->lineup->loops->read_keys(&t->lineup->labels, first, count, b.keys);
        clr_read_column(&t->x, first, count, b.terms.bits);
        add_batch(t, &b, count, totals);
        if (makes_entries) deliver_batch(t, &b, first, count);
    }
}

static void make_part(totalling *t, i64 part, i64 table) {
    add_part(t, part, t->tables + table * t->groups, true);
}

static clr_status begin_round(void *context, i64 share, int worker, clr_error *error) {
    (void)worker, (void)error;
    totalling *t = context;
    if (share == 0) {
        make_part(t, 0, 0);
        return CLR_OK;
    }
    total *totals = t->tables + share * t->groups;
    memset(totals, 0, (size_t)t->groups * sizeof *totals);
    add_part(t, share, totals, false);
    return CLR_OK;
}

static clr_status end_round(void *context, i64 share, int worker, clr_error *error) {
    (void)worker, (void)error;
    make_part(context, share + 1, share);
    return CLR_OK;
}

/* The first table has the totals of the rows before the round, and then of those up to its end. */
static clr_status do_round(const clr_runner *runner, totalling *t, int threads) {
    CLR_TRY(clr_share(runner, begin_round, t, threads, threads));
    for (total *own = t->tables + t->groups; own < t->tables + threads * t->groups; own++) {
        if (TYPE_IS_FLOAT(t->job->type))
            ball_merge(&own->real, own[-t->groups].real);
        else
            own->whole += own[-t->groups].whole;
    }
    CLR_TRY(clr_share(runner, end_round, t, threads, threads));
    if (threads > 1)
        memcpy(t->tables, t->tables + (threads - 1) * t->groups, (size_t)t->groups * sizeof(total));
    clr_advance(runner->progress,
                lesser((threads + 1) * t->part_rows, t->job->length - t->first_row));
    return clr_poll(runner->progress, runner->error);
}

static clr_status do_lines(clr_scan_run *run, totalling *t, int threads) {
    const scan_job *job = &run->job;
    for (i64 line = 0; line < job->lines && !t->fails; line++) {
        t->x.start = run->host.x + job->offset[SCAN_X];
        t->out = run->host.out + job->offset[SCAN_OUT];
        for (i64 d = 0, rest = line; d < job->dimensions; rest /= job->extent[d++]) {
            t->x.start += rest % job->extent[d] * job->stride[d][SCAN_X];
            t->out += rest % job->extent[d] * job->stride[d][SCAN_OUT];
        }
        memset(t->tables, 0, (size_t)t->groups * sizeof(total));
        for (t->first_row = 0; t->first_row < job->length && !t->fails;
             t->first_row += (threads + 1) * t->part_rows)
            CLR_TRY(do_round(&run->runner, t, threads));
    }
    return CLR_OK;
}

/* Many lines that are short, or lie side by side, are quicker in the lanes of the general loops. */
static bool suits(const clr_scan_run *run) {
    const scan_job *job = &run->job;
    if (run->runner.context || !run->lineup.labels.start || run->is_lined_up) return false;
    const bool has_loop = TYPE_IS_FLOAT(job->type) == TYPE_IS_FLOAT(job->result_type) &&
                          job->result_type != TYPE_BOOL;
    return has_loop && job->plain && !job->masked && !run->request->windows.length &&
           run->lineup.labels.wide_type == TYPE_I64 &&
           run->lineup.key_bits <= SCAN_TOTALS_KEY_BITS &&
           (i64)1 << run->lineup.key_bits <= 16 * job->length &&
           job->across <= SCAN_TOTALS_ACROSS &&
           (job->lines == 1 || job->length >= SCAN_TOTALS_LEAST_ROWS);
}

clr_status clr_try_totals(clr_scan_run *run, i64 jobs, bool *is_done) {
    *is_done = false;
    if (!suits(run)) return CLR_OK;
    const scan_job *job = &run->job;
    totalling t = {job, &run->lineup, .groups = (i64)1 << run->lineup.key_bits,
                   .x = clr_column_of(&run->request->arrays[CLR_X], clr_scan_axis(run->request))};
    const i64 most_rows =
        clr_pretence.share_items > 0 ? clr_pretence.share_items : SCAN_TOTALS_PART_ROWS;
    const i64 least_rows = greater(most_rows / 16, 4 * t.groups); /* that repay a part its table */
    const i64 wanted = least_rows > most_rows ? 1 : divide_up(job->length, least_rows);
    const int threads = (int)lesser(run->runner.target.threads, wanted);
    const i64 rounds = divide_up(job->length, (threads + 1) * most_rows);
    t.part_rows = divide_up(job->length, rounds * (threads + 1));
    if (!(t.tables = clr_allocate(threads * t.groups * (i64)sizeof(total))))
        return clr_no_memory(run->runner.error);
    run->runner.progress->total = jobs * job->lines * job->length;
    const clr_status status = do_lines(run, &t, threads);
    free(t.tables);
    *is_done = !t.fails;
    if (*is_done) run->runner.report->notes |= 1U << NOTE_SHORT_CUT;
    if (!*is_done) run->runner.progress->done = 0;
    run->runner.report->vector_width = 1;
    return status;
}
