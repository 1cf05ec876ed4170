#include "revision.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "ci_build.h"
#include "field.h"
#include "git.h"
#include "text.h"

#define LEAST_COMMIT_DIGITS 4 /* that git abbreviates to */
#define REF_BYTES (BATCH_MAX_TEXT_BYTES + 32)

/* Only the daemon knows the baseline's branches. */
#define USUAL_BASELINES "main master develop trunk"

#define UNREADABLE "git cannot read this checkout (see what git status says)"
#define NO_CHECKOUT "this event's variables describe the default branch, and git reads no checkout"
#define OTHER_CHECKOUT "the checkout is not at the commit that CI names"
#define OTHER_COMMIT "the commit is neither the one being built here nor part of main or master"

static void set_branch(struct revision *revision, const char *name, const char *suffix)
{
    text_copy(revision->branch, sizeof revision->branch - strlen(suffix), name);
    memcpy(revision->branch + strlen(revision->branch), suffix, strlen(suffix) + 1);
}

static struct revision revision_of(const char *commit, const char *branch, const char *suffix)
{
    struct revision revision = {0};
    text_copy(revision.commit, sizeof revision.commit, commit);
    set_branch(&revision, branch, suffix);
    return revision;
}

static struct revision in_doubt(const char *commit, const char *doubt)
{
    struct revision revision = revision_of(commit, REVISION_UNKNOWN_BRANCH, "");
    revision.doubt = doubt;
    return revision;
}

static bool names_commit(const char *name, const char *commit)
{
    char id[GIT_ID_BYTES];
    size_t length = strlen(name);
    return strcmp(name, commit) == 0 ||
           (length >= LEAST_COMMIT_DIGITS && strncasecmp(commit, name, length) == 0) ||
           (git_resolve(name, id) && strcmp(id, commit) == 0);
}

static bool looks_like_baseline(const char *name, const struct ci_build *build)
{
    /* The daemon looks past these. */
    static const char *const prefixes[] = {"refs/heads/", "refs/remotes/", "origin/"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        name += text_starts_with(name, prefixes[i]) ? strlen(prefixes[i]) : 0;
    return field_is_one_of(name, strlen(name), USUAL_BASELINES) ||
           strcmp(name, build->target_branch) == 0 || strcmp(name, build->default_branch) == 0;
}

static struct revision of_checkout(const struct git_checkout *checkout)
{
    if (checkout->state != GIT_READ)
        return checkout->state == GIT_UNREADABLE ? in_doubt("", UNREADABLE) : (struct revision){0};
    return revision_of(checkout->commit, *checkout->branch ? checkout->branch : "detached",
                       checkout->is_dirty ? "+dirty" : "");
}

/* A fork's pull request often comes from a branch called main, and a tag can have any name. */
static struct revision of_build(const char *commit, const struct ci_build *build)
{
    if (!*build->name)
        return revision_of(commit, REVISION_UNKNOWN_BRANCH, build->is_pull_request ? "+pull" : "");
    const char *suffix = build->is_pull_request ? "+pull" : build->is_tag ? "+tag" : "";
    return revision_of(commit, build->name, looks_like_baseline(build->name, build) ? suffix : "");
}

/* Other code in a pull request's job, such as its head in place of the trial merge. It is not
 * called unknown or detached, since the daemon would then judge one request against another. */
static struct revision beside_pull_request(const char *commit, const struct ci_build *build)
{
    return revision_of(commit, *build->name ? build->name : REVISION_UNKNOWN_BRANCH, "+pull");
}

static bool is_checked_out(const struct ci_build *build, const struct git_checkout *checkout)
{
    if (*build->commit)
        return names_commit(build->commit, checkout->commit);
    char ref[REF_BYTES], tip[GIT_ID_BYTES];
    snprintf(ref, sizeof ref, "refs/remotes/origin/%s", build->name);
    return build->is_pull_request || build->is_tag || !git_resolve(ref, tip) ||
           git_is_part_of(checkout->commit, tip);
}

static struct revision in_ci(const struct ci_build *build, const struct git_checkout *checkout)
{
    if (checkout->state != GIT_READ)
        return build->is_indirect ? in_doubt("", NO_CHECKOUT) : of_build(build->commit, build);
    if (is_checked_out(build, checkout)) {
        /* Builds often change tracked files. But these events' jobs may have applied a patch. */
        return build->is_indirect && checkout->is_dirty && !build->is_pull_request
                   ? revision_of(checkout->commit, build->name, "+dirty")
                   : of_build(checkout->commit, build);
    }
    if (build->is_pull_request)
        return beside_pull_request(checkout->commit, build);
    const char *local = checkout->branch;
    if (*local && (strcmp(local, build->name) == 0 || looks_like_baseline(local, build)))
        return in_doubt(checkout->commit, OTHER_CHECKOUT);
    struct revision revision = of_checkout(checkout);
    revision.doubt = *local ? NULL : OTHER_CHECKOUT;
    return revision;
}

/* Other remotes are people's forks. */
static const char *baseline_with(const char *commit)
{
    static const char *const refs[] = {"refs/heads/main",
                                       "refs/heads/master",
                                       "refs/remotes/origin/main",
                                       "refs/remotes/origin/master",
                                       "refs/remotes/upstream/main",
                                       "refs/remotes/upstream/master"};
    for (size_t i = 0; i < COUNT_OF(refs); i++)
        if (git_is_part_of(commit, refs[i]))
            return field_base_name(refs[i]);
    return NULL;
}

/* The program was built elsewhere, or earlier. `build` is NULL outside CI. */
static struct revision of_other_commit(const char *commit, const struct ci_build *build,
                                       const struct git_checkout *checkout)
{
    if (build && build->is_indirect) /* even the checkout's main may be a fork's */
        return in_doubt(commit, checkout->state == GIT_READ ? OTHER_COMMIT : NO_CHECKOUT);
    if (build && names_commit(commit, build->commit))
        return of_build(commit, build);
    if (build && build->is_pull_request)
        return beside_pull_request(commit, build);
    if (!build && checkout->state != GIT_READ)
        return of_checkout(checkout);
    /* In a checkout of a branch, the program may be the branch's whatever it is said to be. */
    bool is_on_branch = checkout->state == GIT_READ && !baseline_with(checkout->commit);
    const char *baseline = is_on_branch ? NULL : baseline_with(commit);
    return baseline ? revision_of(commit, baseline, "") : in_doubt(commit, OTHER_COMMIT);
}

struct revision revision_find(const char *named_commit)
{
    struct ci_build build;
    bool is_in_ci = ci_build_find(&build);
    struct git_checkout checkout = git_read_checkout();
    struct revision found = is_in_ci ? in_ci(&build, &checkout) : of_checkout(&checkout);
    if (!named_commit || (*found.commit && names_commit(named_commit, found.commit)))
        return found;
    return of_other_commit(named_commit, is_in_ci ? &build : NULL, &checkout);
}
