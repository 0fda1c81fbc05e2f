/* What the host tells the kernels of selection. Slices go in rounds. In each, either teams or
 * readings leave the keys of the wanted ranks in searches, and a last launch makes results of
 * those.
 */
#ifndef CLR_KERNELS_SELECT_GPU_JOB_H
#define CLR_KERNELS_SELECT_GPU_JOB_H

#include "kernels/select/search.h"
#include "kernels/select/tuning.h"

#define SELECT_TEAMS 0
#define SELECT_COUNT 1
#define SELECT_NARROW 2
#define SELECT_FINISH 3
#define SELECT_STAGES 4

enum { READ_X, READ_LABELS, READ_MASK, READ_SECOND_MASK, READ_ARRAYS };

enum { SELECT_DIMENSIONS = 6 };

/* A tile's columns, or its rows. Innermost first. */
typedef struct {
    i64 strides_bytes[SELECT_DIMENSIONS][READ_ARRAYS];
    u32 extents[SELECT_DIMENSIONS];
    u32 dimensions, items;
} select_box;

enum { ONE_GROUP, GROUPS_BY_LABELS, GROUPS_BY_OFFSETS };

typedef struct {
    ranking wanted;
    key_digit digit;

    /* The tile */
    select_box columns, rows;
    i64 offsets_bytes[READ_ARRAYS];
    i64 first_row; /* among all, as the offsets of groups count */
    i32 grouping, label_type, labels_are_swapped, is_swapped;
    i32 masks, mask_keeps[2];
    i32 columns_are_inner;

    /* The round has these groups of the tile's columns. The state starts with the fractions. */
    i64 first_group, groups;
    i64 searches_offset_bytes, counts_offset_bytes;
    /* For the next reading, narrowing makes the searches and clears so many words of counts. */
    i64 next_searches_offset_bytes, next_counts_offset_bytes, next_words;
    i64 results_offset_bytes, q_step_bytes, group_step_bytes, column_step_bytes;
    u64 note_tag;

    /* A work-group has `span` columns, and a team of work-items for each, or for each target. */
    u32 span, team;
    u32 parts, part_rows; /* of a reading */
    u32 counts_locally, unused;
} select_job;

#endif
