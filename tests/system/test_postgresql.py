"""What is particular to PostgreSQL. The other tests run there too: see harness.py."""

import concurrent.futures
import json
import random
import socket
import string
import subprocess

from harness import (BUILD, TRANSPOSE, Daemon, FolderTestCase, bankwatch, batch, environment,
                     launch, needs_postgresql, postgresql_uri, shared_postgresql, wait_for)
from make_release_fixture import FOR_EVER, RELEASES, replies, split_batches
from postgresql import QUICK, Postgresql, free_port, program, psql
from test_releases import assert_covers, read


@needs_postgresql
class PostgresqlTest(FolderTestCase):
    def setUp(self):
        super().setUp()
        self.uri = postgresql_uri(self.id())

    def refusal(self, uri, **variables):
        result = bankwatch("serve", "--db", uri, "--listen", "127.0.0.1:0", cwd=self.folder,
                           env=variables)
        self.assertEqual(result.returncode, 2, result.stderr)
        return result.stderr

    def test_scopes_judging_and_expiry(self):
        for name in ("test_view", "test_judging"):
            result = subprocess.run(
                [BUILD / "tests" / name], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                text=True, env=environment(BANKWATCH_TEST_SERVER=shared_postgresql().uri("")))
            self.assertEqual(result.returncode, 0, result.stdout[-4000:])

    def test_both_databases_give_the_same_replies(self):
        both = [self.start_daemon(database, *FOR_EVER)
                for database in (self.folder / "bankwatch.db", self.uri)]
        for body in split_batches(read(RELEASES / "0.1.0", "batches.jsonl")):
            self.assertEqual(*[daemon.send(body) for daemon in both])
        first, second = [replies(daemon) for daemon in both]
        for regression in first["regressions"] + second["regressions"]:
            del regression["id"], regression["opened"]
        assert_covers(self, first, second, "SQLite")
        assert_covers(self, second, first, "PostgreSQL")

    def test_the_longest_texts_fit_its_indexes(self):
        noise = random.Random(1)

        def text():
            return "".join(noise.choices(string.ascii_letters + string.digits, k=1024))

        daemon = self.start_daemon(self.uri)
        fields = {"workload": text(), "job": text(), "user": text(), "cluster": text(),
                  "commit": text(), "labels": {text(): text()},
                  "source": {name: text() for name in ("host", "gpu_uuid", "gpu_model", "driver")},
                  "problems": [{"code": text(), "message": text()}]}
        for hours, degree in enumerate([1, 32]):
            daemon.send(batch([launch(degree)] * 20, text()[:128], hours=hours, **fields))
        self.assertEqual(len(daemon.items("regressions", kind="conflicts")), 1)
        self.assertEqual(daemon.get("/api/v1/kernels?q=%FF")["items"], [])

    def test_daemons_that_start_at_once_make_and_migrate_the_tables_once(self):
        def start_three():
            with concurrent.futures.ThreadPoolExecutor(3) as pool:
                daemons = list(pool.map(self.start_daemon, [self.uri] * 3))
            for daemon in daemons:
                daemon.send(batch([launch(2)]))
            figures = [daemon.get("kernels")["total"] for daemon in daemons]
            self.assertEqual(sum("this daemon leads" in daemon.log for daemon in daemons), 1)
            for daemon in daemons:
                daemon.stop()
            return {(each["launches"], each["store_conflicts"]) for each in figures}

        self.assertEqual(start_three(), {(3, 300_000)})
        # As a release would have left it that lacked this counter.
        psql(self.uri, "".join(f"ALTER TABLE {table} DROP COLUMN store_conflicts;"
                               for table in ("rollups", "rollup_kernels", "gpu_hours")))
        self.assertEqual(start_three(), {(6, 300_000)})

    def test_it_leaves_alone_what_is_not_its_own(self):
        psql(self.uri, "CREATE TABLE runs (miles int)")
        self.assertIn("another program's tables", self.refusal(self.uri))
        psql(self.uri, "DROP TABLE runs")
        self.start_daemon(self.uri).stop()
        psql(self.uri, "UPDATE bankwatch_version SET version = 999")
        self.assertIn("newer release", self.refusal(self.uri))
        self.assertIn("no schema", self.refusal(shared_postgresql().uri("missing")))

    def test_a_query_ends_on_the_server_when_its_client_leaves(self):
        daemon = self.start_daemon(self.uri)
        waiting = ("SELECT 1 FROM pg_locks WHERE relation = 'rules'::regclass AND NOT granted"
                   " AND pid NOT IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory')")
        with subprocess.Popen([program("psql"), "-XAtq", self.uri], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, text=True) as holder:
            print("BEGIN; LOCK TABLE rules; SELECT 1;", file=holder.stdin, flush=True)
            holder.stdout.readline()
            with socket.create_connection(("127.0.0.1", daemon.port)) as client:
                client.sendall(b"GET /api/v1/rules HTTP/1.1\r\nHost: localhost\r\n\r\n")
                wait_for(lambda: daemon.sql(waiting), "the query")
                self.assertEqual(daemon.get("/healthz"), {"status": "ok"})
            wait_for(lambda: not daemon.sql(waiting), "the query to end")
        self.assertEqual(daemon.items("rules"), [])

    def test_a_restore_under_a_running_daemon_mixes_up_no_names(self):
        def send(*names):
            for name in names:
                daemon.send(batch(run=name, workload=name,
                                  kernels=[{**TRANSPOSE, "symbol": f"of_{name}"}]))

        daemon, dump = self.start_daemon(self.uri), self.folder / "dump"
        send("a")
        (schema,), = psql(self.uri, "SELECT current_schema()")
        subprocess.run([program("pg_dump"), "-Fc", "-n", schema, "-f", dump, self.uri], check=True)
        send("b")
        wait_for(lambda: subprocess.run([program("pg_restore"), "--clean", "-1", "-d", self.uri,
                                         dump], capture_output=True).returncode == 0,
                 "a restore that meets no deadlock")
        send("c", "b")
        self.assertEqual(sorted((kernel["workload"], kernel["name"], kernel["launches"])
                                for kernel in daemon.items("kernels")),
                         [(name, f"of_{name}", 1) for name in "abc"])

    def test_backup_says_what_to_use(self):
        daemon = self.start_daemon(self.uri)
        result = bankwatch("backup", "--server", daemon.url, self.folder / "copy.db")
        self.assertEqual((result.returncode, list(self.folder.glob("copy*"))), (2, []))
        self.assertIn("pg_dump", result.stderr)

    def test_the_password_comes_from_libpqs_places_and_is_never_shown(self):
        server = Postgresql(QUICK)
        self.addCleanup(server.remove)
        (server.folder / "data" / "pg_hba.conf").write_text(
            "host all test 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
        server.start().sql("CREATE USER watcher PASSWORD 'secret-1';"
                           "CREATE SCHEMA AUTHORIZATION watcher")
        where = f"127.0.0.1:{server.port}/postgres"
        passwords = self.folder / "pgpass"
        passwords.touch(0o600)
        passwords.write_text("*:*:*:watcher:secret-1\n")
        for user, variables in [("watcher", {"PGPASSWORD": "secret-1"}), ("watcher:secret-1", {}),
                                ("watcher", {"PGPASSFILE": str(passwords)})]:
            daemon = Daemon(self.folder, f"postgres://{user}@{where}")
            daemon.environment = variables
            self.addCleanup(daemon.stop)
            daemon.start().send(batch())
            server.stop()
            reply = daemon.request("GET", "/healthz")
            server.start()
            daemon.stop()
            self.assertEqual(reply.status, 503)
            self.assertNotIn("secret", json.dumps(reply.json) + daemon.log)
        for uri, cause in [(f"postgresql://watcher:secret-2@{where}", "authentication failed"),
                           (f"postgresql://watcher:secret@127.0.0.1:{free_port()}", "refused"),
                           (f"postgresql://watcher:a@secret@{where}", "%40"),
                           (f"postgresql://watcher:secret/1@{where}", "%2F"),
                           (f"postgresql://watcher:secret%zz@{where}", "not like"),
                           (f"postgresql://{where}?pasword=secret", "parameter"),
                           (f"postgresq://watcher:secret@{where}", "postgresql://"),
                           ("host=127.0.0.1 password=secret", "postgresql://")]:
            message = self.refusal(uri)
            self.assertIn(cause, message)
            self.assertNotIn("secret", message)
        self.assertEqual(list(self.folder.glob("*secret*")), [])
