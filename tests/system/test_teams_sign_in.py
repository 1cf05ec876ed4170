"""Teams' tokens, and people who sign in through a proxy."""

import base64
import http.client
import json
import os
import shutil
import socket
import subprocess
import types
import unittest

from harness import ROOT, bankwatch, wait_for
from teams import TEAMS, Client, TeamsTestCase

NGINX = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
SECRET = "proxy-s3cret"


class TokensTest(TeamsTestCase):
    def test_a_token_has_the_teams_of_each_right_and_a_name(self):
        self.write_tokens("read", "mixed", "two team=a", "two\tteam=b,c \u00a0name=Bob")
        self.write_tokens("admin", "mixed team=speech", "deleter team=speech")
        self.vision.send_runs(1)
        self.assertEqual(self.client("two").get("me"),
                         {"name": "Bob", "via": "token", "teams": ["a", "b", "c"],
                          "rights": ["read"]})
        self.assert_holds(self.client("deleter").get("me"), teams=["speech"],
                          rights=["triage", "admin"])
        self.assertEqual(len(self.client("mixed").items("runs")), 1)
        self.assertEqual(self.client("mixed").request("DELETE", "runs/r1").status, 404)

    def test_tokens_come_and_go_without_a_restart_and_outlast_a_bad_file(self):
        self.write_tokens("read", "new team=vision")
        self.assertEqual(self.client("new").request("GET", "runs").status, 200)
        self.write_tokens("read", "new team=")
        self.assertEqual(self.client("new").get("me")["teams"], ["vision"])
        self.assertIn("its tokens stay as they were", self.daemon.log)
        self.write_tokens("read")
        self.assertEqual(self.client("new").request("GET", "runs").status, 401)

    def test_a_slip_in_a_line_never_gives_a_token_every_team(self):
        for right, line in [("read", "s3cret team ="), ("read", "s3cret team="),
                            ("read", "s3cret teams=a"), ("read", "s3cret Team=a"),
                            ("read", "s3cret\nteam=a"), ("read", "s3cret # team=a"),
                            ("read", "s3cret team=a, b"), ("read", 's3cret team="a"'),
                            ("read", "s3cret namespace=a"), ("ingest", "s3cret team=a,b"),
                            ("ingest", "s3cret team=a namespace=b")]:
            with self.subTest(line):
                (self.folder / "bad").write_text(line)
                result = bankwatch("serve", "--listen=127.0.0.1:0", f"--db={self.folder}/other.db",
                                   f"--{right}-token-file={self.folder}/bad")
                self.assertEqual(result.returncode, 2)
                self.assertNotIn("s3cret", result.stderr)

    def test_a_command_sends_only_the_token_of_such_a_line(self):
        (self.folder / "own").write_text("vision team=vision name=vision-bot\n")
        self.vision.send_runs(1, workload="ours")
        self.speech.send_runs(1, workload="theirs")
        result = bankwatch("top", "--json", "--server", self.daemon.url, "--token-file",
                           self.folder / "own")
        self.assertEqual([item["workload"] for item in json.loads(result.stdout)["items"]],
                         ["ours"])


class ProxyTestCase(TeamsTestCase):
    def setUp(self):
        super().setUp()
        (self.folder / "secret").write_text(SECRET)
        self.write_teams({**TEAMS, "maps": {"users": "u2", "groups": "gis"},
                          "ops": {"users": "op", "all_teams": "admin"},
                          "finance": {"users": "fin", "all_teams": "read"}})
        self.restart(f"--proxy-secret-file={self.folder}/secret")
        for user in ("u1", "u3"):
            self.site.send_runs(1, 16, prefix=f"{user}-", user=user)


