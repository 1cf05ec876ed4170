"""Which commit and branch `run` gives its command."""

import datetime
import json
import pathlib
import random
import shutil
import subprocess
import tempfile
import unittest

from harness import DATA, bankwatch, environment

SERVICES = {
    "GitHub": ({"GITHUB_ACTIONS": "true", "GITHUB_REF_NAME": "main"}, "GITHUB_SHA"),
    "GitLab": ({"GITLAB_CI": "true", "CI_COMMIT_REF_NAME": "main"}, "CI_COMMIT_SHA"),
    "Buildkite": ({"BUILDKITE": "true", "BUILDKITE_BRANCH": "main", "BUILDKITE_TAG": "",
                   "BUILDKITE_PULL_REQUEST": "false"}, "BUILDKITE_COMMIT"),
    "CircleCI": ({"CIRCLECI": "true", "CIRCLE_BRANCH": "main"}, "CIRCLE_SHA1"),
    "Jenkins": ({"JENKINS_HOME": "/jenkins", "GIT_BRANCH": "origin/main"}, "GIT_COMMIT"),
    "multibranch": ({"JENKINS_URL": "http://ci.invalid/", "BRANCH_NAME": "main"}, "GIT_COMMIT"),
}
INDIRECT_EVENTS = ("workflow_run", "issue_comment", "pull_request_target")


def on(service, commit, **variables):
    """The variables of a build of main."""
    usual, commit_variable = SERVICES[service]
    return {**usual, commit_variable: commit, **variables}


class RevisionTestCase(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="bankwatch-test-"))
        self.addCleanup(shutil.rmtree, self.folder)

    def echo(self, text, *flags, **variables):
        """The command leaves no batches, so the server is never asked."""
        result = bankwatch("run", "--server", "http://bankwatch.invalid", *flags, "--", "sh", "-c",
                           f'echo "{text}"', cwd=self.folder, env={
                               "TMPDIR": str(self.folder), "BANKWATCH_LIBRARY": __file__,
                               "GIT_CEILING_DIRECTORIES": str(self.folder.parent), **variables})
        self.assertEqual(result.returncode, 0, result.stderr)
        self.said = result.stderr
        return result.stdout.strip()

    def revision(self, *flags, **variables):
        return self.echo("$BANKWATCH_COMMIT/$BANKWATCH_BRANCH", *flags, **variables)


