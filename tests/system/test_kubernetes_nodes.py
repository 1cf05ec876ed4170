"""The manifests of the daemon, the shipper and the sampler, with Kubernetes' own DaemonSet
controller and made-up nodes. The tests change the nodes' labels as the GPU Operator does."""

import os
import re
import subprocess

import harness
from kubernetes_cluster import ClusterTestCase, by_name

NODES = "bankwatch-nodes"
CLIENT, PLUGIN, DISCOVERY = (f"nvidia.com/gpu.deploy.{name}"
                             for name in ("client", "device-plugin", "gpu-feature-discovery"))
GPU = {"nvidia.com/gpu.present": "true"}
LABELS = {
    "operator": {**GPU, CLIENT: "true", PLUGIN: "true", DISCOVERY: "true"},
    "older-operator": {**GPU, PLUGIN: "true", DISCOVERY: "true"},
    "own-device-plugin": {**GPU, PLUGIN: "false", DISCOVERY: "true"},
    "no-operator": GPU,
    "no-clients": {**GPU, CLIENT: "false", PLUGIN: "true", DISCOVERY: "true"},
    "no-gpu": {},
}
SHIPPING = sorted(set(LABELS) - {"no-gpu"})
SAMPLING = sorted(set(SHIPPING) - {"no-clients"})
CAP_PERFMON = 38


