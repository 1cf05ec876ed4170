"""Each release's database and batches still mean what they meant. A reply may gain fields."""

import gzip
import json
import math

from harness import SOURCE, DaemonTestCase, batch, only_sqlite, run_sql
from make_release_fixture import FOR_EVER, RELEASES, replies, split_batches

SCHEMA = """
    SELECT m.name, c.name, c.type, c."notnull", c.dflt_value, c.pk
    FROM sqlite_master AS m, pragma_table_info(m.name) AS c WHERE m.type = 'table'
    UNION ALL SELECT name, sql, 0, 0, 0, 0 FROM sqlite_master WHERE type <> 'table' ORDER BY 1"""
REMAKE = "a released database must keep opening: add a migration"


def read(release, name):
    return gzip.decompress((release / f"{name}.gz").read_bytes())


def assert_covers(test, now, then, where):
    if isinstance(then, dict):
        for name, value in then.items():
            assert_covers(test, now[name], value, f"{where}.{name}")
    elif isinstance(then, list):
        test.assertEqual(len(now), len(then), where)
        for each in zip(now, then):
            assert_covers(test, *each, where)
    elif isinstance(then, float):
        test.assertAlmostEqual(now, then, delta=then * 1e-9, msg=where)
    else:
        test.assertEqual(now, then, where)


@only_sqlite
class ReleaseTest(DaemonTestCase):
    def releases(self):
        """Each with the daemon stopped, and no database."""
        folders = sorted(RELEASES.iterdir())
        self.assertTrue(folders)
        self.daemon.flags = FOR_EVER
        for release in folders:
            self.daemon.stop()
            self.daemon.database.unlink()
            yield release

    def test_its_database_opens_with_all_that_it_held(self):
        schema = run_sql(self.daemon.database, SCHEMA)
        for release in self.releases():
            self.daemon.database.write_bytes(read(release, "bankwatch.db"))
            self.daemon.start()
            self.assertEqual(run_sql(self.daemon.database, SCHEMA), schema, REMAKE)
            assert_covers(self, replies(self.daemon), json.loads(read(release, "replies.json")),
                          release.name)
            for body in split_batches(read(release, "batches.jsonl")):
                self.assertTrue(self.daemon.send(body)["duplicate"])
            self.assertEqual(self.daemon.send(batch(id="new"))["stored"], 1)

    def test_its_batches_give_the_same_figures(self):
        for release in self.releases():
            self.daemon.start()
            for body in split_batches(read(release, "batches.jsonl")):
                self.assertFalse(self.daemon.send(body)["duplicate"])
            then = json.loads(read(release, "replies.json"))
            for regression in then["regressions"]:
                del regression["id"], regression["opened"]
            if release.name == "0.1.0":  # which left out the hour of the run "blocked"
                for field, name in [("workload", "made-up"), ("host", SOURCE["host"])]:
                    item, = (each for each in then[field + "s"] if each[field] == name)
                    item["measured_share"] /= 1 + 1 / math.ceil(item["gpu_seconds"] / 3600)
            now = replies(self.daemon)
            if release.name == "0.1.0":  # which ranked by the bound, and not by the likely gain
                now["kernels"].sort(key=lambda kernel: -(kernel["lost_seconds"] or 0))
            assert_covers(self, now, then, release.name)
