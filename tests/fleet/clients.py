"""The `frit` program as a fleet's client, and the protocol's messages."""

import contextlib
import json
import struct
import subprocess
import tempfile
import unittest
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from servers import EXAMPLES, FRIT, PATIENCE, Service, http_answer, impostor

T = TypeVar("T")
Model = list[str]  # The arguments that name one, and its inputs.
ENCODER = [f"{EXAMPLES}/models/encoder", f"--inputs={EXAMPLES}/models/encoder/inputs.npz"]
# On a busy machine, a healthy remote can be slower than the defaults allow.
PATIENT = [f"--remote_timeout_ms={PATIENCE}000", f"--service_timeout_ms={PATIENCE}000"]


def frit(*arguments: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([FRIT, *arguments], capture_output=True, text=True, timeout=PATIENCE)
    if done.returncode != status:
        raise AssertionError(f"{arguments} exited with {done.returncode}: {done.stdout}{done.stderr}")
    return done


def ask(*arguments: str | Path, status: int = 0) -> Any:
    return json.loads(frit(*arguments, "--json", status=status).stdout)


@dataclass
class Run:
    outputs: dict[str, bytes]
    stats: dict[str, float]
    first_result_ms: float
    warnings: list[str]


def run(model: Model, *flags: str) -> Run:
    """One process, with no disk cache unless the flags name one."""
    with tempfile.TemporaryDirectory() as scratch:
        outputs = f"{scratch}/outputs.npz"
        done = frit("run", *model, "--compile=strict", "--cache_dir=", *flags, "--outputs", outputs, "--json")
        with zipfile.ZipFile(outputs) as archive:
            arrays = {name: archive.read(name) for name in archive.namelist()}
    report = json.loads(done.stdout)
    return Run(arrays, report["stats"], report["first_result_ms"], done.stderr.splitlines())


def make_keys(prefix: Path) -> tuple[str, str]:
    """The flags that sign with a new key, and that trust it."""
    files = ask("keygen", prefix)
    return f"--signing_key={files['secret']}", f"--trusted_keys={files['public']}"


def requests_of(model: Model, trust: str) -> list[bytes]:
    with impostor(http_answer(503)) as recorder:
        run(model, recorder.as_service, trust, *PATIENT)
    return recorder.requests


def field(number: int, value: bytes) -> bytes:
    """A protobuf field of bytes."""
    size = len(value)
    encoded = bytearray([number << 3 | 2])
    while size > 127:
        encoded.append(size & 127 | 128)
        size >>= 7
    return bytes([*encoded, size]) + value


class FleetTest(unittest.TestCase):
    def setUp(self) -> None:
        self.resources = contextlib.ExitStack()
        self.addCleanup(self.resources.close)
        self.scratch = Path(self.keep(tempfile.TemporaryDirectory()))
        self.sign, self.trust = make_keys(self.scratch / "fleet")

    def keep(self, resource: contextlib.AbstractContextManager[T]) -> T:
        return self.resources.enter_context(resource)

    def serve(self, *options: str, workers: int = 2) -> Service:
        return self.keep(Service(self.sign, *options, workers=workers))

    def client(self, model: Model, *flags: str) -> Run:
        return run(model, self.trust, *PATIENT, *flags)

    def chain(self, *ops: str) -> Model:
        """A model with a cluster, a plan and a kernel for each op."""
        inputs = self.scratch / "x.npz"
        if not inputs.exists():
            header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (64,)}\n"
            values = struct.pack("<64f", *(i / 64 for i in range(64)))
            with zipfile.ZipFile(inputs, "w") as archive:
                archive.writestr("x.npy", b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + values)
        floats = "value { type: DT_FLOAT }"
        text = f'node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" {floats} }} }}'
        for source, name, op in zip(["x", *ops], [*ops[:-1], "y"], ops, strict=False):
            text += f'node {{ name: "{name}" op: "{op}" input: "{source}" attr {{ key: "T" {floats} }} }}'
        graph = self.scratch / f"{'_'.join(ops)}.pbtxt"
        graph.write_text(text)
        return [str(graph), f"--inputs={inputs}", "--fetch=y", "--max_cluster_size=1"]

    def assert_served(self, actual: Run, alone: Run) -> None:
        self.assertEqual(actual.warnings, [])
        self.assertGreater(alone.stats["kernels_compiled"], 0)
        self.assertEqual(actual.stats["kernels_compiled"], 0)
        self.assertEqual(actual.stats["kernels_from_remote"], alone.stats["kernels_compiled"])
        self.assertEqual(actual.outputs, alone.outputs)

    def assert_compiled_locally(self, actual: Run, alone: Run, warning: str) -> None:
        self.assertEqual(len(actual.warnings), 1, actual.warnings)
        self.assertIn(warning, actual.warnings[0])
        self.assertEqual(actual.stats["kernels_from_remote"], 0)
        self.assertEqual(actual.stats["kernels_compiled"], alone.stats["kernels_compiled"])
        self.assertEqual(actual.outputs, alone.outputs)
