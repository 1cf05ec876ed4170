#include "session.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "fork_gate.h"
#include "log.h"
#include "probe.h"
#include "standstill.h"
#include "times.h"
#include "watchdog.h"

#define LOOK_EVERY_NS (5 * MILLISECOND_NS)

/* After this long without a launch, results are sent, in case the job is killed. Source lines are
 * also sent once they are this old, as patched launches can be slow to reach their limit. */
#define IDLE_NS (500 * MILLISECOND_NS)

/* A timer that is never read must not keep sampling away for good. */
#define MOST_TIMED_LAUNCHES 100000

enum ending {
    NOT_ENDED,
    ENDED_BY_EXIT,
    ENDED_BY_NUMBER,
    ENDED_BY_GRAPH,
    ENDED_BY_PEERS,
    ENDED_BY_FAILURE,
};

struct session {
    const struct options *options;
    const struct probe *probe;
    struct hooks hooks;
    struct watchdog watchdog;
    atomic_int contexts, captures;
    _Atomic enum ending ending;
    _Atomic int64_t latest_launch_ns; /* with lines, the first; 0 once all results are sent */
    atomic_bool wants_sending;        /* launches then let the collector's thread go first */
    atomic_bool is_closed;            /* and the hooks are about to go */

    pthread_mutex_t modules_mutex; /* keeps `state` alive for module_loaded */
    pthread_mutex_t mutex;         /* guards the rest, and is held throughout a launch */
    void *state;
    struct probe_needs needs;
    struct choice choice;
    struct timers timers;
    int64_t timed_launches;
    struct problem failure;
    struct problem complaint; /* about the choice; its text is "" without one */
    bool has_unsent, has_left_a_context_out;
};

static struct session the_session = {.modules_mutex = PTHREAD_MUTEX_INITIALIZER,
                                     .mutex = PTHREAD_MUTEX_INITIALIZER};

/* This thread holds the mutex; and it is inside the probe, whose own CUDA calls are not the job's.
 */
static _Thread_local bool has_turn, is_probing;

static void take_turn(struct session *session)
{
    pthread_mutex_lock(&session->mutex);
    session->watchdog.waiting_since_ns = time_monotonic_ns();
    has_turn = is_probing = true;
}

static void end_turn(struct session *session)
{
    has_turn = is_probing = false;
    session->watchdog.waiting_since_ns = 0;
    pthread_mutex_unlock(&session->mutex);
}

static void fail(struct session *session, const struct problem *problem)
{
    if (session->ending != ENDED_BY_FAILURE)
        session->failure = *problem;
    session->ending = ENDED_BY_FAILURE;
}

/* Waiting for the GPU would break a capture, so during one the results are given up. */
static void stop_probe(struct session *session)
{
    const struct vendor *vendor = session->needs.vendor;
    struct problem problem;
    CUcontext context = session->needs.context;
    session->needs.context = NULL;
    if (!context || (session->captures > 0 && !session->probe->serialises))
        return;
    bool is_pushed = vendor->cuCtxPushCurrent_v2(context) == CUDA_SUCCESS;
    if (!session->probe->stop(session->state, &problem))
        fail(session, &problem);
    if (is_pushed)
        vendor->cuCtxPopCurrent_v2(&context);
}

static void end(struct session *session, enum ending ending)
{
    if (session->ending == NOT_ENDED)
        session->ending = ending;
    stop_probe(session);
}

/* Kernels that wait for another GPU's would deadlock. */
static bool waits_for_peers(const struct session *session, const struct batch_kernel *kernel)
{
    return session->contexts > 1 || strstr(kernel->symbol, "ncclDevKernel") ||
           strstr(kernel->symbol, "ncclKernel");
}

static enum ending ending_before(const struct session *session, const struct hook *launch)
{
    bool serialises = session->probe->serialises;
    if (serialises && !launch)
        return ENDED_BY_GRAPH;
    if (serialises && session->options->method == OPTIONS_AUTO &&
        waits_for_peers(session, &launch->kernel))
        return ENDED_BY_PEERS;
    bool is_full = session->timers.is_running ? session->timed_launches >= MOST_TIMED_LAUNCHES
                                              : choice_is_full(&session->choice);
    return is_full && session->captures == 0 ? ENDED_BY_NUMBER : NOT_ENDED;
}

/* The probe keeps to the first GPU that it is shown. */
static bool enter_context(struct session *session, CUcontext context)
{
    struct probe_needs *needs = &session->needs;
    uint32_t device = 0;
    if (needs->context)
        return context == needs->context;
    if (!context || needs->vendor->cuptiGetDeviceId(context, &device) != CUPTI_SUCCESS ||
        (session->choice.chosen > 0 && (int)device != needs->device))
        return false;
    needs->context = context;
    needs->device = (int)device;
    return true;
}

