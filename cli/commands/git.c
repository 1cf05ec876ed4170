#include "git.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "text.h"
#include "times.h"
#include "tool.h"

#define MAX_OUTPUT_BYTES (256 * 1024 * 1024)
#define NAME_BYTES (BATCH_MAX_TEXT_BYTES + 32)
#define COMMIT_LINE "# branch.oid "
#define BRANCH_LINE "# branch.head "
#define LATEST_SECONDS (INT64_MAX / SECOND_NS - 1)

/* Replaces `output` with what git prints. Returns whether it succeeded. */
static bool ask(struct buffer *output, const char *const *arguments)
{
    buffer_clear(output);
    int fd = memfd_create("git", MFD_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_answered = tool_run(arguments, fd, -1) == 0 && lseek(fd, 0, SEEK_SET) == 0 &&
                       buffer_read_fd(output, fd, MAX_OUTPUT_BYTES) == 0;
    close(fd);
    return is_answered;
}

#define ASK(output, ...)                                                                           \
    ask(output, (const char *const[]){"git", "--no-optional-locks", __VA_ARGS__, NULL})

/* The rest of the line after the first `prefix`, or an empty text. */
static void copy_line(char *destination, size_t size, const struct buffer *text, const char *prefix)
{
    const char *found = strstr(buffer_text(text), prefix);
    text_copy(destination, size, found ? found + strlen(prefix) : "");
    destination[strcspn(destination, "\n")] = '\0';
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

struct git_checkout git_read_checkout(void)
{
    struct git_checkout checkout = {0};
    struct buffer status = {0};
    if (!ASK(&status, "status", "--porcelain=v2", "--branch", "--untracked-files=no")) {
        /* In a container, git is often missing, or refuses a checkout that another user owns. */
        checkout.state = is_in_checkout() ? GIT_UNREADABLE : GIT_NO_COMMIT;
    } else if (!strstr(buffer_text(&status), COMMIT_LINE "(initial)")) {
        checkout.state = GIT_READ;
        copy_line(checkout.commit, sizeof checkout.commit, &status, COMMIT_LINE);
        if (!strstr(buffer_text(&status), BRANCH_LINE "(detached)"))
            copy_line(checkout.branch, sizeof checkout.branch, &status, BRANCH_LINE);
        for (const char *end = buffer_text(&status); (end = strchr(end, '\n')); end++)
            checkout.is_dirty |= end[1] && end[1] != '#';
    }
    buffer_free(&status);
    return checkout;
}

/* Only here does git get a name that a user chose, which must not pass for an option. */
bool git_resolve(const char *name, char id[GIT_ID_BYTES])
{
    struct buffer output = {0};
    char commit[NAME_BYTES];
    *id = '\0';
    if (*name && *name != '-' && *name != '^' &&
        snprintf(commit, sizeof commit, "%s^{commit}", name) < (int)sizeof commit &&
        ASK(&output, "rev-parse", "--verify", "--quiet", commit))
        copy_line(id, GIT_ID_BYTES, &output, "");
    buffer_free(&output);
    return *id;
}

bool git_is_part_of(const char *name, const char *ref)
{
    struct buffer output = {0};
    char id[GIT_ID_BYTES], tip[GIT_ID_BYTES];
    bool is_part = git_resolve(ref, tip) && git_resolve(name, id) &&
                   ASK(&output, "merge-base", "--is-ancestor", id, tip);
    buffer_free(&output);
    return is_part;
}

/* As git's own corrected commit dates: commits made in one second, or by a clock that is behind,
 * still come after their parents. */
int64_t git_commit_time_ns(const char *name)
{
    struct buffer lines = {0};
    char id[GIT_ID_BYTES];
    int64_t time_ns = 0;
    if (git_resolve(name, id) && ASK(&lines, "rev-list", "--first-parent", "--max-count=100",
                                     "--reverse", "--timestamp", id, "--")) {
        for (const char *line = buffer_text(&lines), *end; (end = strchr(line, '\n'));
             line = end + 1) {
            int64_t seconds = strtoll(line, NULL, 10);
            time_ns += MILLISECOND_NS;
            if (seconds > time_ns / SECOND_NS && seconds <= LATEST_SECONDS)
                time_ns = seconds * SECOND_NS;
        }
    }
    buffer_free(&lines);
    return time_ns;
}

static bool explain_no_base(const char *branch, bool is_known, struct failure *failure)
{
    struct buffer output = {0};
    bool is_shallow = ASK(&output, "rev-parse", "--is-shallow-repository") &&
                      text_starts_with(buffer_text(&output), "true");
    buffer_free(&output);
    if (is_shallow)
        return FAIL(failure,
                    "this clone is shallow, and %s %.200s; fetch the whole history (fetch-depth: 0 "
                    "on GitHub, GIT_DEPTH: 0 on GitLab)",
                    is_known ? "ends before HEAD meets" : "has no branch", branch);
    if (is_known)
        return FAIL(failure, "HEAD and %.200s have no commit in common; name another branch",
                    branch);
    return FAIL(failure,
                "git knows no branch %.200s, here or on origin; check its name, or fetch it",
                branch);
}

bool git_merge_base_line(const char *branch, struct buffer *commits, struct failure *failure)
{
    char head[GIT_ID_BYTES], here[GIT_ID_BYTES], there[GIT_ID_BYTES], remote[NAME_BYTES];
    if (!git_resolve("HEAD", head))
        return FAIL(failure, "a merge base needs a checkout that git can read in the current "
                             "folder; see what git status says");
    snprintf(remote, sizeof remote, "refs/remotes/origin/%s", branch);
    bool is_here = git_resolve(branch, here), is_there = git_resolve(remote, there);
    if (!is_here && !is_there)
        return explain_no_base(branch, false, failure);

    /* Either may lag behind the other. Given both, git finds the later base. */
    struct buffer output = {0};
    char base[GIT_ID_BYTES] = "";
    if (ASK(&output, "merge-base", head, is_here ? here : there, is_there ? there : here))
        copy_line(base, sizeof base, &output, "");
    bool is_found = *base &&
                    ASK(&output, "rev-list", "--first-parent", "--max-count=50", base, "--") &&
                    output.length > 0;
    for (size_t i = 0; is_found && i + 1 < output.length; i++)
        buffer_append(commits, output.data[i] == '\n' ? "," : &output.data[i], 1);
    buffer_free(&output);
    if (!is_found)
        return explain_no_base(branch, true, failure);
    return !commits->failed || FAIL(failure, "out of memory");
}
