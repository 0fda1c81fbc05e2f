/* What the host tells a scan kernel. items.h is where the kernel starts.
 *
 * A line is the elements along the scanned axis, for one place in the other axes. A scan has an
 * entry for each position of each line: a statistic of the window of elements that ends there. A
 * running sum is a window from which nothing leaves. bounds.h has the other kinds of window.
 *
 * Lines are cut into segments, and an item of work is one segment of one line. An item gathers the
 * state of the window that ends just before its segment, and goes on from entry to entry. So that
 * gathering is quick for any window, earlier launches build a pyramid of states: a node of level 0
 * stands for a segment, and a node of a higher level for SCAN_FAN nodes of the level below. */
#ifndef CLR_KERNELS_SCAN_JOB_H
#define CLR_KERNELS_SCAN_JOB_H

#include "kernels/arith/limbs.h"
#include "kernels/base/job.h"
#include "kernels/scan/tuning.h"

#define SCAN_FAN_BITS 3
#define SCAN_FAN (1 << SCAN_FAN_BITS)
#define SCAN_DIMENSIONS 6
#define SCAN_SUM_LIMBS LIMBS_FOR(TERM_BITS(TYPE_F64))

/* The offsets that each line has. The carry's is an index, and the others count bytes. The partner
 * is the distance from one component of a complex element to the other if NaNs are skipped, since
 * a NaN in either makes both missing. Otherwise it is 0. No job has both a carry and a y. */
enum { SCAN_X, SCAN_OUT, SCAN_MASK, SCAN_PARTNER, SCAN_Y, SCAN_W, SCAN_ARRAYS };
enum { SCAN_CARRY = SCAN_Y };

/* The kinds of a device's PROGRAM: see scan.cl. */
#define SCAN_REGULAR 0
#define SCAN_COMMON 1
#define SCAN_RESCALED 2
#define SCAN_GENERAL 3

/* The FIELDS of the general loops for a row of the table. The host has a build for each such set:
 * see csrc/plan/specialisations.txt. */
#define MOVING_FIELDS(fields, traits)                                                              \
    ((fields)&FIELDS_OF_KEYS                                                                       \
         ? FIELDS_OF_KEYS                                                                          \
         : (fields) | FIELD_COUNT | ((traits)&WEIGHTED ? FIELD_WEIGHTS | FIELD_W : 0))

/* The total of a segment of series.cl: a ball. */
#define SERIES_TOTAL_BYTES 24

/* Only the first items note a short cut, since a note may have to cross a bus. */
#define SCAN_NOTED_ITEMS 256

/* The exact sum of all that came before a line, in the form of each state. */
typedef struct {
    u64 high, low, error; /* the bits of a ball */
    u64 wrapped;
    i64 specials;
    limb_span used;
    i64 limbs[SCAN_SUM_LIMBS];
} scan_carry;

/* How the elements of one operand are read. */
typedef struct {
    i32 type, via_type; /* they are first converted to via_type */
    i32 swapped;        /* they are in the other byte order */
    i32 plain;          /* they are aligned, native, stay in their type, and have no partner */
} scan_operand;

