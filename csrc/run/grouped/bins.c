/* The labels of a histogram, on the host and on a device. */
#include "kernels/grouped/cpu/vectors.h"
#include "run/grouped/grouped.h"
#include "run/trials/trial.h"

void clr_prepare_bins(clr_grouped_run *run) {
    const clr_bins *bins = &run->problem.request->groups.bins;
    if (!bins->count || bins->bounds.at.buffer || !clr_best_vectors()) return;
    run->bin_line = clr_best_vectors()->fit_line(clr_host_address(bins->bounds.at.offset_bytes),
                                                 bins->count, bins->bounds.dtype.type);
}

void clr_bin_on_host(const clr_grouped_run *run, const clr_grouped_tile *tile, u8 *scratch) {
    const clr_grouped_vectors *vectors = clr_best_vectors();
    bins_job j = tile->binning;
    const u8 *values = tile->values_source == CLR_IN_SCRATCH
                           ? scratch + j.values_offset_bytes
                           : clr_host_address(j.values_offset_bytes);
    const u8 *bounds = clr_host_address(j.bounds_offset_bytes);
    j.values_offset_bytes = j.bounds_offset_bytes = 0;
    u32 done = 0;
    if (vectors) {
        vectors->label_in_bins(&j, &run->bin_line, values, (const i64 *)bounds,
                               (i32 *)(scratch + j.labels_offset_bytes));
        done = j.items - j.items % (u32)vectors->lanes;
    }
    label_values(&j, values, bounds, scratch, done, j.items);
}

clr_status clr_queue_binning(const clr_runner *runner, bins_job j, dev_memory values,
                             dev_memory bounds, dev_memory scratch) {
    dev_program program;
    dev_kernel *kernel = NULL;
    clr_describe_grouped(&runner->target, NULL, CLR_BINS, 0, &program);
    CLR_TRY(clr_find_kernel(runner, &program, &clr_bins_cases, NULL, &kernel));
    const i64 groups = clr_share_grouped(&runner->target, CLR_BINS, program.group_items, &j);
    const dev_memory memories[] = {values, bounds, scratch};
    return CLR_QUEUE_LAUNCH(runner, kernel, groups, memories, &j);
}