/* `launch` is NULL for a capture or a graph. Returns whether the probe was shown it. */
static bool before_launch(struct session *session, CUcontext context, const struct hook *launch)
{
    struct problem problem;
    enum ending ending = session->ending ? session->ending : ending_before(session, launch);
    if (ending != NOT_ENDED) {
        end(session, ending);
        return false;
    }
    if (!enter_context(session, context)) {
        session->has_left_a_context_out = true;
        return false;
    }
    session->timed_launches += session->timers.is_running;
    bool is_spared = session->timers.is_running && session->probe->spares(session->state, launch);
    bool is_chosen =
        !is_spared && choice_takes(&session->choice, launch ? launch->kernel.symbol : NULL);
    session->has_unsent |= is_chosen;
    if (session->probe->launching(session->state, launch, is_chosen, session->captures == 0,
                                  &problem))
        return true;
    fail(session, &problem);
    stop_probe(session);
    return false;
}

static void note_unsent(struct session *session)
{
    if (session->has_unsent && (session->probe->serialises || session->latest_launch_ns == 0))
        session->latest_launch_ns = time_monotonic_ns();
}

static void after_launch(struct session *session, const struct hook *launch)
{
    struct problem problem;
    is_probing = true;
    if (!session->probe->launched(session->state, launch)) {
        problem_set(&problem, PROBLEM_LAUNCHES_LOST, "out of memory");
        fail(session, &problem);
    }
    note_unsent(session);
    if (session->probe->is_full && session->probe->is_full(session->state))
        session->wants_sending = true;
    end_turn(session);
}

/* A primary context that is only retained, as by Numba, is not yet the current one. */
static void note_context(struct session *session, CUcontext context)
{
    const struct vendor *vendor = session->needs.vendor;
    struct problem problem;
    CUdevice device;
    session->contexts++;
    if (session->ending != NOT_ENDED || session->needs.context || !enter_context(session, context))
        return;
    bool is_pushed = vendor->cuCtxGetDevice(&device) != CUDA_SUCCESS &&
                     vendor->cuCtxPushCurrent_v2(context) == CUDA_SUCCESS;
    if (!session->probe->context_made(session->state, &problem))
        fail(session, &problem);
    if (is_pushed)
        vendor->cuCtxPopCurrent_v2(&context);
}

static void note_module(struct session *session, const struct hook *hook)
{
    pthread_mutex_lock(&session->modules_mutex);
    if (session->state && session->probe->module_loaded)
        session->probe->module_loaded(session->state, hook->cubin, hook->cubin_bytes);
    pthread_mutex_unlock(&session->modules_mutex);
}

static void follow_timer(struct session *session, const struct hook *hook)
{
    struct problem problem;
    if (timers_will_mark(&session->timers, hook) && hook->context == session->needs.context &&
        !session->probe->fetch(session->state, &problem))
        fail(session, &problem);
    timers_follow(&session->timers, hook);
}

static void act_in_turn(struct session *session, const struct hook *hook)
{
    while (session->wants_sending)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND_NS}, NULL);
    take_turn(session);
    if (hook->event == HOOK_LAUNCHING) {
        if (before_launch(session, hook->context, hook))
            is_probing = false; /* the turn lasts until the launch is over */
        else
            end_turn(session);
        return;
    }
    if (hook->event >= HOOK_EVENT_MADE)
        follow_timer(session, hook);
    else if (hook->event == HOOK_CONTEXT_MADE)
        note_context(session, hook->context);
    else if (hook->event != HOOK_CONTEXT_ENDING)
        before_launch(session, hook->context, NULL);
    else if (hook->context == session->needs.context)
        stop_probe(session);
    if (hook->event == HOOK_GRAPH_LAUNCHING)
        note_unsent(session);
    session->captures += hook->event == HOOK_CAPTURE_BEGINNING;
    session->contexts -= hook->event == HOOK_CONTEXT_ENDING;
    end_turn(session);
}

static bool keeps_timers(const struct session *session)
{
    return session->probe->spares && session->options->method == OPTIONS_AUTO && !session->ending;
}

static void listen(void *listener, const struct hook *hook)
{
    struct session *session = listener;
    if (hook->event == HOOK_MODULE_LOADED)
        note_module(session, hook);
    else if (is_probing || (hook->event >= HOOK_EVENT_MADE && !keeps_timers(session)))
        return;
    else if (hook->event == HOOK_CONTEXT_MADE && !session->probe->context_made)
        session->contexts++; /* without waiting for a launch that runs alone */
    else if (hook->event == HOOK_CAPTURE_OVER)
        session->captures -= session->captures > 0;
    else if (hook->event == HOOK_LAUNCHED || hook->event == HOOK_LAUNCH_FAILED) {
        if (has_turn)
            after_launch(session, hook);
    } else if (!has_turn && !session->is_closed)
        act_in_turn(session, hook);
}

struct session *session_begin(const struct options *options, const struct vendor *vendor,
                              struct reporter *reporter, struct problem *problem)
{
    struct session *session = &the_session;
    session->options = options;
    session->probe = options->lines ? &lines_probe : &counting_probe;
    session->hooks = (struct hooks){
        .vendor = vendor, .listen = listen, .listener = session, .is_patching = options->lines};
    session->watchdog.vendor = vendor;
    session->watchdog.spool = options->spool;
    session->needs = (struct probe_needs){.vendor = vendor,
                                          .reporter = reporter,
                                          .choice = &session->choice,
                                          .timers = &session->timers};
    choice_init(&session->choice, options, &session->complaint);
    session->state = session->probe->create(&session->needs);
    if (!session->state) {
        problem_set(problem, PROBLEM_LAUNCHES_LOST, "out of memory");
        return NULL;
    }
    return hooks_install(&session->hooks, problem) ? session : NULL;
}

