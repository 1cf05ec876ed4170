"""Lets jobs take turns on the GPU, since a machine's speed drifts by more than the library costs.

A job stops itself, with all its threads, before it starts CUDA, again once it is warm, and after
each turn. SIGCONT starts a turn, and SIGUSR1 ends it after the step under way. The job then prints
one line: when the turn began, and when each step ended.
"""

import os
import pathlib
import re
import signal
import subprocess
import time

from gpu_harness import harness, injected, log_times, status_kilobytes


class Contender:
    """One job. With a spool, it runs under the library at default settings."""

    def __init__(self, command, folder, name, spool=None):
        self.name = name
        self.log_path = folder / f"{name}.log"
        self.log_path.touch()
        self.output = (folder / f"{name}.out").open("w+")
        self.read_to = 0
        environment = (injected(spool, self.log_path, run=name, workload=name) if spool
                       else harness.environment())
        self.process = subprocess.Popen([str(part) for part in command], env=environment,
                                        stdout=self.output)

    @property
    def log(self):
        return self.log_path.read_text()

    def await_stop(self):
        _, status = os.waitpid(self.process.pid, os.WUNTRACED)
        if not os.WIFSTOPPED(status):
            raise SystemExit(f"{self.name} has ended:\n{self.log[-3000:]}")

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def is_in_window(self):
        log = self.log
        return (log.count(" opens") > log.count(" closes")
                or log.count("pace is watched") > log.count("pace is known")
                or log.count("tracing begins") > log.count("traced for"))

    def take_turn(self, seconds):
        """Returns each step's start and end. A window is never cut short."""
        self.resume()
        time.sleep(seconds)
        while self.is_in_window() and self.process.poll() is None:
            time.sleep(0.01)
        self.process.send_signal(signal.SIGUSR1)
        self.await_stop()
        line = os.pread(self.output.fileno(), self.output.tell() - self.read_to, self.read_to)
        self.read_to += len(line)
        times = [float(word) for word in line.split()]
        return list(zip(times, times[1:]))

    def windows(self):
        """When each opened and closed."""
        return list(zip(log_times(self.log, " opens"), log_times(self.log, " closes")))

    def stretches(self):
        """When each was sent, which is after its window."""
        return log_times(self.log, "stretch on GPU")

    def library_cpu_seconds(self):
        """Of the library's thread, and of CUPTI's, which are its children and inherit its name."""
        ticks = 0
        for path in pathlib.Path(f"/proc/{self.process.pid}/task").glob("*/stat"):
            name, fields = re.match(r"\d+ \((.*)\) (.*)", path.read_text()).groups()
            if name == "bankwatch":
                ticks += sum(map(int, fields.split()[11:13]))
        return ticks / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self):
        return status_kilobytes(self.process.pid, "VmHWM") / 1e3

    def end(self):
        self.process.kill()
        self.process.wait()
        self.output.close()
