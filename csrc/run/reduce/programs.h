/* The programs that devices build: their source, and the defines that specialise it. */
#ifndef CLR_RUN_REDUCE_PROGRAMS_H
#define CLR_RUN_REDUCE_PROGRAMS_H

#include "device/device.h"
#include "kernels/base/copy.h"
#include "plan/launch.h"

void clr_traversal_program(const clr_plan *plan, const clr_launch *launch, dev_program *program);

/* Returns the size of its work-groups. */
int clr_redo_program(const clr_plan *plan, const clr_launch *launch, dev_program *program);

void clr_merge_program(const clr_plan *plan, int group_items, dev_program *program);

/* Enqueues a copy on the device. */
clr_status clr_copy_on_device(dev_stream *stream, const dev_limits *limits, const copy_job *copy,
                              dev_memory from, dev_memory to, clr_error *error);

#endif