/* A fork must not wait for the GPU. */
static void take_collector_turn(struct session *session)
{
    session->wants_sending = true;
    fork_gate_open();
    take_turn(session);
    fork_gate_close();
    session->wants_sending = false;
}

static bool is_idle(const struct session *session)
{
    int64_t latest_ns = session->latest_launch_ns;
    return latest_ns != 0 && time_monotonic_ns() - latest_ns > IDLE_NS;
}

/* A fetch waits for the GPU, which may in turn wait for a later launch. So patched code is fetched
 * only if it is seen to finish while the launches are held. */
static bool fetch_if_at_rest(struct session *session)
{
    const struct vendor *vendor = session->needs.vendor;
    CUcontext context = session->needs.context;
    struct problem problem;
    if (!context)
        return true;
    if (session->captures > 0 || !standstill_work_finishes(vendor, context, IDLE_NS / 2) ||
        vendor->cuCtxPushCurrent_v2(context) != CUDA_SUCCESS)
        return false;
    if (!session->probe->fetch(session->state, &problem))
        fail(session, &problem);
    vendor->cuCtxPopCurrent_v2(&context);
    return true;
}

static void send_so_far(struct session *session)
{
    bool was_full = session->wants_sending;
    take_collector_turn(session);
    if (!session->probe->serialises && !fetch_if_at_rest(session)) {
        session->latest_launch_ns = time_monotonic_ns();
    } else if (was_full || is_idle(session)) {
        if (session->probe->serialises)
            stop_probe(session);
        session->watchdog.waiting_since_ns = 0;
        session->latest_launch_ns = 0;
        session->has_unsent = false;
        session->probe->send(session->state, false);
    }
    end_turn(session);
}

static void describe_ending(const struct session *session, struct problem *problem)
{
    /* Reaching the limit is reported only if sampling then catches nothing. */
    bool is_left_out = session->options->one_method || session->ending == ENDED_BY_NUMBER;
    const char *rest = is_left_out ? "the rest is left out" : "the rest is sampled";
    const char *why = "that is the limit, see --launches";
    if (session->ending == ENDED_BY_GRAPH)
        why = "then came a CUDA graph, which only sampling sees into";
    else if (session->ending == ENDED_BY_PEERS)
        why = "the program uses several GPUs, which could wait for each other";
    else if (session->ending != ENDED_BY_NUMBER)
        why = "only one GPU's launches are measured";
    struct failure detail;
    failure_set(&detail, "%" PRId64 " were; %s; %s", session->choice.chosen, why,
                session->ending == ENDED_BY_EXIT ? "the others' are left out" : rest);
    problem_set(problem, PROBLEM_EXACT_ENDED, detail.message);
}

static void report_ending(struct session *session, struct session_outcome *outcome)
{
    struct problem *problem = &outcome->left_out;
    if (session->ending == ENDED_BY_FAILURE)
        *problem = session->failure;
    else if (session->ending != ENDED_BY_EXIT || session->has_left_a_context_out)
        describe_ending(session, problem);
    else if (session->choice.seen > 0 && session->choice.chosen == 0)
        problem_set(problem, PROBLEM_NONE_CHOSEN, NULL);
    else
        return;
    outcome->left_launches_out = session->ending == ENDED_BY_NUMBER;
    outcome->has_handed_over =
        session->ending == ENDED_BY_GRAPH || session->ending == ENDED_BY_PEERS;
    if (!outcome->left_launches_out)
        reporter_send_problem(session->needs.reporter, -1, problem);
}

struct session_outcome session_run(struct session *session, struct stop_signal *stop)
{
    struct session_outcome outcome = {0};
    if (*session->complaint.text.message)
        reporter_send_problem(session->needs.reporter, -1, &session->complaint);
    watchdog_start(&session->watchdog);
    while (session->ending == NOT_ENDED && !stop_signal_wait(stop, LOOK_EVERY_NS))
        if (session->wants_sending || is_idle(session))
            send_so_far(session);

    take_collector_turn(session);
    end(session, ENDED_BY_EXIT);
    session->is_closed = true;
    end_turn(session);
    watchdog_stop(&session->watchdog);
    hooks_remove(&session->hooks);
    log_line("%" PRId64 " of %" PRId64 " launches were chosen", session->choice.chosen,
             session->choice.seen);
    session->probe->send(session->state, true);
    report_ending(session, &outcome);
    pthread_mutex_lock(&session->modules_mutex);
    session->probe->destroy(session->state);
    session->state = NULL;
    map_free(&session->timers.marks);
    pthread_mutex_unlock(&session->modules_mutex);
    return outcome;
}
