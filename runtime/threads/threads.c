#include "runtime/threads/threads.h"

#include "runtime/threads/openmp.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct Team {
    void (*task)(void *closure, int32_t i);
    void *closure;
    int count;
    atomic_int next;
} Team;

/* A worker serves the one call that has claimed it, so concurrent calls share the pool without a
 * lock or a queue. */
typedef struct Worker {
    _Alignas(64) atomic_bool claimed;
    bool started;
    pthread_t thread;
    sem_t wake, done;
    Team *team; /* NULL tells it to stop */
} Worker;

static Worker workers[MAX_THREADS - 1];

/* Where workers run if OpenMP pins the host's threads. Otherwise they inherit their starter's. */
static cpu_set_t pool_cores;
static bool has_pool_cores;

/* Polls for some tens of microseconds first, about what falling asleep and waking would cost. */
static void await(sem_t *signal) {
    for (int poll = 0; poll < 20000; poll++)
        if (sem_trywait(signal) == 0)
            return;
    while (sem_wait(signal) != 0) {
    }
}

static void take_tasks(Team *team) {
    for (int i = team->next++; i < team->count; i = team->next++)
        team->task(team->closure, i);
}

static void *serve(void *self) {
    Worker *worker = self;
    for (await(&worker->wake); worker->team; await(&worker->wake)) {
        take_tasks(worker->team);
        sem_post(&worker->done);
    }
    return NULL;
}

/* The thread starts with all signals blocked, so that the host's go to the host's threads. */
static bool start(Worker *worker) {
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    sem_init(&worker->wake, 0, 0);
    sem_init(&worker->done, 0, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    worker->started = pthread_create(&worker->thread, NULL, serve, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (worker->started && has_pool_cores)
        (void)pthread_setaffinity_np(worker->thread, sizeof pool_cores, &pool_cores);
    return worker->started;
}

static bool claim(Worker *worker) {
    if (atomic_exchange(&worker->claimed, true))
        return false;
    if (worker->started || start(worker))
        return true;
    worker->claimed = false;
    return false;
}

void threads_run(const SamebitsContext *context, int count, void (*task)(void *closure, int32_t i),
                 void *closure) {
    if (count == 1) {
        task(closure, 0);
        return;
    }
    if (context->parallel_for) {
        context->parallel_for(context->pool, count, task, closure);
        return;
    }
    Team team = {task, closure, count, 0};
    bool helping[MAX_THREADS - 1];
    for (int i = 0; i < count - 1; i++) {
        helping[i] = claim(&workers[i]);
        if (helping[i]) {
            workers[i].team = &team;
            sem_post(&workers[i].wake);
        }
    }
    take_tasks(&team);
    for (int i = 0; i < count - 1; i++) {
        if (!helping[i])
            continue;
        /* A worker that has not woken yet has nothing left to do: take its wake-up back. */
        if (sem_trywait(&workers[i].wake) != 0)
            await(&workers[i].done);
        workers[i].claimed = false;
    }
}

/* The child of a fork has none of the threads. */
static void forget_workers(void) {
    for (int i = 0; i < MAX_THREADS - 1; i++) {
        workers[i].started = false;
        workers[i].claimed = false;
    }
}

__attribute__((constructor)) static void prepare_pool(void) {
    has_pool_cores = openmp_cores_before_binding(&pool_cores);
    pthread_atfork(NULL, NULL, forget_workers);
}

/* dlclose unmaps the code that idle workers sleep in. A busy one means exit, which ends it. */
__attribute__((destructor)) static void stop_workers(void) {
    for (Worker *worker = workers; worker < workers + (MAX_THREADS - 1); worker++) {
        if (atomic_exchange(&worker->claimed, true) || !worker->started)
            continue;
        worker->team = NULL;
        sem_post(&worker->wake);
        pthread_join(worker->thread, NULL);
    }
}
