"""The routes that read: figures, filters, order, pages and errors."""

import datetime

from harness import ON_POSTGRESQL, START, TRANSPOSE, DaemonTestCase, at, batch, launch, wait_for

REDUCE = {**TRANSPOSE, "symbol": "_Z6reducePf"}
SECOND_GPU = {"host": "node2", "rank": 1, "gpu_uuid": "GPU-2"}


class FleetTest(DaemonTestCase):
    """Launch counts are powers of two, so that a sum tells which batches are in it."""

    def setUp(self):
        super().setUp()
        first = {"run": "4411+1", "job": "j1", "user": "ann", "commit": "c1", "branch": "main"}
        for body in [
            batch([launch(2)] * 2, hours=1, source=SECOND_GPU, **first),
            batch([launch(2)], hours=0, **first),
            batch([launch(8)] * 4, hours=1, kernels=[REDUCE], **first),
            batch([launch(2)] * 8, hours=30, run="second", job="j2", user="bob", method="exact"),
            batch([launch(1)] * 16, hours=50, run="third", workload="other",
                  source={"gpu_uuid": "GPU-3", "gpu_model": "NVIDIA A100"}),
        ]:
            self.daemon.send(body)
        (kernel,) = self.daemon.items("kernels", workload="transpose", q="transpose")
        self.kernel = "kernels/" + kernel["id"]

    def column(self, path, field, **parameters):
        return [item[field] for item in self.daemon.items(path, **parameters)]

    def test_kernels_are_ranked_by_lost_time(self):
        items = self.daemon.items("kernels")
        self.assertEqual([(item["name"], item["workload"], item["degree"]) for item in items],
                         [("reduce(float*)", "transpose", 8),
                          ("transpose(float*, float*)", "transpose", 2),
                          ("transpose(float*, float*)", "other", 1)])
        lost_per_launch = 1_400_000 / 132 / 1980e6
        self.assertAlmostEqual(items[0]["lost_seconds"], 4 * lost_per_launch, places=12)
        self.assertAlmostEqual(items[0]["lost_share"], lost_per_launch / 26e-6)

    def test_filters_restrict_the_figures_of_every_list(self):
        hour_30 = int((START + datetime.timedelta(hours=30)).timestamp())
        lists = ["kernels", "runs", "workloads", "timeline"]
        for filters, launches in [
            ({}, 31), ({"workload": "transpose"}, 15), ({"workload": "transpos"}, 0),
            ({"run": "4411+1"}, 7), ({"job": "j2"}, 8), ({"user": "ann"}, 7),
            ({"host": "node2"}, 2), ({"gpu_model": "NVIDIA A100"}, 16), ({"method": "exact"}, 8),
            ({"user": "ann", "host": "node1"}, 5), ({"user": "ann", "job": "j2"}, 0),
            ({"q": "REDUCE"}, 4), ({"q": "%"}, 0), ({"q": "transpose", "host": "node1"}, 25),
            ({"since": at(1)}, 30), ({"until": at(1)}, 1), ({"since": at(1), "until": at(31)}, 14),
            ({"since": "2025-03-02"}, 24), ({"since": hour_30}, 24), ({"until": hour_30 * 1000}, 7),
            ({"since": "7d"}, 0), ({"until": "7d"}, 31),
        ]:
            for path in lists if "q" in filters else [*lists, "gpus"]:
                with self.subTest(path=path, **filters):
                    counts = self.column(path, "launches", **filters)
                    self.assertEqual(sum(counts), launches)
                    self.assertNotIn(0, counts)
            total = self.daemon.get("kernels", limit=1, **filters)["total"]
            self.assertEqual(total["launches"], launches)

    def test_a_plus_sign_in_a_run_id_needs_no_escape(self):
        self.assertEqual(self.daemon.get("kernels?run=4411+1")["total"]["launches"], 7)

    def test_a_kernel_has_its_shapes(self):
        kernel = self.daemon.get(self.kernel)
        self.assertEqual((kernel["launches"], kernel["symbols"]), (11, [TRANSPOSE["symbol"]]))
        self.assertEqual([(shape["method"], shape["grid"], shape["shared_bytes"], shape["launches"])
                          for shape in kernel["shapes"]],
                         [("exact", [132, 1, 1], 4096, 8), ("sampled", [132, 1, 1], 4096, 3)])
        self.assertEqual(self.daemon.get(self.kernel, user="nobody")["shapes"], [])

    def test_history_by_run(self):
        path = self.kernel + "/history"
        self.assertEqual([(item["run"], item["time"], item["commit"], item["branch"],
                           item["launches"]) for item in self.daemon.items(path)],
                         [("4411+1", at(0), "c1", "main", 3), ("second", at(30), None, None, 8)])
        self.assertEqual(self.column(path, "run", order="desc"), ["second", "4411+1"])
        self.assertEqual(self.column(path, "launches", since=at(1), method="sampled"), [2])

    def test_history_by_interval(self):
        path = self.kernel + "/history"
        self.assertEqual(self.column(path, "time", step="1h"), [at(0), at(1), at(30)])
        self.assertEqual(self.column(path, "launches", step="1d", order="desc"), [8, 3])

    def test_launches_go_by_their_own_driver_in_an_hour_that_has_two(self):
        for count, driver in [(2, "570"), (3, "580")]:
            self.daemon.send(batch([launch()] * count, run="upgraded", hours=count / 10,
                                   source={"driver": driver}))
        self.assertEqual([len(self.daemon.items("launches", run="upgraded", driver=driver))
                          for driver in ("570", "580")], [2, 3])

    def test_launches_say_where_they_ran(self):
        self.assertEqual(self.column(self.kernel + "/launches", "host", run="4411+1"),
                         ["node1", "node2", "node2"])

    def test_runs_are_newest_first_and_timed_by_their_earliest_batch(self):
        self.assertEqual(self.column("runs", "id"), ["third", "second", "4411+1"])
        run = self.daemon.get("runs/4411+1")
        self.assertEqual((run["time"], run["last_seen"], run["job"], run["measured_share"]),
                         (at(0), at(1), "j1", 1))

    def test_workload_settles_a_shared_run_id(self):
        self.daemon.send(batch(run="third"))
        reply = self.daemon.request("GET", "/api/v1/runs/third")
        self.assertEqual(reply.status, 400)
        self.assertIn("workload", reply.json["error"])
        self.assertEqual(self.daemon.get("runs/third", workload="other")["launches"], 16)

    def test_a_gpu_shows_its_latest_batch(self):
        self.daemon.send(batch(run="late", hours=2, source={"host": "pod-7"}))
        self.assertEqual([(gpu["gpu_uuid"], gpu["host"], gpu["run"], gpu["last_seen"])
                          for gpu in self.daemon.items("gpus")][:2],
                         [("GPU-1", "node1", "second", at(30)),
                          ("GPU-2", "node2", "4411+1", at(1))])

    def test_pages_add_up_to_the_list_despite_ties(self):
        for name in "bdac":
            self.daemon.send(batch([launch(), launch()], run=name, hours=30))
            self.daemon.send(batch(run="same", workload=name,
                                   source={"gpu_uuid": None, "host": name}))
            self.daemon.send(batch(workload="no-grid", kernels=[{"symbol": name}]))
        history = self.kernel + "/history"
        for path, parameters in [
            ("kernels", {}), ("runs", {}), ("gpus", {}), (self.kernel + "/launches", {}),
            (history, {}), (history, {"order": "desc"}), (history, {"step": "1h"}),
            (history, {"step": "1h", "order": "desc"}), ("workloads", {}), ("hosts", {}),
            ("timeline", {}), ("timeline", {"step": "1d", "order": "desc"}),
            ("timeline", {"step": "7d"}), ("totals", {"group_by": "user"}),
        ]:
            whole = self.daemon.get(path, **parameters)
            self.assertIsNone(whole["next"])
            self.assertEqual(self.daemon.get(path, limit=len(whole["items"]), **parameters), whole)
            for limit in (1, 2, 3):
                with self.subTest(path=path, limit=limit, **parameters):
                    self.assertEqual(self.daemon.items(path, limit=limit, **parameters),
                                     whole["items"])
        unranked = self.daemon.items("kernels")[-4:]
        self.assertEqual([item["lost_seconds"] for item in unranked], [None] * 4)
        self.assertEqual(unranked, sorted(unranked, key=lambda item: item["id"]))

    def test_a_bad_parameter_is_named(self):
        other_cursor = self.daemon.get("runs", limit=1)["next"]
        history = self.kernel + "/history"
        for path, name in [
            ("kernels?worklaod=x", "worklaod"), ("kernels?user=a&user=b", "user"),
            ("kernels?limit=0", "limit"), ("kernels?limit=1001", "limit"),
            ("kernels?limit=ten", "limit"), ("kernels?since=yesterday", "since"),
            ("kernels?until=2025-02-30", "until"), ("kernels?method=guess", "method"),
            ("kernels?workload=", "workload"), ("kernels?job", "job"), ("kernels?q=a%00b", "q"),
            ("kernels?cursor=1", "cursor"), ("kernels?cursor=" + other_cursor, "cursor"),
            ("kernels?state=open", "state"), ("regressions?state=closed", "state"),
            (history + "?step=90m", "step"), (history + "?order=up", "order"),
            ("kernels?label=team", "label"), ("kernels?" + "label=a:b&" * 9, "label"),
            ("totals?group_by=colour", "group_by"), ("totals?group_by=label:", "group_by"),
        ]:
            with self.subTest(path):
                reply = self.daemon.request("GET", "/api/v1/" + path)
                self.assertEqual(reply.status, 400)
                self.assertRegex(reply.json["error"], f'parameter "?{name}')

    def test_what_is_not_there(self):
        unknown = "0123456789abcdef"
        for path in ["nothing", "kernels/x", f"kernels/{unknown}", f"kernels/{unknown}/history",
                     f"kernels/{unknown}/launches", "runs/fourth", f"regressions/{unknown}",
                     self.kernel + "/nothing", "runs/" + "x" * 300]:
            reply = self.daemon.request("GET", "/api/v1/" + path)
            self.assertEqual((reply.status, list(reply.json)), (404, ["error"]), path)

    def test_a_wrong_method_is_told_the_right_one(self):
        for method, path, allowed in [("GET", "batches", "POST"), ("DELETE", "runs", "GET, HEAD")]:
            reply = self.daemon.request(method, "/api/v1/" + path)
            self.assertEqual((reply.status, reply.headers["Allow"]), (405, allowed))

    def test_every_plain_route_of_the_index_answers(self):
        paths = [route["path"] for route in self.daemon.get("/api/v1")["routes"]
                 if route["method"] == "GET" and "{id}" not in route["path"]
                 and route["path"] not in ("/api/v1/compare", "/api/v1/diff")]
        self.assertIn("/healthz", paths)
        for path in paths:
            status = 409 if ON_POSTGRESQL and path == "/api/v1/backup" else 200
            self.assertEqual(self.daemon.request("HEAD", path).status, status, path)


