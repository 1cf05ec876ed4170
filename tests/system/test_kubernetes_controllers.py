"""Injects the pods of a RayJob, LeaderWorkerSet, JobSet and Volcano Job as docs/kubernetes.md says,
and gives a real process the variables that such a pod would have. Their controllers do not run:
the tests add the labels and variables that those would."""

import json
import re
import shutil
import subprocess

import harness
from kubernetes_cluster import ClusterTestCase, by_name

JOBSET, LWS = "jobset.sigs.k8s.io/", "leaderworkerset.sigs.k8s.io/"


class ControllersTest(ClusterTestCase):
    def build(self, folder):
        """The one object that this kustomization makes."""
        return json.loads(self.kubectl("annotate", "--local", "-ojson", "-f-", "built=yes",
                                       input=self.kubectl("kustomize", folder).stdout).stdout)

    def inject(self, version, kind, spec):
        """The example, with another kind of job and the path that the docs give for it."""
        row = re.search(rf"^\| (?:Volcano )?{kind} \| `(spec\.[^`]+)`",
                        (harness.ROOT / "docs" / "kubernetes.md").read_text(), re.MULTILINE)
        folder = shutil.copytree(self.manifests / "example-rayjob", self.manifests / kind)
        (folder / "rayjob.yaml").write_text(json.dumps(
            {"apiVersion": version, "kind": kind, "metadata": {"name": "train"}, "spec": spec}))
        file = folder / "kustomization.yaml"
        file.write_text(re.sub(r'"spec\.rayClusterSpec.*"', f'"{row[1]}"', file.read_text()))
        return self.build(folder)["spec"]

    def run_of(self, template, name, labels=(), annotations=(), **variables):
        """The run's id in a pod of this template, whose workload must be vision/train."""
        self.assertEqual(self.refusal("default", template["spec"]), "")
        fields = {"metadata.name": name, "metadata.namespace": "vision", "spec.nodeName": "n1"}
        for part, items in (("labels", labels), ("annotations", annotations)):
            fields |= {f"metadata.{part}['{key}']": value for key, value in dict(items).items()}
        for item in template["spec"]["containers"][0]["env"]:
            variables[item["name"]] = item.get("value") or fields.get(
                item["valueFrom"]["fieldRef"]["fieldPath"], "")
        self.assertEqual(variables["CUDA_INJECTION64_PATH"], "/bankwatch/libbankwatch.so")
        run, workload, _ = subprocess.check_output(
            [harness.BUILD / "tests" / "test_identity_process", "--print"], text=True,
            env={"KUBERNETES_SERVICE_HOST": "cluster", **variables}).split()
        self.assertEqual(workload, "vision/train")
        return run

    def assert_pods_share_a_run_and_jobs_do_not(self, run_of, *jobs):
        runs = [run_of(0, *job) for job in jobs]
        self.assertEqual(run_of(1, *jobs[0]), runs[0])
        self.assertEqual(len(set(runs)), len(jobs), runs)

    def test_ray_job(self):
        cluster = self.build(self.manifests / "example-rayjob")["spec"]["rayClusterSpec"]
        self.assertNotIn("bankwatch", json.dumps(cluster["headGroupSpec"]))
        template = cluster["workerGroupSpecs"][0]["template"]
        self.assertIn("bankwatch-ship", by_name(template["spec"]["initContainers"]))
        self.assert_pods_share_a_run_and_jobs_do_not(
            lambda pod, name: self.run_of(template, f"{name}-gpu-worker-b4zz{'qr'[pod]}",
                                          RAY_CLUSTER_NAME=name),
            ["train-x7k2p"], ["train-m9c5w"])

    def test_leader_worker_set(self):
        spec = self.inject("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet",
                           {"leaderWorkerTemplate": {"size": 3}})
        self.assert_pods_share_a_run_and_jobs_do_not(
            lambda pod, replica, revision: self.run_of(
                spec["leaderWorkerTemplate"]["workerTemplate"], f"train-{replica}-{pod + 1}",
                {f"{LWS}name": "train", f"{LWS}template-revision-hash": revision},
                LWS_LEADER_ADDRESS=f"train-{replica}.train.vision", LWS_GROUP_SIZE="3"),
            (0, "5c5f"), (1, "5c5f"), (0, "7d9f"))

    def test_job_set(self):
        spec = self.inject("jobset.x-k8s.io/v1alpha2", "JobSet", {"replicatedJobs": [
            {"name": "gpu", "template": {"spec": {"parallelism": 2}}}]})
        self.assert_pods_share_a_run_and_jobs_do_not(
            lambda pod, uid, attempt: self.run_of(
                spec["replicatedJobs"][0]["template"]["spec"]["template"],
                f"train-gpu-0-{pod}-x7k2p",
                {f"{JOBSET}jobset-name": "train", f"{JOBSET}jobset-uid": uid,
                 f"{JOBSET}restart-attempt": attempt}, JOB_COMPLETION_INDEX=str(pod)),
            ("a", "0"), ("b", "0"), ("a", "1"))

    def test_volcano_job(self):
        spec = self.inject("batch.volcano.sh/v1alpha1", "Job", {"tasks": [{"name": "gpu"}]})
        self.assert_pods_share_a_run_and_jobs_do_not(
            lambda pod, uid, version: self.run_of(
                spec["tasks"][0]["template"], f"train-gpu-{pod}",
                annotations={"volcano.sh/job-name": "train", "volcano.sh/job-version": version,
                             "scheduling.k8s.io/group-name": f"train-{uid}"},
                VC_GPU_HOSTS="train-gpu-0.own-subdomain,train-gpu-1.own-subdomain"),
            ("a", "0"), ("b", "0"), ("a", "1"))
