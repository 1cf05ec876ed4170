"""The daemon as a process: starting, stopping, and the files that it refuses."""

import resource
import signal
import socket

from harness import PATIENCE_SECONDS, DaemonTestCase, bankwatch, batch, only_sqlite, run_sql


class ServeTest(DaemonTestCase):
    def launch_count(self):
        return self.daemon.get("kernels")["total"]["launches"]

    def assert_does_not_start(self, database, *words, listen="127.0.0.1:0"):
        result = bankwatch("serve", "--db", database, "--listen", listen)
        self.assertEqual(result.returncode, 2, result.stderr)
        for word in words:
            self.assertIn(str(word), result.stderr)

    @only_sqlite
    def test_it_comes_back_on_the_same_port_with_its_data(self):
        body = batch()
        self.daemon.send(body)
        self.assertEqual(self.daemon.log, f"listening on {self.daemon.url}\n")
        self.daemon.stop(signal.SIGINT)
        self.assertEqual([path.name for path in self.folder.glob("*.db*")], ["bankwatch.db"])
        self.daemon.start(self.daemon.port)
        self.assertTrue(self.daemon.send(body)["duplicate"])
        self.assertEqual(self.launch_count(), 1)

    def test_a_stop_finishes_the_request_under_way(self):
        body = batch()
        with socket.create_connection(("127.0.0.1", self.daemon.port), PATIENCE_SECONDS) as client:
            replies = client.makefile("rb")
            client.sendall(b"POST /api/v1/batches HTTP/1.1\r\nHost: localhost\r\n"
                           b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body))
            self.assertIn(b" 100 ", replies.readline() + replies.readline())
            self.daemon.process.send_signal(signal.SIGTERM)
            client.sendall(body)
            self.assertIn(b'"stored":1', replies.read())
        self.daemon.stop()
        self.daemon.start()
        self.assertEqual(self.launch_count(), 1)

    @only_sqlite
    def test_a_write_that_fails_stores_nothing_and_can_be_sent_again(self):
        pid, body = self.daemon.process.pid, batch()
        limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
        reply = self.daemon.request("POST", "/api/v1/batches", body)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
        self.assertEqual((reply.status, reply.headers["Retry-After"]), (503, "1"))
        self.assertIn("cannot write to the database", self.daemon.log)
        self.assertEqual(self.daemon.request("GET", "/healthz").status, 503)
        self.assertEqual(self.launch_count(), 0)
        self.assertEqual(self.daemon.send(body), {"stored": 1, "duplicate": False})
        self.assertEqual(self.daemon.get("/healthz"), {"status": "ok"})

    @only_sqlite
    def test_a_second_daemon_is_refused(self):
        self.assert_does_not_start(self.daemon.database, self.daemon.database, "another daemon")
        address = f"127.0.0.1:{self.daemon.port}"
        self.assert_does_not_start(self.folder / "second.db", address, "in use", listen=address)

    @only_sqlite
    def test_a_database_from_a_newer_release_is_refused(self):
        self.daemon.stop()
        run_sql(self.daemon.database, "PRAGMA user_version = 999")
        self.assert_does_not_start(self.daemon.database, self.daemon.database, "newer release")

    def test_other_files_are_refused_and_left_as_they_are(self):
        foreign, notes = self.folder / "foreign.db", self.folder / "notes.txt"
        run_sql(foreign, "CREATE TABLE recipes (name)")
        notes.write_text("These are not a database.\n" * 20)
        for path, cause in [(foreign, "another program"), (notes, "not a database")]:
            before = path.read_bytes()
            self.assert_does_not_start(path, path, cause)
            self.assertEqual(path.read_bytes(), before)
        self.assert_does_not_start(self.folder / "missing" / "a.db", "No such file")

    def test_a_malformed_address_is_explained(self):
        for address in ("8632", "127.0.0.1", ":8632", "127.0.0.1:65536", "::1:8632"):
            self.assert_does_not_start(self.folder / "new.db", "HOST:PORT", listen=address)

    def test_retention_that_would_lose_too_much_is_refused(self):
        for flag, value, least in [("--keep-history", "29d", "30d"),
                                   ("--keep-launches", "6m", "1h")]:
            result = bankwatch("serve", "--db", self.folder / "new.db", flag, value,
                               "--listen", "127.0.0.1:0")
            self.assertEqual(result.returncode, 2)
            self.assertIn(f"{flag} must be at least {least}", result.stderr)

    def test_the_quota_is_a_flag(self):
        self.daemon.stop()
        self.daemon.flags = ["--run-quota", "2"]
        self.daemon.start()
        for _ in range(3):
            self.assertEqual(self.daemon.send(batch())["stored"], 1)
        (kernel,) = self.daemon.items("kernels")
        self.assertEqual(kernel["launches"], 3)
        self.assertEqual(len(self.daemon.items(f"kernels/{kernel['id']}/launches")), 2)