class TimeTest(DaemonTestCase):
    def launches(self, path, **parameters):
        return sum(item["launches"] for item in self.daemon.items(path, **parameters))

    def test_ranges_that_meet_count_each_launch_once(self):
        for count, hours in [(1, 0.5), (2, 1.25), (4, 1.5), (8, 2.5)]:
            self.daemon.send(batch([launch()] * count, run=f"r{count}", hours=hours))
        for hours, before in [(1, 1), (1.1, 1), (1.4, 1), (1.5, 1), (1.6, 7), (2.2, 7), (9.5, 15)]:
            for path in ("kernels", "runs", "workloads", "timeline", "gpus", "hosts", "totals"):
                self.assertEqual([self.launches(path, until=at(hours)),
                                  self.launches(path, since=at(hours))],
                                 [before, 15 - before], (path, hours))

    def test_the_present_hour_is_in_a_range_that_ends_now(self):
        self.daemon.send(batch(time=datetime.datetime.now(datetime.timezone.utc).isoformat()))
        self.assertEqual(self.launches("kernels", since="1m", until="now"), 1)

    def test_weeks_start_on_monday(self):
        for count, day in [(1, "02T23:59:00"), (2, "03T00:00:00"), (4, "09T12:00:00")]:
            self.daemon.send(batch([launch()] * count, time=f"2025-03-{day}Z"))
        (kernel,) = self.daemon.items("kernels")
        for path in ("timeline", f"kernels/{kernel['id']}/history"):
            self.assertEqual([(week["time"], week["launches"])
                              for week in self.daemon.items(path, step="7d", limit=1)],
                             [("2025-02-24T00:00:00Z", 1), ("2025-03-03T00:00:00Z", 6)])


