"""Alerts go to their team."""

import json

from harness import only_sqlite, run_sql, wait_for
from make_release_fixture import FOR_EVER, RELEASES
from teams import TeamsTestCase
from test_releases import read


def bodies(server, path="/"):
    return [json.loads(request.body) for request in server.requests if request.path == path]


class TeamAlertsTest(TeamsTestCase):
    def await_delivery(self):
        self.site.await_verdicts()
        wait_for(lambda: not any(item["pending"] for item in self.site.items("alerts")), "alerts")

    def test_each_team_hears_of_its_own_and_no_message_mixes_teams(self):
        hooks = self.server()
        self.restart("--webhook", hooks.url + "/site", "--alert-delay=500ms")
        self.write_teams({"vision": {"users": "u1", "webhook": hooks.url + "/vision"},
                          "speech": {"users": "u3", "slack": hooks.url + "/speech"}})
        for number, (degree, driver) in enumerate([(1, "570"), (16, "580")]):
            for user in ("u1", "u3", "u9"):
                self.site.send_runs(degree, first=number, user=user, workload=f"of-{user}",
                                    source={"driver": driver})
        self.await_delivery()
        for path, expected in [("/vision", [("vision", ["of-u1"])]),
                               ("/site", [("vision", ["of-u1"]), ("speech", ["of-u3"]),
                                          (None, ["of-u9"])])]:
            self.assertCountEqual(
                [(body["team"], [item["workload"] for item in body["regressions"]])
                 for body in bodies(hooks, path)], expected)
        (slack,) = map(json.dumps, bodies(hooks, "/speech"))
        self.assertEqual([name in slack for name in ("of-u1", "of-u3", "of-u9")],
                         [False, True, False])

        self.assertEqual([(item["team"], item["kind"])
                          for item in self.vision.post("alerts/test")["items"]],
                         [("vision", "webhook")])
        self.await_delivery()
        self.assertEqual([request.path for request in hooks.requests[5:]], ["/vision"])

    def test_what_waits_follows_a_corrected_url_but_never_to_another_team(self):
        hooks = self.server()
        self.write_teams({"vision": {"webhook": self.dead_url()},
                          "speech": {"webhook": self.dead_url()}})
        self.vision.send_runs(1, 16)
        self.speech.send_runs(1, 16)
        wait_for(lambda: all(item["error"] for item in self.site.items("alerts")), "the failures")
        self.write_teams({"vision": {"webhook": hooks.url + "/vision"}, "speech": {},
                          "other": {"webhook": hooks.url + "/other"}})
        self.await_delivery()
        self.assertEqual([request.path for request in hooks.requests], ["/vision"])
        self.assertEqual(bodies(hooks, "/vision")[0]["team"], "vision")
        self.assertIn("dropped 1 alert", self.daemon.log)

    def alertmanager(self):
        server = self.server()
        self.restart("--alertmanager", server.url, "--alert-resend=100ms", *FOR_EVER)
        return lambda: [alert for body in bodies(server, "/api/v2/alerts") for alert in body]

    def test_alertmanager_gets_labels_that_stay_while_an_alert_fires(self):
        alerts = self.alertmanager()
        self.site.send_runs(1, 16, user="u7", cluster="east")
        labels = wait_for(alerts, "the alert")[0]["labels"]
        self.assertEqual([labels.get(name) for name in ("team", "user", "cluster")],
                         [None, "u7", "east"])
        self.write_teams({"maps": {"users": "u7"}})
        wait_for(lambda: alerts()[-1]["annotations"].get("team") == "maps", "the team")
        self.site.post(f"regressions/{labels['regression']}/accept")
        self.await_delivery()
        self.assertEqual([alert["labels"] for alert in alerts() if alert["labels"] != labels], [])
        self.site.post(f"regressions/{labels['regression']}/reopen")
        self.await_delivery()
        self.assertEqual(alerts()[-1]["labels"], {**labels, "team": "maps"})

    @only_sqlite
    def test_alerts_that_fired_in_the_first_release_keep_their_labels(self):
        self.daemon.stop()
        self.daemon.database.write_bytes(read(RELEASES / "0.1.0", "bankwatch.db"))
        run_sql(self.daemon.database, "UPDATE runs SET user = 'u1', cluster = 'east'")
        firing = run_sql(self.daemon.database,
                         "SELECT printf('%016x', id), cause FROM regressions WHERE is_firing")
        self.assertTrue(firing)
        alerts = self.alertmanager()
        wait_for(lambda: len(alerts()) >= 3 * len(firing), "the alerts to be sent again")
        self.assertEqual({(alert["labels"]["regression"], alert["labels"]["cause"])
                          for alert in alerts()}, set(firing))
        wait_for(lambda: alerts()[-1]["annotations"].get("team") == "vision", "the team")
        for alert in alerts():
            self.assertLessEqual(set(alert["labels"]), {"alertname", "regression", "kind", "cause",
                                                        "workload", "gpu_model", "kernel_id"})
