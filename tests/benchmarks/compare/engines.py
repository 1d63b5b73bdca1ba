"""The ways to run a model: a directory that holds saved_model/ and inputs.npz."""

import fcntl
import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

CHECKED_STEP = 3  # Late enough for the outputs to show a wrong update of a variable.


@dataclass(frozen=True)
class Job:
    model: Path
    threads: int
    program: str  # The path of `frit`.

    def inputs(self) -> dict[str, np.ndarray]:
        return dict(np.load(self.model / "inputs.npz"))


class Runner(ABC):
    """Its constructor does the work that is not timed."""

    @abstractmethod
    def start(self, outputs: str) -> float:
        """Writes the outputs of step CHECKED_STEP to a file, and returns the milliseconds of the first."""

    @abstractmethod
    def time_steps(self, seconds: float) -> float:
        """Returns the median milliseconds of a warm step."""


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - began)


class Library(Runner):
    """An engine that runs in this process."""

    @abstractmethod
    def step(self) -> dict[str, Any]: ...

    def start(self, outputs: str) -> float:
        times = [milliseconds(self.step) for _ in range(CHECKED_STEP - 1)]
        np.savez(outputs, **self.step())
        return times[0]

    def time_steps(self, seconds: float) -> float:
        self.step()  # Another engine has just had the caches.
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while not times or time.perf_counter() < deadline:
            times.append(milliseconds(self.step))
        return statistics.median(times)


class TensorFlow(Library):
    jit_compile: bool | None = None

    def __init__(self, job: Job) -> None:
        import tensorflow as tf

        tf.config.threading.set_intra_op_parallelism_threads(job.threads)
        tf.config.threading.set_inter_op_parallelism_threads(job.threads)
        self.model = tf.saved_model.load(str(job.model / "saved_model"))
        self.inputs = {name: tf.constant(array) for name, array in job.inputs().items()}
        signature = self.model.signatures["serving_default"]
        self.function = tf.function(lambda inputs: signature(**inputs), jit_compile=self.jit_compile, autograph=False)
        self.function.get_concrete_function(self.inputs)  # Traces it.

    def step(self) -> dict[str, Any]:
        return self.function(self.inputs)


class JitCompile(TensorFlow):
    jit_compile = True


class FritPlugin(TensorFlow):
    def __init__(self, job: Job) -> None:
        self.frit = importlib.import_module("frit")
        super().__init__(job)

    def start(self, outputs: str) -> float:
        first = super().start(outputs)
        if not self.frit.stats()["launches"]:
            raise RuntimeError("the plugin compiled nothing")
        return first


def as_onnx(job: Job) -> Path:
    """Converts the model, unless an earlier run or the other runtime has."""
    source, path = job.model / "saved_model", job.model / "model.onnx"
    with open(source / "saved_model.pb") as graph:
        fcntl.flock(graph, fcntl.LOCK_EX)
        if not path.exists() or path.stat().st_mtime < os.fstat(graph.fileno()).st_mtime:
            script, partial = Path(__file__).with_name("to_onnx.py"), path.with_suffix(".partial")
            done = subprocess.run([sys.executable, script, source, partial], capture_output=True, text=True)
            if done.returncode != 0:
                raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
            partial.replace(path)
    if not path.stat().st_size:
        raise NotImplementedError("ONNX cannot update variables")
    return path


class OnnxRuntime(Library):
    """Like OpenVINO, it optimises the model as it loads it, so loading is part of the first step."""

    def __init__(self, job: Job) -> None:
        self.path, self.threads, self.inputs = as_onnx(job), job.threads, job.inputs()
        self.session: Any = None

    def step(self) -> dict[str, Any]:
        if self.session is None:
            self.load()
        return dict(zip(self.names, self.session.run(None, self.inputs), strict=True))

    def load(self) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        self.session = onnxruntime.InferenceSession(self.path, options, providers=["CPUExecutionProvider"])
        self.names = [output.name for output in self.session.get_outputs()]


class OpenVino(Library):
    def __init__(self, job: Job) -> None:
        self.path, self.threads, self.inputs = as_onnx(job), job.threads, job.inputs()
        self.request: Any = None

    def step(self) -> dict[str, Any]:
        if self.request is None:
            self.load()
        results = self.request.infer(self.inputs, share_inputs=True, share_outputs=True)
        return dict(zip(self.names, results.values(), strict=True))

    def load(self) -> None:
        import openvino

        core = openvino.Core()
        model = core.read_model(self.path)
        model.reshape({name: array.shape for name, array in self.inputs.items()})
        settings = {"INFERENCE_NUM_THREADS": self.threads, "INFERENCE_PRECISION_HINT": "f32"}
        self.request = core.compile_model(model, "CPU", settings).create_infer_request()
        self.names = [result.get_friendly_name().removesuffix("/sink_port_0") for result in model.get_results()]


class FritProgram(Runner):
    def __init__(self, job: Job) -> None:
        self.job = job

    def call(self, command: str, *options: str) -> dict[str, Any]:
        model = [str(self.job.model / "saved_model"), "--inputs", str(self.job.model / "inputs.npz")]
        flags = [f"--threads={self.job.threads}", "--json"]
        done = subprocess.run([self.job.program, command, *model, *options, *flags], capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stdout or f"frit {command} ended with status {done.returncode}")
        return json.loads(done.stdout)

    def start(self, outputs: str) -> float:
        return self.call("run", "--steps", str(CHECKED_STEP), "--outputs", outputs)["first_result_ms"]

    def time_steps(self, seconds: float) -> float:
        return self.call("bench", "--seconds", str(seconds))["median_ms"]


@dataclass(frozen=True)
class Engine:
    runner: Callable[[Job], Runner]
    modules: tuple[str, ...] = ("tensorflow",)  # The first is imported before any model is timed.
    environment: dict[str, str] = field(default_factory=dict)


XLA_CLUSTERING = {"TF_XLA_FLAGS": "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"}
FRIT_COLD = {"FRIT_FLAGS": "--auto_jit=on --compile=strict --cache_dir="}
ENGINES = {
    "tf": Engine(TensorFlow),
    "tf-onednn": Engine(TensorFlow, environment={"TF_ENABLE_ONEDNN_OPTS": "1"}),
    "xla-auto": Engine(TensorFlow, environment=XLA_CLUSTERING),
    "xla-jit": Engine(JitCompile),
    "onnxruntime": Engine(OnnxRuntime, ("onnxruntime", "tf2onnx")),
    "openvino": Engine(OpenVino, ("openvino", "tf2onnx")),
    "frit-plugin": Engine(FritPlugin, ("tensorflow", "frit"), FRIT_COLD),
    "frit": Engine(FritProgram, (), FRIT_COLD),
}
