/* The GPU-shaped traversal of rows: a team of work-items to each part of each output. */
#ifndef CLR_KERNELS_REDUCE_GPU_ROWS_H
#define CLR_KERNELS_REDUCE_GPU_ROWS_H

#include "kernels/reduce/gpu/sweep.h"

/* A wide load is of a dense row. */
INLINE place along_row(const job *j, place row, u32 at) {
    return LOAD_ITEMS == 1 ? along_inner(j, row, at) : along_dense(j, row, at);
}

/* Adds the share of a row that falls to worker `worker` of `workers`. Wide loads take what lies
 * between a head and a tail that are too short for one; y is aligned as x is. */
INLINE void add_row(accumulator *a, const job *j, memories m, place row, u32 worker, u32 workers) {
    const u32 head = min((u32)-row.x % LOAD_ITEMS, j->inner), tail = (j->inner - head) % LOAD_ITEMS;
    const u32 end = j->inner - tail;
    const place origin = {0, 0, 0};
    sweep(a, j, m, along_row(j, row, head + worker * LOAD_ITEMS),
          along_row(j, origin, workers * LOAD_ITEMS),
          share_of((end - head) / LOAD_ITEMS, worker, workers));
    NO_UNROLL
    for (u32 at = worker; at < head + tail; at += workers) {
        const place p = along_dense(j, row, at < head ? at : end + (at - head));
        const terms t = load_terms(j, m, p, 1, true, IS_FILTERED(j));
        accumulate(a, &t, 1, j);
    }
}

INLINE role role_in_rows(const job *j) {
    const u32 group = (u32)get_group_id(0), id = (u32)get_local_id(0);
    const u32 parts = j->middle_parts * j->inner_parts;
    const role r = {id % j->team, group / parts * j->span + id / j->team, group % parts};
    return r;
}

OUTLINE void add_share(accumulator *a, const job *j, memories m, role r) {
    const u32 abreast = LOAD_ITEMS == 1 ? j->abreast : 1, along = j->team / abreast;
    const u32 worker = r.part % j->inner_parts * along + r.member / abreast;
    for (u32 middle = r.part / j->inner_parts * abreast + r.member % abreast;
         middle < j->middle && !is_settled(a, j); middle += j->middle_parts * abreast)
        add_row(a, j, m, place_of(j, r.output, middle, 0), worker, j->inner_parts * along);
}

#if TRAVERSAL == TRAVERSAL_GROUP_BINS

#define SHARED_MEMORY SHARED bins_memory shared[1]

/* The team is the whole group. */
INLINE void group_bins(const job *j, memories m, local bins_memory *shared) {
    const role r = role_in_rows(j);
    bins b = bins_open(shared);
    add_share(&b, j, m, r);
    bins_close(&b, shared, record_at(j, m, j->first_part + r.part, r.output));
}

#else

#define SHARED_MEMORY TEAM_MEMORY

INLINE void group_rows(const job *j, memories m, local state *shared) {
    const role r = role_in_rows(j);
    state s;
    state_init(&s);
    if (r.output < j->outer) add_share(&s, j, m, r);
    merge_team(&s, shared, r.member, j->team, 1);
    if (j->outputs == 1 && get_local_id(0) == 0 && is_settled(&s, j))
        m.notes[NOTE_SETTLED] = j->note_tag;
    if (r.output < j->outer) leave_team(&s, j, m, r);
}

#endif

#endif
