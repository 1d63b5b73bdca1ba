"""What each entrance does besides computing."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from entrances import DEVICE, LAUNCH_NODES, PROGRAMS, STOCK, python

SQUARES = "import jax, numpy as np; print(jax.jit(lambda x: x * x + 1)(np.arange(3.0)))\n"
LAUNCHES = "import counters; print(counters.counter('launches'))\n"


class BehaviourTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_inside_xla(self) -> None:
        devices = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
        done = python(LAUNCH_NODES | devices, "-m", "unittest", "inside.LaunchNodes")
        self.assertNotIn("frit:", done.stderr)

    def test_as_a_device(self) -> None:
        python(DEVICE, "-m", "unittest", "inside.Device")

    def test_as_a_gpu(self) -> None:
        python(DEVICE | {"FRIT_FLAGS": "--device=gpu"}, "-m", "unittest", "inside.Gpu")

    def test_without_the_flag_nothing_loads(self) -> None:
        done = python({}, "-c", SQUARES + "print('libfrit' in open('/proc/self/maps').read())")
        self.assertEqual((done.stdout, done.stderr), ("[1. 2. 5.]\nFalse\n", ""))

    def test_other_flags_leave_it_off(self) -> None:
        self.assertEqual(python({"FRIT_FLAGS": "--threads=1"}, "-c", SQUARES + LAUNCHES).stdout, "[1. 2. 5.]\n0\n")

    def test_a_wrong_flag_is_named_once(self) -> None:
        done = python({"FRIT_FLAGS": "--auto_jit=on --thraeds=1"}, "-c", SQUARES * 2)
        self.assertEqual((done.stdout, done.stderr.count("--thraeds")), ("[1. 2. 5.]\n" * 2, 1))

    def test_a_release_whose_hook_differs_runs_without_frit(self) -> None:
        change = "from jax._src import compiler as c; f = c.compile_or_get_cached\n"
        change += "c.compile_or_get_cached = lambda *a, **k: f(*a, **k)\n"
        done = python(LAUNCH_NODES, "-c", change + SQUARES + LAUNCHES)
        self.assertEqual((done.stdout, done.stderr.count("runs without Frit")), ("[1. 2. 5.]\n0\n", 1))

    def test_jaxs_persistent_cache_serves_with_and_without_frit(self) -> None:
        cache = {"JAX_COMPILATION_CACHE_DIR": str(self.scratch), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
        for setting in LAUNCH_NODES, LAUNCH_NODES, DEVICE:
            done = python(setting | cache, "-c", SQUARES + LAUNCHES)
            self.assertEqual((done.stdout, done.stderr), ("[1. 2. 5.]\n1\n", ""))
        self.assertTrue(any(self.scratch.iterdir()))
        self.assertEqual(python(STOCK | cache, "-c", SQUARES).stdout, "[1. 2. 5.]\n")

    def test_frits_cache_report_and_stats(self) -> None:
        report = self.scratch / "report.json"
        setting = {"FRIT_FLAGS": f"--auto_jit=on --cache_dir={self.scratch}/cache --report={report}"}
        script = SQUARES + "jax.jit(jax.numpy.fft.fft)(np.ones(4, 'F'))\n"
        script += "import frit; print(frit.stats()['plans_from_disk'])"
        self.assertEqual([python(setting, "-c", script).stdout.split()[-1] for _ in range(2)], ["0", "1"])
        self.assertIn("Frit lacks the op fft", report.read_text())
        self.assertEqual(json.loads(report.read_text())["launches"], 1)

    def test_ctrl_c_ends_the_wait_for_a_loop(self) -> None:
        for setting in LAUNCH_NODES, DEVICE:
            command = [sys.executable, str(PROGRAMS / "endless.py")]
            with subprocess.Popen(command, env=os.environ | setting, stdout=subprocess.PIPE, text=True) as process:
                self.addCleanup(process.kill)
                assert process.stdout
                self.assertEqual(process.stdout.readline(), "started\n")
                process.send_signal(signal.SIGINT)
                self.assertEqual(process.stdout.readline(), "interrupted\n")

    def test_the_program_takes_an_exported_module(self) -> None:
        module, inputs, outputs = (self.scratch / name for name in ("f.mlirbc", "in.npz", "out.npz"))
        export = "import jax, numpy as np; f = jax.jit(lambda x: jax.numpy.cumsum(x * x))\n"
        export += f"open('{module}', 'wb').write(jax.export.export(f)(np.ones(3, 'f')).mlir_module_serialized)"
        python(STOCK, "-c", export)
        np.savez(inputs, arg0=np.array([1, 2, 3], np.float32))
        for words in ("run", "--outputs", outputs), ("bench", "--seconds=0.01"), ("explain",), ("check",):
            command = [os.environ["FRIT"], words[0], module, "--inputs", inputs, *words[1:]]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        self.assertEqual(np.load(outputs)["result0"].tolist(), [1, 5, 14])
