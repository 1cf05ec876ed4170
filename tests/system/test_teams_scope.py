"""Every route of schema/openapi.json keeps to its client's teams.

The requests come from the specification, so a new route is tested as soon as it is described.
"""

import re
import urllib.parse

from harness import TRANSPOSE, batch, launch, only_sqlite, wait_for
from teams import Client, TeamsTestCase
from test_openapi import OPERATIONS, query_parameters

SECRET = "zzsecret"  # in every text that only the other team has
LINES = [{"file": "k.cu", "line": 7, "access": "load", "wavefronts": 32, "excess_wavefronts": 31}]
OURS = {"job": "4411", "user": "u1", "cluster": "east", "branch": "main",
        "labels": {"team": "vision"}, "source": {"driver": "580.159"},
        "kernels": [{**TRANSPOSE, "lines": LINES}]}
VOLATILE = "next|opened|since|until|previous_since|last_delivery|last_failure"
BY_COLLECTION = {"kernels": "kernel_id", "regressions": "id", "runs": "first_run"}


def send_theirs(client):
    """Some of it has our names, and some has only names of its own."""
    hardware = {"host": f"{SECRET}-2", "gpu_uuid": f"{SECRET}-2", "driver": SECRET}
    theirs = {"job": SECRET, "user": SECRET, "cluster": SECRET, "labels": {SECRET: SECRET},
              "commit": SECRET, "problems": [{"code": "forbidden", "message": SECRET}],
              "attachment": {"mode": "left", "reason": SECRET}}
    client.send_runs(2, 2, 2, 30, 30, 30, first=2, **theirs, source=hardware,
                     kernels=[{**TRANSPOSE, "lines": [{**LINES[0], "file": SECRET}]}])
    client.send_runs(30, first=9, **{**OURS, "source": hardware})
    client.send_runs(1, 1, 16, prefix=SECRET, workload=SECRET, kernels=[{"symbol": SECRET}],
                     source=dict.fromkeys(["host", "gpu_uuid", "gpu_model", "driver"], SECRET),
                     **theirs)
    client.post("heartbeats", {"host": SECRET, "waiting": 77, "version": SECRET})
    client.post("heartbeats", {"host": "node1", "waiting": 77, "version": SECRET})
    client.post("rules", {"workload": "transpose", "muted": True, "reason": SECRET})
    client.post("rules", {"workload": SECRET, "degree_threshold": 0.5})
    client.request("DELETE", f"runs/r2?reason={SECRET}")
    client.post(f"regressions/{client.items('regressions', workload='transpose')[0]['id']}/accept")


def collection_of(path):
    return path.split("/{id}")[0].split("/")[-1] if "{id}" in path else None


def call(client, method, path, operation, ids, query, body=None):
    """The status and the text of the reply, less what differs between any two daemons."""
    query = {**{each["name"]: each["example"] for each in query_parameters(operation)
                if each.get("required")}, **query}
    for content in operation.get("requestBody", {}).get("content", {}).values():
        body = body or content["example"]
    target = path.replace("{id}", ids.get(collection_of(path), "none"))
    reply = client.request(method, f"{target}?{urllib.parse.urlencode(query)}", body)
    text = reply.text.replace(ids["regressions"], "ID")
    text = re.sub(r"^From .*", "", text, flags=re.MULTILINE)  # the hour may turn in between
    return reply.status, re.sub(f'"({VOLATILE})":"[^"]*"', "", text)


def variations(operation, other_values=()):
    names = [parameter["name"] for parameter in query_parameters(operation)]
    always = {"since": "2025-03-01T03:00:00Z", "until": "2025-03-02"} if "format" in names else {}
    yield {}
    for parameter in query_parameters(operation):
        values = [*parameter["schema"].get("enum", []), *parameter["schema"].get("examples", []),
                  *([parameter["example"]] if "example" in parameter else []), *other_values]
        yield from ({**always, parameter["name"]: value} for value in values)


def await_alerts(client):
    client.await_verdicts()
    wait_for(lambda: all(item["error"] or not item["pending"] for item in client.items("alerts")),
             "a try of each alert")


def ids_of(client, workload):
    await_alerts(client)
    (regression,) = client.items("regressions", workload=workload, kind="conflicts")
    return {name: regression[field] for name, field in BY_COLLECTION.items()}


