"""The web page as the members of a team see it, and as someone who sees all teams does."""

from harness import wait_for
from page.browser import ENTER
from page.case import NOW_HOURS, PageTestCase
from teams import TEAMS, Client, TeamsTestCase


class TeamsTest(PageTestCase, TeamsTestCase):
    """Both teams have a workload of one name, with the same run ids and a regression."""

    def setUp(self):
        super().setUp()
        self.expected_complaints = ["status of 401"]
        for client, degree, user in (self.vision, 8, "u1"), (self.speech, 4, "u3"):
            client.send_runs(1, 1, 1, degree, degree, degree, first=NOW_HOURS - 9, user=user,
                             labels={"project": f"{user}: x", "queue": "batch"},
                             source={"host": f"host-{user}", "gpu_uuid": f"GPU-{user}"})
        self.vision.send_runs(2, first=NOW_HOURS - 200, workload="earlier")
        self.site.await_verdicts()

    def sign_in(self, token, path=""):
        self.open(path)
        self.browser.press(token + ENTER)

    def decide(self, verb, reason, *badges):
        self.browser.click(".heading button", verb)
        self.browser.type("dialog textarea", reason)
        self.browser.click("dialog button", verb)
        wait_for(lambda: self.browser.texts(".heading .badge") == list(badges), f"{badges}")

    def test_a_member_sees_who_they_are_and_only_their_team(self):
        self.sign_in("vision")
        self.assertEqual(self.browser.text(".who"), "vision-bot · vision")
        (regression,) = self.vision.items("regressions")
        for view in ("", "regressions", "runs", "fleet", "report?group_by=user", "search?q=host",
                     f"kernels/{regression['kernel_id']}", f"regressions/{regression['id']}"):
            self.open(view)
            self.assertNotRegex(self.browser.run("return document.body.textContent"), "speech|u3")
            self.assertEqual(self.browser.texts(".failure"), [])
            self.browser.resize(390, 800)
            self.assert_fits()

    def test_a_member_decides_for_their_team_alone_and_it_is_recorded(self):
        self.sign_in("vision")
        self.browser.click("#regressions td a")
        self.decide("Mute", "noisy", "Open", "Muted")
        self.decide("Accept", "intended", "Accepted", "Muted")
        self.assert_holds(self.speech.items("regressions")[0], state="open", muted=False)
        self.decide("Unmute", "quiet again", "Accepted")
        self.decide("Reopen", "a mistake", "Open")
        self.vision.request("DELETE", f"runs/r{NOW_HOURS - 200}?reason=a+test")
        self.browser.click("nav a", "Regressions")
        self.browser.click("a", "Record of changes")
        self.assertEqual([(row["Who"], row["Change"], row["Why"])
                          for row in self.browser.rows("changes")],
                         [("vision-bot", *pair) for pair in [
                             ("Deleted", "a test"), ("Reopened", "a mistake"),
                             ("Unmuted", "quiet again"), ("Accepted", "intended"),
                             ("Muted", "noisy")]])
        self.browser.resize(390, 800)
        self.assert_whole()

    def test_a_member_unmutes_what_was_muted_for_all_teams(self):
        (regression,) = self.vision.items("regressions")
        self.site.post("rules", {"kernel_id": regression["kernel_id"], "muted": True})
        self.sign_in("vision", f"regressions/{regression['id']}")
        self.decide("Unmute", "ours matters", "Open")
        self.assertTrue(self.speech.items("regressions")[0]["muted"])

    def open_behind_proxy(self, name):
        (self.folder / "secret").write_text("s3cret")
        self.restart("--proxy-secret-file", self.folder / "secret")
        user = Client(self.daemon, {"X-Bankwatch-Proxy-Secret": "s3cret", "X-Forwarded-User": name})

        def forward(request):
            reply = user.request("POST" if request.body else "GET", request.path, request.body)
            kind = ("Content-Type", reply.headers["Content-Type"])
            return reply.status, reply.text.encode(), kind
        self.browser.open(self.server(forward).url + "/")

    def test_someone_who_only_sees_another_team_is_told_why_they_cannot_decide(self):
        self.expected_complaints = ["status of 403", "status of 404"]
        self.write_teams({**TEAMS, "guests": {"users": ["g1"], "all_teams": "read"}})
        self.open_behind_proxy("g1")
        self.browser.click("#regressions td a")
        for verb in ("Accept", "Mute"):
            self.browser.click(".heading button", verb)
            self.browser.click("dialog button", verb)
            self.browser.find("dialog .problem", "may not decide for its team")
            self.browser.click("dialog button", "Cancel")

    def test_someone_signed_in_by_the_proxy_needs_no_token(self):
        self.open_behind_proxy("u2")
        self.assertEqual(self.browser.text(".who"), "u2 · vision")
        self.assertNotIn("Sign out", self.browser.text(".top"))
        self.browser.click("#regressions td a")
        self.assertIn("--server DAEMON_URL --token-file", self.browser.text("#lines pre"))
        self.decide("Accept", "fine", "Accepted")
        self.browser.find("#changes td", "u2")

    def test_an_operator_filters_by_team_and_follows_each_teams_own_runs(self):
        self.sign_in("site")
        self.assertEqual(self.tile("Open regressions"), "2")
        self.browser.choose("Team", "speech")
        self.browser.click("#regressions td a")
        self.assertEqual(self.browser.drawn("degree"), [[1, 1, 1, 4, 4, 4]])
        self.browser.click("#commits a", "Compare")
        self.assertEqual((self.tile("Degree"), self.browser.rows("comparison")[0]["Degree"]),
                         ("4.00", "1.00 → 4.00"))
        (regression,) = self.speech.items("regressions")
        self.open(f"kernels/{regression['kernel_id']}")
        self.assertEqual(len(self.browser.rows("runs")), 12)
        self.browser.click("#runs td a")
        self.assertEqual(self.browser.texts(".failure"), [])
        self.open("fleet?host=host-u3")
        self.browser.click("#gpus td a")
        self.assertEqual(self.tile("Degree"), "4.00")

    def test_the_report_has_the_apis_figures_beside_those_before_and_leads_to_each_group(self):
        self.sign_in("site", "report")
        vision, speech = self.browser.rows("report")
        self.assert_holds(vision, **{"Team": "vision", "GPU time": "468 µs\n×6 from 78 µs",
                                     "Regressions": "1\nwas 0", "Still open": "1"})
        self.assertEqual(speech["GPU time"], "468 µs\nnothing before")
        self.assertEqual(self.tile("GPU time"), "936 µs")
        self.assertAlmostEqual(float(self.csv("report")[0]["previous_gpu_seconds"]), 78e-6)
        self.assertIn("| `vision` |", self.browser.download("report", "Markdown").decode())
        self.browser.choose("Time", "all")
        self.assertEqual(self.tile("GPU time"), "1.01 ms")

        self.browser.choose("By", "label:")
        self.browser.type("[name=key]", "project" + ENTER)
        self.browser.click("#report td a", "u3: x")
        self.assertEqual(self.browser.texts(".chip span"), ["Label: project:u3: x"])
        self.assertEqual(self.browser.rows("kernels")[0]["Degree"], "2.50")
