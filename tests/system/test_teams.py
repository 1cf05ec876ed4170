"""Which team a run belongs to, and what follows the teams file."""

import grp
import json
import os
import pwd
import random
import re
import subprocess
import unittest

from harness import ROOT, bankwatch, batch, launch, wait_for
from teams import TEAMS, Client, TeamsTestCase


def verdicts(client):
    return sorted((item["team"] or "", item["first_run"], item["last_good_run"], item["state"])
                  for item in client.items("regressions"))


class PlacingTest(TeamsTestCase):
    def test_the_token_goes_first_then_namespace_account_user_and_group(self):
        me = pwd.getpwuid(os.getuid())
        self.write_teams({**TEAMS, "pods": {"namespaces": ["lab"]}, "paid": {"accounts": "a1"},
                          "unix": {"groups": ["other", grp.getgrgid(me.pw_gid).gr_name]}})
        self.write_tokens("ingest", "lab namespace=lab", "stray namespace=stray")
        cases = [("site", "", {"user": "u1"}, "vision"),
                 ("site", "", {"user": me.pw_name}, "unix"),
                 ("site", "?account=a1", {"user": "u1"}, "paid"),
                 ("site", "?account=unlisted", {"user": "u1"}, "vision"),
                 ("site", "?namespace=lab&account=a1", {"user": "u1"}, "pods"),
                 ("site", "", {"user": "u9", "labels": {"team": "vision"}}, None),
                 ("site", "", {"user": "lab", "workload": "vision/x"}, None),
                 ("speech", "?account=a1&namespace=lab", {"user": "u1"}, "speech"),
                 ("lab", "?account=a1", {"user": "u1"}, "pods"),
                 ("stray", "?namespace=lab", {"user": "u1"}, None)]
        for number, (token, query, fields, _) in enumerate(cases):
            self.client(token).post("batches" + query, batch(run=f"r{number}", **fields))
        expected = {f"r{number}": case[3] for number, case in enumerate(cases)}
        self.assertEqual(self.site.teams_of_runs(), expected)
        self.restart()
        self.assertEqual(self.site.teams_of_runs(), expected)
        self.assertEqual(len(self.site.items("runs", team="-")), 3)

    @unittest.skipUnless(os.getuid() == 0, "only root can make other users' files")
    def test_of_what_a_job_claims_only_an_account_that_slurm_has_noted_counts(self):
        spool, notes, nobody = self.folder / "spool", self.folder / "notes", pwd.getpwnam("nobody")
        spool.mkdir()
        for user, account in [("nobody", "noted"), ("u1", "of-u1"), ("nobody", "old"),
                              ("nobody", "planted")]:
            subprocess.run([ROOT / "deploy/slurm/prolog.sh", notes], check=True,
                           env={"SLURM_JOB_USER": user, "SLURM_JOB_ACCOUNT": account})
        os.utime(notes / "nobody:old", (1, 1))
        os.chown(notes / "nobody:planted", nobody.pw_uid, -1)
        accounts = ["noted", "of-u1", "old", "planted", "x/../u1:of-u1"]
        for number, account in enumerate(accounts):
            header, rows = batch(run=f"r{number}", user="u1",
                                 labels={"team": "vision"}).split(b"\n", 1)
            forged = json.loads(header)
            forged["run"].update(team="vision", account=account, namespace="lab")
            (spool / f"{number}.jsonl").write_bytes(json.dumps(forged).encode() + b"\n" + rows)
            os.chown(spool / f"{number}.jsonl", nobody.pw_uid, -1)
        self.write_teams({"vision": {"users": "u1", "accounts": accounts, "namespaces": "lab"},
                          "speech": {"users": "nobody"}})
        (self.folder / "token").write_text("site")
        bankwatch("ship", "--once", "--spool", spool, "--accounts-dir", notes, "--server",
                  self.daemon.url, "--token-file", self.folder / "token", check=True)
        self.assertEqual(self.site.teams_of_runs(), {"r0": "vision", "r1": "speech", "r2": "speech",
                                                     "r3": "speech", "r4": "speech"})

    def test_two_teams_may_use_the_same_names_and_share_nothing(self):
        self.vision.send_runs(1, 1, 1, 16, id="same-0")
        self.speech.send_runs(16, id="same-0")
        self.assertEqual(len(self.site.items("runs", limit=1)), 2)
        self.vision.send_runs(1, 1, 16, first=2)
        self.site.send_runs(16, 16, 16, 16, first=2, user="u3")
        self.assertEqual(verdicts(self.site), [("vision", "r4", "r3", "open")])
        self.assertEqual(len(self.site.items("runs", limit=1)), 9)
        kernel = self.site.items("kernels")[0]["id"]
        self.assertEqual(len(self.site.items(f"kernels/{kernel}/history", limit=1)), 9)
        self.assertEqual(len(self.site.items(f"kernels/{kernel}/launches", limit=2)), 27)
        self.assertEqual(self.site.request("GET", "runs/r1").status, 400)
        self.assertEqual(self.site.get("runs/r1", team="speech")["degree"], 16)
        self.assertEqual(self.vision.get("runs/r1")["degree"], 1)
        self.assertIs(self.site.get("compare", head="r5")["regressed"], False)
        self.speech.request("DELETE", "runs/r4")
        self.assertEqual(verdicts(self.site), [("vision", "r4", "r3", "open")])

    def test_a_batch_counts_once_when_its_sender_gets_a_token_of_the_team(self):
        body = batch(user="u1")
        self.assertEqual([client.send(body)["duplicate"] for client in
                          (self.site, self.vision, self.speech, self.speech)],
                         [False, True, False, True])


