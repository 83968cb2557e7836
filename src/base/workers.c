#include "base/workers.h"

#include "base/system.h"
#include "base/util.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_THREADS = 1024 };

typedef struct job {
    void (*work)(void *, unsigned);
    void *data;
    unsigned seats, seats_taken;
    atomic_uint helpers_busy;
    struct job *next;
} job;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t job_posted, helper_left;
    job *_Atomic open_jobs; /* those with a free seat */
    unsigned threads;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .job_posted = PTHREAD_COND_INITIALIZER,
          .helper_left = PTHREAD_COND_INITIALIZER};

static unsigned worker_count;
static whi_error bad_setting;

static uint64_t local_ranks(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                        "MV2_COMM_WORLD_LOCAL_SIZE"};
    for (size_t i = 0; i < WHI_COUNT(names); i++)
        if (whi_setting(names[i]))
            return whi_max(1, strtoull(whi_setting(names[i]), NULL, 10));
    return 1;
}

static void count_workers(void)
{
    uint64_t count =
        whi_min((uint64_t)sysconf(_SC_NPROCESSORS_ONLN), whi_system_cpu_quota()) / local_ranks();
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = whi_min(count, (uint64_t)CPU_COUNT(&allowed));
    whi_error_keep(&bad_setting, whi_setting_number("WHERRY_THREADS", 1, MOST_THREADS, &count));
    worker_count = (unsigned)whi_max(1, count);
}

unsigned whi_worker_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_workers);
    return worker_count;
}

wh_status whi_workers_check(void)
{
    whi_worker_count();
    return whi_error_raise(&bad_setting);
}

static void close_job(job *closing)
{
    if (pool.open_jobs == closing) {
        pool.open_jobs = closing->next;
        return;
    }
    for (job *open = pool.open_jobs; open; open = open->next)
        if (open->next == closing)
            open->next = closing->next;
}

static void *serve(void *unused)
{
    for (;;) {
        for (uint64_t end = whi_now() + WHI_WORKER_SPIN_NANOSECONDS;
             !pool.open_jobs && whi_now() < end;)
            whi_spin_pause();

        pthread_mutex_lock(&pool.lock);
        while (!pool.open_jobs)
            pthread_cond_wait(&pool.job_posted, &pool.lock);
        job *joined = pool.open_jobs;
        unsigned seat = joined->seats_taken++;
        joined->helpers_busy++;
        if (joined->seats_taken == joined->seats)
            close_job(joined);
        pthread_mutex_unlock(&pool.lock);

        joined->work(joined->data, seat);

        if (--joined->helpers_busy == 0) {
            pthread_mutex_lock(&pool.lock);
            pthread_cond_broadcast(&pool.helper_left);
            pthread_mutex_unlock(&pool.lock);
        }
    }
    return unused;
}

static void post(job *posted)
{
    pthread_mutex_lock(&pool.lock);
    /* If the system has no more threads to give, the job runs on fewer. */
    for (pthread_t thread; pool.threads + 1 < posted->seats; pool.threads++) {
        if (whi_thread_start(&thread, "wherry-worker", serve, NULL) != WH_OK)
            break;
        pthread_detach(thread);
    }
    posted->next = pool.open_jobs;
    pool.open_jobs = posted;
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_broadcast(&pool.job_posted);
}

static void finish(job *posted)
{
    pthread_mutex_lock(&pool.lock);
    close_job(posted);
    pthread_mutex_unlock(&pool.lock);

    for (uint64_t end = whi_now() + WHI_WORKER_SPIN_NANOSECONDS;
         posted->helpers_busy && whi_now() < end;)
        whi_spin_pause();
    pthread_mutex_lock(&pool.lock);
    while (posted->helpers_busy)
        pthread_cond_wait(&pool.helper_left, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

void whi_workers_run(unsigned seats, void (*work)(void *data, unsigned seat), void *data)
{
    job posted = {work, data, (unsigned)whi_min(seats, whi_worker_count()), 1, 0, NULL};
    if (posted.seats > 1)
        post(&posted);
    work(data, 0);
    if (posted.seats > 1)
        finish(&posted);
}
