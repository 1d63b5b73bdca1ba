"""Stock TensorFlow with a GPU of its own: the pluggable device in test_device/, over the driver double."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import numpy as np

DOUBLE = Path(os.environ.get("FRIT_CUDA_DRIVER", ""))
DEVICE = Path(__file__).with_name("test_device")
ON = "--auto_jit=on --device=gpu --cache_dir= --compile=strict"
FED_BYTES, FETCHED_BYTES = 4 * 12 * (20 + 5), 4


@unittest.skipUnless(DOUBLE.name == "libfrit_driver_double.so" and DOUBLE.exists(), "`make test` builds the double")
class GpuDeviceTest(unittest.TestCase):
    library: Path
    expected: dict[str, Any]

    @classmethod
    def setUpClass(cls) -> None:
        spec = importlib.util.find_spec("tensorflow")
        assert spec is not None and spec.origin is not None
        root = Path(spec.origin).parent
        cls.library = Path(cls.enterClassContext(tempfile.TemporaryDirectory()), "device.so")
        options = ["-std=c++20", "-shared", "-fPIC", f"-I{root}/include", f"-I{DEVICE.parents[2]}"]
        libraries = [root / "libtensorflow_cc.so.2", root / "libtensorflow_framework.so.2", DOUBLE]
        compiler = os.environ.get("CXX", "clang++-22")
        subprocess.run([compiler, *options, *DEVICE.glob("*.cc"), *libraries, "-o", cls.library], check=True)
        cls.expected = cls.outcomes_with("")

    @classmethod
    def outcomes_with(cls, flags: str, **variables: str) -> dict[str, Any]:
        settings = {"FRIT_FLAGS": flags, "TF_ENABLE_ONEDNN_OPTS": "0", "CUDA_VISIBLE_DEVICES": ""} | variables
        command = [sys.executable, str(DEVICE / "programs.py"), str(cls.library)]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
        assert done.returncode == 0 and "frit: " not in done.stderr, done.stderr[-4000:]
        return dict(json.loads(done.stdout))

    def assert_right(self, outcomes: dict[str, Any]) -> None:
        failed = {name for name, outcome in outcomes.items() if "error" in outcome}
        self.assertEqual(failed, {"failed check", "bad index", "bad shapes"})
        for name, expected in self.expected.items():
            with self.subTest(name):
                self.assertEqual(outcomes[name].get("error"), expected.get("error"))
                pairs = zip(outcomes[name]["values"], expected["values"], strict=True)
                for actual, wanted in () if name == "tf32" else pairs:
                    np.testing.assert_allclose(actual, wanted, rtol=1e-5, atol=1e-6)

    def assert_right_without_copies(self, outcomes: dict[str, Any]) -> None:
        self.assert_right(outcomes)
        warm = outcomes["step 5"]
        self.assertEqual((warm["uploaded_bytes"], warm["downloaded_bytes"]), (FED_BYTES, FETCHED_BYTES))
        without_kernels = {name for name, outcome in outcomes.items() if outcome["instructions"] == 0}
        self.assertEqual(without_kernels, {"trained", "after it", "empty", "bad shapes"})

    def test_launches_run_on_tensorflows_stream_and_copy_nothing(self) -> None:
        outcomes = self.outcomes_with(ON)
        self.assert_right_without_copies(outcomes)
        np.testing.assert_array_equal(outcomes["tf32"]["values"], 9)
        # The device's kernel for the product copies both factors and the result.
        self.assertGreater(outcomes["large"]["downloaded_bytes"], 2 * 4 * 512 * 512)

    def test_a_stream_that_cannot_be_named_costs_only_waiting(self) -> None:
        self.assert_right_without_copies(self.outcomes_with(ON, FRIT_TEST_DEVICE_HIDES_STREAM="1"))

    def test_the_fallback_gives_the_same_answers(self) -> None:
        outcomes = self.outcomes_with("--auto_jit=on --device=gpu --cache_dir= --compile=lazy")
        self.assert_right(outcomes)
        self.assertEqual(outcomes["new shape"]["instructions"], 0)
        self.assertGreater(outcomes["first shape again"]["instructions"], 0)

    def test_without_the_flag_the_gpu_is_left_alone(self) -> None:
        outcomes = self.outcomes_with("--auto_jit=on --cache_dir= --compile=strict")
        self.assert_right(outcomes)
        self.assertEqual(sum(outcome["instructions"] for outcome in outcomes.values()), 0)