class CursorTest(DaemonTestCase):
    def test_the_run_that_a_cursor_points_at_may_be_deleted(self):
        self.daemon.send(batch(run="a"))
        kernel = "kernels/" + self.daemon.items("kernels")[0]["id"]
        for path, field, order, rest in [
                ("runs", "id", {}, "cd"), (kernel + "/history", "run", {}, "cd"),
                (kernel + "/launches", "run", {}, "cd"),
                (kernel + "/history", "run", {"order": "desc"}, "ba")]:
            for run in "dbca":
                self.daemon.send(batch(run=run, id=run + "-only") if run != "a" else batch([], "a"))
            page = self.daemon.get(path, limit=2, **order)
            self.daemon.request("DELETE", "/api/v1/runs/" + page["items"][-1][field])
            page = self.daemon.get(path, cursor=page["next"], **order)
            self.assertEqual("".join(item[field] for item in page["items"]), rest, path)

    def test_the_workload_that_a_cursor_points_at_may_be_forgotten(self):
        for workload in "cab":
            self.daemon.send(batch(run="shared", workload=workload))
        cursor = self.daemon.get("runs", limit=2)["next"]
        self.daemon.request("DELETE", "/api/v1/runs/shared?workload=b")
        wait_for(lambda: not self.daemon.sql("SELECT 1 FROM removed_runs"), "the removal")
        self.daemon.stop()
        self.daemon.start()
        wait_for(lambda: len(self.daemon.sql("SELECT 1 FROM workloads")) == 2, "the sweep")
        items = self.daemon.get("runs", cursor=cursor)["items"]
        self.assertEqual([item["workload"] for item in items], ["c"])

    def test_the_gpu_and_host_that_a_cursor_points_at_may_be_forgotten(self):
        sources = [(None, "h0", "A"), (None, "h1", "A"), (None, "h2", "A"), (None, "h2", "B"),
                   ("GPU-" + "é" * 500, "h3", "A"), ("GPU-" + "é" * 501, "h4" + "x" * 1000, "A"),
                   ("GPU-ü", "h5", "A")]

        def send(number):
            self.daemon.send(batch(run=f"r{number}", source=dict(
                zip(("gpu_uuid", "host", "gpu_model"), sources[number]))))

        for number in range(len(sources)):
            send(number)
        for number in (1, 2, 5):
            pages = [("gpus", {}, number + 1), ("gpus", {"workload": "transpose"}, number + 1),
                     ("hosts", {}, len({host for _, host, _ in sources[:number + 1]}))]
            expected = [(self.daemon.get(path, limit=count, **given)["next"],
                         [item["host"] for item in self.daemon.items(path, **given)[count:]])
                        for path, given, count in pages]
            self.daemon.request("DELETE", f"/api/v1/runs/r{number}")
            wait_for(lambda: not self.daemon.sql("SELECT 1 FROM removed_runs"), "the removal")
            self.daemon.stop()
            self.daemon.start()
            wait_for(lambda: len(self.daemon.sql("SELECT 1 FROM gpus")) < len(sources), "the sweep")
            for (path, given, _), (cursor, rest) in zip(pages, expected):
                items = self.daemon.get(path, cursor=cursor, **given)["items"]
                self.assertEqual([item["host"] for item in items], rest, (path, number))
            send(number)


