/* How a work-group shares its loads and stores, in the programs of one ELEMENT.
 *
 * Work-items that each read their own segment would touch as many cache lines in every load. So
 * they go through their segments in stages, of a cache line each. Together they bring a stage into
 * local memory, line by line; then each takes its chunks from there, and leaves its entries in
 * their place. Elsewhere a segment is one stage, and its chunks come straight from memory. */
#ifndef CLR_KERNELS_SCAN_GPU_STAGE_H
#define CLR_KERNELS_SCAN_GPU_STAGE_H

#include "kernels/scan/access.h"

/* All work-items of a group go through as many stages. */
#define EACH_STAGE(start, m, steps)                                                                \
    for (i64 start = 0, all = most_of_group(m, steps); (start) < all; (start) += STAGE_STEPS)

#define EACH_CHUNK(done, start, steps)                                                             \
    for (i64 done = (start); (done) < lesser(steps, (start) + STAGE_STEPS); (done) += CHUNK)

#if !IS_COMMON

#define STAGE_STEPS ((i64)1 << 62)
#define most_of_group(m, steps) (steps)
#define load_stage(j, m, p, range, start, left, sides) ((void)0)
#define store_stage(j, m, p, range, start) ((void)0)
#define fetch_chunk(terms, side, j, m, p, range, done, count)                                      \
    fetch(terms, j, m, p, range, (side) == LEAVING ? (done) - (j)->window : (done), count)
#define deliver_chunk deliver

#else

#define STAGE_STEPS (SCAN_STAGE_BYTES / TYPE_BYTES(ELEMENT))

#if TYPE_BYTES(ELEMENT) == 4
typedef u32 staged;
#else
typedef u64 staged;
#endif

/* A work-item's part of a stage starts `at` bytes into an array, which has the steps `from` to
 * `to` of it. */
typedef struct __attribute__((aligned(16))) {
    i64 at;
    i32 from, to;
} stage_part;

typedef struct scan_stage {
    stage_part loaded[1 + HAS_WINDOW][GROUP], stored[GROUP];
    staged items[1 + HAS_WINDOW][GROUP]
                [STAGE_STEPS + 1]; /* the odd length spreads them over the banks */
    u32 stages;
} scan_stage;

INLINE i64 most_of_group(const scan_memories *m, i64 steps) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) m->stage->stages = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_max(&m->stage->stages, (u32)divide_up(steps, STAGE_STEPS));
    barrier(CLK_LOCAL_MEM_FENCE);
    return (i64)m->stage->stages * STAGE_STEPS;
}

INLINE stage_part part_at(const scan_job *j, const scan_place *p, int array, i64 position,
                          i64 end) {
    const stage_part part = {p->at[array][0] + position * j->step[array],
                             (i32)lesser(greater(-position, 0), STAGE_STEPS),
                             (i32)lesser(greater(end - position, 0), STAGE_STEPS)};
    return part;
}

/* How a stage is moved. Where steps are long, it is the lines that are neighbours, and a work-item
 * moves its own part. */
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

/* Some steps of one part, which a work-item moves together. */
typedef struct {
    int member, step, steps;
    int from, to; /* of the piece's steps, as of a part's */
    i64 at;
    bool is_wide;
} stage_piece;

#define EACH_PIECE(k, way)                                                                         \
    UNROLL_ON_GPU                                                                                  \
    for (int k = 0; k < STAGE_STEPS; k += (way) == MOVE_WIDELY ? WIDE_STEPS : 1)

#define EACH_OF(i, piece)                                                                          \
    UNROLL                                                                                         \
    for (int i = 0; i < WIDE_STEPS; i++)                                                           \
        if (i < (piece).steps)

