#include "run/host_copy.h"

#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "kernels/tuning.h"
#include "run/convert.h"
#include "run/threads.h"

typedef struct {
    copy_job job;
    const clr_loops *loops;
    u8 *to;
    bool uncached;
    bool
        whole_complex; /* an item of the job is a complex number, whose components are neighbours */
    i64 shares;
} copy_task;

/* Past the cache, which spares reading the target before it is overwritten. */
static void move_uncached(u8 *to, const u8 *from, size_t bytes) {
    size_t done = 0;
#ifdef __SSE2__
    if (bytes >= 4096) {
        done = -(uintptr_t)to % 64;
        memcpy(to, from, done);
        for (; done + 16 <= bytes; done += 16)
            _mm_stream_si128((__m128i *)(to + done),
                             _mm_loadu_si128((const __m128i *)(from + done)));
        _mm_sfence();
    }
#endif
    memcpy(to + done, from + done, bytes - done);
}

/* Fetches, converts and stores, but leaves out each step that it can. */
static void copy_values(const copy_task *task, const u8 *from, i64 from_step, u8 *to, i64 to_step,
                        i64 count, bool negate) {
    const copy_job *c = &task->job;
    /* A truth is a byte of 0 or 1 already. */
    const int via = c->via_type,
              last = via == TYPE_BOOL && c->from_type != via && c->to_type == TYPE_U8 ? via
                                                                                      : c->to_type;
    const int types[] = {c->from_type, via, last};
    const int from_bytes = TYPE_BYTES(c->from_type), to_bytes = TYPE_BYTES(c->to_type);
    const bool fetches = c->from_swapped || from_step != from_bytes || negate;
    const bool stores = c->to_swapped || to_step != to_bytes || negate;
    for (i64 done = 0; done < count; done += CLR_BATCH) {
        const i64 n = lesser(CLR_BATCH, count - done);
        _Alignas(64) u8 batches[3][CLR_BATCH * 8];
        u8 *target = to + done * to_step,
           *at = fetches ? batches[0] : (u8 *)from + done * from_step;
        if (fetches)
            task->loops->move(at, from_bytes, from + done * from_step, from_step, n, from_bytes,
                              c->from_swapped);
        for (int step = 1; step <= 2; step++) {
            if (types[step] == types[step - 1]) continue;
            u8 *next = !stores && types[step] == last ? target : batches[step];
            task->loops->cast(next, types[step], at, types[step - 1], n);
            at = next;
        }
        /* The last byte has the sign. */
        for (i64 k = 1; negate && k <= n; k++) at[k * to_bytes - 1] ^= 0x80;
        if (at != target)
            task->loops->move(target, to_step, at, to_bytes, n, to_bytes, c->to_swapped);
    }
}

static void copy_mask(const copy_task *task, const u8 *from, u8 *to, i64 count) {
    const copy_job *c = &task->job;
    const i64 from_step = c->from_stride[0], to_step = c->to_stride[0];
    for (i64 done = 0; done < count; done += CLR_BATCH) {
        const i64 n = lesser(CLR_BATCH, count - done);
        u8 source[CLR_BATCH], target[CLR_BATCH], *place = to + done * to_step;
        if (from_step != 1)
            task->loops->move(source, 1, from + done * from_step, from_step, n, 1, false);
        if (to_step != 1) task->loops->move(target, 1, place, to_step, n, 1, false);
        task->loops->mask(to_step == 1 ? place : target, from_step == 1 ? from + done : source, n,
                          c->action == COPY_KEEP_TRUE, c->refine);
        if (to_step != 1) task->loops->move(place, to_step, target, 1, n, 1, false);
    }
}

/* The target is dense. */
static void copy_complex(const copy_task *task, const u8 *from, u8 *to, i64 count, int twist) {
    const copy_job *c = &task->job;
    const int bytes = TYPE_BYTES(c->from_type);
    const i64 step = c->from_stride[0];
    for (i64 done = 0; done < count; done += CLR_BATCH) {
        const i64 n = lesser(CLR_BATCH, count - done);
        _Alignas(64) u8 batch[CLR_BATCH * 16];
        u8 *target = to + done * c->to_stride[0], *dense = c->action == COPY_VALUE ? target : batch;
        const u8 *at = from + done * step;
        if (step != 2 * bytes) {
            for (int k = 0; k < 2 * bytes; k += 8)
                task->loops->move(dense + k, 2 * bytes, at + k, step, n, 8, false);
            if (c->from_swapped)
                for (i64 k = 0; k < 2 * n; k++)
                    store_bits(dense + k * bytes, c->from_type,
                               load_element(dense + k * bytes, c->from_type, true));
            at = dense;
        } else if (c->from_swapped || dense == target) {
            task->loops->move(dense, bytes, at, bytes, 2 * n, bytes, c->from_swapped);
            at = dense;
        }
        if (c->action != COPY_VALUE) task->loops->take_apart(c, target, at, c->from_type, n, twist);
    }
}

