"""bankwatch ship: a file leaves the spool only when the daemon has it."""

import json
import os
import signal
import socket
import time

from harness import bankwatch, batch, recorded_batches, wait_for
from stand_ins import STORED, StandInTestCase

HEARTBEATS = "/api/v1/heartbeats"


class ShipTest(StandInTestCase):
    def setUp(self):
        super().setUp()
        self.spool = self.folder / "spool"
        self.spool.mkdir()

    def put(self, name, body=None, modified=None):
        temporary = self.spool / "new.tmp"
        temporary.write_bytes(batch() if body is None else body)
        if modified:
            os.utime(temporary, (modified, modified))
        temporary.rename(self.spool / f"{name}.jsonl")

    def names(self):
        return sorted(path.name for path in self.spool.iterdir())

    def ship_once(self, url, *flags, **options):
        return bankwatch("ship", "--spool", self.spool, "--once", "--server", url,
                         "--trusted-users", os.getuid(), *flags, **options)

    def test_two_shippers_store_every_launch_once(self):
        daemon = self.real_daemon()
        for number, body in enumerate(recorded_batches()):
            self.put(number, body)
        shippers = [self.start("ship", "--spool", self.spool, "--once", "--server", daemon.url)
                    for _ in range(2)]
        self.assertEqual([self.finish(shipper)[0] for shipper in shippers], [0, 0])
        self.assertEqual(self.names(), [])
        rows = sum(body.count(b"\n") - 1 for body in recorded_batches())
        self.assertEqual(daemon.get("kernels")["total"]["launches"], rows)

    def test_a_bad_batch_is_set_aside_with_the_daemons_reason(self):
        daemon = self.real_daemon()
        self.put("cut", batch()[:-5], modified=1)
        self.put("empty", b"", modified=2)
        self.put("good")
        result = self.ship_once(daemon.url)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(self.names(), ["cut.jsonl.reason", "cut.jsonl.refused",
                                        "empty.jsonl.reason", "empty.jsonl.refused"])
        self.assertIn("line 2", (self.spool / "cut.jsonl.reason").read_text())
        self.assertIn("set aside cut.jsonl", result.stderr)
        self.assertEqual(daemon.get("kernels")["total"]["launches"], 1)

    def test_a_newer_format_waits_and_blocks_nothing(self):
        daemon = self.real_daemon()
        self.put("newer", batch(format=2), modified=1)
        self.put("good")
        self.assertEqual(self.ship_once(daemon.url).returncode, 2)
        self.assertEqual(self.names(), ["newer.jsonl"])

    def test_a_batch_of_megabytes_arrives(self):
        daemon = self.real_daemon()
        self.put("large", batch([[0, 0, 26000, 1000, 1000, 2000, 2000]] * 60_000))
        self.assertEqual(self.ship_once(daemon.url).returncode, 0)
        self.assertEqual(daemon.get("kernels")["total"]["launches"], 60_000)

    def test_oldest_first_and_byte_for_byte(self):
        server = self.server()
        for name, modified in [("a", 30), ("b", 10), ("c", 20)]:
            self.put(name, name.encode() + b"\0\r\n", modified)
        self.assertEqual(self.ship_once(server.url + "/under/").returncode, 0)
        self.assertEqual([(request.path, request.body) for request in server.requests],
                         [("/under/api/v1/batches", name + b"\0\r\n")
                          for name in (b"b", b"c", b"a")])

    def test_final_statuses(self):
        server = self.server(lambda request: (int(request.body), {"error": "bad\x1b[2J"}))
        for status in (400, 413, 422):
            self.put(status, b"%d" % status)
        result = self.ship_once(server.url)
        self.assertEqual(result.returncode, 0)
        self.assertIn("0 delivered, 3 set aside, 0 left", result.stderr)
        self.assertNotIn("\x1b", result.stderr)
        self.assertEqual((self.spool / "413.jsonl.refused").read_bytes(), b"413")

    def test_anything_else_keeps_the_file(self):
        elsewhere = self.server()
        answers = [None, (200, b"<html>Sign in</html>"), (200, {}), (200, b""), (202, STORED[1]),
                   (307, b"", ("Location", elsewhere.url))]
        answers += [(status, {"error": "no"}) for status in (401, 403, 404, 429, 500, 501, 503)]
        self.put("a")
        for answer in answers:
            with self.subTest(answer):
                result = self.ship_once(self.server(lambda request: answer).url)
                self.assertEqual((result.returncode, self.names()), (2, ["a.jsonl"]))
        self.assertEqual(elsewhere.requests, [])

    def test_a_dead_or_silent_server_keeps_every_file(self):
        self.put("a")
        self.put("b")
        for url in (self.dead_url(), self.hanging_server().url):
            result = self.ship_once(url, "--timeout", "200ms")
            self.assertEqual((result.returncode, self.names()), (2, ["a.jsonl", "b.jsonl"]))
            self.assertIn(url, result.stderr)
            self.assertIn("2 left to retry", result.stderr)

    def test_only_regular_files_of_a_possible_size_are_sent(self):
        server = self.server()
        (self.folder / "private").write_text("private")
        (self.spool / "link.jsonl").symlink_to(self.folder / "private")
        os.link(self.folder / "private", self.spool / "hard.jsonl")
        os.mkfifo(self.spool / "pipe.jsonl")
        self.put("huge")
        os.truncate(self.spool / "huge.jsonl", 2**30)
        result = self.ship_once(server.url)
        self.assertEqual((result.returncode, server.requests), (0, []))
        self.assertIn("ignoring 3", result.stderr)
        self.assertIn("huge.jsonl.refused", self.names())

    def test_the_token_goes_to_the_server_and_loopback_needs_no_proxy(self):
        server, proxy = self.server(), self.server()
        token_file = self.folder / "token"
        token_file.write_bytes(b"\xef\xbb\xbfs3cret\r\nX-Other: line\r\n")
        self.put("a")
        result = self.ship_once(server.url, "--token-file", token_file,
                                env={"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""})
        self.assertEqual((result.returncode, proxy.requests), (0, []))
        self.assertEqual(server.requests[0].headers["Authorization"], "Bearer s3cret")
        self.assertNotIn("X-Other", server.requests[0].headers)

    def test_of_several_servers_it_stays_with_one_that_answers(self):
        busy, good, spare = self.server(lambda request: (503, {})), self.server(), self.server()
        servers = [self.dead_url(), busy.url, self.hanging_server().url, good.url, spare.url]
        for flags, variables in [([f"--server={url}" for url in servers], {}),
                                 ([], {"BANKWATCH_SERVER": " ".join(servers)})]:
            for name in "abc":
                self.put(name)
            result = bankwatch("ship", "--spool", self.spool, "--once", "--timeout", "1s", *flags,
                               env=variables)
            self.assertEqual((result.returncode, self.names()), (0, []), result.stderr)
        self.assertEqual([len(server.requests) for server in (busy, good, spare)], [2, 6, 0])

    def test_when_no_server_takes_it_the_message_is_the_most_telling(self):
        self.put("a")
        dead = [self.dead_url(), self.dead_url()]
        busy = self.server(lambda request: (503, {"error": "the disk is full"}))
        result = self.ship_once(dead[0], "--server", dead[1])
        self.assertEqual([url in result.stderr for url in dead], [True, True])
        result = self.ship_once(dead[0], "--server", busy.url, "--server", dead[1])
        self.assertIn(f"{busy.url} replied 503: the disk is full", result.stderr)
        self.assertEqual((result.returncode, self.names()), (2, ["a.jsonl"]))

    def kept(self):
        return [path.read_bytes()[:1] for path in sorted((self.spool / ".delivered").iterdir())]

    def test_delivered_batches_are_kept_for_their_time_and_sent_again_on_request(self):
        server = self.server()
        for body in (b"1", b"2"):
            self.put("same", body)
            self.ship_once(server.url, "--keep-delivered", "1h")
        self.assertEqual((self.names(), self.kept()), ([".delivered"], [b"1", b"2"]))
        self.assertEqual((self.spool / ".delivered").stat().st_mode & 0o777, 0o700)
        first = min((self.spool / ".delivered").iterdir())
        first.rename(first.with_name(f"{time.time_ns() - 1800 * 10**9}-0"))
        result = self.ship_once(server.url, "--keep-delivered", "1h", "--resend-since", "10m")
        self.assertEqual((result.returncode, self.kept()), (0, [b"1", b"2"]))
        self.assertEqual([request.body for request in server.requests], [b"1", b"2", b"2"])
        self.ship_once(server.url, "--keep-delivered", "20m")
        self.assertEqual(self.kept(), [b"2"])
        self.ship_once(server.url, "--keep-delivered", "0")
        self.assertEqual(self.kept(), [])

    def test_what_is_kept_makes_way_within_the_cap_for_what_waits(self):
        flags = ["--keep-delivered", "1h", "--user-cap-mib", 1]
        for number in range(5):
            self.put(number, b"%d" % number * 300_000, modified=number + 1)
        self.ship_once(self.server().url, *flags)
        self.assertEqual(self.kept(), [b"2", b"3", b"4"])
        self.put("waits", b"5" * 600_000)
        self.ship_once(self.dead_url(), *flags)
        self.assertEqual((self.kept(), "waits.jsonl" in self.names()), ([b"4"], True))

    def test_batches_are_kept_in_no_folder_but_its_own(self):
        (self.folder / "elsewhere").mkdir()
        (self.spool / ".delivered").symlink_to(self.folder / "elsewhere")
        self.put("a")
        result = self.ship_once(self.server().url, "--keep-delivered", "1h")
        self.assertEqual((result.returncode, self.names(), self.kept()), (0, [".delivered"], []))
        self.assertIn("cannot keep delivered batches", result.stderr)

    def test_a_missing_spool_is_an_error(self):
        for flags in ([], ["--once"]):
            result = bankwatch("ship", "--spool", self.folder / "absent", "--server",
                               self.dead_url(), *flags)
            self.assertEqual(result.returncode, 2)
            self.assertIn("absent does not exist", result.stderr)

    def test_it_retries_and_goes_on_until_sigterm(self):
        failures = [(503, {"error": "busy"})] * 2
        server = self.server(lambda request: (404, {}) if request.path == HEARTBEATS else
                             failures.pop() if failures else STORED)
        self.put("a")
        shipper = self.start("ship", env={"BANKWATCH_SPOOL": str(self.spool),
                                          "BANKWATCH_SERVER": server.url})
        wait_for(lambda: not self.names(), "the retry")
        self.put("b")
        wait_for(lambda: not self.names(), "a later batch")
        shipper.send_signal(signal.SIGTERM)
        status, _, errors = self.finish(shipper)
        sent = [request for request in server.requests if request.path != HEARTBEATS]
        self.assertEqual((status, len(sent), errors.count("busy")), (0, 4, 1))
        self.assertNotIn("heartbeat", errors)

    def test_heartbeats_say_what_waits_and_what_was_dropped(self):
        server = self.server(lambda request: (501, {}) if b"later" in request.body else STORED)
        self.put("a", batch(run="later"))
        (self.spool / ".0123456789abcdef.dropped").write_bytes(batch([]) + b"\n" * 3)
        self.start("ship", "--spool", self.spool, "--server", server.url, "--heartbeat", "1s")

        def beats():
            return [json.loads(request.body) for request in server.requests
                    if request.path == HEARTBEATS]

        expected = {"host": socket.gethostname(), "waiting": 1, "dropped": 3,
                    "version": bankwatch("--version").stdout.split()[1]}
        wait_for(lambda: expected in beats(), "a heartbeat")
        (self.spool / "a.jsonl").unlink()
        wait_for(lambda: beats()[-2:] == [{**expected, "waiting": 0}] * 2, "an idle node's")

    def test_a_refused_heartbeat_is_logged_once(self):
        server = self.server(lambda request: (401, {"error": "no"}))
        shipper = self.start("ship", "--spool", self.spool, "--server", server.url,
                             "--heartbeat", "1s")
        wait_for(lambda: len(server.requests) >= 2, "two heartbeats")
        shipper.send_signal(signal.SIGTERM)
        self.assertEqual(self.finish(shipper)[2].count("check --token-file"), 1)

    def test_a_stale_temporary_file_is_swept_and_a_fresh_one_is_not(self):
        stale, fresh = ".000000000000000a.tmp", ".000000000000000b.tmp"
        for name in (stale, fresh, "notes.txt"):
            (self.spool / name).write_text("half")
            if name != fresh:
                os.utime(self.spool / name, (1, 1))
        self.assertEqual(self.ship_once(self.dead_url()).returncode, 0)
        self.assertEqual(self.names(), [fresh, "notes.txt"])

    def test_impossible_settings_are_explained(self):
        for flags, words in [(["--trusted-users", "no such user"], 'no user "no"'),
                             (["--user-cap-mib", 2**40], "at most 65536"),
                             *[(["--user-cap-mib", size], "a size such as")
                               for size in ("1GB", "1,024G", "1.024", "1,5", "G", "0")],
                             (["--heartbeat", "1ms"], "from 1s")]:
            result = self.ship_once(self.dead_url(), *flags)
            self.assertEqual((result.returncode, self.names()), (2, []))
            self.assertIn(words, result.stderr)

    def test_a_size_may_have_a_unit_or_grouped_digits(self):
        for size, mebibytes in [("2,048", 2048), ("512 MiB", 512), ("1.5G", 1536), (" 3Gi", 3072)]:
            self.assertEqual(self.ship_once(self.dead_url(), "--user-cap-mib", size).returncode, 0)
            self.assertEqual(int((self.spool / ".user-cap-mib").read_text()), mebibytes)

    def test_sigterm_ends_a_request_that_hangs(self):
        server = self.hanging_server()
        self.put("a")
        shipper = self.start("ship", "--spool", self.spool, "--server", server.url,
                             "--timeout", "1h")
        wait_for(lambda: server.requests, "the request")
        shipper.send_signal(signal.SIGTERM)
        self.assertEqual((self.finish(shipper)[0], self.names()), (0, ["a.jsonl"]))
