/* Demangling is libiberty's, run in a child process.
 *
 * Symbols come from other people's jobs, and a mangled name may refer back to its own parts. So 245
 * bytes can demangle to 54 MB, and others keep a demangler busy for years or overflow its stack. No
 * demangler can be stopped midway, but a process can. One child answers all threads in turn, and is
 * replaced if a symbol ends it. */
#include <demangle.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "batch.h"
#include "kernel_name.h"
#include "text.h"
#include "times.h"

#define PATIENCE_MS 50 /* of the child's CPU time, so that a busy machine changes no name */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t child; /* 0 while there is none */
static int child_socket;
static char name[BATCH_MAX_SYMBOL_BYTES + 1];

static void append_piece(const char *piece, size_t length, void *name_length)
{
    size_t *used = name_length;
    if (length >= sizeof name - *used)
        _exit(0);
    memcpy(name + *used, piece, length);
    *used += length;
}

/* Nothing here allocates or locks, as the parent's other threads may have held any lock. */
static _Noreturn void answer_symbols(int socket)
{
    static char symbol[BATCH_MAX_SYMBOL_BYTES + 1];
    prctl(PR_SET_DUMPABLE, 0);
    dup2(socket, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    while (recv(STDIN_FILENO, symbol, sizeof symbol, 0) > 0) {
        size_t length = 0;
        if (cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_TYPES | DMGL_NO_RECURSE_LIMIT,
                                       append_piece, &length) &&
            length > 0)
            send(STDIN_FILENO, name, length, 0);
        else
            send(STDIN_FILENO, symbol, strlen(symbol), 0);
    }
    _exit(0);
}

static bool start_child(void)
{
    int ends[2];
    sigset_t all, before;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* the child ends when its socket does */
    pid_t started = fork();
    if (started == 0)
        answer_symbols(ends[1]);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (started < 0)
        close(ends[0]);
    child_socket = ends[0];
    child = started < 0 ? 0 : started;
    return child != 0;
}

static void end_child(void)
{
    kill(child, SIGKILL);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(child_socket);
    child = 0;
}

static bool send_symbol(const char *symbol)
{
    if (!child && !start_child())
        return false;
    if (send(child_socket, symbol, strlen(symbol) + 1, MSG_NOSIGNAL) > 0)
        return true;
    end_child();
    return false;
}

static int64_t child_cpu_ms(void)
{
    clockid_t clock;
    struct timespec used = {0};
    if (clock_getcpuclockid(child, &clock) == 0)
        clock_gettime(clock, &used);
    return used.tv_sec * 1000 + used.tv_nsec / MILLISECOND_NS;
}

static char *receive_name(const char *symbol)
{
    struct pollfd answer = {.fd = child_socket, .events = POLLIN};
    if (poll(&answer, 1, 1) <= 0)
        for (int64_t start_ms = child_cpu_ms();
             poll(&answer, 1, 5) <= 0 && child_cpu_ms() - start_ms < PATIENCE_MS;)
            continue;
    ssize_t length = recv(child_socket, name, sizeof name, MSG_DONTWAIT);
    if (length > 0)
        return strndup(name, (size_t)length);
    end_child();
    return strdup(symbol);
}

char *kernel_name_demangle(const char *symbol)
{
    if (!text_starts_with(symbol, "_Z") || strlen(symbol) > BATCH_MAX_SYMBOL_BYTES)
        return strdup(symbol);
    char *text = NULL;
    pthread_mutex_lock(&lock);
    /* The first try fails if someone has killed the child. */
    for (int try = 0; try < 2 && !text; try++)
        text = send_symbol(symbol) ? receive_name(symbol) : NULL;
    pthread_mutex_unlock(&lock);
    return text;
}
