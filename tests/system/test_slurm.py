"""The TaskProlog by itself, and under a real Slurm of one node in a network of its own."""

import json
import os
import pathlib
import shutil
import subprocess
import tempfile
import time
import unittest

import harness

DOUBLE = harness.BUILD / "tests" / "double"
MISSING = [name for name in ("munged", "slurmctld", "slurmd", "srun", "ip", "nsenter")
           if not shutil.which(name)]
NOBODY = 65534

CONFIGURATION = """
ClusterName=east
SlurmctldHost=localhost
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/slurmd
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SchedulerParameters=batch_sched_delay=0
MailProg=/bin/true
SlurmdParameters=config_overrides
TaskProlog={folder}/site-prolog
Prolog={folder}/node-prolog
NodeName=localhost CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""

# This shell is the first process of its namespace, so every daemon ends with it.
CLUSTER = """
set -e
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # getaddrinfo wants an address besides 127.0.0.1
hostname localhost
head -c 128 /dev/urandom >munge.key
chmod 600 munge.key
munged --force --key-file=$PWD/munge.key --socket=$PWD/munge.socket --pid-file=$PWD/munge.pid \\
  --seed-file=$PWD/munge.seed --log-file=$PWD/munge.log
slurmctld -D &
slurmd -D &
touch started
wait
"""


class Site:
    """A folder with the prolog, a library beside it and a spool."""

    def __init__(self, clean_up):
        self.folder = pathlib.Path(tempfile.mkdtemp(prefix="bankwatch-test-")).resolve()
        clean_up(shutil.rmtree, self.folder)
        self.folder.chmod(0o755)
        self.prolog = shutil.copy(harness.ROOT / "deploy/slurm/task-prolog.sh", self.folder)
        self.library = self.folder / "libbankwatch.so"
        self.library.touch()
        self.spool = self.folder / "spool"
        self.spool.mkdir()
        self.spool.chmod(0o1733)

    def checkout(self):
        """A new repository on main, with one commit of one file."""
        checkout = pathlib.Path(tempfile.mkdtemp(prefix="my project ", dir=self.folder))
        (checkout / "kernel.cu").write_text(checkout.name)
        git(checkout, "init", "-b", "main")
        git(checkout, "add", ".")
        git(checkout, "commit", "-m", "First")
        return checkout, git(checkout, "rev-parse", "HEAD")


def git(checkout, *arguments):
    return subprocess.run(["git", "-c", "user.name=test", "-c", "user.email=test@localhost",
                           *arguments], cwd=checkout, check=True, capture_output=True, text=True,
                          env={"PATH": os.environ["PATH"]}).stdout.strip()


class PrologTest(unittest.TestCase):
    def setUp(self):
        self.site = Site(self.addCleanup)
        self.checkout, self.commit = self.site.checkout()

    def task(self, *defaults, shell="sh", **variables):
        """The environment that Slurm would make of the prolog's output."""
        variables = {"SLURM_JOB_ID": "7", "SLURM_SUBMIT_DIR": str(self.checkout), **variables}
        result = subprocess.run([shutil.which(shell), self.site.prolog,
                                 f"BANKWATCH_SPOOL={self.site.spool}", *defaults], env=variables,
                                capture_output=True, text=True, timeout=harness.PATIENCE_SECONDS)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        for line in result.stdout.splitlines():
            self.assertRegex(line, r"^(export [A-Z0-9_]+=.|unset [A-Z0-9_]+$)")
            name, _, value = line.split(" ", 1)[1].partition("=")
            variables[name] = value
        return {name: value for name, value in variables.items() if value}

    def revision(self, **variables):
        task = self.task(**variables)
        self.assertEqual(task["CUDA_INJECTION64_PATH"], str(self.site.library))
        return task.get("BANKWATCH_COMMIT"), task.get("BANKWATCH_BRANCH")

    def test_revisions(self):
        (self.checkout / "slurm-7.out").touch()
        self.assertEqual(self.revision(), (self.commit, "main"))
        git(self.checkout, "tag", "main")
        self.assertEqual(self.revision(), (self.commit, "main"))
        git(self.checkout, "checkout", "-b", "fix/$(pad)'é")
        self.assertEqual(self.revision(), (self.commit, "fix/$(pad)'é"))
        git(self.checkout, "checkout", "--detach")
        (self.checkout / "kernel.cu").write_text("changed")
        self.assertEqual(self.revision(), (self.commit, "detached+dirty"))
        git(self.checkout, "checkout", "--orphan", "unborn")
        for folder in (self.checkout, self.site.spool, self.site.folder / "gone", ""):
            self.assertEqual(self.revision(SLURM_SUBMIT_DIR=str(folder)), (None, None))

    def test_the_users_word_counts_and_an_inherited_revision_does_not(self):
        self.assertEqual(self.revision(BANKWATCH_COMMIT="mine"), ("mine", None))
        self.assertEqual(self.revision(BANKWATCH_BRANCH="mine"), (self.commit, "mine"))
        script = self.task()
        git(self.checkout, "commit", "--allow-empty", "-m", "Second")
        self.assertEqual(self.revision(**script), (self.commit, "main"))
        self.assertEqual(self.revision(**{**script, "BANKWATCH_COMMIT": "mine"}), ("mine", None))
        script["SLURM_JOB_ID"] = "8"
        self.assertEqual(self.revision(**script), (git(self.checkout, "rev-parse", "HEAD"), "main"))
        self.assertEqual(self.revision(**{**script, "SLURM_SUBMIT_DIR": "/"}), (None, None))

    def test_the_sites_defaults_yield_to_the_jobs_settings(self):
        task = self.task("BANKWATCH_PERIOD=1m", "BANKWATCH_LABELS=a=b, c=*", "not a default",
                         BANKWATCH_PERIOD="5s")
        self.assertEqual((task["BANKWATCH_PERIOD"], task["BANKWATCH_LABELS"]), ("5s", "a=b, c=*"))

    def test_stays_out(self):
        for variables in [{"BANKWATCH_DISABLE": "1"}, {"BANKWATCH_SPOOL": "/no/such/folder"},
                          {**self.task(), "BANKWATCH_DISABLE": "yes"}]:
            self.assertNotIn("CUDA_INJECTION64_PATH", self.task(**variables))
        self.assertEqual(self.task(CUDA_INJECTION64_PATH="/t.so")["CUDA_INJECTION64_PATH"], "/t.so")
        self.assertEqual(self.revision(BANKWATCH_DISABLE="Off"), (self.commit, "main"))
        self.site.library.unlink()
        self.assertNotIn("CUDA_INJECTION64_PATH", self.task())

    def test_survives_the_jobs_environment(self):
        for shell in ("sh", "bash"):
            self.assertEqual(self.revision(shell=shell, PATH="/nowhere", GIT_DIR="/nowhere",
                                           IFS="/", SHELLOPTS="errexit:nounset"),
                             (self.commit, "main"))

    def test_gives_up_on_a_file_system_that_does_not_answer(self):
        for name, expected in [("index", (self.commit, "main+unchecked")), ("HEAD", (None, None))]:
            (self.checkout / ".git" / name).unlink()
            os.mkfifo(self.checkout / ".git" / name)
            self.assertEqual(self.revision(), expected)


