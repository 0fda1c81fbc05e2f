/* Which cores a call may use. Affinity belongs to a thread, and new threads inherit it. */
#ifndef CLR_BASE_AFFINITY_H
#define CLR_BASE_AFFINITY_H

#include <sched.h>

/* With OMP_PROC_BIND, an OpenMP runtime binds the main thread to the first of its places, and so
 * every thread that Python starts later. That is no limit on the process. If `cores` is such a
 * first place, this adds the runtime's other places, which lie within what the process was given.
 */
void clr_undo_openmp_binding(cpu_set_t *cores);

/* The calling thread's affinity, without OpenMP's binding. It is empty on a machine with more cores
 * than a cpu_set_t holds. */
void clr_usable_cores(cpu_set_t *cores);

#endif
