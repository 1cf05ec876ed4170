#include "tool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define SHELL_SIGNAL_BASE 128

static int redirect(posix_spawn_file_actions_t *actions, int from_fd, int to_fd)
{
    return from_fd < 0 ? posix_spawn_file_actions_addopen(actions, to_fd, "/dev/null", O_RDWR, 0)
                       : posix_spawn_file_actions_adddup2(actions, from_fd, to_fd);
}

/* Returns 0 or an errno value. */
static int start(pid_t *pid, const char *const *arguments, int output_fd, int errors_fd)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    if (posix_spawnattr_init(&attributes) != 0)
        return ENOMEM;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawn_file_actions_init(&actions);
    if (!error) {
        error = redirect(&actions, output_fd, STDOUT_FILENO) ||
                        redirect(&actions, errors_fd, STDERR_FILENO) ||
                        redirect(&actions, -1, STDIN_FILENO)
                    ? ENOMEM
                    : posix_spawnp(pid, arguments[0], &actions, &attributes,
                                   (char *const *)arguments, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    posix_spawnattr_destroy(&attributes);
    return error;
}

int tool_run(const char *const *arguments, int output_fd, int errors_fd)
{
    pid_t pid;
    int status;
    signal(SIGCHLD, SIG_DFL); /* where it is ignored, there is no status to wait for */
    int error = start(&pid, arguments, output_fd, errors_fd);
    if (error)
        return -error;
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            return -errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : SHELL_SIGNAL_BASE + WTERMSIG(status);
}
