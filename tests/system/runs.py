"""Histories of runs, for the tests of regressions, alerts and checks."""

import gzip
import json

import harness
from harness import DATA, TRANSPOSE, at, batch, launch
from stand_ins import StandInTestCase


def named(*symbols):
    return [{**TRANSPOSE, "symbol": symbol} for symbol in symbols]


class RunsTestCase(StandInTestCase):
    """Gives each test a running `daemon`, which `restart` can give flags."""

    def setUp(self):
        super().setUp()
        self.daemon = self.real_daemon()

    def restart(self, *flags):
        self.daemon.stop()
        self.daemon.flags = list(flags)
        self.daemon.start()

    def command(self, *arguments, **options):
        return harness.bankwatch(*arguments, "--server", self.daemon.url, **options)

    def send_run(self, number, rows, **fields):
        """Run N is an hour after run N - 1 and has the commit cN. `rows` may be just a degree."""
        rows = rows if isinstance(rows, list) else [launch(rows)] * 3
        self.daemon.send(batch(rows, **{"run": f"r{number}", "commit": f"c{number}",
                                        "hours": number, **fields}))

    def send_runs(self, *degrees, first=1, **fields):
        for number, degree in enumerate(degrees, first):
            self.send_run(number, degree, **fields)

    def send_all(self, bodies):
        for body in bodies:
            self.daemon.send(body)

    def verdicts(self, **filters):
        return sorted((item["first_run"], item["state"])
                      for item in self.daemon.items("regressions", **filters))

    def only_regression(self):
        (regression,) = self.daemon.items("regressions")
        return regression

    def accept(self):
        return self.daemon.post(f"regressions/{self.only_regression()['id']}/accept")

    def saved(self, name, *bodies):
        (self.folder / name).write_bytes(b"".join(bodies))
        return self.folder / name

    def assert_ends(self, result, status, words):
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        self.assertIn(words, result.stdout + result.stderr)

    def assert_holds(self, item, **expected):
        self.assertEqual({name: item[name] for name in expected}, expected)


def recording(name, hours=0, source=None, **run):
    """The batches of tests/data/slowdowns/NAME, as bytes: from that hour on, with these fields."""
    lines = gzip.decompress((DATA / "slowdowns" / f"{name}.jsonl.gz").read_bytes()).splitlines()
    batches = []
    for line in lines:
        if line.startswith(b"{"):
            header = json.loads(line)
            header["run"].update(run)
            header["source"].update(source or {})
            header["id"] = f"{header['run']['id']}-{len(batches)}"
            header["time"] = at(hours + len(batches) / 3600)
            batches.append(b"")
            line = json.dumps(header).encode()
        batches[-1] += line + b"\n"
    return batches


def counted(steps, idle_ns=0, stretches=3, hours=0, **fields):
    """A run's batches. A step launches each symbol `steps[symbol] = (times, for so many ns)`."""
    kernels = [{**TRANSPOSE, "symbol": symbol, "grid": [4096, 1, 1]} for symbol in steps]
    step_ns = idle_ns + sum(times * ns for times, ns in steps.values())
    stretch = {"span_ns": 100 * step_ns, "idle_ns": 100 * idle_ns, "steps": 100,
               "uncertainty": 0.001, "kernels": [
                   {**kernel, "launches": 100 * times, "busy_ns": 100 * times * ns}
                   for kernel, (times, ns) in zip(kernels, steps.values())]}
    rows = [launch(1, index, duration_ns=ns) for index, (_, ns) in enumerate(steps.values())] * 9
    return [batch(rows, kernels=kernels, hours=hours, **fields),
            *(batch([], kernels=[], stretch=stretch, hours=hours + (number + 1) / 100, **fields)
              for number in range(stretches))]
