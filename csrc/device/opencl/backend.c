#include "device/opencl/backend.h"

const dev_backend ocl_backend = {
    .context_of = ocl_own_context,
    .buffer_create = ocl_buffer_create,
    .buffer_destroy = ocl_buffer_destroy,
    .stream_open = ocl_stream_open,
    .stream_close = ocl_stream_close,
    .finish = ocl_finish,
    .kernel_create = ocl_kernel_create,
    .launch = ocl_launch,
    .scratch = ocl_scratch,
    .wrap = ocl_wrap,
    .read = ocl_read,
    .write = ocl_write,
    .readback = ocl_readback,
    .readback_read = ocl_readback_read,
    .stage_begin = ocl_stage_begin,
    .stage_send = ocl_stage_send,
    .stage_send_to = ocl_stage_send_to,
};
