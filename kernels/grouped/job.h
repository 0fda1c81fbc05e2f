/* What the host tells the kernels of grouped, weighted and paired reductions.
 *
 * The elements are rows, which are reduced and have labels, times columns, which are kept. A table
 * has a cell for each group and column. A cell is 64-bit words that start as zeros, and change only
 * by integer addition, by `or` and by taking the greater. So the order of the elements is of no
 * account, and neither is how they are shared out. */
#ifndef CLR_KERNELS_GROUPED_JOB_H
#define CLR_KERNELS_GROUPED_JOB_H

#include "kernels/base/number.h"
#include "kernels/stats/table.h"

/* A cell starts with a word of SPECIAL_ bits. Then come those of these FIELD_s that it has:
 *
 *   GREATEST, LEAST   the greatest key_of() an element, in the usual and in the reverse order
 *   POSITION          the number of rows from the first that has that key to the end
 *   COUNT, NONZERO    of the elements
 *   SUM(of)           the limbs of each sum */

/* The SPECIAL_ bits of the terms of x, y and xy lie this far up their word. */
#define SPECIALS_SHIFT(of) (3 * (of))

/* A sum is signed limbs, each of which counts units 2^16 times those of the one before. A term adds
 * at most (2^24 - 1) * 2^15 to a limb, and carrying leaves less than 2^16, so a limb can take
 * CARRY_ROWS terms. Where there are more, SPARE_LIMBS on top take the carries of 2^56 rows. */
#define LIMB_BITS 16
#define CARRY_ROWS (1 << 24)
#define SPARE_LIMBS 2
STATIC_ASSERT(((((u64)1 << 24) - 1) << (LIMB_BITS - 1)) * CARRY_ROWS + (1 << LIMB_BITS) < (u64)1
                                                                                              << 63,
              "no limb overflows between carries");

/* A work-group that keeps all cells in local memory adds only the low LIMB_BITS of each limb to
 * that limb of the table, and the rest to the next limb. The table then takes this many rows. */
#define NEAR_CARRY_ROWS ((i64)CARRY_ROWS << (LIMB_BITS - 1))

/* The most that anchors.h adds up at a time, and the cells that it can add to. */
#define ANCHORED_TERMS 2048
#define CAN_ANCHOR(element, fields)                                                                \
    (TYPE_IS_FLOAT(element) && !((fields) & (FIELDS_OF_KEYS | FIELD_NONZERO)))

/* A part of an exact sum that anchors.h has made: value * 2^exponent. */
typedef struct {
    i64 value;
    int exponent;
} anchored_part;

/* A term goes into this many limbs, 32 bits apart. Elements are F32, F64, I64 or U64. */
#define TERM_PIECES(element, of) (((element) == TYPE_F32 ? 1 : 2) * ((of) >= OF_XX ? 2 : 1))

/* All five sums of float64 values with every exponent take 1068. */
#define MOST_CELL_WORDS 1088

/* A sum has only the limbs that the exponents in the data can reach. */
typedef struct {
    i32 word;  /* of its first limb */
    i32 first; /* that limb counts units of 2^(LIMB_BITS * first) */
    i32 limbs;
} sum_form;

typedef struct {
    i32 element, fields;
    i32 words, spare_limbs;
    i32 greatest, least, position, count, nonzero; /* the word of each */
    i32 first_added;                               /* the words from this one on are added to */
    i32 least_exponent[2], exponent_span[2];       /* of x and y, as decode() has them */
    sum_form sums[CELL_SUMS];
} cell_form;

/* Word w of cell c in copy k is at k * copy_step + c * cell_step + w * word_step. Workers that have
 * no atomic operations each add to a copy of their own. */
typedef struct {
    cell_form form;
    i64 copy_step, cell_step, word_step;
    u32 cells, copies;
} table_form;

/* Item (o, i) of a tile is at offset + o * outer + i * inner, in bytes. */
typedef struct {
    i64 offset, outer, inner;
} byte_strides;

enum { TILE_X, TILE_Y, TILE_MASK, TILE_LABELS, TILE_OPERANDS };

/* Some rows of the table's columns: fewer than 2^31 elements. */
typedef struct {
    table_form table;
    byte_strides at[TILE_OPERANDS];
    i64 first_group; /* of the table */
    i64 rows_left;   /* from the tile's first to the end of all */
    u32 groups;
    u32 group_step, column_step; /* in cells */
    u32 outer, inner;
    u32 rows_inner;
    u32 label_bytes; /* 4 or 8; with 0, all rows are in group 0 */
    u32 masked;      /* 0, MASK_KEEPS or MASK_HIDES */
    u32 skip_nan;
    u32 dense; /* one run of neighbours with no mask, aligned for loads of LOAD_WIDTH */
    u32 span;  /* a worker's share, as each traversal counts it */
    u32 round; /* a ROUND_ */
    u32 near_cells, near_copies; /* that a work-group keeps in local memory */
    u32 near_words;              /* of each: all but the spare limbs at its end */
    u32 near_inverse;            /* 2^32 / near_cells, rounded up */
    u32 unused;
} tile_job;

#define LOAD_WIDTH 4

/* Atomic maxima have 32 bits, so a GPU finds a key and its position half a word at a time, each
 * among the elements that match the halves before. All else is done in the first round. */
enum { ROUND_KEY_HIGH, ROUND_KEY_LOW, ROUND_POSITION_HIGH, ROUND_POSITION_LOW, ROUNDS };

typedef struct {
    GLOBAL const u8 *x;
    GLOBAL const u8 *y;
    GLOBAL const u8 *mask;
    GLOBAL const u8 *labels;
    GLOBAL u64 *table;
} tile_memory;

#define TILE_PARAMETERS                                                                            \
    GLOBAL const u8 *x, GLOBAL const u8 *y, GLOBAL const u8 *mask, GLOBAL const u8 *labels,        \
        GLOBAL u64 *table

enum { MOST_OUTPUTS = 8 };

typedef struct {
    i64 offset_bytes; /* of the first cell's result */
    u64 initial;      /* in the `type` */
    i32 formula, of, type, has_initial;
} output_form;

/* The results of `run` cells are neighbours, and then `gap` places are passed over. */
typedef struct {
    table_form table;
    output_form outputs[MOST_OUTPUTS];
    u64 ddof; /* a double's bits */
    i64 rows, gap;
    u32 run;
    u32 output_count;
    u32 skip_nan;
    u32 span;   /* cells to a work-item */
    u32 redoes; /* only the cells whose first output is UNPROVEN_BITS */
    u32 unused;
} finish_job;

INLINE i64 place_of_cell(const finish_job *j, u32 cell) {
    return cell + (j->gap ? cell / j->run * j->gap : 0);
}

/* A tile of all rows, and its results. */
typedef struct {
    tile_job tile;
    finish_job finish;
    u64 note_tag; /* as a reduction's job has it */
    i32 one;      /* 1, where the compiler cannot see it */
    i32 unused;
} strip_job;

enum { UPKEEP_CLEAR, UPKEEP_CARRY, UPKEEP_LABEL };

/* A work-item does `span` of the `items`: words to clear, cells to carry or rows to label. */
typedef struct {
    table_form table;
    i64 items, span;
    i64 first_row, groups, offsets_offset_bytes, labels_offset_bytes;
    i32 upkeep, unused;
} upkeep_job;

#endif
