#include "injection.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "command.h"
#include "git.h"
#include "hash.h"
#include "identity.h"
#include "libraries.h"
#include "revision.h"
#include "text.h"
#include "times.h"

#define MOST_PATTERN_BYTES 1000

/* Numbers above this stand for the batch script, salloc's shell and the like. */
#define SLURM_LAST_STEP INT64_C(0xfffffff0)

/* Settings that the library reads under the same variable. */
static const enum setting handed_on[] = {SETTING_WORKLOAD, SETTING_RUN,  SETTING_METHOD,
                                         SETTING_KERNEL,   SETTING_SKIP, SETTING_LAUNCHES};

static bool check_pattern(const char *pattern, struct failure *failure)
{
    char cause[200];
    regex_t compiled;
    if (strlen(pattern) > MOST_PATTERN_BYTES)
        return FAIL(failure, "--kernel is longer than %d bytes", MOST_PATTERN_BYTES);
    int error = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
    if (error == 0) {
        regfree(&compiled);
        return true;
    }
    regerror(error, &compiled, cause, sizeof cause);
    return FAIL(failure, "--kernel \"%.200s\" is not a regular expression: %s", pattern, cause);
}

bool injection_patches(const struct settings *settings)
{
    return settings_is_on(settings, SETTING_LINES) || settings_is_on(settings, SETTING_EXPLAIN);
}

static bool check_method(const struct settings *settings, struct failure *failure)
{
    const char *const *given = settings->given;
    const char *method = settings_text(settings, SETTING_METHOD);
    bool has_lines = injection_patches(settings);
    bool is_sampled = strcmp(method, batch_method_names[METHOD_SAMPLED]) == 0;
    if (!is_sampled && strcmp(method, "auto") != 0 &&
        strcmp(method, batch_method_names[METHOD_EXACT]) != 0)
        return FAIL(failure, "there is no method \"%.200s\"; use --method auto, exact or sampled",
                    method);
    if (is_sampled && !has_lines && (given[SETTING_SKIP] || given[SETTING_LAUNCHES]))
        return FAIL(failure,
                    "--skip and --launches choose single launches, which --method sampled cannot");
    if (has_lines && settings_is_on(settings, SETTING_CHECK))
        return FAIL(failure, "--%s reads no counters, so --check would have nothing to compare",
                    setting_name(settings_is_on(settings, SETTING_LINES) ? SETTING_LINES
                                                                         : SETTING_EXPLAIN));
    if (given[SETTING_SKIP] && !text_parse_count(given[SETTING_SKIP], &(int64_t){0}))
        return FAIL(failure, "--skip \"%.200s\" is not a whole number", given[SETTING_SKIP]);
    return !given[SETTING_KERNEL] || check_pattern(given[SETTING_KERNEL], failure);
}

static bool check_settings(const struct settings *settings, struct failure *failure)
{
    const char *run = settings->given[SETTING_RUN];
    if (!check_method(settings, failure))
        return false;
    if (run && !batch_id_is_valid(run))
        return FAIL(failure,
                    "run id \"%.200s\" is not valid; use a letter or digit, then up to %d "
                    "letters, digits or _.:+-",
                    run, BATCH_MAX_ID_BYTES - 1);
    return true;
}

static bool set_variable(const char *name, const char *value, struct failure *failure)
{
    return setenv(name, value, 1) == 0 || FAIL(failure, "cannot set %s: %s", name, strerror(errno));
}

/* Slurm also calls a batch script, an interactive shell and a step of one task rank 0. */
static bool slurm_task_is_alone(void)
{
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    const char *step = getenv("SLURM_STEP_ID") ? getenv("SLURM_STEP_ID") : getenv("SLURM_STEPID");
    int64_t number;
    if (!step || !text_parse_count(step, &number) || number > SLURM_LAST_STEP)
        return true;
    return tasks && strcmp(tasks, "1") == 0 && !getenv("SLURM_HET_SIZE");
}

/* Another launcher inside Slurm may still have given this process a rank. */
static struct identity *create_own_identity(void)
{
    const char *task = getenv("SLURM_PROCID");
    bool hides_task = task && strcmp(task, "0") == 0 && slurm_task_is_alone();
    if (hides_task)
        unsetenv("SLURM_PROCID");
    struct identity *identity = identity_create();
    if (hides_task && setenv("SLURM_PROCID", "0", 1) != 0) {
        identity_destroy(identity);
        return NULL;
    }
    return identity;
}

/* Ranks that each run under their own `bankwatch run` must share one id, so the library works it
 * out from the job. In any other case this command makes a new id. */
