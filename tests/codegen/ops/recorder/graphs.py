"""What a table of whole graphs is written in. They cover the ops that mean nothing alone, and small models."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from notation import graph_lines, string_text, tensor_text

v1 = tf.compat.v1
HEADER = "frit-recorded-graphs 1"


class Recording:
    """The default graph while a table's function builds it, and the runs that the function asks for."""

    def __init__(self, directory: Path) -> None:
        config = v1.ConfigProto(intra_op_parallelism_threads=1)
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = v1.OptimizerOptions.L0
        self._session = v1.Session(config=config)
        self._directory = directory
        self._feeds: dict[tf.Tensor, np.ndarray] = {}
        self._scratch: dict[tf.Tensor, str] = {}
        self.fields: list[str] = []

    def use_old_ops(self) -> None:
        """Makes it a graph of 2016, in which ops that have since been retired are allowed."""
        empty = v1.GraphDef()
        empty.versions.producer = 15
        tf.import_graph_def(empty)

    def tolerate(self, ulps: float, scale: float) -> None:
        """As for a `Case`. Without this, results must be exact."""
        self.fields.append(f"tolerance {ulps} {scale}")

    def expect_one_launch(self) -> None:
        """With the JIT on, the last run must be one launch, and nothing may fall back."""
        self.fields.append("one_launch")

    def feed(self, value: np.ndarray, placeholder: tf.Tensor | None = None) -> tf.Tensor:
        """A placeholder, which every later run feeds."""
        if placeholder is None:
            placeholder = v1.placeholder(tf.string if value.dtype == object else value.dtype, value.shape, "x")
        self._feeds[placeholder] = value
        return placeholder

    def path(self, name: str, contents: str | None = None) -> tf.Tensor:
        """The path of a file in a scratch directory."""
        if not self._scratch:
            self._scratch[v1.placeholder(tf.string, [], "scratch")] = str(self._directory)
        if contents is not None:
            (self._directory / name).write_text(contents)
            self.fields.append(f"file {name} string[]({string_text(contents)})")
        return tf.strings.join([*self._scratch, f"/{name}"])

    def run(self, *wanted: Any, fails: bool = False) -> None:
        """Runs the operations among `wanted`, and fetches the tensors."""
        flat = tf.nest.flatten(wanted)
        self.fields.append("run")
        self.fields += [f"feed {x.name} {tensor_text(value)}" for x, value in self._feeds.items()]
        try:
            results = self._session.run(flat, self._feeds | self._scratch)
        except tf.errors.OpError as error:
            if not fails:
                raise
            self.fields += [f"target {getattr(x, 'op', x).name}" for x in flat]
            self.fields.append(f"error {error.error_code} ({type(error).__name__})")
            return
        if fails:
            raise ValueError("TensorFlow accepts it")
        for x, result in zip(flat, results, strict=True):
            if isinstance(x, tf.Operation):
                self.fields.append(f"target {x.name}")
            else:
                self.fields.append(f"fetch {x.name} {tensor_text(np.asarray(result, x.dtype.as_numpy_dtype))}")


Builder = Callable[[Recording], None]


def record_graphs(builders: Sequence[Builder]) -> Iterator[str]:
    yield HEADER
    for build in builders:
        with tf.Graph().as_default() as graph, tempfile.TemporaryDirectory() as directory:
            recording = Recording(Path(directory))
            build(recording)
        yield build.__name__
        yield from (f"  | {line}" for line in graph_lines(graph.as_graph_def()))
        yield from (f"  {field}" for field in recording.fields)
