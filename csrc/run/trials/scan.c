/* The cases of the scan programs. */
#include <stdlib.h>

#include "run/scan/engine.h"
#include "run/trials/hard_data.h"
#include "run/trials/trial.h"

/* Each flavour is a line, long enough for two levels of the shortest segments. */
enum { LINES = CLR_FLAVOURS, LENGTH = 300, ITEMS = LINES * LENGTH, CASES = 12 };

/* The mask follows the elements. */
enum { MASK_OFFSET_BYTES = 8 * ITEMS, INPUT_BYTES = 16384, RESULT_BYTES = 8 * ITEMS };
_Static_assert(MASK_OFFSET_BYTES + ITEMS <= INPUT_BYTES, "the inputs fit");

typedef struct {
    clr_trial base;
    const clr_scan_run *subject;
    clr_page *page; /* the only one of the carry */
    clr_partial carry;
    scan_carry *carries;

    /* The case in hand */
    clr_request request;
    clr_array out;
    i64 shape[2], strides[4][2];
    i8 labels[LENGTH];
    clr_scan_run run;
} trial;

static void set_formula(clr_request *r, int formula) {
    const clr_statistic *row = clr_statistics;
    while (row->formula != formula) row++;
    r->statistics[0] = row;
}

static void choose_any_scan(clr_request *r, clr_array *out, int state, int number) {
    static const int types[] = {TYPE_F32, TYPE_F64, TYPE_I64, TYPE_F32, TYPE_F64, TYPE_I16};
    static const int integers[] = {TYPE_I64, TYPE_I32, TYPE_U8};
    static const i64 windows[] = {0, 4, 290, 41};
    const bool wraps = STATE_HAS(state, WRAPS), second = number % 3 == 1;
    const bool must_move = STATE_HAS(state, SPREADS) || state == STATE_RANGE;
    r->convert.type = r->arrays[CLR_X].dtype.type =
        wraps ? integers[number % 3] : types[number / 2];
    out->dtype.type = wraps ? TYPE_I64 : r->convert.type == TYPE_F32 ? TYPE_F32 : TYPE_F64;
    r->windows.length = wraps ? 0 : greater(windows[number % 4], must_move ? 3 : 0);
    set_formula(r, state == STATE_RANGE           ? (second ? FORMULA_MIN : FORMULA_MAX)
                   : STATE_HAS(state, SPREADS)    ? (second ? FORMULA_VAR : FORMULA_STD)
                   : r->windows.length && !second ? FORMULA_MEAN
                                                  : FORMULA_SUM);
}

/* The statistics that move by these fields take turns. */
static const clr_statistic *statistic_with(int fields, int number) {
    const clr_statistic *rows[FORMULAS];
    int count = 0;
    for (const clr_statistic *row = clr_statistics; row->name; row++)
        if (row->traits & MOVABLE && MOVING_FIELDS(row->fields, row->traits) == fields)
            rows[count++] = row;
    return rows[number % count]; /* NOLINT(*DivideZero): the subject is one of them */
}

/* The cases of a common job's program are common too. */
static void choose_scan(clr_request *r, clr_array *out, const clr_scan_run *subject, int number) {
    static const i64 windows[] = {3, 4, 290, 41};
    const scan_job *job = &subject->job;
    choose_any_scan(r, out, subject->kernel->state, number);
    const int program = clr_scan_program(job, subject->kernel->state);
    if (program == SCAN_COMMON) {
        r->convert.type = r->arrays[CLR_X].dtype.type = out->dtype.type = job->type;
        set_formula(r, job->statistic);
        r->windows.length = job->window ? windows[number % 4] : 0;
    }
    if (program == SCAN_GENERAL && job->fields != FIELDS_OF_MEAN) {
        r->statistics[0] = statistic_with(job->fields, number);
        r->windows.length = windows[number % 4];
    }
    if (program == SCAN_RESCALED && job->window && !r->windows.length) r->windows.length = 3;
    if (program == SCAN_RESCALED && !job->window) {
        r->convert.type = r->arrays[CLR_X].dtype.type = out->dtype.type = TYPE_F64;
        set_formula(r, FORMULA_SUM);
        r->windows.length = 0;
    }
    r->skip_nan = r->windows.length > 0 || number % 6 == 3;
    r->windows.min_count = lesser(r->windows.length, 2);
    r->ddof = number % 2;
    r->windows.lead = number % 5 == 2 ? r->windows.length / 2 : 0;
    r->vector = number % 4 != 3;
}

