/* Copying whole arrays to, from and within a device. */
#ifndef CLR_RUN_TRANSFER_H
#define CLR_RUN_TRANSFER_H

#include "plan/request.h"

/* Casts as NumPy does. Both arrays are complex or neither is, and they do not overlap. If only one
 * is on a device, `to` is C-contiguous and in native byte order. */
clr_status clr_transfer(const clr_array *to, const clr_array *from, int axis_count,
                        const i64 *shape, const clr_settings *settings, clr_watcher watcher,
                        clr_error *error);

#endif
