"""Alerts, to stand-ins for a webhook and Slack and to a real Alertmanager."""

import json
import random
import shutil
import socket
import subprocess
import time
import unittest
import urllib.request

from harness import bankwatch, launch, wait_for
from runs import RunsTestCase, named

ALERTMANAGER = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
QUICK = ["--alert-delay", "1ms"]
OK = (200, b"ok")


def bodies(server, count):
    wait_for(lambda: len(server.requests) >= count, f"{count} messages")
    return [json.loads(request.body) for request in server.requests]


class AlertsTestCase(RunsTestCase):
    def pending(self):
        self.daemon.await_verdicts()
        return [item["pending"] for item in self.daemon.items("alerts")]

    def await_delivery(self):
        wait_for(lambda: not any(self.pending()), "the outbox to empty")

    def webhook(self, *flags, answer=lambda request: OK):
        server = self.server(answer)
        self.restart("--webhook", server.url + "/hook?key=secret", *(flags or QUICK))
        return server


class WebhookTest(AlertsTestCase):
    def test_it_gets_the_regression_as_the_api_gives_it_and_its_end(self):
        server = self.webhook(*QUICK, "--public-url", "https://watch.example/")
        self.send_runs(1, 16)
        (opened,), regression = bodies(server, 1), self.only_regression()
        self.assertEqual(opened, {
            "event": "firing", "team": None, "cause": "commit c2", "regressions": [regression],
            "summary": "1 GPU regression in transpose since commit c2",
            "url": "https://watch.example/#/regressions/" + regression["id"]})
        self.assertEqual(server.requests[0].path, "/hook?key=secret")
        self.send_runs(16, 1, first=3)
        self.assert_holds(bodies(server, 2)[1], event="ended", regressions=[self.only_regression()])
        self.daemon.request("DELETE", "/api/v1/runs/r4")
        self.assertEqual([(body["event"], body["cause"]) for body in bodies(server, 3)],
                         [(event, "commit c2") for event in ("firing", "ended", "firing")])

    def test_one_commit_or_one_driver_is_one_message(self):
        server = self.webhook("--alert-delay", "2s")
        kernels = named(*(f"kernel{number}" for number in range(200)))
        for number, degree in enumerate([1, 16]):
            self.send_run(number, [launch(degree, index) for index in range(200)], kernels=kernels)
        for number, (degree, driver) in enumerate([(1, "570"), (8, "580")]):
            for workload in "abcde":
                self.send_run(number, degree, workload=workload, commit=f"{workload}{number}",
                              source={"driver": driver})
        self.await_delivery()
        self.assertEqual({body["cause"]: len(body["regressions"]) for body in bodies(server, 2)},
                         {"commit c1": 200, "driver 580": 5})

        self.send_run(0, 1, workload="late", source={"driver": "570"})
        self.send_run(1, 8, workload="late", source={"driver": "580"})
        self.send_runs(1, 8, workload="other")
        wait_for(lambda: len(server.requests) == 3 and self.pending() == [1], "another cause")
        self.assertEqual(bodies(server, 3)[2]["cause"], "commit c2")
        self.restart(*self.daemon.flags, "--alert-interval", "1ms")
        self.assertEqual([each["workload"] for each in bodies(server, 4)[3]["regressions"]],
                         ["late"])

    def test_what_is_worth_little_or_muted_is_listed_but_not_sent(self):
        server = self.webhook()
        self.daemon.post("rules", json.dumps({"workload": "muted", "muted": True}))
        self.send_runs(1, 16, workload="muted")
        for number, degree in enumerate([1, 16]):
            self.send_run(number, [launch(degree), launch(1, 1, duration_ns=10**8)],
                          kernels=named("small", "large"))
        self.assertEqual([item["firing"] for item in self.daemon.items("regressions")], [False] * 2)
        self.assertEqual((self.pending(), server.requests), ([0], []))
        self.restart(*self.daemon.flags, "--alert-min-share", "0.001%")
        self.assertEqual(bodies(server, 1)[0]["regressions"][0]["kernel"], "small")
        self.assertEqual(self.command("rules", "--workload", "muted", "--unmute").returncode, 0)
        self.assertEqual(bodies(server, 2)[1]["regressions"][0]["workload"], "muted")

    def test_a_failing_receiver_and_a_kill_lose_nothing_and_hold_up_no_other(self):
        answers = [(503, b"no route /hook?key=secret")]
        slow, healthy = self.hanging_server(), self.server()
        server = self.webhook(*QUICK, "--webhook", slow.url, "--webhook", healthy.url,
                              "--webhook", self.dead_url(), answer=lambda request: answers[-1])
        self.send_runs(1, 16)
        for each, count in [(server, 2), (slow, 1), (healthy, 1)]:
            bodies(each, count)
        self.send_run(3, 1)
        wait_for(lambda: sorted(self.pending()) == [0, 2, 2, 2], "the end to be queued")
        self.assertNotIn("secret", self.daemon.log + json.dumps(self.daemon.get("alerts")))
        self.daemon.kill()
        answers.append(OK)
        self.daemon.start()
        wait_for(lambda: sorted(self.pending()) == [0, 0, 2, 2], "delivery")
        self.assertEqual([body["event"] for body in bodies(server, 4)[-2:]], ["firing", "ended"])

    def test_a_corrected_url_takes_over_what_waits(self):
        self.restart("--webhook", self.dead_url().replace("//", "//user:secret@"), *QUICK)
        self.send_runs(1, 16)
        wait_for(lambda: self.daemon.items("alerts")[0]["error"], "a try")
        self.assertNotIn("secret", self.daemon.log + json.dumps(self.daemon.get("alerts")))
        self.assertEqual(bodies(self.webhook(), 1)[0]["cause"], "commit c2")
        self.restart("--webhook", self.dead_url())
        self.accept()
        self.restart()
        self.assertIn("dropped 1 alert", self.daemon.log)

    def test_what_is_disproved_is_sent_only_to_end_what_was_told(self):
        server = self.webhook("--alert-delay", "1h")
        self.send_runs(1, 16)
        self.assertEqual(self.pending(), [1])
        self.send_run(2, [], branch="experiment")
        self.assertEqual(self.pending(), [0])
        self.restart("--webhook", server.url, *QUICK)
        self.send_run(3, 16)
        bodies(server, 1)
        self.send_run(3, [], branch="experiment")
        self.assertEqual([(body["event"], body["cause"]) for body in bodies(server, 2)],
                         [("firing", "commit c3"), ("ended", "commit c3")])

    def test_kills_at_any_moment_lose_no_alert(self):
        def answer(request):
            time.sleep(0.01)
            return OK

        server, generator = self.webhook(answer=answer), random.Random(1)
        for number in range(20):
            self.send_runs(1, 16, first=2 * number, workload=f"w{number}")
            time.sleep(generator.uniform(0, 0.3))
            self.daemon.kill()
            self.daemon.start()
        self.await_delivery()
        opened = {item["id"] for item in self.daemon.items("regressions")}
        self.assertEqual(len(opened), 20)
        self.assertEqual({each["id"] for request in server.requests if request.body
                          for each in json.loads(request.body)["regressions"]}, opened)

    def test_a_message_that_is_refused_blocks_no_other(self):
        server = self.webhook(answer=lambda request: (400, b"") if b'"c2"' in request.body else OK)
        self.send_runs(1, 16)
        bodies(server, 1)
        self.send_runs(1, 16, first=3, workload="other")
        wait_for(lambda: any(body["cause"] == "commit c4" for body in bodies(server, 1)), "c4")

    def test_one_command_sends_a_test_alert(self):
        result = self.command("alerts", "--test")
        self.assertEqual(result.returncode, 2)
        self.assertIn("nowhere to send alerts", result.stderr)
        server = self.webhook()
        self.assertEqual(self.command("alerts", "--test").returncode, 0)
        self.assert_holds(bodies(server, 1)[0], event="test", regressions=[])
        self.restart("--webhook", self.dead_url())
        result = self.command("alerts", "--test")
        self.assertEqual(result.returncode, 2)
        self.assertIn("nothing listens there", result.stdout)

    def test_bad_receivers_are_refused_before_the_database_is_made(self):
        secret = self.folder / "slack"
        secret.write_text("secret/without/server\n")
        for flags in (["--webhook", "file:///secret"], ["--slack-webhook-file", secret],
                      ["--slack-webhook-file", self.folder / "absent"], ["--alert-delay", "9w"]):
            result = bankwatch("serve", "--db", self.folder / "new.db", "--listen", "127.0.0.1:0",
                               *flags)
            self.assertEqual(result.returncode, 2, flags)
            self.assertNotIn("secret", result.stderr)
        self.assertFalse((self.folder / "new.db").exists())