class ScopeTest(TeamsTestCase):
    maxDiff = 3000

    def setUp(self):
        super().setUp()
        self.write_teams({"vision": {"webhook": self.server().url},
                          "speech": {"webhook": self.dead_url()}})
        self.vision.send_runs(1, 1, 1, 1, 16, **OURS)
        send_theirs(self.speech)
        self.site.send_runs(1, 16, prefix=SECRET, workload=SECRET + "-of-nobody")
        self.site.post("rules", {"workload": SECRET, "duration_threshold": 0.5})
        self.ids = ids_of(self.vision, "transpose")

    def test_a_team_reads_what_it_would_on_a_daemon_of_its_own(self):
        (self.folder / "alone").mkdir()
        alone = Client(self.start_daemon(self.folder / "alone"), self.vision.headers)
        alone.send_runs(1, 1, 1, 1, 16, **OURS)
        alone_ids = ids_of(alone, "transpose")
        others = [SECRET, f"{SECRET}3", "speech", "-", f"label:{SECRET}", f"{SECRET}:{SECRET}"]
        for method, path, operation in OPERATIONS:
            for query in variations(operation, others) if method == "GET" else []:
                with self.subTest(path=path, query=query):
                    shared = call(self.vision, method, path, operation, self.ids, query)
                    own = call(alone, method, path, operation, alone_ids, query)
                    self.assertEqual(shared, own)

    def test_a_shared_gpu_shows_its_state_but_nothing_of_the_other_team_s_job(self):
        self.speech.send_runs(30, first=11, prefix=SECRET, workload=SECRET, user=SECRET,
                              source={"driver": SECRET})
        self.speech.send(batch([], run=SECRET, hours=12, source={"driver": SECRET},
                               problems=[{"code": "forbidden", "message": SECRET}]))
        self.speech.send_runs(1, first=12, prefix=SECRET, source={"gpu_uuid": SECRET})
        self.site.post("heartbeats", {"host": "node1"})
        self.assertIn(SECRET, self.site.request("GET", "gpus?gpu_uuid=GPU-1").text)
        for method, path, operation in OPERATIONS:
            for query in variations(operation) if method == "GET" else []:
                _, text = call(self.vision, method, path, operation, self.ids, query)
                self.assertNotIn(SECRET, text, (path, query))
        for name in ("hosts", "gpus"):
            self.assertEqual([item["launches"] for item in self.vision.items(name)], [15])
        self.assertEqual(sum(self.vision.items("hosts")[0]["gpus"].values()), 1)

    def test_the_walk_would_notice_the_other_team(self):
        for name in ("kernels", "runs", "workloads", "gpus", "hosts", "regressions", "rules",
                     "changes", "launches", "totals", "report?since=0&group_by=user", "/metrics"):
            self.assertIn(SECRET, self.site.request("GET", name).text, name)

    def test_another_team_s_id_is_like_one_that_does_not_exist(self):
        theirs = ids_of(self.speech, SECRET)
        unused = {"kernels": "0123456789abcdef", "regressions": "0fedcba987654321", "runs": "nil"}
        for method, path, operation in OPERATIONS:
            if (collection := collection_of(path)) in (None, "static"):
                continue
            with self.subTest(f"{method} {path}"):
                self.assertIn(collection, theirs, "give BY_COLLECTION a way to find such an id")
                replies = [call(self.vision, method, path, operation, ids, {})
                           for ids in (theirs, unused)]
                self.assertEqual(replies[0][0], 404)
                self.assertEqual(replies[0][1].replace(theirs[collection], unused[collection]),
                                 replies[1][1])

    def test_nothing_that_a_team_sends_changes_what_another_reads(self):
        def their_view():
            self.speech.await_verdicts()
            return {path: call(self.speech, method, path, operation, theirs, {})
                    for method, path, operation in OPERATIONS if method == "GET"}

        theirs = ids_of(self.speech, SECRET)
        before = their_view()
        bodies = [None, {"workload": SECRET, "muted": True}, {"host": SECRET, "waiting": 1},
                  {"workload": "transpose", "muted": False, "team": "speech"},
                  {"kernel_id": theirs["kernels"], "muted": True},
                  batch([launch(30)], run=f"{SECRET}3", workload=SECRET, user="u3")]
        for method, path, operation in OPERATIONS:
            for query in variations(operation, ["speech"]) if method != "GET" else []:
                for ids in (theirs, self.ids):
                    for body in bodies if "requestBody" in operation else [None]:
                        call(self.vision, method, path, operation, ids, query, body)
        self.assertEqual(their_view(), before)

    @only_sqlite
    def test_what_only_an_admin_may_do_to_the_whole_daemon_is_not_for_a_team(self):
        operations = [each for each in OPERATIONS if "{id}" not in each[1]
                      and each[2].get("security") == [{"token": ["admin"]}]]
        self.assertTrue(operations)
        for operation in operations:
            self.assertEqual([call(client, *operation, self.ids, {})[0] == 403
                              for client in (self.vision, self.site)], [True, False], operation[1])