class ChangingFileTest(TeamsTestCase):
    def test_who_changes_teams_leaves_their_runs_behind_and_whole(self):
        self.site.send_runs(1, user="u1")
        self.write_teams({"vision": {}, "speech": {"users": ["u1"]}})
        self.site.send_runs(1, 1, user="u1")
        self.restart()
        self.assertEqual([(run["id"], run["team"], run["launches"])
                          for run in self.site.items("runs")],
                         [("r2", "speech", 3), ("r1", "vision", 6)])

    def test_runs_without_a_team_get_one_and_a_renamed_team_keeps_all(self):
        self.site.send_runs(1, 1, 16, user="u7")
        self.speech.send_runs(1, prefix="own", workload="own", user="u7")
        (before,) = self.site.items("regressions")
        self.write_teams({"maps": {"users": ["u7"]}})
        self.write_tokens("read", "maps team=maps", "geo team=geo")
        wait_for(lambda: len(self.client("maps").items("runs")) == 3, "the runs to move")
        self.site.post("rules", {"team": "maps", "workload": "transpose", "degree_threshold": 1})
        self.site.post(f"regressions/{before['id']}/accept")
        self.write_teams({"geo": {"users": ["u7"], "formerly": "maps"}})
        geo = self.client("geo")
        wait_for(lambda: len(geo.items("runs")) == 3, "the runs to move again")
        (after,) = geo.items("regressions")
        self.assert_holds(after, id=before["id"], team="geo", state="accepted", last_good_run="r2")
        self.assertEqual([rule["team"] for rule in self.site.items("rules")], ["geo"])
        self.assertEqual([change["action"] for change in geo.items("changes")], ["accept", "rule"])
        self.assertEqual(self.site.teams_of_runs()["own1"], "speech")

    def test_a_renamed_team_s_runs_do_not_follow_a_member_who_left(self):
        self.site.send_runs(1, 1, 16, user="u1")
        self.vision.send_runs(1, prefix="ci", workload="ci")
        for workload in ("transpose", "planned"):
            self.vision.post("rules", {"workload": workload, "muted": True})
        teams = {"speech": {"users": ["u1", "u3"]}, "sight": {"users": "u2"}}
        self.write_teams(teams)
        wait_for(lambda: "team vision has runs but is no longer" in self.daemon.log, "the log")
        self.assertEqual(set(self.site.teams_of_runs().values()), {"vision"})
        teams["sight"]["formerly"] = ["vision"]
        self.write_teams(teams)
        self.vision.send_runs(1, first=2, prefix="ci", workload="ci")
        wait_for(lambda: [rule["team"] for rule in self.site.items("rules")] == ["sight"] * 2,
                 "the rules to move")
        self.assertEqual(list(self.site.teams_of_runs().values()), ["sight"] * 5)
        self.assertEqual([change["team"] for change in self.site.items("changes")], ["sight"] * 2)
        self.assert_holds(self.site.items("regressions")[0], team="sight", muted=True)
        for route in ("runs", "regressions", "rules", "changes"):
            self.assertEqual(self.speech.items(route), [])

    def test_a_shared_workload_is_split_and_its_true_regression_keeps_its_id(self):
        self.site.send_runs(1, 1, 4, 4, user="u7")
        self.site.send_runs(16, 16, first=5, user="u8")
        true, _ = sorted(self.site.items("regressions"), key=lambda item: item["first_run"])
        self.write_teams({"a": {"users": ["u7"]}, "b": {"users": ["u8"]}})
        wait_for(lambda: all(self.site.teams_of_runs().values()), "the runs to move")
        self.assertEqual(verdicts(self.site), [("a", "r3", "r2", "open"),
                                               ("b", "r5", None, "withdrawn")])
        self.assertEqual(self.site.get(f"regressions/{true['id']}")["state"], "open")
        self.site.send_runs(1, first=7, user="u7")
        self.assertEqual(verdicts(self.site)[0], ("a", "r3", "r2", "resolved"))

    def test_sorting_runs_later_gives_the_verdicts_of_sorting_them_at_once(self):
        def standing(client):
            return sorted((item["team"] or "", item["workload"], item["kind"], item["first_run"],
                           item["last_good_run"], item["state"])
                          for item in client.items("regressions") if item["state"] != "withdrawn")

        chance, bodies = random.Random(5), []
        for workload in range(12):
            degrees = {user: chance.choice([1, 2, 4]) for user in
                       chance.sample(["u6", "u7", "u8", "u9"], chance.randint(1, 4))}
            for number in range(16):
                user = chance.choice(list(degrees))
                degrees[user] = chance.choice([degrees[user]] * 4 + [1, 8])
                bodies.append(batch([launch(degrees[user])] * 3, f"r{number}", f"w{workload}",
                                    number, user=user, commit=f"c{number // 2}"))
        for body in bodies:
            self.site.send(body)
        self.site.await_verdicts()
        self.write_teams({"a": {"users": ["u6", "u7"]}, "b": {"users": "u8"}})
        (self.folder / "fresh").mkdir()
        fresh = Client(self.start_daemon(self.folder / "fresh"), self.site.headers)
        for body in bodies:
            fresh.send(body)
        wait_for(lambda: self.site.items("runs") == fresh.items("runs"), "the runs to move")
        self.assertGreater(len(standing(fresh)), 5)
        self.assertEqual(standing(self.site), standing(fresh))

    def test_a_bad_file_is_logged_and_leaves_the_teams_as_they_were(self):
        def is_broken():
            return "bankwatch_teams_file_broken 1" in self.site.request("GET", "/metrics").text

        for number, spoil in enumerate([lambda path: path.write_text('{"vision": {\n},}'),
                                        lambda path: path.unlink()]):
            spoil(self.folder / "teams.json")
            self.site.send_runs(1, first=number, user="u1")
            self.assertTrue(is_broken())
        self.assertEqual(set(self.site.teams_of_runs().values()), {"vision"})
        self.assertIn("not JSON near line 2", self.daemon.log)
        self.assertEqual(self.daemon.log.count("the teams stay as they were"), 2)
        self.write_teams(TEAMS)
        self.assertFalse(is_broken())

    def test_a_file_is_read_as_people_save_it(self):
        text = json.dumps({"maps": {"users": ["jürgen"]}}, indent=1, ensure_ascii=False)
        for number, encoding in enumerate(["utf-8-sig", "utf-16"]):
            (self.folder / "teams.json").write_bytes(text.replace("\n", " \r\n").encode(encoding))
            self.site.send(batch([launch()], run=f"r{number}", user="jürgen"))
        self.assertEqual(self.site.teams_of_runs(), {"r0": "maps", "r1": "maps"})
        self.assertNotIn("cannot", self.daemon.log)

    def test_the_daemon_does_not_start_with_a_bad_file_and_quotes_no_url(self):
        for text, words in [("", "it is empty"), ("[]", "one object"), ('{"a b":{}}', "no team's"),
                            ('{"a":[]}', "must be an object"), ('{"a":{},"a":{}}', "twice"),
                            ('{"a":{"user":[]}}', 'unknown key "user"'),
                            ('{"a":{"users":[1000]}}', "each in quotes"),
                            ('{"a":{"users":"u1, u2"}}', "not one name"),
                            ('{"a":{"users":["u1 "]}}', "not one name"),
                            ('{"a":{"slack":"hooks.example/s3cret"}}', "must be a URL"),
                            ('{"a":{"all_teams":true}}', '"read" or "admin"'),
                            ('{"a":{"accounts":"x"},"b":{"accounts":"x"}}', "of team a too"),
                            ('{"a":{"formerly":"x"},"b":{"formerly":"x"}}', "of team a too"),
                            ('{"a":{"formerly":"b"},"b":{}}', "still a team of that name"),
                            ('{"a":{"formerly":"b c"}}', "no team's"),
                            (" " * 5_000_000, "line")]:
            with self.subTest(text[:40]):
                (self.folder / "bad").write_text(text)
                result = bankwatch("serve", "--listen=127.0.0.1:0", f"--db={self.folder}/other.db",
                                   "--teams-file", self.folder / "bad")
                self.assertEqual(result.returncode, 2)
                self.assertIn(words, result.stderr)
                self.assertNotIn("s3cret", result.stderr)