typedef struct {
    i64 extent[SCAN_DIMENSIONS]; /* of the lines, innermost first */
    i64 stride[SCAN_DIMENSIONS][SCAN_ARRAYS];
    i64 offset[SCAN_ARRAYS], step[SCAN_ARRAYS]; /* the step is along a line */
    i64 lines;
    i64 across;        /* so many lines, one after the other, go to neighbouring items */
    i64 length;        /* of a line */
    i64 lead, entries; /* the window of entry k ends at element lead + k, which need not exist */
    i64 window;        /* its length, or about the greatest; 0 for a running sum of whole lines */
    i64 period;        /* not 0 if a line stands for many of this length: see clr_join_lines() */
    u64 row_mask;      /* not 0 if the lines are in the order of `rows`: see row_at() */
    i64 min_count;
    u64 ddof;                /* a double's bits */
    u64 note_tag, guard_tag; /* as a reduction's job has them */

    /* One launch. Item (outer * segments + segment) * across + inner belongs to the line
     * outer * across + inner. */
    i64 segment_length; /* of the pyramid's lowest level */
    i64 first_segment, segments;
    i64 first_item, end_item;
    i64 first_listed, listed; /* so many entries have listed bounds; 0 if windows are fixed */
    i32 levels;               /* that the pyramid has so far */
    i32 builds;               /* the launch adds a level, whose nodes are its segments */
    i32 redoes;               /* only the entries that hold UNPROVEN_BITS */

    i32 dimensions;
    i32 statistic, fields;              /* a FORMULA_, and the FIELDS of its general loops */
    i32 type, via_type, swapped, plain; /* of x */
    scan_operand others[OPERANDS - 1];
    i32 result_type;
    i32 masked, carries, skip_nan;
    i32 wide; /* loads and stores may take 16 bytes */
    i32 one;  /* 1, where the compiler cannot see it */
} scan_job;

typedef struct {
    GLOBAL const u8 *x, *y, *w;
    GLOBAL const u8 *mask;    /* nonzero where an element is missing */
    GLOBAL const u64 *rows;   /* in the order of their groups */
    GLOBAL const i64 *bounds; /* the first of each listed entry, and then the end of each */
    GLOBAL const scan_carry *carries;
    GLOBAL u64 *nodes;
    GLOBAL u8 *out;
#if ON_DEVICE
    bool *took_short_cut;
    local struct scan_stage *stage; /* see gpu/shared_stages.h */
#else
    _Atomic bool *took_short_cut;
    void *room; /* the thread's own, for general/pivots.h */
#endif
} scan_memories;

/* For a `scan_memories`, in its order. */
#define SCAN_INPUT_PARAMETERS                                                                      \
    GLOBAL const u8 *x, GLOBAL const u8 *y, GLOBAL const u8 *w, GLOBAL const u8 *mask,             \
        GLOBAL const u64 *rows, GLOBAL const i64 *bounds
#define SCAN_INPUTS x, y, w, mask, rows, bounds

INLINE scan_operand operand_of(const scan_job *j, int operand) {
    const scan_operand x = {j->type, j->via_type, j->swapped, j->plain};
    return operand == OPERAND_X ? x : j->others[operand - OPERAND_Y];
}

INLINE int array_of_operand(int operand) {
    return operand == OPERAND_X ? SCAN_X : SCAN_Y + operand - OPERAND_Y;
}

INLINE GLOBAL const u8 *memory_of(const scan_memories *m, int operand) {
    return operand == OPERAND_X ? m->x : operand == OPERAND_Y ? m->y : m->w;
}

/* Whether they are 64-bit integers that count exactly. */
INLINE bool has_long_terms(scan_operand o) {
    return (o.type == TYPE_I64 || o.type == TYPE_U64) && o.via_type == o.type;
}

/* Whether the job's states may have a scale. Other elements never need one, and narrower results of
 * float64 elements are too rare to be worth the code. */
INLINE bool may_scale(const scan_job *j) {
    return j->via_type == TYPE_F64 && j->result_type == TYPE_F64;
}

/* Whether a running sum of integers suits cpu/dense_host.h. */
INLINE bool runs_densely(const scan_job *j) {
    return j->plain && !j->masked && !TYPE_IS_FLOAT(j->type) && TYPE_BYTES(j->result_type) == 8 &&
           j->lead == 0 && j->entries == j->length && j->step[SCAN_X] == TYPE_BYTES(j->type) &&
           j->step[SCAN_OUT] == 8;
}

INLINE i64 nodes_of_line(i64 leaves, int level) { return leaves >> (SCAN_FAN_BITS * level); }

/* A line's nodes in all levels below this one. */
INLINE i64 nodes_below(i64 leaves, int level) {
    i64 nodes = 0;
    for (int below = 0; below < level; below++) nodes += nodes_of_line(leaves, below);
    return nodes;
}

#endif
