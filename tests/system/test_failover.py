"""Two daemons on PostgreSQL, under load, while they, the server or the network between them fail.

Every acknowledged launch must be stored once, the regressions must be those of an undisturbed
daemon, and no alert may be lost.
"""

import concurrent.futures
import contextlib
import http.client
import itertools
import json
import random
import signal
import threading
import time

from faulty_link import FaultyLink
from harness import batch, launch, needs_postgresql, wait_for
from postgresql import QUICK, Postgresql, psql
from runs import named
from stand_ins import StandInTestCase

KILLS = 200
SENDERS = 3
TAKEOVER_SECONDS = 10
DEGREES = [1, 1, 1, 8, 8]  # of a workload's runs
RANKS, ROWS = 2, 3


def workload_batches(name):
    """Within the workload, each launch starts at a time of its own."""
    starts = itertools.count()
    for number, degree in enumerate(DEGREES):
        for rank in range(RANKS):
            yield batch([launch(degree, start_ns=next(starts)) for _ in range(ROWS)], f"r{number}",
                        name, number, {"rank": rank, "gpu_uuid": f"GPU-{rank}"},
                        commit=f"c{number}", kernels=named(f"kernel of {name}"))


def verdicts(daemon):
    return sorted((each["workload"], each["kind"], each["kernel"] or "", each["first_commit"],
                   each["state"], each["before"], each["after"])
                  for each in daemon.items("regressions", limit=1000))


