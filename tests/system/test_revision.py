"""Which commit and branch `run` gives its command."""

import shutil
import subprocess
import unittest

from harness import bankwatch, environment
from runs import RunsTestCase


class RevisionTest(RunsTestCase):
    def saved(self, name, body):
        (self.folder / name).write_bytes(body)
        return self.folder / name

    def run_with(self, *arguments, env=None, **options):
        return bankwatch("run", *arguments, **options, env={
            "TMPDIR": str(self.folder), "BANKWATCH_LIBRARY": __file__,
            "BANKWATCH_SERVER": self.daemon.url, **(env or {})})

    def revision(self, *flags, **variables):
        result = self.run_with(*flags, "sh", "-c", 'echo "$BANKWATCH_COMMIT/$BANKWATCH_BRANCH"',
                               cwd=self.folder, env={
                                   "GIT_CEILING_DIRECTORIES": str(self.folder.parent), **variables})
        return result.stdout.strip()

    def test_commit_and_branch_come_from_ci(self):
        github = {"GITHUB_ACTIONS": "true", "GITHUB_SHA": "abc", "GITHUB_REF_NAME": "main"}
        gitlab = {"GITLAB_CI": "true", "CI_COMMIT_SHA": "def", "CI_COMMIT_REF_NAME": "main"}
        self.assertEqual(self.revision(), "/")
        self.assertEqual(self.revision(**github), "abc/main")
        self.assertEqual(self.revision("--commit", "own", **github, GITHUB_HEAD_REF="x"), "own/x")
        self.assertEqual(self.revision(**github, GITHUB_HEAD_REF="main"), "abc/main+pull")
        self.assertEqual(self.revision("--branch", "own", **gitlab), "def/own")
        self.assertEqual(self.revision(**gitlab, CI_MERGE_REQUEST_SOURCE_BRANCH_NAME="y"), "def/y")

    def test_a_checkout_that_git_cannot_read_stays_out_of_the_baseline(self):
        self.saved(".git", b"gitdir: not/mounted")
        self.assertEqual(self.revision(), "/unknown")
        self.assertEqual(self.revision("--branch", "main"), "/main")
        self.assertIn("git cannot read", self.run_with("true", cwd=self.folder).stderr)

    @unittest.skipUnless(shutil.which("git"), "git is not installed")
    def test_or_from_the_checkout(self):
        def git(*arguments):
            return subprocess.run(["git", "-c", "user.name=test", "-c", "user.email=test@invalid",
                                   *arguments], cwd=self.folder, check=True, capture_output=True,
                                  text=True, env=environment(GIT_CONFIG_GLOBAL="/dev/null")).stdout

        source = self.saved("kernel.cu", b"old")
        git("init", "--initial-branch=main")
        git("add", source)
        git("commit", "-m", "first")
        commit = git("rev-parse", "HEAD").strip()
        self.assertEqual(self.revision(), commit + "/main")
        git("checkout", "--detach")
        self.assertEqual(self.revision(), commit + "/detached")
        git("checkout", "main")
        source.write_text("changed")
        self.assertEqual(self.revision(), commit + "/main+dirty")
        self.assertEqual(self.revision("--commit", "own"), "own/")
        self.assertEqual(self.revision("--commit", commit[:7]), commit[:7] + "/main+dirty")
