"""The daemon's SQL runs on PostgreSQL too, with the same results.

It starts a server of its own, and runs other tests against the programs of tests/support/postgresql.
"""

import glob
import os
import shutil
import subprocess
import sys
import tempfile
import unittest

from harness import BUILD, environment, wait_for

PROGRAMS = BUILD / "postgresql"
INITDB = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None) or shutil.which("initdb")
SYSTEM_TESTS = ["test_queries", "test_rollups.RollupTest.test_lists_agree_while_rollups_settle_and_"
                "after_runs_are_deleted", "test_regressions", "test_admin.DeleteTest",
                "test_fleet.StatusTest", "test_search",
                "test_alerts", "test_releases.ReleaseTest.test_its_batches_give_the_same_figures"]


@unittest.skipUnless(INITDB and (PROGRAMS / "bankwatch").exists(), "needs PostgreSQL and libpq")
class PostgresqlTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.mkdtemp(prefix="bankwatch-test-")
        cls.addClassCleanup(shutil.rmtree, folder)
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # which PostgreSQL refuses
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        subprocess.run([INITDB, "--no-sync", "-U", "test", "-E", "UTF8", "--locale=C", "data"],
                       check=True, **options)
        server = subprocess.Popen(
            [os.path.join(os.path.dirname(INITDB), "postgres"), "-D", "data", "-F", "-h", "",
             "-k", folder, "-c", "jit=off"], stderr=subprocess.DEVNULL, **options)
        cls.addClassCleanup(server.wait)
        cls.addClassCleanup(server.terminate)
        cls.environment = environment(PGHOST=folder, PGPORT="5432", PGUSER="test",
                                      PGDATABASE="postgres", BANKWATCH_TEST_BUILD=str(PROGRAMS))
        ready = [os.path.join(os.path.dirname(INITDB), "pg_isready"), "-q"]
        wait_for(lambda: subprocess.run(ready, env=cls.environment).returncode == 0, "PostgreSQL")

    def assert_passes(self, *command):
        result = subprocess.run(command, env=self.environment, cwd=os.path.dirname(__file__),
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.assertEqual(result.returncode, 0, result.stdout[-6000:])

    def test_scopes_judging_and_expiry(self):
        for name in ("test_view", "test_judging"):
            self.assert_passes(PROGRAMS / f"postgresql_{name}")

    def test_the_routes(self):
        self.assert_passes(sys.executable, "-B", "-m", "unittest", *SYSTEM_TESTS)
