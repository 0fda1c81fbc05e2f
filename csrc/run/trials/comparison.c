#include "run/trials/comparison.h"

#include <string.h>

#include "run/placement.h"
#include "run/reduce/reduce.h"
#include "run/reduce/run.h"

enum { RECORD_BYTES = 1 << 20, MOST_PARTS = 64 };

void clr_plan_trial(const clr_trial *t, const clr_problem *problem, const clr_target *target,
                    i64 tiles, clr_plan *plan) {
    clr_make_plan(problem, target, problem->recipe.exact == t->kernels, plan);
    plan->kept.items = problem->layout.kept.items;
    plan->tile_items = plan->kept.items * divide_up(problem->layout.reduced.items, tiles);
}

i64 clr_trial_parts(const clr_trial *t, bool finishes) {
    const i64 outputs = t->problem->layout.kept.items;
    if (finishes) return 1;
    return greater(lesser(MOST_PARTS, RECORD_BYTES / (outputs * t->kernels->record_bytes)), 1);
}

/* Where the results go in `memory`, each with room for the widest type. */
static void lay_out_results(const clr_trial *t, u8 *memory, clr_location *results) {
    const i64 bytes = t->on_host.layout.kept.items * (i64)sizeof(u64);
    for (int result = 0; result < PLAIN_FORMULAS; result++)
        results[result] = (clr_location){NULL, (i64)(uintptr_t)(memory + result * bytes)};
}

clr_status clr_expect(clr_trial *t) {
    clr_location results[PLAIN_FORMULAS];
    clr_report report;
    lay_out_results(t, t->expected, results);
    CLR_TRY(clr_reduce(&t->on_host, results, &report, t->error));
    t->expected_notes = report.notes;
    return CLR_OK;
}

/* Traverses every tile, and leaves the parts unmerged. */
static clr_status traverse(clr_run *run, const clr_plan *plan, i64 tiles, i64 parts_each,
                           i64 *parts) {
    const clr_layout *layout = &run->problem->layout;
    const bool finishes = run->job.finish;
    clr_box kept, reduced;
    clr_take_outputs(run->problem, plan, 0, layout->kept.items, &kept);
    i64 capacity = tiles * parts_each;
    CLR_TRY(run->engine->reserve(run, plan, capacity, &capacity));
    for (i64 position = 0; position < layout->reduced.items; position += reduced.items) {
        clr_tile tile;
        clr_launch launch;
        clr_take_reduced(run->problem, plan, &kept, position, layout->reduced.items, &reduced);
        CLR_TRY(run->engine->feed(run, plan, &kept, &reduced, &tile));
        for (bool complete = false; !complete; *parts += launch.parts) {
            complete = clr_plan_launch(plan, &tile, finishes, parts_each, &launch, &run->job);
            run->job.first_part = (u32)*parts;
            CLR_TRY(run->engine->traverse(run, plan, &launch));
        }
    }
    return CLR_OK;
}

static clr_status send_elements(const clr_trial *t, clr_run *run) {
    if (t->problem != &t->on_device) return CLR_OK;
    return dev_write(run->stream, t->elements, t->in_hand.bytes, dev_buffer_memory(t->buffer), 0,
                     t->error);
}

static clr_status run_traversal(const clr_trial *t, clr_run *run, bool finishes, unsigned *notes) {
    clr_plan plan = t->plan;
    plan.host_finishes = false; /* which keeps the records in scratch memory */
    i64 parts = 0;
    run->job.finish = finishes;
    CLR_TRY(send_elements(t, run));
    CLR_TRY(traverse(run, &plan, 1, clr_trial_parts(t, finishes), &parts));
    if (finishes) return run->engine->collect(run, &plan, parts, notes);

    const i64 bytes = parts * run->job.outputs * t->kernels->record_bytes;
    const void *mail = NULL;
    CLR_TRY(clr_grow(&run->records, bytes, t->error));
    CLR_TRY(dev_read(run->stream, run->device.records, 0, bytes, run->records.start, t->error));
    CLR_TRY(dev_readback_read(run->stream, NOTES * sizeof(u64), &mail, t->error));
    *notes = clr_read_notes(run->job.note_tag, mail);
    return clr_finish_on_host(run, &plan, run->records.start, parts, NULL, notes);
}