class ShapeTest(DaemonTestCase):
    def test_a_kernel_with_many_grids_costs_no_other_its_shapes(self):
        self.daemon.send(batch([launch(2)] * 17))
        grids = [{**REDUCE, "grid": [number + 1, 1, 1]} for number in range(20_000)]
        self.daemon.send(batch([launch(kernel=number) for number in range(20_000)], kernels=grids))
        self.daemon.send(batch([launch(2)] * 3))
        kernels = [self.daemon.get("kernels/" + item["id"])
                   for item in self.daemon.items("kernels")]
        self.assertEqual([(sum(shape["launches"] for shape in kernel["shapes"]),
                           kernel["other_shapes_launches"]) for kernel in kernels],
                         [(20, 0), (1000, 19_000)])


class LabelTest(DaemonTestCase):
    def test_every_label_must_match_and_a_run_without_one_has_no_group(self):
        self.daemon.send(batch(run="both", labels={"size": "7b", "url": "http://x", "none": ""}))
        self.daemon.send(batch([launch()] * 2, run="one", labels={"size": "7b"}))
        for query, runs in [("label=size:7b", ["both", "one"]), ("label=size:7", []),
                            ("label=size:7b&label=url:http://x", ["both"]),
                            ("label=none:", ["both"])]:
            self.assertEqual([run["id"] for run in self.daemon.get("runs?" + query)["items"]], runs)
        self.assertEqual({item["group"]: item["launches"]
                          for item in self.daemon.items("totals", group_by="label:url")},
                         {"http://x": 1, None: 2})
        self.assertEqual(self.daemon.get("runs/both")["labels"],
                         {"size": "7b", "url": "http://x", "none": ""})


