"""Damage, and the commands restore, salvage, migrate and resend."""

import contextlib
import json
import os
import random
import sqlite3
import subprocess

from harness import (BINARY, TRANSPOSE, DaemonTestCase, bankwatch, batch, environment,
                     launch, needs_postgresql, postgresql_uri, run_sql, wait_for)
from make_release_fixture import FOR_EVER, RELEASES, replies, split_batches
from postgresql import psql
from test_releases import assert_covers, read

PAGE = 4096


def pages_of(path, table, kind="leaf"):
    return [page for page, in run_sql(
        path, f"SELECT pageno FROM dbstat WHERE name = '{table}' AND pagetype = '{kind}'")]


def damage(path, *pages):
    with path.open("r+b") as file:
        for page in pages:
            file.seek((page - 1) * PAGE)
            file.write(random.Random(page).randbytes(PAGE))


class RecoveryTestCase(DaemonTestCase):
    def succeeds(self, *arguments):
        result = bankwatch(*arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr

    def assert_refuses(self, cause, *arguments):
        result = bankwatch(*arguments)
        self.assertEqual(result.returncode, 2, result.stderr)
        self.assertIn(cause, result.stderr)

    def fill(self, runs=60):
        noise = random.Random(runs)
        kernels = [{**TRANSPOSE, "symbol": f"kernel{each}" * 20} for each in range(25)]
        for number in range(runs):
            rows = [launch(2 if number < runs - 3 else 8, row % 25,
                           duration_ns=26_000 + noise.randrange(500)) for row in range(100)]
            self.daemon.send(batch(rows, f"run-{number}", f"w{number % 3}", number, kernels=kernels,
                                   id=f"{noise.getrandbits(128):x}" * 3 + "-0", job="j" * 300,
                                   source={"host": f"n{number % 7}", "gpu_uuid": f"G{number}"}))
        self.daemon.await_verdicts()

    def run_ids(self):
        return sorted(run["id"] for run in self.daemon.items("runs"))


class RestoreTest(RecoveryTestCase):
    def back_up(self):
        self.succeeds("backup", "--server", self.daemon.url, self.folder / "copy.db")
        return self.folder / "copy.db"

    def test_a_damaged_database_says_so_and_replaces_no_backup(self):
        self.fill(20)
        good = self.back_up().read_bytes()
        self.daemon.stop()
        damage(self.daemon.database, pages_of(self.daemon.database, "launch_pieces")[1])
        self.daemon.start()
        self.assert_refuses("damaged", "backup", "--server", self.daemon.url,
                            self.folder / "copy.db")
        self.assertEqual([(path.name, path.read_bytes()) for path in self.folder.glob("copy*")],
                         [("copy.db", good)])
        health = self.daemon.request("GET", "/healthz")
        self.assertEqual(health.status, 503)
        self.assertIn("bankwatch salvage", health.json["error"])
        self.assertIn("bankwatch_database_damaged 1", self.daemon.request("GET", "/metrics").text)
        wait_for(lambda: "the database is damaged" in self.daemon.log, "the log to say so")

    def test_restoring_after_a_crash_takes_the_old_log_away(self):
        database = self.daemon.database
        self.daemon.send(batch(run="early"))
        copy = self.back_up()
        self.daemon.send(batch(run="late"))
        self.assert_refuses("another daemon", "restore", "--db", database, copy)
        self.daemon.kill()
        database.chmod(0o640)
        self.assertIn("bankwatch resend --since", self.succeeds("restore", "--db", database, copy))
        self.assertEqual(database.stat().st_mode & 0o777, 0o640)
        self.assertEqual(list(self.folder.glob("copy*")), [copy])
        self.daemon.start()
        self.assertEqual(self.run_ids(), ["early"])
        replaced, = self.folder.glob("*.replaced-*[0-9]")
        self.assertEqual(run_sql(replaced, "SELECT count(*) FROM runs"), [(2,)])

    def test_a_backup_copied_by_hand_is_not_opened_with_the_old_log(self):
        copy = self.back_up()
        self.daemon.send(batch())
        self.daemon.kill()
        self.daemon.database.write_bytes(copy.read_bytes())
        self.assert_refuses("-wal is the log of the database that it replaced",
                            "serve", "--db", self.daemon.database, "--listen", "127.0.0.1:0")
        self.assertEqual(self.daemon.database.read_bytes(), copy.read_bytes())

    def test_only_a_sound_backup_is_restored(self):
        self.fill(5)
        copy, other = self.back_up(), self.folder / "a?b#c%41.db"
        self.daemon.stop()
        restore = ["restore", "--db", self.daemon.database]
        before, sound = self.daemon.database.read_bytes(), copy.read_bytes()
        damage(copy, pages_of(copy, "evidence")[0])
        for content, cause in [(copy.read_bytes(), "damaged"), (sound[:-PAGE], "damaged"),
                               (b"", "empty"), (b"words " * 100, "not a database")]:
            other.write_bytes(content)
            self.assert_refuses(cause, *restore, other)
        self.assert_refuses("No such file", *restore, self.folder / "missing.db")
        self.assert_refuses("itself", *restore, self.daemon.database)
        self.assertEqual([path.read_bytes() for path in self.folder.glob("bankwatch.db*")],
                         [before])
        self.daemon.database.unlink()
        other.write_bytes(read(RELEASES / "0.1.0", "bankwatch.db"))
        self.succeeds(*restore, other)
        self.assertEqual(list(self.folder.glob("a*")), [other])
        self.assertTrue(self.daemon.start().items("regressions"))

    def test_shippers_send_again_what_a_restore_lost(self):
        spool = self.folder / "spool"
        spool.mkdir()

        def ship(run):
            (spool / "new").write_bytes(batch(run=run))
            (spool / "new").rename(spool / "batch.jsonl")
            wait_for(lambda: not list(spool.glob("*.jsonl")), "delivery")

        shipper = subprocess.Popen([BINARY, "ship", "--spool", spool, "--heartbeat", "1s",
                                    "--dedicated", "--server", self.daemon.url],
                                   env=environment(), stderr=subprocess.DEVNULL)
        self.addCleanup(shipper.wait)
        self.addCleanup(shipper.terminate)
        ship("early")
        copy = self.back_up()
        ship("late")
        self.daemon.stop()
        advice = self.succeeds("restore", "--db", self.daemon.database, copy)
        self.daemon.start(self.daemon.port)
        self.assertEqual(self.run_ids(), ["early"])
        self.succeeds(*advice.split("bankwatch ")[-1].split(), "--server", self.daemon.url)
        wait_for(lambda: self.run_ids() == ["early", "late"], "the batch to come again")
        for _ in range(3):
            beat = self.daemon.items("hosts", host=os.uname().nodename)
            wait_for(lambda: self.daemon.items("hosts", host=os.uname().nodename) != beat, "a beat")
        self.assertEqual(self.daemon.get("kernels")["total"]["launches"], 2)
        self.assertIn("bankwatch_duplicate_batches_total 1\n",
                      self.daemon.request("GET", "/metrics").text)


class SalvageTest(RecoveryTestCase):
    def salvaged(self, content, *pages):
        self.daemon.stop()
        self.daemon.database.write_bytes(content)
        damage(self.daemon.database, *pages)
        said = self.succeeds("salvage", "--db", self.daemon.database)
        self.assertEqual(run_sql(self.daemon.database, "PRAGMA integrity_check"), [("ok",)])
        self.daemon.start()
        self.assertEqual(self.daemon.request("GET", "/healthz").status, 200)
        return said

    def test_a_damaged_index_loses_nothing(self):
        self.fill(12)
        before = replies(self.daemon)
        self.daemon.stop()
        page, = pages_of(self.daemon.database, "runs_by_time")
        self.assertIn("no row is lost", self.salvaged(self.daemon.database.read_bytes(), page))
        assert_covers(self, replies(self.daemon), before, "replies")

    def test_a_damaged_page_of_any_table_loses_only_its_own_rows(self):
        self.fill()
        self.daemon.stop()
        sound, choice = self.folder / "sound.db", random.Random(5)
        sound.write_bytes(self.daemon.database.read_bytes())
        for table, in run_sql(sound, "SELECT name FROM sqlite_master WHERE type = 'table'"):
            (count,), = run_sql(sound, f"SELECT count(*) FROM {table}")
            if count == 0:
                continue
            with self.subTest(table):
                page = choice.choice(pages_of(sound, table))
                self.assertIn(table, self.salvaged(sound.read_bytes(), page))
                self.assert_works(table)

    def test_no_run_is_lost_with_any_page_of_its_figures(self):
        self.fill()
        wait_for(lambda: not self.daemon.sql("SELECT 1 FROM rollups WHERE level = 0"), "settling")
        self.daemon.stop()
        sound, damaged = self.folder / "sound.db", []
        sound.write_bytes(self.daemon.database.read_bytes())
        for page in pages_of(sound, "rollups"):
            self.salvaged(sound.read_bytes(), page)
            runs = self.daemon.items("runs")
            self.assertEqual([run["launches"] for run in runs], [100] * 60, page)
            damaged += [problem["code"] for run in runs for problem in run["problems"]]
        self.assertEqual(set(damaged), {"damaged_batch"})
        self.assertLessEqual(len(damaged), 60)  # only with its hours does a run lose its kernels

    def assert_works(self, table):
        wait_for(lambda: not self.daemon.sql("SELECT 1 FROM stale_rollups UNION ALL"
                                             " SELECT 1 FROM removed_runs"), "the totals")
        self.daemon.await_verdicts()
        runs = self.daemon.items("runs")
        if table not in ("runs", "rollups", "rollup_kernels", "gpu_hours"):
            self.assertEqual([(run["launches"], run["problems"]) for run in runs], [(100, [])] * 60)
        self.assertGreater(len(runs), 30)
        for run in runs:
            self.assertTrue(run["launches"] == 100 or run["problems"], run)
        for path in ("gpus", "hosts", "workloads", "regressions", "timeline"):
            self.daemon.items(path)
        for kernel in self.daemon.items("kernels")[:5]:
            for more in ("", "/history", "/launches"):
                self.daemon.get(f"kernels/{kernel['id']}{more}")
        self.daemon.send(batch(run="new", workload="new"))
        kernel, = self.daemon.items("kernels", workload="new")
        self.assertEqual(len(self.daemon.items(f"kernels/{kernel['id']}/launches")), 1)
        self.assertNotIn("cannot", self.daemon.log)

    def test_rows_between_damaged_pages_are_saved(self):
        self.fill()
        self.daemon.stop()
        path = self.daemon.database
        for table in ("evidence", "batch_ids", "launch_pieces"):
            pages = pages_of(path, table)[::3]
            (count, lost), = run_sql(path, f"SELECT (SELECT count(*) FROM {table}), sum(ncell)"
                                           f" FROM dbstat WHERE pageno IN ({str(pages)[1:-1]})")
            damage(path, *pages)
            self.succeeds("salvage", "--db", path)
            (left,), = run_sql(path, f"SELECT count(*) FROM {table}")
            # A table without rowid has some rows in its inner pages, next to the damaged ones.
            self.assertIn(left, range(count - lost - 2 * len(pages), count - lost + 1), table)

    def test_a_file_that_was_cut_short_and_one_of_the_first_release(self):
        self.fill()
        self.daemon.stop()
        self.salvaged(self.daemon.database.read_bytes()[:-20 * PAGE])
        self.assertGreater(len(self.run_ids()), 30)
        old = self.folder / "old.db"
        old.write_bytes(read(RELEASES / "0.1.0", "bankwatch.db"))
        self.salvaged(old.read_bytes(), pages_of(old, "launch_pieces")[1])
        self.assertEqual(len(self.run_ids()), *run_sql(old, "SELECT count(*) FROM runs")[0])
        self.assertTrue(replies(self.daemon)["regressions"])


@needs_postgresql
class MigrateTest(RecoveryTestCase):
    def setUp(self):
        super().setUp()
        self.uri = postgresql_uri(self.id())

    def test_the_first_releases_database_moves_whole(self):
        old = self.folder / "old.db"
        old.write_bytes(content := read(RELEASES / "0.1.0", "bankwatch.db"))
        self.succeeds("migrate", "--db", self.uri, old)
        self.assertEqual([path.read_bytes() for path in self.folder.glob("old*")], [content])
        daemon = self.start_daemon(self.uri, *FOR_EVER)
        then = json.loads(read(RELEASES / "0.1.0", "replies.json"))
        assert_covers(self, replies(daemon), then, "replies")
        for body in split_batches(read(RELEASES / "0.1.0", "batches.jsonl")):
            self.assertTrue(daemon.send(body)["duplicate"])

    def test_every_row_and_id_is_kept_and_new_ones_follow(self):
        self.fill(12)
        self.daemon.request("DELETE", "/api/v1/runs/run-11")
        before, path = replies(self.daemon), self.daemon.database
        self.assert_refuses("another daemon", "migrate", "--db", self.uri, path)
        self.daemon.kill()  # so that its latest commits are in the log
        self.succeeds("migrate", "--db", self.uri, path)
        with contextlib.closing(sqlite3.connect(path)) as file:
            for table, in file.execute("SELECT name FROM sqlite_master WHERE type = 'table'"
                                       " AND name NOT LIKE 'sqlite%'").fetchall():
                (count,), = file.execute(f"SELECT count(*) FROM {table}")
                self.assertEqual(psql(self.uri, f"SELECT count(*) FROM {table}"), [(str(count),)])
        daemon = self.start_daemon(self.uri)
        assert_covers(self, replies(daemon), before, "replies")
        daemon.send(batch(run="new", workload="new", source={"host": "new", "driver": "new"}))
        self.assertEqual(daemon.sql("SELECT id FROM runs WHERE run = 'new'"), [("13",)])
        self.assertEqual(daemon.get("kernels", workload="new")["total"]["launches"], 1)

    def test_it_takes_only_an_empty_database_that_no_daemon_uses(self):
        self.daemon.send(batch())
        self.daemon.stop()
        migrate = ["migrate", "--db", self.uri, self.daemon.database]
        other = self.start_daemon(self.uri)
        self.assert_refuses("a daemon is using", *migrate)
        other.stop()
        self.succeeds(*migrate)
        self.assert_refuses("has data already", *migrate)
        self.assert_refuses("postgresql://", "migrate", "--db", self.daemon.database, self.uri)
