/* How many threads the host engine may use. */
#ifndef CLR_RUN_CORES_H
#define CLR_RUN_CORES_H

#include "plan/request.h"

enum { CLR_MOST_THREADS = 256 };

/* What the settings ask for, else the cores that clr_usable_cores() and the process's cgroups
 * allow. The quota of the cgroups is read once. */
int clr_thread_count(const clr_settings *settings);

#endif
