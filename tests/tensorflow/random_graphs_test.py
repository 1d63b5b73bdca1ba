"""Replays Frit's random graphs in TensorFlow. FRIT names the program, and the generator is in the same build."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import tensorflow as tf

GENERATOR = Path(os.environ["FRIT"]).parents[1] / "tests" / "jit_random_graphs_test"


def open_session(path: Path) -> tf.compat.v1.Session:
    """A session that runs the graph as it is written: Grappler would only add its own faults."""
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    written = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    # A call has settings of its own.
    for node in [*written.node, *(node for function in written.library.function for node in function.node_def)]:
        if node.op.endswith("PartitionedCall"):
            node.attr["config_proto"].s = config.SerializeToString()
    graph = tf.Graph()
    with graph.as_default():
        tf.import_graph_def(written, name="")
    return tf.compat.v1.Session(graph=graph, config=config)


@unittest.skipUnless(GENERATOR.exists(), "`make test` builds the generator")
class RandomGraphsTest(unittest.TestCase):
    def test_tensorflow_gives_the_compiled_answers(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(
                [GENERATOR, "--gtest_brief=1", "--gtest_filter=RandomGraphsTest.*"],
                check=True,
                env=os.environ | {"FRIT_FUZZ_EXPORT_DIR": scratch},
            )
            cases = sorted(Path(scratch).iterdir())
            self.assertTrue(cases)
            for case in cases:
                with self.subTest(seed=case.name):
                    self.replay(case)

    def replay(self, case: Path) -> None:
        with open_session(case / "graph.pb") as session:
            session.run("init")
            fetches = {op.name: op.outputs[0] for op in session.graph.get_operations() if op.name.startswith("out")}
            for step in sorted(case.glob("step*.npz")):
                with np.load(step) as archive:
                    arrays = dict(archive)
                feeds = {f"{name}:0": value for name, value in arrays.items() if name not in fetches}
                if len(feeds) == len(arrays):
                    with self.assertRaisesRegex(tf.errors.InvalidArgumentError, "assertion failed"):
                        session.run(fetches, feeds)
                    return
                for name, expected in session.run(fetches, feeds).items():
                    np.testing.assert_array_equal(arrays[name], expected, f"{step.stem}, {name}", strict=True)
