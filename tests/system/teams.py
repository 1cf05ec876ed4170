"""A daemon with teams, and clients that each hold one of its tokens."""

import json

from harness import Daemon, batch, launch
from stand_ins import StandInTestCase

TEAMS = {"vision": {"users": ["u1", "u2"]}, "speech": {"users": ["u3"]}}
RIGHTS = ("ingest", "read", "triage", "admin")


class Client(Daemon):
    """The daemon as seen with these headers."""

    def __init__(self, daemon, headers):
        self.daemon, self.headers = daemon, headers

    @property
    def port(self):
        return self.daemon.port

    def request(self, method, path, body=None, headers=None):
        body = json.dumps(body) if isinstance(body, dict) else body
        return super().request(method, path if path.startswith("/") else "/api/v1/" + path, body,
                               {**self.headers, **(headers or {})})

    def send_runs(self, *degrees, first=1, prefix="r", **fields):
        """Run N is an hour after run N - 1 and has the commit cN."""
        for number, degree in enumerate(degrees, first):
            self.send(batch([launch(degree)] * 3, **{"run": f"{prefix}{number}", "hours": number,
                                                     "commit": f"c{number}", **fields}))

    def teams_of_runs(self):
        return {run["id"]: run["team"] for run in self.items("runs")}


class TeamsTestCase(StandInTestCase):
    """`site`, `vision` and `speech` have every right, each with a token of its own name."""

    def setUp(self):
        super().setUp()
        self.write_teams(TEAMS)
        for right in RIGHTS:
            self.write_tokens(right)
        self.daemon = self.start_daemon(self.folder)
        self.site, self.vision, self.speech = map(self.client, ["site", "vision", "speech"])

    def start_daemon(self, folder):
        daemon = Daemon(folder)
        daemon.flags = [f"--teams-file={self.folder}/teams.json", "--alert-delay=1ms",
                        *(f"--{right}-token-file={self.folder / right}" for right in RIGHTS)]
        self.addCleanup(daemon.stop)
        return daemon.start()

    def restart(self, *flags):
        self.daemon.stop()
        self.daemon.flags += flags
        self.daemon.start()

    def write_teams(self, teams):
        (self.folder / "teams.json").write_text(json.dumps(teams))

    def write_tokens(self, right, *further):
        (self.folder / right).write_text("\n".join(
            ["site name=operator", "vision team=vision name=vision-bot", "speech team=speech",
             *further]))

    def client(self, token):
        return Client(self.daemon, {"Authorization": f"Bearer {token}"})

    def assert_holds(self, item, **expected):
        self.assertEqual({name: item[name] for name in expected}, expected)