class TriageTest(TeamsTestCase):
    def setUp(self):
        super().setUp()
        for client in (self.vision, self.speech):
            client.send_runs(1, 1, 16)
        (self.regression,) = self.vision.items("regressions")

    def muted(self):
        return {item["team"]: (item["muted"], item["firing"])
                for item in self.site.items("regressions")}

    def test_accepting_and_undoing_it_are_recorded(self):
        path = "regressions/" + self.regression["id"]
        for _ in range(2):
            accepted = self.vision.post(path + "/accept", {"reason": "größere Kacheln <b>"})
        self.assert_holds(accepted, state="accepted", firing=False)
        for _ in range(2):
            self.assert_holds(self.site.post(path + "/reopen"), state="open", firing=True)
        self.assertEqual(self.vision.items("regressions"), [self.regression])
        self.assertEqual([(change["action"], change["who"], change["reason"], change["regression"])
                          for change in self.vision.items("changes", limit=1)],
                         [("reopen", "operator", None, self.regression["id"]),
                          ("accept", "vision-bot", "größere Kacheln <b>", self.regression["id"])])
        self.assertEqual(self.speech.items("changes"), [])
        self.assertEqual(self.vision.items("changes", until="1h"), [])
        self.vision.send_runs(1, first=4)
        self.assertEqual(verdicts(self.vision), [("vision", "r3", "r2", "resolved")])
        self.assertEqual(self.vision.request("POST", path + "/reopen").status, 409)

    def test_an_acceptance_that_is_undone_after_the_fix_leaves_it_resolved(self):
        path = "regressions/" + self.regression["id"]
        self.vision.post(path + "/accept")
        self.vision.send_runs(16, 1, 1, first=4)
        self.vision.await_verdicts()
        self.vision.post(path + "/reopen")
        self.assertEqual(verdicts(self.vision), [("vision", "r3", "r2", "resolved")])

    def test_a_team_mutes_only_its_own_and_the_site_mutes_for_all(self):
        self.vision.post("rules", {"workload": "transpose", "muted": True, "reason": "scratch"})
        self.assertEqual(self.muted(), {"vision": (True, False), "speech": (False, True)})
        self.assertEqual((self.speech.items("rules"), self.speech.items("changes")), ([], []))
        self.site.post("rules", {"workload": "transpose", "muted": False})
        self.assertEqual(self.muted(), {"vision": (False, True), "speech": (False, True)})
        self.site.post("rules", {"workload": "transpose", "muted": True, "reason": "for vision"})
        self.speech.post("rules", {"kernel_id": self.regression["kernel_id"], "muted": False})
        self.assertEqual(self.muted(), {"vision": (True, False), "speech": (False, True)})
        self.assertEqual([(change["action"], change["team"], change["reason"], change["detail"])
                          for change in self.vision.items("changes",
                                                          regression=self.regression["id"])],
                         [("mute", None, None, "muted from false to true"),
                          ("unmute", None, None, "muted from unset to false"),
                          ("unmute", "vision", None, "muted from true to unset"),
                          ("mute", "vision", "scratch", "muted from unset to true")])

    def test_a_member_of_two_teams_names_one_where_it_is_open(self):
        self.write_tokens("triage", "both team=vision,speech")
        both, rule = self.client("both"), {"workload": "transpose", "muted": True}
        self.assertIn("several teams", both.request("POST", "rules", rule).text)
        self.assertEqual(both.post("rules", {**rule, "team": "speech"})["team"], "speech")
        self.assertEqual(both.request("POST", "rules", {**rule, "team": "other"}).status, 404)
        self.vision.send_runs(1, workload="ours")
        self.assertEqual(both.post("rules", {**rule, "workload": "ours"})["team"], "vision")

    def test_a_deletion_is_recorded_and_needs_more_than_triage(self):
        self.write_tokens("triage", "member team=vision")
        self.assertEqual(self.client("member").request("DELETE", "runs/r3").status, 403)
        self.assertEqual(self.speech.request("DELETE", "runs/r3?reason=bad+node").status, 200)
        (change,) = self.site.items("changes")
        self.assert_holds(change, action="delete", run="r3", team="speech", reason="bad node",
                          workload="transpose", who=self.speech.get("me")["name"])
        self.assertRegex(change["who"], "^token [0-9a-f]{8}$")

    def test_the_commands_take_a_team_and_a_reason_and_list_the_record(self):
        def command(*arguments):
            result = bankwatch(*arguments, "--server", self.daemon.url, "--token-file",
                               self.folder / "admin")
            self.assertEqual(result.stderr, "")
            return result.stdout

        id = self.regression["id"]
        command("accept", id, "--reason", "tiles\x1b[2J")
        self.assertEqual(command("accept", "--undo", id), f"regression {id} is now open\n")
        command("rules", "--team=speech", "--workload=transpose", "--mute", "--reason=noisy")
        self.assertEqual(self.muted(), {"vision": (False, True), "speech": (True, False)})
        self.assertNotIn(id, command("regressions", "--team=speech"))
        checked = json.loads(command("check", "--run=r3", "--team=vision", "--json"))
        self.assertIs(checked["regressed"], True)
        command("delete", "r1", "--team=vision", "--reason=bad node")
        self.assertEqual(re.sub(r"\S+Z  ", "", command("changes")), f"""\
delete by operator
  workload transpose of team vision, run r1
  reason: bad node
mute by operator
  workload transpose of team speech: muted from unset to true
  reason: noisy
reopen by operator
  workload transpose of team vision, regression {id}
accept by operator
  workload transpose of team vision, regression {id}
  reason: tiles\\x1b[2J
""")

    def test_a_bad_reason_changes_nothing(self):
        path = f"regressions/{self.regression['id']}/accept"
        for body in ({"reason": 1}, {"reason": "x" * 1025}, {"why": "x"}, b'{"reason":"\xff"}'):
            self.assertEqual(self.vision.request("POST", path, body).status, 400, body)
        self.assertEqual(self.vision.request("DELETE", "runs/r3?reason=%ff").status, 400)
        self.assertEqual(self.site.items("changes"), [])