def node_of(pod):
    """Until it is scheduled, a DaemonSet's pod names its node only in its affinity."""
    required = pod["spec"]["affinity"]["nodeAffinity"]
    terms = required["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]
    return terms[0]["matchFields"][0]["values"][0]


class NodesTestCase(ClusterTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.start_daemon_set_controller()
        for name, labels in LABELS.items():
            cls.create({"apiVersion": "v1", "kind": "Node",
                        "metadata": {"name": name, "labels": labels},
                        "spec": {"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]}})

    def settled_pods(self):
        """Does the scheduler's and the kubelets' part: binds new pods and removes deleted ones."""
        while True:
            pods = self.get(NODES, "pods")["items"]
            new = [pod for pod in pods if "nodeName" not in pod["spec"]]
            gone = [pod["metadata"]["name"] for pod in pods
                    if "deletionTimestamp" in pod["metadata"]]
            if not new and not gone:
                return pods
            if new:
                self.create({"apiVersion": "v1", "kind": "List", "items": [
                    {"apiVersion": "v1", "kind": "Binding", "target": {"name": node_of(pod)},
                     "metadata": {"name": pod["metadata"]["name"]}} for pod in new]}, "-n", NODES)
            if gone:
                self.kubectl("delete", "pod", "-n", NODES, "--force", *gone, check=False)

    def await_pods(self, container, nodes):
        """Waits until just these nodes have one pod each with that container. Returns the pods."""
        pods = []

        def is_so():
            pods[:] = [pod for pod in self.settled_pods()
                       if container in by_name(pod["spec"]["containers"])]
            return sorted(map(node_of, pods)) == nodes

        harness.wait_for(is_so, f"{container} on {nodes}")
        return {node_of(pod): pod for pod in pods}


class DefaultTest(NodesTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.create({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass",
                    "metadata": {"name": "nvidia"}, "handler": "nvidia"})
        cls.kubectl("apply", "--validate=strict", "-k", cls.manifests)

    def sampler(self):
        return self.await_pods("sample", SAMPLING)["operator"]["spec"]

    def test_pods_are_admitted_where_they_go_and_their_flags_exist(self):
        daemon = self.pod_of("bankwatch", "statefulset/bankwatch")
        shipper = self.await_pods("ship", SHIPPING)["operator"]["spec"]
        self.assertEqual(self.refusal("bankwatch", daemon), "")
        self.assertIn("violates PodSecurity", self.refusal("bankwatch", shipper))
        containers = [container for pod in (daemon, shipper, self.sampler())
                      for container in pod["containers"]]
        self.assertEqual([each["name"] for each in containers], ["serve", "ship", "sample"])
        for container in containers:
            result = harness.bankwatch(*container["args"], "--help")
            self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_only_the_sampler_leaves_while_the_operator_pauses_a_node(self):
        def relabel(value):
            for node in SHIPPING:
                changes = [f"{key}={value}" for key, usual in LABELS[node].items()
                           if ".deploy." in key and usual == "true"]
                if changes:
                    self.kubectl("label", "--overwrite", "node", node, *changes)

        def shippers():
            return {pod["metadata"]["uid"] for pod in self.await_pods("ship", SHIPPING).values()}

        before = shippers()
        self.await_pods("sample", SAMPLING)
        for reason in ("paused-for-driver-upgrade", "paused-for-mig-change"):
            relabel(reason)
            self.await_pods("sample", ["no-operator"])
            relabel("true")
            self.await_pods("sample", SAMPLING)
        self.assertEqual(shippers(), before)

    def test_the_sampler_has_the_node_selector_by_which_the_operator_waits_for_it(self):
        self.assertEqual(self.sampler()["nodeSelector"][CLIENT], "true")

    def test_the_container_starts_with_what_a_hardened_toolkit_asks_for(self):
        pod = self.sampler()
        (container,) = pod["containers"]
        self.assertEqual(pod["runtimeClassName"], "nvidia")
        self.assertEqual(by_name(container["env"])["NVIDIA_VISIBLE_DEVICES"]["value"], "all")
        self.assertIn("SYS_ADMIN", container["securityContext"]["capabilities"]["add"])

    def test_the_sampler_itself_keeps_only_perfmon(self):
        (container,) = self.sampler()["containers"]
        added = "".join(f",+{name.lower()}"
                        for name in container["securityContext"]["capabilities"]["add"])
        as_container = ["setpriv", f"--bounding-set=-all{added}", f"--inh-caps=-all{added}"]
        if subprocess.run([*as_container, "true"], capture_output=True).returncode:
            self.skipTest("this needs root, with the container's capabilities")
        stand_in = self.folder / "bankwatch"
        stand_in.write_text("#!/bin/sh\ncat /proc/self/status\n")
        stand_in.chmod(0o755)
        status = subprocess.check_output([*as_container, *container["command"]], text=True,
                                         env={"PATH": f"{self.folder}:{os.environ['PATH']}"})
        held = {name: int(bits, 16) for name, bits in re.findall(r"Cap(\w+):\s(\w+)", status)}
        perfmon = 1 << CAP_PERFMON
        self.assertEqual(held, {"Inh": 0, "Prm": perfmon, "Eff": perfmon, "Bnd": perfmon, "Amb": 0})


class NriTest(NodesTestCase):
    """With its NRI plugin, the operator makes no RuntimeClass."""

    def test_the_shipper_runs_by_default_and_the_sampler_with_its_component(self):
        self.kubectl("apply", "--validate=strict", "-k", self.manifests)
        self.await_pods("ship", SHIPPING)
        self.kubectl("apply", "--validate=strict", "-k",
                     self.overlay(resources=["../nodes"], components=["../sampler-nri"]))
        for pod in self.await_pods("sample", SAMPLING).values():
            self.assertEqual(pod["metadata"]["annotations"]["nvidia.cdi.k8s.io/container.sample"],
                             "management.nvidia.com/gpu=all")


class PostgresqlTest(ClusterTestCase):
    def test_two_daemons_get_their_database_from_a_secret_and_have_no_volume(self):
        self.kubectl("apply", "--validate=strict", "-k",
                     self.overlay(resources=["../daemon"], components=["../postgresql"]))
        self.assertEqual(self.get("bankwatch", "statefulset/bankwatch")["spec"]["replicas"], 2)
        pod = self.pod_of("bankwatch", "statefulset/bankwatch")
        self.assertEqual(self.refusal("bankwatch", pod), "")
        self.assertEqual([volume["name"] for volume in pod["volumes"]], ["tokens", "tmp"])
        (serve,) = pod["containers"]
        self.assertEqual([flag for flag in serve["args"] if flag.startswith("--db")], [])
        self.assertEqual(serve["env"][0]["name"], "BANKWATCH_DB")
        self.assertEqual(self.get("bankwatch", "pdb/bankwatch")["spec"]["maxUnavailable"], 1)
