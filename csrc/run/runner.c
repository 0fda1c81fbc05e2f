#include "run/runner.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "run/float_mode.h"
#include "run/placement.h"

enum { HUGE_PAGE_BYTES = 2 << 20 };

void *clr_allocate(i64 bytes) {
    if (bytes < HUGE_PAGE_BYTES) return malloc((size_t)greater(bytes, 1));
    bytes = divide_up(bytes, HUGE_PAGE_BYTES) * HUGE_PAGE_BYTES;
    void *memory = aligned_alloc(HUGE_PAGE_BYTES, (size_t)bytes);
    if (memory) (void)madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
    return memory;
}

/* One released block is kept for each power of two in this range. malloc() would hand them back to
 * the system, and faulting them in again doubles the time of a small call. */
enum { LEAST_KEPT_BITS = 16, MOST_KEPT_BITS = 22 };
static void *_Atomic kept_blocks[MOST_KEPT_BITS + 1];

/* Of the kept block that would hold so many bytes; 0 if there is no such size. */
static int kept_bits(i64 bytes) {
    const int bits = 64 - leading_zeros((u64)(bytes - 1) | 1);
    return bits >= LEAST_KEPT_BITS && bits <= MOST_KEPT_BITS ? bits : 0;
}

void clr_release(clr_pages *pages) {
    const int bits = kept_bits(pages->bytes);
    free(bits ? atomic_exchange(&kept_blocks[bits], pages->start) : pages->start);
    *pages = (clr_pages){0};
}

clr_status clr_grow(clr_pages *pages, i64 bytes, clr_error *error) {
    if (pages->bytes >= bytes) return CLR_OK;
    clr_release(pages);
    const int bits = kept_bits(bytes);
    bytes = bits ? (i64)1 << bits : divide_up(bytes, CLR_PAGE_BYTES) * CLR_PAGE_BYTES;
    if (bits) pages->start = atomic_exchange(&kept_blocks[bits], NULL);
    if (!pages->start) pages->start = aligned_alloc(CLR_PAGE_BYTES, (size_t)bytes);
    pages->bytes = pages->start ? bytes : 0;
    if (pages->start) return CLR_OK;
    return clr_fail(error, CLR_NO_MEMORY, "cannot allocate %lld bytes of scratch memory",
                    (long long)bytes);
}

clr_status clr_start_runner(clr_runner *runner, const clr_request *request, dev_context *context) {
    const dev_device *device = context ? dev_context_device(context) : NULL;
    runner->context = context;
    runner->target = clr_target_for(request, device);
    runner->settings = &request->settings;
    runner->timed = request->timed;
    runner->lender = request->lender;
    *runner->report = (clr_report){.device = device, .kernel = "host"};
    *runner->progress =
        (clr_progress){.watcher = request->watcher, .total_bytes = clr_input_bytes(request)};
    for (int k = 0; context && k < CLR_ARRAYS; k++)
        CLR_TRY(dev_buffer_allows(request->arrays[k].at.buffer, DEV_READS, runner->error));
    return CLR_OK;
}

clr_status clr_run_step(clr_runner *runner, clr_step *step, void *run) {
    clr_float_mode mode;
    clr_enter_standard_mode(&mode);
    const double start = runner->timed ? clr_seconds() : 0;
    clr_status status = CLR_OK;
    if (runner->context)
        status = dev_stream_open(runner->context, runner->timed, &runner->stream, runner->error);
    if (runner->stream && runner->lender) dev_stream_borrow(runner->stream, runner->lender);
    if (status == CLR_OK) status = step(run);
    if (status == CLR_OK && runner->timed)
        runner->report->kernel_seconds +=
            runner->stream ? dev_kernel_seconds(runner->stream) : clr_seconds() - start;
    if (runner->stream) dev_stream_close(runner->stream);
    runner->stream = NULL;
    runner->items_queued = 0;
    clr_restore_mode(&mode);
    return status;
}

clr_status clr_share(const clr_runner *runner, clr_task *task, void *context, i64 shares,
                     int threads) {
    const clr_work work = {
        task, context, shares, threads, runner->target.threads, runner->progress};
    return clr_share_work(&work, &runner->report->threads, runner->error);
}

u64 clr_new_note_tag(void) {
    static atomic_uint_fast64_t last;
    return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

unsigned clr_read_notes(u64 note_tag, const u64 *notes) {
    unsigned made = 0;
    for (int note = 0; note < NOTES; note++) made |= (unsigned)(notes[note] == note_tag) << note;
    return made;
}
