/* The OpenCL programs: their source, and the defines that specialise it. */
#ifndef CLR_CORE_PROGRAMS_H
#define CLR_CORE_PROGRAMS_H

#include "copy.h"
#include "core/launch.h"
#include "opencl/stream.h"

void clr_traversal_program(const clr_plan *plan, const clr_launch *launch, ocl_program *program);

void clr_merge_program(const clr_plan *plan, int group_items, ocl_program *program);

/* Enqueues a copy on the device. */
clr_status clr_copy_on_device(ocl_stream *stream, const ocl_limits *limits, const copy_job *copy,
                              ocl_memory from, ocl_memory to, clr_error *error);

#endif