/* The host engine makes the records. */
static clr_status run_merge(const clr_trial *t, clr_run *run, bool finishes, unsigned *notes) {
    clr_run host = *run;
    host.engine = &clr_host_engine;
    host.problem = &t->on_host;
    host.target = clr_target_for(t->on_host.request, NULL);
    clr_plan plan;
    clr_plan_trial(t, host.problem, &host.target, CLR_MERGED_PARTS, &plan);
    i64 parts = 0;
    clr_status status = traverse(&host, &plan, CLR_MERGED_PARTS, 1, &parts);

    plan = t->plan;
    plan.host_finishes = false;
    i64 capacity = parts;
    if (status == CLR_OK) status = run->engine->reserve(run, &plan, parts, &capacity);
    if (status == CLR_OK)
        status = dev_write(run->stream, host.host.records,
                           parts * run->job.outputs * t->kernels->record_bytes, run->device.records,
                           0, t->error);
    clr_release_run(&host);
    plan.host_finishes = !finishes;
    return status == CLR_OK ? run->engine->collect(run, &plan, parts, notes) : status;
}

/* The program gets the right results, with two in three marked as unproven. */
static clr_status run_redo(const clr_trial *t, clr_run *run, unsigned *notes) {
    for (int result = 0; result < PLAIN_FORMULAS; result++) {
        const int type = (int)run->job.reduction.result_type[result];
        const i64 bytes = clr_result_length(run, result);
        u8 *found = clr_host_address(clr_result_start(run, result));
        memcpy(found, t->expected + (found - t->found), (size_t)bytes);
        for (i64 at = 0; at < bytes && TYPE_IS_FLOAT(type); at += TYPE_BYTES(type))
            if (at % 3 != 1) store_bits(found + at, type, UNPROVEN_BITS(type));
    }
    *notes = t->expected_notes & ~(1U << NOTE_UNPROVEN);
    const clr_layout *layout = &t->problem->layout;
    clr_box kept, reduced;
    clr_take_outputs(t->problem, &t->plan, 0, layout->kept.items, &kept);
    clr_take_reduced(t->problem, &t->plan, &kept, 0, layout->reduced.items, &reduced);
    CLR_TRY(send_elements(t, run));
    return clr_redo_tile(run, &t->plan, &kept, &reduced);
}

/* A kernel may leave any result to the exact tier, or all of them, provided that it says so. */
static bool results_agree(const clr_trial *t, const clr_run *run, unsigned notes) {
    if (notes >> NOTE_ODD_MODE & 1) return true;
    const bool some_unproven = notes >> NOTE_UNPROVEN & 1;
    for (int result = 0; result < PLAIN_FORMULAS; result++) {
        const int type = (int)run->job.reduction.result_type[result];
        const u8 *found = clr_host_address(clr_result_start(run, result));
        const u8 *expected = t->expected + (found - t->found);
        for (i64 at = 0; at < clr_result_length(run, result); at += TYPE_BYTES(type)) {
            const u64 bits = load_bits(found + at, type);
            if (some_unproven && TYPE_IS_FLOAT(type) && bits == UNPROVEN_BITS(type)) continue;
            if (bits != load_bits(expected + at, type)) return false;
        }
    }
    return some_unproven || ((notes ^ t->expected_notes) & CALLERS_NOTES) == 0;
}

clr_status clr_compare(clr_trial *t, bool finishes) {
    clr_location results[PLAIN_FORMULAS];
    clr_report report = {0};
    lay_out_results(t, t->found, results);
    clr_run run = {
        .engine = &clr_device_engine,
        .problem = t->problem,
        .target = t->target,
        .results = results,
        .report = &report,
        .error = t->error,
        .job = {.reduction = t->problem->recipe.terms,
                .outputs = (u32)t->problem->layout.kept.items,
                .note_tag = clr_new_note_tag()},
    };
    unsigned notes = 0;
    CLR_TRY(dev_stream_open(t->context, false, &run.stream, t->error));
    clr_status status = dev_readback(run.stream, &run.device.notes, t->error);
    if (status == CLR_OK)
        status =
            t->kind == CLR_OF_REDO
                ? run_redo(t, &run, &notes)
                : (t->kind == CLR_OF_MERGE ? run_merge : run_traversal)(t, &run, finishes, &notes);
    if (status == CLR_OK && !results_agree(t, &run, notes)) {
        *t->agrees = false;
        status = clr_fail(t->error, CLR_DRIVER, "%s of a test array differs from the host's",
                          t->in_hand.name);
    }
    dev_stream_close(run.stream);
    clr_release_run(&run);
    return status;
}