class SlackTest(AlertsTestCase):
    def slack(self, answer=lambda request: OK, delay="500ms"):
        server, path = self.server(answer), self.folder / "slack"
        path.write_bytes(b"\xef\xbb\xbf" + server.url.encode() + b"/services/T/B/secret\r\n\r\n")
        self.restart("--slack-webhook-file", path, "--alert-delay", delay)
        return server

    def test_names_stay_text_and_fit(self):
        server = self.slack(delay="3s")  # for all 31 to be judged, also on a busy machine
        names = ["f<A&B>(<!channel> ```*x*```)", *(f"g{n}" + "<é&>" * 5000 for n in range(30))]
        for number, degree in enumerate([1, 16]):
            self.send_run(number, [launch(degree, 0)] + [launch(degree, n) for n in range(31)],
                          kernels=named(*names), workload="<@U1>" * 200, commit=f"<{number}>" * 300)
        (body,) = bodies(server, 1)
        texts = [block["text"]["text"] for block in body["blocks"]]
        self.assertEqual(server.requests[0].path, "/services/T/B/secret")
        self.assertLessEqual(max(map(len, texts)), 3000)
        self.assertIn("f&lt;A&amp;B&gt;(&lt;!channel&gt; '''*x*''')\nConflict degree rose from "
                      "1.00 to 16.00 (+1500%) since commit &lt;1&gt;", texts[1])
        self.assertLess(len(server.requests[0].body), 13_000)
        self.assertIn(f"and {31 - len(texts[1:-1])} more: <{self.daemon.url}/#/regressions|",
                      texts[-1])
        for text in [body["text"], *texts]:
            self.assertNotRegex(text, r"<(?!http://127)|&(?!amp;|lt;|gt;)")
            self.assertIn(text.count("`"), (0, 6))

    def test_it_waits_as_told_and_a_second_between_messages(self):
        times = []

        def answer(request):
            times.append(time.monotonic())
            return OK if len(times) > 1 else (429, b"rate_limited", ("Retry-After", "3"))

        server = self.slack(answer)
        self.send_runs(1, 4, 16)
        self.await_delivery()
        self.assertEqual(len(server.requests), 3)
        self.assertGreaterEqual(times[1] - times[0], 3)
        self.assertGreaterEqual(times[2] - times[1], 1)