class WithoutCheckoutTest(RevisionTestCase):
    def test_outside_ci_there_is_only_the_users_word(self):
        self.assertEqual(self.revision(), "/")
        self.assertEqual(self.revision(JENKINS_URL="http://ci.invalid/"), "/")
        self.assertEqual(self.revision(GIT_COMMIT="abc", BRANCH_NAME="main"), "/")
        self.assertEqual(self.revision("--commit", "own"), "own/")
        self.assertEqual(self.revision("--commit", "own", "--branch", "b"), "own/b")

    def test_each_service_names_a_branchs_build(self):
        for service in SERVICES:
            with self.subTest(service):
                variables = on(service, "abcdef")
                self.assertEqual(self.revision(**variables), "abcdef/main")
                self.assertEqual(self.revision("--branch", "own", **variables), "abcdef/own")
                self.assertEqual(self.revision("--commit", "abcd", **variables), "abcd/main")
                self.assertEqual(self.revision("--commit", "own", **variables), "own/unknown")

    def test_pull_requests_and_tags_never_get_a_baselines_name_or_none(self):
        for service, variables, branch in [
                ("GitHub", {"GITHUB_HEAD_REF": "x"}, "x"),
                ("GitHub", {"GITHUB_HEAD_REF": "main"}, "main+pull"),
                ("GitHub", {"GITHUB_HEAD_REF": "develop"}, "develop+pull"),
                ("GitHub", {"GITHUB_HEAD_REF": "next", "GITHUB_BASE_REF": "next"}, "next+pull"),
                ("GitHub", {"GITHUB_REF_TYPE": "tag"}, "main+tag"),
                ("GitHub", {"GITHUB_HEAD_REF": "origin/main"}, "origin/main+pull"),
                ("GitLab", {"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "y"}, "y"),
                ("GitLab", {"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "next",
                            "CI_DEFAULT_BRANCH": "next"}, "next+pull"),
                ("GitLab", {"CI_EXTERNAL_PULL_REQUEST_IID": "7"}, "main+pull"),
                ("GitLab", {"CI_COMMIT_TAG": "master"}, "master+tag"),
                ("Buildkite", {"BUILDKITE_PULL_REQUEST": "7"}, "main+pull"),
                ("Buildkite", {"BUILDKITE_TAG": "v1"}, "v1"),
                ("CircleCI", {"CIRCLE_PR_NUMBER": "7", "CIRCLE_BRANCH": "pull/7"}, "pull/7"),
                ("CircleCI", {"CIRCLE_PULL_REQUEST": "http://git.invalid/7"}, "main+pull"),
                ("CircleCI", {"CIRCLE_BRANCH": "", "CIRCLE_TAG": "v1"}, "v1"),
                ("CircleCI", {"CIRCLE_BRANCH": ""}, "unknown"),
                ("Jenkins", {"GIT_BRANCH": "refs/remotes/origin/fix/main"}, "fix/main"),
                ("Jenkins", {"GIT_BRANCH": "origin/x", "GIT_LOCAL_BRANCH": "master"}, "x"),
                ("Jenkins", {"GIT_BRANCH": "refs/tags/main"}, "main+tag"),
                ("Jenkins", {"ghprbPullId": "7", "ghprbSourceBranch": "x"}, "x"),
                ("Jenkins", {"GERRIT_CHANGE_NUMBER": "7"}, "main+pull"),
                ("multibranch", {"BRANCH_NAME": "PR-7", "CHANGE_ID": "7"}, "PR-7"),
                ("multibranch", {"CHANGE_ID": "7", "CHANGE_BRANCH": "master"}, "master+pull"),
                ("multibranch", {"TAG_NAME": "main"}, "main+tag")]:
            with self.subTest(service, **variables):
                self.assertEqual(self.revision(**on(service, "abc", **variables)), "abc/" + branch)

    def test_events_that_describe_the_default_branch_are_not_believed(self):
        for event in INDIRECT_EVENTS:
            variables = on("GitHub", "abc", GITHUB_EVENT_NAME=event)
            self.assertEqual(self.revision(**variables), "/unknown")
            self.assertIn("stays out of the baseline", self.said)
            self.assertEqual(self.revision("--commit", "abc", **variables), "abc/unknown")

    def test_a_checkout_that_git_cannot_read_stays_out_of_the_baseline(self):
        (self.folder / ".git").write_text("gitdir: not/mounted")
        self.assertEqual(self.revision(), "/unknown")
        self.assertIn("git cannot read", self.said)
        self.assertEqual(self.revision("--commit", "own"), "own/unknown")
        self.assertEqual(self.revision("--branch", "main"), "/main")
        self.assertNotIn("git cannot read", self.said)
        self.assertEqual(self.revision(**on("GitHub", "abc")), "abc/main")

    def test_the_branch_that_slurms_prolog_found_goes_only_with_its_commit(self):
        prolog = {"BANKWATCH_COMMIT": "abc", "BANKWATCH_PROLOG_COMMIT": "abc",
                  "BANKWATCH_BRANCH": "main", "BANKWATCH_PROLOG_BRANCH": "main"}
        self.assertEqual(self.revision(**prolog), "abc/main")
        self.assertEqual(self.revision("--commit", "own", **prolog), "own/unknown")


@unittest.skipUnless(shutil.which("git"), "git is not installed")
class CheckoutTest(RevisionTestCase):
    """main has `first` and `second`, and is checked out. The branch `try` has `other` too."""

    def setUp(self):
        super().setUp()
        self.source = self.folder / "kernel.cu"
        self.source.write_text("old")
        self.git("init", "--initial-branch=main")
        self.git("add", self.source)
        self.first, self.second = self.commit(), self.commit()
        self.git("checkout", "-b", "try")
        self.other = self.commit()
        self.git("checkout", "main")

    def git(self, *arguments, **variables):
        return subprocess.run(
            ["git", "-c", "user.name=test", "-c", "user.email=test@invalid", *arguments],
            cwd=self.folder, check=True, capture_output=True, text=True,
            env=environment(GIT_CONFIG_GLOBAL="/dev/null", **variables)).stdout.strip()

    def commit(self, seconds=1_700_000_000):
        self.git("commit", "--allow-empty", "-m", "Change", GIT_COMMITTER_DATE=f"@{seconds} +0200")
        return self.git("rev-parse", "HEAD")

    def time(self, *flags, **variables):
        return self.echo("$BANKWATCH_COMMIT_TIME", *flags, **variables)

    def test_the_checkout_names_them(self):
        self.assertEqual(self.revision(), self.second + "/main")
        self.git("checkout", "--detach")
        self.assertEqual(self.revision(), self.second + "/detached")
        self.git("checkout", "main")
        self.source.write_text("changed")
        self.assertEqual(self.revision(), self.second + "/main+dirty")
        self.git("tag", "v1")
        for name in (self.second[:7], "v1"):
            self.assertEqual(self.revision("--commit", name), name + "/main+dirty")

    def test_another_commit_joins_the_baseline_only_if_it_is_part_of_it(self):
        for name in (self.other, "own", "--all", "$(touch made)", "^main", "main..try"):
            self.assertEqual(self.revision(f"--commit={name}"), name + "/unknown")
            self.assertIn("stays out of the baseline", self.said)
        self.assertFalse((self.folder / "made").exists())
        self.assertEqual(self.revision("--commit", self.other, "--branch", "b"), self.other + "/b")
        self.assertEqual(self.revision("--commit", self.first), self.first + "/main")
        self.git("branch", "-m", "renamed")
        self.git("update-ref", "refs/remotes/fork/main", self.other)
        self.assertEqual(self.revision("--commit", self.first), self.first + "/unknown")
        self.git("update-ref", "refs/remotes/origin/master", self.second)
        self.assertEqual(self.revision("--commit", self.first), self.first + "/master")

    def test_a_service_names_the_branch_of_its_own_commit_alone(self):
        for ref, expected in [(self.second, self.second + "/main"), ("try", self.other + "/try"),
                              (self.other, self.other + "/detached")]:
            self.git("checkout", ref)
            for service in SERVICES:
                self.assertEqual(self.revision(**on(service, self.second)), expected, service)
        self.assertEqual(self.revision("--commit", self.second, **on("GitHub", self.second)),
                         self.second + "/main")

    def test_a_forks_main_under_an_event_of_the_default_branch(self):
        for event in INDIRECT_EVENTS:
            variables = on("GitHub", self.first, GITHUB_EVENT_NAME=event)
            self.assertEqual(self.revision(**variables), self.second + "/unknown")
            for commit in (self.first, self.second):
                self.assertEqual(self.revision("--commit", commit, **variables),
                                 commit + "/unknown")
        self.git("branch", "-m", "next")
        self.assertEqual(self.revision(**{**variables, "GITHUB_REF_NAME": "next"}),
                         self.second + "/unknown")

    def test_a_patch_counts_under_those_events_and_a_builds_changes_do_not(self):
        variables = on("GitHub", self.second, GITHUB_EVENT_NAME="issue_comment")
        self.assertEqual(self.revision(**variables), self.second + "/main")
        self.source.write_text("changed")
        self.assertEqual(self.revision(**variables), self.second + "/main+dirty")
        self.assertEqual(self.revision(**on("GitHub", self.second)), self.second + "/main")

    def test_a_pull_requests_head_in_place_of_its_merge(self):
        variables = on("GitHub", "abc", GITHUB_HEAD_REF="x")
        self.assertEqual(self.revision(**variables), self.second + "/x+pull")
        self.assertEqual(self.revision("--commit", self.first, **variables), self.first + "/x+pull")

    def test_a_service_that_names_no_commit(self):
        self.git("update-ref", "refs/remotes/origin/main", self.second)
        for commit, branch in [(self.first, "main"), (self.other, "detached")]:
            self.git("checkout", commit)
            for variables in (on("Buildkite", "HEAD"), on("multibranch", "")):
                self.assertEqual(self.revision(**variables), f"{commit}/{branch}")

    def test_a_commits_time_is_that_of_the_commit_that_the_run_gets(self):
        self.assertEqual(self.time(), "2023-11-14T22:13:20.001Z")
        self.assertEqual(self.time("--commit", self.first[:8]), "2023-11-14T22:13:20Z")
        self.assertEqual(self.time(**on("GitLab", self.second)), "2023-11-14T22:13:20.001Z")
        self.assertEqual(self.time("--commit", "own"), "")
        given = {"BANKWATCH_COMMIT": "own", "BANKWATCH_COMMIT_TIME": "2020-01-01T00:00:00Z"}
        self.assertEqual(self.time(**given), "2020-01-01T00:00:00Z")
        self.assertEqual(self.time("--commit", "another", **given), "")
        imported = bankwatch("import", "--stdout", "--commit", self.other, DATA / "ncu" / "raw.csv",
                             cwd=self.folder).stdout
        self.assertEqual(json.loads(imported.splitlines()[0])["run"]["commit_time"],
                         "2023-11-14T22:13:20.002Z")

    def test_times_rise_along_ancestry_whatever_the_dates(self):
        dates, latest = random.Random(1), 1_700_000_000.001
        for step in range(20):
            seconds = dates.choice([0, int(latest), int(latest) + step, 1_600_000_000, 10**10])
            self.commit(seconds)
            time = datetime.datetime.fromisoformat(self.time()).timestamp()
            expected = max(latest + 0.001, seconds if seconds < 10**10 else 0)
            self.assertAlmostEqual(time, expected, delta=1e-4)
            latest = time
