/* Copying from any array to any other of its shape, on the host and on devices. */
#ifndef CLR_RUN_TRANSFER_H
#define CLR_RUN_TRANSFER_H

#include "plan/request.h"

/* Casts as NumPy does, but rounds only once. The arrays do not overlap. */
clr_status clr_transfer(const clr_array *to, const clr_array *from, int axis_count,
                        const i64 *shape, const clr_settings *settings, clr_watcher watcher,
                        clr_error *error);

#endif
