/* The functions of OpenCL's table. */
#ifndef CLR_DEVICE_OPENCL_BACKEND_H
#define CLR_DEVICE_OPENCL_BACKEND_H

#include "device/backend.h"

extern const dev_backend ocl_backend;

typeof(dev_context_of) ocl_own_context;      /* context.c */
typeof(dev_buffer_create) ocl_buffer_create; /* buffer.c */
typeof(dev_buffer_release) ocl_buffer_destroy;
typeof(dev_stream_open) ocl_stream_open; /* stream.c */
typeof(dev_stream_close) ocl_stream_close;
typeof(dev_finish) ocl_finish;
typeof(dev_kernel_for) ocl_kernel_create; /* kernel.c */
typeof(dev_launch) ocl_launch;
typeof(dev_scratch) ocl_scratch; /* memory.c */
typeof(dev_wrap) ocl_wrap;
typeof(dev_read) ocl_read;
typeof(dev_write) ocl_write;
typeof(dev_readback) ocl_readback; /* readback.c */
typeof(dev_readback_read) ocl_readback_read;
typeof(dev_stage_begin) ocl_stage_begin; /* staging.c */
typeof(dev_stage_send) ocl_stage_send;
typeof(dev_stage_send_to) ocl_stage_send_to;

#endif
