#include "plan/scan/quantiles.h"

#include "plan/describe.h"
#include "plan/pretend.h"

/* Its segments have equal lengths, of about `usual` entries at most and a multiple of `unit`. The
 * lines have at least `items` of them together, if they are long enough. */
static quantile_job cut(const clr_request *request, const scan_job *scan, i64 usual, i64 items,
                        i64 unit) {
    quantile_job job = {*scan, .q = request->quantiles.fractions[0], request->quantiles.method};
    if (clr_pretence.share_items > 0) usual = clr_pretence.share_items;
    const i64 segments = greater(divide_up(scan->entries, usual), divide_up(items, scan->lines));
    job.scan.segment_length = divide_up(divide_up(scan->entries, segments), unit) * unit;
    job.scan.segments = divide_up(scan->entries, job.scan.segment_length);
    job.reach = lesser(job.scan.segment_length + scan->window - 1, scan->length);
    return job;
}

quantile_job clr_plan_sorted(const clr_request *request, const scan_job *scan, int lanes) {
    return cut(request, scan, SCAN_CPU_SEGMENT, lanes, SCAN_LEAST_SEGMENT);
}

/* The most entries whose windows hold `reach` elements together; but a window's worth at least, or
 * each element would be sorted ever more often. */
static i64 entries_within(const scan_job *scan, i64 reach) {
    return scan->length <= reach ? scan->entries : greater(reach - scan->window + 1, scan->window);
}

quantile_job clr_plan_ranked(const clr_request *request, const scan_job *scan, int threads) {
    const i64 usual = lesser(greater(SCAN_RANKED_WINDOWS * scan->window, 4 * SCAN_RANKED_UNIT),
                             entries_within(scan, SCAN_BRIEF_REACH / 2));
    const i64 worth_sharing = scan->lines * scan->entries / greater(scan->window, SCAN_SHARE_ITEMS);
    return cut(request, scan, usual, lesser(threads, worth_sharing), SCAN_RANKED_UNIT);
}

quantile_job clr_plan_wavelet(const clr_request *request, const scan_job *scan, i64 most_keys) {
    return cut(request, scan, entries_within(scan, most_keys), 1, 1);
}

void clr_describe_wavelet(const clr_target *target, bool counts, dev_program *program) {
    extern const char *const clr_source_wavelet[];
    clr_describe_program(
        program, clr_source_wavelet, "scan_quantiles",
        (int)lesser(clr_fit_group(&target->limits, sizeof(u32)), SCAN_GROUP_ITEMS));
    clr_define(program, "COUNTS", counts);
}
