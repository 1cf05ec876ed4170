"""What the system tests share: the built binary, a daemon of their own, and batches to send it.

BANKWATCH_TEST_BUILD names the build folder; the default is build/ in the repository.
With BANKWATCH_TEST_POSTGRESQL=1, daemons keep their data on a PostgreSQL server that this starts.
"""

import atexit
import collections
import contextlib
import datetime
import functools
import http.client
import itertools
import json
import os
import pathlib
import re
import signal
import sqlite3
import subprocess
import tempfile
import time
import unittest
import urllib.parse

import postgresql

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("BANKWATCH_TEST_BUILD", ROOT / "build")).resolve()
BINARY = BUILD / "bankwatch"
DATA = ROOT / "tests" / "data"
PATIENCE_SECONDS = 60
ON_POSTGRESQL = bool(os.environ.get("BANKWATCH_TEST_POSTGRESQL"))

only_sqlite = unittest.skipIf(ON_POSTGRESQL, "it is about SQLite's file")
needs_postgresql = unittest.skipUnless(postgresql.INITDB, "needs PostgreSQL's server")

START = datetime.datetime(2025, 3, 1, tzinfo=datetime.timezone.utc)
COLUMNS = ["kernel", "start_ns", "duration_ns", "load_conflicts", "store_conflicts",
           "load_wavefronts", "store_wavefronts"]
TRANSPOSE = {"symbol": "_Z9transposePfS_", "grid": [132, 1, 1], "block": [256, 1, 1],
             "shared_bytes": 4096}
PADDING = {"kind": "pad", "row_bytes": 128, "pad_bytes": 4, "added_bytes": 128,
           "array_start": 0, "array_bytes": 4096, "element_bytes": 4, "access": "load",
           "access_bytes": 4, "degree_before": 16.5, "degree": 1,
           "addresses_before": [128 * lane for lane in range(32)],
           "addresses": [132 * lane for lane in range(32)]}
SOURCE = {"host": "node1", "rank": 0, "gpu_uuid": "GPU-1", "gpu_model": "NVIDIA H200",
          "sms": 132, "clock_mhz": 1980}

Reply = collections.namedtuple("Reply", "status json headers text")
_batch_numbers = itertools.count()


def environment(**settings):
    """This process's environment without Bankwatch's settings or signs of CI, plus `settings`."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(
        ("BANKWATCH_", "GITHUB_", "GITLAB_", "CI_", "BUILDKITE", "CIRCLE", "JENKINS_"))}
    return {**kept, **settings}


def bankwatch(*arguments, env=None, **options):
    """Runs the binary to its end and returns the CompletedProcess, with text output."""
    return subprocess.run([BINARY, *map(str, arguments)], env=environment(**(env or {})),
                          capture_output=True, text=True, timeout=PATIENCE_SECONDS, **options)


def wait_for(condition, what, seconds=PATIENCE_SECONDS):
    """Returns the first true result of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.01)
    return result


def body_text(response):
    """Any reply but a backup must be UTF-8."""
    is_database = response.headers.get_content_type() == "application/vnd.sqlite3"
    return response.read().decode("latin-1" if is_database else "utf-8")


def run_sql(path, sql):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(sql).fetchall()


@functools.cache
def shared_postgresql():
    """The server of all tests that do it no harm."""
    if not postgresql.INITDB:
        raise unittest.SkipTest("needs PostgreSQL's server")
    server = postgresql.Postgresql()
    atexit.register(server.remove)
    return server.start()


@functools.cache
def postgresql_uri(key):
    """That of a database which is empty at first, and the same for the same key."""
    return shared_postgresql().uri(shared_postgresql().new_schema())


