#include "ci_build.h"

#include <stdlib.h>
#include <string.h>

#include "buffer.h"
#include "field.h"
#include "text.h"

#define MAX_CHOICES 4

#define INDIRECT_EVENTS                                                                            \
    "workflow_run issue_comment pull_request_target repository_dispatch check_run check_suite "    \
    "status"

/* Names of variables, of which the first that is set counts. */
typedef const char *choices[MAX_CHOICES];

static void mend_github(struct ci_build *build);
static void mend_jenkins(struct ci_build *build);

static const struct service {
    choices marker, commit, branch, default_branch, tag, pull_request, source, target;
    void (*mend)(struct ci_build *build);
} services[] = {
    {.marker = {"GITHUB_ACTIONS"},
     .commit = {"GITHUB_SHA"},
     .branch = {"GITHUB_REF_NAME"},
     .pull_request = {"GITHUB_HEAD_REF"},
     .source = {"GITHUB_HEAD_REF"},
     .target = {"GITHUB_BASE_REF"},
     .mend = mend_github},
    {.marker = {"GITLAB_CI"},
     .commit = {"CI_COMMIT_SHA"},
     .branch = {"CI_COMMIT_REF_NAME"},
     .default_branch = {"CI_DEFAULT_BRANCH"},
     .tag = {"CI_COMMIT_TAG"},
     .pull_request = {"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_EXTERNAL_PULL_REQUEST_IID"},
     .source = {"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"},
     .target = {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
                "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME"}},
    {.marker = {"BUILDKITE"},
     .commit = {"BUILDKITE_COMMIT"},
     .branch = {"BUILDKITE_BRANCH"},
     .default_branch = {"BUILDKITE_PIPELINE_DEFAULT_BRANCH"},
     .tag = {"BUILDKITE_TAG"},
     .pull_request = {"BUILDKITE_PULL_REQUEST"},
     .target = {"BUILDKITE_PULL_REQUEST_BASE_BRANCH"}},
    {.marker = {"CIRCLECI"},
     .commit = {"CIRCLE_SHA1"},
     .branch = {"CIRCLE_BRANCH"},
     .tag = {"CIRCLE_TAG"},
     .pull_request = {"CIRCLE_PULL_REQUEST", "CIRCLE_PR_NUMBER"}},
    /* Multibranch projects, then the plugins for GitHub, GitLab and Gerrit. GIT_LOCAL_BRANCH is no
     * guide, as a job may check anything out under one local name. */
    {.marker = {"JENKINS_URL", "JENKINS_HOME"},
     .commit = {"GIT_COMMIT"},
     .branch = {"GIT_BRANCH", "BRANCH_NAME"},
     .tag = {"TAG_NAME"},
     .pull_request = {"CHANGE_ID", "ghprbPullId", "gitlabMergeRequestId", "GERRIT_CHANGE_NUMBER"},
     .source = {"CHANGE_BRANCH", "ghprbSourceBranch", "gitlabSourceBranch"},
     .target = {"CHANGE_TARGET", "ghprbTargetBranch", "gitlabTargetBranch", "GERRIT_BRANCH"},
     .mend = mend_jenkins},
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static const char *first_of(const choices names)
{
    for (int i = 0; i < MAX_CHOICES && names[i]; i++)
        if (*variable(names[i]))
            return variable(names[i]);
    return "";
}

static void mend_github(struct ci_build *build)
{
    const char *event = variable("GITHUB_EVENT_NAME");
    build->is_indirect = field_is_one_of(event, strlen(event), INDIRECT_EVENTS);
    build->is_tag = strcmp(variable("GITHUB_REF_TYPE"), "tag") == 0;
}

static bool drop_prefix(const char **text, const char *prefix)
{
    bool has_prefix = text_starts_with(*text, prefix);
    *text += has_prefix ? strlen(prefix) : 0;
    return has_prefix;
}

/* Outside multibranch projects, GIT_BRANCH is a ref such as origin/main or refs/tags/v1. */
static void mend_jenkins(struct ci_build *build)
{
    if (strcmp(build->name, variable("GIT_BRANCH")) != 0 ||
        strcmp(build->name, variable("BRANCH_NAME")) == 0)
        return;
    drop_prefix(&build->name, "refs/remotes/");
    if (drop_prefix(&build->name, "refs/tags/") || drop_prefix(&build->name, "origin/tags/"))
        build->is_tag = true;
    else if (!drop_prefix(&build->name, "refs/heads/"))
        drop_prefix(&build->name, "origin/");
}

static struct ci_build read_service(const struct service *service)
{
    const char *pull_request = first_of(service->pull_request), *tag = first_of(service->tag);
    struct ci_build build = {
        .commit = first_of(service->commit),
        .name = *tag ? tag : first_of(service->branch),
        .target_branch = "",
        .default_branch = first_of(service->default_branch),
        .is_pull_request = *pull_request && strcmp(pull_request, "false") != 0,
        .is_tag = *tag,
    };
    if (build.is_pull_request)
        build.target_branch = first_of(service->target);
    if (build.is_pull_request && *first_of(service->source))
        build.name = first_of(service->source);
    if (strcmp(build.commit, "HEAD") == 0) /* a build that Buildkite starts by hand or schedule */
        build.commit = "";
    if (service->mend)
        service->mend(&build);
    return build;
}

bool ci_build_find(struct ci_build *build)
{
    for (size_t i = 0; i < COUNT_OF(services); i++) {
        *build = read_service(&services[i]);
        if (*first_of(services[i].marker) &&
            (*build->commit || *build->name || build->is_pull_request))
            return true;
    }
    return false;
}