static bool name_run(struct failure *failure)
{
    struct identity *identity = create_own_identity();
    if (!identity)
        return FAIL(failure, "out of memory");
    bool is_rank = identity_rank(identity) != NOT_MEASURED;
    identity_destroy(identity);
    if (is_rank)
        return true;

    char date[32] = "", id[BATCH_MAX_ID_BYTES + 1];
    struct tm now;
    if (gmtime_r(&(time_t){time(NULL)}, &now))
        strftime(date, sizeof date, "%Y%m%d-%H%M%S", &now);
    snprintf(id, sizeof id, "%s-%08" PRIx32, date, (uint32_t)hash_random());
    return set_variable("BANKWATCH_RUN", id, failure);
}

/* The value that the user gave, or NULL. One that Slurm's prolog found in the submit directory does
 * not count. */
static const char *named(const char *given, const char *prolog_variable)
{
    const char *of_prolog = getenv(prolog_variable);
    return given && of_prolog && strcmp(given, of_prolog) == 0 ? NULL : given;
}

/* A time that the user gave stands, unless it came with another commit. */
static bool name_commit(const char *commit, struct failure *failure)
{
    const char *inherited = getenv("BANKWATCH_COMMIT"), *given = getenv("BANKWATCH_COMMIT_TIME");
    if (!given || !*given || (inherited && *inherited && strcmp(inherited, commit) != 0)) {
        char time[TIME_TEXT_BYTES];
        int64_t time_ns = git_commit_time_ns(commit);
        time_format(time_ns, time);
        if (time_ns == 0)
            unsetenv("BANKWATCH_COMMIT_TIME");
        else if (!set_variable("BANKWATCH_COMMIT_TIME", time, failure))
            return false;
    }
    return set_variable("BANKWATCH_COMMIT", commit, failure);
}

/* What the user gave counts first, and what Slurm's prolog found counts last. */
static bool name_revision(const struct settings *settings, struct failure *failure)
{
    const char *commit = named(settings->given[SETTING_COMMIT], "BANKWATCH_PROLOG_COMMIT");
    const char *branch = named(settings->given[SETTING_BRANCH], "BANKWATCH_PROLOG_BRANCH");
    struct revision found = commit && branch ? (struct revision){0} : revision_find(commit);
    if (!branch && found.doubt)
        command_say("%s, so this run stays out of the baseline; give --commit and --branch if it "
                    "belongs there",
                    found.doubt);
    if (!branch && *found.branch)
        branch = found.branch;
    else if (!branch && commit &&
             settings->given[SETTING_BRANCH]) /* the prolog's, not this one's */
        branch = REVISION_UNKNOWN_BRANCH;
    if (!commit)
        commit = *found.commit ? found.commit : settings->given[SETTING_COMMIT];
    return (!commit || name_commit(commit, failure)) &&
           (!branch || set_variable("BANKWATCH_BRANCH", branch, failure));
}

static bool find_library(const struct settings *settings, char library[PATH_MAX],
                         struct failure *failure)
{
    char sanitizer[PATH_MAX];
    if (!settings_is_on(settings, SETTING_EXPLAIN))
        return libraries_find_collector(settings, library, failure);
    return libraries_find_explainer(settings, library, sanitizer, failure) &&
           set_variable("BANKWATCH_SANITIZER", sanitizer, failure);
}

bool injection_prepare(const struct settings *settings, const char *spool, struct failure *failure)
{
    char library[PATH_MAX];
    if (!check_settings(settings, failure) || !find_library(settings, library, failure))
        return false;
    for (size_t i = 0; i < COUNT_OF(handed_on); i++) {
        const char *value = settings_text(settings, handed_on[i]);
        char variable[SETTING_VARIABLE_BYTES];
        setting_variable(handed_on[i], variable);
        if (value && value != getenv(variable) && !set_variable(variable, value, failure))
            return false;
    }
    return (settings->given[SETTING_RUN] || name_run(failure)) &&
           name_revision(settings, failure) &&
           set_variable("CUDA_INJECTION64_PATH", library, failure) &&
           set_variable("BANKWATCH_SPOOL", spool, failure) &&
           set_variable("BANKWATCH_LINES", injection_patches(settings) ? "1" : "0", failure) &&
           (!settings_is_on(settings, SETTING_CHECK) ||
            set_variable("BANKWATCH_ONE_METHOD", "1", failure));
}

const char *injection_explain_silence(void)
{
    const char *disable = getenv("BANKWATCH_DISABLE");
    bool is_on;
    if (disable && *disable && (!setting_parse_switch(disable, &is_on) || is_on))
        return "BANKWATCH_DISABLE is set; unset it";
    /* The second device is the one under Windows Subsystem for Linux. */
    if (access("/dev/nvidiactl", F_OK) != 0 && access("/dev/dxg", F_OK) != 0)
        return "this machine shows no NVIDIA GPU; if the program starts its work on other nodes, "
               "put bankwatch run after the launcher";
    return "most likely the program never launched a kernel, or started its work in a "
           "container, on another node or with a cleared environment";
}
