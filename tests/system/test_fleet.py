"""Heartbeats, and the status of hosts and GPUs."""

import datetime
import json
import random

from harness import TRANSPOSE, DaemonTestCase, batch, wait_for

FORBIDDEN = {"code": "counters_forbidden", "message": "only administrators may read counters"}
LOST = {"code": "window_lost", "message": "a window was dropped"}
BUSY = {"code": "counters_busy", "message": "another program holds this GPU's counters, such as "
        "DCGM, Nsight or another job's window; measuring goes on once it lets go"}
DURATIONS = {"rows": [[0, 0, 26_000]], "columns": ["kernel", "start_ns", "duration_ns"]}
LINES = {"rows": [[0]], "columns": ["kernel"], "method": "exact",
         "kernels": [{**TRANSPOSE, "lines": [{"offset": 96, "wavefronts": 2,
                                              "excess_wavefronts": 1}]}],
         "problems": [{"code": "no_lineinfo", "message": "a kernel has no line table"}]}


def minutes_ago(minutes):
    then = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(minutes=minutes)
    return then.strftime("%Y-%m-%dT%H:%M:%SZ")


class StatusTest(DaemonTestCase):
    def send(self, host, gpu, minutes, rows=None, rank=0, **fields):
        self.daemon.send(batch(rows, time=minutes_ago(minutes), **fields,
                               source={"host": host, "gpu_uuid": gpu, "rank": rank}))

    def beat(self, host, **fields):
        self.daemon.post("heartbeats", json.dumps({"host": host, **fields}))

    def statuses(self, path, key, **parameters):
        return {item[key]: item["status"] for item in self.daemon.items(path, **parameters)}

    def trouble(self, host):
        (item,) = self.daemon.items("hosts", host=host)
        for reason in item["reasons"]:
            self.assertTrue(reason["cause"] and reason["fix"], reason)
        return item["status"], [(reason["code"], reason["gpus"]) for reason in item["reasons"]]

    def test_a_backlog_or_new_drops_degrade_a_host(self):
        self.beat("a", waiting=5000, dropped=412)
        self.assertEqual(self.trouble("a"), ("degraded", [("dropping", None), ("backlog", None)]))
        self.assertEqual(self.statuses("hosts", "host", status="degraded"), {"a": "degraded"})
        self.beat("a", waiting=99, dropped=412)
        self.assertEqual(self.trouble("a"), ("degraded", [("dropping", None)]))
        for dropped, status in [(412, "idle"), (413, "degraded"), (0, "idle"), (2, "degraded")]:
            self.daemon.sql(f"UPDATE hosts SET dropped_ns = dropped_ns - {3601 * 10**9}")
            self.beat("a", waiting=0, dropped=dropped)
            self.assertEqual(self.trouble("a")[0], status, dropped)

    def test_a_silent_host_says_whether_it_had_a_shipper(self):
        self.send("laptop", "GPU-1", 60)
        self.send("node", "GPU-2", 60)
        self.beat("node")
        self.daemon.sql("UPDATE hosts SET heartbeat_ns = 1 WHERE host = 'node'")
        self.assertEqual([self.trouble(host) for host in ("laptop", "node")],
                         [("silent", [("no_shipper", None)]),
                          ("silent", [("shipper_stopped", None)])])
        self.assertEqual([gpu["reason"]["code"] for gpu in self.daemon.items("gpus")],
                         ["no_shipper", "shipper_stopped"])

    def test_a_gpu_stays_unmeasurable_until_it_has_counters_again(self):
        self.send("a", "GPU-1", 4)
        self.send("a", "GPU-1", 3, [], problems=[FORBIDDEN])
        for fields in (DURATIONS, {"rows": [], "attachment": {"mode": "left"}}, LINES,
                       {"rows": [], "problems": [LOST]}):
            self.send("a", "GPU-1", 2, **fields)
            (gpu,) = self.daemon.items("gpus")
            self.assertEqual((gpu["status"], gpu["problem"]), ("unmeasurable", FORBIDDEN))
        self.send("a", "GPU-1", 1)
        self.assertEqual(self.trouble("a"), ("measuring", []))

    def test_the_order_in_which_its_batches_come_does_not_matter(self):
        chance = random.Random(5)
        for number in range(12):
            batches = [(30, {}), (20, {"rows": [], "problems": [FORBIDDEN]}), (10, DURATIONS),
                       (1, DURATIONS)]
            for minutes, fields in chance.sample(batches, len(batches)):
                self.send(f"n{number}", f"GPU-{number}", minutes, **fields)
            self.assertEqual(self.trouble(f"n{number}"),
                             ("unmeasurable", [("counters_forbidden", 1)]))

    def test_launches_without_counters_are_trouble_unless_it_is_one_window(self):
        self.send("a", "GPU-1", 7)
        self.send("a", "GPU-1", 4, **DURATIONS)
        self.assertEqual(self.trouble("a"), ("measuring", []))
        self.send("a", "GPU-1", 0, **DURATIONS)
        self.assertEqual(self.trouble("a"), ("unmeasurable", [("no_counters", 1)]))

    def test_lines_and_imports_leave_a_healthy_gpu_healthy(self):
        self.send("a", "GPU-1", 60)
        for fields in (LINES, {**DURATIONS, "method": "imported"}):
            self.send("a", "GPU-1", 0, **fields)
            self.assertEqual(self.trouble("a"), ("measuring", []))

    def test_a_host_with_some_gpus_blocked_is_degraded_and_says_why(self):
        old = {"code": "cupti_failed", "message": "a call failed; check the driver (cuptiX: 9)"}
        self.send("a", "GPU-0", 0)
        for gpu, problem in enumerate([BUSY] * 5 + [old, {"code": "new_kind"}], 1):
            self.send("a", f"GPU-{gpu}", 0, [], problems=[problem])
        status, reasons = self.trouble("a")
        self.assertEqual((status, dict(reasons)),
                         ("degraded", {"counters_busy": 5, "cupti_failed": 1, "new_kind": 1}))
        healthy, busy, *_, failed, _ = [gpu["reason"] for gpu in self.daemon.items("gpus")]
        self.assertIsNone(healthy)
        self.assertIn("dcgmi profile --pause", busy["fix"])
        self.assertEqual((failed["cause"], failed["fix"]),
                         ("a call failed (cuptiX: 9)", "check the driver"))

    def test_a_heartbeat_tells_an_idle_node_from_a_silent_one(self):
        self.send("a", "GPU-a", 60)
        self.send("b", "GPU-b", 60)
        self.beat("a", waiting=3, dropped=0, version="0.1.0", unknown=[1])
        self.beat("new")
        self.assertEqual(self.statuses("gpus", "gpu_uuid"), {"GPU-a": "idle", "GPU-b": "silent"})
        self.assertEqual(self.statuses("gpus", "gpu_uuid", status="silent"), {"GPU-b": "silent"})
        fields = ["host", "status", "waiting", "dropped", "version", "launches"]
        idle, silent, new = hosts = self.daemon.items("hosts", limit=1)
        self.assertEqual([[host[field] for field in fields] for host in hosts],
                         [["a", "idle", 3, 0, "0.1.0", 1], ["b", "silent", None, None, None, 1],
                          ["new", "idle", None, None, None, 0]])
        self.assertGreater(idle["last_heartbeat"], idle["last_seen"])
        self.assertEqual((silent["last_heartbeat"], new["last_seen"]), (None, None))
        self.assertEqual(self.statuses("hosts", "host", status="silent"), {"b": "silent"})

    def test_each_gpu_has_the_status_of_its_latest_batch(self):
        self.send("a", "GPU-1", 0)
        self.send("a", "GPU-1", 30, [], problems=[FORBIDDEN])
        self.send("a", "GPU-2", 30, [], problems=[LOST, FORBIDDEN])
        self.send("a", "GPU-3", 30)
        self.send("a", "GPU-4", 0, [], problems=[LOST])
        self.assertEqual([(gpu["status"], gpu["problem"]) for gpu in self.daemon.items("gpus")],
                         [("measuring", None), ("unmeasurable", FORBIDDEN), ("idle", None),
                          ("measuring", LOST)])
        for status, gpus in [("measuring", ["GPU-1", "GPU-4"]), ("unmeasurable", ["GPU-2"]),
                             ("idle", ["GPU-3"]), ("silent", [])]:
            self.assertEqual(list(self.statuses("gpus", "gpu_uuid", status=status)), gpus)
        (host,) = self.daemon.items("hosts")
        self.assertEqual((host["status"], host["gpus"]),
                         ("degraded", {"measuring": 2, "idle": 1, "silent": 0, "unmeasurable": 1}))

    def test_a_batch_from_the_future_hides_no_later_one_and_no_silence(self):
        self.daemon.stop()
        self.daemon.flags = ["--silent-after", "1s"]
        self.daemon.start()
        self.send("a", "GPU-a", -6000)
        wait_for(lambda: self.statuses("hosts", "host") == {"a": "silent"}, "silence")
        self.send("a", "GPU-a", -1, [], problems=[FORBIDDEN])
        self.assertEqual(self.daemon.items("gpus")[0]["problem"], FORBIDDEN)

    def test_times_restrict_a_hosts_figures_but_do_not_hide_it(self):
        self.send("a", "GPU-a", 600)
        (host,) = self.daemon.items("hosts", since="1h")
        self.assertEqual((host["status"], host["launches"]), ("silent", 0))

    def test_a_run_has_its_ranks_side_by_side(self):
        for rank in (0, 1):
            self.send("a", f"GPU-{rank}", 9, run="first", rank=rank)
            self.send("a", f"GPU-{rank}", 1, run="second", rank=7 - rank)
        self.assertEqual([gpu["rank"] for gpu in self.daemon.items("gpus", run="first")], [0, 1])
        self.assertEqual([gpu["rank"] for gpu in self.daemon.items("gpus")], [7, 6])

    def test_a_bad_heartbeat_is_refused_with_its_fault(self):
        for body, fault in [("", "JSON object"), ("[]", "JSON object"), ("{}", "host"),
                            ('{"host":7}', "host"), ('{"host":"a","waiting":-1}', "waiting"),
                            ('{"host":"a","dropped":1.5}', "dropped"),
                            ('{"host":"a","dropped":"1"}', "dropped")]:
            reply = self.daemon.request("POST", "/api/v1/heartbeats", body)
            self.assertEqual(reply.status, 400, body)
            self.assertIn(fault, reply.json["error"])
        self.assertEqual(self.daemon.items("hosts"), [])
