"""Clients that ask too much, or too slowly, and a stop in the middle of it."""

import concurrent.futures
import contextlib
import gzip
import http.client
import os
import random
import select
import signal
import socket
import urllib.parse

from guarded import GuardedTestCase
from harness import batch, launch, wait_for

MEBIBYTE = 1024 * 1024


def is_closed(client):
    """Whether the daemon has hung up. It reads whatever came before."""
    try:
        return bool(select.select([client], [], [], 0)[0]) and client.recv(65536) == b""
    except ConnectionError:
        return True


class LimitTest(GuardedTestCase):
    def assert_busy(self, reply):
        self.assertEqual((reply.status, reply.headers["Retry-After"]), (503, "1"))

    def wait_until_stored(self, body):
        wait_for(lambda: self.ask("POST", "/api/v1/batches", body).status == 200, "room")

    def wait_until_cut(self, client):
        """... and until its thread has ended, as it takes up a place for as long."""
        wait_for(lambda: is_closed(client), "the idlest to be cut")
        wait_for(lambda: self.thread_count() <= self.own_threads + 12, "its thread to end")

    def thread_count(self):
        return len(os.listdir(f"/proc/{self.daemon.process.pid}/task"))

    def test_what_is_too_large_or_compressed_gets_a_4xx(self):
        self.serve()
        reply = self.ask("POST", "/api/v1/batches", gzip.compress(batch()), Content_Encoding="gzip")
        self.assertEqual(reply.status, 415)
        self.assertEqual(self.ask("GET", "/api/v1/runs", b" " * (MEBIBYTE + 1)).status, 413)
        self.assertEqual(self.announce(2**63)[1].status, 413)
        # Just past the limit, so that the daemon has read nearly all when it hangs up.
        self.assertEqual(self.ask("GET", "/api/v1/runs?q=" + "a" * 33_000).status, 414)
        self.assertEqual(self.ask("GET", "/api/v1/runs", Filler="a" * 33_000).status, 431)
        self.assertEqual(self.ask("GET", "/api/v1/runs?q=" + "a" * 12_000).status, 200)

    def test_too_many_requests_are_told_to_come_back(self):
        self.serve("--max-connections", 16)
        body = batch()
        held = [self.announce(len(body)) for _ in range(8)]
        self.assertEqual([refusal for _, refusal in held], [None] * 8)
        for _ in range(3):
            reply = self.ask("POST", "/api/v1/batches", batch())
            self.assert_busy(reply)
            self.assertEqual(reply.headers["Connection"], "close")
        self.assertEqual(self.ask("GET", "/healthz").status, 200)
        self.assertEqual(self.daemon.log.count("overloaded"), 1)
        for client, _ in held:
            client.sendall(body)
        self.assertEqual(sum(self.reply_on(client).json["stored"] for client, _ in held), 1)
        self.wait_until_stored(batch())

    def test_large_bodies_share_a_budget_that_leaves_room_for_small_ones(self):
        self.serve()
        held = [self.announce(32 * MEBIBYTE) for _ in range(3)]
        self.assertEqual([refusal for _, refusal in held[:2]], [None, None])
        self.assert_busy(held[2][1])
        large = batch() + b" " * MEBIBYTE
        self.assert_busy(self.daemon.request("POST", "/api/v1/batches", iter([large])))
        self.assertEqual(self.daemon.send(batch())["stored"], 1)
        held[0][0].close()
        self.wait_until_stored(large)

    def test_idle_connections_make_way_for_new_ones(self):
        self.serve("--max-connections", 16, "--idle-timeout", "1h")
        self.own_threads = self.thread_count()
        body = batch()
        sender, _ = self.announce(len(body))
        idle = []
        for number in range(40):
            idle.append(self.connect(b"GET /healthz HTTP/1.1\r\n" * (number % 2)))
            if number >= 11:
                self.wait_until_cut(idle[number - 11])
        self.assertEqual(self.ask("GET", "/healthz").status, 200)
        sender.sendall(body)
        self.assertEqual(self.reply_on(sender).json["stored"], 1)

    def test_strangers_cannot_take_the_places_of_those_with_a_token(self):
        self.serve("--max-connections", 16, "--ingest-token-file", self.file("tokens", b"s3cret"))
        self.own_threads = self.thread_count()
        heads = [b"GET /healthz HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n",
                 b"GET / HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n",
                 b"POST /api/v1/batches HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n"]
        strangers = []
        for number in range(30):
            strangers.append(self.connect(heads[number % 3]))
            if number >= 12:
                self.wait_until_cut(strangers[number - 12])
        self.assertEqual(self.ask("POST", "/api/v1/batches", batch(), token="s3cret").status, 200)

    def test_a_trickle_of_bytes_does_not_keep_a_connection(self):
        self.serve("--idle-timeout", "300ms")
        silent = self.connect()
        trickling = [self.connect(b"GET /healthz HTTP/1.1\r\nFiller: "),
                     self.announce(MEBIBYTE)[0]]

        def all_are_closed():
            for client in trickling:
                with contextlib.suppress(OSError):
                    client.send(b"a")
            return all(map(is_closed, [silent, *trickling]))

        wait_for(all_are_closed, "the slow clients to be cut")

    def test_impossible_limits_stop_the_start(self):
        self.assert_does_not_start(["--max-connections", 2], "from 8 to")
        self.assert_does_not_start(["--idle-timeout", "2h"], "at most 1h")

    def test_a_stop_takes_nothing_new_and_finishes_all_that_it_took(self):
        self.serve()
        bodies = [batch([launch()] * 3, run=f"run-{i}") for i in range(20)]
        taken = [self.announce(len(body))[0] for body in bodies]
        kept_open = self.connect(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        self.assertEqual(self.reply_on(kept_open).status, 200)
        self.daemon.process.send_signal(signal.SIGTERM)

        def refuses_connections():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.daemon.port)) != 0

        wait_for(refuses_connections, "the port to close")
        kept_open.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
        self.assert_busy(self.reply_on(kept_open))
        for client, body in zip(taken, bodies):
            client.sendall(body)
        self.assertEqual([self.reply_on(client).json["stored"] for client in taken], [3] * 20)
        self.daemon.stop()
        self.serve()
        self.assertEqual(len(self.daemon.items("runs")), 20)

    def test_a_stop_under_load_acknowledges_exactly_what_it_stores(self):
        self.serve()
        acknowledged = []

        def send_until_refused(sender):
            with contextlib.suppress(OSError, http.client.HTTPException):
                while self.daemon.request("POST", "/api/v1/batches",
                                          batch(run=f"run-{sender}")).status == 200:
                    acknowledged.append(sender)

        with concurrent.futures.ThreadPoolExecutor(12) as pool:
            senders = pool.map(send_until_refused, range(12))
            try:
                wait_for(lambda: len(acknowledged) >= 60, "some batches to be stored")
            finally:
                self.daemon.stop()
            list(senders)
        self.serve()
        self.assertEqual(self.daemon.get("kernels")["total"]["launches"], len(acknowledged))

    def test_random_queries_get_json_and_never_a_5xx(self):
        self.serve()
        self.daemon.send(batch())
        kernel = "kernels/" + self.daemon.items("kernels")[0]["id"]
        paths = ["kernels", kernel, f"{kernel}/history", f"{kernel}/launches", "runs", "runs/run-1",
                 "gpus", "regressions", "runs/%ff%22%0a", "kernels/ffffffffffffffff"]
        names = ["workload", "q", "run", "host", "since", "until", "step", "limit", "cursor", "\0"]
        pieces = [b"'", b'"', b"%", b"_", b"\\", b"\0", b"\xff", b"\n", b"\x1b[2J", b" OR 1=1 --",
                  b"1", b"9" * 18, b"h", b"w", b"-", b".", b"2262-04-11", b"1970-01-01"]
        generator, statuses = random.Random(6), set()
        for _ in range(500):
            query = [(generator.choice(names),
                      b"".join(generator.choices(pieces, k=generator.randint(1, 2))))
                     for _ in range(generator.randint(0, 2))]
            path = f"/api/v1/{generator.choice(paths)}?{urllib.parse.urlencode(query)}"
            reply = self.ask("GET", path)
            self.assertIsInstance(reply.json, dict, path)
            statuses.add(reply.status)
        self.assertEqual(statuses, {200, 400, 404})
        self.assertEqual(self.daemon.get("kernels")["total"]["launches"], 1)