static clr_array array_of(trial *t, int which, const u8 *at, int type, bool columns) {
    t->strides[which][0] = (i64)TYPE_BYTES(type) * (columns ? 1 : LENGTH);
    t->strides[which][1] = (i64)TYPE_BYTES(type) * (columns ? LINES : 1);
    return (clr_array){{NULL, (i64)(uintptr_t)at}, t->strides[which], {.type = type}, NULL};
}

/* A mask keeps a case that would be common with the regular program. */
static bool wants_mask(const trial *t, int number) {
    const int state = t->subject->kernel->state;
    const int program = clr_scan_program(&t->subject->job, state);
    if (program == SCAN_COMMON) return false;
    if (program == SCAN_RESCALED) return number % 3 == 2;
    return number % 3 == 2 ||
           (STATE_HAS(state, FAST_TIER) && TYPE_IS_FLOAT(t->request.convert.type));
}

/* Any second operand is the first, backwards. The rows are in a large group, a small one, or none.
 * An exact program is also for fixed windows, and has those in some cases. */
static void make_general(trial *t, int number) {
    static const i64 label_strides[] = {0, 1};
    clr_request *r = &t->request;
    if (clr_takes_y(r->statistics[0]) || is_weighted(r->statistics[0]->fields)) {
        const i64 *strides = r->arrays[CLR_X].strides_bytes;
        r->arrays[CLR_Y] = r->arrays[CLR_X];
        r->arrays[CLR_Y].at.offset_bytes += (LENGTH - 1) * strides[1];
        r->arrays[CLR_Y].strides_bytes = t->strides[3];
        t->strides[3][0] = strides[0], t->strides[3][1] = -strides[1];
    }
    if (STATE_HAS(t->subject->kernel->state, EXACT_TIER) && number % 3 != 0) return;
    for (int k = 0; k < LENGTH; k++) t->labels[k] = (i8)(k % 31 == 7 ? -1 : k % 9 == 2);
    r->groups.labels =
        (clr_array){{NULL, (i64)(uintptr_t)t->labels}, label_strides, {.type = TYPE_I8}, NULL};
}

static void make_case(trial *t, int number) {
    clr_request *r = &t->request;
    const bool columns = number % 5 == 3;
    u8 *mask = t->base.inputs + MASK_OFFSET_BYTES;
    *r = (clr_request){
        .axis_count = 2, .reduced_axes = 2, .shape = t->shape, .windows.entries = LENGTH};
    r->settings.threads = 1;
    choose_scan(r, &t->out, t->subject, number);
    r->arrays[CLR_X] = array_of(t, 0, t->base.inputs, r->convert.type, columns);
    t->out = array_of(t, 1, t->base.expected, t->out.dtype.type, columns);
    if (wants_mask(t, number)) r->arrays[CLR_MASK] = array_of(t, 2, mask, TYPE_BOOL, columns);
    if (clr_scan_program(&t->subject->job, t->subject->kernel->state) == SCAN_GENERAL)
        make_general(t, number);
    if (!r->windows.length && !clr_has_groups(r) && number % 8 == 4) r->windows.carry = &t->carry;
    for (i64 line = 0; line < LINES; line++) {
        const clr_hard_row row = {(clr_flavour)line, r->convert.type, (u64)number, LENGTH};
        for (i64 k = 0; k < LENGTH; k++) {
            const i64 at = columns ? k * LINES + line : line * LENGTH + k;
            store_bits(t->base.inputs + at * TYPE_BYTES(row.type), row.type,
                       clr_hard_element(&row, k));
            mask[at] = !clr_hard_mask(&row, k);
        }
    }
}

