#include "run/threads.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "base/affinity.h"
#include "kernels/tuning.h"
#include "run/float_mode.h"

enum { STACK_BYTES = 1 << 20 };

/* Work that is on offer. It lives on its caller's stack. */
typedef struct offer {
    const clr_work *work;
    _Atomic i64 next_share;
    atomic_int inside; /* workers; changed under the lock */
    atomic_bool failed;
    clr_error *error;
    pthread_cond_t emptied;
    int places; /* for workers */
    bool taken[CLR_MOST_THREADS], used[CLR_MOST_THREADS];
    struct offer *next;
} offer;

/* The lock guards all below, and the plain fields of each offer. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, fork_lock = PTHREAD_MUTEX_INITIALIZER;
static offer *offers;
static pthread_t threads[CLR_MOST_THREADS];
static int thread_count, sleeping, seeking; /* the last are awake, with nothing to do yet */
static sem_t alarm_bell;
static cpu_set_t cores_of_threads; /* those of the latest caller */

static atomic_uint offers_made;
static atomic_bool retiring;
static atomic_int busy; /* callers and workers that are doing shares */
static _Thread_local int own_calls;

static void *work_until_retired(void *unused);

static bool has_room(const offer *o) {
    return o->inside < o->places && busy < o->work->limit && o->next_share < o->work->shares &&
           !o->failed && !retiring;
}

static void start_thread(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all, before; /* signals stay with the program's own threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&threads[thread_count], &attributes, work_until_retired, NULL) == 0) {
        pthread_setaffinity_np(threads[thread_count], sizeof cores_of_threads, &cores_of_threads);
        pthread_setname_np(threads[thread_count++], "clreduce");
        seeking++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

static void wake_one(void) {
    sleeping--;
    seeking++;
    sem_post(&alarm_bell);
}

/* Each thread brings in two more, which spares the caller waking them all. */
static void recruit(const offer *o) {
    for (int k = 0; k < 2 && has_room(o) && o->inside + seeking < o->places; k++) {
        if (sleeping)
            wake_one();
        else if (thread_count + 1 < o->work->limit)
            start_thread();
    }
}

static void fail(offer *o, const clr_error *error) {
    if (!atomic_exchange(&o->failed, true)) *o->error = *error;
}

/* Returns false if there was none to take. */
static bool take_share(offer *o, int worker) {
    const i64 share = o->failed ? o->work->shares : o->next_share++;
    if (share >= o->work->shares) return false;
    clr_error error;
    o->used[worker] = true;
    if (o->work->task(o->work->context, share, worker, &error) != CLR_OK) fail(o, &error);
    return true;
}

/* Entered and left with the lock held. */
static void join(offer *o) {
    int worker = 1;
    while (o->taken[worker]) worker++;
    o->taken[worker] = true;
    o->inside++;
    busy++;
    seeking--;
    recruit(o);
    pthread_mutex_unlock(&lock);
    while (!retiring && busy <= o->work->limit && take_share(o, worker)) continue;
    pthread_mutex_lock(&lock);
    o->taken[worker] = false;
    busy--;
    seeking++;
    if (--o->inside == 0) pthread_cond_signal(&o->emptied);
}

/* Waits a moment for what is likely to happen within it, since sleeping and waking take longer. */
#define LINGER_WHILE(condition)                                                                    \
    for (const double until = clr_seconds() + LINGER_SECONDS;                                      \
         (condition) && clr_seconds() < until;)                                                    \
    sched_yield()

static void *work_until_retired(void *unused) {
    clr_float_mode mode;
    clr_enter_standard_mode(&mode);
    pthread_mutex_lock(&lock);
    while (!retiring) {
        offer *o = offers;
        while (o && !has_room(o)) o = o->next;
        if (o) {
            join(o);
            continue;
        }
        const unsigned seen = offers_made;
        pthread_mutex_unlock(&lock);
        LINGER_WHILE(offers_made == seen && !retiring);
        pthread_mutex_lock(&lock);
        if (offers_made != seen || retiring) continue;
        seeking--, sleeping++;
        pthread_mutex_unlock(&lock);
        while (sem_wait(&alarm_bell) != 0) continue;
        pthread_mutex_lock(&lock);
    }
    seeking--;
    pthread_mutex_unlock(&lock);
    return unused;
}

/* Every share that a worker has begun is complete at the fork, so a call that forks from a callback
 * can go on in both processes. */
static void before_fork(void) {
    pthread_mutex_lock(&fork_lock);
    pthread_mutex_lock(&lock);
    retiring = true;
    while (sleeping) wake_one();
    pthread_mutex_unlock(&lock);
    for (int k = 0; k < thread_count; k++) pthread_join(threads[k], NULL);
    pthread_mutex_lock(&lock);
    thread_count = 0;
    retiring = false;
}

static void in_parent(void) {
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&fork_lock);
}

static void in_child(void) {
    offers = NULL;
    busy = own_calls;
    in_parent();
}

/* At import, since a fork that is under way would not run handlers that come later. */
__attribute__((constructor)) static void prepare_threads(void) {
    sem_init(&alarm_bell, 0, 0);
    pthread_atfork(before_fork, in_parent, in_child);
}

/* Also runs if Python ends a daemon thread in a callback, and the offer is about to vanish. */
static void withdraw(void *argument) {
    offer *o = argument;
    o->next_share = o->work->shares;
    own_calls--;
    busy--;
    LINGER_WHILE(o->inside > 0);
    pthread_mutex_lock(&lock);
    while (o->inside > 0) pthread_cond_wait(&o->emptied, &lock);
    offer **link = &offers;
    while (*link && *link != o) link = &(*link)->next;
    if (*link) *link = o->next;
    pthread_mutex_unlock(&lock);
    pthread_cond_destroy(&o->emptied);
}

/* Otherwise the workers would keep the affinity of whichever thread happened to start them. */
static void move_threads_to(const cpu_set_t *cores) {
    if (CPU_EQUAL(cores, &cores_of_threads)) return;
    cores_of_threads = *cores;
    for (int k = 0; k < thread_count; k++) pthread_setaffinity_np(threads[k], sizeof *cores, cores);
}

static void lead(offer *o) {
    clr_error error;
    cpu_set_t cores;
    if (o->places > 0) clr_usable_cores(&cores);
    for (bool listed = false; o->next_share < o->work->shares && !o->failed; listed = true) {
        /* A place may come free later: when another call ends, or after a fork. */
        if (!listed || has_room(o)) {
            pthread_mutex_lock(&lock);
            if (!listed) o->next = offers, offers = o;
            if (!listed && o->places > 0) move_threads_to(&cores);
            offers_made++;
            recruit(o);
            pthread_mutex_unlock(&lock);
        }
        if (listed && o->work->progress && clr_poll(o->work->progress, &error) != CLR_OK)
            fail(o, &error);
        take_share(o, 0);
    }
}

clr_status clr_share_work(const clr_work *work, int *threads_used, clr_error *error) {
    offer o = {.work = work,
               .error = error,
               .emptied = PTHREAD_COND_INITIALIZER,
               .places = (int)lesser(lesser(work->threads, work->limit), work->shares) - 1};
    own_calls++;
    busy++;
    pthread_cleanup_push(withdraw, &o);
    lead(&o);
    pthread_cleanup_pop(true);
    int used = 0;
    for (int worker = 0; worker <= o.places; worker++) used += o.used[worker];
    if (used > *threads_used) *threads_used = used;
    return o.failed ? error->status : CLR_OK;
}
