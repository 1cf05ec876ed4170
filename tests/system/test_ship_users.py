"""bankwatch ship on a spool that several users write to."""

import json
import os
import pwd
import signal
import unittest

from harness import bankwatch, batch, wait_for
from stand_ins import STORED, StandInTestCase

NAMELESS, SAMPLER = 61001, 61002


@unittest.skipUnless(os.getuid() == 0, "only root can make other users' files")
class ShipUsersTest(StandInTestCase):
    def setUp(self):
        super().setUp()
        self.spool = self.folder / "spool"
        self.spool.mkdir()
        self.spool.chmod(0o1733)

    def put(self, name, owner, body=None, modified=1):
        path = self.spool / f"{name}.jsonl"
        path.write_bytes(batch(run=name, user="claimed") if body is None else body)
        os.chown(path, owner, -1)
        os.utime(path, (modified, modified))

    def ship_once(self, url, *flags):
        return bankwatch("ship", "--spool", self.spool, "--once", "--server", url, *flags)

    def test_the_user_is_the_files_owner_unless_that_is_trusted(self):
        daemon, nobody = self.real_daemon(), pwd.getpwnam("nobody").pw_uid
        for name, owner in [("root", 0), ("sampler", SAMPLER), ("named", nobody),
                            ("nameless", NAMELESS)]:
            self.put(name, owner)
        self.put("silent", nobody, batch(run="silent"))
        self.put("escaped", nobody, batch(run="escaped", user="x").replace(b"user", b"\\u0075ser"))
        self.put("garbled", nobody, b'{"run":{"user":"root"')
        result = self.ship_once(daemon.url, "--trusted-users", f"root,{SAMPLER}")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual({run["id"]: run["user"] for run in daemon.items("runs")},
                         {"root": "claimed", "sampler": "claimed", "named": "nobody",
                          "nameless": str(NAMELESS), "silent": "nobody", "escaped": "nobody"})
        self.assertIn("line 1", (self.spool / "garbled.jsonl.reason").read_text())

    def test_a_daemon_that_knows_no_accounts_still_gets_the_batch(self):
        server = self.server(lambda request: (400, {"error": "unknown parameter"})
                             if "?" in request.path else STORED)
        (self.folder / "nobody:asr").touch()
        self.put("job", pwd.getpwnam("nobody").pw_uid,
                 batch().replace(b'"workload"', b'"account":"asr","workload"'))
        result = self.ship_once(server.url, "--accounts-dir", self.folder)
        self.assertEqual((result.returncode, list(self.spool.glob("job*"))), (0, []))
        self.assertEqual([request.path for request in server.requests],
                         ["/api/v1/batches?account=asr", "/api/v1/batches"])

    def test_the_owner_of_a_spool_is_trusted_only_if_it_is_shared(self):
        daemon = self.real_daemon()
        os.chown(self.spool, SAMPLER, -1)
        for name, mode in [("shared", 0o1733), ("private", 0o775)]:
            self.spool.chmod(mode)
            self.put(name, SAMPLER)
            self.ship_once(daemon.url)
        self.assertEqual({run["id"]: run["user"] for run in daemon.items("runs")},
                         {"shared": "claimed", "private": str(SAMPLER)})

    def test_what_a_user_loses_past_the_cap_reaches_the_daemon_once(self):
        for number in range(100):
            self.put(f"greedy-{number}", NAMELESS, batch(run="greedy"), modified=number)
        self.put("modest", SAMPLER)
        away = [self.start("ship", "--spool", self.spool, "--once", "--server", self.dead_url(),
                           "--user-cap-mib", 1) for _ in range(2)]
        self.assertIn(f"user {NAMELESS} is past the cap",
                      "".join(self.finish(shipper)[2] for shipper in away))
        daemon = self.real_daemon()
        back = [self.start("ship", "--spool", self.spool, "--once", "--server", daemon.url)
                for _ in range(2)]
        self.assertEqual([self.finish(shipper)[0] for shipper in back], [0, 0])
        self.assertEqual(os.listdir(self.spool), [".user-cap-mib"])
        greedy, modest = daemon.get("runs/greedy"), daemon.get("runs/modest")
        self.assertEqual((greedy["launches"], greedy["user"]), (80, str(NAMELESS)))
        self.assertEqual((modest["launches"], modest["problems"]), (1, []))
        self.assertEqual({problem["code"] for problem in greedy["problems"]}, {"spool_full"})
        self.assertEqual(sum(int(problem["message"].split()[0])
                             for problem in greedy["problems"]), 20)

    def test_a_file_that_never_gets_through_holds_up_only_its_owner(self):
        server = self.server(lambda request: None if b"poison" in request.body else STORED)
        self.put("poison", NAMELESS, modified=1)
        for number in range(3):
            self.put(f"good-{number}", SAMPLER, modified=2)
        shipper = self.start("ship", "--spool", self.spool, "--server", server.url)
        wait_for(lambda: os.listdir(self.spool) == ["poison.jsonl"], "the other user's files")
        shipper.send_signal(signal.SIGTERM)
        self.assertEqual(self.finish(shipper)[0], 0)

    def test_owners_take_turns(self):
        server = self.server()
        for number in range(4):
            self.put(f"flood-{number}", NAMELESS, modified=number)
        self.put("late", SAMPLER, modified=100)
        self.ship_once(server.url)
        runs = [json.loads(request.body.splitlines()[0])["run"]["id"]
                for request in server.requests]
        self.assertEqual(runs, ["flood-0", "late", "flood-1", "flood-2", "flood-3"])
