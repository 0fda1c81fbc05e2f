#include "run/grouped_call.h"

#include <stdlib.h>

#include "run/grouped/grouped.h"
#include "run/series.h"
#include "run/transfer.h"

bool clr_suits_cells(const clr_request *request) {
    const clr_array *arrays = request->arrays;
    const bool masks_complex_nan =
        arrays[CLR_X].dtype.is_complex && arrays[CLR_Y].strides_bytes && request->skip_nan;
    bool suits = !request->sink && request->statistic_count < CLR_MOST_RESULTS &&
                 !arrays[CLR_Y].dtype.is_complex &&
                 (clr_fields_of(request) & FIELDS_OF_KEYS) != FIELDS_OF_KEYS &&
                 !(masks_complex_nan && arrays[CLR_SECOND_MASK].strides_bytes);
    for (int k = 0; k < request->statistic_count; k++)
        suits &= !(request->statistics[k]->traits & MAGNITUDES);
    return suits;
}

/* Whether the notes depend on how many elements each output has kept. An empty group draws no
 * note, unless no result can stand for it. */
static bool needs_counts(const clr_request *request) {
    if (request->domain == CLR_BY_GROUPS) return clr_refuses_empty(request);
    return request->statistics[0]->formula != FORMULA_SUM &&
           (request->skip_nan || request->arrays[CLR_MASK].strides_bytes);
}

bool clr_cells_finish_on_device(const clr_call *call) {
    return !needs_counts(call->request) && !call->results.dtypes[0].is_complex;
}

static unsigned notes_on_count(const clr_request *request, i64 count) {
    const int formula = request->statistics[0]->formula;
    const bool has_ddof =
        formula == FORMULA_VAR || formula == FORMULA_STD || formula == FORMULA_COVARIANCE;
    return (unsigned)(count == 0) << NOTE_EMPTY |
           (unsigned)(has_ddof && (double)count <= request->ddof) << NOTE_NO_DOF;
}

static clr_status tabulate(clr_grouped_run *run, const clr_array *results, int count,
                           clr_report *report, clr_error *error) {
    run->problem.results_buffer = results->at.buffer;
    for (int k = 0; k < count; k++)
        run->problem.outputs[k].offset_bytes = results[k].at.offset_bytes;
    CLR_TRY(clr_begin_grouped(run, error));
    const clr_status status = clr_complete_grouped(run);
    *report = run->report;
    return status;
}

static clr_status run_real(const clr_request *request, const clr_result_form *form,
                           const clr_array *results, clr_report *report, clr_error *error) {
    clr_grouped_run run;
    clr_make_grouped_problem(request, form, &run.problem);
    if (!needs_counts(request)) {
        CLR_TRY(tabulate(&run, results, form->count, report, error));
        if (request->domain == CLR_OVER_AXES && form->items > 0)
            report->notes |= notes_on_count(request, clr_slice_items(request));
        return CLR_OK;
    }

    i64 *counts = malloc((size_t)(form->items + 1) * sizeof *counts);
    if (!counts) return clr_no_memory(error);
    run.problem.outputs[run.problem.output_count++] = (output_form){
        .offset_bytes = (i64)(uintptr_t)counts, .formula = FORMULA_COUNT, .type = TYPE_I64};
    const clr_status status = tabulate(&run, results, form->count, report, error);
    i64 least = INT64_MAX;
    for (i64 k = 0; k < form->items && status == CLR_OK; k++) least = lesser(least, counts[k]);
    if (status == CLR_OK && form->items > 0) report->notes |= notes_on_count(request, least);
    free(counts);
    return status;
}

/* Computes one part of the first result in `plane`, and copies it between those of the other. The
 * other results are real, and come with the real part. */
static clr_status run_part(const clr_call *call, const clr_array *results, clr_part_of_complex part,
                           void *plane, clr_series *series, clr_error *error) {
    clr_request request = *call->request;
    request.part = part;
    request.watcher = clr_series_watcher(series);
    if (part == CLR_IMAGINARY_PART) request.statistic_count = 1;
    clr_result_form form = call->results;
    form.count = request.statistic_count;
    form.dtypes[0].is_complex = false;

    i64 strides_bytes[CLR_RESULT_AXES];
    clr_array planes[CLR_MOST_RESULTS];
    planes[0] = clr_dense_result(&form, form.dtypes[0], (clr_location){NULL, (i64)(uintptr_t)plane},
                                 strides_bytes);
    for (int k = 1; k < form.count; k++) planes[k] = results[k];
    clr_report report;
    CLR_TRY(clr_next_run(series, 1, error));
    CLR_TRY(run_real(&request, &form, planes, &report, error));
    clr_add_report(series, &report);

    CLR_TRY(clr_next_run(series, 0, error));
    const clr_array place = clr_component_of(results[0], part == CLR_IMAGINARY_PART);
    return clr_transfer(&place, planes, form.axis_count, form.shape, &request.settings,
                        request.watcher, error);
}

clr_status clr_run_cells(const clr_call *call, const clr_array *results, clr_report *report,
                         clr_error *error) {
    const clr_result_form *form = &call->results;
    if (!form->dtypes[0].is_complex) return run_real(call->request, form, results, report, error);

    void *plane = malloc((size_t)(form->items + 1) * TYPE_BYTES(form->dtypes[0].type));
    if (!plane) return clr_no_memory(error);
    clr_series series;
    clr_begin_series(&series, call->request, 2, report);
    clr_status status = run_part(call, results, CLR_REAL_PART, plane, &series, error);
    if (status == CLR_OK)
        status = run_part(call, results, CLR_IMAGINARY_PART, plane, &series, error);
    free(plane);
    return status == CLR_OK ? clr_end_progress(&series.progress, error) : status;
}