class IdentityTest(DaemonTestCase):
    def test_two_builds_of_a_kernel_are_one_kernel(self):
        symbols = [f"_ZN39_GLOBAL__N__{path}_7_Loss_cu_{tail}4lossEPf"
                   for path, tail in [("5cd812b1", "5b0651e1"), ("0a1b2c3d", "99887766")]]
        for symbol in symbols:
            self.daemon.send(batch(kernels=[{"symbol": symbol}]))
        (kernel,) = self.daemon.items("kernels")
        self.assertEqual(kernel["name"], "(anonymous namespace)::loss(float*)")
        self.assertCountEqual(self.daemon.get("kernels/" + kernel["id"])["symbols"], symbols)

    def test_a_long_symbol_is_demangled_and_shortened(self):
        names = [f"Parameter{number:03}" for number in range(100)]
        symbol = "_Z4gemmI" + "".join(f"12{name}" for name in names) + "Evv"
        self.daemon.send(batch(kernels=[{"symbol": symbol}]))
        (kernel,) = self.daemon.items("kernels")
        self.assertEqual(kernel["name"], f"void gemm<{', '.join(names)}>()")
        self.assertRegex(kernel["short_name"], "^gemm.{,56}$")


class AttachmentTest(DaemonTestCase):
    def test_a_run_keeps_the_latest_reason_of_each_mode(self):
        for hours, mode, reason in [(2, "visiting", "later"), (0, "attached", None),
                                    (1, "visiting", "earlier"), (3, "left", "asked to")]:
            self.daemon.send(batch(hours=hours, attachment={"mode": mode, "reason": reason}))
        self.daemon.send(batch(hours=4))
        self.daemon.send(batch(run="plain"))
        self.assertEqual(self.daemon.get("runs/run-1")["attachment"],
                         [{"mode": "left", "reason": "asked to", "time": at(3)},
                          {"mode": "visiting", "reason": "later", "time": at(2)},
                          {"mode": "attached", "reason": None, "time": at(0)}])
        self.assertEqual(self.daemon.get("runs/plain")["attachment"], [])
