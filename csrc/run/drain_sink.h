/* Puts the pages of a sink together as a state, and merges those that have the same cells. */
#ifndef CLR_RUN_DRAIN_SINK_H
#define CLR_RUN_DRAIN_SINK_H

#include "run/progress.h"
#include "state/sink.h"

/* Once all sheets are back, makes the new state. `progress` is only polled, and may be null. */
clr_status clr_drain_sink(clr_sink *sink, const clr_settings *settings, clr_progress *progress,
                          clr_partial *made, clr_error *error);

#endif
