#include "run/select/select.h"

#include <stdlib.h>

#include "kernels/select/finish.h"
#include "run/placement.h"

static clr_status run(const clr_request *request, const clr_selection *selection,
                      clr_runner *runner) {
    const clr_reading *reading = request->quantiles.reading;
    const i64 slices = selection->columns.items * selection->groups;
    if (reading &&
        (reading->slices != slices || !clr_is_sound_reading(reading, &selection->wanted)))
        return clr_fail(runner->error, CLR_BAD_VALUE, "the reading does not suit the call");
    dev_context *context = NULL;
    const char *reason = NULL;
    CLR_TRY(clr_place(request, &context, &reason, runner->error));
    CLR_TRY(clr_start_runner(runner, request, context));
    runner->report->reason = reason;
    if (slices == 0 || selection->wanted.count == 0) return CLR_OK;
    if (__builtin_mul_overflow(selection->columns.items, selection->rows.items,
                               &runner->progress->total))
        return clr_fail(runner->error, CLR_BAD_VALUE, "the array has too many elements to count");

    CLR_TRY(dev_buffer_allows(selection->results.buffer, DEV_WRITES, runner->error));
    CLR_TRY((context ? clr_select_on_device : clr_select_on_host)(runner, selection, reading));
    return clr_end_progress(runner->progress, runner->error);
}

clr_status clr_select(const clr_request *request, const clr_result_form *form,
                      const clr_array *results, clr_report *report, clr_error *error) {
    clr_selection *selection = malloc(sizeof *selection);
    if (!selection) return clr_no_memory(error);
    clr_make_selection(request, form, form->count ? results : NULL, selection);
    clr_progress progress;
    clr_runner runner = {&progress, report, .error = error};
    const clr_status status = run(request, selection, &runner);
    free(selection);
    return status;
}

clr_status clr_narrow(const clr_reading *reading, const ranking *wanted, const fraction *fractions,
                      clr_error *error) {
    const key_digit digit = reading->digit;
    const i64 bins = (i64)1 << digit.bits;
    for (i64 slice = 0; slice < reading->slices; slice++) {
        i64 *search = reading->searches + slice * reading->search_words, unused = 0;
        const i64 *counts = reading->counts + slice * reading->count_words;
        const i64 size = digit.known_bits
                             ? search[SEARCH_SIZE]
                             : sum_within(counts + FIRST_BIN, bins, INT64_MAX, &unused);
        for (i64 k = 0; k < 2 * wanted->count; k++) {
            const i64 *window = bins_of_target(search, k, counts, wanted->count, digit);
            const target aim = aim_of(search, search, k, counts, size, wanted, fractions, digit);
            if (!take_digit(TARGETS_OF(search) + k, aim, window, 0, bins, digit) && size > 0)
                return clr_fail(error, CLR_BAD_VALUE,
                                "the data has changed between two of the readings that a quantile "
                                "takes; store it first");
        }
    }
    return CLR_OK;
}

void clr_finish_search(const i64 *search, const ranking *wanted, const fraction *fractions,
                       u8 *result, i64 q_step_bytes) {
    for (i64 k = 0; k < wanted->count; k++)
        store_bits(result + fractions[k].place * q_step_bytes, wanted->result_type,
                   quantile_found(search, k, fractions[k], wanted));
}