def at(hours):
    """The time that many hours after START, as the API writes it."""
    return (START + datetime.timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")


def launch(degree=1, kernel=0, requests=100_000, duration_ns=26_000, start_ns=0):
    """A row for COLUMNS: `requests` loads and as many stores, each of `degree` wavefronts."""
    wavefronts = round(requests * degree)
    conflicts = wavefronts - requests
    return [kernel, start_ns, duration_ns, conflicts, conflicts, wavefronts, wavefronts]


def batch(rows=None, run="run-1", workload="transpose", hours=0, source=None, **fields):
    """A batch as bytes, with a new id. Other keywords are fields of the run or of the header."""
    rows = [launch()] if rows is None else rows
    run_fields = {name: fields.pop(name) for name in
                  ("job", "user", "cluster", "commit", "commit_time", "branch", "labels")
                  if name in fields}
    header = {"format": 1, "id": f"batch-{next(_batch_numbers)}", "launches": len(rows),
              "time": at(hours), "method": "sampled",
              "run": {"id": run, "workload": workload, **run_fields},
              "source": {**SOURCE, **(source or {})}, "kernels": [TRANSPOSE], "columns": COLUMNS,
              **fields}
    return "".join(json.dumps(line) + "\n" for line in [header, *rows]).encode()


def recorded_batches():
    """Sixteen windows of a GPT-2 training run on an H200, as bytes."""
    return [path.read_bytes() for path in sorted((DATA / "gpt2").glob("*.jsonl"))]


class Daemon:
    """`bankwatch serve` on a free loopback port, with its database and log in `folder`."""

    def __init__(self, folder, database=None):
        self.database = database or (postgresql_uri(str(folder)) if ON_POSTGRESQL
                                     else pathlib.Path(folder) / "bankwatch.db")
        self.environment = {}
        self.prefix = []  # a command that runs it
        self.log_path = pathlib.Path(folder) / "serve.log"
        self.flags = []
        self.process = None
        self.port = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def sql(self, sql):
        """Runs a statement behind the daemon's back. PostgreSQL's rows are all text."""
        is_uri = isinstance(self.database, str)
        return (postgresql.psql if is_uri else run_sql)(self.database, sql)

    def start(self, port=0):
        command = [BINARY, "serve", "--db", self.database, "--listen", f"127.0.0.1:{port}",
                   *self.flags]
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(self.prefix + command, stderr=log,
                                            env=environment(**self.environment))
        self.port = wait_for(self._announced_port, "the daemon to listen")
        return self

    def _announced_port(self):
        if self.process.poll() is not None:
            raise AssertionError(f"the daemon exited with {self.process.returncode}:\n{self.log}")
        found = re.search(r"listening on http://127\.0\.0\.1:(\d+)\n", self.log)
        return found and int(found[1])

    def stop(self, how=signal.SIGTERM):
        """Ends the daemon, if it runs, and checks that it exits cleanly."""
        if self.process is None:
            return
        self.process.send_signal(how)
        try:
            status = self.process.wait(PATIENCE_SECONDS)
        finally:
            self.kill()
        if status != 0:
            raise AssertionError(f"the daemon exited with {status}:\n{self.log}")

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            text = body_text(response)
        finally:
            connection.close()
        is_json = text and response.headers.get_content_type() == "application/json"
        return Reply(response.status, json.loads(text) if is_json else None, response.headers, text)

    def _expect_ok(self, method, path, body=None):
        reply = self.request(method, path if path.startswith("/") else "/api/v1/" + path, body)
        if reply.status != 200:
            raise AssertionError(f"{method} {path} gave {reply.status}: {reply.text}")
        return reply.json

    def get(self, path, **parameters):
        """The JSON of a reply that must be a 200. A relative path is under /api/v1/."""
        query = "?" + urllib.parse.urlencode(parameters) if parameters else ""
        return self._expect_ok("GET", path + query)

    def post(self, path, body=None):
        return self._expect_ok("POST", path, body)

    def send(self, body):
        """Posts a batch that must be accepted."""
        return self.post("batches", body)

    def await_verdicts(self):
        wait_for(lambda: self.get("regressions", limit=1)["up_to_date"], "the daemon to judge")

    def items(self, path, **parameters):
        """The items of every page of a list. Regressions are waited for."""
        if path == "regressions":
            self.await_verdicts()
        page = self.get(path, **parameters)
        items = page["items"]
        while page["next"] is not None:
            page = self.get(path, **parameters, cursor=page["next"])
            items += page["items"]
        return items


class FolderTestCase(unittest.TestCase):
    """Gives each test a scratch `folder`."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="bankwatch-test-")
        self.addCleanup(scratch.cleanup)
        self.folder = pathlib.Path(scratch.name).resolve()

    def start_daemon(self, database, *flags):
        """One with a log of its own, which ends with the test."""
        daemon = Daemon(tempfile.mkdtemp(dir=self.folder), database)
        daemon.flags = list(flags)
        self.addCleanup(daemon.stop)
        return daemon.start()


class DaemonTestCase(FolderTestCase):
    """Also gives it a running `daemon` with an empty database."""

    def setUp(self):
        super().setUp()
        self.daemon = Daemon(self.folder)
        self.addCleanup(self.daemon.stop)
        self.daemon.start()
