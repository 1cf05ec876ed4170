"""Upgrading a database of release 0.1.0 that is large enough to take a while."""

import contextlib
import os
import pty
import random
import re
import signal
import sqlite3
import subprocess
import time

from harness import BINARY, FolderTestCase, environment, run_sql
from make_release_fixture import FOR_EVER, RELEASES, replies
from test_releases import assert_covers, read

COPIES = 5000
# Each further day repeats the runs' hours.
REPEAT = f"""
    CREATE TEMP TABLE days AS WITH RECURSIVE d(day) AS
        (SELECT 1 UNION ALL SELECT day + 1 FROM d WHERE day < {COPIES}) SELECT day FROM d;
    INSERT INTO breakdowns SELECT day * 1000000 + id, lines FROM days, breakdowns;
    INSERT INTO rollups SELECT scope, level, owner, hour - 240000 - 24 * day, model_id, method,
        host_id, part, last_ns, top_lost, sign(breakdown_id) * day * 1000000 + breakdown_id, figures
        FROM days, rollups WHERE scope = 0 AND level = 1"""


class UpgradeTest(FolderTestCase):
    def old_database(self, name):
        path = self.folder / name
        path.write_bytes(read(RELEASES / "0.1.0", "bankwatch.db"))
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.executescript(REPEAT)
        return path

    def interrupt(self, path, how, seconds):
        """So long after a terminal shows progress. Returns the percentages that it showed."""
        terminal, other_end = pty.openpty()
        shown = b""
        with subprocess.Popen([BINARY, "serve", "--db", path, "--listen", "127.0.0.1:0", *FOR_EVER],
                              stderr=other_end, env=environment()) as process:
            os.close(other_end)
            try:
                while shown.count(b"%") < 2 and b"listening" not in shown:
                    shown += os.read(terminal, 4096)
                time.sleep(seconds)
            finally:
                process.send_signal(how)
        os.close(terminal)
        return [int(each) for each in re.findall(rb"\rupgrading the database: (\d+)%", shown)]

    def test_it_shows_progress_and_goes_on_where_it_was_stopped_or_killed(self):
        moments, path = random.Random(3), self.old_database("disturbed.db")
        shown = self.interrupt(path, signal.SIGKILL, moments.random() * 0.1)
        self.assertTrue(run_sql(path, "SELECT 1 FROM upgrade"), "it was killed too late")
        shown += self.interrupt(path, signal.SIGTERM, 0)
        shown += self.interrupt(path, signal.SIGKILL, moments.random() * 0.1)
        self.assertEqual(shown, sorted(shown))
        self.assertGreater(shown[-1], shown[0])

        calm = self.start_daemon(self.old_database("calm.db"), *FOR_EVER)
        self.assertIn("upgraded the database", calm.log)
        assert_covers(self, replies(self.start_daemon(path, *FOR_EVER)), replies(calm), "replies")
