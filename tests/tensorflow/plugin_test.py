"""Tests the installed plugin. Its flags are read when TensorFlow is imported, so each needs a process."""

import importlib.util
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

PROGRAMS = Path(__file__).with_name("plugin")
EXAMPLES = Path(__file__).parents[2] / "examples"
PLUGIN = Path(sysconfig.get_path("platlib"), "tensorflow-plugins", "libfrit_tensorflow.so")
COMPILER = os.environ.get("CXX", "clang++-22")
STRICT = "--auto_jit=on --compile=strict --min_cluster_size=1"
OTHER_MACHINE = "x86-64" if os.uname().machine == "x86_64" else "generic"
OPS_OF_A_LAYER = """
import tensorflow.compat.v1 as tf
tf.disable_eager_execution()
x, ran = tf.placeholder(tf.float32, [2, 2]), tf.RunMetadata()
y = tf.sin(tf.nn.relu(tf.nn.bias_add(x @ x, [1.0, 2.0]))) * 2
tf.Session().run(y, {x: [[1, 2], [3, 4]]}, tf.RunOptions(output_partition_graphs=True), ran)
print(*(node.op for node in ran.partition_graphs[0].node))
"""
EXPORT_A_CONVNET = """
import sys, keras, numpy as np
layers = [keras.layers.Conv2D(32, 3, padding="same", activation="relu") for _ in range(3)]
model = keras.Sequential([keras.Input([16, 16, 8], name="x"), *layers])
model.export(sys.argv[1] + "/model", verbose=False)
np.savez(sys.argv[1] + "/x.npz", x=np.random.default_rng(0).normal(size=[2, 16, 16, 8]).astype("f"))
"""
RUN_THE_CONVNET = """
import sys, frit, numpy as np, tensorflow as tf
x, path = np.load(sys.argv[1] + "/x.npz")["x"] / 2, sys.argv[1] + "/model"
model = tf.saved_model.load(path)
(inside,) = model.signatures["serving_default"](x=x).values()
for flags in ("", "--quantize=off"):
    (outside,) = frit.Session(path, flags).run({"x": x}).values()
    print(np.linalg.norm(inside - outside) / np.linalg.norm(outside))
"""
ONE_STEP = """
import tensorflow as tf
print(float(tf.function(lambda x: tf.exp(x) * 2 + x)(tf.constant(0.0))))
"""


class PluginTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def run_with(self, flags: str | None, *command: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        environment = {name: value for name, value in os.environ.items() if name != "FRIT_FLAGS"}
        environment |= {"TF_CPP_MIN_LOG_LEVEL": "2", "TF_ENABLE_ONEDNN_OPTS": "0", "XDG_CACHE_HOME": str(self.scratch)}
        environment |= variables | ({} if flags is None else {"FRIT_FLAGS": flags})
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=800)
        self.assertEqual(done.returncode, 0, done.stderr[-8000:])
        return done

    def python(self, flags: str | None, *arguments: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
        return self.run_with(flags, sys.executable, *arguments, **variables)

    def test_behaviour_when_compiled_and_with_onednn(self) -> None:
        done = self.python(STRICT, PROGRAMS / "behaviour.py", TF_ENABLE_ONEDNN_OPTS="1")
        self.assertNotIn("frit:", done.stderr)

    def test_behaviour_when_every_launch_declines(self) -> None:
        self.python(f"{STRICT} --arch={OTHER_MACHINE}", PROGRAMS / "behaviour.py")

    def test_the_flag_changes_only_the_speed(self) -> None:
        for program, onednn in [("exactness", "0"), ("exactness", "1"), ("waiting", "0"), ("rewriting", "0")]:
            with self.subTest(program, onednn=onednn):
                done = self.python(STRICT, PROGRAMS / f"{program}.py", TF_ENABLE_ONEDNN_OPTS=onednn)
                self.assertNotIn("frit:", done.stderr)

    def test_whole_programs_need_few_launches_and_compilations(self) -> None:
        self.assertNotIn("frit:", self.python("--auto_jit=on", PROGRAMS / "whole_programs.py").stderr)

    def test_the_programs_ranges_serve_inside_tensorflow(self) -> None:
        self.python(None, "-c", EXPORT_A_CONVNET, self.scratch)
        model, inputs, ranges = (self.scratch / name for name in ("model", "x.npz", "ranges.json"))
        self.run_with(None, os.environ["FRIT"], "calibrate", model, "--inputs", inputs, "-o", ranges)
        flags = f"--auto_jit=on --quantize=static8 --calibration={ranges}"
        done = self.python(flags, "-c", RUN_THE_CONVNET, self.scratch)
        from_session, from_float = map(float, done.stdout.split())
        self.assertLess(from_session, 1e-3)
        self.assertTrue(5e-3 < from_float < 0.1, from_float)

    def test_a_timeout_ends_a_loop_in_the_fallback(self) -> None:
        test = "LongLoopTest.test_timeouts"
        self.python(f"{STRICT} --arch={OTHER_MACHINE}", PROGRAMS / "waiting.py", test)

    def test_nodes_outside_clusters_keep_the_remapper(self) -> None:
        done = self.python("--auto_jit=fusible --cluster_exclude_ops=BiasAdd,Relu", "-c", OPS_OF_A_LAYER)
        self.assertLessEqual({"_FusedMatMul", "_FritLaunch"}, set(done.stdout.split()))

    def test_peak_memory_stays_near_tensorflows(self) -> None:
        programs = {"evaluate_between_updates": 48, "search_in_turns": 1, "train_on_five_lengths": 2}
        for program, weights in programs.items():
            with self.subTest(program):
                on, off = (int(self.python(f, PROGRAMS / "memory.py", program).stdout) for f in ("--auto_jit=on", None))
                self.assertLessEqual(on, 1.25 * off + weights + 100)

    def test_runs_repeat_with_a_cold_and_a_warm_cache(self) -> None:
        cold, warm = (self.python("--auto_jit=on", PROGRAMS / "repeating.py").stdout for _ in range(2))
        self.assertRegex(cold, "^[0-9a-f]{64}$")
        self.assertEqual(cold, warm)

    def assert_trained_alike(self, outputs: list[str]) -> None:
        with_frit, without = (json.loads(output.splitlines()[-1]) for output in outputs)
        for name, expected in without.items():
            with self.subTest(name):
                actual = with_frit[name]
                self.assertEqual((expected["launches"], actual["fallback_runs"]), (0, 0))
                self.assertGreaterEqual(actual["launches"], 20)
                np.testing.assert_allclose(actual["losses"], expected["losses"], rtol=2e-5)
                if "weights" in expected:
                    np.testing.assert_allclose(actual["weights"], expected["weights"], atol=2e-5)
                    continue
                self.assertGreater(expected["accuracy"], 0.85)
                self.assertAlmostEqual(actual["accuracy"], expected["accuracy"], delta=0.01)
                self.assertAlmostEqual(actual["predicted_accuracy"], actual["accuracy"], delta=0.003)

    def test_keras_and_mirrored_strategy_train_alike(self) -> None:
        self.assert_trained_alike([self.python(flags, PROGRAMS / "training.py").stdout for flags in (STRICT, None)])

    def train_on_two_workers(self, flags: str | None) -> list[str]:
        with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
            cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second)]}

        def work(index: int) -> str:
            config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            return self.python(flags, PROGRAMS / "training.py", TF_CONFIG=config, no_proxy="127.0.0.1").stdout

        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(work, range(2)))

    def test_two_workers_train_alike(self) -> None:
        for outputs in zip(self.train_on_two_workers(STRICT), self.train_on_two_workers(None), strict=True):
            self.assert_trained_alike(list(outputs))

    def test_the_keras_example_and_the_report(self) -> None:
        report = self.scratch / "report.json"
        done = self.python(f"--auto_jit=on --report={report}", EXAMPLES / "keras_training.py")
        self.assertRegex(done.stdout, r"accuracy (0\.9|1\.0)")
        stats = json.loads(report.read_text())
        self.assertGreater(stats["launches"], 0)
        self.assertGreater(stats["nodes_clustered"], 0.7 * stats["nodes"])
        clusters = [cluster for graph in stats["graphs"] for cluster in graph["clusters"] if "plans" in cluster]
        self.assertGreaterEqual(sum(cluster["launches"] for cluster in clusters), stats["launches"])
        self.assertTrue(all(cluster["run_ms"] > 0 and cluster["compile_ms"] > 0 for cluster in clusters))
        self.assertRegex("\n".join(graph["title"] for graph in stats["graphs"]), r"graph \d+.* in sequential")

    def test_it_keeps_to_tensorflows_threads(self) -> None:
        flags = "--auto_jit=on --compile=strict"
        self.assertEqual(self.python(flags, PROGRAMS / "threads.py", "1").stdout.split(), ["0"])
        if len(os.sched_getaffinity(0)) > 1:
            self.assertEqual(self.python(flags, PROGRAMS / "threads.py", "2").stdout.split(), ["1"])

    def test_fork_and_exit(self) -> None:
        self.python("--auto_jit=on --compile=async", PROGRAMS / "lifetime.py")

    def test_it_is_inert_without_flags(self) -> None:
        maps = "print(open('/proc/self/maps').read())"
        done = self.python(None, "-c", ONE_STEP + maps, TF_CPP_MIN_LOG_LEVEL="0")
        self.assertIn("libfrit_tensorflow.so", done.stdout)
        self.assertNotIn("libfrit.so", done.stdout)
        self.assertNotRegex(done.stderr.lower(), "frit_is_off|frit:|plugin optimizer")

    def test_a_program_that_links_tensorflow(self) -> None:
        """It starts in a fraction of Python's time, so it also tries what may go wrong on loading."""
        host = self.build_host()
        command = [str(EXAMPLES / "models" / "encoder"), "serving_default_tokens", "StatefulPartitionedCall"]
        report = self.scratch / "report.json"

        def run(flags: str | None, *plugins: Path, **variables: str) -> tuple[int, str]:
            report.write_text('{"launches": 0}')
            flags = flags and f"{flags} --report={report}"
            done = self.run_with(flags, host, *command, *(plugins or [PLUGIN]), **variables)
            np.testing.assert_allclose(np.array(done.stdout.split(), np.float64), expected, atol=1e-5)
            return json.loads(report.read_text())["launches"], "".join(re.findall("frit: .*", done.stderr))

        expected = np.array(self.run_with(None, host, *command).stdout.split(), np.float64)
        self.assertEqual(run(STRICT), (1, ""))
        for off in (None, "--threads=1", "--auto_jit=on --auto_jit=0"):
            self.assertEqual(run(off), (0, ""))

        link, copy = self.scratch / "link.so", self.scratch / "copy.so"
        link.symlink_to(PLUGIN)
        shutil.copy(PLUGIN, copy)
        self.assertEqual(run(STRICT, PLUGIN, link, copy), (1, ""))

        rival = self.scratch / "rival.so"
        subprocess.run([COMPILER, "-xc", "-shared", "-fPIC", PROGRAMS / "rival.c", "-o", rival], check=True)
        for launches, said, outcome in [
            (0, "--auto_jat=on: unknown flag.*--auto_jit.*runs without Frit", run("--auto_jat=on")),
            (0, "libfrit.so.*runs without Frit", run(STRICT, copy)),
            (0, "rival.so' is a graph plugin too", run(STRICT, rival, PLUGIN)),
            (1, "XLA gets the rest", run(STRICT, TF_XLA_FLAGS="--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit")),
        ]:
            self.assertEqual(outcome[0], launches)
            self.assertRegex(outcome[1], said)

    def build_host(self) -> Path:
        spec = importlib.util.find_spec("tensorflow")
        assert spec is not None and spec.origin is not None
        root, host = Path(spec.origin).parent, self.scratch / "host"
        libraries = [f"{root}/libtensorflow_cc.so.2", f"{root}/libtensorflow_framework.so.2", f"-Wl,-rpath,{root}"]
        subprocess.run([COMPILER, f"-I{root}/include", PROGRAMS / "host.cc", *libraries, "-o", host], check=True)
        return host