@needs_postgresql
class FailoverTest(StandInTestCase):
    def setUp(self):
        super().setUp()
        self.primary = self.new_server()
        self.webhook = self.server(lambda request: (200, {}))
        self.daemons, self.workloads = [], {}
        self.acknowledged = 0

    def new_server(self, **options):
        server = Postgresql({**QUICK, "wal_keep_size": "256MB"}, **options)
        self.addCleanup(server.remove)
        return server.start()

    def start_daemons(self, *uris):
        flags = ["--webhook", self.webhook.url, "--alert-delay", "1ms", "--alert-interval", "1ms"]
        self.daemons = [self.start_daemon(uri, *flags) for uri in uris]

    def new_link(self):
        link = FaultyLink(self.primary.port)
        self.addCleanup(link.close)
        return link

    def leads(self, daemon):
        return "\nbankwatch_leader 1\n" in daemon.request("GET", "/metrics?limit=1").text

    def deliver(self, body, first=0):
        """As a shipper does: to one daemon after the other, until one acknowledges it."""
        ports = itertools.cycle([daemon.port for daemon in self.daemons[first:] + self.daemons])

        def is_taken():
            connection = http.client.HTTPConnection("127.0.0.1", next(ports), timeout=2)
            with contextlib.closing(connection), contextlib.suppress(OSError,
                                                                     http.client.HTTPException):
                connection.request("POST", "/api/v1/batches", body)
                status = connection.getresponse().status
                self.assertIn(status, (200, 503))
                return status == 200

        wait_for(is_taken, "a daemon to take a batch")
        self.acknowledged += 1

    @contextlib.contextmanager
    def load(self, pause=0.03):
        has_ended = threading.Event()

        def send(sender):
            for name in (f"w{sender}-{number}" for number in itertools.count()):
                if has_ended.is_set():
                    return
                self.workloads[name] = list(workload_batches(name))
                for number, body in enumerate(self.workloads[name]):
                    self.deliver(body, number % 2)
                    has_ended.wait(pause)

        with concurrent.futures.ThreadPoolExecutor(SENDERS) as pool:
            senders = [pool.submit(send, sender) for sender in range(SENDERS)]
            try:
                self.await_progress()
                yield
                self.await_progress()
            finally:
                has_ended.set()
        for sender in senders:
            sender.result()
        self.assert_nothing_is_lost()

    def await_progress(self, count=30):
        goal = self.acknowledged + count
        wait_for(lambda: self.acknowledged >= goal, "batches to be acknowledged")

    def assert_nothing_is_lost(self):
        calm = self.start_daemon(self.folder / "calm.db")
        for body in itertools.chain(*self.workloads.values()):
            calm.send(body)
        expected, launch_count = verdicts(calm), len(DEGREES) * RANKS * ROWS
        self.assertEqual({each[0] for each in expected}, set(self.workloads))
        for daemon in self.daemons:
            wait_for(lambda: daemon.request("GET", "/healthz").status == 200, "health")
            self.assertEqual(verdicts(daemon), expected)
            for path in ("workloads", "runs", "gpus", "timeline"):
                self.assertEqual(sum(item["launches"] for item in daemon.items(path, limit=1000)),
                                 launch_count * len(self.workloads), path)
        kernels = daemon.items("kernels", limit=1000)
        self.assertCountEqual([(each["workload"], each["name"]) for each in kernels],
                              [(name, f"kernel of {name}") for name in self.workloads])
        for kernel in kernels:
            launches = daemon.items(f"kernels/{kernel['id']}/launches")
            self.assertCountEqual([each["start_ns"] for each in launches], range(launch_count))
        wait_for(lambda: daemon.items("alerts")[0]["pending"] == 0, "the alerts to be delivered")
        alerted = {each["id"] for request in self.webhook.requests if request.body.endswith(b"}")
                   for each in json.loads(request.body)["regressions"]}
        self.assertLessEqual({each["id"] for each in daemon.items("regressions", limit=1000)},
                             alerted)
        self.assertEqual(sum(map(self.leads, self.daemons)), 1)

    def test_either_daemon_is_killed_at_random_moments(self):
        moments = random.Random(22)
        self.start_daemons(*[self.primary.uri()] * 2)
        with self.load(pause=0.06):
            for _ in range(KILLS):
                time.sleep(moments.random() * 0.15)
                victim = moments.choice(self.daemons)
                victim.kill()
                victim.start(victim.port)

    def test_the_server_restarts_and_crashes(self):
        self.start_daemons(*[self.primary.uri()] * 2)
        with self.load():
            for end in (self.primary.stop, self.primary.kill):
                end()
                for daemon in self.daemons:
                    self.assertEqual(daemon.request("GET", "/healthz").status, 503)
                self.primary.start()
                self.await_progress()

    def test_a_synchronous_standby_is_promoted(self):
        standby = self.new_server(primary=self.primary)
        self.primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        self.primary.sql("SELECT pg_reload_conf()")
        wait_for(lambda: self.primary.sql("SELECT sync_state FROM pg_stat_replication")
                 == [("sync",)], "the standby")
        self.start_daemons(*[self.primary.uri(ports=[standby.port, self.primary.port])] * 2)
        with self.load():
            self.await_progress(60)
            self.primary.kill()
            standby.promote()

    def test_what_a_lagging_standby_lacks_can_be_sent_again(self):
        standby = self.new_server(primary=self.primary)
        self.start_daemons(*[self.primary.uri(ports=[self.primary.port, standby.port])] * 2)
        wait_for(lambda: standby.sql("SELECT 1 FROM pg_class WHERE relname = 'runs'"), "the tables")
        standby.stop()
        self.workloads = {name: list(workload_batches(name)) for name in ("lost", "later")}
        for number, body in enumerate(self.workloads["lost"]):
            self.deliver(body, number % 2)
        self.primary.kill()
        standby.start().promote()
        # The later one gets the ids that the daemons remember for the lost one.
        for number, body in enumerate(self.workloads["later"] + self.workloads["lost"]):
            self.deliver(body, number % 2)
        self.assert_nothing_is_lost()

    def test_connections_are_cut_between_commit_and_reply(self):
        link = self.new_link()
        self.start_daemons(*[self.primary.uri(ports=[link.port])] * 2)
        with self.load():
            link.cut_share = 0.1
            wait_for(lambda: link.cut_count >= 60, "commits to be cut")
            link.cut_share = 0

    def assert_takes_over(self, disable, enable):
        """The first daemon leads until it is disabled."""
        first, second = self.daemons
        with self.load():
            self.assertEqual([self.leads(first), self.leads(second)], [True, False])
            disable()
            try:
                wait_for(lambda: self.leads(second), "the other to lead", TAKEOVER_SECONDS)
                self.await_progress(6)
            finally:
                enable()
            wait_for(lambda: "no longer leads" in first.log, "the first to notice")
        self.assertEqual([self.leads(first), self.leads(second)], [False, True])

    def test_the_leader_is_paused(self):
        self.start_daemons(*[self.primary.uri()] * 2)
        process = self.daemons[0].process
        self.assert_takes_over(lambda: process.send_signal(signal.SIGSTOP),
                               lambda: process.send_signal(signal.SIGCONT))

    def test_the_leader_is_cut_off_in_the_middle_of_a_statement(self):
        link = self.new_link()
        self.start_daemons(self.primary.uri(ports=[link.port]), self.primary.uri())
        self.assert_takes_over(lambda: setattr(link, "stalls_a_write", True), link.is_open.set)

    def test_only_the_leader_works_and_only_its_settings_count(self):
        uri = self.primary.uri()
        self.start_daemons(uri)
        other = self.start_daemon(uri, "--baseline-branches", "other")
        self.assertEqual(len(other.items("alerts")), 1)
        self.assertEqual(psql(uri, "SELECT 1 FROM baseline_branches WHERE branch = 'other'"), [])
        for count in range(1, 20):
            (self.daemons[0] if count % 2 else other).send(batch())
            self.assertEqual(other.get("kernels")["total"]["launches"], count)
        self.daemons[0].stop()
        wait_for(lambda: self.leads(other), "the other to lead", TAKEOVER_SECONDS)
        self.assertEqual(other.items("alerts"), [])
