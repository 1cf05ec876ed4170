"""The components that inject pods, against a real kube-apiserver. The sidecar's script is run by
itself."""

import json
import os
import signal
import subprocess

import harness
from kubernetes_cluster import ClusterTestCase, MANIFESTS, by_name
from stand_ins import StandInTestCase, STORED

DEPLOYMENT = {
    "apiVersion": "apps/v1", "kind": "Deployment",
    "metadata": {"name": "serving", "labels": {"bankwatch": "inject"}},
    "spec": {"selector": {"matchLabels": {"app": "serving"}},
             "template": {"metadata": {"labels": {"app": "serving"}},
                          "spec": {"initContainers": [{"name": "fetch", "image": "fetch"}],
                                   "containers": [{"name": "model", "image": "model"},
                                                  {"name": "proxy", "image": "proxy"}]}}}}


class InjectionTest(ClusterTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for level in ("privileged", "baseline", "restricted"):
            cls.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {
                "name": level, "labels": {"pod-security.kubernetes.io/enforce": level}}})

    def apply_overlay(self, namespace, resources, *components):
        overlay = self.overlay(resources=["resources.json"],
                               components=[f"../inject/{name}" for name in components])
        (overlay / "resources.json").write_text(resources)
        self.kubectl("apply", "-n", namespace, "--validate=strict", "-k", overlay)

    def assert_is_injected(self, container):
        self.assertEqual(by_name(container["env"])["CUDA_INJECTION64_PATH"]["value"],
                         "/bankwatch/libbankwatch.so")
        self.assertEqual({mount["mountPath"] for mount in container["volumeMounts"]},
                         {"/bankwatch", "/var/spool/bankwatch"})

    def test_the_sidecar_variant_passes_restricted_pod_security(self):
        self.kubectl("apply", "-n", "restricted", "--validate=strict", "-k",
                     self.manifests / "example")
        pod = self.pod_of("restricted", "job/train")
        self.assertEqual(self.refusal("baseline", pod) + self.refusal("restricted", pod), "")
        self.assertEqual(by_name(pod["initContainers"])["bankwatch-ship"]["restartPolicy"],
                         "Always")
        (train,) = pod["containers"]
        self.assert_is_injected(train)
        self.assertEqual((train["name"], train["command"]), ("train", ["python", "train.py"]))
        self.assertIn("BANKWATCH_COMMIT", by_name(train["env"]))

    def test_the_node_variant_injects_only_the_first_container_and_needs_host_path(self):
        self.apply_overlay("privileged", json.dumps(DEPLOYMENT), "node-spool", "cupti")
        pod = self.pod_of("privileged", "deployment/serving")
        self.assertEqual(self.refusal("privileged", pod), "")
        self.assertIn("hostPath", self.refusal("baseline", pod))
        model, proxy = pod["containers"]
        self.assert_is_injected(model)
        self.assertEqual((model["name"], proxy["name"], proxy.get("env")), ("model", "proxy", None))
        self.assertIn("BANKWATCH_CUPTI", by_name(model["env"]))
        first = by_name(pod["initContainers"])
        self.assertEqual(set(first), {"bankwatch-library", "fetch"})
        self.assertIn("/usr/lib/bankwatch/cupti", first["bankwatch-library"]["command"])

    def test_a_workload_without_the_label_is_left_alone(self):
        plain = {**DEPLOYMENT, "metadata": {"name": "plain"}}
        self.apply_overlay("privileged", json.dumps(plain), "sidecar", "cupti")
        self.assertNotIn("bankwatch", json.dumps(self.pod_of("privileged", "deployment/plain")))


class SidecarTest(StandInTestCase):
    def start_sidecar(self, server, **variables):
        self.log = self.folder / "log"
        with self.log.open("wb") as log:
            process = subprocess.Popen([MANIFESTS / "sidecar-ship.sh"], stdout=log, stderr=log,
                                       env=harness.environment(
                                           PATH=f"{harness.BUILD}:{os.environ['PATH']}",
                                           BANKWATCH_SPOOL=str(self.folder),
                                           BANKWATCH_SERVER=server.url, **variables))
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        harness.wait_for(self.log.read_text, "the sidecar")
        return process

    def test_drains_on_sigterm_although_the_daemon_fails_at_first(self):
        server = self.server(lambda request: STORED if len(server.requests) > 1 else (503, {}))
        sidecar = self.start_sidecar(server)
        for number in range(3):
            (self.folder / "new").write_bytes(harness.batch())
            (self.folder / "new").rename(self.folder / f"{number}.jsonl")
        sidecar.send_signal(signal.SIGTERM)
        self.assertEqual(sidecar.wait(harness.PATIENCE_SECONDS), 0)
        self.assertEqual(list(self.folder.glob("*.jsonl")), [])
        self.assertEqual({request.path for request in server.requests}, {"/api/v1/batches"})

    def test_outlives_a_missing_token(self):
        (self.folder / "a.jsonl").write_bytes(harness.batch())
        token = self.folder / "token"
        sidecar = self.start_sidecar(self.server(), BANKWATCH_TOKEN_FILE=str(token))
        harness.wait_for(lambda: "token file" in self.log.read_text(), "the complaint")
        token.write_text("late\n")
        sidecar.send_signal(signal.SIGTERM)
        self.assertEqual(sidecar.wait(harness.PATIENCE_SECONDS), 0)
        self.assertEqual(list(self.folder.glob("*.jsonl")), [])
