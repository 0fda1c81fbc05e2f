/* The host's traversal for long outputs of floats in the exact tier. The vector code of
 * grouped/cpu/condense.h sums each run of elements into a few integers, if most of the elements
 * have exponents near each other. Only the other elements, the outliers, are added singly. */
#ifndef CLR_KERNELS_REDUCE_CPU_CONDENSED_HOST_H
#define CLR_KERNELS_REDUCE_CPU_CONDENSED_HOST_H

#include "kernels/grouped/cpu/vectors.h"
#include "kernels/reduce/cpu/runs.h"

/* A part is a multiple of the first limb's unit, even if its own unit is smaller. */
INLINE void add_part(state *s, int degree, sum_part part) {
    if (part.value == 0) return;
    const int excess = (int)greater((i64)degree * LEAST_UNIT(ELEMENT) - part.exponent, 0);
    const u64 magnitude = part.value < 0 ? -(u64)part.value : (u64)part.value;
    const number x = {magnitude >> excess, part.exponent + excess, 0, part.value < 0};
    sums_add(&s->sums, degree, x, true);
}

INLINE void add_singly(state *s, const job *j, const memories *m, place first, place step,
                       int items) {
    add_vectors(s, j, m, &(vector_walk){first, step, items, 1, 0});
}

/* Adds a run of `items` elements, `step` apart. */
static void condense_run(state *s, const job *j, const memories *m, place first, place step,
                         int items) {
    const int bytes = TYPE_BYTES(ELEMENT);
    const int fields = !HAS_PRODUCTS ? FIELDS_OF_SUM
                       : READS_Y(j)  ? FIELD_SUM(OF_XY) | FIELD_PAIRS
                                     : FIELD_SUM(OF_XX) | (HAS_SUM ? FIELDS_OF_SUM : 0);
    const tile_job run = {
        .table.form = {.element = ELEMENT, .fields = fields, .types = {ELEMENT, ELEMENT}},
        .at = {[OPERAND_X] = {first.x * bytes, 0, step.x * bytes},
               [OPERAND_Y] = {first.y * bytes, 0, step.y * bytes},
               [TILE_MASK] = {j->mask_offset + first.y, 0, step.y}},
        .rows_inner = true,
        .masked = j->masked,
        .skip_nan = SKIPS_NAN(j)};
    clr_condensed found;
    const tile_memory memory = {
        .arrays = {[OPERAND_X] = m->x, [OPERAND_Y] = m->y, [TILE_MASK] = m->y}};
    if (!clr_best_vectors()->condense(&run, memory, items, &found)) {
        add_singly(s, j, m, first, step, items);
        return;
    }
    s->count += found.count - found.outliers;
    NO_UNROLL
    for (int k = 0; k < CONDENSED_PARTS; k++) {
        EACH_DEGREE add_part(s, degree, found.parts[degree - 1][k]);
    }
    for (int k = 0; k < found.outliers; k++)
        add_singly(s, j, m, advance(first, step, found.places[k]), step, 1);
    repeat_note(j, *m, NOTE_SHORT_CUT);
}

/* With one column to each `outer`, rows and columns are the same. */
INLINE bool has_rows(const job *j) { return j->outputs == j->outer && j->inner > 1; }

INLINE bool condenses(const job *j) {
    return (has_rows(j) ? j->inner : j->middle) >= SHORTEST_RUN && !j->reduction.magnitudes &&
           j->reduction.result_type[FORMULA_MAX] < 0 && clr_best_vectors();
}

enum { STRIP_WIDTH = RUN_STRIP_BYTES / TYPE_BYTES(ELEMENT) };

/* Adds a run of each of STRIP_WIDTH columns. The columns are read from a copy, since rows far
 * apart would crowd each other out of the cache. */
static void condense_strip(state *states, const job *j, const memories *m, place first, place step,
                           int items) {
    _Alignas(64) ITEM copy[RUN_STRIP_ROWS][STRIP_WIDTH];
    const ITEM *from = (const ITEM *)m->x + first.x;
    for (int row = 0; row < items; row++, from += step.x) {
        PREFETCH((size_t)from + 2 * RUN_STRIP_BYTES, 2);
        memcpy(copy[row], from, RUN_STRIP_BYTES);
    }
    memories own = *m;
    own.x = (const u8 *)copy;
    first.x = 0;
    step.x = STRIP_WIDTH;
    for (int k = 0; k < STRIP_WIDTH; k++)
        condense_run(&states[k], j, &own, along_inner(j, first, k), step, items);
}

/* Adds the tile's elements of one output, or of a strip of them. */
static void condense(state *states, const job *j, const memories *m, u32 output, bool is_strip) {
    const bool rows = has_rows(j);
    const i64 length = rows ? j->inner : j->middle;
    const i64 runs = divide_up(length, is_strip ? RUN_STRIP_ROWS : LONGEST_RUN);
    const place step = rows ? inner_step(j, 1) : middle_step(j, 1);
    for (u32 middle = 0; middle < (rows ? j->middle : 1); middle++) {
        place p = rows ? place_of(j, output, middle, 0)
                       : place_of(j, output / j->inner, 0, output % j->inner);
        for (i64 run = 0; run < runs; run++) {
            const int items = (int)(length * (run + 1) / runs - length * run / runs);
            (is_strip ? condense_strip : condense_run)(states, j, m, p, step, items);
            p = advance(p, step, items);
        }
    }
}

/* Does a whole launch, which on the host has one part. False if the launch does not suit. */
static bool condense_outputs(const job *j, const memories *m) {
    if (!condenses(j)) return false;
    state states[STRIP_WIDTH];
    for (u32 output = 0, width = 0; output < j->outputs; output += width) {
        const bool is_strip =
            !has_rows(j) && j->x.inner == 1 && output % j->inner + STRIP_WIDTH <= j->inner;
        width = is_strip ? STRIP_WIDTH : 1;
        for (u32 k = 0; k < width; k++) state_init(&states[k]);
        condense(states, j, m, output, is_strip);
        leave_state(states, j, m, 0, output, (int)width);
    }
    return true;
}

#endif
