/* A mangled name may refer back to its own parts, so each 11 bytes can double the work: 245 bytes
 * demangle to 54 MB, and others keep the demangler busy for years before it writes anything.
 * __cxa_demangle cannot be stopped. The function behind it neither allocates nor locks, so this
 * calls that one, and jumps out when the name grows too long or the thread's time is up. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "batch.h"
#include "kernel_name.h"
#include "text.h"
#include "times.h"

#define PATIENCE_NS (50 * MILLISECOND_NS) /* of the thread's own CPU time */
#define TIME_UP_SIGNAL SIGRTMIN

#ifndef sigev_notify_thread_id /* before glibc 2.41 */
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* From GCC's libsupc++, which has no header for it. Returns 0 for a valid name. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __gcclibcxx_demangle_callback(const char *mangled,
                                  void (*write_piece)(const char *, size_t, void *), void *context);

struct name {
    size_t length;
    char text[BATCH_MAX_SYMBOL_BYTES + 1];
};

static _Thread_local sigjmp_buf way_out;
static _Thread_local volatile sig_atomic_t is_demangling;

static void give_up(int signal_number)
{
    (void)signal_number;
    if (is_demangling)
        siglongjmp(way_out, 1);
}

static void append_piece(const char *piece, size_t length, void *context)
{
    struct name *name = context;
    if (length >= sizeof name->text - name->length)
        siglongjmp(way_out, 1);
    memcpy(name->text + name->length, piece, length);
    name->length += length;
}

static bool demangle(const char *symbol, struct name *name, timer_t timer)
{
    if (sigsetjmp(way_out, true) != 0) {
        is_demangling = false;
        return false;
    }
    is_demangling = true;
    bool is_valid =
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = PATIENCE_NS}, NULL) == 0 &&
        __gcclibcxx_demangle_callback(symbol, append_piece, name) == 0;
    is_demangling = false;
    return is_valid;
}

static bool demangle_in_time(const char *symbol, struct name *name)
{
    timer_t timer;
    sigset_t time_up, previous;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIME_UP_SIGNAL};
    event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
    struct sigaction action = {.sa_handler = give_up, .sa_flags = SA_RESTART};
    if (sigaction(TIME_UP_SIGNAL, &action, NULL) != 0 ||
        timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0)
        return false;
    sigemptyset(&time_up);
    sigaddset(&time_up, TIME_UP_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &time_up, &previous);
    bool is_done = demangle(symbol, name, timer);
    timer_delete(timer);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return is_done;
}

char *kernel_name_demangle(const char *symbol)
{
    if (!text_starts_with(symbol, "_Z"))
        return strdup(symbol);
    struct name *name = malloc(sizeof *name);
    if (!name)
        return NULL;
    name->length = 0;
    char *text =
        demangle_in_time(symbol, name) ? strndup(name->text, name->length) : strdup(symbol);
    free(name);
    return text;
}
