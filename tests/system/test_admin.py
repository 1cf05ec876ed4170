"""bankwatch backup and bankwatch delete."""

import concurrent.futures
import random
import stat
import threading

from harness import (Daemon, DaemonTestCase, bankwatch, batch, launch, only_sqlite, run_sql,
                     wait_for)
from stand_ins import StandInTestCase


@only_sqlite
class BackupTest(DaemonTestCase):
    def back_up(self, path):
        return bankwatch("backup", "--server", self.daemon.url, path)

    def test_a_backup_under_load_opens_whole(self):
        noise, stop, acknowledged = random.Random(1), threading.Event(), []
        rows = [[0, *(noise.getrandbits(40) + 2**40 * column for column in range(6))]
                for _ in range(30_000)]
        for _ in range(8):  # several steps of copying
            self.daemon.send(batch(rows, workload="bulk"))

        def send(number):
            while not stop.is_set():
                body = batch([launch(2)] * 3, run=f"run-{number}", hours=len(acknowledged) % 60)
                self.daemon.send(body)
                acknowledged.append(body)

        (self.folder / "copy").mkdir()
        restored = Daemon(self.folder / "copy")
        restored.database.write_text("an earlier backup")
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            senders = [pool.submit(send, number) for number in range(4)]
            try:
                wait_for(lambda: len(acknowledged) > 20, "some load")
                before = list(acknowledged)
                result = self.back_up(restored.database)
            finally:
                stop.set()
        for sender in senders:
            sender.result()
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(list((self.folder / "copy").iterdir()), [restored.database])
        self.assertEqual(stat.S_IMODE(restored.database.stat().st_mode), 0o600)
        self.assertEqual(list(self.folder.glob("*backup*")), [])
        self.assertEqual(run_sql(restored.database, "PRAGMA integrity_check"), [("ok",)])

        self.addCleanup(restored.stop)
        restored.start()
        for body in before:
            self.assertTrue(restored.send(body)["duplicate"])
        for body in acknowledged:
            restored.send(body)
        restored.await_verdicts()
        self.daemon.await_verdicts()
        for path in ("kernels", "runs", "gpus", "timeline"):
            self.assertEqual([item["launches"] for item in restored.items(path)],
                             [item["launches"] for item in self.daemon.items(path)])

    def test_it_overwrites_neither_the_live_database_nor_what_is_no_file(self):
        for path, cause in [(self.daemon.database, "in use"), (self.folder, "not a regular file"),
                            (self.folder / "missing" / "a.db", "No such file")]:
            result = self.back_up(path)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)


class FailedBackupTest(StandInTestCase):
    def test_it_leaves_the_earlier_one(self):
        path = self.folder / "backup.db"
        path.write_text("earlier")
        for answer, cause in [((503, {"error": "no room"}), "no room"), ((200, {}), "no database")]:
            server = self.server(lambda request, answer=answer: answer)
            result = bankwatch("backup", "--server", server.url, path)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)
            self.assertEqual([(file, file.read_text()) for file in self.folder.glob("backup*")],
                             [(path, "earlier")])


class DeleteTest(DaemonTestCase):
    def delete(self, *arguments):
        return bankwatch("delete", "--server", self.daemon.url, *arguments)

    def everything(self):
        self.daemon.await_verdicts()
        return {path: self.daemon.items(path)
                for path in ("kernels", "runs", "workloads", "timeline", "gpus", "hosts")}

    def test_a_deleted_run_leaves_no_trace_and_may_be_sent_again(self):
        for hour in range(3):
            self.daemon.send(batch(run=f"good-{hour}", hours=hour))
        before = self.everything()
        largest = 2**63 - 1
        bodies = [batch([launch(32)] * 9, run="bad+1", hours=2.5),
                  batch([[0, 0, largest, 1, 1, largest, largest]], run="bad+1", hours=30,
                        source={"host": "other", "gpu_uuid": "GPU-9"}, kernels=[{"symbol": "f"}]),
                  batch([], run="bad+1", hours=40, source={"host": "moved"},
                        problems=[{"code": "mig", "message": "no"}])]
        for body in bodies:
            self.daemon.send(body)
        self.assertTrue(self.daemon.items("regressions", state="open"))
        (own,) = self.daemon.items("kernels", host="other")

        result = self.delete("bad+1")
        self.assertEqual((result.returncode, result.stdout), (0, "deleted run bad+1\n"))
        self.assertEqual(self.everything(), before)
        self.assertEqual(self.daemon.items("regressions", state="open"), [])
        self.assertEqual(self.daemon.request("GET", "/api/v1/kernels/" + own["id"]).status, 404)
        (kernel,) = before["kernels"]
        self.assertEqual(len(self.daemon.items(f"kernels/{kernel['id']}/launches")), 3)
        self.assertEqual(self.daemon.send(bodies[0]), {"stored": 9, "duplicate": False})

    def test_only_one_named_run_is_deleted(self):
        for workload in "ab":
            self.daemon.send(batch(run="same", workload=workload))
        for arguments, cause in [(["same"], "name the workload"), (["other"], "no run other"),
                                 (["same", "--workload", "c"], "of workload c"),
                                 (["../rules"], "not a run's id")]:
            result = self.delete(*arguments)
            self.assertEqual(result.returncode, 2)
            self.assertIn(cause, result.stderr)
        self.assertEqual(self.delete("same", "--workload", "a", "--json").stdout,
                         '{"deleted":true,"up_to_date":true}\n')
        self.assertEqual([run["workload"] for run in self.daemon.items("runs")], ["b"])