/* Copies along the innermost dimension, by the quickest way that does what copy_element() would. */
static void copy_run(const copy_task *task, const u8 *from, u8 *to, i64 count, int twist) {
    const copy_job *c = &task->job;
    const i64 from_step = c->from_stride[0], to_step = c->to_stride[0];
    const int bytes = TYPE_BYTES(c->from_type);
    const bool factor = c->action == COPY_FACTOR || c->action == COPY_CONJUGATE_FACTOR;
    if (task->whole_complex) {
        copy_complex(task, from, to, count, twist);
    } else if (c->action == COPY_VALUE && !c->from_real) {
        const bool swap = c->from_swapped != c->to_swapped;
        if (c->from_type != c->via_type || c->via_type != c->to_type)
            copy_values(task, from, from_step, to, to_step, count, false);
        else if (task->uncached && !swap && from_step == bytes && to_step == bytes)
            move_uncached(to, from, (size_t)(count * bytes));
        else
            task->loops->move(to, to_step, from, from_step, count, bytes, swap);
    } else if ((factor || c->action == COPY_VALUE) && c->twist_stride[0] == 0) {
        static const u8 zero[8];
        const ptrdiff_t component = factor ? factor_component(twist) : twist & 1;
        const bool is_zero = c->from_real && component;
        copy_values(task, is_zero ? zero : from + component * bytes, is_zero ? 0 : from_step, to,
                    to_step, count, factor && factor_is_negated(c->action, twist));
    } else if (c->action == COPY_KEEP_TRUE || c->action == COPY_KEEP_FALSE) {
        copy_mask(task, from, to, count);
    } else {
        for (i64 k = 0; k < count; k++)
            copy_element(c, from + k * from_step, to + k * to_step,
                         twist + (int)k * c->twist_stride[0]);
    }
}

static void copy_range(const copy_task *task, i64 position, i64 end) {
    const copy_job *c = &task->job;
    while (position < end) {
        i64 from = c->from_offset, to = c->to_offset, rest = position, place[2] = {0, 0};
        int twist = c->twist;
        for (int d = 0; rest > 0; d++) {
            const i64 at = rest % c->extent[d];
            rest /= c->extent[d];
            from += at * c->from_stride[d];
            to += at * c->to_stride[d];
            twist += (int)at * c->twist_stride[d];
            if (d < 2) place[d] = at;
        }
        /* Whole runs follow each other without a division. */
        do {
            const i64 count = lesser(c->extent[0] - place[0], end - position);
            copy_run(task, clr_host_address(from), task->to + to, count, twist);
            position += count;
            from += c->from_stride[1];
            to += c->to_stride[1];
            twist += c->twist_stride[1];
        } while (place[0] == 0 && position < end && ++place[1] < c->extent[1]);
    }
}

static void set_dimension(copy_job *to, int d, const copy_job *from, int source) {
    to->extent[d] = from->extent[source];
    to->from_stride[d] = from->from_stride[source];
    to->to_stride[d] = from->to_stride[source];
    to->twist_stride[d] = from->twist_stride[source];
}

/* Makes whole complex numbers the items, if no type changes and their target is dense. */
static bool join_components(copy_job *c) {
    const i64 to_bytes = TYPE_BYTES(c->to_type);
    if (c->action == COPY_NONZERO) return c->to_stride[0] == 1;
    if (c->from_real || (c->action != COPY_KEEP_NUMBER &&
                         (c->from_type != c->via_type || c->from_type != c->to_type)))
        return false;
    if (c->dimensions < 2 || c->extent[0] != 2 || c->twist_stride[0] != 1 ||
        c->twist_stride[1] != 0 || c->extent[1] < COPY_SHORT_RUN || c->to_stride[0] != to_bytes ||
        c->to_stride[1] != 2 * to_bytes)
        return false;
    for (int d = 1; d < c->dimensions; d++) set_dimension(c, d - 1, c, d);
    c->extent[--c->dimensions] = 0;
    c->items /= 2;
    return true;
}

static void prepare(copy_task *task, const copy_job *copy, void *to) {
    const clr_loops *loops = clr_host_loops();
    *task = (copy_task){.job = *copy, .loops = loops, .to = to};
    if ((task->whole_complex = join_components(&task->job))) return;

    /* A run has a fixed cost, so a short innermost dimension changes places with a longer one. */
    int longest = 0;
    for (int d = 1; d < copy->dimensions && copy->extent[longest] < COPY_SHORT_RUN; d++)
        if (copy->extent[d] > copy->extent[longest]) longest = d;
    set_dimension(&task->job, 0, copy, longest);
    set_dimension(&task->job, longest, copy, 0);
    if (copy->dimensions == 0) task->job.extent[0] = 1;
}

/* Where it transposes, runs read the same cache lines in turn, so they are cut to stay in cache. */
void clr_copy_on_host(const copy_job *copy, void *to) {
    copy_task task;
    prepare(&task, copy, to);
    copy_job *c = &task.job;
    const i64 length = c->extent[0], step = llabs(c->from_stride[0]);
    i64 most = length;
    if (c->dimensions > 1 && llabs(c->from_stride[1]) < lesser(step, 64) && !c->twist_stride[0])
        most = COPY_CACHED_BYTES / lesser(step, 64);
    const i64 runs = most < length ? c->items / length : 0;
    for (i64 left = length; left > 0; left -= most) {
        c->extent[0] = lesser(left, most);
        copy_range(&task, 0, runs ? runs * c->extent[0] : c->items);
        c->from_offset += most * c->from_stride[0];
        c->to_offset += most * c->to_stride[0];
    }
}

static clr_status copy_share(void *context, i64 share, int worker, clr_error *error) {
    (void)worker, (void)error;
    const copy_task *task = context;
    copy_range(task, task->job.items * share / task->shares,
               task->job.items * (share + 1) / task->shares);
    return CLR_OK;
}

int clr_copy_for_device(const copy_job *copy, void *to, int limit) {
    copy_task task;
    prepare(&task, copy, to);
    task.uncached = true;
    /* Elements that lie apart cost up to a cache line each. */
    const i64 step_bytes = lesser(llabs(task.job.from_stride[0]), 64);
    task.shares =
        greater(copy->items * greater(TYPE_BYTES(copy->to_type), step_bytes) / COPY_SHARE_BYTES, 1);
    const clr_work work = {copy_share, &task, task.shares, COPY_THREADS, limit, NULL};
    int threads = 0;
    clr_error none;
    clr_share_work(&work, &threads, &none);
    return threads;
}
