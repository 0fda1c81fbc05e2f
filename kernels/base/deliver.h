/* Writing results and notes. */
#ifndef CLR_KERNELS_BASE_DELIVER_H
#define CLR_KERNELS_BASE_DELIVER_H

#include "kernels/base/element.h"

/* Where the first `lanes` lanes of a finished state go. */
typedef struct {
    const job *job;
    memories memory;
    i64 output; /* of the first lane */
    int lanes;
} outlet;

INLINE int result_type(outlet out, int result) { return out.job->reduction.result_type[result]; }

INLINE bool wants(outlet out, int result) { return result_type(out, result) >= 0; }

/* Work-items that make the same note race, but to store the same value. */
INLINE void make_note(outlet out, int note) { out.memory.notes[note] = out.job->note_tag; }

/* For a note that many workers make often. Reading it first keeps its cache line shared. */
INLINE void repeat_note(const job *j, memories m, int note) {
    if (m.notes[note] != j->note_tag) m.notes[note] = j->note_tag;
}

/* Makes the note if a lane in use has a nonzero `reason`. */
INLINE void note_if(outlet out, int note, longs reason) {
    if (ANY((reason != 0) & (LANE_NUMBERS(i64) < out.lanes))) make_note(out, note);
}

INLINE GLOBAL u8 *result_address(outlet out, int result, int lane) {
    return out.memory.results + (out.job->result_offset_bytes[result] +
                                 (out.output + lane) * TYPE_BYTES(result_type(out, result)));
}

INLINE void deliver_lane(outlet out, int result, int lane, u64 bits) {
    store_bits(result_address(out, result, lane), result_type(out, result), bits);
}

OUTLINE void deliver_each(outlet out, int result, const u64 *each) {
    for (int lane = 0; lane < out.lanes; lane++) deliver_lane(out, result, lane, each[lane]);
}

/* Integers wrap to the result's type; floats are in it already. */
INLINE void deliver(outlet out, int result, ulongs bits) {
    if (!wants(out, result)) return;
    const int type = result_type(out, result);
    if (type == TYPE_BOOL) bits = PICK(u64, bits == SPLAT(u64, 0), bits, SPLAT(u64, 1));
    if (out.lanes == LANES && TYPE_BYTES(type) == 8) {
        STORE(u64, bits, (GLOBAL u64 *)result_address(out, result, 0));
    } else if (out.lanes == LANES && TYPE_BYTES(type) == 4) {
        STORE(u32, CONVERT(u32, bits), (GLOBAL u32 *)result_address(out, result, 0));
    } else if (LANES <= 8 && out.lanes == LANES && TYPE_BYTES(type) == 1) {
        STORE(u8, CONVERT(u8, bits), result_address(out, result, 0));
    } else {
        u64 each[LANES];
        STORE(u64, bits, each);
        deliver_each(out, result, each);
    }
}

/* `initial` for each lane, or zero. The lanes of a complex sum alternate between components. */
INLINE ulongs initial_terms(outlet out) {
    const reduction_terms *r = &out.job->reduction;
    return PICK(u64, ((out.output + LANE_NUMBERS(i64)) & SPLAT(i64, 1)) == 0,
                SPLAT(u64, r->initial[0]), SPLAT(u64, r->initial[1]));
}

#endif