def can_isolate():
    return os.geteuid() == 0 and subprocess.run(["unshare", "-nupf", "--mount-proc", "true"],
                                                capture_output=True).returncode == 0


@unittest.skipIf(MISSING, f"no {', '.join(MISSING)}")
@unittest.skipUnless(can_isolate(), "Slurm needs root, and namespaces of its own")
class SlurmTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.site = site = Site(cls.addClassCleanup)
        folder = site.folder
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # v2 would want systemd
        (folder / "site-prolog").write_text(
            f"#!/bin/sh\n{site.prolog} BANKWATCH_SPOOL={site.spool}\nexit 0\n")
        (folder / "site-prolog").chmod(0o755)
        (folder / "node-prolog").write_text(
            f"#!/bin/sh\n{harness.ROOT}/deploy/slurm/prolog.sh {folder}/accounts\n")
        (folder / "node-prolog").chmod(0o755)
        cls.variables = {"PATH": os.environ["PATH"], "SLURM_CONF": str(folder / "slurm.conf")}
        with (folder / "log").open("wb") as log:
            cls.cluster = subprocess.Popen(
                ["unshare", "-nupf", "--mount-proc", "--kill-child", "sh", "-c", CLUSTER],
                cwd=folder, env=cls.variables, stdout=log, stderr=log)
        cls.addClassCleanup(cls.cluster.wait)
        cls.addClassCleanup(cls.cluster.kill)

        def is_up():
            time.sleep(0.2)
            return (folder / "started").exists() and "idle" in cls.submit(folder, "sinfo").stdout

        try:
            harness.wait_for(is_up, "Slurm")
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{(folder / 'log').read_text()[-3000:]}") from None

    @classmethod
    def submit(cls, folder, *command, **variables):
        """Runs one of Slurm's commands as an ordinary user."""
        return subprocess.run(
            ["nsenter", "-t", str(cls.cluster.pid), "-n", "-u", f"-S{NOBODY}", f"-G{NOBODY}",
             *command], cwd=folder, env={**cls.variables, **variables}, capture_output=True,
            text=True, timeout=2 * harness.PATIENCE_SECONDS)

    def setUp(self):
        self.checkout, self.commit = self.site.checkout()
        subprocess.run(["chown", "-R", str(NOBODY), self.checkout], check=True)

    def srun(self, *arguments, **variables):
        result = self.submit(self.checkout, "srun", "--quiet", *arguments, **variables)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout.splitlines()

    def test_every_task_is_injected_even_with_a_cleared_environment(self):
        show = 'echo "$CUDA_INJECTION64_PATH $BANKWATCH_COMMIT $BANKWATCH_BRANCH"'
        for flags in ([], ["--export=NONE"]):
            self.assertEqual(self.srun("-n2", *flags, "/bin/sh", "-c", show),
                             [f"{self.site.library} {self.commit} main"] * 2)

    def test_the_user_may_opt_out_and_keeps_the_status(self):
        show = ("sh", "-c", 'echo "[$CUDA_INJECTION64_PATH]"')
        self.assertEqual(self.srun(*show, BANKWATCH_DISABLE="1"), ["[]"])
        self.assertEqual(self.srun(*show, CUDA_INJECTION64_PATH="/tool.so"), ["[/tool.so]"])
        self.assertEqual(self.submit(self.checkout, "srun", "sh", "-c", "exit 7").returncode, 7)

    def test_the_account_is_noted_as_slurm_has_it(self):
        show = ("printenv", "SLURM_JOB_ACCOUNT")
        self.assertEqual(self.srun("--account=speech", *show, SLURM_JOB_USER="root"), ["speech"])
        self.srun("--account=../up", "true")
        self.assertIn("nobody:speech", os.listdir(self.site.folder / "accounts"))
        self.assertEqual({path.name for path in self.site.folder.rglob("*:*")} - {"nobody:asr"},
                         {"nobody:speech"})

    def test_jobs_run_when_bankwatch_is_half_removed(self):
        for path in (self.site.library, self.site.spool, pathlib.Path(self.site.prolog)):
            away = path.rename(path.with_name("away"))
            try:
                self.assertEqual(self.srun("sh", "-c", 'echo "[$CUDA_INJECTION64_PATH]"'), ["[]"])
            finally:
                away.rename(path)

    @unittest.skipUnless(DOUBLE.exists(), "no CUPTI headers, so no library")
    def test_a_batch_jobs_ranks_write_one_run_with_its_commit(self):
        """With the stand-ins for NVIDIA's libraries, which show nothing about a GPU."""
        shutil.copy(harness.BUILD / "libbankwatch.so", self.site.library)
        for name in ("double_job", "libcuda.so.1", "libcupti.so"):
            shutil.copy(DOUBLE / name, self.checkout)
        stop = self.checkout / "stop"
        (self.checkout / "rank").write_text("until [ -e stop ]; do sleep 0.1; done | ./double_job")
        result = self.submit(self.checkout, "sbatch", "--parsable", "-n2", "-J", "gpt", "-Aasr",
                             "--wrap", "srun sh rank; touch done",
                             LD_LIBRARY_PATH=str(self.checkout),
                             BANKWATCH_CUPTI=str(self.checkout / "libcupti.so"))
        self.assertEqual(result.returncode, 0, result.stderr)

        def windows():
            headers = [json.loads(path.read_text().partition("\n")[0])
                       for path in self.site.spool.glob("*.jsonl")]
            return {header["source"]["rank"]: header["run"] for header in headers
                    if header["launches"]}

        try:
            harness.wait_for(lambda: len(windows()) == 2, "both ranks' batches")
        finally:
            stop.touch()
        harness.wait_for((self.checkout / "done").exists, "the job's end")
        runs = windows()
        self.assertEqual(runs[0], runs[1])
        expected = {"workload": "nobody/gpt", "job": result.stdout.strip(), "user": "nobody",
                    "account": "asr", "cluster": "east", "commit": self.commit, "branch": "main"}
        self.assertEqual({name: runs[0].get(name) for name in expected}, expected)
