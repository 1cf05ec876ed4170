"""The processes of the benchmark: the servers, and the generator that loads them."""

import contextlib
import http.client
import json
import os
import pathlib
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from typing import Any

Json = dict[str, Any]


def seconds_until(condition: Callable[[], object], patience: float, pause: float = 0.02) -> float:
    """How long it took to become true; infinite if it did not."""
    start = time.monotonic()
    while not condition():
        if time.monotonic() - start > patience:
            return float("inf")
        time.sleep(pause)
    return time.monotonic() - start


def cpu_seconds(pid: int) -> float:
    """With those of its children that have ended; 0 if it has ended itself."""
    with contextlib.suppress(OSError):
        fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return 0


class Server:
    """A process that serves HTTP on a loopback port."""

    def __init__(self, process: "subprocess.Popen[bytes]", port: int) -> None:
        self.process = process
        self.port = port

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)

    def fetch(self, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        with contextlib.closing(self.connect()) as connection:
            connection.request("POST" if body else "GET", path, body)
            response = connection.getresponse()
            return response.status, response.read()

    def api(self, path: str, body: bytes | None = None) -> Json:
        status, reply = self.fetch("/api/v1/" + path, body)
        if status != 200:
            raise RuntimeError(f"{path} gave {status}: {reply!r}")
        answer: Json = json.loads(reply)
        return answer

    def is_up(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.process.args!r} exited")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _number(self, file: str, name: str) -> int:
        lines = pathlib.Path(f"/proc/{self.process.pid}/{file}").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name + ":"))

    def peak_resident_bytes(self) -> int:
        return self._number("status", "VmHWM") * 1024

    def written_bytes(self) -> int:
        """To files: replies are sent by calls that this does not count."""
        return self._number("io", "wchar")

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.process.pid)

    def backlog(self) -> int:
        """The batches that are stored, but not yet folded."""
        text = self.fetch("/metrics?limit=1&since=1m")[1].decode()
        return int(text.split("\nbankwatch_rollup_backlog_batches ")[1].split()[0])


@contextlib.contextmanager
def serving(command: Callable[[str], list[str]]) -> Iterator[Server]:
    """Runs the command that is made for a free address."""
    with socket.socket() as finder:
        finder.bind(("127.0.0.1", 0))
        port = finder.getsockname()[1]
    with subprocess.Popen(command(f"127.0.0.1:{port}")) as process:
        try:
            server = Server(process, port)
            seconds_until(server.is_up, 600)
            yield server
        finally:
            process.terminate()


class Fleet:
    """The load generator. Each play goes on where the one before it ended."""

    def __init__(self, program: pathlib.Path, server: Server, **settings: int) -> None:
        self.command = [str(program), str(server.port)]
        self.settings = settings
        self.first = 0

    @contextlib.contextmanager
    def playing(self, **settings: int) -> Iterator[Json]:
        """Plays during the block or, given an end, until then. The result is filled afterwards."""
        given = {**self.settings, "first": self.first, **settings}
        result: Json = {}
        with subprocess.Popen(self.command + [f"{name}={value}" for name, value in given.items()],
                              stdout=subprocess.PIPE) as process:
            try:
                yield result
            finally:
                if "seconds" not in given and "old_runs" not in given:
                    process.terminate()
            result.update(json.loads(process.communicate()[0]))
        self.first = result["next"]

    def play(self, **settings: int) -> Json:
        with self.playing(**settings) as result:
            pass
        return result
