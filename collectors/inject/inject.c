/* libbankwatch.so's one entry point, and its thread's start and end.
 *
 * The driver calls InitializeInjection inside the job's cuInit. The hard part is the exit: CUPTI
 * and the CUDA runtime tear themselves down in exit handlers, and a window still open then crashes
 * the job. So the collector is stopped ahead of them, in two ways. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "collector.h"
#include "exit_order.h"
#include "fork_gate.h"
#include "log.h"
#include "times.h"

/* An exit never waits longer than this, even for a stalled spool. */
#define EXIT_WAIT_SECONDS 5

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's hook behind C++'s thread_local destructors */
extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *library);
extern void *__dso_handle;
/* NOLINTEND(bugprone-reserved-identifier) */

static struct options options;
static struct vendor vendor;
static struct collector *collector;
static pthread_t thread;
static pthread_once_t started = PTHREAD_ONCE_INIT;

static void start(void);

/* The process in which the thread runs, or 0. A forked child inherits the handlers but no thread.
 */
static _Atomic pid_t running_in;

static void stop_collector(void)
{
    pid_t process = getpid();
    if (!atomic_compare_exchange_strong(&running_in, &process, 0))
        return;
    struct timespec until = {.tv_sec = time_now_ns() / SECOND_NS + EXIT_WAIT_SECONDS};
    log_line("the job exits");
    collector_stop(collector);
    if (pthread_timedjoin_np(thread, NULL, &until) != 0)
        log_line("the collector did not stop in time");
}

static void stop_collector_with_thread(void *unused)
{
    (void)unused;
    stop_collector();
}

/* exit() runs the calling thread's thread-local destructors before any exit handler. That covers
 * the usual job, which starts CUDA on the main thread and exits from it. */
static void stop_first_on_main_thread(void)
{
    if (syscall(SYS_gettid) == getpid())
        __cxa_thread_atexit_impl(stop_collector_with_thread, NULL, &__dso_handle);
}

/* For the others. */
static void stop_before_other_handlers(void)
{
    exit_order_lead(stop_collector);
}

static void make_way_for_profiler(void)
{
    pthread_once(&started, start); /* which another thread may be in the middle of */
    if (running_in == getpid())
        collector_make_way(collector);
}

static void withdraw_for_condition(void)
{
    pthread_once(&started, start);
    if (running_in == getpid())
        collector_withdraw(collector);
}

static void *run_collector(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "bankwatch");
    fork_gate_keep();
    collector_run(collector);
    fork_gate_open();
    return NULL;
}

static void start(void)
{
    options_read(&options);
    if (options.disabled)
        return;
    log_set_path(*options.log ? options.log : NULL);
    if (!vendor_open_driver(&vendor)) {
        log_line("libcuda.so.1 is not loaded, or is too old");
        return;
    }
    fork_gate_install();
    struct problem problem;
    bool has_cupti = vendor_open_cupti(&vendor, options.cupti, &problem);
    struct collector_hooks hooks = {stop_before_other_handlers, make_way_for_profiler,
                                    withdraw_for_condition};
    collector = collector_create(&options, &vendor, has_cupti ? NULL : &problem, &hooks);
    if (!collector || pthread_create(&thread, NULL, run_collector, NULL) != 0) {
        log_line("out of memory or threads");
        if (collector)
            collector_abandon(collector);
        return;
    }
    running_in = getpid();
    stop_before_other_handlers();
    stop_first_on_main_thread();
}

__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void)
{
    /* New threads, CUPTI's too, inherit the mask, so the job's signals stay with its own threads.
     */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_once(&started, start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return 1;
}
