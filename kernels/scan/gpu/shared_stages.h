/* How a work-group of a common program shares its loads and stores.
 *
 * If each work-item read its own segment, every load would touch one cache line for each work-item,
 * and use a few bytes of each. So a stage is one cache line of every segment. The group brings a
 * stage into local memory, with neighbouring work-items on neighbouring elements. Then each
 * work-item takes its own chunks from there, and leaves its entries in their place. */
#ifndef CLR_KERNELS_SCAN_GPU_SHARED_STAGES_H
#define CLR_KERNELS_SCAN_GPU_SHARED_STAGES_H

#include "kernels/scan/bounds.h"
#include "kernels/scan/state.h"

#define STAGE_STEPS (SCAN_STAGE_BYTES / TYPE_BYTES(ELEMENT))

#if TYPE_BYTES(ELEMENT) == 4
typedef u32 staged;
#else
typedef u64 staged;
#endif

/* One work-item's part of a stage starts `at` bytes into an array. Only its steps `from` to `to`
 * lie inside the line. */
typedef struct __attribute__((aligned(16))) {
    i64 at;
    i32 from, to;
} stage_part;

typedef struct scan_stage {
    stage_part loaded[1 + HAS_WINDOW][GROUP], stored[GROUP];
    /* The odd length spreads the parts over the banks of local memory. */
    staged values[1 + HAS_WINDOW][GROUP][STAGE_STEPS + 1];
    u32 stages;
} scan_stage;

/* The most steps that any work-item of the group has, in whole stages. */
INLINE i64 most_of_group(const scan_item *item, i64 steps) {
    local scan_stage *stage = item->memories->stage;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) stage->stages = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(&stage->stages, (u32)divide_up(steps, STAGE_STEPS));
    barrier(CLK_LOCAL_MEM_FENCE);
    return (i64)stage->stages * STAGE_STEPS;
}

INLINE stage_part part_at(const scan_item *item, int array, i64 position, i64 end) {
    const stage_part part = {item->at[array][0] + position * item->job->step[array],
                             steps_before(0, position, STAGE_STEPS),
                             steps_before(end, position, STAGE_STEPS)};
    return part;
}

/* How a stage is moved: the group moves each part together, an element or 16 bytes to a work-item.
 * But where steps are long, the lines are the neighbours, and each work-item moves its own part. */
enum { MOVE_OWN, MOVE_SINGLY, MOVE_WIDELY };

#define WIDE_STEPS (16 / TYPE_BYTES(ELEMENT))

typedef struct __attribute__((aligned(16))) {
    staged at[WIDE_STEPS];
} wide_piece;

INLINE int way_to_move(const scan_job *j, int array, GLOBAL const u8 *memory,
                       local const stage_part *parts) {
    const i64 step = j->step[array];
    if (step >= SCAN_LONG_STEP_BYTES || step <= -SCAN_LONG_STEP_BYTES) return MOVE_OWN;
    const bool aligned = ((size_t)memory | parts[0].at | parts[GROUP - 1].at) % 16 == 0;
    return j->wide && step == TYPE_BYTES(ELEMENT) && aligned ? MOVE_WIDELY : MOVE_SINGLY;
}

/* What a work-item moves at once: `steps` steps of the part of `owner`, from `step` on. */
typedef struct {
    int owner, step, steps;
    int from, to; /* inside the line, counted from `step` */
    i64 at;
    bool is_wide; /* one aligned access moves it */
} stage_piece;

#define EACH_PIECE(k, way)                                                                         \
    UNROLL_ON_GPU                                                                                  \
    for (int k = 0; k < STAGE_STEPS; k += (way) == MOVE_WIDELY ? WIDE_STEPS : 1)

#define EACH_OF(i, piece)                                                                          \
    UNROLL                                                                                         \
    for (int i = 0; i < WIDE_STEPS; i++)                                                           \
        if (i < (piece).steps)

/* The piece that a work-item moves once it has moved k steps. `way` is a constant. `own_bytes`
 * follows the work-item's own part from call to call, which saves a multiplication. */
INLINE stage_piece piece_after(int k, int way, local const stage_part *parts, i64 step_bytes,
                               i64 *own_bytes) {
    const u32 steps = way == MOVE_WIDELY ? WIDE_STEPS : 1, id = (u32)get_local_id(0) % GROUP;
    const u32 number = k * GROUP + id * steps;
    const int owner = (int)(way == MOVE_OWN ? id : number / STAGE_STEPS);
    const int step = way == MOVE_OWN ? k : (int)(number % STAGE_STEPS);
    const stage_part part = parts[owner];
    const stage_piece piece = {owner,
                               step,
                               (int)steps,
                               part.from - step,
                               part.to - step,
                               way == MOVE_OWN ? *own_bytes : part.at + step * step_bytes,
                               way == MOVE_WIDELY && part.from <= step &&
                                   step + WIDE_STEPS <= part.to && part.at % 16 == 0};
    *own_bytes += step_bytes;
    return piece;
}

