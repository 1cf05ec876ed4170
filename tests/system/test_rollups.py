"""Every list against sums over the batches themselves, for a seeded fleet and seeded filters."""

import collections
import concurrent.futures
import random

from harness import DaemonTestCase, at, batch, launch, wait_for

Row = collections.namedtuple(
    "Row", "run workload job user cluster label driver host gpu gpu_model method hour kernel"
    " conflicts")
FIELDS = ["run", "workload", "job", "user", "cluster", "label", "driver", "host", "gpu_model",
          "method"]
HOURS = 100
WIDE_KERNELS = 1200
BURST = 2200  # batches that a daemon folds at once, however fast they come


class RollupTest(DaemonTestCase):
    def setUp(self):
        super().setUp()
        self.random = random.Random(6)
        self.rows = []

    def make_batch(self):
        choose = self.random.choice
        run, gpu = self.random.randrange(12), self.random.randrange(6)
        where = Row(f"r{run}", f"w{run % 3}", f"j{run // 2}", f"u{run % 2}", f"c{run % 5}",
                    f"size:{run % 4}", choose(["570", "580"]),
                    f"n{gpu // 2 if run else 9}", f"GPU-{gpu}", "AB"[gpu % 2],
                    choose(["sampled", "sampled", "exact", "imported"]),
                    min(run * 7 + self.random.randrange(40), HOURS), None, None)
        names = self.random.sample(range(WIDE_KERNELS), 25) if run == 4 else \
            self.random.sample(range(9), 3)
        kernels = [{"symbol": f"k{name}x", "grid": [choose([132, 264]), 1, 1]} for name in names]
        rows = [launch(choose([1, 2, 3, 9]), index, self.random.randrange(1000, 9000))
                for index in range(len(names))]
        self.rows += [where._replace(kernel=kernels[row[0]]["symbol"], conflicts=row[3])
                      for row in rows]
        return batch(rows, where.run, where.workload, where.hour + self.random.uniform(0.3, 0.7),
                     {"host": where.host, "gpu_uuid": where.gpu, "gpu_model": where.gpu_model,
                      "driver": where.driver},
                     cluster=where.cluster, labels={"size": str(run % 4)},
                     job=where.job, user=where.user, method=where.method, kernels=kernels)

    def send(self, bodies):
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(self.daemon.send, bodies))

    def choose_filters(self):
        """Filters for the API, and the rows that they match."""
        like = self.random.choice(self.rows)
        filters = {field: getattr(like, field)
                   for field in self.random.sample(FIELDS, self.random.choice([0, 0, 1, 1, 2]))}
        rows = [row for row in self.rows
                if all(getattr(row, field) == value for field, value in filters.items())]
        if self.random.random() < 0.5:
            first = self.random.randrange(like.hour + 1)
            filters["since"] = at(first + self.random.choice([-0.2, 0, 0.2]))
            rows = [row for row in rows if row.hour >= first]
        if self.random.random() < 0.5:
            last = self.random.randrange(like.hour, HOURS + 1)
            filters["until"] = at(last + self.random.choice([0.8, 1, 1.2]))
            rows = [row for row in rows if row.hour <= last]
        if self.random.random() < 0.25:
            filters["q"] = like.kernel[1:].upper()
            rows = [row for row in rows if like.kernel[1:] in row.kernel]
        return like, filters, rows

    def assert_sums(self, path, fields, key_of, rows, **parameters):
        items = self.daemon.items(path, limit=self.random.choice([7, 100, 1000]) if len(rows) < 500
                                  else 300, **parameters)
        expected = collections.defaultdict(lambda: [0, 0])
        for row in rows:
            expected[key_of(row)][0] += 1
            expected[key_of(row)][1] += row.conflicts
        self.assertCountEqual(
            [(tuple(item[field] for field in fields), item["launches"], item["load_conflicts"])
             for item in items if item["launches"] or path != "hosts"],
            [(key, *sums) for key, sums in expected.items()], (path, parameters))
        return items

    def assert_ranked(self, items):
        losses = [item["lost_seconds"] for item in items]
        for loss, following in zip(losses, losses[1:]):
            self.assertGreaterEqual(loss * (1 + 1e-9), following)

    def assert_lists_agree(self, rounds):
        ids = {(item["workload"], item["gpu_model"], item["name"]): item["id"]
               for item in self.daemon.items("kernels", limit=1000)}
        for _ in range(rounds):
            like, filters, rows = self.choose_filters()
            self.assert_ranked(self.assert_sums(
                "kernels", ["workload", "gpu_model", "name"],
                lambda row: (row.workload, row.gpu_model, row.kernel), rows, **filters))
            self.assertEqual(self.daemon.get("kernels", limit=1, **filters)["total"]["launches"],
                             len(rows))
            self.assert_ranked(self.assert_sums("workloads", ["workload"],
                                                lambda row: (row.workload,), rows, **filters))
            self.assert_sums("runs", ["id"], lambda row: (row.run,), rows, **filters)
            for field in ("user", "cluster", "host", "gpu_model", "driver"):
                self.assert_sums("totals", ["group"], lambda row: (getattr(row, field),), rows,
                                 group_by=field, **filters)
            self.assert_ranked(self.assert_sums("totals", ["group"], lambda row: (row.label[5:],),
                                                rows, group_by="label:size", **filters))
            if "q" not in filters:
                self.assert_sums("gpus", ["gpu_uuid"], lambda row: (row.gpu,), rows, **filters)
            if filters.keys() <= {"host", "since", "until"}:
                self.assert_sums("hosts", ["host"], lambda row: (row.host,), rows, **filters)

            step = self.random.choice([1, 3, 24])
            by_step = {"step": f"{step}h", "order": self.random.choice(["asc", "desc"]), **filters}
            self.assert_sums("timeline", ["time"], lambda row: (at(row.hour // step * step),), rows,
                             **by_step)
            kernel = (like.workload, like.gpu_model, like.kernel)
            own = [row for row in rows if (row.workload, row.gpu_model, row.kernel) == kernel]
            path = "kernels/" + ids[kernel]
            self.assert_sums(path + "/history", ["run"], lambda row: (row.run,), own, **filters)
            points = self.assert_sums(path + "/history", ["time"],
                                      lambda row: (at(row.hour // step * step),), own, **by_step)
            for item in points:
                runs = {row.run for row in own if at(row.hour // step * step) == item["time"]}
                self.assertGreaterEqual(item["runs"], len(runs))
            detail = self.daemon.get(path, **filters)
            self.assertEqual([detail["launches"], sum(s["launches"] for s in detail["shapes"])],
                             [len(own)] * 2)

    def test_lists_agree_while_rollups_settle_and_after_runs_are_deleted(self):
        for _ in range(3):
            self.send([self.make_batch() for _ in range(200)])
            self.assert_lists_agree(15)
        for run in ("r4", "r0", "r11"):
            self.send([self.make_batch() for _ in range(30)])
            self.assertEqual(self.daemon.request("DELETE", "/api/v1/runs/" + run).json,
                             {"deleted": True, "up_to_date": True})
            self.rows = [row for row in self.rows if row.run != run]
            self.assert_lists_agree(15)

    def test_lists_agree_after_a_flood(self):
        first = batch([])
        self.send([first] * (2 * BURST) + [self.make_batch() for _ in range(600)])
        wait_for(lambda: self.daemon.get("kernels", limit=1)["total"]["launches"] == len(self.rows),
                 "the backlog to be folded")
        self.daemon.await_verdicts()
        self.daemon.request("DELETE", "/api/v1/runs/run-1")
        self.assert_lists_agree(20)