class ProxyTest(ProxyTestCase):
    def user(self, name, **headers):
        return Client(self.daemon, {"X-Bankwatch-Proxy-Secret": SECRET, "X-Forwarded-User": name,
                                    **headers})

    def test_the_header_is_believed_only_beside_the_secret(self):
        for headers in [{"X-Forwarded-User": "op"}, {"X-Bankwatch-Proxy-Secret": SECRET},
                        {"X-Forwarded-User": "op", "X-Bankwatch-Proxy-Secret": "site"},
                        {"X-Forwarded-User": "op", "X-Bankwatch-Proxy-Secret": ""},
                        {"X-Forwarded-User": "", "X-Bankwatch-Proxy-Secret": SECRET},
                        {"X-Forwarded-User": "op", "Authorization": f"Bearer {SECRET}"}]:
            self.assertEqual(Client(self.daemon, headers).request("GET", "runs").status, 401)
        self.assertEqual(self.vision.request("GET", "me", headers={"X-Forwarded-User": "op"}).json,
                         self.vision.get("me"))
        connection = http.client.HTTPConnection("127.0.0.1", self.daemon.port)
        self.addCleanup(connection.close)
        connection.putrequest("GET", "/api/v1/runs")
        for header in [("x-forwarded-user", "op"), *self.user("u1").headers.items()]:
            connection.putheader(*header)
        connection.endheaders()
        self.assertEqual(connection.getresponse().status, 401)

    def test_a_user_has_their_teams_and_what_those_may_do(self):
        self.assertEqual(self.user("u2", Authorization="Bearer the-proxy's-own").get("me"),
                         {"name": "u2", "via": "proxy", "teams": ["vision", "maps"],
                          "rights": ["read", "triage"]})
        refusal = self.user("u9").request("GET", "me")
        self.assertEqual(refusal.status, 403)
        self.assertIn("u9, who is in no team", refusal.text)
        accept = f"regressions/{self.speech.items('regressions')[0]['id']}/accept"
        for name, runs, statuses in [("u2", 2, [404, 403, 403]), ("fin", 4, [404, 403, 403]),
                                     ("u3", 2, [200, 403, 403]), ("op", 4, [200, 200, 403])]:
            user = self.user(name)
            self.assertEqual(len(user.items("runs")), runs, name)
            self.assertEqual([user.request(*request).status for request in
                              [("POST", accept), ("DELETE", "runs/u3-1"), ("POST", "batches")]],
                             statuses, name)
        self.write_teams({"speech": {"users": "u9"}})
        self.assertEqual(self.user("u9").get("me")["teams"], ["speech"])
        self.assertEqual(self.user("u3").request("GET", "runs").status, 403)

    def test_groups_count_only_from_a_header_that_was_named(self):
        user = self.user("u9", **{"X-Forwarded-Groups": "staff, gis"})
        self.assertEqual(user.request("GET", "me").status, 403)
        self.restart("--proxy-groups-header=X-Forwarded-Groups")
        self.assertEqual(user.get("me")["teams"], ["maps"])

    def test_a_proxy_alone_closes_the_daemon_to_others(self):
        self.daemon.flags = [flag for flag in self.daemon.flags if "token" not in flag]
        self.restart()
        self.assertEqual(self.daemon.request("GET", "/api/v1/runs").status, 401)
        self.assertEqual(len(self.user("u1").items("runs")), 2)


@unittest.skipUnless(NGINX, "nginx is not installed")
class NginxTest(ProxyTestCase):
    """With the configuration that is shipped, less its TLS."""

    def setUp(self):
        super().setUp()
        with socket.socket() as holder:
            holder.bind(("127.0.0.1", 0))
            self.nginx = types.SimpleNamespace(port=holder.getsockname()[1])
        self.public_url = f"http://127.0.0.1:{self.nginx.port}"
        self.restart("--public-url", self.public_url, "--proxy-groups-header=X-Forwarded-Groups")
        site = (ROOT / "deploy" / "nginx" / "bankwatch.conf").read_text()
        for old, new in [("443 ssl", f"127.0.0.1:{self.nginx.port}"), ("ssl_cert", "#"),
                         ("/etc/bankwatch", str(self.folder)), ("REPLACE_WITH_THE_SECRET", SECRET),
                         ("http://127.0.0.1:8632", self.daemon.url)]:
            self.assertIn(old, site)
            site = site.replace(old, new)
        (self.folder / "htpasswd").write_text("u1:{PLAIN}pw\nu3:{PLAIN}pw\n")
        paths = "".join(f"{kind}_temp_path {self.folder}/{kind};"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {self.folder}/pid; events {{}}"
            f" http {{ access_log off; {paths}\n{site} }}")
        process = subprocess.Popen([NGINX, "-e", self.folder / "nginx.log", "-c",
                                    self.folder / "nginx.conf"])
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)
        wait_for((self.folder / "pid").exists, "nginx")

    def user(self, name, password="pw", **headers):
        credentials = base64.b64encode(f"{name}:{password}".encode()).decode()
        return Client(self.nginx, {"Authorization": f"Basic {credentials}", **headers})

    def test_a_member_sees_and_triages_their_own_whatever_headers_they_add(self):
        user = self.user("u1", **{"X-Forwarded-User": "op", "X-Forwarded-Groups": "gis",
                                  "Origin": self.public_url})
        self.assert_holds(user.get("me"), name="u1", teams=["vision"])
        self.assertIn("<title>", user.request("GET", "/").text)
        self.assertEqual(set(user.teams_of_runs().values()), {"vision"})
        (regression,) = user.items("regressions")
        path = f"regressions/{regression['id']}/accept"
        self.assertEqual(self.user("u3").request("POST", path).status, 404)
        self.assertEqual(self.user("u1", "wrong").request("POST", path).status, 401)
        elsewhere = self.user("u1", Origin="https://other.example")
        self.assertEqual(elsewhere.request("POST", path).status, 403)
        user.post(path, {"reason": "on purpose"})
        (change,) = self.site.items("changes")
        self.assert_holds(change, who="u1", action="accept", reason="on purpose")
