/* Where the elements and the entries of an item lie. Each lane has an item of its own. */
#ifndef CLR_KERNELS_SCAN_PLACE_H
#define CLR_KERNELS_SCAN_PLACE_H

#include "kernels/scan/chunk.h"
#include "kernels/scan/state.h"

#define EACH_LANE for (int lane = 0; lane < LANES; lane++)

typedef struct {
    i64 at[SCAN_ARRAYS][LANES]; /* of the line */
    i64 outer[LANES], inner[LANES], segment[LANES];
    bool abreast[2]; /* in x and in out, the lanes are neighbours */
} scan_place;

/* For each lane, some elements of its line. */
typedef struct {
    i64 first[LANES], end[LANES];
} scan_range;

/* Divides `*rest`, and returns the remainder. */
INLINE i64 take_digit(i64 *rest, i64 base) {
    const i64 all = *rest;
    if (base == 1) return 0;
    *rest = all < base ? 0 : all >> 32 ? all / base : (i64)((u32)all / (u32)base);
    return all - *rest * base;
}

#if LANES > 1
/* Most lanes have the lines next to the first one's, which takes no division to find. */
INLINE bool follow_first_lane(scan_place *p, const scan_job *j, i64 first_item) {
    const bool across = j->across > 1;
    i64 line = p->outer[0] * j->across + p->inner[0];
    if (first_item + LANES > j->end_item || (!across && j->segments > 1) ||
        take_digit(&line, j->extent[0]) + LANES > j->extent[0])
        return false;
    const longs lanes = LANE_NUMBERS(i64);
    STORE(i64, p->inner[0] + lanes * (i64)across, p->inner);
    STORE(i64, p->outer[0] + lanes * (i64)!across, p->outer);
    STORE(i64, SPLAT(i64, p->segment[0]), p->segment);
    for (int a = 0; a < SCAN_ARRAYS; a++)
        STORE(i64, p->at[a][0] + lanes * j->stride[0][a], p->at[a]);
    p->abreast[SCAN_X] = j->stride[0][SCAN_X] == TYPE_BYTES(j->type);
    p->abreast[SCAN_OUT] = j->stride[0][SCAN_OUT] == TYPE_BYTES(j->result_type);
    return true;
}
#endif

/* Lanes past the launch's last item repeat it. */
OUTLINE void locate(scan_place *p, const scan_job *j, i64 first_item) {
    p->abreast[SCAN_X] = p->abreast[SCAN_OUT] = LANES > 1;
    NO_UNROLL
    EACH_LANE {
#if LANES > 1
        if (lane == 1 && follow_first_lane(p, j, first_item)) return;
#endif
        i64 rest = lesser(first_item + lane, j->end_item - 1), at[SCAN_ARRAYS];
        p->inner[lane] = take_digit(&rest, j->across);
        p->segment[lane] = j->first_segment + take_digit(&rest, j->segments);
        p->outer[lane] = rest;
        rest = rest * j->across + p->inner[lane];
        UNROLL
        for (int a = 0; a < SCAN_ARRAYS; a++) at[a] = j->offset[a];
        UNROLL_ON_GPU
        for (int d = 0; d < SCAN_DIMENSIONS; d++) {
            if (d >= j->dimensions) break;
            const i64 index = take_digit(&rest, j->extent[d]);
            UNROLL
            for (int a = 0; a < SCAN_ARRAYS; a++) at[a] += index * j->stride[d][a];
        }
        UNROLL
        for (int a = 0; a < SCAN_ARRAYS; a++) p->at[a][lane] = at[a];
        UNROLL
        for (int a = SCAN_X; a <= SCAN_OUT; a++) {
            const i64 bytes = TYPE_BYTES(a == SCAN_X ? j->type : j->result_type);
            p->abreast[a] &=
                p->segment[lane] == p->segment[0] && at[a] == p->at[a][0] + lane * bytes;
        }
    }
}

#endif
