"""Accepting and muting on the web page, and the tokens that it holds."""

import json
import signal

from harness import launch, wait_for
from page.browser import ENTER, ESCAPE
from page.case import RecentRunsTestCase
from runs import named


class DecisionsTest(RecentRunsTestCase):
    def open_regression(self, **fields):
        self.send(1, 1, 1, 8, 8, 8, **fields)
        self.open(f"regressions/{self.only_regression()['id']}")

    def decide(self, verb):
        self.browser.click(".heading button", verb)
        self.browser.click("dialog button", verb)

    def await_state(self, *badges):
        wait_for(lambda: self.browser.texts(".heading .badge") == list(badges), f"{badges}")

    def with_tokens(self):
        flags = []
        for right in ("read", "admin"):
            (self.folder / right).write_text(f"{right}-secret\n")
            flags += [f"--{right}-token-file", self.folder / right]
        self.restart(*flags)
        self.expected_complaints = ["status of 401", "status of 403"]

    def test_accepting_asks_first(self):
        self.open_regression()
        self.browser.click(".heading button", "Accept")
        self.browser.press(ESCAPE)
        self.assertEqual(self.only_regression()["state"], "open")
        self.decide("Accept")
        self.await_state("Accepted")
        self.assertEqual(self.only_regression()["state"], "accepted")
        self.browser.click("nav a", "Overview")
        self.assertEqual(self.tile("Open regressions"), "0")

    def test_muting_can_be_undone_even_in_a_muted_workload(self):
        self.open_regression()
        self.decide("Mute")
        self.await_state("Open", "Muted")
        self.decide("Unmute")
        self.await_state("Open")
        self.assertEqual(self.daemon.items("rules"), [])

        self.daemon.post("rules", json.dumps({"workload": "transpose", "muted": True}))
        self.browser.click("button", "Refresh")
        self.decide("Unmute")
        self.await_state("Open")
        self.assertEqual([rule["muted"] for rule in self.daemon.items("rules")], [True, False])

    def test_a_token_is_asked_for_and_the_link_survives_it(self):
        self.send(4)
        self.with_tokens()
        self.open("kernels?q=trans")
        for token, words in [("wrong", "does not know"), ("admin-secret", "no right to read")]:
            self.browser.press(token + ENTER)
            self.browser.find(".problem", words)
        self.browser.press(" read-secret " + ENTER)
        self.assertEqual(self.browser.rows("kernels")[0]["Degree"], "4.00")
        self.assertEqual(self.browser.fragment, "#/kernels?q=trans")
        self.assertEqual(self.browser.run("return localStorage.length"), 0)

        self.browser.click("button", "Sign out")
        self.browser.click("[name=remember]")
        self.browser.type("[name=token]", "read-secret" + ENTER)
        self.browser.run("sessionStorage.clear()")
        self.open("runs")
        self.assertEqual(self.names("runs"), ["r0"])

    def test_a_decision_asks_for_the_admins_token_and_never_stores_it(self):
        self.send(1, 1, 1, 8, 8, 8)
        path = f"regressions/{self.only_regression()['id']}"
        self.with_tokens()
        self.open(path)
        self.browser.press("read-secret" + ENTER)
        self.decide("Mute")
        self.browser.type("dialog input", "wrong" + ENTER)
        self.browser.find("dialog .problem", "not known")
        self.browser.type("dialog input", "admin-secret" + ENTER)
        self.await_state("Open", "Muted")
        self.decide("Accept")
        self.await_state("Accepted", "Muted")
        self.assertNotIn("admin", self.browser.run(
            "return JSON.stringify([{...localStorage}, {...sessionStorage}])"))

    def test_an_acceptance_can_be_undone_and_both_are_recorded_with_their_reasons(self):
        self.open_regression()
        for verb, reason, state in [("Accept", "the tile\nmust be <b>this</b> wide ", "Accepted"),
                                    ("Reopen", "", "Open")]:
            self.browser.click(".heading button", verb)
            self.browser.type("dialog textarea", reason)
            self.browser.click("dialog button", verb)
            self.await_state(state)
        self.browser.find("#changes td", "Reopened")
        self.assertEqual([(row["Change"], row["Why"]) for row in self.browser.rows("changes")],
                         [("Reopened", "–"), ("Accepted", "the tile must be <b>this</b> wide")])

    def test_cancelling_takes_back_what_is_under_way(self):
        self.open_regression()
        for verb, cancel in [("Accept", "document.querySelector('dialog button').click()"),
                             ("Mute", "document.querySelector('dialog').requestClose()")]:
            self.browser.click(".heading button", verb)
            self.browser.find("dialog")
            self.daemon.process.send_signal(signal.SIGSTOP)
            try:
                self.browser.click("dialog button", verb)
                self.browser.run(cancel)
                self.browser.find("#toast", "Cancelling")
            finally:
                self.daemon.process.send_signal(signal.SIGCONT)
            self.browser.find("#toast", "it was undone")
            self.assert_holds(self.only_regression(), state="open", muted=False)
        self.assertEqual(self.daemon.items("rules"), [])

    def test_muting_a_workload_takes_in_a_kernel_that_was_unmuted_in_it(self):
        self.send(*[[launch(1)] * 3] * 4, kernels=named("old"))
        self.send(*[[launch(1), launch(32, 1)] * 3] * 3, first=4, kernels=named("old", "new"))
        (whole,) = self.daemon.items("regressions", kind="workload")
        old = self.daemon.items("kernels", q="old")[0]["id"]
        self.daemon.post("rules", json.dumps({"kernel_id": old, "muted": False,
                                              "degree_threshold": 0.5}))
        self.open(f"regressions/{whole['id']}")
        self.browser.click(".heading button", "Mute")
        self.assertIn("unmuted by themselves: old.", self.browser.text("dialog"))
        self.browser.click("dialog button", "Mute")
        self.await_state("Open", "Muted")
        self.assertEqual({rule["kernel_id"]: (rule["muted"], rule["degree_threshold"])
                          for rule in self.daemon.items("rules")},
                         {None: (True, None), old: (None, 0.5)})

    def test_signing_out_in_one_tab_takes_every_token_from_the_others(self):
        self.send(1, 1, 1, 8, 8, 8)
        path = f"regressions/{self.only_regression()['id']}"
        self.with_tokens()
        self.open(path)
        self.browser.press("read-secret" + ENTER)
        self.browser.click(".heading button", "Mute")
        self.browser.type("dialog input", "admin-secret" + ENTER)
        self.await_state("Open", "Muted")
        with self.browser.other_tab():
            self.open()
            self.browser.press("read-secret" + ENTER)
            self.browser.click("button", "Sign out")
            self.browser.find(".prompt")
        self.browser.type(".prompt [name=token]", "read-secret" + ENTER)
        self.decide("Accept")
        self.browser.find("dialog input")
        self.assertEqual(self.browser.texts(".heading .badge"), ["Open", "Muted"])

    def test_an_empty_daemon_can_be_signed_out_of_and_names_the_manuals_token_file(self):
        self.with_tokens()
        self.open()
        self.browser.press("read-secret" + ENTER)
        self.assertIn(" --token-file ingest.tokens ", self.browser.text("pre"))
        self.browser.click("button", "Sign out")
        self.assertEqual(self.browser.text(".prompt h1"), "Sign in")
