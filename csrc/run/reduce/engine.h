/* What run.c needs of an engine. There are two: the host, and a device. */
#ifndef CLR_RUN_REDUCE_ENGINE_H
#define CLR_RUN_REDUCE_ENGINE_H

#include "plan/launch.h"
#include "run/runner.h"

typedef struct clr_engine clr_engine;

/* One problem on one engine, or one worker thread's part in it. */
typedef struct clr_run {
    clr_runner runner;
    const clr_engine *engine;
    const clr_problem *problem;
    const clr_location *results; /* by FORMULA_ */
    bool in_share;               /* of work that threads do side by side */
    bool on_worker;              /* not on the calling thread */
    bool redoing;                /* so the elements that it reads are no progress */
    bool begun;                  /* a tile has been fed */

    job job;
    i64 first_output; /* of the outputs in hand */
    struct {
        i64 held, capacity;
    } parts; /* of their records */
    clr_pages records;
    clr_pages finished; /* the host's copy of results that belong on a device */

    /* The host engine's */
    memories host;
    clr_pages gathered;
    u64 host_notes[NOTES];
    i64 few_records[64]; /* spares a small call the allocation */

    /* The device engine's */
    struct {
        dev_memory x, y, records, results, readback;
    } device;
    enum { CLR_TO_PLACE, CLR_TO_READBACK, CLR_TO_SCRATCH } results_route;
    bool will_redo; /* so results with marks may stay in scratch memory for the exact tier */
    struct {
        dev_memory memory; /* or null */
        i64 first_output, outputs, offsets_bytes[PLAIN_FORMULAS];
    } unfetched;
    u32 redone_so_far; /* the readback's running count, as last read */
    int group_limit; /* set, with a failure, if a built kernel needs smaller groups than planned */
} clr_run;

/* On a device, reserve(), traverse() and merge() only queue work. feed() waits if the queue is far
 * ahead, and the last three always wait. */
struct clr_engine {
    /* Makes a tile's elements available to the kernels. */
    clr_status (*feed)(clr_run *, const clr_plan *, const clr_box *kept, const clr_box *reduced,
                       clr_tile *);
    /* Makes room for at least `least` parts of job.outputs records, and `*parts` if it can. */
    clr_status (*reserve)(clr_run *, const clr_plan *, i64 least, i64 *parts);
    clr_status (*traverse)(clr_run *, const clr_plan *, const clr_launch *);
    /* Merges the parts into one. */
    clr_status (*merge)(clr_run *, const clr_plan *, i64 parts);
    /* The notes that the traversals have made so far. */
    clr_status (*take_notes)(clr_run *, unsigned *notes);
    /* Ends the outputs in hand: finishes their parts, unless job.finish says that the traversal
     * has, and brings the results where they belong. */
    clr_status (*collect)(clr_run *, const clr_plan *, i64 parts, unsigned *notes);
    /* Redoes those of the outputs in hand whose results are marked as unproven, and counts them in
     * the report. The tile that was fed has all their elements. */
    clr_status (*redo)(clr_run *, const clr_plan *, const clr_launch *);
};

extern const clr_engine clr_host_engine, clr_device_engine;

/* ---- host_engine.c, for both engines ---- */

/* Where a result of the outputs in hand starts, and its length, in bytes. */
i64 clr_result_start(const clr_run *run, int result);
i64 clr_result_length(const clr_run *run, int result);

/* Adds the outputs in hand to the request's sink, each at most once. It stops at the first on which
 * the fast tier has only a bound, with NOTE_UNPROVEN. */
clr_status clr_sink_outputs(const clr_run *run, const clr_plan *plan, const memories *m,
                            unsigned *notes);

/* Finishes records in host memory, and delivers them to the sink or the results. A lone result goes
 * to `instead`, unless that is null. */
clr_status clr_finish_on_host(clr_run *run, const clr_plan *plan, const void *records, i64 parts,
                              void *instead, unsigned *notes);

/* The first FORMULA_ that the job wants. */
int clr_first_result(const job *j);

/* ---- device_results.c: where a device leaves results, and their way to the host ---- */

/* Chooses the memory that the next launch finishes the outputs in hand into. */
clr_status clr_aim_at_results(clr_run *run, bool kernel_reads_results);

/* The same for a redo, which reads the results too, and may have to be sent them. */
clr_status clr_await_marked_results(clr_run *run);

clr_status clr_await_notes(clr_run *run, unsigned *notes);

/* Brings finished results where they belong, unless their marks are about to be redone. */
clr_status clr_await_results(clr_run *run, unsigned *notes);

/* Brings any results that were left for that, and takes them in hand. */
clr_status clr_await_unfetched(clr_run *run);

/* Brings the records to the host, from the readback or from scratch memory, and finishes them.
 */
clr_status clr_await_records(clr_run *run, const clr_plan *plan, i64 parts, bool in_readback,
                             unsigned *notes);

#endif
