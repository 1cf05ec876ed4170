"""Real PostgreSQL servers for tests and benchmarks, each on a free loopback port."""

import glob
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import tempfile
import time

INITDB = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None) or shutil.which("initdb")
QUICK = {"fsync": "off", "shared_buffers": "32MB", "max_connections": 200}


def program(name):
    return pathlib.Path(INITDB).resolve().parent / name


def free_port():
    with socket.socket() as finder:
        finder.bind(("127.0.0.1", 0))
        return finder.getsockname()[1]


def psql(uri, sql):
    """The rows, as tuples of text."""
    result = subprocess.run([program("psql"), "-XAtqF\t", "-vON_ERROR_STOP=1", uri, "-c", sql],
                            capture_output=True, text=True)
    if result.returncode != 0:
        raise AssertionError(f"{sql}: {result.stderr}")
    return [tuple(line.split("\t")) for line in result.stdout.splitlines()]


class Postgresql:
    """A new server, or with `primary` a standby of that one. The caller calls `remove`."""

    def __init__(self, settings=QUICK, primary=None, parent=None):
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="bankwatch-postgresql-", dir=parent))
        self.settings = settings
        self.port = free_port()
        self.process = None
        self.schemas = 0
        self.options = {"cwd": self.folder}
        if os.geteuid() == 0:  # which PostgreSQL refuses
            shutil.chown(self.folder, "nobody")
            self.options["user"] = "nobody"
        if primary:
            self._run("pg_basebackup", "-d", primary.uri(), "-R", "-N", "-c", "fast")
        else:
            self._run("initdb", "--no-sync", "-Atrust", "-Utest", "-EUTF8", "--locale=C")

    def _run(self, name, *arguments):
        subprocess.run([program(name), "-D", "data", *arguments], check=True,
                       stdout=subprocess.DEVNULL, **self.options)

    def uri(self, schema="public", ports=None):
        hosts = ",".join(f"127.0.0.1:{port}" for port in ports or [self.port])
        return f"postgresql://test@{hosts}/postgres?options=-csearch_path%3D{schema}"

    def sql(self, sql):
        return psql(self.uri(), sql)

    def new_schema(self):
        self.schemas += 1
        self.sql(f"CREATE SCHEMA s{self.schemas}")
        return f"s{self.schemas}"

    def start(self):
        settings = [f"--{name}={value}" for name, value in self.settings.items()]
        ready = [program("pg_isready"), "-q", "-d", self.uri()]
        deadline = time.monotonic() + 60
        with (self.folder / "log").open("ab") as log:
            # After a kill it refuses to start until the last of its old processes has gone.
            while time.monotonic() < deadline:
                if self.process is None or self.process.poll() is not None:
                    self.process = subprocess.Popen(
                        [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port),
                         "-k", "", *settings], stderr=log, **self.options)
                time.sleep(0.05)
                if subprocess.run(ready).returncode == 0:
                    return self
        raise AssertionError((self.folder / "log").read_text())

    def pids(self):
        pid = self.process.pid
        children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return [pid, *map(int, children)]

    def stop(self, how=signal.SIGINT):
        if self.process is not None:
            self.process.send_signal(how)
            self.process.wait()
            self.process = None

    def kill(self):
        """All of its processes, as when its machine is lost."""
        self.process.send_signal(signal.SIGSTOP)  # so that it starts no more, and reaps none
        for pid in self.pids()[1:]:
            os.kill(pid, signal.SIGKILL)
        self.stop(signal.SIGKILL)

    def promote(self):
        self._run("pg_ctl", "promote")

    def remove(self):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)
