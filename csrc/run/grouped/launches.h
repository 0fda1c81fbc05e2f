/* The launches of a grouped reduction on a device. Each finds the tile and the table in
 * run->device, and sets the fields of its job that share out the work. */
#ifndef CLR_RUN_GROUPED_LAUNCHES_H
#define CLR_RUN_GROUPED_LAUNCHES_H

#include "run/grouped/grouped.h"

clr_status clr_queue_add(clr_grouped_run *run, tile_job *j);
clr_status clr_queue_survey(clr_grouped_run *run, tile_job *j);
clr_status clr_queue_upkeep(clr_grouped_run *run, upkeep_job *j, dev_memory memory,
                            dev_memory offsets);
clr_status clr_queue_finish(clr_grouped_run *run, finish_job *j, dev_memory results);

/* Makes its notes in the readback, with the tag that it leaves in the job. */
clr_status clr_queue_strip(clr_grouped_run *run, strip_job *j, dev_memory results);

#endif
