"""A disk that fills up, a cap on the database, and names that nothing uses any more."""

import pathlib
import random
import re
import subprocess

from harness import (TRANSPOSE, Daemon, DaemonTestCase, FolderTestCase, batch, launch, only_sqlite,
                     wait_for)

MIB = 2**20


def bulky(number, count=2000, **fields):
    """Its launches do not compress."""
    noise = random.Random(number)
    rows = [[0, *(noise.getrandbits(40) + 2**40 * column for column in range(6))]
            for _ in range(count)]
    return batch(rows, f"run-{number:04}", hours=number, **fields)


def many_kernels(number):
    """Nearly all that it leaves is history."""
    kernels = [{**TRANSPOSE, "symbol": f"k{each}"} for each in range(400)]
    return batch([launch(2, each) for each in range(400)], f"run-{number:04}", hours=number,
                 kernels=kernels, branch="topic")


def runs_with_launches(daemon):
    kernel = daemon.items("kernels", limit=1000)[0]
    return [run["id"] for run in daemon.items("runs")
            if daemon.get(f"kernels/{kernel['id']}/launches", run=run["id"], limit=1)["items"]]


def metric(daemon, name):
    return float(re.search(rf"^bankwatch_{name} (\S+)", daemon.request("GET", "/metrics").text,
                           re.MULTILINE)[1])


@only_sqlite
class DiskTest(FolderTestCase):
    """The daemon has a file system of its own, in a mount namespace."""

    def setUp(self):
        super().setUp()
        disk = self.folder / "disk"
        disk.mkdir()
        holder = subprocess.Popen(
            ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=16m none "$0" && echo && cat',
             disk], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(holder.communicate)
        if not holder.stdout.readline():
            self.skipTest("needs a mount namespace")
        self.filler = pathlib.Path(f"/proc/{holder.pid}/root{disk}/filler")
        self.daemon = Daemon(self.folder, disk / "bankwatch.db")
        self.daemon.prefix = ["nsenter", "-U", "-m", "--preserve-credentials", f"-t{holder.pid}"]
        self.addCleanup(self.daemon.stop)
        self.daemon.start()

    def fill_disk(self):
        with self.assertRaises(OSError), self.filler.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))

    def takes(self, body):
        return self.daemon.request("POST", "/api/v1/batches", body).status == 200

    def send_all(self, bodies):
        for body in bodies:
            wait_for(lambda: self.takes(body), "the daemon to make room")

    def assert_history_is_whole(self, count):
        self.assertEqual([run["launches"] for run in self.daemon.items("runs")], [2000] * count)

    def test_it_warns_and_then_gives_up_the_oldest_launches_and_no_history(self):
        sent = 0
        while "warnings" not in self.daemon.get("/healthz"):
            self.daemon.send(bulky(sent))
            sent += 1
        wait_for(lambda: "is filling up" in self.daemon.log, "the warning")
        self.assertEqual(metric(self.daemon, "database_room_low"), 1)
        self.assertEqual(len(runs_with_launches(self.daemon)), sent)
        self.send_all(map(bulky, range(sent, 3 * sent)))
        self.assert_history_is_whole(3 * sent)
        kept = runs_with_launches(self.daemon)
        self.assertEqual(kept, [f"run-{3 * sent - 1 - i:04}" for i in range(len(kept))])
        self.assertTrue(sent < len(kept) < 3 * sent)

    def test_it_goes_on_when_another_program_fills_the_disk(self):
        self.send_all(map(bulky, range(80)))
        self.fill_disk()
        self.send_all(map(bulky, range(80, 120)))
        self.daemon.kill()
        self.daemon.start()
        self.send_all(map(bulky, range(120, 130)))
        self.assert_history_is_whole(130)

    def test_when_only_history_is_left_it_says_so_and_deleting_works(self):
        self.filler.write_bytes(bytes(9 * MIB))
        sent = 0

        def is_full():
            nonlocal sent
            sent += self.takes(many_kernels(sent))
            self.daemon.get("runs", limit=1)
            health = self.daemon.request("GET", "/healthz")
            if "is full" in health.text:
                self.assertEqual(health.status, 503)
            return "is full" in health.text and "batches are refused" in self.daemon.log

        # Folding the last batch can free some room, so sending goes on meanwhile.
        wait_for(is_full, "the disk to be full, and the log to say so")
        self.assertEqual(len(self.daemon.items("runs")), sent)
        for number in range(sent // 2):
            reply = self.daemon.request("DELETE", f"/api/v1/runs/run-{number:04}")
            self.assertEqual(reply.status, 200, reply.text)
        self.send_all([many_kernels(sent)])
        wait_for(lambda: self.daemon.request("GET", "/healthz").status == 200, "health")
        self.filler.unlink()
        self.assertEqual(self.daemon.get("/healthz"), {"status": "ok"})


class CapTest(DaemonTestCase):
    def restart(self, *flags):
        self.daemon.stop()
        if isinstance(self.daemon.database, str):
            self.daemon.sql("VACUUM ANALYZE")  # as autovacuum does within a minute
        self.daemon.flags = list(map(str, flags))
        self.daemon.start()

    def test_the_cap_takes_the_oldest_launches_before_any_history(self):
        for number in range(60):
            self.daemon.send(bulky(number))
        self.daemon.sql("UPDATE runs SET heard_hour = heard_hour - 100")
        wait_for(lambda: len(runs_with_launches(self.daemon)) == 60, "all to be folded")
        self.restart()
        self.restart("--db-cap-mib", int(metric(self.daemon, "database_used_bytes") / MIB) - 1)
        wait_for(lambda: "run-0000" not in runs_with_launches(self.daemon), "launches to go")
        self.assertIn("run-0059", runs_with_launches(self.daemon))
        self.assertEqual(len(self.daemon.items("runs")), 60)
        self.assertIn("--db-cap-mib", self.daemon.get("/healthz")["warnings"][0])

    def test_the_cap_then_takes_the_oldest_runs_but_none_of_the_last_day(self):
        for number in range(40):
            self.daemon.send(many_kernels(number))
        self.daemon.sql("UPDATE runs SET heard_hour = heard_hour - 100 WHERE run < 'run-0010'")
        self.daemon.await_verdicts()
        self.restart("--db-cap-mib", 1)
        wait_for(lambda: "removed the 10 oldest" in self.daemon.log, "runs to go")
        self.assertEqual([run["id"] for run in self.daemon.items("runs")],
                         [f"run-{number:04}" for number in range(39, 9, -1)])
        self.assertEqual(self.daemon.get("kernels")["total"]["launches"], 30 * 400)