static clr_status run_program(void *argument) {
    trial *t = argument;
    clr_scan_run *run = &t->run;
    const int state = t->subject->kernel->state;
    CLR_TRY(clr_prepare_scan(run));
    clr_plan_scan(run->request, &run->out, 0, &run->job);
    CLR_TRY(clr_bound_scan_job(run));
    run->job.redoes = t->base.marks != 0;
    CLR_TRY(clr_run_scan_pass(run, state, 1));
    const bool may_mark = STATE_HAS(state, FAST_TIER) && run->marks;
    t->base.found_notes = may_mark << NOTE_UNPROVEN | run->odd_mode << NOTE_ODD_MODE;
    return clr_await_download(&run->runner, dev_buffer_memory(t->base.buffer), INPUT_BYTES,
                              t->base.results[0].bytes, t->base.found);
}

static clr_status run_case(trial *t, int number) {
    clr_trial *base = &t->base;
    clr_report report;
    make_case(t, number);
    CLR_TRY(clr_scan(&t->request, &t->out, &report, base->runner.error));

    /* A later pass is also given one entry in seven to redo, and must leave the others. */
    const int state = t->subject->kernel->state, type = t->out.dtype.type;
    base->marks = STATE_HAS(state, EXACT_TIER)
                      ? number % 3 == 0
                      : clr_scan_program(&t->subject->job, state) == SCAN_RESCALED;
    base->results[0] = (clr_trial_result){type, 0, ITEMS * TYPE_BYTES(type)};
    for (clr_array *array = t->request.arrays; array <= &t->request.arrays[CLR_MASK]; array++)
        if (array->strides_bytes)
            array->at =
                (clr_location){base->buffer, array->at.offset_bytes - (i64)(uintptr_t)base->inputs};
    t->out.at = (clr_location){base->buffer, INPUT_BYTES};
    t->run = (clr_scan_run){base->runner, &t->request, t->out, .host.carries = t->carries};
    const clr_status status = clr_compare(base, &t->run.runner, run_program);
    clr_end_scan(&t->run);
    return status;
}

/* Integers of both signs and many sizes, in two planes. */
static scan_carry *make_carries(trial *t) {
    const clr_page_head head = {.slots = {(1U << LINES) - 1}, .spans[PART_OF_SUM(OF_X)] = {0, 2}};
    if (!(t->page = clr_new_page(&head, NULL))) return NULL;
    for (int line = 0; line < LINES; line++) {
        const u64 size = clr_scramble((u64)line) >> (12 * line + 1);
        const u64 total = line % 2 ? 0 - size : size;
        t->page->digits[line] = (u32)total;
        t->page->digits[LINES + line] = (u32)(total >> 32);
    }
    t->carry = (clr_partial){LINES, 1, &t->page, 0};
    return clr_make_carries(&(clr_request){.windows.carry = &t->carry}, LINES);
}

static clr_status run_cases(clr_trial *base) {
    trial *t = (trial *)base;
    t->subject = base->subject;
    t->shape[0] = LINES;
    t->shape[1] = LENGTH;
    t->carries = make_carries(t);
    base->name = "a scan";
    base->sent_bytes = INPUT_BYTES + RESULT_BYTES;
    base->result_count = 1;
    clr_status status = t->carries ? CLR_OK : clr_no_memory(base->runner.error);
    for (int number = 0; status == CLR_OK && number < CASES; number++) status = run_case(t, number);
    clr_release_page(t->page);
    free(t->carries);
    return status;
}

const clr_cases clr_scan_cases = {sizeof(trial), INPUT_BYTES, RESULT_BYTES, run_cases};
