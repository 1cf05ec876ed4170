"""Histories of runs, for the tests of regressions, alerts and checks."""

import harness
from harness import TRANSPOSE, batch, launch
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