@unittest.skipUnless(ALERTMANAGER, "prometheus-alertmanager is not installed")
class AlertmanagerTest(AlertsTestCase):
    def setUp(self):
        super().setUp()
        self.pager = self.server()
        (self.folder / "config.yml").write_text(json.dumps({
            "route": {"receiver": "pager", "group_by": ["cause"], "group_wait": "1s",
                      "group_interval": "1s"},
            "receivers": [{"name": "pager", "webhook_configs": [{"url": self.pager.url}]}]}))
        with socket.socket() as holder:
            holder.bind(("127.0.0.1", 0))
            self.address = f"127.0.0.1:{holder.getsockname()[1]}"
        self.process = self.start_alertmanager()
        self.restart("--alertmanager", f"http://{self.address}/", "--alert-resend", "2s", *QUICK)

    def start_alertmanager(self):
        process = subprocess.Popen(
            [ALERTMANAGER, f"--config.file={self.folder}/config.yml", "--cluster.listen-address=",
             f"--storage.path={self.folder}/data", f"--web.listen-address={self.address}"],
            stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        wait_for(lambda: self.alerts() is not None, "Alertmanager")
        return process

    def alerts(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://{self.address}/api/v2/alerts") as reply:
                return json.load(reply)
        except OSError:
            return None

    def test_an_alert_keeps_its_identity_is_sent_again_and_ends(self):
        self.send_run(1, 1)
        self.send_run(5, 16)
        (first,) = wait_for(self.alerts, "the alert")
        self.assert_holds(first["labels"], alertname="BankwatchRegression", workload="transpose",
                          regression=self.only_regression()["id"])
        self.assertIn("1.00 to 16.00 (+1500%) since commit c5", first["annotations"]["description"])
        self.assertTrue(first["generatorURL"].startswith(self.daemon.url))

        self.send_run(3, 16)
        wait_for(lambda: self.alerts()[0]["annotations"]["first_commit"] == "c3", "the new blame")
        (again,) = self.alerts()
        self.assertEqual(again["fingerprint"], first["fingerprint"])
        self.assertGreater(again["endsAt"], first["endsAt"])

        self.process.kill()
        self.process.wait()
        self.start_alertmanager()
        self.assertEqual(wait_for(self.alerts, "the alert")[0]["fingerprint"], first["fingerprint"])
        self.send_run(6, 1)
        self.await_delivery()
        self.assertEqual(self.alerts(), [])

    def test_many_kernels_page_once_and_accepting_ends_one(self):
        for number, degree in enumerate([1, 16]):
            self.send_run(number, [launch(degree, index) for index in range(200)],
                          kernels=named(*(f"f<{index}, \"é\">\n" for index in range(200))))
        self.await_delivery()
        wait_for(lambda: len(bodies(self.pager, 1)[-1]["alerts"]) == 200, "the page")
        self.assertEqual(len({body["groupKey"] for body in bodies(self.pager, 1)}), 1)
        self.daemon.post(f"regressions/{self.daemon.items('regressions')[0]['id']}/accept")
        self.await_delivery()
        self.assertEqual(len(self.alerts()), 199)
        self.assertEqual(self.command("alerts", "--test").returncode, 0)
        self.assertIn("BankwatchTest", [alert["labels"]["alertname"] for alert in self.alerts()])
