#include "probe_process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "buffer.h"
#include "run/child.h"
#include "times.h"

#define PAUSE_NS (50 * MILLISECOND_NS)

/* How long any step but launching may take. A driver without persistence mode takes seconds to
 * start each GPU. */
#define PATIENCE_SECONDS 90

/* A site's own settings would change when, how or whether the probe is measured. */
static const char *const cleared[] = {
    "CUDA_INJECTION64_PATH", "BANKWATCH_DISABLE", "BANKWATCH_METHOD",
    "BANKWATCH_PERIOD",      "BANKWATCH_LINES",   "BANKWATCH_ONE_METHOD",
    "BANKWATCH_KERNEL",      "BANKWATCH_SKIP",    "BANKWATCH_LAUNCHES"};

static _Noreturn void become_probe(const struct probe_process *process, struct probe *probe,
                                   pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    for (size_t i = 0; i < COUNT_OF(cleared); i++)
        unsetenv(cleared[i]);
    const char *const variables[][2] = {
        {"CUDA_INJECTION64_PATH", process->library},
        {"CUDA_CACHE_DISABLE", "1"},
        {"BANKWATCH_SPOOL", process->spool},
        {"BANKWATCH_WORKLOAD", PROBE_WORKLOAD},
        {"BANKWATCH_RUN", process->run},
        {"BANKWATCH_LOG", process->log},
    };
    for (size_t i = 0; process->spool && i < COUNT_OF(variables); i++)
        if (variables[i][1])
            setenv(variables[i][0], variables[i][1], 1);
    if (process->spool)
        probe_launch(probe);
    else
        probe_survey(probe, process->library);
    exit(0); /* with the exit handlers, as a job would */
}

/* `failure` is set if the child does not end well. */
static bool supervise(const struct probe_process *process, const struct child *child,
                      struct probe *shared, struct failure *failure)
{
    int status = 0;
    int64_t heard_ns = time_monotonic_ns(), launched_ns = 0;
    while (waitpid(child->pid, &status, WNOHANG) == 0) {
        int64_t now_ns = time_monotonic_ns();
        if (shared->is_launching && !shared->should_stop) {
            launched_ns = launched_ns ? launched_ns : now_ns;
            shared->should_stop = process->has_enough(process->context, now_ns - launched_ns);
            heard_ns = now_ns;
        }
        bool is_interrupted = child_pause(child, PAUSE_NS);
        if (is_interrupted || now_ns - heard_ns > PATIENCE_SECONDS * SECOND_NS) {
            /* It is not waited for: a process that is stuck in the driver may never end. */
            kill(child->pid, SIGKILL);
            failure_set(failure, "the driver gave no answer in %d s", PATIENCE_SECONDS);
            return !is_interrupted;
        }
    }
    if (WIFSIGNALED(status))
        failure_set(failure, "the test program crashed: %s", strsignal(WTERMSIG(status)));
    else if (status != 0)
        failure_set(failure, "the test program exited with %d", WEXITSTATUS(status));
    return true;
}

bool probe_process_run(const struct probe_process *process, struct probe *probe)
{
    struct failure failure = {""};
    struct child child;
    bool goes_on = true;
    struct probe *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *probe = (struct probe){.step = PROBE_LOADING_DRIVER};
    if (shared == MAP_FAILED) {
        failure_set(&probe->failure, "out of memory");
        return true;
    }
    child_prepare(&child);
    pid_t parent = getpid();
    child.pid = fork();
    if (child.pid == 0)
        become_probe(process, shared, parent);
    if (child.pid < 0) {
        failure_set(&probe->failure, "cannot start the test program: %s", strerror(errno));
    } else {
        goes_on = supervise(process, &child, shared, &failure);
        memcpy(probe, shared, sizeof *probe);
    }
    if (!*probe->failure.message)
        probe->failure = failure;
    sigprocmask(SIG_SETMASK, &child.first_mask, NULL);
    munmap(shared, sizeof *shared);
    return goes_on;
}
