#include "group_signals.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "times.h"

/* How far apart the two deliveries of one signal may be. */
#define PATIENCE_NS (100 * MILLISECOND_NS)
#define POLL_NS (2 * MILLISECOND_NS)

static pid_t spawn_cat(int input_fd)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    if (posix_spawnattr_init(&attributes) != 0)
        return 0;
    pid_t pid = 0;
    if (posix_spawn_file_actions_init(&actions) == 0) {
        sigset_t all, blocked;
        sigfillset(&all);
        /* This one would make it dump core. */
        sigemptyset(&blocked);
        sigaddset(&blocked, SIGQUIT);
        posix_spawnattr_setsigdefault(&attributes, &all);
        posix_spawnattr_setsigmask(&attributes, &blocked);
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
        if (posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO) != 0 ||
            posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) !=
                0 ||
            posix_spawn(&pid, "/bin/cat", &actions, &attributes, (char *[]){"cat", NULL},
                        (char *[]){NULL}) != 0)
            pid = 0;
        posix_spawn_file_actions_destroy(&actions);
    }
    posix_spawnattr_destroy(&attributes);
    return pid;
}

void group_signals_start(struct group_signals *group)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    group->pid = spawn_cat(ends[0]);
    group->input_fd = ends[1];
    close(ends[0]);
    if (!group->pid)
        close(ends[1]);
}

void group_signals_stop(struct group_signals *group)
{
    if (!group->pid)
        return;
    close(group->input_fd);
    kill(group->pid, SIGKILL);
    waitpid(group->pid, NULL, 0);
    group->pid = 0;
}

void group_signals_check(struct group_signals *group)
{
    int status;
    if (!group->pid || waitpid(group->pid, &status, WNOHANG) <= 0)
        return;
    close(group->input_fd);
    group->pid = 0;
    if (WIFSIGNALED(status)) {
        group->fatal_signal = WTERMSIG(status);
        group->died_ns = time_monotonic_ns();
        group_signals_start(group);
    }
}

bool group_signals_saw(struct group_signals *group, int signal_number)
{
    int64_t start_ns = time_monotonic_ns();
    for (;;) {
        group_signals_check(group);
        if (group->fatal_signal == signal_number && group->died_ns > start_ns - PATIENCE_NS) {
            group->fatal_signal = 0;
            return true;
        }
        if (!group->pid || time_monotonic_ns() > start_ns + PATIENCE_NS)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
}
