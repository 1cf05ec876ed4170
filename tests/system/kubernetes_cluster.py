"""A real Kubernetes control plane on loopback. It has no kubelet, so pods are made, validated and
admitted, but none runs."""

import json
import os
import pathlib
import shutil
import socket
import subprocess
import tempfile
import unittest

import harness
from guarded import make_certificate

MANIFESTS = harness.ROOT / "deploy" / "kubernetes"
MISSING = [name for name in ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl")
           if not shutil.which(name)]


def free_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]


def by_name(items):
    return {item["name"]: item for item in items}


@unittest.skipIf(MISSING, f"no {', '.join(MISSING)}")
class ClusterTestCase(unittest.TestCase):
    """Each subclass has a cluster of its own, and a copy of the manifests in `manifests`."""

    @classmethod
    def launch(cls, *command):
        with (cls.folder / f"{command[0]}.log").open("wb") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log,
                                       env={"PATH": os.environ["PATH"]})
        cls.addClassCleanup(process.wait)
        cls.addClassCleanup(process.kill)
        return process

    @classmethod
    def setUpClass(cls):
        cls.folder = folder = pathlib.Path(tempfile.mkdtemp(prefix="bankwatch-test-"))
        cls.addClassCleanup(shutil.rmtree, folder)
        cls.manifests = shutil.copytree(MANIFESTS, folder / "manifests")
        certificate, key = make_certificate(folder, "server")
        token, port, etcd = os.urandom(16).hex(), free_port(), f"http://127.0.0.1:{free_port()}"
        (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
        (folder / "config").write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "clusters": [{"name": "test", "cluster": {
                "server": f"https://127.0.0.1:{port}",
                "certificate-authority": str(certificate)}}]}))
        peer = f"http://127.0.0.1:{free_port()}"
        cls.launch("etcd", f"--data-dir={folder}/etcd", f"--listen-client-urls={etcd}",
                   f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peer}",
                   f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}")
        # No controller makes the namespaces' service accounts, or marks nodes as ready.
        server = cls.launch(
            "kube-apiserver", f"--etcd-servers={etcd}", "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
            f"--secure-port={port}", f"--tls-cert-file={certificate}",
            f"--tls-private-key-file={key}", f"--token-auth-file={folder}/tokens",
            "--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/24",
            f"--service-account-key-file={certificate}",
            f"--service-account-signing-key-file={key}", "--service-account-issuer=test",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")

        def is_ready():
            if server.poll() is not None:
                raise AssertionError((folder / "kube-apiserver.log").read_text()[-3000:])
            return cls.kubectl("get", "--raw=/readyz", check=False).returncode == 0

        harness.wait_for(is_ready, "kube-apiserver")

    @classmethod
    def start_daemon_set_controller(cls):
        cls.launch("kube-controller-manager", f"--kubeconfig={cls.folder}/config",
                   "--controllers=daemonset", "--leader-elect=false", "--secure-port=0")

    @classmethod
    def kubectl(cls, *arguments, check=True, **options):
        result = subprocess.run(
            ["kubectl", f"--kubeconfig={cls.folder}/config", f"--cache-dir={cls.folder}/cache",
             *map(str, arguments)],
            capture_output=True, text=True, timeout=harness.PATIENCE_SECONDS, **options)
        if check and (result.returncode or result.stderr):
            raise AssertionError(f"kubectl {arguments}: {result.stderr}")
        return result

    @classmethod
    def create(cls, thing, *flags, **options):
        return cls.kubectl("create", "-f-", *flags, input=json.dumps(thing), **options)

    @classmethod
    def get(cls, namespace, name):
        return json.loads(cls.kubectl("get", "-n", namespace, name, "-ojson").stdout)

    @classmethod
    def overlay(cls, **kustomization):
        """A new folder beside the manifests' own, with this kustomization."""
        folder = pathlib.Path(tempfile.mkdtemp(dir=cls.manifests))
        (folder / "kustomization.yaml").write_text(json.dumps(kustomization))
        return folder

    def pod_of(self, namespace, name):
        found = self.get(namespace, name)
        pod = found["spec"]["template"]["spec"]
        for claim in found["spec"].get("volumeClaimTemplates", []):
            pod["volumes"].append({"name": claim["metadata"]["name"],
                                   "persistentVolumeClaim": {"claimName": "claim"}})
        return pod

    def refusal(self, namespace, pod):
        """Pod security judges pods, not their templates. "" if it is admitted."""
        thing = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": pod}
        return self.create(thing, "-n", namespace, "--dry-run=server", check=False).stderr