/* The piece that a work-item moves after k steps. `way` is a constant. */
INLINE stage_piece piece_after(int k, int way, local const stage_part *parts, i64 step_bytes,
                               i64 *own_bytes) {
    const u32 steps = way == MOVE_WIDELY ? WIDE_STEPS : 1, id = (u32)get_local_id(0) % GROUP;
    const u32 number = k * GROUP + id * steps;
    const int member = (int)(way == MOVE_OWN ? id : number / STAGE_STEPS);
    const int step = way == MOVE_OWN ? k : (int)(number % STAGE_STEPS);
    const stage_part part = parts[member];
    const stage_piece piece = {member,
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

/* All loads come first, so that they overlap. */
INLINE void load_pieces(const scan_job *j, const scan_memories *m, int side, int way) {
    const staged missing = j->skip_nan ? (staged)NAN_BITS(ELEMENT) : 0;
    staged found[STAGE_STEPS + WIDE_STEPS];
    i64 own_bytes = m->stage->loaded[side][get_local_id(0)].at;
    EACH_PIECE(k, way) {
        const stage_piece piece =
            piece_after(k, way, m->stage->loaded[side], j->step[SCAN_X], &own_bytes);
        GLOBAL const staged *first = (GLOBAL const staged *)(m->x + piece.at);
        if (piece.is_wide) {
            const wide_piece all = *(GLOBAL const wide_piece *)first;
            EACH_OF(i, piece) found[k + i] = all.at[i];
        } else {
            EACH_OF(i, piece) found[k + i] = i >= piece.from && i < piece.to ? first[i] : missing;
        }
    }
    EACH_PIECE(k, way) {
        const stage_piece piece = piece_after(k, way, m->stage->loaded[side], 0, &own_bytes);
        EACH_OF(i, piece) m->stage->items[side][piece.member][piece.step + i] = found[k + i];
    }
}

/* Each work-item asks for one cache line of the next stage, if it has steps `left` for that. */
INLINE void prefetch_next(const scan_job *j, const scan_memories *m, local const stage_part *parts,
                          int way, i64 left) {
    const int id = (int)get_local_id(0),
              step = way == MOVE_OWN ? id % STAGE_STEPS : STAGE_STEPS - 1;
    if (left > STAGE_STEPS)
        PREFETCH(m->x + parts[id].at + (STAGE_STEPS + step) * j->step[SCAN_X], 2);
}

/* Brings what fetch() would find from `start` on, and with two `sides` what leaves meanwhile. */
INLINE void load_stage(const scan_job *j, const scan_memories *m, const scan_place *p,
                       const scan_range *range, i64 start, i64 left, int sides) {
    for (int side = 0; side < sides; side++)
        m->stage->loaded[side][get_local_id(0)] =
            part_at(j, p, SCAN_X, range->first[0] + start - side * j->window, range->end[0]);
    barrier(CLK_LOCAL_MEM_FENCE); /* and the last stage is done with */
    NO_UNROLL
    for (int side = 0; side < sides; side++) {
        const int way = way_to_move(j, SCAN_X, m->x, m->stage->loaded[side]);
        prefetch_next(j, m, m->stage->loaded[side], way, left);
        switch (way) {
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
        EACH_OF(i, piece) all.at[i] = m->stage->items[ENTERING][piece.member][piece.step + i];
        if (piece.is_wide) {
            *(GLOBAL wide_piece *)first = all;
        } else {
            EACH_OF(i, piece) {
                if (i >= piece.from && i < piece.to) first[i] = all.at[i];
            }
        }
    }
}

INLINE void store_stage(const scan_job *j, const scan_memories *m, const scan_place *p,
                        const scan_range *range, i64 start) {
    m->stage->stored[get_local_id(0)] =
        part_at(j, p, SCAN_OUT, range->first[0] + start - j->lead, j->entries);
    barrier(CLK_LOCAL_MEM_FENCE);
    switch (way_to_move(j, SCAN_OUT, m->out, m->stage->stored)) {
    case MOVE_OWN: store_pieces(j, m, MOVE_OWN); break;
    case MOVE_SINGLY: store_pieces(j, m, MOVE_SINGLY); break;
    default: store_pieces(j, m, MOVE_WIDELY); break;
    }
}

INLINE local staged *own_steps(const scan_memories *m, int side, i64 done) {
    return m->stage->items[side * HAS_WINDOW][get_local_id(0)] + (u32)done % STAGE_STEPS;
}

INLINE void fetch_chunk(scan_term (*terms)[LANES], int side, const scan_job *j,
                        const scan_memories *m, const scan_place *p, const scan_range *range,
                        i64 done, int count) {
    EACH_STEP(count) terms[k][0] = term_of(own_steps(m, side, done)[k], ELEMENT);
}

INLINE void deliver_chunk(u64 (*bits)[LANES], const scan_job *j, const scan_memories *m,
                          const scan_place *p, const scan_range *range, i64 done, int count) {
    EACH_STEP(count) own_steps(m, ENTERING, done)[k] = (staged)bits[k][0];
}

#endif

#endif
