/* The rounds of kernels/select/gpu/job.h. Nothing waits between a round's launches. */
#include "run/select/device.h"

#include <stdlib.h>
#include <string.h>

#include "run/trials/trial.h"

static clr_status find_kernel(clr_device_selection *d, int stage) {
    return clr_find_kernel(d->runner, &d->plan.programs[stage], &clr_select_cases, d,
                           &d->kernels[stage]);
}

static clr_status find_kernels(clr_device_selection *d) {
    clr_select_plan *plan = &d->plan;
    if (plan->by_teams) CLR_TRY(find_kernel(d, SELECT_TEAMS));
    plan->by_teams = plan->by_teams && clr_fits_teams(d->selection, plan);
    if (!plan->by_teams) CLR_TRY(find_kernel(d, SELECT_COUNT));
    if (!plan->by_teams && !d->reading) CLR_TRY(find_kernel(d, SELECT_NARROW));
    stpcpy(d->runner->report->kernel,
           plan->programs[plan->by_teams ? SELECT_TEAMS : SELECT_COUNT].entry);
    d->runner->report->vector_width = 1;
    return d->reading ? CLR_OK : find_kernel(d, SELECT_FINISH);
}

static clr_status queue(clr_device_selection *d, int stage, i64 groups) {
    const dev_memory memories[] = {d->arrays[0], d->arrays[1], d->arrays[2], d->arrays[3],
                                   d->state,     d->results,   d->notes};
    return CLR_QUEUE_LAUNCH(d->runner, d->kernels[stage], groups, memories, &d->job);
}

static void plan_rounds(clr_device_selection *d) {
    const clr_selection *s = d->selection;
    const i64 rows = greater(s->rows.items, 1), count = s->wanted.count;
    const i64 budget =
        lesser(2 * SELECT_COUNTS_BYTES, d->runner->target.limits.max_allocation_bytes / 4);
    clr_rounds *rounds = &d->rounds;
    const i64 tile_items = d->plan.tile_items;
    if (d->plan.by_teams) {
        *rounds = (clr_rounds){0, greater(budget / (search_words(count) * (i64)sizeof(i64)), 1), 1};
    } else if (d->reading) {
        const i64 column_bytes = s->groups * d->reading->count_words * (i64)sizeof(i64);
        *rounds =
            (clr_rounds){d->reading->digit.bits, greater(budget / column_bytes, 1), s->groups};
    } else {
        *rounds = clr_plan_rounds(&s->wanted, s->columns.items, s->groups, rows / s->groups,
                                  clr_digit_bits(s, &d->plan), budget);
    }
    /* A tile of whole columns serves all readings, but neighbouring ones are read in runs. */
    const i64 abreast = s->columns_are_inner && !d->plan.by_teams ? lesser(64, tile_items) : 1;
    rounds->columns =
        lesser(lesser(rounds->columns, s->columns.items), greater(tile_items / rows, abreast));
}

/* The state has the fractions, and then a round's searches and counts, twice unless teams take it.
 */
