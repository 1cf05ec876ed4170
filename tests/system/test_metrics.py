"""/metrics, and the files in deploy/monitoring against a real Prometheus."""

import contextlib
import datetime
import json
import re
import shutil
import socket
import subprocess
import time
import unittest
import urllib.parse
import urllib.request

from harness import ON_POSTGRESQL, PATIENCE_SECONDS, ROOT, START, batch, launch, wait_for
from runs import RunsTestCase, named

MONITORING = ROOT / "deploy" / "monitoring"
AWKWARD = 'a "b"\\n\nc} é'
needs_prometheus = unittest.skipUnless(shutil.which("prometheus") and shutil.which("promtool"),
                                       "prometheus and promtool are not installed")


def hours_until_now():
    return (datetime.datetime.now(datetime.timezone.utc) - START).total_seconds() / 3600


def promtool(*arguments, **options):
    result = subprocess.run(["promtool", *arguments], text=True, timeout=PATIENCE_SECONDS,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    return result.returncode, result.stdout


class MetricsTestCase(RunsTestCase):
    def scrape(self, query=""):
        """Each series, as written but for its prefix, with its value."""
        reply = self.daemon.request("GET", "/metrics" + query)
        self.assertEqual(reply.status, 200, reply.text)
        lines = [line.rsplit(" ", 1) for line in reply.text.splitlines() if line[0] != "#"]
        series = {name.removeprefix("bankwatch_"): float(value) for name, value in lines}
        self.assertEqual(len(series), len(lines))
        return series

    def settled(self, query=""):
        wait_for(lambda: self.scrape()["rollup_backlog_batches"] == 0, "the rollups")
        self.daemon.await_verdicts()
        return self.scrape(query)

    def beat(self, host, **counts):
        self.daemon.post("heartbeats", json.dumps({"host": host, **counts}))

    def fill(self):
        """A regression, an odd name, and hosts that are measuring, unmeasurable and silent."""
        now = hours_until_now()
        for number, degree in enumerate([1, 1, 1, 1, 16]):
            self.send_run(number, degree, hours=now - 4 + number)
        self.daemon.send(batch([launch(2)], workload=AWKWARD, hours=now, kernels=named("é" * 999)))
        self.daemon.send(batch([[0, 0, 900, None, None, None, None]], workload="blind", hours=now,
                               source={"host": "locked", "gpu_uuid": "GPU-2"},
                               problems=[{"code": "forbidden"}]))
        for host in ("gone", "laptop"):
            self.daemon.send(batch(workload="old", source={"host": host, "gpu_uuid": host}))
        self.beat("gone", waiting=100, dropped=2)
        self.beat("node1", waiting=3, dropped=5)
        self.daemon.stop()
        self.daemon.sql("UPDATE hosts SET heartbeat_ns = heartbeat_ns - 3600000000000"
                        " WHERE host LIKE 'gone%'")
        self.daemon.start()
        return self.settled()


class Metrics(MetricsTestCase):
    def test_the_figures_are_those_of_the_api(self):
        series = self.fill()
        (workload,) = self.daemon.items("workloads", workload="transpose", since="24h")
        (kernel,) = self.daemon.items("kernels", workload="transpose", since="24h")
        labels = ('{workload="transpose",gpu_model="NVIDIA H200",kernel="transpose(float*, float*)"'
                  f',kernel_id="{kernel["id"]}"}}')
        total = self.daemon.get("workloads", since="24h")["total"]
        self.assertEqual(series['workload_degree{workload="transpose"}'], 4)
        for metric, field in [("lost_seconds", "lost_seconds"), ("lost_ratio", "lost_share")]:
            for name, item in [(metric, total), (f"kernel_{metric}{labels}", kernel),
                               (f'workload_{metric}{{workload="transpose"}}', workload)]:
                self.assertAlmostEqual(series[name] / item[field], 1, 9, name)

    def test_what_is_old_or_not_measured_has_no_series(self):
        series = self.fill()
        self.assertEqual(series['workload_measured_ratio{workload="blind"}'], 0)
        self.assertNotIn('workload_lost_seconds{workload="blind"}', series)
        self.assertNotIn('workload_degree{workload="old"}', series)
        self.assertEqual(self.scrape("?since=0")['workload_degree{workload="old"}'], 1)

    def test_regressions_count_until_muted_or_accepted(self):
        name = 'workload_open_regressions{workload="transpose",kind="conflicts"}'
        self.assertEqual(self.fill()[name], 1)
        for flag, opened, muted in [("--mute", 0, 1), ("--unmute", 1, 0)]:
            self.command("rules", "--workload", "transpose", flag, check=True)
            series = self.settled()
            self.assertEqual((series['open_regressions{kind="conflicts"}'], series.get(name, 0)),
                             (opened, opened))
            self.assertEqual(series["muted_regressions"] > 0, muted)
        (regression,) = self.daemon.items("regressions", kind="conflicts")
        self.daemon.post(f"regressions/{regression['id']}/accept")
        self.assertNotIn(name, self.settled())

    def test_control_characters_in_a_name_are_spelt_out(self):
        self.daemon.send(batch(workload="a\x1b[2J\x9b",
                               time=time.strftime("%FT%TZ", time.gmtime())))
        self.assertIn(r'workload="a\\x1b[2J\\x9b"', self.daemon.request("GET", "/metrics").text)

    def test_only_a_shipper_that_fell_silent_is_named(self):
        series = self.fill()
        self.assertEqual(
            {name: value for name, value in series.items()
             if name.startswith(("host_", "gpus", "spool_")) and value},
            {'host_silent_gpus{host="gone"}': 1, 'host_unmeasurable_gpus{host="locked"}': 1,
             'gpus{status="silent"}': 2, 'gpus{status="measuring"}': 1,
             'gpus{status="unmeasurable"}': 1, "spool_waiting_batches": 3,
             "spool_dropped_batches": 7})
        self.assertNotIn('host_silent_gpus{host="gone"}', self.scrape("?since=30m"))

    def test_silent_shippers_are_counted_past_the_limit(self):
        self.beat("gone too")
        self.fill()
        series = self.scrape("?limit=1")
        self.assertEqual(sum(name.startswith("host_silent_gpus") for name in series), 1)
        self.assertEqual(series["silent_shippers"], 2)

    def test_the_daemon_counts_its_own_work(self):
        body = batch([launch()] * 3)
        for sent in (body, body, b"nonsense"):
            self.daemon.request("POST", "/api/v1/batches", sent)
        series = self.settled()
        self.assert_holds(series, stored_batches_total=1, stored_launches_total=3,
                          duplicate_batches_total=1, write_failures_total=0, failing_receivers=0,
                          **{'refused_batches_total{reason="invalid"}': 1})
        self.assertGreater(series["database_bytes"], 0)

    def test_a_receiver_that_fails_shows(self):
        self.restart("--webhook", self.dead_url())
        self.daemon.post("alerts/test")
        wait_for(lambda: self.scrape()["failing_receivers"] == 1, "the failure")
        self.assertEqual(self.scrape()["pending_alerts"], 1)

    def test_series_are_bounded_and_totals_complete(self):
        now = hours_until_now()
        for number in range(130):
            self.daemon.send(batch([launch(2 + number / 100, kernel) for kernel in range(20)],
                                   workload=f"w{number}", hours=now,
                                   kernels=named(*(f"k{kernel}" for kernel in range(20)))))
        series, few = self.settled(), self.scrape("?limit=2")
        for family in ("workload_degree", "kernel_degree"):
            self.assertEqual(sum(name.startswith(family) for name in series), 100)
        self.assertLess(len(series), 1000)
        self.assertEqual(sorted(name for name in few if name.startswith("workload_degree")),
                         ['workload_degree{workload="w128"}', 'workload_degree{workload="w129"}'])
        self.assertAlmostEqual(few["gpu_seconds"], 130 * 20 * 26e-6)

    def test_the_manual_has_every_metric_and_the_rules_no_other(self):
        text = self.daemon.request("GET", "/metrics").text
        names = set(re.findall(r"# TYPE (\w+)", text))
        manual = (ROOT / "docs" / "monitoring.md").read_text()
        self.assertEqual(set(re.findall(r"`(bankwatch_\w+)", manual)), names)
        rules = (MONITORING / "alerts.yml").read_text()
        self.assertLessEqual(set(re.findall(r"bankwatch_\w+", rules)), names)
        for alert in re.findall(r"alert: (\w+)", rules):
            self.assertIn(alert, manual)
            self.assertIn(alert, (MONITORING / "alerts_test.yml").read_text())


@needs_prometheus
class Prometheus(MetricsTestCase):
    def test_promtool_passes_the_text_empty_and_full(self):
        for prepare in (self.scrape, self.fill):
            prepare()
            text = self.daemon.request("GET", "/metrics").text
            self.assertEqual(promtool("check", "metrics", input=text), (0, ""))
            self.assertNotRegex(text, r"[{,](job|instance)=")

    def test_the_rules_pass_their_tests(self):
        status, said = promtool("test", "rules", MONITORING / "alerts_test.yml")
        self.assertEqual(status, 0, said)

    def start_prometheus(self):
        """With the shipped configuration, but quicker, and with its token."""
        (self.folder / "token").write_text("s3cret\n")
        self.restart("--read-token-file", self.folder / "token")
        text = (MONITORING / "prometheus.yml").read_text()
        text = re.sub(r"# (authorization|  credentials_file)", r"\1", text)
        for shipped, here in [("127.0.0.1:8632", f"127.0.0.1:{self.daemon.port}"),
                              ("scrape_interval: 1m", "scrape_interval: 2s"),
                              ("alerts.yml", MONITORING / "alerts.yml"),
                              ("/etc/prometheus/bankwatch-token", self.folder / "token")]:
            text = text.replace(shipped, str(here))
        (self.folder / "prometheus.yml").write_text(text + "global: {evaluation_interval: 1s}\n")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        process = subprocess.Popen(
            ["prometheus", f"--config.file={self.folder}/prometheus.yml", "--log.level=error",
             f"--storage.tsdb.path={self.folder}/series", f"--web.listen-address={self.address}"])
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        wait_for(self.has_scraped_twice, "Prometheus to scrape")

    def has_scraped_twice(self):
        with contextlib.suppress(OSError):
            return self.query("sum_over_time(up[5m]) >= 2")

    def ask(self, path, **parameters):
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            return json.load(reply)["data"]

    def query(self, expression):
        return self.ask("query", query=expression)["result"]

    def test_it_scrapes_evaluates_the_rules_and_answers_the_dashboard(self):
        series = self.fill()
        self.start_prometheus()
        self.assertEqual(len(wait_for(lambda: self.query('{__name__=~"bankwatch_.+"}'), "series")),
                         len(series))
        degrees = {item["metric"]["workload"]: item["value"][1]
                   for item in self.query("bankwatch_workload_degree")}
        self.assertEqual(degrees, {"transpose": "4", AWKWARD: "2"})

        expected = {"BankwatchOpenRegressions", "BankwatchHostSilent", "BankwatchGpusUnmeasurable"}
        wait_for(lambda: expected == {alert["labels"]["alertname"]
                                      for alert in self.ask("alerts")["alerts"]}, "alerts")

        dashboard = json.loads((MONITORING / "dashboard.json").read_text())
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)",
                                     dashboard["templating"]["list"][1]["query"]).groups()
        self.assertEqual(set(self.ask(f"label/{label}/values", **{"match[]": metric})),
                         {"transpose", "blind", AWKWARD})
        for panel in dashboard["panels"]:
            for target in panel["targets"]:
                for workload in (".*", "transpose"):
                    expression = target["expr"].replace("$workload", workload)
                    items = self.query(expression.replace("$__rate_interval", "5m"))
                    is_of_sqlite = ON_POSTGRESQL and "wal_bytes" in expression
                    self.assertEqual(not items, is_of_sqlite, expression)
                    for label in re.findall(r"{{(\w+)}}", target.get("legendFormat", "")):
                        self.assertIn(label, items[0]["metric"], expression)
