#include "revision.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "text.h"

#define GIT_STATUS                                                                                 \
    "git --no-optional-locks status --porcelain=v2 --branch --untracked-files=no"                  \
    " </dev/null 2>/dev/null"
#define LEAST_COMMIT_DIGITS 4 /* that git abbreviates to */
#define COMMIT_LINE "# branch.oid "
#define BRANCH_LINE "# branch.head "

/* The names of variables. The last two are set only for a pull or merge request. */
static const struct service {
    const char *marker, *commit, *ref, *source_branch, *target_branch;
} services[] = {
    {"GITHUB_ACTIONS", "GITHUB_SHA", "GITHUB_REF_NAME", "GITHUB_HEAD_REF", "GITHUB_BASE_REF"},
    {"GITLAB_CI", "CI_COMMIT_SHA", "CI_COMMIT_REF_NAME", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
     "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"},
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static void set_branch(struct revision *revision, const char *name, const char *suffix)
{
    text_copy(revision->branch, sizeof revision->branch - strlen(suffix), name);
    memcpy(revision->branch + strlen(revision->branch), suffix, strlen(suffix) + 1);
}

static void ask_service(struct revision *revision, const struct service *service)
{
    const char *source = variable(service->source_branch);
    /* A pull request from a fork often has a branch called main, which must not join the
     * baseline. */
    bool looks_like_baseline = strcmp(source, variable(service->target_branch)) == 0 ||
                               strcmp(source, "main") == 0 || strcmp(source, "master") == 0;
    text_copy(revision->commit, sizeof revision->commit, variable(service->commit));
    set_branch(revision, *source ? source : variable(service->ref),
               *source && looks_like_baseline ? "+pull" : "");
}

/* Returns whether git knows the folder. */
static bool ask_git(struct revision *revision)
{
    FILE *git = popen(GIT_STATUS, "re");
    if (!git)
        return false;
    char line[BATCH_MAX_TEXT_BYTES], branch[BATCH_MAX_TEXT_BYTES] = "";
    bool is_dirty = false;
    while (fgets(line, sizeof line, git)) {
        line[strcspn(line, "\n")] = '\0';
        if (text_starts_with(line, COMMIT_LINE) && !text_ends_with(line, "(initial)"))
            text_copy(revision->commit, sizeof revision->commit, line + strlen(COMMIT_LINE));
        else if (text_starts_with(line, BRANCH_LINE))
            text_copy(branch, sizeof branch, line + strlen(BRANCH_LINE));
        is_dirty |= line[0] != '#';
    }
    pclose(git);
    if (*revision->commit)
        set_branch(revision, strcmp(branch, "(detached)") == 0 ? "detached" : branch,
                   is_dirty ? "+dirty" : "");
    return *branch != '\0';
}

static bool is_in_checkout(void)
{
    char folder[PATH_MAX], path[PATH_MAX + sizeof "/.git"];
    if (!getcwd(folder, sizeof folder))
        return false;
    for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
        snprintf(path, sizeof path, "%s/.git", folder);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

/* Someone who names another commit than the checkout's has built the program elsewhere. */
static bool is_named(const char *commit)
{
    const char *named = variable("BANKWATCH_COMMIT");
    return strlen(named) >= LEAST_COMMIT_DIGITS && text_starts_with(commit, named);
}

struct revision revision_find(bool takes_any_checkout)
{
    struct revision revision = {0};
    for (size_t i = 0; i < COUNT_OF(services) && !*revision.commit; i++)
        if (*variable(services[i].marker))
            ask_service(&revision, &services[i]);
    if (*revision.commit)
        return revision;
    /* In a container, git is often missing, or refuses a checkout that another user owns. The run
     * still needs a branch, since a run without one joins the baseline. */
    if (!ask_git(&revision) && takes_any_checkout && !*variable("BANKWATCH_BRANCH") &&
        is_in_checkout()) {
        command_say("git cannot read this checkout, so this run stays out of the baseline; "
                    "see what git status says, or give --commit and --branch");
        set_branch(&revision, "unknown", "");
    }
    return takes_any_checkout || is_named(revision.commit) ? revision : (struct revision){0};
}
