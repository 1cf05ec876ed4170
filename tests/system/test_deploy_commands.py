"""The shell commands inside the sampler's systemd unit and the Containerfile, run on made-up
folders. Neither systemd nor an image builder takes part."""

import os
import pathlib
import re
import shlex
import subprocess
import tempfile
import unittest

import harness

DEPLOY = harness.ROOT / "deploy"


class FolderTestCase(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


class SamplerUnitTest(FolderTestCase):
    unit = (DEPLOY / "systemd" / "bankwatch-sample.service").read_text()

    def test_asks_for_the_device_files_of_every_gpu(self):
        for bus, minor in (("3b", 10), ("5e", 0), ("86", 3)):
            self.write(f"gpus/0000:{bus}:00.0/information",
                       f"Model: \t\t NVIDIA H100\nDevice Minor: \t {minor}\nGPU Excluded:\t No\n")
        self.write("nvidia-modprobe", '#!/bin/sh\necho "$@"\n').chmod(0o755)
        calls = [subprocess.check_output(
            shlex.split(line.replace("$$", "$").replace("/proc/driver/nvidia", str(self.folder))),
            env={"PATH": f"{self.folder}:{os.environ['PATH']}"}, text=True)
            for line in re.findall(r"^ExecStartPre=-\+(.*)", self.unit, re.MULTILINE)]
        # With --unified-memory, every -c is a file of unified memory, so GPUs need another call.
        self.assertEqual(calls, ["--unified-memory -c 0\n", "-c 255 -c 10 -c 0 -c 3\n"])

    def test_the_device_policy_lets_them_be_made(self):
        self.assertIn("\nDeviceAllow=char-nvidia* rwm\n", self.unit)


class ContainerfileTest(FolderTestCase):
    text = (DEPLOY / "Containerfile").read_text().replace("\\\n", "")

    def build_stage(self, stage, cupti_version):
        files = "cuda/targets/x86_64-linux"
        self.write(f"{files}/include/cupti_version.h",
                   f"#define CUPTI_API_VERSION {cupti_version}\n")
        for name in ("cupti.so.2025", "nvperf_host.so", "nvperf_target.so", "cupti_static.a"):
            library = self.write(f"{files}/lib/lib{name}")
        library.with_name("libcupti.so").symlink_to("libcupti.so.2025")
        lines = self.text.split(f" AS {stage}\n")[1].split("\nFROM ")[0]
        commands = re.findall(r"^RUN (.*)", lines, re.MULTILINE)
        script = "".join(f"({command}) || exit\n" for command in commands)
        script = script.replace("/usr/local/", "./").replace(" /cupti", " ./cupti")
        return subprocess.run(["sh", "-c", script], cwd=self.folder, capture_output=True, text=True)

    def assert_copies_cupti_with_what_it_loads(self, stage, cupti_version):
        self.assertEqual(self.build_stage(stage, cupti_version).returncode, 0)
        self.assertEqual({path.name for path in (self.folder / "cupti").iterdir() if path.exists()},
                         {"libcupti.so", "libcupti.so.2025", "libnvperf_host.so",
                          "libnvperf_target.so"})

    def test_the_sampler_may_choose_between_cuda_12_9_and_13(self):
        older, newer = re.findall(r"CUDA_IMAGE=nvidia/cuda:(\d+\.\d+)\.\d+-devel", self.text)
        self.assertEqual((older, newer.split(".")[0]), ("12.9", "13"))
        self.assertNotIn("BANKWATCH_CUPTI", self.text)

    def test_cupti_12_8_is_refused(self):
        result = self.build_stage("cuda", 26)
        self.assertEqual(result.returncode, 1)
        self.assertIn("CUDA 12.9 or later", result.stderr)

    def test_cupti_12_9_is_copied(self):
        self.assert_copies_cupti_with_what_it_loads("cuda", 27)

    def test_cupti_13_is_copied(self):
        self.assert_copies_cupti_with_what_it_loads("newer-cuda", 130101)