/* All loads come before the first store to local memory, so that they overlap. */
INLINE void load_pieces(const scan_job *j, const scan_memories *m, int side, int way) {
    const staged missing = j->skip_nan ? (staged)NAN_BITS(ELEMENT) : 0;
    local const stage_part *parts = m->stage->loaded[side];
    staged found[STAGE_STEPS + WIDE_STEPS];
    i64 own_bytes = parts[get_local_id(0)].at;
    EACH_PIECE(k, way) {
        const stage_piece piece = piece_after(k, way, parts, j->step[SCAN_X], &own_bytes);
        GLOBAL const staged *first = (GLOBAL const staged *)(m->x + piece.at);
        if (piece.is_wide) {
            const wide_piece all = *(GLOBAL const wide_piece *)first;
            EACH_OF(i, piece) found[k + i] = all.at[i];
        } else {
            EACH_OF(i, piece) found[k + i] = i >= piece.from && i < piece.to ? first[i] : missing;
        }
    }
    EACH_PIECE(k, way) {
        const stage_piece piece = piece_after(k, way, parts, 0, &own_bytes);
        EACH_OF(i, piece) m->stage->values[side][piece.owner][piece.step + i] = found[k + i];
    }
}

/* Brings the elements of `range` from step `start` on, and with two `sides` those that leave. */
INLINE void load_stage(const scan_item *item, const scan_range *range, i64 start, int sides) {
    const scan_job *j = item->job;
    const scan_memories *m = item->memories;
    for (int side = 0; side < sides; side++)
        m->stage->loaded[side][get_local_id(0)] =
            part_at(item, SCAN_X, range->first[0] + start - lag_of(j, side), range->end[0]);
    barrier(CLK_LOCAL_MEM_FENCE); /* It also ends all use of the last stage. */
    NO_UNROLL
    for (int side = 0; side < sides; side++) {
        switch (way_to_move(j, SCAN_X, m->x, m->stage->loaded[side])) {
        case MOVE_OWN: load_pieces(j, m, side, MOVE_OWN); break;
        case MOVE_SINGLY: load_pieces(j, m, side, MOVE_SINGLY); break;
        default: load_pieces(j, m, side, MOVE_WIDELY); break;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void store_pieces(const scan_job *j, const scan_memories *m, int way) {
    i64 own_bytes = m->stage->stored[get_local_id(0)].at;
    EACH_PIECE(k, way) {
        const stage_piece piece =
            piece_after(k, way, m->stage->stored, j->step[SCAN_OUT], &own_bytes);
        GLOBAL staged *first = (GLOBAL staged *)(m->out + piece.at);
        wide_piece all;
        EACH_OF(i, piece) all.at[i] = m->stage->values[ENTERING][piece.owner][piece.step + i];
        if (piece.is_wide) {
            *(GLOBAL wide_piece *)first = all;
        } else {
            EACH_OF(i, piece) {
                if (i >= piece.from && i < piece.to) first[i] = all.at[i];
            }
        }
    }
}

INLINE void store_stage(const scan_item *item, i64 start) {
    const scan_job *j = item->job;
    const scan_memories *m = item->memories;
    m->stage->stored[get_local_id(0)] =
        part_at(item, SCAN_OUT, item->ahead.first[0] + start - j->lead, j->entries);
    barrier(CLK_LOCAL_MEM_FENCE);
    switch (way_to_move(j, SCAN_OUT, m->out, m->stage->stored)) {
    case MOVE_OWN: store_pieces(j, m, MOVE_OWN); break;
    case MOVE_SINGLY: store_pieces(j, m, MOVE_SINGLY); break;
    default: store_pieces(j, m, MOVE_WIDELY); break;
    }
}

/* The work-item's own chunk that starts at step `done`. */
INLINE local staged *own_chunk(const scan_item *item, int side, i64 done) {
    local scan_stage *stage = item->memories->stage;
    return stage->values[side * HAS_WINDOW][get_local_id(0)] + (u32)done % STAGE_STEPS;
}

INLINE void fetch_chunk(scan_term (*terms)[LANES], int side, const scan_item *item,
                        const scan_range *range, i64 done, int count) {
    EACH_STEP(count) terms[k][0] = term_of(own_chunk(item, side, done)[k], ELEMENT);
}

INLINE void deliver_chunk(u64 (*bits)[LANES], const scan_item *item, i64 done, int count) {
    EACH_STEP(count) own_chunk(item, ENTERING, done)[k] = (staged)bits[k][0];
}

#endif
