#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "buffer.h"
#include "times.h"

#define SHELL_SIGNAL_BASE 128

/* Schedulers use the last three to announce a time limit. */
static const int passed_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static bool asks_to_end(int signal_number)
{
    return signal_number == SIGHUP || signal_number == SIGINT || signal_number == SIGQUIT ||
           signal_number == SIGTERM;
}

/* Opens /dev/null in place of any closed standard stream. Otherwise a file of ours would get that
 * stream's number, and the report would be written into it. The program still finds the stream
 * closed. */
static void reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
            return;
}

void child_prepare(struct child *child)
{
    *child = (struct child){0};
    reserve_standard_streams();
    sigemptyset(&child->watched);
    sigaddset(&child->watched, SIGCHLD);
    for (size_t i = 0; i < COUNT_OF(passed_signals); i++)
        sigaddset(&child->watched, passed_signals[i]);
    /* A failed write of ours must give an error. A signal would kill us, and so the program too. */
    sigset_t blocked = child->watched;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &child->first_mask);
    child->ignored_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
}

static _Noreturn void become_program(const struct child *child, char **arguments, pid_t parent,
                                     int report_fd)
{
    /* This is how SIGKILL is passed on. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    if (child->ignored_children)
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &child->first_mask, NULL);
    execvp(arguments[0], arguments);
    int error = errno;
    _exit(write(report_fd, &error, sizeof error) < 0);
}

/* Returns 0 or an errno value. */
static int fork_and_execute(struct child *child, char **arguments)
{
    int report[2], error = 0;
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    pid_t parent = getpid();
    child->pid = fork();
    if (child->pid == 0)
        become_program(child, arguments, parent, report[1]);
    if (child->pid < 0)
        error = errno;
    close(report[1]);
    if (!error && read(report[0], &error, sizeof error) > 0)
        waitpid(child->pid, NULL, 0);
    close(report[0]);
    return error;
}

bool child_start(struct child *child, char **arguments, struct failure *failure)
{
    int error = fork_and_execute(child, arguments);
    if (error)
        return FAIL(failure, "cannot run %s: %s", arguments[0], strerror(error));
    group_signals_start(&child->group);
    return true;
}

static bool has_reached_program(struct child *child, const siginfo_t *signal_info)
{
    int number = signal_info->si_signo;
    bool from_keyboard =
        signal_info->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    bool went_to_group = group_signals_saw(&child->group, number) || from_keyboard;
    return went_to_group && getpgid(child->pid) == getpgrp();
}

int child_wait(struct child *child)
{
    int status = 0;
    while (waitpid(child->pid, &status, WNOHANG) == 0) {
        siginfo_t signal_info;
        int number = sigwaitinfo(&child->watched, &signal_info);
        if (number == SIGCHLD)
            group_signals_check(&child->group);
        else if (number > 0 && !has_reached_program(child, &signal_info))
            kill(child->pid, number);
        child->was_signalled |= asks_to_end(number);
    }
    group_signals_stop(&child->group);
    /* The signal that ended the program may still be pending here. It must not count as a second
     * request to stop. */
    while (child_pause(child, 0))
        child->was_signalled = true;
    return status;
}

bool child_pause(const struct child *child, int64_t pause_ns)
{
    struct timespec pause = {pause_ns / SECOND_NS, pause_ns % SECOND_NS};
    return asks_to_end(sigtimedwait(&child->watched, NULL, &pause));
}

int child_end_alike(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, number);
    /* A core dump of ours would overwrite the program's. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(number);
    /* The first process of a container survives its own signals. */
    return SHELL_SIGNAL_BASE + number;
}