static clr_status prepare_memory(clr_device_selection *d) {
    const clr_runner *runner = d->runner;
    const clr_selection *s = d->selection;
    select_job *job = &d->job;
    const i64 count = s->wanted.count,
              bytes_per_word = d->rounds.columns * d->rounds.groups * (i64)sizeof(i64);
    const key_digit later = d->reading ? d->reading->digit : (key_digit){1, d->rounds.bits};
    const i64 counts_bytes = d->plan.by_teams ? 0 : count_words(count, later) * bytes_per_word;
    job->searches_offset_bytes = count * (i64)sizeof(fraction);
    job->counts_offset_bytes = job->searches_offset_bytes + search_words(count) * bytes_per_word;
    const i64 set_bytes =
        d->plan.by_teams ? 0 : search_words(count) * bytes_per_word + counts_bytes;
    job->next_searches_offset_bytes = job->searches_offset_bytes + set_bytes;
    job->next_counts_offset_bytes = job->counts_offset_bytes + set_bytes;
    CLR_TRY(clr_scratch(runner, CLR_SLOT_STATES, job->next_counts_offset_bytes + counts_bytes,
                        &d->state));
    void *staged = NULL;
    CLR_TRY(dev_stage_begin(runner->stream, job->searches_offset_bytes, &staged, runner->error));
    memcpy(staged, s->fractions, (size_t)job->searches_offset_bytes);
    CLR_TRY(
        dev_stage_send(runner->stream, job->searches_offset_bytes, &d->state, 0, runner->error));

    for (int k = 0; k < READ_ARRAYS; k++)
        d->arrays[k] = dev_buffer_memory(s->arrays[clr_read_arrays[k]].at.buffer);
    if (s->offsets.at.buffer) {
        d->arrays[READ_LABELS] = dev_buffer_memory(s->offsets.at.buffer);
    } else if (s->offsets.strides_bytes) {
        const i64 bytes = (s->groups + 1) * (i64)sizeof(i64);
        CLR_TRY(clr_scratch(runner, CLR_SLOT_OPERANDS, bytes, &d->arrays[READ_LABELS]));
        CLR_TRY(clr_await_upload(runner, clr_host_address(s->offsets.at.offset_bytes), bytes,
                                 d->arrays[READ_LABELS], 0));
    }
    d->results = dev_buffer_memory(s->results.buffer);
    if (!d->results && !d->reading)
        CLR_TRY(clr_scratch(runner, CLR_SLOT_RESULTS, s->results_bytes, &d->results));
    job->note_tag = clr_new_note_tag();
    return clr_find_notes(runner, &d->notes);
}

/* Makes the job's tile the round's columns, with as many rows from `first` on as fit. */
static clr_status feed(clr_device_selection *d, i64 first, i64 readings) {
    clr_runner *runner = d->runner;
    const clr_selection *s = d->selection;
    if (!d->has_tile) {
        const i64 most = d->plan.by_teams ? s->rows.items : d->plan.tile_items / d->columns.items;
        clr_box rows;
        clr_take_box(&s->rows, first, (clr_box_limits){most, CLR_BOX_DIMENSIONS, INT64_MAX}, &rows);
        clr_place_select_tile(s, &d->plan, &d->columns, &rows, &d->job, &d->gather);
        d->job.first_row = first;
    }
    if (!d->has_tile && d->gather.count) {
        void *address = NULL;
        dev_memory memory = NULL;
        CLR_TRY(clr_await_staging(runner, &d->gather, &address));
        CLR_TRY(clr_queue_staged(runner, d->gather.bytes, &memory));
        for (int k = 0; k < READ_ARRAYS; k++)
            if (clr_has_array(s, clr_read_arrays[k])) d->arrays[k] = memory;
    }
    d->has_tile = d->job.rows.items == s->rows.items;

    const i64 items = (i64)d->job.rows.items * d->columns.items;
    const i64 most_queued = (i64)runner->target.limits.compute_units * TILE_ITEMS_PER_UNIT / 2;
    CLR_TRY(clr_await_room(runner, items, most_queued));
    clr_advance(runner->progress, items / readings / divide_up(s->groups, d->rounds.groups));
    return clr_poll(runner->progress, runner->error);
}

static i64 slices_of_round(const clr_device_selection *d) {
    return d->columns.items * d->job.groups;
}

static void swap(i64 *a, i64 *b) {
    const i64 first = *a;
    *a = *b;
    *b = first;
}

/* Narrows the searches by the job's digit, if it has bits, and gets the counts ready for `next`. */
static clr_status queue_narrowing(clr_device_selection *d, key_digit next) {
    select_job *job = &d->job;
    job->next_words = next.bits ? slices_of_round(d) * count_words(job->wanted.count, next) : 0;
    CLR_TRY(queue(d, SELECT_NARROW, clr_shape_narrowing(&d->plan, job)));
    swap(&job->searches_offset_bytes, &job->next_searches_offset_bytes);
    swap(&job->counts_offset_bytes, &job->next_counts_offset_bytes);
    job->digit = next;
    return CLR_OK;
}

static clr_status queue_reading(clr_device_selection *d, i64 readings) {
    for (i64 row = 0; row < d->selection->rows.items; row += d->job.rows.items) {
        CLR_TRY(feed(d, row, readings));
        CLR_TRY(queue(d, SELECT_COUNT,
                      clr_shape_reading(&d->plan, &d->runner->target.limits, &d->job)));
    }
    return CLR_OK;
}

