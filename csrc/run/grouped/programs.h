/* The programs of grouped reductions on a device, and their launches. */
#ifndef CLR_RUN_GROUPED_PROGRAMS_H
#define CLR_RUN_GROUPED_PROGRAMS_H

#include "run/grouped/grouped.h"

typedef struct {
    clr_grouped_run *run;
    dev_stream *stream;
    dev_memory memories[TILE_OPERANDS + 2]; /* as grouped_add.cl has them */
} clr_grouped_launcher;

enum { CLR_TABLE = TILE_OPERANDS, CLR_ORDER };
enum { SLOT_TABLE, SLOT_RESULTS, SLOT_GATHERED, SLOT_ORDER };

/* Each sets the fields of the job that say how the work is shared. */
clr_status clr_launch_add(clr_grouped_launcher *l, tile_job *j);
clr_status clr_launch_survey(const clr_grouped_launcher *l, tile_job *j);
clr_status clr_launch_upkeep(const clr_grouped_launcher *l, upkeep_job *j, dev_memory memory,
                             dev_memory offsets);
clr_status clr_launch_finish(const clr_grouped_launcher *l, finish_job *j, dev_memory results);

/* Waits for the results. It sets `*marked` if it has left some unproven. */
clr_status clr_run_strip(const clr_grouped_launcher *l, strip_job *j, dev_memory results,
                         bool *marked);

/* The rows that the table can take between carries. */
i64 clr_rows_between_carries(const clr_target *target, const table_form *table);

/* Whether only rows that are listed by group reach the program. */
bool clr_needs_order(const dev_program *program);

/* Whether the cells need the finishing kernel that has the widest numbers. */
bool clr_needs_widest_numbers(const clr_grouped_run *run);

extern const char *const clr_source_grouped_survey[], *const clr_source_grouped_strip[];

#endif
