/* What run.c needs of an engine. There are two: the host, and a device. */
#ifndef CLR_RUN_REDUCE_ENGINE_H
#define CLR_RUN_REDUCE_ENGINE_H

#include "device/device.h"
#include "plan/launch.h"
#include "run/progress.h"

/* Whole pages of host memory that grow on demand. */
typedef struct {
    void *start;
    i64 bytes;
} clr_block;

typedef struct clr_engine clr_engine;

/* One problem on one engine, or one worker thread's part in it. */
typedef struct clr_run {
    const clr_engine *engine;
    const clr_problem *problem;
    clr_target target;
    const clr_location *results; /* by FORMULA_ */
    clr_report *report;
    clr_error *error;
    clr_progress *progress;
    bool in_share;  /* of work that threads do side by side */
    bool on_worker; /* not on the calling thread */
    bool redoing;   /* what it reads is no progress */

    job job;
    i64 first_output; /* of the outputs in hand */
    struct {
        i64 held, capacity;
    } parts; /* of their records */

    bool begun; /* a tile has been fed */
    clr_block records, scratch, finished;

    /* The host engine's */
    memories host;
    u64 host_notes[NOTES];
    i64 few_records[64]; /* spares a small call the allocation */

    /* The device engine's */
    dev_stream *stream;
    struct {
        dev_memory x, y, records, results, notes;
    } device;
    i64 items_queued;     /* since the last wait */
    clr_reach wrapped[2]; /* the host memory under x and y */
    enum { CLR_TO_PLACE, CLR_TO_READBACK, CLR_TO_SCRATCH } results_route;
    bool will_redo; /* so unproven results may wait for that in scratch memory */
    struct {
        dev_memory memory; /* or null */
        i64 first_output, outputs, offsets_bytes[PLAIN_FORMULAS];
    } waiting;
    u32 redone_so_far; /* the readback's running count, as last read */
    int group_limit; /* set, with a failure, if a built kernel needs smaller groups than planned */
} clr_run;

struct clr_engine {
    /* Makes a tile's elements available to the kernels. */
    clr_status (*feed)(clr_run *, const clr_plan *, const clr_box *kept, const clr_box *reduced,
                       clr_tile *);
    /* Makes room for at least `least` parts of job.outputs records, and `*parts` if it can. */
    clr_status (*reserve)(clr_run *, const clr_plan *, i64 least, i64 *parts);
    clr_status (*traverse)(clr_run *, const clr_plan *, const clr_launch *);
    /* Waits for the traversals so far, and gives the notes that they have made. */
    clr_status (*take_notes)(clr_run *, unsigned *notes);
    /* Merges the parts into one. */
    clr_status (*merge)(clr_run *, const clr_plan *, i64 parts);
    /* Ends the outputs in hand: finishes their parts, unless job.finish says that the traversal
     * has, and brings the results where they belong. */
    clr_status (*collect)(clr_run *, const clr_plan *, i64 parts, unsigned *notes);
    /* Redoes those of the outputs in hand whose results are marked as unproven, and counts them in
     * the report. The tile that was fed has all their elements. */
    clr_status (*redo)(clr_run *, const clr_plan *, const clr_launch *);
};

extern const clr_engine clr_host_engine, clr_device_engine;

/* Reads from the run's device, and counts the bytes. */
clr_status clr_download(clr_run *run, dev_memory from, i64 offset_bytes, i64 bytes, void *to);

/* Brings any results that wait on the run's device where they belong, and takes them in hand. */
clr_status clr_fetch_waiting(clr_run *run);

/* The host engine's services to the other. */

clr_status clr_grow(clr_block *block, i64 bytes, clr_error *error);

/* Where a result of the outputs in hand starts, and its length. */
i64 clr_result_start(const clr_run *run, int result);
i64 clr_result_length(const clr_run *run, int result);

/* Finishes records in host memory, and delivers them to the sink or the results. A lone result goes
 * to `instead`, unless that is null. */
clr_status clr_finish_on_host(clr_run *run, const clr_plan *plan, const void *records, i64 parts,
                              void *instead, unsigned *notes);

/* The first FORMULA_ that the job wants. */
int clr_first_result(const job *j);

/* The notes that were made with this note_tag. */
unsigned clr_read_notes(u64 note_tag, const u64 *slots);

#endif
