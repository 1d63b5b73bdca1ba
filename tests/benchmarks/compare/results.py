"""What a comparison measured, and its file."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

FORMAT_VERSION = 1
REFERENCE = "tf"
TITLES = {
    "tf": "TensorFlow",
    "tf-onednn": "With oneDNN",
    "xla-auto": "XLA clustering",
    "xla-jit": "jit_compile",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "frit-plugin": "Frit plugin",
    "frit": "Frit",
}
TENSORFLOW_PEERS = ("tf", "tf-onednn", "xla-auto", "xla-jit")
# The plugin is for those who stay in TensorFlow.
RIVALS = {"frit": (*TENSORFLOW_PEERS, "onnxruntime", "openvino"), "frit-plugin": TENSORFLOW_PEERS}


@dataclass
class Result:
    failure: str | None = None
    relative_error: float | None = None
    first_call_ms: float = 0.0
    round_ms: list[float] = field(default_factory=list)

    @property
    def step_ms(self) -> float:
        return statistics.median(self.round_ms)


@dataclass
class Comparison:
    setup: str  # The hardware and the versions, as a sentence.
    models: dict[str, dict[str, Result]] = field(default_factory=dict)  # By model, then by engine.

    def engines(self) -> list[str]:
        return [engine for engine in TITLES if any(engine in results for results in self.models.values())]

    def step_ms(self, model: str) -> dict[str, float]:
        """Of the engines that gave the right answer."""
        return {engine: result.step_ms for engine, result in self.models[model].items() if not result.failure}

    def lead(self, model: str, engine: str) -> float | None:
        """How many times as fast as its fastest rival one of Frit's engines is."""
        times = self.step_ms(model)
        rivals = [times[rival] for rival in RIVALS[engine] if rival in times]
        return min(rivals) / times[engine] if rivals and engine in times else None

    def write(self, path: Path) -> None:
        path.write_text(json.dumps({"version": FORMAT_VERSION, **asdict(self)}, indent=1) + "\n")

    @staticmethod
    def read(path: Path) -> "Comparison":
        stored = json.loads(path.read_text())
        if stored.get("version") != FORMAT_VERSION:
            raise ValueError(f"{path} is not a comparison of format version {FORMAT_VERSION}")
        models = {model: {engine: Result(**r) for engine, r in row.items()} for model, row in stored["models"].items()}
        return Comparison(stored["setup"], models)
