"""A daemon whose clock is wrong loses nothing."""

import datetime
import os

from harness import BUILD, DaemonTestCase, bankwatch, batch, wait_for

DAY = 86400


def now(days=0):
    return (datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(days)).isoformat()


class ClockTest(DaemonTestCase):
    def restart(self, days_ahead=0):
        self.daemon.stop()
        self.daemon.environment = {
            "LD_PRELOAD": str(BUILD / "libwrong_clock.so"),
            "WRONG_CLOCK_SECONDS": str(days_ahead * DAY),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}
        self.daemon.start()

    def await_expiry(self):
        """Expiry has had its turn once it has removed a run that is truly old."""
        self.daemon.send(batch(run="ancient", workload="ancient", hours=-24 * 3000))
        self.daemon.get("runs/ancient")
        self.daemon.sql("UPDATE runs SET heard_hour = 0 WHERE run = 'ancient'")
        wait_for(lambda: not self.daemon.items("workloads", workload="ancient"), "expiry")

    def held(self):
        kernel, = self.daemon.items("kernels", workload="transpose")
        launches = self.daemon.items(f"kernels/{kernel['id']}/launches")
        return (sorted(run["id"] for run in self.daemon.items("runs")),
                sorted(each["run"] for each in launches))

    def ship(self, *bodies):
        spool = self.folder / "spool"
        spool.mkdir(exist_ok=True)
        for number, body in enumerate(bodies):
            (spool / f"{number}.jsonl").write_bytes(body)
        result = bankwatch("ship", "--once", "--spool", spool, "--server", self.daemon.url)
        return result, sorted(path.name for path in spool.iterdir())

    def test_a_clock_two_years_ahead_expires_nothing_and_says_so(self):
        self.daemon.send(batch(run="before", time=now()))
        self.restart(730)
        self.daemon.send(batch(run="during", time=now()))
        self.await_expiry()
        self.assertEqual(self.held(), (["before", "during"],) * 2)
        self.assertIn("730 days ahead", self.daemon.log)
        self.assertIn("730 days ahead", self.daemon.get("/healthz")["warnings"][0])
        self.restart()
        self.await_expiry()
        self.assertEqual(self.held(), (["before", "during"],) * 2)
        self.assertNotIn("warnings", self.daemon.get("/healthz"))

    def test_launches_stamped_in_the_future_do_not_keep_later_ones_from_expiring(self):
        self.await_expiry()
        self.restart(730)
        self.daemon.send(batch(run="during"))
        self.restart()
        for run in ("old", "new"):
            self.daemon.send(batch(run=run))
        self.assertEqual(self.held()[1], ["during", "new", "old"])
        self.daemon.sql(f"UPDATE launches SET received_seconds = received_seconds - {8 * DAY}"
                        " WHERE run_id = (SELECT id FROM runs WHERE run = 'old')")
        wait_for(lambda: self.held()[1] == ["new"], "launches to expire")

    def test_a_clock_that_fell_behind_takes_batches_and_does_not_age_them(self):
        self.await_expiry()
        for days in (8, 730):
            self.restart(-days)
            result, left = self.ship(batch(run=f"behind-{days}", time=now()))
            self.assertEqual((result.returncode, left), (0, []), result.stderr)
            self.assertIn(f"{days} days behind", self.daemon.get("/healthz")["warnings"][0])
        self.restart()
        self.await_expiry()
        self.assertEqual(self.held(), (["behind-730", "behind-8"],) * 2)

    def test_a_clock_that_was_always_behind_leaves_batches_in_the_spool(self):
        for days in (8, 15_000):
            self.daemon.stop()
            self.daemon.sql("UPDATE upkeep SET steady_ns = 0")
            self.restart(-days)
            result, left = self.ship(batch(run="good", time=now()))
            self.assertEqual((result.returncode, left), (2, ["0.jsonl"]), result.stderr)
            self.assertIn("check both clocks", result.stderr)
        self.restart()
        self.assertEqual((self.ship()[1], self.held()[0]), ([], ["good"]))

    def test_a_batch_from_the_future_waits_and_holds_up_no_other(self):
        result, left = self.ship(batch(run="early", time=now(30)), batch(run="good", time=now()))
        self.assertEqual((result.returncode, left, self.held()[0]), (2, ["0.jsonl"], ["good"]))