static clr_status queue_searches(clr_device_selection *d) {
    const int bits = d->rounds.bits, type = d->job.wanted.type;
    for (;;) {
        CLR_TRY(queue_narrowing(d, clr_next_digit(d->job.digit, bits, type)));
        if (!d->job.digit.bits) return CLR_OK;
        CLR_TRY(queue_reading(d, divide_up(8 * TYPE_BYTES(type), bits)));
    }
}

static clr_status await_callers_reading(clr_device_selection *d) {
    const clr_reading *reading = d->reading;
    const i64 first = d->first_column * d->job.groups,
              bytes_per_word = slices_of_round(d) * (i64)sizeof(i64);
    i64 *counts = reading->counts + first * reading->count_words;
    const i64 counts_bytes = reading->count_words * bytes_per_word;
    CLR_TRY(clr_await_upload(d->runner, reading->searches + first * reading->search_words,
                             reading->search_words * bytes_per_word, d->state,
                             d->job.searches_offset_bytes));
    CLR_TRY(
        clr_await_upload(d->runner, counts, counts_bytes, d->state, d->job.counts_offset_bytes));
    d->job.digit = reading->digit;
    CLR_TRY(queue_reading(d, 1));
    return clr_await_download(d->runner, d->state, d->job.counts_offset_bytes, counts_bytes,
                              counts);
}

static clr_status run_round(clr_device_selection *d, clr_range groups) {
    const clr_selection *s = d->selection;
    select_job *job = &d->job;
    job->columns.items = (u32)d->columns.items;
    job->first_group = groups.first;
    job->groups = groups.count;
    job->digit = (key_digit){0, 0};
    if (d->reading) return await_callers_reading(d);
    if (d->plan.by_teams) {
        CLR_TRY(feed(d, 0, 1));
        CLR_TRY(queue(d, SELECT_TEAMS, clr_shape_teams(&d->plan, job)));
    } else {
        CLR_TRY(queue_searches(d));
    }
    job->results_offset_bytes = clr_result_offset(s, d->first_column, groups.first);
    if (!s->results.buffer) job->results_offset_bytes -= s->results.offset_bytes;
    const int group_items = d->plan.programs[SELECT_FINISH].group_items;
    return queue(d, SELECT_FINISH, divide_up(slices_of_round(d) * s->wanted.count, group_items));
}

clr_status clr_run_device_selection(void *selection) {
    clr_device_selection *d = selection;
    clr_runner *runner = d->runner;
    const clr_selection *s = d->selection;
    CLR_TRY(find_kernels(d));
    clr_begin_select_job(s, &d->plan, &d->job);
    plan_rounds(d);
    CLR_TRY(prepare_memory(d));
    const clr_box_limits limits = {d->rounds.columns, CLR_BOX_DIMENSIONS, INT64_MAX};
    for (; d->first_column < s->columns.items; d->first_column += d->columns.items) {
        clr_take_box(&s->columns, d->first_column, limits, &d->columns);
        d->has_tile = false;
        for (i64 group = 0; group < s->groups; group += d->rounds.groups)
            CLR_TRY(run_round(d, clr_range_from(group, d->rounds.groups, s->groups)));
    }
    if (!s->results.buffer && !d->reading)
        CLR_TRY(clr_await_download(runner, d->results, 0, s->results_bytes,
                                   clr_host_address(s->results.offset_bytes)));
    const u64 *notes = NULL;
    CLR_TRY(clr_await_readback(runner, 0, &notes));
    runner->report->notes |= clr_read_notes(d->job.note_tag, notes);
    return CLR_OK;
}

clr_status clr_select_on_device(clr_runner *runner, const clr_selection *selection,
                                const clr_reading *reading) {
    CLR_TRY(
        dev_buffer_allows(selection->arrays[CLR_ROW_LABELS].at.buffer, DEV_READS, runner->error));
    CLR_TRY(dev_buffer_allows(selection->offsets.at.buffer, DEV_READS, runner->error));
    clr_device_selection *d = malloc(sizeof *d);
    if (!d) return clr_no_memory(runner->error);
    *d = (clr_device_selection){runner, selection, .reading = reading};
    clr_plan_selection(selection, &runner->target, reading, &d->plan);
    const clr_status status = clr_run_step(runner, clr_run_device_selection, d);
    free(d);
    return status;
}
